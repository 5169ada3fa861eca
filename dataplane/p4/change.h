/*
 * What a change of params means for the P4 program. The main thread makes all that is slow or can
 * fail while the workers go on; a job then swaps it in.
 */
#pragma once

#include "control/config/live_params.h"
#include "p4/stage/instance.h"
#include "pipeline/crew/crew.h"

/* Starts as zeros. It owns what is not running: first the new things, and once made the old. */
struct p4_change {
    struct p4_instance **running;
    unsigned worker_count;
    bool replaces; /* the program, by `instance`, which may be NULL */
    struct p4_instance *instance;
    struct program_stage *stages[MAX_WORKERS];
    struct p4_tables *tables; /* else for the same program, if there is one */
};

/* `*running` is the program that runs, or NULL. */
bool p4_change_prepare(struct p4_change *change, struct p4_instance **running,
                       const struct switch_params *params, unsigned worker_count,
                       struct error *error);

/* For a job, after the crew's commit. */
void p4_change_make(struct p4_change *change, struct crew *crew);

/* Whether it was made or not. */
void p4_change_close(struct p4_change *change);
