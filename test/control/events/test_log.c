#include "control/events/log.h"
#include "control/events/tally.h"
#include "test/control/events/samples.h"
#include "test/support/unit.h"

static void add(struct wjh_log *log, unsigned cause, uint16_t source_port, uint64_t time_ns)
{
    struct wjh_event event = roce_event(cause, source_port);

    event.unix_time_ns = time_ns;
    wjh_log_add(log, &event);
}

static void check_events(const struct wjh_log *log, uint64_t after, size_t count,
                         uint64_t overwritten)
{
    json_t *page = wjh_events_json(log, after), *events = json_object_get(page, "events");

    CHECK_EQUAL(json_array_size(events), count);
    CHECK_EQUAL(number_of(page, "overwritten"), overwritten);
    for (size_t index = 1; index < json_array_size(events); index++)
        CHECK(number_of(json_array_get(events, index - 1), "sequence") <
              number_of(json_array_get(events, index), "sequence"));
    json_decref(page);
}

TEST(a_storm_overwrites_only_its_own_channel_and_that_is_counted)
{
    static struct wjh_event drops[2 * CHANNEL_EVENTS];
    struct wjh_log *log = wjh_log_create();

    REQUIRE(log);
    add(log, DROP_BLACKHOLE_ROUTE, 1, 1);
    add(log, CAUSE_OF_NOTICE(NOTICE_STORM_DETECTED), 1, 2);
    for (unsigned each = 0; each < CHANNEL_EVENTS + 100; each++)
        add(log, DROP_PFC_WATCHDOG, 1, 3 + each);
    check_events(log, 0, 2 + CHANNEL_EVENTS, 100);
    check_events(log, 52, CHANNEL_EVENTS, 50);
    check_events(log, 2 + CHANNEL_EVENTS + 99, 1, 0);
    check_events(log, UINT64_MAX, 0, 0);
    CHECK_EQUAL(wjh_log_latest_drops(log, drops, 2 * CHANNEL_EVENTS), 1 + CHANNEL_EVENTS);
    CHECK_EQUAL(drops[0].cause, DROP_BLACKHOLE_ROUTE);
    CHECK_EQUAL(drops[1].unix_time_ns, 3 + 100);

    wjh_log_clear(log);
    add(log, DROP_PFC_WATCHDOG, 1, 0);
    check_events(log, wjh_log_cleared_sequence(log), 1, 0);
    check_events(log, wjh_log_cleared_sequence(log) - 7, 1, 7); /* a follower is told */
    wjh_log_free(log);
}

TEST(flows_that_give_way_are_still_counted_and_a_busy_one_stays)
{
    enum {
        FLOWS = 3 * TALLY_FLOWS,
        EVICTED = FLOWS - (TALLY_FLOWS - 1)
    };
    struct wjh_log *log = wjh_log_create();

    REQUIRE(log);
    for (unsigned flow = 1; flow <= FLOWS; flow++) {
        add(log, DROP_TAIL_DROP, 0, 10 * flow);
        add(log, DROP_TAIL_DROP, (uint16_t)flow, 10 * flow + 1);
    }

    json_t *rows = wjh_aggregates_json(log);
    const json_t *busy = json_array_get(rows, 0), *others = json_array_get(rows, 1);

    CHECK_EQUAL(json_array_size(rows), TALLY_FLOWS + 1);
    CHECK_EQUAL(number_of(busy, "count"), FLOWS);
    CHECK_EQUAL(number_of(busy, "first_unix_time_ns"), 10);
    CHECK_EQUAL(number_of(busy, "unix_time_ns"), 10 * FLOWS);
    CHECK(json_is_true(json_object_get(others, "other_flows")));
    CHECK_EQUAL(number_of(others, "count"), EVICTED);
    CHECK_EQUAL(number_of(others, "first_unix_time_ns"), 11);
    CHECK_EQUAL(number_of(others, "unix_time_ns"), 10 * EVICTED + 1);
    CHECK_EQUAL(number_of(json_array_get(rows, 2), "source_port"), EVICTED + 1);
    json_decref(rows);

    wjh_log_clear(log);
    add(log, DROP_TAIL_DROP, 0, 5);
    add(log, DROP_EARLY_DROP, 0, 5);
    rows = wjh_aggregates_json(log);
    CHECK_EQUAL(json_array_size(rows), 2);
    CHECK_EQUAL(number_of(json_array_get(rows, 0), "count"), 1);
    json_decref(rows);
    wjh_log_free(log);
}

TEST(a_programs_reasons_are_totalled_as_p4_drop)
{
    static struct own_drop_snapshot own[] = {{"label_unknown", 40}};
    static struct snapshot snapshot = {
        .drops[DROP_P4_DROP] = 2, .own_drops = own, .own_drop_count = 1};
    struct wjh_log *log = wjh_log_create();

    REQUIRE(log);
    add(log, DROP_P4_DROP, 0, 0);

    json_t *totals = wjh_totals_json(log, &snapshot);

    CHECK_EQUAL(json_array_size(totals), 1);
    CHECK_EQUAL(number_of(json_array_get(totals, 0), "total"), 42);
    CHECK_EQUAL(number_of(json_array_get(totals, 0), "left_out"), 41);
    json_decref(totals);
    wjh_log_free(log);
}
