/* Collectives that the switches do. Each counts as one message, on no flow. */
#include "tools/sim/fabric/jobs/job.h"

static bool on_ended(void *owner, uint64_t now_ps, struct error *error)
{
    struct job *job = owner;

    job->undelivered--;
    return job_go_on(job, now_ps, error);
}

static bool prepare(struct job *job, const struct topology *topology, struct error *error)
{
    (void)topology;
    job->group =
        group_create(job->network, job->index, random_next(&job->random), on_ended, job, error);
    job->outcome.reduction = job->group ? group_outcome(job->group) : NULL;
    return job->group;
}

static bool begin(struct job *job, uint64_t now_ps, struct error *error)
{
    job->undelivered++;
    return group_begin(job->group, &job->phase, now_ps, error);
}

const struct exchange in_network_exchange = {.prepare = prepare, .begin = begin};
