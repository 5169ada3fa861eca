rig = declare_dependency(
  link_with: static_library('rig',
                            files('rig/driver.c', 'rig/frames.c', 'rig/outcome.c', 'rig/probes.c',
                                  'rig/rig.c', 'rig/seeds.c', 'rig/senders.c', 'rig/setup.c',
                                  'rig/workers.c'),
                            dependencies: [cunit, pipeline]),
  dependencies: [libm, pipeline])

subdir('infiniband')

unit_tests += [
  {
    'name': 'pipeline',
    'sources': files(
      'base/test_address.c',
      'base/test_error.c',
      'buffer/test_admission.c',
      'buffer/test_layout.c',
      'buffer/test_pause_sent.c',
      'buffer/test_steps.c',
      'crew/test_crew.c',
      'drop/test_reasons.c',
      'ethernet/random_rules.c',
      'ethernet/test_bridge.c',
      'ethernet/test_classify.c',
      'ethernet/test_ecmp.c',
      'ethernet/test_icmp.c',
      'ethernet/test_lpm.c',
      'ethernet/test_neighbor.c',
      'ethernet/test_punt.c',
      'ethernet/test_route.c',
      'ethernet/test_trains.c',
      'packet/test_parser.c',
      'packet/test_pause.c',
      'packet/test_roce.c',
      'queue/test_marking.c',
      'queue/test_pause_obeyed.c',
      'queue/test_scheduler.c',
      'queue/test_timing.c',
      'rig/test_frames.c',
      'test_commit.c',
      'test_lateness.c',
      'test_long_runs.c',
      'test_plan.c',
    ),
    'dependencies': rig,
  },
  {
    'name': 'pipeline_telemetry',
    'sources': files(
      'acl/test_actions.c',
      'acl/test_matching.c',
      'drop/test_ids.c',
      'drop/test_refusals.c',
      'drop/test_sampling.c',
      'queue/test_watchdog.c',
      'telemetry/test_flows.c',
      'telemetry/test_histograms.c',
      'telemetry/test_notices.c',
      'telemetry/test_tally.c',
      'test_faults.c',
    ),
    'dependencies': infiniband_rig,
  },
  {
    'name': 'pipeline_signals',
    'sources': files(
      'signals/scene.c',
      'signals/test_hop_records.c',
      'signals/test_marks.c',
      'signals/test_notifications.c',
      'signals/test_reports.c',
    ),
    'dependencies': rig,
  },
  {
    'name': 'reduction',
    'sources': files(
      'reduction/segments.c',
      'reduction/test_aggregator.c',
      'reduction/test_arithmetic.c',
      'reduction/test_properties.c',
      'reduction/test_window.c',
    ),
    'dependencies': infiniband_rig,
  },
  {
    'name': 'acl_against_dpdk',
    'sources': files('acl/test_against_dpdk.c'),
    'dependencies': [acl_dpdk, rig],
  },
  {
    'name': 'pipeline_properties',
    'sources': files(
      'properties/random_params.c',
      'properties/random_traffic.c',
      'properties/scenario.c',
      'properties/test_books.c',
      'properties/test_determinism.c',
      'properties/test_lossless.c',
    ),
    'dependencies': rig,
  },
  {
    'name': 'pipeline_no_memory',
    'sources': files('test_no_memory.c'),
    'dependencies': [infiniband_rig,
                     declare_dependency(link_args: '-Wl,--wrap=calloc,--wrap=reallocarray,--wrap=aligned_alloc')],
  },
  {
    'name': 'pipeline_threads',
    'sources': files('crew/test_threads.c', 'infiniband/test_threads.c'),
    'dependencies': [infiniband_rig, threads],
  },
  {
    'name': 'lpm_against_dpdk',
    'sources': files('ethernet/random_rules.c', 'ethernet/test_lpm_against_dpdk.c'),
    'dependencies': [dpdk, rig],
  },
]

subdir('program')
subdir('nic')
