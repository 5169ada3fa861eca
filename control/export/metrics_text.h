/* Writes families of metrics from tables that say where in a structure each value is. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "pipeline/snapshot.h"

/* How a value is stored. It is written in base units. */
enum metric_form {
    AS_U64,
    AS_U32,
    AS_FLAG,
    AS_NS,
    AS_PS,
    AS_BITS,        /* 64 bits, written as bytes */
    AS_WORDS,       /* 64 bits, of four bytes each */
    AS_BLOCKS,      /* 32 bits, of BLOCK_BYTES each */
    AS_LONG_BLOCKS, /* 64 bits, likewise */
    AS_CELLS,       /* of an amount_t */
    AS_DESCRIPTORS, /* likewise */
};

/* A counter if its name ends in _total, and else a gauge. A table ends with one that has no name.
 */
struct metric_family {
    const char *name; /* after "sluice_" */
    enum metric_form form;
    size_t offset;
    const char *help;
};

/* The label sets that the families of one table share, each with the structure that it names. */
struct metrics_writer {
    FILE *out;
    uint32_t cell_bytes;
    bool has_failed;
    struct metric_row {
        char *labels;
        const void *values;
    } * rows;
    size_t row_count;
    size_t row_room;
};

/* `labels` is names and values in turn, and ends with NULL. A value may be any text. */
void metrics_add_row(struct metrics_writer *writer, const void *values, const char *const *labels);
#define ADD_ROW(writer, values, ...) \
    metrics_add_row(writer, values, (const char *const[]){__VA_ARGS__, NULL})

/* Each writes the rows that have been added, or nothing if there are none. */
void metrics_write_families(struct metrics_writer *writer, const struct metric_family *families);
/* Of a struct histogram, in AS_PS or AS_U64, with a bucket for each of these powers of two. */
void metrics_write_histogram(struct metrics_writer *writer, const struct metric_family *family,
                             unsigned first_log2, unsigned last_log2);

void metrics_clear_rows(struct metrics_writer *writer);
/* metrics_write_families, and then that. */
void metrics_flush(struct metrics_writer *writer, const struct metric_family *families);

/* The number of a queue, lane, group or priority as text. */
const char *class_label(unsigned number);

/* The families that only one mode has. */
void metrics_write_ethernet(struct metrics_writer *writer, const struct snapshot *snapshot);
void metrics_write_infiniband(struct metrics_writer *writer, const struct snapshot *snapshot);
