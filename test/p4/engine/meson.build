p4_bench = declare_dependency(
  link_with: static_library('p4_bench', 'bench.c', dependencies: [p4, cunit]), dependencies: p4)

foreach name : ['conventions', 'random', 'traps', 'widths']
  unit_tests += {'name': 'p4_engine_' + name, 'sources': files('test_@0@.c'.format(name)),
                 'dependencies': p4_bench}
endforeach
