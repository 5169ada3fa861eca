/* Departures from a port that has only one queue to serve, so that nothing needs choosing. */
#pragma once

#include "pipeline/queue/batch.h"

/* Whether one queue has frames, and no other has debt that they would pay off. */
HOT_INLINE bool has_lone_queue(const struct port *port)
{
    unsigned active = port->backlogged | port->indebted;

    return port->backlogged && !(active & (active - 1));
}

/*
 * Sends what can start by then, as far as the first copy of a flood, and settles the books once for
 * each run of frames. So no pause may end meanwhile, and nobody may be watching departures.
 */
void lone_queue_drain(struct pipeline *pipeline, struct port *port, struct batch *batch,
                      uint64_t until_ps);
