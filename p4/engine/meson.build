p4_sources += files(
  'rewrite.c',
)

# A November release begins the next year's ABI, which the releases of that year keep.
dpdk_release = dpdk.version().split('.')
dpdk_abi = dpdk_release[0].to_int() + (dpdk_release[1] == '11' ? 1 : 0)
p4_c_args = ['-DSWX_LIBRARY="librte_pipeline.so.@0@"'.format(dpdk_abi)]
