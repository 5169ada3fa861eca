# The dataplane writes the metrics, from one snapshot.
control_metrics = declare_dependency(
  link_with: static_library('control_metrics', 'metrics.c', 'metrics_ethernet.c',
                            'metrics_infiniband.c', 'metrics_text.c', dependencies: control_view),
  dependencies: control_view)

control_inquiry = declare_dependency(
  link_with: static_library('control_inquiry', 'inquiry.c', dependencies: control_protocol),
  dependencies: control_protocol)

control_export_sources = files(
  'endpoint.c',
  'exporters.c',
  'http_clients.c',
  'http_routes.c',
  'http_server.c',
  'sflow_agent.c',
  'sflow_datagram.c',
  'sflow_reasons.c',
  'side_loop.c',
)

control_export_needs = [control_inquiry, control_metrics, dependency('libevent_extra'), threads]
control_export = declare_dependency(
  link_with: static_library('control_export', control_export_sources,
                            dependencies: control_export_needs),
  dependencies: control_export_needs)
