/* sluice-send is an InfiniBand host. Users reach it through swctl, so it signs as that. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "tools/send/report.h"
#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"

static bool check_lanes(const struct script *script, const struct send_options *options,
                        struct error *error)
{
    for (unsigned lane = options->lane_count; lane < MAX_DATA_LANES; lane++)
        if (script->lanes[lane].count)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: packet %" PRIu64 " is on VL %u, and --vls %u allows up to VL %u",
                        options->in_path, script->lanes[lane].packets->number, lane,
                        options->lane_count, options->lane_count - 1);
    return true;
}

/* `input` is NULL if there is none. */
static bool check_output(const char *path, const struct source *input, struct error *error)
{
    struct stat status;

    if (!path || stat(path, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode) || file_is_stream(path))
        return FAIL(error, STATUS_BAD_INPUT, "--out %s is not a regular file of its own", path);
    if (input && file_is_same(&status, source_status(input)))
        return FAIL(error, STATUS_BAD_INPUT, "--out %s is the input, which would be lost", path);
    return true;
}

static bool read_input(struct script *script, const struct send_options *options,
                       struct error *error)
{
    if (!options->in_path)
        return check_output(options->out_path, NULL, error);

    struct source *source = source_open(options->in_path, error);

    if (!source)
        return false;

    bool is_read = check_output(options->out_path, source, error) &&
                   script_load(script, source, error) && check_lanes(script, options, error);

    source_close(source);
    return is_read;
}

/* The file is there once the device is open, which a script can wait for. */
static bool start_output(struct attachment *attachment, const char *path, struct error *error)
{
    char target[PATH_MAX];

    if (!path)
        return true;
    if (!file_find_target(path, target) || (unlink(target) != 0 && errno != ENOENT))
        return file_failed(error, "replace", path);
    attachment->writer = capture_writer_create(target, CAPTURE_INFINIBAND, error);
    return attachment->writer && capture_writer_flush(attachment->writer, error);
}

/* The capture and the report are finished also after a failure, which is then the one to tell. */
static bool play(const struct send_options *options, const struct script *script,
                 struct error *error)
{
    struct adapter adapter;
    struct attachment attachment = {.adapter = &adapter};
    enum ending ending = ENDED_BY_ERROR;
    struct error later;

    adapter_init(&adapter, options, script);

    bool started =
        attachment_open(&attachment, error) && start_output(&attachment, options->out_path, error);
    bool done = started && send_run(&attachment, &ending, error);

    attachment_close(&attachment);
    if (started && attachment.writer)
        done &= capture_writer_flush(attachment.writer, done ? error : &later);
    if (started)
        done &= send_report_print(&adapter, ending, stdout, done ? error : &later);
    if (attachment.writer)
        capture_writer_free(attachment.writer);
    return done;
}

static bool run(int argc, char **argv, struct error *error)
{
    struct send_options options;
    struct script script = {0};

    if (argc < 2 || strcmp(argv[1], "send") != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "sluice-send is not meant to be run directly; see 'swctl send --help'");
    if (!send_options_parse(&options, argc - 1, argv + 1, error))
        return false;
    if (options.wants_help) {
        send_options_print_help(stdout);
        return true;
    }

    bool done = read_input(&script, &options, error) && interrupt_catch(error) &&
                play(&options, &script, error);

    script_free(&script);
    return done;
}

int main(int argc, char **argv)
{
    struct error error = {.status = STATUS_OK};

    return ending_exit_status(run(argc, argv, &error), &error);
}
