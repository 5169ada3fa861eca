#include "control/subnet/manager/forwarding.h"

#include <stdlib.h>
#include <string.h>

/* Before they are packed, the old groups and the new lie side by side. */
#define MAX_UNPACKED_GROUPS (2 * MAX_PORT_GROUPS)

/* `array` points to a pointer, which stays as it was after a failure. */
static bool grow(void *array, size_t count, size_t new_count, size_t size, int fill)
{
    char *items;

    memcpy(&items, array, sizeof(items));
    items = reallocarray(items, new_count, size);
    if (!items)
        return false;
    memset(items + count * size, fill, (new_count - count) * size);
    memcpy(array, &items, sizeof(items));
    return true;
}

bool forwarding_reserve(struct forwarding *table, uint16_t top_lid, struct error *error)
{
    uint32_t old = table->lid_count, count = (top_lid / LIDS_PER_BLOCK + 1U) * LIDS_PER_BLOCK;

    if (count <= old)
        return true;
    if (!grow(&table->ports, old, count, sizeof(*table->ports), NO_ROUTE) ||
        !grow(&table->groups, old, count, sizeof(*table->groups), 0) ||
        !grow(&table->port_blocks, old / LIDS_PER_BLOCK, count / LIDS_PER_BLOCK, sizeof(digest_t),
              0) ||
        !grow(&table->group_blocks, old / GROUPS_PER_BLOCK, count / GROUPS_PER_BLOCK,
              sizeof(digest_t), 0))
        return FAIL_NO_MEMORY(error);
    table->lid_count = count;
    return true;
}

bool forwarding_find_group(struct forwarding *table, const struct port_mask *mask, uint16_t *group,
                           struct error *error)
{
    *group = 0;
    for (uint32_t index = 0; index < table->mask_count; index++) {
        if (memcmp(&table->masks[index], mask, sizeof(*mask)) == 0) {
            *group = (uint16_t)(index + 1);
            return true;
        }
    }
    if (table->mask_count == MAX_UNPACKED_GROUPS)
        return true;
    if (table->mask_count == table->mask_capacity) {
        uint32_t old = table->mask_capacity, capacity = 2 * old + 4;

        if (!grow(&table->masks, old, capacity, sizeof(*table->masks), 0) ||
            !grow(&table->mask_digests, old, capacity, sizeof(digest_t), 0))
            return FAIL_NO_MEMORY(error);
        table->mask_capacity = capacity;
    }
    table->masks[table->mask_count++] = *mask;
    *group = (uint16_t)table->mask_count;
    return true;
}

void forwarding_pack_groups(struct forwarding *table, uint32_t old_count)
{
    uint16_t places[MAX_UNPACKED_GROUPS + 1] = {0}; /* by group; 0 for one that is not used */
    uint32_t vacancy = 1, count = 0;

    for (uint32_t lid = 0; lid < table->lid_count; lid++)
        places[table->groups[lid]] = table->groups[lid];
    for (uint32_t group = 1; group <= table->mask_count; group++) {
        if (!places[group])
            continue;
        while (vacancy < group && places[vacancy] == vacancy)
            vacancy++;
        if (group > old_count && vacancy < group) {
            table->masks[vacancy - 1] = table->masks[group - 1];
            places[group] = (uint16_t)vacancy++;
        }
        if (places[group] > MAX_PORT_GROUPS)
            places[group] = 0;
        if (places[group] > count)
            count = places[group];
    }
    for (uint32_t lid = 0; lid < table->lid_count; lid++)
        table->groups[lid] = places[table->groups[lid]];
    table->mask_count = count;
}
