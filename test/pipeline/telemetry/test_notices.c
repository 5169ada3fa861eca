/* Links that come and go, and the congestion and latency thresholds. */
#include "test/pipeline/infiniband/links.h"

enum {
    IN,
    OUT,
    OTHER,
    PORT_COUNT
};

#define QUEUE 2
#define DATA FRAME(.to = OUT, .dscp = 8 * QUEUE, .ecn = ECT_0, .length = 2 * CELL)

static struct rig *start_with_workers(struct switch_params *params, unsigned workers)
{
    return rig_start_with(
        params,
        (struct rig_options){.cut_through = true, .sound_links = true, .workers.count = workers});
}

static void check_only_notice(struct rig *rig, enum notice_kind kind, unsigned wjh_id)
{
    const struct notice *notice = &noticed_of(rig, kind, 0)->notice;

    CHECK_EQUAL(rig->driver.noticed_count, 1);
    CHECK(notice->port == OUT && notice->in_port == NO_PORT && notice->time_ps == rig->now_ps);
    CHECK_EQUAL(notice_info(kind)->wjh_id, wjh_id);
    driver_forget(&rig->driver);
}

static void commit_enabled(struct rig *rig, bool enabled)
{
    struct switch_params *params = params_copy(rig->params);

    params->ports[OUT].enabled = enabled;
    rig_commit(rig, params);
}

TEST(each_change_of_a_ports_state_is_told_once_with_its_cause)
{
    for (unsigned variant = 0; variant < 4; variant++) {
        struct rig *rig = start_with_workers(
            (variant & 1 ? params_infiniband : params_router)(PORT_COUNT), variant & 2);

        rig_wait(rig, PS_PER_MS);
        rig_set_link(rig, OUT, false);
        rig_set_link(rig, OUT, false);
        check_only_notice(rig, NOTICE_LINK_LOST, 10028);
        commit_enabled(rig, false);
        rig_set_link(rig, OUT, true);
        CHECK_EQUAL(rig->driver.noticed_count, 0);
        commit_enabled(rig, true);
        check_only_notice(rig, NOTICE_LINK_RETURNED, 0);
        commit_enabled(rig, true);
        commit_enabled(rig, false);
        check_only_notice(rig, NOTICE_PORT_DISABLED, 10021);
        CHECK_EQUAL(rig_look_at_port(rig, OUT)->counters.state_changes, 3);
        CHECK_EQUAL(rig_look(rig)->notices[NOTICE_LINK_LOST], 1);
        rig_finish(rig);
    }
}

TEST(what_a_port_had_queued_is_dropped_under_the_id_of_why_it_went_down)
{
    for (unsigned variant = 0; variant < 4; variant++) {
        bool infiniband = variant & 1, unplugged = variant & 2;
        struct rig *rig = start_sound((infiniband ? params_infiniband : params_router)(PORT_COUNT));

        rig_receive(rig, IN, infiniband ? PACKET(.to = OUT) : DATA);
        if (unplugged)
            rig_set_link(rig, OUT, false);
        else
            commit_enabled(rig, false);
        if (CHECK_TEXT(drop_names(rig), "port_down"))
            CHECK_EQUAL(rig->driver.dropped[0].record.wjh_id, unplugged ? 10028 : 10021);
        rig_finish(rig);
    }
}

static struct switch_params *watching(struct watch_params watch)
{
    struct switch_params *params = params_router(PORT_COUNT);

    params->ports[OUT].queues[QUEUE].watch = watch;
    params->ports[OUT].queues[QUEUE].ecn.enabled = true;
    return params;
}

TEST(congestion_is_told_by_the_packet_that_passes_the_threshold_and_costs_it_nothing)
{
    for (unsigned workers = 0; workers <= 2; workers += 2) {
        struct rig *rig = start_with_workers(
            watching((struct watch_params){.congestion_bytes = 20 * CELL}), workers);

        rig_block(rig, OUT, IN);
        rig_receive_train(rig, IN, FRAME(.to = OUT, .length = 9000), 3);
        rig_receive_train(rig, IN, DATA, 10);
        CHECK_EQUAL(rig->driver.noticed_count, 0);

        uint64_t crossed_ps = rig->now_ps;

        rig_receive_train(rig, IN, DATA, 30);

        const struct noticed *noticed = noticed_of(rig, NOTICE_CONGESTION, 0);
        const struct notice *notice = &noticed->notice;

        CHECK_EQUAL(noticed->serial, 1 + 3 + 11);
        CHECK(notice->port == OUT && notice->in_port == IN && notice->queue == QUEUE);
        CHECK_NEAR(notice->time_ps, crossed_ps, workers);
        CHECK_EQUAL(notice->occupancy_bytes, 22 * CELL);
        CHECK_EQUAL(notice->threshold, 20 * CELL);
        rig_unblock(rig, OUT);
        rig_drain(rig);
        CHECK_EQUAL(sent_count(rig, OUT), 43);
        CHECK_EQUAL(rig_look_at_port(rig, OUT)->queues[QUEUE].watch.congestion_events, 1);
        rig_finish(rig);
    }
}

TEST(a_queue_must_drain_to_half_of_its_threshold_before_it_is_congested_anew)
{
    for (unsigned left = 4; left <= 7; left++) {
        struct rig *rig = rig_start(watching((struct watch_params){.congestion_bytes = 20 * CELL}));

        receive_many(rig, IN, DATA, 15);
        rig_wait(rig, LATENCY_PS + (14 - left) * frame_time_ps(2 * CELL, 100 * GBPS));
        REQUIRE(rig_look(rig)->totals.queued == left);
        receive_many(rig, IN, DATA, 15);
        CHECK_EQUAL(notice_count(rig, NOTICE_CONGESTION), left <= 5 ? 2 : 1);
        rig_finish(rig);
    }
}

static void check_late_packets(const struct rig *rig, uint64_t first_ps, uint64_t each_ps,
                               uint64_t packet_bytes)
{
    CHECK_EQUAL(rig->driver.noticed_count, 4);
    for (unsigned place = 6; place < 10; place++) {
        const struct noticed *noticed = noticed_of(rig, NOTICE_LATENCY, place - 6);
        const struct notice *notice = &noticed->notice;

        CHECK_EQUAL(noticed->serial, place + 1);
        CHECK(notice->port == OUT && notice->in_port == IN && notice->queue == QUEUE);
        CHECK_EQUAL(notice->duration_ps, first_ps + place * each_ps);
        CHECK_EQUAL(notice->time_ps, SETTLE_PS + notice->duration_ps);
        CHECK_EQUAL(notice->threshold, first_ps + 5 * each_ps);
        CHECK_EQUAL(notice->occupancy_bytes, (10 - place) * packet_bytes);
    }
}

/* They are marked as they leave, and the driver checks that they are shown as they came. */
TEST(each_packet_that_stays_longer_than_the_threshold_is_told_of)
{
    uint64_t each_ps = (2 * CELL + 24) * PS_PER_BYTE_AT_100G;
    struct rig *rig =
        start_sound(watching((struct watch_params){.latency_ps = LATENCY_PS + 5 * each_ps}));

    receive_many(rig, IN, DATA, 10);
    rig_drain(rig);
    check_late_packets(rig, LATENCY_PS, each_ps, 2 * CELL);
    CHECK_EQUAL(sent_ecn(sent_on(rig, OUT, 7)), ECN_CE);
    CHECK_EQUAL(rig_look_at_port(rig, OUT)->queues[QUEUE].watch.late_packets, 4);
    rig_finish(rig);
}

TEST(a_lane_has_both_thresholds_for_unicast_and_multicast)
{
    for (int multicast = 0; multicast <= 1; multicast++) {
        struct switch_params *params = params_infiniband(PORT_COUNT);
        uint64_t each_ps = WIRE_PS(FULL_BYTES);

        params_add_lid(params, GROUP_LID, PORT_BIT(OUT) | PORT_BIT(OTHER));
        params->global.infiniband.fecn_threshold = 15;
        params->ports[OUT].link.lanes[QUEUE].watch =
            (struct watch_params){UINT64_C(64) * 65 * 3, HOP_PS + 5 * each_ps};

        struct rig *rig = start_sound(params);

        receive_many(rig, IN,
                     PACKET(.to = OUT, .dlid = multicast ? GROUP_LID : 0, ON_LANE(QUEUE),
                            .length = FULL_BYTES),
                     10);
        CHECK_EQUAL(noticed_of(rig, NOTICE_CONGESTION, 0)->serial, 4);
        CHECK_EQUAL(noticed_of(rig, NOTICE_CONGESTION, 0)->notice.occupancy_bytes, 4 * 65 * 64);
        driver_forget(&rig->driver);
        rig_drain(rig);
        check_late_packets(rig, HOP_PS, each_ps, UINT64_C(65) * 64);
        CHECK_EQUAL(look_at_lane(rig, OUT, QUEUE)->watch.late_packets, 4);
        CHECK_EQUAL(look_at_lane(rig, OUT, QUEUE)->watch.congestion_events, 1);
        finish_empty(rig);
    }
}

TEST(a_commit_turns_the_thresholds_on_and_off_and_keeps_their_counts)
{
    struct rig *rig = rig_start(watching((struct watch_params){0}));

    for (unsigned round = 0; round < 4; round++) {
        receive_many(rig, IN, DATA, 3);
        rig_drain(rig);
        rig_commit(rig, watching(round % 2 ? (struct watch_params){0}
                                           : (struct watch_params){3 * CELL, 1}));
    }
    CHECK_EQUAL(rig_look_at_port(rig, OUT)->queues[QUEUE].watch.congestion_events, 2);
    CHECK_EQUAL(rig_look_at_port(rig, OUT)->queues[QUEUE].watch.late_packets, 6);
    rig_finish(rig);
}
