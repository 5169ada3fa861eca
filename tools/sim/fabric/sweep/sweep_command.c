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

/* By their folders and names, since neither need be there yet. */
static bool lead_to_one_file(const char *path, const char *other_path)
{
    char first[PATH_MAX], second[PATH_MAX];

    if (!path || !other_path || !file_find_target(path, first) ||
        !file_find_target(other_path, second) || strcmp(basename(first), basename(second)) != 0)
        return false;
    return file_set_last_part(first, ".") && file_set_last_part(second, ".") &&
           file_paths_are_same(first, second);
}

/* So that, if the sweep is interrupted, no earlier one's files pass for its own. */
static bool prepare_files(struct command *command, struct error *error)
{
    const struct sweep_arguments *arguments = &command->arguments;
    const struct {
        const char *option, *path;
    } outputs[] = {{"--csv", arguments->csv_path},
                   {"--runs-csv", arguments->runs_csv_path},
                   {"--report", arguments->report_path}};
    struct protected_files *inputs = &command->sweep.inputs;

    for (size_t run = 0; run < json_array_size(command->merged_files); run++)
        if (!protected_files_add(
                inputs, json_string_value(json_array_get(command->merged_files, run)), error))
            return false;
    for (size_t index = 0; index < COUNT_OF(outputs); index++) {
        if (outputs[index].path && !file_make_parents(outputs[index].path, error))
            return false;
        for (size_t other = 0; other < index; other++)
            if (lead_to_one_file(outputs[other].path, outputs[index].path))
                return REFUSE(error, "%s and %s name the same file", outputs[other].option,
                              outputs[index].option);
    }
    for (size_t index = 0; index < COUNT_OF(outputs); index++)
        if (outputs[index].path &&
            !whole_file_prepare(outputs[index].option, outputs[index].path, inputs, error))
            return false;
    return true;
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
    return interrupt_catch(error) && prepare_files(command, error) &&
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
