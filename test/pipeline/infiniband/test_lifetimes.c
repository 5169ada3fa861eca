#include "test/pipeline/infiniband/links.h"

enum {
    IN,
    OUT,
    PORT_COUNT
};

#define LIFE_PS (100 * PS_PER_US)

/* OUT has no credit on lane 0. */
static struct rig *start(uint64_t head_ps, uint8_t stall_drops, uint64_t switch_ps)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params_need_credit(params, OUT, BUFFER_BLOCKS);
    params->ports[OUT].link.head_lifetime_ps = head_ps;
    params->ports[OUT].link.stall_drops = stall_drops;
    params->global.infiniband.lifetime_ps = switch_ps;

    struct rig *rig = start_sound(params);

    grant(rig, OUT, 0, 0);
    return rig;
}

static void check_drop(const struct rig *rig, unsigned index, enum drop_reason reason,
                       uint64_t time_ps)
{
    REQUIRE(index < rig->driver.dropped_count);
    CHECK_EQUAL(rig->driver.dropped[index].record.reason, reason);
    CHECK_EQUAL(rig->driver.dropped[index].record.time_ps, time_ps);
    CHECK_EQUAL(rig->driver.dropped[index].record.out_port, OUT);
}

TEST(each_packet_has_the_whole_head_lifetime_once_it_is_at_the_head)
{
    struct rig *rig = start(LIFE_PS, 0, 0);
    uint64_t ready_ps = rig->now_ps + HOP_PS;

    receive_many(rig, IN, PACKET(.to = OUT), 20);
    rig_drain(rig);
    for (unsigned i = 0; i < 20; i++)
        check_drop(rig, i, DROP_HOQ_LIFETIME, ready_ps + (i + 1) * LIFE_PS);
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->counters.stalls, 0);
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->starved_ns, 20 * LIFE_PS / PS_PER_NS);
    finish_empty(rig);
}

TEST(credit_at_the_last_moment_saves_a_packet)
{
    struct rig *rig = start(LIFE_PS, 0, 0);

    for (unsigned i = 0; i < 3; i++) {
        rig_receive(rig, IN, PACKET(.to = OUT));
        rig_wait(rig, HOP_PS + LIFE_PS - 1);
        grant(rig, OUT, 0, 1);
    }
    rig_wait(rig, 2 * LIFE_PS);
    CHECK_EQUAL(data_count(rig, OUT), 3);
    CHECK_TEXT(drop_names(rig), "");
    finish_empty(rig);
}

TEST(a_queue_that_moves_may_be_longer_than_the_head_lifetime)
{
    struct rig *rig = start(LIFE_PS, 1, 0);

    receive_many(rig, IN, PACKET(.to = OUT), 20);
    for (unsigned i = 0; i < 20; i++) {
        rig_wait(rig, LIFE_PS * 9 / 10);
        grant(rig, OUT, 0, 1);
    }
    rig_drain(rig);
    CHECK_EQUAL(data_count(rig, OUT), 20);
    finish_empty(rig);
}

TEST(dropping_a_large_head_lets_a_small_packet_use_the_credit)
{
    struct rig *rig = start(LIFE_PS, 0, 0);
    uint64_t expiry_ps = rig->now_ps + HOP_PS + LIFE_PS;

    grant(rig, OUT, 0, 64);
    rig_receive(rig, IN, PACKET(.to = OUT, .length = FULL_BYTES));
    rig_receive(rig, IN, PACKET(.to = OUT));
    rig_drain(rig);
    check_drop(rig, 0, DROP_HOQ_LIFETIME, expiry_ps);
    CHECK_EQUAL(data_on(rig, OUT, 0)->time_ps, expiry_ps);
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->fctbs, 1);
    finish_empty(rig);
}

TEST(drops_in_a_row_stall_the_lane_for_eight_lifetimes)
{
    struct rig *rig = start(LIFE_PS, 3, 0);
    uint64_t stall_ps = rig->now_ps + HOP_PS + 3 * LIFE_PS;

    receive_many(rig, IN, PACKET(.to = OUT), 5);
    rig_advance(rig, stall_ps + PS_PER_US);
    check_drop(rig, 2, DROP_HOQ_LIFETIME, stall_ps);
    check_drop(rig, 3, DROP_VL_STALLED, stall_ps);
    check_drop(rig, 4, DROP_VL_STALLED, stall_ps);
    CHECK_EQUAL(last_update(rig, IN, 0).fccl, BUFFER_BLOCKS + 5);
    grant(rig, OUT, 0, 1);
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, ON_LANE(1))), "1");
    rig_advance(rig, stall_ps + 8 * LIFE_PS - 1);
    CHECK(look_at_lane(rig, OUT, 0)->stalled);
    rig_receive(rig, IN, PACKET(.to = OUT));
    CHECK_TEXT(drop_names(rig), "vl_stalled");
    rig_wait(rig, 1);
    CHECK(!look_at_lane(rig, OUT, 0)->stalled);
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT)), "1");
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->counters.stalls, 1);
    finish_empty(rig);
}

TEST(a_packet_that_leaves_or_a_stall_starts_the_count_again)
{
    struct rig *rig = start(LIFE_PS, 2, 0);

    for (unsigned round = 0; round < 3; round++) {
        receive_many(rig, IN, PACKET(.to = OUT), 2);
        rig_wait(rig, LIFE_PS * 3 / 2);
        grant(rig, OUT, 0, 1);
        rig_wait(rig, PS_PER_US);
    }
    CHECK_TEXT(drop_names(rig), "hoq_lifetime hoq_lifetime hoq_lifetime");
    for (unsigned round = 0; round < 2; round++) {
        driver_forget(&rig->driver);
        receive_many(rig, IN, PACKET(.to = OUT), 3);
        rig_wait(rig, 11 * LIFE_PS);
        CHECK_TEXT(drop_names(rig), "hoq_lifetime hoq_lifetime vl_stalled");
    }
    finish_empty(rig);
}

TEST(the_switch_lifetime_counts_for_each_packet_wherever_it_is_in_the_queue)
{
    struct rig *rig = start(0, 1, LIFE_PS);
    uint64_t ready_ps = rig->now_ps + HOP_PS;

    rig_receive_train(rig, IN, PACKET(.to = OUT, .length = 1026), 10);
    rig_drain(rig);
    for (unsigned i = 0; i < 10; i++)
        check_drop(rig, i, DROP_SWITCH_LIFETIME, ready_ps + LIFE_PS + i * WIRE_PS(1026));
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->counters.stalls, 0);
    finish_empty(rig);
}

TEST(the_switch_lifetime_also_ends_a_wait_for_a_busy_wire)
{
    struct rig *rig = start(0, 0, WIRE_PS(1026) * 21 / 2);

    receive_many(rig, IN, PACKET(.to = OUT, ON_LANE(1), .length = 1026), 30);
    rig_drain(rig);
    CHECK_EQUAL(data_count(rig, OUT), 11);
    CHECK_EQUAL(dropped_count(rig, DROP_SWITCH_LIFETIME), 19);
    finish_empty(rig);
}

TEST(the_lifetime_that_ends_first_names_the_drop)
{
    struct rig *rig = start(LIFE_PS, 0, LIFE_PS * 5 / 2);
    uint64_t ready_ps = rig->now_ps + HOP_PS;

    receive_many(rig, IN, PACKET(.to = OUT), 4);
    rig_drain(rig);
    check_drop(rig, 1, DROP_HOQ_LIFETIME, ready_ps + 2 * LIFE_PS);
    check_drop(rig, 2, DROP_SWITCH_LIFETIME, ready_ps + LIFE_PS * 5 / 2);
    check_drop(rig, 3, DROP_SWITCH_LIFETIME, ready_ps + LIFE_PS * 5 / 2);
    finish_empty(rig);
}

TEST(lifetimes_run_while_the_device_is_full)
{
    struct rig *rig = start(LIFE_PS, 0, 0);

    rig->driver.full[OUT] = true;
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, ON_LANE(1))), "1");

    uint64_t ready_ps = rig->now_ps + HOP_PS;

    rig_receive(rig, IN, PACKET(.to = OUT, ON_LANE(1)));
    rig_drain(rig);
    check_drop(rig, 0, DROP_HOQ_LIFETIME, ready_ps + LIFE_PS);
    finish_empty(rig);
}

TEST(without_lifetimes_a_packet_outwaits_the_wrap_of_the_clock)
{
    struct rig *rig = start(0, 0, 0);

    rig_receive(rig, IN, PACKET(.to = OUT));
    for (unsigned day = 0; day < 500; day += 20) {
        rig_wait(rig, 20 * PS_PER_DAY);
        rig_receive(rig, IN, PACKET(.to = OUT));
        rig_wait(rig, HOP_PS);

        uint64_t told_ps = rig->now_ps;

        CHECK_TEXT(fate_of(rig, OUT, UPDATE(.fccl = day / 20 + 1)), "1");
        CHECK_EQUAL(data_on(rig, OUT, 0)->time_ps, told_ps);
    }
    for (unsigned day = 0; day < 150; day += 10)
        rig_wait(rig, 10 * PS_PER_DAY);
    CHECK_NEAR((double)look_at_lane(rig, OUT, 0)->starved_ns / 86400e9, 650, 0.001);
    CHECK_NEAR((double)look_at_link(rig, OUT)->xmit_wait_ns / 86400e9, 650, 0.001);
    CHECK_NEAR((double)look_at_link(rig, OUT)->counters.xmit_wait_ticks * 0.32 / 86400e9, 650,
               0.001);
    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.fccl = 26)), "1");
    finish_empty(rig);
}

TEST(a_switch_that_has_long_been_idle_keeps_no_stall_and_no_delay)
{
    for (unsigned days = 100; days <= 320; days += 20) {
        struct rig *rig = start(LIFE_PS, 1, 5 * LIFE_PS);

        receive_many(rig, IN, PACKET(.to = OUT), 2);
        rig_drain(rig);
        for (unsigned day = 0; day < days; day += 20)
            rig_wait(rig, 20 * PS_PER_DAY);
        CHECK(!look_at_lane(rig, OUT, 0)->stalled);
        grant(rig, OUT, 0, 1);

        uint64_t ready_ps = rig->now_ps + HOP_PS;

        CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT)), "1");
        CHECK_EQUAL(data_on(rig, OUT, 0)->time_ps, ready_ps);
        CHECK_EQUAL(update_on(rig, IN, 0, 0)->time_ps,
                    ready_ps + WIRE_PS(ONE_BLOCK_BYTES) + TELL_PS);
        finish_empty(rig);
    }
}

TEST(the_longest_lifetimes_and_their_stall_end_on_time)
{
    struct rig *rig = start(MAX_DURATION_PS, 1, 0);
    uint64_t stall_ps = rig->now_ps + HOP_PS + MAX_DURATION_PS;

    rig_receive(rig, IN, PACKET(.to = OUT));
    rig_drain(rig);
    check_drop(rig, 0, DROP_HOQ_LIFETIME, stall_ps);
    grant(rig, OUT, 0, 1);
    rig_wait(rig, 8 * MAX_DURATION_PS - SETTLE_PS);
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT)), "vl_stalled");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT)), "1");
    finish_empty(rig);
}
