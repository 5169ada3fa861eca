#include "p4/tables/lookup.h"

#include <stdlib.h>

/* Each trie takes a kilobyte or so, however few its prefixes. */
#define MOST_TRIES 4096
#define MOST_TRIE_BYTES 16

static struct p4_match find_nothing(const struct p4_lookup *lookup, const uint8_t *key)
{
    (void)key;
    return p4_match_of(lookup, NULL);
}

static struct p4_match find_exact_in_one_word(const struct p4_lookup *lookup, const uint8_t *key)
{
    return p4_match_of(lookup, p4_set_probe(lookup->set, key, 1));
}

static struct p4_match find_exact_in_two_words(const struct p4_lookup *lookup, const uint8_t *key)
{
    return p4_match_of(lookup, p4_set_probe(lookup->set, key, 2));
}

static struct p4_match find_exact(const struct p4_lookup *lookup, const uint8_t *key)
{
    return p4_match_of(lookup, p4_set_probe(lookup->set, key, lookup->set->layout.key_words));
}

HOT_INLINE struct p4_match match_of_value(const struct p4_lookup *lookup, uint32_t value)
{
    return p4_match_of(lookup, value == LPM_MISS ? NULL : p4_record(lookup->set, value - 1));
}

static struct p4_match find_short_prefix(const struct p4_lookup *lookup, const uint8_t *key)
{
    return match_of_value(lookup, lpm_find(&lookup->trie, load_be64(key), 0, false));
}

static struct p4_match find_long_prefix(const struct p4_lookup *lookup, const uint8_t *key)
{
    return match_of_value(lookup, lpm_find_v6(&lookup->trie, key));
}

/* The key's 8 bytes from `offset`, with zeros for any past `end`, which is 8 or more. */
HOT_INLINE uint64_t load_within(const uint8_t *key, uint32_t offset, uint32_t end)
{
    return offset + 8 <= end ? load_be64(key + offset)
                             : load_be64(key + end - 8) << 8 * (offset + 8 - end);
}

/* Other fields may follow the prefix's, but no prefix is long enough to look at them. */
HOT_INLINE struct p4_match find_in_tries(const struct p4_lookup *lookup, const uint8_t *key,
                                         uint32_t words)
{
    uint32_t offset = lookup->prefix_offset;
    const struct p4_masked_slot *slot =
        p4_masked_probe(&lookup->trie_index, lookup->set, key, words);

    if (!slot->record)
        return p4_match_of(lookup, NULL);

    uint64_t high = load_within(key, offset, 8 * words);
    uint64_t low =
        words > 1 && lookup->prefix_bytes > 8 ? load_within(key, offset + 8, 8 * words) : 0;

    return match_of_value(lookup, lpm_find(&lookup->tries[slot->value], high, low, words > 1));
}

static struct p4_match find_tries_of_one_word(const struct p4_lookup *lookup, const uint8_t *key)
{
    return find_in_tries(lookup, key, 1);
}

static struct p4_match find_tries_of_any_words(const struct p4_lookup *lookup, const uint8_t *key)
{
    return find_in_tries(lookup, key, lookup->set->layout.key_words);
}

static struct lpm_rule rule_of(const struct p4_lookup *lookup, uint32_t record)
{
    const struct p4_entry *entry = p4_record(lookup->set, record);
    struct lpm_rule rule = {
        .prefix.address.family = IP_V6,
        .prefix.length = (uint8_t)(8 * lookup->prefix_bytes - entry->priority),
        .value = record + 1,
    };

    memcpy(rule.prefix.address.bytes, p4_entry_key(entry) + lookup->prefix_offset,
           lookup->prefix_bytes);
    return rule;
}

static bool build_trie(struct p4_lookup *lookup)
{
    uint32_t count = lookup->set->count;
    struct lpm_rule *rules = calloc(count, sizeof(*rules));

    if (!rules)
        return false;
    for (uint32_t i = 0; i < count; i++)
        rules[i] = rule_of(lookup, i);

    bool built = lpm_build(&lookup->trie, IP_V6, rules, count);

    free(rules);
    lookup->find = lookup->prefix_bytes > 8 ? find_long_prefix : find_short_prefix;
    return built;
}

static struct p4_masked_slot *trie_slot_of(const struct p4_lookup *lookup, uint32_t record)
{
    const struct p4_entries *set = lookup->set;

    return p4_masked_probe(&lookup->trie_index, set, p4_entry_key(p4_record(set, record)),
                           set->layout.key_words);
}

/* Numbers the values of the exact fields, and counts the entries of each. False if too many. */
static bool count_tries(struct p4_lookup *lookup, uint32_t *sizes, uint32_t *count)
{
    for (uint32_t i = 0; i < lookup->set->count; i++) {
        struct p4_masked_slot *slot = trie_slot_of(lookup, i);

        if (!slot->record && *count == MOST_TRIES)
            return false;
        if (!slot->record)
            *slot = (struct p4_masked_slot){i + 1, (*count)++};
        sizes[slot->value]++;
    }
    return true;
}

/* `places` comes with the number of entries of each trie. */
static bool fill_tries(struct p4_lookup *lookup, uint32_t *places, uint32_t count)
{
    struct lpm_rule *rules = calloc(lookup->set->count, sizeof(*rules));
    uint32_t start = 0;

    lookup->tries = calloc(count + 1, sizeof(*lookup->tries));

    bool built = rules && lookup->tries;

    for (uint32_t trie = 0; trie < count; trie++) {
        uint32_t size = places[trie];

        places[trie] = start;
        start += size;
    }
    for (uint32_t i = 0; built && i < lookup->set->count; i++)
        rules[places[trie_slot_of(lookup, i)->value]++] = rule_of(lookup, i);
    for (start = 0; built && lookup->trie_count < count; start = places[lookup->trie_count++])
        built = lpm_build(&lookup->tries[lookup->trie_count], IP_V6, rules + start,
                          places[lookup->trie_count] - start);
    free(rules);
    lookup->find =
        lookup->set->layout.key_words == 1 ? find_tries_of_one_word : find_tries_of_any_words;
    return built;
}

static bool build_tries(struct p4_lookup *lookup)
{
    const struct p4_entries *set = lookup->set;
    uint32_t slot_count = p4_slots_for(set->count < MOST_TRIES ? set->count : MOST_TRIES);
    uint32_t sizes[MOST_TRIES] = {0}, count = 0;

    lookup->exact_mask = calloc(set->layout.key_words, sizeof(uint64_t));
    lookup->trie_index = (struct p4_masked_index){
        lookup->exact_mask, calloc(slot_count, sizeof(struct p4_masked_slot)), slot_count - 1};
    if (!lookup->exact_mask || !lookup->trie_index.slots)
        return false;
    memset(lookup->exact_mask, 0xff, set->object->key_bytes);
    memset((uint8_t *)lookup->exact_mask + lookup->prefix_offset, 0, lookup->prefix_bytes);
    return count_tries(lookup, sizes, &count) ? fill_tries(lookup, sizes, count)
                                              : p4_ternary_build(lookup, P4_BEST_METHOD);
}

bool p4_lookup_build(struct p4_lookup *lookup, const struct p4_entries *set, enum p4_method method)
{
    const struct p4_object *table = set->object;

    *lookup = (struct p4_lookup){
        .find = find_nothing,
        .set = set,
        .payload_offset = sizeof(struct p4_entry) + 8 * set->layout.identity_words,
    };
    if (!set->count)
        return true;
    if (table->match == P4_EXACT) {
        lookup->find = set->layout.key_words == 1   ? find_exact_in_one_word
                       : set->layout.key_words == 2 ? find_exact_in_two_words
                                                    : find_exact;
        return true;
    }
    for (uint32_t i = 0; i < table->key_count; i++)
        if (table->keys[i].match == P4_LPM) {
            lookup->prefix_offset = table->keys[i].offset;
            lookup->prefix_bytes = table->keys[i].bytes;
        }
    if (table->match == P4_WILDCARD || method != P4_BEST_METHOD ||
        lookup->prefix_bytes > MOST_TRIE_BYTES)
        return p4_ternary_build(lookup, method);
    return table->key_count == 1 ? build_trie(lookup) : build_tries(lookup);
}

void p4_lookup_free(struct p4_lookup *lookup)
{
    lpm_free(&lookup->trie);
    for (uint32_t i = 0; i < lookup->trie_count; i++)
        lpm_free(&lookup->tries[i]);
    free(lookup->tries);
    free(lookup->trie_index.slots);
    free(lookup->exact_mask);
    free(lookup->records_by_rank);
    p4_tuples_free(lookup);
    free(lookup->vectors);
    free(lookup->vector_bytes);
    *lookup = (struct p4_lookup){0};
}
