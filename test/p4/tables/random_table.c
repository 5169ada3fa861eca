#include "test/p4/tables/random_table.h"

#include <stdlib.h>

#include "test/p4/tables/fixture.h"

static struct p4_catalog *random_catalog(struct random *random, enum p4_match_kind match,
                                         const uint32_t *widths)
{
    uint32_t count = widths ? 0 : random_between(random, 1, MOST_FIELDS);
    char text[2048], *end = stpcpy(text, "struct m_t {\n bit<32> port\n");

    while (widths && widths[count])
        count++;

    uint32_t special = random_below(random, count);

    for (uint32_t i = 0; i < count; i++)
        end += sprintf(
            end, " bit<%u> %s%u\n",
            8 * (widths ? widths[i] : (uint32_t)ONE_OF(random, 1, 2, 3, 4, 6, 8, 9, 16, 24)),
            one_in(random, 2) ? "addr" : "f", i);
    end = stpcpy(end, "}\nmetadata instanceof m_t\nstruct a_t {\n bit<32> rule\n}\n"
                      "action a args instanceof a_t {\n return\n}\ntable t {\n key {\n");
    for (uint32_t i = 0; i < count; i++) {
        char name[16];
        bool is_wild = match == P4_WILDCARD && (i == special || !one_in(random, 4));

        sprintf(name, " f%u\n", i);
        end += sprintf(end, " m.%s%u %s\n", strstr(text, name) ? "f" : "addr", i,
                       is_wild                           ? "wildcard"
                       : match == P4_LPM && i == special ? "lpm"
                                                         : "exact");
    }
    stpcpy(end, " }\n actions {\n a\n }\n default_action a args rule 0xffffffff\n size 65536\n}\n"
                "apply {\n rx m.port\n table t\n drop\n}\n");
    return catalog_from(text);
}

/* Fields are often those of an earlier rule, so that rules nest and overlap. */
static struct rule random_rule(struct random *random, const struct random_table *table,
                               bool has_few_masks)
{
    struct rule rule = {.priority = random_below(random, 50)};

    for (uint32_t f = 0; f < table->object->key_count; f++) {
        const struct p4_param *field = &table->object->keys[f];
        const struct rule *like = table->rule_count && !one_in(random, 3)
                                      ? &table->rules[random_below(random, table->rule_count)]
                                      : NULL;
        uint32_t bits = 8 * field->bytes;
        uint32_t length = field->match == P4_EXACT ? bits
                          : has_few_masks          ? bits / 2 * random_below(random, 3)
                                                   : random_between(random, 0, bits);
        bool is_scattered = field->match == P4_WILDCARD && !has_few_masks && one_in(random, 3);

        for (uint32_t bit = 0; bit < bits; bit++) {
            uint32_t at = field->offset + bit / 8;
            uint8_t flag = 0x80 >> bit % 8;

            if (is_scattered ? one_in(random, 2) : bit >= length)
                continue;
            rule.mask[at] |= flag;
            rule.key[at] |=
                flag & (like && like->mask[at] & flag ? like->key[at] : random_next(random));
        }
        if (field->match == P4_LPM)
            rule.priority = bits - length;
    }
    return rule;
}

static char *put_hex(char *text, char before, const uint8_t *bytes, uint32_t count)
{
    text += sprintf(text, "%c0x", before);
    for (uint32_t i = 0; i < count; i++)
        text += sprintf(text, "%02x", bytes[i]);
    return text;
}

static void add_rule(struct random_table *table, const struct rule *rule)
{
    char line[1024], *end = stpcpy(line, "match");

    for (uint32_t f = 0; f < table->object->key_count; f++) {
        const struct p4_param *field = &table->object->keys[f];

        end = put_hex(end, ' ', rule->key + field->offset, field->bytes);
        end = put_hex(end, '/', rule->mask + field->offset, field->bytes);
    }
    sprintf(end, " priority %u action a rule %u", rule->priority, table->rule_count);

    const char *refusal = edit(table->set, P4_EDIT_ADD, line);
    bool is_new = true;

    for (uint32_t i = 0; is_new && i < table->rule_count; i++)
        is_new = memcmp(&table->rules[i], rule, offsetof(struct rule, priority)) != 0;
    if (!is_new) {
        CHECK_CONTAINS(refusal, "already has");
        return;
    }
    CHECK_TEXT(refusal, "");
    table->rules[table->rule_count++] = *rule;
}

struct random_table random_table_make(struct random *random, enum p4_match_kind match,
                                      const uint32_t *widths, uint32_t most_rules)
{
    struct random_table table = {.catalog = random_catalog(random, match, widths)};
    bool has_few_masks = one_in(random, 3);
    struct error error;

    table.object = &table.catalog->objects[0];
    table.rules = calloc(most_rules + 1, sizeof(*table.rules));
    table.set = p4_entries_create(table.object, &error);
    REQUIRE(table.rules && table.set);
    for (uint32_t i = 0; i < most_rules; i++) {
        struct rule rule = random_rule(random, &table, has_few_masks);

        add_rule(&table, &rule);
    }
    return table;
}

void random_table_free(struct random_table *table)
{
    p4_entries_free(table->set);
    catalog_end(table->catalog);
    free(table->rules);
}

void random_key(struct random *random, const struct random_table *table,
                uint8_t key[MOST_KEY_BYTES])
{
    const struct rule *rule = &table->rules[random_below(random, table->rule_count + 1)];
    uint32_t bytes = table->object->key_bytes;

    memset(key, 0, MOST_KEY_BYTES);
    for (uint32_t i = 0; i < bytes; i++)
        key[i] = rule->key[i] | (random_next(random) & ~rule->mask[i]);
    if (one_in(random, 3))
        key[random_below(random, bytes)] ^= 1 << random_below(random, 8);
}

uint32_t search_in_turn(const struct random_table *table, const uint8_t *key)
{
    uint32_t best = P4_NONE, bytes = table->object->key_bytes;

    for (uint32_t r = 0; r < table->rule_count; r++) {
        const struct rule *rule = &table->rules[r];
        uint32_t i = 0;

        while (i < bytes && (key[i] & rule->mask[i]) == rule->key[i])
            i++;
        if (i == bytes && (best == P4_NONE || rule->priority < table->rules[best].priority))
            best = r;
    }
    return best;
}

/* From memory of just the promised size, so that a sanitizer sees any reading past it. */
uint32_t search_with(const struct p4_lookup *lookup, const uint8_t *key)
{
    size_t bytes = 8 * (size_t)lookup->set->layout.key_words;
    uint8_t *copy = malloc(bytes);

    REQUIRE(copy);

    struct p4_match match = lookup->find(lookup, memcpy(copy, key, bytes));

    free(copy);
    return load_raw32(match.arguments);
}
