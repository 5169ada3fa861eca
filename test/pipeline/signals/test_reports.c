#include "test/pipeline/signals/scene.h"

#define REPORTS \
    ((struct signal_params){.sends_reports = true, .report_threshold_bytes = BYTES_AUTO})
#define ASKING(...) \
    PROBE(WANTS_REPORTS, 0, .dscp = 26, .source_port = 50000, .queue_pair = 0x123456, __VA_ARGS__)

/* The bytes that the one report says are waiting, or 0 if there is none. */
static uint64_t reported_bytes(struct rig *rig, struct frame probe)
{
    rig_offer(rig, 0, probe);
    CHECK_TEXT(drop_names(rig), "");
    return sent_count(rig, 0) == 1 ? read_number(sent_on(rig, 0, 0)->bytes + BODY_AT + 16, 4) : 0;
}

TEST(a_probe_that_finds_a_deep_queue_is_answered_as_soon_as_it_is_in)
{
    struct rig *rig = rig_start_as(scene_params(REPORTS), true);
    struct frame expected = frame_from_hex("020000010000020000000001"
                                           "080045c0004400004000401100000a0000010a000002"
                                           "c35012b700300000c200ffff0012345600000000"
                                           "0102030405060708090a0b0c01000000"
                                           "00000fc083e8000000000000");

    scene_fill(rig, 1, ECN_MIN_CELLS + 1);
    rig_wait(rig, 10 * SETTLE_PS);

    uint64_t start_ps = rig->now_ps;

    rig_offer(rig, 0, ASKING(.to = 1));

    const struct sent_frame *report = sent_on(rig, 0, 0);

    CHECK(icrc_is_right(report->bytes + IP_AT));
    memcpy(expected.bytes + expected.length - 4, report->bytes + report->length - 4, 4);
    CHECK_ONLY_SENT(rig, 0, frame_resummed(expected));
    CHECK_EQUAL(report->time_ps, start_ps + (74 + 24) * PS_PER_BYTE_AT_100G);
    CHECK_EQUAL(rig_look_at_port(rig, 0)->queues[6].counters.tx_packets, 1);
    CHECK_EQUAL(scene_counters(rig, 0)->reports_sent, 1);
    rig_unblock(rig, 1);
    rig_drain(rig);
    CHECK_BYTES(last_sent_on(rig, 1), ASKING(.to = 1, .forwarded = true));
    rig_finish(rig);
}

TEST(the_threshold_is_the_start_of_the_ecn_ramp_unless_it_is_set)
{
    struct switch_params *params = scene_params(REPORTS);
    struct rig *rig = rig_start(params_copy(params));

    scene_fill(rig, 1, ECN_MIN_CELLS);
    CHECK_EQUAL(reported_bytes(rig, ASKING(.to = 1)), 0);
    CHECK_EQUAL(reported_bytes(rig, ASKING(.to = 1)), (ECN_MIN_CELLS + 1) * CELL);
    params->ports[1].queues[3].ecn.enabled = false;
    rig_commit(rig, params_copy(params));
    CHECK_EQUAL(reported_bytes(rig, ASKING(.to = 1)), 0);
    params->global.signals.report_threshold_bytes = 24 * CELL - 1;
    rig_commit(rig, params_copy(params));
    CHECK_EQUAL(reported_bytes(rig, ASKING(.to = 1)), 0);
    CHECK_EQUAL(reported_bytes(rig, ASKING(.to = 1)), 24 * CELL);
    params->global.signals.sends_reports = false;
    rig_commit(rig, params);
    CHECK_EQUAL(reported_bytes(rig, ASKING(.to = 1)), 0);
    rig_finish(rig);
}

TEST(a_sprayed_probe_reports_the_shallowest_queue_and_a_hashed_one_its_own)
{
    for (unsigned workers = 0; workers <= 3; workers += 3) {
        struct rig *rig =
            rig_start_crew(scene_params(REPORTS), false, (struct workers){.count = workers});
        uint16_t port = port_taken(rig, 0, ASKING(.destination = FAR));

        scene_fill(rig, port, 150);
        scene_fill(rig, 3 - port, ECN_MIN_CELLS);
        CHECK_EQUAL(reported_bytes(rig, ASKING(.destination = FAR, .marked = true)), 0);
        CHECK_EQUAL(reported_bytes(rig, ASKING(.destination = FAR, .marked = true)),
                    (ECN_MIN_CELLS + 1) * CELL);
        CHECK_EQUAL(reported_bytes(rig, ASKING(.destination = FAR)), 150 * CELL);
        CHECK_EQUAL(scene_counters(rig, 0)->reports_sent, 2);
        rig_finish(rig);
    }
}

TEST(a_report_has_the_speed_and_utilisation_of_the_port)
{
    struct switch_params *params = scene_params(REPORTS);

    params->ports[1].speed_bps = 25 * GBPS;

    struct rig *rig = rig_start(params);

    /* The load looks back over at most nine slots of 16 KiB, which is a sixth of this. */
    rig_receive_train(rig, 3, FRAME(.from = 3, .to = 1, .dscp = 26, .length = 4000), 250);
    CHECK(reported_bytes(rig, ASKING(.to = 1)));
    CHECK_EQUAL(read_number(sent_on(rig, 0, 0)->bytes + BODY_AT + 20, 2), 7 << 12 | 2500);
    CHECK_EQUAL(read_number(sent_on(rig, 0, 0)->bytes + BODY_AT + 22, 2), 1000);
    rig_finish(rig);
}

TEST(frames_still_crossing_the_switch_are_not_reported)
{
    struct switch_params *params = scene_params(REPORTS);

    params->global.latency_ps = 5 * PS_PER_US;

    struct rig *rig = rig_start(params);

    rig_receive_train(rig, 3, FRAME(.from = 3, .to = 1, .dscp = 26, .length = 4000), 30);
    CHECK_EQUAL(reported_bytes(rig, ASKING(.to = 1)), 0);
    rig_finish(rig);
}

TEST(ipv6_is_answered_in_ipv6)
{
    struct rig *rig = rig_start(scene_params(REPORTS));

    scene_fill(rig, 1, 30);
    rig_offer(rig, 0, ASKING(.to = 1, .ipv6 = true));

    const uint8_t *ip = sent_on(rig, 0, 0)->bytes + IP_AT;

    CHECK(!memcmp(ip + 8, ip_of("fd00::1").bytes, 16) &&
          !memcmp(ip + 24, ip_of("fd00::2").bytes, 16));
    CHECK_EQUAL(sent_dscp(sent_on(rig, 0, 0)), 48);
    CHECK_EQUAL(read_number(ip + 60 + 16, 4), 30 * CELL);
    CHECK(icrc_is_right(ip));
    rig_finish(rig);
}

TEST(a_bridge_answers_in_the_name_of_the_destination_and_in_the_probes_vlan)
{
    struct switch_params *params = params_bridge(4);

    params->global.signals = (struct signal_params){.sends_reports = true, .dscp = 48};
    params_tag_vlan(params, 0, 7);
    params_tag_vlan(params, 1, 7);
    params_add_static_mac(params, HOST_MAC(1), 7, 1);
    params_add_static_mac(params, HOST_MAC(1), 1, 1);

    struct rig *rig = rig_start(params);
    struct frame probe = ASKING(.to = 1, .bridged = true, .tags = {C_TAG(7)});

    rig_block(rig, 1, 3);
    rig_offer(rig, 0, probe);
    CHECK_NOTHING_HAPPENED(rig);
    rig_offer(rig, 0, probe);

    const uint8_t *report = sent_on(rig, 0, 0)->bytes;

    CHECK_EQUAL(read_number(report, 6), HOST_MAC(0));
    CHECK_EQUAL(read_number(report + 12, 4), C_TAG(TCI_PCP(6) | 7));
    CHECK_EQUAL(read_number(report + 18 + 12, 8), 0x0a0001020a000002);
    rig_offer(rig, 0, ASKING(.source = "224.1.1.1", .to = 1, .bridged = true, .tags = {C_TAG(7)}));
    CHECK_NOTHING_HAPPENED(rig);
    rig_finish(rig);
}

TEST(nothing_but_a_whole_probe_that_asks_is_answered)
{
    struct rig *rig = rig_start(scene_params(REPORTS));
    struct frame probe = ASKING(.to = 1);

    scene_fill(rig, 1, 30);
    CHECK(reported_bytes(rig, probe));
    CHECK(!reported_bytes(rig, PROBE(0, 0, .to = 1, .dscp = 26)));
    CHECK(!reported_bytes(rig, ASKING(.to = 1, .destination_port = 4792)));
    CHECK(!reported_bytes(rig, ASKING(.to = 1, .more_fragments = true, .may_fragment = true)));
    CHECK(!reported_bytes(rig, frame_with_byte(probe, BODY_AT - 12, 0xc1)));
    CHECK(!reported_bytes(rig, frame_with_byte(probe, BODY_AT + 13, 1)));
    CHECK(!reported_bytes(rig, frame_resummed(frame_with_byte(probe, IP_AT + 3, 59))));
    rig->driver.snap_bytes = BODY_AT + 15;
    CHECK(!reported_bytes(rig, probe));
    rig->driver.snap_bytes = BODY_AT + 16;
    CHECK(reported_bytes(rig, probe));
    rig_finish(rig);
}

TEST(a_port_gets_a_burst_of_reports_and_then_one_in_each_gap)
{
    struct switch_params *params = scene_params(REPORTS);

    params->global.signals.report_gap_ps = 100 * PS_PER_US;

    struct rig *rig = rig_start(params);

    scene_fill(rig, 1, 30);
    rig_receive_train(rig, 0, ASKING(.to = 1), 40);
    rig_wait(rig, 250 * PS_PER_US);
    rig_receive_train(rig, 0, ASKING(.to = 1), 10);
    rig_receive_train(rig, 2, ASKING(.from = 2, .to = 1), 10);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(sent_count(rig, 0), 32 + 2);
    CHECK_EQUAL(scene_counters(rig, 0)->reports_suppressed, 16);
    CHECK_EQUAL(sent_count(rig, 2), 10);

    /* The clock comes round to the same moment, and the port owes nothing. */
    for (unsigned eighth = 0; eighth < 8; eighth++)
        rig_wait(rig, UINT64_C(1) << 61);
    CHECK(reported_bytes(rig, ASKING(.to = 1)));
    rig_finish(rig);
}
