programs += {
  'name': 'sluice-host',
  'sources': files('flows.c', 'greeting.c', 'main.c', 'neighbors.c', 'options.c', 'port.c',
                   'report.c', 'run.c', 'serve.c', 'settings.c'),
  'dependencies': [send, control_fabric],
}
