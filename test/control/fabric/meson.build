unit_tests += {
  'name': 'fabric_spec',
  'sources': files('fixture.c', 'test_events.c', 'test_fabric.c', 'test_inventory.c',
    'test_jobs.c'),
  'dependencies': control_fabric,
}
