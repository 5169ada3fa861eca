#include "tools/sim/fabric/run_arguments.h"

#include <stdlib.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "pipeline/packet/formats.h"
#include "tools/sim/report/page_file.h"
#include "tools/sim/words.h"

enum {
    OPTION_WORD = 1, /* getopt's name for an argument that is no option */
    OPTION_HELP = 'h',
    OPTION_SET = 256,
    OPTION_VARIANT,
    OPTION_OUT,
    OPTION_JSON,
    OPTION_CAPTURE,
    OPTION_SNAP,
    OPTION_REPORT,
};

void run_arguments_print_help(FILE *out)
{
    fputs(
        "Usage: swctl fabric run FILE [OPTION]...\n"
        "\n"
        "Runs the jobs of FILE on the fabric that it describes, in virtual time. The same file\n"
        "and seed give the same bytes. The exit status is 1 if a job does not finish.\n"
        "\n"
        "  --variant NAME       Apply that [variant] of FILE, before any --set\n"
        "  --set SETTING        Override FILE, as in --set 'fabric balance=hash'; repeatable\n"
        "  --out DIR            Write report.json and the captures here, in place of those of\n"
        "                       an earlier run\n"
        "  --capture LINK       Write both directions of a link as pcap: 'leaf0 spine3', or\n"
        "                       'host5' for all of a node's; add plane=N or plane=all for other\n"
        "                       planes than 0; repeatable\n"
        "  --snap BYTES         Keep only so much of each captured frame\n"
        "  --report FILE.html   Write a page with what went wrong, link load and completion times\n"
        "  --json               Print the report instead of the summary\n"
        "  -h, --help           Show this help\n"
        "\n"
        "Checks:\n"
        "  --expect EXPRESSION  Exit with 1 unless the report says so, as in 'packets.dropped\n"
        "                       == 0' or 'jobs.*.completion_us < 2ms'; repeatable\n"
        "  --expect-file FILE   The same, one on each line, as [NAME: ]EXPRESSION\n"
        "  --junit FILE         Write the outcome of each check as JUnit XML\n"
        "\n"
        "Example:\n"
        "  swctl fabric run conf/fabric/bisection.ini --out out --capture 'leaf0 spine3'\n",
        out);
}

static bool take_word(struct run_arguments *arguments, const struct gate *gate, const char *word,
                      struct error *error)
{
    if (!arguments->path) {
        arguments->path = word;
        return true;
    }
    error_format(error, STATUS_BAD_INPUT, "unexpected '%s' after the file '%s'", EXCERPT(word),
                 arguments->path);
    if (arguments->setting_count || arguments->capture_count || gate->word_count)
        error_append(error, "; a setting, link or expectation needs quotes around it");
    return false;
}

/* With or without a unit. */
static bool snap_parse(const char *text, uint64_t *bytes, struct error *error)
{
    return integer_parse(text, bytes, error) || size_parse(text, bytes, error);
}

static bool take_option(struct run_arguments *arguments, struct gate *gate, int option,
                        const char *value, struct error *error)
{
    static const struct option_range snap = {"snap", snap_parse, ETHERNET_HEADER_BYTES, UINT16_MAX,
                                             "14 to 65535 bytes"};

    switch (option) {
    case OPTION_WORD:
        return take_word(arguments, gate, value, error);
    case OPTION_VARIANT:
        if (arguments->variant)
            return REFUSE(error, "--variant is given twice; 'swctl fabric sweep' runs several");
        arguments->variant = value;
        return true;
    case OPTION_SET:
        arguments->settings[arguments->setting_count++] = value;
        return true;
    case OPTION_OUT:
        if (arguments->out_path)
            return REFUSE(error, "--out is given twice");
        arguments->out_path = value;
        return value[0] || REFUSE(error, "--out needs the name of a folder");
    case OPTION_CAPTURE:
        arguments->captures[arguments->capture_count++] = value;
        return true;
    case OPTION_SNAP:
        return option_read(&snap, value, &arguments->snap_bytes, error);
    case OPTION_REPORT:
        if (arguments->report_path)
            return REFUSE(error, "--report is given twice");
        arguments->report_path = value;
        return page_file_check_name(value, error);
    case OPTION_JSON:
        arguments->wants_json = true;
        return true;
    case OPTION_HELP:
        arguments->wants_help = true;
        return true;
    case GATE_EXPECT ... GATE_JUNIT:
        return gate_take_option(gate, option, value, error);
    default:
        return option_refuse(option, value, error);
    }
}

static bool take_all(struct run_arguments *arguments, struct gate *gate, int argc, char **argv,
                     struct error *error)
{
    static const struct option options[] = {
        {"variant", required_argument, NULL, OPTION_VARIANT},
        {"set", required_argument, NULL, OPTION_SET},
        {"out", required_argument, NULL, OPTION_OUT},
        {"capture", required_argument, NULL, OPTION_CAPTURE},
        {"snap", required_argument, NULL, OPTION_SNAP},
        {"report", required_argument, NULL, OPTION_REPORT},
        {"json", no_argument, NULL, OPTION_JSON},
        {"help", no_argument, NULL, OPTION_HELP},
        GATE_REPORT_OPTIONS,
        {0},
    };

    for (int at = optind, option; (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
         at = optind)
        if (!take_option(arguments, gate, option, optarg ? optarg : argv[at], error))
            return false;
    for (; optind < argc; optind++)
        if (!take_word(arguments, gate, argv[optind], error))
            return false;
    return true;
}

static bool check_complete(const struct run_arguments *arguments, struct error *error)
{
    if (!arguments->path)
        return REFUSE(error, "the fabric's file is missing");
    if (arguments->capture_count && !arguments->out_path)
        return REFUSE(error, "--capture needs --out DIR, for its files");
    return !arguments->snap_bytes || arguments->capture_count ||
           REFUSE(error, "--snap needs --capture");
}

bool run_arguments_parse(struct run_arguments *arguments, struct gate *gate, int argc, char **argv,
                         struct error *error)
{
    *arguments = (struct run_arguments){
        .settings = calloc(argc, sizeof(char *)),
        .captures = calloc(argc, sizeof(char *)),
    };
    if (!arguments->settings || !arguments->captures)
        return FAIL_NO_MEMORY(error);
    if (take_all(arguments, gate, argc, argv, error) &&
        (arguments->wants_help || check_complete(arguments, error)))
        return true;
    error_append(error, "; see 'swctl fabric run --help'");
    return false;
}

void run_arguments_free(struct run_arguments *arguments)
{
    free(arguments->settings);
    free(arguments->captures);
}
