/* What a struct p4_state is made of. For p4/tables alone. */
#pragma once

#include <rte_spinlock.h>

#include "p4/tables/built.h"
#include "p4/tables/learner.h"
#include "p4/tables/meter.h"
#include "p4/tables/state.h"

/* Any worker, and the thread that inspects, may take a lock, and holds it for a moment only. */
struct p4_locked_learner {
    rte_spinlock_t lock;
    struct p4_learner learner;
};

struct p4_locked_meter {
    rte_spinlock_t lock;
    struct p4_meter meter;
};

/* One worker's way into one table, learner or selector. Only that worker writes the counts. */
struct p4_gate {
    const struct p4_lookup *lookup;    /* NULL for a learner or selector */
    struct p4_locked_learner *learner; /* NULL for the others */
    uint64_t counts[2];                /* misses, hits */
};

/* The context of an engine's calls. */
struct p4_worker {
    struct p4_state *state;
    /* A copy of a learned entry's, which another worker may replace while the action runs. */
    uint8_t arguments[P4_MAX_PAYLOAD_BYTES + P4_OVERREAD_BYTES];
    struct p4_gate gates[]; /* as the catalog's objects: tables and learners, then selectors */
};

struct p4_state {
    const struct p4_catalog *catalog;
    const struct p4_tables *tables;
    uint64_t seed;

    /* By their indexes in the spec. */
    struct p4_locked_learner **learners; /* NULL for a plain table */
    struct p4_locked_meter **meters;
    uint64_t **registers;

    struct p4_worker **workers;
    uint32_t worker_count;
};

/* Resets the cells of every direct register, counter and meter of a table's or learner's entry. */
void p4_direct_cells_reset(struct p4_state *state, uint32_t table, uint32_t id);
