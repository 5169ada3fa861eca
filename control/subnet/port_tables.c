/* The attributes that hold a port's tables: P_Keys, the lanes of service levels, and arbitration.
 */
#include <stdlib.h>

#include "control/subnet/agents.h"

/* In the modifier of a Set of SLtoVLMappingTable. */
#define ALL_OUT_PORTS (UINT32_C(1) << 16)
#define ALL_IN_PORTS (UINT32_C(1) << 17)

enum {
    FIRST_LOW_BLOCK = 1,
    FIRST_HIGH_BLOCK = 3,
    LAST_ARBITRATION_BLOCK = 4,
};

uint16_t serve_pkeys(const struct request *request)
{
    const struct managed_node *node = request->node;
    struct managed_port *port = node_find_port(node, node->is_switch ? request->modifier >> 16 : 0);
    size_t first = (size_t)(request->modifier & 0xffff) * PKEYS_PER_BLOCK;

    if (!port || first >= node->pkey_capacity)
        return BAD_VALUE;
    for (size_t index = 0; index < PKEYS_PER_BLOCK; index++) {
        if (request->is_set)
            port->pkeys[first + index] = load_be16(request->data + 2 * index);
        else
            store_be16(request->data + 2 * index, port->pkeys[first + index]);
    }
    return 0;
}

static void set_map_for_all(struct managed_port *port, const uint8_t *lanes)
{
    free(port->lane_maps);
    port->lane_maps = NULL;
    memcpy(port->lane_of_level, lanes, SERVICE_LEVEL_COUNT);
}

/* False if memory runs out. */
static bool set_map(const struct managed_node *node, struct managed_port *port, unsigned in_port,
                    const uint8_t *lanes)
{
    if (!port->lane_maps) {
        if (memcmp(port->lane_of_level, lanes, SERVICE_LEVEL_COUNT) == 0)
            return true;
        port->lane_maps = malloc((node->port_count + 1U) * sizeof(*port->lane_maps));
        if (!port->lane_maps)
            return false;
        for (unsigned from = 0; from <= node->port_count; from++)
            memcpy(port->lane_maps[from], port->lane_of_level, SERVICE_LEVEL_COUNT);
    }
    memcpy(port->lane_maps[in_port], lanes, SERVICE_LEVEL_COUNT);
    /* A manager that writes the pairs one by one mostly ends with them all alike again. */
    if (memcmp(port->lane_maps, port->lane_maps + 1, node->port_count * sizeof(*port->lane_maps)) ==
        0)
        set_map_for_all(port, lanes);
    return true;
}

static uint16_t set_level_map(const struct request *request, uint32_t modifier)
{
    const struct managed_node *node = request->node;
    unsigned in_port = modifier >> 8 & 0xff;
    unsigned first = modifier & ALL_OUT_PORTS ? 1 : modifier & 0xff;
    unsigned last = modifier & ALL_OUT_PORTS ? node->port_count : first;
    uint8_t lanes[SERVICE_LEVEL_COUNT];

    if (last > node->port_count || (in_port > node->port_count && !(modifier & ALL_IN_PORTS)))
        return BAD_VALUE;
    for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++)
        lanes[level] = request->data[level / 2] >> (level % 2 ? 0 : 4) & 0xf;
    for (unsigned out_port = first; out_port <= last; out_port++) {
        if (modifier & ALL_IN_PORTS)
            set_map_for_all(&node->ports[out_port], lanes);
        else if (!set_map(node, &node->ports[out_port], in_port, lanes))
            return UMAD_STATUS_BUSY;
    }
    return 0;
}

uint16_t serve_level_map(const struct request *request)
{
    const struct managed_node *node = request->node;
    uint32_t modifier = node->is_switch ? request->modifier : ALL_IN_PORTS | 1;
    const struct managed_port *port = node_find_port(node, modifier & 0xff);
    unsigned in_port = modifier >> 8 & 0xff;

    if (request->is_set)
        return set_level_map(request, modifier);
    if (!port || in_port > node->port_count)
        return BAD_VALUE;

    const uint8_t *lanes = port->lane_maps ? port->lane_maps[in_port] : port->lane_of_level;

    for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++)
        request->data[level / 2] |= (uint8_t)(lanes[level] << (level % 2 ? 0 : 4));
    return 0;
}

static void set_arbitration(struct arbitration_params *table, size_t first, const uint8_t *data)
{
    for (size_t index = 0; index < ARBITRATION_ENTRIES_PER_BLOCK; index++) {
        struct arbitration_entry entry = {data[2 * index] & 0xf, data[2 * index + 1]};

        table->entries[first + index] =
            entry.lane == MANAGEMENT_LANE ? (struct arbitration_entry){0} : entry;
    }
    table->count = MAX_ARBITRATION_ENTRIES;
    while (table->count && !table->entries[table->count - 1].weight_blocks)
        table->count--;
}

uint16_t serve_arbitration(const struct request *request)
{
    const struct managed_node *node = request->node;
    struct managed_port *port =
        node_find_port(node, node->is_switch ? request->modifier & 0xff : 0);
    unsigned block = request->modifier >> 16;

    if (!port || block < FIRST_LOW_BLOCK || block > LAST_ARBITRATION_BLOCK)
        return BAD_VALUE;

    struct arbitration_params *table = block < FIRST_HIGH_BLOCK ? &port->low : &port->high;
    size_t first = block % 2 ? 0 : ARBITRATION_ENTRIES_PER_BLOCK;

    if (request->is_set)
        set_arbitration(table, first, request->data);
    for (size_t index = 0; index < ARBITRATION_ENTRIES_PER_BLOCK; index++) {
        request->data[2 * index] = table->entries[first + index].lane;
        request->data[2 * index + 1] = table->entries[first + index].weight_blocks;
    }
    return 0;
}
