/* How a set of entries is stored. For p4/tables alone, whose lookups read the entries in place. */
#pragma once

#include "p4/tables/entries.h"
#include "pipeline/base/bits.h"
#include "pipeline/base/random.h"

/* The longest key is that of a direct meter's line: a tag, then its owner's key and mask. */
#define P4_MAX_ENTRY_KEY_BYTES (8 + 2 * P4_MAX_KEY_BYTES)
#define P4_MAX_PAYLOAD_BYTES (P4_MAX_FIXED_BYTES + 1)

struct p4_entry {
    uint32_t action;   /* in the spec */
    uint32_t id;       /* from 1, once it is in a struct p4_tables */
    uint32_t priority; /* the lowest wins; of a prefix, the bits that it leaves open */
    uint32_t birth;    /* the generation of the tables that first had it */
    uint32_t choice;
    bool is_constant;
    bool is_deleted;
    /* The key, its mask if the set has masks, and the payload: for a table, the arguments. */
    uint64_t words[];
};

/* Room for an entry of any set. */
union p4_entry_buffer {
    struct p4_entry entry;
    uint8_t bytes[sizeof(struct p4_entry) + P4_MAX_ENTRY_KEY_BYTES + P4_MAX_PAYLOAD_BYTES + 8];
};

struct p4_layout {
    uint32_t key_words;
    uint32_t identity_words; /* the key and its mask */
    uint32_t entry_bytes;
};

struct p4_entries {
    const struct p4_object *object;
    struct p4_layout layout;

    uint8_t *records; /* entries in the order of adding, deleted ones among them */
    uint32_t record_count, record_room;
    uint32_t count;

    uint32_t *slots; /* a hash table of records counted from 1, never over half full */
    uint32_t slot_mask;

    uint32_t *member_counts; /* of a selector's groups, once there is one */

    bool has_default; /* else `fallback` is the program's own */
    union p4_entry_buffer fallback;
};

HOT_INLINE uint32_t p4_words_of(uint32_t bytes)
{
    return (bytes + 7) / 8;
}

HOT_INLINE struct p4_entry *p4_record(const struct p4_entries *set, uint32_t index)
{
    return (struct p4_entry *)(set->records + (size_t)index * set->layout.entry_bytes);
}

HOT_INLINE uint8_t *p4_entry_key(const struct p4_entry *entry)
{
    return (uint8_t *)entry->words;
}

/* NULL if the set has no masks. */
HOT_INLINE uint8_t *p4_entry_mask(const struct p4_layout *layout, const struct p4_entry *entry)
{
    return layout->identity_words > layout->key_words ? (uint8_t *)&entry->words[layout->key_words]
                                                      : NULL;
}

HOT_INLINE uint8_t *p4_entry_payload(const struct p4_layout *layout, const struct p4_entry *entry)
{
    return (uint8_t *)&entry->words[layout->identity_words];
}

HOT_INLINE uint64_t p4_hash_step(uint64_t hash, uint64_t word)
{
    return hash_mix(hash, word) + hash;
}

HOT_INLINE uint64_t p4_hash(uint64_t hash, const uint8_t *key, uint32_t words)
{
    for (uint32_t i = 0; i < words; i++)
        hash = p4_hash_step(hash, load_raw64(key + 8 * i));
    return hash;
}

HOT_INLINE bool p4_key_is(const uint64_t *wanted, const uint8_t *key, uint32_t words)
{
    for (uint32_t i = 0; i < words; i++)
        if (wanted[i] != load_raw64(key + 8 * i))
            return false;
    return true;
}

/* `words` is the layout's identity_words, for a caller that knows it as a constant. */
HOT_INLINE struct p4_entry *p4_set_probe(const struct p4_entries *set, const uint8_t *identity,
                                         uint32_t words)
{
    uint64_t hash = p4_hash(0, identity, words);

    for (uint32_t at = (uint32_t)(hash ^ hash >> 32);; at++) {
        uint32_t slot = set->slots[at & set->slot_mask];

        if (!slot)
            return NULL;

        struct p4_entry *entry = p4_record(set, slot - 1);

        if (p4_key_is(entry->words, identity, words) && !entry->is_deleted)
            return entry;
    }
}

/* The entry with the key and mask of `like`, or NULL. */
struct p4_entry *p4_set_find(const struct p4_entries *set, const struct p4_entry *like);
/* Copies in an entry whose key is new. Entries may move. False without memory. */
bool p4_set_append(struct p4_entries *set, const struct p4_entry *entry);
void p4_set_remove(struct p4_entries *set, struct p4_entry *entry);
/* Leaves no deleted entries, so that records 0 to count - 1 are the set. False without memory. */
bool p4_set_compact(struct p4_entries *set);

struct p4_layout p4_layout_of(const struct p4_object *object);
/* Whether two entries with one key do the same. */
bool p4_entry_same(const struct p4_layout *layout, const struct p4_entry *a,
                   const struct p4_entry *b);
/* Makes the program's own default action the set's. */
void p4_set_restore_default(struct p4_entries *set);
