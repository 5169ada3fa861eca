#include "pipeline/buffer/admission.h"

#include "pipeline/acl/stage.h"
#include "pipeline/buffer/entrance.h"
#include "pipeline/queue/watchdog.h"

/* Exact while the length is under 2^32 / MAX_CELL_BYTES. */
HOT_INLINE uint16_t cells_of(const struct pipeline *pipeline, uint32_t bytes)
{
    return (uint16_t)((bytes + pipeline->global->cell_bytes - 1) * pipeline->cell_reciprocal >> 32);
}

/* Cutting through, a frame may not leave so early that its last bit would overtake its arrival. */
HOT_INLINE uint64_t earliest_departure_ps(const struct pipeline *pipeline,
                                          const struct packet *packet, const struct port *out)
{
    /* One that waited for a neighbor starts from now; a reply, from the end of its request. */
    uint64_t start_ps = time_later(packet->arrival_ps, pipeline->now_ps);

    if (pipeline->driver.cut_through)
        start_ps = time_later(
            start_ps,
            packet_last_bit_ps(pipeline, packet) -
                wire_time_ps(&out->wire, ethernet_wire_bytes(packet_edited_length(packet))));
    return start_ps + pipeline->global->latency_ps;
}

HOT_INLINE void join_queue(struct pipeline *pipeline, struct packet *packet, struct port *out,
                           unsigned number, bool inside)
{
    struct queue *queue = &out->queues[number];

    if (queue_marks(out, queue, &queue->mark_on_arrival, packet, pipeline->now_ps))
        packet->edits |= EDIT_MARK;
    account_charge(&queue->account, packet_amount(packet), inside);
    if (RARELY(queue->watch.congested_cells != INT32_MAX))
        watch_arrival(pipeline,
                      &(struct sighting){out, &queue->watch, packet, queue->account.own.used[CELLS],
                                         (uint8_t)number});
    out->accounts_touched = true;
    link_packet(pipeline, packet, out, queue);
}

static void enqueue(struct pipeline *pipeline, struct packet *packet, struct port *out,
                    unsigned number, bool inside)
{
    packet->departure_ps = earliest_departure_ps(pipeline, packet, out);
    if (USUALLY(!out->remote)) {
        join_queue(pipeline, packet, out, number, inside);
        return;
    }
    packet->in_pool = inside;
    account_charge(&out->queues[number].account, packet_amount(packet), inside);
    mail_packet(pipeline, packet, out, number);
}

HOT_INLINE unsigned queue_number(const struct pipeline *pipeline, const struct packet *packet)
{
    return pipeline->global->priorities[packet->priority].queue;
}

void admit_mailed(struct pipeline *pipeline, struct packet *packet)
{
    struct port *out = &pipeline->ports[packet->out_port];
    unsigned number = queue_number(pipeline, packet);

    packet->departure_ps = time_later(packet->departure_ps, pipeline->now_ps);
    join_queue(pipeline, packet, out, number, packet->in_pool);
    if (RARELY(out->queues[number].discards))
        watchdog_discard(pipeline, out, number);
}

/* What the ingress side makes of a packet. The switch's own frames have no such side. */
struct ingress {
    struct port *port;
    struct group *group;
    enum verdict verdict;
    bool lossless;
};

HOT_INLINE struct ingress judge_ingress(struct pipeline *pipeline, struct packet *packet)
{
    packet->cells = cells_of(pipeline, packet_length(packet));
    packet->group = pipeline->global->priorities[packet->priority].group;
    packet->flood = NULL;
    if (RARELY(packet->in_port == NO_PORT))
        return (struct ingress){.verdict = VERDICT_ALLOWED};

    struct port *port = &pipeline->ports[packet->in_port];
    struct group *group = &port->groups[packet->group];

    port->accounts_touched = true;
    return (struct ingress){port, group, account_judge(&group->account, packet_amount(packet)),
                            port->lossless >> packet->priority & 1};
}

HOT_INLINE void charge_shared(const struct ingress *ingress, amount_t need)
{
    if (RARELY(!ingress->group))
        return;
    account_charge(&ingress->group->account, need, ingress->verdict != VERDICT_REFUSED);
    ingress->group->counters.admitted_packets++;
}

/* For a lossless packet that the shared buffer refused. Returns whether there was room. */
HOT_INLINE bool charge_headroom(struct pipeline *pipeline, struct port *port,
                                const struct packet *packet)
{
    struct group *group = &port->groups[packet->group];
    amount_t after = group->headroom_used + packet_amount(packet);
    bool fits = amount_fits(after, group->headroom.size);

    if (fits) {
        group_charge_headroom(group, packet_amount(packet));
        group->counters.admitted_packets++;
    } else {
        group->counters.headroom_dropped++;
    }
    /* An empty group has no departure coming that would end the pause. */
    if (!(port->pausing.groups >> packet->group & 1) && port->up &&
        amount_any(group->account.own.used) && !amount_fits(after, group->headroom.xoff_threshold))
        flow_control_set_group(pipeline, port, packet->group, true);
    return fits;
}

amount_t spare_headroom_of(const struct port *port, const struct group *group, unsigned priority)
{
    bool refuses_all = !group->account.has_reserve &&
                       account_judge(&group->account, amount_of_packet(1)) == VERDICT_REFUSED;

    if (refuses_all && port->lossless >> priority & 1 &&
        port->pausing.groups >> (group - port->groups) & 1)
        return amount_above(group->headroom.size, group->headroom_used);
    return (amount_t){0, 0};
}

HOT_INLINE bool exceeds_mtu(const struct packet *packet, const struct port *out)
{
    return packet_length(packet) - packet->l3_offset > out->mtu_bytes;
}

/* Why the packet may not even ask for room on this port, if there is a reason. */
HOT_INLINE enum drop_reason screen(const struct pipeline *pipeline, const struct packet *packet,
                                   struct port *out, struct queue *queue, bool lossless)
{
    if (RARELY(!out->up))
        return DROP_PORT_DOWN;
    if (RARELY(exceeds_mtu(packet, out)))
        return DROP_EXCEEDS_L2_MTU;
    if (RARELY(queue->discards)) {
        queue->counters.watchdog_dropped++;
        return DROP_PFC_WATCHDOG;
    }
    if (lossless || !queue_ramp_fires(out, queue, &queue->wred, pipeline->now_ps))
        return DROP_NONE;
    if (out->params->queues[queue - out->queues].ecn.enabled &&
        packet_ecn(packet) != ECN_NOT_CAPABLE)
        return DROP_NONE;
    queue->counters.wred_dropped++;
    return DROP_EARLY_DROP;
}

HOT_INLINE bool passes_egress_list(struct pipeline *pipeline, struct packet *packet,
                                   const struct port *out)
{
    return USUALLY(!out->egress_list) || !out->up ||
           acl_filter(pipeline, packet,
                      (struct acl_site){ACL_EGRESS_PORT, out->egress_list, out->index});
}

/* Where the quotas put a packet. */
enum room {
    ROOM_NONE, /* so it has been dropped */
    ROOM_IN_POOL,
    ROOM_OUTSIDE, /* of the egress pool */
};

/* Charges the ingress side, and leaves the other to the caller. */
HOT_INLINE enum room find_room(struct pipeline *pipeline, const struct ingress *ingress,
                               struct packet *packet, const struct port *out, struct queue *queue)
{
    enum verdict egress = account_judge(&queue->account, packet_amount(packet));

    if (verdicts_admit(ingress->verdict, egress)) {
        charge_shared(ingress, packet_amount(packet));
        return egress != VERDICT_REFUSED ? ROOM_IN_POOL : ROOM_OUTSIDE;
    }
    if (ingress->lossless && charge_headroom(pipeline, ingress->port, packet))
        return ROOM_OUTSIDE;
    queue->counters.tail_dropped += !ingress->lossless;
    drop_packet(pipeline, packet, ingress->lossless ? DROP_HEADROOM_OVERFLOW : DROP_TAIL_DROP,
                out->index);
    return ROOM_NONE;
}

NOT_INLINE bool admit_by_every_rule(struct pipeline *pipeline, struct packet *packet,
                                    struct port *out)
{
    if (!passes_egress_list(pipeline, packet, out))
        return false;

    unsigned number = queue_number(pipeline, packet);
    struct queue *queue = &out->queues[number];
    struct ingress ingress = judge_ingress(pipeline, packet);
    enum drop_reason reason = screen(pipeline, packet, out, queue, ingress.lossless);

    if (RARELY(reason)) {
        drop_packet(pipeline, packet, reason, out->index);
        return false;
    }

    enum room room = find_room(pipeline, &ingress, packet, out, queue);

    if (room != ROOM_NONE)
        enqueue(pipeline, packet, out, number, room == ROOM_IN_POOL);
    return room != ROOM_NONE;
}

bool admit_contended(struct pipeline *pipeline, struct packet *packet, struct port *out,
                     struct queue *queue, struct port *in)
{
    struct group *group = &in->groups[packet->group];
    struct ingress ingress = {in, group, account_judge(&group->account, packet_amount(packet)),
                              in->lossless >> packet->priority & 1};
    enum room room = find_room(pipeline, &ingress, packet, out, queue);

    if (room == ROOM_NONE)
        return false;
    account_charge(&queue->account, packet_amount(packet), room == ROOM_IN_POOL);
    link_packet(pipeline, packet, out, queue);
    return true;
}

/* Most packets meet a shallow queue and pools with room to spare, where no rule can apply. */
bool admit_unicast(struct pipeline *pipeline, struct packet *packet, struct port *out)
{
    if (RARELY(packet->in_port == NO_PORT || !out->up || out->remote || exceeds_mtu(packet, out)))
        return admit_by_every_rule(pipeline, packet, out);

    struct priority_params class = pipeline->global->priorities[packet->priority];
    struct port *in = &pipeline->ports[packet->in_port];
    struct group *group = &in->groups[class.group];
    struct queue *queue = &out->queues[class.queue];
    uint16_t cells = cells_of(pipeline, packet_length(packet));
    amount_t need = amount_of_packet(cells);

    if (RARELY(queue->account.own.used[CELLS] > queue->quiet_on_arrival_cells))
        return admit_by_every_rule(pipeline, packet, out);
    packet->departure_ps = earliest_departure_ps(pipeline, packet, out);
    packet->flood = NULL;
    packet->cells = cells;
    packet->group = class.group;
    in->accounts_touched = out->accounts_touched = true;
    if (RARELY(!account_is_uncontended(&group->account, need) ||
               !account_is_uncontended(&queue->account, need)))
        return admit_contended(pipeline, packet, out, queue, in);
    account_charge_pool(&group->account, need);
    account_charge_pool(&queue->account, need);
    group->counters.admitted_packets++;
    link_packet(pipeline, packet, out, queue);
    return true;
}

/* One frame on its way to several ports. */
struct fan_out {
    struct ingress ingress;
    uint16_t vlan;
    uint16_t ports[MAX_PORTS];
    unsigned port_count;
    bool in_headroom;
    bool charged; /* at ingress */
};

/* A lossless frame is stored once, so if any of its queues refuses it, the headroom takes it. */
static bool flood_needs_headroom(const struct pipeline *pipeline, const struct fan_out *fan,
                                 const struct packet *packet)
{
    for (unsigned i = 0; fan->ingress.lossless && i < fan->port_count; i++) {
        const struct port *out = &pipeline->ports[fan->ports[i]];
        const struct account *account = &out->queues[queue_number(pipeline, packet)].account;

        if (!exceeds_mtu(packet, out) &&
            !verdicts_admit(fan->ingress.verdict, account_judge(account, packet_amount(packet))))
            return true;
    }
    return false;
}

static void admit_copy(struct pipeline *pipeline, struct fan_out *fan, struct packet *copy,
                       struct port *out)
{
    packet_choose_tag(copy, out, fan->vlan);
    if (!passes_egress_list(pipeline, copy, out))
        return;

    unsigned number = queue_number(pipeline, copy);
    struct queue *queue = &out->queues[number];
    enum drop_reason reason = screen(pipeline, copy, out, queue, fan->ingress.lossless);
    enum verdict egress = account_judge(&queue->account, packet_amount(copy));

    if (!reason && !fan->ingress.lossless && !verdicts_admit(fan->ingress.verdict, egress)) {
        reason = DROP_TAIL_DROP;
        queue->counters.tail_dropped++;
    }
    if (reason) {
        drop_packet(pipeline, copy, reason, out->index);
        return;
    }
    if (!fan->charged)
        charge_shared(&fan->ingress, packet_amount(copy));
    fan->charged = true;
    flood_hold(copy->flood);
    enqueue(pipeline, copy, out, number, !fan->in_headroom && egress != VERDICT_REFUSED);
}

static enum drop_reason open_flood(struct pipeline *pipeline, struct fan_out *fan,
                                   struct packet *packet)
{
    if (fan->port_count == 0)
        return DROP_PORT_LIST_IS_EMPTY;
    fan->ingress = judge_ingress(pipeline, packet);
    packet->flood = flood_open();
    if (!packet->flood)
        return DROP_HOST_NO_MEMORY;
    fan->charged = fan->in_headroom = flood_needs_headroom(pipeline, fan, packet);
    if (!fan->in_headroom || charge_headroom(pipeline, fan->ingress.port, packet))
        return DROP_NONE;
    flood_let_go(packet->flood);
    return DROP_HEADROOM_OVERFLOW;
}

void admit_flood(struct pipeline *pipeline, struct packet *packet, uint16_t vlan,
                 uint16_t except_port)
{
    struct fan_out fan;

    fan.vlan = vlan;
    fan.port_count = 0;
    for (uint32_t port = 0; port < pipeline->port_count; port++)
        if (port != except_port && pipeline->ports[port].up &&
            port_in_vlan(pipeline->ports[port].params, vlan))
            fan.ports[fan.port_count++] = (uint16_t)port;

    enum drop_reason reason = open_flood(pipeline, &fan, packet);

    if (reason) {
        drop_packet(pipeline, packet, reason, NO_PORT);
        return;
    }

    /* The packet itself goes last, so these are read before it does. */
    struct flood *flood = packet->flood;
    uint16_t in_port = packet->in_port;
    uint8_t group = packet->group;
    amount_t amount = packet_amount(packet);
    /* If the pool has room for only some copies, no port is always the one that goes without. */
    unsigned first = random_below(&pipeline->ports[fan.ports[0]].random, fan.port_count);

    for (unsigned i = 0; i < fan.port_count; i++) {
        struct packet *copy = i + 1 < fan.port_count ? replicate_packet(pipeline, packet) : packet;

        if (copy)
            admit_copy(pipeline, &fan, copy,
                       &pipeline->ports[fan.ports[(first + i) % fan.port_count]]);
    }
    if (flood_let_go(flood) && fan.charged)
        release_ingress(pipeline, in_port, group, amount);
}

void drop_queues(struct pipeline *pipeline, struct port *port, enum drop_reason reason)
{
    port->accounts_touched = true;
    while (port->backlogged)
        drop_packet(pipeline, dequeue(pipeline, port, (unsigned)__builtin_ctz(port->backlogged)),
                    reason, port->index);
}
