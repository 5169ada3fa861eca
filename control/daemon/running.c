#include "control/daemon/running.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/config/hash_index.h"
#include "control/daemon/management.h"
#include "control/daemon/p4_files.h"
#include "control/daemon/p4_sections.h"
#include "control/export/exporters.h"
#include "control/kernel/merge.h"
#include "control/protocol/call.h"
#include "control/protocol/daemon.h"
#include "control/protocol/files.h"
#include "control/protocol/params_codec.h"
#include "control/protocol/process_lock.h"
#include "control/protocol/reply.h"
#include "control/protocol/source.h"
#include "control/protocol/stored_program.h"

static struct router router_of(const struct switch_params *params)
{
    return (struct router){params->address_count || switch_params_follow_kernel(params),
                           params->global.mac};
}

static struct p4_bundle_writer take_bundle(struct switch_params *params)
{
    struct p4_bundle_writer bundle = {params->program, params->program_bytes,
                                      params->program_bytes};

    params->program = NULL;
    params->program_bytes = 0;
    return bundle;
}

/* If it does not compile, running_reconcile will say why. */
static void recall_compiled(struct running *running)
{
    struct error ignored;
    struct live_params live = {0};
    struct switch_params *params =
        config_compile_keeping(running->config, running_bundle(running), &live, NULL, &ignored);

    if (!params)
        return;
    exporters_resume(running->exporters, &live.http, &live.sflow);
    if (live.managed)
        management_note_change(running->management);
    running->router = router_of(params);
    p4_bundle_clear(&running->bundle);
    running->bundle = take_bundle(params);
    switch_params_free(params);
}

bool running_open(struct running *running, const struct switch_paths *paths,
                  struct event_base *events, struct error *error)
{
    *running = (struct running){.paths = paths, .events = events};
    running->exporters = exporters_open(paths, events, error);
    running->management = running->exporters ? management_open(running, error) : NULL;
    if (!running->management || !stored_program_settle(paths, error) ||
        !file_remove(paths->next_config, error))
        return false;
    if (!stored_program_read(paths, &running->bundle, error))
        daemon_log("%s, so the P4 program is read from its own files", error->message);
    running->has_stored_files = running->bundle.length != 0;
    if (access(paths->config, F_OK) != 0 && errno == ENOENT)
        return true;

    /* Another user could have planted it. */
    int fd = file_open_own(paths->config, O_RDONLY, error);

    if (fd < 0)
        return false;
    close(fd);
    running->config = config_load(paths->config, error);
    if (running->config)
        recall_compiled(running);
    return running->config != NULL;
}

static void stop_following(struct running *running)
{
    follower_close(running->follower);
    running->follower = NULL;
}

void running_close(struct running *running)
{
    stop_following(running);
    management_close(running->management);
    running->management = NULL;
    exporters_close(running->exporters);
    running->exporters = NULL;
    config_free(running->config);
    running->config = NULL;
    p4_bundle_clear(&running->bundle);
}

bool running_need_config(const struct running *running, struct error *error)
{
    return running->config || FAIL(error, STATUS_SYSTEM,
                                   "the switch has no configuration yet; `swctl apply CONF` gives "
                                   "it one");
}

/* A compiled configuration, with what Linux has under it. */
struct change {
    struct payload payload;
    struct router router;
    bool follows_kernel;
    bool is_managed;
    uint64_t digest; /* if it is either */
    struct p4_bundle_writer bundle;
    struct http_params http;
    struct sflow_params sflow;
};

static void change_clear(struct change *change)
{
    free(change->payload.bytes);
    p4_bundle_clear(&change->bundle);
    *change = (struct change){0};
}

static void on_kernel_news(void *running)
{
    running_follow_kernel(running);
}

/* Nothing is sent before the kernel has been read, so a new process takes no route away. */
static bool add_kernel(struct running *running, struct switch_params *params,
                       const struct live_params *live, struct error *error)
{
    if (!running->follower)
        running->follower = follower_open(running->events, on_kernel_news, running, error);

    struct mirror *mirror = running->follower ? follower_read(running->follower, error) : NULL;
    uint64_t left_out;

    if (!mirror || !kernel_merge(mirror, live, params, &left_out, error))
        return false;
    if (left_out != running->left_out)
        daemon_log("%" PRIu64 " of the kernel's entries are left out; there is room for %d "
                   "addresses, %d routes and %u neighbors",
                   left_out, MAX_ADDRESSES, MAX_ROUTES, params->global.neighbor_table_entries);
    running->left_out = left_out;
    return true;
}

static bool compile(struct running *running, const struct config *config, struct p4_bundle kept,
                    const struct warning_sink *warnings, struct change *change, struct error *error)
{
    struct live_params live = {0};
    struct switch_params *params = config_compile_keeping(config, kept, &live, warnings, error);

    change->follows_kernel = params && switch_params_follow_kernel(params);
    change->is_managed = params && live.managed;
    change->http = live.http;
    change->sflow = live.sflow;
    if (params)
        change->router = router_of(params);

    bool compiled = params &&
                    (!change->follows_kernel || add_kernel(running, params, &live, error)) &&
                    (!change->is_managed ||
                     management_write_params(running->management, params, &live, error)) &&
                    params_encode(params, &live, &change->payload, error);

    if (compiled && (change->follows_kernel || change->is_managed))
        change->digest = hash_bytes(0, change->payload.bytes, change->payload.length);
    if (compiled)
        change->bundle = take_bundle(params);
    switch_params_free(params);
    return compiled;
}

static bool send_change(struct running *running, struct change change,
                        const struct warning_sink *warnings, struct error *error)
{
    struct call call = {
        .to = &running->paths->dataplane,
        .patience = DATAPLANE_PATIENCE,
        .request = json_pack("{s:s}", "request", "configure"),
        .payload = change.payload,
        .warnings = warnings,
    };
    struct stat socket;
    /* Before the call, so that a dataplane that starts during it counts as a new one. */
    bool is_identified = stat(call.to->socket, &socket) == 0;

    if (!call_make(&call, NULL, error)) {
        if (call.is_in_doubt)
            running->is_configured = false;
        return false;
    }
    running->is_configured = is_identified;
    running->sent_digest = change.digest;
    if (is_identified)
        running->configured_socket = socket;
    return true;
}

static bool write_next_config(const char *path, const struct config *config, struct error *error)
{
    int fd = file_open_own(path, O_WRONLY | O_CREAT | O_EXCL, error);

    if (fd < 0)
        return false;

    FILE *file = fdopen(fd, "w");

    if (!file) {
        close(fd);
        return FAIL_NO_MEMORY(error);
    }

    bool written = config_write(config, file, error);

    if (written && (fflush(file) != 0 || fsync(fd) != 0))
        written = FAIL(error, STATUS_SYSTEM, "%s", strerror(errno));
    if (fclose(file) != 0 && written)
        written = FAIL(error, STATUS_SYSTEM, "%s", strerror(errno));
    if (!written)
        error_prepend(error, "cannot store the configuration in %s: ", path);
    return written;
}

/* Unless they are the stored ones, as they are after all but a few changes. */
static bool write_next_files(const struct running *running, struct p4_bundle bundle,
                             struct error *error)
{
    struct p4_bundle_writer files = {0};

    if (!bundle.length ||
        (running->has_stored_files && p4_files_equal(bundle, running_bundle(running))))
        return true;

    bool written = p4_files_take(&files, bundle, error) &&
                   stored_program_write_next(running->paths, p4_bundle_written(&files), error);

    p4_bundle_clear(&files);
    return written;
}

/* The change is made by now, so a failure is only logged. */
static void settle_files(struct running *running, bool has_program)
{
    struct error error;
    bool is_settled = has_program ? stored_program_settle(running->paths, &error)
                                  : file_remove(running->paths->program, &error);

    running->has_stored_files = has_program && is_settled;
    if (!is_settled)
        daemon_log("%s", error.message);
}

/*
 * The rename commits the change. All that is likely to fail comes before the dataplane hears of it,
 * and if this process dies before the rename, the next one sends the old configuration again.
 */
static bool commit(struct running *running, const struct config *config, struct change change,
                   const struct warning_sink *warnings, struct error *error)
{
    const struct switch_paths *paths = running->paths;

    if (!stored_program_settle(paths, error))
        return false;
    if (write_next_config(paths->next_config, config, error) &&
        write_next_files(running, p4_bundle_written(&change.bundle), error) &&
        send_change(running, change, warnings, error)) {
        if (rename(paths->next_config, paths->config) == 0) {
            settle_files(running, change.bundle.length != 0);
            return true;
        }
        error_format(error, STATUS_SYSTEM, "cannot store the configuration in %s: %s",
                     paths->config, strerror(errno));
        running->is_configured = false;
    }
    /* The first failure is the one to report. */
    (void)unlink(paths->next_program);
    (void)unlink(paths->next_config);
    return false;
}

static bool moves_router(const struct running *running, const struct config *config,
                         const struct change *change)
{
    return running->router.exists && change->router.exists && !config_gives_mac(config) &&
           !mac_equal(&running->router.mac, &change->router.mac);
}

/* Compiles again, without the warnings that have been given already. */
static bool keep_mac(struct running *running, struct config *config, struct change *change,
                     struct error *error)
{
    char mac[MAC_TEXT_BYTES], setting[sizeof("switch mac=") + MAC_TEXT_BYTES];

    (void)snprintf(setting, sizeof(setting), "switch mac=%s",
                   mac_format(&running->router.mac, mac));

    struct change first = *change;

    *change = (struct change){0};

    bool compiled = config_set(config, setting, "/", error) &&
                    compile(running, config, p4_bundle_written(&first.bundle), NULL, change, error);

    change_clear(&first);
    return compiled;
}

static void warn_of_move(const struct router *from, const struct router *to,
                         const struct warning_sink *warnings)
{
    char old[MAC_TEXT_BYTES], new[MAC_TEXT_BYTES];

    warn_to(warnings,
            "the router's MAC is now %s, so hosts that knew the old one are cut off until they ask "
            "again; `swctl set switch mac=%s` brings it back",
            mac_format(&to->mac, new), mac_format(&from->mac, old));
}

static bool replace(struct running *running, struct config *config, struct p4_bundle kept,
                    bool keeps_mac, const struct warning_sink *warnings, struct error *error)
{
    struct change change = {0};
    bool changed = compile(running, config, kept, warnings, &change, error) &&
                   (!keeps_mac || !moves_router(running, config, &change) ||
                    keep_mac(running, config, &change, error)) &&
                   exporters_prepare(running->exporters, &change.http, &change.sflow, error) &&
                   commit(running, config, change, warnings, error);

    if (!changed) {
        exporters_abandon(running->exporters);
        change_clear(&change);
        config_free(config);
        return false;
    }
    exporters_commit(running->exporters);
    if (moves_router(running, config, &change))
        warn_of_move(&running->router, &change.router, warnings);
    if (running->config)
        p4_sections_warn_of_moved_ports(running->config, config, warnings);
    if (!change.follows_kernel)
        stop_following(running);
    if (change.is_managed || management_is_on(running->management))
        management_note_change(running->management);
    config_free(running->config);
    running->config = config;
    running->router = change.router;
    p4_bundle_clear(&running->bundle);
    running->bundle = change.bundle;
    free(change.payload.bytes);
    return true;
}

bool running_change(struct running *running, struct config *config, struct p4_bundle kept,
                    const struct warning_sink *warnings, struct error *error)
{
    return replace(running, config, kept, false, warnings, error);
}

bool running_edit_keeping(struct running *running, struct config *config, struct p4_bundle kept,
                          const struct warning_sink *warnings, struct error *error)
{
    return replace(running, config, kept, !config_gives_mac(running->config), warnings, error);
}

bool running_edit(struct running *running, struct config *config,
                  const struct warning_sink *warnings, struct error *error)
{
    struct p4_bundle_writer kept = {0};
    bool changed = p4_files_keep(&kept, running_bundle(running), running->config, config, error);

    if (changed)
        changed = running_edit_keeping(running, config, p4_bundle_written(&kept), warnings, error);
    else
        config_free(config);
    p4_bundle_clear(&kept);
    return changed;
}

static void log_warning(void *context, const char *message)
{
    (void)context;
    daemon_log("warning: %s", message);
}

bool running_start(struct running *running, const char *path, struct error *error)
{
    struct config_file file;

    /* It must stay up to be told of a remedy, such as the removal of a port that has gone. */
    if (running->config) {
        if (!running_reconcile(running, error))
            daemon_log("%s", error->message);
        return true;
    }
    if (!config_file_read(&file, path, error))
        return false;

    struct config *config =
        source_record(running->paths, &file, error)
            ? config_parse(file.text.bytes, file.text.length, file.name, file.directory, error)
            : NULL;

    config_file_clear(&file);
    return config && running_change(running, config, (struct p4_bundle){0},
                                    &(struct warning_sink){log_warning, NULL}, error);
}

static bool is_same_socket(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool running_is_adrift(const struct running *running)
{
    const struct daemon_paths *dataplane = &running->paths->dataplane;
    struct stat socket;

    if (!running->config || stat(dataplane->socket, &socket) != 0 ||
        (running->is_configured && is_same_socket(&socket, &running->configured_socket)))
        return false;
    return process_find(dataplane).state != PROCESS_DEAD;
}

bool running_reconcile(struct running *running, struct error *error)
{
    struct change change = {0};

    if (!running_is_adrift(running))
        return true;

    bool sent = compile(running, running->config, running_bundle(running), NULL, &change, error) &&
                send_change(running, change, NULL, error);

    change_clear(&change);
    if (!sent) {
        error->status = STATUS_SYSTEM;
        error_prepend(error, "cannot give the dataplane the running configuration: ");
        return false;
    }
    daemon_log("gave the dataplane the running configuration");
    return true;
}

bool running_is_in_step(const struct running *running)
{
    return running->config && running->is_configured && !running_is_adrift(running);
}

bool running_send_again(struct running *running, struct error *error)
{
    struct change change = {0};
    bool sent =
        compile(running, running->config, running_bundle(running), NULL, &change, error) &&
        (change.digest == running->sent_digest || send_change(running, change, NULL, error));

    change_clear(&change);
    return sent;
}

void running_follow_kernel(struct running *running)
{
    struct error error;

    if (!running->follower)
        return;

    struct mirror *mirror = follower_read(running->follower, &error);

    if (!mirror) {
        daemon_log("%s", error.message);
        return;
    }
    /* A dataplane that is adrift gets all of it from running_reconcile. */
    if (!mirror->has_changed || !running_is_in_step(running))
        return;

    bool sent = running_send_again(running, &error);

    mirror->has_changed = false;
    if (!sent) {
        daemon_log("cannot give the dataplane the kernel's routes: %s", error.message);
        running->is_configured = false;
    }
}
