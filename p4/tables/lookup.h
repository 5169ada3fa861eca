/*
 * Finds the entry of a table that a key matches. Built once from a compacted set, whose entries it
 * reads in place, and then read by any thread. The method depends on the entries:
 *
 *   exact      the set's own hash table
 *   lpm        a trie, or with exact fields too, a trie for each of their values
 *   ternary    hash tables by mask, or a bit vector for each value of each byte of the key,
 *              whichever is less work; also for an lpm that suits no trie
 */
#pragma once

#include "p4/engine/objects.h"
#include "p4/tables/set.h"
#include "pipeline/ethernet/lpm.h"

/* A hash table of records by their keys under one mask. */
struct p4_masked_index {
    const uint64_t *mask;
    struct p4_masked_slot {
        uint32_t record; /* from 1 */
        uint32_t value;
    } * slots;
    uint32_t slot_mask;
};

struct p4_tuple {
    struct p4_masked_index index; /* its values are ranks */
    uint32_t best_rank;
};

struct p4_lookup {
    /* Takes a key as p4_objects describes it. */
    struct p4_match (*find)(const struct p4_lookup *lookup, const uint8_t *key);
    const struct p4_entries *set;
    uint32_t payload_offset; /* from the start of an entry */

    /* Tries, whose values are records from 1. With only one, it is `trie`. */
    struct lpm trie;
    struct lpm *tries;
    uint32_t trie_count;
    struct p4_masked_index trie_index;
    uint64_t *exact_mask;
    uint32_t prefix_offset, prefix_bytes;

    /* An entry's rank is its place by priority, and then by order. */
    uint32_t *records_by_rank;
    struct p4_tuple *tuples; /* by best rank */
    uint32_t tuple_count;
    struct p4_masked_slot *tuple_slots;
    uint64_t *shared_masks;
    uint32_t *next_ranks; /* of each rank, the next in its slot, or P4_NONE */
    uint64_t *vectors;    /* [chunk of ranks][byte that matters][its value][word of the chunk] */
    uint16_t *vector_bytes;
    uint32_t vector_byte_count, chunk_count;
};

enum p4_method {
    P4_BEST_METHOD,
    P4_BY_TUPLES,
    P4_BY_SHARED_TUPLES,
    P4_BY_VECTORS,
};

/* Only tests ask for a method. False without memory, and then too it must be freed. */
bool p4_lookup_build(struct p4_lookup *lookup, const struct p4_entries *set, enum p4_method method);
void p4_lookup_free(struct p4_lookup *lookup);

/* The rest is shared by the methods. */

bool p4_ternary_build(struct p4_lookup *lookup, enum p4_method method);
/* Once the entries are ranked. `cost` gets the instructions of a miss, roughly. */
bool p4_tuples_build(struct p4_lookup *lookup, enum p4_method method, uint64_t *cost);
void p4_tuples_free(struct p4_lookup *lookup);

HOT_INLINE const struct p4_entry *p4_entry_at(const struct p4_lookup *lookup, uint32_t rank)
{
    return p4_record(lookup->set, lookup->records_by_rank[rank]);
}

static inline const uint64_t *p4_mask_at(const struct p4_lookup *lookup, uint32_t rank)
{
    return p4_entry_at(lookup, rank)->words + lookup->set->layout.key_words;
}

/* `entry` is NULL for a miss. */
HOT_INLINE struct p4_match p4_match_of(const struct p4_lookup *lookup, const struct p4_entry *entry)
{
    if (!entry)
        entry = &lookup->set->fallback.entry;
    return (struct p4_match){(const uint8_t *)entry + lookup->payload_offset, entry->action,
                             entry->id};
}

/* A power of two that leaves a table of `count` at most half full. */
static inline uint32_t p4_slots_for(uint32_t count)
{
    return count < 2 ? 2 : UINT32_C(1) << (33 - __builtin_clz(count - 1));
}

/* The slot whose record agrees with `key` under the mask, or else the empty one where it belongs.
 */
HOT_INLINE struct p4_masked_slot *p4_masked_probe(const struct p4_masked_index *index,
                                                  const struct p4_entries *set, const uint8_t *key,
                                                  uint32_t words)
{
    uint64_t hash = 0;

    for (uint32_t i = 0; i < words; i++)
        hash = p4_hash_step(hash, load_raw64(key + 8 * i) & index->mask[i]);
    for (uint32_t at = (uint32_t)(hash ^ hash >> 32);; at++) {
        struct p4_masked_slot *slot = &index->slots[at & index->slot_mask];

        if (!slot->record)
            return slot;

        const uint64_t *wanted = p4_record(set, slot->record - 1)->words;
        uint64_t differences = 0;

        for (uint32_t i = 0; i < words; i++)
            differences |= (load_raw64(key + 8 * i) ^ wanted[i]) & index->mask[i];
        if (!differences)
            return slot;
    }
}
