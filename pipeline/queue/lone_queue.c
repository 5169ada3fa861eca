#include "pipeline/queue/lone_queue.h"

#include "pipeline/buffer/admission.h"
#include "pipeline/telemetry/tally.h"

_Static_assert(BURST_PACKETS <= TALLY_MOST_VALUES, "a run is tallied at once");

/* What a run of frames owes to the group that the last of them came through. */
struct refund {
    uint16_t in_port;
    uint8_t group;
    amount_t settled; /* how much of the run went before, through others */
};

HOT_INLINE void refund_settle(struct pipeline *pipeline, struct refund *refund, amount_t sent)
{
    release_ingress(pipeline, refund->in_port, refund->group, sent - refund->settled);
    refund->settled = sent;
}

/* Each has a loop compiled for it. */
enum depth {
    SHALLOW,
    DEEP,      /* it may mark, or its packets have left the cache */
    SATURATED, /* it is past its ramp, and will still be after a run */
};

/* For a packet that has just left the line, with `behind_cells` still in the queue. */
HOT_INLINE bool is_due_a_mark(struct port *port, struct queue *queue, const struct packet *packet,
                              int32_t behind_cells, uint64_t start_ps, enum depth depth)
{
    const struct ramp *ramp = &queue->mark_on_leaving;

    if (RARELY(packet->edits & (EDIT_MARK | EDIT_MARK_SETTLED)))
        return packet->edits & EDIT_MARK;
    if (depth != DEEP)
        return depth == SATURATED;
    return behind_cells > ramp->quiet_cells &&
           ramp_fires(ramp, line_waiting_cells_of(&queue->line, behind_cells, start_ps),
                      &port->random);
}

/* Fills the batch, if it can. Returns whether it sent any. */
HOT_INLINE bool send_run(struct pipeline *pipeline, struct port *port, unsigned number,
                         struct batch *batch, uint64_t until_ps, enum depth depth)
{
    struct queue *queue = &port->queues[number];
    struct packet *packet = queue->line.head;
    struct packet **sent_packets = batch->packets + batch->count;
    size_t count = 0, marked = 0, most = BURST_PACKETS - batch->count;
    uint64_t latencies_ps[BURST_PACKETS], depths_bytes[BURST_PACKETS];
    struct refund refund = {.in_port = packet->in_port, .group = packet->group};
    const struct mac router_mac = pipeline->global->mac;
    uint64_t free_ps = port->wire_free_ps, bytes = 0, cell_bytes = pipeline->global->cell_bytes;
    int32_t start_cells = queue->account.own.used[CELLS], depth_cells = start_cells;

    for (; packet && count < most; packet = packet->next) {
        uint64_t start_ps = time_later(packet->departure_ps, free_ps);

        if (RARELY(time_before(until_ps, start_ps) || packet->flood))
            break;
        if (RARELY(packet->in_port != refund.in_port || packet->group != refund.group)) {
            if (count)
                refund_settle(pipeline, &refund,
                              (amount_t){start_cells - depth_cells, (int32_t)count});
            refund.in_port = packet->in_port;
            refund.group = packet->group;
        }
        latencies_ps[count] = start_ps - packet->arrival_ps;
        depths_bytes[count] = (uint64_t)depth_cells * cell_bytes;
        depth_cells -= packet->cells;
        if (depth == DEEP)
            line_skip_to(&queue->line, packet->next, packet->cells);
        if (is_due_a_mark(port, queue, packet, depth_cells, start_ps, depth))
            marked += packet_mark_congested(packet);
        packet_edit(packet, &router_mac, &port->params->tpid);
        packet->departure_ps = start_ps;
        free_ps = start_ps + wire_send_ps(&port->wire, ethernet_wire_bytes(packet_length(packet)));
        bytes += packet_length(packet);
        sent_packets[count++] = packet;
    }

    struct queue_histograms *histograms = watch_histograms(&queue->watch, pipeline->global);

    if (count == 0)
        return false;

    amount_t sent = {start_cells - depth_cells, (int32_t)count};

    /* In a loop of its own, so that many misses of the TLB are served at once. */
    for (size_t i = 0; depth != SHALLOW && i < count; i++)
        line_fetch_ahead(sent_packets[i]);
    if (histograms) {
        tally(&histograms->latency_ps, latencies_ps, count);
        tally(&histograms->occupancy_bytes, depths_bytes, count);
    }
    queue_skip_to(port, number, packet, depth == DEEP ? 0 : sent[CELLS]);
    if (depth == SATURATED) /* while the newest are in the cache */
        line_waiting_cells_of(&queue->line, depth_cells, sent_packets[count - 1]->departure_ps);
    if (marked) {
        queue->counters.ecn_marked += marked;
        port->counters.ecn_marked += marked;
    }
    account_release(&queue->account, sent);
    refund_settle(pipeline, &refund, sent);
    queue->counters.tx_packets += count;
    queue->counters.tx_bytes += bytes;
    port->wire_free_ps = free_ps;
    batch->bytes += bytes;
    batch->count += (unsigned)count;
    return true;
}

NOT_INLINE bool send_deep_run(struct pipeline *pipeline, struct port *port, unsigned number,
                              struct batch *batch, uint64_t until_ps)
{
    const struct queue *queue = &port->queues[number];
    const struct ramp *ramp = &queue->mark_on_leaving;
    uint64_t run_bytes = (uint64_t)BURST_PACKETS * pipeline->most_packet_cells * ramp->cell_bytes;

    if (ramp->quiet_cells != INT32_MAX && (uint64_t)queue->line.counted_cells * ramp->cell_bytes >
                                              ramp->params->max_bytes + run_bytes)
        return send_run(pipeline, port, number, batch, until_ps, SATURATED);
    return send_run(pipeline, port, number, batch, until_ps, DEEP);
}

void lone_queue_drain(struct pipeline *pipeline, struct port *port, struct batch *batch,
                      uint64_t until_ps)
{
    unsigned number = (unsigned)__builtin_ctz(port->backlogged);
    const struct queue *queue = &port->queues[number];

    while (port->backlogged && !port->blocked) {
        amount_t used = queue->account.own.used;
        bool is_deep = used[CELLS] > queue->mark_on_leaving.quiet_cells ||
                       used[DESCRIPTORS] > LINE_CACHED_PACKETS;
        bool has_sent = RARELY(is_deep)
                            ? send_deep_run(pipeline, port, number, batch, until_ps)
                            : send_run(pipeline, port, number, batch, until_ps, SHALLOW);

        if (!has_sent || batch->count < BURST_PACKETS)
            return;
        batch_flush(pipeline, port, batch);
    }
}
