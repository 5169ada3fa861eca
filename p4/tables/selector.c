#include "p4/tables/selector.h"

#include <stdlib.h>

#include "p4/tables/cell_lines.h"

static struct p4_member_key key_of(const struct p4_entries *set, uint32_t record)
{
    struct p4_member_key key;

    memcpy(&key, p4_record(set, record)->words, sizeof(key));
    return key;
}

static int compare_members(const void *left, const void *right)
{
    const struct p4_share *a = left, *b = right;

    return (a->member > b->member) - (a->member < b->member);
}

bool p4_groups_build(struct p4_groups *groups, const struct p4_entries *set)
{
    *groups = (struct p4_groups){0};
    for (uint32_t i = 0; i < set->count; i++)
        if (key_of(set, i).group >= groups->group_count)
            groups->group_count = key_of(set, i).group + 1;
    groups->starts = calloc((size_t)groups->group_count + 1, sizeof(*groups->starts));
    groups->shares = calloc((size_t)set->count + 1, sizeof(*groups->shares));
    if (!groups->starts || !groups->shares)
        return false;

    /* Each group fills from its end, which leaves `starts` at its beginning. */
    for (uint32_t group = 0, end = 0; group < groups->group_count; group++)
        groups->starts[group] = end += set->member_counts[group];
    groups->starts[groups->group_count] = set->count;
    for (uint32_t i = 0; i < set->count; i++) {
        struct p4_member_key key = key_of(set, i);

        groups->shares[--groups->starts[key.group]] = (struct p4_share){
            load_raw64(p4_entry_payload(&set->layout, p4_record(set, i))), key.member};
    }
    /* By member, so that the order of the lines moves no flow. */
    for (uint32_t group = 0; group < groups->group_count; group++) {
        struct p4_share *shares = &groups->shares[groups->starts[group]];
        uint32_t count = set->member_counts[group];

        qsort(shares, count, sizeof(*shares), compare_members);
        for (uint32_t i = 1; i < count; i++)
            shares[i].weight_so_far += shares[i - 1].weight_so_far;
    }
    return true;
}

void p4_groups_free(struct p4_groups *groups)
{
    free(groups->starts);
    free(groups->shares);
    *groups = (struct p4_groups){0};
}

bool p4_groups_pick(const struct p4_groups *groups, uint64_t group, uint64_t hash, uint32_t *member)
{
    if (group >= groups->group_count || groups->starts[group] == groups->starts[group + 1])
        return false;

    uint32_t low = groups->starts[group], high = groups->starts[group + 1] - 1;
    uint64_t point = (uint64_t)((unsigned __int128)hash * groups->shares[high].weight_so_far >> 64);

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (groups->shares[middle].weight_so_far > point)
            high = middle;
        else
            low = middle + 1;
    }
    *member = groups->shares[low].member;
    return true;
}
