p4_model_sources += files(
  'conventions.c',
  'declarations.c',
  'flow.c',
  'instructions.c',
  'operands.c',
  'spec.c',
  'tables.c',
  'text.c',
)
