control_fabric = declare_dependency(
  link_with: static_library('fabric_spec', files(
    'events.c',
    'hosts.c',
    'jobs.c',
    'managers.c',
    'selector.c',
    'shape.c',
    'sizes_file.c',
    'spec.c',
    'switches.c',
    'study.c',
  ), dependencies: [control_config, jansson]),
  dependencies: [control_config, jansson])
