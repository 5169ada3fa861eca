unit_tests += {
  'name': 'swctl',
  'sources': files('test_top.c'),
  'dependencies': swctl_top_frames,
}
