/* Takes each job through its phases and rounds, and ends the run after the last. */
#include <stdlib.h>

#include "control/config/labels.h"
#include "tools/sim/fabric/jobs/job.h"

struct jobs {
    struct network *network;
    uint32_t awaited; /* jobs that have an end, and have not come to it */
    uint32_t count;
    struct job items[];
};

uint32_t job_phase_count(const struct job_spec *spec)
{
    return spec->pattern == PATTERN_TRAINING ? spec->phase_count : 1;
}

struct phase_spec job_phase(const struct job_spec *spec, uint32_t index)
{
    if (spec->pattern == PATTERN_TRAINING)
        return spec->phases[index];
    return (struct phase_spec){.pattern = spec->pattern, .size_bytes = spec->size_bytes};
}

const struct exchange *exchange_of(const struct job_spec *spec, const struct phase_spec *phase)
{
    if (spec->pattern == PATTERN_POISSON)
        return &poisson_exchange;
    if (spec->pattern == PATTERN_LIST)
        return &list_exchange;
    if (!phase->size_bytes)
        return NULL;
    if (spec->algorithm == ALGORITHM_IN_NETWORK && pattern_reduces(phase->pattern))
        return &in_network_exchange;
    switch (phase->pattern) {
    case PATTERN_ALL_TO_ALL:
        return &all_to_all_exchange;
    case PATTERN_ALL_REDUCE:
    case PATTERN_REDUCE:
    case PATTERN_BARRIER:
        return spec->algorithm == ALGORITHM_TREE ? &tree_exchange : &ring_exchange;
    case PATTERN_ALL_GATHER:
    case PATTERN_REDUCE_SCATTER:
        return &ring_exchange;
    default:
        return &direct_exchange;
    }
}

bool job_uses(const struct job_spec *spec, const struct exchange *exchange)
{
    for (uint32_t index = 0; index < job_phase_count(spec); index++) {
        struct phase_spec phase = job_phase(spec, index);

        if (exchange_of(spec, &phase) == exchange)
            return true;
    }
    return false;
}

double pattern_bus_factor(enum pattern pattern, uint32_t host_count)
{
    double others_share = (double)(host_count - 1) / host_count;

    switch (pattern) {
    case PATTERN_ALL_REDUCE:
        return 2 * others_share;
    case PATTERN_ALL_TO_ALL:
    case PATTERN_ALL_GATHER:
    case PATTERN_REDUCE_SCATTER:
        return others_share;
    case PATTERN_REDUCE:
        return 1;
    default:
        return 0;
    }
}

static bool await_phase(struct job *job, uint32_t index, uint64_t from_ps, struct error *error)
{
    if (index == 0)
        job->round_start_ps = from_ps;
    job->phase_index = index;
    job->phase = job_phase(job->spec, index);
    job->is_sending = false;
    return network_set_alarm(job->network, from_ps + job->phase.compute_ps, job, error);
}

static void end(struct job *job, uint64_t now_ps)
{
    job->has_ended = true;
    job->outcome.completed = !job_has_failed(&job->outcome);
    job->outcome.end_ps = now_ps;
    if (job->group)
        group_close(job->group);
    if (job->spec->repeat && --job->jobs->awaited == 0)
        network_stop(job->network);
}

static bool note_round(struct job *job, uint64_t now_ps, struct error *error)
{
    struct job_outcome *outcome = &job->outcome;

    if (outcome->round_count == MAX_JOB_ROUNDS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: job %s has come to %u rounds, which is the most; make its rounds longer",
                    job->spec->place, job->spec->name, MAX_JOB_ROUNDS);
    if (!GROW(outcome->round_ps, outcome->round_count, job->round_room, error))
        return false;
    outcome->round_ps[outcome->round_count++] = now_ps - job->round_start_ps;
    return true;
}

/* A job with a failed flow sends what it still can of its phase, and ends there. */
bool job_go_on(struct job *job, uint64_t now_ps, struct error *error)
{
    const struct job_spec *spec = job->spec;

    if (!job->is_sending || job->undelivered || job->has_arrivals_left)
        return true;
    if (job_has_failed(&job->outcome)) {
        end(job, now_ps);
        return true;
    }
    if (job->phase_index + 1 < job_phase_count(spec))
        return await_phase(job, job->phase_index + 1, now_ps, error);
    if (!note_round(job, now_ps, error))
        return false;
    if (job->outcome.round_count == spec->repeat) {
        end(job, now_ps);
        return true;
    }
    if (spec->pattern == PATTERN_POISSON)
        now_ps = time_later(now_ps, job->round_start_ps + spec->duration_ps);
    return await_phase(job, 0, now_ps, error);
}

static bool on_alarm(void *context, void *owner, uint64_t now_ps, struct error *error)
{
    struct job *job = owner;
    const struct exchange *exchange = exchange_of(job->spec, &job->phase);

    (void)context;
    if (job->is_sending)
        return exchange->arrive(job, now_ps, error);
    job->is_sending = true;
    return (!exchange || exchange->begin(job, now_ps, error)) && job_go_on(job, now_ps, error);
}

static bool on_delivered(void *context, void *owner, uint32_t tag, uint64_t now_ps,
                         struct error *error)
{
    struct channel *channel = owner;
    struct job *job = channel->job;
    const struct exchange *exchange = exchange_of(job->spec, &job->phase);
    struct message message;

    (void)context;
    if (!flow_take_part(channel, tag, now_ps, &message))
        return true;
    return (!exchange->delivered || exchange->delivered(job, &message, now_ps, error)) &&
           job_go_on(job, now_ps, error);
}

static bool on_failed(void *context, void *owner, uint64_t now_ps, struct error *error)
{
    const struct channel *channel = owner;
    struct job *job = channel->job;
    struct job_outcome *outcome = &job->outcome;

    (void)context;
    if (job->has_ended) /* all was delivered, and only an acknowledgement is missing */
        return true;
    if (outcome->failed_flow_count++ == 0) {
        outcome->first_failed_flow = channel->flow;
        outcome->first_failure_ps = now_ps;
    }
    flow_close(job, &outcome->flows[channel->flow], FLOW_FAILED, now_ps);
    return job_go_on(job, now_ps, error);
}

/* By its name, so that a job draws the same whatever others there are. */
static struct random random_for(uint64_t seed, const char *name)
{
    uint64_t stream = 0;

    for (; *name; name++)
        stream = hash_mix(stream, (unsigned char)*name);
    return random_make(seed, stream);
}

static bool prepare(struct job *job, const struct topology *topology, struct error *error)
{
    const struct exchange *all[] = {&direct_exchange, &tree_exchange, &poisson_exchange,
                                    &list_exchange, &in_network_exchange};

    for (unsigned index = 0; index < sizeof(all) / sizeof(all[0]); index++)
        if (job_uses(job->spec, all[index]) && !all[index]->prepare(job, topology, error))
            return false;
    return flows_lay_out(job, error) && await_phase(job, 0, job->spec->start_ps, error);
}

struct jobs *jobs_create(const struct fabric_spec *spec, const struct topology *topology,
                         struct network *network, struct error *error)
{
    struct jobs *jobs = calloc(1, sizeof(*jobs) + spec->job_count * sizeof(struct job));

    if (!jobs) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    jobs->network = network;
    for (uint32_t index = 0; index < spec->job_count; index++) {
        struct job *job = &jobs->items[jobs->count++];

        *job = (struct job){
            .jobs = jobs,
            .spec = &spec->jobs[index],
            .network = network,
            .index = index,
            .rank_count = job_host_count(&spec->jobs[index], topology),
            .random = random_for(spec->seed, spec->jobs[index].name),
        };
        jobs->awaited += job->spec->repeat != 0;
        if (!prepare(job, topology, error)) {
            jobs_free(jobs);
            return NULL;
        }
    }
    return jobs;
}

void jobs_free(struct jobs *jobs)
{
    for (uint32_t index = 0; jobs && index < jobs->count; index++) {
        struct job *job = &jobs->items[index];

        flows_free(job);
        free(job->outcome.round_ps);
        free(job->partners);
        for (unsigned tree = 0; tree < TREE_COUNT; tree++)
            free(job->trees[tree]);
        free(job->heard_children);
        free(job->speed_below_bps);
        free(job->signals);
    }
    free(jobs);
}

/* Whether a flow with nothing undelivered is sure to have had all that it was to carry. */
static bool has_posted_all(const struct job *job)
{
    const struct exchange *exchange = exchange_of(job->spec, &job->phase);

    if (job->outcome.completed)
        return true;
    return job->is_sending && job->outcome.round_count + 1 == job->spec->repeat &&
           job->phase_index + 1 == job_phase_count(job->spec) && exchange && !exchange->delivered;
}

bool jobs_run(struct jobs *jobs, struct network_outcome *outcome, struct error *error)
{
    const struct network_client client = {jobs, on_delivered, on_failed, on_alarm};

    if (!network_run(jobs->network, &client, outcome, error))
        return false;
    for (uint32_t index = 0; index < jobs->count; index++) {
        struct job *job = &jobs->items[index];

        flows_settle(job, has_posted_all(job), outcome->end_ps);
        if (job->group)
            group_settle(job->group);
        if (!job->spec->repeat && !jobs->awaited && !job_has_failed(&job->outcome)) {
            job->outcome.completed = true;
            job->outcome.end_ps = time_later(outcome->end_ps, job->spec->start_ps);
        }
    }
    return true;
}

const struct job_outcome *jobs_outcome(const struct jobs *jobs, uint32_t job)
{
    return &jobs->items[job].outcome;
}
