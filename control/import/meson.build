import_sources = files(
  'fabric/cabling.c',
  'fabric/cabling_write.c',
  'fabric/dot.c',
  'fabric/dot_file.c',
  'fabric/dot_screen.c',
  'fabric/hpcc.c',
  'fabric/hpcc_config.c',
  'fabric/hpcc_tables.c',
  'fabric/htsim.c',
  'fabric/htsim_tree.c',
  'fabric/labels.c',
  'fabric/rows.c',
  'fabric/traffic.c',
  'import.c',
  'importer.c',
  'report.c',
  'report_print.c',
)
import_dependencies = [control_config, control_fabric, control_view, jansson, libm,
                       dependency('libcgraph', include_type: 'system')]

control_import = declare_dependency(
  link_with: static_library('import', import_sources, dependencies: import_dependencies),
  dependencies: import_dependencies)
