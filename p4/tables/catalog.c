#include "p4/tables/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "p4/tables/names.h"
#include "p4/tables/usage.h"

struct p4_catalog_block {
    struct p4_catalog_block *next;
    max_align_t bytes[];
};

/* Zeroed, and freed with the catalog. */
static void *take(struct p4_catalog *catalog, size_t count, size_t element_bytes)
{
    struct p4_catalog_block *block = calloc(1, sizeof(*block) + count * element_bytes);

    if (!block)
        return NULL;
    block->next = catalog->blocks;
    catalog->blocks = block;
    return block->bytes;
}

static const char *keep(struct p4_catalog *catalog, struct p4_name name)
{
    char *copy = take(catalog, name.length + 1, 1);

    return copy ? memcpy(copy, name.start, name.length) : NULL;
}

/*
 * Puts the spec's name back wherever a short one clashes with a name of another element. Each
 * element is `stride` bytes, and has its spec_name at `names`, with its name right behind.
 */
static void settle_names(const char **names, uint32_t count, size_t stride)
{
    for (uint32_t i = 0; i < count; i++) {
        const char **own = (const char **)((char *)names + i * stride);
        const char *wanted = own[1];

        for (uint32_t j = 0; j < count; j++) {
            const char **other = (const char **)((char *)names + j * stride);

            if (j == i || (strcmp(wanted, other[0]) != 0 && strcmp(wanted, other[1]) != 0))
                continue;
            own[1] = own[0];
            if (strcmp(wanted, other[1]) == 0)
                other[1] = other[0];
        }
    }
}

static bool add_keys(struct p4_catalog *catalog, struct p4_object *object, const struct p4_key *key)
{
    struct p4_param *params = take(catalog, key->field_count, sizeof(*params));

    if (!params)
        return false;
    for (uint32_t i = 0; i < key->field_count; i++) {
        const struct p4_key_field *field = &key->fields[i];
        char text[2 * P4_MAX_NAME_BYTES + 2];
        const char *name = p4_name_of_key(catalog->spec, object->spec_name, field, text);

        params[i] = (struct p4_param){
            .spec_name = field->name,
            .name = keep(catalog, (struct p4_name){name, strlen(name)}),
            .bytes = field->bytes,
            .offset = field->offset,
            .match = field->match,
        };
        if (!params[i].name)
            return false;
        params[i].notation = p4_notation_guess(&params[i]);
        if (field->match > object->match)
            object->match = field->match;
    }
    settle_names(&params->spec_name, key->field_count, sizeof(*params));
    object->keys = params;
    object->key_count = key->field_count;
    object->key_bytes = key->bytes;
    return true;
}

/* Returns the params of each of the spec's actions, which the tables share. */
static const struct p4_param **make_arguments(struct p4_catalog *catalog)
{
    const struct p4_spec *spec = catalog->spec;
    const struct p4_param **all = take(catalog, spec->action_count, sizeof(void *));

    for (uint32_t a = 0; all && a < spec->action_count; a++) {
        const struct p4_action *action = &spec->actions[a];
        struct p4_param *params = take(catalog, action->argument_count, sizeof(*params));

        if (!params)
            return NULL;
        for (uint32_t i = 0; i < action->argument_count; i++) {
            const struct p4_field *field = &action->arguments[i];

            params[i] = (struct p4_param){field->name,   field->name, field->bytes,
                                          field->offset, P4_EXACT,    P4_NOTATION_DECIMAL};
            params[i].notation = p4_notation_guess(&params[i]);
        }
        all[a] = params;
    }
    return all;
}

static bool add_choices(struct p4_catalog *catalog, struct p4_object *object,
                        const struct p4_param **arguments)
{
    const struct p4_table *table = object->table;
    struct p4_choice *choices = take(catalog, table->action_count, sizeof(*choices));

    if (!choices)
        return false;
    for (uint32_t i = 0; i < table->action_count; i++) {
        const struct p4_table_action *offer = &table->actions[i];
        const struct p4_action *action = &catalog->spec->actions[offer->action];

        choices[i] = (struct p4_choice){
            .spec_name = action->name,
            .name = catalog->spec->architecture == P4_PLAIN
                        ? action->name
                        : keep(catalog, p4_name_without_number(action->name)),
            .action = offer->action,
            .params = arguments[offer->action],
            .param_count = action->argument_count,
            .for_entries = offer->for_entries,
            .for_default = offer->for_default,
        };
        if (!choices[i].name)
            return false;
    }
    settle_names(&choices->spec_name, table->action_count, sizeof(*choices));
    object->choices = choices;
    object->choice_count = table->action_count;
    return true;
}

static struct p4_object *add_object(struct p4_catalog *catalog, enum p4_object_kind kind,
                                    const char *name, uint32_t spec_index, uint32_t size)
{
    struct p4_object *object = &catalog->objects[catalog->object_count];

    *object = (struct p4_object){.kind = kind,
                                 .spec_name = name,
                                 .name = name,
                                 .index = catalog->object_count++,
                                 .spec_index = spec_index,
                                 .size = size};
    return object;
}

static bool add_tables(struct p4_catalog *catalog)
{
    const struct p4_spec *spec = catalog->spec;
    const struct p4_param **arguments = make_arguments(catalog);

    if (!arguments)
        return false;
    for (uint32_t i = 0; i < spec->table_count; i++) {
        const struct p4_table *table = &spec->tables[i];
        struct p4_object *object =
            add_object(catalog, table->is_learner ? P4_OBJECT_LEARNER : P4_OBJECT_TABLE,
                       table->name, i, table->key.field_count ? table->size : 0);

        object->table = table;
        if (!add_keys(catalog, object, &table->key) || !add_choices(catalog, object, arguments))
            return false;
    }
    for (uint32_t i = 0; i < spec->selector_count; i++) {
        const struct p4_selector *selector = &spec->selectors[i];
        struct p4_object *object =
            add_object(catalog, P4_OBJECT_SELECTOR, selector->name, i, selector->max_groups);

        object->member_limit = selector->max_members;
        object->most_member_id =
            selector->member.bytes < 4 ? (1U << 8 * selector->member.bytes) - 1 : UINT32_MAX;
        if (!add_keys(catalog, object, &selector->key))
            return false;
    }
    return true;
}

static bool is_counter(const struct p4_usage *usage)
{
    return usage->is_added_to && !usage->is_read_or_written;
}

/* p4c makes X_packets and then X_bytes of a counter of both. Returns the length of X, or 0. */
static size_t pair_name_length(const struct p4_spec *spec, const struct p4_usage *usages,
                               uint32_t first)
{
    if (first + 1 >= spec->register_count)
        return 0;

    const struct p4_array *packets = &spec->registers[first], *bytes = packets + 1;
    const char *mark = strrchr(packets->name, '_');
    size_t length = mark ? (size_t)(mark - packets->name) : 0;

    if (!length || strcmp(mark, "_packets") != 0 ||
        strncmp(packets->name, bytes->name, length) != 0 ||
        strcmp(bytes->name + length, "_bytes") != 0 || packets->size != bytes->size ||
        usages[first].is_read_or_written || usages[first + 1].is_read_or_written ||
        usages[first].owner != usages[first + 1].owner)
        return 0;
    return length;
}

static const struct p4_object *claim_owner(struct p4_catalog *catalog, const struct p4_usage *usage)
{
    if (usage->owner == P4_NONE)
        return NULL;
    catalog->objects[usage->owner].has_direct_cells = true;
    return &catalog->objects[usage->owner];
}

static bool add_arrays(struct p4_catalog *catalog)
{
    const struct p4_spec *spec = catalog->spec;
    struct p4_usage *usages = take(catalog, spec->register_count, sizeof(*usages));
    struct p4_usage *meter_usages = take(catalog, spec->meter_count, sizeof(*usages));

    if (!usages || !meter_usages)
        return false;
    p4_usage_find(spec, usages, meter_usages);
    for (uint32_t i = 0; i < spec->meter_count; i++)
        add_object(catalog, P4_OBJECT_METER, spec->meters[i].name, i, spec->meters[i].size)->owner =
            claim_owner(catalog, &meter_usages[i]);
    for (uint32_t i = 0; i < spec->register_count; i++) {
        const struct p4_array *array = &spec->registers[i];
        size_t pair_length = pair_name_length(spec, usages, i);
        bool counts = pair_length || is_counter(&usages[i]);
        bool counts_packets = pair_length || (counts && usages[i].adds_only_ones);
        const char *name =
            pair_length ? keep(catalog, (struct p4_name){array->name, pair_length}) : array->name;

        if (!name)
            return false;

        struct p4_object *object = add_object(
            catalog, counts ? P4_OBJECT_COUNTER : P4_OBJECT_REGISTER, name, i, array->size);

        object->owner = claim_owner(catalog, &usages[i]);
        object->columns[0].title = counts_packets ? "packets" : "value";
        object->columns[0].spec_index = i;
        object->column_count = pair_length ? 2 : 1;
        if (pair_length) {
            object->columns[1].title = "bytes";
            object->columns[1].spec_index = ++i;
        }
    }
    return true;
}

/* p4c gives every register, counter and meter a "_0", and a table one only after a clash. */
static bool shorten_names(struct p4_catalog *catalog)
{
    for (uint32_t i = 0; catalog->spec->architecture != P4_PLAIN && i < catalog->object_count;
         i++) {
        struct p4_object *object = &catalog->objects[i];
        struct p4_name name = p4_name_without_number(object->spec_name);

        if (!object->table && strcmp(name.start + name.length, "_0") == 0)
            object->name = keep(catalog, name);
        if (!object->name)
            return false;
    }
    settle_names(&catalog->objects->spec_name, catalog->object_count, sizeof(struct p4_object));
    return true;
}

struct p4_catalog *p4_catalog_create(const struct p4_spec *spec, struct error *error)
{
    struct p4_catalog *catalog = calloc(1, sizeof(*catalog));

    if (catalog) {
        catalog->spec = spec;
        catalog->objects = take(catalog,
                                (size_t)spec->table_count + spec->selector_count +
                                    spec->meter_count + spec->register_count,
                                sizeof(struct p4_object));
        if (catalog->objects && add_tables(catalog) && add_arrays(catalog) &&
            shorten_names(catalog))
            return catalog;
    }
    p4_catalog_free(catalog);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

void p4_catalog_free(struct p4_catalog *catalog)
{
    if (!catalog)
        return;
    for (struct p4_catalog_block *block = catalog->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(catalog);
}

static bool is_named(const struct p4_catalog *catalog, const struct p4_object *object,
                     const char *name)
{
    for (uint32_t i = 0; i < object->column_count; i++)
        if (strcmp(catalog->spec->registers[object->columns[i].spec_index].name, name) == 0)
            return true;
    return strcmp(object->name, name) == 0 || strcmp(object->spec_name, name) == 0;
}

static void refuse_name(const struct p4_catalog *catalog, unsigned kinds, const char *name,
                        struct error *error)
{
    const char *wanted =
        kinds == P4_OBJECT_ANY ? "object" : p4_object_kind_name(kinds & (0U - kinds));
    uint32_t count = 0, listed = 0;

    for (uint32_t i = 0; i < catalog->object_count; i++) {
        const struct p4_object *object = &catalog->objects[i];

        if (is_named(catalog, object, name)) {
            error_format(error, STATUS_BAD_INPUT, "%s is a %s, not a %s", name,
                         p4_object_kind_name(object->kind), wanted);
            return;
        }
        count += (object->kind & kinds) != 0;
    }
    error_format(error, STATUS_BAD_INPUT, "the program has no %s '%s'; it has %s", wanted,
                 P4_EXCERPT(name), count ? "" : "none");
    for (uint32_t i = 0; i < catalog->object_count; i++)
        if (catalog->objects[i].kind & kinds)
            p4_list_append(error, listed++, count, catalog->objects[i].name);
}

const struct p4_object *p4_catalog_find(const struct p4_catalog *catalog, unsigned kinds,
                                        const char *name, struct error *error)
{
    /* Only its use tells a counter from a register, so either word finds both. */
    unsigned arrays = P4_OBJECT_REGISTER | P4_OBJECT_COUNTER;
    unsigned accepted = !kinds ? P4_OBJECT_ANY : kinds & arrays ? kinds | arrays : kinds;
    const char *dot = strrchr(name, '.');

    for (uint32_t i = 0; i < catalog->object_count; i++)
        if (catalog->objects[i].kind & accepted && is_named(catalog, &catalog->objects[i], name))
            return &catalog->objects[i];
    /* P4Runtime puts the control's name in front: Ingress.routes. */
    for (uint32_t i = 0; dot && i < catalog->object_count; i++)
        if (catalog->objects[i].kind & accepted && is_named(catalog, &catalog->objects[i], dot + 1))
            return &catalog->objects[i];
    refuse_name(catalog, kinds ? kinds : P4_OBJECT_ANY, name, error);
    return NULL;
}

const char *p4_object_kind_name(enum p4_object_kind kind)
{
    static const char *const names[] = {"table",    "learner", "selector",
                                        "register", "counter", "meter"};

    return names[__builtin_ctz(kind)];
}

const char *p4_match_kind_name(enum p4_match_kind kind)
{
    return kind == P4_EXACT ? "exact" : kind == P4_LPM ? "lpm" : "ternary";
}
