#include "tools/sim/fabric/summary.h"

#include <inttypes.h>

#include "control/view/units.h"
#include "tools/sim/fabric/infiniband/managers.h"
#include "tools/sim/fabric/reduction/report.h"
#include "tools/sim/replay/summary_lines.h"

#define MAX_SHOWN_JOBS 16

/* Each lasts to the end of the block. */
#define TIME(ps) units_time(((ps) + PS_PER_NS / 2) / PS_PER_NS, (char[UNIT_TEXT_BYTES]){""})
#define TIME_US(us) TIME((uint64_t)((us)*PS_PER_US))
#define SIZE(bytes) units_bytes(bytes, (char[UNIT_TEXT_BYTES]){""})
#define NODE(topology, node) topology_label(topology, node, (char[NODE_LABEL_BYTES]){""})

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_job_heading(const struct job_spec *spec, const struct job_result *result,
                              FILE *out)
{
    const struct job_outcome *outcome = result->outcome;

    fprintf(out, "\nJob %s: %s%s", spec->name, pattern_name(spec->pattern),
            outcome->reduction ? " in the network" : "");
    if (result->flow_count || !outcome->reduction)
        fprintf(out, ", %u flow%s", result->flow_count, plural(result->flow_count));
    fprintf(out, ", %s delivered", SIZE(result->bytes));
    if (outcome->completed)
        fprintf(out, " in %s%s\n", TIME(outcome->end_ps - spec->start_ps),
                spec->repeat ? "" : ", in the background");
    else if (outcome->reduction && !result->flow_count)
        fputs("; NOT FINISHED\n", out);
    else
        fprintf(out, "; NOT FINISHED, with %u flow%s finished and %u failed\n",
                result->finished_flow_count, plural(result->finished_flow_count),
                outcome->failed_flow_count);
}

static void print_transport(const struct queue_pair_counters *counters, enum mode mode, FILE *out)
{
    if (counters->reordered_packets)
        fprintf(out, JOB_LABEL "%.3g%% of packets, at most %" PRIu64 " ahead\n", "Reordered",
                100.0 * (double)counters->reordered_packets / (double)counters->placed_packets,
                counters->max_reorder_packets);
    if (counters->resent_packets || counters->naks || counters->timeouts)
        fprintf(
            out,
            JOB_LABEL "%" PRIu64 " packet%s, after %" PRIu64 " NAK%s and %" PRIu64 " timeout%s\n",
            "Resent", counters->resent_packets, plural(counters->resent_packets), counters->naks,
            plural(counters->naks), counters->timeouts, plural(counters->timeouts));
    if (counters->cnps)
        fprintf(out, JOB_LABEL "%" PRIu64 "\n", mode == MODE_ETHERNET ? "CNPs" : "BECNs",
                counters->cnps);
}

static void print_job(const struct job_spec *spec, const struct job_result *result, enum mode mode,
                      FILE *out)
{
    const struct histogram *latency_ps = &result->traffic->latency_ps;
    const struct spread *rates = &result->flow_gbps;
    const struct spread *times = &result->flow_time_us;
    const struct spread *rounds = &result->round_us;
    bool is_training = spec->pattern == PATTERN_TRAINING;

    print_job_heading(spec, result, out);
    if (result->bus_gbytes_per_s > 0)
        fprintf(out, JOB_LABEL "algorithm %.2f GB/s, bus %.2f GB/s\n", "Bandwidth",
                result->algorithm_gbytes_per_s, result->bus_gbytes_per_s);
    if (rounds->count > !is_training)
        fprintf(out, JOB_LABEL "%u, of %s on average and %s at most\n",
                is_training ? "Steps" : "Rounds", rounds->count, TIME_US(rounds->mean),
                TIME_US(rounds->max));
    if (result->host_sent_bytes.max > 0)
        fprintf(out, JOB_LABEL "sent %s on average, and %s at most\n", "Each host",
                SIZE((uint64_t)result->host_sent_bytes.mean),
                SIZE((uint64_t)result->host_sent_bytes.max));
    if (rates->count)
        fprintf(out, JOB_LABEL "slowest %.4g, median %.4g, fastest %.4g Gbit/s\n", "Flow rate",
                rates->min, rates->p50, rates->max);
    if (times->count)
        fprintf(out, JOB_LABEL "median %s, p99 %s, longest %s\n", "Flow time", TIME_US(times->p50),
                TIME_US(times->p99), TIME_US(times->max));
    if (latency_ps->max)
        fprintf(out, JOB_LABEL "median %s, p99 %s, longest %s\n", "Latency",
                TIME(histogram_quantile(latency_ps, 500000)),
                TIME(histogram_quantile(latency_ps, 990000)), TIME(latency_ps->max));
    print_transport(&result->traffic->counters, mode, out);
}

static void print_drops(const struct network_outcome *outcome, FILE *out)
{
    const char *separator = ": ";

    fprintf(out, LABEL "%" PRIu64 " frame%s", "Dropped", outcome->dropped_packets,
            plural(outcome->dropped_packets));
    for (enum drop_reason reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++) {
        if (!outcome->drops[reason])
            continue;
        fprintf(out, "%s%" PRIu64 " %s", separator, outcome->drops[reason],
                drop_reason_info(reason)->name);
        separator = ", ";
    }
    fputc('\n', out);
}

/* Of one field of every end's result. */
struct tally {
    uint64_t sum;
    uint64_t most;
    const char *from; /* the direction that has the most */
    const char *to;
    uint32_t end;
    char labels[2][NODE_LABEL_BYTES];
};

static bool tally_ends(const struct topology *topology, struct counter counter, struct tally *tally)
{
    *tally = (struct tally){0};
    for (uint32_t end = 0; end < topology->end_count; end++) {
        uint64_t value = counter_at(counter, end);

        tally->sum += value;
        if (value > tally->most) {
            tally->most = value;
            tally->end = end;
        }
    }

    const struct link_end *link = &topology->ends[tally->end];

    tally->from = topology_label(topology, link->node, tally->labels[0]);
    tally->to = topology_label(topology, topology->ends[link->peer].node, tally->labels[1]);
    return tally->sum != 0;
}

static void print_links(const struct simulation *simulation, FILE *out)
{
    const struct topology *topology = simulation->topology;
    const struct end_result *ends = simulation->ends;
    bool is_ethernet = simulation->spec->mode == MODE_ETHERNET;
    struct tally tally;

    if (tally_ends(topology, COUNTER_IN(ends, ecn_marked), &tally))
        fprintf(out, LABEL "%" PRIu64 " frame%s, most from %s to %s\n",
                is_ethernet ? "Marked" : "FECN", tally.sum, plural(tally.sum), tally.from,
                tally.to);
    if (tally_ends(topology, COUNTER_IN(ends, pfc_sent), &tally))
        fprintf(out, LABEL "%" PRIu64 " frame%s, most from %s to %s\n", "PFC", tally.sum,
                plural(tally.sum), tally.from, tally.to);
    if (tally_ends(topology, COUNTER_IN(ends, credit_wait_ns), &tally))
        fprintf(out, LABEL "%s at most, from %s to %s\n", "No credit", TIME(tally.most * PS_PER_NS),
                tally.from, tally.to);
    if (tally_ends(topology, COUNTER_IN(ends, peak_queue_bytes), &tally))
        fprintf(out, LABEL "%s, from %s to %s\n", "Top queue", SIZE(tally.most), tally.from,
                tally.to);
    if (tally_ends(topology, COUNTER_IN(ends, busy_ps), &tally))
        fprintf(out, LABEL "%.1f%% busy, from %s to %s\n", "Top link",
                end_utilisation_percent(simulation, tally.end), tally.from, tally.to);
}

/* Only a drop ends a credit loop. */
static void print_lifetime(const struct simulation *simulation, FILE *out)
{
    uint64_t lifetime_ps = simulation->outcome.lifetime_ps;
    uint64_t patience_ps = nic_patience_ps(&simulation->spec->nic);

    if (!lifetime_ps)
        fprintf(out, LABEL "With no hoq_lifetime, nothing is ever dropped to end it.\n", "");
    else if (lifetime_ps < patience_ps)
        fprintf(out, LABEL "Its packets are dropped after a lifetime of %s, and sent again.\n", "",
                TIME(lifetime_ps));
    else
        fprintf(out, LABEL "A lifetime would drop a packet after %s, but hosts give up after %s.\n",
                "", TIME(lifetime_ps), TIME(patience_ps));
}

void fabric_summary_print_deadlock(const struct simulation *simulation, FILE *out)
{
    const struct network_outcome *outcome = &simulation->outcome;
    const struct topology *topology = simulation->topology;
    bool is_ethernet = simulation->spec->mode == MODE_ETHERNET;

    if (!outcome->cycle_length)
        return;
    fprintf(out, LABEL "seen at %s%s; each of these queues waits for the next:\n", "Deadlock",
            TIME(outcome->deadlock_ps),
            simulation->ending == ENDING_DEADLOCK ? "" : ", and the run went on");
    for (uint32_t index = 0; index < outcome->cycle_length; index++) {
        const struct deadlock_step *step = &outcome->cycle[index];
        const struct link_end *end = &topology->ends[step->end];

        fprintf(out, LABEL "%s %s%u %s %u holds %s, %s %s\n", "", NODE(topology, end->node),
                fabric_port_prefix(simulation->spec), end->number, is_ethernet ? "queue" : "VL",
                step->queue, SIZE(step->queued_bytes),
                is_ethernet ? "paused by" : "with no credit from",
                NODE(topology, topology->ends[end->peer].node));
    }
    if (!is_ethernet)
        print_lifetime(simulation, out);
}

void fabric_summary_print(const struct simulation *simulation, FILE *out)
{
    const struct network_outcome *outcome = &simulation->outcome;
    const struct topology *topology = simulation->topology;
    const struct fabric_spec *spec = simulation->spec;
    uint32_t switch_count = topology->node_count - topology->host_count;

    fprintf(out, LABEL "%u hosts, %u switch%s and %u links", "Fabric", topology->host_count,
            switch_count, switch_count == 1 ? "" : "es", topology->end_count / 2);
    if (topology->plane_count > 1)
        fprintf(out, " in %u planes", topology->plane_count);
    fprintf(out, "\n" LABEL "%s, with seed %" PRIu64 "\n", "Ran", TIME(outcome->end_ps),
            spec->seed);
    fprintf(out, LABEL "%" PRIu64 " frame%s, over %" PRIu64 " hops\n", "Sent",
            outcome->sent_packets, plural(outcome->sent_packets), outcome->packet_hops);
    print_drops(outcome, out);
    print_links(simulation, out);
    if (spec->mode == MODE_INFINIBAND)
        managers_print_summary(routing_managers(network_routing(simulation->network)), out);
    fabric_summary_print_deadlock(simulation, out);
    for (uint32_t job = 0; job < spec->job_count && job < MAX_SHOWN_JOBS; job++) {
        print_job(&spec->jobs[job], &simulation->job_results[job], spec->mode, out);
        reduction_print(simulation, job, out);
    }
    if (spec->job_count > MAX_SHOWN_JOBS)
        fprintf(out, "\n--json has the other %u job%s.\n", spec->job_count - MAX_SHOWN_JOBS,
                plural(spec->job_count - MAX_SHOWN_JOBS));
}
