/* Routes that the manager is given, and does not work out. */
#include <string.h>

#include "control/subnet/manager/forwarding.h"
#include "control/subnet/manager/state.h"

void manager_give_tables(struct manager *manager, const struct given_tables *tables)
{
    manager->given = *tables;
}

bool copy_given_tables(struct manager *manager, struct error *error)
{
    struct subnet_map *map = &manager->map;

    manager->routing = (struct routing_outcome){.engine = ENGINE_TABLES};
    if (manager->given.top_lid > map->top_lid)
        map->top_lid = manager->given.top_lid;
    for (struct map_node *node = map->nodes; node < map->nodes + map->count; node++) {
        if (!node->is_present || !node->is_switch)
            continue;
        if (!forwarding_reserve(&node->table, map->top_lid, error))
            return false;
        memset(node->table.ports, NO_ROUTE, node->table.lid_count);
        manager->given.fill(manager->given.context, node->guid, node->table.ports, map->top_lid);
    }
    return true;
}
