/* `swctl p4`: the program of a running switch, its entries, and what it keeps. */
#include <stdlib.h>
#include <string.h>

#include "control/config/ini.h"
#include "control/config/text.h"
#include "control/protocol/client.h"
#include "control/view/build.h"
#include "control/view/p4.h"
#include "control/view/print.h"
#include "p4/stage/content.h"
#include "tools/swctl/command.h"

struct verb;

/* A command line, from the word after the verb. */
struct order {
    const struct invocation *invocation;
    const struct verb *verb;
    char **words;
    unsigned word_count;
};

struct verb {
    const char *name;
    const char *arguments;
    const char *summary;
    bool (*run)(const struct order *order, struct error *error);
    unsigned min_words;
    unsigned max_words;
    unsigned options; /* of those that only some verbs take */
    const struct view *view;
};

static bool wants_json(const struct order *order)
{
    return order->invocation->options[OPTION_JSON];
}

static bool add_page(void *printer, const json_t *page, struct error *error)
{
    return view_printer_add(printer, page, error);
}

/* Takes `request`. */
static bool show(const struct order *order, const struct view *view, json_t *request,
                 struct error *error)
{
    struct view_printer *printer =
        view_printer_create(view, wants_json(order) ? VIEW_JSON : VIEW_TEXT, stdout, error);

    if (!printer) {
        json_decref(request);
        return false;
    }

    bool shown = client_ask(&order->invocation->paths, request, (struct payload){0},
                            &printed_warnings, &(struct page_sink){add_page, printer}, error) &&
                 view_printer_finish(printer, error);

    view_printer_free(printer);
    return shown;
}

static bool print_if_json(void *order, const json_t *page, struct error *error)
{
    return !wants_json(order) || view_print_json(page, stdout, error);
}

/* Takes `request`. Like every change, it prints nothing but warnings, unless JSON is asked for. */
static bool change(const struct order *order, json_t *request, struct payload payload,
                   struct error *error)
{
    return client_ask(&order->invocation->paths, request, payload, &printed_warnings,
                      &(struct page_sink){print_if_json, (void *)order}, error);
}

static bool run_list(const struct order *order, struct error *error)
{
    return show(order, order->verb->view, json_pack("{s:s}", "request", "p4_show"), error);
}

static bool run_load(const struct order *order, struct error *error)
{
    return client_load_program(&order->invocation->paths, order->words[0],
                               !order->invocation->options[OPTION_CLEAR], &printed_warnings,
                               error) &&
           (!wants_json(order) || run_list(order, error));
}

static bool run_unload(const struct order *order, struct error *error)
{
    return change(order, json_pack("{s:s}", "request", "p4_unload"), (struct payload){0}, error);
}

static bool send_edit(const struct order *order, const char *edit, const char *origin,
                      struct payload lines, struct error *error)
{
    return change(order,
                  json_pack("{s:s, s:o, s:s, s:o}", "request", "p4_edit", "name",
                            message_text(order->words[0]), "edit", edit, "origin",
                            message_text(origin)),
                  lines, error);
}

/* As a shell's unset variable is, with which `replace` would empty the table. */
static bool check_not_blank(const struct order *order, const char *entry, struct error *error)
{
    return entry[strspn(entry, " \t\r\n")] ||
           REFUSE(error, "p4 %s was given an empty entry; see 'swctl help p4'", order->verb->name);
}

static bool run_edit(const struct order *order, struct error *error)
{
    const char *path = order->invocation->options[OPTION_FILE];
    struct payload lines = {0};

    if (!path == (order->word_count == 1))
        return REFUSE(error, "p4 %s needs %s an entry or --file FILE%s; see 'swctl help p4'",
                      order->verb->name, path ? "either" : "the table's name and then",
                      path ? ", and not both" : "");
    if (path)
        lines.bytes =
            ini_read_file(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &lines.length, error);
    else if ((lines.bytes = join_words(order->words + 1, order->word_count - 1, error)))
        lines.length = strlen(lines.bytes);

    bool sent = lines.bytes && (path || check_not_blank(order, lines.bytes, error)) &&
                send_edit(order, order->verb->name, path ? path : "", lines, error);

    free(lines.bytes);
    return sent;
}

static bool run_clear_entries(const struct order *order, struct error *error)
{
    return send_edit(order, "replace", "", (struct payload){0}, error);
}

/* What could not be added again is written as a comment. */
static bool print_entries(void *context, const json_t *page, struct error *error)
{
    const json_t *entries = json_object_get(page, "entries");

    (void)context, (void)error;
    for (size_t index = 0; index < json_array_size(entries); index++) {
        const json_t *entry = json_array_get(entries, index);
        const json_t *expiry = json_object_get(entry, "expires_in_ms");
        const char *text = json_string_value(json_object_get(entry, "text"));

        if (expiry)
            printf("# learned, for %.1f s more: ", json_number_value(expiry) / 1000);
        else if (json_is_true(json_object_get(entry, "constant")))
            fputs("# constant: ", stdout);
        puts(text ? text : "?");
    }
    return true;
}

static bool run_dump(const struct order *order, struct error *error)
{
    json_t *request =
        json_pack("{s:s, s:o}", "request", "p4_dump", "name", message_text(order->words[0]));

    if (wants_json(order))
        return show(order, &p4_entries_view, request, error);
    return client_ask(&order->invocation->paths, request, (struct payload){0}, NULL,
                      &(struct page_sink){print_entries, NULL}, error);
}

/* Calls `run` with the words after the name as one text, which it may cut up. */
static bool with_rest(const struct order *order,
                      bool (*run)(const struct order *order, char *rest, struct error *error),
                      struct error *error)
{
    char *rest = join_words(order->words + 1, order->word_count - 1, error);
    bool is_done = rest && run(order, text_trim(rest), error);

    free(rest);
    return is_done;
}

static json_t *cells_request(const struct order *order, const char *kind, const char *cells)
{
    return json_pack("{s:s, s:o, s:o}", "request", kind, "name", message_text(order->words[0]),
                     "cells", message_text(cells));
}

static bool read_cells(const struct order *order, char *cells, struct error *error)
{
    return show(order, &p4_cells_view, cells_request(order, "p4_read", cells), error);
}

static bool run_read(const struct order *order, struct error *error)
{
    return with_rest(order, read_cells, error);
}

/* A meter's rates are an entry of it, which keeps them in the running configuration. */
static bool write_rates(const struct order *order, const char *words, struct error *error)
{
    char *line;

    if (asprintf(&line, "%s%s", *p4_key_prefix(words) ? "index " : "", words) < 0)
        return FAIL_NO_MEMORY(error);

    bool sent = send_edit(order, "set", "", (struct payload){line, strlen(line)}, error);

    free(line);
    return sent;
}

static bool write_cells(const struct order *order, char *words, struct error *error)
{
    char *value = strrchr(words, ' ');

    if (!value)
        return REFUSE(error, "p4 write needs %s; see 'swctl help p4'", order->verb->arguments);
    if (strstr(words, " cir") || strstr(words, " profile"))
        return write_rates(order, words, error);
    *value++ = '\0';

    /* An entry for a register has this word, so people will type it here. */
    char *last_word = strrchr(words, ' ');

    if (last_word && strcmp(last_word, " value") == 0)
        *last_word = '\0';

    json_t *request = cells_request(order, "p4_write", words);

    return change(order, build_set(request, "value", message_text(value)), (struct payload){0},
                  error);
}

static bool run_write(const struct order *order, struct error *error)
{
    return with_rest(order, write_cells, error);
}

static bool reset_cells(const struct order *order, char *cells, struct error *error)
{
    return change(order, cells_request(order, "p4_reset", cells), (struct payload){0}, error);
}

static bool run_reset(const struct order *order, struct error *error)
{
    return with_rest(order, reset_cells, error);
}

#define EDITS run_edit, 1, ANY_NUMBER, .options = TAKES(FILE)

static const struct verb verbs[] = {
    {"list", "", "The program, and all that is in it; the default", run_list,
     .view = &p4_program_view},
    {"tables", "", "Its tables, with their keys, entries, hits and misses", run_list,
     .view = &p4_tables_view},
    {"actions", "", "Each table's actions, with their arguments", run_list,
     .view = &p4_actions_view},
    {"load", "FILE", "Swap the program for a .spec or a .p4", run_load, 1, 1, TAKES(CLEAR),
     &p4_program_view},
    {"unload", "", "Remove the program and its entries", .run = run_unload},
    {"add", "TABLE ENTRY", "Add an entry whose key is new", EDITS},
    {"change", "TABLE ENTRY", "Change the entry that has this key", EDITS},
    {"set", "TABLE ENTRY", "Add or change", EDITS},
    {"delete", "TABLE KEY", "Delete an entry", EDITS},
    {"replace", "TABLE ENTRY", "Put these in place of all of a table's entries", EDITS},
    {"clear", "TABLE", "Delete all of a table's entries", run_clear_entries, 1, .max_words = 1},
    {"dump", "TABLE", "Print a table's entries, as a file that loads again", run_dump, 1,
     .max_words = 1},
    {"read", "NAME [CELLS]", "Print a register, counter or meter", run_read, 1,
     .max_words = ANY_NUMBER},
    {"write", "NAME CELLS VALUE", "Write a register or counter, or a meter's rates", run_write, 2,
     .max_words = ANY_NUMBER},
    {"reset", "NAME [CELLS]", "Start a register, counter, meter or learner afresh", run_reset, 1,
     .max_words = ANY_NUMBER},
};

#define VERB_WIDTH 22

void print_p4_verbs(FILE *out)
{
    fputs("\nVERB:\n", out);
    for (size_t index = 0; index < COUNT_OF(verbs); index++)
        fprintf(out, "  %s %-*s %s\n", verbs[index].name,
                VERB_WIDTH - (int)strlen(verbs[index].name), verbs[index].arguments,
                verbs[index].summary);
}

static bool check_order(const struct order *order, struct error *error)
{
    const struct verb *verb = order->verb;

    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (order->invocation->options[id] && (TAKES(FILE) | TAKES(CLEAR)) >> id & 1 &&
            !(verb->options >> id & 1))
            return REFUSE(error, "p4 %s does not take %s; see 'swctl help p4'", verb->name,
                          option_specs[id].name);
    if (order->word_count < verb->min_words)
        return REFUSE(error, "p4 %s needs %s; see 'swctl help p4'", verb->name, verb->arguments);
    if (order->word_count > verb->max_words)
        return REFUSE(error, "'%s' is one argument too many; see 'swctl help p4'",
                      EXCERPT(order->words[verb->max_words]));
    return true;
}

bool run_p4(const struct invocation *invocation, struct error *error)
{
    unsigned skipped = invocation->word_count ? 1 : 0;
    const char *name = skipped ? invocation->words[0] : verbs[0].name;
    const char *names[COUNT_OF(verbs)];

    for (size_t index = 0; index < COUNT_OF(verbs); index++) {
        struct order order = {invocation, &verbs[index], invocation->words + skipped,
                              invocation->word_count - skipped};

        if (strcmp(name, verbs[index].name) == 0)
            return check_order(&order, error) && verbs[index].run(&order, error);
        names[index] = verbs[index].name;
    }
    return fail_unknown("verb", name, names, COUNT_OF(names), error);
}
