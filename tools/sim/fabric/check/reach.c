/* Counts the pairs of hosts whose packets may not arrive, by where and why their way ends. */
#include <stdlib.h>

#include "tools/sim/fabric/check/check.h"
#include "tools/sim/fabric/infiniband/subnets.h"

#define NO_PORT_NUMBER (-1)

struct fault {
    const char *reason;
    uint32_t node;
    int port;
};

struct tracer {
    const struct topology *topology;
    struct paths paths;
    json_t *rows;
    json_t *by_fault;
    struct error *error;

    uint32_t *failed_hosts; /* by switch: 1 more than the last destination that it cannot reach */
    uint32_t *places;       /* by switch: where it was in `way` when last it was there */
    uint32_t *way;
    uint32_t length;
};

static const char *why_closed(const struct topology *topology, uint32_t end)
{
    return topology->ends[end].up ? "port_not_active" : "link_down";
}

/* The pipeline's table has no entry wherever a manager's has no port with a link for data. */
static struct fault missing_route(const struct tracer *tracer, uint32_t node)
{
    const struct plane_routes *routes = tracer->paths.routes;

    if (!routes->subnets)
        return (struct fault){"no_route", node, NO_PORT_NUMBER};

    const struct managed_node *managed =
        subnets_node_at(routes->subnets, tracer->topology, tracer->topology->nodes[node].first_end);
    uint8_t port = node_route(managed, (uint16_t)tracer->paths.destination->address);

    if (port == NO_ROUTE)
        return (struct fault){"no_route", node, NO_PORT_NUMBER};
    if (port <= managed->port_count && managed->ports[port].has_carrier)
        return (struct fault){"wrong_node", node, port};
    return (struct fault){"no_cable", node, port};
}

/* A loop is known by its first switch, wherever a way enters it. */
static struct fault loop_from(const struct tracer *tracer, uint32_t place)
{
    uint32_t least = tracer->way[place];

    for (; place < tracer->length; place++)
        least = RTE_MIN(least, tracer->way[place]);
    return (struct fault){"forwarding_loop", tracer->paths.first_switch + least,
                          tracer->topology->ends[tracer->paths.visits[least].fault_end].number};
}

/* Leaves the switches that it passes in `way`; in a loop, the last of them for the second time. */
static struct fault trace(struct tracer *tracer, uint32_t at)
{
    const struct paths *paths = &tracer->paths;
    const struct link_end *ends = tracer->topology->ends;

    for (tracer->length = 0;; at = paths_switch_after(paths, paths->visits[at].fault_end)) {
        const struct visit *visit = &paths->visits[at];
        uint32_t place = tracer->places[at], node = paths->first_switch + at;
        bool has_been_here = place < tracer->length && tracer->way[place] == at;

        tracer->places[at] = tracer->length;
        tracer->way[tracer->length++] = at;
        if (has_been_here)
            return loop_from(tracer, place);
        if (!visit->hop_count)
            return missing_route(tracer, node);
        if (visit->fault_end == NO_END)
            return (struct fault){why_closed(tracer->topology, paths_end_of(paths, at, 0)), node,
                                  ends[paths_end_of(paths, at, 0)].number};
        if (paths_switch_after(paths, visit->fault_end) == NO_NODE)
            return (struct fault){"wrong_node", node, ends[visit->fault_end].number};
    }
}

static json_t *row_json(const struct tracer *tracer, struct fault fault, uint32_t source,
                        struct destination destination)
{
    const struct topology *topology = tracer->topology;
    bool has_lid = tracer->paths.routes->subnets && destination.address;
    json_t *path = json_array();

    for (uint32_t place = 0; place < tracer->length; place++)
        path = build_append(
            path, build_text(LABEL_OF(topology, tracer->paths.first_switch + tracer->way[place])));
    return BUILD_OBJECT(
        NUMBER("plane", tracer->paths.routes->plane), TEXT("reason", fault.reason),
        TEXT("node", LABEL_OF(topology, fault.node)),
        VALUE("port", fault.port == NO_PORT_NUMBER ? json_null() : json_integer(fault.port)),
        NUMBER("pair_count", 0), TEXT("source", topology->nodes[source].name),
        TEXT("destination", topology->nodes[destination.host].name),
        VALUE("lid", has_lid ? json_integer(destination.address) : json_null()),
        VALUE("path", path));
}

static bool count_pairs(struct tracer *tracer, struct fault fault, uint64_t count, uint32_t source,
                        struct destination destination)
{
    char key[NODE_LABEL_BYTES];

    snprintf(key, sizeof(key), "%s %u %d", fault.reason, fault.node, fault.port);

    json_t *row = json_object_get(tracer->by_fault, key);

    if (!row && (!add_row(tracer->rows, row = row_json(tracer, fault, source, destination),
                          tracer->error) ||
                 json_object_set(tracer->by_fault, key, row) != 0))
        return FAIL_NO_MEMORY(tracer->error);

    json_t *sum = json_object_get(row, "pair_count");

    json_integer_set(sum, json_integer_value(sum) + (json_int_t)count);
    return true;
}

/* A host with a closed link has all its own pairs, and those from the hosts with open ones. */
static bool count_closed_hosts(struct tracer *tracer)
{
    const struct plane_routes *routes = tracer->paths.routes;
    const struct topology *topology = tracer->topology;
    uint32_t open_count = 0;
    bool ok = true;

    for (uint32_t host = 0; host < topology->host_count; host++)
        open_count += routes->is_open[host_end(routes, host)];
    for (uint32_t host = 0; ok && topology->host_count > 1 && host < topology->host_count; host++) {
        uint32_t end = host_end(routes, host);
        struct fault fault = {why_closed(topology, end), host, topology->ends[end].number};

        ok = routes->is_open[end] ||
             count_pairs(tracer, fault, topology->host_count - 1 + open_count, host,
                         (struct destination){.host = !host});
    }
    return ok;
}

static bool count_to_destination(struct tracer *tracer)
{
    const struct paths *paths = &tracer->paths;
    struct destination destination = *paths->destination;
    uint32_t leaf = paths_switch_after(paths, host_end(paths->routes, destination.host));

    for (uint32_t at = 0; at < tracer->topology->plane_switch_count; at++) {
        const struct visit *visit = &paths->visits[at];
        uint32_t senders = visit->host_count - (at == leaf);

        if (!senders || visit->source == NO_NODE || !visit->can_fail ||
            tracer->failed_hosts[at] == destination.host + 1)
            continue;
        tracer->failed_hosts[at] = destination.host + 1;
        if (!count_pairs(tracer, trace(tracer, at), senders, paths_sender_at(paths, at),
                         destination))
            return false;
    }
    return true;
}

bool check_reach(const struct plane_routes *routes, json_t *rows, struct error *error)
{
    size_t room = routes->topology->plane_switch_count + 1;
    uint32_t *numbers = calloc(3 * room, sizeof(*numbers));

    if (!numbers)
        return FAIL_NO_MEMORY(error);

    struct tracer tracer = {
        .topology = routes->topology,
        .rows = rows,
        .by_fault = json_object(),
        .error = error,
        .failed_hosts = numbers,
        .places = numbers + room,
        .way = numbers + 2 * room,
    };
    bool ok = paths_open(&tracer.paths, routes, error) && count_closed_hosts(&tracer);

    while (ok && paths_advance(&tracer.paths))
        ok = count_to_destination(&tracer);
    paths_close(&tracer.paths);
    json_decref(tracer.by_fault);
    free(numbers);
    return ok;
}
