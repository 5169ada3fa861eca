/*
 * Charts over time, in SVG. A `style` is a class of the style sheet that gives a colour: depth,
 * limit, mark, pause, load or drop.
 */
#pragma once

#include "tools/sim/report/axis.h"
#include "tools/sim/report/html.h"

#define LEFT_MARGIN 150
#define RIGHT_MARGIN 150
#define TOP_MARGIN 14
#define BOTTOM_MARGIN 24
#define LABEL_GAP 8
#define LABEL_HEIGHT 14
#define NAME_CHARACTERS 21 /* that fit in a margin */

/* Opens a figure and its SVG, which has margins around PLOT_WIDTH by `height`. */
void figure_begin(FILE *out, const char *title, const char *remark, int height);

#define MAX_CHART_LABELS 8

/* Levels in bytes. Only chart.c uses the fields. */
struct chart {
    FILE *out;
    const struct axis *axis;
    double top;
    size_t label_count;
    struct chart_label {
        double y;
        const char *style;
        struct words words;
    } labels[MAX_CHART_LABELS];
};

/* It reaches at least `most`. What is drawn above its top is left out, and only labelled. */
void chart_begin(struct chart *chart, FILE *out, const struct axis *axis, const char *title,
                 const char *remark, uint64_t most);
/* Each label is followed by a value: an area's highest, or a line's lowest. */
void chart_area(struct chart *chart, const struct series *series, const char *style,
                const char *label);
void chart_line(struct chart *chart, const struct series *series, const char *style,
                const char *label);
void chart_level(struct chart *chart, uint64_t bytes, const char *style, const char *label);
void chart_band(struct chart *chart, uint64_t from_bytes, uint64_t to_bytes, const char *style);
void chart_end(struct chart *chart);

/* Rows of bars, one under another. Only chart.c uses the fields. */
struct strips {
    FILE *out;
    const struct axis *axis;
    size_t count;
};

void strips_begin(struct strips *strips, FILE *out, const struct axis *axis, const char *title,
                  const char *remark, size_t row_count);
/* A bar is full at `full`. However little a column holds, it shows. */
void strips_add(struct strips *strips, const struct columns *columns, double full,
                const char *style, const char *name, const char *total);
void strips_end(struct strips *strips);

/* Turns sums into sums for each nanosecond, and returns the highest. */
double columns_to_rates(struct columns *columns);
