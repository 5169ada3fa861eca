/*
 * Only keys that one side or the other has written can be the cause of a difference. Each of those
 * is resolved on both sides as the compiler would resolve it, and the results are compared.
 */
#include "control/config/diff.h"

#include <stdlib.h>

#include "control/config/effective.h"
#include "control/config/text.h"

#define HEADER_BYTES (MAX_P4_NAME_BYTES + NAME_BYTES)

struct comparison {
    struct compiler sides[DIFF_SIDES];
    union any_draft drafts[DIFF_SIDES];
    const struct difference_sink *sink;
    struct error *error;
};

/* A section by its name, which either side may have written. */
struct subject {
    enum section_kind kind;
    const char *name;
    const struct section *written[DIFF_SIDES];
};

static struct subject subject_named(const struct comparison *comparison, enum section_kind kind,
                                    const char *name)
{
    return (struct subject){kind,
                            name,
                            {store_find(comparison->sides[0].config, kind, name),
                             store_find(comparison->sides[1].config, kind, name)}};
}

static bool names_key(const char *name, const struct key *key)
{
    return name && strcmp(name, key->name) == 0;
}

static bool bears_on(const struct section *section, const struct key *key)
{
    for (const struct entry *entry = NULL; (entry = section_next(section, entry));) {
        const struct key *written = entry_key(section, entry);

        if (written == key || names_key(written->rival, key) || names_key(written->turns_on, key))
            return true;
    }
    return false;
}

static bool is_written(const struct subject *subject, const struct key *key)
{
    return bears_on(subject->written[0], key) || bears_on(subject->written[1], key);
}

/* The watchdog is turned on by its section alone. */
static bool implies(const struct subject *subject, const struct key *key)
{
    return key == schema_find_key(SECTION_WATCHDOG, "enabled") &&
           (subject->written[0] || subject->written[1]);
}

/* Most sections only adjust what is there anyway. These make something. */
static bool makes_something(enum section_kind kind)
{
    for (size_t index = 0; index < schema[kind].key_count; index++)
        if (schema[kind].keys[index].required)
            return true;
    return schema[kind].needs_no_key && kind != SECTION_WATCHDOG;
}

static bool is_present(const struct compiler *side, const struct subject *subject)
{
    const struct section *section = subject->written[subject->written[0] == NULL];
    char port[NAME_BYTES];

    if (!mode_allows(&schema[subject->kind].limit, side->mode))
        return false;
    if (subject->kind != SECTION_LANE_MAP && section_port(section, port))
        return store_find(side->config, SECTION_PORT, port);
    return !makes_something(subject->kind) ||
           store_find(side->config, subject->kind, subject->name) ||
           store_find(side->preset, subject->kind, subject->name);
}

static bool report(const struct comparison *comparison, const struct subject *subject,
                   struct difference difference)
{
    char header[HEADER_BYTES];

    snprintf(header, sizeof(header), "%s%s%s", schema[subject->kind].word,
             subject->name[0] ? " " : "", subject->name);
    difference.section = header;
    return comparison->sink->take(comparison->sink->context, &difference, comparison->error);
}

static bool report_lone_section(const struct comparison *comparison, const struct subject *subject,
                                unsigned side)
{
    const struct section *section = subject->written[side];
    struct difference difference = {.has_section = {side == 0, side == 1}};

    if (!section_next(section, NULL))
        return report(comparison, subject, difference);
    for (const struct entry *entry = NULL; (entry = section_next(section, entry));) {
        difference.key = entry_key(section, entry)->name;
        difference.values[side] = entry->text;
        if (!report(comparison, subject, difference))
            return false;
    }
    return true;
}

/* Whether a key of a section such as [queue 3] decides for any port, or all have their own. */
static bool reaches_a_port(const struct comparison *comparison, const struct subject *subject,
                           const struct key *key)
{
    const struct switch_params *params = comparison->sides[0].params;
    char name[SECTION_NAME_BYTES];

    if (!schema[subject->kind].syntax->starts_with_port ||
        section_port(subject->written[subject->written[0] == NULL], name))
        return true;
    for (uint32_t port = 0; port < params->port_count; port++) {
        snprintf(name, sizeof(name), "%s%s%s", params->ports[port].name,
                 subject->name[0] ? " " : "", subject->name);

        struct subject own = subject_named(comparison, subject->kind, name);

        if (!is_written(&own, key) && !implies(&own, key))
            return true;
    }
    return false;
}

/* One side may spell out what the other takes from a preset. */
static bool is_idle_preset(const struct comparison *comparison, const struct key *key)
{
    const struct switch_params *a = comparison->sides[0].params;
    const struct switch_params *b = comparison->sides[1].params;

    /* NOLINTBEGIN(bugprone-suspicious-memory-comparison,cert-*): the compiler zeroes padding. */
    return key == schema_find_key(SECTION_SWITCH, "qos") && a->port_count == b->port_count &&
           memcmp(&a->global, &b->global, sizeof(a->global)) == 0 &&
           memcmp(a->ports, b->ports, a->port_count * sizeof(*a->ports)) == 0;
    /* NOLINTEND(bugprone-suspicious-memory-comparison,cert-*) */
}

/* Frees the values, and reports them unless they agree. An empty one is not in effect. */
static bool settle(const struct comparison *comparison, const struct subject *subject,
                   const char *key, char *first, char *second)
{
    bool done = first && second ? true : FAIL_NO_MEMORY(comparison->error);

    if (done && strcmp(first, second) != 0)
        done =
            report(comparison, subject,
                   (struct difference){.has_section = {true, true},
                                       .key = key,
                                       .values = {*first ? first : NULL, *second ? second : NULL}});
    free(first);
    free(second);
    return done;
}

static bool compare_keys(struct comparison *comparison, const struct subject *subject)
{
    const struct section_schema *form = &schema[subject->kind];
    union any_draft *drafts = comparison->drafts;

    for (unsigned side = 0; side < DIFF_SIDES; side++)
        if (!effective_draft(&comparison->sides[side], subject->kind, subject->name, &drafts[side]))
            return false;
    for (const struct key *key = form->keys; key < form->keys + form->key_count; key++)
        if ((is_written(subject, key) || implies(subject, key)) &&
            reaches_a_port(comparison, subject, key) && !is_idle_preset(comparison, key) &&
            !settle(comparison, subject, key->name,
                    effective_value(&comparison->sides[0], key, &drafts[0], subject->written[0]),
                    effective_value(&comparison->sides[1], key, &drafts[1], subject->written[1])))
            return false;
    return true;
}

static bool compare_section(struct comparison *comparison, const struct subject *subject)
{
    /* The way of nearly all of a million routes. */
    if (makes_something(subject->kind) && subject->written[0] && subject->written[1] &&
        section_entries_equal(subject->written[0], subject->written[1]))
        return true;
    for (unsigned side = 0; side < DIFF_SIDES; side++)
        if (!is_present(&comparison->sides[side], subject))
            return report_lone_section(comparison, subject, !side);
    return compare_keys(comparison, subject);
}

static bool compare_kind(struct comparison *comparison, enum section_kind kind)
{
    for (unsigned side = 0; side < DIFF_SIDES; side++) {
        const struct section_list *list = &comparison->sides[side].config->lists[kind];

        for (uint32_t index = 0; index < list->count; index++) {
            struct subject subject = subject_named(comparison, kind, list->items[index]->name);

            if ((side == 0 || !subject.written[0]) && !compare_section(comparison, &subject))
                return false;
        }
    }
    return true;
}

/* The ports that both sides have, in the order of one. NULL for want of memory. */
static char *port_order(const struct comparison *comparison, unsigned side)
{
    const struct switch_params *params = comparison->sides[side].params;
    char *text = calloc(params->port_count, NAME_BYTES + strlen(", "));
    char *end = text;

    for (uint32_t port = 0; text && port < params->port_count; port++)
        if (store_find(comparison->sides[!side].config, SECTION_PORT, params->ports[port].name))
            end = stpcpy(stpcpy(end, end == text ? "" : ", "), params->ports[port].name);
    return text;
}

static bool compare(struct comparison *comparison)
{
    for (unsigned kind = 0; kind < SECTION_KIND_COUNT; kind++)
        if (!compare_kind(comparison, kind))
            return false;
    /* Ports are numbered in order, and the switch's default MAC comes from the first. */
    return settle(comparison, &(struct subject){.kind = SECTION_PORT, .name = ""}, "order",
                  port_order(comparison, 0), port_order(comparison, 1));
}

bool config_diff(const struct config *first, const struct config *second,
                 const struct difference_sink *sink, struct error *error)
{
    struct comparison *comparison = calloc(1, sizeof(*comparison));

    if (!comparison)
        return FAIL_NO_MEMORY(error);
    comparison->sink = sink;
    comparison->error = error;

    bool done = effective_open(&comparison->sides[0], first, error) &&
                effective_open(&comparison->sides[1], second, error) && compare(comparison);

    for (unsigned side = 0; side < DIFF_SIDES; side++)
        effective_close(&comparison->sides[side]);
    free(comparison);
    return done;
}
