#include "tools/sim/replay/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "tools/sim/report/page_file.h"

enum {
    OPTION_WORD = 1, /* getopt's name for an argument that is no option */
    OPTION_NO_VALUE = ':',
    OPTION_HELP = 'h',
    OPTION_IN = 256,
    OPTION_OUT,
    OPTION_FLOW_CONTROL,
    OPTION_SET,
    OPTION_JSON,
    OPTION_ALIGN,
    OPTION_INJECT,
    OPTION_REPORT,
};

void replay_arguments_print_help(FILE *out)
{
    fputs(
        "Usage: swctl replay CONF --in PORT=FILE... --out DIR [OPTION]...\n"
        "\n"
        "Runs captures through the switch that CONF describes, in virtual time. Needs no root,\n"
        "hugepages or daemon, and the same inputs and seed give the same bytes.\n"
        "\n"
        "  --in PORT=FILE       Send this pcap or pcapng file, gzipped or not, into the port; - "
        "is\n"
        "                       standard input. Repeatable; a port's files are merged by time\n"
        "  --in PORTS=FILE      Split the file over ports: by their filters, or else by sender\n"
        "  --out DIR            Write PORT.pcap for every port, drops.pcapng, events.json and\n"
        "                       report.json here, in place of those of an earlier run\n"
        "  --flow-control MODE  obey (default): senders honour pauses or credits; or ignore\n"
        "  --set SETTING        Override CONF, as in --set 'queue 3 ecn_min=100KB'; repeatable\n"
        "  --inject FAULT       Such as 'pause-storm swp2 at=1ms for=5ms', 'link-flap swp1\n"
        "                       at=1ms for=10us' or 'bit-errors swp1 rate=1e-6'; repeatable\n"
        "  --report FILE.html   Write a page with what went wrong and charts over time, and the\n"
        "                       series as DIR/series.csv\n"
        "  --json               Print the report instead of the summary\n"
        "  -h, --help           Show this help\n"
        "\n"
        "Inputs (without PORTS=, all of them):\n"
        "  --filter [PORTS=]FILTER      Send only the frames that this pcap filter takes\n"
        "  --to-router PORTS            Address their unicast frames to the switch's MAC\n"
        "  --fcs PORTS                  Their frames end in an FCS, unless the file says "
        "otherwise\n"
        "  --host-mtu [PORTS=]BYTES     Cut larger TCP packets to this, as the host's NIC did\n"
        "  --offloads [PORTS=]MODE      finish (default): cut and checksum as a NIC does; or keep\n"
        "  --align                      Start every file when the earliest starts\n"
        "  --offset [PORTS=]TIME        Send later, or with a minus earlier\n"
        "  --speed [PORTS=]FACTOR       Divide the gaps between frames by this, such as 10 or 0.5\n"
        "  --loop [PORTS=]N             Send each file N times, with the same spacing\n"
        "  --loop-period [PORTS=]TIME   From the start of one loop to that of the next\n"
        "\n"
        "Checks:\n" GATE_REPORT_HELP GATE_GOLDEN_HELP "\n"
        "Example:\n"
        "  swctl replay conf/router.ini --in swp1=pcaps/router-tour.pcap --out out\n",
        out);
}

static bool take_input(struct replay_arguments *arguments, const char *word, struct error *error)
{
    const char *equals = strchr(word, '=');

    if (!equals || equals == word || !equals[1])
        return REFUSE(error, "--in '%s': expected PORT=FILE, as in --in swp1=in.pcap", word);
    arguments->inputs[arguments->input_count++] = word;
    return true;
}

static bool take_word(struct replay_arguments *arguments, const char *word, struct error *error)
{
    if (!arguments->config_path) {
        arguments->config_path = word;
        return true;
    }
    error_format(error, STATUS_BAD_INPUT, "unexpected '%s' after the configuration '%s'", word,
                 arguments->config_path);
    if (arguments->setting_count)
        error_append(error, "; a setting needs quotes around it");
    else if (arguments->input_word_count || arguments->fault_count || arguments->gate->word_count)
        error_append(error, "; a filter, fault or expectation needs quotes around it");
    return false;
}

static bool take_option(struct replay_arguments *arguments, int option, const char *value,
                        struct error *error)
{
    switch (option) {
    case OPTION_IN:
        return take_input(arguments, value, error);
    case OPTION_OUT:
        if (arguments->out_path)
            return REFUSE(error, "--out is given twice");
        arguments->out_path = value;
        return true;
    case OPTION_REPORT:
        if (arguments->report_path)
            return REFUSE(error, "--report is given twice");
        arguments->report_path = value;
        return page_file_check_name(value, error);
    case OPTION_FLOW_CONTROL:
        arguments->obeys_flow_control = strcmp(value, "obey") == 0;
        return arguments->obeys_flow_control || strcmp(value, "ignore") == 0 ||
               REFUSE(error, "--flow-control '%s': allowed are obey and ignore", value);
    case OPTION_SET:
        arguments->settings[arguments->setting_count++] = value;
        return true;
    case OPTION_JSON:
        arguments->wants_json = true;
        return true;
    case OPTION_ALIGN:
        arguments->aligns = true;
        return true;
    case OPTION_INJECT:
        arguments->faults[arguments->fault_count++] = value;
        return true;
    case INPUT_FILTER ... INPUT_TO_ROUTER:
        arguments->input_words[arguments->input_word_count++] = (struct input_word){option, value};
        return true;
    case GATE_EXPECT ... GATE_UPDATE_GOLDEN:
        return gate_take_option(arguments->gate, option, value, error);
    case OPTION_HELP:
        arguments->wants_help = true;
        return true;
    case OPTION_WORD:
        return take_word(arguments, value, error);
    case OPTION_NO_VALUE:
        return REFUSE(error, "%s needs a value", value);
    default:
        return REFUSE(error, "unknown option '%s'", value);
    }
}

static bool take_all(struct replay_arguments *arguments, int argc, char **argv, struct error *error)
{
    static const struct option options[] = {
        {"in", required_argument, NULL, OPTION_IN},
        {"out", required_argument, NULL, OPTION_OUT},
        {"flow-control", required_argument, NULL, OPTION_FLOW_CONTROL},
        {"set", required_argument, NULL, OPTION_SET},
        {"report", required_argument, NULL, OPTION_REPORT},
        {"json", no_argument, NULL, OPTION_JSON},
        {"help", no_argument, NULL, OPTION_HELP},
        {"inject", required_argument, NULL, OPTION_INJECT},
        {"align", no_argument, NULL, OPTION_ALIGN},
        {"filter", required_argument, NULL, INPUT_FILTER},
        {"offset", required_argument, NULL, INPUT_OFFSET},
        {"loop", required_argument, NULL, INPUT_LOOP},
        {"loop-period", required_argument, NULL, INPUT_LOOP_PERIOD},
        {"speed", required_argument, NULL, INPUT_SPEED},
        {"to-router", required_argument, NULL, INPUT_TO_ROUTER},
        {"fcs", required_argument, NULL, INPUT_FCS},
        {"host-mtu", required_argument, NULL, INPUT_HOST_MTU},
        {"offloads", required_argument, NULL, INPUT_OFFLOADS},
        GATE_REPORT_OPTIONS,
        GATE_GOLDEN_OPTIONS,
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
        return REFUSE(error, "the configuration file is missing");
    if (!arguments->input_count)
        return REFUSE(error, "--in PORT=FILE is missing");
    if (!arguments->out_path || !arguments->out_path[0])
        return REFUSE(error, "--out DIR is missing");
    return true;
}

bool replay_arguments_parse(struct replay_arguments *arguments, struct gate *gate, int argc,
                            char **argv, struct error *error)
{
    *arguments = (struct replay_arguments){
        .inputs = calloc(argc, sizeof(char *)),
        .settings = calloc(argc, sizeof(char *)),
        .input_words = calloc(argc, sizeof(struct input_word)),
        .faults = calloc(argc, sizeof(char *)),
        .gate = gate,
        .obeys_flow_control = true,
    };
    if (!arguments->inputs || !arguments->settings || !arguments->input_words || !arguments->faults)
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
    free(arguments->input_words);
    free(arguments->faults);
}
