/*
 * A sweep whose runs have all been checked, and its numbers as they come in. sweep_check writes it,
 * and sweep_take then fills in `summary`, from which every table is printed.
 */
#pragma once

#include "tools/sim/fabric/page/comparison.h"
#include "tools/sim/fabric/sweep/measure.h"
#include "tools/sim/fabric/sweep/plan.h"
#include "tools/sim/protected_files.h"

/* How a run ends whose process failed, so that it has no report. */
#define END_ERROR "error"

struct checked_run {
    uint64_t fingerprint;
    uint64_t seed;
    uint64_t needed_bytes;
};

/* A column of one row, or a result at one point. */
struct tally {
    struct measure *measure;
    json_t *numbers; /* in the summary, which owns it */
    uint8_t *uses;   /* of a result: enum variant_use, by variant */
};

struct tally_list {
    struct tally *items;
    size_t count;
};

struct sweep {
    struct sweep_plan plan;
    struct checked_run *runs;
    struct tally_list *columns; /* by row */
    struct tally_list *results; /* by point */
    struct protected_files inputs;
    json_t *summary; /* docs/fabric-sweeps.md lists the fields */

    struct comparison *comparison; /* may be NULL; the caller's, and is given each run */

    uint32_t taken_count;
    json_t *waiting;           /* the records of the present point and seed, by variant */
    uint32_t unfinished_count; /* without those whose ending a result asks for */
    uint32_t error_count;
};

/* Given an open plan and zeros, refuses all that any run, column or result would refuse. */
bool sweep_check(struct sweep *sweep, struct error *error);

/* Takes the record of run `taken_count`. After the last, the summary is complete. */
bool sweep_take(struct sweep *sweep, json_t *record, struct error *error);

/* Fails if runs of these sweeps did not finish. */
bool sweep_judge(const struct sweep *sweeps, size_t count, struct error *error);

/* Closes its plan too. */
void sweep_close(struct sweep *sweep);
