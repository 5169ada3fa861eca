#include "tools/sim/replay/command.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/config.h"
#include "control/view/print.h"
#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/output_folder.h"
#include "tools/sim/replay/arguments.h"
#include "tools/sim/replay/replay.h"
#include "tools/sim/replay/summary.h"

#define PORTS_TO_NAME 8 /* in an error */
#define NS_PER_DAY (PS_PER_DAY / PS_PER_NS)

struct command {
    struct replay_arguments arguments;
    struct plan *plan;
    const char *port_names[MAX_PORTS];
    struct replay_input *inputs; /* as arguments.inputs */
    struct protected_file *protected;
    size_t protected_count;
    struct output_folder *folder;
    struct replay_result result;
    json_t *report;
};

static void warn(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "swctl: warning: %s\n", message);
}

static bool build_plan(struct command *command, struct error *error)
{
    const struct replay_arguments *arguments = &command->arguments;
    struct config *config = config_load(arguments->config_path, error);
    bool valid = config != NULL;

    for (size_t index = 0; valid && index < arguments->setting_count; index++)
        valid = config_set(config, arguments->settings[index], ".", error);

    struct switch_params *params =
        valid ? config_compile(config, NULL, &(struct warning_sink){.warn = warn}, error) : NULL;

    if (config)
        config_free(config);
    command->plan = params ? plan_build(params, error) : NULL;
    if (!command->plan)
        return false;
    for (uint32_t port = 0; port < plan_params(command->plan)->port_count; port++)
        command->port_names[port] = plan_params(command->plan)->ports[port].name;
    return true;
}

static bool find_port(const struct command *command, const char *input, uint16_t *port,
                      struct error *error)
{
    const struct switch_params *params = plan_params(command->plan);
    int length = (int)strcspn(input, "=");
    char name[NAME_BYTES + 1]; /* so that one which is too long matches none */

    snprintf(name, sizeof(name), "%.*s", length, input);
    *port = switch_params_find_port(params, name);
    if (*port != NO_PORT)
        return true;
    error_format(error, STATUS_BAD_INPUT, "--in '%s': %s has no port '%.*s'", input,
                 command->arguments.config_path, length, input);
    for (uint32_t index = 0; index < params->port_count && index < PORTS_TO_NAME; index++)
        error_append(error, "%s%s", index ? ", " : "; it has ", params->ports[index].name);
    if (params->port_count > PORTS_TO_NAME)
        error_append(error, " and %u more", params->port_count - PORTS_TO_NAME);
    return false;
}

static bool open_input(struct command *command, size_t index, struct error *error)
{
    const char *word = command->arguments.inputs[index];
    struct replay_input *input = &command->inputs[index];

    if (!find_port(command, word, &input->port, error))
        return false;
    input->source = source_open(strchr(word, '=') + 1, error);
    if (!input->source)
        return false;

    struct protected_file file = {source_name(input->source), *source_status(input->source)};

    for (size_t other = 0; source_is_stream(input->source) && other < index; other++)
        if (file_is_same(&file.status, source_status(command->inputs[other].source)))
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s is given twice, but it is a pipe and can be read only once", file.name);
    command->protected[command->protected_count++] = file;
    return true;
}

static bool open_inputs(struct command *command, struct error *error)
{
    const struct replay_arguments *arguments = &command->arguments;
    struct protected_file config = {.name = arguments->config_path};

    command->inputs = calloc(arguments->input_count, sizeof(*command->inputs));
    command->protected = calloc(arguments->input_count + 1, sizeof(*command->protected));
    if (!command->inputs || !command->protected)
        return FAIL_NO_MEMORY(error);
    if (stat(config.name, &config.status) == 0)
        command->protected[command->protected_count++] = config;
    for (size_t index = 0; index < arguments->input_count; index++)
        if (!open_input(command, index, error))
            return false;
    return true;
}

static bool open_folder(struct command *command, struct error *error)
{
    const struct output_folder_params params = {
        .path = command->arguments.out_path,
        .port_names = command->port_names,
        .port_count = plan_params(command->plan)->port_count,
        .inputs = command->protected,
        .input_count = command->protected_count,
    };

    command->folder = output_folder_open(&params, error);
    return command->folder != NULL;
}

static void warn_of_inputs(const struct command *command)
{
    const struct sender_result *senders = command->result.senders;
    uint64_t days_apart = (command->result.latest_start_ns - command->result.start_ns) / NS_PER_DAY;

    if (days_apart > 1)
        fprintf(stderr,
                "swctl: warning: the inputs start %" PRIu64 " days apart; if their frames are to "
                "meet, shift the times with 'editcap -t'\n",
                days_apart);
    for (size_t index = 0; index < command->arguments.input_count; index++) {
        const struct replay_input *input = &command->inputs[index];

        if (!command->result.snapshot->ports[input->port].counters.rx_packets)
            fprintf(stderr, "swctl: warning: %s holds no packets, so nothing entered %s\n",
                    source_name(input->source), command->port_names[input->port]);
    }
    for (uint32_t port = 0; senders && port < plan_params(command->plan)->port_count; port++)
        if (senders[port].unsent_packets)
            fprintf(stderr,
                    "swctl: warning: the sender on %s never got credit for %" PRIu64
                    " of its packets\n",
                    command->port_names[port], senders[port].unsent_packets);
}

static void warn_of_program(const json_t *program)
{
    json_int_t count = json_integer_value(json_object_get(program, "bad_indexes"));

    if (count)
        fprintf(stderr,
                "swctl: warning: the P4 program indexed a register, counter or meter past its end "
                "%lld time%s, which reads 0 and writes nothing\n",
                count, count == 1 ? "" : "s");
}

static bool replay(struct command *command, struct error *error)
{
    const struct replay_params params = {
        .plan = command->plan,
        .port_names = command->port_names,
        .inputs = command->inputs,
        .input_count = command->arguments.input_count,
        .obeys_flow_control = command->arguments.obeys_flow_control,
        .burst_packets = BURST_PACKETS,
        .folder = output_folder_staging(command->folder),
        .snapshot_parts = VIEW_REPORT_PARTS,
    };

    if (!replay_run(&params, &command->result, error))
        return false;
    warn_of_inputs(command);
    warn_of_program(command->result.program);
    return true;
}

static bool report_senders(struct command *command)
{
    json_t *senders = json_object();

    if (json_object_set_new(command->report, "senders", senders) != 0)
        return false;
    for (uint32_t port = 0; port < plan_params(command->plan)->port_count; port++) {
        const struct sender_result *sender = &command->result.senders[port];

        if (sender->exists &&
            json_object_set_new(senders, command->port_names[port],
                                json_pack("{s:I, s:I}", "credit_wait_ns",
                                          (json_int_t)sender->credit_wait_ns, "unsent_packets",
                                          (json_int_t)sender->unsent_packets)) != 0)
            return false;
    }
    return true;
}

static bool write_report(struct command *command, struct error *error)
{
    command->report = view_report(command->result.snapshot, error);
    if (!command->report)
        return false;
    if ((command->result.senders && !report_senders(command)) ||
        (command->result.program &&
         json_object_set(command->report, "p4", command->result.program) != 0))
        return FAIL_NO_MEMORY(error);

    char *path = file_join(output_folder_staging(command->folder), REPORT_FILE_NAME, "");

    if (!path)
        return FAIL_NO_MEMORY(error);

    FILE *file = fopen(path, "wxe");
    bool written = file && view_print_json(command->report, file, error);

    if (file && !written)
        error_prepend(error, "%s: ", path);
    if (!file || fclose(file) != 0)
        written = file_failed(error, "write", path);
    free(path);
    return written;
}

static bool run(struct command *command, struct error *error)
{
    if (command->arguments.wants_help) {
        replay_arguments_print_help(stdout);
        return true;
    }
    if (!build_plan(command, error) || !open_inputs(command, error) || !interrupt_catch(error) ||
        !open_folder(command, error) || !replay(command, error) || !write_report(command, error) ||
        !interrupt_check(error) || !output_folder_publish(command->folder, error))
        return false;
    if (command->arguments.wants_json)
        return view_print_json(command->report, stdout, error);
    summary_print(&command->result, command->arguments.out_path, stdout);
    return true;
}

bool replay_command(int argc, char **argv, struct error *error)
{
    struct command command = {0};
    bool done =
        replay_arguments_parse(&command.arguments, argc, argv, error) && run(&command, error);

    json_decref(command.report);
    replay_result_free(&command.result);
    output_folder_close(command.folder);
    for (size_t index = 0; command.inputs && index < command.arguments.input_count; index++)
        source_close(command.inputs[index].source);
    free(command.inputs);
    free(command.protected);
    if (command.plan)
        plan_free(command.plan);
    replay_arguments_free(&command.arguments);
    return done;
}
