/*
 * Tuple space search: a hash table for each mask. Where masks are many, entries share the table of
 * a coarser one, and the few that then collide are tried in turn (after Daly and Torng's
 * TupleMerge).
 */
#include <stdlib.h>

#include "p4/tables/lookup.h"

#define MOST_SHARED_MASKS 32
#define MOST_COLLISIONS 8

/* Instructions, roughly. */
#define PROBE_COST(key_words) (14 + 12 * (uint64_t)(key_words))
#define SHARED_COST(key_words) (4 * PROBE_COST(key_words))

HOT_INLINE bool matches(const struct p4_entry *entry, const uint8_t *key, uint32_t words)
{
    uint64_t differences = 0;

    for (uint32_t i = 0; i < words; i++)
        differences |= (load_raw64(key + 8 * i) & entry->words[words + i]) ^ entry->words[i];
    return !differences;
}

HOT_INLINE struct p4_match find_in_tuples(const struct p4_lookup *lookup, const uint8_t *key,
                                          uint32_t words)
{
    const struct p4_tuple *tuple = lookup->tuples, *end = tuple + lookup->tuple_count;
    uint32_t best = P4_NONE;

    for (; tuple < end && tuple->best_rank < best; tuple++) {
        const struct p4_masked_slot *slot = p4_masked_probe(&tuple->index, lookup->set, key, words);

        for (uint32_t rank = slot->value; slot->record && rank < best;
             rank = lookup->next_ranks[rank])
            if (matches(p4_entry_at(lookup, rank), key, words))
                best = rank;
    }
    return p4_match_of(lookup, best == P4_NONE ? NULL : p4_entry_at(lookup, best));
}

static struct p4_match find_in_one_word(const struct p4_lookup *lookup, const uint8_t *key)
{
    return find_in_tuples(lookup, key, 1);
}

static struct p4_match find_in_two_words(const struct p4_lookup *lookup, const uint8_t *key)
{
    return find_in_tuples(lookup, key, 2);
}

static struct p4_match find_in_any_words(const struct p4_lookup *lookup, const uint8_t *key)
{
    return find_in_tuples(lookup, key, lookup->set->layout.key_words);
}

/* Which mask each rank is hashed under. */
struct grouping {
    uint32_t *tuple_of_rank; /* P4_NONE until it has one */
    uint32_t shared_count;   /* the first tuples, whose masks are the lookup's shared_masks */
    uint32_t tuple_count;
};

static uint64_t *shared_mask(const struct p4_lookup *lookup, uint32_t tuple)
{
    return lookup->shared_masks + (size_t)tuple * lookup->set->layout.key_words;
}

/* Gives each rank that has no tuple that of its own mask. */
static bool group_by_own_masks(const struct p4_lookup *lookup, struct grouping *grouping)
{
    uint32_t words = lookup->set->layout.key_words;
    uint32_t slot_mask = p4_slots_for(lookup->set->count) - 1;
    uint32_t *first_ranks = calloc((size_t)slot_mask + 1, sizeof(*first_ranks)); /* from 1 */

    if (!first_ranks)
        return false;
    grouping->tuple_count = grouping->shared_count;
    for (uint32_t rank = 0; rank < lookup->set->count; rank++) {
        if (grouping->tuple_of_rank[rank] != P4_NONE)
            continue;

        const uint8_t *mask = (const uint8_t *)p4_mask_at(lookup, rank);
        uint64_t hash = p4_hash(0, mask, words);
        uint32_t at = (uint32_t)(hash ^ hash >> 32) & slot_mask;

        while (first_ranks[at] && !p4_key_is(p4_mask_at(lookup, first_ranks[at] - 1), mask, words))
            at = (at + 1) & slot_mask;
        if (first_ranks[at]) {
            grouping->tuple_of_rank[rank] = grouping->tuple_of_rank[first_ranks[at] - 1];
        } else {
            first_ranks[at] = rank + 1;
            grouping->tuple_of_rank[rank] = grouping->tuple_count++;
        }
    }
    free(first_ranks);
    return true;
}

/* Keeps the bytes that are all ones. */
static uint64_t whole_bytes(uint64_t mask)
{
    mask &= mask >> 4;
    mask &= mask >> 2;
    mask &= mask >> 1;
    return (mask & UINT64_C(0x0101010101010101)) * 0xff;
}

static bool is_shared_already(const struct p4_lookup *lookup, uint32_t count, const uint64_t *mask)
{
    for (uint32_t tuple = 0; tuple < count; tuple++)
        if (p4_key_is(shared_mask(lookup, tuple), (const uint8_t *)mask,
                      lookup->set->layout.key_words))
            return true;
    return false;
}

/* Makes the next shared mask the coarsest new one of those that the remaining entries have. */
static bool choose_shared_mask(struct p4_lookup *lookup, const struct grouping *grouping)
{
    uint32_t words = lookup->set->layout.key_words, fewest_bits = UINT32_MAX;
    uint64_t mask[P4_MAX_KEY_BYTES / 8];

    for (uint32_t rank = 0; rank < lookup->set->count; rank++) {
        uint32_t bits = 0;

        if (grouping->tuple_of_rank[rank] != P4_NONE)
            continue;
        for (uint32_t i = 0; i < words; i++) {
            mask[i] = whole_bytes(p4_mask_at(lookup, rank)[i]);
            bits += (uint32_t)__builtin_popcountll(mask[i]);
        }
        if (bits < fewest_bits && !is_shared_already(lookup, grouping->shared_count, mask)) {
            fewest_bits = bits;
            memcpy(shared_mask(lookup, grouping->shared_count), mask, 8 * (size_t)words);
        }
    }
    return fewest_bits != UINT32_MAX;
}

/* `index` has empty slots, whose values count the collisions. */
static void fill_shared_tuple(const struct p4_lookup *lookup, struct grouping *grouping,
                              const struct p4_masked_index *index)
{
    uint32_t words = lookup->set->layout.key_words;

    for (uint32_t rank = 0; rank < lookup->set->count; rank++) {
        uint64_t lacking = grouping->tuple_of_rank[rank] != P4_NONE;

        for (uint32_t i = 0; !lacking && i < words; i++)
            lacking = index->mask[i] & ~p4_mask_at(lookup, rank)[i];
        if (lacking)
            continue;

        struct p4_masked_slot *slot =
            p4_masked_probe(index, lookup->set, p4_entry_key(p4_entry_at(lookup, rank)), words);

        slot->record = lookup->records_by_rank[rank] + 1;
        if (slot->value++ < MOST_COLLISIONS)
            grouping->tuple_of_rank[rank] = grouping->shared_count;
    }
    grouping->shared_count++;
}

static bool group_by_shared_masks(struct p4_lookup *lookup, struct grouping *grouping)
{
    size_t slot_count = p4_slots_for(lookup->set->count);
    struct p4_masked_slot *slots = calloc(slot_count, sizeof(*slots));

    lookup->shared_masks = calloc(MOST_SHARED_MASKS, 8 * (size_t)lookup->set->layout.key_words);
    if (!slots || !lookup->shared_masks) {
        free(slots);
        return false;
    }
    while (grouping->shared_count < MOST_SHARED_MASKS && choose_shared_mask(lookup, grouping)) {
        fill_shared_tuple(lookup, grouping,
                          &(struct p4_masked_index){shared_mask(lookup, grouping->shared_count),
                                                    slots, (uint32_t)slot_count - 1});
        memset(slots, 0, slot_count * sizeof(*slots));
    }
    free(slots);
    return true;
}

static bool group(struct p4_lookup *lookup, struct grouping *grouping, bool shares)
{
    grouping->shared_count = 0;
    memset(grouping->tuple_of_rank, 0xff, lookup->set->count * sizeof(*grouping->tuple_of_rank));
    return (!shares || group_by_shared_masks(lookup, grouping)) &&
           group_by_own_masks(lookup, grouping);
}

static uint64_t cost_of(const struct p4_lookup *lookup, const struct grouping *grouping)
{
    uint32_t words = lookup->set->layout.key_words;

    return grouping->shared_count * SHARED_COST(words) +
           (grouping->tuple_count - grouping->shared_count) * PROBE_COST(words);
}

static bool group_best(struct p4_lookup *lookup, struct grouping *grouping)
{
    if (!group(lookup, grouping, false))
        return false;

    uint64_t unshared_cost = cost_of(lookup, grouping);

    if (unshared_cost <= 2 * SHARED_COST(lookup->set->layout.key_words))
        return true;
    return group(lookup, grouping, true) &&
           (cost_of(lookup, grouping) < unshared_cost || group(lookup, grouping, false));
}

static bool lay_out_tuples(struct p4_lookup *lookup, const struct grouping *grouping)
{
    size_t slot_count = 0;

    lookup->tuples = calloc(grouping->tuple_count + 1, sizeof(*lookup->tuples));
    if (!lookup->tuples)
        return false;
    lookup->tuple_count = grouping->tuple_count;
    /* At first `slot_mask` counts a tuple's entries. */
    for (uint32_t rank = lookup->set->count; rank--;) {
        uint32_t number = grouping->tuple_of_rank[rank];
        struct p4_tuple *tuple = &lookup->tuples[number];

        tuple->best_rank = rank;
        tuple->index.mask = number < grouping->shared_count ? shared_mask(lookup, number)
                                                            : p4_mask_at(lookup, rank);
        tuple->index.slot_mask++;
    }
    /* Most probes miss, and an emptier table says so sooner. */
    for (uint32_t i = 0; i < lookup->tuple_count; i++) {
        struct p4_masked_index *index = &lookup->tuples[i].index;

        index->slot_mask = p4_slots_for(2 * index->slot_mask) - 1;
        slot_count += (size_t)index->slot_mask + 1;
    }
    lookup->tuple_slots = calloc(slot_count + 1, sizeof(*lookup->tuple_slots));
    if (!lookup->tuple_slots)
        return false;
    slot_count = 0;
    for (uint32_t i = 0; i < lookup->tuple_count; i++) {
        lookup->tuples[i].index.slots = lookup->tuple_slots + slot_count;
        slot_count += (size_t)lookup->tuples[i].index.slot_mask + 1;
    }
    return true;
}

static int compare_tuples(const void *left, const void *right)
{
    const struct p4_tuple *a = left, *b = right;

    return (a->best_rank > b->best_rank) - (a->best_rank < b->best_rank);
}

static bool fill_tuples(struct p4_lookup *lookup, const struct grouping *grouping)
{
    const struct p4_entries *set = lookup->set;

    lookup->next_ranks = calloc(set->count, sizeof(*lookup->next_ranks));
    if (!lookup->next_ranks)
        return false;
    for (uint32_t rank = set->count; rank--;) {
        struct p4_masked_slot *slot =
            p4_masked_probe(&lookup->tuples[grouping->tuple_of_rank[rank]].index, set,
                            p4_entry_key(p4_entry_at(lookup, rank)), set->layout.key_words);

        lookup->next_ranks[rank] = slot->record ? slot->value : P4_NONE;
        *slot = (struct p4_masked_slot){lookup->records_by_rank[rank] + 1, rank};
    }
    qsort(lookup->tuples, lookup->tuple_count, sizeof(*lookup->tuples), compare_tuples);
    return true;
}

bool p4_tuples_build(struct p4_lookup *lookup, enum p4_method method, uint64_t *cost)
{
    uint32_t words = lookup->set->layout.key_words;
    struct grouping grouping = {.tuple_of_rank = calloc(lookup->set->count, sizeof(uint32_t))};
    bool built =
        grouping.tuple_of_rank &&
        (method == P4_BEST_METHOD ? group_best(lookup, &grouping)
                                  : group(lookup, &grouping, method == P4_BY_SHARED_TUPLES)) &&
        lay_out_tuples(lookup, &grouping) && fill_tuples(lookup, &grouping);

    *cost = cost_of(lookup, &grouping);
    lookup->find = words == 1   ? find_in_one_word
                   : words == 2 ? find_in_two_words
                                : find_in_any_words;
    free(grouping.tuple_of_rank);
    return built;
}

void p4_tuples_free(struct p4_lookup *lookup)
{
    free(lookup->tuples);
    free(lookup->tuple_slots);
    free(lookup->shared_masks);
    free(lookup->next_ranks);
    lookup->tuples = NULL;
    lookup->tuple_slots = NULL;
    lookup->shared_masks = NULL;
    lookup->next_ranks = NULL;
}
