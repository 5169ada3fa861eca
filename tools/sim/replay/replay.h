/* Runs captures through one switch in virtual time, and writes what it sends and drops. */
#pragma once

#include <jansson.h>

#include "control/events/fault.h"
#include "control/events/log.h"
#include "pipeline/snapshot.h"
#include "pipeline/trace/trace.h"
#include "tools/sim/capture/track.h"
#include "tools/sim/report/recording.h"

struct replay_input {
    uint16_t port;
    struct source *source;
    const struct treatment *treatment; /* or NULL */
    struct cleanup *cleanup;           /* likewise */
};

struct replay_params {
    const struct plan *plan;
    const char *const *port_names;
    const struct replay_input *inputs; /* one or more, in any order */
    size_t input_count;
    bool obeys_flow_control;
    unsigned burst_packets; /* 1 to BURST_PACKETS; changes the speed and nothing else */
    const char *folder;     /* exists, and holds none of the captures to be written */
    unsigned snapshot_parts;
    const struct fault *faults; /* timed from the first frame; every storm has an end */
    size_t fault_count;
    struct recording *recording; /* a new one, which the run fills and finishes; or NULL */
    struct tracer *tracer;       /* likewise */
};

struct sender_result {
    bool exists;
    uint64_t credit_wait_ns; /* with its wire idle, before packets that it did send */
    uint64_t unsent_packets; /* that never got credit */
};

/* Times count from 1970. */
struct replay_result {
    struct snapshot *snapshot;
    struct wjh_log *log;
    struct sender_result *senders; /* by port, in the InfiniBand mode; else NULL */
    json_t *program;               /* the report of the P4 program, or NULL */
    uint64_t start_ns;             /* the earliest input's first timestamp */
    uint64_t latest_start_ns;      /* of the port whose input starts last */
    uint64_t end_ns;               /* when the last frame arrived or began to leave */
};

bool replay_run(const struct replay_params *params, struct replay_result *result,
                struct error *error);

/* The result of a switch that has been sent nothing, and has no senders. It writes no file. */
bool replay_idle(const struct plan *plan, unsigned snapshot_parts, struct replay_result *result,
                 struct error *error);

void replay_result_free(struct replay_result *result);
