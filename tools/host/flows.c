#include "tools/host/flows.h"

#include <stdlib.h>

#include "tools/host/neighbors.h"
#include "tools/host/settings.h"

#define ECHOES 4 /* of which the quickest counts */
#define CLOSE_REQUESTS 5
#define POSTED_MESSAGES 256 /* that a flow keeps ahead of those that are done */
#define FIRST_SOURCE_PORT 49152

static void draw_number(struct flow *flow)
{
    struct host *host = flow->host;

    do
        flow->params.number =
            MIN_QUEUE_PAIR + random_below(&host->random, MAX_QUEUE_PAIR - MIN_QUEUE_PAIR);
    while (nic_queue_pair_counters(host->nic, flow->params.number));
}

bool flows_create(struct host *host, struct error *error)
{
    const struct host_options *options = host->options;
    unsigned count = options->target_count * options->queue_pairs;

    host->own = calloc(count + 1, sizeof(*host->own));
    host->served = calloc(MAX_SERVED_FLOWS, sizeof(*host->served));
    if (!host->own || !host->served)
        return FAIL_NO_MEMORY(error);
    for (; host->own_count < count; host->own_count++) {
        const struct target *target = &options->targets[host->own_count / options->queue_pairs];
        struct flow *flow = &host->own[host->own_count];

        flow->host = host;
        flow->params = (struct queue_pair_params){
            .peer_address = target->address,
            .is_source = target->operation != OPERATION_READ,
            .operation = target->operation,
            .dscp = options->dscp,
            .base_rtt_ps = LONGEST_RTT_PS,
            .limit_bps = options->limit_bps,
        };
        flow->params.source_port = (uint16_t)(FIRST_SOURCE_PORT | random_next(&host->random));
        flow->params.first_psn = random_next(&host->random) & ROCE_NUMBER_MASK;
        draw_number(flow);
    }
    return true;
}

void flows_free(struct host *host)
{
    free(host->own);
    free(host->served);
}

void flow_enter_nic(struct flow *flow)
{
    flow->params.owner = flow;
    flow->is_in_nic = nic_open(flow->host->nic, &flow->params);
    flow->host->is_out_of_memory |= !flow->is_in_nic;
}

void flow_leave_nic(struct flow *flow)
{
    if (!flow->is_in_nic)
        return;
    flow->counters = *nic_queue_pair_counters(flow->host->nic, flow->params.number);
    nic_close(flow->host->nic, flow->params.number);
    flow->is_in_nic = false;
}

void flow_start(struct flow *flow)
{
    flow->state = FLOW_RUNNING;
    flow->has_run = true;
    flow->start_ps = flow->end_ps = flow->host->real_ps;
}

void flow_note_placed(struct flow *flow, uint64_t placed_bytes)
{
    if (!flow->params.is_source || placed_bytes <= flow->bytes)
        return;
    flow->bytes = placed_bytes;
    flow->end_ps = flow->host->real_ps;
}

static void placed(void *context, void *owner, const struct packet *packet, uint32_t payload_bytes,
                   uint64_t now_ps)
{
    struct flow *flow = owner;

    (void)context, (void)packet, (void)now_ps;
    flow->bytes += payload_bytes;
    flow->end_ps = flow->host->real_ps;
}

static void finished(void *context, void *owner, uint32_t tag, uint64_t now_ps)
{
    struct flow *flow = owner;

    (void)context, (void)tag, (void)now_ps;
    flow->messages++;
    flow_note_placed(flow, flow->messages * flow->host->options->size_bytes);
}

static void failed(void *context, void *owner, uint64_t now_ps)
{
    (void)context, (void)now_ps;
    ((struct flow *)owner)->has_failed = true;
}

void flows_add_callbacks(struct nic_driver *driver)
{
    driver->placed = placed;
    driver->delivered = driver->acknowledged = finished;
    driver->failed = failed;
}

static void go_to(struct flow *flow, enum flow_state state)
{
    flow->state = state;
    flow->greetings = 0;
    flow->greet_ps = 0;
}

static void stop(struct flow *flow)
{
    flow_leave_nic(flow);
    if (flow->state < FLOW_CLOSING)
        go_to(flow, flow->state == FLOW_MEASURING ? FLOW_CLOSED : FLOW_CLOSING);
}

void flows_stop(struct host *host)
{
    for (unsigned index = 0; index < host->own_count; index++)
        stop(&host->own[index]);
}

static void keep_posting(struct flow *flow)
{
    struct host *host = flow->host;
    uint64_t end = RTE_MIN(host->options->messages, flow->messages + POSTED_MESSAGES);

    flow->is_complete = flow->messages == host->options->messages;
    if (flow->is_complete || flow->has_failed) {
        stop(flow);
        return;
    }
    for (; flow->posted_messages < end; flow->posted_messages++)
        host->is_out_of_memory |=
            !nic_post(host->nic, flow->params.number, host->options->size_bytes,
                      (uint32_t)flow->posted_messages);
}

static void greet(struct flow *flow)
{
    static const uint8_t kinds[] = {[FLOW_MEASURING] = GREETING_ECHO,
                                    [FLOW_OPENING] = GREETING_OPEN,
                                    [FLOW_CLOSING] = GREETING_CLOSE};
    struct host *host = flow->host;

    if (host->real_ps < flow->greet_ps || !neighbors_resolve(host, flow->params.peer_address))
        return;
    if (flow->state == FLOW_CLOSING && flow->greetings++ == CLOSE_REQUESTS) {
        flow->state = FLOW_CLOSED;
        return;
    }
    flow->greet_ps = host->real_ps + ASK_AGAIN_PS;
    greeting_send(host, &(struct greeting){.kind = kinds[flow->state],
                                           .is_complete = flow->is_complete,
                                           .asked_ps = host->real_ps,
                                           .placed_bytes = flow->counters.placed_bytes,
                                           .params = flow->params});
}

void flows_tend(struct host *host)
{
    for (struct flow *flow = host->own; flow < host->own + host->own_count; flow++) {
        if (flow->state == FLOW_RUNNING)
            keep_posting(flow);
        if (flow->state != FLOW_RUNNING && flow->state != FLOW_CLOSED)
            greet(flow);
    }
}

static void ask_to_open(struct flow *flow)
{
    flow_leave_nic(flow);
    draw_number(flow);
    flow_enter_nic(flow);
    go_to(flow, FLOW_OPENING);
}

/* A probe also meets the far NIC's latency, and follows a full packet over two links or more. */
static void hear_echo(struct flow *flow, const struct greeting *echo)
{
    const struct host *host = flow->host;
    uint64_t rtt_ps = host->real_ps - echo->asked_ps + host->params.latency_ps +
                      2 * settings_packet_ps(host->options, &host->params);

    flow->params.base_rtt_ps =
        host->options->base_rtt_ps ?: lesser(flow->params.base_rtt_ps, rtt_ps);
    flow->greet_ps = 0;
    if (++flow->greetings == ECHOES)
        ask_to_open(flow);
}

static void hear_verdict(struct flow *flow, const struct greeting *answer)
{
    if (answer->verdict == VERDICT_AGREED) {
        flow_start(flow);
    } else if (answer->verdict == VERDICT_NUMBER_TAKEN) {
        ask_to_open(flow);
    } else {
        flow->refusal =
            (struct flow_refusal){answer->verdict, answer->transport, answer->payload_bytes};
        flow_leave_nic(flow);
        flow->state = FLOW_CLOSED;
    }
}

void flows_hear(struct host *host, const struct greeting *answer)
{
    for (struct flow *flow = host->own; flow < host->own + host->own_count; flow++) {
        if (!greeting_is_of(answer, flow) || answer->asked_ps > host->real_ps)
            continue;
        if (flow->state == FLOW_MEASURING && answer->kind == GREETING_ECHO) {
            hear_echo(flow, answer);
        } else if (flow->state == FLOW_OPENING && answer->kind == GREETING_OPEN) {
            hear_verdict(flow, answer);
        } else if (flow->state == FLOW_CLOSING && answer->kind == GREETING_CLOSE) {
            flow_note_placed(flow, answer->placed_bytes);
            flow->state = FLOW_CLOSED;
        }
    }
}
