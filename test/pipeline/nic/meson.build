unit_tests += [
  {
    'name': 'host_nic',
    'sources': files(
      'net.c',
      'seen.c',
      'test_dcqcn.c',
      'test_fecn_becn.c',
      'test_hpcc.c',
      'test_lanes.c',
      'test_rtt_ecn.c',
      'test_malformed.c',
      'test_planes.c',
      'test_properties.c',
      'test_rates.c',
      'test_recovery.c',
      'test_wire.c',
    ),
    'dependencies': rig,
  },
]
