unit_tests += [
  {
    'name': 'p4_tables',
    'sources': files(
      'fixture.c',
      'random_table.c',
      'test_catalog.c',
      'test_learner.c',
      'test_lookup.c',
      'test_sets.c',
      'test_state.c',
      'test_syntax.c',
    ),
    'dependencies': [p4, rig],
  },
  {
    'name': 'p4_tables_no_memory',
    'sources': files('fixture.c', 'test_no_memory.c'),
    'dependencies': [p4, declare_dependency(link_args: '-Wl,--wrap=calloc,--wrap=realloc')],
  },
  {
    'name': 'p4_tables_against_dpdk',
    'sources': files('fixture.c', 'random_table.c', 'test_against_dpdk.c'),
    'dependencies': [dpdk, p4, rig],
  },
]
