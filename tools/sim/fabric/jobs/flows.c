/* A job's flows, their connections, and the messages that are on their way. */
#include <stdlib.h>

#include "tools/sim/fabric/jobs/job.h"

#define FIRST_ROOM 64

static bool grow_flows(struct job *job, uint32_t room, struct error *error)
{
    struct job_flow *flows = reallocarray(job->outcome.flows, room, sizeof(*flows));

    if (!flows)
        return FAIL_NO_MEMORY(error);
    job->outcome.flows = flows;
    job->flow_room = room;
    return true;
}

bool flow_add(struct job *job, uint32_t source, uint32_t destination, struct error *error)
{
    struct job_outcome *outcome = &job->outcome;

    if (outcome->flow_count == MAX_JOB_FLOWS)
        return FAIL(error, STATUS_BAD_INPUT, "%s: job %s has come to %u flows, which is the most",
                    job->spec->place, job->spec->name, MAX_JOB_FLOWS);
    if (outcome->flow_count == job->flow_room &&
        !grow_flows(job, job->flow_room + job->flow_room / 2 + FIRST_ROOM, error))
        return false;
    outcome->flows[outcome->flow_count++] =
        (struct job_flow){.source = source, .destination = destination, .dscp = job->spec->dscp};
    return true;
}

/* Each rank's start with the next rank, so that no host is everyone's first. */
static bool lay_out_all_pairs(struct job *job, struct error *error)
{
    uint32_t count = job->rank_count;
    bool done = grow_flows(job, count * (count - 1), error);

    for (uint32_t rank = 0; done && rank < count; rank++)
        for (uint32_t ahead = 1; done && ahead < count; ahead++)
            done = flow_add(job, job_host(job, rank), job_host(job, (rank + ahead) % count), error);
    return done;
}

static uint32_t find_between(const struct job *job, uint32_t flow, uint32_t end,
                             uint32_t destination)
{
    while (flow < end && job->outcome.flows[flow].destination != destination)
        flow++;
    return flow;
}

static bool add_peers(struct job *job, const struct exchange *exchange, uint32_t rank,
                      struct error *error)
{
    uint32_t hosts[MAX_PEERS];
    unsigned count = exchange->peers(job, rank, hosts);

    for (unsigned peer = 0; peer < count; peer++) {
        uint32_t end = job->outcome.flow_count;

        if (find_between(job, job->first_flow[rank], end, hosts[peer]) == end &&
            !flow_add(job, job_host(job, rank), hosts[peer], error))
            return false;
    }
    return true;
}

bool flows_lay_out(struct job *job, struct error *error)
{
    const struct exchange *used[] = {&direct_exchange, &ring_exchange, &tree_exchange};
    unsigned used_count = 0;

    if (job_uses(job->spec, &all_to_all_exchange))
        return lay_out_all_pairs(job, error);
    for (unsigned index = 0; index < sizeof(used) / sizeof(used[0]); index++)
        if (job_uses(job->spec, used[index]))
            used[used_count++] = used[index];
    job->first_flow = calloc(job->rank_count + 1, sizeof(*job->first_flow));
    if (!job->first_flow)
        return FAIL_NO_MEMORY(error);
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        for (unsigned index = 0; index < used_count; index++)
            if (!add_peers(job, used[index], rank, error))
                return false;
        job->first_flow[rank + 1] = job->outcome.flow_count;
    }
    return true;
}

bool rank_send(struct job *job, uint32_t rank, struct message message, uint64_t now_ps,
               struct error *error)
{
    uint32_t count = job->rank_count;

    message.flow = job->first_flow
                       ? find_between(job, job->first_flow[rank], job->first_flow[rank + 1],
                                      job_host(job, message.to_rank))
                       : rank * (count - 1) + (message.to_rank + count - rank - 1) % count;
    return flow_send(job, message, now_ps, error);
}

static bool take_tag(struct job *job, uint32_t *tag, struct error *error)
{
    if (job->free_message == job->message_room) {
        uint64_t room = (uint64_t)job->message_room * 2 + FIRST_ROOM;
        struct message *messages =
            room <= UINT32_MAX ? reallocarray(job->messages, room, sizeof(*messages)) : NULL;

        if (!messages)
            return FAIL_NO_MEMORY(error);
        for (uint32_t index = job->message_room; index < room; index++)
            messages[index].step = index + 1;
        job->messages = messages;
        job->message_room = (uint32_t)room;
    }
    *tag = job->free_message;
    job->free_message = job->messages[*tag].step;
    return true;
}

static bool open_channel(struct job *job, uint32_t index, uint64_t now_ps, struct error *error)
{
    struct job_flow *flow = &job->outcome.flows[index];

    flow->channel =
        calloc(1, sizeof(*flow->channel) + job->spec->queue_pairs * sizeof(struct connection *));
    if (!flow->channel)
        return FAIL_NO_MEMORY(error);
    flow->channel->job = job;
    flow->channel->flow = index;
    flow->state = FLOW_OPEN;
    flow->start_ps = now_ps;
    return true;
}

bool flow_send(struct job *job, struct message message, uint64_t now_ps, struct error *error)
{
    struct job_flow *flow = &job->outcome.flows[message.flow];
    uint32_t parts = job->spec->queue_pairs;
    uint32_t tag;

    if (!message.bytes || flow->state == FLOW_FAILED)
        return true;
    if ((!flow->channel && !open_channel(job, message.flow, now_ps, error)) ||
        !take_tag(job, &tag, error))
        return false;

    struct channel *channel = flow->channel;

    if (message.bytes < parts)
        parts = (uint32_t)message.bytes;
    message.parts_left = (uint16_t)parts;
    job->messages[tag] = message;
    job->undelivered++;
    if (channel->undelivered++ == 0)
        channel->busy_since_ps = now_ps;
    for (uint32_t part = 0; part < parts; part++) {
        struct connection **connection = &channel->connections[part];

        if (!*connection)
            *connection = network_connect(job->network, job->index, flow->source, flow->destination,
                                          flow->dscp, channel, error);
        if (!*connection || !network_post(job->network, *connection, now_ps,
                                          part_bytes(message.bytes, parts, part), tag, error))
            return false;
    }
    return true;
}

bool flow_take_part(struct channel *channel, uint32_t tag, uint64_t now_ps, struct message *message)
{
    struct job *job = channel->job;
    struct job_flow *flow = &job->outcome.flows[channel->flow];

    if (--job->messages[tag].parts_left)
        return false;
    *message = job->messages[tag];
    job->messages[tag].step = job->free_message;
    job->free_message = tag;
    job->undelivered--;
    flow->end_ps = now_ps;
    if (--channel->undelivered == 0)
        flow->busy_ps += now_ps - channel->busy_since_ps;
    return true;
}

static void settle(const struct job *job, struct job_flow *flow, uint64_t now_ps)
{
    const struct channel *channel = flow->channel;

    if (channel->undelivered)
        flow->busy_ps += now_ps - channel->busy_since_ps;
    for (uint32_t part = 0; part < job->spec->queue_pairs && channel->connections[part]; part++)
        flow->bytes +=
            network_connection_counters(job->network, channel->connections[part]).placed_bytes;
}

void flow_close(struct job *job, struct job_flow *flow, enum flow_state state, uint64_t now_ps)
{
    struct channel *channel = flow->channel;

    settle(job, flow, now_ps);
    for (uint32_t part = 0; part < job->spec->queue_pairs && channel->connections[part]; part++)
        network_close(job->network, channel->connections[part]);
    job->undelivered -= channel->undelivered;
    free(channel);
    flow->channel = NULL;
    flow->state = state;
}

void flows_settle(struct job *job, bool has_posted_all, uint64_t now_ps)
{
    for (uint32_t index = 0; index < job->outcome.flow_count; index++) {
        struct job_flow *flow = &job->outcome.flows[index];

        if (!flow->channel)
            continue;
        settle(job, flow, now_ps);
        if (has_posted_all && !flow->channel->undelivered)
            flow->state = FLOW_FINISHED;
    }
}

void flows_free(struct job *job)
{
    for (uint32_t index = 0; index < job->outcome.flow_count; index++)
        free(job->outcome.flows[index].channel);
    free(job->outcome.flows);
    free(job->first_flow);
    free(job->messages);
}
