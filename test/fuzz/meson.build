fuzz_support = static_library('fuzz_support', 'fuzz.c', 'seeds.c',
                              dependencies: [control_config, cunit])
fuzz_traffic = declare_dependency(
  link_with: static_library('fuzz_traffic', 'traffic.c', dependencies: [cunit, sim]),
  dependencies: [infiniband_rig, sim])

fuzz_targets = {
  'capture': {'dependencies': sim},
  'config': {'dependencies': [control_protocol, control_view]},
  'expectation': {'dependencies': sim},
  'fabric': {'dependencies': sim},
  'frame': {'dependencies': fuzz_traffic},
  'host': {'dependencies': [live_host, rig,
                            declare_dependency(link_args: '-Wl,--wrap=plug_open,--wrap=plug_close')]},
  'infiniband': {'sources': files('../pipeline/reduction/segments.c'),
                 'dependencies': fuzz_traffic},
  'mad': {'sources': files('../control/subnet/manager/rig.c'), 'dependencies': sim},
  'nic': {'sources': files('../pipeline/nic/net.c', '../pipeline/nic/seen.c'),
          'dependencies': rig},
  'p4_entries': {'sources': files('../p4/tables/fixture.c'), 'dependencies': p4},
  'p4_spec': {'sources': files('../p4/tables/fixture.c'), 'dependencies': fuzz_traffic},
  'params': {'dependencies': fuzz_traffic},
  'request': {'sources': files('idle_control.c') + control_request_sources,
              'dependencies': dataplane_service},
  'words': {'dependencies': sim},
}
foreach format : ['dot', 'hpcc', 'htsim', 'nvue', 'sonic']
  fuzz_targets += {format: {
    'file': 'import',
    'dependencies': [control_import,
                     declare_dependency(compile_args: '-DIMPORT_FORMAT=import_' + format)],
  }}
endforeach

foreach name, target : fuzz_targets
  sources = files('targets' / target.get('file', name) + '.c') + target.get('sources', [])
  needs = [declare_dependency(link_with: fuzz_support), control_config, target['dependencies']]
  if get_option('fuzzers')
    executable('fuzz_' + name, sources, 'libfuzzer.c', dependencies: [cunit, needs],
               link_args: '-fsanitize=fuzzer')
  else
    unit_tests += {'name': 'fuzz_' + name, 'sources': sources + files('kept_inputs.c'),
                   'dependencies': needs}
  endif
endforeach

if not get_option('fuzzers')
  # Compiled all the same, so that the linter knows its flags.
  static_library('libfuzzer_entry', 'libfuzzer.c', dependencies: [control_config, cunit])
endif
