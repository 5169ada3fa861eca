/*
 * A host's end of an InfiniBand link: what it sends next, and what it makes of what comes. It has
 * no I/O and no clock. Others only read its fields.
 */
#pragma once

#include "pipeline/base/wire.h"
#include "pipeline/infiniband/credit.h"
#include "pipeline/packet/packet.h"
#include "tools/send/options.h"
#include "tools/send/script.h"

#define UPDATE_PERIOD_PS PS_PER_MS

struct traffic {
    uint64_t packets;
    uint64_t bytes;
};

/* One direction, on all lanes. */
struct flow {
    uint64_t updates;
    uint64_t packets;
    uint64_t bytes;
    uint64_t first_ps; /* these two are of packets, if there were any */
    uint64_t last_ps;
};

struct adapter_lane {
    struct credit credit;
    unsigned repeats_left;
    bool owes_update; /* for this period */
    bool is_ready;    /* it has been given credit, be it none */
    bool has_been_ready;
    uint32_t most_credit_blocks; /* that it has had, which is all of it */

    /* Sending. */
    size_t next_packet;
    uint64_t round;
    bool is_starved;
    uint64_t starved_ps;
    uint64_t last_fed_ps; /* when it was last not starved */
    struct traffic sent;

    /* Receiving. */
    uint64_t drained_ps; /* the buffer has been emptied up to this moment */
    uint64_t healed_blocks;
    struct traffic received;
};

struct adapter {
    const struct send_options *options;
    const struct script *script;
    struct adapter_lane lanes[LANE_COUNT];
    unsigned sending_lanes; /* a bit for each that has packets left */
    uint64_t now_ps;
    uint64_t next_period_ps;
    uint64_t link_up_ps;     /* when it first was, which is when the script begins */
    uint64_t last_credit_ps; /* when a packet was last charged, or credit last rose */

    struct wire wire;
    uint64_t wire_free_ps;
    bool is_idle; /* the last call of adapter_next found no packet that could go */

    /* Its owner writes these two. */
    bool is_held; /* until a subnet manager has made its port active */
    uint16_t lid; /* that it has been given, or 0 */

    struct flow sent;
    struct flow received;
    uint64_t starved_ps; /* with packets due, and credit for none of them */
    uint64_t errors[DROP_REASON_COUNT];
};

/* Bare bytes, which last until the next call. */
struct outgoing {
    const uint8_t *data;
    uint32_t length;
    uint8_t update[CREDIT_PACKET_BYTES];
};

/* Starts at time 0. Both arguments must outlive it, and the script may be empty. */
void adapter_init(struct adapter *adapter, const struct send_options *options,
                  const struct script *script);

/* Comes first in each round. */
void adapter_advance(struct adapter *adapter, uint64_t now_ps);

/* Takes a bare packet or update. Returns whether it was a packet, sound or not. */
bool adapter_receive(struct adapter *adapter, const struct packet *packet);

/* Gives what is to be sent now, if anything. All must reach the link in this order. */
bool adapter_next(struct adapter *adapter, struct outgoing *outgoing);

/* Takes something that adapter_next gave off the count of what was sent. */
void adapter_unsend(struct adapter *adapter, const uint8_t *data, uint32_t length);

/* After the device has lost its link. The script goes on once it is initialised again. */
void adapter_reset_link(struct adapter *adapter);

/* When adapter_next may next have something, if nothing comes until then. */
uint64_t adapter_next_event_ps(const struct adapter *adapter);

/* The lane's next packet, or NULL if it has sent them all. */
const struct script_packet *adapter_head(const struct adapter *adapter, unsigned lane);

/* Whether the far end has given back the credit for all that was sent. */
bool adapter_has_all_credit(const struct adapter *adapter);

static inline bool adapter_link_has_been_up(const struct adapter *adapter)
{
    return adapter->lanes[0].has_been_ready;
}
