#include "tools/sim/fabric/results_json.h"

#include <inttypes.h>

#include "control/config/text.h"
#include "control/view/build.h"
#include "control/view/format.h"
#include "control/view/print.h"
#include "tools/sim/fabric/infiniband/managers.h"
#include "tools/sim/fabric/reduction/report.h"
#include "tools/sim/fabric/results_rows.h"

#define STATISTIC(spread, name) \
    VALUE(#name, (spread)->count ? real_json((spread)->name) : json_null())

static json_t *spread_json(const struct spread *spread)
{
    return BUILD_OBJECT(STATISTIC(spread, min), STATISTIC(spread, p1), STATISTIC(spread, p50),
                        STATISTIC(spread, mean), STATISTIC(spread, p99), STATISTIC(spread, max));
}

static json_t *latency_json(const struct histogram *latency_ps)
{
    static const struct {
        const char *name;
        uint32_t ppm;
    } quantiles[] = {{"p50", 500000}, {"p99", 990000}, {"p99_9", 999000}, {"max", PPM_CERTAIN}};
    bool is_empty = !histogram_count(latency_ps);
    json_t *latency = json_object();

    for (size_t index = 0; index < COUNT_OF(quantiles); index++) {
        uint64_t value_ps = histogram_quantile(latency_ps, quantiles[index].ppm);

        latency = build_set(latency, quantiles[index].name,
                            is_empty ? json_null() : json_real(ps_to_us(value_ps)));
    }
    return latency;
}

/* A list that the run fills has one element before it, for the shape. */
static json_t *series_json(const struct simulation *simulation, const struct traffic *traffic)
{
    json_t *series = json_array();

    if (!simulation->has_run)
        return build_append(series, json_real(0));

    double interval_ns = (double)network_interval_ps(simulation->network) / PS_PER_NS;

    for (uint32_t index = 0; index < traffic->series_count; index++)
        series =
            build_append(series, real_json((double)traffic->series_bytes[index] * 8 / interval_ns));
    return series;
}

static json_t *rounds_json(const struct simulation *simulation, const struct job_result *result)
{
    const struct job_outcome *outcome = result->outcome;
    json_t *times = simulation->has_run ? json_array() : build_append(json_array(), json_real(0));

    for (uint32_t round = 0; round < outcome->round_count && round < MAX_LISTED_ROUNDS; round++)
        times = build_append(times, json_real(ps_to_us(outcome->round_ps[round])));
    return BUILD_OBJECT(NUMBER("count", outcome->round_count),
                        VALUE("time_us", spread_json(&result->round_us)), VALUE("times_us", times));
}

static json_t *positive_json(double value)
{
    return value > 0 ? real_json(value) : json_null();
}

static json_t *pattern_json(const struct job_spec *spec, const struct job_result *result)
{
    if (spec->pattern == PATTERN_TRAINING)
        return BUILD_OBJECT(VALUE("step_us", positive_json(result->round_us.mean)));
    if (pattern_bus_factor(spec->pattern, result->host_count) > 0)
        return BUILD_OBJECT(
            VALUE("algorithm_gbytes_per_s", positive_json(result->algorithm_gbytes_per_s)),
            VALUE("bus_gbytes_per_s", positive_json(result->bus_gbytes_per_s)));
    return json_object();
}

static json_t *job_json(const struct simulation *simulation, uint32_t job)
{
    const struct job_spec *spec = &simulation->spec->jobs[job];
    const struct job_result *result = &simulation->job_results[job];
    const struct job_outcome *outcome = result->outcome;
    const struct queue_pair_counters *counters = &result->traffic->counters;
    json_t *head = BUILD_OBJECT(
        TEXT("pattern", pattern_name(spec->pattern)), COUNTER(result, host_count),
        FLAG("background", !spec->repeat), FLAG("completed", outcome->completed),
        MICROSECONDS("start_us", spec->start_ps),
        VALUE("completion_us", outcome->completed
                                   ? json_real(ps_to_us(outcome->end_ps - spec->start_ps))
                                   : json_null()),
        COUNTER(result, bytes));

    head = build_merge(head, pattern_json(spec, result));
    if (job_is_collective(spec))
        head = build_set(head, "host_sent_bytes", spread_json(&result->host_sent_bytes));
    return build_merge(
        build_merge(head, reduction_json(simulation, job)),
        BUILD_OBJECT(VALUE("rounds", rounds_json(simulation, result)), COUNTER(result, flow_count),
                     COUNTER(result, finished_flow_count), COUNTER(outcome, failed_flow_count),
                     VALUE("flow_gbps", spread_json(&result->flow_gbps)),
                     VALUE("flow_time_us", spread_json(&result->flow_time_us)),
                     VALUE("packet_latency_us", latency_json(&result->traffic->latency_ps)),
                     COUNTER(counters, sent_packets), COUNTER(counters, placed_packets),
                     COUNTER(counters, reordered_packets), COUNTER(counters, max_reorder_packets),
                     COUNTER(counters, resent_packets), COUNTER(counters, duplicate_packets),
                     COUNTER(counters, discarded_packets), COUNTER(counters, naks),
                     COUNTER(counters, timeouts), COUNTER(counters, cnps),
                     VALUE("series_gbps", series_json(simulation, result->traffic)),
                     VALUE("flows", json_array())));
}

/* `counts` may be NULL. */
static json_t *drops_json(const uint64_t *counts, bool has_zeros)
{
    json_t *drops = json_object();

    for (enum drop_reason reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++) {
        uint64_t count = counts ? counts[reason] : 0;

        if (count || has_zeros)
            drops =
                build_set(drops, drop_reason_info(reason)->name, json_integer((json_int_t)count));
    }
    return drops;
}

static json_t *switches_json(const struct simulation *simulation, bool has_zeros)
{
    const struct topology *topology = simulation->topology;
    json_t *switches = json_object();
    json_t *no_drops = drops_json(NULL, has_zeros);

    for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
        const struct switch_result *result = &simulation->switches[node - topology->host_count];
        char label[NODE_LABEL_BYTES];
        json_t *row =
            BUILD_OBJECT(VALUE("packets", packets_json(&result->totals)),
                         VALUE("drops", result->drops ? drops_json(result->drops, has_zeros)
                                                      : json_incref(no_drops)),
                         COUNTER(result, pfc_sent), COUNTER(result, pfc_received),
                         COUNTER(result, ecn_marked), COUNTER(result, watchdog_storms),
                         COUNTER(result, peak_queue_bytes), COUNTER(result, peak_pool_bytes));

        if (simulation->spec->mode == MODE_INFINIBAND)
            row = build_merge(
                row, BUILD_OBJECT(NUMBER("lid", network_lid(simulation->network, node,
                                                            topology->nodes[node].plane)),
                                  NUMBER("fecn_marked", result->ecn_marked),
                                  COUNTER(result, credit_wait_ns), COUNTER(result, credit_updates),
                                  COUNTER(result, vl_stalls)));
        switches = build_set(switches, topology_label(topology, node, label), row);
    }
    json_decref(no_drops);
    return switches;
}

static json_t *step_json(const struct simulation *simulation, const struct deadlock_step *step)
{
    const struct topology *topology = simulation->topology;
    const struct link_end *end = &topology->ends[step->end];

    return BUILD_OBJECT(VALUE("switch", label_json(topology, end->node)),
                        VALUE("port", port_name_json(simulation, step->end)), COUNTER(step, queue),
                        COUNTER(step, queued_bytes),
                        VALUE("paused_by", label_json(topology, topology->ends[end->peer].node)));
}

static json_t *deadlock_json(const struct simulation *simulation)
{
    const struct network_outcome *outcome = &simulation->outcome;

    if (simulation->has_run && !outcome->cycle_length)
        return json_null();

    json_t *cycle = json_array();

    if (!simulation->has_run)
        cycle = build_append(cycle, step_json(simulation, &(struct deadlock_step){0}));
    for (uint32_t step = 0; step < outcome->cycle_length; step++)
        cycle = build_append(cycle, step_json(simulation, &outcome->cycle[step]));
    return BUILD_OBJECT(MICROSECONDS("at_us", outcome->deadlock_ps), VALUE("cycle", cycle));
}

static json_t *report_json(const struct simulation *simulation, bool has_zeros, struct error *error)
{
    const struct network_outcome *outcome = &simulation->outcome;
    const struct fabric_spec *spec = simulation->spec;
    json_t *jobs = json_object();

    for (uint32_t job = 0; job < spec->job_count; job++)
        jobs = build_set(jobs, spec->jobs[job].name, job_json(simulation, job));

    json_t *report = BUILD_OBJECT(
        NUMBER("version", VIEW_JSON_VERSION), TEXT("end", ending_name(simulation->ending)),
        MICROSECONDS("end_us", outcome->end_ps), COUNTER(spec, seed), COUNTER(outcome, packet_hops),
        VALUE("packets", BUILD_OBJECT(NUMBER("sent", outcome->sent_packets),
                                      NUMBER("received", outcome->received_packets),
                                      NUMBER("dropped", outcome->dropped_packets),
                                      NUMBER("in_network", outcome->in_network_packets))),
        VALUE("drops", drops_json(outcome->drops, has_zeros)),
        VALUE("deadlock", deadlock_json(simulation)),
        MICROSECONDS("interval_us", network_interval_ps(simulation->network)), VALUE("jobs", jobs),
        VALUE("switches", switches_json(simulation, has_zeros)), VALUE("hosts", json_array()),
        VALUE("links", json_array()));
    const struct managers *managers = routing_managers(network_routing(simulation->network));

    if (managers)
        report = build_set(report, "subnets", managers_report(managers));
    if (!report)
        FAIL_NO_MEMORY(error);
    return report;
}

json_t *results_json(const struct simulation *simulation, struct error *error)
{
    return report_json(simulation, false, error);
}

/* Lists are asked for in the order of the report, so the job only moves on. */
struct rows {
    const struct simulation *simulation;
    const json_t *hosts;
    const json_t *links;
    const json_t *jobs;
    const json_t *flows; /* of `job`, or NULL after the last */
    uint32_t job;
};

static void turn_to_job(struct rows *rows, uint32_t job)
{
    const struct fabric_spec *spec = rows->simulation->spec;

    rows->job = job;
    rows->flows = job < spec->job_count
                      ? json_object_get(json_object_get(rows->jobs, spec->jobs[job].name), "flows")
                      : NULL;
}

static struct rows rows_of(const struct simulation *simulation, const json_t *report)
{
    struct rows rows = {simulation, json_object_get(report, "hosts"),
                        json_object_get(report, "links"), .jobs = json_object_get(report, "jobs")};

    turn_to_job(&rows, 0);
    return rows;
}

/* Each round of a list has all its flows, in order. */
static json_t *numbered_flow_json(const struct rows *rows, const struct job_flow *flow,
                                  size_t index)
{
    const struct flow_list *list = &rows->simulation->spec->jobs[rows->job].flows;

    return list->count ? build_set(flow_json(flow), "number",
                                   json_integer(list->items[index % list->count].number))
                       : flow_json(flow);
}

static json_t *next_flow(struct rows *rows, size_t *cursor)
{
    const struct job_outcome *outcome = rows->simulation->job_results[rows->job].outcome;

    if (!rows->simulation->has_run && (*cursor)++ == 0)
        return numbered_flow_json(rows, &(struct job_flow){0}, 0);
    while (*cursor < outcome->flow_count && rows->simulation->has_run) {
        const struct job_flow *flow = &outcome->flows[(*cursor)++];

        if (flow->state != FLOW_UNUSED)
            return numbered_flow_json(rows, flow, *cursor - 1);
    }
    turn_to_job(rows, rows->job + 1);
    return json_null();
}

static json_t *next_row(void *context, const json_t *list, size_t *cursor)
{
    struct rows *rows = context;
    const struct topology *topology = rows->simulation->topology;

    if (list == rows->flows)
        return next_flow(rows, cursor);
    if (list == rows->hosts && *cursor < topology->host_count)
        return host_json(rows->simulation, (uint32_t)(*cursor)++);
    while (list == rows->links && *cursor < topology->end_count) {
        uint32_t end = (uint32_t)(*cursor)++;

        if (end < topology->ends[end].peer)
            return link_json(rows->simulation, end);
    }
    return json_null();
}

bool results_print_json(const struct simulation *simulation, FILE *out, struct error *error)
{
    json_t *report = results_json(simulation, error);

    if (!report)
        return false;

    struct rows rows = rows_of(simulation, report);
    bool printed =
        view_print_filled_json(report, &(struct list_filler){&rows, next_row}, out, error);

    json_decref(report);
    return printed;
}

static bool fill(struct rows *rows, const json_t *list, struct error *error)
{
    for (size_t cursor = 0;;) {
        json_t *row = next_row(rows, list, &cursor);

        if (json_is_null(row))
            return true;
        if (json_array_append_new((json_t *)list, row) != 0)
            return FAIL_NO_MEMORY(error);
    }
}

static bool check_row_count(const struct simulation *simulation, unsigned parts,
                            struct error *error)
{
    uint64_t count = 0;

    for (uint32_t job = 0; job < simulation->spec->job_count; job++)
        count += simulation->job_results[job].outcome->flow_count;
    count *= (parts & REPORT_FLOWS) != 0;
    count += parts & REPORT_HOSTS ? simulation->topology->host_count : 0;
    count += parts & REPORT_LINKS ? simulation->topology->end_count / 2 : 0;
    return count <= MAX_JUDGED_ROWS ||
           REFUSE(error,
                  "the expectations go through %" PRIu64 " flows, hosts or links, and the most is "
                  "%u; check a job's flow_gbps or flow_time_us instead",
                  count, MAX_JUDGED_ROWS);
}

unsigned results_parts_for_gate(const struct gate *gate)
{
    return REPORT_ZERO_DROPS | (gate_mentions(gate, "flows") ? REPORT_FLOWS : 0) |
           (gate_mentions(gate, "hosts") ? REPORT_HOSTS : 0) |
           (gate_mentions(gate, "links") ? REPORT_LINKS : 0);
}

json_t *results_json_with(const struct simulation *simulation, unsigned parts, struct error *error)
{
    json_t *report = check_row_count(simulation, parts, error)
                         ? report_json(simulation, parts & REPORT_ZERO_DROPS, error)
                         : NULL;

    if (!report)
        return NULL;

    struct rows rows = rows_of(simulation, report);
    bool filled = (!(parts & REPORT_HOSTS) || fill(&rows, rows.hosts, error)) &&
                  (!(parts & REPORT_LINKS) || fill(&rows, rows.links, error));

    for (bool wanted = parts & REPORT_FLOWS; wanted && filled && rows.flows;)
        filled = fill(&rows, rows.flows, error);
    if (filled)
        return report;
    json_decref(report);
    return NULL;
}

bool results_json_shape(struct report_shape *shape, const struct simulation *simulation,
                        unsigned parts, struct error *error)
{
    static const char *const open_lists[] = {"flows",   "cycle", "series_gbps", "times_us",
                                             "history", "trees", NULL};
    json_t *endings = json_array();

    for (enum ending ending = 0; ending < ENDING_COUNT; ending++)
        endings = build_append(endings, build_text(ending_name(ending)));
    *shape = (struct report_shape){results_json_with(simulation, parts, error),
                                   BUILD_OBJECT(VALUE("end", endings)), open_lists};
    return shape->example && (shape->words || FAIL_NO_MEMORY(error));
}
