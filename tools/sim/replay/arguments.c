#include "tools/sim/replay/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define USAGE_ERROR(error, ...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

enum {
    OPTION_WORD = 1, /* getopt's name for an argument that is no option */
    OPTION_NO_VALUE = ':',
    OPTION_HELP = 'h',
    OPTION_IN = 256,
    OPTION_OUT,
    OPTION_FLOW_CONTROL,
    OPTION_SET,
    OPTION_JSON,
};

void replay_arguments_print_help(FILE *out)
{
    fputs(
        "Usage: swctl replay CONF --in PORT=FILE... --out DIR [OPTION]...\n"
        "\n"
        "Runs captures through the switch that CONF describes, in virtual time. Needs no root,\n"
        "hugepages or daemon, and the same inputs and seed give the same bytes.\n"
        "\n"
        "  --in PORT=FILE       Send this pcap or pcapng file into the port; - is standard input.\n"
        "                       Repeat it for more; files for one port are merged by time\n"
        "  --out DIR            Write PORT.pcap for every port, drops.pcapng and report.json "
        "here,\n"
        "                       in place of those of an earlier run\n"
        "  --flow-control MODE  obey (default): senders honour pauses or credits; or ignore\n"
        "  --set SETTING        Override CONF, as in --set 'queue 3 ecn_min=100KB'; may be "
        "repeated\n"
        "  --json               Print the report instead of the summary\n"
        "  -h, --help           Show this help\n"
        "\n"
        "Example:\n"
        "  swctl replay conf/router.ini --in swp1=pcaps/router-tour.pcap --out out\n",
        out);
}

static bool take_input(struct replay_arguments *arguments, const char *word, struct error *error)
{
    const char *equals = strchr(word, '=');

    if (!equals || equals == word || !equals[1])
        return USAGE_ERROR(error, "--in '%s': expected PORT=FILE, as in --in swp1=in.pcap", word);
    arguments->inputs[arguments->input_count++] = word;
    return true;
}

static bool take_word(struct replay_arguments *arguments, const char *word, struct error *error)
{
    if (!arguments->config_path) {
        arguments->config_path = word;
        return true;
    }
    return USAGE_ERROR(error, "unexpected '%s' after the configuration '%s'%s", word,
                       arguments->config_path,
                       arguments->setting_count ? "; a setting needs quotes around it" : "");
}

static bool take_option(struct replay_arguments *arguments, int option, const char *value,
                        struct error *error)
{
    switch (option) {
    case OPTION_IN:
        return take_input(arguments, value, error);
    case OPTION_OUT:
        if (arguments->out_path)
            return USAGE_ERROR(error, "--out is given twice");
        arguments->out_path = value;
        return true;
    case OPTION_FLOW_CONTROL:
        arguments->obeys_flow_control = strcmp(value, "obey") == 0;
        return arguments->obeys_flow_control || strcmp(value, "ignore") == 0 ||
               USAGE_ERROR(error, "--flow-control '%s': allowed are obey and ignore", value);
    case OPTION_SET:
        arguments->settings[arguments->setting_count++] = value;
        return true;
    case OPTION_JSON:
        arguments->wants_json = true;
        return true;
    case OPTION_HELP:
        arguments->wants_help = true;
        return true;
    case OPTION_WORD:
        return take_word(arguments, value, error);
    case OPTION_NO_VALUE:
        return USAGE_ERROR(error, "%s needs a value", value);
    default:
        return USAGE_ERROR(error, "unknown option '%s'", value);
    }
}

static bool take_all(struct replay_arguments *arguments, int argc, char **argv, struct error *error)
{
    static const struct option options[] = {
        {"in", required_argument, NULL, OPTION_IN},
        {"out", required_argument, NULL, OPTION_OUT},
        {"flow-control", required_argument, NULL, OPTION_FLOW_CONTROL},
        {"set", required_argument, NULL, OPTION_SET},
        {"json", no_argument, NULL, OPTION_JSON},
        {"help", no_argument, NULL, OPTION_HELP},
        {0},
    };

    for (int previous = 0, at = optind, option;
         (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
         previous = option, at = optind) {
        /* One --in takes any number of inputs. */
        if (option == OPTION_WORD && previous == OPTION_IN && arguments->config_path)
            option = OPTION_IN;
        if (!take_option(arguments, option, optarg ? optarg : argv[at], error))
            return false;
    }
    for (; optind < argc; optind++)
        if (!take_word(arguments, argv[optind], error))
            return false;
    return true;
}

static bool check_complete(const struct replay_arguments *arguments, struct error *error)
{
    if (!arguments->config_path)
        return USAGE_ERROR(error, "the configuration file is missing");
    if (!arguments->input_count)
        return USAGE_ERROR(error, "--in PORT=FILE is missing");
    if (!arguments->out_path || !arguments->out_path[0])
        return USAGE_ERROR(error, "--out DIR is missing");
    return true;
}

bool replay_arguments_parse(struct replay_arguments *arguments, int argc, char **argv,
                            struct error *error)
{
    *arguments = (struct replay_arguments){
        .inputs = calloc(argc, sizeof(char *)),
        .settings = calloc(argc, sizeof(char *)),
        .obeys_flow_control = true,
    };
    if (!arguments->inputs || !arguments->settings)
        return FAIL_NO_MEMORY(error);
    if (take_all(arguments, argc, argv, error) &&
        (arguments->wants_help || check_complete(arguments, error)))
        return true;
    error_append(error, "; see 'swctl replay --help'");
    return false;
}

void replay_arguments_free(struct replay_arguments *arguments)
{
    free(arguments->inputs);
    free(arguments->settings);
}
