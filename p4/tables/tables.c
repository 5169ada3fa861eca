#include "p4/tables/tables.h"

#include <stdlib.h>

#include "p4/tables/built.h"
#include "p4/tables/names.h"

#define NO_SOURCE SIZE_MAX

/* The sources, linked into a list for each object. */
struct plan {
    const struct p4_source *sources;
    size_t *first; /* for each object */
    size_t *next;  /* for each source */
};

static void plan_free(struct plan *plan)
{
    free(plan->first);
    free(plan->next);
}

static const struct p4_object *object_of(const struct p4_catalog *catalog,
                                         const struct p4_source *source, struct error *error)
{
    const struct p4_object *object = p4_catalog_find(catalog, source->kinds, source->object, error);
    const struct p4_text *text = &source->text;

    if (!object && text->origin && text->origin[0])
        error_prepend(error, "%s:%u: ", text->origin, text->first_line ? text->first_line : 1);
    return object;
}

static bool plan_make(struct plan *plan, const struct p4_catalog *catalog,
                      const struct p4_source *sources, size_t count, struct error *error)
{
    *plan = (struct plan){sources, calloc(catalog->object_count + 1, sizeof(size_t)),
                          calloc(count + 1, sizeof(size_t))};
    if (!plan->first || !plan->next)
        return FAIL_NO_MEMORY(error);
    for (uint32_t i = 0; i < catalog->object_count; i++)
        plan->first[i] = NO_SOURCE;
    /* Until it is linked, a source's `next` is its object. */
    for (size_t i = 0; i < count; i++) {
        if (i && sources[i].kinds == sources[i - 1].kinds &&
            strcmp(sources[i].object, sources[i - 1].object) == 0) {
            plan->next[i] = plan->next[i - 1];
            continue;
        }

        const struct p4_object *object = object_of(catalog, &sources[i], error);

        if (!object)
            return false;
        plan->next[i] = object->index;
    }
    for (size_t i = count; i--;) {
        size_t *first = &plan->first[plan->next[i]];

        plan->next[i] = *first;
        *first = i;
    }
    return true;
}

static void digest_word(uint64_t digest[2], uint64_t word)
{
    digest[0] = p4_hash_step(digest[0], word);
    digest[1] = p4_hash_step(digest[1] ^ word, digest[0]);
}

/* Stands for the text, of which a copy could take more memory than the entries do. */
static void digest_sources(const struct plan *plan, const struct p4_object *object,
                           uint64_t digest[2])
{
    digest[0] = digest[1] = 0;
    for (size_t i = plan->first[object->index]; i != NO_SOURCE; i = plan->next[i]) {
        const struct p4_text *text = &plan->sources[i].text;
        uint64_t last = 0;
        size_t at = 0;

        digest_word(digest, text->length << 8 | plan->sources[i].edit);
        for (; at + 8 <= text->length; at += 8)
            digest_word(digest, load_raw64(text->bytes + at));
        if (at < text->length)
            memcpy(&last, text->bytes + at, text->length - at);
        digest_word(digest, last);
    }
}

/* A text from no file is known by its words. */
static bool name_source(const struct p4_object *object, const struct p4_text *text,
                        struct error *error)
{
    char start[P4_EXCERPT_BYTES + 1] = "";

    if (text->origin && text->origin[0])
        return false;
    memcpy(start, text->bytes, text->length < P4_EXCERPT_BYTES ? text->length : P4_EXCERPT_BYTES);
    error_prepend(error, "%s %s, '%s': ", p4_object_kind_name(object->kind), object->name,
                  P4_EXCERPT(start));
    return false;
}

static bool apply_sources(struct p4_entries *set, const struct plan *plan, bool constants,
                          struct error *error)
{
    for (size_t i = plan->first[set->object->index]; i != NO_SOURCE; i = plan->next[i]) {
        const struct p4_source *source = &plan->sources[i];

        if ((source->edit == P4_EDIT_CONSTANT) == constants &&
            !p4_entries_edit(set, source->edit, &source->text, error))
            return name_source(set->object, &source->text, error);
    }
    return true;
}

static bool check_profiles(const struct p4_entries *set, struct error *error)
{
    for (uint32_t i = 0; set->object->kind == P4_OBJECT_METER && i < set->count; i++) {
        const struct p4_entry *line = p4_record(set, i);
        const struct p4_cell_setting *own =
            (const struct p4_cell_setting *)p4_entry_payload(&set->layout, line);

        if (!p4_cell_setting_of(set, line))
            return P4_REFUSE(error,
                             "meter %s uses the profile %s, but has no line "
                             "'profile %s cir RATE cbs SIZE'",
                             set->object->name, own->profile, own->profile);
    }
    return true;
}

static struct p4_entries *read_sources(const struct plan *plan, const struct p4_object *object,
                                       struct error *error)
{
    struct p4_entries *set = p4_entries_create(object, error);

    if (set && apply_sources(set, plan, true, error) && apply_sources(set, plan, false, error) &&
        (p4_set_compact(set) || FAIL_NO_MEMORY(error)) && check_profiles(set, error))
        return set;
    p4_entries_free(set);
    return NULL;
}

bool p4_tables_check(const struct p4_catalog *catalog, const struct p4_source *sources,
                     size_t count, struct error *error)
{
    struct plan plan;
    bool is_good = plan_make(&plan, catalog, sources, count, error);

    for (uint32_t i = 0; is_good && i < catalog->object_count; i++) {
        struct p4_entries *set = read_sources(&plan, &catalog->objects[i], error);

        is_good = set != NULL;
        p4_entries_free(set);
    }
    plan_free(&plan);
    return is_good;
}

/* An entry that `previous` has keeps its id, and the others take the lowest that are free. */
static bool give_ids(struct p4_entries *set, const struct p4_entries *previous, uint32_t generation)
{
    uint8_t *is_taken = calloc((size_t)set->count + 1, 1);
    uint32_t next_id = 1;

    if (!is_taken)
        return false;
    for (uint32_t i = 0; i < set->count; i++) {
        struct p4_entry *entry = p4_record(set, i);
        const struct p4_entry *old = previous ? p4_set_find(previous, entry) : NULL;

        entry->id = old ? old->id : 0;
        entry->birth = old ? old->birth : generation;
        if (entry->id <= set->count)
            is_taken[entry->id] = true;
    }
    for (uint32_t i = 0; i < set->count; i++) {
        if (p4_record(set, i)->id)
            continue;
        while (is_taken[next_id])
            next_id++;
        p4_record(set, i)->id = next_id++;
    }
    free(is_taken);
    return true;
}

static void built_release(struct p4_built *built)
{
    if (!built || --built->user_count)
        return;
    p4_lookup_free(&built->lookup);
    p4_groups_free(&built->groups);
    free(built->line_of_cell);
    free(built->settings);
    p4_entries_free(built->set);
    free(built);
}

/* An owner comes before what it owns in the catalog, so it is built by now. */
static bool make_ready(struct p4_built *built, const struct p4_tables *tables,
                       const struct p4_built *old)
{
    const struct p4_object *object = built->set->object;

    if (object->table)
        return give_ids(built->set, old ? old->set : NULL, tables->generation) &&
               p4_lookup_build(&built->lookup, built->set, P4_BEST_METHOD);
    if (object->kind == P4_OBJECT_SELECTOR)
        return p4_groups_build(&built->groups, built->set);
    return p4_cells_map(built, object->owner ? p4_tables_entries(tables, object->owner) : NULL);
}

static bool build_object(struct p4_tables *tables, const struct plan *plan,
                         const struct p4_object *object, const struct p4_tables *previous,
                         struct error *error)
{
    struct p4_built *old = previous ? previous->objects[object->index] : NULL;
    const struct p4_object *owner = object->owner;
    uint64_t digest[2];

    digest_sources(plan, object, digest);
    if (old && memcmp(old->digest, digest, sizeof(digest)) == 0 &&
        (!owner || !old->set->count ||
         tables->objects[owner->index] == previous->objects[owner->index])) {
        old->user_count++;
        tables->objects[object->index] = old;
        return true;
    }

    struct p4_built *built = calloc(1, sizeof(*built));

    if (!built)
        return FAIL_NO_MEMORY(error);
    tables->objects[object->index] = built;
    built->user_count = 1;
    memcpy(built->digest, digest, sizeof(digest));
    built->set = read_sources(plan, object, error);
    return built->set && (make_ready(built, tables, old) || FAIL_NO_MEMORY(error));
}

struct p4_tables *p4_tables_build(const struct p4_catalog *catalog, const struct p4_source *sources,
                                  size_t count, const struct p4_tables *previous,
                                  struct error *error)
{
    struct p4_tables *tables = calloc(1, sizeof(*tables) + catalog->object_count * sizeof(void *));
    struct plan plan;

    if (!tables) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    tables->catalog = catalog;
    tables->object_count = catalog->object_count;
    tables->generation = previous ? previous->generation + 1 : 0;

    bool is_built = plan_make(&plan, catalog, sources, count, error);

    for (uint32_t i = 0; is_built && i < catalog->object_count; i++)
        is_built = build_object(tables, &plan, &catalog->objects[i], previous, error);
    plan_free(&plan);
    if (is_built)
        return tables;
    p4_tables_free(tables);
    return NULL;
}

void p4_tables_free(struct p4_tables *tables)
{
    for (uint32_t i = 0; tables && i < tables->object_count; i++)
        built_release(tables->objects[i]);
    free(tables);
}

const struct p4_entries *p4_tables_entries(const struct p4_tables *tables,
                                           const struct p4_object *object)
{
    return tables->objects[object->index]->set;
}
