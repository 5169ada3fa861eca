p4_model_sources += files(
  'catalog.c',
  'cell_lines.c',
  'cell_map.c',
  'entries.c',
  'lookup.c',
  'names.c',
  'selector.c',
  'set.c',
  'table_lines.c',
  'tables.c',
  'ternary.c',
  'tuples.c',
  'usage.c',
  'value.c',
  'words.c',
  'writer.c',
)

p4_sources += files(
  'inspect.c',
  'learner.c',
  'meter.c',
  'state.c',
)
