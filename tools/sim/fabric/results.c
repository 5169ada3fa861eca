#include "tools/sim/fabric/results.h"

#include <stdlib.h>

#include "control/view/format.h"

static int compare_doubles(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;

    return (a > b) - (a < b);
}

/* The least value that so many in a hundred do not pass. */
static double percentile(const double *sorted, uint32_t count, unsigned percent)
{
    return sorted[((uint64_t)count * percent + 99) / 100 - 1];
}

static struct spread spread_of(double *values, uint32_t count)
{
    double sum = 0;

    if (!count)
        return (struct spread){0};
    qsort(values, count, sizeof(*values), compare_doubles);
    for (uint32_t index = 0; index < count; index++)
        sum += values[index];
    return (struct spread){
        .count = count,
        .min = values[0],
        .p1 = percentile(values, count, 1),
        .p50 = percentile(values, count, 50),
        .p99 = percentile(values, count, 99),
        .max = values[count - 1],
        .mean = sum / count,
    };
}

static void collect_flows(struct job_result *result, const struct job_spec *spec, double *values)
{
    const struct job_flow *flows = result->outcome->flows;
    /* Those that the end of the run cut short may only just have begun. */
    bool skips_open = (spec->pattern == PATTERN_POISSON || spec->pattern == PATTERN_LIST) &&
                      result->outcome->completed;
    uint32_t count = 0;

    for (uint32_t index = 0; index < result->outcome->flow_count; index++) {
        result->flow_count += flows[index].state != FLOW_UNUSED;
        result->bytes += flows[index].bytes;
        if (flows[index].busy_ps && !(skips_open && flows[index].state == FLOW_OPEN))
            values[count++] =
                (double)flows[index].bytes * 8 * PS_PER_NS / (double)flows[index].busy_ps;
    }
    result->flow_gbps = spread_of(values, count);
    for (uint32_t index = 0; index < result->outcome->flow_count; index++)
        if (flows[index].state == FLOW_FINISHED)
            values[result->finished_flow_count++] = ps_to_us(flows[index].busy_ps);
    result->flow_time_us = spread_of(values, result->finished_flow_count);
}

/* A collective's flows are in the order of their sources' ranks. */
static void collect_senders(struct job_result *result, const struct job_spec *spec, double *values)
{
    const struct job_outcome *outcome = result->outcome;

    for (uint32_t rank = 0, flow = 0; rank < result->host_count; rank++) {
        uint32_t host = spec->hosts ? spec->hosts[rank] : rank;

        values[rank] = outcome->reduction ? (double)outcome->reduction->sent_bytes[rank] : 0;
        for (; flow < outcome->flow_count && outcome->flows[flow].source == host; flow++)
            values[rank] += (double)outcome->flows[flow].bytes;
    }
    result->host_sent_bytes = spread_of(values, result->host_count);
    result->bytes += outcome->reduction ? outcome->reduction->received_bytes : 0;
}

static bool collect_job(struct job_result *result, const struct job_spec *spec, struct error *error)
{
    const struct job_outcome *outcome = result->outcome;
    double *values = calloc((size_t)outcome->flow_count + outcome->round_count + result->host_count,
                            sizeof(*values));
    double bus_factor = pattern_bus_factor(spec->pattern, result->host_count);

    if (!values)
        return FAIL_NO_MEMORY(error);
    collect_flows(result, spec, values);
    if (job_is_collective(spec))
        collect_senders(result, spec, values);
    for (uint32_t round = 0; round < outcome->round_count; round++)
        values[round] = ps_to_us(outcome->round_ps[round]);
    result->round_us = spread_of(values, outcome->round_count);
    free(values);
    if (bus_factor > 0 && result->round_us.mean > 0) {
        result->algorithm_gbytes_per_s = (double)spec->size_bytes / result->round_us.mean / 1000;
        result->bus_gbytes_per_s = result->algorithm_gbytes_per_s * bus_factor;
    }
    return true;
}

static void raise_to(uint64_t *most, uint64_t value)
{
    if (value > *most)
        *most = value;
}

static void collect_port(struct switch_result *result, struct end_result *end,
                         const struct global_params *global, const struct port_snapshot *port)
{
    end->tx_packets = port->counters.tx_packets;
    end->dropped = port->counters.tx_dropped;
    end->ecn_marked = port->counters.ecn_marked;
    end->pfc_sent = port->counters.pfc_sent;
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        raise_to(&end->paused_ns, port->priorities[priority].counters.paused_ns);
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++) {
        raise_to(&end->peak_queue_bytes, amount_bytes(global, port->queues[queue].quota.peak));
        result->watchdog_storms += port->queues[queue].counters.storms;
    }
    result->pfc_sent += port->counters.pfc_sent;
    result->pfc_received += port->counters.pfc_received;
    result->ecn_marked += port->counters.ecn_marked;
    raise_to(&result->peak_queue_bytes, end->peak_queue_bytes);
}

static void collect_link(struct switch_result *result, struct end_result *end,
                         const struct link_snapshot *link)
{
    for (unsigned lane = 0; lane < LANE_COUNT; lane++) {
        raise_to(&end->peak_queue_bytes,
                 (uint64_t)link->lanes[lane].peak_queued_blocks * BLOCK_BYTES);
        raise_to(&end->paused_ns, link->lanes[lane].starved_ns);
        result->vl_stalls += link->lanes[lane].counters.stalls;
    }
    end->credit_wait_ns = link->xmit_wait_ns;
    result->credit_wait_ns += link->xmit_wait_ns;
    result->credit_updates += link->counters.xmit_flow_packets;
    raise_to(&result->peak_queue_bytes, end->peak_queue_bytes);
}

static bool collect_switch(struct simulation *simulation, uint32_t index, struct error *error)
{
    const struct node *node = &simulation->topology->nodes[index];
    struct switch_result *result = &simulation->switches[index - simulation->topology->host_count];
    struct snapshot *snapshot = pipeline_snapshot(network_switch(simulation->network, index), 0);

    if (!snapshot)
        return FAIL_NO_MEMORY(error);

    const struct global_params *global = &snapshot->params->global;

    result->totals = snapshot->totals;
    for (unsigned port = 0; port < node->port_count; port++)
        collect_port(result, &simulation->ends[node->first_end + port], global,
                     &snapshot->ports[port]);
    for (unsigned port = 0; snapshot->links && port < node->port_count; port++)
        collect_link(result, &simulation->ends[node->first_end + port], &snapshot->links[port]);
    for (unsigned pool = 0; pool < global->pool_count; pool++)
        raise_to(&result->peak_pool_bytes, amount_bytes(global, snapshot->pools[pool].peak));
    if (result->totals.dropped)
        result->drops = malloc(sizeof(snapshot->drops));
    if (result->drops)
        memcpy(result->drops, snapshot->drops, sizeof(snapshot->drops));
    snapshot_free(snapshot);
    return result->drops || !result->totals.dropped || FAIL_NO_MEMORY(error);
}

static void collect_host(struct simulation *simulation, uint32_t host)
{
    const struct node *node = &simulation->topology->nodes[host];

    for (unsigned plane = 0; plane < node->port_count; plane++) {
        struct nic_port_counters counters = network_host_counters(simulation->network, host, plane);
        struct end_result *end = &simulation->ends[node->first_end + plane];

        end->tx_packets = counters.tx_packets;
        end->paused_ns = counters.paused_ns + counters.credit_wait_ns;
        end->credit_wait_ns = counters.credit_wait_ns;
    }
}

bool results_collect(struct simulation *simulation, struct error *error)
{
    const struct topology *topology = simulation->topology;

    for (uint32_t end = 0; end < topology->end_count; end++)
        simulation->ends[end].busy_ps = network_busy_ps(simulation->network, end);
    for (uint32_t end = 0; simulation->spec->mode == MODE_INFINIBAND && end < topology->end_count;
         end++) {
        struct link_counters counters = network_link_counters(simulation->network, end);

        simulation->ends[end].credit_updates = counters.xmit_flow_packets;
        simulation->ends[topology->ends[end].peer].symbol_errors = counters.symbol_errors;
    }
    for (uint32_t host = 0; host < topology->host_count; host++)
        collect_host(simulation, host);
    for (uint32_t node = topology->host_count; node < topology->node_count; node++)
        if (!collect_switch(simulation, node, error))
            return false;
    for (uint32_t job = 0; job < simulation->spec->job_count; job++)
        if (!collect_job(&simulation->job_results[job], &simulation->spec->jobs[job], error))
            return false;
    return true;
}
