/*
 * The hosts of one job that reduces in the network, with a tree in each plane that has one. The
 * network owns it, and its thread calls it, from the client's callbacks or after the run.
 */
#pragma once

#include "tools/sim/fabric/network.h"

#define GROUP_FAILURE_BYTES 320

struct tree_summary {
    uint32_t root; /* a node */
    uint32_t switch_count;
    uint32_t depth; /* in links, from the furthest host */
};

/* Whole once the group is closed or settled. */
struct group_outcome {
    struct tree_summary trees[MAX_PLANES]; /* the latest */
    uint32_t tree_count;
    uint32_t rebuilds;
    uint32_t peak_open_slots; /* in one switch, of one tree */
    uint64_t received_bytes;  /* of results, each of which its host has checked */
    uint64_t wrong_segments;
    uint64_t *sent_bytes;              /* by rank, without repeats */
    char failure[GROUP_FAILURE_BYTES]; /* empty unless it has failed */
};

struct group;

/* Every host has its result, or the group has failed. As a network_client's callbacks. */
typedef bool group_ended(void *owner, uint64_t now_ps, struct error *error);

/* `key` is what its vectors are drawn from. It has no trees until it first begins. */
struct group *group_create(struct network *network, uint32_t job, uint64_t key, group_ended *ended,
                           void *owner, struct error *error);

/* One at a time. If it has no tree, it fails as a group, and the call does not. */
bool group_begin(struct group *group, const struct phase_spec *phase, uint64_t now_ps,
                 struct error *error);

/* Frees its place in the switches, and stops what it was doing. */
void group_close(struct group *group);

/* Once, after the run. It leaves the switches as they are, since their books have been added up. */
void group_settle(struct group *group);
const struct group_outcome *group_outcome(const struct group *group);

/* For the network: after the managers have swept, at the end of a step, and last of all. */
void groups_review(struct network *network);
bool group_attend(struct group *group, uint32_t news, uint64_t now_ps, struct error *error);
void groups_free(struct network *network);
