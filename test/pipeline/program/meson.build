unit_tests += {
  'name': 'program',
  'sources': files('bench.c', 'test_acls.c', 'test_decisions.c',
                   'test_readings.c', 'test_rewrite.c'),
  'dependencies': rig,
}
