/*
 * What the fat-tree engine adds to up/down. Each adapter in turn is given a trunk: a way down from
 * the top that shares as few links as it can with those before it. All routes to it join that.
 */
#pragma once

#include "control/subnet/manager/graph.h"

struct tree_switch {
    uint32_t first_top;  /* the lowest-numbered of the top switches above it */
    uint32_t trunks;     /* that pass it */
    uint8_t trunk_port;  /* down which the trunk at hand leaves it, or 0 */
    bool reaches_trunk;  /* it is on it, or can climb to it by a shortest route */
    bool is_in_sequence; /* while that is made */
};

struct tree {
    const struct graph *graph;
    struct tree_switch *switches;
    uint32_t *link_trunks; /* by the link that goes up */
    uint32_t *sequence;    /* all switches, with the leaves of each branch together */
    uint32_t sequenced;
    uint32_t most_adapters; /* of a leaf */
};

/* For a graph that is ranked by levels. Close it whatever the outcome. */
bool tree_open(struct tree *tree, const struct graph *graph, struct error *error);
void tree_close(struct tree *tree);

/* For the next adapter of the leaf that the graph was last searched for. */
void tree_grow_trunk(struct tree *tree, uint32_t leaf);

/* Whether a next hop is one of those that the trunk asks for, at a switch that reaches it. */
static inline bool tree_favours(const struct tree *tree, uint32_t at, const struct graph_link *link)
{
    uint8_t port = tree->switches[at].trunk_port;

    return port ? link->port == port : tree->switches[link->peer].reaches_trunk;
}
