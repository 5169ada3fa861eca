unit_tests += {
  'name': 'manager',
  'sources': files('rig.c', 'test_election.c', 'test_engines.c', 'test_sweeps.c'),
  'dependencies': control_manager,
}
