/*
 * Chooses which way is up. Whatever the order of the switches, routes that never go up after going
 * down make no credit loop; but a poor order makes them long, or leaves some adapters unconnected.
 */
#include "control/config/node_list.h"
#include "control/subnet/manager/graph.h"

#define UNCONNECTED UINT64_MAX

/* Among equals, the lower GUID is above. */
static void set_height(struct graph *graph, uint32_t at, uint32_t tier)
{
    graph->switches[at].height = (uint64_t)tier << 32 | (graph->count - at);
}

static void rank_by_levels(struct graph *graph)
{
    for (uint32_t at = 0; at < graph->count; at++)
        set_height(graph, at, graph->switches[at].level);
}

/* After a spread from the roots. */
static void rank_by_hops(struct graph *graph)
{
    for (uint32_t at = 0; at < graph->count; at++)
        set_height(graph, at, UNREACHED - graph->switches[at].hops);
}

/* The hops between switches of all pairs of adapters together, or UNCONNECTED. */
static uint64_t total_hops(struct graph *graph)
{
    uint64_t total = 0;

    for (uint32_t to = 0; to < graph->count; to++) {
        if (!graph->switches[to].adapters)
            continue;
        graph_search(graph, to);
        for (uint32_t at = 0; at < graph->count; at++) {
            const struct graph_switch *from = &graph->switches[at];

            if (from->adapters && from->detours)
                return UNCONNECTED;
            total += (uint64_t)from->hops * from->adapters * graph->switches[to].adapters;
        }
    }
    return total;
}

static bool is_same(const struct graph_switch *candidate, const void *other)
{
    return candidate == other;
}

static bool is_listed(const struct graph_switch *candidate, const void *list)
{
    return node_list_has(list, candidate->node->description, candidate->node->guid);
}

/* One with adapters, since a spine for a root would put the other spines below the leaves. */
static const struct graph_switch *find_centre(struct graph *graph)
{
    const struct graph_switch *centre = graph->switches;
    uint64_t least = UINT64_MAX;

    for (const struct graph_switch *root = centre; root < graph->switches + graph->count; root++) {
        uint64_t total = 0;

        if (!root->adapters)
            continue;
        graph_spread(graph, is_same, root);
        for (uint32_t at = 0; at < graph->count; at++)
            total += graph->switches[at].hops;
        if (total < least) {
            least = total;
            centre = root;
        }
    }
    return centre;
}

/* A single root always connects everything. Levels keep more paths, where they are as short. */
static void rank_for_shortest(struct graph *graph)
{
    const struct graph_switch *centre = find_centre(graph);

    graph_spread(graph, is_same, centre);
    rank_by_hops(graph);

    uint64_t from_centre = total_hops(graph);

    rank_by_levels(graph);
    if (total_hops(graph) <= from_centre)
        return;
    graph_spread(graph, is_same, centre);
    rank_by_hops(graph);
}

/* These two rank the graph, and return why that will not do, or NULL. */
static const char *try_tree(struct graph *graph)
{
    rank_by_levels(graph);
    for (uint32_t at = 0; at < graph->count; at++)
        FOR_EACH_LINK (link, graph, at)
            if (graph->switches[at].level == graph->switches[link->peer].level)
                return "a link joins two switches of the same level";
    return total_hops(graph) == UNCONNECTED ? "two leaves have no switch above them both" : NULL;
}

static const char *try_roots(struct graph *graph, const char *roots)
{
    graph_spread(graph, is_listed, roots);
    if (!graph->reached)
        return "none of the roots was found";
    rank_by_hops(graph);
    return total_hops(graph) == UNCONNECTED ? "the roots leave some adapters unconnected" : NULL;
}

enum routing_engine graph_rank(struct graph *graph, const struct manager_params *params,
                               const char **fallback)
{
    enum routing_engine engine = params->engine;

    *fallback = NULL;
    graph->is_ranked = engine != ENGINE_MIN_HOP;
    if (!graph->is_ranked)
        return engine;
    if (engine == ENGINE_FAT_TREE || (engine == ENGINE_AUTO && !params->roots)) {
        const char *fault = try_tree(graph);

        if (!fault)
            return ENGINE_FAT_TREE;
        *fallback = engine == ENGINE_FAT_TREE ? fault : NULL;
    }
    if (params->roots && graph->count) {
        const char *fault = try_roots(graph, params->roots);

        if (!fault)
            return ENGINE_UP_DOWN;
        *fallback = fault;
    }
    if (graph->count)
        rank_for_shortest(graph);
    return ENGINE_UP_DOWN;
}
