foreach name : ['conventions', 'random', 'traps']
  unit_tests += {'name': 'p4_engine_' + name,
                 'sources': files('bench.c', 'test_@0@.c'.format(name)), 'dependencies': p4}
endforeach
