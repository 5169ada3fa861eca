#include <stdlib.h>

#include "test/control/view/fixture.h"

static size_t widest_line(const char *text)
{
    size_t widest = 0;

    for (size_t length; *text; text += length + 1) {
        length = strcspn(text, "\n");
        widest = length > widest ? length : widest;
    }
    return widest;
}

#define CHECK_JSON(view, path, expected)                \
    do {                                                \
        json_t *shown = fixture_json(view);             \
        CHECK_TEXT(compact(at(shown, path)), expected); \
        json_decref(shown);                             \
    } while (0)

/* Powers of two are the limits of buckets, so these quantiles are exact. */
static struct fixture *with_histograms(void)
{
    static const unsigned counts[] = {5000, 4000, 900, 90, 9, 1};
    static struct histograms_snapshot queue;
    struct fixture *fixture = fixture_start();

    memset(&queue, 0, sizeof(queue));
    queue.port = 1;
    queue.queue = 3;
    for (unsigned step = 0; step < 6; step++) {
        for (unsigned packet = 0; packet < counts[step]; packet++) {
            histogram_add(&queue.histograms.latency_ps, UINT64_C(1) << (20 + step));
            histogram_add(&queue.histograms.occupancy_bytes, 256U << step);
        }
    }
    fixture->params.global.telemetry.histograms = true;
    fixture->snapshot.histograms = &queue;
    fixture->snapshot.histogram_count = 1;
    return fixture;
}

TEST(each_quantile_is_under_its_name)
{
    with_histograms();
    /* The mean is 1.7496 times the least. */
    CHECK_JSON("latency", "latency.swp2.3",
               "{'port':'swp2','queue':3,'packets':10000,'mean_ns':1834.589,'p50_ns':1048.576,"
               "'p90_ns':2097.152,'p99_ns':4194.304,'p999_ns':8388.608,'p9999_ns':16777.216,"
               "'max_ns':33554.432}");
    CHECK_JSON("latency", "occupancy.swp2.3",
               "{'port':'swp2','queue':3,'packets':10000,'mean_bytes':448,'p50_bytes':256,"
               "'p90_bytes':512,'p99_bytes':1024,'p999_bytes':2048,'p9999_bytes':4096,"
               "'max_bytes':8192}");
    CHECK_CONTAINS(
        fixture_show("latency", VIEW_TEXT),
        "swp2      3    10000  1.83 us  1.05 us  2.10 us  4.19 us  8.39 us  16.8 us  33.6 us");
}

TEST(only_buckets_that_hold_something_are_listed)
{
    with_histograms();
    CHECK_JSON("histograms", "histograms.0.occupancy_bytes",
               "[[256,5000],[512,4000],[1024,900],[2048,90],[4096,9],[8192,1]]");
    CHECK_CONTAINS(fixture_show("histograms", VIEW_TEXT),
                   "512 B            4000     90.000%  ################\n");
}

TEST(what_is_off_says_how_to_turn_it_on_and_is_not_in_the_report)
{
    struct error error;
    json_t *report = view_report(&fixture_start()->snapshot, &error);

    CHECK(!at(report, "latency") && !at(report, "flows") && !at(report, "acls"));
    CHECK_TEXT(compact(at(report, "notices.pfc_storm_detected")), "0");
    json_decref(report);
    CHECK_TEXT(fixture_show("latency", VIEW_TEXT),
               "Histograms are off. To turn them on: swctl set telemetry histograms=on\n");
    CHECK_CONTAINS(fixture_show("flows", VIEW_TEXT), "swctl set telemetry flows=");
    CHECK_CONTAINS(fixture_show("watchdog", VIEW_TEXT), "swctl set watchdog");
}

#define FLOW_COUNT 3000 /* more than a page */

TEST(flows_come_busiest_first_and_the_rest_are_counted)
{
    struct fixture *fixture = fixture_start();
    struct flow_record *flows = calloc(FLOW_COUNT, sizeof(*flows));

    REQUIRE(flows);
    for (unsigned index = 0; index < FLOW_COUNT; index++)
        flows[index] = (struct flow_record){
            {FLOW_IPV4, true, 17, 0x42, (uint16_t)index, 4791, 0, {10, 0, 0, 1}, {10, 0, 0, 2}},
            1,
            2,
            4,
            index,
            5,
            6,
            7,
            8,
            4002,
            1500500,
            0,
            3,
            DROP_TAIL_DROP,
            2,
            {1, 0},
            {3, 1}};
    fixture->params.global.telemetry.flow_entries = FLOW_COUNT;
    fixture->snapshot.flows = flows;
    fixture->snapshot.flow_count = FLOW_COUNT;
    fixture->snapshot.unrecorded_flow_packets = 99;
    CHECK_JSON("flows", "flows.0",
               "{'rank':1,'kind':'ipv4','protocol':17,'source':'10.0.0.1','destination':'10.0.0.2',"
               "'source_port':2999,'destination_port':4791,'queue_pair':66,'in_port':'swp1',"
               "'priority':3,'path':{'swp1':1,'swp2':3},'first_ns':1,'last_ns':2,'sent_packets':4,"
               "'sent_bytes':2999,'dropped_packets':5,'last_drop':'tail_drop','marked_packets':6,"
               "'reordered_packets':7,'late_psn_packets':8,'mean_latency_ns':1000.5,"
               "'max_latency_ns':1500.5}");
    CHECK_JSON("flows", "flows.2999.source_port", "0");

    const char *text = fixture_show("flows", VIEW_TEXT);

    CHECK_CONTAINS(text, "\n 1  10.0.0.1:2999  10.0.0.2:4791  QP 0x42        4  2.93 KiB\n");
    CHECK_CONTAINS(text, "swp1 25%, swp2 75%");
    CHECK_CONTAINS(text, "... and 2980 more");
    CHECK_CONTAINS(text, " 99\n");
    CHECK(widest_line(text) <= 100);
    CHECK(!strstr(fixture_show("flows", VIEW_TEXT_ALL), "more"));
    free(flows);
}

TEST(the_watchdog_shows_the_queues_of_lossless_priorities)
{
    struct fixture *fixture = fixture_start();

    fixture->params.global.priorities[3] = (struct priority_params){.queue = 4, .pfc = true};
    fixture->port_params[1].watchdog =
        (struct watchdog_params){200 * PS_PER_MS, 400 * PS_PER_MS, WATCHDOG_ALERT};
    fixture->ports[1].queues[4] = (struct queue_snapshot){
        .counters = {.watchdog_dropped = 7, .storms = 2, .storms_ended = 1}, .in_storm = true};
    CHECK_TEXT(fixture_show("watchdog", VIEW_TEXT),
               "PORT  QUEUE  WATCHED  STATE  ACTION  DETECT  RESTORE  STORMS  ENDED  DROPPED\n"
               "swp2      4  yes      storm  alert   200 ms   400 ms       2      1        7\n");
    CHECK_JSON("watchdog", "ports.swp1.enabled", "false");
}

TEST(notices_are_counted_with_or_without_a_record)
{
    struct fixture *fixture = fixture_start();

    fixture->snapshot.notices[NOTICE_LATENCY] = 12;
    fixture->snapshot.unrecorded_notices[NOTICE_LATENCY] = 5;
    CHECK_JSON("notices", "unrecorded_notices.latency_threshold", "5");
    CHECK_CONTAINS(fixture_show("notices", VIEW_TEXT), "latency_threshold     12\n");
}
