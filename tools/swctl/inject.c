#include <stdlib.h>
#include <string.h>

#include "control/events/fault.h"
#include "control/protocol/client.h"
#include "control/view/print.h"
#include "control/view/table.h"
#include "tools/swctl/command.h"

static const struct table_spec faults_table = {
    .rows = {"faults", "*"},
    .if_none = "No fault is injected.",
    .columns =
        {
            {"ID", "id", &as_count, 0},
            {"PORT", "port", &as_text, 0},
            {"ACTIVE", "active", &as_yes_no, 0},
            {"STARTS IN", "starts_in_ns", &as_time_ns, COLUMN_OPTIONAL},
            {"ENDS IN", "ends_in_ns", &as_time_ns, 0},
            {"FAULT", "text", &as_text, 0},
        },
};

void print_faults(FILE *out)
{
    fputs("\nFAULT:\n"
          "  pause-storm PORTS [priority=LIST]  The far end pauses without end; by default, every\n"
          "                                     priority that has PFC\n"
          "  bit-errors PORTS rate=RATE         Each bit received is wrong with this probability\n"
          "  link-down PORTS                    The link is lost\n"
          "  link-flap PORTS                    The same, for 1s unless for= says otherwise\n"
          "  link-up PORTS                      Ends a link-down or link-flap\n"
          "and then any of:\n"
          "  for=TIME                           How long it lasts; by default, until cleared\n"
          "  at=TIME                            How long until it begins\n"
          "  every=TIME count=N                 Has it begin N times\n",
          out);
}

static bool print_as_json(void *context, const json_t *page, struct error *error)
{
    (void)context;
    return view_print_json(page, stdout, error);
}

static bool print_as_table(void *is_wanted, const json_t *page, struct error *error)
{
    bool started = false;

    return !*(bool *)is_wanted || print_table(&faults_table, page, &started, error);
}

static bool ask(const struct invocation *invocation, const char *action, const char *words,
                struct error *error)
{
    json_t *request = json_pack("{s:s, s:s, s:o}", "request", "inject", "action", action, "words",
                                message_text(words));
    bool is_listing = strcmp(action, "list") == 0;
    const struct page_sink sink = {
        invocation->options[OPTION_JSON] ? print_as_json : print_as_table, &is_listing};

    return client_ask(&invocation->paths, request, (struct payload){0}, &printed_warnings, &sink,
                      error);
}

bool run_inject(const struct invocation *invocation, struct error *error)
{
    const char *verb = invocation->word_count ? invocation->words[0] : "list";
    bool clears = strcmp(verb, "clear") == 0;
    struct fault fault;

    if (clears || strcmp(verb, "list") == 0) {
        if (invocation->word_count > 1U + clears)
            return FAIL(error, STATUS_BAD_INPUT,
                        "'%.100s' is one argument too many; see 'swctl help inject'",
                        invocation->words[1 + clears]);
        return ask(invocation, verb, invocation->word_count > 1 ? invocation->words[1] : ALL_PORTS,
                   error);
    }

    char *text = join_words(invocation->words, invocation->word_count, error);
    bool added = text && fault_parse(&fault, text, error) && ask(invocation, "add", text, error);

    free(text);
    return added;
}
