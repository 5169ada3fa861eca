/*
 * What a P4 program can ask of Sluice. Include it after <dpdk/psa.p4> or <dpdk/pna.p4>.
 *
 * p4c-dpdk takes no new externs, but it keeps the names of registers. So Sluice gives a meaning to
 * registers that are named sluice_*, and to one port number. In the compiled spec:
 *
 *   regrd DST sluice_WHAT INDEX    reads the packet or the switch, as the macros below say.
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
 * It has at most 48 characters, does not begin with host_, and may be one of the switch's own.
 */
#define SLUICE_DROP_REASON(name) Register<bit<8>, bit<32>>(1) sluice_drop_##name

/* Drops the packet. Nothing after it runs, be it in a parser, an action or a control. */
#define sluice_drop(name) sluice_drop_##name.write(0, 1)

/* ---- Reading the packet ---- */

@noWarn("unused") Register<bit<32>, bit<32>>(1) sluice_packet_bytes;
@noWarn("unused") Register<bit<8>, bit<32>>(1) sluice_packet_priority;
@noWarn("unused") Register<bit<64>, bit<32>>(1) sluice_time_ns;

/* bit<32>: the frame's length as it was received, without the FCS. */
#define sluice_packet_bytes() sluice_packet_bytes.read(0)

/* bit<8>: the priority, 0 to 7, that the switch's configuration gives the frame as received. */
#define sluice_packet_priority() sluice_packet_priority.read(0)

/* bit<64>: when the frame arrived, from the start of the run. */
#define sluice_time_ns() sluice_time_ns.read(0)

/*
 * ---- Reading the switch ----
 *
 * These show the switch as the packet arrives, so a program that uses one runs a packet at a time,
 * and not across a burst. A port that does not exist reads as 0.
 */

@noWarn("unused") Register<bit<32>, bit<32>>(1) sluice_queue_bytes;
@noWarn("unused") Register<bit<16>, bit<32>>(1) sluice_port_utilization;
@noWarn("unused") Register<bit<64>, bit<32>>(1) sluice_port_tx_bytes;
@noWarn("unused") Register<bit<32>, bit<32>>(1) sluice_port_speed_mbps;

/* bit<32>: the depth, as cells times their size, of the queue that a priority of 0 to 7 joins. */
#define sluice_queue_bytes(port, priority) \
    sluice_queue_bytes.read((bit<32>) (port) << 3 | (bit<32>) (bit<8>) (priority))

/* bit<16>: how much of the recent past the port spent sending, up to SLUICE_UTILIZATION_FULL. */
#define sluice_port_utilization(port) sluice_port_utilization.read((bit<32>) (port))
#define SLUICE_UTILIZATION_FULL 1000

/* bit<64>: all that the port has sent. */
#define sluice_port_tx_bytes(port) sluice_port_tx_bytes.read((bit<32>) (port))

/* bit<32>: the port's emulated speed, or 0 while it is down. */
#define sluice_port_speed_mbps(port) sluice_port_speed_mbps.read((bit<32>) (port))

#endif
