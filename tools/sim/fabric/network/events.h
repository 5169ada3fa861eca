/* Timed events: what they do to links at once, and to routes after the convergence time. */
#pragma once

#include "tools/sim/fabric/network/state.h"

/* Finds each event's links, and computes the first routes, which know of the events at time 0. */
bool events_prepare(struct network *network, struct error *error);

/* When the next takes effect or is converged on, or NO_TIME_PS. */
uint64_t events_next_change_ps(const struct network *network);

/* That, or when a subnet manager next has something to do. */
uint64_t events_next_ps(const struct network *network);

/* Does what is due at network->now_ps. */
bool events_run(struct network *network, struct error *error);

void events_free(struct network *network);
