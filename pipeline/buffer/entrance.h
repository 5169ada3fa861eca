/*
 * Admission for the packets of a train, which share a port, a priority and a moment. While nothing
 * could refuse them, or while all go to the headroom, they are charged to the ingress side
 * together. So whatever else is to read or change the buffer must come between entrance_settle and
 * entrance_look.
 */
#pragma once

#include "pipeline/buffer/admission.h"

struct entrance {
    struct port *port;
    struct group *group;
    unsigned priority;
    uint64_t departure_ps;
    uint64_t cell_reciprocal;
    uint64_t rounding;       /* a cell less one byte, times that */
    size_t queue_at;         /* bytes into a port's queues */
    int32_t room_cells;      /* that it may owe; negative if a packet must go by admit_unicast */
    uint64_t owed;           /* an amount_t, in a form that stays in a register */
    amount_t spare_headroom; /* if that is where all must go, and else nothing */
};

/* What is left of the headroom of a group that is pausing, and that has filled its quota. */
amount_t spare_headroom_of(const struct port *port, const struct group *group, unsigned priority);

HOT_INLINE void entrance_look(const struct pipeline *pipeline, struct entrance *entrance)
{
    const struct account *account = &entrance->group->account;
    amount_t room = account->uncontended - account->pool->used;

    /* With no latency, a packet may have to leave before the next comes in. */
    bool may_wait = entrance->departure_ps != pipeline->now_ps;

    entrance->room_cells = room[DESCRIPTORS] >= BURST_PACKETS && may_wait ? room[CELLS] : -1;
    entrance->spare_headroom =
        RARELY(entrance->port->pausing.groups) && may_wait
            ? spare_headroom_of(entrance->port, entrance->group, entrance->priority)
            : (amount_t){0, 0};
}

/* For those like `first`, which has come in whole just now. Each must have its group noted. */
HOT_INLINE struct entrance entrance_open(struct pipeline *pipeline, const struct packet *first)
{
    const struct global_params *global = pipeline->global;
    struct port *port = &pipeline->ports[first->in_port];
    struct entrance entrance = {
        .port = port,
        .group = &port->groups[first->group],
        .priority = first->priority,
        .departure_ps = pipeline->now_ps + global->latency_ps,
        .cell_reciprocal = pipeline->cell_reciprocal,
        .rounding = (global->cell_bytes - 1) * pipeline->cell_reciprocal,
        .queue_at = global->priorities[first->priority].queue * sizeof(struct queue),
    };

    port->accounts_touched = true;
    entrance_look(pipeline, &entrance);
    return entrance;
}

HOT_INLINE void entrance_settle(struct entrance *entrance)
{
    if (!entrance->owed)
        return;
    if (RARELY(amount_any(entrance->spare_headroom)))
        group_charge_headroom(entrance->group, (amount_t)entrance->owed);
    else
        account_charge_pool(&entrance->group->account, (amount_t)entrance->owed);
    entrance->group->counters.admitted_packets += (uint64_t)((amount_t)entrance->owed)[DESCRIPTORS];
    entrance->owed = 0;
}

HOT_INLINE struct queue *entrance_queue(const struct entrance *entrance, struct port *out)
{
    return (struct queue *)((char *)out->queues + entrance->queue_at);
}

HOT_INLINE uint32_t entrance_cells(const struct entrance *entrance, uint64_t bytes)
{
    return (uint32_t)((bytes * entrance->cell_reciprocal + entrance->rounding) >> 32);
}

HOT_INLINE void entrance_stamp(const struct entrance *entrance, struct packet *packet,
                               uint32_t cells, struct port *out)
{
    packet->departure_ps = entrance->departure_ps;
    packet->flood = NULL;
    packet->cells = (uint16_t)cells;
    out->accounts_touched = true;
}

/*
 * Queues a packet of `bytes` if no rule or quota can apply to it, and else does nothing. The port
 * must be up and this worker's, and its MTU large enough.
 */
HOT_INLINE bool entrance_try(struct pipeline *pipeline, struct entrance *entrance,
                             struct packet *packet, uint64_t bytes, struct port *out)
{
    struct queue *queue = entrance_queue(entrance, out);
    uint32_t cells = entrance_cells(entrance, bytes);
    amount_t need = amount_of_packet(cells);
    uint64_t owed = entrance->owed + (uint64_t)need;

    if (RARELY(amount_cells_of_word(owed) > entrance->room_cells ||
               queue->account.own.used[CELLS] > queue->quiet_on_arrival_cells ||
               !account_is_uncontended(&queue->account, need)))
        return false;
    entrance->owed = owed;
    account_charge_pool(&queue->account, need);
    entrance_stamp(entrance, packet, cells, out);
    link_packet(pipeline, packet, out, queue);
    return true;
}

/* The same for a packet that only the headroom can take. */
HOT_INLINE bool entrance_try_headroom(struct pipeline *pipeline, struct entrance *entrance,
                                      struct packet *packet, uint64_t bytes, struct port *out)
{
    struct queue *queue = entrance_queue(entrance, out);
    uint32_t cells = entrance_cells(entrance, bytes);
    amount_t need = amount_of_packet(cells);

    if (RARELY(!amount_sum_fits((amount_t)entrance->owed, need, entrance->spare_headroom) ||
               queue->account.own.used[CELLS] > queue->quiet_on_arrival_cells ||
               queue->account.has_reserve))
        return false;
    entrance->owed += (uint64_t)need;
    amount_add(&queue->account.outside, need);
    amount_add(&queue->account.own.used, need);
    entrance_stamp(entrance, packet, cells, out);
    link_packet(pipeline, packet, out, queue);
    return true;
}

/* For a packet that is all but charged, where no rule applies and only a quota may. */
bool admit_contended(struct pipeline *pipeline, struct packet *packet, struct port *out,
                     struct queue *queue, struct port *in);

/* As admit_unicast, for an entrance that is settled and a port as above. */
HOT_INLINE bool entrance_admit(struct pipeline *pipeline, const struct entrance *entrance,
                               struct packet *packet, struct port *out)
{
    struct queue *queue = entrance_queue(entrance, out);

    if (RARELY(queue->account.own.used[CELLS] > queue->quiet_on_arrival_cells))
        return admit_unicast(pipeline, packet, out);
    entrance_stamp(entrance, packet, entrance_cells(entrance, packet_length(packet)), out);
    return admit_contended(pipeline, packet, out, queue, entrance->port);
}
