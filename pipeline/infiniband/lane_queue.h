/* A lane's egress queue: what may join it, and for how long a packet may stay. */
#pragma once

#include "pipeline/infiniband/discard.h"
#include "pipeline/infiniband/link.h"

HOT_INLINE enum drop_reason lane_queue_screen(const struct port *port, const struct packet *packet)
{
    const struct link *link = port->link;
    bool is_data = packet->group != MANAGEMENT_LANE;

    if (RARELY(link->state != LINK_ACTIVE) && (is_data || !port->up))
        return port->up ? DROP_PORT_NOT_ACTIVE : DROP_PORT_DOWN;
    if (RARELY(!(link->data_lanes >> packet->out_lane & 1)) && is_data)
        return DROP_SL_UNMAPPED;
    if (RARELY(packet_length(packet) > link->max_packet_bytes))
        return DROP_NEIGHBOR_MTU;
    if (RARELY(port->params->link.checks_pkeys_out) && is_data &&
        !pkey_may_leave(&port->params->link, packet_pkey(packet)))
        return DROP_EGRESS_PKEY_VIOLATION;
    return RARELY(link->stalled >> packet->out_lane & 1) ? DROP_VL_STALLED : DROP_NONE;
}

/* For a packet that has joined at the front. */
void lane_queue_take_new_head(struct pipeline *pipeline, struct port *port,
                              const struct packet *packet);

/* Queues the packet on its out_lane, or drops it. The port must be this worker's. */
HOT_INLINE void lane_queue_join(struct pipeline *pipeline, struct port *port, struct packet *packet)
{
    struct lane *lane = &port->link->lanes[packet->out_lane];
    enum drop_reason reason = lane_queue_screen(port, packet);

    if (RARELY(reason)) {
        discard_admitted(pipeline, packet, reason, port->index);
        return;
    }
    lane->queued_packets++;
    lane->queued_blocks += packet->cells;
    port->accounts_touched = true;
    if (RARELY(lane->watch.congested_cells != INT32_MAX))
        watch_arrival(pipeline, &(struct sighting){port, &lane->watch, packet,
                                                   (int32_t)lane->queued_blocks, packet->out_lane});
    if (line_join(&lane->line, packet))
        lane_queue_take_new_head(pipeline, port, packet);
}

/* Takes packets off a lane, so that `head` is its first. starvation_review must follow. */
HOT_INLINE void lane_queue_skip_to(struct port *port, unsigned number, struct packet *head,
                                   uint32_t packets, uint32_t blocks)
{
    struct lane *lane = &port->link->lanes[number];

    if (lane->queued_blocks > lane->peak_queued_blocks)
        lane->peak_queued_blocks = lane->queued_blocks;
    line_skip_to(&lane->line, head, (int32_t)blocks);
    lane->queued_blocks -= blocks;
    lane->queued_packets -= packets;
    if (!lane->queued_packets)
        port->link->backlogged &= ~(1U << number);
    port->accounts_touched = true;
}

/* The same for the first packet of a lane that has one. */
HOT_INLINE struct packet *lane_queue_take(struct port *port, unsigned number)
{
    struct packet *packet = port->link->lanes[number].line.head;

    lane_queue_skip_to(port, number, packet->next, 1, packet->cells);
    return packet;
}

void lane_queue_drop_all(struct pipeline *pipeline, struct port *port, unsigned lanes,
                         enum drop_reason reason);

/* Ends the lifetimes and stalls whose time has come, and sets the port's alarm for the next. */
void lane_queue_expire(struct pipeline *pipeline, struct port *port);
