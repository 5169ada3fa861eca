/* Takes the frames of a train to their queues. Whatever is unusual goes by the general stages. */
#include "pipeline/buffer/entrance.h"
#include "pipeline/ethernet/ecmp.h"
#include "pipeline/ethernet/forward.h"
#include "pipeline/ethernet/train.h"

#define NO_TARGET UINT32_MAX

/* The group that the last frame went by, which the next one mostly shares. */
struct way {
    uint32_t target;
    struct ecmp *ecmp; /* NULL if the target is no group, or one with narrows */
    uint8_t mark_mask; /* a frame that has one of these bits is routed adaptively */
    bool always_adapts;
    bool is_full; /* all its queues have the worst grade, and can only grow during a train */
};

HOT_INLINE struct way find_way(struct pipeline *pipeline, const struct train *train,
                               uint32_t target)
{
    struct ecmp *ecmp =
        target_kind(target) == TARGET_ECMP ? ecmp_get_fresh(pipeline, target_index(target)) : NULL;

    if (RARELY(!ecmp || ecmp->has_narrows))
        return (struct way){.target = NO_TARGET};
    if (ecmp->balance != BALANCE_ADAPTIVE || !ecmp->up_count)
        return (struct way){.target = target, .ecmp = ecmp};

    bool is_roce = train->first.headers.flags & HEADER_BTH;

    return (struct way){
        .target = target,
        .ecmp = ecmp,
        .mark_mask = is_roce ? pipeline->global->mark_mask : 0,
        .always_adapts =
            ecmp->eligible == ELIGIBLE_ALL || (is_roce && ecmp->eligible == ELIGIBLE_ROCE),
    };
}

/* Each of the slower ways ends with this. Returns whether anything was due before the next frame.
 */
HOT_INLINE bool catch_up_for_next(struct pipeline *pipeline, const struct train *train,
                                  size_t index)
{
    if (USUALLY(time_before(pipeline->now_ps, pipeline->quiet_until_ps)) ||
        index + 1 == train->count)
        return false;
    pipeline_run_until(pipeline, pipeline->now_ps);
    return true;
}

NOT_INLINE void forward_alone(struct pipeline *pipeline, const struct train *train, size_t index)
{
    struct frame frame = train_frame(train, index);

    if (frame.stage == STAGE_ROUTE)
        router_forward(pipeline, &frame);
    else
        bridge_forward(pipeline, &frame);
    catch_up_for_next(pipeline, train, index);
}

NOT_INLINE struct member *choose_alone(const struct pipeline *pipeline, const struct train *train,
                                       size_t index, struct ecmp *ecmp)
{
    struct frame frame = train_frame(train, index);

    return ecmp_choose(pipeline, ecmp, &frame);
}

NOT_INLINE void send_alone(struct pipeline *pipeline, const struct train *train, size_t index,
                           struct member *member)
{
    struct frame frame = train_frame(train, index);

    frame.packet->edits |= EDIT_TTL;
    router_send_by_member(pipeline, &frame, member);
    catch_up_for_next(pipeline, train, index);
}

HOT_INLINE bool is_full(const struct ecmp *ecmp, unsigned queue)
{
    for (const struct member *member = ecmp->members; member < ecmp->members + ecmp->member_count;
         member++)
        if (!member->queues || member->queues[queue].discards ||
            member->queues[queue].account.own.used[CELLS] <
                member->thresholds_cells[ADAPTIVE_THRESHOLD_COUNT - 1])
            return false;
    return true;
}

/* For a frame that try_to_send has left. Returns whether the way may have changed. */
HOT_INLINE bool send_with_care(struct pipeline *pipeline, const struct entrance *entrance,
                               const struct train *train, size_t index, struct member *member)
{
    struct packet *packet = train->packets[index];
    uint32_t bytes = packet_length(packet);

    if (RARELY(bytes - packet->l3_offset > member->plain_bytes)) {
        send_alone(pipeline, train, index, member);
        return true;
    }
    packet->edits |= EDIT_TTL | EDIT_MACS;
    packet->next_hop_mac = member->hop.mac;
    if (entrance_admit(pipeline, entrance, packet, member_port(member))) {
        member->packets++;
        member->bytes += bytes;
    }
    return catch_up_for_next(pipeline, train, index);
}

/*
 * Returns false, and does nothing, unless the member is plain and the packet is simply queued.
 * Until the choice `is_final`, the queue must be of the best grade too.
 */
HOT_INLINE bool try_to_send(struct pipeline *pipeline, struct entrance *entrance,
                            struct packet *packet, uint32_t l3_offset, struct member *member,
                            bool is_final)
{
    uint32_t bytes = packet_length(packet);

    if (RARELY(bytes - l3_offset > member->plain_bytes))
        return false;

    struct port *out = member_port(member);

    if (!is_final && RARELY(entrance_queue(entrance, out)->account.own.used[CELLS] >=
                            member->thresholds_cells[0]))
        return false;
    if (RARELY(!entrance_try(pipeline, entrance, packet, bytes, out)) &&
        !(is_final && entrance_try_headroom(pipeline, entrance, packet, bytes, out)))
        return false;
    packet->edits |= EDIT_TTL | EDIT_MACS;
    packet->next_hop_mac = member->hop.mac;
    member->packets++;
    member->bytes += bytes;
    return true;
}

HOT_INLINE void route_train(struct pipeline *pipeline, const struct train *train, bool learns)
{
    const struct packet *first = train->first.packet;
    struct entrance entrance = entrance_open(pipeline, first);
    unsigned queue = pipeline->global->priorities[first->priority].queue;
    uint32_t l3_offset = first->l3_offset;
    size_t mark_at =
        (size_t)train->first.headers.l4_offset + UDP_HEADER_BYTES + pipeline->global->mark_bth_byte;
    struct way way = {.target = NO_TARGET};

    for (size_t i = 0; i < train->count; i++) {
        if (learns)
            bridge_learn(pipeline, train->data[i], train->first.interface, entrance.port);
        if (learns || train->targets[i] != way.target)
            way = find_way(pipeline, train, train->targets[i]);
        if (RARELY(!way.ecmp)) {
            entrance_settle(&entrance);
            forward_alone(pipeline, train, i);
            entrance_look(pipeline, &entrance);
            continue;
        }

        bool adapts = USUALLY(train->data[i][mark_at] & way.mark_mask) || way.always_adapts;
        struct member *member =
            adapts ? ecmp_deal(way.ecmp) : choose_alone(pipeline, train, i, way.ecmp);

        if (USUALLY(try_to_send(pipeline, &entrance, train->packets[i], l3_offset, member, false)))
            continue;

        if (adapts && !way.is_full) {
            way.is_full = is_full(way.ecmp, queue);
            member = ecmp_improve_on(way.ecmp, queue, member);
        }
        if (try_to_send(pipeline, &entrance, train->packets[i], l3_offset, member, true))
            continue;
        entrance_settle(&entrance);
        if (RARELY(send_with_care(pipeline, &entrance, train, i, member)))
            way.target = NO_TARGET;
        entrance_look(pipeline, &entrance);
    }
    entrance_settle(&entrance);
}

NOT_INLINE void route_from_port(struct pipeline *pipeline, const struct train *train)
{
    route_train(pipeline, train, false);
}

NOT_INLINE void route_from_vlan(struct pipeline *pipeline, const struct train *train)
{
    route_train(pipeline, train, true);
}

/* Returns false, and leaves the frame as it was, unless it is simply queued on another port. */
HOT_INLINE bool try_to_bridge(struct pipeline *pipeline, struct entrance *entrance,
                              struct packet *packet, uint16_t vlan, const uint8_t *data)
{
    const struct fdb_entry *entry = fdb_find_key(
        &pipeline->fdb, fdb_key_in_frame(vlan, data + ETHERNET_DESTINATION_AT), pipeline->now_ps);

    if (RARELY(!entry || entry->port == NO_PORT || entry->port == packet->in_port))
        return false;

    struct port *out = &pipeline->ports[entry->port];
    uint32_t bytes = packet_length(packet);

    if (RARELY(!out->up || out->remote || bytes - packet->l3_offset > out->mtu_bytes ||
               !entrance_try(pipeline, entrance, packet, bytes, out)))
        return false;
    packet_choose_tag(packet, out, vlan);
    return true;
}

NOT_INLINE void bridge_train(struct pipeline *pipeline, const struct train *train)
{
    struct entrance entrance = entrance_open(pipeline, train->first.packet);
    uint16_t vlan = train->first.interface;

    for (size_t i = 0; i < train->count; i++) {
        bridge_learn(pipeline, train->data[i], vlan, entrance.port);
        if (USUALLY(try_to_bridge(pipeline, &entrance, train->packets[i], vlan, train->data[i])))
            continue;
        entrance_settle(&entrance);
        forward_alone(pipeline, train, i);
        entrance_look(pipeline, &entrance);
    }
    entrance_settle(&entrance);
}

void train_forward(struct pipeline *pipeline, const struct train *train)
{
    struct port_counters *counters = &pipeline->ports[train->first.packet->in_port].counters;

    pipeline_catch_up(pipeline, train->first.packet->arrival_ps);
    counters->rx_packets += train->count;
    counters->rx_bytes += train->bytes;
    if (train->first.stage == STAGE_BRIDGE)
        bridge_train(pipeline, train);
    else if (interface_is_port(train->first.interface))
        route_from_port(pipeline, train);
    else
        route_from_vlan(pipeline, train);
}
