unit_tests += {'name': 'send', 'sources': files('test_adapter.c'), 'dependencies': send}
