/*
 * Reads and writes what a running program keeps, from the thread that calls p4_state_use. Workers
 * may go on meanwhile, though a cell that is written as one adds to it may keep the sum instead.
 */
#pragma once

#include "p4/tables/state.h"

/* From `first` to `last`, both included. */
struct p4_range {
    uint32_t first, last;
};

/*
 * Reads "7", "0-15", "*" (as is NULL), or for a direct object "match KEY", which is looked for in
 * `tables`. A refusal says which cells there are.
 */
bool p4_range_parse(const struct p4_tables *tables, const struct p4_object *object,
                    const char *text, struct p4_range *range, struct error *error);

/* Registers and counters. `values` gets one for each column. The cells are within the object. */
void p4_cell_read(const struct p4_state *state, const struct p4_object *object, uint32_t cell,
                  uint64_t values[2]);
/* Writes every column. */
void p4_cells_write(struct p4_state *state, const struct p4_object *object, struct p4_range range,
                    uint64_t value);
/*
 * A register or counter gets the value it started with. A meter keeps its rates, and gets full
 * buckets and no counts.
 */
void p4_cells_reset(struct p4_state *state, const struct p4_object *object, struct p4_range range);
/*
 * Moves range->first on to a cell that is not zero, or to a meter with rates or counts. False if
 * the range has none.
 */
bool p4_cells_next_used(const struct p4_state *state, const struct p4_object *object,
                        struct p4_range *range);

/* RFC 2698. A meter of packets counts each as one byte. */
struct p4_meter_rates {
    uint64_t committed_bytes_per_s, committed_burst_bytes;
    uint64_t peak_bytes_per_s, peak_burst_bytes;
};

struct p4_meter_reading {
    bool has_rates; /* without, every packet is green */
    struct p4_meter_rates rates;
    uint64_t packets[3], bytes[3]; /* green, yellow, red */
};

/* Rates are set by a meter's entries, which keeps them in the running configuration. */
void p4_meter_read(const struct p4_state *state, const struct p4_object *object, uint32_t cell,
                   struct p4_meter_reading *reading);

/* Of a table, learner or selector. A selector misses when the group has no members. */
struct p4_lookup_counts {
    uint64_t hits, misses;
    uint64_t learned, not_learned, forgotten, expired; /* not learned: the learner was full */
    uint32_t entries;
};

void p4_lookup_counts_read(struct p4_state *state, const struct p4_object *object, uint64_t now_ps,
                           struct p4_lookup_counts *counts);

/* As p4_entries_visit, for what a learner holds at this time. */
bool p4_learned_visit(struct p4_state *state, const struct p4_object *learner, uint64_t now_ps,
                      size_t skip, p4_entry_visitor *visitor, void *context);
/* Forgets all that it has learned. */
void p4_learned_clear(struct p4_state *state, const struct p4_object *learner);
