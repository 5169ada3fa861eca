/* All that the hosts of random_params.h might send: mostly data, and some of everything else. */
#pragma once

#include "test/pipeline/properties/random_params.h"

#define FLOW_COUNT (HOST_COUNT * (HOST_COUNT + FAR_ROUTES) * PRIORITY_COUNT * 4)
#define NO_FLOW FLOW_COUNT

/* Much of the data goes to `victim`. Frames with the same `flow` must leave a port in order. */
struct frame random_frame(struct random *random, unsigned host, unsigned victim, uint32_t *flow);

/* Mostly the same frame again, and else one that differs in a byte of its headers, or in length. */
struct frame random_likeness(struct random *random, const struct frame *model);
