/* Plots on even or logarithmic scales, in SVG: curves that step, and rows of ranges or bars. */
#pragma once

#include "tools/sim/report/chart.h"

#define HUE_COUNT 6 /* and so the most curves in a plot */
#define MAX_CURVE_STEPS 175

enum quantity {
    QUANTITY_NS,
    QUANTITY_BPS,
    QUANTITY_PERCENT,
};

struct scale {
    enum quantity quantity;
    double low; /* 0 if it is even; any other makes it logarithmic */
    double high;
};

/* From 0, unless the values are so far apart that the least would be lost there. */
struct scale scale_for(enum quantity quantity, double least, double most);

/* Each `y` holds until the next `x`. */
struct curve {
    size_t count;
    struct point {
        double x;
        double y;
    } of[MAX_CURVE_STEPS + 1];
};

/* Of `count` rates, one for each interval. Where there are too many, neighbors share their mean. */
void curve_of_rates(struct curve *curve, size_t count, double interval_ns,
                    double (*rate_bps)(const void *context, size_t index), const void *context);

/* The percentage of the values, at least one, that each x is not below. It sorts them. */
void curve_of_shares(struct curve *curve, double *values, size_t count);

/* For qsort, of doubles. */
int lowest_first(const void *first, const void *second);

/* The furthest x and the highest y of it and `corner`. */
struct point curve_corner(const struct curve *curve, struct point corner);

/* Only plot.c uses the fields. */
struct plot {
    FILE *out;
    struct scale x;
    struct scale y;
    int height;
    size_t count;
    bool has_long_names;
    double free_x; /* where the next moment's label may be */
};

void plot_begin_curves(struct plot *plot, FILE *out, const char *title, const char *remark,
                       struct scale x, struct scale y);
void plot_curve(struct plot *plot, const struct curve *curve, unsigned hue, const char *name);
/* In order of x. */
void plot_moment(struct plot *plot, double x, const char *name);

struct rows_params {
    const char *title;
    const char *remark;
    struct scale x;
    size_t count;
    bool has_long_names; /* which stand above their rows, since they would not fit the margin */
};

struct range {
    double least;
    double median;
    double p99;
    double most;
};

#define RANGE_REMARK "the line spans all, and the box is from the median to p99"

void plot_begin_rows(struct plot *plot, FILE *out, const struct rows_params *params);
/* Starts a row, which the next two draw in. */
void plot_row(struct plot *plot, const char *name, const char *value);
void plot_range(struct plot *plot, unsigned hue, const struct range *range);
void plot_bar(struct plot *plot, unsigned hue, double value, const double *dots, size_t dot_count);

void plot_end(struct plot *plot);
