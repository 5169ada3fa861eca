/*
 * The runs of a sweep. A point is one value of each axis, and a row of the table is one variant at
 * one point. plan_open writes it, and after that anyone may read it.
 */
#pragma once

#include "control/config/config.h"
#include "control/config/values_seeds.h"
#include "tools/sim/fabric/simulation.h"
#include "tools/sim/fabric/sweep/arguments.h"
#include "tools/sim/fabric/sweep/axis.h"

#define MAX_RUNS 10000
#define MAX_AXES 8
#define MAX_EXTRA_COLUMNS 64

struct sweep_plan {
    const char *path;
    const struct sweep_arguments *arguments;
    struct config *config; /* the file, with --set */
    json_t *study;         /* from study_describe */
    unsigned parts;        /* enum report_part: what the results and columns need */

    struct sweep_axis axes[MAX_AXES];
    size_t axis_count;
    struct seed_list seeds; /* with none, each run has its fabric's own */

    /* None is 0: a file without variants has one, with no name. */
    uint32_t variant_count;
    uint32_t seed_count;
    uint32_t point_count;
    uint32_t run_count;
};

/* Runs that one result compares are numbered side by side, so that few reports wait in memory. */
struct run_place {
    uint32_t point;
    uint32_t seed_index;
    uint32_t variant;
    uint32_t row;
};

/* A run that is ready to start. */
struct opened_run {
    struct config *config;
    uint64_t fingerprint;
    struct fabric_spec *spec;
    struct simulation simulation;
};

/* `fallback_seeds` may be NULL. Close it also after a failure. */
bool plan_open(struct sweep_plan *plan, const char *path, const struct sweep_arguments *arguments,
               const char *fallback_seeds, struct error *error);
void plan_close(struct sweep_plan *plan);

/* Runs count from 0 here, and from 1 wherever a user sees them. */
struct run_place plan_place(const struct sweep_plan *plan, uint32_t run);

/* NULL if the file has no variants. */
const char *plan_variant_name(const struct sweep_plan *plan, uint32_t variant);

/* Each axis's name, with its value at the point. */
json_t *plan_point_json(const struct sweep_plan *plan, uint32_t point);

/* "baseline, spines=4", or with no variants and axes the file's name. */
json_t *plan_row_label(const struct sweep_plan *plan, uint32_t row);

/* Puts "run 5 (baseline, spines=4, seed 2): " before the message. Returns false. */
bool plan_blame(const struct sweep_plan *plan, uint32_t run, struct error *error);

/* Fills in all but the simulation, which the caller opens. Close it also after a failure. */
bool plan_open_run(const struct sweep_plan *plan, uint32_t run, struct opened_run *opened,
                   const struct warning_sink *warnings, struct error *error);
void plan_close_run(struct opened_run *opened);

/* NULL unless the object has a text under that key. */
static inline const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}
