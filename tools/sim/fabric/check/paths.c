#include "tools/sim/fabric/check/paths.h"

#include <stdlib.h>

bool paths_open(struct paths *paths, const struct plane_routes *routes, struct error *error)
{
    const struct topology *topology = routes->topology;

    *paths = (struct paths){
        .routes = routes,
        .first_switch = topology_switch(topology, routes->plane, 0),
        .visits = calloc(topology->plane_switch_count, sizeof(*paths->visits)),
        .way = calloc(topology->plane_switch_count, sizeof(*paths->way)),
    };
    if (!paths->visits || !paths->way)
        return FAIL_NO_MEMORY(error);
    for (uint32_t host = 0; host < topology->host_count; host++) {
        uint32_t leaf = paths_switch_after(paths, host_end(routes, host));

        if (leaf != NO_NODE && paths->visits[leaf].host_count++ < 2)
            paths->visits[leaf].hosts[paths->visits[leaf].host_count - 1] = host;
    }
    return true;
}

void paths_close(struct paths *paths)
{
    free(paths->visits);
    free(paths->way);
}

/* Returns whether the switch has other next hops than for the destination before. */
static bool look_up(struct visit *visit, const struct route_table *table, uint32_t address)
{
    const struct next_hop *before = visit->hops;

    while (visit->next_run < table->run_count &&
           table->runs[visit->next_run].first_address <= address)
        visit->next_run++;

    uint32_t group = visit->next_run ? table->runs[visit->next_run - 1].group : NO_GROUP;

    visit->hops = group == NO_GROUP ? NULL : &table->hops[table->groups[group].first_hop];
    visit->hop_count = group == NO_GROUP ? 0 : table->groups[group].hop_count;
    return visit->hops != before;
}

static void enter(struct paths *paths, uint32_t index, uint32_t source)
{
    struct visit *visit = &paths->visits[index];

    visit->source = source;
    visit->next_hop = 0;
    visit->is_on_way = true;
    visit->fault_end = NO_END;
    visit->can_fail = true;
    for (uint32_t hop = 0; visit->can_fail && hop < visit->hop_count; hop++)
        visit->can_fail = !paths->routes->is_open[paths_end_of(paths, index, hop)];
}

/* Depth first. A hop is judged once the switch after it has been, or is found to be on the way. */
static void search_from(struct paths *paths, uint32_t first, uint32_t source)
{
    uint32_t depth = 1;

    paths->way[0] = first;
    enter(paths, first, source);
    while (depth) {
        struct visit *visit = &paths->visits[paths->way[depth - 1]];

        if (visit->next_hop == visit->hop_count) {
            visit->is_on_way = false;
            depth--;
            continue;
        }

        uint32_t end = paths_end_of(paths, paths->way[depth - 1], visit->next_hop);
        uint32_t next = paths_switch_after(paths, end);

        if (next != NO_NODE && paths->visits[next].source == NO_NODE) {
            paths->way[depth++] = next;
            enter(paths, next, source);
            continue;
        }
        visit->next_hop++;
        if (visit->can_fail || !paths->routes->is_open[end])
            continue;
        visit->can_fail =
            next == NO_NODE
                ? topology_peer_node(paths->routes->topology, end) != paths->destination->host
                : paths->visits[next].is_on_way || paths->visits[next].can_fail;
        if (visit->can_fail)
            visit->fault_end = end;
    }
}

static uint32_t leaf_of(const struct paths *paths, const struct destination *destination)
{
    return paths_switch_after(paths, host_end(paths->routes, destination->host));
}

bool paths_advance(struct paths *paths)
{
    const struct plane_routes *routes = paths->routes;
    const struct destination *before = paths->destination;
    uint32_t count = routes->topology->plane_switch_count;

    paths->destination = before ? before + 1 : routes->destinations;
    if (paths->destination == routes->destinations + routes->destination_count) {
        paths->destination = NULL;
        for (uint32_t index = 0; index < count; index++)
            paths->visits[index].next_run = 0;
        return false;
    }

    uint32_t leaf = leaf_of(paths, paths->destination);

    paths->repeats = before && paths->was_delivered && leaf == leaf_of(paths, before);
    for (uint32_t index = 0; index < count; index++)
        if (look_up(&paths->visits[index], &routes->tables[index], paths->destination->address))
            paths->repeats &= index == leaf;
    paths->was_delivered = paths->visits[leaf].hop_count == 1 &&
                           topology_peer_node(routes->topology, paths_end_of(paths, leaf, 0)) ==
                               paths->destination->host;
    paths->repeats &= paths->was_delivered;
    for (uint32_t index = 0; !paths->repeats && index < count; index++)
        paths->visits[index].source = NO_NODE;
    for (uint32_t index = 0; !paths->repeats && index < count; index++)
        if (paths->visits[index].source == NO_NODE && paths_sender_at(paths, index) != NO_NODE)
            search_from(paths, index, paths_sender_at(paths, index));
    return true;
}
