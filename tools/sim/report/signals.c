/* When ports were paused or starved, and when packets were marked or dropped. */
#include "tools/sim/report/story.h"

#define ROWS_TO_CHART 12
#define FINE_COLUMN_WIDTH 2
#define COARSE_COLUMN_WIDTH 7

static void fill(const struct story *story, unsigned measure, uint32_t subject, int width,
                 struct columns *columns)
{
    axis_cut(story->axis, width, columns);
    axis_pour(story->axis, story_series(story, measure, subject), columns);
}

static void chart_holds(const struct story *story, FILE *out, unsigned measure, const char *title)
{
    struct ranking ranking = story_rank(story, measure, ROWS_TO_CHART);
    struct strips strips;
    struct columns columns;

    if (!ranking.count) {
        html(out, "<figure><figcaption>%s <span>never</span></figcaption></figure>\n", title);
        return;
    }
    ranking_sort_by_subject(&ranking);
    strips_begin(&strips, out, story->axis, title, "a full bar is all of the time", ranking.count);
    FOR_EACH_RANKED (row, &ranking) {
        fill(story, measure, row->subject, FINE_COLUMN_WIDTH, &columns);
        columns_to_rates(&columns);
        strips_add(&strips, &columns, 1, "pause", story_priority_name(story, row->subject).text,
                   WORDS("%s in all", TIME(row->score)));
    }
    strips_end(&strips);
    tell_left_out(out, &ranking, "longest held", "that were held", SERIES_FILE_NAME);
}

void tell_pauses(const struct story *story)
{
    if (!story_sum(story, MEASURE_HELD_NS) && !story_sum(story, MEASURE_HOLDING_NS))
        return;

    FILE *out =
        page_begin_section(story->page, "pauses", story->is_infiniband ? "Starvation" : "Pauses");

    if (story->is_infiniband) {
        chart_holds(story, out, MEASURE_HELD_NS, "A packet was ready, and had no credit");
    } else {
        chart_holds(story, out, MEASURE_HOLDING_NS, "The switch paused the far end");
        chart_holds(story, out, MEASURE_HELD_NS, "The far end paused the switch");
    }
    page_end_section(story->page);
}

void tell_marks(const struct story *story)
{
    struct ranking ranking = story_rank(story, MEASURE_MARKS, ROWS_TO_CHART);
    struct strips strips;
    struct columns marked, sent;

    if (!ranking.count)
        return;

    FILE *out = page_begin_section(story->page, "marks", "Marks");

    ranking_sort_by_subject(&ranking);
    strips_begin(&strips, out, story->axis,
                 story->is_infiniband ? "Packets that left with FECN set by this switch"
                                      : "Packets that left with ECN set by this switch",
                 "a full bar is every packet", ranking.count);
    FOR_EACH_RANKED (row, &ranking) {
        uint64_t count = story_whole(story, MEASURE_MARKS, row->subject);

        fill(story, MEASURE_MARKS, row->subject, COARSE_COLUMN_WIDTH, &marked);
        fill(story, MEASURE_SENT_PACKETS, row->subject, COARSE_COLUMN_WIDTH, &sent);
        for (size_t index = 0; index < marked.count; index++)
            if (sent.of[index].value > 0)
                marked.of[index].value /= sent.of[index].value;
        strips_add(&strips, &marked, 1, "mark", story_queue_name(story, row->subject).text,
                   WORDS("%s (%s)", COUNT(count),
                         SHARE(count, story_whole(story, MEASURE_SENT_PACKETS, row->subject))));
    }
    strips_end(&strips);
    tell_left_out(out, &ranking, "most marked", "queues that marked", SERIES_FILE_NAME);
    page_end_section(story->page);
}

void tell_drops(const struct story *story)
{
    const struct ranking ranking = story_rank(story, MEASURE_DROPS, MAX_RANKED);
    struct strips strips;
    struct columns columns;

    if (!ranking.count)
        return;

    FILE *out = page_begin_section(story->page, "drops", "Drops");

    strips_begin(&strips, out, story->axis, "Packets dropped, by reason",
                 "each row is scaled to its own highest rate", ranking.count);
    FOR_EACH_RANKED (row, &ranking) {
        fill(story, MEASURE_DROPS, row->subject, COARSE_COLUMN_WIDTH, &columns);
        strips_add(&strips, &columns, columns_to_rates(&columns), "drop",
                   incidents_cause_name(&story->recording->incidents, row->subject),
                   THINGS(story_whole(story, MEASURE_DROPS, row->subject), "packet"));
    }
    strips_end(&strips);
    tell_left_out(out, &ranking, "most frequent", "reasons", SERIES_FILE_NAME);
    page_end_section(story->page);
}
