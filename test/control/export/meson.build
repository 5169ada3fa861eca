unit_tests += {
  'name': 'export',
  'sources': files('test_metrics_text.c', 'test_sflow_datagram.c'),
  'dependencies': control_export,
}
