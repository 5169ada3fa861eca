/*
 * Follows one packet through a pipeline. It only watches the real stages: it looks things up before
 * the packet goes in, compares the books afterwards, and stands between the pipeline and its driver
 * until the packet is gone. So it changes no result, and costs nothing while there is no tracer.
 */
#pragma once

#include "pipeline/snapshot.h"

#define TRACE_STEPS 128
#define TRACE_OUTCOMES 64
#define TRACE_TEXT_BYTES 320

struct trace_step {
    const char *stage;
    char text[TRACE_TEXT_BYTES];
};

enum trace_fate {
    TRACE_SENT,
    TRACE_DROPPED,
    TRACE_CONSUMED,
    TRACE_QUEUED, /* when the trace ended */
};

/* What became of the packet, or of one copy. */
struct trace_outcome {
    enum trace_fate fate;
    char port[NAME_BYTES]; /* or empty */
    uint8_t queue;         /* or lane, if it was sent or queued */
    bool is_marked;
    uint64_t after_ps; /* from its arrival */
    char reason[DROP_NAME_BYTES];
    const char *advice;
};

struct trace {
    bool has_packet;
    bool is_over;
    uint32_t omitted; /* steps and outcomes that found no room */
    unsigned step_count;
    unsigned outcome_count;
    struct trace_step steps[TRACE_STEPS];
    struct trace_outcome outcomes[TRACE_OUTCOMES];
};

/* Which packet to follow. */
struct trace_target {
    char port[NAME_BYTES];
    bool (*fits)(const void *filter, const struct packet *packet); /* NULL for any */
    const void *filter;
    uint64_t skipped_packets; /* that fit, and are let by first */
    uint64_t patience_ps;     /* after which it stops waiting for one; 0 for never */
};

/* Whoever may call its pipeline may call it. A pipeline has one at a time. */
struct tracer;

struct tracer *tracer_create(const struct trace_target *target);
void tracer_attach(struct tracer *tracer, struct pipeline *pipeline);

/* Ends the trace where it stands. Needed before the pipeline is destroyed; harmless twice. */
void tracer_detach(struct tracer *tracer);

const struct trace *tracer_trace(const struct tracer *tracer);

/* Takes NULL. */
void tracer_free(struct tracer *tracer);

/* For pipeline_receive, while a tracer waits for its packet. */
void tracer_receive(struct pipeline *pipeline, struct packet **packets, unsigned count);
