/*
 * The inside of an aggregator. Only the pipeline's thread touches it.
 *
 * Segment s uses slot s modulo their number, and a host sends it only once it has the result of the
 * slot's previous segment. So a contribution always finds its slot free, no credit is ever held
 * back for a slow host, and a result can be forgotten when all children have sent the next.
 */
#pragma once

#include "pipeline/reduction/aggregator.h"

enum slot_holding {
    HOLDS_NOTHING,
    HOLDS_SUM, /* which went to the parent */
    HOLDS_RESULT,
};

struct slot {
    /* What is being gathered. */
    uint64_t sequence;
    struct segment_shape shape;
    uint32_t contribution_count;
    uint64_t gathered_ps; /* the latest last bit */

    /* What is kept of the segment before, in case it is asked for again. */
    struct segment_shape kept_shape;
    uint8_t holding; /* enum slot_holding */
    uint64_t kept_ps;
    uint8_t *kept; /* made on first use */
};

struct aggregation {
    struct aggregation_params params;
    uint32_t open_slots;
    uint32_t peak_open_slots;
    struct slot *slots;
    struct packet **contributions;     /* by slot and child; booked as queued */
    uint16_t child_of_port[MAX_PORTS]; /* plus one */
    struct branch children[];
};

struct aggregator {
    uint64_t held_packets; /* in slots */
    unsigned count;
    struct aggregation *trees[MAX_SWITCH_TREES];
};

static inline struct aggregation *aggregator_find(const struct aggregator *aggregator,
                                                  uint32_t tree)
{
    for (unsigned index = 0; aggregator && index < aggregator->count; index++)
        if (aggregator->trees[index]->params.tree == tree)
            return aggregator->trees[index];
    return NULL;
}
