/* Picks a member of a group by a hash, in proportion to weight. Built once, read by any thread. */
#pragma once

#include "p4/tables/set.h"

struct p4_groups {
    uint32_t *starts; /* of each group's members, and then where the last group's end */
    uint32_t group_count;
    struct p4_share {
        uint64_t weight_so_far; /* in its group, its own included */
        uint32_t member;
    } * shares;
};

/* From a selector's compacted set. False without memory, and then too it must be freed. */
bool p4_groups_build(struct p4_groups *groups, const struct p4_entries *set);
void p4_groups_free(struct p4_groups *groups);

/* False if the group has no members. */
bool p4_groups_pick(const struct p4_groups *groups, uint64_t group, uint64_t hash,
                    uint32_t *member);
