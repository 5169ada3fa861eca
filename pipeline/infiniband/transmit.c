#include "pipeline/infiniband/transmit.h"

#include "pipeline/infiniband/crc.h"
#include "pipeline/infiniband/discard.h"
#include "pipeline/infiniband/infiniband.h"
#include "pipeline/infiniband/lane_queue.h"
#include "pipeline/infiniband/lone_lane.h"
#include "pipeline/infiniband/multicast.h"
#include "pipeline/infiniband/starvation.h"
#include "pipeline/infiniband/updates.h"

HOT_INLINE void finish(struct pipeline *pipeline, struct leaving *leaving)
{
    if (USUALLY(!leaving->flood) || multicast_let_go(pipeline, leaving->flood))
        updates_give_back(pipeline, leaving->in_port, leaving->lane, leaving->amount,
                          pipeline->now_ps);
    leaving->amount = 0;
}

void transmit_finish(struct pipeline *pipeline, struct link *link)
{
    if (link->leaving.amount)
        finish(pipeline, &link->leaving);
}

HOT_INLINE void put_on_wire(struct pipeline *pipeline, struct port *port, struct packet *packet)
{
    if (RARELY(port->link->starved))
        starvation_wind_wait(port, pipeline->now_ps);
    batch_send(pipeline, port, &port->link->batch, packet, packet_length(packet), pipeline->now_ps);
}

/*
 * Sets FECN if the packet leaves a long queue behind. If its lane was starved while it waited, the
 * congestion is further on, and this port is only a victim.
 */
NOT_INLINE bool mark(const struct pipeline *pipeline, struct port *port, struct lane *lane,
                     struct packet *packet)
{
    const struct infiniband_params *params = &pipeline->global->infiniband;
    uint8_t *flags = packet_data(packet) + packet->l3_offset + BTH_CONGESTION_AT;
    bool is_victim = time_before(packet->departure_ps, lane->starved_until_ps);

    if (!packet->l3_offset || *flags & BTH_FECN ||
        packet_length(packet) < params->fecn_min_packet_bytes ||
        (is_victim && !port->params->link.marks_when_victim) ||
        (uint32_t)line_waiting_cells(&lane->line, pipeline->now_ps) <= lane->congested_blocks ||
        random_below(&port->random, params->fecn_gap_packets + 1U) != 0)
        return false;
    *flags |= BTH_FECN;
    lane->counters.fecn_marked++;
    port->counters.ecn_marked++;
    return true;
}

NOT_INLINE void show_departure(struct pipeline *pipeline, struct port *port, struct lane *lane,
                               const struct packet *packet, uint32_t depth_blocks, bool is_marked)
{
    uint8_t number = (uint8_t)(lane - port->link->lanes);

    watch_departure(pipeline,
                    &(struct sighting){port, &lane->watch, packet, (int32_t)depth_blocks, number},
                    is_marked);
}

/* For a packet that has just been taken from its lane. */
HOT_INLINE void watch(struct pipeline *pipeline, struct port *port, struct lane *lane,
                      const struct packet *packet, uint32_t depth_blocks, bool is_marked)
{
    struct queue_histograms *histograms = watch_histograms(&lane->watch, pipeline->global);

    if (histograms)
        histograms_add(histograms, pipeline->now_ps - packet->arrival_ps,
                       (uint64_t)depth_blocks * BLOCK_BYTES);
    if (RARELY(pipeline->watches_departures))
        show_departure(pipeline, port, lane, packet, depth_blocks, is_marked);
}

/* NULL if it was a stand-in, and there was no memory for its copy. */
HOT_INLINE struct packet *take_real(struct pipeline *pipeline, struct port *port, unsigned number)
{
    struct packet *packet = lane_queue_take(port, number);
    struct packet *real = USUALLY(!packet->flood) ? packet : multicast_make_real(pipeline, packet);

    if (RARELY(!real)) {
        discard_admitted(pipeline, packet, DROP_HOST_NO_MEMORY, port->index);
        starvation_review(port, number, pipeline->now_ps);
    }
    return real;
}

HOT_INLINE void send_from_lane(struct pipeline *pipeline, struct port *port, unsigned number)
{
    struct link *link = port->link;
    struct lane *lane = &link->lanes[number];
    uint32_t depth_blocks = lane->queued_blocks;
    struct packet *packet = take_real(pipeline, port, number);

    if (RARELY(!packet))
        return;

    uint32_t bytes = packet_length(packet);
    bool is_marked =
        RARELY(lane->queued_blocks > lane->congested_blocks) && mark(pipeline, port, lane, packet);

    watch(pipeline, port, lane, packet, depth_blocks, is_marked);
    if (RARELY(is_marked || number != packet->group)) {
        packet_data(packet)[LRH_LANE_AT] = (uint8_t)(number << 4);
        packet_renew_vcrc(packet);
    }
    if (USUALLY(number != MANAGEMENT_LANE)) {
        credit_charge(&lane->credit, packet->cells);
        arbiter_charge(&link->arbiter, number, bytes);
    }
    lane->head_drops = 0;
    lane->counters.tx_packets++;
    lane->counters.tx_bytes += bytes;
    link->counters.xmit_packets++;
    link->counters.xmit_words += bytes / 4;
    link->counters.multicast_xmit_packets += packet->flood != NULL;
    link->leaving = (struct leaving){
        .flood = packet->flood,
        .in_port = packet->in_port,
        .amount = packet_lane_amount(packet),
        .lane = packet->group,
    };
    put_on_wire(pipeline, port, packet);
    lane->head_since_ps = link->leaving.gone_ps = port->wire_free_ps;
    starvation_review(port, number, pipeline->now_ps);
    updates_note_traffic(pipeline, port);
}

/* Management goes first, then flow control, then data. */
HOT_INLINE void send_next(struct pipeline *pipeline, struct port *port)
{
    struct link *link = port->link;
    uint64_t now_ps = pipeline->now_ps;
    unsigned ready = link->backlogged & ~link->starved;

    FOR_EACH_BIT (number, ready)
        if (RARELY(time_before(now_ps, link->lanes[number].line.head->departure_ps)))
            ready &= ~(1U << number);

    bool has_management = ready >> MANAGEMENT_LANE;

    if (RARELY(link->owed) && !has_management && !time_before(now_ps, link->update_ps)) {
        struct packet *update = updates_take_packet(pipeline, port);

        if (update)
            put_on_wire(pipeline, port, update);
        if (update || time_before(now_ps, port->wire_free_ps))
            return;
    }
    if (USUALLY(ready))
        send_from_lane(pipeline, port,
                       RARELY(has_management)
                           ? MANAGEMENT_LANE
                           : arbiter_choose(&link->arbiter, &port->params->link, ready));
}

/* Nothing that a port waits for is as far off as `never_ps`. */
HOT_INLINE uint64_t find_next_due_ps(const struct port *port, uint64_t never_ps)
{
    const struct link *link = port->link;
    uint64_t due_ps = never_ps;

    /* The wire is busy until then, and nothing else can start. */
    if (USUALLY(link->leaving.amount)) {
        due_ps = link->leaving.gone_ps;
    } else if (USUALLY(!port->blocked)) {
        due_ps = link->owed ? link->update_ps : never_ps;
        FOR_EACH_BIT (number, link->backlogged & ~link->starved)
            due_ps = time_earlier(due_ps, link->lanes[number].line.head->departure_ps);
        due_ps = time_later(due_ps, port->wire_free_ps);
    }
    if (link_has_alarm(link))
        due_ps = time_earlier(due_ps, link->alarm_ps);
    return link->repeats_left ? time_earlier(due_ps, link->repeat_ps) : due_ps;
}

HOT_INLINE void serve(struct pipeline *pipeline, struct port *port, uint64_t until_ps)
{
    struct link *link = port->link;
    uint64_t now_ps = pipeline->now_ps, never_ps = now_ps + MAX_IDLE_PS;

    if (link->leaving.amount && !time_before(now_ps, link->leaving.gone_ps))
        finish(pipeline, &link->leaving);
    if (RARELY(!time_before(now_ps, link->alarm_ps)) && link_has_alarm(link))
        lane_queue_expire(pipeline, port);
    if (RARELY(!time_before(now_ps, link->repeat_ps)) && link->repeats_left)
        updates_repeat(pipeline, port);
    if (USUALLY(!port->blocked && !time_before(now_ps, port->wire_free_ps)))
        send_next(pipeline, port);
    if (has_lone_lane(pipeline, port))
        lone_lane_drain(pipeline, port, until_ps);

    uint64_t due_ps = find_next_due_ps(port, never_ps);

    if (due_ps == never_ps)
        agenda_remove(&pipeline->agenda, port->index);
    else
        agenda_set(&pipeline->agenda, port->index, time_later(due_ps, now_ps));
}

/*
 * Each departure frees room that another port must tell of, so the ports take turns in order of
 * time. What they send is gathered, and goes to the driver at the end.
 */
void infiniband_run(struct pipeline *pipeline, uint64_t until_ps)
{
    const struct agenda *agenda = &pipeline->agenda;
    struct port *unflushed = NULL;

    while (agenda->count && !time_before(until_ps, agenda->items[0].due_ps)) {
        struct port *port = &pipeline->ports[agenda->items[0].port];

        pipeline->now_ps = agenda->items[0].due_ps;
        serve(pipeline, port, until_ps);
        if (RARELY(!port->link->is_unflushed)) {
            port->link->is_unflushed = true;
            port->link->next_unflushed = unflushed;
            unflushed = port;
        }
    }
    for (struct port *port = unflushed; port; port = port->link->next_unflushed) {
        port->link->is_unflushed = false;
        if (port->link->batch.count)
            batch_flush(pipeline, port, &port->link->batch);
    }
}
