#include "tools/swctl/lifecycle.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/config/diff.h"
#include "control/protocol/call.h"
#include "control/protocol/client.h"
#include "control/protocol/files.h"
#include "control/protocol/process_lock.h"
#include "control/protocol/reply.h"
#include "control/protocol/source.h"
#include "control/protocol/stored_program.h"
#include "control/view/view.h"
#include "tools/swctl/child.h"

#define TURN_PATIENCE_MS 60000 /* for another `swctl up` or `swctl down` of this switch */
#define EXIT_PATIENCE_MS 10000

static volatile sig_atomic_t was_interrupted;

char *lifecycle_program_path(const char *program, struct error *error)
{
    char *own_path = realpath("/proc/self/exe", NULL);
    char *path = NULL;

    if (!own_path) {
        error_format(error, STATUS_SYSTEM, "cannot find %s: /proc/self/exe: %s", program,
                     strerror(errno));
        return NULL;
    }
    if (asprintf(&path, "%.*s/%s", (int)(strrchr(own_path, '/') - own_path), own_path, program) <
        0) {
        (void)FAIL_NO_MEMORY(error);
        path = NULL;
    }
    free(own_path);
    return path;
}

static bool take_turn(struct process_lock *turn, const struct switch_paths *paths,
                      struct error *error)
{
    return process_lock_take(turn, paths->lifecycle_lock, "another `swctl up` or `swctl down`",
                             TURN_PATIENCE_MS, error);
}

static bool remove_daemon_files(const struct switch_paths *paths, struct error *error)
{
    return daemon_files_remove(&paths->control, error) &&
           daemon_files_remove(&paths->dataplane, error);
}

static bool check_config(const struct switch_paths *paths, const struct config_file *file,
                         struct error *error)
{
    struct live_params live = {0};
    struct p4_bundle_writer kept = {0};
    struct config *config =
        config_parse(file->text.bytes, file->text.length, file->name, file->directory, error);

    if (!config)
        return false;

    /* If they cannot be read, the files themselves are tried, as the control process will. */
    if (source_is_stored_config(paths, file->name, file->directory))
        (void)stored_program_read(paths, &kept, error);

    /* Warnings come when it is applied. */
    struct switch_params *params =
        config_compile_keeping(config, p4_bundle_written(&kept), &live, NULL, error);
    bool is_valid = params != NULL;

    switch_params_free(params);
    p4_bundle_clear(&kept);
    config_free(config);
    return is_valid;
}

static void note_interruption(int signal_number)
{
    (void)signal_number;
    was_interrupted = 1;
}

/* A handler ends whatever wait is under way, so that Ctrl-C undoes a start and leaves no half. */
static bool catch_interruptions(struct error *error)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction catcher = {.sa_handler = note_interruption};
    struct sigaction inherited;

    for (size_t i = 0; i < sizeof(signals) / sizeof(signals[0]); i++)
        if (sigaction(signals[i], NULL, &inherited) != 0 ||
            (inherited.sa_handler != SIG_IGN && sigaction(signals[i], &catcher, NULL) != 0))
            return FAIL(error, STATUS_SYSTEM, "cannot catch signals: %s", strerror(errno));
    return true;
}

static bool survives(const struct daemon_paths *daemon)
{
    /* One that has just been killed holds its lock for a moment. A ping waits that out. */
    if (process_find(daemon).state == PROCESS_ALIVE && call_is_answered(daemon))
        return true;

    enum process_state state = process_find(daemon).state;

    return state == PROCESS_ALIVE || state == PROCESS_UNKNOWN;
}

static bool start_child(struct child *child, const struct switch_paths *paths, struct error *error)
{
    char *program = lifecycle_program_path(child->daemon->program, error);
    bool started = program && child_start(child, program, paths->control.socket, error);

    free(program);
    return started && (!was_interrupted || FAIL(error, STATUS_SYSTEM, "interrupted"));
}

/* Starts the processes that are not `running`, which may be NULL, and configures the switch. */
static bool start_missing(const struct switch_paths *paths, const struct daemon_paths *running,
                          const struct config_file *file, const struct warning_sink *warnings,
                          struct error *error)
{
    struct child dataplane = {.daemon = &paths->dataplane, .was_interrupted = &was_interrupted};
    struct child control = {.daemon = &paths->control, .was_interrupted = &was_interrupted};

    if (catch_interruptions(error) &&
        (running == dataplane.daemon || start_child(&dataplane, paths, error)) &&
        (running == control.daemon || start_child(&control, paths, error)) &&
        client_apply_file(paths, file, warnings, error))
        return true;
    child_undo(&control, error);
    child_undo(&dataplane, error);
    return false;
}

/* What a dead switch stored must not reach the new one, yet may be the user's only copy. */
static bool start_afresh(const struct switch_paths *paths, const struct config_file *file,
                         const struct warning_sink *warnings, struct error *error)
{
    struct error ignored; /* the outcome of the start is the one to report */

    if (rename(paths->config, paths->old_config) != 0 && errno != ENOENT)
        return FAIL(error, STATUS_SYSTEM, "cannot move %s aside: %s", paths->config,
                    strerror(errno));
    if (remove_daemon_files(paths, error) && start_missing(paths, NULL, file, warnings, error)) {
        (void)file_remove(paths->old_config, &ignored);
        return true;
    }
    (void)remove_daemon_files(paths, &ignored);
    if (rename(paths->old_config, paths->config) != 0)
        (void)stored_config_remove(paths, &ignored);
    return false;
}

static bool note_difference(void *differs, const struct difference *difference, struct error *error)
{
    (void)difference, (void)error;
    *(bool *)differs = true;
    return true;
}

/* Whether the file would replace a stored configuration that means something else. */
static bool undoes_changes(const struct switch_paths *paths, const struct config_file *file)
{
    struct error ignored; /* what cannot be read is no loss */
    struct config *stored = config_load(paths->config, &ignored);
    struct config *wanted =
        config_parse(file->text.bytes, file->text.length, file->name, file->directory, &ignored);
    bool differs = false;

    if (stored && wanted)
        (void)config_diff(stored, wanted, &(struct difference_sink){note_difference, &differs},
                          &ignored);
    config_free(stored);
    config_free(wanted);
    return differs;
}

/* The stored configuration may be the only copy of changes that were never saved. */
static bool start_other(const struct switch_paths *paths, const struct daemon_paths *running,
                        const struct config_file *file, const struct warning_sink *warnings,
                        struct error *error)
{
    bool undoes = undoes_changes(paths, file);

    if (undoes && !file_remove(paths->old_config, error))
        return false;
    if (undoes && link(paths->config, paths->old_config) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot keep %s as %s: %s", paths->config,
                    paths->old_config, strerror(errno));
    if (!start_missing(paths, running, file, warnings, error))
        return false;
    warn_to(warnings, "%s was still running, so only the other process was started",
            running->title);
    if (undoes)
        warn_to(warnings,
                "%s has replaced a running configuration that differed; `swctl apply %s` brings "
                "that back",
                file->name, paths->old_config);
    return true;
}

static bool start_switch(const struct switch_paths *paths, const struct config_file *file,
                         const struct warning_sink *warnings, struct error *error)
{
    bool has_dataplane = survives(&paths->dataplane);
    bool has_control = survives(&paths->control);
    const struct daemon_paths *running = has_control ? &paths->control : &paths->dataplane;

    if (has_control && client_has_fabric(paths))
        return FAIL(error, STATUS_SYSTEM,
                    "a fabric is served at %s; `swctl down` stops it, and --socket PATH names "
                    "another",
                    paths->control.socket);
    if (has_dataplane && has_control)
        return FAIL(error, STATUS_SYSTEM,
                    "a switch is already running at %s; `swctl apply CONF` changes it, "
                    "`swctl down` stops it, and --socket PATH names another",
                    paths->control.socket);
    if (!has_dataplane && !has_control)
        return start_afresh(paths, file, warnings, error);
    return start_other(paths, running, file, warnings, error);
}

bool lifecycle_up(const struct switch_paths *paths, const char *config_path,
                  const struct warning_sink *warnings, struct error *error)
{
    struct process_lock turn = {0};
    struct config_file file;

    if (!config_file_read(&file, config_path, error))
        return false;

    bool is_up = check_config(paths, &file, error) && switch_paths_prepare(paths, error) &&
                 take_turn(&turn, paths, error) && start_switch(paths, &file, warnings, error);

    if (is_up && !source_record(paths, &file, error))
        warn_to(warnings, "%s, so `swctl diff` and `swctl save` must be given a file",
                error->message);
    process_lock_release(&turn);
    config_file_clear(&file);
    return is_up;
}

/* Whether only the control process can stop the switch: we may use its socket, but not signal it.
 */
static bool is_out_of_reach(const struct daemon_paths *control)
{
    struct process process = process_find(control);

    if (process.state != PROCESS_ALIVE)
        return process.state == PROCESS_UNKNOWN;
    return process.pid == 0 || (kill(process.pid, 0) != 0 && errno == EPERM);
}

static bool ask_to_stop(const struct switch_paths *paths, const struct warning_sink *warnings,
                        struct error *error)
{
    if (!client_down(paths, warnings, error))
        return false;
    for (unsigned waited_ms = 0; access(paths->control.lock, F_OK) == 0;
         waited_ms += POLL_INTERVAL_MS)
        if (waited_ms >= EXIT_PATIENCE_MS || !pause_briefly())
            return FAIL(error, STATUS_SYSTEM, "the control process agreed to stop, but has not");
    return true;
}

bool lifecycle_down(const struct switch_paths *paths, const struct warning_sink *warnings,
                    struct error *error)
{
    struct process_lock turn;

    if (access(paths->lifecycle_lock, F_OK) != 0 && !client_find_switch(paths, error))
        return false;
    if (is_out_of_reach(&paths->control))
        return ask_to_stop(paths, warnings, error);
    if (!take_turn(&turn, paths, error))
        return false;

    bool is_down = process_stop(&paths->control, warnings, error);

    /* The dataplane is stopped even if the control process could not be. */
    is_down = process_stop(&paths->dataplane, warnings, error) && is_down &&
              remove_daemon_files(paths, error) && stored_config_remove(paths, error);
    if (is_down && !folder_remove_own(paths->tool_folder, error))
        warn_to(warnings, "%s", error->message);
    process_lock_release(&turn);
    return is_down;
}

static json_t *pid_json(struct process process)
{
    return process.pid ? json_integer(process.pid) : json_null();
}

bool lifecycle_status(const struct switch_paths *paths, json_t **status, struct error *error)
{
    *status = NULL;
    if (!client_find_switch(paths, error))
        return false;

    json_t *reported = json_object();

    if (!reported)
        return FAIL_NO_MEMORY(error);

    bool is_healthy = call_status(&paths->control, CONTROL_PATIENCE(paths), reported, error);
    /* After the call, which has waited for a process that was dying. */
    struct process control = process_find(&paths->control);
    struct process dataplane = process_find(&paths->dataplane);
    struct error ignored;

    if (!is_healthy)
        client_advise(paths, error);
    if (!is_healthy && control.state != PROCESS_ALIVE)
        (void)call_status(&paths->dataplane, DATAPLANE_STATUS_PATIENCE, reported, &ignored);

    *status = json_pack("{s:i, s:b, s:o, s:o, s:o}", "version", VIEW_JSON_VERSION, "healthy",
                        is_healthy, "control_pid", pid_json(control), "dataplane_pid",
                        pid_json(dataplane), "socket", message_text(paths->control.socket));
    if (json_object_update_new(*status, reported) != 0)
        return FAIL_NO_MEMORY(error);
    return is_healthy;
}
