cunit = dependency('cunit', required: get_option('tests'))
if not cunit.found()
  subdir_done()
endif

# Each folder adds {'name', 'sources', 'dependencies'} here; each entry is one test program.
unit_tests = []

subdir('pipeline')
subdir('p4')
subdir('control/config')
subdir('control/events')
subdir('control/fabric')
subdir('control/export')
subdir('control/kernel')
subdir('control/protocol')
subdir('control/subnet')
subdir('control/subnet/manager')
subdir('control/view')
subdir('dataplane')
subdir('tools/sim')
subdir('tools/swctl')
subdir('fuzz')

unit_main = static_library('unit_main', 'support/unit.c',
                           include_directories: root_include, dependencies: cunit)
foreach unit : unit_tests
  test(unit['name'],
       executable('test_' + unit['name'], unit['sources'], link_with: unit_main,
                  include_directories: root_include,
                  dependencies: [cunit, unit['dependencies']]),
       workdir: meson.project_source_root(), timeout: 300)
endforeach
