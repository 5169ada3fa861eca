programs += {
  'name': 'sluice-control',
  'sources': files('main.c', 'management.c', 'management_config.c', 'p4_files.c', 'p4_requests.c',
                   'p4_sections.c', 'requests.c', 'running.c'),
  'dependencies': [control_config, control_export, control_kernel, control_manager,
                   control_protocol],
}
