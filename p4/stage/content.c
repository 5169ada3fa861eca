#include "p4/stage/content.h"

#include <stdlib.h>

#include "pipeline/program/program.h"

static bool check_reasons(const struct p4_spec *spec, struct error *error)
{
    for (uint32_t index = 0; index < spec->drop_name_count; index++) {
        if (!program_check_reason(spec->drop_names[index], error)) {
            error_prepend(error, "%s: ", spec->file);
            return false;
        }
    }
    return true;
}

bool p4_path_is_source(const char *path)
{
    const char *suffix = strrchr(path, '.');

    return suffix && strcmp(suffix, ".p4") == 0;
}

/* A line of what the compiler made of a source is no line of that source. */
static struct p4_spec *read_spec(const struct p4_part *part, struct error *error)
{
    char *name = NULL;

    if (asprintf(&name, "%s%s", part->path, p4_path_is_source(part->path) ? " (compiled)" : "") <
        0) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }

    struct p4_spec *spec = p4_spec_read(name, part->text, part->text_bytes, error);

    free(name);
    return spec;
}

bool p4_model_open(struct p4_model *model, struct p4_bundle bundle, struct error *error)
{
    struct p4_part part;
    size_t offset = 0;

    *model = (struct p4_model){0};
    if (!p4_bundle_check(bundle, error))
        return false;
    if (!p4_bundle_next(bundle, &offset, &part))
        return FAIL(error, STATUS_BAD_INPUT, P4_NO_PROGRAM);
    model->spec = read_spec(&part, error);
    if (model->spec && check_reasons(model->spec, error))
        model->catalog = p4_catalog_create(model->spec, error);
    if (!model->catalog)
        p4_model_close(model);
    return model->catalog != NULL;
}

void p4_model_close(struct p4_model *model)
{
    if (model->catalog)
        p4_catalog_free(model->catalog);
    if (model->spec)
        p4_spec_free(model->spec);
    *model = (struct p4_model){0};
}

static struct p4_source source_of(const struct p4_part *part)
{
    static const enum p4_edit edits[P4_PART_KIND_COUNT] = {
        [P4_PART_CONSTANTS] = P4_EDIT_CONSTANT,
        [P4_PART_FILE] = P4_EDIT_ADD,
        [P4_PART_ENTRY] = P4_EDIT_SET,
        [P4_PART_REMOVAL] = P4_EDIT_DISCARD,
    };

    return (struct p4_source){
        .object = part->table,
        .edit = edits[part->kind],
        .text = {part->text, part->text_bytes, *part->path ? part->path : NULL, part->line},
    };
}

/* The caller frees them. */
static struct p4_source *list_sources(struct p4_bundle bundle, size_t *count, struct error *error)
{
    struct p4_part part;
    size_t parts = 0;

    for (size_t offset = 0; p4_bundle_next(bundle, &offset, &part);)
        parts++;

    struct p4_source *sources = calloc(parts + 1, sizeof(*sources));

    *count = 0;
    if (!sources) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    for (enum p4_part_kind kind = P4_PART_CONSTANTS; kind < P4_PART_KIND_COUNT; kind++)
        for (size_t offset = 0; p4_bundle_next(bundle, &offset, &part);)
            if (part.kind == kind)
                sources[(*count)++] = source_of(&part);
    return sources;
}

static bool is_name(const char *candidate, const char *name, size_t length)
{
    return strncmp(candidate, name, length) == 0 && !candidate[length];
}

const char *p4_key_prefix(const char *key)
{
    static const char *const words[] = {"match", "default", "group", "index", "profile"};

    for (size_t index = 0; index < sizeof(words) / sizeof(*words); index++)
        if (is_name(words[index], key, strcspn(key, " ")))
            return "";
    return "match ";
}

bool p4_object_is_named(const struct p4_object *object, const char *name, size_t length)
{
    return is_name(object->name, name, length) || is_name(object->spec_name, name, length);
}

struct p4_entries *p4_content_entries(const struct p4_object *object, struct p4_bundle bundle,
                                      enum p4_part_kind last, struct error *error)
{
    struct p4_entries *entries = p4_entries_create(object, error);
    struct p4_part part;

    for (enum p4_part_kind kind = P4_PART_CONSTANTS; entries && kind <= last; kind++) {
        for (size_t offset = 0; p4_bundle_next(bundle, &offset, &part);) {
            struct p4_source source = source_of(&part);

            if (part.kind == kind && p4_object_is_named(object, part.table, strlen(part.table)) &&
                !p4_entries_edit(entries, source.edit, &source.text, error)) {
                p4_entries_free(entries);
                return NULL;
            }
        }
    }
    return entries;
}

struct p4_tables *p4_content_build_tables(const struct p4_model *model, struct p4_bundle bundle,
                                          const struct p4_tables *previous, struct error *error)
{
    size_t count;
    struct p4_source *sources = list_sources(bundle, &count, error);
    struct p4_tables *tables =
        sources ? p4_tables_build(model->catalog, sources, count, previous, error) : NULL;

    free(sources);
    return tables;
}

bool p4_content_check(struct p4_bundle bundle, struct error *error)
{
    struct p4_model model;
    size_t count;

    if (!p4_model_open(&model, bundle, error))
        return false;

    struct p4_source *sources = list_sources(bundle, &count, error);
    bool is_sound = sources && p4_tables_check(model.catalog, sources, count, error);

    free(sources);
    p4_model_close(&model);
    return is_sound;
}
