unit_tests += {
  'name': 'sim',
  'sources': files(
    'adapter.c',
    'arena.c',
    'arrivals.c',
    'pause_timer.c',
    'replay.c',
    'scene.c',
    'sender.c',
    'timeline.c',
  ),
  'dependencies': sim,
}
