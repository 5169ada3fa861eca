#include "control/subnet/manager/tree.h"

#include <stdlib.h>

static bool goes_up(const struct graph *graph, uint32_t at, const struct graph_link *link)
{
    return graph->switches[link->peer].level > graph->switches[at].level;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a directed route is long, twice over. */
static void add_branch(struct tree *tree, uint32_t at, uint32_t top)
{
    if (tree->switches[at].is_in_sequence)
        return;
    tree->switches[at].is_in_sequence = true;
    tree->switches[at].first_top = top;
    tree->sequence[tree->sequenced++] = at;
    FOR_EACH_LINK (link, tree->graph, at)
        if (!goes_up(tree->graph, at, link))
            add_branch(tree, link->peer, top);
}

bool tree_open(struct tree *tree, const struct graph *graph, struct error *error)
{
    *tree = (struct tree){
        .graph = graph,
        .switches = calloc(graph->count + 1, sizeof(*tree->switches)),
        .link_trunks = calloc(graph->link_count + 1, sizeof(*tree->link_trunks)),
        .sequence = calloc(graph->count + 1, sizeof(*tree->sequence)),
    };
    if (!tree->switches || !tree->link_trunks || !tree->sequence)
        return FAIL_NO_MEMORY(error);
    for (uint32_t at = 0; at < graph->count; at++) {
        bool is_top = true;

        FOR_EACH_LINK (link, graph, at)
            is_top = is_top && !goes_up(graph, at, link);
        if (is_top)
            add_branch(tree, at, at);
        if (graph->switches[at].adapters > tree->most_adapters)
            tree->most_adapters = graph->switches[at].adapters;
    }
    return true;
}

void tree_close(struct tree *tree)
{
    free(tree->switches);
    free(tree->link_trunks);
    free(tree->sequence);
}

/* The last test has every branch take its ways up in the same order, however it is cabled. */
static bool is_better(const struct tree *tree, const struct graph_link *link,
                      const struct graph_link *best)
{
    const struct tree_switch *peer = &tree->switches[link->peer];
    const struct tree_switch *best_peer = &tree->switches[best->peer];
    uint32_t trunks = tree->link_trunks[link - tree->graph->links];
    uint32_t best_trunks = tree->link_trunks[best - tree->graph->links];

    if (trunks != best_trunks)
        return trunks < best_trunks;
    if (peer->trunks != best_peer->trunks)
        return peer->trunks < best_peer->trunks;
    return peer->first_top < best_peer->first_top;
}

static void climb(struct tree *tree, uint32_t at)
{
    for (;;) {
        const struct graph_link *best = NULL;

        tree->switches[at].reaches_trunk = true;
        FOR_EACH_LINK (link, tree->graph, at)
            if (goes_up(tree->graph, at, link) && (!best || is_better(tree, link, best)))
                best = link;
        if (!best)
            return;
        tree->link_trunks[best - tree->graph->links]++;
        at = best->peer;
        tree->switches[at].trunks++;
        tree->switches[at].trunk_port = best->peer_port;
    }
}

void tree_grow_trunk(struct tree *tree, uint32_t leaf)
{
    const struct graph *graph = tree->graph;

    for (uint32_t at = 0; at < graph->count; at++) {
        tree->switches[at].trunk_port = 0;
        tree->switches[at].reaches_trunk = false;
    }
    climb(tree, leaf);
    for (uint32_t next = 0; next < graph->reached; next++) {
        uint32_t at = graph->order[next];

        if (graph->switches[at].descends || graph->switches[at].detours)
            continue;
        FOR_EACH_LINK (link, graph, at) {
            if (tree->switches[link->peer].reaches_trunk &&
                graph_is_next_hop(graph, at, link->peer)) {
                tree->switches[at].reaches_trunk = true;
                break;
            }
        }
    }
}
