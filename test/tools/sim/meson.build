unit_tests += {
  'name': 'sim',
  'sources': files(
    'adapter.c',
    'arena.c',
    'arrivals.c',
    'pause_timer.c',
    'replay.c',
    'report/csv.c',
    'report/history.c',
    'report/html.c',
    'scene.c',
    'sender.c',
    'timeline.c',
  ),
  'dependencies': sim,
}
