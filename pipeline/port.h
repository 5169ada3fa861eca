/*
 * The state of one port. Only the pipeline's thread touches it. What every packet touches is kept
 * together in a few cache lines, since a fabric finds none of its ports in the cache.
 */
#pragma once

#include "pipeline/base/prefetch.h"
#include "pipeline/base/wire.h"
#include "pipeline/buffer/account.h"
#include "pipeline/packet/edit.h"
#include "pipeline/packet/pause.h"
#include "pipeline/queue/line.h"
#include "pipeline/queue/load.h"
#include "pipeline/queue/ramp.h"
#include "pipeline/snapshot.h"
#include "pipeline/telemetry/watch.h"

struct queue {
    _Alignas(CACHE_LINE_BYTES) struct line line;
    struct account account;
    bool discards;                  /* by the watchdog's order */
    int32_t quiet_on_arrival_cells; /* up to this depth, no rule but the quotas applies */
    struct ramp mark_on_leaving;
    struct watch watch;
    struct queue_counters counters;
    uint64_t debt;          /* how far it is ahead of its share; the least goes next */
    uint64_t debt_per_byte; /* in inverse proportion to its weight */
    struct packet *herald;  /* see line_announce */
    struct ramp wred;
    struct ramp mark_on_arrival;
};

struct group {
    struct account account;
    amount_t headroom_used; /* part of account.outside */
    amount_t headroom_peak;
    struct headroom_layout headroom;
    struct group_counters counters;
};

/* Adds up how long each priority has been paused. */
struct pause_clock {
    uint64_t since_ps;
    uint64_t total_ns[PRIORITY_COUNT];
    uint16_t odd_ps[PRIORITY_COUNT];
};

/* Pauses that we send. Every mask here but `groups` is of priorities. */
struct pause_sender {
    struct pause_clock clock;
    uint64_t refresh_ps; /* while `told` is not empty */
    uint8_t groups;      /* which are past their threshold */
    uint8_t wanted;
    uint8_t told; /* what the peer last heard */
    bool told_whole_link;
    bool refresh_due;
};

/* Pauses that we obey. */
struct pause_receiver {
    uint8_t priorities;
    uint8_t queues;
    uint8_t storm; /* the priorities of an injected one, whose next pause comes at storm_ps */
    bool arriving; /* `request` acts at its last bit, which comes at arriving_ps */
    struct pause_request request;
    uint64_t arriving_ps;
    uint64_t until_ps[PRIORITY_COUNT];
    struct pause_clock clock;
    uint64_t storm_ps;
};

/* Every mask here is of queues. */
struct watchdog {
    uint64_t since_ps[QUEUE_COUNT]; /* it has been stormed, or else held */
    uint64_t heard_ps[QUEUE_COUNT]; /* its last pause */
    uint8_t held;                   /* pauses ask it to stop */
    uint8_t stormed;
};

struct port_signals {
    uint64_t reports_full_ps; /* a token bucket, for the probes that it receives */
    uint32_t padding_bytes;   /* that short frames got on its wire, while it recorded hops */
    uint16_t speed_code;
    struct signal_counters counters;
};

struct port {
    const struct port_params *params;
    uint16_t index;
    uint16_t mtu_bytes;
    uint16_t egress_list;
    uint8_t worker;        /* that owns it */
    bool remote;           /* that is another worker, and this is only a copy of its accounts */
    bool accounts_touched; /* since the other workers were last told */
    bool link_up;
    bool up;            /* enabled, with a link */
    bool blocked;       /* its device is full */
    uint8_t lossless;   /* priorities */
    uint8_t backlogged; /* queues */
    uint8_t indebted;   /* queues */
    uint8_t strict;     /* queues */
    struct wire wire;
    uint64_t wire_free_ps; /* no frame starts before this */

    /* In this order, the masks and counters that are always in use take two cache lines. */
    struct watchdog watchdog;
    struct link *link;    /* in the InfiniBand mode, where it stands in for pauses and queues */
    struct random random; /* its own, so that the order in which ports are served has no effect */
    struct port_counters counters;
    struct pause_sender pausing;
    struct pause_receiver paused;

    _Alignas(CACHE_LINE_BYTES) struct quota pools[MAX_POOLS];
    struct group groups[GROUP_COUNT];
    struct queue queues[QUEUE_COUNT];

    struct noise noise;
    uint64_t injected_error_rate;
    uint64_t punt_full_ps[2]; /* token buckets: for other frames, and for network control */
    struct priority_counters
        priorities[PRIORITY_COUNT]; /* but for the times, which the clocks have */
    struct load load;
    struct port_signals signals;
};

/* Of another worker's queue, only the whole is known. */
HOT_INLINE int32_t queue_waiting_cells(const struct port *port, struct queue *queue,
                                       uint64_t now_ps)
{
    return port->remote ? queue->account.own.used[CELLS] : line_waiting_cells(&queue->line, now_ps);
}

HOT_INLINE bool queue_ramp_fires(struct port *port, struct queue *queue, const struct ramp *ramp,
                                 uint64_t now_ps)
{
    return RARELY(queue->account.own.used[CELLS] > ramp->quiet_cells) &&
           ramp_fires(ramp, queue_waiting_cells(port, queue, now_ps), &port->random);
}

HOT_INLINE bool queue_marks(struct port *port, struct queue *queue, const struct ramp *ramp,
                            const struct packet *packet, uint64_t now_ps)
{
    return RARELY(queue->account.own.used[CELLS] > ramp->quiet_cells) &&
           !(packet->edits & EDIT_MARK_SETTLED) && queue_ramp_fires(port, queue, ramp, now_ps);
}

/* Whichever of its two is on, if one is. */
HOT_INLINE const struct ramp *queue_ecn_ramp(const struct queue *queue)
{
    return queue->mark_on_arrival.quiet_cells != INT32_MAX ? &queue->mark_on_arrival
                                                           : &queue->mark_on_leaving;
}

/* Sets all that follows from the plan, and charges what the port holds to the plan's pools. */
void port_configure(struct port *port, uint16_t index, const struct switch_params *params,
                    struct pool_account pools[MAX_POOLS]);
void port_clear_watermarks(struct port *port);

/* Sets quiet_on_arrival_cells from the rules that the queue has now. */
void queue_settle_quiet(const struct port *port, struct queue *queue);

/* Gives the port the higher of its own bit error rate and an injected one. */
void port_settle_noise(struct port *port);

/* Lets so many bytes in, and returns whether bit errors hit them. They show in any `packet`. */
bool port_is_struck(struct port *port, uint32_t bytes, struct packet *packet);
