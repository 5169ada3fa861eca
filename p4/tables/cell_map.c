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

struct claim {
    struct p4_range range;
    uint32_t record;
};

/* The narrower line wins, so that their order hardly matters; of two as wide, the later. */
static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    uint32_t a_width = a->range.last - a->range.first, b_width = b->range.last - b->range.first;

    if (a_width != b_width)
        return a_width < b_width ? -1 : 1;
    return (a->record < b->record) - (a->record > b->record);
}

/* Sets each cell once, however the ranges overlap. */
static void grant(struct p4_built *built, struct claim *claims, uint32_t count, uint32_t *skips)
{
    qsort(claims, count, sizeof(*claims), compare_claims);
    for (const struct claim *claim = claims; claim < claims + count; claim++)
        for (uint32_t cell = next_unset(skips, claim->range.first); cell <= claim->range.last;
             cell = next_unset(skips, cell)) {
            built->line_of_cell[cell] = claim->record + 1;
            skips[cell] = cell + 1;
        }
}

bool p4_cells_map(struct p4_built *built, const struct p4_entries *owner)
{
    const struct p4_entries *set = built->set;
    const struct p4_object *object = set->object;

    if (!set->count)
        return true;

    uint32_t *skips = calloc((size_t)object->size + 1, sizeof(*skips));
    struct claim *claims = calloc(set->count, sizeof(*claims));
    uint32_t count = 0;

    built->line_of_cell = calloc(object->size, sizeof(*built->line_of_cell));
    built->settings = calloc(set->count, sizeof(void *));

    bool has_memory = skips && claims && built->line_of_cell && built->settings;

    for (uint32_t record = 0; has_memory && record < set->count; record++) {
        built->settings[record] = p4_cell_setting_of(set, p4_record(set, record));
        claims[count].record = record;
        count += p4_cells_of_line(object, p4_record(set, record), owner, &claims[count].range);
    }
    if (has_memory)
        grant(built, claims, count, skips);
    free(skips);
    free(claims);
    return has_memory;
}
