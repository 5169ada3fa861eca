/* Chooses which of a port's data lanes sends next. */
#pragma once

#include "pipeline/infiniband/params.h"

struct arbiter_table {
    uint16_t lanes; /* that it gives a weight */
    uint8_t entry;
    int32_t left_blocks; /* of that entry's weight */
};

struct arbiter {
    bool has_tables;
    struct arbiter_table high;
    struct arbiter_table low;
    struct arbiter_table *serving;
    uint32_t high_bytes; /* since the low table last had a chance */

    /* Without tables: fair queuing by start time, on a clock that counts bytes. */
    uint8_t last_lane;
    uint64_t clock_bytes;
    uint64_t finish_bytes[MAX_DATA_LANES];
};

/* Keeps its place where it can. Returns the lanes that will ever be chosen. */
uint16_t arbiter_configure(struct arbiter *arbiter, const struct link_params *params);

unsigned arbiter_choose_among(struct arbiter *arbiter, const struct link_params *params,
                              unsigned ready);

/* `ready` is one or more of those lanes. arbiter_charge must follow. */
HOT_INLINE unsigned arbiter_choose(struct arbiter *arbiter, const struct link_params *params,
                                   unsigned ready)
{
    if (USUALLY(!arbiter->has_tables && !(ready & (ready - 1))))
        return (unsigned)__builtin_ctz(ready);
    return arbiter_choose_among(arbiter, params, ready);
}

static inline uint64_t arbiter_start_bytes(const struct arbiter *arbiter, unsigned lane)
{
    return arbiter->finish_bytes[lane] > arbiter->clock_bytes ? arbiter->finish_bytes[lane]
                                                              : arbiter->clock_bytes;
}

/* A packet may overdraw its entry's weight, and the excess is forgotten. */
HOT_INLINE void arbiter_charge(struct arbiter *arbiter, unsigned lane, uint32_t bytes)
{
    if (arbiter->has_tables) {
        arbiter->serving->left_blocks -= (int32_t)blocks_for(bytes);
        arbiter->high_bytes = arbiter->serving == &arbiter->high ? arbiter->high_bytes + bytes : 0;
        return;
    }
    arbiter->clock_bytes = arbiter_start_bytes(arbiter, lane);
    arbiter->finish_bytes[lane] = arbiter->clock_bytes + bytes;
    arbiter->last_lane = (uint8_t)lane;
}
