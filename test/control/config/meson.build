unit_tests += {
  'name': 'config',
  'sources': files('fixture.c', 'test_acls.c', 'test_diff.c', 'test_monitoring.c',
                   'test_edit.c', 'test_host.c',
                   'test_lids.c', 'test_link_warnings.c', 'test_links.c', 'test_live.c',
                   'test_modes.c', 'test_precedence.c', 'test_presets.c', 'test_program.c',
                   'test_random.c', 'test_refusals.c', 'test_routing.c', 'test_syntax.c',
                   'test_units.c', 'test_warnings.c'),
  'dependencies': control_config,
}
