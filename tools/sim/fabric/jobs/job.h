/*
 * One running job, as the files of this folder share it. A round is one or more phases, and a phase
 * ends when all of its messages have been delivered. A rank is a place in the job's list of hosts.
 */
#pragma once

#include "pipeline/base/random.h"
#include "tools/sim/fabric/jobs/jobs.h"

#define NO_RANK UINT32_MAX
#define TREE_COUNT 2

/* What a pattern sends, and is given back once it is delivered. */
struct message {
    uint64_t bytes;
    uint32_t flow;
    uint32_t to_rank;
    uint32_t step; /* the pattern's own, like the next */
    uint8_t course;
    uint16_t parts_left; /* one on each queue pair */
};

struct tree_place {
    uint32_t parent;
    uint32_t children[2];
    uint8_t child_count;
};

struct job {
    struct job_outcome outcome;
    struct jobs *jobs;
    const struct job_spec *spec;
    struct network *network;
    uint32_t index;
    uint32_t rank_count;
    struct random random;

    /* jobs.c */
    bool has_ended;
    bool is_sending; /* and not waiting for its start, or computing */
    uint32_t phase_index;
    struct phase_spec phase;
    uint64_t round_start_ps;
    uint32_t round_room;

    /* flows.c */
    uint32_t *first_flow; /* of each rank, and then the count; NULL unless flows_lay_out made it */
    uint32_t flow_room;
    struct message *messages; /* by tag. The free ones are linked by `step`. */
    uint32_t message_room;
    uint32_t free_message;
    uint64_t undelivered; /* messages, without those of failed flows */

    /* direct.c */
    uint32_t *partners; /* of each rank, in a permutation */

    /* tree.c */
    struct tree_place *trees[TREE_COUNT];
    uint8_t *heard_children; /* by tree, rank and chunk */

    /* in_network.c */
    struct group *group;

    /* poisson.c */
    double *speed_below_bps; /* of the hosts up to and with each rank */
    double mean_gap_ps;
    double next_arrival_ps; /* from the start of the round */
    bool has_arrivals_left; /* list.c sets it too */

    /* list.c */
    uint32_t started_count; /* in this round, of the flows that start by time */
    struct signal_state *signals;
};

static inline uint32_t job_host(const struct job *job, uint32_t rank)
{
    return job->spec->hosts ? job->spec->hosts[rank] : rank;
}

/* Of `bytes` cut into `count` parts that differ by at most one. */
static inline uint64_t part_bytes(uint64_t bytes, uint32_t count, uint32_t part)
{
    return bytes / count + (part < bytes % count);
}

static inline uint64_t chunks_in(uint64_t bytes, uint64_t chunk_bytes)
{
    return bytes / chunk_bytes + (bytes % chunk_bytes != 0);
}

/* A job that is no training has one phase. */
uint32_t job_phase_count(const struct job_spec *spec);
struct phase_spec job_phase(const struct job_spec *spec, uint32_t index);

/* Moves on, if the phase has nothing more under way. */
bool job_go_on(struct job *job, uint64_t now_ps, struct error *error);

#define MAX_PEERS 6 /* a parent and two children in each tree */

/* A way to move a phase's data. All but `begin` may be NULL. */
struct exchange {
    bool (*prepare)(struct job *job, const struct topology *topology, struct error *error);

    /* Writes the hosts to which a rank sends, and returns how many. */
    unsigned (*peers)(const struct job *job, uint32_t rank, uint32_t hosts[MAX_PEERS]);

    bool (*begin)(struct job *job, uint64_t now_ps, struct error *error);
    bool (*arrive)(struct job *job, uint64_t now_ps, struct error *error); /* at its own alarms */
    bool (*delivered)(struct job *job, const struct message *message, uint64_t now_ps,
                      struct error *error);
};

extern const struct exchange direct_exchange, all_to_all_exchange, ring_exchange, tree_exchange,
    poisson_exchange, list_exchange, in_network_exchange;

/* NULL for a phase that only computes. */
const struct exchange *exchange_of(const struct job_spec *spec, const struct phase_spec *phase);
bool job_uses(const struct job_spec *spec, const struct exchange *exchange);

/* poisson.c */
double poisson_mean_bytes(const struct job_spec *spec);
double poisson_flows_per_ps(const struct job_spec *spec, const struct topology *topology);

/* flows.c. A channel is the connections of one flow, and their owner. */
struct channel {
    struct job *job;
    uint32_t flow;
    uint32_t undelivered;
    uint64_t busy_since_ps;
    struct connection *connections[]; /* each NULL until it is needed */
};

/* Makes a flow for each pair of hosts that the job's phases join. */
bool flows_lay_out(struct job *job, struct error *error);
bool flow_add(struct job *job, uint32_t source, uint32_t destination, struct error *error);

/* Does nothing with a message of no bytes, or on a flow that has failed. */
bool flow_send(struct job *job, struct message message, uint64_t now_ps, struct error *error);

/* The same, on the flow from a rank to the message's to_rank. */
bool rank_send(struct job *job, uint32_t rank, struct message message, uint64_t now_ps,
               struct error *error);

/* True, with the message, if that was its last part. */
bool flow_take_part(struct channel *channel, uint32_t tag, uint64_t now_ps,
                    struct message *message);

/* Counts its bytes, and closes its connections. */
void flow_close(struct job *job, struct job_flow *flow, enum flow_state state, uint64_t now_ps);

/* Counts the bytes of those that are still open, when the run is over. */
void flows_settle(struct job *job, bool has_posted_all, uint64_t now_ps);
void flows_free(struct job *job);
