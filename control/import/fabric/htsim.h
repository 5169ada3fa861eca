/* htsim's fat tree: from a topology file, or the one that it builds for a count of nodes. */
#pragma once

#include "control/import/fabric/cabling.h"
#include "control/import/fabric/rows.h"

/* In the terms of [fabric]. A tree of two tiers has one pod and no cores. */
struct htsim_tree {
    struct import_place place;
    uint64_t host_count;
    uint64_t pods;
    uint64_t leaves;
    uint64_t spines;
    uint64_t hosts_per_leaf;
    uint64_t cores;
    struct tier_spec tiers[TIER_COUNT];
    uint64_t latency_ps;
};

/* The smallest one of equal switches that has so many hosts. */
struct htsim_tree htsim_default_tree(uint64_t host_count, struct import_place place);

bool htsim_is_tree(const struct import_input *input);
bool htsim_read_tree(struct htsim_tree *tree, struct rows *rows);

/* Opens [fabric]. */
bool htsim_write_tree(const struct htsim_tree *tree, struct import *import);
