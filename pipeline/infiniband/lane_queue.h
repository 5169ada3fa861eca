/* A lane's egress queue: what may join it, and for how long a packet may stay. */
#pragma once

#include "pipeline/infiniband/link.h"

/* Queues the packet on its out_lane, or drops it. The port must be this worker's. */
void lane_queue_join(struct pipeline *pipeline, struct port *port, struct packet *packet);

/* Takes the first packet of a lane that has one. starvation_review must follow. */
HOT_INLINE struct packet *lane_queue_take(struct port *port, unsigned number)
{
    struct lane *lane = &port->link->lanes[number];
    struct packet *packet = lane->line.head;

    if (lane->queued_blocks > lane->peak_queued_blocks)
        lane->peak_queued_blocks = lane->queued_blocks;
    line_skip_to(&lane->line, packet->next, packet->cells);
    lane->queued_blocks -= packet->cells;
    if (!--lane->queued_packets)
        port->link->backlogged &= ~(1U << number);
    port->accounts_touched = true;
    return packet;
}

void lane_queue_drop_all(struct pipeline *pipeline, struct port *port, unsigned lanes,
                         enum drop_reason reason);

/* Ends the lifetimes and stalls whose time has come, and sets the port's alarm for the next. */
void lane_queue_expire(struct pipeline *pipeline, struct port *port);
