unit_tests += {
  'name': 'sim',
  'sources': files(
    'adapter.c',
    'arena.c',
    'arrivals.c',
    'difference.c',
    'expectations.c',
    'pause_timer.c',
    'replay.c',
    'report/csv.c',
    'report/history.c',
    'report/html.c',
    'scene.c',
    'sender.c',
    'timeline.c',
    'track.c',
  ),
  'dependencies': sim,
}

unit_tests += {
  'name': 'fabric_routes',
  'sources': files(
    'fabric/check_properties.c',
    'fabric/routing.c',
    'fabric/routing_properties.c',
    'fabric/site.c',
    'fabric/topology.c',
  ),
  'dependencies': sim,
}

unit_tests += {
  'name': 'fabric_sweep',
  'sources': files('fabric/sweep.c'),
  'dependencies': sim,
}
