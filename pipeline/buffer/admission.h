/* Takes packets into the shared buffer and their queues, and gives the room back. */
#pragma once

#include "pipeline/crew/mail.h"
#include "pipeline/fate.h"
#include "pipeline/packet/edit.h"
#include "pipeline/queue/flow_control.h"

/* Queues the packet and returns true, or drops it. Its edits must be settled. */
bool admit_unicast(struct pipeline *pipeline, struct packet *packet, struct port *out);

/* Sends a copy to each port that is up in the VLAN, other than `except_port`. */
void admit_flood(struct pipeline *pipeline, struct packet *packet, uint16_t vlan,
                 uint16_t except_port);

/* Queues a packet that another worker has admitted. */
void admit_mailed(struct pipeline *pipeline, struct packet *packet);

/* Notes whether the frame is to leave this member of the VLAN with a tag. */
HOT_INLINE void packet_choose_tag(struct packet *packet, const struct port *out, uint16_t vlan)
{
    if (out->params->untagged_vlan == vlan)
        return;

    uint16_t priority_bits =
        packet->edits & EDIT_POP_TAG
            ? load_be16(packet_data(packet) + ETHERNET_HEADER_BYTES) & ~TAG_VLAN_MASK
            : packet->priority << TAG_PCP_SHIFT;

    packet->edits |= EDIT_PUSH_TAG;
    packet->out_tci = priority_bits | vlan;
}

HOT_INLINE amount_t packet_amount(const struct packet *packet)
{
    return amount_of_packet(packet->cells);
}

HOT_INLINE void group_charge_headroom(struct group *group, amount_t amount)
{
    account_charge(&group->account, amount, false);
    group->headroom_used += amount;
    group->headroom_peak = amount_max(group->headroom_peak, group->headroom_used);
}

HOT_INLINE void link_packet(struct pipeline *pipeline, struct packet *packet, struct port *out,
                            struct queue *queue)
{
    bool is_first = line_join(&queue->line, packet);

    if (RARELY(queue->account.own.used[DESCRIPTORS] > LINE_CACHED_PACKETS))
        line_announce(&queue->line, &queue->herald, queue->account.own.used[DESCRIPTORS]);
    if (USUALLY(!is_first))
        return;
    out->backlogged |= 1U << (queue - out->queues);
    pipeline_wake_port(pipeline, out, time_later(packet->departure_ps, out->wire_free_ps));
}

HOT_INLINE void release_ingress(struct pipeline *pipeline, uint16_t in_port, uint8_t number,
                                amount_t amount)
{
    if (RARELY(in_port == NO_PORT))
        return;

    struct port *in = &pipeline->ports[in_port];
    struct group *group = &in->groups[number];

    if (RARELY(in->remote)) {
        mail_release(pipeline, in, number, amount);
        return;
    }
    in->accounts_touched = true;
    if (RARELY(amount_any(group->account.outside)))
        group->headroom_used = amount_above(group->headroom_used, amount);
    account_release(&group->account, amount);
    if (RARELY(in->pausing.groups >> number & 1))
        flow_control_try_resume(pipeline, in, number);
}

/* Takes `cells` of packets off a queue, so that `head`, which may be NULL, is its first. */
HOT_INLINE void queue_skip_to(struct port *port, unsigned number, struct packet *head,
                              int32_t cells)
{
    line_skip_to(&port->queues[number].line, head, cells);
    if (!head)
        port->backlogged &= ~(1U << number);
}

/* Takes the first packet off a queue that has one, and out of the buffer. */
HOT_INLINE struct packet *dequeue(struct pipeline *pipeline, struct port *port, unsigned number)
{
    struct queue *queue = &port->queues[number];
    struct packet *packet = queue->line.head;
    amount_t amount = packet_amount(packet);

    queue_skip_to(port, number, packet->next, packet->cells);
    account_release(&queue->account, amount);
    if (USUALLY(!packet->flood) || flood_let_go(packet->flood))
        release_ingress(pipeline, packet->in_port, packet->group, amount);
    return packet;
}

/* Drops all that a port has queued. */
void drop_queues(struct pipeline *pipeline, struct port *port, enum drop_reason reason);
