/* Lookups among entries that overlap: tuple space search, and Lakshman and Stiliadis's vectors. */
#include <stdlib.h>

#include "p4/tables/lookup.h"

#define CHUNK_WORDS 4
#define CHUNK_RANKS (64 * CHUNK_WORDS)
#define BYTE_VALUES 256
#define MOST_VECTOR_BYTES ((uint64_t)64 << 20)

/* Instructions, roughly, for a miss. */
#define TUPLE_COST(key_words) (14 + 12 * (uint64_t)(key_words))
#define CHUNK_COST(byte_count) (12 + 8 * (uint64_t)(byte_count))

HOT_INLINE struct p4_match find_in_tuples(const struct p4_lookup *lookup, const uint8_t *key,
                                          uint32_t words)
{
    const struct p4_tuple *tuple = lookup->tuples, *end = tuple + lookup->tuple_count;
    struct p4_masked_slot best = {0, UINT32_MAX};

    for (; tuple < end && tuple->best_rank < best.value; tuple++) {
        const struct p4_masked_slot *slot = p4_masked_probe(&tuple->index, lookup->set, key, words);

        if (slot->record && slot->value < best.value)
            best = *slot;
    }
    return p4_match_of(lookup, best.record ? p4_record(lookup->set, best.record - 1) : NULL);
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

/* Half a chunk, which every processor with vector registers holds in one. */
typedef uint64_t word_pair __attribute__((vector_size(16), may_alias));

static struct p4_match find_in_vectors(const struct p4_lookup *lookup, const uint8_t *key)
{
    const word_pair *plane = (const word_pair *)lookup->vectors;

    for (uint32_t chunk = 0; chunk < lookup->chunk_count; chunk++) {
        word_pair low = {UINT64_MAX, UINT64_MAX}, high = low;

        for (uint32_t i = 0; i < lookup->vector_byte_count; i++, plane += 2 * BYTE_VALUES) {
            const word_pair *row = plane + 2 * (size_t)key[lookup->vector_bytes[i]];

            low &= row[0];
            high &= row[1];
        }

        word_pair any = low | high;

        if (!(any[0] | any[1]))
            continue;

        uint32_t place = low[0]    ? __builtin_ctzll(low[0])
                         : low[1]  ? 64 + __builtin_ctzll(low[1])
                         : high[0] ? 128 + __builtin_ctzll(high[0])
                                   : 192 + __builtin_ctzll(high[1]);

        return p4_match_of(
            lookup, p4_record(lookup->set, lookup->records_by_rank[chunk * CHUNK_RANKS + place]));
    }
    return p4_match_of(lookup, NULL);
}

static int compare_numbers(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static bool rank_entries(struct p4_lookup *lookup)
{
    uint32_t count = lookup->set->count;
    uint64_t *order = calloc(count, sizeof(*order));

    lookup->records_by_rank = calloc(count, sizeof(*lookup->records_by_rank));
    if (!order || !lookup->records_by_rank) {
        free(order);
        return false;
    }
    for (uint32_t i = 0; i < count; i++)
        order[i] = (uint64_t)p4_record(lookup->set, i)->priority << 32 | i;
    qsort(order, count, sizeof(*order), compare_numbers);
    for (uint32_t rank = 0; rank < count; rank++)
        lookup->records_by_rank[rank] = (uint32_t)order[rank];
    free(order);
    return true;
}

static const struct p4_entry *entry_at(const struct p4_lookup *lookup, uint32_t rank)
{
    return p4_record(lookup->set, lookup->records_by_rank[rank]);
}

static const uint64_t *mask_at(const struct p4_lookup *lookup, uint32_t rank)
{
    return entry_at(lookup, rank)->words + lookup->set->layout.key_words;
}

/* Numbers the masks in the order of their best entries, and gives each rank its mask's number. */
static bool number_masks(struct p4_lookup *lookup, uint32_t *tuple_of_rank)
{
    uint32_t words = lookup->set->layout.key_words;
    uint32_t slot_mask = p4_slots_for(lookup->set->count) - 1;
    uint32_t *first_ranks = calloc((size_t)slot_mask + 1, sizeof(*first_ranks)); /* from 1 */

    if (!first_ranks)
        return false;
    for (uint32_t rank = 0; rank < lookup->set->count; rank++) {
        const uint8_t *mask = (const uint8_t *)mask_at(lookup, rank);
        uint64_t hash = p4_hash(0, mask, words);
        uint32_t at = (uint32_t)(hash ^ hash >> 32) & slot_mask;

        while (first_ranks[at] && !p4_key_is(mask_at(lookup, first_ranks[at] - 1), mask, words))
            at = (at + 1) & slot_mask;
        if (first_ranks[at]) {
            tuple_of_rank[rank] = tuple_of_rank[first_ranks[at] - 1];
        } else {
            first_ranks[at] = rank + 1;
            tuple_of_rank[rank] = lookup->tuple_count++;
        }
    }
    free(first_ranks);
    return true;
}

static bool build_tuples(struct p4_lookup *lookup, const uint32_t *tuple_of_rank)
{
    const struct p4_entries *set = lookup->set;
    size_t slot_count = 0;

    lookup->tuples = calloc(lookup->tuple_count + 1, sizeof(*lookup->tuples));
    if (!lookup->tuples)
        return false;
    /* Until the slots are laid out, `slot_mask` counts a tuple's entries. */
    for (uint32_t rank = set->count; rank--;) {
        struct p4_tuple *tuple = &lookup->tuples[tuple_of_rank[rank]];

        tuple->best_rank = rank;
        tuple->index.mask = mask_at(lookup, rank);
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
    for (uint32_t rank = 0; rank < set->count; rank++)
        *p4_masked_probe(&lookup->tuples[tuple_of_rank[rank]].index, set,
                         p4_entry_key(entry_at(lookup, rank)), set->layout.key_words) =
            (struct p4_masked_slot){lookup->records_by_rank[rank] + 1, rank};
    lookup->find = set->layout.key_words == 1   ? find_in_one_word
                   : set->layout.key_words == 2 ? find_in_two_words
                                                : find_in_any_words;
    return true;
}

/* Lists the bytes that some entry looks at, and always one, so that absent ranks match nothing. */
static bool list_vector_bytes(struct p4_lookup *lookup)
{
    const struct p4_entries *set = lookup->set;
    uint64_t matters[P4_MAX_KEY_BYTES / 8] = {0};

    lookup->vector_bytes = calloc(set->object->key_bytes, sizeof(*lookup->vector_bytes));
    if (!lookup->vector_bytes)
        return false;
    for (uint32_t rank = 0; rank < set->count; rank++)
        for (uint32_t i = 0; i < set->layout.key_words; i++)
            matters[i] |= mask_at(lookup, rank)[i];
    for (uint32_t i = 0; i < set->object->key_bytes; i++)
        if (((const uint8_t *)matters)[i])
            lookup->vector_bytes[lookup->vector_byte_count++] = (uint16_t)i;
    if (!lookup->vector_byte_count)
        lookup->vector_byte_count = 1;
    lookup->chunk_count = (set->count + CHUNK_RANKS - 1) / CHUNK_RANKS;
    return true;
}

static uint64_t vector_word_count(const struct p4_lookup *lookup)
{
    return (uint64_t)lookup->chunk_count * lookup->vector_byte_count * BYTE_VALUES * CHUNK_WORDS;
}

static bool build_vectors(struct p4_lookup *lookup)
{
    size_t bytes = vector_word_count(lookup) * sizeof(uint64_t);

    lookup->vectors = aligned_alloc(64, bytes);
    if (!lookup->vectors)
        return false;
    memset(lookup->vectors, 0, bytes);
    for (uint32_t rank = 0; rank < lookup->set->count; rank++) {
        const uint8_t *key = p4_entry_key(entry_at(lookup, rank));
        const uint8_t *mask = (const uint8_t *)mask_at(lookup, rank);
        size_t first_plane = (size_t)(rank / CHUNK_RANKS) * lookup->vector_byte_count;

        for (uint32_t i = 0; i < lookup->vector_byte_count; i++) {
            uint64_t *words = lookup->vectors + (first_plane + i) * BYTE_VALUES * CHUNK_WORDS +
                              rank % CHUNK_RANKS / 64;
            unsigned at = lookup->vector_bytes[i], open = (uint8_t)~mask[at], choice = 0;

            /* Every choice of the bits that the mask leaves open. */
            do
                words[(key[at] | choice) * CHUNK_WORDS] |= UINT64_C(1) << rank % 64;
            while ((choice = (choice - open) & open));
        }
    }
    lookup->find = find_in_vectors;
    return true;
}

static bool vectors_are_better(const struct p4_lookup *lookup)
{
    return vector_word_count(lookup) * sizeof(uint64_t) <= MOST_VECTOR_BYTES &&
           lookup->chunk_count * CHUNK_COST(lookup->vector_byte_count) <
               lookup->tuple_count * TUPLE_COST(lookup->set->layout.key_words);
}

bool p4_ternary_build(struct p4_lookup *lookup, enum p4_method method)
{
    uint32_t *tuple_of_rank = calloc(lookup->set->count, sizeof(*tuple_of_rank));
    bool built = tuple_of_rank && rank_entries(lookup) && number_masks(lookup, tuple_of_rank) &&
                 list_vector_bytes(lookup);

    if (built && (method == P4_BEST_METHOD ? vectors_are_better(lookup) : method == P4_BY_VECTORS))
        built = build_vectors(lookup);
    else if (built)
        built = build_tuples(lookup, tuple_of_rank);
    free(tuple_of_rank);
    return built;
}
