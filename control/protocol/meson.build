# Programs that differ in any of these headers must not exchange the structures in them.
fs = import('fs')
params_digest = ''
foreach header : files('../../pipeline/params.h', '../../pipeline/base/address.h',
                       '../../pipeline/infiniband/params.h', '../../pipeline/acl/params.h',
                       '../../pipeline/telemetry/params.h', '../../p4/stage/bundle.h',
                       '../config/live_params.h')
  fs.read(header) # unlike hash(), this has the build configured again when the file changes
  params_digest += fs.hash(header, 'sha256').substring(0, 6)
endforeach

params_codec = static_library('params_codec', 'params_codec.c',
                              c_args: '-DPARAMS_DIGEST="@0@"'.format(params_digest),
                              dependencies: [pipeline, jansson])

control_protocol_sources = files(
  'call.c',
  'client.c',
  'daemon.c',
  'files.c',
  'message.c',
  'paths.c',
  'process_lock.c',
  'reply.c',
  'request.c',
  'server.c',
  'source.c',
  'stored_program.c',
  'supervisor.c',
)

control_protocol = declare_dependency(
  link_with: [static_library('control_protocol', control_protocol_sources,
                             dependencies: [control_config, jansson, libevent]),
              params_codec],
  dependencies: [control_config, jansson, libevent])
