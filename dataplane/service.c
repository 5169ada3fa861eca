#include "dataplane/service.h"

#include <stdlib.h>
#include <unistd.h>

#include "control/protocol/params_codec.h"
#include "control/view/build.h"
#include "control/view/view.h"
#include "dataplane/p4/requests.h"
#include "dataplane/service_export.h"
#include "dataplane/team.h"

#define RECENT_DROPS 1024

bool service_need_running(const struct dataplane *dataplane, struct error *error)
{
    return dataplane_is_running(dataplane) ||
           FAIL(error, STATUS_SYSTEM, "the dataplane has no configuration yet");
}

static bool handle_configure(void *dataplane, const struct message *request, struct reply *reply,
                             struct error *error)
{
    struct warning_sink warnings = reply_warning_sink(reply);
    struct live_params live;
    struct switch_params *params = params_decode(request->payload, &live, error);

    return params && dataplane_apply(dataplane, params, &live, &warnings, error);
}

static json_t *cpus_json(const struct dataplane_info *info)
{
    json_t *cpus = json_array();

    for (unsigned i = 0; i < info->cpu_count; i++) {
        if (json_array_append_new(cpus, json_integer(info->cpus[i])) != 0) {
            json_decref(cpus);
            return NULL;
        }
    }
    return cpus;
}

static int count_links_up(const struct snapshot *snapshot)
{
    int count = 0;

    for (uint32_t port = 0; port < snapshot->params->port_count; port++)
        count += snapshot->ports[port].link_up;
    return count;
}

static bool handle_status(void *context, const struct message *request, struct reply *reply,
                          struct error *error)
{
    const struct service *service = context;
    struct dataplane *dataplane = service->dataplane;

    (void)request;
    if (!service_need_running(dataplane, error))
        return false;

    struct dataplane_info info = dataplane_describe(dataplane);
    struct snapshot *snapshot = dataplane_snapshot(dataplane, 0, error);

    if (!snapshot)
        return false;

    json_t *report = view_report(snapshot, error);
    json_t *status = json_pack(
        "{s:i, s:s, s:o, s:I, s:o, s:b, s:{s:i, s:i}, s:O}", "dataplane_pid", getpid(),
        "sluice_version", SLUICE_VERSION, "name", message_text(snapshot->params->global.name),
        "uptime_s", (json_int_t)info.uptime_s, "cpus", cpus_json(&info), "hugepages",
        info.hugepages, "ports", "total", (int)snapshot->params->port_count, "up",
        count_links_up(snapshot), "packets", json_object_get(report, "packets"));

    if (json_object_update_new(status,
                               view_timing(snapshot->params, dataplane_timing(dataplane)))) {
        json_decref(status);
        status = NULL;
    }
    status = build_merge(status,
                         BUILD_OBJECT(NUMBER("faults", injector_count(service->injector)),
                                      NUMBER("captures", capture_desk_count(service->captures))));
    json_decref(report);
    snapshot_free(snapshot);
    return reply_add_line(reply, status, error);
}

/* All pages are made at once, so that no client can hold a snapshot, and with it a change, up. */
static bool add_pages(const struct view *view, const struct view_source *source,
                      struct reply *reply, struct error *error)
{
    struct view_cursor *cursor = view_open(view, source, error);
    bool added = cursor != NULL;

    while (added && !view_at_end(cursor)) {
        json_t *page = view_next_page(cursor, error);

        added = page && reply_add_line(reply, page, error);
    }
    if (cursor)
        view_close(cursor);
    return added;
}

static bool fail_unknown_view(const char *name, struct error *error)
{
    error_format(error, STATUS_BAD_INPUT, "cannot show '%.100s'; there are config", name);
    for (size_t i = 0; view_at(i); i++)
        error_append(error, ", %s", view_at(i)->name);
    return false;
}

static bool handle_show(void *dataplane, const struct message *request, struct reply *reply,
                        struct error *error)
{
    const struct view *view = view_find(request_field(request, "what"));
    struct view_source source = {0};
    struct wjh_event *drops = NULL;

    if (!view)
        return fail_unknown_view(request_field(request, "what"), error);
    if (!service_need_running(dataplane, error))
        return false;
    if (view->needs_drops) {
        drops = malloc(RECENT_DROPS * sizeof(*drops));
        if (!drops)
            return FAIL_NO_MEMORY(error);
        source.drops = drops;
    }

    struct snapshot *snapshot = dataplane_snapshot(dataplane, view->snapshot_parts, error);
    bool shown = false;

    if (snapshot) {
        struct device_report *devices =
            view->needs_devices ? dataplane_report_devices(dataplane, error) : NULL;
        struct xdp_status xdp_ports[MAX_LIVE_PORTS];

        if (drops)
            source.drop_count =
                wjh_log_latest_drops(team_log(dataplane_team(dataplane)), drops, RECENT_DROPS);
        source.xdp_ports = xdp_ports;
        source.xdp_port_count = view->needs_xdp ? dataplane_xdp_ports(dataplane, xdp_ports) : 0;
        source.snapshot = snapshot;
        source.devices = devices;
        source.timing = dataplane_timing(dataplane);
        shown = (devices || !view->needs_devices) && add_pages(view, &source, reply, error);
        free(devices);
        snapshot_free(snapshot);
    }
    free(drops);
    return shown;
}

static bool handle_clear(void *dataplane, const struct message *request, struct reply *reply,
                         struct error *error)
{
    const char *what = request_field(request, "what");
    bool is_all = strcmp(what, "all") == 0, watermarks = strcmp(what, "watermarks") == 0;
    bool telemetry = strcmp(what, "telemetry") == 0, events = strcmp(what, "events") == 0;

    (void)reply;
    if (!is_all && !watermarks && !telemetry && !events)
        return FAIL(error, STATUS_BAD_INPUT,
                    "cannot clear '%.100s'; there are watermarks, telemetry, events and all", what);
    if (!service_need_running(dataplane, error))
        return false;

    struct team *team = dataplane_team(dataplane);

    if (is_all || watermarks)
        team_clear_watermarks(team);
    if (is_all || telemetry)
        team_clear_telemetry(team);
    if (is_all || events) {
        team_collect_events(team);
        wjh_log_clear(team_log(team));
    }
    return true;
}

static bool handle_probe_pfc(void *dataplane, const struct message *request, struct reply *reply,
                             struct error *error)
{
    const char *const ports[] = {request_field(request, "port"), request_field(request, "peer")};
    struct warning_sink warnings = reply_warning_sink(reply);
    struct probe_report report;

    return service_need_running(dataplane, error) &&
           dataplane_probe_pauses(dataplane, ports, &warnings, &report, error) &&
           reply_add_line(reply, view_probe(&report), error);
}

struct request_table service_requests(struct service *service)
{
    static const struct request_kind service_kinds[] = {
        {.name = "status", .handle = handle_status},
        {.name = "wjh", .handle = handle_wjh, .fields = {"what", "after"}},
        {.name = "inject", .handle = handle_inject, .fields = {"action", "words"}},
        {.name = "capture_start",
         .handle = handle_capture_start,
         .fields = {"ports", "direction", "filter", "snap", "count", "duration"}},
        {.name = "capture_read", .handle = handle_capture_read, .fields = {"capture", "action"}},
        {0},
    };
    static const struct request_kind kinds[] = {
        {.name = "configure", .handle = handle_configure, .takes_payload = true},
        {.name = "show", .handle = handle_show, .fields = {"what"}},
        {.name = "clear", .handle = handle_clear, .fields = {"what"}},
        {.name = "probe_pfc", .handle = handle_probe_pfc, .fields = {"port", "peer"}},
        {.name = "metrics", .handle = handle_metrics},
        {.name = "sflow", .handle = handle_sflow},
        {.name = "top", .handle = handle_top},
        {.name = "p4_show", .handle = handle_p4_show},
        {.name = "p4_dump", .handle = handle_p4_dump, .fields = {"name"}},
        {.name = "p4_read", .handle = handle_p4_read, .fields = {"name", "cells"}},
        {.name = "p4_write", .handle = handle_p4_write, .fields = {"name", "cells", "value"}},
        {.name = "p4_reset", .handle = handle_p4_reset, .fields = {"name", "cells"}},
        {0},
    };

    service->requests = (struct request_table){.kinds = kinds, .context = service->dataplane};
    return (struct request_table){service_kinds, service, &service->requests};
}
