#include "control/subnet/manager/map.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/labels.h"
#include "pipeline/base/random.h"

static uint32_t hash_of(uint64_t guid)
{
    return (uint32_t)hash_mix(guid, 0);
}

uint32_t map_find(const struct subnet_map *map, uint64_t guid)
{
    uint32_t cursor = 0, index;

    while ((index = hash_index_next(&map->by_guid, hash_of(guid), &cursor)) != NO_ITEM)
        if (map->nodes[index].guid == guid)
            break;
    return index;
}

static bool add_node(struct subnet_map *map, uint64_t guid, struct error *error)
{
    if (!GROW(map->nodes, map->count, map->capacity, error) ||
        !hash_index_add(&map->by_guid, hash_of(guid), map->count, error))
        return false;
    map->nodes[map->count++] = (struct map_node){.guid = guid};
    return true;
}

static bool make_ports(struct map_node *node, uint8_t last_port, struct error *error)
{
    struct map_port *ports = calloc(last_port + 1U, sizeof(*ports));

    if (!ports)
        return FAIL_NO_MEMORY(error);
    for (unsigned port = 0; port <= last_port; port++)
        ports[port].peer = ports[port].routed_peer = NO_ITEM;
    free(node->ports);
    node->ports = ports;
    node->last_port = last_port;
    map_distrust(node);
    return true;
}

bool map_meet(struct subnet_map *map, uint64_t guid, bool is_switch, uint8_t last_port,
              uint32_t *index, struct error *error)
{
    *index = map_find(map, guid);
    if (*index == NO_ITEM) {
        *index = map->count;
        if (!add_node(map, guid, error))
            return false;
    }

    struct map_node *node = &map->nodes[*index];

    if ((!node->ports || node->last_port != last_port) && !make_ports(node, last_port, error))
        return false;
    node->is_switch = is_switch;
    node->is_present = true;
    return true;
}

void map_join(struct subnet_map *map, uint32_t one, uint8_t one_port, uint32_t other,
              uint8_t other_port)
{
    map->nodes[one].ports[one_port].peer = other;
    map->nodes[one].ports[one_port].peer_port = other_port;
    map->nodes[other].ports[other_port].peer = one;
    map->nodes[other].ports[other_port].peer_port = one_port;
}

void map_start_sweep(struct subnet_map *map)
{
    for (struct map_node *node = map->nodes; node < map->nodes + map->count; node++) {
        /* Another manager may have had it while it was away. */
        if (!node->is_present)
            map_distrust(node);
        node->is_present = node->has_failed = node->has_switch_info = node->has_manager = false;
        for (unsigned port = 0; node->ports && port <= node->last_port; port++) {
            node->ports[port].peer = NO_ITEM;
            node->ports[port].is_read = false;
        }
    }
}

void map_distrust(struct map_node *node)
{
    struct forwarding *table = &node->table;

    for (unsigned port = 0; node->ports && port <= node->last_port; port++)
        node->ports[port].pkeys = node->ports[port].lanes = 0;
    for (uint32_t block = 0; block < table->lid_count / LIDS_PER_BLOCK; block++)
        table->port_blocks[block] = 0;
    for (uint32_t mask = 0; mask < table->mask_capacity; mask++)
        table->mask_digests[mask] = 0;
}

static int compare_nodes(const void *a, const void *b, void *nodes)
{
    const struct map_node *first = (struct map_node *)nodes + *(const uint32_t *)a;
    const struct map_node *second = (struct map_node *)nodes + *(const uint32_t *)b;

    if (first->is_switch != second->is_switch)
        return first->is_switch - second->is_switch;
    return (first->guid > second->guid) - (first->guid < second->guid);
}

uint32_t *map_sort(const struct subnet_map *map, uint32_t *count, struct error *error)
{
    uint32_t *order = calloc(map->count + 1, sizeof(*order));

    *count = 0;
    if (!order) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    for (uint32_t index = 0; index < map->count; index++)
        if (map->nodes[index].is_present)
            order[(*count)++] = index;
    qsort_r(order, *count, sizeof(*order), compare_nodes, map->nodes);
    return order;
}

void map_clear(struct subnet_map *map)
{
    for (struct map_node *node = map->nodes; node < map->nodes + map->count; node++) {
        free(node->ports);
        free(node->table.ports);
        free(node->table.groups);
        free(node->table.masks);
        free(node->table.port_blocks);
        free(node->table.group_blocks);
        free(node->table.mask_digests);
    }
    free(map->nodes);
    hash_index_free(&map->by_guid);
    *map = (struct subnet_map){0};
}
