/* Aligned text tables, made from JSON by a list of columns. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include <jansson.h>

#define CELL_BYTES 160
#define MAX_COLUMNS 16

/* How a value is written over the "-" that stands for null and missing ones. */
struct cell_type {
    void (*write)(const json_t *value, char text[CELL_BYTES]);
    bool align_right;
};

extern const struct cell_type as_text, as_count, as_bytes, as_speed, as_time_ns, as_time_ms,
    as_percent, as_yes_no;
extern const struct cell_type as_list; /* of strings; a long one is cut, and says so */

enum column_flag {
    /* In a table that has such columns, a row is idle if they are all zero, false or null. */
    COLUMN_ACTIVITY = 1 << 0,
    /* Idle itself if it is zero, false or null in every row. */
    COLUMN_OPTIONAL = 1 << 1,
    /* Shown if any row has it, whatever its value. */
    COLUMN_IF_PRESENT = 1 << 2,
};

#define FIELD_KEY "@" /* the key under which an object holds the row, or the row's parent */
#define FIELD_ROW "." /* the row itself */

struct column {
    const char *heading;
    const char *field; /* of the row, or else of the nearest object around it */
    const struct cell_type *type;
    unsigned flags;
};

struct table_spec {
    const char *title;   /* may be NULL */
    const char *rows[5]; /* keys that lead to the rows; "*" is each member or element */
    const char *if_none; /* stands in for a table without rows; may be NULL */
    size_t latest_rows;  /* if not 0, all but so many at an array's end are idle */
    size_t first_rows;   /* if not 0, all rows after so many are idle, and are counted under it */
    struct column columns[MAX_COLUMNS];
};

/* Keeps only the text of its cells, so it may take more rows than would fit in memory as JSON. */
struct table;

/* With `all`, idle rows and columns are shown too. These two fail only for want of memory. */
struct table *table_create(const struct table_spec *spec, bool all);
bool table_add_rows(struct table *table, const json_t *root);

/* Sets `*started` if it prints anything, and begins with a blank line if that was set already. */
void table_print(const struct table *table, bool *started, FILE *out);
void table_destroy(struct table *table);
