send_dependencies = [capture, control_config, control_subnet, control_view, dataplane_core]

send = declare_dependency(
  link_with: static_library(
    'send', 'adapter.c', 'agent.c', 'attachment.c', 'ending.c', 'flags.c', 'options.c', 'plug.c',
    'report.c', 'run.c', 'script.c', dependencies: send_dependencies),
  dependencies: send_dependencies)

programs += {'name': 'sluice-send', 'sources': files('main.c'), 'dependencies': send}
