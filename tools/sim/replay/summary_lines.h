/* The kinds of line that summaries are made of. */
#pragma once

#include <stdio.h>

#include "pipeline/snapshot.h"

#define LABEL "%-10s"

/* A uint64_t in each element of an array that has one for every port. */
struct counter {
    const uint64_t *first;
    size_t stride_bytes;
};

#define COUNTER_IN(array, field) ((struct counter){&(array)->field, sizeof(*(array))})
#define PORT_COUNTER(snapshot, field) COUNTER_IN((snapshot)->ports, counters.field)

uint64_t counter_at(struct counter counter, uint32_t port);
uint64_t counter_sum(const struct snapshot *snapshot, struct counter counter);

/* "frame" or "packet", as the mode has it, in the singular or the plural. */
const char *summary_noun(const struct snapshot *snapshot, uint64_t count);

/* Ends the line with " on swp1, swp2", or with on how many ports the counter is not 0. */
void summary_ports(const struct snapshot *snapshot, struct counter counter, FILE *out);

/* "LABEL 3 frames WHAT", unless there are none. The second adds the ports. */
void summary_total(const struct snapshot *snapshot, const char *label, uint64_t packets,
                   const char *what, FILE *out);
void summary_count(const struct snapshot *snapshot, const char *label, struct counter counter,
                   const char *what, FILE *out);
