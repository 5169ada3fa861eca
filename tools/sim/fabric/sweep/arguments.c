#include "tools/sim/fabric/sweep/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "tools/sim/fabric/sweep/plan.h"
#include "tools/sim/fabric/sweep/pool.h"
#include "tools/sim/report/page_file.h"
#include "tools/sim/words.h"

enum {
    OPTION_WORD = 1, /* getopt's name for an argument that is no option */
    OPTION_HELP = 'h',
    OPTION_JOBS = 'j',
    OPTION_SET = 256,
    OPTION_VARY,
    OPTION_COLUMN,
    OPTION_SEEDS,
    OPTION_PRINT,
    OPTION_RUN,
    OPTION_OUT,
    OPTION_MERGE,
    OPTION_CSV,
    OPTION_RUNS_CSV,
    OPTION_REPORT,
    OPTION_JSON,
    OPTION_MARKDOWN,
};

const char sweep_help[] =
    "Usage: swctl fabric sweep FILE [OPTION]...\n"
    "\n"
    "Runs each [variant] of FILE with each varied value and each seed, and prints the mean and\n"
    "range over the seeds. The exit status is 1 if a run does not finish.\n"
    "\n"
    "  --vary SETTING       Try each value, as in --vary 'fabric spines=4,8'; repeatable\n"
    "  --seeds SEEDS        N for the seeds 1 to N, or a list such as 7,11-14\n"
    "  --set SETTING        Change FILE, before its variants do; repeatable\n"
    "  --column EXPRESSION  One more measure of each run, as [NAME: ]EXPRESSION; repeatable\n"
    "  -j, --jobs N         At most so many runs at once; by default one for each CPU\n"
    "  --csv FILE           Write the table as CSV\n"
    "  --runs-csv FILE      Write CSV with a row for each run\n"
    "  --report FILE        Write a page of HTML with the variants side by side\n"
    "  --json               Print JSON instead of the table\n"
    "  -h, --help           Show this help\n"
    "\n"
    "On other machines:\n"
    "  --print RUNNER       Run nothing, and print commands for 'parallel' or a 'slurm' script\n"
    "  --run N              Make only this run, as those commands do\n"
    "  --out DIR            Where those two put each run's result\n"
    "  --merge PATH         Run nothing, and take results from a folder or file; repeatable\n"
    "\n"
    "Example:\n"
    "  swctl fabric sweep conf/fabric/bisection.ini --vary 'fabric balance=hash,adaptive' "
    "--seeds 5\n";

const char published_help[] =
    "Usage: swctl fabric published [NAME]... [OPTION]...\n"
    "\n"
    "Runs the published experiments, or those named, and prints each published figure beside\n"
    "ours. A NAME is a number, a name such as 'bisection', or the path of an .ini file.\n"
    "\n"
    "  --seeds SEEDS  N for the seeds 1 to N, or a list such as 7,11-14; by default 3\n"
    "  --set SETTING  Change each file, before its variants do; repeatable\n"
    "  -j, --jobs N   At most so many runs at once; by default one for each CPU\n"
    "  --markdown     Print the table as Markdown\n"
    "  --json         Print JSON instead of the table\n"
    "  -h, --help     Show this help\n"
    "\n"
    "Example:\n"
    "  swctl fabric published bisection --seeds 5\n";

static bool add_word(struct word_list *list, const char *word, struct error *error)
{
    const char **items = reallocarray(list->items, list->count + 1, sizeof(*items));

    if (!items)
        return FAIL_NO_MEMORY(error);
    items[list->count++] = word;
    list->items = items;
    return true;
}

static bool take_once(const char **field, const char *name, const char *value, struct error *error)
{
    if (*field)
        return REFUSE(error, "%s is given twice", name);
    *field = value;
    return value[0] || REFUSE(error, "%s needs a value", name);
}

/* Whatever has that name will be replaced. */
static bool take_csv(const char **field, const char *name, const char *path, struct error *error)
{
    const char *suffix = strrchr(path, '.');

    return take_once(field, name, path, error) &&
           ((suffix && strcasecmp(suffix, ".csv") == 0) ||
            REFUSE(error, "%s '%s': the name must end in .csv", name, path));
}

static bool take_option(struct sweep_arguments *arguments, int option, const char *value,
                        struct error *error)
{
    static const struct option_range jobs = {"jobs", integer_parse, 1, MAX_PROCESSES, "1 to 512"};
    static const struct option_range run = {"run", integer_parse, 1, MAX_RUNS, "1 to 10000"};

    switch (option) {
    case OPTION_WORD:
        return add_word(&arguments->operands, value, error);
    case OPTION_SET:
        return add_word(&arguments->settings, value, error);
    case OPTION_VARY:
        return add_word(&arguments->axes, value, error);
    case OPTION_COLUMN:
        return add_word(&arguments->columns, value, error);
    case OPTION_MERGE:
        return add_word(&arguments->merged_paths, value, error);
    case OPTION_SEEDS:
        return take_once(&arguments->seeds, "--seeds", value, error);
    case OPTION_JOBS:
        return option_read(&jobs, value, &arguments->process_count, error);
    case OPTION_RUN:
        return arguments->run_number ? REFUSE(error, "--run is given twice")
                                     : option_read(&run, value, &arguments->run_number, error);
    case OPTION_PRINT:
        return take_once(&arguments->runner, "--print", value, error) &&
               (strcmp(value, "parallel") == 0 || strcmp(value, "slurm") == 0 ||
                REFUSE(error, "--print '%s': expected parallel or slurm", EXCERPT(value)));
    case OPTION_OUT:
        return take_once(&arguments->out_path, "--out", value, error);
    case OPTION_CSV:
        return take_csv(&arguments->csv_path, "--csv", value, error);
    case OPTION_RUNS_CSV:
        return take_csv(&arguments->runs_csv_path, "--runs-csv", value, error);
    case OPTION_REPORT:
        return take_once(&arguments->report_path, "--report", value, error) &&
               page_file_check_name(value, error);
    case OPTION_JSON:
        arguments->wants_json = true;
        return true;
    case OPTION_MARKDOWN:
        arguments->wants_markdown = true;
        return true;
    case OPTION_HELP:
        arguments->wants_help = true;
        return true;
    default:
        return option_refuse(option, value, error);
    }
}

static bool take_all(struct sweep_arguments *arguments, const struct option *options, int argc,
                     char **argv, struct error *error)
{
    *arguments = (struct sweep_arguments){0};
    for (int at = optind, option; (option = getopt_long(argc, argv, "-:hj:", options, NULL)) != -1;
         at = optind)
        if (!take_option(arguments, option, optarg ? optarg : argv[at], error))
            return false;
    for (; optind < argc; optind++)
        if (!add_word(&arguments->operands, argv[optind], error))
            return false;
    return true;
}

static bool check_sweep(const struct sweep_arguments *arguments, struct error *error)
{
    const struct word_list *operands = &arguments->operands;
    const char *elsewhere = arguments->runner ? "--print" : arguments->run_number ? "--run" : NULL;

    if (!operands->count)
        return REFUSE(error, "the fabric's file is missing");
    if (operands->count > 1)
        return REFUSE(error,
                      "unexpected '%s' after the file '%s'; a setting needs quotes around it, and "
                      "each folder to merge its own --merge",
                      EXCERPT(operands->items[1]), operands->items[0]);
    if (!!arguments->runner + !!arguments->run_number + !!arguments->merged_paths.count > 1)
        return REFUSE(error, "give only one of --print, --run and --merge");
    if (!elsewhere)
        return !arguments->out_path ||
               REFUSE(error, "--out is for --print and --run; --csv FILE writes the table");
    if (arguments->csv_path || arguments->runs_csv_path || arguments->report_path ||
        arguments->wants_json)
        return REFUSE(error,
                      "%s makes no table; give --csv, --runs-csv, --report and --json to "
                      "--merge",
                      elsewhere);
    return arguments->out_path || REFUSE(error, "%s needs --out DIR, for the results", elsewhere);
}

bool sweep_arguments_parse(struct sweep_arguments *arguments, int argc, char **argv,
                           struct error *error)
{
    static const struct option options[] = {
        {"set", required_argument, NULL, OPTION_SET},
        {"vary", required_argument, NULL, OPTION_VARY},
        {"column", required_argument, NULL, OPTION_COLUMN},
        {"seeds", required_argument, NULL, OPTION_SEEDS},
        {"jobs", required_argument, NULL, OPTION_JOBS},
        {"print", required_argument, NULL, OPTION_PRINT},
        {"run", required_argument, NULL, OPTION_RUN},
        {"out", required_argument, NULL, OPTION_OUT},
        {"merge", required_argument, NULL, OPTION_MERGE},
        {"csv", required_argument, NULL, OPTION_CSV},
        {"runs-csv", required_argument, NULL, OPTION_RUNS_CSV},
        {"report", required_argument, NULL, OPTION_REPORT},
        {"json", no_argument, NULL, OPTION_JSON},
        {"help", no_argument, NULL, OPTION_HELP},
        {0},
    };

    if (take_all(arguments, options, argc, argv, error) &&
        (arguments->wants_help || check_sweep(arguments, error)))
        return true;
    error_append(error, "; see 'swctl fabric sweep --help'");
    return false;
}

bool published_arguments_parse(struct sweep_arguments *arguments, int argc, char **argv,
                               struct error *error)
{
    static const struct option options[] = {
        {"set", required_argument, NULL, OPTION_SET},
        {"seeds", required_argument, NULL, OPTION_SEEDS},
        {"jobs", required_argument, NULL, OPTION_JOBS},
        {"markdown", no_argument, NULL, OPTION_MARKDOWN},
        {"json", no_argument, NULL, OPTION_JSON},
        {"help", no_argument, NULL, OPTION_HELP},
        {0},
    };

    if (take_all(arguments, options, argc, argv, error) &&
        (!arguments->wants_json || !arguments->wants_markdown ||
         REFUSE(error, "give only one of --json and --markdown")))
        return true;
    error_append(error, "; see 'swctl fabric published --help'");
    return false;
}

void sweep_arguments_free(struct sweep_arguments *arguments)
{
    free(arguments->operands.items);
    free(arguments->settings.items);
    free(arguments->axes.items);
    free(arguments->columns.items);
    free(arguments->merged_paths.items);
}
