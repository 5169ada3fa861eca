host_needs = [send, control_fabric]
live_host = declare_dependency(
  link_with: static_library('live_host', 'flows.c', 'greeting.c', 'neighbors.c', 'options.c',
                            'port.c', 'report.c', 'run.c', 'serve.c', 'settings.c',
                            dependencies: host_needs),
  dependencies: host_needs)

programs += {'name': 'sluice-host', 'sources': files('main.c'), 'dependencies': live_host}
