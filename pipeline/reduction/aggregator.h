/*
 * A switch's part in aggregation trees. It adds its children's contributions to a segment in their
 * order, sends the sum to its parent, and hands the root's result down. The pipeline's thread calls
 * all of these. They are not for a crew, and need the driver's allocate_frame.
 */
#pragma once

#include "pipeline/pipeline.h"
#include "pipeline/reduction/segment.h"

#define MAX_SWITCH_TREES 64

/* A neighbor in a tree. A child leads to the places from first_place up to end_place. */
struct branch {
    uint16_t port;
    uint16_t lid;
    uint32_t first_place;
    uint32_t end_place;
};

struct aggregation_params {
    uint32_t tree;
    uint32_t slot_count; /* the same in all of the tree's switches and hosts */
    uint16_t partition;
    uint8_t level;
    struct branch parent; /* the root's port is NO_PORT */
    const struct branch *children;
    uint32_t child_count;
};

/* It keeps no pointer into `params`. */
bool aggregator_add_tree(struct pipeline *pipeline, const struct aggregation_params *params,
                         struct error *error);

/* Forgets the tree, if it has it. What it holds of it, and what still comes, is dropped. */
void aggregator_remove_tree(struct pipeline *pipeline, uint32_t tree);

unsigned aggregator_tree_count(const struct pipeline *pipeline);

/* The most slots of the tree that have had some contributions in, and others awaited. */
uint32_t aggregator_peak_open_slots(const struct pipeline *pipeline, uint32_t tree);

/* For the rest of the pipeline. The first takes an admitted segment for the switch's own LID. */
void aggregator_take(struct pipeline *pipeline, struct packet *packet);
uint64_t aggregator_held_packets(const struct pipeline *pipeline);
void aggregator_renumber(struct pipeline *pipeline, const uint16_t *new_ports);
void aggregator_destroy(struct pipeline *pipeline);
