#include "pipeline/infiniband/lone_lane.h"

#include "pipeline/infiniband/lane_queue.h"
#include "pipeline/infiniband/starvation.h"
#include "pipeline/telemetry/tally.h"

/* The first moment at which the port may have something else to do. */
HOT_INLINE uint64_t find_end_ps(const struct link *link, uint64_t until_ps)
{
    uint64_t end_ps = until_ps + 1;

    if (link_has_alarm(link))
        end_ps = time_earlier(end_ps, link->alarm_ps);
    if (link->repeats_left)
        end_ps = time_earlier(end_ps, link->repeat_ps);
    /* Another port's departure can give it news of any lane that holds a packet. */
    FOR_EACH_BIT (number, link->data_lanes)
        if (link->owed >> number & 1 || link->lanes[number].credit.used_blocks)
            end_ps = time_earlier(end_ps, link->lanes[number].update_ps);
    return end_ps;
}

/* Frees a packet's room if its lane's next update is already set, and is for later. */
HOT_INLINE bool try_to_give_back(const struct pipeline *pipeline, const struct leaving *leaving)
{
    if (RARELY(leaving->flood || leaving->in_port == NO_PORT ||
               pipeline->ports[leaving->in_port].remote))
        return false;

    struct link *in = pipeline->ports[leaving->in_port].link;
    struct lane *lane = &in->lanes[leaving->lane];

    if (RARELY(!(in->owed >> leaving->lane & 1) || !time_before(leaving->gone_ps, lane->update_ps)))
        return false;
    credit_release(&lane->credit, leaving->amount);
    return true;
}

/* Fills the port's batch, if it can. Returns whether it did. */
HOT_INLINE bool send_run(struct pipeline *pipeline, struct port *port, unsigned number,
                         uint64_t end_ps)
{
    struct link *link = port->link;
    struct lane *lane = &link->lanes[number];
    struct packet *packet = lane->line.head, **sent = link->batch.packets + link->batch.count;
    struct leaving leaving = link->leaving;
    size_t count = 0, most = BURST_PACKETS - link->batch.count;
    uint64_t latencies_ps[BURST_PACKETS], depths_bytes[BURST_PACKETS];
    uint64_t free_ps = time_later(port->wire_free_ps, pipeline->now_ps), bytes = 0, words = 0;
    uint32_t blocks = 0;
    uint32_t most_blocks = link->needs_credit ? credit_available_blocks(&lane->credit) : UINT32_MAX;

    for (; packet && count < most; packet = packet->next) {
        uint64_t start_ps = time_later(packet->departure_ps, free_ps);
        uint32_t length = packet_length(packet);

        if (RARELY(!time_before(start_ps, end_ps) || packet->flood || packet->group != number ||
                   blocks + packet->cells > most_blocks ||
                   (leaving.amount && !try_to_give_back(pipeline, &leaving))))
            break;
        latencies_ps[count] = start_ps - packet->arrival_ps;
        depths_bytes[count] = (uint64_t)(lane->queued_blocks - blocks) * BLOCK_BYTES;
        arbiter_charge(&link->arbiter,
                       arbiter_choose(&link->arbiter, &port->params->link, 1U << number), length);
        packet->departure_ps = start_ps;
        free_ps = start_ps + wire_send_ps(&port->wire, length);
        leaving = (struct leaving){free_ps, NULL, packet->in_port, packet->cells, (uint8_t)number};
        blocks += packet->cells;
        bytes += length;
        words += length / 4;
        sent[count++] = packet;
    }
    if (count == 0)
        return false;

    struct queue_histograms *histograms = watch_histograms(&lane->watch, pipeline->global);

    if (histograms) {
        tally(&histograms->latency_ps, latencies_ps, count);
        tally(&histograms->occupancy_bytes, depths_bytes, count);
    }
    lane_queue_skip_to(port, number, packet, (uint32_t)count, blocks);
    credit_charge(&lane->credit, blocks);
    lane->head_drops = 0;
    lane->counters.tx_packets += count;
    lane->counters.tx_bytes += bytes;
    link->counters.xmit_packets += count;
    link->counters.xmit_words += words;
    link->leaving = leaving;
    link->batch.count += (unsigned)count;
    link->batch.bytes += bytes;
    lane->head_since_ps = port->wire_free_ps = free_ps;
    starvation_review(port, number, sent[count - 1]->departure_ps);
    return count == most;
}

void lone_lane_drain(struct pipeline *pipeline, struct port *port, uint64_t until_ps)
{
    struct link *link = port->link;
    unsigned number = (unsigned)__builtin_ctz(link->backlogged);

    if (link->lanes[number].queued_blocks > link->lanes[number].congested_blocks)
        return;

    uint64_t end_ps = find_end_ps(link, until_ps);

    while (!port->blocked && send_run(pipeline, port, number, end_ps))
        batch_flush(pipeline, port, &link->batch);
}
