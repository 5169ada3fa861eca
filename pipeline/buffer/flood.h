/*
 * Counts the copies of a flooded frame that are still queued: ingress is charged until the last one
 * leaves. The copies may be with different workers, any of which may let go.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

struct flood {
    _Atomic unsigned holders;
    struct packet *stored; /* in the InfiniBand mode: see multicast.h */
};

/* A flood that the caller holds, or NULL. */
static inline struct flood *flood_open(void)
{
    struct flood *flood = malloc(sizeof(*flood));

    if (flood)
        atomic_init(&flood->holders, 1);
    return flood;
}

static inline void flood_hold(struct flood *flood)
{
    atomic_fetch_add_explicit(&flood->holders, 1, memory_order_relaxed);
}

/* Returns whether that was the last holder. */
static inline bool flood_let_go(struct flood *flood)
{
    if (atomic_fetch_sub_explicit(&flood->holders, 1, memory_order_acq_rel) != 1)
        return false;
    free(flood);
    return true;
}
