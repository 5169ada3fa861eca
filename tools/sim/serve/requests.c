/* What swctl can ask of a fabric that is held open. */
#include <inttypes.h>
#include <unistd.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "control/config/values_fabric.h"
#include "control/subnet/link_rate.h"
#include "tools/sim/serve/service.h"

static const char *jobs_state(const struct service *service)
{
    if (service->is_running)
        return "running";
    if (service->is_due)
        return service->is_up || service->run_count ? "starting" : "waiting";
    if (!service->run_count)
        return "none";
    return service->held.outcome.verdict.status ? "failed" : "finished";
}

static const char *manager_kind(const struct service *service)
{
    if (!service->umad)
        return NULL;
    return service->held.spec->external_manager ? "external" : "builtin";
}

/* It reads nothing that a run writes. */
static bool handle_status(void *context, const struct message *request, struct reply *reply,
                          struct error *error)
{
    struct service *service = context;
    const struct topology *topology = service->held.simulation.topology;

    (void)request;
    service_review(service);
    return reply_add_line(
        reply,
        json_pack(
            "{s:s, s:I, s:{s:o, s:s, s:i, s:i, s:i, s:s?, s:o, s:i, s:s, s:i, s:o}}",
            "sluice_version", SLUICE_VERSION, "uptime_s",
            (json_int_t)(time(NULL) - service->started_s), "fabric", "file",
            message_text(service->path), "mode", service->umad ? "infiniband" : "ethernet", "hosts",
            topology->host_count, "switches", topology->node_count - topology->host_count, "planes",
            topology->plane_count, "manager", manager_kind(service), "subnet_up",
            service->umad ? json_boolean(service->is_up) : json_null(), "tools",
            service->census.tool_count, "jobs", jobs_state(service), "runs", service->run_count,
            "folder", service->umad ? message_text(service->folder) : json_null()),
        error);
}

/* swctl waits for a run to end before it asks, but another may have started one since. */
static bool check_idle(const struct service *service, struct error *error)
{
    return !service->is_running ||
           FAIL(error, STATUS_SYSTEM, "the fabric's jobs are running; try again when they end");
}

static bool check_jobs(const struct service *service, struct error *error)
{
    return service->held.spec->job_count ||
           REFUSE(error, "%s has no [job NAME] section", service->path);
}

static bool handle_report(void *context, const struct message *request, struct reply *reply,
                          struct error *error)
{
    const struct service *service = context;
    const struct held_outcome *outcome = &service->held.outcome;
    bool wants_json = strcmp(request_field(request, "form"), "json") == 0;

    if (!check_jobs(service, error) || !check_idle(service, error))
        return false;
    if (!service->run_count)
        return FAIL(error, STATUS_SYSTEM, "the jobs have not run yet");
    if (!outcome->json.bytes) {
        *error = outcome->verdict;
        return false;
    }
    return reply_add_line(reply,
                          json_pack("{s:i, s:o}", "status", outcome->verdict.status, "error",
                                    message_text(outcome->verdict.message)),
                          error) &&
           reply_add_bytes(reply, wants_json ? outcome->json : outcome->summary, error);
}

static bool handle_rerun(void *context, const struct message *request, struct reply *reply,
                         struct error *error)
{
    struct service *service = context;

    (void)request, (void)reply;
    if (!check_jobs(service, error))
        return false;
    service->is_due = true;
    service_review(service);
    return true;
}

static bool handle_link(void *context, const struct message *request, struct reply *reply,
                        struct error *error)
{
    struct service *service = context;
    const char *action = request_field(request, "action"), *links = request_field(request, "links");
    bool up = strcmp(action, "up") == 0;
    uint32_t count;

    if (!up && strcmp(action, "down") != 0)
        return REFUSE(error, "unknown action '%s'; expected down or up", EXCERPT(action));
    service_run_managers(service);
    if (!check_idle(service, error) || !held_set_links(&service->held, links, up, &count, error))
        return false;
    daemon_log("%u link%s set %s: %s", count, count == 1 ? "" : "s", action, EXCERPT(links));
    service->is_stirred = true;
    service_run_managers(service);
    service_review(service);
    return reply_add_line(reply, json_pack("{s:i}", "links", count), error);
}

static bool read_index(const struct message *request, const char *what, uint32_t count,
                       uint64_t *index, struct error *error)
{
    const char *text = request_field(request, what);

    return (integer_parse(text, index, error) && *index < count) ||
           REFUSE(error, "--%s '%s': expected a number from 0 to %u", what, EXCERPT(text),
                  count - 1);
}

static bool read_host(const struct message *request, const struct topology *topology,
                      uint64_t *host, struct error *error)
{
    const char *text = request_field(request, "host");
    uint32_t node;

    if (!topology->inventory || !is_host_name(text))
        return read_index(request, "host", topology->host_count, host, error);
    if (!topology_find_node(topology, text, &node, error))
        return false;
    *host = node;
    return node < topology->host_count || REFUSE(error, "--host %s: that is a switch", text);
}

static bool handle_attach(void *context, const struct message *request, struct reply *reply,
                          struct error *error)
{
    const struct service *service = context;
    const struct topology *topology = service->held.simulation.topology;
    uint64_t host, plane;

    if (!service->umad)
        return REFUSE(error, "%s is an Ethernet fabric; these tools need mode = infiniband",
                      service->path);
    if (!read_host(request, topology, &host, error) ||
        !read_index(request, "plane", topology->plane_count, &plane, error))
        return false;

    const struct link_end *end = &topology->ends[topology->nodes[host].first_end + plane];
    uint64_t speed_bps = service->is_running ? end->built_speed_bps : end->speed_bps;

    return reply_add_line(
        reply,
        json_pack("{s:s, s:o, s:o, s:o, s:I}", "socket_name", umad_server_name(service->umad),
                  "node", json_sprintf("plane%" PRIu64 "-host%" PRIu64, plane, host), "rate",
                  json_sprintf("%g Gb/sec", link_rate_nominal_gbps(link_rate_nearest(speed_bps))),
                  "folder", message_text(service->folder), "owner", (json_int_t)getuid()),
        error);
}

static bool handle_down(void *context, const struct message *request, struct reply *reply,
                        struct error *error)
{
    (void)context, (void)request, (void)error;
    daemon_log("stopping on request");
    reply->stops_server = true;
    return true;
}

static bool refuse_other(void *context, const struct message *request, struct reply *reply,
                         struct error *error)
{
    (void)context, (void)request, (void)reply;
    return REFUSE(error, "that is for a live switch, and this socket has a fabric, from `swctl "
                         "fabric serve`; `swctl down` stops it, and --socket PATH names another");
}

struct request_table service_requests(struct service *service)
{
    static const struct request_kind kinds[] = {
        {.name = "status", .handle = handle_status},
        {.name = "fabric_report", .handle = handle_report, .fields = {"form"}},
        {.name = "fabric_rerun", .handle = handle_rerun},
        {.name = "fabric_link", .handle = handle_link, .fields = {"action", "links"}},
        {.name = "ib_attach", .handle = handle_attach, .fields = {"host", "plane"}},
        {.name = "down", .handle = handle_down},
        {.handle = refuse_other},
    };

    return (struct request_table){.kinds = kinds, .context = service};
}
