#include "test/pipeline/infiniband/links.h"

enum {
    IN,
    OUT,
    OTHER,
    PORT_COUNT
};

static struct rig *start(void)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params_add_lid(params, GROUP_LID, PORT_BIT(OUT) | PORT_BIT(OTHER));
    params_need_credit(params, OUT, BUFFER_BLOCKS);
    return start_sound(params);
}

TEST(data_counts_in_words_without_the_vcrc_and_flow_control_counts_apart)
{
    struct rig *rig = start();
    const unsigned words = 3 * 1030 + 2 * 25 + 72;

    receive_many(rig, IN, PACKET(.to = OUT, .lane = 1, .level = 2, .length = FULL_BYTES), 3);
    receive_many(rig, IN, PACKET(.dlid = GROUP_LID, .length = 102), 2);
    rig_receive(rig, IN, PACKET(.to = OUT, .lane = 15, .length = 290));
    receive_many(rig, OUT, UPDATE(.fccl = 100), 5);
    rig_wait(rig, SETTLE_PS);

    const struct snapshot *snapshot = rig_look(rig);
    const struct link_snapshot *in = &snapshot->links[IN], *out = &snapshot->links[OUT];

    CHECK_EQUAL(in->counters.rcv_words, words);
    CHECK_EQUAL(in->counters.rcv_packets, 6);
    CHECK_EQUAL(in->counters.unicast_rcv_packets, 4);
    CHECK_EQUAL(in->counters.multicast_rcv_packets, 2);
    CHECK_EQUAL(in->counters.xmit_words + in->counters.xmit_packets, 0);
    CHECK_EQUAL(in->counters.xmit_flow_packets, sent_count(rig, IN));
    CHECK_EQUAL(in->lanes[1].counters.rx_packets, 3);
    CHECK_EQUAL(in->lanes[15].counters.rx_packets, 1);
    CHECK_EQUAL(out->counters.xmit_words, words);
    CHECK_EQUAL(out->counters.xmit_packets, 6);
    CHECK_EQUAL(out->counters.unicast_xmit_packets, 4);
    CHECK_EQUAL(out->counters.multicast_xmit_packets, 2);
    CHECK_EQUAL(out->counters.rcv_words + out->counters.rcv_packets, 0);
    CHECK_EQUAL(out->counters.rcv_flow_packets, 5);
    CHECK_EQUAL(out->lanes[2].counters.tx_packets, 3);
    CHECK_EQUAL(out->lanes[2].counters.tx_bytes, 3 * FULL_BYTES);
    CHECK_EQUAL(out->lanes[15].counters.tx_bytes, 290);
    CHECK_EQUAL(snapshot->links[OTHER].counters.xmit_words, 2 * 25);
    CHECK_EQUAL(snapshot->totals.generated, 2 + sent_count(rig, IN));
    finish_empty(rig);
}

TEST(starved_time_runs_from_when_a_packet_is_ready_until_it_has_credit)
{
    struct rig *rig = start();

    grant(rig, OUT, 1, 0);
    rig_wait(rig, SETTLE_PS);
    rig_receive(rig, IN, PACKET(.to = OUT, ON_LANE(1)));
    rig_wait(rig, HOP_PS - 1);
    CHECK(!look_at_lane(rig, OUT, 1)->starved);
    rig_wait(rig, 1 + 3200 * PS_PER_NS);
    CHECK(look_at_lane(rig, OUT, 1)->starved);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->starved_ns, 3200);
    CHECK_EQUAL(look_at_link(rig, OUT)->xmit_wait_ns, 3200);
    rig_wait(rig, 3200 * PS_PER_NS);
    grant(rig, OUT, 1, 1);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->starved_ns, 6400);
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->starved_ns, 0);

    /* At 100G a symbol time is 0.32 ns. */
    CHECK_EQUAL(look_at_link(rig, OUT)->counters.xmit_wait_ticks, 20000);
    CHECK_EQUAL(look_at_link(rig, IN)->counters.xmit_wait_ticks, 0);
    finish_empty(rig);
}

TEST(a_port_does_not_wait_while_it_sends_on_another_lane_but_the_lane_still_starves)
{
    struct rig *rig = start();

    grant(rig, OUT, 1, 0);
    grant(rig, OUT, 2, 0);
    for (uint8_t lane = 0; lane <= 2; lane++)
        receive_many(rig, IN, PACKET(.to = OUT, ON_LANE(lane), .length = 1250), 20);
    rig_wait(rig, HOP_PS + 5000 * PS_PER_NS);
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->starved_ns, 0);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->starved_ns, 5000);
    CHECK_EQUAL(look_at_lane(rig, OUT, 2)->starved_ns, 5000);
    CHECK_EQUAL(look_at_link(rig, OUT)->xmit_wait_ns, 5000 - 20 * 100);
    rig_finish(rig);
}

TEST(a_lane_starves_from_when_its_packet_is_ready_though_the_wire_is_busy)
{
    struct rig *rig = start();

    grant(rig, OUT, 1, 0);
    rig_receive(rig, IN, PACKET(.to = OUT, .length = FULL_BYTES));
    rig_wait(rig, 10 * PS_PER_NS);
    rig_receive(rig, IN, PACKET(.to = OUT, ON_LANE(1)));
    rig_wait(rig, HOP_PS + 100 * PS_PER_NS);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->starved_ns, 100);
    grant(rig, OUT, 1, 1);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->starved_ns, 100);
    CHECK_EQUAL(look_at_link(rig, OUT)->xmit_wait_ns, 0);
    finish_empty(rig);
}

TEST(a_queue_behind_a_busy_wire_is_no_wait)
{
    struct rig *rig = start();

    receive_many(rig, IN, PACKET(.to = OUT, .length = FULL_BYTES), 15);
    rig_drain(rig);
    CHECK_EQUAL(look_at_link(rig, OUT)->counters.xmit_wait_ticks, 0);
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->starved_ns, 0);
    finish_empty(rig);
}

TEST(waits_shorter_than_a_nanosecond_add_up)
{
    struct rig *rig = start();

    grant(rig, OUT, 0, 0);
    for (unsigned i = 0; i < 100; i++) {
        rig_receive(rig, IN, PACKET(.to = OUT));
        rig_wait(rig, HOP_PS + 160);
        grant(rig, OUT, 0, 1);
        rig_wait(rig, 10 * PS_PER_NS);
    }
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->starved_ns, 16);
    CHECK_EQUAL(look_at_link(rig, OUT)->counters.xmit_wait_ticks, 50);
    finish_empty(rig);
}

TEST(time_stops_counting_when_the_link_goes_down)
{
    struct rig *rig = start();

    grant(rig, OUT, 0, 0);
    rig_receive(rig, IN, PACKET(.to = OUT));
    rig_wait(rig, HOP_PS + PS_PER_US);
    rig_set_link(rig, OUT, false);
    rig_wait(rig, SETTLE_PS);
    rig_set_link(rig, OUT, true);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->starved_ns, 1000);
    CHECK_NEAR(look_at_link(rig, OUT)->xmit_wait_ns, 1000, 0);
    finish_empty(rig);
}

TEST(link_integrity_errors_count_only_damage_that_comes_thick)
{
    struct rig *rig = start();
    struct frame damaged = frame_with_byte(PACKET(.to = OTHER), 30, 0);

    for (unsigned i = 0; i < 100; i++) {
        rig_receive_train(rig, IN, damaged, 1);
        rig_receive_train(rig, IN, PACKET(.to = OTHER), 2);
    }
    CHECK_EQUAL(look_at_link(rig, IN)->counters.local_link_integrity_errors, 0);
    rig_receive_train(rig, IN, damaged, 20);
    CHECK(look_at_link(rig, IN)->counters.local_link_integrity_errors > 0);
    finish_empty(rig);
}

TEST(overruns_are_excessive_only_in_many_update_periods_in_a_row)
{
    struct rig *rig = start();

    grant(rig, OUT, 0, 0);
    receive_many(rig, IN, PACKET(.to = OUT), BUFFER_BLOCKS + 100);
    for (unsigned i = 0; i < 40; i++) {
        if (i == 20)
            CHECK_EQUAL(look_at_link(rig, IN)->counters.excessive_overruns, 0);
        rig_wait(rig, i < 20 ? 3 * PERIOD_PS : PERIOD_PS);
        rig_receive(rig, IN, PACKET(.to = OUT));
    }
    CHECK(look_at_link(rig, IN)->counters.excessive_overruns > 0);
    CHECK_EQUAL(look_at_link(rig, IN)->counters.buffer_overruns, 140);
    rig_finish(rig);
}

TEST(watermarks_hold_the_peak_until_they_are_cleared)
{
    struct rig *rig = start();

    grant(rig, OUT, 2, 30);
    receive_many(rig, IN, PACKET(.to = OUT, .lane = 1, .level = 2, .length = BYTES_OF_BLOCKS(3)),
                 14);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(look_at_lane(rig, IN, 1)->buffer_blocks, BUFFER_BLOCKS);
    CHECK_EQUAL(look_at_lane(rig, IN, 1)->peak_used_blocks, 42);
    CHECK_EQUAL(look_at_lane(rig, OUT, 2)->peak_queued_blocks, 42);
    CHECK_EQUAL(look_at_lane(rig, OUT, 2)->queued_packets, 4);
    pipeline_clear_watermarks(rig->pipeline);
    CHECK_EQUAL(look_at_lane(rig, IN, 1)->peak_used_blocks, 12);
    CHECK_EQUAL(look_at_lane(rig, OUT, 2)->peak_queued_blocks, 12);
    rig_finish(rig);
}
