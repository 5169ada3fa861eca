#include <stdlib.h>
#include <string.h>

#include "control/protocol/client.h"
#include "control/view/build.h"
#include "control/view/drops.h"
#include "control/view/print.h"
#include "tools/swctl/command.h"
#include "tools/swctl/replace_file.h"

#define CONFIG "config" /* the one WHAT that is not a view */

struct showing {
    struct view_printer *printer;
    const char *capture_path; /* may be NULL */
};

void print_views(FILE *out)
{
    const struct view *view;

    fputs("\nWHAT:\n", out);
    for (size_t index = 0; (view = view_at(index)); index++)
        fprintf(out, "  %-10s %s\n", view->name, view->summary);
    fprintf(out, "  %-10s %s\n", CONFIG, "The running configuration, as a file that loads again");
}

static bool fail_unknown_view(const char *word, struct error *error)
{
    const char *names[MAX_CHOICES];
    size_t count = 0;

    for (; view_at(count); count++)
        names[count] = view_at(count)->name;
    names[count++] = CONFIG;
    return fail_unknown("thing to show", word, names, count, error);
}

static bool write_capture(const void *page, FILE *out, struct error *error)
{
    return drops_write_capture(page, out, error);
}

static bool take_page(void *context, const json_t *page, struct error *error)
{
    const struct showing *showing = context;

    if (showing->capture_path && !write_output(showing->capture_path, write_capture, page, error))
        return false;
    return view_printer_add(showing->printer, page, error);
}

static bool show_view(const struct invocation *invocation, const struct view *view,
                      struct error *error)
{
    enum view_style style = invocation->options[OPTION_JSON]  ? VIEW_JSON
                            : invocation->options[OPTION_ALL] ? VIEW_TEXT_ALL
                                                              : VIEW_TEXT;
    struct showing showing = {view_printer_create(view, style, stdout, error),
                              invocation->options[OPTION_PCAPNG]};
    bool shown = showing.printer &&
                 client_show(&invocation->paths, view->name,
                             &(struct page_sink){take_page, &showing}, error) &&
                 view_printer_finish(showing.printer, error);

    view_printer_free(showing.printer);
    return shown;
}

/* The file's text in an object, for a script that asks every WHAT for JSON. */
static bool show_config_as_json(const struct invocation *invocation, struct error *error)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *stream = open_memstream(&text, &bytes);

    if (!stream)
        return FAIL_NO_MEMORY(error);

    bool shown = client_show_config(&invocation->paths, stream, &printed_warnings, error);
    json_t *json = fclose(stream) == 0
                       ? BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), TEXT(CONFIG, text))
                       : NULL;

    shown = shown && (json ? view_print_json(json, stdout, error) : FAIL_NO_MEMORY(error));
    json_decref(json);
    free(text);
    return shown;
}

bool run_show(const struct invocation *invocation, struct error *error)
{
    const char *what = invocation->words[0];
    const struct view *view = view_find(what);

    if (!view && strcmp(what, CONFIG) != 0)
        return fail_unknown_view(what, error);
    if (invocation->options[OPTION_PCAPNG] && !(view && view->needs_drops))
        return FAIL(error, STATUS_BAD_INPUT, "--pcapng is for 'show drops', not 'show %s'", what);
    if (view)
        return show_view(invocation, view, error);
    if (invocation->options[OPTION_JSON])
        return show_config_as_json(invocation, error);
    return client_show_config(&invocation->paths, stdout, &printed_warnings, error);
}
