/* Turns surveys into the next hops and weights of every switch in a plane. */
#include <stdlib.h>

#include "control/config/text.h"
#include "tools/sim/fabric/routing_state.h"

struct filler {
    const struct routing *routing;
    const struct mesh *mesh;
    const struct node *nodes; /* the plane's switches */
    struct route_table *tables;
    struct error *error;
    double *speeds_bps;
    struct survey now;
    struct survey built;
    uint32_t built_until; /* the leaf after the twins that `built` is of */

    /* The twins at hand, as indexes into the mesh's leaves. */
    uint32_t first_leaf;
    uint32_t end_leaf;

    /* The group at hand. */
    struct next_hop hops[MAX_PORTS];
    double shares[MAX_PORTS];
    uint32_t hop_count;
};

/* Parallel links divide what their bundle is good for by their speeds. */
static void gather_bundle(struct filler *filler, uint32_t from, uint32_t at, double offer_bps)
{
    const struct bundle *bundle = &filler->mesh->bundles[at];
    const struct link_end *ends = &filler->routing->topology->ends[filler->nodes[from].first_end];

    for (unsigned link = 0; link < bundle->port_count; link++) {
        uint16_t port = filler->mesh->ports[bundle->first_port + link];

        if (!ends[port].up)
            continue;
        filler->shares[filler->hop_count] =
            offer_bps * ((double)ends[port].speed_bps / filler->speeds_bps[at]);
        filler->hops[filler->hop_count++] = (struct next_hop){port, 1};
    }
}

static bool settle_group(struct filler *filler, uint32_t from)
{
    if (filler->hop_count > MAX_PATHS)
        return REFUSE(filler->error,
                      "%s: %s would have a route with %u next hops, and the limit is %d",
                      filler->routing->spec->topology.place, filler->nodes[from].name,
                      filler->hop_count, MAX_PATHS);
    if (filler->routing->spec->routing.weighted && filler->hop_count > 1)
        weigh_hops(filler->hops, filler->shares, filler->hop_count);
    return true;
}

static bool add_run(struct filler *filler, uint32_t from, uint32_t leaf)
{
    return route_table_add(&filler->tables[from], filler->nodes[filler->mesh->leaves[leaf]].subnet,
                           filler->hops, filler->hop_count, filler->error);
}

static bool add_own_hosts(struct filler *filler, uint32_t from)
{
    const struct topology *topology = filler->routing->topology;
    const struct node *node = &filler->nodes[from];
    struct route_table *table = &filler->tables[from];
    uint32_t address = node->subnet;
    struct next_hop hop = {.weight = 1};
    bool ok = route_table_add(table, address++, &hop, 0, filler->error);

    for (; ok && hop.port < node->port_count; hop.port++) {
        uint32_t end = node->first_end + hop.port;

        if (topology_peer_node(topology, end) < topology->host_count)
            ok = route_table_add(table, address++, &hop, topology->ends[end].up, filler->error);
    }
    return ok && route_table_add(table, address, &hop, 0, filler->error);
}

/* A neighbor of the twins has links of its own to each. */
static bool add_direct_routes(struct filler *filler, uint32_t from)
{
    const struct mesh *mesh = filler->mesh;
    uint32_t at = mesh->first_bundles[from];

    for (uint32_t leaf = filler->first_leaf; leaf < filler->end_leaf; leaf++) {
        while (mesh->bundles[at].peer != mesh->leaves[leaf])
            at++;
        filler->hop_count = 0;
        gather_bundle(filler, from, at, filler->speeds_bps[at]);
        if (!settle_group(filler, from) || !add_run(filler, from, leaf))
            return false;
    }
    return true;
}

static bool gather_next_hops(struct filler *filler, uint32_t from)
{
    const struct mesh *mesh = filler->mesh;

    filler->hop_count = 0;
    for (uint32_t at = mesh->first_bundles[from]; at < mesh->first_bundles[from + 1]; at++)
        if (survey_is_next_hop(&filler->now, mesh, from, at))
            gather_bundle(filler, from, at, survey_offer_bps(&filler->now, mesh, at));
    return settle_group(filler, from);
}

static void survey_twins(struct filler *filler)
{
    const struct mesh *mesh = filler->mesh;
    const uint32_t *leaves = &mesh->leaves[filler->first_leaf];

    survey_find_routes(&filler->now, mesh, filler->speeds_bps, leaves[0]);
    if (filler->routing->spec->routing.weighted) {
        if (filler->first_leaf >= filler->built_until) {
            filler->built_until = mesh_end_of_twins(mesh, mesh->built_bps, filler->first_leaf);
            survey_find_routes(&filler->built, mesh, mesh->built_bps, leaves[0]);
            survey_find_capacities(&filler->built, mesh, NULL);
            if (filler->built_until > filler->first_leaf + 1)
                survey_stand_for_twins(&filler->built, leaves[1]);
        }
        survey_find_capacities(&filler->now, mesh, &filler->built);
    }
    if (filler->end_leaf > filler->first_leaf + 1)
        survey_stand_for_twins(&filler->now, leaves[1]);
}

static bool add_routes_to_twins(struct filler *filler)
{
    const struct mesh *mesh = filler->mesh;
    uint32_t own = filler->first_leaf; /* the next twin to come up as `from` */
    bool ok = true;

    survey_twins(filler);
    for (uint32_t from = 0; ok && from < mesh->switch_count; from++) {
        if (filler->now.standings[from].hops == 1) {
            ok = add_direct_routes(filler, from);
        } else if (own == filler->end_leaf || mesh->leaves[own] != from) {
            ok = gather_next_hops(filler, from) && add_run(filler, from, filler->first_leaf);
        } else {
            ok = gather_next_hops(filler, from) &&
                 (own == filler->first_leaf || add_run(filler, from, filler->first_leaf)) &&
                 add_own_hosts(filler, from) &&
                 (own + 1 == filler->end_leaf || add_run(filler, from, own + 1));
            own++;
        }
    }
    return ok;
}

bool routing_fill_tables(const struct routing *routing, uint32_t plane, struct route_table *tables,
                         struct error *error)
{
    const struct mesh *mesh = &routing->mesh;
    struct filler filler = {
        .routing = routing,
        .mesh = mesh,
        .nodes = &routing->topology->nodes[topology_switch(routing->topology, plane, 0)],
        .tables = tables,
        .error = error,
        .speeds_bps = calloc(mesh->bundle_count + 1, sizeof(double)),
    };
    bool ok =
        (filler.speeds_bps && survey_init(&filler.now, mesh) && survey_init(&filler.built, mesh)) ||
        FAIL_NO_MEMORY(error);

    if (ok)
        mesh_read_speeds(mesh, routing->topology, plane, filler.speeds_bps);
    for (; ok && filler.first_leaf < mesh->leaf_count; filler.first_leaf = filler.end_leaf) {
        filler.end_leaf = mesh_end_of_twins(mesh, filler.speeds_bps, filler.first_leaf);
        ok = add_routes_to_twins(&filler);
    }
    free(filler.speeds_bps);
    survey_free(&filler.now);
    survey_free(&filler.built);
    return ok;
}
