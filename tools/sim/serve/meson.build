serve_sources = files(
  'client.c',
  'held.c',
  'ib_command.c',
  'path_records.c',
  'requests.c',
  'serve_command.c',
  'service.c',
  'umad_control.c',
  'umad_server.c',
  'umad_tool.c',
  'verbs.c',
)

preload_sources = files('preload_files.c', 'preload_tables.c', 'preload_tails.c')
preload_folder = get_option('libdir') / 'sluice'

multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
configure_file(output: 'places.h', configuration: {
  'SLUICE_MULTIARCH': '"@0@"'.format(multiarch),
  'SLUICE_PRELOAD_FOLDER': '"../@0@"'.format(preload_folder),
})
