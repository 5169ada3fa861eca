#include "control/protocol/client.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/config/ini.h"
#include "control/protocol/call.h"
#include "control/protocol/process_lock.h"

bool client_find_switch(const struct switch_paths *paths, struct error *error)
{
    if (process_find(&paths->control).state != PROCESS_ABSENT ||
        process_find(&paths->dataplane).state != PROCESS_ABSENT || access(paths->config, F_OK) == 0)
        return true;
    return FAIL(error, STATUS_SYSTEM, "no switch is running at %s; `swctl up CONF` starts one",
                paths->control.socket);
}

static bool is_gone(enum process_state state)
{
    return state == PROCESS_ABSENT || state == PROCESS_DEAD;
}

bool client_has_fabric(const struct switch_paths *paths)
{
    return access(paths->tool_folder, F_OK) == 0 && access(paths->config, F_OK) != 0 &&
           process_find(&paths->dataplane).state == PROCESS_ABSENT;
}

void client_advise(const struct switch_paths *paths, struct error *error)
{
    enum process_state control = process_find(&paths->control).state;
    enum process_state dataplane = process_find(&paths->dataplane).state;

    if (error->status != STATUS_SYSTEM || !client_find_switch(paths, error) ||
        (!is_gone(control) && !is_gone(dataplane)))
        return;
    if (client_has_fabric(paths)) {
        if (is_gone(control))
            error_append(error, "; it held a fabric, which `swctl fabric serve FILE` opens anew, "
                                "and `swctl down` clears up");
        return;
    }
    if (is_gone(control))
        error_append(error, is_gone(dataplane) ? ", and the dataplane is gone too"
                                               : ", but the dataplane is still running");
    error_append(error, "; `swctl up %s` starts what is missing, and `swctl down` clears up",
                 access(paths->config, F_OK) == 0 ? paths->config : "CONF");
}

static bool ask(const struct switch_paths *paths, struct call call, struct payload *result,
                struct error *error)
{
    call.to = &paths->control;
    call.patience = CONTROL_PATIENCE(paths);
    if (call_make(&call, result, error))
        return true;
    client_advise(paths, error);
    return false;
}

/* JSON carries only UTF-8, and a path that was changed to fit would name another file. */
static bool check_utf8(const char *what, const char *text, struct error *error)
{
    json_t *string = json_string(text);

    if (!string)
        return FAIL(error, STATUS_BAD_INPUT, "%s is not UTF-8: %s", what, text);
    json_decref(string);
    return true;
}

static bool ask_to_show(const struct switch_paths *paths, const char *what, struct payload *shown,
                        const struct warning_sink *warnings, struct error *error)
{
    json_t *request = json_pack("{s:s, s:o}", "request", "show", "what", message_text(what));

    return ask(paths, (struct call){.request = request, .warnings = warnings}, shown, error);
}

static bool take_pages(struct payload lines, const struct page_sink *pages, struct error *error)
{
    while (lines.length) {
        const char *newline = memchr(lines.bytes, '\n', lines.length);
        size_t length = newline ? (size_t)(newline - lines.bytes) + 1 : lines.length;
        json_error_t fault;
        json_t *page = json_loadb(lines.bytes, length, 0, &fault);

        if (!page)
            return FAIL(error, STATUS_SYSTEM, "the switch sent bad JSON: %s", fault.text);

        bool taken = pages->take(pages->context, page, error);

        json_decref(page);
        if (!taken)
            return false;
        lines = (struct payload){lines.bytes + length, lines.length - length};
    }
    return true;
}

bool client_show(const struct switch_paths *paths, const char *what, const struct page_sink *pages,
                 struct error *error)
{
    struct payload lines = {0};
    bool shown = ask_to_show(paths, what, &lines, NULL, error) && take_pages(lines, pages, error);

    free(lines.bytes);
    return shown;
}

bool client_ask(const struct switch_paths *paths, json_t *request, struct payload payload,
                const struct warning_sink *warnings, const struct page_sink *pages,
                struct error *error)
{
    struct call call = {.request = request, .payload = payload, .warnings = warnings};
    struct payload lines = {0};
    bool answered = ask(paths, call, &lines, error) && take_pages(lines, pages, error);

    free(lines.bytes);
    return answered;
}

bool client_probe_pfc(const struct switch_paths *paths, const char *port, const char *peer,
                      const struct warning_sink *warnings, const struct page_sink *pages,
                      struct error *error)
{
    json_t *request = json_pack("{s:s, s:o, s:o}", "request", "probe_pfc", "port",
                                message_text(port), "peer", message_text(peer));

    return client_ask(paths, request, (struct payload){0}, warnings, pages, error);
}

bool client_read_config(const struct switch_paths *paths, struct payload *text,
                        const struct warning_sink *warnings, struct error *error)
{
    return ask_to_show(paths, "config", text, warnings, error);
}

char *client_source(const struct switch_paths *paths, struct error *error)
{
    struct payload text = {0};

    if (!ask(paths, (struct call){.request = json_pack("{s:s}", "request", "source")}, &text,
             error))
        return NULL;

    char *path = strndup(text.length ? text.bytes : "", text.length);

    if (!path)
        (void)FAIL_NO_MEMORY(error);
    free(text.bytes);
    return path;
}

bool client_show_config(const struct switch_paths *paths, FILE *out,
                        const struct warning_sink *warnings, struct error *error)
{
    struct payload text = {0};
    bool shown = client_read_config(paths, &text, warnings, error);

    if (shown && (fwrite(text.bytes, 1, text.length, out) != text.length || fflush(out) != 0))
        shown = FAIL(error, STATUS_SYSTEM, "cannot write the configuration: %s", strerror(errno));
    free(text.bytes);
    return shown;
}

/* The caller frees the result. */
static char *absolute_directory(const char *directory, struct error *error)
{
    char *absolute = realpath(directory, NULL);

    if (!absolute) {
        error_format(error, STATUS_SYSTEM, "cannot find the directory '%s': %s", directory,
                     strerror(errno));
    } else if (!check_utf8("the name of the directory", absolute, error)) {
        free(absolute);
        absolute = NULL;
    }
    return absolute;
}

bool client_set(const struct switch_paths *paths, const char *setting,
                const struct warning_sink *warnings, struct error *error)
{
    if (!check_utf8("the setting", setting, error))
        return false;

    char *directory = absolute_directory(".", error);

    if (!directory)
        return false;

    json_t *request =
        json_pack("{s:s, s:s, s:s}", "request", "set", "setting", setting, "directory", directory);

    free(directory);
    return ask(paths, (struct call){.request = request, .warnings = warnings}, NULL, error);
}

bool client_load_program(const struct switch_paths *paths, const char *path, bool keeps_entries,
                         const struct warning_sink *warnings, struct error *error)
{
    if (!check_utf8("the name of the program", path, error))
        return false;

    char *directory = absolute_directory(".", error);

    if (!directory)
        return false;

    json_t *request =
        json_pack("{s:s, s:s, s:s, s:s}", "request", "p4_load", "program", path, "directory",
                  directory, "entries", keeps_entries ? "keep" : "clear");

    free(directory);
    return ask(paths, (struct call){.request = request, .warnings = warnings}, NULL, error);
}

bool client_unset(const struct switch_paths *paths, const char *words,
                  const struct warning_sink *warnings, struct error *error)
{
    json_t *request = json_pack("{s:s, s:o}", "request", "unset", "words", message_text(words));

    return ask(paths, (struct call){.request = request, .warnings = warnings}, NULL, error);
}

static char *directory_of(const char *path, struct error *error)
{
    char *copy = strdup(path);

    if (!copy) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }

    char *directory = absolute_directory(dirname(copy), error);

    free(copy);
    return directory;
}

bool config_file_read(struct config_file *file, const char *path, struct error *error)
{
    *file = (struct config_file){.name = path};
    file->text.bytes = ini_read_file(path, &file->text.length, error);
    if (file->text.bytes)
        file->directory = directory_of(path, error);
    if (file->directory)
        return true;
    config_file_clear(file);
    return false;
}

void config_file_clear(struct config_file *file)
{
    free(file->directory);
    free(file->text.bytes);
    *file = (struct config_file){0};
}

bool client_apply_file(const struct switch_paths *paths, const struct config_file *file,
                       const struct warning_sink *warnings, struct error *error)
{
    struct call call = {
        .request = json_pack("{s:s, s:o, s:s}", "request", "apply", "name",
                             message_text(file->name), "directory", file->directory),
        .payload = file->text,
        .warnings = warnings,
    };

    return ask(paths, call, NULL, error);
}

bool client_apply(const struct switch_paths *paths, const char *config_path,
                  const struct warning_sink *warnings, struct error *error)
{
    struct config_file file;

    if (!config_file_read(&file, config_path, error))
        return false;

    bool applied = client_apply_file(paths, &file, warnings, error);

    config_file_clear(&file);
    return applied;
}

bool client_fetch(const struct switch_paths *paths, json_t *request, struct payload *result,
                  struct error *error)
{
    return ask(paths, (struct call){.request = request}, result, error);
}

bool client_clear(const struct switch_paths *paths, const char *what, struct error *error)
{
    return client_fetch(paths, json_pack("{s:s, s:s}", "request", "clear", "what", what), NULL,
                        error);
}

bool client_down(const struct switch_paths *paths, const struct warning_sink *warnings,
                 struct error *error)
{
    json_t *request = json_pack("{s:s}", "request", "down");

    return ask(paths, (struct call){.request = request, .warnings = warnings}, NULL, error);
}
