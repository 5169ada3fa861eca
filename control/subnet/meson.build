libibmad = dependency('libibmad', include_type: 'system')

control_subnet = declare_dependency(
  link_with: static_library('subnet', files(
    'forwarding.c',
    'link_rate.c',
    'mad_packet.c',
    'management_agent.c',
    'node.c',
    'node_params.c',
    'performance_agent.c',
    'port_info.c',
    'port_tables.c',
    'subnet.c',
    'switch_tables.c',
  ), dependencies: [control_config, libibmad, libm]),
  dependencies: [control_config, libibmad, libm])

subdir('manager')
