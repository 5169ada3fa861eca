/*
 * Series of numbers over a run of any length, in bounded memory. The run is cut into slices, which
 * all series share. When there are too many, neighbors are joined: those in which little happened
 * first, so that a short burst in a long run keeps its detail.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_SLICES 1024
#define FINEST_STEP_NS 25

enum interest {
    INTEREST_IDLE, /* nothing changes, though packets may be held */
    INTEREST_CALM,
    INTEREST_CONGESTED,
};

/* Each starts where the one before ends, and the first at 0. The end is not part of it. */
struct slice {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t packets;
    enum interest interest;
};

/* How the values of two slices make one. */
enum fold {
    FOLD_SUM,
    FOLD_MOST,
    FOLD_LEAST,
};

#define NO_VALUE UINT64_MAX /* of FOLD_LEAST, where nothing was noted; the others have 0 there */

struct series {
    struct series *next;
    enum fold fold;
    uint64_t whole; /* the fold of all its values */
    uint64_t values[MAX_SLICES];
};

struct history {
    uint64_t step_ns;      /* slices within one multiple of this and the next are joined */
    uint64_t calm_step_ns; /* likewise, where neither is congested */
    struct series *series; /* a list */
    size_t count;
    struct slice slices[MAX_SLICES];
};

void history_init(struct history *history);
void history_release(struct history *history);

/* It is the history's, and holds nothing so far. NULL if memory runs out. */
struct series *history_add_series(struct history *history, enum fold fold);

/* Goes on to `end_ns`. What is noted next belongs to the time that this adds. */
void history_extend(struct history *history, uint64_t end_ns, enum interest interest,
                    uint64_t packets);
void history_note(const struct history *history, struct series *series, uint64_t value);

static inline uint64_t history_end_ns(const struct history *history)
{
    return history->count ? history->slices[history->count - 1].end_ns : 0;
}

uint64_t history_congested_ns(const struct history *history);

/* For a series that may be NULL. */
static inline uint64_t series_whole(const struct series *series)
{
    return series ? series->whole : 0;
}

uint64_t fold_values(enum fold fold, uint64_t a, uint64_t b);

static inline uint64_t fold_nothing(enum fold fold)
{
    return fold == FOLD_LEAST ? NO_VALUE : 0;
}
