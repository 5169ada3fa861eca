# Peers and testers for tools/bench, not installed. DPDK 25.03 gives rte_net_crc another interface.
if dpdk.version().version_compare('<25.03')
  executable('net-crc', 'net_crc.c', dependencies: [dpdk, libpcap],
             c_args: '-DALLOW_EXPERIMENTAL_API')
endif

executable('sched-router', 'sched_router.c', dependencies: dpdk, include_directories: root_include,
           c_args: '-DALLOW_EXPERIMENTAL_API')
executable('latency-probe', 'latency_probe.c', dependencies: dpdk,
           include_directories: root_include)
executable('burst-feeder', 'burst_feeder.c', dependencies: sim)
