#include "tools/sim/fabric/routing_mesh.h"

#include <math.h>
#include <stdlib.h>

static int compare_keys(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

/* Writes each port that leads to a switch under that switch's index, and returns how many. */
static unsigned sort_ports(const struct topology *topology, const struct node *node,
                           uint64_t keys[MAX_PORTS])
{
    unsigned count = 0;

    for (unsigned port = 0; port < node->port_count; port++) {
        uint32_t peer = topology_peer_node(topology, node->first_end + port);

        if (peer >= topology->host_count)
            keys[count++] = (uint64_t)(peer - topology->host_count) << 32 | port;
    }
    qsort(keys, count, sizeof(*keys), compare_keys);
    return count;
}

static void add_bundles(struct mesh *mesh, const struct topology *topology, const struct node *node,
                        uint32_t *port_count)
{
    uint64_t keys[MAX_PORTS];
    unsigned count = sort_ports(topology, node, keys);

    for (unsigned index = 0; index < count; index++) {
        uint32_t peer = (uint32_t)(keys[index] >> 32);
        const struct link_end *end = &topology->ends[node->first_end + (uint16_t)keys[index]];

        if (!index || keys[index - 1] >> 32 != peer)
            mesh->bundles[mesh->bundle_count++] = (struct bundle){
                .peer = peer,
                .first_port = *port_count,
                .slowest_bps = UINT64_MAX,
            };

        struct bundle *bundle = &mesh->bundles[mesh->bundle_count - 1];

        mesh->ports[(*port_count)++] = (uint16_t)keys[index];
        mesh->built_bps[mesh->bundle_count - 1] += (double)end->built_speed_bps;
        bundle->port_count++;
        if (end->built_speed_bps < bundle->slowest_bps)
            bundle->slowest_bps = end->built_speed_bps;
        if (end->cable_mm > bundle->longest_mm)
            bundle->longest_mm = end->cable_mm;
    }
}

bool mesh_build(struct mesh *mesh, const struct topology *topology)
{
    size_t room = topology->end_count / topology->plane_count - 2 * topology->host_count + 1;
    uint32_t port_count = 0;

    mesh->switch_count = topology->plane_switch_count;
    mesh->first_bundles = calloc(mesh->switch_count + 1, sizeof(*mesh->first_bundles));
    mesh->leaves = calloc(mesh->switch_count, sizeof(*mesh->leaves));
    mesh->bundles = calloc(room, sizeof(*mesh->bundles));
    mesh->ports = calloc(room, sizeof(*mesh->ports));
    mesh->built_bps = calloc(room, sizeof(*mesh->built_bps));
    if (!mesh->first_bundles || !mesh->leaves || !mesh->bundles || !mesh->ports || !mesh->built_bps)
        return false;
    for (uint32_t index = 0; index < mesh->switch_count; index++) {
        const struct node *node = &topology->nodes[topology_switch(topology, 0, index)];

        add_bundles(mesh, topology, node, &port_count);
        mesh->first_bundles[index + 1] = mesh->bundle_count;
        if (node->subnet)
            mesh->leaves[mesh->leaf_count++] = index;
    }
    return true;
}

void mesh_free(struct mesh *mesh)
{
    free(mesh->first_bundles);
    free(mesh->leaves);
    free(mesh->bundles);
    free(mesh->ports);
    free(mesh->built_bps);
}

void mesh_read_speeds(const struct mesh *mesh, const struct topology *topology, uint32_t plane,
                      double *speeds_bps)
{
    for (uint32_t index = 0; index < mesh->switch_count; index++) {
        const struct link_end *ends =
            &topology->ends[topology->nodes[topology_switch(topology, plane, index)].first_end];

        for (uint32_t at = mesh->first_bundles[index]; at < mesh->first_bundles[index + 1]; at++) {
            const uint16_t *ports = &mesh->ports[mesh->bundles[at].first_port];

            speeds_bps[at] = 0;
            for (unsigned link = 0; link < mesh->bundles[at].port_count; link++)
                if (ends[ports[link]].up)
                    speeds_bps[at] += (double)ends[ports[link]].speed_bps;
        }
    }
}

static bool are_twins(const struct mesh *mesh, const double *speeds_bps, uint32_t first,
                      uint32_t second)
{
    uint32_t a = mesh->first_bundles[first], b = mesh->first_bundles[second];

    if (mesh->first_bundles[first + 1] - a != mesh->first_bundles[second + 1] - b)
        return false;
    for (; a < mesh->first_bundles[first + 1]; a++, b++)
        if (mesh->bundles[a].peer != mesh->bundles[b].peer || speeds_bps[a] != speeds_bps[b] ||
            mesh->built_bps[a] != mesh->built_bps[b] ||
            mesh->bundles[a].slowest_bps != mesh->bundles[b].slowest_bps ||
            mesh->bundles[a].longest_mm != mesh->bundles[b].longest_mm)
            return false;
    return true;
}

uint32_t mesh_end_of_twins(const struct mesh *mesh, const double *speeds_bps, uint32_t leaf)
{
    uint32_t end = leaf + 1;

    while (end < mesh->leaf_count &&
           are_twins(mesh, speeds_bps, mesh->leaves[leaf], mesh->leaves[end]))
        end++;
    return end;
}

bool survey_init(struct survey *survey, const struct mesh *mesh)
{
    survey->standings = calloc(mesh->switch_count, sizeof(*survey->standings));
    survey->order = calloc(mesh->switch_count, sizeof(uint32_t));
    return survey->standings && survey->order;
}

void survey_free(struct survey *survey)
{
    free(survey->standings);
    free(survey->order);
}

void survey_find_routes(struct survey *survey, const struct mesh *mesh, const double *speeds_bps,
                        uint32_t destination)
{
    struct standing *standings = survey->standings;

    for (uint32_t index = 0; index < mesh->switch_count; index++)
        standings[index] = (struct standing){.hops = NO_WAY, .health = 1};
    standings[destination].hops = 0;
    standings[destination].capacity_bps = INFINITY;
    survey->speeds_bps = speeds_bps;
    survey->order[0] = destination;
    survey->count = 1;
    for (uint32_t rank = 0; rank < survey->count && survey->count < mesh->switch_count; rank++) {
        uint32_t index = survey->order[rank];

        for (uint32_t at = mesh->first_bundles[index]; at < mesh->first_bundles[index + 1]; at++) {
            uint32_t peer = mesh->bundles[at].peer;

            if (standings[peer].hops != NO_WAY || speeds_bps[at] == 0)
                continue;
            standings[peer].hops = standings[index].hops + 1;
            survey->order[survey->count++] = peer;
        }
    }
}

void survey_find_capacities(struct survey *survey, const struct mesh *mesh,
                            const struct survey *built)
{
    for (uint32_t rank = 1; rank < survey->count; rank++) {
        uint32_t index = survey->order[rank];
        struct standing *standing = &survey->standings[index];
        double capacity_bps = 0;

        for (uint32_t at = mesh->first_bundles[index]; at < mesh->first_bundles[index + 1]; at++)
            if (survey_is_next_hop(survey, mesh, index, at))
                capacity_bps += survey_offer_bps(survey, mesh, at);
        standing->capacity_bps = capacity_bps;
        if (built)
            standing->health = capacity_bps / built->standings[index].capacity_bps;
    }
}
