/* What went wrong in a switch, or is worth knowing. drop_findings.c explains the drops. */
#include "pipeline/base/wire.h"
#include "pipeline/packet/pause.h"
#include "tools/sim/report/story.h"

#define CASES_TO_TELL 3
#define LONG_HOLD_NS 1000000
#define HELD_SHARE_TO_WARN 0.25

static void end_list(FILE *out, const struct ranking *ranking)
{
    if (ranking->offered > ranking->count)
        html(out, "<li>And %s more.</li>", COUNT(ranking->offered - ranking->count));
    html(out, "</ul>\n");
}

static const char *first_of(uint64_t count)
{
    return count == 1 ? "It" : "The first";
}

static struct words times(uint64_t count)
{
    return count == 1 ? words_of("once") : words_of_things(count, "time");
}

static const char *section_if_held(const struct story *story)
{
    return story_sum(story, MEASURE_HELD_NS) ? "pauses" : NULL;
}

static const struct queue_snapshot *queue_of(const struct story *story, uint32_t subject)
{
    return &story->snapshot->ports[subject_port(subject)].queues[subject_number(subject)];
}

static void tell_storms(const struct story *story)
{
    static const char *const actions[] = {[WATCHDOG_DROP] = "dropped its packets",
                                          [WATCHDOG_FORWARD] = "sent on despite the pauses",
                                          [WATCHDOG_ALERT] = "only gave notice"};
    const struct incidents *incidents = &story->recording->incidents;
    uint64_t count = story->snapshot->notices[NOTICE_STORM_DETECTED];
    struct ranking queues = {.most = CASES_TO_TELL};

    if (!count)
        return;
    for (uint32_t port = 0; port < story->params->port_count; port++)
        for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
            ranking_offer(&queues, probe_subject(port, queue),
                          (double)story->snapshot->ports[port].queues[queue].counters.storms);

    FILE *out = page_begin_finding(story->page, GRAVITY_ERROR,
                                   WORDS("The PFC watchdog found %s", THINGS(count, "storm")));

    html(out, "<p>%s was at %s, when pauses had held a queue for %s.</p>\n<ul>", first_of(count),
         TIME(incidents->notices[NOTICE_STORM_DETECTED].first_ns),
         TIME((double)incidents->first_notices[NOTICE_STORM_DETECTED].duration_ps / PS_PER_NS));
    FOR_EACH_RANKED (item, &queues) {
        const struct queue_snapshot *queue = queue_of(story, item->subject);

        html(out, "<li><b>%s</b> had a storm %s, and the watchdog %s%s.</li>\n",
             story_queue_name(story, item->subject).text, times(queue->counters.storms).text,
             actions[story->params->ports[subject_port(item->subject)].watchdog.action],
             queue->in_storm ? ". The storm outlasted the run" : "");
    }
    end_list(out, &queues);
    page_end_finding(story->page, notice_info(NOTICE_STORM_DETECTED)->advice,
                     section_if_held(story));
}

static void tell_lost_links(const struct story *story)
{
    const struct occurrences *losses = &story->recording->incidents.notices[NOTICE_LINK_LOST];
    uint64_t count = story->snapshot->notices[NOTICE_LINK_LOST];
    struct ranking ports = {.most = CASES_TO_TELL};

    if (!count)
        return;
    for (uint32_t port = 0; port < story->params->port_count; port++)
        ranking_offer(&ports, port, (double)story->snapshot->ports[port].counters.state_changes);

    FILE *out = page_begin_finding(story->page, GRAVITY_WARNING,
                                   count == 1 ? "A link went down"
                                              : WORDS("Links went down %s times", COUNT(count)));

    html(out, "<p>%s was at %s.</p>\n<ul>", first_of(count), TIME(losses->first_ns));
    FOR_EACH_RANKED (port, &ports) {
        const struct port_snapshot *state = &story->snapshot->ports[port->subject];

        html(out, "<li><b>%s</b> lost its link %s, and was %s at the end.</li>\n",
             story->params->ports[port->subject].name,
             times((state->counters.state_changes + 1) / 2).text, state->link_up ? "up" : "down");
    }
    end_list(out, &ports);
    page_end_finding(story->page, notice_info(NOTICE_LINK_LOST)->advice, NULL);
}

static uint64_t crossings_of(const struct story *story, uint32_t subject, enum notice_kind kind)
{
    unsigned number = subject_number(subject);

    if (!story->is_infiniband && number >= QUEUE_COUNT)
        return 0;

    const struct watch_counters *watch =
        story->is_infiniband ? &story->snapshot->links[subject_port(subject)].lanes[number].watch
                             : &queue_of(story, subject)->watch;

    return kind == NOTICE_LATENCY ? watch->late_packets : watch->congestion_events;
}

static void tell_crossings(const struct story *story, enum notice_kind kind)
{
    const struct incidents *incidents = &story->recording->incidents;
    const struct notice *first = &incidents->first_notices[kind];
    struct ranking queues = {.most = CASES_TO_TELL};
    uint64_t count = story->snapshot->notices[kind];
    bool is_latency = kind == NOTICE_LATENCY;

    if (!count)
        return;
    for (uint32_t subject = 0; subject < probe_subject(story->params->port_count, 0); subject++)
        ranking_offer(&queues, subject, (double)crossings_of(story, subject, kind));

    FILE *out = page_begin_finding(
        story->page, GRAVITY_WARNING,
        is_latency ? WORDS("%s took longer than the latency threshold", THINGS(count, "packet"))
                   : WORDS("The congestion threshold was passed %s", times(count).text));

    html(out, "<p>%s was at %s, with %s against a threshold of %s.</p>\n<ul>", first_of(count),
         TIME(incidents->notices[kind].first_ns),
         is_latency ? TIME((double)first->duration_ps / PS_PER_NS) : SIZE(first->occupancy_bytes),
         is_latency ? TIME((double)first->threshold / PS_PER_NS) : SIZE(first->threshold));
    FOR_EACH_RANKED (queue, &queues)
        html(out, "<li>%s in <b>%s</b>.</li>\n", COUNT(crossings_of(story, queue->subject, kind)),
             story_queue_name(story, queue->subject).text);
    end_list(out, &queues);
    page_end_finding(story->page, notice_info(kind)->advice, "queues");
}

/* At least this: a slice that was held in part counts for nothing. Clocks round down by 1 ns. */
static uint64_t longest_hold_ns(const struct story *story, unsigned measure, uint32_t subject)
{
    const struct history *history = &story->recording->history;
    const struct series *series = story_series(story, measure, subject);
    uint64_t longest_ns = 0, hold_ns = 0;

    for (size_t index = 0; series && index < history->count; index++) {
        const struct slice *slice = &history->slices[index];
        uint64_t held_ns = series->values[index];

        hold_ns = held_ns + 1 >= slice->end_ns - slice->start_ns ? hold_ns + held_ns : 0;
        longest_ns = hold_ns > longest_ns ? hold_ns : longest_ns;
    }
    return longest_ns;
}

/* Longer than a millisecond, and than one pause frame can ask for. */
static bool is_held_long(const struct story *story, unsigned measure, uint32_t subject)
{
    double pause_ns = 8e9 * PAUSE_MAX_QUANTA * PAUSE_QUANTUM_BYTES /
                      (double)story->params->ports[subject_port(subject)].speed_bps;
    uint64_t longest_ns = longest_hold_ns(story, measure, subject);

    return longest_ns > LONG_HOLD_NS && (double)longest_ns > pause_ns;
}

struct hold_wording {
    const char *brief;
    const char *lasting;
    const char *advice;
};

static const struct hold_wording *wording_of(const struct story *story, unsigned measure)
{
    static const struct hold_wording holding = {
        "The switch paused its senders", "The switch paused its senders for long",
        "A pause stops every flow of its priority on that link, and spreads upstream. Find the "
        "queue that does not drain, and have ECN slow its senders before the buffer fills"};
    static const struct hold_wording held = {
        "The far end paused the switch", "The far end paused the switch for long",
        "Find out why the far end does not drain: a slow host, or congestion beyond it. A "
        "[watchdog] section bounds how long it can hold a queue"};
    static const struct hold_wording starved = {
        "Lanes waited for credit", "Lanes were starved of credit",
        "Find out why the far end does not return credit: a slow receiver, or a lane buffer too "
        "small for the cable's round trip"};

    return story->is_infiniband ? &starved : measure == MEASURE_HELD_NS ? &held : &holding;
}

/* Pausing senders is what a lossless switch does, so only an unbroken pause of them is a fault. */
static void tell_holds(const struct story *story, unsigned measure)
{
    const struct hold_wording *wording = wording_of(story, measure);
    const struct ranking cases = story_rank(story, measure, CASES_TO_TELL);
    double run_ns = (double)history_end_ns(&story->recording->history);
    bool is_fault = measure == MEASURE_HELD_NS && cases.of[0].score > run_ns * HELD_SHARE_TO_WARN;

    if (!cases.count)
        return;
    for (uint32_t subject = 0; subject < story->recording->subject_counts[measure]; subject++)
        is_fault = is_fault || is_held_long(story, measure, subject);

    FILE *out = page_begin_finding(story->page, is_fault ? GRAVITY_WARNING : GRAVITY_NOTE,
                                   is_fault ? wording->lasting : wording->brief);

    if (!is_fault) {
        html(out, "<p><b>%s</b> was held for %s in all%s.</p>\n",
             story_priority_name(story, cases.of[0].subject).text, TIME(cases.of[0].score),
             cases.offered > 1 ? WORDS(", the longest of %s that were", COUNT(cases.offered)) : "");
        page_end_finding(story->page, NULL, "pauses");
        return;
    }
    html(out, "<ul>");
    FOR_EACH_RANKED (item, &cases) {
        uint64_t longest_ns = longest_hold_ns(story, measure, item->subject);

        html(out, "<li><b>%s</b> was held for %s, which is %s of the run%s.</li>\n",
             story_priority_name(story, item->subject).text, TIME(item->score),
             SHARE(item->score, run_ns),
             is_held_long(story, measure, item->subject)
                 ? WORDS(", and for at least %s without a break", TIME(longest_ns))
                 : "");
    }
    end_list(out, &cases);
    page_end_finding(story->page, wording->advice, "pauses");
}

static void tell_stuck_packets(const struct story *story)
{
    uint64_t count = story->snapshot->totals.queued;

    if (!count)
        return;
    html(page_begin_finding(story->page, GRAVITY_ERROR,
                            WORDS("%s never left the switch", THINGS(count, "packet"))),
         "<p>They were still queued when the run ended.</p>\n");
    page_end_finding(story->page,
                     story->is_infiniband
                         ? "Find the receiver that returns no credit, or the lane that "
                           "arbitration does not serve"
                         : "Find the port that stays paused",
                     section_if_held(story));
}

static bool can_reorder(const struct story *story)
{
    const struct switch_params *params = story->params;

    for (uint32_t index = 0; index < params->ecmp_count; index++) {
        const struct ecmp_params *ecmp = &params->ecmps[index];
        unsigned used = 0;

        for (uint32_t path = 0; ecmp->balance != BALANCE_HASH && path < ecmp->path_count; path++)
            used += story_whole(story, MEASURE_PATH_BYTES, ecmp->first_path + path) != 0;
        if (used > 1)
            return true;
    }
    for (uint32_t index = 0; index < params->port_set_count; index++)
        if (params->port_sets[index].member_count > 1 &&
            params->port_sets[index].balance == BALANCE_ADAPTIVE)
            return true;
    return false;
}

static void tell_reordering(const struct story *story)
{
    const struct snapshot *snapshot = story->snapshot;
    struct ranking flows = {.most = CASES_TO_TELL};
    uint64_t count = 0;

    if (!story->params->global.telemetry.flow_entries && can_reorder(story)) {
        html(page_begin_finding(story->page, GRAVITY_NOTE, "Reordering was not measured"),
             "<p>A flow can take more than one path here. To see whether its packets overtook each "
             "other, add <code>--set 'telemetry flows=4096'</code>.</p>\n");
        page_end_finding(story->page, NULL, NULL);
    }
    for (uint32_t index = 0; index < snapshot->flow_count; index++) {
        ranking_offer(&flows, index, (double)snapshot->flows[index].reordered_packets);
        count += snapshot->flows[index].reordered_packets;
    }
    if (!count)
        return;

    FILE *out = page_begin_finding(story->page, GRAVITY_WARNING,
                                   WORDS("%s left out of order", THINGS(count, "packet")));

    html(out, "<ul>");
    FOR_EACH_RANKED (item, &flows) {
        const struct flow_record *flow = &snapshot->flows[item->subject];

        html(out, "<li>%s of the %s of <b>%s</b>, which left by %s.</li>\n",
             COUNT(flow->reordered_packets), COUNT(flow->sent_packets), flow_name(&flow->key).text,
             THINGS(flow->path_count, "port"));
    }
    end_list(out, &flows);
    page_end_finding(story->page,
                     "Nothing, if the receivers accept any order. Else keep each flow on one path "
                     "and in one class, as with balance = hash",
                     "flows");
}

/* Among those of one gravity, causes come before the drops that they lead to. */
void tell_findings(const struct story *story)
{
    tell_storms(story);
    tell_lost_links(story);
    tell_drop_findings(story);
    tell_stuck_packets(story);
    tell_holds(story, MEASURE_HELD_NS);
    tell_holds(story, MEASURE_HOLDING_NS);
    tell_crossings(story, NOTICE_CONGESTION);
    tell_crossings(story, NOTICE_LATENCY);
    tell_reordering(story);
}
