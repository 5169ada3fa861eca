subdir('crc')

pipeline_sources += infiniband_crc_sources
pipeline_sources += files(
  'arbiter.c',
  'credit.c',
  'discard.c',
  'forward.c',
  'holds.c',
  'lane_queue.c',
  'link.c',
  'lone_lane.c',
  'management.c',
  'multicast.c',
  'params_check.c',
  'receive.c',
  'report.c',
  'starvation.c',
  'tables.c',
  'transmit.c',
  'updates.c',
)
