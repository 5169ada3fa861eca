/* The state of one InfiniBand port. Only the pipeline's thread touches it. */
#pragma once

#include "pipeline/infiniband/arbiter.h"
#include "pipeline/queue/batch.h"

/* Wide, so that totals outlast the clock's 213 days. */
typedef unsigned __int128 total_t;

struct lane {
    /* VL15 has no credit, and its used_blocks counts packets. */
    struct credit credit;
    uint32_t peak_used_blocks;
    uint64_t update_ps; /* no update goes before this */
    uint64_t update_gap_ps;

    struct line line;
    uint32_t queued_packets;
    uint32_t peak_queued_blocks;
    uint32_t queued_blocks;
    uint32_t congested_blocks;
    uint64_t head_since_ps; /* when the packet before the first one was gone */
    uint64_t starved_since_ps;
    uint64_t starved_until_ps; /* the last time that it was */
    uint64_t stalled_until_ps;
    uint8_t head_drops; /* in a row */
    total_t starved_ps;
    struct lane_counters counters;
    struct watch watch;
};

/* What the packet that is on the wire holds at ingress, until its last bit has left. */
struct leaving {
    uint64_t gone_ps;
    struct flood *flood;
    uint16_t in_port;
    uint16_t amount; /* 0 for no packet */
    uint8_t lane;
};

/* For the counters that rise when errors come too thickly. */
struct error_runs {
    uint64_t packets_at_damage;
    uint64_t overrun_period_end_ps;
    uint8_t damage_level;
    uint8_t overrun_periods;
};

/* Every mask here is of lanes. */
struct link {
    enum link_state state;
    bool is_started;

    bool needs_credit;
    uint16_t data_lanes;
    uint16_t served; /* by the arbiter */
    uint16_t backlogged;
    uint16_t starved; /* its first packet cannot go until something changes */
    uint16_t stalled;
    uint32_t max_packet_bytes;
    double block_ps;
    struct leaving leaving;

    uint16_t owed;      /* may have news */
    uint16_t repeated;  /* owed, and to be told without any */
    uint64_t update_ps; /* the earliest of the owed lanes' */
    uint64_t repeat_ps;
    uint64_t period_ps;
    uint8_t repeats_left;
    uint8_t calls_heard; /* in a row, on lane 0 */
    bool was_answered;

    uint64_t shortest_life_ps; /* or 0 */
    uint64_t alarm_ps;         /* no lifetime or stall ends before this; see link_has_alarm */

    uint64_t wait_wound_ps;
    total_t wait_ps;
    total_t wait_bps_ps; /* the same times the speed, so that ticks survive a change of that */

    struct port *next_unflushed;
    bool is_unflushed;
    struct batch batch;

    struct arbiter arbiter;

    struct error_runs runs;
    struct link_counters counters;
    struct lane lanes[LANE_COUNT];
};

static inline bool link_has_alarm(const struct link *link)
{
    return (link->backlogged && link->shortest_life_ps) || link->stalled;
}

/* What a packet takes of its lane's receive buffer. */
static inline uint16_t packet_lane_amount(const struct packet *packet)
{
    return packet->group == MANAGEMENT_LANE ? 1 : packet->cells;
}

/* A raw packet has none, and 0 is in no partition. */
static inline uint16_t packet_pkey(const struct packet *packet)
{
    return packet->l3_offset ? load_be16(packet_data(packet) + packet->l3_offset + BTH_PKEY_AT) : 0;
}

/* Has the port look for something to send, then or when its wire is next free. */
HOT_INLINE void link_wake(struct pipeline *pipeline, const struct port *port, uint64_t ready_ps)
{
    pipeline_wake_port(pipeline, port, time_later(ready_ps, port->wire_free_ps));
}
