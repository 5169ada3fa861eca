/*
 * The shape is the report of an idle switch that has been dressed up with one of everything. So it
 * comes from the code that makes the real one, and a new field needs nothing here.
 */
#include <stdlib.h>

#include "control/view/build.h"
#include "control/view/units.h"
#include "control/view/view.h"
#include "tools/sim/replay/results.h"

/* Tagged RoCE, so that it has every header that an event tells of. */
/* clang-format off */
static const uint8_t ethernet_frame[] = {
    2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 0x81, 0, 0, 1, 0x08, 0,
    0x45, 0, 0, 44, 0, 0, 0, 0, 64, 17, 0x66, 0xbf, 10, 0, 0, 1, 10, 0, 0, 2,
    0xc0, 0, 0x12, 0xb7, 0, 24, 0, 0,
    4, 0, 0xff, 0xff, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0,
};
static const uint8_t infiniband_packet[] = {
    0, NEXT_BTH, 0, 2, 0, 6, 0, 1,
    4, 0, 0xff, 0xff, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
};
/* clang-format on */

static void add_events(struct wjh_log *log, bool infiniband)
{
    struct wjh_event event = {
        .cause = DROP_TAIL_DROP,
        .is_infiniband = infiniband,
        .refusal.quota = REFUSED_BY_QUEUE,
        .acl = "any",
        .refusing_pool = "any",
        .frame_bytes = infiniband ? sizeof(infiniband_packet) : sizeof(ethernet_frame),
    };

    event.stored_bytes = event.frame_bytes;
    memcpy(event.bytes, infiniband ? infiniband_packet : ethernet_frame, event.stored_bytes);
    wjh_log_add(log, &event);
    if (infiniband)
        event.stored_bytes = event.frame_bytes = CREDIT_PACKET_BYTES;
    for (unsigned kind = 0; kind < NOTICE_KIND_COUNT; kind++) {
        event.cause = CAUSE_OF_NOTICE(kind);
        wjh_log_add(log, &event);
    }
}

static bool add_telemetry(struct snapshot *snapshot)
{
    const struct global_params *global = &snapshot->params->global;

    if (global->telemetry.histograms) {
        free(snapshot->histograms);
        snapshot->histograms = calloc(1, sizeof(*snapshot->histograms));
        if (!snapshot->histograms)
            return false;
        snapshot->histogram_count = 1;
        histogram_add(&snapshot->histograms->histograms.latency_ps, 1);
        histogram_add(&snapshot->histograms->histograms.occupancy_bytes, 1);
    }
    if (!global->telemetry.flow_entries)
        return true;
    free(snapshot->flows);
    snapshot->flows = malloc(sizeof(*snapshot->flows));
    if (!snapshot->flows)
        return false;
    snapshot->flow_count = 1;
    *snapshot->flows = (struct flow_record){
        .key.kind = is_infiniband(global) ? FLOW_INFINIBAND : FLOW_IPV4, .sent_packets = 1};
    return true;
}

static bool dress_up(struct replay_result *result, const struct inputs *inputs)
{
    struct snapshot *snapshot = result->snapshot;
    const struct switch_params *params = snapshot->params;

    for (unsigned reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        snapshot->drops[reason] = 1;
    for (uint32_t index = 0; index < snapshot->own_drop_count; index++)
        snapshot->own_drops[index].packets = 1;
    for (uint32_t path = 0; snapshot->paths && path < params->path_count; path++)
        snapshot->paths[path].packets = 1;
    add_events(result->log, is_infiniband(&params->global));
    if (is_infiniband(&params->global)) {
        result->senders = calloc(params->port_count, sizeof(*result->senders));
        if (!result->senders)
            return false;
        for (size_t index = 0; index < inputs->count; index++)
            result->senders[inputs->played[index].port].exists = true;
    }
    return add_telemetry(snapshot);
}

/* Gives every queue or lane of every port what the first has. */
static bool spread_over_queues(json_t *by_port, json_t *ports)
{
    json_t *model =
        json_incref(json_object_get(json_object_iter_value(json_object_iter(by_port)), "0"));
    bool is_spread = true;
    const char *name;
    json_t *port;

    json_object_foreach (model ? ports : NULL, name, port) {
        json_t *lanes = json_object_get(port, "vls");
        json_t *list = lanes ? lanes : json_object_get(port, "queues");
        json_t *queues = json_object();
        char number[UNIT_TEXT_BYTES];

        for (size_t index = 0; index < json_array_size(list); index++) {
            json_t *own = json_object_get(json_array_get(list, index), lanes ? "vl" : "queue");

            queues = build_set(queues, integer_format((uint64_t)json_integer_value(own), number),
                               json_incref(model));
        }
        is_spread &= json_object_set_new(by_port, name, queues) == 0;
    }
    json_decref(model);
    return is_spread;
}

static bool complete(json_t *example)
{
    json_t *ports = json_object_get(example, "ports");
    json_t *path = json_object_get(json_array_get(json_object_get(example, "flows"), 0), "path");
    const char *name;
    json_t *value;

    json_object_foreach (json_object_get(example, "drops"), name, value)
        json_integer_set(value, 0);
    json_object_foreach (path ? ports : NULL, name, value)
        if (json_object_set_new(path, name, json_integer(0)) != 0)
            return false;
    return spread_over_queues(json_object_get(example, "latency"), ports) &&
           spread_over_queues(json_object_get(example, "occupancy"), ports);
}

static json_t *with_keys(json_t *list, json_t *object)
{
    const char *name;
    json_t *unused;

    json_object_foreach (object, name, unused)
        list = build_append(list, build_text(name));
    return list;
}

static json_t *words_json(json_t *example)
{
    json_t *ports = with_keys(json_array(), json_object_get(example, "ports"));
    json_t *reasons = with_keys(json_array(), json_object_get(example, "drops"));
    json_t *states = json_pack("[s, s]", "up", "unresolved");
    json_t *groups = json_array();
    json_t *severities = json_array();

    reasons = with_keys(reasons, json_object_get(example, "notices"));
    for (enum link_state state = LINK_DOWN; state <= LINK_ACTIVE; state++)
        states = build_append(states, build_text(link_state_name(state)));
    for (unsigned cause = DROP_NONE + 1; cause < EVENT_CAUSE_COUNT; cause++) {
        groups = build_append(groups, build_text(drop_group_name(cause_info(cause)->group)));
        severities =
            build_append(severities, build_text(drop_severity_name(cause_info(cause)->severity)));
    }
    return BUILD_OBJECT(VALUE("port", ports), VALUE("in_port", json_incref(ports)),
                        VALUE("out_port", json_incref(ports)), VALUE("reason", reasons),
                        VALUE("last_drop", json_incref(reasons)), VALUE("state", states),
                        VALUE("group", groups), VALUE("severity", severities),
                        VALUE("link", json_pack("[s, s, s]", "up", "down", "disabled")),
                        VALUE("acl", with_keys(json_array(), json_object_get(example, "acls"))));
}

bool results_shape(struct report_shape *shape, const struct plan *plan, const struct inputs *inputs,
                   struct error *error)
{
    static const char *const open_lists[] = {"events",     "flows",           "cells", "histograms",
                                             "latency_ns", "occupancy_bytes", NULL};
    struct replay_result idle;

    *shape = (struct report_shape){.open_lists = open_lists};
    if (!replay_idle(plan, VIEW_REPORT_PARTS, &idle, error))
        return false;
    if (dress_up(&idle, inputs))
        shape->example = results_report(&idle, inputs, error);
    replay_result_free(&idle);
    if (shape->example && complete(shape->example))
        shape->words = words_json(shape->example);
    return shape->words || FAIL_NO_MEMORY(error);
}

void results_shape_free(struct report_shape *shape)
{
    json_decref(shape->example);
    json_decref(shape->words);
}
