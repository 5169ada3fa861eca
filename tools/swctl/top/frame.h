/* What `swctl top` shows of one interval: tables made from the reports at its two ends. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include <jansson.h>

#define TOP_COLUMNS 14
#define TOP_CELL_BYTES 64

/* X(identifier, name, the key that chooses it) */
#define TOP_SORTS(X)           \
    X(NAME, "name", 'n')       \
    X(RX, "rx", 'r')           \
    X(TX, "tx", 't')           \
    X(DROPS, "drops", 'd')     \
    X(MARKS, "marks", 'm')     \
    X(DEPTH, "depth", 'e')     \
    X(LATENCY, "latency", 'l') \
    X(PAUSE, "pause", 'p')

enum top_sort {
#define X(identifier, name, key) SORT_##identifier,
    TOP_SORTS(X)
#undef X
    SORT_COUNT,
};

struct top_column {
    const char *title; /* NULL past the last */
    unsigned rank;     /* the highest is the first to go from a narrow screen */
    bool is_text;
};

struct top_row {
    char cells[TOP_COLUMNS][TOP_CELL_BYTES];
    unsigned cell_count;
    double keys[SORT_COUNT]; /* the greatest first; SORT_NAME's settles ties */
    size_t place;            /* and then this */
};

struct top_table {
    const struct top_column *columns;
    size_t most_rows; /* to show; 0 for all */
    struct top_row *rows;
    size_t row_count;
    size_t row_room;
};

enum top_table_id {
    TOP_PORTS,
    TOP_QUEUES,
    TOP_PAUSES,
    TOP_DROPS,
    TOP_FLOWS,
    TOP_TABLE_COUNT,
};

#define TOP_LINE_BYTES 256

struct top_frame {
    char title[TOP_LINE_BYTES];
    char summary[TOP_LINE_BYTES]; /* or what is wrong */
    struct top_table tables[TOP_TABLE_COUNT];
};

/* Both are replies of one dataplane to "top". `frame` starts empty. False if memory runs out. */
bool top_frame_build(struct top_frame *frame, const json_t *before, const json_t *after);
/* Keeps only the title. */
void top_frame_clear(struct top_frame *frame);

struct top_screen {
    unsigned width; /* these two are 0 for plain text, which has no limit and no escapes */
    unsigned height;
    enum top_sort sort;
};

void top_frame_draw(struct top_frame *frame, const struct top_screen *screen, FILE *out);

/*
 * A quantile of what was counted between two lists of [limit, count], of which `before` may be
 * NULL. Negative if nothing was.
 */
double top_quantile(const json_t *before, const json_t *after, double share);
