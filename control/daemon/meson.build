control_request_sources = files('p4_files.c', 'p4_requests.c', 'p4_sections.c', 'requests.c')

programs += {
  'name': 'sluice-control',
  'sources': files('main.c', 'management.c', 'management_config.c', 'running.c') +
             control_request_sources,
  'dependencies': [control_config, control_export, control_kernel, control_manager,
                   control_protocol],
}
