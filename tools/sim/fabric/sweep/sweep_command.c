/* `swctl fabric sweep`, from its arguments to its exit status. */
#include <stdlib.h>

#include "control/config/text.h"
#include "control/view/print.h"
#include "tools/sim/fabric/command.h"
#include "tools/sim/fabric/sweep/merge.h"
#include "tools/sim/fabric/sweep/pool.h"
#include "tools/sim/fabric/sweep/scripts.h"
#include "tools/sim/fabric/sweep/tables.h"
#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/whole_file.h"

struct command {
    struct sweep_arguments arguments;
    struct sweep sweep;
    json_t *merged_files; /* with --merge */
};

static bool make_one_run(const struct command *command, struct error *error)
{
    const struct sweep_plan *plan = &command->sweep.plan;
    uint32_t number = (uint32_t)command->arguments.run_number;

    if (number > plan->run_count)
        return REFUSE(error, "--run %u: this sweep has the runs 1 to %u", number, plan->run_count);
    return interrupt_catch(error) &&
           merge_make_file(plan, number - 1, command->arguments.out_path, error);
}

/* With its folder resolved if that is there, since the file itself may not be. */
static char *resolved(const char *path)
{
    const char *name = basename(path);
    char *folder = name == path ? strdup(".") : strndup(path, (size_t)(name - path));
    char *real = folder ? realpath(folder, NULL) : NULL;
    char *whole = real ? file_join(real, name, "") : strdup(path);

    free(folder);
    free(real);
    return whole;
}

static bool check_distinct(const struct sweep_arguments *arguments, struct error *error)
{
    if (!arguments->csv_path || !arguments->runs_csv_path)
        return true;

    char *first = resolved(arguments->csv_path), *second = resolved(arguments->runs_csv_path);
    bool differ = first && second ? strcmp(first, second) != 0 ||
                                        REFUSE(error, "--csv and --runs-csv name the same file")
                                  : FAIL_NO_MEMORY(error);

    free(first);
    free(second);
    return differ;
}

/* So that, if the sweep is interrupted, no earlier one's files pass for its own. */
static bool prepare_files(const struct command *command, struct error *error)
{
    const struct sweep_arguments *arguments = &command->arguments;
    const char *const outputs[][2] = {{"--csv", arguments->csv_path},
                                      {"--runs-csv", arguments->runs_csv_path},
                                      {"--report", arguments->report_path}};
    json_t *paths = command->sweep.input_paths, *unused;
    struct protected_file *inputs = calloc(json_object_size(paths), sizeof(*inputs));
    size_t count = 0;
    const char *path;
    bool prepared = true;

    if (!inputs)
        return FAIL_NO_MEMORY(error);
    json_object_foreach (paths, path, unused) {
        inputs[count].name = path;
        count += stat(path, &inputs[count].status) == 0;
    }
    for (size_t index = 0; prepared && index < COUNT_OF(outputs); index++)
        prepared = !outputs[index][1] ||
                   whole_file_prepare(outputs[index][0], outputs[index][1], inputs, count, error);
    free(inputs);
    return prepared;
}

static bool write_csv(const json_t *summary, const char *path, bool by_run, struct error *error)
{
    struct whole_file draft;

    if (!path)
        return true;
    if (!whole_file_open(&draft, path, error))
        return false;
    sweep_csv_write(summary, by_run, draft.file);
    return whole_file_close(&draft, true, error);
}

/* The table comes first, so that a full disk does not lose the runs. */
static bool publish(const struct command *command, struct error *error)
{
    const struct sweep_arguments *arguments = &command->arguments;
    const json_t *summary = command->sweep.summary;
    struct error print_error;
    bool printed = arguments->wants_json ? view_print_json(summary, stdout, &print_error)
                                         : sweep_table_print(summary, stdout, &print_error);

    if (!write_csv(summary, arguments->csv_path, false, error) ||
        !write_csv(summary, arguments->runs_csv_path, true, error) ||
        (arguments->report_path &&
         !comparison_write(command->sweep.comparison, arguments->report_path,
                           command->sweep.plan.path, error)))
        return false;
    if (!printed)
        *error = print_error;
    return printed;
}

static bool make_table(struct command *command, struct error *error)
{
    const struct sweep_arguments *arguments = &command->arguments;
    struct sweep *sweep = &command->sweep;

    if (arguments->merged_paths.count &&
        !(command->merged_files = merge_find_files(sweep, &arguments->merged_paths, error)))
        return false;
    if (arguments->report_path && !(sweep->comparison = comparison_create(error)))
        return false;
    return check_distinct(arguments, error) && interrupt_catch(error) &&
           prepare_files(command, error) &&
           (command->merged_files
                ? merge_take_files(sweep, command->merged_files, error)
                : pool_run(sweep, 1, (unsigned)arguments->process_count, error)) &&
           publish(command, error) && sweep_judge(sweep, 1, error);
}

static bool run(struct command *command, struct error *error)
{
    const struct sweep_arguments *arguments = &command->arguments;

    if (arguments->wants_help) {
        fputs(sweep_help, stdout);
        return true;
    }
    if (!plan_open(&command->sweep.plan, arguments->operands.items[0], arguments, NULL, error))
        return false;
    if (arguments->run_number)
        return make_one_run(command, error);
    return sweep_check(&command->sweep, error) &&
           (arguments->runner ? scripts_print(&command->sweep, stdout, stderr, error)
                              : make_table(command, error));
}

bool fabric_sweep_command(int argc, char **argv, struct error *error)
{
    struct command command = {0};
    bool done =
        sweep_arguments_parse(&command.arguments, argc, argv, error) && run(&command, error);

    json_decref(command.merged_files);
    comparison_free(command.sweep.comparison);
    sweep_close(&command.sweep);
    sweep_arguments_free(&command.arguments);
    return done;
}
