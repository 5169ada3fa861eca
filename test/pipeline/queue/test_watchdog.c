#include "test/pipeline/rig/outcome.h"

enum {
    IN,
    OUT,
    SPARE,
    PORT_COUNT
};

#define DETECT_PS PS_PER_MS
#define RESTORE_PS (2 * PS_PER_MS)
#define PAUSE_GAP_PS (100 * PS_PER_US)
#define PAUSE_HEARD_PS (84 * PS_PER_BYTE_AT_100G) /* after its first bit */
#define LONGEST_PAUSE_PS (PS_PER_BYTE_AT_100G * 64 * 65535)
#define BIT (1 << LOSSLESS)
#define DATA FRAME(.to = OUT, .dscp = LOSSLESS_DSCP, .length = 2 * CELL)

static struct switch_params *watched(enum watchdog_action action)
{
    struct switch_params *params = params_lossless_router(PORT_COUNT, LIMIT_CELLS(20));

    for (unsigned port = 0; port < PORT_COUNT; port++)
        params->ports[port].watchdog = (struct watchdog_params){DETECT_PS, RESTORE_PS, action};
    return params;
}

/* Returns when the last of the pauses took effect. */
static uint64_t pause_for(struct rig *rig, struct frame pause, uint64_t duration_ps)
{
    for (; duration_ps; duration_ps -= PAUSE_GAP_PS) {
        rig_receive(rig, OUT, pause);
        rig_wait(rig, PAUSE_GAP_PS);
    }
    return rig->now_ps - PAUSE_GAP_PS + PAUSE_HEARD_PS;
}

static uint64_t storm_for(struct rig *rig, uint64_t duration_ps)
{
    return pause_for(rig, frame_pfc(BIT, 0xffff), duration_ps);
}

static const struct queue_snapshot *look(struct rig *rig)
{
    return &rig_look_at_port(rig, OUT)->queues[LOSSLESS];
}

/* Five frames wait until a storm is found. Returns the moment at which it must have been. */
static uint64_t reach_storm(struct rig *rig)
{
    storm_for(rig, 3 * DETECT_PS);

    uint64_t detected_ps = rig->now_ps + LATENCY_PS + DETECT_PS;

    rig_receive_train(rig, IN, DATA, 5);
    storm_for(rig, DETECT_PS + PAUSE_GAP_PS);
    REQUIRE(look(rig)->in_storm);
    return detected_ps;
}

static void check_storm(const struct rig *rig, uint64_t detected_ps, uint64_t ended_ps)
{
    const struct notice *found = &noticed_of(rig, NOTICE_STORM_DETECTED, 0)->notice;
    const struct notice *ended = &noticed_of(rig, NOTICE_STORM_ENDED, 0)->notice;

    CHECK_EQUAL(rig->driver.noticed_count, 2);
    CHECK(found->port == OUT && found->queue == LOSSLESS && found->in_port == NO_PORT);
    CHECK_EQUAL(found->time_ps, detected_ps);
    CHECK_EQUAL(found->duration_ps, DETECT_PS);
    CHECK_EQUAL(found->threshold, DETECT_PS);
    CHECK_EQUAL(found->occupancy_bytes, 10 * CELL);
    CHECK(ended->port == OUT && ended->queue == LOSSLESS);
    CHECK_EQUAL(ended->time_ps, ended_ps);
    CHECK_EQUAL(ended->duration_ps, ended_ps - detected_ps);
    CHECK_EQUAL(ended->threshold, RESTORE_PS);
}

static void live_through_a_storm(enum watchdog_action action, uint64_t start_ps, unsigned workers)
{
    struct rig *rig = rig_start_crew(watched(action), true, (struct workers){.count = workers});

    rig_wait(rig, start_ps);

    uint64_t detected_ps = reach_storm(rig);

    rig_receive_train(rig, IN, DATA, 3);

    uint64_t last_pause_ps = storm_for(rig, 3 * RESTORE_PS);

    CHECK_EQUAL(look(rig)->counters.watchdog_dropped, action == WATCHDOG_DROP ? 8 : 0);
    CHECK_EQUAL(dropped_count(rig, DROP_PFC_WATCHDOG), action == WATCHDOG_DROP ? 8 : 0);
    CHECK_EQUAL(sent_count(rig, OUT), action == WATCHDOG_FORWARD ? 8 : 0);
    rig_advance(rig, last_pause_ps + RESTORE_PS - 1);
    CHECK(look(rig)->in_storm);
    rig_wait(rig, 1);
    CHECK(!look(rig)->in_storm);
    check_storm(rig, detected_ps, last_pause_ps + RESTORE_PS);
    if (action == WATCHDOG_DROP)
        CHECK_EQUAL(rig->driver.dropped[4].record.time_ps, detected_ps);
    else
        CHECK_EQUAL(sent_on(rig, OUT, 0)->time_ps,
                    action == WATCHDOG_FORWARD ? detected_ps : last_pause_ps + LONGEST_PAUSE_PS);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(port_taken(rig, IN, DATA), OUT);
    rig_offer(rig, OUT, frame_pfc(BIT, 0xffff));
    rig_offer(rig, IN, DATA);
    CHECK_NOTHING_HAPPENED(rig);
    rig_drain(rig);
    CHECK(look(rig)->counters.storms == 1 && look(rig)->counters.storms_ended == 1);
    rig_require_empty(rig);
    rig_finish(rig);
}

TEST(each_action_lasts_from_the_detection_time_to_the_restoration_time_exactly)
{
    for (enum watchdog_action action = 0; action <= WATCHDOG_ALERT; action++)
        for (unsigned workers = 0; workers <= 2; workers += 2)
            live_through_a_storm(action, 0, workers);
}

TEST(the_clock_may_wrap_in_any_phase_of_a_storm)
{
    for (unsigned lead_ms = 0; lead_ms < 13; lead_ms++) {
        live_through_a_storm(lead_ms % 3, -(lead_ms * PS_PER_MS + PS_PER_MS / 2), 0);
        live_through_a_storm(lead_ms % 3, (UINT64_C(1) << 63) - lead_ms * PS_PER_MS, 0);
    }
}

TEST(a_queue_that_was_moving_is_timed_from_the_pause)
{
    struct switch_params *params = watched(WATCHDOG_DROP);

    params->ports[OUT].speed_bps = GBPS;

    struct rig *rig = rig_start(params);

    rig_receive_train(rig, IN, DATA, 9);
    rig_wait(rig, SETTLE_PS);

    uint64_t paused_ps = rig->now_ps + 100 * PAUSE_HEARD_PS;

    /* At this speed one pause outlasts both times. */
    rig_receive(rig, OUT, frame_pfc(BIT, 0xffff));
    rig_wait(rig, PS_PER_S);
    CHECK_EQUAL(noticed_of(rig, NOTICE_STORM_DETECTED, 0)->notice.time_ps, paused_ps + DETECT_PS);
    CHECK_EQUAL(noticed_of(rig, NOTICE_STORM_ENDED, 0)->notice.time_ps,
                paused_ps + 100 * LONGEST_PAUSE_PS);
    CHECK_EQUAL(rig->driver.noticed_count, 2);
    rig_finish(rig);
}

TEST(pauses_that_let_a_frame_by_now_and_then_are_no_storm)
{
    struct rig *rig = rig_start(watched(WATCHDOG_DROP));

    storm_for(rig, PAUSE_GAP_PS);
    rig_receive_train(rig, IN, DATA, 10);
    for (unsigned round = 1; round < 10; round++) {
        storm_for(rig, DETECT_PS - PAUSE_GAP_PS);
        rig_receive_train(rig, OUT, frame_pfc(BIT, 0), 1);
        rig_receive_train(rig, OUT, frame_pfc(BIT, 0xffff), 1);
        CHECK_EQUAL(sent_count(rig, OUT), round);
    }
    rig_drain(rig);
    CHECK_EQUAL(rig->driver.noticed_count + rig->driver.dropped_count, 0);
    rig_finish(rig);
}

TEST(a_full_device_a_lossy_priority_or_a_port_with_no_watchdog_has_no_storm)
{
    for (unsigned variant = 0; variant < 3; variant++) {
        struct switch_params *params = watched(WATCHDOG_DROP);

        params->global.priorities[LOSSLESS].pfc = variant != 1;
        params->ports[OUT].watchdog.detect_ps = variant == 2 ? 0 : DETECT_PS;

        struct rig *rig = rig_start(params);

        rig_block(rig, OUT, IN);
        rig_receive(rig, IN, DATA);
        pause_for(rig, frame_pfc(variant ? BIT : 0, 0xffff), 5 * DETECT_PS);
        CHECK_EQUAL(rig->driver.noticed_count + rig->driver.dropped_count, 0);
        rig_finish(rig);
    }
}

TEST(resumes_and_pauses_of_other_priorities_do_not_prolong_a_storm)
{
    struct switch_params *params = watched(WATCHDOG_DROP);

    params_make_lossless(params, 4, ALPHA(0));

    struct rig *rig = rig_start(params);
    uint64_t detected_ps = reach_storm(rig), last_pause_ps = storm_for(rig, PAUSE_GAP_PS);

    CHECK_EQUAL(port_taken(rig, IN, FRAME(.to = OUT, .dscp = 32)), OUT);
    pause_for(rig, frame_pfc(BIT, 0), RESTORE_PS / 2);
    pause_for(rig, frame_pfc(1 << 4, 0xffff), RESTORE_PS);
    CHECK_EQUAL(noticed_of(rig, NOTICE_STORM_ENDED, 0)->notice.duration_ps,
                last_pause_ps + RESTORE_PS - detected_ps);
    rig_finish(rig);
}

TEST(dropping_or_forwarding_frees_the_sender_that_the_storm_had_paused)
{
    for (enum watchdog_action action = 0; action <= WATCHDOG_ALERT; action++) {
        struct rig *rig = rig_start(watched(action));

        storm_for(rig, PAUSE_GAP_PS);
        while (!rig_look_at_port(rig, IN)->priorities[LOSSLESS].pausing)
            rig_receive_train(rig, IN, DATA, 1);
        storm_for(rig, 2 * DETECT_PS);
        CHECK_EQUAL(sent_pause_quanta(last_sent_on(rig, IN), LOSSLESS),
                    action == WATCHDOG_ALERT ? 0xffff : 0);
        rig_finish(rig);
    }
}

TEST(a_link_pause_is_a_storm_in_each_queue_that_it_holds_up)
{
    struct switch_params *params = watched(WATCHDOG_DROP);

    params->ports[OUT].flow_control = FLOW_CONTROL_PAUSE;

    struct rig *rig = rig_start(params);

    pause_for(rig, frame_pause(0xffff), PAUSE_GAP_PS);
    for (uint8_t dscp = 0; dscp < 64; dscp += 16)
        rig_receive_train(rig, IN, FRAME(.to = OUT, .dscp = dscp), 1);
    pause_for(rig, frame_pause(0xffff), 2 * DETECT_PS);
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        CHECK_EQUAL(rig_look_at_port(rig, OUT)->queues[queue].in_storm, queue % 2 == 0);
    rig_wait(rig, RESTORE_PS);
    CHECK_EQUAL(notice_count(rig, NOTICE_STORM_ENDED), 4);
    rig_require_empty(rig);
    rig_finish(rig);
}

static void storm_everywhere(enum watchdog_action action, unsigned workers)
{
    const unsigned ports = 16, rounds = 20, queues = ports * QUEUE_COUNT;
    struct switch_params *params = params_router(ports);

    for (uint8_t priority = 0; priority < PRIORITY_COUNT; priority++)
        params_make_lossless(params, priority, ALPHA(0));
    for (unsigned port = 0; port < ports; port++)
        params->ports[port].watchdog = (struct watchdog_params){DETECT_PS, RESTORE_PS, action};

    struct rig *rig = rig_start_crew(params, true, (struct workers){.count = workers});

    for (unsigned port = 0; port < ports; port++)
        rig_set_pause_storm(rig, (uint16_t)port, 0xff);
    for (unsigned round = 0; round < rounds; round++) {
        for (unsigned i = 0; i < queues; i++)
            rig_receive_train(
                rig, i % ports,
                FRAME(.from = i % ports, .to = (i + 1) % ports, .dscp = i / ports * 8), 1);
        rig_wait(rig, RESTORE_PS);
    }
    CHECK_EQUAL(notice_count(rig, NOTICE_STORM_DETECTED), queues);
    CHECK_EQUAL(notice_count(rig, NOTICE_STORM_ENDED), 0);
    CHECK_EQUAL(rig_look(rig)->drops[DROP_PFC_WATCHDOG],
                action == WATCHDOG_DROP ? rounds * queues : 0);
    CHECK_EQUAL(rig_look(rig)->totals.sent, action == WATCHDOG_FORWARD ? rounds * queues : 0);
    for (unsigned port = 0; port < ports; port++)
        rig_set_pause_storm(rig, (uint16_t)port, 0);
    rig_wait(rig, RESTORE_PS);
    CHECK_EQUAL(notice_count(rig, NOTICE_STORM_ENDED), queues);
    CHECK(!rig_next_event(rig, &(uint64_t){0}) || workers);
    rig_require_empty(rig);
    rig_finish(rig);
}

TEST(a_storm_on_eight_priorities_of_many_ports_is_found_once_and_ends_once)
{
    for (enum watchdog_action action = 0; action <= WATCHDOG_ALERT; action++)
        for (unsigned workers = 0; workers <= 3; workers += 3)
            storm_everywhere(action, workers);
}

TEST(adaptive_routing_goes_round_a_queue_that_discards_and_returns_to_it)
{
    for (unsigned workers = 0; workers <= 2; workers += 2) {
        struct switch_params *params = watched(WATCHDOG_DROP);
        struct frame far = FRAME(.destination = "10.9.0.1", .dscp = LOSSLESS_DSCP);

        params_add_route(params, "10.9.0.0/16", BALANCE_ADAPTIVE, ELIGIBLE_ALL);
        params_add_path_to_host(params, OUT, 1);
        params_add_path_to_host(params, SPARE, 1);

        struct rig *rig = rig_start_crew(params, true, (struct workers){.count = workers});

        reach_storm(rig);
        for (unsigned i = 0; i < 20; i++)
            rig_receive_train(rig, IN, far, 1);
        rig_wait(rig, 2 * RESTORE_PS);
        CHECK_EQUAL(sent_count(rig, SPARE), 20);
        for (unsigned i = 0; i < 20; i++) {
            rig_receive(rig, IN, far);
            rig_wait(rig, SETTLE_PS);
        }
        CHECK_NEAR(sent_count(rig, OUT), 10, 1);
        rig_finish(rig);
    }
}

TEST(a_commit_in_a_storm_keeps_it_and_a_new_action_applies_at_once)
{
    for (unsigned pair = 0; pair < 9; pair++) {
        enum watchdog_action before = pair / 3, after = pair % 3;
        struct rig *rig = rig_start(watched(before));
        uint64_t detected_ps = reach_storm(rig);
        unsigned held = before == WATCHDOG_ALERT ? 5 : 0;
        unsigned dropped = before == WATCHDOG_DROP ? 5 : 0, sent = 5 - held - dropped;

        rig_commit(rig, watched(after));
        rig_receive(rig, IN, DATA);

        uint64_t last_pause_ps = storm_for(rig, PAUSE_GAP_PS);

        CHECK_EQUAL(rig->driver.dropped_count, dropped + (after == WATCHDOG_DROP ? held + 1 : 0));
        CHECK_EQUAL(sent_count(rig, OUT), sent + (after == WATCHDOG_FORWARD ? held + 1 : 0));
        rig_wait(rig, RESTORE_PS);
        check_storm(rig, detected_ps, last_pause_ps + RESTORE_PS);
        rig_finish(rig);
    }
}

TEST(turning_the_watchdog_off_ends_a_storm_and_turning_it_on_finds_an_old_one)
{
    struct rig *rig = rig_start(watched(WATCHDOG_DROP));
    struct switch_params *off = watched(WATCHDOG_DROP);

    reach_storm(rig);
    off->ports[OUT].watchdog.detect_ps = 0;
    rig_commit(rig, off);
    rig_receive(rig, IN, DATA);
    CHECK_EQUAL(noticed_of(rig, NOTICE_STORM_ENDED, 0)->notice.time_ps, rig->now_ps);
    storm_for(rig, 5 * DETECT_PS);
    CHECK_EQUAL(rig_look(rig)->totals.queued, 1);
    rig_commit(rig, watched(WATCHDOG_DROP));
    rig_wait(rig, 0);
    CHECK_EQUAL(noticed_of(rig, NOTICE_STORM_DETECTED, 1)->notice.time_ps, rig->now_ps);
    rig_require_empty(rig);
    rig_finish(rig);
}

TEST(a_pause_that_a_commit_moves_to_another_queue_counts_as_heard_there)
{
    struct switch_params *params = watched(WATCHDOG_FORWARD);

    params->ports[OUT].watchdog.detect_ps = PS_PER_US;

    struct rig *rig = rig_start(params);

    rig_wait(rig, PS_PER_S);
    storm_for(rig, PAUSE_GAP_PS);
    params = params_copy(rig->params);
    params->global.priorities[LOSSLESS].queue = 5;
    rig_commit(rig, params);

    uint64_t moved_ps = rig->now_ps;

    rig_receive(rig, IN, DATA);
    rig_wait(rig, PS_PER_S);
    CHECK_EQUAL(noticed_of(rig, NOTICE_STORM_ENDED, 0)->notice.time_ps, moved_ps + RESTORE_PS);
    rig_finish(rig);
}

/* A driver reads the numbers in a callback by the old plan during a commit, and then by the new. */
TEST(what_a_commit_does_to_a_storm_is_told_under_the_right_port_number)
{
    for (int turns_off = 0; turns_off <= 1; turns_off++) {
        struct rig *rig = rig_start(watched(WATCHDOG_ALERT));
        struct switch_params *params = params_bridge(0);

        reach_storm(rig);
        driver_forget(&rig->driver);
        for (unsigned host = PORT_COUNT + 1; host-- > 0;)
            params_add_port(params, host);
        params_make_lossless(params, LOSSLESS, LIMIT_CELLS(20));

        uint16_t moved = switch_params_find_port(params, "swp1");

        params->ports[moved].watchdog.detect_ps = turns_off ? 0 : DETECT_PS;
        params->ports[moved].watchdog.restore_ps = RESTORE_PS;
        rig_commit(rig, params);

        uint16_t expected = rig->driver.noticed_count || rig->driver.dropped_count ? OUT : moved;

        rig_wait(rig, 0);
        if (turns_off)
            CHECK_EQUAL(noticed_of(rig, NOTICE_STORM_ENDED, 0)->notice.port, expected);
        else if (CHECK_EQUAL(rig->driver.dropped_count, 5))
            CHECK_EQUAL(rig->driver.dropped[0].record.out_port, expected);
        rig_finish(rig);
    }
}

TEST(a_port_that_goes_down_is_out_of_its_storm_when_it_returns)
{
    for (unsigned variant = 0; variant < 6; variant++) {
        struct rig *rig = rig_start(watched(variant / 2));

        reach_storm(rig);
        if (variant % 2) {
            struct switch_params *params = watched(variant / 2);

            params->ports[OUT].enabled = false;
            rig_commit(rig, params);
            rig_wait(rig, 0);
            rig_commit(rig, watched(variant / 2));
        } else {
            rig_set_link(rig, OUT, false);
            rig_set_link(rig, OUT, true);
        }
        rig_wait(rig, 0);
        CHECK_EQUAL(notice_count(rig, NOTICE_STORM_ENDED), 1);
        CHECK_EQUAL(port_taken(rig, IN, DATA), OUT);
        rig_require_empty(rig);
        rig_finish(rig);
    }
}
