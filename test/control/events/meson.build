unit_tests += {
  'name': 'events',
  'sources': files('test_event.c', 'test_fault.c', 'test_log.c', 'test_selection.c'),
  'dependencies': control_view,
}
