/* The patterns in which every host posts all that it has at once. */
#include <stdlib.h>

#include "tools/sim/fabric/jobs/job.h"

/* A shuffle that gives up at the first host left in its place, so that all others are as likely. */
static bool try_derangement(struct job *job)
{
    uint32_t *partners = job->partners;

    for (uint32_t rank = 0; rank < job->rank_count; rank++)
        partners[rank] = rank;
    for (uint32_t rank = job->rank_count; rank--;) {
        uint32_t other = random_below(&job->random, rank + 1);
        uint32_t partner = partners[other];

        if (partner == rank)
            return false;
        partners[other] = partners[rank];
        partners[rank] = partner;
    }
    return true;
}

static bool prepare(struct job *job, const struct topology *topology, struct error *error)
{
    (void)topology;
    if (job->spec->pattern != PATTERN_PERMUTATION)
        return true;
    job->partners = calloc(job->rank_count, sizeof(*job->partners));
    if (!job->partners)
        return FAIL_NO_MEMORY(error);
    while (!try_derangement(job))
        continue;
    return true;
}

static unsigned peers(const struct job *job, uint32_t rank, uint32_t hosts[MAX_PEERS])
{
    const struct job_spec *spec = job->spec;

    if (spec->pattern == PATTERN_INCAST)
        hosts[0] = spec->target;
    else if (spec->pattern == PATTERN_PERMUTATION)
        hosts[0] = job_host(job, job->partners[rank]);
    else
        hosts[0] = job_host(job, (uint32_t)(((uint64_t)rank + spec->offset) % job->rank_count));
    /* An incast from all hosts is from all the others. */
    return hosts[0] != job_host(job, rank);
}

static bool begin(struct job *job, uint64_t now_ps, struct error *error)
{
    for (uint32_t flow = 0; flow < job->outcome.flow_count; flow++)
        if (!flow_send(job, (struct message){job->phase.size_bytes, .flow = flow}, now_ps, error))
            return false;
    return true;
}

static bool begin_all_to_all(struct job *job, uint64_t now_ps, struct error *error)
{
    uint32_t count = job->rank_count;

    for (uint32_t rank = 0; rank < count; rank++) {
        for (uint32_t ahead = 1; ahead < count; ahead++) {
            struct message message = {.to_rank = (rank + ahead) % count};

            message.bytes = part_bytes(job->phase.size_bytes, count, message.to_rank);
            if (!rank_send(job, rank, message, now_ps, error))
                return false;
        }
    }
    return true;
}

const struct exchange direct_exchange = {.prepare = prepare, .peers = peers, .begin = begin};
const struct exchange all_to_all_exchange = {.begin = begin_all_to_all};
