/*
 * One switch's running program: its model, tables and state, and an engine for each worker. The
 * thread that makes it owns it; a worker touches it only through its `struct program`.
 *
 * There is one state, so registers, counters, meters and learners are the whole switch's. Workers
 * take turns at a program that writes registers or learns, so that no packet sees another's work
 * half done; any other program runs on all of them at once.
 */
#pragma once

#include <pthread.h>

#include "p4/stage/content.h"
#include "p4/tables/state.h"
#include "pipeline/program/program.h"

struct p4_runner;

struct p4_instance {
    struct p4_model model;
    struct p4_tables *tables; /* in use */
    struct p4_state *state;
    char *spec_text;
    size_t spec_bytes;
    bool takes_turns;
    pthread_mutex_t turn;
    unsigned worker_count;
    struct p4_runner *runners[];
};

struct p4_instance *p4_instance_create(struct p4_bundle bundle, unsigned worker_count,
                                       uint64_t seed, struct error *error);

/* Once no pipeline has its programs. Takes NULL. */
void p4_instance_free(struct p4_instance *instance);

/* For the pipeline of one worker. It has no `release`. */
struct program p4_instance_program(struct p4_instance *instance, unsigned worker);

/* How often it has indexed a register or a meter past its end. */
uint64_t p4_instance_bad_indexes(const struct p4_instance *instance);

/* Whether the bundle has the same spec, so that only entries can differ. */
bool p4_instance_runs(const struct p4_instance *instance, struct p4_bundle bundle);

/*
 * While no worker runs, takes tables that were built from those in use. Returns those, for the
 * caller to free.
 */
struct p4_tables *p4_instance_swap_tables(struct p4_instance *instance, struct p4_tables *tables);
