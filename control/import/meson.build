import_sources = files(
  'import.c',
  'importer.c',
  'report.c',
  'report_print.c',
)
import_dependencies = [control_config, control_fabric, control_view, jansson]

control_import = declare_dependency(
  link_with: static_library('import', import_sources, dependencies: import_dependencies),
  dependencies: import_dependencies)
