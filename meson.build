project('sluice', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=3', 'debug=true'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DSLUICE_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments('-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes',
                             '-Wformat=2', '-Wvla', '-Wundef'),
  language: 'c')

if get_option('fuzzers')
  # The sources look for gcc's macro.
  add_project_arguments('-D__SANITIZE_ADDRESS__', language: 'c')
  # pointer-overflow objects to NULL + 0, which is how a loop over an empty array finds its end.
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all',
                        '-fno-sanitize=pointer-overflow', language: 'c')
endif

root_include = include_directories('.')

dpdk = dependency('libdpdk', version: '>=22.11', include_type: 'system')
# Only the dataplane starts the EAL. The rest borrows DPDK's inline code and loads none of it.
dpdk_headers = dpdk.partial_dependency(compile_args: true, includes: true)
jansson = dependency('jansson')
libevent = dependency('libevent_core')
libm = cc.find_library('m')
libmnl = dependency('libmnl')
libpcap = dependency('libpcap')
threads = dependency('threads')
zlib = dependency('zlib')

# Each folder adds {'name', 'sources', 'dependencies'} here, so that the programs are built side by
# side, where swctl looks for the others.
programs = []

subdir('pipeline')
subdir('p4')
subdir('control')
subdir('dataplane')
subdir('tools/sim')
subdir('tools/send')
subdir('tools/host')
subdir('tools/swctl')
subdir('tools/benchmarks')
subdir('control/systemd')

executables = []
foreach program : programs
  executables += executable(program['name'], program['sources'],
                            dependencies: program['dependencies'], install: true)
endforeach

# `swctl ib exec` loads this into other people's programs, which carry no sanitizer.
executables += shared_module('sluice-umad', preload_sources, name_prefix: '',
                             dependencies: [dependency('dl'), dependency('libibumad')],
                             override_options: ['b_sanitize=none'],
                             install: true, install_dir: preload_folder)

subdir('tools/install')
subdir('test')
