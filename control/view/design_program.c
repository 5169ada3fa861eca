/* What `swctl check` says of a P4 program. */
#include "control/view/design.h"
#include "p4/stage/content.h"

static json_t *object_json(const struct p4_object *object, struct p4_bundle bundle)
{
    bool has_entries = object->kind == P4_OBJECT_TABLE || object->kind == P4_OBJECT_SELECTOR;
    bool has_key = object->kind == P4_OBJECT_TABLE || object->kind == P4_OBJECT_LEARNER;
    json_t *count = json_null();

    if (has_entries) {
        /* They have been checked, so only memory can run out. */
        struct error ignored;
        struct p4_entries *entries = p4_content_entries(object, bundle, P4_PART_REMOVAL, &ignored);

        if (!entries)
            return NULL;
        count = json_integer(p4_entries_count(entries));
        p4_entries_free(entries);
    }
    return BUILD_OBJECT(
        TEXT("name", object->name), TEXT("kind", p4_object_kind_name(object->kind)),
        TEXT("match", has_key && object->key_count ? p4_match_kind_name(object->match) : NULL),
        COUNTER(object, size), VALUE("entries", count));
}

json_t *program_design_json(const struct switch_params *params)
{
    static const char *const architectures[] = {[P4_PSA] = "psa", [P4_PNA] = "pna"};
    struct p4_bundle bundle = {params->program, params->program_bytes};
    struct p4_model model;
    struct p4_part spec;
    struct error ignored;
    size_t offset = 0;

    if (!p4_bundle_next(bundle, &offset, &spec))
        return json_null();
    if (!p4_model_open(&model, bundle, &ignored))
        return NULL;

    json_t *objects = json_array();
    json_t *reasons = json_array();

    for (uint32_t index = 0; index < model.catalog->object_count; index++)
        objects = build_append(objects, object_json(&model.catalog->objects[index], bundle));
    for (uint32_t index = 0; index < model.spec->drop_name_count; index++)
        reasons = build_append(reasons, build_text(model.spec->drop_names[index]));

    json_t *design = BUILD_OBJECT(TEXT("program", spec.path),
                                  TEXT("architecture", architectures[model.spec->architecture]),
                                  VALUE("drop_reasons", reasons), VALUE("objects", objects));

    p4_model_close(&model);
    return design;
}

static void write_file_name(const json_t *path, char text[CELL_BYTES])
{
    const char *slash = json_is_string(path) ? strrchr(json_string_value(path), '/') : NULL;

    if (slash)
        snprintf(text, CELL_BYTES, "%s", slash + 1);
}

static const struct cell_type as_file_name = {.write = write_file_name};

const struct table_spec program_design_table = {
    .rows = {"p4"},
    .columns =
        {
            {"P4 PROGRAM", "program", &as_file_name, COLUMN_ACTIVITY},
            {"ARCHITECTURE", "architecture", &as_text, 0},
        },
};

const struct table_spec program_objects_table = {
    .rows = {"p4", "objects", "*"},
    .columns =
        {
            {"NAME", "name", &as_text, 0},
            {"KIND", "kind", &as_text, 0},
            {"MATCH", "match", &as_text, 0},
            {"SIZE", "size", &as_count, 0},
            {"ENTRIES", "entries", &as_count, 0},
        },
};

const struct table_spec program_reasons_table = {
    .rows = {"p4", "drop_reasons", "*"},
    .columns = {{"THE PROGRAM'S DROP REASONS", FIELD_ROW, &as_text, 0}},
};
