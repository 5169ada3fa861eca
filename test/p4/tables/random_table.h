/* A table of a random shape with random rules, and the plainest way to search them. */
#pragma once

#include "p4/tables/lookup.h"
#include "test/pipeline/rig/seeds.h"

#define MOST_FIELDS 4
#define MOST_KEY_BYTES (MOST_FIELDS * 24)

struct rule {
    uint8_t key[MOST_KEY_BYTES], mask[MOST_KEY_BYTES];
    uint32_t priority; /* the lowest wins, and then the earliest */
};

struct random_table {
    struct p4_catalog *catalog;
    const struct p4_object *object;
    struct rule *rules; /* no two have one key and mask */
    uint32_t rule_count;
    struct p4_entries *set; /* each rule's argument is its index */
};

/* `widths` ends in a 0; NULL chooses some. In an lpm table, the prefix is any one field. */
struct random_table random_table_make(struct random *random, enum p4_match_kind match,
                                      const uint32_t *widths, uint32_t most_rules);
void random_table_free(struct random_table *table);

/* Usually in or just beside a rule. Zeros follow it. */
void random_key(struct random *random, const struct random_table *table,
                uint8_t key[MOST_KEY_BYTES]);

/* Each gives the index of a rule, or P4_NONE. */
uint32_t search_in_turn(const struct random_table *table, const uint8_t *key);
uint32_t search_with(const struct p4_lookup *lookup, const uint8_t *key);
