/* Gives out LIDs, and takes from no node the one that it is using unless another has it too. */
#include <stdlib.h>

#include "control/subnet/manager/map.h"

/* In order of strength. */
enum claim {
    CLAIM_GIVEN_AND_HELD,
    CLAIM_HELD,
    CLAIM_GIVEN, /* to a node that has since lost it */
    CLAIM_COUNT,
};

struct ledger {
    bool is_taken[FIRST_MULTICAST_LID];
    bool is_reserved[FIRST_MULTICAST_LID]; /* for a node that has gone */
    uint16_t lids[];                       /* of the present nodes, in their order */
};

static uint32_t claimed_lid(const struct map_node *node, enum claim claim)
{
    uint32_t held = node->ports[0].is_read ? port_field(&node->ports[0], IB_PORT_LID_F) : 0;

    if (claim == CLAIM_GIVEN_AND_HELD)
        return held == node->lid ? held : 0;
    return claim == CLAIM_HELD ? held : node->lid;
}

static void give_free_lids(struct ledger *ledger, uint32_t count, bool spares_reserved)
{
    uint32_t lid = 1;

    for (uint32_t at = 0; at < count; at++) {
        if (ledger->lids[at])
            continue;
        while (lid < FIRST_MULTICAST_LID &&
               (ledger->is_taken[lid] || (spares_reserved && ledger->is_reserved[lid])))
            lid++;
        if (lid == FIRST_MULTICAST_LID)
            return;
        ledger->is_taken[lid] = true;
        ledger->lids[at] = (uint16_t)lid;
    }
}

static void assign(struct subnet_map *map, const uint32_t *order, uint32_t count,
                   struct ledger *ledger)
{
    for (enum claim claim = 0; claim < CLAIM_COUNT; claim++) {
        for (uint32_t at = 0; at < count; at++) {
            uint32_t lid = claimed_lid(&map->nodes[order[at]], claim);

            if (ledger->lids[at] || !lid || lid >= FIRST_MULTICAST_LID || ledger->is_taken[lid])
                continue;
            ledger->is_taken[lid] = true;
            ledger->lids[at] = (uint16_t)lid;
        }
    }
    for (uint32_t index = 0; index < map->count; index++)
        ledger->is_reserved[map->nodes[index].lid] |= !map->nodes[index].is_present;
    give_free_lids(ledger, count, true);
    give_free_lids(ledger, count, false);
    for (uint32_t index = 0; index < map->count; index++)
        if (ledger->is_taken[map->nodes[index].lid])
            map->nodes[index].lid = 0;
    for (uint32_t at = 0; at < count; at++) {
        map->nodes[order[at]].lid = ledger->lids[at];
        if (ledger->lids[at] > map->top_lid)
            map->top_lid = ledger->lids[at];
    }
}

bool map_assign_lids(struct subnet_map *map, struct error *error)
{
    uint32_t count;
    uint32_t *order = map_sort(map, &count, error);
    struct ledger *ledger = calloc(1, sizeof(*ledger) + count * sizeof(*ledger->lids));
    bool ok = (order && ledger) || FAIL_NO_MEMORY(error);

    if (ok)
        assign(map, order, count, ledger);
    free(order);
    free(ledger);
    return ok;
}
