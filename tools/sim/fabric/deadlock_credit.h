/* Finds InfiniBand queues that wait for one another's credit in a ring. One thread owns each. */
#pragma once

#include "tools/sim/fabric/network.h"

struct credit_finder;

/* NULL if memory runs out. */
struct credit_finder *credit_finder_create(const struct topology *topology);
void credit_finder_free(struct credit_finder *finder);
uint64_t credit_finder_bytes(const struct topology *topology);

/* As deadlock_look, but one look is proof. A step's queue is its lane. */
bool credit_finder_look(struct credit_finder *finder, struct pipeline *const *switches,
                        const struct deadlock_step **cycle, uint32_t *length);
