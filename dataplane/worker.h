/*
 * A thread that polls some of the ports, and runs its share of the crew. The fields are its own,
 * unless they say otherwise; a job may touch them all, as every worker then stands still.
 */
#pragma once

#include "dataplane/live_port.h"
#include "dataplane/meeting.h"
#include "dataplane/packet_pool.h"
#include "pipeline/crew/crew.h"

struct worker {
    /* Never changed. */
    unsigned index;
    struct packet_pool *pool;
    struct meeting *meeting;
    struct worker *all;      /* the workers, of which this is all[index] */
    struct live_port *ports; /* of all workers, by their numbers in the pipeline */
    int wake_fd;

    /* Set by jobs. */
    struct crew *crew; /* NULL until the first commit */
    bool has_company;
    bool stopping;
    bool may_sleep;
    uint64_t allowed_gap_ps;
    uint32_t own_ports; /* a bit for each */
    unsigned receiver_count;
    struct live_port *receivers[MAX_LIVE_PORTS]; /* its ports that are worth polling */

    unsigned first_receiver;
    uint64_t backlogged;   /* bit n: ports[n] may have a backlog */
    bool backed_up;        /* as in struct exchange */
    uint64_t backed_up_ps; /* since when */
    uint64_t last_busy_ps;
    uint64_t gap_start_ps; /* its last round, or when it meant to wake */
    uint64_t longest_gap_ps;
    uint64_t long_gaps;
    uint64_t patience_ps;    /* how long to wait for the others when a job is next tried */
    uint64_t next_stand_ps;  /* and when that is */
    unsigned released_count; /* 0 between rounds and jobs */
    struct rte_mempool *released_to;
    void *released[2 * BURST_PACKETS];
    struct port_owner shared;

    /* Whoever lowers this must write to wake_fd. */
    atomic_bool asleep __rte_cache_aligned;
};

/* The thread's function, for a worker with the fields that never change and its clock set, and
 * zeros beside. */
int worker_run(void *context);

struct pipeline_driver worker_driver(struct worker *worker);

/* Any thread may call it, once what the worker should find is there. */
void worker_wake(struct worker *worker);

/* Frees what the pipeline has released, which is cheaper for many packets at once. */
void worker_free_released(struct worker *worker);

/* Does all that has fallen due, which a job needs first of a worker that was asleep. */
void worker_catch_up(struct worker *worker);
