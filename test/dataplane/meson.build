unit_tests += {
  'name': 'dataplane',
  'sources': files('test_clock.c', 'test_capture.c', 'test_event_ring.c',
                   'test_meeting.c', 'test_pause_watch.c', 'test_placement.c',
                   'test_pacer.c', 'test_packet_pool.c',
                   'test_sflow_sampler.c', 'test_credit_room.c'),
  'dependencies': dataplane_core,
}

subdir('nic')
subdir('send')
