/* Builds InfiniBand switches for tests, and reads what their links have carried. */
#pragma once

#include "test/pipeline/infiniband/packets.h"
#include "test/pipeline/rig/outcome.h"

#define HOP_PS (130 * PS_PER_NS)
#define LANES 4
#define BUFFER_BLOCKS 1024
#define PERIOD_PS (65536 * 4 * PS_PER_BYTE_AT_100G)
#define TELL_PS 1 /* from when blocks are freed until an update may say so */
#define WIRE_PS(bytes) (PS_PER_BYTE_AT_100G * (bytes))

/*
 * Active 100G ports with LANES lanes of BUFFER_BLOCKS, whose far ends take anything. Host n is on
 * port n. Level n has lane n modulo LANES, and nothing is checked, marked or timed out.
 */
struct switch_params *params_infiniband(unsigned port_count);

/* The same, with port n named for `hosts[n]`. */
struct switch_params *params_infiniband_for(const uint16_t *hosts, unsigned port_count);

/* Also maps level n to lane n modulo `count`. */
void params_set_lanes(struct switch_params *params, uint16_t port, unsigned count, uint32_t blocks);

/* The far end now grants credit, and on a sound link starts with so much for each lane. */
void params_need_credit(struct switch_params *params, uint16_t port, uint32_t blocks);

/* Sends a LID above all so far to the ports whose PORT_BIT is set. Returns their adaptive set. */
struct port_set_params *params_add_lid(struct switch_params *params, uint16_t lid, uint64_t ports);
void params_add_lane_map(struct switch_params *params, struct lane_map_params map);

/* Each cuts through. Sound links have been idle for SETTLE_PS; the others are at time 0. */
struct rig *start_sound(struct switch_params *params);
struct rig *start_unsound(struct switch_params *params);

/* Waits for every packet to leave, requires that all buffers are empty, and ends the rig. */
void finish_empty(struct rig *rig);

/* So many arrive at this one moment. */
void receive_many(struct rig *rig, uint16_t port, struct frame frame, unsigned count);

/* Tells the port that it may send `blocks` more on the lane than it has. */
void grant(struct rig *rig, uint16_t port, unsigned lane, uint32_t blocks);

/* As in outcome.h, but without flow-control packets. */
uint64_t data_ports(const struct rig *rig);
unsigned data_count(const struct rig *rig, uint16_t port);
unsigned lane_data_count(const struct rig *rig, uint16_t port, unsigned lane);
const struct sent_frame *data_on(const struct rig *rig, uint16_t port, unsigned index);

/* The lanes of the port's first packets, as hex digits. Good until the next call. */
const char *lane_order(const struct rig *rig, uint16_t port, unsigned count);

unsigned update_count(const struct rig *rig, uint16_t port, unsigned lane);
const struct sent_frame *update_on(const struct rig *rig, uint16_t port, unsigned lane,
                                   unsigned index);
struct update last_update(const struct rig *rig, uint16_t port, unsigned lane);

/* From a new snapshot, good until the next. */
const struct link_snapshot *look_at_link(struct rig *rig, uint16_t port);
const struct lane_snapshot *look_at_lane(struct rig *rig, uint16_t port, unsigned lane);

/* Offers the packet, and returns the name of each drop and then each port that sent it. */
const char *fate_of(struct rig *rig, uint16_t port, struct frame frame);
