#include <inttypes.h>

#include "pipeline/ingress.h"
#include "pipeline/program/stage.h"
#include "pipeline/telemetry/telemetry.h"
#include "pipeline/trace/follower.h"

struct tracer {
    struct trace_target target;
    struct pipeline *pipeline; /* while it waits for its packet */
    uint64_t deadline_ps;
    struct program program; /* the real one, while it decides */
    struct forecast forecast;
    unsigned first_later; /* the first step that comes after the egress lists */
    struct follower follower;
    struct trace trace;
};

/* The books before the packet. */
struct books {
    uint64_t consumed;
    uint32_t held_packets;
    struct group groups[GROUP_COUNT];
    struct acl_counters *acl_rules;
    uint32_t (*depths)[LANE_COUNT];
};

struct tracer *tracer_create(const struct trace_target *target)
{
    struct tracer *tracer = calloc(1, sizeof(*tracer));

    if (tracer)
        tracer->target = *target;
    return tracer;
}

void tracer_attach(struct tracer *tracer, struct pipeline *pipeline)
{
    tracer->pipeline = pipeline;
    tracer->deadline_ps = pipeline->now_ps + tracer->target.patience_ps;
    pipeline->tracer = tracer;
    telemetry_review(pipeline);
}

static void stop_waiting(struct tracer *tracer)
{
    if (!tracer->pipeline)
        return;
    tracer->pipeline->tracer = NULL;
    telemetry_review(tracer->pipeline);
    tracer->pipeline = NULL;
}

void tracer_detach(struct tracer *tracer)
{
    stop_waiting(tracer);
    follower_stop(&tracer->follower);
    tracer->trace.is_over = true;
}

const struct trace *tracer_trace(const struct tracer *tracer)
{
    return &tracer->trace;
}

void tracer_free(struct tracer *tracer)
{
    free(tracer);
}

static bool open_books(struct books *books, const struct pipeline *pipeline, const struct port *in)
{
    size_t rule_count = pipeline->plan->params->acl_rule_count + 1;

    books->consumed = pipeline->totals.consumed;
    books->held_packets = pipeline->neighbors.held_packets;
    memcpy(books->groups, in->groups, sizeof(books->groups));
    books->acl_rules = calloc(rule_count, sizeof(*books->acl_rules));
    books->depths = calloc(pipeline->port_count, sizeof(*books->depths));
    if (!books->acl_rules || !books->depths)
        return false;
    memcpy(books->acl_rules, pipeline->acl_counters, rule_count * sizeof(*books->acl_rules));
    for (uint32_t port = 0; port < pipeline->port_count; port++)
        for (unsigned number = 0; number < LANE_COUNT; number++)
            books->depths[port][number] = depth_of(&pipeline->ports[port], number);
    return true;
}

static unsigned times_foretold(const struct forecast *forecast, uint32_t rule)
{
    unsigned times = 0;

    for (unsigned index = 0; index < forecast->rule_count; index++)
        times += forecast->rules[index] == rule;
    return times;
}

/* Those that are known only afterwards, but belong before the steps that the follower has added. */
static void say_rules(struct tracer *tracer, const struct pipeline *pipeline,
                      const struct books *books)
{
    const struct switch_params *params = pipeline->plan->params;
    struct trace *trace = &tracer->trace;
    unsigned first_later = tracer->first_later;

    for (const struct acl_params *list = params->acls; list != params->acls + params->acl_count;
         list++) {
        for (uint32_t rule = list->first_rule; rule < list->first_rule + list->rule_count; rule++) {
            if (pipeline->acl_counters[rule].packets <=
                    books->acl_rules[rule].packets + times_foretold(&tracer->forecast, rule) ||
                trace->step_count == TRACE_STEPS)
                continue;
            say_rule(trace, params, list, rule);

            struct trace_step step = trace->steps[trace->step_count - 1];

            memmove(&trace->steps[first_later + 1], &trace->steps[first_later],
                    (trace->step_count - 1 - first_later) * sizeof(step));
            trace->steps[first_later++] = step;
        }
    }
}

/* Returns whether one of them is another worker's, where the packet cannot be followed. */
static bool say_queues(struct tracer *tracer, const struct pipeline *pipeline,
                       const struct books *books)
{
    bool is_elsewhere = false;

    for (uint32_t index = 0; index < pipeline->port_count; index++) {
        const struct port *port = &pipeline->ports[index];

        for (unsigned number = 0; number < LANE_COUNT; number++) {
            uint32_t ahead = books->depths[index][number];

            if (depth_of(port, number) <= ahead)
                continue;
            if (port->link)
                say_infiniband_queue(&tracer->trace, port, number, ahead);
            else
                say_ethernet_queue(&tracer->trace, pipeline, port, number, ahead);
            follower_note_wait(&tracer->follower, port, number);
            is_elsewhere |= port->remote;
        }
    }
    return is_elsewhere;
}

static bool has_other_workers(const struct pipeline *pipeline)
{
    for (uint32_t index = 0; index < pipeline->port_count; index++)
        if (pipeline->ports[index].remote)
            return true;
    return false;
}

static void compare_books(struct tracer *tracer, const struct pipeline *pipeline,
                          const struct port *in, const struct books *books)
{
    struct trace *trace = &tracer->trace;
    struct follower *follower = &tracer->follower;

    if (pipeline->totals.consumed != books->consumed) {
        trace_say(trace, "consume", "It is meant for the switch, which takes it");
        trace_conclude(trace, &(struct trace_outcome){.fate = TRACE_CONSUMED});
    }
    if (pipeline->neighbors.held_packets > books->held_packets) {
        trace_say(trace, "next hop", "It waits for the neighbor's answer");
        if (has_other_workers(pipeline)) {
            trace_say(trace, "next hop", "Another worker may send it then, so the trace ends here");
            follower_stop(follower);
        }
        return;
    }
    /* With the packet gone, what joined a queue is the switch's answer to it. */
    if (!follower->packet_count)
        return;
    if (!in->link)
        say_ethernet_ingress(trace, pipeline, in, books->groups);
    if (say_queues(tracer, pipeline, books)) {
        trace_say(trace, "queue", "Another worker sends from there, so the trace ends here");
        follower_stop(follower);
    }
}

static void run_program(void *context, struct pipeline *pipeline, struct packet *const *packets,
                        unsigned count, struct program_decision *decisions)
{
    static const char *const verbs[] = {
        [PROGRAM_SEND] = "sends it to port",
        [PROGRAM_HAND_ON] = "hands it on to the fixed stages",
        [PROGRAM_TO_HOST] = "sends it to the CPU",
        [PROGRAM_DROP] = "drops it",
        [PROGRAM_DROP_OWN] = "drops it",
    };
    struct tracer *tracer = context;
    struct trace *trace = &tracer->trace;

    tracer->program.run(tracer->program.context, pipeline, packets, count, decisions);
    trace_say(trace, "p4", "The program %s", verbs[decisions->action]);
    if (decisions->action == PROGRAM_SEND)
        trace_add(trace, " %u", decisions->port);
    if (decisions->priority != PROGRAM_KEEP_PRIORITY)
        trace_add(trace, ", in class %u", decisions->priority);
    if (decisions->action < PROGRAM_DROP &&
        decisions->rewrite.head_bytes != decisions->rewrite.cut_bytes)
        trace_add(trace, ", with %u bytes of headers in place of %u", decisions->rewrite.head_bytes,
                  decisions->rewrite.cut_bytes);
    tracer->first_later = trace->step_count;
}

static void receive_watching_program(struct tracer *tracer, struct pipeline *pipeline,
                                     struct packet *packet)
{
    struct program_stage *stage = pipeline->program_stage;

    if (stage) {
        tracer->program = stage->program;
        stage->program.run = run_program;
        stage->program.context = tracer;
    }
    ingress_receive(pipeline, &packet, 1);
    if (stage)
        stage->program = tracer->program;
}

/* Whether a port drops for this reason as it receives, ahead of every list and table. */
static bool is_found_on_arrival(enum drop_reason reason)
{
    switch (reason) {
    case DROP_PORT_DOWN:
    case DROP_FCS_ERROR:
    case DROP_VCRC_ERROR:
    case DROP_ICRC_ERROR:
    case DROP_PACKET_LENGTH_ERROR:
    case DROP_LINK_HEADER_ERROR:
    case DROP_VL_UNKNOWN:
    case DROP_CREDIT_OVERRUN:
    case DROP_VL15_OVERFLOW:
    case DROP_PORT_NOT_ACTIVE:
    case DROP_INGRESS_PKEY_VIOLATION:
        return true;
    default:
        return false;
    }
}

static void take_back_lookups(struct tracer *tracer)
{
    struct trace *trace = &tracer->trace;
    unsigned first = tracer->forecast.first_lookup;

    memmove(&trace->steps[first], &trace->steps[tracer->first_later],
            (trace->step_count - tracer->first_later) * sizeof(trace->steps[0]));
    trace->step_count -= tracer->first_later - first;
    tracer->first_later = first;
}

static void trace_packet(struct tracer *tracer, struct pipeline *pipeline, struct packet *packet)
{
    struct trace *trace = &tracer->trace;
    const struct port *in = &pipeline->ports[packet->in_port];
    struct books books;

    stop_waiting(tracer);
    pipeline_catch_up(pipeline, packet->arrival_ps);
    trace->has_packet = true;
    trace_say(trace, "receive", "%u bytes come in by %s, %" PRIu64 " ns into the run",
              packet_length(packet), in->params->name, pipeline_now_ns(pipeline));
    if (in->link)
        say_infiniband_lookups(trace, pipeline, packet, &tracer->forecast);
    else
        say_ethernet_lookups(trace, pipeline, packet, &tracer->forecast);

    bool has_books = open_books(&books, pipeline, in);

    tracer->first_later = trace->step_count;
    follower_start(&tracer->follower, pipeline, packet, trace);
    receive_watching_program(tracer, pipeline, packet);
    tracer->follower.is_receiving = false;
    if (is_found_on_arrival(tracer->follower.ingress_drop))
        take_back_lookups(tracer);
    if (has_books) {
        say_rules(tracer, pipeline, &books);
        compare_books(tracer, pipeline, in, &books);
    } else {
        trace_say(trace, "trace", "There was no memory to follow it further");
    }
    if (!has_books || !tracer->follower.packet_count)
        follower_stop(&tracer->follower);
    free(books.acl_rules);
    free(books.depths);
}

static bool is_wanted(struct trace_target *target, const struct pipeline *pipeline,
                      const struct packet *packet)
{
    return strcmp(pipeline->ports[packet->in_port].params->name, target->port) == 0 &&
           (!target->fits || target->fits(target->filter, packet)) &&
           target->skipped_packets-- == 0;
}

void tracer_receive(struct pipeline *pipeline, struct packet **packets, unsigned count)
{
    struct tracer *tracer = pipeline->tracer;
    unsigned index = 0;

    while (index < count && !is_wanted(&tracer->target, pipeline, packets[index]))
        index++;
    ingress_receive(pipeline, packets, index);
    if (index < count) {
        trace_packet(tracer, pipeline, packets[index]);
        ingress_receive(pipeline, packets + index + 1, count - index - 1);
    } else if (tracer->target.patience_ps && !time_before(pipeline->now_ps, tracer->deadline_ps)) {
        tracer_detach(tracer);
    }
}
