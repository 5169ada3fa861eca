/* Brings a fabric to the time in question, with no job running, and makes the report. */
#include "tools/sim/fabric/check/check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "control/fabric/site/inventory.h"
#include "control/view/view.h"
#include "pipeline/packet/noise.h"
#include "tools/sim/fabric/check/routes.h"
#include "tools/sim/fabric/infiniband/managers.h"
#include "tools/sim/fabric/routing_state.h"

static bool apply_event(struct checked_fabric *fabric, const struct event_spec *event,
                        struct error *error)
{
    struct link_end *all = fabric->topology->ends;
    uint32_t count;
    uint32_t *ends =
        topology_choose_links(fabric->topology, &event->links, fabric->spec->seed, &count, error);

    if (!ends) {
        error_prepend(error, "%s: [event %s]: ", event->place, event->name);
        return false;
    }
    for (uint32_t index = 0; index < count; index++) {
        struct link_end *end = &all[ends[index]], *peer = &all[end->peer];

        if (event->action == EVENT_SPEED)
            end->speed_bps = peer->speed_bps = link_speed_after(event, end);
        else if (event->action == EVENT_ERRORS)
            fabric->injected_rates[ends[index]] = fabric->injected_rates[end->peer] =
                (double)event->error_rate / (double)ERROR_RATE_BITS;
        else
            end->up = peer->up = event->action == EVENT_UP;
    }
    free(ends);
    return true;
}

/* Step by step, since the routes that a manager makes depend on those that it made before. */
static bool advance(struct checked_fabric *fabric, uint64_t at_ps, struct error *error)
{
    const struct fabric_spec *spec = fabric->spec;
    uint32_t next = 0;

    for (uint64_t now_ps = 0; now_ps <= at_ps;) {
        for (; next < spec->event_count && spec->events[next].at_ps <= now_ps; next++)
            if (!apply_event(fabric, &spec->events[next], error))
                return false;
        routing_set_time(fabric->routing, now_ps);
        if (!routing_converge(fabric->routing, error))
            return false;
        now_ps = routing_next_ps(fabric->routing);
        if (next < spec->event_count && spec->events[next].at_ps < now_ps)
            now_ps = spec->events[next].at_ps;
    }
    return true;
}

/*
 * Those on which a full buffer stops the sender. Every port of a fabric maps service levels or
 * priorities alike, and routes do not depend on them, so all these lanes have one graph.
 */
static json_t *lanes_json(const struct checked_fabric *fabric)
{
    const struct topology *topology = fabric->topology;
    const struct switch_params *kind = routing_kind_of(fabric->routing, topology->host_count);
    const struct subnets *subnets = routing_subnets(fabric->routing);
    uint32_t lanes = subnets ? 0 : port_lossless_priorities(&kind->global, kind->ports);
    json_t *list = json_array();

    for (uint32_t host = 0; subnets && host < topology->host_count; host++) {
        const struct managed_port *port =
            subnets_port_at(subnets, topology, topology->nodes[host].first_end);

        for (unsigned level = 0; port->state == LINK_ACTIVE && level < SERVICE_LEVEL_COUNT; level++)
            if (port->lane_of_level[level] < port->lane_count)
                lanes |= 1U << port->lane_of_level[level];
    }
    FOR_EACH_BIT (lane, lanes)
        list = build_append(list, json_integer(lane));
    return list;
}

static json_t *engine_json(const struct checked_fabric *fabric)
{
    const struct managers *managers = routing_managers(fabric->routing);

    if (!managers)
        return json_string("shortest-paths");

    json_t *planes = managers_report(managers);
    json_t *engine = json_incref(json_object_get(json_array_get(planes, 0), "routing"));

    json_decref(planes);
    return engine;
}

static json_t *node_json(const struct checked_fabric *fabric, uint32_t node)
{
    const struct topology *topology = fabric->topology;
    const struct inventory *site = topology->inventory;
    const struct subnets *subnets = routing_subnets(fabric->routing);
    const struct managed_node *managed =
        subnets ? subnets_node_at(subnets, topology, topology->nodes[node].first_end) : NULL;
    const struct site_port *port = site ? site_port_at(site, site->members[node].end) : NULL;
    uint64_t guid = port ? port->guid.value : managed ? node_port_guid(managed) : 0;

    return BUILD_OBJECT(
        TEXT("name", LABEL_OF(topology, node)),
        VALUE("host", node < topology->host_count ? json_integer(node) : json_null()),
        VALUE("guid", guid ? json_sprintf("0x%016" PRIx64, guid) : json_null()),
        VALUE("lid", managed ? json_integer(managed->address.lid) : json_null()),
        TEXT("description",
             site ? site_node_at(site, site->members[node].end)->description : NULL));
}

static json_t *start_report(const struct checked_fabric *fabric, uint64_t at_ps)
{
    const struct topology *topology = fabric->topology;
    const struct fabric_spec *spec = fabric->spec;
    json_t *nodes = json_array();
    uint32_t later_count = 0;

    for (uint32_t node = 0; node < topology->node_count; node++)
        nodes = build_append(nodes, node_json(fabric, node));
    for (uint32_t event = 0; event < spec->event_count; event++)
        later_count += spec->events[event].at_ps > at_ps;
    return BUILD_OBJECT(
        NUMBER("version", VIEW_JSON_VERSION), TEXT("mode", mode_name(spec->mode)),
        VALUE("at_us", json_real((double)at_ps / PS_PER_US)),
        NUMBER("later_event_count", later_count), COUNTER(topology, host_count),
        NUMBER("switch_count", topology->node_count - topology->host_count),
        NUMBER("link_count", topology->end_count / 2), COUNTER(topology, plane_count),
        VALUE("routing", engine_json(fabric)), VALUE("lanes", lanes_json(fabric)),
        NUMBER("pair_count",
               (uint64_t)topology->plane_count * topology->host_count * (topology->host_count - 1)),
        NUMBER("unreachable_pair_count", 0), NUMBER("finding_count", 0),
        FLAG("has_measured_rates", spec->error_rates_path), VALUE("credit_loops", json_array()),
        VALUE("unreachable", json_array()), VALUE("slow_links", json_array()),
        VALUE("error_rates", json_array()), VALUE("nodes", nodes));
}

static bool check_plane(struct checked_fabric *fabric, uint32_t plane, json_t *report,
                        struct error *error)
{
    struct plane_routes routes;
    bool ok = plane_routes_make(&routes, fabric->routing, plane, error) &&
              (!json_array_size(json_object_get(report, "lanes")) ||
               check_credit_loops(&routes, json_object_get(report, "credit_loops"), error)) &&
              check_reach(&routes, json_object_get(report, "unreachable"), error);

    plane_routes_free(&routes);
    return ok;
}

static void add_up(json_t *report)
{
    size_t findings = json_array_size(json_object_get(report, "credit_loops")) +
                      json_array_size(json_object_get(report, "unreachable")) +
                      json_array_size(json_object_get(report, "slow_links"));
    json_int_t pairs = 0;
    const json_t *row;
    size_t index;

    json_array_foreach (json_object_get(report, "unreachable"), index, row)
        pairs += json_integer_value(json_object_get(row, "pair_count"));
    json_array_foreach (json_object_get(report, "error_rates"), index, row)
        findings += json_real_value(json_object_get(row, "bit_error_rate")) > BAD_ERROR_RATE;
    json_integer_set(json_object_get(report, "unreachable_pair_count"), pairs);
    json_integer_set(json_object_get(report, "finding_count"), (json_int_t)findings);
}

json_t *check_fabric(const struct fabric_spec *spec, uint64_t at_ps,
                     const struct warning_sink *warnings, struct error *error)
{
    struct checked_fabric fabric = {spec, .topology = topology_build(spec, error)};
    json_t *report = NULL;
    bool ok = fabric.topology &&
              (fabric.routing = routing_create(spec, fabric.topology, warnings, error)) &&
              ((fabric.injected_rates = calloc(fabric.topology->end_count, sizeof(double))) ||
               FAIL_NO_MEMORY(error)) &&
              advance(&fabric, at_ps, error) &&
              ((report = start_report(&fabric, at_ps)) || FAIL_NO_MEMORY(error)) &&
              check_error_rates(&fabric, json_object_get(report, "error_rates"), warnings, error) &&
              check_speeds(&fabric, json_object_get(report, "slow_links"), error);

    for (uint32_t plane = 0; ok && plane < fabric.topology->plane_count; plane++)
        ok = check_plane(&fabric, plane, report, error);
    free(fabric.injected_rates);
    routing_free(fabric.routing);
    topology_free(fabric.topology);
    if (ok) {
        add_up(report);
        return report;
    }
    json_decref(report);
    return NULL;
}
