/* Takes bursts, and keeps everything that happens in order of time. */
#include "pipeline/pipeline.h"

#include "pipeline/ethernet/classify.h"
#include "pipeline/ethernet/ecmp.h"
#include "pipeline/ethernet/forward.h"
#include "pipeline/ethernet/train.h"
#include "pipeline/infiniband/infiniband.h"
#include "pipeline/ingress.h"
#include "pipeline/program/stage.h"
#include "pipeline/queue/scheduler.h"
#include "pipeline/queue/watchdog.h"
#include "pipeline/telemetry/telemetry.h"
#include "pipeline/trace/trace.h"

static void keep_times_near(struct pipeline *pipeline)
{
    uint64_t now_ps = pipeline->now_ps;
    uint64_t elapsed_ns = (now_ps - pipeline->day_start_ps) / PS_PER_NS;

    pipeline->daily_ps = now_ps + PS_PER_DAY;
    pipeline->day_start_ns += elapsed_ns;
    pipeline->day_start_ps += elapsed_ns * PS_PER_NS;
    for (uint32_t index = 0; index < pipeline->port_count; index++) {
        struct port *port = &pipeline->ports[index];

        time_keep_near(&port->wire_free_ps, now_ps);
        time_keep_near(&port->punt_full_ps[0], now_ps);
        time_keep_near(&port->punt_full_ps[1], now_ps);
        time_keep_near(&port->signals.reports_full_ps, now_ps);
        load_keep_times_near(pipeline, port);
        watchdog_keep_times_near(&port->watchdog, now_ps);
        if (port->link)
            link_keep_times_near(port, now_ps);
    }
    for (uint32_t index = 0; index < pipeline->plan->params->ecmp_count; index++)
        if (pipeline->ecmps[index])
            ecmp_keep_times_near(pipeline->ecmps[index], now_ps);
    fdb_keep_times_near(&pipeline->fdb, now_ps);
    notifications_keep_times_near(&pipeline->notifications, now_ps);
    records_keep_times_near(&pipeline->records, now_ps);
    neighbors_keep_times_near(&pipeline->neighbors, now_ps);
    for (unsigned bucket = 0; bucket < ICMP_BUCKET_COUNT; bucket++)
        time_keep_near(&pipeline->icmp.full_ps[bucket], now_ps);
    for (uint32_t port = 0; port < pipeline->port_count; port++)
        for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
            line_keep_times_near(&pipeline->ports[port].queues[queue].line, now_ps);
}

bool pipeline_next_event(const struct pipeline *pipeline, uint64_t *when_ps)
{
    bool asking = neighbors_next_timer(&pipeline->neighbors, when_ps);

    if (!pipeline->agenda.count)
        return asking;

    uint64_t port_ps = pipeline->agenda.items[0].due_ps;

    *when_ps = asking ? time_earlier(*when_ps, port_ps) : port_ps;
    return true;
}

void pipeline_run_until(struct pipeline *pipeline, uint64_t now_ps)
{
    uint64_t due_ps;

    while (neighbors_next_timer(&pipeline->neighbors, &due_ps) && !time_before(now_ps, due_ps)) {
        scheduler_run(pipeline, due_ps);
        pipeline->now_ps = due_ps;
        neighbors_run_timer(pipeline);
    }
    if (is_infiniband(pipeline->global))
        infiniband_run(pipeline, now_ps);
    else
        scheduler_run(pipeline, now_ps);
    pipeline->now_ps = now_ps;
    if (RARELY(!time_before(now_ps, pipeline->daily_ps)))
        keep_times_near(pipeline);
    pipeline->quiet_until_ps = pipeline->daily_ps;
    if (pipeline_next_event(pipeline, &due_ps))
        pipeline_expect(pipeline, due_ps);
}

void pipeline_advance(struct pipeline *pipeline, uint64_t now_ps)
{
    pipeline_catch_up(pipeline, now_ps);
}

HOT_INLINE void receive_frame(struct pipeline *pipeline, struct frame *frame)
{
    pipeline_catch_up(pipeline, frame->packet->arrival_ps);
    count_received(pipeline, frame->packet);
    forward_frame(pipeline, frame);
}

static void ethernet_receive(struct pipeline *pipeline, struct packet **packets, unsigned count,
                             const uint8_t *priorities)
{
    struct frame frames[BURST_PACKETS];

    classify_burst(pipeline->plan, packets, count, frames);
    impose_priorities(packets, count, priorities);
    pipeline->totals.received += count;
    for (unsigned i = 0; i < count; i++)
        receive_frame(pipeline, &frames[i]);
}

/* Looks for trains while that pays, and leaves the rest of the burst to go frame by frame. */
NOT_INLINE void receive_trains(struct pipeline *pipeline, struct packet **packets, unsigned count)
{
    struct train train;
    unsigned taken = 0;

    for (unsigned i = 0; i < count; i++)
        __builtin_prefetch(packet_data(packets[i]));
    for (unsigned trains = 0;
         count - taken >= LEAST_TRAIN_PACKETS && trains <= 1 + taken / LEAST_TRAIN_PACKETS &&
         pipeline->ports[packets[taken]->in_port].up;
         trains++) {
        train_gather(pipeline->plan, packets + taken, count - taken, &train);
        if (USUALLY(train.count)) {
            pipeline->totals.received += train.count;
            train_forward(pipeline, &train);
            taken += (unsigned)train.count;
        } else {
            pipeline->totals.received++;
            receive_frame(pipeline, &train.first);
            taken++;
        }
    }
    if (taken < count)
        ethernet_receive(pipeline, packets + taken, count - taken, NULL);
}

HOT_INLINE bool may_form_trains(const struct pipeline *pipeline)
{
    return !pipeline->driver.cut_through && !pipeline->plan->guards_routing &&
           !pipeline->plan->signals_on_routing;
}

void pipeline_forward(struct pipeline *pipeline, struct packet **packets, unsigned count,
                      const uint8_t *priorities)
{
    if (is_infiniband(pipeline->global))
        infiniband_receive(pipeline, packets, count);
    else if (pipeline->program_stage)
        program_receive(pipeline, packets, count, priorities);
    else if (count >= LEAST_TRAIN_PACKETS && !priorities && may_form_trains(pipeline))
        receive_trains(pipeline, packets, count);
    else
        ethernet_receive(pipeline, packets, count, priorities);
}

void pipeline_receive(struct pipeline *pipeline, struct packet **packets, unsigned count)
{
    if (USUALLY(!pipeline->watches_arrivals))
        pipeline_forward(pipeline, packets, count, NULL);
    else if (pipeline->tracer)
        tracer_receive(pipeline, packets, count);
    else
        ingress_receive(pipeline, packets, count);
}

void pipeline_refuse(struct pipeline *pipeline, struct packet *packet, enum drop_reason reason)
{
    pipeline_catch_up(pipeline, packet->arrival_ps);
    pipeline->totals.received++;
    count_received(pipeline, packet);
    packet->priority = 0;
    drop_packet(pipeline, packet, reason, NO_PORT);
}

void pipeline_set_link(struct pipeline *pipeline, uint16_t index, bool up)
{
    struct port *port = &pipeline->ports[index];

    if (port->link_up == up)
        return;
    port->link_up = up;
    telemetry_note_state(pipeline, port, up && port->params->enabled, NOTICE_LINK_LOST);
    port->up = up && port->params->enabled;
    if (port->link) {
        link_review(pipeline, port);
        return;
    }
    pipeline->path_epoch++;
    flow_control_review(pipeline, port);
    if (port->up)
        return;
    drop_queues(pipeline, port, DROP_PORT_DOWN);
    fdb_forget_port(&pipeline->fdb, index);
    neighbors_forget_interface(pipeline, interface_of_port(index));
}

void pipeline_set_error_rate(struct pipeline *pipeline, uint16_t index, uint64_t rate)
{
    struct port *port = &pipeline->ports[index];

    port->injected_error_rate = rate < MAX_ERROR_RATE ? rate : MAX_ERROR_RATE;
    port_settle_noise(port);
    telemetry_review(pipeline);
}

void pipeline_unblock_port(struct pipeline *pipeline, uint16_t index)
{
    struct port *port = &pipeline->ports[index];

    if (!port->blocked)
        return;
    port->blocked = false;
    port->wire_free_ps = time_later(port->wire_free_ps, pipeline->now_ps);
    pipeline_wake_port(pipeline, port, port->wire_free_ps);
}

void pipeline_count_rx_loss(struct pipeline *pipeline, uint16_t port, enum drop_reason reason,
                            uint64_t packets)
{
    pipeline->totals.received += packets;
    pipeline->totals.dropped += packets;
    pipeline->drops[reason] += packets;
    pipeline->ports[port].counters.rx_packets += packets;
    pipeline->ports[port].counters.rx_dropped += packets;
}

void pipeline_count_tx_loss(struct pipeline *pipeline, uint16_t port, enum drop_reason reason,
                            uint64_t packets, uint64_t bytes)
{
    struct port_counters *counters = &pipeline->ports[port].counters;

    pipeline->totals.sent -= packets;
    pipeline->totals.dropped += packets;
    pipeline->drops[reason] += packets;
    counters->tx_packets -= packets;
    counters->tx_bytes -= bytes;
    counters->tx_dropped += packets;
}

void pipeline_clear_watermarks(struct pipeline *pipeline)
{
    for (unsigned pool = 0; pool < MAX_POOLS; pool++)
        pipeline->pools[pool].peak = pipeline->pools[pool].used;
    for (uint32_t port = 0; port < pipeline->port_count; port++) {
        port_clear_watermarks(&pipeline->ports[port]);
        if (pipeline->ports[port].link)
            link_clear_watermarks(pipeline->ports[port].link);
    }
}
