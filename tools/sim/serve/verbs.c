/* `swctl fabric report`, `rerun` and `link`. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "pipeline/base/time.h"
#include "tools/sim/serve/client.h"
#include "tools/sim/serve/serve.h"
#include "tools/sim/words.h"

#define REPORT_OPTIONS_HELP                                                                        \
    "  --json         print the report instead of the summary\n"                                   \
    "  --timeout TIME give up after so long, such as 30s, with exit status 3\n" SOCKET_OPTION_HELP \
    "  -h, --help     show this help\n"

struct arguments {
    const char *socket;
    uint64_t patience_ms;
    bool wants_json;
    bool wants_help;
    char **words;
    struct switch_paths paths;
};

static bool take_option(struct arguments *arguments, int option, const char *word,
                        struct error *error)
{
    static const struct option_range timeout = {"timeout", duration_parse, 0, 100 * PS_PER_DAY,
                                                "a time such as 30s"};

    arguments->wants_json |= option == 'j';
    arguments->wants_help |= option == 'h';
    if (option == 's')
        arguments->socket = optarg;
    if (option == 't') {
        if (!option_read(&timeout, optarg, &arguments->patience_ms, error))
            return false;
        arguments->patience_ms /= PS_PER_MS;
    }
    return (option != '?' && option != ':') || option_refuse(option, word, error);
}

static bool parse(struct arguments *arguments, bool is_report, int argc, char **argv,
                  struct error *error)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, /* these two only for a report */
        {"timeout", required_argument, NULL, 't'}, {"socket", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    bool ok = true;

    *arguments = (struct arguments){.patience_ms = FOR_EVER};
    for (int at = optind, option;
         ok && (option = getopt_long(argc, argv, ":h", options + (is_report ? 0 : 2), NULL)) != -1;
         at = optind)
        ok = take_option(arguments, option, argv[optind > at ? optind - 1 : at], error);
    arguments->words = argv + optind;
    if (ok && is_report && optind < argc)
        ok = REFUSE(error, "unexpected '%s'", EXCERPT(argv[optind]));
    if (ok && !is_report && !arguments->wants_help && argc - optind < 2)
        ok = REFUSE(error, "expected down or up, and then a link, as in 'down leaf0 spine1'");
    if (!ok)
        error_append(error, "; see 'swctl fabric %s --help'", argv[0]);
    return ok;
}

/* The answer is a line with the verdict, and then the text. */
static bool print_answer(struct payload answer, struct error *error)
{
    const char *newline = answer.length ? memchr(answer.bytes, '\n', answer.length) : NULL;
    size_t line_bytes = newline ? (size_t)(newline + 1 - answer.bytes) : 0;
    json_t *verdict = json_loadb(answer.bytes, line_bytes, 0, NULL);
    const char *message;
    int status;

    if (json_unpack(verdict, "{s:i, s:s}", "status", &status, "error", &message) == 0) {
        (void)fwrite(newline + 1, 1, answer.length - line_bytes, stdout); /* main checks stdout */
        error_format(error, status, "%s", message);
    } else {
        error_format(error, STATUS_SYSTEM, "the fabric's answer is not a report");
    }
    json_decref(verdict);
    return error->status == STATUS_OK;
}

static bool print_report(const struct arguments *arguments, struct error *error)
{
    struct payload answer = {0};
    bool done = served_await(&arguments->paths, AWAIT_REPORT, arguments->patience_ms, error) &&
                served_call(&arguments->paths,
                            json_pack("{s:s, s:s}", "request", "fabric_report", "form",
                                      arguments->wants_json ? "json" : "summary"),
                            &answer, error) &&
                print_answer(answer, error);

    free(answer.bytes);
    return done;
}

static bool print_help(const char *text)
{
    puts(text);
    return true;
}

bool fabric_report_command(int argc, char **argv, struct error *error)
{
    struct arguments arguments;

    if (!parse(&arguments, true, argc, argv, error))
        return false;
    if (arguments.wants_help)
        return print_help(
            "Usage: swctl fabric report [OPTION]...\n"
            "\n"
            "Waits until the jobs of a served fabric have run, and prints what 'swctl fabric run'\n"
            "would. The exit status is 1 if a job did not finish.\n"
            "\n" REPORT_OPTIONS_HELP "\n"
            "Example:\n"
            "  swctl fabric report --json");
    return served_find(&arguments.paths, arguments.socket, error) &&
           print_report(&arguments, error);
}

bool fabric_rerun_command(int argc, char **argv, struct error *error)
{
    struct arguments arguments;

    if (!parse(&arguments, true, argc, argv, error))
        return false;
    if (arguments.wants_help)
        return print_help("Usage: swctl fabric rerun [OPTION]...\n"
                          "\n"
                          "Runs the jobs of a served fabric again, with its links and tables as "
                          "they are now, and\n"
                          "prints the report. A subnet manager that is at work is waited for.\n"
                          "\n" REPORT_OPTIONS_HELP "\n"
                          "Example:\n"
                          "  swctl fabric link down leaf0 spine1 && swctl fabric rerun");
    /* A run that is still to start by itself is not the one that was asked for. */
    return served_find(&arguments.paths, arguments.socket, error) &&
           served_await(&arguments.paths, AWAIT_IDLE, arguments.patience_ms, error) &&
           served_call(&arguments.paths, json_pack("{s:s}", "request", "fabric_rerun"), NULL,
                       error) &&
           print_report(&arguments, error);
}

static bool set_links(const struct switch_paths *paths, const char *action, const char *links,
                      struct error *error)
{
    json_t *answer = served_ask(paths,
                                json_pack("{s:s, s:o, s:o}", "request", "fabric_link", "action",
                                          message_text(action), "links", message_text(links)),
                                error);
    long long count = json_integer_value(json_object_get(answer, "links"));

    if (!answer)
        return false;
    printf("%lld link%s %s.\n", count, count == 1 ? " is" : "s are", action);
    json_decref(answer);
    return true;
}

bool fabric_link_command(int argc, char **argv, struct error *error)
{
    struct arguments arguments;
    char *links = NULL;
    bool done = parse(&arguments, false, argc, argv, error);

    if (done && arguments.wants_help)
        return print_help(
            "Usage: swctl fabric link down|up NODE [NODE] [plane=N] [OPTION]...\n"
            "\n"
            "Pulls or mends the cables between two nodes of a served fabric, or all of one "
            "node's.\n"
            "They are those of plane 0, unless plane=N or plane=all is added. InfiniBand switches\n"
            "then send traps to their manager.\n"
            "\n" SOCKET_OPTION_HELP "  -h, --help     show this help\n"
            "\n"
            "Example:\n"
            "  swctl fabric link down leaf0 spine1");
    for (size_t index = 1; done && arguments.words[index]; index++)
        done = words_append(&links, arguments.words[index], error);
    done = done && served_find(&arguments.paths, arguments.socket, error) &&
           served_await(&arguments.paths, AWAIT_IDLE, FOR_EVER, error) &&
           set_links(&arguments.paths, arguments.words[0], links, error);
    free(links);
    return done;
}
