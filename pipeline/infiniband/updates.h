/* When a port sends flow-control packets, and what it makes of the far end's. */
#pragma once

#include "pipeline/crew/mail.h"
#include "pipeline/infiniband/link.h"

/* Has the lane's credit looked at, and told if there is news, from `ready_ps` on. */
HOT_INLINE void updates_owe(struct pipeline *pipeline, struct port *port, unsigned number,
                            uint64_t ready_ps)
{
    struct link *link = port->link;
    struct lane *lane = &link->lanes[number];

    if (link->owed >> number & 1)
        return;
    lane->update_ps = time_later(lane->update_ps, ready_ps);
    link->update_ps = link->owed ? time_earlier(link->update_ps, lane->update_ps) : lane->update_ps;
    link->owed |= 1U << number;
    link_wake(pipeline, port, lane->update_ps);
}

/* Starts or prolongs the repeating of every lane's update, with the next one a period away. */
void updates_keep_repeating(struct pipeline *pipeline, struct port *port);

/* For when repeat_ps has come. */
void updates_repeat(struct pipeline *pipeline, struct port *port);

/* Sound links repeat only around traffic. One that can lose nothing needs no timer for that. */
HOT_INLINE void updates_note_traffic(struct pipeline *pipeline, struct port *port)
{
    const struct link *link = port->link;

    if (!pipeline->driver.sound_links)
        return;
    if (RARELY(port->noise.rate))
        updates_keep_repeating(pipeline, port);
    else if (RARELY(!time_before(pipeline->now_ps, link->repeat_ps)) && !link->repeats_left)
        updates_repeat(pipeline, port);
}

/*
 * Frees part of a receive buffer, and tells the sender from `ready_ps` on. That is after now, so
 * that it does not matter which of the two ports has been served first.
 */
HOT_INLINE void updates_give_back(struct pipeline *pipeline, uint16_t in_port, unsigned number,
                                  uint32_t amount, uint64_t ready_ps)
{
    if (RARELY(in_port == NO_PORT))
        return;

    struct port *in = &pipeline->ports[in_port];

    if (RARELY(in->remote)) {
        mail_release(pipeline, in, number, (amount_t){(int32_t)amount, 0});
        return;
    }
    credit_release(&in->link->lanes[number].credit, amount);
    if (USUALLY(in->up && in->link->data_lanes >> number & 1)) {
        updates_owe(pipeline, in, number, time_later(ready_ps, pipeline->now_ps + 1));
        updates_note_traffic(pipeline, in);
    }
}

/*
 * The flow-control packet to send now, if some lane's time has come and it has something to tell.
 * Should the driver have no packet to give, the wire is left idle for a while.
 */
struct packet *updates_take_packet(struct pipeline *pipeline, struct port *port);

/* For one of the port's own lanes. */
void updates_hear(struct pipeline *pipeline, struct port *port, const struct credit_update *update);

/* Sets the link's state from its lanes and its params. */
void updates_settle_state(struct port *port);
