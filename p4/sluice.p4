/*
 * What a P4 program can ask of Sluice. Include it after <dpdk/psa.p4> or <dpdk/pna.p4>.
 *
 * p4c-dpdk takes no new externs, but it keeps the names of registers. So Sluice gives a meaning to
 * registers that are named sluice_*, and to one port number. In the compiled spec:
 *
 *   regrd DST sluice_WHAT INDEX    reads the packet or the switch, as the functions below say.
 *                                  The register has no storage, and its size means nothing.
 *   regwr sluice_drop_NAME 0 1     ends the program, and drops the packet as NAME.
 *   tx to port 0xfffffff0          hands the packet on to the fixed stages.
 */
#ifndef SLUICE_P4
#define SLUICE_P4

/* ---- Handing on ---- */

/* The fixed stages take what is sent here, as if its port had received it with the edits made. */
const PortId_t SLUICE_PORT_FIXED = (PortId_t) 0xfffffff0;

/* ---- Dropping ---- */

/*
 * Declares a reason, outside any parser or control. The name is what `swctl show drops` prints.
 * It may be one of the switch's own.
 */
#define SLUICE_DROP_REASON(name) Register<bit<8>, bit<32>>(1) sluice_drop_##name

/* Drops the packet. Nothing after it runs, be it in a parser, an action or a control. */
#define sluice_drop(name) sluice_drop_##name.write(0, 1)

/* ---- Reading the packet ---- */

@noWarn("unused") Register<bit<32>, bit<32>>(1) sluice_packet_bytes;
@noWarn("unused") Register<bit<8>, bit<32>>(1) sluice_packet_priority;
@noWarn("unused") Register<bit<64>, bit<32>>(1) sluice_time_ns;

/* ---- Reading the switch ---- */

@noWarn("unused") Register<bit<32>, bit<32>>(1) sluice_queue_bytes;
@noWarn("unused") Register<bit<16>, bit<32>>(1) sluice_port_utilization;
@noWarn("unused") Register<bit<64>, bit<32>>(1) sluice_port_tx_bytes;
@noWarn("unused") Register<bit<32>, bit<32>>(1) sluice_port_speed_mbps;

#endif
