/* One run of a fabric, from its spec to its results as plain numbers. One thread owns it. */
#pragma once

#include "tools/sim/fabric/jobs/jobs.h"

enum ending {
    ENDING_FINISHED,
    ENDING_FAILED, /* a queue pair or a tree gave up, or nothing more would have happened */
    ENDING_DEADLOCK,
    ENDING_TIME_LIMIT,
    ENDING_COUNT,
};

/* Of one port, and so of the direction of its link that leaves it. */
struct end_result {
    uint64_t busy_ps;
    uint64_t tx_packets;
    uint64_t dropped; /* on the way to it */
    uint64_t ecn_marked;
    uint64_t pfc_sent;
    uint64_t paused_ns;        /* of the priority or the lane that was held longest */
    uint64_t peak_queue_bytes; /* of the queue that was fullest */

    /* InfiniBand. */
    uint64_t credit_wait_ns; /* with the wire idle */
    uint64_t credit_updates;
    uint64_t symbol_errors; /* as the far end counts them */
};

struct switch_result {
    struct packet_totals totals;
    uint64_t *drops; /* by reason; NULL if there were none */
    uint64_t pfc_sent;
    uint64_t pfc_received;
    uint64_t ecn_marked;
    uint64_t watchdog_storms;
    uint64_t peak_queue_bytes;
    uint64_t peak_pool_bytes;
    uint64_t credit_wait_ns;
    uint64_t credit_updates;
    uint64_t vl_stalls;
};

struct spread {
    uint32_t count; /* with none, the rest means nothing */
    double min, p1, p50, p99, max, mean;
};

struct job_result {
    const struct job_outcome *outcome;
    const struct traffic *traffic;
    uint32_t host_count;
    uint32_t flow_count; /* without the unused */
    uint32_t finished_flow_count;
    uint64_t bytes;
    struct spread flow_gbps;    /* over the time for which each had something to send */
    struct spread flow_time_us; /* that time, of those that finished */
    struct spread round_us;
    struct spread host_sent_bytes; /* of payload, without what was sent again */

    /* Of a collective with a whole round, and else 0. */
    double algorithm_gbytes_per_s;
    double bus_gbytes_per_s;
};

/* Before the run, the results are those of a fabric in which nothing has happened. */
struct simulation {
    const struct fabric_spec *spec;
    struct topology *topology;
    struct routing *routing;
    uint64_t job_bytes; /* about what the jobs will take */
    struct network *network;
    struct jobs *jobs;

    bool has_run;
    enum ending ending;
    struct network_outcome outcome;
    struct job_result *job_results; /* as spec->jobs */
    struct switch_result *switches; /* by node, less the number of hosts */
    struct end_result *ends;        /* as topology->ends */
};

/* Refuses all that can be refused. The spec must outlive it. Close it also after a failure. */
bool simulation_open(struct simulation *simulation, const struct fabric_spec *spec,
                     const struct warning_sink *warnings, struct error *error);

/*
 * The two halves of that, for a fabric that is held open: it may lack jobs, and have an external
 * manager. The second forgets any earlier run, but for how it left the links and the managers.
 */
bool simulation_lay_out(struct simulation *simulation, const struct fabric_spec *spec,
                        const struct warning_sink *warnings, struct error *error);
bool simulation_prepare_run(struct simulation *simulation, struct error *error);

/* A run in which jobs do not finish has not failed: see `ending`. */
bool simulation_run(struct simulation *simulation, struct error *error);

/* Fails with STATUS_EXPECTATION_FAILED, and the reason, unless every job finished. */
bool simulation_check_finished(const struct simulation *simulation, struct error *error);
void simulation_close(struct simulation *simulation);

static inline bool job_is_collective(const struct job_spec *spec)
{
    return spec->pattern >= PATTERN_ALL_TO_ALL && spec->pattern != PATTERN_POISSON &&
           spec->pattern != PATTERN_LIST;
}

const char *ending_name(enum ending ending);
const char *pattern_name(enum pattern pattern);

static inline double ps_to_us(uint64_t ps)
{
    return (double)ps / PS_PER_US;
}

/* The share of the whole run for which frames held the link in that direction. */
static inline double end_utilisation_percent(const struct simulation *simulation, uint32_t end)
{
    uint64_t run_ps = simulation->outcome.end_ps;
    uint64_t busy_ps = simulation->ends[end].busy_ps;

    /* A frame may still be on the wire when the run ends. */
    return run_ps ? 100.0 * (double)(busy_ps < run_ps ? busy_ps : run_ps) / (double)run_ps : 0;
}
