control_manager = declare_dependency(
  link_with: static_library('manager', files(
    'describe.c',
    'discover.c',
    'election.c',
    'forwarding.c',
    'given_tables.c',
    'graph.c',
    'lids.c',
    'manager.c',
    'map.c',
    'ranking.c',
    'requests.c',
    'routes.c',
    'tree.c',
    'write_ports.c',
    'write_tables.c',
  ), dependencies: [control_subnet, jansson]),
  dependencies: [control_subnet, jansson])
