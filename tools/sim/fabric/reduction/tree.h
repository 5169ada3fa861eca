/* The shape of an aggregation tree: the routes from some hosts to one switch's LID, in one plane.
 */
#pragma once

#include "tools/sim/fabric/network.h"

#define MAX_TREE_DEPTH 64
#define NO_VERTEX UINT32_MAX

/* A switch, or a host, which has no children. */
struct vertex {
    uint32_t node;
    uint32_t parent;
    uint32_t up_end;      /* its own port toward the parent */
    uint32_t first_child; /* they follow one another, in the order of the switch's ports */
    uint32_t child_count;
    uint32_t first_place; /* of the hosts under it */
    uint32_t place_count;
    uint16_t lid;
    uint8_t depth;
};

/* tree_choose writes it. All zeros is no tree. */
struct tree {
    struct vertex *vertices; /* from the root, level by level */
    uint32_t vertex_count;
    uint32_t *vertex_of_place;
    uint32_t *rank_of_place;
    uint32_t *place_of_rank;
};

/*
 * The shallowest tree for a job's hosts, and of those the one whose busiest link has most to offer.
 * `tree_counts` says how many trees use each end. Fails with STATUS_EXPECTATION_FAILED if there is
 * none. Free it also after a failure.
 */
bool tree_choose(struct tree *tree, const struct network *network, const struct job_spec *job,
                 unsigned plane, const uint32_t *tree_counts, struct error *error);
void tree_free(struct tree *tree);

/* A vertex whose link to its parent carries no data, or whose LID has changed; or NULL. */
const struct vertex *tree_find_break(const struct tree *tree, const struct network *network,
                                     unsigned plane);

static inline uint32_t tree_depth(const struct tree *tree)
{
    return tree->vertices[tree->vertex_count - 1].depth;
}
