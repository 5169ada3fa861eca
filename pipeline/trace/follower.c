#include "pipeline/trace/follower.h"

#include <inttypes.h>
#include <stdio.h>

void trace_conclude(struct trace *trace, const struct trace_outcome *outcome)
{
    if (trace->outcome_count < TRACE_OUTCOMES)
        trace->outcomes[trace->outcome_count++] = *outcome;
    else
        trace->omitted++;
}

static struct head head_of(const struct packet *packet)
{
    struct head head = {.frame_bytes = packet_length(packet)};

    head.stored_bytes = packet_read(packet, head.bytes, HEAD_BYTES);
    return head;
}

static const struct packet **find(struct follower *follower, const struct packet *packet)
{
    for (unsigned index = 0; index < follower->packet_count; index++)
        if (follower->packets[index] == packet)
            return &follower->packets[index];
    return NULL;
}

static struct packet *follow(struct follower *follower, struct packet *packet)
{
    if (packet && follower->packet_count < TRACE_OUTCOMES)
        follower->packets[follower->packet_count++] = packet;
    return packet;
}

static void forget(struct follower *follower, const struct packet *packet)
{
    const struct packet **place = find(follower, packet);

    if (!place)
        return;
    *place = follower->packets[--follower->packet_count];
    if (!follower->packet_count && !follower->is_receiving)
        follower_stop(follower);
}

/* Starts the outcome of a packet that is done with this port, which may be NO_PORT. */
static struct trace_outcome end_wait(struct follower *follower, uint16_t port, uint64_t now_ps)
{
    struct trace_outcome outcome = {.after_ps = now_ps - follower->arrival_ps};

    if (port == NO_PORT)
        return outcome;
    memcpy(outcome.port, follower->pipeline->ports[port].params->name, NAME_BYTES);
    for (unsigned index = 0; index < follower->wait_count; index++) {
        if (strcmp(follower->waits[index].port, outcome.port) == 0) {
            follower->waits[index] = follower->waits[--follower->wait_count];
            break;
        }
    }
    return outcome;
}

static struct packet *allocate(void *context, uint32_t bytes)
{
    struct follower *follower = context;

    if (follower->is_receiving)
        trace_say(follower->trace, "answer", "The switch makes a frame of its own, of %u bytes",
                  bytes);
    return follower->driver.allocate(follower->driver.context, bytes);
}

static struct packet *allocate_frame(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    struct follower *follower = context;
    struct packet *packet =
        follower->driver.allocate_frame(follower->driver.context, stored_bytes, frame_bytes);

    return follower->is_receiving ? follow(follower, packet) : packet;
}

static struct packet *copy(void *context, const struct packet *packet)
{
    struct follower *follower = context;
    struct packet *made = follower->driver.copy(follower->driver.context, packet);

    return find(follower, packet) ? follow(follower, made) : made;
}

static void release(void *context, struct packet *packet)
{
    struct follower *follower = context;

    forget(follower, packet);
    follower->driver.release(follower->driver.context, packet);
}

static void note_sent(struct follower *follower, uint16_t port, const struct packet *packet)
{
    const struct global_params *global = follower->pipeline->global;
    struct trace_outcome outcome = end_wait(follower, port, packet->departure_ps);
    struct head head = head_of(packet);

    outcome.fate = TRACE_SENT;
    if (is_infiniband(global)) {
        outcome.queue = packet->out_lane;
        outcome.is_marked = say_infiniband_edits(follower->trace, &follower->head, &head);
    } else {
        outcome.queue = global->priorities[packet->priority].queue;
        outcome.is_marked = say_ethernet_edits(follower->trace, &follower->head, &head);
    }
    trace_say(follower->trace, "send", "%u bytes leave by %s, %" PRIu64 " ns after it came",
              head.frame_bytes, outcome.port, outcome.after_ps / PS_PER_NS);
    trace_conclude(follower->trace, &outcome);
}

static bool transmit(void *context, uint16_t port, struct packet **packets, unsigned count)
{
    struct follower *follower = context;

    for (unsigned index = 0; index < count; index++) {
        if (find(follower, packets[index])) {
            note_sent(follower, port, packets[index]);
            forget(follower, packets[index]);
        }
    }
    return follower->driver.transmit(follower->driver.context, port, packets, count);
}

static void note_drop(struct follower *follower, const struct drop_record *record)
{
    const struct drop_reason_info *info = drop_reason_info(record->reason);
    const struct refusal *refusal = &record->refusal;
    struct trace_outcome outcome = end_wait(follower, record->out_port, record->time_ps);

    if (record->out_port == NO_PORT)
        follower->ingress_drop = record->reason;
    outcome.fate = TRACE_DROPPED;
    outcome.advice = info->advice;
    (void)snprintf(outcome.reason, sizeof(outcome.reason), "%s", drop_record_name(record));
    if (refusal->quota)
        trace_say(follower->trace, "admit",
                  "Refused by the %s quota (%s, number %u), which holds %" PRIu64 " %s of %" PRIu64,
                  refuser_name(refusal->quota),
                  follower->pipeline->ports[refusal->port].params->name, refusal->number,
                  refusal->used, refusal->counts_descriptors ? "packets" : "bytes", refusal->limit);
    trace_say(follower->trace, "drop", "%s: %s", outcome.reason, info->description);
    trace_conclude(follower->trace, &outcome);
}

/* The pipeline samples nothing meanwhile, so that this drop is seen. That is done here instead. */
static void dropped(void *context, const struct packet *packet, const struct drop_record *record)
{
    struct follower *follower = context;
    struct pipeline *pipeline = follower->pipeline;
    struct drop_record shown = *record;

    if (find(follower, packet))
        note_drop(follower, record);
    if (follower->driver.samples_drops &&
        !sampler_admits(&pipeline->records.drops[record->reason], &pipeline->global->telemetry,
                        record->time_ps, &shown.skipped))
        pipeline->unrecorded_drops[record->reason]++;
    else if (follower->driver.dropped)
        follower->driver.dropped(follower->driver.context, packet, &shown);
}

static void noticed(void *context, const struct packet *packet, const struct notice *notice)
{
    struct follower *follower = context;

    if (find(follower, packet))
        trace_say(follower->trace, "notice", "%s", notice_info(notice->kind)->description);
    follower->driver.noticed(follower->driver.context, packet, notice);
}

static bool punt(void *context, uint16_t port, const struct packet *packet)
{
    struct follower *follower = context;

    if (find(follower, packet))
        trace_say(follower->trace, "host", "It goes to the port's host interface");
    return follower->driver.punt(follower->driver.context, port, packet);
}

void follower_start(struct follower *follower, struct pipeline *pipeline,
                    const struct packet *packet, struct trace *trace)
{
    struct pipeline_driver *driver = &pipeline->driver;

    *follower = (struct follower){
        .trace = trace,
        .pipeline = pipeline,
        .driver = *driver,
        .is_receiving = true,
        .arrival_ps = packet->arrival_ps,
        .head = head_of(packet),
        .packet_count = 1,
        .packets = {packet},
    };
    driver->context = follower;
    driver->samples_drops = false;
    driver->allocate = allocate;
    driver->allocate_frame = driver->allocate_frame ? allocate_frame : NULL;
    driver->copy = copy;
    driver->release = release;
    driver->transmit = transmit;
    driver->dropped = dropped;
    driver->noticed = driver->noticed ? noticed : NULL;
    driver->punt = driver->punt ? punt : NULL;
}

void follower_note_wait(struct follower *follower, const struct port *port, unsigned queue)
{
    if (follower->wait_count == TRACE_OUTCOMES)
        return;

    struct trace_outcome *wait = &follower->waits[follower->wait_count++];

    *wait = (struct trace_outcome){.fate = TRACE_QUEUED, .queue = (uint8_t)queue};
    memcpy(wait->port, port->params->name, NAME_BYTES);
}

void follower_stop(struct follower *follower)
{
    if (!follower->pipeline)
        return;
    if (follower->packet_count && !follower->trace->outcome_count && !follower->wait_count)
        follower->waits[follower->wait_count++] = (struct trace_outcome){.fate = TRACE_QUEUED};
    for (unsigned index = 0; index < follower->wait_count; index++) {
        follower->waits[index].after_ps = follower->pipeline->now_ps - follower->arrival_ps;
        trace_conclude(follower->trace, &follower->waits[index]);
    }
    follower->pipeline->driver = follower->driver;
    follower->pipeline = NULL;
    follower->packet_count = 0;
    follower->trace->is_over = true;
}
