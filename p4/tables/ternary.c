/* Ranks entries that overlap, and searches them by Lakshman and Stiliadis's bit vectors. */
#include <stdlib.h>

#include "p4/tables/lookup.h"

#define CHUNK_WORDS 4
#define CHUNK_RANKS (64 * CHUNK_WORDS)
#define BYTE_VALUES 256
#define MOST_VECTOR_BYTES ((uint64_t)64 << 20)

/* Instructions, roughly, for a miss. */
#define CHUNK_COST(byte_count) (12 + 8 * (uint64_t)(byte_count))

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
            matters[i] |= p4_mask_at(lookup, rank)[i];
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
        const uint8_t *key = p4_entry_key(p4_entry_at(lookup, rank));
        const uint8_t *mask = (const uint8_t *)p4_mask_at(lookup, rank);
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

bool p4_ternary_build(struct p4_lookup *lookup, enum p4_method method)
{
    uint64_t tuple_cost;

    if (!rank_entries(lookup) || !list_vector_bytes(lookup) ||
        !p4_tuples_build(lookup, method, &tuple_cost))
        return false;

    bool vectors_are_better =
        vector_word_count(lookup) * sizeof(uint64_t) <= MOST_VECTOR_BYTES &&
        lookup->chunk_count * CHUNK_COST(lookup->vector_byte_count) < tuple_cost;

    if (method == P4_BEST_METHOD ? !vectors_are_better : method != P4_BY_VECTORS)
        return true;
    p4_tuples_free(lookup);
    return build_vectors(lookup);
}
