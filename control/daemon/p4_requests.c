#include "control/daemon/p4_requests.h"

#include "control/config/program_file.h"
#include "control/config/text.h"
#include "control/daemon/p4_files.h"
#include "control/daemon/p4_sections.h"
#include "control/daemon/requests.h"
#include "control/view/view.h"

/* Reads, or compiles, the program that `config` names, without any entries but its constant ones.
 */
static bool read_program(const struct config *config, struct p4_bundle_writer *files,
                         struct error *error)
{
    struct config *bare = config_copy(config, error);
    struct switch_params *params = bare && p4_sections_prune(bare, NULL, NULL, error)
                                       ? config_compile(bare, NULL, NULL, error)
                                       : NULL;
    bool is_read = params && p4_files_take(files, p4_bundle_of(params), error);

    switch_params_free(params);
    config_free(bare);
    return is_read;
}

/* Keeps the entries of the objects in `names`, which may be NULL. */
static bool commit_program(struct running *running, struct config *config,
                           struct p4_bundle_writer *files, const struct p4_catalog *names,
                           struct reply *reply, struct error *error)
{
    struct warning_sink warnings = reply_warning_sink(reply);
    struct config *edited = config_copy(config, error);

    if (!edited || !p4_sections_prune(edited, names, NULL, error) ||
        !p4_files_keep(files, running_bundle(running), running->config, edited, error)) {
        config_free(edited);
        return false;
    }

    bool keeps_entries = p4_sections_give_entries(edited);

    if (!running_edit_keeping(running, edited, p4_bundle_written(files), &warnings, error)) {
        if (keeps_entries && error->status == STATUS_BAD_INPUT)
            error_append(error, "; --clear loads the program without the present entries");
        return false;
    }
    /* Only now are they gone. */
    return p4_sections_prune(config, names, &warnings, error);
}

bool handle_p4_load(void *context, const struct message *request, struct reply *reply,
                    struct error *error)
{
    struct running *running = context;
    const char *directory = request_directory(request, error);
    const char *entries = request_field(request, "entries");
    bool keeps = strcmp(entries, "keep") == 0;

    if (!directory || !running_need_config(running, error))
        return false;
    if (!keeps && strcmp(entries, "clear") != 0)
        return REFUSE(error, "entries is '%s'; use keep or clear", EXCERPT(entries));

    struct config *config = config_copy(running->config, error);
    struct p4_bundle_writer files = {0};
    struct p4_model model = {0};
    bool is_loaded =
        config &&
        p4_sections_set_program(config, request_field(request, "program"), directory, error) &&
        read_program(config, &files, error) &&
        p4_model_open(&model, p4_bundle_written(&files), error) &&
        commit_program(running, config, &files, keeps ? model.catalog : NULL, reply, error);
    struct warning_sink warnings = reply_warning_sink(reply);

    if (is_loaded)
        program_file_warn_of_unloaded(running_bundle(running), model.catalog, &warnings);
    p4_model_close(&model);
    p4_bundle_clear(&files);
    config_free(config);
    return is_loaded;
}

bool handle_p4_unload(void *context, const struct message *request, struct reply *reply,
                      struct error *error)
{
    struct running *running = context;

    (void)request;
    if (!running_need_config(running, error))
        return false;

    struct config *config = config_copy(running->config, error);
    bool is_valid = config && p4_sections_set_program(config, NULL, NULL, error) &&
                    p4_sections_prune(config, NULL, NULL, error) &&
                    reply_add_line(reply, json_pack("{s:i}", "version", VIEW_JSON_VERSION), error);

    return request_finish_edit(running, config, is_valid, reply, error);
}

struct edit_kind {
    const char *name;
    enum p4_edit edit;
    bool starts_afresh;
};

static const struct edit_kind *find_edit(const char *name, struct error *error)
{
    static const struct edit_kind kinds[] = {
        {"add", P4_EDIT_ADD, false},    {"change", P4_EDIT_CHANGE, false},
        {"set", P4_EDIT_SET, false},    {"delete", P4_EDIT_DELETE, false},
        {"replace", P4_EDIT_ADD, true},
    };

    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        if (strcmp(kinds[index].name, name) == 0)
            return &kinds[index];
    error_format(error, STATUS_BAD_INPUT, "edit is '%s'; use ", EXCERPT(name));
    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        error_append(error, "%s%s", list_separator(index, COUNT_OF(kinds)), kinds[index].name);
    return NULL;
}

static bool revise(struct config *config, struct p4_bundle bundle, const struct p4_object *object,
                   const struct message *request, uint32_t *count, struct error *error)
{
    const struct edit_kind *kind = find_edit(request_field(request, "edit"), error);

    if (!kind)
        return false;

    const char *origin = request_field(request, "origin");
    struct p4_text text = {request->payload.bytes, request->payload.length, *origin ? origin : NULL,
                           0};
    enum p4_part_kind files = kind->starts_afresh ? P4_PART_CONSTANTS : P4_PART_FILE;
    enum p4_part_kind all = kind->starts_afresh ? P4_PART_CONSTANTS : P4_PART_ENTRY;
    struct p4_revision revision = {object, p4_content_entries(object, bundle, files, error), NULL,
                                   NULL};

    if (revision.from_files)
        revision.before = p4_content_entries(object, bundle, all, error);
    if (revision.before)
        revision.after = p4_content_entries(object, bundle, all, error);

    bool is_revised = revision.after && p4_entries_edit(revision.after, kind->edit, &text, error) &&
                      (!kind->starts_afresh || p4_sections_clear(config, object, error)) &&
                      p4_sections_revise(config, &revision, error);

    if (is_revised)
        *count = p4_entries_count(revision.after);
    p4_entries_free(revision.from_files);
    p4_entries_free(revision.before);
    p4_entries_free(revision.after);
    return is_revised;
}

bool handle_p4_edit(void *context, const struct message *request, struct reply *reply,
                    struct error *error)
{
    struct running *running = context;
    struct p4_model model;
    uint32_t count = 0;

    if (!running_need_config(running, error) ||
        !p4_model_open(&model, running_bundle(running), error))
        return false;

    const struct p4_object *object =
        p4_catalog_find(model.catalog, P4_OBJECT_ANY, request_field(request, "name"), error);
    struct config *config = object ? config_copy(running->config, error) : NULL;
    bool is_valid =
        config && revise(config, running_bundle(running), object, request, &count, error) &&
        reply_add_line(reply,
                       json_pack("{s:i, s:s, s:s, s:I}", "version", VIEW_JSON_VERSION, "name",
                                 object->name, "kind", p4_object_kind_name(object->kind), "entries",
                                 (json_int_t)count),
                       error);

    p4_model_close(&model);
    return request_finish_edit(running, config, is_valid, reply, error);
}
