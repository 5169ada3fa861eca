unit_tests += {
  'name': 'view',
  'sources': files('fixture.c', 'test_drops.c', 'test_infiniband.c', 'test_print.c', 'test_table.c',
                   'test_telemetry.c', 'test_units.c', 'test_views.c'),
  'dependencies': control_view,
}
