infiniband_rig = declare_dependency(
  link_with: static_library('infiniband_rig',
                            files('bitwise_crc.c', 'host.c', 'links.c', 'network.c', 'packets.c'),
                            dependencies: [cunit, pipeline]),
  dependencies: rig)

unit_tests += [
  {
    'name': 'infiniband_crc',
    'sources': files('bitwise_crc.c', 'test_crc.c', 'test_crc_constants.c'),
    'dependencies': pipeline,
  },
  {
    'name': 'infiniband',
    'sources': files(
      'test_adaptive.c',
      'test_arbitration.c',
      'test_bit_errors.c',
      'test_commit.c',
      'test_counters.c',
      'test_credit.c',
      'test_drops.c',
      'test_fecn.c',
      'test_forwarding.c',
      'test_incast.c',
      'test_lifetimes.c',
      'test_link.c',
      'test_timing.c',
    ),
    'dependencies': infiniband_rig,
  },
  {
    'name': 'infiniband_properties',
    'sources': files('random_switch.c', 'test_properties.c', 'test_runs.c'),
    'dependencies': infiniband_rig,
  },
]
