# The examples lie as they do in the tree, so that each finds the files that it names.
share = get_option('datadir') / 'sluice'
install_subdir('../../conf', install_dir: share)
install_subdir('../../pcaps', install_dir: share, exclude_directories: '__pycache__')
install_subdir('../../p4/programs', install_dir: share / 'p4',
               exclude_files: ['compile', 'compiled.sha256', 'meson.build'])
install_data('../../p4/sluice.p4', install_dir: share / 'p4')
install_data('../sluice.lua', install_dir: share)

install_data('sluice-demo', install_dir: get_option('bindir'))
install_data('../sim/demo.py', '../sim/demo_live.py', install_dir: share / 'demo')

install_subdir('../../docs', install_dir: get_option('datadir') / 'doc/sluice',
               strip_directory: true)
install_data('swctl.bash', rename: 'swctl',
             install_dir: get_option('datadir') / 'bash-completion/completions')

if meson.can_run_host_binaries()
  # The script asks the programs that lie beside swctl for their help.
  custom_target('man_pages', input: ['man_pages.py', 'sluice-demo'], depends: executables,
                output: ['man1', 'man5', 'man7'],
                command: [find_program('/usr/bin/python3', 'python3'), '@INPUT0@',
                          meson.project_build_root() / 'swctl', '@INPUT1@', '@OUTDIR@'],
                install: true, install_dir: get_option('mandir'))
endif
