#include "control/subnet/manager/routes.h"

#include <stdlib.h>

#include "control/subnet/manager/forwarding.h"
#include "control/subnet/manager/tree.h"

struct choices {
    /* Of the destination switch at hand. The links are in `next_hops`, from the switch's first. */
    uint32_t count;
    uint16_t group;

    uint32_t sources; /* the adapters whose routes to the LID at hand pass here */
    uint32_t old_mask_count;
};

struct link_load {
    uint64_t routes;    /* between adapters */
    uint64_t idle_lids; /* whose entries no such route uses */
};

struct router {
    const struct subnet_map *map;
    struct graph graph;
    struct tree tree;
    bool is_tree;
    bool is_adaptive;
    bool keeps_entries;
    struct choices *choices;
    uint32_t *next_hops;
    struct link_load *loads;
    bool *is_routed; /* by LID */
    struct error *error;
};

/* Every next hop keeps the engine's rule, so any mix of them is as free of loops as one is. */
static bool list_choices(struct router *router, uint32_t at, bool needs_group)
{
    const struct graph *graph = &router->graph;
    const struct graph_switch *here = &graph->switches[at];
    struct choices *choices = &router->choices[at];
    struct port_mask mask = {0};

    choices->count = choices->group = 0;
    FOR_EACH_LINK (link, graph, at) {
        if (!graph_is_next_hop(graph, at, link->peer))
            continue;
        router->next_hops[here->first_link + choices->count++] = (uint32_t)(link - graph->links);
        mask.bits[link->port / 8] |= (uint8_t)(1U << link->port % 8);
        /* Detours keep to the lowest GUID, so that as few switches as can be see their turns. */
        if (here->detours)
            break;
    }
    return !needs_group || choices->count < 2 || !here->node->has_groups ||
           forwarding_find_group(&here->node->table, &mask, &choices->group, router->error);
}

static uint64_t *load_of(const struct router *router, uint32_t at, uint32_t link)
{
    return router->choices[at].sources ? &router->loads[link].routes
                                       : &router->loads[link].idle_lids;
}

/* An entry that a failure displaces ignores the trunk, which was laid as if none had been kept. */
static uint32_t choose_link(const struct router *router, uint32_t at, uint16_t lid, bool has_trunk)
{
    const struct graph_switch *here = &router->graph.switches[at];
    const uint32_t *links = &router->next_hops[here->first_link];
    uint8_t kept = router->keeps_entries ? here->node->table.ports[lid] : NO_ROUTE;
    bool follows_trunk = has_trunk && kept == NO_ROUTE && router->tree.switches[at].reaches_trunk;
    uint32_t best = links[0];
    uint64_t least = UINT64_MAX;

    for (uint32_t index = 0; index < router->choices[at].count; index++) {
        const struct graph_link *link = &router->graph.links[links[index]];

        if (link->port == kept)
            return links[index];
        if (follows_trunk && !tree_favours(&router->tree, at, link))
            continue;
        if (*load_of(router, at, links[index]) < least) {
            best = links[index];
            least = *load_of(router, at, best);
        }
    }
    return best;
}

/*
 * From the farthest switch inwards, so that each knows how many routes its choice will carry.
 * Counting entries alone would have a spine spread LIDs that no leaf sends to it.
 */
static void route_lid(struct router *router, uint16_t lid, uint8_t last_port)
{
    const struct graph *graph = &router->graph;
    struct forwarding *last = &graph->switches[graph->order[0]].node->table;

    if (!lid)
        return;
    for (uint32_t at = 0; at < graph->count; at++)
        router->choices[at].sources = last_port ? graph->switches[at].adapters : 0;
    for (uint32_t next = graph->reached - 1; next; next--) {
        uint32_t at = graph->order[next], sources = router->choices[at].sources;
        uint32_t link = choose_link(router, at, lid, router->is_tree && last_port);
        struct forwarding *table = &graph->switches[at].node->table;

        table->ports[lid] = graph->links[link].port;
        table->groups[lid] = last_port ? router->choices[at].group : 0;
        *load_of(router, at, link) += sources ? sources : 1;
        router->choices[graph->links[link].peer].sources += sources;
    }
    last->ports[lid] = last_port;
    last->groups[lid] = 0;
    router->is_routed[lid] = true;
}

static bool route_to_switch(struct router *router, uint32_t to)
{
    struct graph *graph = &router->graph;
    const struct map_node *node = graph->switches[to].node;
    uint32_t adapters = graph->switches[to].adapters;

    graph_search(graph, to);
    for (uint32_t next = 1; next < graph->reached; next++)
        if (!list_choices(router, graph->order[next], router->is_adaptive && adapters))
            return false;
    for (unsigned port = 1; port <= node->last_port; port++) {
        uint32_t peer = node->ports[port].peer;

        if (peer == NO_ITEM || router->map->nodes[peer].is_switch)
            continue;
        if (describes_aggregation_node(router->map->nodes[peer].description)) {
            route_lid(router, router->map->nodes[peer].lid, 0); /* by the switch's own ways */
            node->table.ports[router->map->nodes[peer].lid] = (uint8_t)port;
            continue;
        }
        if (router->is_tree)
            tree_grow_trunk(&router->tree, to);
        route_lid(router, router->map->nodes[peer].lid, (uint8_t)port);
    }
    /* A leaf that is not full takes its turns all the same, to keep the others in step. */
    for (; router->is_tree && adapters && adapters < router->tree.most_adapters; adapters++)
        tree_grow_trunk(&router->tree, to);
    route_lid(router, node->lid, 0);
    return true;
}

/* Also notes the links, for the next time. */
static bool has_new_link(const struct subnet_map *map)
{
    bool has_new = false;

    for (const struct map_node *node = map->nodes; node < map->nodes + map->count; node++) {
        for (unsigned number = 1; number <= node->last_port; number++) {
            struct map_port *port = &node->ports[number];

            has_new = has_new || (port->peer != NO_ITEM && port->peer != port->routed_peer &&
                                  map->nodes[port->peer].is_switch);
            port->routed_peer = port->peer;
        }
    }
    return has_new;
}

static void finish_table(const struct router *router, uint32_t at)
{
    struct forwarding *table = &router->graph.switches[at].node->table;

    for (uint32_t lid = 0; lid < table->lid_count; lid++) {
        if (router->is_routed[lid])
            continue;
        table->ports[lid] = NO_ROUTE;
        table->groups[lid] = 0;
    }
    forwarding_pack_groups(table, router->choices[at].old_mask_count);
}

static bool route_all(struct router *router)
{
    const struct graph *graph = &router->graph;
    bool ok = true;

    router->choices = calloc(graph->count + 1, sizeof(*router->choices));
    router->next_hops = calloc(graph->link_count + 1, sizeof(*router->next_hops));
    router->loads = calloc(graph->link_count + 1, sizeof(*router->loads));
    router->is_routed = calloc(FIRST_MULTICAST_LID, sizeof(*router->is_routed));
    if (!router->choices || !router->next_hops || !router->loads || !router->is_routed)
        return FAIL_NO_MEMORY(router->error);
    for (uint32_t at = 0; ok && at < graph->count; at++) {
        struct forwarding *table = &graph->switches[at].node->table;

        router->choices[at].old_mask_count = table->mask_count;
        ok = forwarding_reserve(table, router->map->top_lid, router->error);
    }
    for (uint32_t at = 0; ok && at < graph->count; at++)
        ok = route_to_switch(router, router->is_tree ? router->tree.sequence[at] : at);
    for (uint32_t at = 0; ok && at < graph->count; at++)
        finish_table(router, at);
    return ok;
}

bool routes_make(struct subnet_map *map, const struct manager_params *params,
                 struct routing_outcome *outcome, struct error *error)
{
    struct router router = {
        .map = map, .is_adaptive = params->balance == BALANCE_ADAPTIVE, .error = error};
    bool ok = graph_open(&router.graph, map, error);

    if (ok) {
        enum routing_engine engine = graph_rank(&router.graph, params, &outcome->fallback);

        router.keeps_entries = !has_new_link(map) && engine == outcome->engine;
        router.is_tree = engine == ENGINE_FAT_TREE;
        outcome->engine = engine;
        ok = (!router.is_tree || tree_open(&router.tree, &router.graph, error)) &&
             route_all(&router);
    }
    free(router.choices);
    free(router.next_hops);
    free(router.loads);
    free(router.is_routed);
    tree_close(&router.tree);
    graph_close(&router.graph);
    return ok;
}
