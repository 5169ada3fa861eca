/* What each port's host does next, as a heap: what reaches the switch first is on top. */
#pragma once

#include "pipeline/params.h"
#include "tools/sim/moment.h"

/* All zeros is empty. Only arrivals.c writes it. */
struct arrivals {
    unsigned count;
    unsigned holding_count; /* of those that are `holding` */
    struct arrival {
        moment_t time;
        uint64_t lot; /* the lower wins a tie */
        uint16_t port;
        bool holding;           /* as in struct offer */
    } heap[MAX_PORTS + 1];      /* from index 1 */
    uint16_t places[MAX_PORTS]; /* of each port in the heap, or 0 */
};

/* Adds or moves the port, or removes it if the time is MOMENT_NEVER. */
void arrivals_update(struct arrivals *arrivals, const struct arrival *arrival);

/* The same, for the frequent case that one port has the heap to itself. False if it has not. */
static inline bool arrivals_update_alone(struct arrivals *arrivals, uint16_t port, moment_t time,
                                         uint64_t lot, bool holding)
{
    struct arrival *only = &arrivals->heap[1];

    if (arrivals->count != 1 || only->port != port || time == MOMENT_NEVER)
        return false;
    only->time = time;
    only->lot = lot;
    arrivals->holding_count = only->holding = holding;
    return true;
}

/* NULL if there are no more. */
static inline const struct arrival *arrivals_first(const struct arrivals *arrivals)
{
    return arrivals->count ? &arrivals->heap[1] : NULL;
}
