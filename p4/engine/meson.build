p4_sources += files(
  'compute.c',
  'engine.c',
  'frame.c',
  'fuse.c',
  'fused.c',
  'fused_operations.c',
  'gather.c',
  'layout.c',
  'library.c',
  'listing.c',
  'lists.c',
  'optimise/arrange.c',
  'optimise/liveness.c',
  'optimise/optimise.c',
  'optimise/propagate.c',
  'plan.c',
  'simplify.c',
  'sites.c',
  'state.c',
  'swx.c',
  'uses.c',
)

# A November release begins the next year's ABI, which the releases of that year keep.
dpdk_release = dpdk.version().split('.')
dpdk_abi = dpdk_release[0].to_int() + (dpdk_release[1] == '11' ? 1 : 0)
p4_c_args = ['-DALLOW_EXPERIMENTAL_API', # as every rte_swx call is
             '-DSWX_LIBRARY="librte_pipeline.so.@0@"'.format(dpdk_abi)]
