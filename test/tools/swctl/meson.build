unit_tests += {
  'name': 'swctl',
  'sources': files('test_top.c') + swctl_top_frames,
  'dependencies': control_view,
}
