/* The jobs of a fabric: who sends what to whom, and when. The network's thread owns them. */
#pragma once

#include "tools/sim/fabric/reduction/group.h"

#define MAX_JOB_FLOWS (UINT32_C(1) << 26)
#define MAX_JOB_ROUNDS (UINT32_C(1) << 24)

enum flow_state {
    FLOW_UNUSED, /* nothing has been posted on it */
    FLOW_OPEN,
    FLOW_FINISHED,
    FLOW_FAILED,
};

/* All that one host sends to another in a job, in all rounds; or one arrival or listed flow. */
struct job_flow {
    uint32_t source;
    uint32_t destination;
    uint64_t bytes; /* of payload that the receiver has */
    uint64_t start_ps;
    uint64_t end_ps;  /* if it finished */
    uint64_t busy_ps; /* for which something was posted and not yet delivered */
    struct channel *channel;
    uint8_t state; /* enum flow_state */
    uint8_t dscp;
};

/* Anyone may read it after the run. */
struct job_outcome {
    bool completed;  /* a background job has if nothing stopped it before the others ended */
    uint64_t end_ps; /* if it completed */

    struct job_flow *flows;
    uint32_t flow_count;
    uint32_t failed_flow_count;
    uint32_t first_failed_flow;
    uint64_t first_failure_ps;

    uint64_t *round_ps; /* how long each whole round took */
    uint32_t round_count;

    const struct group_outcome *reduction; /* NULL unless it reduces in the network */
};

static inline bool job_has_failed(const struct job_outcome *outcome)
{
    return outcome->failed_flow_count || (outcome->reduction && outcome->reduction->failure[0]);
}

static inline uint32_t job_host_count(const struct job_spec *spec, const struct topology *topology)
{
    return spec->hosts ? spec->host_count : topology->host_count;
}

/* Refuses jobs that cannot run, and says about how much memory they will take. */
bool jobs_check(const struct fabric_spec *spec, const struct topology *topology,
                uint64_t *memory_bytes, struct error *error);

struct jobs;

/* Of jobs that were checked. All three must outlive them. */
struct jobs *jobs_create(const struct fabric_spec *spec, const struct topology *topology,
                         struct network *network, struct error *error);
void jobs_free(struct jobs *jobs);

/* Runs the network until every job has ended, or can go no further. Once. */
bool jobs_run(struct jobs *jobs, struct network_outcome *outcome, struct error *error);

const struct job_outcome *jobs_outcome(const struct jobs *jobs, uint32_t job);

/* What nccl-tests multiplies the algorithm bandwidth by; 0 for what has neither. */
double pattern_bus_factor(enum pattern pattern, uint32_t host_count);
