#include "tools/sim/replay/command.h"

#include <stdlib.h>

#include "control/config/config.h"
#include "control/config/text.h"
#include "control/view/print.h"
#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/printed_warnings.h"
#include "tools/sim/replay/results.h"
#include "tools/sim/replay/summary.h"
#include "tools/sim/replay/summary_lines.h"
#include "tools/sim/replay/warnings.h"
#include "tools/sim/report/page_file.h"
#include "tools/sim/report/report.h"

struct command {
    struct replay_arguments arguments;
    struct gate gate;
    struct plan *plan;
    const char *port_names[MAX_PORTS];
    struct inputs inputs;
    struct fault *faults; /* as arguments.faults */
    struct report_shape shape;
    struct protected_files protected;
    struct output_folder_params folder_params;
    struct output_folder *folder;
    struct replay_result result;
    struct recording *recording; /* with --report */
    struct tracer *tracer;
    json_t *report;
};

static struct config *load_config(const char *path, const char *const *settings,
                                  size_t setting_count, struct error *error)
{
    struct config *config = config_load(path, error);

    for (size_t index = 0; config && index < setting_count; index++) {
        if (!config_set(config, settings[index], ".", error)) {
            config_free(config);
            return NULL;
        }
    }
    return config;
}

static struct plan *compile(const struct config *config, struct error *error)
{
    struct switch_params *params = config_compile(config, NULL, &printed_warnings, error);

    return params ? plan_build(params, error) : NULL;
}

struct plan *replay_load_plan(const char *path, const char *const *settings, size_t setting_count,
                              struct error *error)
{
    struct config *config = load_config(path, settings, setting_count, error);
    struct plan *plan = config ? compile(config, error) : NULL;

    config_free(config);
    return plan;
}

/* A program's constant entries are found beside its spec, and no configuration names them. */
static bool protect_program(struct command *command, struct error *error)
{
    struct p4_bundle bundle = p4_bundle_of(plan_params(command->plan));
    struct p4_part part;

    for (size_t offset = 0; p4_bundle_next(bundle, &offset, &part);)
        if (part.kind == P4_PART_CONSTANTS &&
            !protected_files_add(&command->protected, part.path, error))
            return false;
    return true;
}

static bool build_plan(struct command *command, struct error *error)
{
    const struct replay_arguments *arguments = &command->arguments;
    struct config *config =
        load_config(arguments->config_path, arguments->settings, arguments->setting_count, error);

    if (config && protected_files_add_named(&command->protected, config, error))
        command->plan = compile(config, error);
    config_free(config);
    if (!command->plan || !protect_program(command, error))
        return false;
    for (uint32_t port = 0; port < plan_params(command->plan)->port_count; port++)
        command->port_names[port] = plan_params(command->plan)->ports[port].name;
    return true;
}

static bool read_faults(struct command *command, struct error *error)
{
    const struct replay_arguments *arguments = &command->arguments;

    command->faults = calloc(arguments->fault_count + 1, sizeof(*command->faults));
    if (!command->faults)
        return FAIL_NO_MEMORY(error);
    for (size_t index = 0; index < arguments->fault_count; index++) {
        struct fault *fault = &command->faults[index];

        if (fault_parse(fault, arguments->faults[index], error) &&
            fault_check(fault, plan_params(command->plan), error) &&
            (fault->kind != FAULT_PAUSE_STORM || fault->for_ps ||
             REFUSE(error, "a storm needs for=TIME, or the run would never end")))
            continue;
        error_prepend(error, "--inject '%s': ", EXCERPT(arguments->faults[index]));
        return false;
    }
    return true;
}

static bool protect_captures(struct command *command, struct error *error)
{
    const struct replay_arguments *arguments = &command->arguments;

    for (size_t index = 0; index < arguments->input_count; index++)
        if (!protected_files_add(&command->protected, strchr(arguments->inputs[index], '=') + 1,
                                 error))
            return false;
    return true;
}

/* All that can be refused without touching the output folder. */
static bool prepare(struct command *command, struct error *error)
{
    if (!protect_captures(command, error) ||
        !gate_open(&command->gate, command->arguments.config_path, &command->protected, error) ||
        !build_plan(command, error))
        return false;

    const struct switch_params *params = plan_params(command->plan);

    command->folder_params = (struct output_folder_params){
        .path = command->arguments.out_path,
        .port_names = command->port_names,
        .port_count = params->port_count,
        .inputs = &command->protected,
    };
    return inputs_open(&command->inputs, &command->arguments, params, error) &&
           read_faults(command, error) &&
           (!gate_has_expectations(&command->gate) ||
            results_shape(&command->shape, command->plan, &command->inputs, error)) &&
           gate_bind(&command->gate, &command->shape, &command->folder_params,
                     is_infiniband(&params->global) ? CAPTURE_INFINIBAND : CAPTURE_ETHERNET, error);
}

static bool prepare_page(struct command *command, struct error *error)
{
    if (!command->arguments.report_path)
        return true;
    command->recording = recording_create(plan_params(command->plan), error);
    return command->recording &&
           page_file_prepare(command->arguments.report_path, &command->protected, error);
}

static bool replay(struct command *command, struct error *error)
{
    const struct replay_params params = {
        .plan = command->plan,
        .port_names = command->port_names,
        .inputs = command->inputs.played,
        .input_count = command->inputs.count,
        .obeys_flow_control = command->arguments.obeys_flow_control,
        .burst_packets = BURST_PACKETS,
        .folder = output_folder_staging(command->folder),
        .snapshot_parts = VIEW_REPORT_PARTS,
        .faults = command->faults,
        .fault_count = command->arguments.fault_count,
        .recording = command->recording,
        .tracer = command->tracer,
    };

    if (!inputs_survey(&command->inputs, params.folder, error) ||
        !replay_run(&params, &command->result, error))
        return false;
    warnings_print(&params, &command->inputs, &command->result, stderr);
    return !command->recording || report_write_series(command->recording, params.folder, error);
}

static bool print_json(const void *json, FILE *out, struct error *error)
{
    return view_print_json(json, out, error);
}

static bool write_json(const struct command *command, const char *name, const json_t *json,
                       struct error *error)
{
    return json ? file_write_new(output_folder_staging(command->folder), name, print_json, json,
                                 error)
                : FAIL_NO_MEMORY(error);
}

static bool write_results(struct command *command, struct error *error)
{
    json_t *events = wjh_log_json(command->result.log, command->result.snapshot);
    bool written = write_json(command, EVENTS_FILE_NAME, events, error);

    json_decref(events);
    command->report = written ? results_report(&command->result, &command->inputs, error) : NULL;
    return command->report && write_json(command, REPORT_FILE_NAME, command->report, error);
}

/* The page is most wanted when a check has failed. */
static bool judge_and_write_page(struct command *command, struct error *error)
{
    const struct replay_arguments *arguments = &command->arguments;
    FILE *out = arguments->wants_json ? stderr : stdout;
    bool passed = gate_judge(&command->gate, command->report, &command->shape, arguments->out_path,
                             out, error);
    const struct report_source source = {arguments, &command->result, command->recording,
                                         command->gate.verdicts, command->gate.verdict_count};

    if (!command->recording || (!passed && error->status != STATUS_EXPECTATION_FAILED))
        return passed;
    if (!report_write_page(&source, error))
        return false;
    if (!arguments->wants_json)
        fprintf(out, LABEL "%s, and its numbers in %s\n", "Report", arguments->report_path,
                SERIES_FILE_NAME);
    return passed;
}

static bool run(struct command *command, struct error *error)
{
    const struct replay_arguments *arguments = &command->arguments;

    if (arguments->wants_help) {
        replay_arguments_print_help(stdout);
        return true;
    }
    if (!prepare(command, error) || !interrupt_catch(error) || !prepare_page(command, error))
        return false;
    command->folder = output_folder_open(&command->folder_params, error);
    if (!command->folder || !replay(command, error) || !write_results(command, error) ||
        !interrupt_check(error) || !output_folder_publish(command->folder, error))
        return false;
    if (!arguments->wants_json)
        summary_print(&command->result, &command->inputs, command->report, arguments->out_path,
                      stdout);
    else if (!view_print_json(command->report, stdout, error))
        return false;
    return judge_and_write_page(command, error);
}

static bool finish(struct command *command, bool done, struct error *error)
{
    gate_close(&command->gate, done ? NULL : error);
    json_decref(command->report);
    recording_free(command->recording);
    replay_result_free(&command->result);
    results_shape_free(&command->shape);
    output_folder_close(command->folder);
    inputs_close(&command->inputs);
    protected_files_free(&command->protected);
    free(command->faults);
    if (command->plan)
        plan_free(command->plan);
    replay_arguments_free(&command->arguments);
    return done;
}

bool replay_command(int argc, char **argv, struct error *error)
{
    struct command command = {0};
    bool done = replay_arguments_parse(&command.arguments, &command.gate, argc, argv, error) &&
                run(&command, error);

    return finish(&command, done, error);
}

static bool run_traced(struct command *command, tracer_maker *make, void *context,
                       struct error *error)
{
    if (command->arguments.wants_help)
        return REFUSE(error, "--help goes before --replay");
    if (command->arguments.report_path || command->gate.word_count || command->gate.junit_path)
        return REFUSE(error,
                      "a trace writes and checks nothing, so it takes no --report, --expect, "
                      "--golden or --junit");
    if (!prepare(command, error) || !interrupt_catch(error))
        return false;
    command->tracer = make(context, plan_params(command->plan), error);
    command->folder = command->tracer ? output_folder_open(&command->folder_params, error) : NULL;
    return command->folder && replay(command, error);
}

bool replay_for_trace(int argc, char **argv, tracer_maker *make, void *context, struct error *error)
{
    struct command command = {0};
    bool done = replay_arguments_parse(&command.arguments, &command.gate, argc, argv, error) &&
                run_traced(&command, make, context, error);

    return finish(&command, done, error);
}
