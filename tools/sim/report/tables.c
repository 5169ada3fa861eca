/* Latency by queue, and the busiest flows. */
#include "tools/sim/report/story.h"

#define ROWS_TO_LIST 12
#define PPM_P99 990000

static void write_latency_row(const struct story *story, FILE *out,
                              const struct histograms_snapshot *queue)
{
    static const uint32_t quantiles_ppm[] = {500000, 900000, PPM_P99, 999000, 999900};
    const struct histogram *latency = &queue->histograms.latency_ps;
    uint32_t subject = probe_subject(queue->port, queue->queue);

    html(out, "<tr><td class=\"text\">%s</td><td>%s</td>", story_queue_name(story, subject).text,
         COUNT(histogram_count(latency)));
    for (size_t index = 0; index < sizeof(quantiles_ppm) / sizeof(*quantiles_ppm); index++)
        html(out, "<td>%s</td>",
             TIME((double)histogram_quantile(latency, quantiles_ppm[index]) / PS_PER_NS));
    html(out, "<td>%s</td><td>%s</td></tr>\n", TIME((double)latency->max / PS_PER_NS),
         SIZE(story_whole(story, MEASURE_QUEUE_PEAK, subject)));
}

void tell_latency(const struct story *story)
{
    const struct snapshot *snapshot = story->snapshot;
    struct ranking ranking = {.most = ROWS_TO_LIST};

    for (uint32_t index = 0; index < snapshot->histogram_count; index++) {
        const struct histogram *latency = &snapshot->histograms[index].histograms.latency_ps;

        ranking_offer(&ranking, index, 1 + (double)histogram_quantile(latency, PPM_P99));
    }
    if (!ranking.count)
        return;

    FILE *out = page_begin_section(story->page, "latency", "Latency");

    html(out, "<p class=\"hint\">From a packet's first bit in to its first bit out. A quantile is "
              "at most 3.2%% too high, and never too low.</p>\n"
              "<div class=\"wide\"><table><tr><th class=\"text\">Queue</th><th>Packets</th>"
              "<th>p50</th><th>p90</th><th>p99</th><th>p99.9</th><th>p99.99</th><th>Longest</th>"
              "<th>Deepest</th></tr>\n");
    FOR_EACH_RANKED (row, &ranking)
        write_latency_row(story, out, &snapshot->histograms[row->subject]);
    html(out, "</table></div>\n");
    tell_left_out(out, &ranking, "slowest", "queues that sent, by p99", REPORT_FILE_NAME);
    page_end_section(story->page);
}

static const char *port_name(const struct story *story, uint16_t port)
{
    return port < story->params->port_count ? story->params->ports[port].name : "the switch";
}

static void write_count(FILE *out, uint64_t count, bool is_bad)
{
    html(out, is_bad && count ? "<td class=\"error\">%s</td>" : "<td>%s</td>", COUNT(count));
}

static void write_flow_row(const struct story *story, FILE *out, const struct flow_record *flow)
{
    html(out, "<tr><td class=\"prose\">%s<small>%s to ", flow_name(&flow->key).text,
         port_name(story, flow->in_port));
    for (unsigned index = 0; index < flow->path_count; index++)
        html(out, "%s%s%s", index ? ", " : "", port_name(story, flow->path_ports[index]),
             flow->path_count > 1
                 ? WORDS(" (%s)", SHARE(flow->path_packets[index], flow->sent_packets))
                 : "");
    html(out, "%s</small></td><td>%s</td>", flow->path_count ? "" : "nowhere",
         SIZE(flow->sent_bytes));
    write_count(out, flow->sent_packets, false);
    write_count(out, flow->marked_packets, false);
    write_count(out, flow->dropped_packets, true);
    write_count(out, flow->reordered_packets, true);
    if (flow->sent_packets)
        html(out, "<td>%s</td><td>%s</td></tr>\n",
             TIME((double)flow->latency_sum_ns / (double)flow->sent_packets),
             TIME((double)flow->latency_max_ps / PS_PER_NS));
    else
        html(out, "<td></td><td></td></tr>\n");
}

void tell_flows(const struct story *story)
{
    const struct snapshot *snapshot = story->snapshot;
    struct ranking ranking = {.most = ROWS_TO_LIST};

    for (uint32_t index = 0; index < snapshot->flow_count; index++)
        ranking_offer(
            &ranking, index,
            (double)(snapshot->flows[index].sent_bytes + snapshot->flows[index].dropped_packets));
    if (!ranking.count)
        return;

    FILE *out = page_begin_section(story->page, "flows", "Flows");

    html(out, "<div class=\"wide\"><table><tr><th class=\"text\">Flow and path</th><th>Sent</th>"
              "<th>Packets</th><th>Marked</th><th>Dropped</th><th>Reordered</th>"
              "<th>Mean latency</th><th>Longest</th></tr>\n");
    FOR_EACH_RANKED (row, &ranking)
        write_flow_row(story, out, &snapshot->flows[row->subject]);
    html(out, "</table></div>\n");
    tell_left_out(out, &ranking, "busiest", "flows", REPORT_FILE_NAME);
    if (snapshot->unrecorded_flow_packets)
        html(out,
             "<p class=\"hint\">The flow table had no room for %s: raise <code>flows</code> in "
             "<code>[telemetry]</code>.</p>\n",
             THINGS(snapshot->unrecorded_flow_packets, "packet"));
    page_end_section(story->page);
}
