/* `swctl fabric check`, from its arguments to its exit status. */
#include <getopt.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "control/fabric/study.h"
#include "control/view/print.h"
#include "tools/sim/fabric/check/check.h"
#include "tools/sim/fabric/command.h"
#include "tools/sim/printed_warnings.h"
#include "tools/sim/words.h"

enum {
    OPTION_WORD = 1, /* getopt's name for an argument that is no option */
    OPTION_HELP = 'h',
    OPTION_SET = 256,
    OPTION_JSON,
    OPTION_NAMES,
    OPTION_VARIANT, /* these may be given once */
    OPTION_TABLES,
    OPTION_ERROR_RATES,
    OPTION_AT,
    OPTION_END,
};

static const struct option options[] = {
    {"set", required_argument, NULL, OPTION_SET},
    {"json", no_argument, NULL, OPTION_JSON},
    {"names", no_argument, NULL, OPTION_NAMES},
    {"variant", required_argument, NULL, OPTION_VARIANT},
    {"tables", required_argument, NULL, OPTION_TABLES},
    {"error-rates", required_argument, NULL, OPTION_ERROR_RATES},
    {"at", required_argument, NULL, OPTION_AT},
    {"help", no_argument, NULL, OPTION_HELP},
    {0},
};

static const char help[] =
    "Usage: swctl fabric check FILE [OPTION]...\n"
    "\n"
    "Looks for credit loops, unreachable pairs of hosts, slow links and high error rates, and\n"
    "runs no job. FILE is a fabric's file, or the output of ibnetdiscover. The exit status is 1\n"
    "if anything is found.\n"
    "\n"
    "  --tables FILE       Route by these tables: dump_fts, ibroute or opensm-lfts.dump\n"
    "  --error-rates FILE  Measured rates: CSV with node, port and pre_fec_ber, or\n"
    "                      ibdiagnet2.net_dump_ext\n"
    "  --at TIME           Check it after the events up to then; default: 0s\n"
    "  --variant NAME      Apply that [variant] of FILE, before any --set\n"
    "  --set SETTING       Override FILE, as in --set 'manager routing=up-down'; repeatable\n"
    "  --names             Only list the hosts and switches, by the names that files use\n"
    "  --json              Print the report as JSON\n"
    "  -h, --help          Show this help\n"
    "\n"
    "Examples:\n"
    "  swctl fabric check conf/fabric/credit-loop.ini\n"
    "  swctl fabric check ibnetdiscover.txt --tables opensm-lfts.dump\n";

struct arguments {
    const char *path;
    const char **settings;
    size_t setting_count;
    const char *values[OPTION_END];
    uint64_t at_ps;
};

static bool take_option(struct arguments *arguments, int option, const char *value,
                        struct error *error)
{
    static const struct option_range at = {"at", duration_parse, 0, MAX_DURATION_PS,
                                           "a time, such as 2ms"};

    if (option == '?' || option == ':')
        return option_refuse(option, value, error);
    if (option == OPTION_WORD && arguments->path)
        return REFUSE(error, "unexpected '%s' after the file '%s'; a dump goes after --tables",
                      EXCERPT(value), arguments->path);
    if (option == OPTION_WORD)
        arguments->path = value;
    if (option == OPTION_SET)
        arguments->settings[arguments->setting_count++] = value;
    if (option >= OPTION_VARIANT && arguments->values[option])
        return REFUSE(error, "--%s is given twice%s", options[option - OPTION_SET].name,
                      option == OPTION_TABLES ? "; join the dumps with cat" : "");
    arguments->values[option] = value;
    return option != OPTION_AT || option_read(&at, value, &arguments->at_ps, error);
}

static bool parse(struct arguments *arguments, int argc, char **argv, struct error *error)
{
    for (int at = optind, option; (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
         at = optind)
        if (!take_option(arguments, option, optarg ? optarg : argv[at], error))
            return false;
    for (; optind < argc; optind++)
        if (!take_option(arguments, OPTION_WORD, argv[optind], error))
            return false;
    return true;
}

static bool set_path(struct config *config, const char *key, const char *path, struct error *error)
{
    const char *quote = path && strchr(path, '"') ? "'" : "\"";
    char *setting;

    if (!path)
        return true;
    if (asprintf(&setting, "fabric %s=%s%s%s", key, quote, path, quote) < 0)
        return FAIL_NO_MEMORY(error);

    bool ok = config_set(config, setting, ".", error);

    free(setting);
    return ok;
}

static struct fabric_spec *load_spec(const struct arguments *arguments,
                                     const struct warning_sink *warnings, struct error *error)
{
    struct config *config = config_load_for(FOR_FABRIC, arguments->path, error);
    const char *variant = arguments->values[OPTION_VARIANT];
    bool ok = config && (!variant || study_apply_variant(config, variant, error));

    for (size_t index = 0; ok && index < arguments->setting_count; index++)
        ok = config_set(config, arguments->settings[index], ".", error);
    ok = ok && set_path(config, "tables", arguments->values[OPTION_TABLES], error) &&
         set_path(config, "error_rates", arguments->values[OPTION_ERROR_RATES], error);

    struct fabric_spec *spec = ok ? fabric_spec_compile(config, warnings, error) : NULL;

    config_free(config);
    if (spec && spec->external_manager) {
        print_warning("manager = external, so the built-in manager's routes are checked; for "
                      "OpenSM's, check what ibnetdiscover and dump_fts print of the served fabric");
        spec->external_manager = false;
    }
    return spec;
}

static bool publish(const struct arguments *arguments, const json_t *report, struct error *error)
{
    json_int_t count = json_integer_value(json_object_get(report, "finding_count"));
    bool only_names = arguments->values[OPTION_NAMES];

    if (!arguments->values[OPTION_JSON])
        (only_names ? check_print_names : check_print)(report, stdout);
    else if (!view_print_json(report, stdout, error))
        return false;
    return !count || only_names ||
           FAIL(error, STATUS_EXPECTATION_FAILED, "%s: %lld finding%s", arguments->path, count,
                count == 1 ? "" : "s");
}

static bool run(const struct arguments *arguments, struct error *error)
{
    struct stat status;

    if (arguments->values[OPTION_HELP]) {
        fputs(help, stdout);
        return true;
    }

    if (!arguments->path)
        return REFUSE(error, "the fabric's file is missing; see 'swctl fabric check --help'");
    if (stat(arguments->path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
        return REFUSE(error, "%s is empty; did the command that wrote it fail?", arguments->path);

    struct fabric_spec *spec = load_spec(arguments, &printed_warnings, error);
    json_t *report = spec ? check_fabric(spec, arguments->at_ps, &printed_warnings, error) : NULL;
    bool passed = report && publish(arguments, report, error);

    json_decref(report);
    fabric_spec_free(spec);
    return passed;
}

bool fabric_check_command(int argc, char **argv, struct error *error)
{
    struct arguments arguments = {.settings = calloc((size_t)argc, sizeof(char *))};
    bool done = (arguments.settings || FAIL_NO_MEMORY(error)) &&
                parse(&arguments, argc, argv, error) && run(&arguments, error);

    free(arguments.settings);
    return done;
}
