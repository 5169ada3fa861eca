/*
 * Collectives round a ring. Each rank starts with one part of the array, whose chunks go from host
 * to host: once round to reduce or to gather it, and for an all-reduce twice. A reduce starts
 * with all of it at the second rank, and so ends at the first. In a barrier each rank's word goes
 * once round. A message's step is the number of hops that it has left.
 */
#include "tools/sim/fabric/jobs/job.h"

static unsigned peers(const struct job *job, uint32_t rank, uint32_t hosts[MAX_PEERS])
{
    hosts[0] = job_host(job, (rank + 1) % job->rank_count);
    return 1;
}

static bool pass_on(struct job *job, uint32_t rank, uint64_t bytes, uint32_t hops, uint64_t now_ps,
                    struct error *error)
{
    const struct message message = {bytes, .to_rank = (rank + 1) % job->rank_count,
                                    .step = hops - 1};

    return rank_send(job, rank, message, now_ps, error);
}

static uint64_t starting_bytes(const struct job *job, uint32_t rank)
{
    if (job->phase.pattern == PATTERN_BARRIER)
        return BARRIER_BYTES;
    if (job->phase.pattern == PATTERN_REDUCE)
        return rank == 1 ? job->phase.size_bytes : 0;
    return part_bytes(job->phase.size_bytes, job->rank_count, rank);
}

static bool begin(struct job *job, uint64_t now_ps, struct error *error)
{
    uint32_t hops = (job->rank_count - 1) * (job->phase.pattern == PATTERN_ALL_REDUCE ? 2 : 1);
    uint64_t chunk_bytes = job->spec->chunk_bytes;

    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        uint64_t left_bytes = starting_bytes(job, rank);

        for (uint64_t bytes; left_bytes; left_bytes -= bytes) {
            bytes = left_bytes < chunk_bytes ? left_bytes : chunk_bytes;
            if (!pass_on(job, rank, bytes, hops, now_ps, error))
                return false;
        }
    }
    return true;
}

static bool delivered(struct job *job, const struct message *message, uint64_t now_ps,
                      struct error *error)
{
    return !message->step ||
           pass_on(job, message->to_rank, message->bytes, message->step, now_ps, error);
}

const struct exchange ring_exchange = {.peers = peers, .begin = begin, .delivered = delivered};
