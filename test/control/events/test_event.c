#include "pipeline/base/time.h"
#include "test/control/events/samples.h"
#include "test/support/unit.h"

/* Also checks that the event comes back whole from its JSON. */
static void check_detail(const struct wjh_event *event, const char *expected)
{
    json_t *json = event_json(event);
    char comment[EVENT_TEXT_BYTES];
    struct wjh_event back;

    CHECK_TEXT(json_string_value(json_object_get(json, "detail")), expected);
    event_write_comment(event, comment);
    CHECK(strncmp(comment, event_name(event), strlen(event_name(event))) == 0);
    CHECK_CONTAINS(comment, expected);
    REQUIRE(event_from_json(&back, json, event->is_infiniband));

    json_t *again = event_json(&back);

    CHECK(json_equal(json, again));
    CHECK_EQUAL(back.cause, event->cause);
    json_decref(again);
    json_decref(json);
}

TEST(each_quota_is_named_with_what_it_held)
{
    static const char *const expected[] = {
        [REFUSED_BY_QUEUE] = "queue 4 of swp2 held 1920 of 2000 bytes",
        [REFUSED_BY_EGRESS_PORT] = "the share of swp2 in pool lossy held 1920 of 2000 bytes",
        [REFUSED_BY_EGRESS_POOL] = "pool lossy held 1920 of 2000 bytes",
        [REFUSED_BY_GROUP] = "priority group 4 of swp2 held 1920 of 2000 bytes",
        [REFUSED_BY_INGRESS_PORT] = "the share of swp2 in pool lossy held 1920 of 2000 bytes",
        [REFUSED_BY_INGRESS_POOL] = "pool lossy held 1920 of 2000 bytes",
        [REFUSED_BY_HEADROOM] = "the headroom of priority group 4 of swp2 held 1920 of 2000 bytes",
        [REFUSED_BY_WRED] = "queue 4 of swp2 held 1920 bytes, and WRED starts at 2000",
        [REFUSED_BY_LANE] = "the buffer of VL 4 of swp2 held 1920 of 2000 packets",
    };
    static struct port_params ports[] = {{.name = "swp1"}, {.name = "swp2"}};
    static const struct switch_params params = {
        .global.pools[2].name = "lossy", .ports = ports, .port_count = 2};
    struct wjh_event event;

    for (unsigned quota = REFUSED_BY_QUEUE; quota <= REFUSED_BY_LANE; quota++) {
        const struct drop_record record = {
            .reason = DROP_TAIL_DROP,
            .out_port = NO_PORT,
            .refusal = {1920, 2000, 1, (uint8_t)quota, 4, 2, quota == REFUSED_BY_LANE}};

        event_of_drop(&event, &params, NULL, &record);
        check_detail(&event, expected[quota]);
    }
}

TEST(a_rule_comes_before_the_queue_pair)
{
    struct wjh_event event = roce_event(DROP_INGRESS_FLOW_ACTION_DROP, 1);

    check_detail(&event, "QP 17, PSN 5");
    memcpy(event.acl, "guard", sizeof("guard"));
    check_detail(&event, "rule 0 of list guard; QP 17, PSN 5");
    event.acl_rule = UINT32_MAX;
    check_detail(&event, "the default of list guard; QP 17, PSN 5");
}

TEST(a_notice_gives_its_measure_and_its_threshold)
{
    struct wjh_event event = {.queue = 3,
                              .occupancy_bytes = 4096,
                              .duration_ps = 250 * PS_PER_US,
                              .threshold = 100 * PS_PER_US};

    event.cause = CAUSE_OF_NOTICE(NOTICE_LATENCY);
    check_detail(&event, "queue 3 took 250 us, past 100 us");
    event.cause = CAUSE_OF_NOTICE(NOTICE_STORM_DETECTED);
    check_detail(&event, "queue 3 was held for 250 us with 4096 bytes");
    event.cause = CAUSE_OF_NOTICE(NOTICE_STORM_ENDED);
    check_detail(&event, "queue 3 was in a storm for 250 us");
    event.cause = CAUSE_OF_NOTICE(NOTICE_LINK_LOST);
    check_detail(&event, "");
    event.cause = CAUSE_OF_NOTICE(NOTICE_CONGESTION);
    event.is_infiniband = true;
    event.threshold = 4000;
    check_detail(&event, "VL 3 held 4096 bytes, past 4000");
}

TEST(a_programs_reason_stays_its_own_though_a_notice_has_the_name)
{
    struct wjh_event event = {.cause = DROP_P4_DROP, .own_name = "link_lost"};

    check_detail(&event, "");
}

TEST(every_cause_has_a_name_of_its_own)
{
    for (unsigned cause = DROP_NONE + 1; cause < EVENT_CAUSE_COUNT; cause++)
        CHECK_EQUAL(cause_named(cause_info(cause)->name), cause);
}
