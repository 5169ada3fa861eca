unit_tests += [
  {
    'name': 'host_nic',
    'sources': files(
      'test_dcqcn.c',
      'test_hpcc.c',
    ),
    'dependencies': rig,
  },
]
