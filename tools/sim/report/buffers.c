/* How full queues, priority groups, lanes and pools were, against their thresholds. */
#include "tools/sim/report/story.h"

#define QUEUES_TO_CHART 6
#define GROUPS_TO_CHART 4
#define POOLS_TO_CHART 2
#define FECN_STEPS (MAX_FECN_THRESHOLD + 1)

#define THRESHOLD_REACH 2 /* one that is more times the peak would flatten the chart */
#define SHALLOW_RATIO 8   /* what is so many times less than the deepest gets no chart */
#define DROP_SCORE 1e12   /* more than any depth */

static uint64_t bytes_of(const struct story *story, amount_t amount)
{
    return (uint64_t)amount[CELLS] * story->params->global.cell_bytes;
}

/* Raises `most` to a threshold that the peak came anywhere near. */
static void reach_for(uint64_t *most, uint64_t peak, uint64_t threshold)
{
    if (threshold > *most && threshold / THRESHOLD_REACH <= peak)
        *most = threshold;
}

static void reach_for_limit(const struct story *story, const struct series *limit, uint64_t *most,
                            uint64_t peak)
{
    for (size_t index = 0; limit && index < story->recording->history.count; index++)
        reach_for(most, peak, limit->values[index]);
}

struct threshold {
    uint64_t bytes;
    const char *style;
    const char *label;
};

struct thresholds {
    size_t count;
    struct threshold of[MAX_CHART_LABELS];
};

static void add_threshold(struct thresholds *list, bool exists, struct threshold threshold)
{
    if (exists)
        list->of[list->count++] = threshold;
}

static struct thresholds thresholds_of_queue(const struct story *story, uint32_t subject)
{
    const struct port_params *port = &story->params->ports[subject_port(subject)];
    unsigned number = subject_number(subject);
    struct thresholds list = {0};
    uint64_t congestion_bytes = 0;

    if (!story->is_infiniband) {
        const struct ramp_params *ecn = &port->queues[number].ecn;
        const struct ramp_params *wred = &port->queues[number].wred;

        add_threshold(&list, ecn->enabled, (struct threshold){ecn->min_bytes, "mark", "ECN min"});
        add_threshold(&list, ecn->enabled, (struct threshold){ecn->max_bytes, "mark", "ECN max"});
        add_threshold(&list, wred->enabled,
                      (struct threshold){wred->min_bytes, "drop", "WRED min"});
        add_threshold(&list, wred->enabled,
                      (struct threshold){wred->max_bytes, "drop", "WRED max"});
        congestion_bytes = port->queues[number].watch.congestion_bytes;
    } else if (number < MAX_DATA_LANES) {
        unsigned step = story->params->global.infiniband.fecn_threshold;
        uint64_t blocks = port->link.lanes[number].buffer_bytes / BLOCK_BYTES;

        add_threshold(&list, step,
                      (struct threshold){blocks * (FECN_STEPS - step) / FECN_STEPS * BLOCK_BYTES,
                                         "mark", "FECN"});
        congestion_bytes = port->link.lanes[number].watch.congestion_bytes;
    }
    add_threshold(&list, congestion_bytes,
                  (struct threshold){congestion_bytes, "load", "congestion"});
    return list;
}

static uint64_t dropped_at_queue(const struct story *story, uint32_t subject)
{
    if (story->is_infiniband)
        return 0;

    const struct queue_counters *counters =
        &story->snapshot->ports[subject_port(subject)].queues[subject_number(subject)].counters;

    return counters->tail_dropped + counters->wred_dropped + counters->watchdog_dropped;
}

static void chart_queue(const struct story *story, FILE *out, uint32_t subject)
{
    const struct series *limit = story_series(story, MEASURE_QUEUE_LIMIT, subject);
    const struct thresholds list = thresholds_of_queue(story, subject);
    uint64_t peak = story_whole(story, MEASURE_QUEUE_PEAK, subject), most = peak;
    uint64_t marks = story_whole(story, MEASURE_MARKS, subject);
    uint64_t drops = dropped_at_queue(story, subject);
    struct chart chart;

    reach_for_limit(story, limit, &most, peak);
    for (size_t index = 0; index < list.count; index++)
        reach_for(&most, peak, list.of[index].bytes);
    chart_begin(&chart, out, story->axis, story_queue_name(story, subject).text,
                WORDS("%s sent%s%s",
                      THINGS(story_whole(story, MEASURE_SENT_PACKETS, subject), "packet"),
                      marks ? WORDS(", %s marked", COUNT(marks)) : "",
                      drops ? WORDS(", %s dropped", COUNT(drops)) : ""),
                most);
    if (!story->is_infiniband) {
        const struct ramp_params *ecn =
            &story->params->ports[subject_port(subject)].queues[subject_number(subject)].ecn;

        if (ecn->enabled)
            chart_band(&chart, ecn->min_bytes, ecn->max_bytes, "mark");
    }
    chart_area(&chart, story_series(story, MEASURE_QUEUE_PEAK, subject), "depth", "peak");
    chart_line(&chart, limit, "limit", "limit");
    for (size_t index = 0; index < list.count; index++)
        chart_level(&chart, list.of[index].bytes, list.of[index].style, list.of[index].label);
    chart_end(&chart);
}

/* Those that dropped most, and then the deepest. */
static struct ranking rank_queues(const struct story *story)
{
    struct ranking ranking = {
        .most = history_congested_ns(&story->recording->history) ? QUEUES_TO_CHART : 1};
    double deepest = story_rank(story, MEASURE_QUEUE_PEAK, 1).of[0].score;

    for (uint32_t subject = 0; subject < probe_subject(story->params->port_count, 0); subject++) {
        double peak = (double)story_whole(story, MEASURE_QUEUE_PEAK, subject);

        if (peak > 0)
            ranking_offer(&ranking, subject,
                          peak + DROP_SCORE * (double)dropped_at_queue(story, subject));
    }
    while (ranking.count && ranking.of[ranking.count - 1].score * SHALLOW_RATIO < deepest)
        ranking.count--;
    return ranking;
}

static void tell_axis(const struct story *story, FILE *out)
{
    html(out, " Time counts from the first packet.");
    if (story->axis->count > 1)
        html(out, " A grey band is a long time in which little changed, squeezed.");
    html(out, "</p>\n");
}

void tell_queues(const struct story *story)
{
    const struct ranking ranking = rank_queues(story);

    if (!ranking.count)
        return;

    FILE *out = page_begin_section(story->page, "queues", "Queues");

    html(out, "<p class=\"hint\">What each egress queue held.");
    if (!story->is_infiniband)
        html(out, " Its limit is how far it could grow, given what the others held.");
    tell_axis(story, out);
    FOR_EACH_RANKED (queue, &ranking)
        chart_queue(story, out, queue->subject);
    tell_left_out(out, &ranking, "worst", "queues in use, by drops and then by depth",
                  SERIES_FILE_NAME);
    page_end_section(story->page);
}

static void chart_lane(const struct story *story, FILE *out, uint32_t subject)
{
    const struct lane_snapshot *lane =
        &story->snapshot->links[subject_port(subject)].lanes[subject_number(subject)];
    uint64_t buffer_bytes = (uint64_t)lane->buffer_blocks * BLOCK_BYTES;
    uint64_t most = story_whole(story, MEASURE_GROUP_PEAK, subject);
    uint64_t overruns = lane->counters.overruns;
    struct chart chart;

    reach_for(&most, most, buffer_bytes);
    chart_begin(&chart, out, story->axis, story_queue_name(story, subject).text,
                WORDS("%s taken%s", THINGS(lane->counters.rx_packets, "packet"),
                      overruns ? WORDS(", %s dropped", COUNT(overruns)) : ""),
                most);
    chart_area(&chart, story_series(story, MEASURE_GROUP_PEAK, subject), "depth", "peak");
    chart_level(&chart, buffer_bytes, "limit", "buffer");
    chart_end(&chart);
}

static const struct group_snapshot *group_of(const struct story *story, uint32_t subject)
{
    return &story->snapshot->ports[subject_port(subject)].groups[subject_number(subject)];
}

static struct words group_name(const struct story *story, uint32_t subject)
{
    return words_of("%s priority group %u", story->params->ports[subject_port(subject)].name,
                    subject_number(subject));
}

static void chart_headroom(const struct story *story, FILE *out, uint32_t subject)
{
    const struct group_snapshot *group = group_of(story, subject);
    uint64_t drops = group->counters.headroom_dropped;
    struct chart chart;

    chart_begin(&chart, out, story->axis, WORDS("%s: headroom", group_name(story, subject).text),
                drops ? WORDS("%s dropped", THINGS(drops, "packet")) : "nothing dropped",
                bytes_of(story, group->headroom.size));
    chart_area(&chart, story_series(story, MEASURE_HEADROOM_PEAK, subject), "depth", "peak");
    chart_level(&chart, bytes_of(story, group->headroom.size), "limit", "headroom");
    chart_level(&chart, bytes_of(story, group->headroom.xoff_threshold), "pause", "XOFF");
    chart_end(&chart);
}

static uint64_t refused_by_group(const struct story *story, uint32_t subject)
{
    const struct place *places = story->recording->incidents.places;
    uint64_t packets = 0;

    for (const struct place *place = places; place < places + PLACE_SLOTS; place++)
        if (place->key.quota == REFUSED_BY_GROUP &&
            probe_subject(place->key.port, place->key.number) == subject)
            packets += place->packets;
    return packets;
}

static void chart_group(const struct story *story, FILE *out, uint32_t subject)
{
    const struct series *limit = story_series(story, MEASURE_GROUP_LIMIT, subject);
    uint64_t peak = story_whole(story, MEASURE_GROUP_PEAK, subject), most = peak;
    uint64_t refused = refused_by_group(story, subject);
    struct chart chart;

    reach_for_limit(story, limit, &most, peak);
    chart_begin(&chart, out, story->axis, group_name(story, subject).text,
                WORDS("%s taken%s",
                      THINGS(group_of(story, subject)->counters.admitted_packets, "packet"),
                      refused ? WORDS(", %s refused", COUNT(refused)) : ""),
                most);
    chart_area(&chart, story_series(story, MEASURE_GROUP_PEAK, subject), "depth", "peak");
    chart_line(&chart, limit, "limit", "limit");
    chart_end(&chart);
}

static bool needed_headroom(const struct group_snapshot *group)
{
    return group->headroom_peak[CELLS] || group->counters.headroom_dropped;
}

/* How full it came, where 1 is full, and more if it overflowed. 0 if it is not worth a chart. */
static double pressure_on(const struct story *story, uint32_t subject)
{
    double peak = (double)story_whole(story, MEASURE_GROUP_PEAK, subject);

    if (peak == 0)
        return 0;
    if (story->is_infiniband) {
        const struct lane_snapshot *lane =
            &story->snapshot->links[subject_port(subject)].lanes[subject_number(subject)];

        return peak / ((double)lane->buffer_blocks * BLOCK_BYTES) + (double)lane->counters.overruns;
    }

    const struct group_snapshot *group = group_of(story, subject);
    double share = peak / ((double)story_whole(story, MEASURE_GROUP_LIMIT, subject) + 1);

    if (refused_by_group(story, subject))
        return 2 + (double)refused_by_group(story, subject);
    if (needed_headroom(group))
        return 1 + (double)group->counters.headroom_dropped +
               group->headroom_peak[CELLS] / (group->headroom.size[CELLS] + 1.0);
    return share < 0.75 ? 0 : share < 1 ? share : 1;
}

static void chart_pool(const struct story *story, FILE *out, uint32_t pool)
{
    const struct pool_params *params = &story->params->global.pools[pool];
    uint64_t size_bytes = bytes_of(story, story->snapshot->layout.pools[pool]);
    struct chart chart;

    chart_begin(&chart, out, story->axis, WORDS("Pool %s", params->name),
                params->side == SIDE_INGRESS ? "shared by priority groups" : "shared by queues",
                size_bytes);
    chart_area(&chart, story_series(story, MEASURE_POOL_PEAK, pool), "depth", "peak");
    chart_level(&chart, size_bytes, "limit", "size");
    chart_end(&chart);
}

/* Those that came to be at least half full. */
static struct ranking rank_pools(const struct story *story)
{
    struct ranking ranking = {.most = POOLS_TO_CHART};

    for (uint32_t pool = 0; pool < story->params->global.pool_count; pool++) {
        double share = (double)story_whole(story, MEASURE_POOL_PEAK, pool) /
                       ((double)bytes_of(story, story->snapshot->layout.pools[pool]) + 1);

        ranking_offer(&ranking, pool, share < 0.5 ? 0 : share);
    }
    return ranking;
}

void tell_ingress(const struct story *story)
{
    struct ranking groups = {.most = story->is_infiniband ? GROUPS_TO_CHART : GROUPS_TO_CHART / 2};
    const struct ranking pools = rank_pools(story);

    for (uint32_t subject = 0; subject < probe_subject(story->params->port_count, 0); subject++)
        ranking_offer(&groups, subject, pressure_on(story, subject));
    if (!groups.count && !pools.count)
        return;

    FILE *out = page_begin_section(story->page, "buffers",
                                   story->is_infiniband ? "Lane buffers" : "Headroom and pools");

    html(out, "<p class=\"hint\">%s</p>\n",
         story->is_infiniband
             ? "What each lane's receive buffer held. Its sender has credit only for the rest."
             : "Past its priority group's limit, a lossless frame goes to the headroom. Past XOFF "
               "there, the sender is paused.");
    FOR_EACH_RANKED (group, &groups) {
        if (story->is_infiniband) {
            chart_lane(story, out, group->subject);
            continue;
        }
        chart_group(story, out, group->subject);
        if (needed_headroom(group_of(story, group->subject)))
            chart_headroom(story, out, group->subject);
    }
    tell_left_out(out, &groups, "fullest",
                  story->is_infiniband ? "lanes in use" : "groups that came near their limit",
                  SERIES_FILE_NAME);
    FOR_EACH_RANKED (pool, &pools)
        chart_pool(story, out, pool->subject);
    tell_left_out(out, &pools, "fullest", "pools that came to be half full", SERIES_FILE_NAME);
    page_end_section(story->page);
}
