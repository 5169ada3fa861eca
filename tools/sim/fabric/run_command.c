/* `swctl fabric run`, from its arguments to its exit status. */
#include <stdlib.h>

#include "control/fabric/study.h"
#include "control/view/print.h"
#include "tools/sim/fabric/captures.h"
#include "tools/sim/fabric/command.h"
#include "tools/sim/fabric/page/run_page.h"
#include "tools/sim/fabric/results_json.h"
#include "tools/sim/fabric/run_arguments.h"
#include "tools/sim/fabric/summary.h"
#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/printed_warnings.h"
#include "tools/sim/replay/summary_lines.h"
#include "tools/sim/report/page_file.h"

struct command {
    struct run_arguments arguments;
    struct gate gate;
    struct report_shape shape;
    struct fabric_spec *spec;
    struct simulation simulation;
    struct captures *captures;
    struct protected_files inputs;
    struct output_folder_params folder_params;
    struct output_folder *folder; /* with --out */
};

static struct fabric_spec *load_spec(struct command *command, const struct warning_sink *warnings,
                                     struct error *error)
{
    const struct run_arguments *arguments = &command->arguments;
    struct config *config = config_load_for(FOR_FABRIC, arguments->path, error);
    bool is_sound =
        config && (!arguments->variant || study_apply_variant(config, arguments->variant, error));

    for (size_t index = 0; is_sound && index < arguments->setting_count; index++)
        is_sound = config_set(config, arguments->settings[index], ".", error);
    is_sound = is_sound && protected_files_add_named(&command->inputs, config, error);

    struct fabric_spec *spec = is_sound ? fabric_spec_compile(config, warnings, error) : NULL;

    config_free(config);
    return spec;
}

/* All that can be refused without touching the output folder. */
static bool prepare(struct command *command, struct error *error)
{
    const struct run_arguments *arguments = &command->arguments;
    struct output_folder_params *folder = &command->folder_params;
    struct simulation *simulation = &command->simulation;

    if (!gate_open(&command->gate, arguments->path, &command->inputs, error))
        return false;
    command->spec = load_spec(command, &printed_warnings, error);
    if (!command->spec || !simulation_open(simulation, command->spec, &printed_warnings, error))
        return false;
    command->captures = captures_choose(
        simulation->topology, arguments->captures, arguments->capture_count,
        arguments->snap_bytes ? (uint32_t)arguments->snap_bytes : UINT16_MAX, error);
    if (!command->captures)
        return false;
    *folder = (struct output_folder_params){arguments->out_path, .inputs = &command->inputs};
    folder->port_names = captures_names(command->captures, &folder->port_count);
    return (!gate_has_expectations(&command->gate) ||
            results_json_shape(&command->shape, simulation, results_parts_for_gate(&command->gate),
                               error)) &&
           gate_bind(&command->gate, &command->shape, NULL, CAPTURE_ETHERNET, error);
}

static bool open_folder(struct command *command, struct error *error)
{
    if (!command->arguments.out_path)
        return true;
    command->folder = output_folder_open(&command->folder_params, error);
    return command->folder && captures_start(command->captures, command->simulation.network,
                                             output_folder_staging(command->folder), error);
}

static bool prepare_page(const struct command *command, struct error *error)
{
    return !command->arguments.report_path ||
           page_file_prepare(command->arguments.report_path, &command->inputs, error);
}

static bool print_report(const void *subject, FILE *out, struct error *error)
{
    const struct command *command = subject;

    return results_print_json(&command->simulation, out, error);
}

static bool print_captures(const void *subject, FILE *out, struct error *error)
{
    const struct command *command = subject;
    json_t *captures = captures_json(command->captures);
    bool printed = captures ? view_print_json(captures, out, error) : FAIL_NO_MEMORY(error);

    json_decref(captures);
    return printed;
}

static bool write_file(const struct command *command, const char *name, file_printer *print,
                       struct error *error)
{
    return file_write_new(output_folder_staging(command->folder), name, print, command, error);
}

static bool publish(struct command *command, struct error *error)
{
    return !command->folder ||
           (captures_finish(command->captures, error) &&
            write_file(command, CAPTURES_FILE_NAME, print_captures, error) &&
            write_file(command, REPORT_FILE_NAME, print_report, error) && interrupt_check(error) &&
            output_folder_publish(command->folder, error));
}

static bool print_results(const struct command *command, struct error *error)
{
    size_t capture_count = command->folder_params.port_count;

    if (command->arguments.wants_json) {
        if (!print_report(command, stdout, error))
            return false;
        fabric_summary_print_deadlock(&command->simulation, stderr);
        return true;
    }
    fabric_summary_print(&command->simulation, stdout);
    if (!command->folder)
        return true;
    printf("\n" LABEL "%s: " REPORT_FILE_NAME, "Wrote", command->arguments.out_path);
    if (capture_count == 1)
        printf(" and %s" PORT_FILE_SUFFIX, command->folder_params.port_names[0]);
    else if (capture_count)
        printf(" and %zu captures", capture_count);
    putchar('\n');
    return true;
}

/* A job that did not finish fails the run, whatever the expectations say. */
static bool judge(struct command *command, struct error *error)
{
    struct gate *gate = &command->gate;
    struct error unfinished;
    bool has_finished = simulation_check_finished(&command->simulation, &unfinished);
    json_t *report = NULL;

    if (gate_has_expectations(gate) &&
        !(report = results_json_with(&command->simulation, results_parts_for_gate(gate), error)))
        return false;
    if (!has_finished && (report || gate->junit_path))
        gate_note_failure(gate, "every job finishes", unfinished.message);

    bool passed = gate_judge(gate, report, &command->shape, NULL,
                             command->arguments.wants_json ? stderr : stdout, error);

    json_decref(report);
    if (!has_finished && (passed || error->status == STATUS_EXPECTATION_FAILED))
        *error = unfinished;
    return passed && has_finished;
}

/* The page is written also when a check fails. */
static bool judge_and_tell(struct command *command, struct error *error)
{
    const struct run_arguments *arguments = &command->arguments;
    bool passed = judge(command, error);
    struct error failure;

    if (!arguments->report_path || (!passed && error->status != STATUS_EXPECTATION_FAILED))
        return passed;
    if (!run_page_write(&command->simulation, arguments, &command->gate, &failure)) {
        *error = failure;
        return false;
    }
    if (!arguments->wants_json)
        printf("%s" LABEL "%s\n", command->folder ? "" : "\n", "Report", arguments->report_path);
    return passed;
}

static bool run(struct command *command, struct error *error)
{
    if (command->arguments.wants_help) {
        run_arguments_print_help(stdout);
        return true;
    }
    return prepare(command, error) && interrupt_catch(error) && prepare_page(command, error) &&
           open_folder(command, error) && simulation_run(&command->simulation, error) &&
           publish(command, error) && print_results(command, error) &&
           judge_and_tell(command, error);
}

bool fabric_run_command(int argc, char **argv, struct error *error)
{
    struct command command = {0};
    bool done = run_arguments_parse(&command.arguments, &command.gate, argc, argv, error) &&
                run(&command, error);

    gate_close(&command.gate, done ? NULL : error);
    json_decref(command.shape.example);
    json_decref(command.shape.words);
    output_folder_close(command.folder);
    simulation_close(&command.simulation);
    if (command.spec)
        fabric_spec_free(command.spec);
    captures_free(command.captures);
    protected_files_free(&command.inputs);
    run_arguments_free(&command.arguments);
    return done;
}
