/* A port with one busy lane sends a run of packets without waiting for its turns. */
#pragma once

#include "pipeline/infiniband/link.h"

/* Only a live driver comes with enough departures at once. */
HOT_INLINE bool has_lone_lane(const struct pipeline *pipeline, const struct port *port)
{
    const struct link *link = port->link;
    unsigned lanes = link->backlogged;

    return !pipeline->driver.sound_links && lanes & link->data_lanes && !(lanes & (lanes - 1)) &&
           !link->starved && !port->blocked && !pipeline->watches_departures;
}

/*
 * Sends what would start by `until_ps`, as far as no other port can have a say in that, or tell
 * that it was done early. It may leave packets that are due.
 */
void lone_lane_drain(struct pipeline *pipeline, struct port *port, uint64_t until_ps);
