/* Finds queues that wait for one another in a ring. One thread owns each. */
#pragma once

#include "tools/sim/fabric/network.h"

struct deadlock_finder;

/* NULL if memory runs out. */
struct deadlock_finder *deadlock_finder_create(const struct topology *topology);
void deadlock_finder_free(struct deadlock_finder *finder);

/*
 * Looks at the switches, which are indexed by node. A cycle is of queues that have sent nothing
 * since the look before, and that nothing outside it can free. `length` is 0 if there is none. The
 * steps last until the next look. It costs little while no queue is paused. False if memory runs
 * out.
 */
bool deadlock_look(struct deadlock_finder *finder, struct pipeline *const *switches,
                   const struct deadlock_step **cycle, uint32_t *length);
