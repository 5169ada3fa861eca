/* Routing in InfiniBand, which works nothing out: it passes on what the managers have written. */
#include "tools/sim/fabric/infiniband/managers.h"
#include "tools/sim/fabric/routing_state.h"

static const struct switch_params *params_of(const void *routing, uint32_t node)
{
    return routing_kind_of(routing, node);
}

bool routing_open_subnets(struct routing *routing, struct error *error)
{
    routing->subnets = subnets_create(routing->topology, params_of, routing, error);
    if (routing->subnets)
        routing->managers =
            managers_create(routing->spec, routing->topology, routing->subnets, error);
    return routing->managers != NULL;
}

void routing_close_subnets(struct routing *routing)
{
    managers_free(routing->managers);
    subnets_free(routing->subnets);
}

struct subnets *routing_subnets(const struct routing *routing)
{
    return routing->subnets;
}

struct managers *routing_managers(const struct routing *routing)
{
    return routing->managers;
}

void routing_set_time(struct routing *routing, uint64_t now_ps)
{
    routing->now_ps = routing->run_start_ps + now_ps;
}

void routing_restart_time(struct routing *routing)
{
    routing->run_start_ps = routing->now_ps;
}

uint64_t routing_next_ps(const struct routing *routing)
{
    uint64_t next_ps = routing->managers ? managers_next_ps(routing->managers) : MANAGER_NEVER;

    if (next_ps == MANAGER_NEVER)
        return next_ps;
    return (next_ps > routing->now_ps ? next_ps : routing->now_ps) - routing->run_start_ps;
}

static void note_changes(struct routing *routing)
{
    const struct topology *topology = routing->topology;

    for (uint32_t end = 0; end < topology->end_count; end++) {
        struct managed_node *node = subnets_node_at(routing->subnets, topology, end);

        routing->changed[topology->ends[end].node] |= node->has_changed;
        node->has_changed = false;
    }
}

bool routing_converge_subnets(struct routing *routing, struct error *error)
{
    subnets_follow_links(routing->subnets, routing->topology);
    if (!managers_run(routing->managers, routing->now_ps, error))
        return false;
    note_changes(routing);
    return true;
}

const struct managed_node *routing_adapter(const struct routing *routing, uint32_t host,
                                           unsigned plane)
{
    return subnet_node(subnets_plane(routing->subnets, plane), host);
}

bool routing_write_managed(const struct routing *routing, uint32_t node,
                           struct switch_params *params, struct error *error)
{
    const struct topology *topology = routing->topology;
    uint32_t first_end = topology->nodes[node].first_end;

    for (uint32_t port = 0; port < params->port_count; port++)
        params->ports[port].speed_bps = topology->ends[first_end + port].speed_bps;
    return node_write_params(subnets_node_at(routing->subnets, topology, first_end), params, error);
}
