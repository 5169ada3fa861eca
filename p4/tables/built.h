/* What a struct p4_tables is made of. For p4/tables alone. */
#pragma once

#include "p4/tables/cell_lines.h"
#include "p4/tables/lookup.h"
#include "p4/tables/selector.h"

/* One object's entries and what is made of them, shared by all the tables in which it is the same.
 */
struct p4_built {
    struct p4_lookup lookup; /* of a table or learner */
    struct p4_groups groups; /* of a selector */
    /* Of a register, counter or meter with lines: for each cell, the record from 1 that sets it. */
    uint32_t *line_of_cell;
    const struct p4_cell_setting **settings; /* of each record, with its profile looked up */

    struct p4_entries *set;
    uint64_t digest[2]; /* of its sources */
    uint32_t user_count;
};

struct p4_tables {
    const struct p4_catalog *catalog;
    uint32_t object_count;
    uint32_t generation; /* one more than that of the tables they were built from */
    struct p4_built *objects[];
};

/* NULL if no line sets the cell. */
static inline const struct p4_cell_setting *p4_setting_at(const struct p4_built *built,
                                                          uint32_t cell)
{
    return built->line_of_cell && built->line_of_cell[cell]
               ? built->settings[built->line_of_cell[cell] - 1]
               : NULL;
}

/*
 * Works out which line sets each cell. `owner` is the owner's entries, if there is an owner. False
 * without memory.
 */
bool p4_cells_map(struct p4_built *built, const struct p4_entries *owner);

/* The cells that a line names. False for a profile, or a key that the owner does not have. */
bool p4_cells_of_line(const struct p4_object *object, const struct p4_entry *line,
                      const struct p4_entries *owner, struct p4_range *range);
