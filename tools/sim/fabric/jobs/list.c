/* Flows that are listed one by one. Each has a connection of its own, anew in every round. */
#include <stdlib.h>

#include "tools/sim/fabric/jobs/job.h"

static bool prepare(struct job *job, const struct topology *topology, struct error *error)
{
    (void)topology;
    job->signals = calloc(job->spec->flows.signal_count + 1, sizeof(*job->signals));
    return job->signals || FAIL_NO_MEMORY(error);
}

static bool start(struct job *job, uint32_t index, uint64_t now_ps, struct error *error)
{
    const struct flow_list *list = &job->spec->flows;
    const struct message message = {list->items[index].size_bytes,
                                    .flow = job->outcome.flow_count - list->count + index,
                                    .step = index};

    return flow_send(job, message, now_ps, error);
}

static bool arrive(struct job *job, uint64_t now_ps, struct error *error)
{
    const struct flow_list *list = &job->spec->flows;

    job->has_arrivals_left = true;
    for (; job->started_count < flow_list_timed_count(list); job->started_count++) {
        uint32_t index = list->order[job->started_count];
        uint64_t start_ps = job->round_start_ps + list->items[index].start_ps;

        if (start_ps > now_ps)
            return network_set_alarm(job->network, start_ps, job, error);
        if (!start(job, index, now_ps, error))
            return false;
    }
    job->has_arrivals_left = false;
    return true;
}

static bool begin(struct job *job, uint64_t now_ps, struct error *error)
{
    const struct flow_list *list = &job->spec->flows;

    for (const struct flow_spec *flow = list->items; flow < list->items + list->count; flow++) {
        if (!flow_add(job, flow->source, flow->destination, error))
            return false;
        job->outcome.flows[job->outcome.flow_count - 1].dscp = flow->dscp;
    }
    memset(job->signals, 0, list->signal_count * sizeof(*job->signals));
    job->started_count = 0;
    return arrive(job, now_ps, error);
}

static bool delivered(struct job *job, const struct message *message, uint64_t now_ps,
                      struct error *error)
{
    const struct flow_list *list = &job->spec->flows;
    const struct flow_spec *flow = &list->items[message->step];

    flow_close(job, &job->outcome.flows[message->flow], FLOW_FINISHED, now_ps);
    for (unsigned index = 0; index < flow->signal_count; index++) {
        uint32_t signal = flow->signals[index], freed;

        job->signals[signal].given++;
        while ((freed = flow_list_release(list, signal, &job->signals[signal])) != NO_FLOW)
            if (!start(job, freed, now_ps, error))
                return false;
    }
    return true;
}

const struct exchange list_exchange = {
    .prepare = prepare, .begin = begin, .arrive = arrive, .delivered = delivered};
