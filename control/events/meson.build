# These and the views use one another, so they are one library, which ../view builds.
control_events_sources = files(
  'cells.c',
  'event.c',
  'event_json.c',
  'event_text.c',
  'fault.c',
  'filter_fault.c',
  'flow.c',
  'frame_filter.c',
  'log.c',
  'pcapng.c',
  'port_list.c',
  'selection.c',
  'tally.c',
)
