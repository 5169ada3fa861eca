/* Gathers a P4 program and its entries into the bundle that the parameters carry. */
#include <stdlib.h>
#include <unistd.h>

#include "control/config/compiler.h"
#include "control/config/p4c.h"
#include "control/config/program_file.h"
#include "control/config/text.h"
#include "p4/stage/content.h"

struct gatherer {
    struct compiler *compiler;
    struct error *error;
    struct place program;
    struct p4_bundle_writer writer;
    bool has_read_spec; /* and not taken the one that was kept */
};

static struct p4_bundle gathered(const struct gatherer *gatherer)
{
    return (struct p4_bundle){gatherer->writer.bytes, gatherer->writer.length};
}

/* Adds the file's text, as the rest of `part` describes it. */
static bool add_file(struct gatherer *gatherer, struct p4_part part, const char *path)
{
    char *text = program_file_read(path, &part.text_bytes, gatherer->error);

    part.text = text;
    part.line = 1;

    bool ok = text && p4_bundle_add(&gatherer->writer, &part, gatherer->error);

    free(text);
    return ok;
}

static bool add_constants_of(struct gatherer *gatherer, const char *table, const char *spec_path,
                             bool is_fresh)
{
    struct p4_part part = {P4_PART_CONSTANTS, table, .line = 1};
    char *path = program_file_of_table(spec_path, table);
    char origin[PATH_BYTES + NAME_MAX];

    if (!path)
        return FAIL_NO_MEMORY(gatherer->error);
    snprintf(origin, sizeof(origin), "%s (constant entries of %s)", gatherer->program.entry->text,
             table);

    bool is_absent = strchr(table, '/') || access(path, F_OK) != 0;
    char *text = is_absent ? NULL : program_file_read(path, &part.text_bytes, gatherer->error);
    bool ok = is_absent || text;

    part.text = text;
    part.path = is_fresh ? origin : path;
    if (text && (is_fresh || program_file_is_constant(text, part.text_bytes)))
        ok = p4_bundle_add(&gatherer->writer, &part, gatherer->error);
    free(text);
    free(path);
    return ok;
}

static bool add_spec(struct gatherer *gatherer, const char *spec_path, bool is_fresh)
{
    struct p4_part spec = {P4_PART_SPEC, "", .path = gatherer->program.entry->text};
    struct p4_model model;
    bool ok = true;

    gatherer->has_read_spec = true;
    if (!add_file(gatherer, spec, spec_path) ||
        !p4_model_open(&model, gathered(gatherer), gatherer->error))
        return false;
    for (uint32_t index = 0; ok && index < model.catalog->object_count; index++) {
        const struct p4_object *object = &model.catalog->objects[index];

        if (object->kind == P4_OBJECT_TABLE)
            ok = add_constants_of(gatherer, object->spec_name, spec_path, is_fresh);
    }
    p4_model_close(&model);
    return ok;
}

static bool add_source(struct gatherer *gatherer, const char *path)
{
    struct p4c_output output;
    char spec_path[sizeof(output.directory) + sizeof("/" P4C_SPEC_NAME)];
    bool ok = p4c_compile(path, &output, gatherer->error);

    snprintf(spec_path, sizeof(spec_path), "%s/" P4C_SPEC_NAME, output.directory);
    ok = ok && add_spec(gatherer, spec_path, true);
    p4c_output_remove(&output);
    return ok;
}

static bool add_kept_program(struct gatherer *gatherer)
{
    struct p4_part part;

    for (size_t offset = 0; p4_bundle_next(gatherer->compiler->kept, &offset, &part);)
        if ((part.kind == P4_PART_SPEC || part.kind == P4_PART_CONSTANTS) &&
            !p4_bundle_add(&gatherer->writer, &part, gatherer->error))
            return false;
    return true;
}

static bool add_program(struct gatherer *gatherer)
{
    const char *path = gatherer->program.entry->text;
    const char *extension = strrchr(path, '.');
    struct p4_part part;
    bool ok;

    if (p4_bundle_find(gatherer->compiler->kept, P4_PART_SPEC, path, &part))
        ok = add_kept_program(gatherer);
    else if (extension && strcmp(extension, ".p4") == 0)
        ok = add_source(gatherer, path);
    else
        ok = add_spec(gatherer, path, false);
    /* The error names the file, which is all that a command gave. */
    if (!ok && gatherer->program.entry->origin.line)
        locate_error(gatherer->compiler, gatherer->program);
    return ok;
}

/* Only the configuration knows where a wrong name was written. */
static bool check_table_name(struct gatherer *gatherer, const struct p4_catalog *catalog,
                             const struct section *section, const char *name)
{
    if (p4_catalog_find(catalog, P4_OBJECT_ANY, name, gatherer->error))
        return true;
    locate_error(gatherer->compiler, (struct place){section, NULL});
    return false;
}

static bool add_table(struct gatherer *gatherer, const struct p4_catalog *catalog,
                      const struct section *section)
{
    struct place place = place_of_key(section, "entries");
    struct p4_part part = {.kind = P4_PART_FILE};
    bool ok;

    if (!check_table_name(gatherer, catalog, section, section->name) ||
        !require_keys(gatherer->compiler, section))
        return false;
    if (p4_bundle_find(gatherer->compiler->kept, P4_PART_FILE, place.entry->text, &part)) {
        part.table = section->name;
        ok = p4_bundle_add(&gatherer->writer, &part, gatherer->error);
    } else {
        ok = add_file(gatherer,
                      (struct p4_part){P4_PART_FILE, section->name, .path = place.entry->text},
                      place.entry->text);
    }
    if (!ok)
        locate_error(gatherer->compiler, place);
    return ok;
}

static bool add_entry(struct gatherer *gatherer, const struct p4_catalog *catalog,
                      const struct section *section)
{
    const struct entry *action = section_get(section, "action");
    const struct entry *rest = action ? action : section_get(section, "with");
    const char *key = strchr(section->name, ' ') + 1;
    char table[MAX_P4_NAME_BYTES];
    char *line;

    snprintf(table, sizeof(table), "%.*s", (int)(key - 1 - section->name), section->name);
    if (!check_table_name(gatherer, catalog, section, table))
        return false;

    int length = asprintf(&line, "%s%s%s%s%s", p4_key_prefix(key), key, action ? " action" : "",
                          rest ? " " : "", rest ? rest->text : "");

    if (length < 0)
        return FAIL_NO_MEMORY(gatherer->error);

    uint32_t number = rest ? rest->origin.line : section->origin.line;
    struct p4_part part = {
        .kind = section_get(section, "deleted") ? P4_PART_REMOVAL : P4_PART_ENTRY,
        .table = table,
        .path = number ? gatherer->compiler->config->file_name : "",
        .line = number,
        .text = line,
        .text_bytes = (size_t)length,
    };
    bool ok = p4_bundle_add(&gatherer->writer, &part, gatherer->error);

    free(line);
    return ok;
}

static bool add_entries(struct gatherer *gatherer)
{
    const struct section_list *tables = &gatherer->compiler->config->lists[SECTION_P4_TABLE];
    const struct section_list *entries = &gatherer->compiler->config->lists[SECTION_P4_ENTRY];
    struct p4_model model;
    bool ok = true;

    if (!p4_model_open(&model, gathered(gatherer), gatherer->error))
        return false;
    for (uint32_t index = 0; ok && index < tables->count; index++)
        ok = add_table(gatherer, model.catalog, tables->items[index]);
    for (uint32_t index = 0; ok && index < entries->count; index++)
        ok = add_entry(gatherer, model.catalog, entries->items[index]);
    if (ok && gatherer->has_read_spec)
        program_file_warn_of_unloaded(gathered(gatherer), model.catalog,
                                      gatherer->compiler->warnings);
    p4_model_close(&model);
    return ok;
}

static bool refuse_entries(struct compiler *compiler, enum section_kind kind)
{
    const struct section_list *list = &compiler->config->lists[kind];

    return !list->count ||
           REFUSE_AT(compiler, ((struct place){list->items[0], NULL}),
                     "[%s %s] is for a P4 program, and there is none; name one in [p4], as "
                     "program = FILE",
                     schema[kind].word, EXCERPT(list->items[0]->name));
}

bool compile_program(struct compiler *compiler)
{
    const struct section *section = store_find(compiler->config, SECTION_P4, "");
    struct gatherer gatherer = {compiler, compiler->error,
                                .program = place_of_key(section, "program")};

    if (!section)
        return refuse_entries(compiler, SECTION_P4_TABLE) &&
               refuse_entries(compiler, SECTION_P4_ENTRY);
    if (!require_keys(compiler, section))
        return false;
    if (compiler->reads_no_files)
        return true;

    bool ok = add_program(&gatherer) && add_entries(&gatherer) &&
              p4_content_check(gathered(&gatherer), compiler->error);

    compiler->params->program = gatherer.writer.bytes;
    compiler->params->program_bytes = (uint32_t)gatherer.writer.length;
    return ok;
}
