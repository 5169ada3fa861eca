/* The attributes that only a switch has: SwitchInfo, and its forwarding tables. */
#include <stdlib.h>

#include "control/subnet/agents.h"

#define MULTICAST_LIDS_PER_BLOCK 32
#define MULTICAST_BLOCK_MASK 0x1ff
#define MULTICAST_POSITION_SHIFT 28

_Static_assert(sizeof(struct port_group) == UMAD_LEN_SMP_DATA, "a group fills one MAD");

uint8_t node_route(const struct managed_node *node, uint16_t lid)
{
    const struct switch_tables *tables = node->tables;

    return lid && lid <= tables->top_lid && lid < tables->lid_count ? tables->port_of_lid[lid]
                                                                    : NO_ROUTE;
}

uint16_t serve_switch_info(const struct request *request)
{
    struct managed_node *node = request->node;
    struct switch_tables *tables = node->tables;
    uint8_t *data = request->data;
    bool is_refused = mad_field(data, IB_SW_LINEAR_FDB_TOP_F) >= UNICAST_CAPACITY;

    if (request->is_set && !is_refused) {
        tables->top_lid = (uint16_t)mad_field(data, IB_SW_LINEAR_FDB_TOP_F);
        tables->top_multicast_lid = (uint16_t)mad_field(data, IB_SW_MCAST_FDB_TOP_F);
        lifetime_set_code(&node->lifetime_ps, mad_field(data, IB_SW_LIFE_TIME_F));
        node->port_state_changed &= !mad_field(data, IB_SW_STATE_CHANGE_F);
    }
    memset(data, 0, UMAD_LEN_SMP_DATA);
    mad_set_field(data, 0, IB_SW_LINEAR_FDB_CAP_F, UNICAST_CAPACITY);
    mad_set_field(data, 0, IB_SW_MCAST_FDB_CAP_F, MULTICAST_CAPACITY);
    mad_set_field(data, 0, IB_SW_LINEAR_FDB_TOP_F, tables->top_lid);
    mad_set_field(data, 0, IB_SW_MCAST_FDB_TOP_F, tables->top_multicast_lid);
    mad_set_field(data, 0, IB_SW_LIFE_TIME_F, lifetime_code(node->lifetime_ps));
    mad_set_field(data, 0, IB_SW_STATE_CHANGE_F, node->port_state_changed);
    mad_set_field(data, 0, IB_SW_OPT_SLTOVL_MAPPING_F, 1);
    mad_set_field(data, 0, IB_SW_PARTITION_ENFORCE_CAP_F, node->pkey_capacity);
    mad_set_field(data, 0, IB_SW_PARTITION_ENF_INB_F, 1);
    mad_set_field(data, 0, IB_SW_PARTITION_ENF_OUTB_F, 1);
    return is_refused ? BAD_VALUE : 0;
}

static bool make_room_for_lid(struct switch_tables *tables, size_t lid)
{
    size_t old_count = tables->lid_count, count = old_count ? old_count : LIDS_PER_BLOCK;

    if (lid < old_count)
        return true;
    while (count <= lid)
        count *= 2;

    uint8_t *ports = realloc(tables->port_of_lid, count);

    if (!ports)
        return false;
    tables->port_of_lid = ports;

    uint16_t *groups = reallocarray(tables->group_of_lid, count, sizeof(*groups));

    if (!groups)
        return false;
    tables->group_of_lid = groups;
    memset(ports + old_count, NO_ROUTE, count - old_count);
    memset(groups + old_count, 0, (count - old_count) * sizeof(*groups));
    tables->lid_count = (uint32_t)count;
    return true;
}

uint16_t serve_linear_table(const struct request *request)
{
    struct switch_tables *tables = request->node->tables;
    size_t first = (size_t)request->modifier * LIDS_PER_BLOCK;

    if (first >= UNICAST_CAPACITY)
        return BAD_VALUE;
    if (request->is_set) {
        if (!make_room_for_lid(tables, first))
            return UMAD_STATUS_BUSY;
        memcpy(&tables->port_of_lid[first], request->data, LIDS_PER_BLOCK);
        memset(&tables->group_of_lid[first], 0, LIDS_PER_BLOCK * sizeof(*tables->group_of_lid));
    } else if (first < tables->lid_count) {
        memcpy(request->data, &tables->port_of_lid[first], LIDS_PER_BLOCK);
    } else {
        memset(request->data, NO_ROUTE, LIDS_PER_BLOCK);
    }
    return 0;
}

uint16_t serve_multicast_table(const struct request *request)
{
    struct switch_tables *tables = request->node->tables;
    size_t first = (size_t)(request->modifier & MULTICAST_BLOCK_MASK) * MULTICAST_LIDS_PER_BLOCK;
    unsigned position = request->modifier >> MULTICAST_POSITION_SHIFT;

    if (first >= MULTICAST_CAPACITY || position * PORTS_PER_MASK > request->node->port_count)
        return BAD_VALUE;
    for (size_t index = 0; index < MULTICAST_LIDS_PER_BLOCK; index++) {
        uint16_t mask = load_be16(request->data + 2 * index);

        if (mask && !tables->multicast) {
            tables->multicast = calloc(MULTICAST_CAPACITY, sizeof(*tables->multicast));
            if (!tables->multicast)
                return UMAD_STATUS_BUSY;
        }
        if (tables->multicast && request->is_set)
            tables->multicast[first + index][position] = mask;
        else if (tables->multicast)
            store_be16(request->data + 2 * index, tables->multicast[first + index][position]);
    }
    return 0;
}

static uint16_t set_port_group(struct switch_tables *tables, uint32_t number, const uint8_t *data)
{
    struct port_group group;

    memcpy(&group, data, sizeof(group));
    if ((group.balance != BALANCE_ADAPTIVE && group.balance != BALANCE_HASH) ||
        (group.eligible != ELIGIBLE_ALL && group.eligible != ELIGIBLE_MARKED))
        return BAD_VALUE;
    if (number >= tables->group_count) {
        size_t count = 2 * (size_t)number;
        struct port_group *groups = reallocarray(tables->groups, count, sizeof(*groups));

        if (!groups)
            return UMAD_STATUS_BUSY;
        memset(groups + tables->group_count, 0, (count - tables->group_count) * sizeof(*groups));
        tables->groups = groups;
        tables->group_count = (uint32_t)count;
    }
    tables->groups[number] = group;
    return 0;
}

uint16_t serve_port_group(const struct request *request)
{
    struct switch_tables *tables = request->node->tables;
    uint32_t number = request->modifier;

    if (!number || number > MAX_PORT_GROUPS)
        return BAD_VALUE;
    if (request->is_set)
        return set_port_group(tables, number, request->data);
    if (number < tables->group_count)
        memcpy(request->data, &tables->groups[number], UMAD_LEN_SMP_DATA);
    return 0;
}

uint16_t serve_group_table(const struct request *request)
{
    struct switch_tables *tables = request->node->tables;
    size_t first = (size_t)request->modifier * GROUPS_PER_BLOCK;

    if (first >= UNICAST_CAPACITY)
        return BAD_VALUE;
    for (size_t index = 0; index < GROUPS_PER_BLOCK; index++)
        if (load_be16(request->data + 2 * index) > MAX_PORT_GROUPS)
            return BAD_VALUE;
    if (request->is_set && !make_room_for_lid(tables, first))
        return UMAD_STATUS_BUSY;
    for (size_t index = 0; first < tables->lid_count && index < GROUPS_PER_BLOCK; index++) {
        if (request->is_set)
            tables->group_of_lid[first + index] = load_be16(request->data + 2 * index);
        else
            store_be16(request->data + 2 * index, tables->group_of_lid[first + index]);
    }
    return 0;
}
