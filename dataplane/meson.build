subdir('xdp')

dataplane_sources = files(
  'capture.c',
  'clock.c',
  'dataplane.c',
  'device/device.c',
  'device/ethdev.c',
  'device/flows.c',
  'device/interface.c',
  'device/memif.c',
  'device/memif_link.c',
  'device/nic.c',
  'device/nic_pause.c',
  'device/null.c',
  'device/packet.c',
  'device/pause_support.c',
  'device/pcap_loop.c',
  'device/pci.c',
  'device/socket_path.c',
  'device/tap.c',
  'device/vhost.c',
  'device/xdp.c',
  'device_set.c',
  'dpdk_log.c',
  'eal.c',
  'eal_choice.c',
  'encapsulation.c',
  'event_ring.c',
  'holdback.c',
  'host.c',
  'host_delay.c',
  'host_io.c',
  'host_set.c',
  'host_setup.c',
  'live_port.c',
  'management_io.c',
  'meeting.c',
  'node_pools.c',
  'packet_pool.c',
  'pause_probe.c',
  'placement.c',
  'pool_size.c',
  'port_fitness.c',
  'rest.c',
  'sflow_sampler.c',
  'team.c',
  'worker.c',
)

subdir('p4')

dataplane_needs = [acl_dpdk, control_view, dpdk, jansson, libbpf, libevent, libmnl, libpcap, libxdp,
                   p4, pipeline, threads]
# DPDK's pkg-config file names no drivers, and vhost.c calls into this one.
dataplane_needs += meson.get_compiler('c').find_library(
  'rte_net_vhost', dirs: dpdk.get_variable(pkgconfig: 'libdir'))
dataplane_core = declare_dependency(
  link_with: static_library('dataplane', dataplane_sources, xdp_sources,
                            dependencies: dataplane_needs),
  dependencies: dataplane_needs)

service_needs = [dataplane_core, control_metrics, control_protocol, control_view]
dataplane_service = declare_dependency(
  link_with: static_library('dataplane_service', 'capture_desk.c', 'injector.c',
                            'management_desk.c', 'service.c', 'service_export.c',
                            'service_watch.c', 'trace_desk.c', dataplane_p4_requests,
                            dependencies: service_needs),
  dependencies: service_needs)

programs += {
  'name': 'sluice-dataplane',
  'sources': files('main.c'),
  'dependencies': dataplane_service,
}
