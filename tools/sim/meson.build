capture_sources = files(
  'capture/cleaner.c',
  'capture/cooked.c',
  'capture/erf.c',
  'capture/gunzip.c',
  'capture/handshakes.c',
  'capture/lookahead.c',
  'capture/merge.c',
  'capture/offloaded.c',
  'capture/pcapng.c',
  'capture/playlist.c',
  'capture/reader.c',
  'capture/recall.c',
  'capture/source.c',
  'capture/track.c',
  'capture/writer.c',
  'files.c',
  'hugepages.c',
  'interrupt.c',
  'printed_warnings.c',
)
capture_dependencies = [control_config, pipeline, libpcap, zlib]

capture = declare_dependency(
  link_with: static_library('capture', capture_sources, dependencies: capture_dependencies),
  dependencies: capture_dependencies)

subdir('fabric')
subdir('serve')
subdir('report')

sim_sources = fabric_sources + report_sources + files(
  'arena.c',
  'gate/bind.c',
  'gate/compare.c',
  'gate/difference.c',
  'gate/evaluate.c',
  'gate/expectations.c',
  'gate/explain.c',
  'gate/expression.c',
  'gate/fields.c',
  'gate/gate.c',
  'gate/goldens.c',
  'gate/junit.c',
  'gate/layers.c',
  'gate/leniency.c',
  'gate/path.c',
  'gate/picking.c',
  'gate/quantity.c',
  'gate/syntax.c',
  'gate/verdict.c',
  'gen/builder.c',
  'gen/command.c',
  'gen/description.c',
  'infiniband/adapter.c',
  'infiniband/timeline.c',
  'output_folder.c',
  'progress.c',
  'protected_files.c',
  'recorder.c',
  'replay/arguments.c',
  'replay/arrivals.c',
  'replay/changes.c',
  'replay/command.c',
  'replay/ethernet.c',
  'replay/infiniband.c',
  'replay/injection.c',
  'replay/input_options.c',
  'replay/inputs.c',
  'replay/inputs_survey.c',
  'replay/pause_timer.c',
  'replay/player.c',
  'replay/program_report.c',
  'replay/replay.c',
  'replay/results.c',
  'replay/results_shape.c',
  'replay/run.c',
  'replay/sender.c',
  'replay/summary.c',
  'replay/summary_events.c',
  'replay/summary_infiniband.c',
  'replay/summary_lines.c',
  'replay/talkers.c',
  'replay/warnings.c',
  'trace/command.c',
  'trace/live.c',
  'trace/offline.c',
  'whole_file.c',
  'words.c',
)
sim_dependencies = [capture, control_config, control_fabric, control_protocol, control_manager,
                    control_view, jansson, libm, p4, threads]

sim = declare_dependency(
  link_with: static_library('sim', sim_sources, serve_sources, dependencies: sim_dependencies),
  dependencies: sim_dependencies)

programs += {'name': 'sluice-sim', 'sources': files('main.c'), 'dependencies': sim}
