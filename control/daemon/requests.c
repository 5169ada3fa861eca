#include "control/daemon/requests.h"

#include <string.h>
#include <unistd.h>

#include "control/daemon/management.h"
#include "control/daemon/p4_files.h"
#include "control/daemon/p4_requests.h"
#include "control/protocol/call.h"
#include "control/protocol/daemon.h"
#include "control/protocol/files.h"
#include "control/protocol/process_lock.h"
#include "control/protocol/source.h"
#include "control/view/view.h"

static bool handle_status(void *context, const struct message *request, struct reply *reply,
                          struct error *error)
{
    struct running *running = context;

    (void)request;
    if (!running_need_config(running, error) || !running_reconcile(running, error))
        return false;

    json_t *status = json_pack("{s:i, s:i}", "version", VIEW_JSON_VERSION, "control_pid", getpid());

    if (!status)
        return FAIL_NO_MEMORY(error);
    if (!call_status(&running->paths->dataplane, DATAPLANE_STATUS_PATIENCE, status, error)) {
        json_decref(status);
        return false;
    }
    return reply_add_line(reply, status, error);
}

/* The reply's payload is passed on unread, so a long table costs only its text. */
static bool relay(void *context, const struct message *request, struct reply *reply,
                  struct error *error)
{
    struct running *running = context;
    struct warning_sink warnings = reply_warning_sink(reply);
    struct call call = {
        .to = &running->paths->dataplane, .patience = DATAPLANE_PATIENCE, .warnings = &warnings};

    if (!running_need_config(running, error) || !running_reconcile(running, error))
        return false;
    running_follow_kernel(running);
    call.request = json_incref(request->json);
    call.payload = request->payload;
    return call_make(&call, &reply->payload, error);
}

static bool show_config(const struct running *running, struct payload *text, struct error *error)
{
    if (!running_need_config(running, error))
        return false;

    FILE *out = open_memstream(&text->bytes, &text->length);

    if (!out)
        return FAIL_NO_MEMORY(error);

    bool written = config_write(running->config, out, error);

    return fclose(out) == 0 ? written : FAIL_NO_MEMORY(error);
}

static void warn_of_changed_files(const struct running *running, struct reply *reply)
{
    struct warning_sink warnings = reply_warning_sink(reply);

    p4_files_warn_of_changes(running_bundle(running), &warnings);
}

static bool handle_p4_show(void *context, const struct message *request, struct reply *reply,
                           struct error *error)
{
    warn_of_changed_files(context, reply);
    return relay(context, request, reply, error);
}

static bool handle_show(void *context, const struct message *request, struct reply *reply,
                        struct error *error)
{
    struct management *management = ((struct running *)context)->management;
    const char *what = request_field(request, "what");

    if (strcmp(what, "subnet") == 0 && management_is_on(management))
        return reply_add_line(reply, management_describe(management), error);
    if (strcmp(what, "config") != 0)
        return relay(context, request, reply, error);
    warn_of_changed_files(context, reply);
    return show_config(context, &reply->payload, error);
}

static bool handle_source(void *running, const struct message *request, struct reply *reply,
                          struct error *error)
{
    (void)request;
    return source_recall(((struct running *)running)->paths, &reply->payload, error);
}

const char *request_directory(const struct message *request, struct error *error)
{
    const char *directory = request_field(request, "directory");

    if (directory[0] == '/')
        return directory;
    error_format(error, STATUS_BAD_INPUT, "the directory '%s' is not an absolute path", directory);
    return NULL;
}

bool request_finish_edit(struct running *running, struct config *config, bool is_valid,
                         struct reply *reply, struct error *error)
{
    struct warning_sink warnings = reply_warning_sink(reply);

    if (config && is_valid)
        return running_edit(running, config, &warnings, error);
    config_free(config);
    return false;
}

static bool handle_set(void *context, const struct message *request, struct reply *reply,
                       struct error *error)
{
    struct running *running = context;
    const char *directory = request_directory(request, error);

    if (!directory || !running_need_config(running, error))
        return false;

    struct config *copy = config_copy(running->config, error);
    bool is_valid = copy && config_set(copy, request_field(request, "setting"), directory, error);

    return request_finish_edit(running, copy, is_valid, reply, error);
}

static bool handle_unset(void *context, const struct message *request, struct reply *reply,
                         struct error *error)
{
    struct running *running = context;

    if (!running_need_config(running, error))
        return false;

    struct config *copy = config_copy(running->config, error);
    bool is_valid = copy && config_unset(copy, request_field(request, "words"), error);

    return request_finish_edit(running, copy, is_valid, reply, error);
}

static bool handle_apply(void *context, const struct message *request, struct reply *reply,
                         struct error *error)
{
    const char *directory = request_directory(request, error);

    if (!directory)
        return false;

    struct running *running = context;
    const char *name = request_field(request, "name");
    struct config *config =
        config_parse(request->payload.bytes, request->payload.length, name, directory, error);
    struct warning_sink warnings = reply_warning_sink(reply);
    /* That is how `swctl up` restarts a process, which must not change the program. */
    bool is_stored = source_is_stored_config(running->paths, name, directory);

    return config && running_change(running, config,
                                    is_stored ? running_bundle(running) : (struct p4_bundle){0},
                                    &warnings, error);
}

static bool handle_down(void *context, const struct message *request, struct reply *reply,
                        struct error *error)
{
    const struct switch_paths *paths = ((struct running *)context)->paths;
    struct warning_sink warnings = reply_warning_sink(reply);

    (void)request;
    if (!process_stop(&paths->dataplane, &warnings, error))
        return false;
    daemon_log("stopping on request");
    reply->stops_server = true;
    return daemon_files_remove(&paths->dataplane, error) && stored_config_remove(paths, error) &&
           file_remove(paths->control.log, error);
}

struct request_table control_requests(struct running *running)
{
    static const struct request_kind kinds[] = {
        {.name = "status", .handle = handle_status},
        {.name = "show", .handle = handle_show, .fields = {"what"}},
        {.name = "source", .handle = handle_source},
        {.name = "set", .handle = handle_set, .fields = {"setting", "directory"}},
        {.name = "unset", .handle = handle_unset, .fields = {"words"}},
        {.name = "apply",
         .handle = handle_apply,
         .fields = {"name", "directory"},
         .takes_payload = true},
        {.name = "clear", .handle = relay, .fields = {"what"}},
        {.name = "wjh", .handle = relay, .fields = {"what", "after"}},
        {.name = "inject", .handle = relay, .fields = {"action", "words"}},
        {.name = "trace_switch", .handle = relay},
        {.name = "trace_frame", .handle = relay, .fields = {"port"}, .takes_payload = true},
        {.name = "trace_start",
         .handle = relay,
         .fields = {"port", "filter", "packet", "timeout_ps"}},
        {.name = "trace_read", .handle = relay, .fields = {"trace", "action"}},
        {.name = "capture_start",
         .handle = relay,
         .fields = {"ports", "direction", "filter", "snap", "count", "duration"}},
        {.name = "capture_read", .handle = relay, .fields = {"capture", "action"}},
        {.name = "probe_pfc", .handle = relay, .fields = {"port", "peer"}},
        {.name = "p4_load",
         .handle = handle_p4_load,
         .fields = {"program", "directory", "entries"}},
        {.name = "p4_unload", .handle = handle_p4_unload},
        {.name = "p4_edit",
         .handle = handle_p4_edit,
         .fields = {"name", "edit", "origin"},
         .takes_payload = true},
        {.name = "p4_show", .handle = handle_p4_show},
        {.name = "p4_dump", .handle = relay, .fields = {"name"}},
        {.name = "p4_read", .handle = relay, .fields = {"name", "cells"}},
        {.name = "p4_write", .handle = relay, .fields = {"name", "cells", "value"}},
        {.name = "p4_reset", .handle = relay, .fields = {"name", "cells"}},
        {.name = "down", .handle = handle_down},
        {0},
    };

    return (struct request_table){.kinds = kinds, .context = running};
}
