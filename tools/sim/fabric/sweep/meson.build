fabric_sources += files(
  'arguments.c',
  'axis.c',
  'cells.c',
  'check.c',
  'columns.c',
  'measure.c',
  'merge.c',
  'plan.c',
  'pool.c',
  'published_command.c',
  'published_table.c',
  'record.c',
  'scripts.c',
  'sweep_command.c',
  'sweep_csv.c',
  'sweep_table.c',
  'tally.c',
)

# `swctl fabric published` looks for its experiments beside the program, and then under share/.
published = meson.project_source_root() / 'conf/published'
run_command('ln', '-sfn', published, meson.project_build_root() / 'published', check: true)
