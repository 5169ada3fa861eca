#include "tools/sim/fabric/infiniband/site_subnet.h"

static void take_identity(struct managed_node *node, const struct inventory *inventory,
                          site_end_t end)
{
    const struct site_node *real = site_node_at(inventory, end);
    const struct site_port *port = site_port_at(inventory, end);

    node->guid = real->guid.value;
    node->port_guid = port->guid.value;
    node->system_guid = real->system_guid ?: node->guid;
    node->is_router = real->kind.value == SITE_ROUTER;
    memset(node->description, 0, sizeof(node->description));
    memcpy(node->description, real->description, strlen(real->description));
    node->address.lid = (uint16_t)port->lid.value;
    if (node->is_switch)
        return;
    node->address.lmc = (uint8_t)__builtin_ctzll(port->lid_count.value ?: 1);
    node->adapter_port = SITE_END_PORT(end);
    node->adapter_port_count = real->port_count;
    node->ports[1].top_rate = site_port_rate(port);
}

static bool renumber(struct managed_node *node, const struct topology *topology, uint32_t member,
                     struct error *error)
{
    const struct site_node *real =
        site_node_at(topology->inventory, topology->inventory->members[member].end);
    const struct node *drawn = &topology->nodes[member];
    uint8_t numbers[MAX_SUBNET_PORTS];

    for (unsigned index = 0; index < drawn->port_count; index++)
        numbers[index] = (uint8_t)topology->ends[drawn->first_end + index].number;
    if (!node_renumber_ports(node, numbers, real->port_count, error))
        return false;
    for (unsigned number = 1; number <= real->port_count; number++)
        node->ports[number].top_rate = site_port_rate(&real->ports[number]);
    return true;
}

/* To aggregation nodes and routers, and from a switch back to itself. No event touches them. */
static bool lay_other_cables(struct subnet *subnet, const struct inventory *inventory,
                             uint32_t member, struct error *error)
{
    const struct site_node *real = site_node_at(inventory, inventory->members[member].end);
    struct managed_port *ports = subnet_node(subnet, member)->ports;

    for (unsigned number = 1; number <= real->port_count; number++) {
        site_end_t peer = (site_end_t)real->ports[number].peer.value;

        if (!peer || ports[number].index != NO_PORT_INDEX)
            continue;

        uint32_t other = site_member_at(inventory, peer);
        struct subnet_port near = {member, (uint8_t)number};
        struct subnet_port far = {other, other == member ? SITE_END_PORT(peer) : 1};
        uint64_t speed_bps = site_port_bps(&real->ports[number], ports[number].top_speed_bps);

        if (other == member && far.port < number)
            continue;
        ports[number].top_speed_bps = speed_bps;
        subnet_node(subnet, other)->ports[far.port].top_speed_bps = speed_bps;
        if (!subnet_join(subnet, near, far, error))
            return false;
        subnet_set_link(subnet, near, true, speed_bps);
    }
    return true;
}

bool site_subnet_dress(struct subnet *subnet, const struct topology *topology,
                       const struct port_params *example, struct error *error)
{
    const struct inventory *inventory = topology->inventory;

    for (uint32_t member = 0; member < inventory->member_count; member++) {
        struct managed_node *node = subnet_node(subnet, member);

        if ((member >= topology->node_count && !node_open_adapter(node, 0, "", example, error)) ||
            (node->is_switch && !renumber(node, topology, member, error)))
            return false;
        take_identity(node, inventory, inventory->members[member].end);
    }
    for (uint32_t member = topology->host_count; member < topology->node_count; member++)
        if (!lay_other_cables(subnet, inventory, member, error))
            return false;
    return true;
}

static void fill_table(const void *inventory, uint64_t guid, uint8_t *ports, uint16_t top_lid)
{
    site_end_t end = inventory_find_guid(inventory, guid);
    const struct site_node *node = end ? site_node_at(inventory, end) : NULL;

    if (node && node->routes)
        memcpy(ports, node->routes, RTE_MIN(node->route_count, top_lid + 1U));
}

struct given_tables site_given_tables(const struct inventory *inventory)
{
    struct given_tables tables = {.context = inventory, .fill = fill_table};

    for (const struct site_node *node = inventory->nodes;
         node < inventory->nodes + inventory->node_count; node++)
        for (uint32_t lid = tables.top_lid + 1U; lid < node->route_count; lid++)
            if (node->routes[lid] != NO_ROUTE)
                tables.top_lid = (uint16_t)lid;
    return tables;
}
