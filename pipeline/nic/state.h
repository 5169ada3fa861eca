/*
 * The inside of a NIC. Only its thread touches it.
 *
 * A queue pair that is a source belongs to a channel, which has a path on each plane. A port that
 * falls free takes the path whose turn has come, and that takes a packet from one of the channel's
 * queue pairs. So no data waits in a port, and the plane that is chosen is always the emptiest.
 */
#pragma once

#include <sys/queue.h>

#include "pipeline/base/table.h"
#include "pipeline/base/wire.h"
#include "pipeline/nic/congestion.h"
#include "pipeline/nic/due.h"
#include "pipeline/nic/nic.h"
#include "pipeline/nic/psn_set.h"
#include "pipeline/queue/line.h"

/* It may ring early, and whoever it wakes then sets it again. That is cheaper than moving it. */
struct timer {
    struct ticket ticket;
    void (*rings)(struct nic *nic, struct timer *timer);
};

/* Packet numbers count from 0 here, and never wrap. */
struct message {
    STAILQ_ENTRY(message) next;
    uint64_t first_psn;
    uint64_t end_psn;
    uint32_t last_bytes; /* of the payload of its last packet */
    uint32_t tag;
};

STAILQ_HEAD(messages, message);

/* The end that posts waits for progress, and gives up. */
struct patience {
    uint64_t progress_ps;
    uint64_t nudge_after_ps; /* from then, under selective repair */
    uint8_t retries;
    bool has_failed;
};

struct source {
    struct channel *channel;
    TAILQ_ENTRY(queue_pair) ready;
    bool is_ready;
    bool is_busy;
    bool has_sent_nak;      /* for a read request that came too early */
    struct message *cursor; /* that next_psn is in, or NULL at the end */
    uint64_t acked_psn;     /* the first that is not */
    uint64_t next_psn;
    uint64_t high_psn; /* the first that was never sent */
    struct psn_set repairs;
    uint64_t repair_psn; /* no repair is under this */
    uint32_t read_count;
};

struct sink {
    uint64_t expected_psn;
    uint64_t high_psn;      /* one above the highest that has come */
    struct psn_set placed;  /* above expected_psn */
    uint64_t acked_psn;     /* expected_psn as the source was last told */
    uint64_t requested_psn; /* one above the highest that asked for an ACK */
    uint64_t asked_psn;     /* the first that no read request has covered */
    uint64_t suspect_psn;   /* what is still missing under this at suspect_ps is lost */
    uint64_t suspect_ps;
    uint32_t delivered_count;
    uint8_t unanswered_rounds; /* of asking for repairs */
    uint8_t plane;             /* that it was last heard on */
    bool has_sent_nak;
};

struct queue_pair {
    struct timer timer;
    struct queue_pair_params params;
    struct queue_pair_counters counters;

    /* In order: what was posted, the reads to answer, or the ends of messages that came early. */
    struct messages messages;
    uint64_t end_psn; /* of all that was posted, or of the reads that were requested */
    struct patience patience;
    union {
        struct source source;
        struct sink sink;
    };
    uint64_t next_cnp_ps[]; /* of a sink, for each plane */
};

/* What one controller governs: a path, or all of a channel's. */
struct pacer {
    struct allowance allowance;
    struct path_facts facts;
    uint32_t covered_bytes; /* facts.sent_bytes as of the latest probe that was answered */
    uint32_t probed_bytes;  /* likewise, that was sent or is owed */
    uint32_t last_bytes;
    uint64_t last_ps; /* when the last packet counts as having left */
    uint64_t steady_until_ps;
    void *state;
};

struct path {
    struct ticket turn;
    uint8_t plane;
    bool owes_probe;
    bool is_dead;
    struct channel *channel;
    struct pacer *pacer;
    uint64_t silent_since_ps; /* with a probe unanswered; else NEVER_PS */
    uint64_t probed_ps;
    uint64_t retry_after_ps;
    uint64_t rtt_ps; /* of the latest reply */
};

enum spread {
    SPREAD_FREELY,
    SPREAD_IN_TURN,
    SPREAD_IN_STRIPES,
    SPREAD_NOWHERE, /* its packets must stay in order, and so on one plane */
};

struct channel {
    struct timer timer;
    TAILQ_HEAD(, queue_pair) ready;
    uint32_t number;
    uint32_t peer_address;
    uint32_t member_count;
    uint32_t busy_count;
    uint64_t shared_key; /* under which other queue pairs find it, or 0 */
    uint64_t limit_bps;
    uint64_t watch_until_ps; /* it probes silent planes until then, even with nothing to send */
    uint16_t source_port;    /* of the last data, so that a probe is hashed as that was */
    uint16_t usable_planes;
    uint16_t partition;
    uint8_t dscp;
    uint8_t priority;
    uint8_t spread; /* enum spread */
    bool is_marked;
    uint8_t plane;       /* whose turn it is, or which it keeps to */
    uint8_t probe_plane; /* likewise, where the paths share a pacer */
    struct path paths[];
};

struct nic_port {
    struct wire wire;
    uint64_t wire_free_ps;
    uint64_t due_ps;       /* when it can next start a frame, unless it is in nic->stale_planes */
    struct nic_link *link; /* in InfiniBand */
    bool up;
    uint16_t priorities; /* that may have something to send */
    uint8_t ethernet[ETHERNET_HEADER_BYTES];
    struct nic_port_counters counters;
    uint64_t paused_ps; /* in all, before pause_heard_ps */
    uint64_t pause_heard_ps;
    struct port_class {
        struct line answers; /* frames without data, which go first */
        struct due_heap turns;
        uint64_t paused_until_ps;
    } classes[SERVICE_LEVEL_COUNT];
};

struct nic {
    const struct nic_params *params;
    const struct controller *controller; /* or NULL */
    struct nic_driver driver;
    uint64_t now_ps;
    uint64_t quiet_until_ps; /* nothing is due before this, if no plane is stale */
    uint32_t address;
    uint16_t stale_planes;
    uint8_t plane_count;
    uint8_t first_plane; /* among those that fall free together */
    bool is_out_of_memory;
    uint32_t last_channel;
    struct table directory; /* of struct listing */
    struct due_heap timers;
    struct nic_port ports[];
};

enum listing_kind {
    LISTING_QUEUE_PAIR = 1,
    LISTING_CHANNEL,
    LISTING_DESTINATION,
    LISTING_MEMBER,
};

struct listing {
    uint64_t key;
    void *listed;
};

#define LISTING_KIND_SHIFT 56

static inline uint64_t listing_key(enum listing_kind kind, uint64_t number)
{
    return (uint64_t)kind << LISTING_KIND_SHIFT | number;
}

static inline void *nic_find(const struct nic *nic, uint64_t key)
{
    const struct listing *listing = table_find(&nic->directory, &key, sizeof(key));

    return listing ? listing->listed : NULL;
}

static inline void nic_unlist(struct nic *nic, uint64_t key)
{
    const struct listing *listing = table_find(&nic->directory, &key, sizeof(key));

    if (listing)
        table_remove(&nic->directory, listing);
}

/* Ends every call that changes something. */
void nic_settle(struct nic *nic);

static inline uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t greater(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline void timer_hasten(struct nic *nic, struct timer *timer, uint64_t due_ps)
{
    if (due_ps >= due_ps_of(&nic->timers, &timer->ticket))
        return;
    nic->is_out_of_memory |= !due_set(&nic->timers, &timer->ticket, due_ps);
    nic->quiet_until_ps = lesser(nic->quiet_until_ps, due_ps);
}

static inline bool repairs_selectively(const struct nic *nic)
{
    return nic->params->transport == TRANSPORT_SELECTIVE;
}

/* Whether the queue pair's data may arrive in any order. A SEND has no address to be placed by. */
static inline bool may_reorder(const struct nic *nic, const struct queue_pair_params *params)
{
    return repairs_selectively(nic) && params->operation != OPERATION_SEND;
}
