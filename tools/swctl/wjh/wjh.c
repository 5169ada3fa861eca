#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "control/events/log.h"
#include "control/events/port_list.h"
#include "control/protocol/client.h"
#include "control/protocol/reply.h"
#include "control/protocol/system_time.h"
#include "control/view/build.h"
#include "control/view/drops.h"
#include "control/view/print.h"
#include "tools/sim/files.h"
#include "tools/swctl/replace_file.h"
#include "tools/swctl/wjh/print.h"
#include "tools/swctl/wjh/query.h"

#define USUAL_ROWS 40

static const char *const kinds[] = {"raw", "aggregate", "l1"};
static const char *const rows_of_kind[] = {"events", "aggregates", "links"};

static bool read_words(struct wjh_query *query, struct error *error)
{
    const struct invocation *invocation = query->invocation;
    unsigned kind = 0, next = 0;
    struct stat facts;

    for (unsigned each = 0; invocation->word_count && each < COUNT_OF(kinds); each++) {
        if (strcmp(invocation->words[0], kinds[each]) == 0) {
            kind = each;
            next = 1;
        }
    }
    query->what = kinds[kind];
    query->rows = rows_of_kind[kind];
    if (next == invocation->word_count)
        return true;
    query->folder = invocation->words[next];
    if (next + 1 < invocation->word_count || (next == 0 && stat(query->folder, &facts) != 0))
        return fail_unknown("view or folder", query->folder, kinds, COUNT_OF(kinds), error);
    return true;
}

static bool refuse_options(const struct invocation *invocation, unsigned options, const char *with,
                           struct error *error)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (options >> id & 1 && invocation->options[id])
            return REFUSE(error, "%s does not go with %s", option_specs[id].name, with);
    return true;
}

static bool check_options(const struct wjh_query *query, struct error *error)
{
    const struct invocation *invocation = query->invocation;
    const char *capture = invocation->options[OPTION_PCAPNG];
    unsigned unfit = 0;

    if (capture && strcmp(capture, "-") == 0 && isatty(STDOUT_FILENO))
        return REFUSE(error,
                      "a capture is not for a terminal: name a file, or add `| tshark -r -`");
    if (query->what != kinds[0])
        unfit |= TAKES(FOLLOW) | TAKES(PCAPNG);
    if (strcmp(query->what, "l1") == 0)
        unfit |= TAKES(GROUP) | TAKES(REASON) | TAKES(SEVERITY) | TAKES(FILTER) | TAKES(SINCE);
    return refuse_options(invocation, unfit, query->what, error) &&
           (!query->folder ||
            refuse_options(invocation, TAKES(FOLLOW) | TAKES(SINCE), "a replay's folder", error)) &&
           (!invocation->options[OPTION_FOLLOW] ||
            refuse_options(invocation, TAKES(PCAPNG), "--follow", error)) &&
           (!invocation->options[OPTION_LIMIT] || invocation->options[OPTION_FOLLOW] ||
            refuse_options(invocation, TAKES(ALL), "--count", error));
}

static bool read_since(const char *text, uint64_t *since_unix_ns, struct error *error)
{
    uint64_t ago_ps;

    if (!duration_parse(text, &ago_ps, error)) {
        error_prepend(error, "--since %s: ", EXCERPT(text));
        return false;
    }
    *since_unix_ns = system_time_ns(CLOCK_REALTIME) - ago_ps / PS_PER_NS;
    return true;
}

static bool read_options(struct wjh_query *query, struct error *error)
{
    const char *const *options = query->invocation->options;
    bool wants_all = options[OPTION_ALL] || options[OPTION_JSON] || options[OPTION_FOLLOW] ||
                     strcmp(query->what, "l1") == 0;

    query->selection = (struct selection){.groups = options[OPTION_GROUP],
                                          .reasons = options[OPTION_REASON],
                                          .least_severity = options[OPTION_SEVERITY],
                                          .ports = options[OPTION_PORT]};
    query->most_rows = wants_all ? UINT64_MAX : USUAL_ROWS;
    if (options[OPTION_LIMIT] &&
        (!integer_parse(options[OPTION_LIMIT], &query->most_rows, error) || !query->most_rows))
        return REFUSE(error, "--count is '%s', and must be a whole number above 0",
                      EXCERPT(options[OPTION_LIMIT]));
    return selection_check(&query->selection, error) &&
           (!options[OPTION_SINCE] ||
            read_since(options[OPTION_SINCE], &query->selection.since_unix_ns, error));
}

static bool keep_page(void *kept, const json_t *page, struct error *error)
{
    (void)error;
    json_decref(*(json_t **)kept);
    *(json_t **)kept = json_incref((json_t *)page);
    return true;
}

json_t *wjh_fetch(const struct switch_paths *paths, const char *what, const char *after,
                  struct error *error)
{
    json_t *request = json_pack("{s:s, s:s, s:s}", "request", "wjh", "what", what, "after", after);
    json_t *page = NULL;

    if (!client_ask(paths, request, (struct payload){0}, &printed_warnings,
                    &(struct page_sink){keep_page, &page}, error)) {
        json_decref(page);
        return NULL;
    }
    if (!page)
        error_format(error, STATUS_SYSTEM, "the switch sent no events");
    return page;
}

static json_t *load_page(const struct wjh_query *query, struct error *error)
{
    const char *capture = query->invocation->options[OPTION_PCAPNG];
    json_error_t fault;
    char *path;

    if (asprintf(&path, "%s/" EVENTS_FILE_NAME, query->folder) < 0) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }

    json_t *page = json_load_file(path, 0, &fault);

    if (!page && json_error_code(&fault) == json_error_cannot_open_file) {
        error_format(error, STATUS_BAD_INPUT, "cannot read %s: %s; `swctl replay` writes it", path,
                     strerror(errno));
    } else if (!page) {
        error_format(error, STATUS_BAD_INPUT, "%s:%d: %s", path, fault.line, fault.text);
    } else if (!json_is_array(json_object_get(page, query->rows))) {
        error_format(error, STATUS_BAD_INPUT, "%s is not a replay's events", path);
        json_decref(page);
        page = NULL;
    } else if (file_paths_are_same(capture, path)) {
        error_format(error, STATUS_BAD_INPUT, "--pcapng %s would replace the events that it reads",
                     capture);
        json_decref(page);
        page = NULL;
    }
    free(path);
    return page;
}

/* What can be checked only against the switch. */
static bool check_names(const struct selection *selection, const json_t *page, struct error *error)
{
    const json_t *links = json_object_get(page, "links");
    const char *names[MAX_PORTS];
    size_t count = 0;

    for (size_t index = 0; index < json_array_size(links) && count < MAX_PORTS; index++)
        if ((names[count] =
                 json_string_value(json_object_get(json_array_get(links, index), "port"))))
            count++;
    return (!selection->ports || port_list_check(selection->ports, names, count, error)) &&
           selection_check_reasons(selection, json_object_get(page, "program_reasons"), error);
}

/* Events are the latest, and other rows the first. */
static json_t *cut_rows(const struct wjh_query *query, const json_t *rows)
{
    size_t count = json_array_size(rows);
    size_t kept = count < query->most_rows ? count : query->most_rows;
    size_t first = query->what == kinds[0] ? count - kept : 0;
    json_t *cut = json_array();

    for (size_t index = first; index < first + kept; index++)
        cut = build_append(cut, json_incref(json_array_get(rows, index)));
    return cut;
}

static json_t *narrow_page(const struct wjh_query *query, const json_t *page, const json_t *rows)
{
    json_t *cut = cut_rows(query, rows);
    size_t not_shown = json_array_size(rows) - json_array_size(cut);
    json_t *shown = BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION),
                                 TEXT("mode", mode_name(view_page_mode(page))),
                                 VALUE(query->rows, cut), NUMBER("not_shown", not_shown));

    if (query->what == kinds[0])
        shown = build_set(shown, "overwritten",
                          json_integer(json_integer_value(json_object_get(page, "overwritten"))));
    if (strcmp(query->what, "l1") == 0)
        return shown;
    return build_set(shown, "totals",
                     select_totals(&query->selection, json_object_get(page, "totals"), rows));
}

struct saved_events {
    const json_t *events;
    bool is_infiniband;
};

static bool write_events(const void *subject, FILE *out, struct error *error)
{
    const struct saved_events *saved = subject;

    return events_write_capture(saved->events, saved->is_infiniband, out, error);
}

static bool put_out(const struct wjh_query *query, const json_t *rows, const json_t *shown,
                    struct error *error)
{
    const char *const *options = query->invocation->options;
    const char *path = options[OPTION_PCAPNG];
    /* Only a count that was asked for limits a capture. */
    const json_t *saved = options[OPTION_LIMIT] ? json_object_get(shown, query->rows) : rows;

    if (path && strcmp(path, "-") == 0)
        return events_write_capture(saved, query->selection.is_infiniband, stdout, error);
    if (path && !write_output(path, write_events,
                              &(struct saved_events){saved, query->selection.is_infiniband}, error))
        return false;
    return options[OPTION_JSON] ? view_print_json(shown, stdout, error)
                                : wjh_print_page(shown, error);
}

static bool show_page(const struct wjh_query *query, const json_t *page, struct error *error)
{
    json_t *rows = (strcmp(query->what, "l1") == 0 ? select_links : select_events)(
        &query->selection, json_object_get(page, query->rows));
    json_t *shown = rows ? narrow_page(query, page, rows) : NULL;
    bool is_shown = shown ? put_out(query, rows, shown, error) : FAIL_NO_MEMORY(error);

    json_decref(shown);
    json_decref(rows);
    return is_shown;
}

static bool answer(struct wjh_query *query, const json_t *page, struct error *error)
{
    const char *const *options = query->invocation->options;
    struct selection *selection = &query->selection;
    struct frame_filter *filter = NULL;

    selection->is_infiniband = view_page_mode(page) == MODE_INFINIBAND;
    if (!check_names(selection, page, error))
        return false;
    if (options[OPTION_FILTER]) {
        filter = frame_filter_compile(options[OPTION_FILTER], selection->is_infiniband, error);
        if (!filter)
            return false;
    }
    selection->filter = filter;

    bool answered = (options[OPTION_FOLLOW] ? wjh_follow : show_page)(query, page, error);

    frame_filter_free(filter);
    return answered;
}

bool run_wjh(const struct invocation *invocation, struct error *error)
{
    const char *const *options = invocation->options;
    struct wjh_query query = {.invocation = invocation};

    if (!read_words(&query, error) || !check_options(&query, error) || !read_options(&query, error))
        return false;

    bool skips_past = options[OPTION_FOLLOW] && !options[OPTION_SINCE] && !options[OPTION_ALL];
    json_t *page = query.folder
                       ? load_page(&query, error)
                       : wjh_fetch(&invocation->paths, query.what, skips_past ? "now" : "", error);
    bool answered = page && answer(&query, page, error);

    json_decref(page);
    return answered;
}
