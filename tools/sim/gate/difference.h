/* Compares a frame with a golden one, field by field. */
#pragma once

#include <stdio.h>

#include "pipeline/base/error.h"
#include "tools/sim/gate/fields.h"

#define ANY_DIFFERENCE UINT64_MAX

/* All zeros asks for every bit and every nanosecond. */
struct leniency {
    uint64_t tolerances[MAX_FIELDS]; /* as `fields`; the time's is in nanoseconds */
    bool skips_flow_control; /* pause frames and credit updates, as if they were not there */
};

/* A list such as "time,ip.ttl,udp". The errors hold the cause alone. */
bool leniency_ignore(struct leniency *leniency, const char *list, struct error *error);
/* A list such as "100ns" or "time=100ns,flow_control.fccl=16". */
bool leniency_tolerate(struct leniency *leniency, const char *list, struct error *error);

bool frame_is_flow_control(const struct capture_frame *frame, enum capture_kind kind);

/*
 * Whether the bytes differ, as far as the golden frame stores them. If so, it writes a line for
 * each of the first fields to `out`, unless that is NULL. Checksums count only where all else is
 * the same, as they follow from the rest.
 */
bool frames_differ(const struct capture_frame *actual, const struct capture_frame *golden,
                   enum capture_kind kind, const struct leniency *leniency, FILE *out);

/* "4154 bytes, ip.source 10.0.1.2, ..., bth.psn 7" */
void frame_describe(const struct capture_frame *frame, enum capture_kind kind, FILE *out);
