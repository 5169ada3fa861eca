/* Turns what a manager wrote to a node into the params by which a pipeline forwards. */
#include <stdlib.h>

#include "control/config/hash_index.h"
#include "control/subnet/agents.h"

#define MAX_PORT_SETS (UINT16_MAX - 1)

struct table_writer {
    const struct managed_node *node;
    struct switch_params *params;
    struct hash_index set_index;
    size_t member_capacity;
    struct error *error;
};

/* Of a LID. Its members are indices into the params' ports. */
struct port_choice {
    struct port_set_params set;
    uint16_t members[MAX_SUBNET_PORTS];
};

void node_write_link(const struct managed_node *node, unsigned number, struct link_params *link)
{
    const struct managed_port *port = &node->ports[number];

    link->state = port->state == LINK_DOWN ? LINK_INIT : port->state;
    link->lane_count = port->lane_count;
    memcpy(link->lane_of_level, port->lane_of_level, SERVICE_LEVEL_COUNT);
    link->high = port->high;
    link->low = port->low;
    link->high_limit = port->high_limit;
    link->stall_drops = port->stall_drops;
    link->head_lifetime_ps = port->head_lifetime_ps;
    link->checks_pkeys_in = port->checks_pkeys_in;
    link->checks_pkeys_out = port->checks_pkeys_out;
    link->pkey_count = 0;
    for (unsigned index = 0; index < node->pkey_capacity; index++)
        if (port->pkeys[index] & PKEY_PARTITION_MASK)
            link->pkeys[link->pkey_count++] = port->pkeys[index];
}

static bool write_lane_maps(const struct managed_node *node, struct switch_params *params)
{
    size_t count = 0;

    for (unsigned port = 1; port <= node->port_count; port++)
        count += node->ports[port].lane_maps ? node->port_count : 0;
    free(params->lane_maps);
    params->lane_map_count = 0;
    params->lane_maps = calloc(count + 1, sizeof(*params->lane_maps));
    for (uint16_t out = 0; params->lane_maps && out < node->port_count; out++) {
        for (uint16_t in = 0; node->ports[out + 1].lane_maps && in < node->port_count; in++) {
            uint8_t in_index = node->ports[in + 1].index, out_index = node->ports[out + 1].index;

            if (in_index == NO_PORT_INDEX || out_index == NO_PORT_INDEX)
                continue;

            struct lane_map_params *map = &params->lane_maps[params->lane_map_count++];

            *map = (struct lane_map_params){.in_port = in_index, .out_port = out_index};
            memcpy(map->lane_of_level, node->ports[out + 1].lane_maps[in + 1], SERVICE_LEVEL_COUNT);
        }
    }
    return params->lane_maps != NULL;
}

static bool is_same_set(const struct switch_params *params, const struct port_set_params *set,
                        const struct port_choice *choice)
{
    return set->member_count == choice->set.member_count && set->balance == choice->set.balance &&
           set->eligible == choice->set.eligible &&
           memcmp(&params->set_members[set->first_member], choice->members,
                  set->member_count * sizeof(*choice->members)) == 0;
}

static bool find_or_add_set(struct table_writer *writer, const struct port_choice *choice,
                            uint32_t *index)
{
    struct switch_params *params = writer->params;
    size_t count = choice->set.member_count, bytes = count * sizeof(*choice->members);
    uint32_t hash = (uint32_t)hash_bytes(0, choice->members, bytes), cursor = 0;

    while ((*index = hash_index_next(&writer->set_index, hash, &cursor)) != NO_ITEM)
        if (is_same_set(params, &params->port_sets[*index], choice))
            return true;
    if (params->set_member_count + count > writer->member_capacity) {
        size_t capacity = 2 * writer->member_capacity + count;
        uint16_t *members = reallocarray(params->set_members, capacity, sizeof(*members));

        if (!members)
            return FAIL_NO_MEMORY(writer->error);
        params->set_members = members;
        writer->member_capacity = capacity;
    }
    *index = params->port_set_count++;
    params->port_sets[*index] = choice->set;
    params->port_sets[*index].first_member = params->set_member_count;
    memcpy(&params->set_members[params->set_member_count], choice->members, bytes);
    params->set_member_count += (uint32_t)count;
    return hash_index_add(&writer->set_index, hash, *index, writer->error);
}

static bool add_lid(struct table_writer *writer, uint16_t lid, const struct port_choice *choice)
{
    struct switch_params *params = writer->params;
    struct lid_params *end = params->lids + params->lid_count;
    uint32_t set;

    if (!choice->set.member_count)
        return true;
    if (!find_or_add_set(writer, choice, &set))
        return false;
    if (params->lid_count && end[-1].last_lid == lid - 1 && end[-1].port_set == set &&
        lid != FIRST_MULTICAST_LID) {
        end[-1].last_lid = lid;
    } else {
        *end = (struct lid_params){lid, lid, (uint16_t)set};
        params->lid_count++;
    }
    return true;
}

static void add_member(struct port_choice *choice, const struct managed_port *port)
{
    if (port->index != NO_PORT_INDEX)
        choice->members[choice->set.member_count++] = port->index;
}

/* The linear table's port comes first, as that is the one for packets that must keep their order.
 */
static void choose_unicast(const struct managed_node *node, uint16_t lid,
                           struct port_choice *choice)
{
    const struct switch_tables *tables = node->tables;
    unsigned first = node_route(node, lid);

    choice->set = (struct port_set_params){.balance = BALANCE_HASH, .eligible = ELIGIBLE_MARKED};
    if (!first || first > node->port_count)
        return;
    add_member(choice, &node->ports[first]);
    if (!tables->group_of_lid[lid] || tables->group_of_lid[lid] >= tables->group_count)
        return;

    const struct port_group *group = &tables->groups[tables->group_of_lid[lid]];

    for (unsigned port = 1; port <= node->port_count; port++)
        if (port != first && group->ports[port / 8] >> port % 8 & 1)
            add_member(choice, &node->ports[port]);
    if (choice->set.member_count > 1) {
        choice->set.balance = group->balance;
        choice->set.eligible = group->eligible;
    }
}

static void choose_multicast(const struct managed_node *node, uint16_t lid,
                             struct port_choice *choice)
{
    const struct switch_tables *tables = node->tables;
    const uint16_t *masks = tables->multicast[lid - FIRST_MULTICAST_LID];

    choice->set = (struct port_set_params){.balance = BALANCE_HASH, .eligible = ELIGIBLE_MARKED};
    if (tables->top_multicast_lid && lid > tables->top_multicast_lid)
        return;
    for (unsigned port = 1; port <= node->port_count; port++)
        if (masks[port / PORTS_PER_MASK] >> port % PORTS_PER_MASK & 1)
            add_member(choice, &node->ports[port]);
}

/* Gives back what a table of the worst size did not need. */
static void *trim(void *array, size_t count, size_t element_bytes)
{
    void *smaller = reallocarray(array, count + 1, element_bytes);

    return smaller ? smaller : array;
}

static bool write_tables(struct table_writer *writer)
{
    const struct switch_tables *tables = writer->node->tables;
    struct switch_params *params = writer->params;
    unsigned multicast_count = tables->multicast ? MULTICAST_CAPACITY : 0;
    size_t most = tables->top_lid + multicast_count + 1U;
    struct port_choice choice;
    bool ok = true;

    _Static_assert(UNICAST_CAPACITY + MULTICAST_CAPACITY <= MAX_PORT_SETS, "a set for every LID");
    free(params->lids);
    free(params->port_sets);
    params->lids = calloc(most, sizeof(*params->lids));
    params->port_sets = calloc(most, sizeof(*params->port_sets));
    params->lid_count = params->port_set_count = params->set_member_count = 0;
    if (!params->lids || !params->port_sets)
        return FAIL_NO_MEMORY(writer->error);
    for (uint16_t lid = 1; ok && lid <= tables->top_lid; lid++) {
        choose_unicast(writer->node, lid, &choice);
        ok = add_lid(writer, lid, &choice);
    }
    for (uint16_t lid = FIRST_MULTICAST_LID; ok && lid < FIRST_MULTICAST_LID + multicast_count;
         lid++) {
        choose_multicast(writer->node, lid, &choice);
        ok = add_lid(writer, lid, &choice);
    }
    params->lids = trim(params->lids, params->lid_count, sizeof(*params->lids));
    params->port_sets = trim(params->port_sets, params->port_set_count, sizeof(*params->port_sets));
    return ok;
}

bool node_write_params(const struct managed_node *node, struct switch_params *params,
                       struct error *error)
{
    struct table_writer writer = {.node = node, .params = params, .error = error};

    params->global.infiniband.lid = node->address.lid;
    params->global.infiniband.lifetime_ps = node->lifetime_ps;
    for (unsigned number = 1; number <= node->port_count; number++) {
        if (node->ports[number].index == NO_PORT_INDEX)
            continue;

        struct port_params *port = &params->ports[node->ports[number].index];

        node_write_link(node, number, &port->link);
        port->mtu_bytes = node->ports[number].mtu_bytes;
        port->enabled &= !node->ports[number].disabled;
    }

    bool ok = (write_lane_maps(node, params) || FAIL_NO_MEMORY(error)) && write_tables(&writer);

    hash_index_free(&writer.set_index);
    return ok;
}
