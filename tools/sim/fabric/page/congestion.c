/* The findings of what slowed a run: pauses that spread, uneven links, and packets sent again. */
#include "tools/sim/fabric/page/tale.h"

#define LINKS_TO_TELL 3
#define LONG_HOLD_SHARE 0.05 /* of the run */

/* Links are uneven if the busiest has so much of a queue, so much load, and so much of the mean. */
#define UNEVEN_QUEUE_BYTES 65536
#define UNEVEN_LOAD 0.5 /* of that of the fabric's busiest link */
#define UNEVEN_RATIO 1.25

static bool is_switch(const struct tale *tale, uint32_t node)
{
    return node >= tale->topology->host_count;
}

static void list_held(const struct tale *tale, FILE *out, const struct ranking *held)
{
    html(out, "<ul>");
    FOR_EACH_RANKED (link, held)
        html(out, "<li><b>%s</b> was held for %s, %s of the run.</li>\n",
             tale_link_name(tale, link->subject).text, TIME(link->score),
             SHARE(link->score, tale->run_ns));
    html(out, "</ul>\n");
}

static void tell_pauses(const struct tale *tale)
{
    struct ranking switches = {.most = LINKS_TO_TELL}, any = {.most = 1}, roots = {.most = 1};
    double long_ns = tale->run_ns * LONG_HOLD_SHARE;

    for (uint32_t end = 0; end < tale->topology->end_count; end++) {
        const struct end_result *result = &tale->simulation->ends[end];

        ranking_offer(&any, end, (double)result->paused_ns);
        if ((double)result->paused_ns <= long_ns)
            ranking_offer(&roots, end, (double)result->peak_queue_bytes);
        else if (is_switch(tale, tale->topology->ends[end].node))
            ranking_offer(&switches, end, (double)result->paused_ns);
    }
    if (!any.count)
        return;

    const char *holds = tale->is_infiniband ? "Waits for credit" : "Pauses";
    FILE *out = switches.count
                    ? page_begin_finding(tale->page, GRAVITY_WARNING,
                                         WORDS("%s spread to %s between switches", holds,
                                               THINGS(switches.offered, "link")))
                    : page_begin_finding(tale->page, GRAVITY_NOTE,
                                         WORDS("%s held %s", holds, THINGS(any.offered, "link")));

    if (switches.count)
        html(out, "<p>They stop every flow of the class, also those that go elsewhere.</p>\n");
    list_held(tale, out, switches.count ? &switches : &any);
    if (roots.count && tale->simulation->ending != ENDING_DEADLOCK)
        html(out,
             "<p>The likely root is <b>%s</b>: its queue of %s was the deepest that was "
             "not held for long itself.</p>\n",
             tale_link_name(tale, roots.of[0].subject).text, SIZE((uint64_t)roots.of[0].score));
    page_end_finding(tale->page,
                     switches.count ? "Slow the senders sooner, with congestion control" : NULL,
                     "links");
}

/* The links between one switch and the level above, in one direction, that no event changed. */
struct fan {
    uint32_t count;
    uint32_t busiest; /* an end */
    double most_percent;
    double mean_percent;
};

static struct fan fan_of(const struct tale *tale, uint32_t index, bool is_outward)
{
    const struct topology *topology = tale->topology;
    const struct node *node = &topology->nodes[index];
    struct fan fan = {0};
    double sum = 0;

    for (uint32_t own = node->first_end; own < node->first_end + node->port_count; own++) {
        uint32_t end = is_outward ? own : topology->ends[own].peer;
        double percent = end_utilisation_percent(tale->simulation, end);

        if (topology->nodes[topology_peer_node(topology, own)].level <= node->level ||
            tale->marks[end])
            continue;
        fan.count++;
        sum += percent;
        if (percent > fan.most_percent) {
            fan.most_percent = percent;
            fan.busiest = end;
        }
    }
    fan.mean_percent = fan.count ? sum / fan.count : 0;
    return fan;
}

static void tell_imbalance(const struct tale *tale)
{
    struct ranking uneven = {.most = LINKS_TO_TELL};

    /* A subject is twice the node, and 1 more for what leaves it. */
    for (uint32_t subject = 2 * tale->topology->host_count;
         subject < 2 * tale->topology->node_count; subject++) {
        struct fan fan = fan_of(tale, subject / 2, subject % 2);

        if (fan.most_percent >= UNEVEN_LOAD * tale->most_percent && fan.most_percent > 0 &&
            fan.most_percent >= UNEVEN_RATIO * fan.mean_percent &&
            tale->simulation->ends[fan.busiest].peak_queue_bytes >= UNEVEN_QUEUE_BYTES)
            ranking_offer(&uneven, subject, fan.most_percent - fan.mean_percent);
    }
    if (!uneven.count)
        return;

    FILE *out = page_begin_finding(tale->page, GRAVITY_WARNING,
                                   "Packets queued for one link while others had room");

    html(out, "<ul>");
    FOR_EACH_RANKED (item, &uneven) {
        struct fan fan = fan_of(tale, item->subject / 2, item->subject % 2);

        html(out,
             "<li><b>%s</b> queued %s, and had %.1f times the mean load of the %u links %s "
             "%s.</li>\n",
             tale_link_name(tale, fan.busiest).text,
             SIZE(tale->simulation->ends[fan.busiest].peak_queue_bytes),
             fan.most_percent / fan.mean_percent, fan.count,
             item->subject % 2 ? "up from" : "down to",
             tale_node_name(tale, item->subject / 2).text);
    }
    if (uneven.offered > uneven.count)
        html(out, "<li>%s more like these.</li>", COUNT(uneven.offered - uneven.count));
    html(out, "</ul>\n");
    page_end_finding(tale->page,
                     tale->simulation->spec->routing.balance == BALANCE_HASH
                         ? "Try balance = adaptive, or more queue_pairs for each flow"
                         : NULL,
                     "topology");
}

static void tell_resends(const struct tale *tale)
{
    const struct simulation *simulation = tale->simulation;
    struct ranking worst = {.most = LINKS_TO_TELL};
    uint64_t count = 0, timeouts = 0;

    for (uint32_t job = 0; job < simulation->spec->job_count; job++) {
        uint64_t resent = simulation->job_results[job].traffic->counters.resent_packets;

        count += resent;
        timeouts += simulation->job_results[job].traffic->counters.timeouts;
        ranking_offer(&worst, job, (double)resent);
    }
    if (!count)
        return;

    FILE *out = page_begin_finding(tale->page, GRAVITY_WARNING,
                                   WORDS("Hosts sent %s again", THINGS(count, "packet")));

    html(out, "<ul>");
    FOR_EACH_RANKED (job, &worst) {
        const struct queue_pair_counters *counters =
            &simulation->job_results[job->subject].traffic->counters;

        html(out, "<li>%s of those of <b>%s</b>, after %s and %s.</li>\n",
             SHARE(job->score, counters->sent_packets), simulation->spec->jobs[job->subject].name,
             THINGS(counters->naks, "NAK"), THINGS(counters->timeouts, "timeout"));
    }
    html(out, "</ul>\n");
    if (timeouts)
        html(out, "<p>A timeout stalls its flow for the hosts' <code>ack_timeout</code>, %s.</p>\n",
             TIME(ps_to_ns(simulation->spec->nic.ack_timeout_ps)));
    page_end_finding(tale->page, NULL, "jobs");
}

void tell_congestion(const struct tale *tale)
{
    tell_pauses(tale);
    tell_imbalance(tale);
    tell_resends(tale);
}
