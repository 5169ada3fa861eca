/*
 * The switches of a subnet, for the routing engines. They are in order of GUID, so that routes do
 * not depend on where the manager runs. It lasts for one routing.
 */
#pragma once

#include "control/subnet/manager/map.h"
#include "control/subnet/manager/params.h"

#define UNREACHED UINT32_MAX

struct graph_link {
    uint32_t peer;
    uint8_t port;
    uint8_t peer_port;
};

struct graph_switch {
    struct map_node *node;
    uint32_t first_link; /* its links are in order of their peers, and end at the next switch's */
    uint32_t adapters;
    uint32_t level;  /* the fewest links from a switch with adapters */
    uint64_t height; /* no two are alike, and a link goes up to the greater */

    /* Of the destination at hand. */
    uint32_t hops;
    bool descends; /* its route only goes down, so that a route from above may join it */
    bool detours;  /* it has no route that keeps the rule, and so carries no adapter's packets */
};

struct graph {
    struct graph_switch *switches; /* and one more */
    uint32_t count;
    struct graph_link *links;
    uint32_t link_count;
    bool is_ranked; /* so that no route goes up once it has gone down */

    uint32_t *order; /* those that the last search reached, each after a next hop of its own */
    uint32_t reached;
};

#define FOR_EACH_LINK(link, graph, at)                                                        \
    for (const struct graph_link *(link) = (graph)->links + (graph)->switches[at].first_link, \
                                 *end_of_##link =                                             \
                                     (graph)->links + (graph)->switches[(at) + 1].first_link; \
         (link) < end_of_##link; (link)++)

/* Close it whatever the outcome. */
bool graph_open(struct graph *graph, const struct subnet_map *map, struct error *error);
void graph_close(struct graph *graph);

/* Sets each switch's hops from the nearest of those that `is_start` picks, by any links. */
void graph_spread(struct graph *graph,
                  bool (*is_start)(const struct graph_switch *candidate, const void *context),
                  const void *context);

/* Finds the shortest routes to a switch that keep the rule, and detours for those that have none.
 */
void graph_search(struct graph *graph, uint32_t destination);

static inline bool graph_is_next_hop(const struct graph *graph, uint32_t from, uint32_t to)
{
    const struct graph_switch *here = &graph->switches[from], *next = &graph->switches[to];

    if (next->hops + 1 != here->hops)
        return false;
    if (!graph->is_ranked || here->detours)
        return true;
    if (here->descends)
        return next->descends && next->height < here->height;
    return !next->detours && next->height > here->height;
}

/* Ranks the switches for the engine that is asked for, or else another, and then says why. */
enum routing_engine graph_rank(struct graph *graph, const struct manager_params *params,
                               const char **fallback);
