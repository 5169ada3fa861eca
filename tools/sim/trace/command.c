#include <getopt.h>
#include <stdlib.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "control/protocol/paths.h"
#include "control/view/print.h"
#include "control/view/trace.h"
#include "tools/sim/gen/builder.h"
#include "tools/sim/trace/request.h"
#include "tools/sim/words.h"

#define DEFAULT_TIMEOUT_PS (10 * PS_PER_S)

enum {
    OPTION_WORD = 1,
    OPTION_CONFIG = 256,
    OPTION_SET,
    OPTION_FILTER,
    OPTION_PACKET,
    OPTION_TIMEOUT,
    OPTION_REPLAY,
    OPTION_SOCKET,
    OPTION_JSON,
};

struct command {
    struct trace_request request;
    bool wants_json;
    bool wants_help;
};

static void print_help(void)
{
    fputs(
        "Usage: swctl trace PORT PACKET [--config CONF [--set SETTING]...] [--json]\n"
        "       swctl trace PORT [--filter FILTER] [--packet N] [--timeout TIME] [--json]\n"
        "       swctl trace PORT [--filter FILTER] [--packet N] [--json] --replay CONF --in ...\n"
        "\n"
        "Follows one packet from PORT through every stage. A described PACKET is tried on a copy "
        "of\n"
        "the running switch, which it does not touch, or with --config on an idle one. Otherwise "
        "a\n"
        "real packet is followed: on the running switch, or in the midst of a replay.\n"
        "\n" DESCRIPTION_HELP "\n"
        "  --config CONF    Try the packet on this configuration, with no switch running\n"
        "  --set SETTING    Override CONF; repeatable\n"
        "  --filter FILTER  Follow a packet that this pcap filter takes\n"
        "  --packet N       Follow the Nth of those to arrive; by default the first\n"
        "  --timeout TIME   Give up on the running switch after so long; by default 10s\n"
        "  --replay ...     The rest is as for `swctl replay`, without outputs or checks\n"
        "  --json           Print JSON\n" SOCKET_OPTION_HELP "  -h, --help       Show this help\n"
        "\n"
        "Examples:\n"
        "  swctl trace swp1 roce dst=10.0.2.2 dscp=26\n"
        "  swctl trace swp1 udp dst=fd00:2::2 ttl=1 --config conf/router.ini\n"
        "  swctl trace swp1 --packet 200 --replay conf/incast.ini --in swp1=pcaps/incast-1.pcap\n",
        stdout);
}

static bool take_option(struct command *command, int option, const char *value, struct error *error)
{
    static const struct option_range packets = {"packet", integer_parse, 1, UINT64_MAX,
                                                "a number from 1"};
    static const struct option_range timeouts = {"timeout", duration_parse, 1, PS_PER_DAY,
                                                 "a time such as 30s, up to a day"};
    struct trace_request *request = &command->request;

    switch (option) {
    case OPTION_WORD:
        if (request->port)
            return words_append(&request->words, value, error);
        request->port = value;
        return true;
    case OPTION_CONFIG:
        request->config_path = value;
        return true;
    case OPTION_SET:
        request->settings[request->setting_count++] = value;
        return true;
    case OPTION_FILTER:
        request->filter = value;
        return true;
    case OPTION_PACKET:
        return option_read(&packets, value, &request->packet, error);
    case OPTION_TIMEOUT:
        return option_read(&timeouts, value, &request->timeout_ps, error);
    case OPTION_SOCKET:
        request->socket = value;
        return true;
    case OPTION_JSON:
        command->wants_json = true;
        return true;
    case 'h':
        command->wants_help = true;
        return true;
    default:
        return option_refuse(option, value, error);
    }
}

static bool read_arguments(struct command *command, int argc, char **argv, struct error *error)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, OPTION_CONFIG},
        {"set", required_argument, NULL, OPTION_SET},
        {"filter", required_argument, NULL, OPTION_FILTER},
        {"packet", required_argument, NULL, OPTION_PACKET},
        {"timeout", required_argument, NULL, OPTION_TIMEOUT},
        {"replay", no_argument, NULL, OPTION_REPLAY},
        {"socket", required_argument, NULL, OPTION_SOCKET},
        {"json", no_argument, NULL, OPTION_JSON},
        {"help", no_argument, NULL, 'h'},
        {0},
    };

    for (int at = optind, option; (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
         at = optind) {
        if (option == OPTION_REPLAY) {
            command->request.replay_arguments = argv + optind;
            command->request.replay_argument_count = argc - optind;
            for (int later = optind; later < argc; later++)
                command->wants_json |= strcmp(argv[later], "--json") == 0;
            break;
        }
        if (!take_option(command, option, optarg ? optarg : argv[at], error))
            return false;
    }
    return true;
}

static bool check(struct trace_request *request, struct error *error)
{
    if (!request->port)
        return REFUSE(error, "the port is missing");
    if (request->words &&
        (request->filter || request->packet || request->timeout_ps || request->replay_arguments))
        return REFUSE(error,
                      "a described packet takes no --filter, --packet, --timeout or --replay");
    if (request->timeout_ps && request->replay_arguments)
        return REFUSE(error, "--timeout is for the running switch, and does not go with --replay");
    if (!request->words && request->config_path)
        return REFUSE(error, "--config needs a described packet; for a real one use --replay");
    if (request->setting_count && !request->config_path)
        return REFUSE(error, "--set needs --config, or goes after --replay");
    request->filter = request->filter ? request->filter : "";
    request->packet = request->packet ? request->packet : 1;
    request->timeout_ps = request->timeout_ps ? request->timeout_ps : DEFAULT_TIMEOUT_PS;
    return true;
}

struct built *trace_build(const struct trace_request *request, const struct mac *router,
                          bool is_infiniband, struct error *error)
{
    struct description *description = malloc(sizeof(*description));
    struct built *built = malloc(sizeof(*built));
    bool is_sound =
        (description && built ? description_parse(description, request->words, router, error)
                              : FAIL_NO_MEMORY(error)) &&
        (description->kind == PACKET_HEX ||
         (description->kind == PACKET_INFINIBAND) == is_infiniband ||
         REFUSE(error, "packet '%s': the switch is in the %s mode", EXCERPT(request->words),
                is_infiniband ? "InfiniBand" : "Ethernet"));

    if (is_sound)
        description_build(description, (uint32_t)description->payload_bytes, built);
    else
        free(built);
    free(description);
    return is_sound ? built : NULL;
}

static bool run(const struct command *command, struct error *error)
{
    const struct trace_request *request = &command->request;
    json_t *trace = request->replay_arguments ? trace_in_replay(request, error)
                    : request->config_path    ? trace_in_configuration(request, error)
                                              : trace_in_running_switch(request, error);
    bool is_found = json_is_true(json_object_get(trace, "found"));
    bool done = trace && (!command->wants_json || view_print_json(trace, stdout, error));

    if (done && is_found && !command->wants_json)
        trace_print(trace, stdout);
    json_decref(trace);
    return done && (is_found || FAIL(error, STATUS_EXPECTATION_FAILED,
                                     "no such packet came in by %s", request->port));
}

bool trace_command(int argc, char **argv, struct error *error)
{
    struct command command = {.request.settings = calloc(argc, sizeof(char *))};

    if (!command.request.settings)
        return FAIL_NO_MEMORY(error);

    bool done = read_arguments(&command, argc, argv, error) &&
                (command.wants_help || check(&command.request, error));

    if (!done)
        error_append(error, "; see 'swctl trace --help'");
    else if (command.wants_help)
        print_help();
    else
        done = run(&command, error);
    free(command.request.words);
    free(command.request.settings);
    return done;
}
