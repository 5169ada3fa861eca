fabric_sources = files(
  'deadlock.c',
  'routing.c',
  'routing_delays.c',
  'routing_mesh.c',
  'routing_params.c',
  'routing_paths.c',
  'routing_table.c',
  'topology.c',
  'topology_choice.c',
  'topology_graph.c',
  'topology_shapes.c',
)
