/*
 * What one switch did over time. It stops the pipeline at the end of each step in which something
 * happens, and reads it there. That changes nothing that the pipeline does.
 */
#pragma once

#include "pipeline/telemetry/probe.h"
#include "tools/sim/moment.h"
#include "tools/sim/report/history.h"
#include "tools/sim/report/incidents.h"

#define MEASURE_DROPS PROBE_MEASURE_COUNT /* the subject is the cause */
#define MEASURE_COUNT (MEASURE_DROPS + 1)

/* The pipeline's thread writes it, and anyone may read it once it is finished. */
struct recording {
    const struct switch_params *params;
    struct history history;
    struct incidents incidents;
    struct series **series[MEASURE_COUNT]; /* by subject; NULL where all is 0 */
    uint32_t subject_counts[MEASURE_COUNT];

    struct probe *probe;
    moment_t now;           /* from the start of the run, as is the next */
    moment_t due;           /* when the open step ends */
    uint64_t calm_readings; /* since a queue was last congested */
    uint64_t new_drops[CAUSE_COUNT];
    bool has_new_drops;
    bool lacks_memory;
};

/* `params` must outlive it. */
struct recording *recording_create(const struct switch_params *params, struct error *error);
void recording_free(struct recording *recording);

/*
 * Must come before each time that the pipeline is given, a packet's arrival included. It may
 * advance the pipeline to earlier times. `elapsed` counts from the pipeline's time 0.
 */
void recording_reach(struct recording *recording, struct pipeline *pipeline, moment_t elapsed);

/* For the driver's callbacks. */
void recording_note_drop(struct recording *recording, const struct drop_record *record);
void recording_note_notice(struct recording *recording, const struct notice *notice);

/* Must come before any snapshot, whose watermarks are wrong until then. */
bool recording_finish(struct recording *recording, struct pipeline *pipeline, struct error *error);
