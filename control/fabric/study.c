#include "control/fabric/study.h"

#include <libgen.h>
#include <stdlib.h>

#include "control/config/ini.h"
#include "control/config/suggest.h"
#include "control/fabric/compiler.h"
#include "pipeline/base/random.h"

static const char *text_of(const struct section *section, const char *key)
{
    const struct entry *entry = section_get(section, key);

    return entry ? entry->text : NULL;
}

static bool add_variant(struct compiler *compiler, const struct section *section, json_t *variants)
{
    if (strchr(section->name, '.'))
        return REFUSE_AT(compiler, ((struct place){section, NULL}),
                         "[variant %s]: a variant's name starts a path, and so cannot hold a dot",
                         section->name);
    return json_array_append_new(variants, json_string(section->name)) == 0 ||
           FAIL_NO_MEMORY(compiler->error);
}

static bool add_result(struct compiler *compiler, const struct section *section, json_t *results)
{
    if (!require_keys(compiler, section))
        return false;

    json_t *result = json_pack("{ss so ss ss? ss? ss? ss?}", "name", section->name, "place",
                               json_string_nocheck(PLACE(compiler, place_of_key(section, "value"))),
                               "value", text_of(section, "value"), "unit", text_of(section, "unit"),
                               "title", text_of(section, "title"), "published",
                               text_of(section, "published"), "note", text_of(section, "note"));

    return json_array_append_new(results, result) == 0 || FAIL_NO_MEMORY(compiler->error);
}

json_t *study_describe(const struct config *config, struct error *error)
{
    struct compiler compiler = {.config = config, .error = error};
    const struct section *sweep = store_find(config, SECTION_SWEEP, "");
    const struct section_list *variants = &config->lists[SECTION_VARIANT];
    const struct section_list *results = &config->lists[SECTION_RESULT];
    json_t *study = json_pack("{ss? ss? ss? s[] s[]}", "title", text_of(sweep, "title"), "source",
                              text_of(sweep, "source"), "seeds", text_of(sweep, "seeds"),
                              "variants", "results");
    bool ok = study || FAIL_NO_MEMORY(error);

    for (uint32_t index = 0; ok && index < variants->count; index++)
        ok = add_variant(&compiler, variants->items[index], json_object_get(study, "variants"));
    for (uint32_t index = 0; ok && index < results->count; index++)
        ok = add_result(&compiler, results->items[index], json_object_get(study, "results"));
    if (ok)
        return study;
    json_decref(study);
    return NULL;
}

static bool refuse_variant(const struct config *config, const char *name, struct error *error)
{
    const struct section_list *list = &config->lists[SECTION_VARIANT];
    struct guess guess = {.typed = name};

    error_format(error, STATUS_BAD_INPUT, "%s has no [variant %s]", config->file_name,
                 EXCERPT(name));
    for (uint32_t index = 0; index < list->count; index++)
        guess_consider(&guess, list->items[index]->name);
    guess_append(&guess, error);
    for (uint32_t index = 0; index < list->count; index++)
        error_append(error, "%s%s", index ? list_separator(index, list->count) : "; expected ",
                     list->items[index]->name);
    return false;
}

/* `variant` is a copy, since a setting may move the sections. */
static bool apply_settings(struct config *config, const struct section *variant,
                           const char *directory, struct error *error)
{
    for (const struct entry *entry = NULL; (entry = section_next(variant, entry));) {
        if (config_set(config, entry->text, entry->origin.line ? directory : ".", error))
            continue;
        if (entry->origin.line)
            error_prepend(error, "%s:%u: ", config->file_name, entry->origin.line);
        return false;
    }
    return true;
}

bool study_apply_variant(struct config *config, const char *name, struct error *error)
{
    const struct section *section = store_find(config, SECTION_VARIANT, name);

    if (!section)
        return refuse_variant(config, name, error);

    struct section *variant = malloc(section->size_bytes);
    char *path = strdup(config->file_name);
    bool ok =
        ((variant && path) || FAIL_NO_MEMORY(error)) &&
        apply_settings(config, memcpy(variant, section, section->size_bytes), dirname(path), error);

    free(variant);
    free(path);
    return ok;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

/* A file that cannot be read is left for the run to refuse, if it needs it. */
static bool hash_file(uint64_t *hash, const char *path, struct error *error)
{
    size_t length;
    char *bytes = ini_read_file(path, &length, error);

    if (!bytes)
        return error->status == STATUS_BAD_INPUT;
    *hash = hash_bytes(*hash, bytes, length);
    free(bytes);
    return true;
}

static bool hash_section(uint64_t *hash, const struct section *section, struct error *error)
{
    *hash = hash_text(hash_text(*hash, schema[section->kind].word), section->name);
    for (const struct entry *entry = NULL; (entry = section_next(section, entry));) {
        const struct key *key = entry_key(section, entry);

        *hash = hash_text(*hash, key->name);
        if (key->type != &type_path)
            *hash = hash_text(*hash, entry->text);
        else if (!hash_file(hash, entry->text, error))
            return false;
    }
    return true;
}

bool study_fingerprint(const struct config *config, uint64_t *fingerprint, struct error *error)
{
    *fingerprint = hash_text(0, SLUICE_VERSION);
    for (unsigned kind = 0; kind < SECTION_SWEEP; kind++)
        for (uint32_t index = 0; index < config->lists[kind].count; index++)
            if (!hash_section(fingerprint, config->lists[kind].items[index], error))
                return false;
    return true;
}

bool study_list_files(const struct config *config, json_t *paths, struct error *error)
{
    for (unsigned kind = 0; kind < SECTION_SWEEP; kind++) {
        for (uint32_t index = 0; index < config->lists[kind].count; index++) {
            const struct section *section = config->lists[kind].items[index];

            for (const struct entry *entry = NULL; (entry = section_next(section, entry));)
                if (entry_key(section, entry)->type == &type_path &&
                    json_object_set_new_nocheck(paths, entry->text, json_null()) != 0)
                    return FAIL_NO_MEMORY(error);
        }
    }
    return true;
}
