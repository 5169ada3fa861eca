/*
 * The link layer of a host's InfiniBand adapter, in virtual time: its wire, its credits and its
 * receive buffers. It knows nothing of where packets come from or of the cable, and keeps no
 * packet. Times are the host's own and never go back. One thread owns it.
 *
 * Its updates are calls and take no time on the wire, so they never move a packet.
 */
#pragma once

#include "pipeline/base/wire.h"
#include "pipeline/params.h"
#include "tools/sim/infiniband/timeline.h"

/* Stands for flow control, VL15, and any lane that the link lacks. */
#define LANE_WITHOUT_CREDIT MANAGEMENT_LANE

/* Others than adapter.c only read `wire_free`. */
struct adapter {
    struct wire wire;
    moment_t wire_free;
    uint8_t lane_count;
    bool waits_for_credit;
    bool gives_credit;
    bool is_down;
    bool is_noisy; /* the link loses packets */

    struct timeline incoming; /* by the time of the last bit */
    unsigned draining_lanes;
    unsigned lanes_to_tell;
    unsigned calling_lanes; /* that ask for credit, and have had no answer */

    uint64_t repeat_period_ps;
    moment_t next_repeat;

    struct adapter_lane {
        struct credit credit;
        uint32_t window_blocks; /* the most credit that the switch ever gives */
        uint32_t repeats_left;
        uint64_t drain_bps;
        struct wire drain;
        moment_t drain_free;
        struct timeline draining;
    } lanes[MAX_DATA_LANES];
};

/* For the far end of this switch port. The link starts initialised, with full credit. */
void adapter_start(struct adapter *adapter, const struct port_params *port, bool obeys_credit);
void adapter_free(struct adapter *adapter);

/*
 * A link that goes down loses its credit and what is on its way here, and holds nothing back. When
 * it returns, each lane waits to be initialised.
 */
void adapter_set_link(struct adapter *adapter, bool up, moment_t now);

/* On a link with bit errors, updates are repeated for a while. */
void adapter_set_noisy(struct adapter *adapter, bool is_noisy);

/* The lane whose credit a packet takes. */
unsigned adapter_lane_of(const struct adapter *adapter, const uint8_t *packet,
                         uint32_t stored_bytes, uint32_t packet_bytes);

/* Whether credit lets a packet of up to 65,535 bytes go, as of the last advance. */
bool adapter_may_send(const struct adapter *adapter, unsigned lane, uint32_t packet_bytes);

/* Starts a packet, at or after `wire_free`. */
void adapter_send(struct adapter *adapter, unsigned lane, uint32_t packet_bytes, moment_t now);

/*
 * Tells, in order and ahead of time, of a packet of any kind whose first bit will get here at
 * `first_bit`. False if memory runs out.
 */
bool adapter_expect(struct adapter *adapter, const uint8_t *packet, uint32_t stored_bytes,
                    uint32_t packet_bytes, moment_t first_bit);

/* When something is next due, or MOMENT_NEVER. */
moment_t adapter_next_event(const struct adapter *adapter);

/* Does what is due by `now`, which is no later than the next event. False if memory runs out. */
bool adapter_advance(struct adapter *adapter, moment_t now);

/* After an advance, gives the updates to send, one at a time, and then false. */
bool adapter_take_update(struct adapter *adapter, struct credit_update *update);
