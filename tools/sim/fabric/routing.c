/* Keeps every switch's routes, and works them out again for the planes whose links have changed. */
#include <stdlib.h>

#include "tools/sim/fabric/routing_state.h"

static uint32_t switch_count_of(const struct topology *topology)
{
    return topology->node_count - topology->host_count;
}

static bool prepare(struct routing *routing, struct error *error)
{
    const struct topology *topology = routing->topology;

    routing->tables = calloc(switch_count_of(topology), sizeof(*routing->tables));
    routing->changed = calloc(topology->node_count, sizeof(*routing->changed));
    routing->converged_bps = calloc(topology->end_count, sizeof(*routing->converged_bps));
    if (!routing->tables || !routing->changed || !routing->converged_bps ||
        !mesh_build(&routing->mesh, topology))
        return FAIL_NO_MEMORY(error);
    for (uint32_t host = 0; host < topology->host_count; host++)
        if (topology->nodes[host].address > routing->last_address)
            routing->last_address = topology->nodes[host].address;
    routing->delays = delays_create(&routing->mesh);
    return routing->delays || FAIL_NO_MEMORY(error);
}

struct routing *routing_create(const struct fabric_spec *spec, const struct topology *topology,
                               const struct warning_sink *warnings, struct error *error)
{
    struct routing *routing = calloc(1, sizeof(*routing));

    if (!routing) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    routing->spec = spec;
    routing->topology = topology;
    if (prepare(routing, error) && routing_compile_kinds(routing, warnings, error) &&
        (spec->mode != MODE_INFINIBAND || routing_open_subnets(routing, error)))
        return routing;
    routing_free(routing);
    return NULL;
}

void routing_free(struct routing *routing)
{
    if (!routing)
        return;
    for (uint32_t index = 0; routing->tables && index < switch_count_of(routing->topology); index++)
        route_table_free(&routing->tables[index]);
    for (uint32_t kind = 0; kind < routing->kind_count; kind++)
        switch_params_free(routing->kinds[kind]);
    routing_close_subnets(routing);
    mesh_free(&routing->mesh);
    delays_free(routing->delays);
    free(routing->tables);
    free(routing->changed);
    free(routing->converged_bps);
    free(routing->kind_of_switch);
    free(routing->kinds);
    free(routing);
}

/* Returns whether any of the plane's links differs from when they were last noted. */
static bool note_links(struct routing *routing, uint32_t plane)
{
    const struct topology *topology = routing->topology;
    const struct node *first = &topology->nodes[topology_switch(topology, plane, 0)];
    const struct node *last = first + topology->plane_switch_count - 1;
    bool differs = false;

    for (uint32_t end = first->first_end; end < last->first_end + last->port_count; end++) {
        uint64_t speed_bps = topology->ends[end].up ? topology->ends[end].speed_bps : 0;

        differs |= routing->converged_bps[end] != speed_bps;
        routing->converged_bps[end] = speed_bps;
    }
    return differs;
}

static bool converge_plane(struct routing *routing, uint32_t plane, struct error *error)
{
    uint32_t count = routing->topology->plane_switch_count;
    struct route_table *tables = calloc(count, sizeof(*tables));

    if (!tables)
        return FAIL_NO_MEMORY(error);

    bool ok = routing_fill_tables(routing, plane, tables, error);

    for (uint32_t index = 0; index < count; index++) {
        struct route_table *kept = &routing->tables[plane * count + index];

        routing->changed[topology_switch(routing->topology, plane, index)] =
            !route_table_equal(kept, &tables[index]);
        route_table_free(kept);
        hash_index_free(&tables[index].group_index);
        tables[index].group_index = (struct hash_index){0};
        *kept = tables[index];
    }
    free(tables);
    return ok;
}

bool routing_converge(struct routing *routing, struct error *error)
{
    memset(routing->changed, 0, routing->topology->node_count * sizeof(*routing->changed));
    if (routing->subnets)
        return routing_converge_subnets(routing, error);
    for (uint32_t plane = 0; plane < routing->topology->plane_count; plane++)
        if (note_links(routing, plane) && !converge_plane(routing, plane, error))
            return false;
    routing->has_converged = true;
    return true;
}

bool routing_has_changed(const struct routing *routing, uint32_t node)
{
    return routing->changed[node];
}
