#include "pipeline/queue/scheduler.h"

#include "pipeline/buffer/admission.h"
#include "pipeline/queue/lone_queue.h"
#include "pipeline/signals/signals.h"

HOT_INLINE void put_on_wire(struct pipeline *pipeline, struct port *port, struct batch *batch,
                            struct packet *packet, uint64_t start_ps)
{
    batch_send(pipeline, port, batch, packet, ethernet_wire_bytes(packet_length(packet)), start_ps);
}

static void send_from_queue(struct pipeline *pipeline, struct port *port, unsigned number,
                            struct batch *batch, uint64_t start_ps)
{
    struct queue *queue = &port->queues[number];

    pipeline->now_ps = start_ps;

    int32_t depth_cells = queue->account.own.used[CELLS];
    struct packet *packet = dequeue(pipeline, port, number);
    struct queue_histograms *histograms = watch_histograms(&queue->watch, pipeline->global);
    bool is_marked = (packet->edits & EDIT_MARK ||
                      queue_marks(port, queue, &queue->mark_on_leaving, packet, start_ps)) &&
                     packet_can_be_marked(packet);

    if (queue->account.own.used[DESCRIPTORS] > LINE_CACHED_PACKETS)
        line_fetch_ahead(packet);
    queue->counters.ecn_marked += is_marked;
    port->counters.ecn_marked += is_marked;
    if (histograms)
        histograms_add(histograms, start_ps - packet->arrival_ps,
                       (uint64_t)depth_cells * pipeline->global->cell_bytes);
    if (RARELY(pipeline->watches_departures))
        watch_departure(
            pipeline, &(struct sighting){port, &queue->watch, packet, depth_cells, (uint8_t)number},
            is_marked);
    if (is_marked)
        packet_mark_congested(packet);
    if (RARELY(pipeline->global->signals.records_hops) && may_be_probe(packet))
        hop_record_add(pipeline, port, queue, packet, batch_wire_bytes_so_far(port, batch));
    packet_edit(packet, &pipeline->global->mac, &port->params->tpid);
    queue->counters.tx_packets++;
    queue->counters.tx_bytes += packet_length(packet);
    put_on_wire(pipeline, port, batch, packet, start_ps);
}

/*
 * Fair queuing by start time: the queue with the least debt sends, and runs up debt by the frame's
 * bytes over its weight. Debts count from the sender's, so an idle or paused queue saves up
 * nothing.
 */
static unsigned choose_weighted(struct port *port, unsigned ready)
{
    unsigned chosen = (unsigned)__builtin_ctz(ready);

    FOR_EACH_BIT (number, ready)
        if (port->queues[number].debt < port->queues[chosen].debt)
            chosen = number;

    struct queue *queue = &port->queues[chosen];
    uint64_t paid = queue->debt;

    FOR_EACH_BIT (number, port->indebted) {
        uint64_t *debt = &port->queues[number].debt;

        *debt -= *debt < paid ? *debt : paid;
        if (*debt == 0)
            port->indebted &= ~(1U << number);
    }
    port->indebted |= 1U << chosen;
    queue->debt = packet_edited_length(queue->line.head) * queue->debt_per_byte;
    return chosen;
}

static unsigned choose_queue(struct port *port, unsigned open, uint64_t start_ps)
{
    unsigned ready = 0;

    FOR_EACH_BIT (number, open)
        ready |= (unsigned)!time_before(start_ps, port->queues[number].line.head->departure_ps)
                 << number;
    if (ready & port->strict)
        return 31 - (unsigned)__builtin_clz(ready & port->strict);
    return choose_weighted(port, ready);
}

HOT_INLINE unsigned open_queues(const struct port *port)
{
    return port->backlogged & ~port->paused.queues;
}

/* When the port can next start a frame, or false if it has none to start. */
HOT_INLINE bool next_start(const struct port *port, uint64_t *start_ps)
{
    unsigned open = open_queues(port);

    if (port->blocked)
        return false;
    if (flow_control_has_frame(port)) {
        *start_ps = port->wire_free_ps;
        return true;
    }
    if (!open)
        return false;

    uint64_t ready_ps = port->queues[__builtin_ctz(open)].line.head->departure_ps;

    FOR_EACH_BIT (number, open & (open - 1))
        ready_ps = time_earlier(ready_ps, port->queues[number].line.head->departure_ps);
    *start_ps = time_later(ready_ps, port->wire_free_ps);
    return true;
}

static void send_pause(struct pipeline *pipeline, struct port *port, struct batch *batch,
                       uint64_t start_ps)
{
    pipeline->now_ps = start_ps;

    struct packet *packet = flow_control_take_frame(pipeline, port);

    if (packet)
        put_on_wire(pipeline, port, batch, packet, start_ps);
    else
        port->wire_free_ps = start_ps + ALLOCATION_RETRY_PS;
}

static void run_port(struct pipeline *pipeline, struct port *port, uint64_t until_ps,
                     bool takes_turns)
{
    struct batch batch;
    uint64_t due_ps = 0;
    bool has_work;

    batch.count = 0;
    batch.bytes = 0;
    port->accounts_touched = true;
    if (has_lone_queue(port) && !takes_turns && !pipeline->global->signals.records_hops &&
        !flow_control_has_frame(port) && !flow_control_has_timer(port))
        lone_queue_drain(pipeline, port, &batch, until_ps);
    for (;;) {
        bool timer_first = false;

        has_work = next_start(port, &due_ps);
        if (RARELY(flow_control_has_timer(port))) {
            uint64_t timer_ps = flow_control_next_timer_ps(port, pipeline->now_ps);

            timer_first = !has_work || !time_before(due_ps, timer_ps);
            due_ps = timer_first ? timer_ps : due_ps;
            has_work = true;
        }
        if (!has_work || time_before(until_ps, due_ps))
            break;
        if (timer_first) {
            pipeline->now_ps = due_ps;
            flow_control_run_timers(pipeline, port);
        } else if (flow_control_has_frame(port)) {
            send_pause(pipeline, port, &batch, due_ps);
        } else {
            unsigned number = has_lone_queue(port) ? (unsigned)__builtin_ctz(port->backlogged)
                                                   : choose_queue(port, open_queues(port), due_ps);

            send_from_queue(pipeline, port, number, &batch, due_ps);
        }
    }
    if (batch.count)
        batch_flush(pipeline, port, &batch);
    if (has_work)
        agenda_set(&pipeline->agenda, port->index, due_ps);
    else
        agenda_remove(&pipeline->agenda, port->index);
}

HOT_INLINE bool may_meet_watchdog(const struct port *port)
{
    return flow_control_has_timer(port) && port->params->watchdog.detect_ps;
}

/* How many packets can surely leave the buffer before any group stops pausing. */
static int32_t departures_before_resume(const struct pipeline *pipeline)
{
    int32_t least = INT32_MAX;

    for (const struct port *port = pipeline->ports; port < pipeline->ports + pipeline->port_count;
         port++) {
        FOR_EACH_BIT (number, port->pausing.groups) {
            const struct group *group = &port->groups[number];
            int32_t spare = (group->headroom_used - group->headroom.xon_threshold)[DESCRIPTORS] - 1;

            least = spare < least ? spare : least;
        }
    }
    return least;
}

/* Finds a time up to which no pause can end, even if all ports send the shortest frames. */
NOT_INLINE bool find_horizon(const struct pipeline *pipeline, uint64_t *horizon_ps)
{
    const struct agenda *agenda = &pipeline->agenda;
    int32_t frames_each = departures_before_resume(pipeline) / (int32_t)agenda->count - 1;
    uint64_t frame_ps = PS_PER_MS; /* so that the product cannot overflow */

    if (frames_each < 1)
        return false;
    for (uint32_t index = 0; index < agenda->count; index++) {
        const struct port *port = &pipeline->ports[agenda->items[index].port];
        uint64_t own_ps = wire_time_ps(&port->wire, ethernet_wire_bytes(0));

        if (may_meet_watchdog(port))
            return false;
        if (port->backlogged && own_ps < frame_ps)
            frame_ps = own_ps;
    }
    *horizon_ps = agenda->items[0].due_ps + (uint64_t)frames_each * frame_ps;
    return true;
}

HOT_INLINE bool is_due(const struct agenda *agenda, uint64_t until_ps)
{
    return agenda->count && !time_before(until_ps, agenda->items[0].due_ps);
}

HOT_INLINE void run_first(struct pipeline *pipeline, uint64_t until_ps, bool takes_turns)
{
    struct port *port = &pipeline->ports[pipeline->agenda.items[0].port];

    takes_turns = takes_turns || may_meet_watchdog(port);
    pipeline->now_ps = pipeline->agenda.items[0].due_ps;
    run_port(pipeline, port, takes_turns ? pipeline->now_ps : until_ps, takes_turns);
}

/* Only a live driver comes with enough departures at once to pay for looking at every port. */
NOT_INLINE void run_while_pauses_hold(struct pipeline *pipeline, uint64_t until_ps)
{
    uint64_t horizon_ps;

    while (is_due(&pipeline->agenda, until_ps) && find_horizon(pipeline, &horizon_ps)) {
        horizon_ps = time_earlier(horizon_ps, until_ps);
        while (is_due(&pipeline->agenda, horizon_ps))
            run_first(pipeline, horizon_ps, false);
    }
}

/*
 * A departure affects another port only by ending a pause. So while none can, each port runs all
 * the way in one go. Otherwise they take turns in order of time, as they also do wherever the order
 * would show in what is recorded.
 */
void scheduler_run(struct pipeline *pipeline, uint64_t until_ps)
{
    if (pipeline->pausing_groups && !pipeline->driver.cut_through && !pipeline->watches_departures)
        run_while_pauses_hold(pipeline, until_ps);
    while (is_due(&pipeline->agenda, until_ps))
        run_first(pipeline, until_ps, pipeline->pausing_groups || pipeline->watches_departures);
}
