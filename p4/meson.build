# Nothing here links a DPDK library, so that programs start at once. An engine loads what it needs.
p4_model_sources = []
p4_sources = []

subdir('spec')
subdir('engine')
foreach folder : ['tables', 'stage', 'programs']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

# For programs that only check or show P4.
p4_model = declare_dependency(
  link_with: static_library('p4_model', p4_model_sources, dependencies: [pipeline, jansson]),
  dependencies: [pipeline, jansson])

p4 = declare_dependency(
  link_with: static_library('p4', p4_sources, c_args: p4_c_args,
                            dependencies: [p4_model, threads]),
  dependencies: [p4_model, threads, dependency('dl')])
