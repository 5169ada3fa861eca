#include "control/subnet/manager/graph.h"

#include <stdlib.h>

static int compare_links(const void *a, const void *b)
{
    const struct graph_link *first = a, *second = b;

    if (first->peer != second->peer)
        return first->peer < second->peer ? -1 : 1;
    return first->port - second->port;
}

static void add_switch(struct graph *graph, const struct subnet_map *map, uint32_t node,
                       const uint32_t *switch_of_node)
{
    uint32_t at = switch_of_node[node];
    struct graph_switch *here = &graph->switches[at];

    here->node = &map->nodes[node];
    here->first_link = graph->link_count;
    for (unsigned number = 1; number <= here->node->last_port; number++) {
        const struct map_port *port = &here->node->ports[number];

        if (port->peer == NO_ITEM)
            continue;
        if (!map->nodes[port->peer].is_switch)
            here->adapters += !describes_aggregation_node(map->nodes[port->peer].description);
        else if (switch_of_node[port->peer] != at)
            graph->links[graph->link_count++] =
                (struct graph_link){switch_of_node[port->peer], (uint8_t)number, port->peer_port};
    }
    qsort(graph->links + here->first_link, graph->link_count - here->first_link,
          sizeof(*graph->links), compare_links);
}

static bool has_adapters(const struct graph_switch *candidate, const void *context)
{
    (void)context;
    return candidate->adapters;
}

static bool fill(struct graph *graph, const struct subnet_map *map, const uint32_t *present,
                 uint32_t count, uint32_t *switch_of_node)
{
    size_t ports = 1;

    graph->switches = calloc(count + 1, sizeof(*graph->switches));
    graph->order = calloc(count + 1, sizeof(*graph->order));
    if (!graph->switches || !graph->order)
        return false;
    for (uint32_t at = 0; at < count; at++) {
        struct map_node *node = &map->nodes[present[at]];

        if (!node->is_switch)
            continue;
        switch_of_node[present[at]] = graph->count++;
        ports += node->last_port;
    }
    graph->links = calloc(ports, sizeof(*graph->links));
    if (!graph->links)
        return false;
    for (uint32_t at = 0; at < count; at++)
        if (map->nodes[present[at]].is_switch)
            add_switch(graph, map, present[at], switch_of_node);
    graph->switches[graph->count].first_link = graph->link_count;
    graph_spread(graph, has_adapters, NULL);
    for (uint32_t at = 0; at < graph->reached; at++)
        graph->switches[graph->order[at]].level = graph->switches[graph->order[at]].hops;
    return true;
}

bool graph_open(struct graph *graph, const struct subnet_map *map, struct error *error)
{
    uint32_t count;
    uint32_t *present = map_sort(map, &count, error);
    uint32_t *switch_of_node = calloc(map->count + 1, sizeof(*switch_of_node));

    *graph = (struct graph){0};

    bool ok = present && switch_of_node && fill(graph, map, present, count, switch_of_node);

    free(present);
    free(switch_of_node);
    return ok || FAIL_NO_MEMORY(error);
}

void graph_close(struct graph *graph)
{
    free(graph->switches);
    free(graph->links);
    free(graph->order);
}

static void start_search(struct graph *graph)
{
    for (struct graph_switch *at = graph->switches; at < graph->switches + graph->count; at++) {
        at->hops = UNREACHED;
        at->descends = at->detours = false;
    }
    graph->reached = 0;
}

static void reach(struct graph *graph, uint32_t at, uint32_t hops)
{
    graph->switches[at].hops = hops;
    graph->order[graph->reached++] = at;
}

static void reach_the_rest(struct graph *graph)
{
    for (uint32_t next = 0; next < graph->reached && graph->reached < graph->count; next++) {
        uint32_t at = graph->order[next];

        FOR_EACH_LINK (link, graph, at) {
            if (graph->switches[link->peer].hops != UNREACHED)
                continue;
            graph->switches[link->peer].detours = graph->is_ranked;
            reach(graph, link->peer, graph->switches[at].hops + 1);
        }
    }
}

void graph_spread(struct graph *graph,
                  bool (*is_start)(const struct graph_switch *candidate, const void *context),
                  const void *context)
{
    start_search(graph);
    for (uint32_t at = 0; at < graph->count; at++)
        if (is_start(&graph->switches[at], context))
            reach(graph, at, 0);
    reach_the_rest(graph);
}

/*
 * A table cannot tell where a packet came from, so a switch that any route enters from above must
 * send all of that destination's packets down. It does so whenever that is among its shortest ways.
 */
void graph_search(struct graph *graph, uint32_t destination)
{
    start_search(graph);
    reach(graph, destination, 0);
    graph->switches[destination].descends = true;
    for (uint32_t next = 0; graph->is_ranked && next < graph->reached; next++) {
        uint32_t at = graph->order[next];
        const struct graph_switch *here = &graph->switches[at];

        FOR_EACH_LINK (link, graph, at) {
            struct graph_switch *from = &graph->switches[link->peer];
            bool goes_down = from->height > here->height;

            if (goes_down && !here->descends)
                continue;
            if (from->hops == UNREACHED)
                reach(graph, link->peer, here->hops + 1);
            from->descends |= goes_down && from->hops == here->hops + 1;
        }
    }
    reach_the_rest(graph);
}
