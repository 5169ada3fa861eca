/*
 * The time axis that all of a page's charts share. It is even, but for long stretches in which
 * little happens: those are squeezed, so that they leave the room to the rest.
 */
#pragma once

#include "tools/sim/report/history.h"

#define PLOT_WIDTH 700 /* in the charts' own pixels */
#define MAX_SQUEEZES 64
#define MAX_STRETCHES (2 * MAX_SQUEEZES + 1)
#define MAX_COLUMNS (PLOT_WIDTH + MAX_STRETCHES)

/* Within one, time is even. */
struct stretch {
    uint64_t start_ns;
    uint64_t end_ns;
    int left;
    int right;
    bool is_squeezed;
};

struct axis {
    const struct history *history;
    size_t count;
    struct stretch stretches[MAX_STRETCHES];
};

/* The history has at least one slice, and must outlive the axis. */
void axis_lay_out(struct axis *axis, const struct history *history);

struct column {
    int left;
    int right;
    double length_ns;
    double value; /* NAN where a FOLD_LEAST has none */
};

struct columns {
    size_t count;
    struct column of[MAX_COLUMNS];
};

/* Cuts the axis into empty columns of about `width` pixels. */
void axis_cut(const struct axis *axis, int width, struct columns *columns);

/*
 * Adds a series, which may be NULL, to them. Each column gets the most or least of every slice
 * that it touches; or of a sum, its share by time.
 */
void axis_pour(const struct axis *axis, const struct series *series, struct columns *columns);
