#include <stdlib.h>

#include "p4/tables/built.h"

bool p4_cells_of_line(const struct p4_object *object, const struct p4_entry *line,
                      const struct p4_entries *owner, struct p4_range *range)
{
    const struct p4_cell_key *key = p4_cell_key_of(line);

    if (key->kind == P4_CELLS_BY_INDEX) {
        *range = key->range;
        return true;
    }
    if (key->kind != P4_CELLS_BY_KEY || !owner)
        return false;

    const struct p4_entry *entry =
        p4_set_probe(owner, p4_owner_key_of(line), owner->layout.identity_words);

    if (!entry || entry->id >= object->size)
        return false;
    *range = (struct p4_range){entry->id, entry->id};
    return true;
}

/* `skips` leads from a cell that is set towards the next that is not; 0 marks one that is not. */
static uint32_t next_unset(uint32_t *skips, uint32_t cell)
{
    uint32_t found = cell;

    while (skips[found])
        found = skips[found];
    for (uint32_t next; cell != found; cell = next) {
        next = skips[cell];
        skips[cell] = found;
    }
    return found;
}

/* The later line wins. Going backward sets each cell once, however the ranges overlap. */
bool p4_cells_map(struct p4_built *built, const struct p4_entries *owner)
{
    const struct p4_entries *set = built->set;
    const struct p4_object *object = set->object;

    if (!set->count)
        return true;

    uint32_t *skips = calloc((size_t)object->size + 1, sizeof(*skips));

    built->line_of_cell = calloc(object->size, sizeof(*built->line_of_cell));
    built->settings = calloc(set->count, sizeof(void *));
    if (!skips || !built->line_of_cell || !built->settings) {
        free(skips);
        return false;
    }
    for (uint32_t record = set->count; record--;) {
        struct p4_range range;

        built->settings[record] = p4_cell_setting_of(set, p4_record(set, record));
        if (!p4_cells_of_line(object, p4_record(set, record), owner, &range))
            continue;
        for (uint32_t cell = next_unset(skips, range.first); cell <= range.last;
             cell = next_unset(skips, cell)) {
            built->line_of_cell[cell] = record + 1;
            skips[cell] = cell + 1;
        }
    }
    free(skips);
    return true;
}
