unit_tests += {
  'name': 'subnet',
  'sources': files('test_agents.c'),
  'dependencies': control_subnet,
}
