#include "pipeline/infiniband/forward.h"

#include "pipeline/fate.h"
#include "pipeline/infiniband/discard.h"
#include "pipeline/infiniband/lane_queue.h"
#include "pipeline/infiniband/multicast.h"
#include "pipeline/infiniband/updates.h"
#include "pipeline/reduction/aggregator.h"

#define REHASH_TRIES 8
#define QUEUE_PAIR_MASK 0xffffff

/* Makes any starved lane's wait longer than any other's, and keeps their order. */
#define STARVED_FACTOR 0x1p70

HOT_INLINE unsigned lane_for(const struct pipeline *pipeline, const struct packet *packet,
                             const struct port *out)
{
    const uint8_t ***maps = pipeline->plan->infiniband.lane_maps;

    if (RARELY(packet->group == MANAGEMENT_LANE))
        return MANAGEMENT_LANE;
    if (RARELY(maps) && maps[out->index] && maps[out->index][packet->in_port])
        return maps[out->index][packet->in_port][packet->priority];
    return out->params->link.lane_of_level[packet->priority];
}

HOT_INLINE void send_by(struct pipeline *pipeline, struct packet *packet, struct port *out)
{
    uint64_t start_ps = packet->arrival_ps;

    /* Cutting through, it may not leave so early that its last bit would overtake its arrival. */
    if (pipeline->driver.cut_through)
        start_ps = time_later(start_ps, packet_last_bit_ps(pipeline, packet) -
                                            wire_time_ps(&out->wire, packet_length(packet)));
    packet->departure_ps = start_ps + pipeline->global->latency_ps;
    packet->out_lane = (uint8_t)lane_for(pipeline, packet, out);
    if (USUALLY(!out->remote)) {
        lane_queue_join(pipeline, out, packet);
        return;
    }
    out->link->lanes[packet->out_lane].queued_blocks += packet->cells;
    mail_packet(pipeline, packet, out, packet->out_lane);
}

HOT_INLINE bool is_open(const struct packet *packet, const struct port *out)
{
    return out->index != packet->in_port && out->up &&
           (out->link->state == LINK_ACTIVE || packet->group == MANAGEMENT_LANE);
}

/* Failing an open port, one whose owner will say what is wrong with it. */
NOT_INLINE uint16_t choose_first(const struct pipeline *pipeline, const struct packet *packet,
                                 const uint16_t *members, unsigned count)
{
    for (unsigned member = 0; member < count; member++)
        if (is_open(packet, &pipeline->ports[members[member]]))
            return members[member];
    return members[members[0] == packet->in_port];
}

/* A flow whose port is not open hashes again, so that no other flow has to move. */
NOT_INLINE uint16_t choose_by_hash(const struct pipeline *pipeline, const struct packet *packet,
                                   const uint16_t *members, unsigned count)
{
    const uint8_t *lrh = packet_data(packet);
    uint64_t seed = hash_mix(pipeline->global->hash_seed, pipeline->global->hash_seed);
    uint64_t flow = (uint64_t)load_be16(lrh + LRH_SLID_AT) << 48 | (uint64_t)lrh_dlid(lrh) << 32;

    if (packet->l3_offset)
        flow |= load_be32(lrh + packet->l3_offset + BTH_CONGESTION_AT) & QUEUE_PAIR_MASK;

    uint64_t hash = hash_mix(hash_mix(flow, seed), seed);

    for (unsigned tries = 0; tries < REHASH_TRIES; tries++, hash = hash_mix(hash, tries)) {
        uint16_t port = members[scale_to((uint32_t)hash, count)];

        if (is_open(packet, &pipeline->ports[port]))
            return port;
    }
    return choose_first(pipeline, packet, members, count);
}

NOT_INLINE void take_survey(struct survey *survey, const struct pipeline *pipeline,
                            const struct packet *packet, const struct port_set_params *set)
{
    const uint16_t *members = &pipeline->plan->params->set_members[set->first_member];
    struct way_out *way = survey->ways;

    for (unsigned member = 0; member < set->member_count; member++) {
        const struct port *out = &pipeline->ports[members[member]];
        const struct link *link = out->link;
        unsigned lane = lane_for(pipeline, packet, out);
        uint64_t busy_ps = time_later(out->wire_free_ps, pipeline->now_ps) - pipeline->now_ps;

        if (USUALLY(is_open(packet, out) && (link->data_lanes & ~link->stalled) >> lane & 1))
            *way++ = (struct way_out){
                .link = link,
                .lane = &link->lanes[lane],
                .busy_ps = (double)(int64_t)busy_ps,
                .port = out->index,
                .lane_bit = (uint16_t)(1U << lane),
            };
    }
    survey->set = set;
    survey->in_port = packet->in_port;
    survey->level = packet->priority;
    survey->way_count = (unsigned)(way - survey->ways);
    survey->tie_count = 0;
}

/* Until the packet would be gone, were nothing else to come. */
HOT_INLINE double wait_ps_by(const struct way_out *way, const struct packet *packet)
{
    double wait_ps =
        way->busy_ps + way->link->block_ps * (way->lane->queued_blocks + packet->cells);

    return RARELY(way->link->starved & way->lane_bit) ? STARVED_FACTOR * wait_ps : wait_ps;
}

/* Ties are broken at random, so no branch on the waits could be predicted. */
HOT_INLINE void find_ties(struct survey *survey, const struct packet *packet)
{
    size_t count = 1;
    double least_ps = wait_ps_by(survey->ways, packet);

    survey->ties[0] = 0;
    for (unsigned way = 1; way < survey->way_count; way++) {
        double wait_ps = wait_ps_by(&survey->ways[way], packet);

        count &= -(size_t)(wait_ps >= least_ps);
        survey->ties[count] = (uint16_t)way;
        count += least_ps >= wait_ps;
        least_ps = least_ps < wait_ps ? least_ps : wait_ps;
    }
    survey->tie_count = (unsigned)count;
    survey->least_ps = least_ps;
    survey->blocks = packet->cells;
}

HOT_INLINE uint16_t choose_shortest(struct pipeline *pipeline, const struct packet *packet,
                                    const struct port_set_params *set, const uint16_t *members,
                                    struct survey *survey)
{
    if (survey->set != set || survey->in_port != packet->in_port ||
        survey->level != packet->priority)
        take_survey(survey, pipeline, packet, set);
    if (RARELY(!survey->way_count))
        return choose_first(pipeline, packet, members, set->member_count);
    /* The last choice is still among the shortest if it refused its packet. */
    if (!survey->tie_count || survey->blocks != packet->cells ||
        wait_ps_by(survey->chosen, packet) <= survey->least_ps)
        find_ties(survey, packet);

    unsigned drawn = random_below(&pipeline->ports[packet->in_port].random, survey->tie_count--);

    survey->chosen = &survey->ways[survey->ties[drawn]];
    for (unsigned tie = 0; tie < survey->tie_count; tie++)
        survey->ties[tie] = survey->ties[tie + (tie >= drawn)];
    return survey->chosen->port;
}

static bool is_eligible(const struct global_params *global, const struct port_set_params *set,
                        const struct packet *packet)
{
    if (packet->group == MANAGEMENT_LANE)
        return false;
    return set->eligible == ELIGIBLE_ALL ||
           (packet->l3_offset &&
            packet_data(packet)[packet->l3_offset + global->mark_bth_byte] & global->mark_mask);
}

HOT_INLINE uint16_t choose_port(struct pipeline *pipeline, const struct packet *packet,
                                const struct port_set_params *set, const uint16_t *members,
                                struct survey *survey)
{
    bool may_vary = set->member_count > 1 && is_eligible(pipeline->global, set, packet);

    if (may_vary && set->balance == BALANCE_ADAPTIVE)
        return choose_shortest(pipeline, packet, set, members, survey);
    survey->tie_count = 0;
    if (set->member_count == 1)
        return members[0];
    return may_vary ? choose_by_hash(pipeline, packet, members, set->member_count)
                    : choose_first(pipeline, packet, members, set->member_count);
}

/* A port that is down is left out, as from a flood. The packet is stored once for all copies. */
static void multicast(struct pipeline *pipeline, struct packet *packet,
                      const struct port_set_params *set)
{
    const uint16_t *members = &pipeline->plan->params->set_members[set->first_member];
    uint16_t ports[MAX_PORTS];
    unsigned count = 0;

    for (unsigned member = 0; member < set->member_count; member++)
        if (members[member] != packet->in_port && pipeline->ports[members[member]].up)
            ports[count++] = members[member];
    packet->flood = count ? flood_open() : NULL;
    if (!packet->flood) {
        discard_admitted(pipeline, packet, count ? DROP_HOST_NO_MEMORY : DROP_PORT_LIST_IS_EMPTY,
                         NO_PORT);
        return;
    }
    packet->flood->stored = packet;
    pipeline->totals.generated += count - 1;
    for (unsigned index = 0; index < count; index++) {
        struct packet *stand_in = multicast_make_stand_in(pipeline, packet);

        if (stand_in)
            send_by(pipeline, stand_in, &pipeline->ports[ports[index]]);
    }

    struct packet notes = *packet;

    if (multicast_let_go(pipeline, packet->flood))
        updates_give_back(pipeline, notes.in_port, notes.group, notes.cells,
                          packet_last_bit_ps(pipeline, &notes));
}

NOT_INLINE void forward_otherwise(struct pipeline *pipeline, struct packet *packet, uint16_t dlid)
{
    bool is_management = packet->group == MANAGEMENT_LANE;
    uint16_t set = NO_PORT_SET;

    if (pipeline->aggregator && dlid == pipeline->global->infiniband.lid && !is_management &&
        packet_is_segment(packet)) {
        aggregator_take(pipeline, packet);
        return;
    }
    if ((dlid && dlid == pipeline->global->infiniband.lid) ||
        (dlid == PERMISSIVE_LID && is_management)) {
        if (is_management && pipeline->driver.punt)
            (void)pipeline->driver.punt(pipeline->driver.context, packet->in_port, packet);
        updates_give_back(pipeline, packet->in_port, packet->group, packet_lane_amount(packet),
                          packet_last_bit_ps(pipeline, packet));
        consume_packet(pipeline, packet);
        return;
    }
    if (lid_is_multicast(dlid) && !is_management)
        set = lid_table_find(&pipeline->plan->infiniband.multicast, dlid - FIRST_MULTICAST_LID);
    if (set == NO_PORT_SET)
        discard_admitted(pipeline, packet, DROP_DLID_UNMAPPED, NO_PORT);
    else
        multicast(pipeline, packet, &pipeline->plan->params->port_sets[set]);
}

void forward(struct pipeline *pipeline, struct packet *packet, struct survey *survey)
{
    const struct plan *plan = pipeline->plan;
    const struct port *in = &pipeline->ports[packet->in_port];
    uint16_t dlid = lrh_dlid(packet_data(packet));
    uint16_t index = lid_table_find(&plan->infiniband.unicast, dlid);

    in->link->counters.multicast_rcv_packets += lid_is_multicast(dlid);
    in->link->counters.unicast_rcv_packets += !lid_is_multicast(dlid);
    if (RARELY(in->params->link.checks_pkeys_in) && packet->group != MANAGEMENT_LANE &&
        !pkey_may_enter(&in->params->link, packet_pkey(packet))) {
        discard_admitted(pipeline, packet, DROP_INGRESS_PKEY_VIOLATION, NO_PORT);
        return;
    }
    if (RARELY(index == NO_PORT_SET || dlid == pipeline->global->infiniband.lid)) {
        survey->tie_count = 0;
        forward_otherwise(pipeline, packet, dlid);
        return;
    }

    const struct port_set_params *set = &plan->params->port_sets[index];
    const uint16_t *members = &plan->params->set_members[set->first_member];
    uint16_t port = choose_port(pipeline, packet, set, members, survey);

    if (RARELY(port == packet->in_port))
        discard_admitted(pipeline, packet, DROP_DLID_LOOPING, NO_PORT);
    else
        send_by(pipeline, packet, &pipeline->ports[port]);
}
