/* What a comparison keeps of its runs. digest.c writes it, and comparison.c draws it. */
#pragma once

#include "tools/sim/fabric/page/comparison.h"
#include "tools/sim/report/plot.h"

#define MAX_COMPARED_VARIANTS 64
#define MAX_COMPARED_JOBS 8
#define MAX_DOTS 32
#define MAX_TOLD_RUNS 6

/* Of the runs that have the figure. */
struct sample {
    uint64_t count;
    double sum;
    double least;
    double most;
    double dots[MAX_DOTS]; /* the first */
};

static inline double sample_mean(const struct sample *sample)
{
    return sample->sum / (double)sample->count;
}

enum figure {
    FIGURE_COMPLETION_NS,
    FIGURE_ROUND_NS, /* the mean, of a job that has several */
    FIGURE_SLOWEST_BPS,
    FIGURE_FLOW_LEAST_NS, /* these four, and the next, are as in a struct range */
    FIGURE_FLOW_MEDIAN_NS,
    FIGURE_FLOW_P99_NS,
    FIGURE_FLOW_MOST_NS,
    FIGURE_LATENCY_LEAST_NS, /* which no report has, so the median stands for it */
    FIGURE_LATENCY_MEDIAN_NS,
    FIGURE_LATENCY_P99_NS,
    FIGURE_LATENCY_MOST_NS,
    FIGURE_COUNT,
};

struct job_digest {
    uint64_t run_count;
    uint64_t unfinished_count;
    struct sample figures[FIGURE_COUNT];
    struct curve rates; /* of the first run */
};

struct variant_digest {
    char *name;
    uint64_t run_count;
    uint64_t finished_count;
    uint64_t dropped_packets;
    uint64_t pfc_sent;
    uint64_t peak_queue_bytes;
    struct job_digest jobs[MAX_COMPARED_JOBS];
};

/* Runs that went wrong in one way, of any variant. */
struct mishaps {
    uint64_t count;
    struct mishap {
        struct words variant;
        uint64_t seed;
        struct words what;
    } first[MAX_TOLD_RUNS];
};

struct comparison {
    uint64_t run_count;
    uint64_t undrawn_run_count; /* of variants past the most */
    bool has_more_jobs;
    bool has_pauses; /* a switch sent one, which on InfiniBand none does */
    struct mishaps unfinished;
    struct mishaps lossy;
    size_t job_count;
    struct job_name {
        char *text;
        bool is_in_background;
    } jobs[MAX_COMPARED_JOBS];
    size_t variant_count;
    struct variant_digest variants[MAX_COMPARED_VARIANTS];
};
