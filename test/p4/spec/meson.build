unit_tests += {'name': 'p4_spec', 'sources': files('test_spec.c'), 'dependencies': p4_model}
