libbpf = dependency('libbpf', version: '>=1.0')
libxdp = dependency('libxdp')

# Debian keeps <asm/types.h> in a folder that clang does not search for the bpf target.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()

# -g gives the BTF that describes the maps. The dataplane carries its own copy of the object.
xdp_object = custom_target(
  input: 'filter.bpf.c', output: 'sluice-filter.bpf.o', depfile: 'filter.bpf.d',
  install: true, install_dir: get_option('libdir') / 'bpf',
  command: [find_program('clang', 'clang-14'), '-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra',
            get_option('werror') ? ['-Werror'] : [], '-I', meson.project_source_root(),
            '-I', libbpf.get_variable('includedir'), '-idirafter', '/usr/include' / multiarch,
            '-fdebug-compilation-dir=.', '-ffile-prefix-map=' + meson.project_source_root() + '=..',
            '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])

xdp_sources = [
  custom_target(input: xdp_object, output: 'xdp_object.c', capture: true,
                command: [find_program('embed'), '@INPUT@']),
  files('attachment.c', 'ethtool.c', 'filter.c', 'identity.c', 'queue.c',
        'rules.c', 'traffic.c', 'warnings.c'),
]
