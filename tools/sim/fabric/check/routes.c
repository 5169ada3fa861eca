#include "tools/sim/fabric/check/routes.h"

#include <stdlib.h>

#include "tools/sim/fabric/infiniband/subnets.h"
#include "tools/sim/fabric/routing_state.h"

/* In order of port, so that LIDs with the same choices have one group. */
static uint32_t list_hops(const struct switch_params *params, const struct port_set_params *set,
                          struct next_hop hops[MAX_SUBNET_PORTS])
{
    bool is_member[MAX_SUBNET_PORTS] = {false};
    uint32_t count = 0;

    for (uint32_t member = 0; member < set->member_count; member++)
        is_member[params->set_members[set->first_member + member]] = true;
    for (uint32_t port = 0; port < params->port_count; port++)
        if (is_member[port])
            hops[count++] = (struct next_hop){(uint16_t)port, 1};
    return count;
}

/* From the params by which the switch's pipeline would forward. */
static bool read_lids(struct routing *routing, uint32_t node, struct route_table *table,
                      struct error *error)
{
    struct switch_params *params = routing_switch_params(routing, node, error);
    struct next_hop hops[MAX_SUBNET_PORTS];
    bool ok = params;

    for (uint32_t index = 0; ok && index < params->lid_count; index++) {
        const struct lid_params *lids = &params->lids[index];
        bool is_followed = index + 1 < params->lid_count && lids[1].first_lid == lids->last_lid + 1;

        ok = route_table_add(table, lids->first_lid, hops,
                             list_hops(params, &params->port_sets[lids->port_set], hops), error) &&
             (is_followed || route_table_add(table, lids->last_lid + 1U, hops, 0, error));
    }
    switch_params_free(params);
    return ok;
}

static bool is_active(const struct routing *routing, uint32_t end)
{
    return !routing->subnets ||
           subnets_port_at(routing->subnets, routing->topology, end)->state == LINK_ACTIVE;
}

static int compare_destinations(const void *a, const void *b)
{
    const struct destination *first = a, *second = b;

    return (first->address > second->address) - (first->address < second->address);
}

/* Writes them unless `destinations` is NULL, and returns how many. */
static uint32_t list_destinations(const struct plane_routes *routes, const struct routing *routing,
                                  struct destination *destinations)
{
    uint32_t count = 0;

    for (uint32_t host = 0; host < routes->topology->host_count; host++) {
        const struct node_address *lids =
            routes->subnets ? &routing_adapter(routing, host, routes->plane)->address : NULL;
        uint32_t first = lids ? lids->lid : routes->topology->nodes[host].address;

        if (!routes->is_open[host_end(routes, host)])
            continue;
        for (uint32_t offset = 0; offset < (lids ? 1U << lids->lmc : 1); offset++, count++)
            if (destinations)
                destinations[count] = (struct destination){first + offset, host};
    }
    return count;
}

bool plane_routes_make(struct plane_routes *routes, struct routing *routing, uint32_t plane,
                       struct error *error)
{
    const struct topology *topology = routing->topology;
    uint32_t count = topology->plane_switch_count;
    bool *is_open = calloc(topology->end_count, sizeof(*is_open));
    struct route_table *tables =
        routing->subnets ? calloc(count, sizeof(*tables)) : &routing->tables[plane * count];
    bool ok = true;

    *routes = (struct plane_routes){topology, plane, tables, is_open, .subnets = routing->subnets};
    if (!is_open || !tables)
        return FAIL_NO_MEMORY(error);
    for (uint32_t end = 0; end < topology->end_count; end++)
        is_open[end] = topology->ends[end].up && is_active(routing, end) &&
                       is_active(routing, topology->ends[end].peer);

    struct destination *destinations =
        calloc(list_destinations(routes, routing, NULL) + 1, sizeof(*destinations));

    if (!destinations)
        return FAIL_NO_MEMORY(error);
    routes->destinations = destinations;
    routes->destination_count = list_destinations(routes, routing, destinations);
    qsort(destinations, routes->destination_count, sizeof(*destinations), compare_destinations);
    for (uint32_t index = 0; ok && routing->subnets && index < count; index++)
        ok = read_lids(routing, topology_switch(topology, plane, index), &tables[index], error);
    return ok;
}

void plane_routes_free(struct plane_routes *routes)
{
    struct route_table *own = routes->subnets ? (struct route_table *)routes->tables : NULL;

    for (uint32_t index = 0; own && index < routes->topology->plane_switch_count; index++)
        route_table_free(&own[index]);
    free(own);
    free((bool *)routes->is_open);
    free((struct destination *)routes->destinations);
}
