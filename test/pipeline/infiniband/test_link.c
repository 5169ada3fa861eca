/* Initialisation, link states and periodic updates. */
#include "test/pipeline/infiniband/links.h"

enum {
    HOST,
    PEER,
    PORT_COUNT
};

static struct switch_params *peer_needs_credit(void)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params_need_credit(params, PEER, 100);
    return params;
}

static void shake_hands(struct rig *rig, uint8_t lane, uint32_t blocks)
{
    rig_offer(rig, PEER, UPDATE(.operand = INIT, .lane = lane));

    struct update answer = last_update(rig, PEER, lane);

    CHECK_EQUAL(answer.operand, NORMAL);
    rig_receive(rig, PEER, UPDATE(.lane = lane, .fccl = answer.fctbs + blocks));
}

static void check_period(struct rig *rig, uint16_t port, uint64_t period_ps, uint8_t operand)
{
    rig_wait(rig, period_ps / 2);
    driver_forget(&rig->driver);
    rig_wait(rig, 20 * period_ps);
    for (unsigned lane = 0; lane < LANES; lane++) {
        REQUIRE(CHECK_EQUAL(update_count(rig, port, lane), 20));
        CHECK_EQUAL(update_on(rig, port, lane, 19)->time_ps -
                        update_on(rig, port, lane, 0)->time_ps,
                    19 * period_ps);
        CHECK_EQUAL(last_update(rig, port, lane).operand, operand);
    }
    CHECK_EQUAL(sent_count(rig, port), 20 * LANES);
}

/* Returns how long that took. */
static uint64_t run_until_silent(struct rig *rig)
{
    uint64_t from_ps = rig->now_ps;
    uint64_t due_ps = 0;

    for (unsigned events = 0; rig_next_event(rig, &due_ps); events++) {
        REQUIRE(events < 10000);
        rig_advance(rig, time_later(due_ps, rig->now_ps));
    }
    return rig->now_ps - from_ps;
}

TEST(a_new_link_calls_on_every_lane_and_carries_no_data)
{
    struct rig *rig = start_unsound(peer_needs_credit());

    rig_wait(rig, PS_PER_US);
    for (uint8_t lane = 0; lane < LANES; lane++) {
        CHECK_EQUAL(last_update(rig, PEER, lane).operand, INIT);
        CHECK_EQUAL(last_update(rig, PEER, lane).fctbs, 0);
    }
    check_period(rig, PEER, PERIOD_PS, INIT);
    CHECK_EQUAL(look_at_link(rig, PEER)->state, LINK_INIT);
    CHECK_EQUAL(look_at_link(rig, HOST)->state, LINK_ACTIVE);
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER)), "port_not_active");
    CHECK_TEXT(fate_of(rig, PEER, PACKET(.to = HOST)), "port_not_active");
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER, .lane = 15)), "1");
    CHECK_TEXT(fate_of(rig, PEER, PACKET(.to = HOST, .lane = 15)), "0");
    finish_empty(rig);
}

TEST(a_call_is_answered_with_an_init_packet_and_then_the_whole_buffer)
{
    struct rig *rig = start_unsound(peer_needs_credit());

    rig_wait(rig, PS_PER_US);
    rig_offer(rig, PEER, UPDATE(.operand = INIT, .fctbs = 4000, .fccl = 500));
    REQUIRE(update_count(rig, PEER, 0) == 2);
    CHECK_EQUAL(sent_update(update_on(rig, PEER, 0, 0)).operand, INIT);
    CHECK_BYTES(update_on(rig, PEER, 0, 1), UPDATE(.fccl = 4000 + BUFFER_BLOCKS));
    CHECK_EQUAL(look_at_link(rig, PEER)->state, LINK_ACTIVE);
    CHECK(look_at_lane(rig, PEER, 0)->initialised && !look_at_lane(rig, PEER, 1)->initialised);
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER)), "");
    CHECK_TEXT(fate_of(rig, PEER, UPDATE(.fctbs = 4000, .fccl = 1)), "1");
    finish_empty(rig);
}

TEST(a_restarted_switch_takes_no_credit_that_was_meant_for_its_former_self)
{
    struct rig *rig = start_unsound(peer_needs_credit());

    rig_offer(rig, PEER, UPDATE(.fctbs = 77, .fccl = 900));
    CHECK_EQUAL(look_at_link(rig, PEER)->state, LINK_INIT);
    shake_hands(rig, 0, 100);
    CHECK_TEXT(fate_of(rig, PEER, UPDATE(.lane = 1, .fctbs = 77, .fccl = 900)), "");
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER, ON_LANE(1))), "");
    shake_hands(rig, 1, 100);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(data_count(rig, PEER), 1);
    CHECK_EQUAL(look_at_lane(rig, PEER, 1)->credit_blocks, 99);
    finish_empty(rig);
}

TEST(a_restarted_peer_is_sent_nothing_on_old_credit_and_is_offered_only_free_blocks)
{
    struct switch_params *params = peer_needs_credit();

    params_need_credit(params, HOST, 100);

    struct rig *rig = start_sound(params);

    grant(rig, HOST, 0, 0);
    receive_many(rig, PEER, PACKET(.to = HOST), 30);
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER, .length = FULL_BYTES)), "1");
    rig_offer(rig, PEER, UPDATE(.operand = INIT, .fccl = 100));
    rig_offer(rig, PEER, UPDATE(.operand = INIT, .fccl = 100));
    CHECK_EQUAL(sent_update(update_on(rig, PEER, 0, 0)).operand, INIT);
    CHECK_BYTES(update_on(rig, PEER, 0, 1), UPDATE(.fctbs = 65, .fccl = BUFFER_BLOCKS - 30));
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER)), "");
    CHECK_TEXT(fate_of(rig, PEER, UPDATE(.fccl = 65 + 100)), "1");
    grant(rig, HOST, 0, 30);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(last_update(rig, PEER, 0).fccl, BUFFER_BLOCKS);
    CHECK_EQUAL(look_at_lane(rig, PEER, 0)->counters.healed_blocks, 0);
    CHECK_EQUAL(look_at_link(rig, PEER)->counters.link_error_recoveries, 1);
    finish_empty(rig);
}

TEST(a_call_that_crossed_its_answer_takes_back_no_credit)
{
    struct rig *rig = start_unsound(peer_needs_credit());
    struct switch_params *smaller = peer_needs_credit();

    rig_offer(rig, PEER, UPDATE(.operand = INIT));
    params_set_lanes(smaller, PEER, LANES, 100);
    rig_commit(rig, smaller);
    rig_offer(rig, PEER, UPDATE(.operand = INIT));
    receive_many(rig, PEER, PACKET(.to = HOST), BUFFER_BLOCKS);
    CHECK_EQUAL(rig->driver.dropped_count, 0);
    finish_empty(rig);
}

TEST(a_link_that_goes_down_drops_its_queues_and_gives_their_senders_credit)
{
    struct rig *rig = start_sound(peer_needs_credit());

    grant(rig, PEER, 2, 0);
    receive_many(rig, HOST, PACKET(.to = PEER, .lane = 1, .level = 2), 7);
    rig_wait(rig, SETTLE_PS);
    rig_set_link(rig, PEER, false);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(dropped_count(rig, DROP_PORT_DOWN), 7);
    CHECK_EQUAL(last_update(rig, HOST, 1).fccl, BUFFER_BLOCKS + 7);
    CHECK_EQUAL(look_at_link(rig, PEER)->state, LINK_DOWN);
    CHECK_EQUAL(look_at_link(rig, PEER)->counters.link_downs, 1);
    CHECK_EQUAL(look_at_link(rig, PEER)->counters.xmit_discards, 7);
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER, .lane = 15)), "port_down");
    CHECK_TEXT(fate_of(rig, PEER, UPDATE(.operand = INIT)), "port_down");
    rig_wait(rig, 3 * PERIOD_PS);
    CHECK_EQUAL(sent_count(rig, PEER), 0);
    rig_set_link(rig, PEER, false);
    CHECK_EQUAL(look_at_link(rig, PEER)->counters.link_downs, 1);
    finish_empty(rig);
}

TEST(after_a_flap_even_a_sound_link_starts_from_zero_by_handshake)
{
    struct rig *rig = start_sound(peer_needs_credit());

    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER)), "1");
    CHECK_TEXT(fate_of(rig, PEER, PACKET(.to = HOST)), "0");
    rig_set_link(rig, PEER, false);
    driver_forget(&rig->driver);
    rig_set_link(rig, PEER, true);
    rig_wait(rig, PS_PER_US);
    CHECK_EQUAL(last_update(rig, PEER, 0).operand, INIT);
    CHECK_EQUAL(last_update(rig, PEER, 0).fctbs, 0);
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER)), "port_not_active");
    shake_hands(rig, 0, 1);
    CHECK_EQUAL(last_update(rig, PEER, 0).fccl, BUFFER_BLOCKS);
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER)), "1");
    CHECK_EQUAL(look_at_lane(rig, PEER, 0)->credit_blocks, 0);
    finish_empty(rig);
}

TEST(packets_from_before_a_flap_still_leave_and_their_blocks_are_not_offered_until_then)
{
    struct switch_params *params = peer_needs_credit();

    params_need_credit(params, HOST, 100);

    struct rig *rig = start_sound(params);

    grant(rig, HOST, 0, 0);
    receive_many(rig, PEER, PACKET(.to = HOST), 30);
    rig_set_link(rig, PEER, false);
    rig_set_link(rig, PEER, true);
    shake_hands(rig, 0, 1);
    CHECK_EQUAL(last_update(rig, PEER, 0).fccl, BUFFER_BLOCKS - 30);
    grant(rig, HOST, 0, 30);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(data_count(rig, HOST), 30);
    CHECK_EQUAL(last_update(rig, PEER, 0).fccl, BUFFER_BLOCKS);
    finish_empty(rig);
}

TEST(a_link_that_goes_down_under_a_packet_frees_its_blocks)
{
    struct rig *rig = start_sound(params_infiniband(PORT_COUNT));

    receive_many(rig, HOST, PACKET(.to = PEER, .length = FULL_BYTES), 2);
    rig_wait(rig, HOP_PS + WIRE_PS(100));
    rig_set_link(rig, PEER, false);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(last_update(rig, HOST, 0).fccl, BUFFER_BLOCKS + 130);
    rig_set_link(rig, PEER, true);
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER)), "1");
    finish_empty(rig);
}

TEST(an_armed_port_takes_data_and_sends_only_management_packets)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params->ports[PEER].link.state = LINK_ARMED;

    struct rig *rig = start_sound(params);

    CHECK_EQUAL(look_at_link(rig, PEER)->state, LINK_ARMED);
    CHECK_TEXT(fate_of(rig, PEER, PACKET(.to = HOST)), "0");
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER)), "port_not_active");
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER, .lane = 15)), "1");
    finish_empty(rig);
}

TEST(every_lane_is_told_again_each_65536_symbol_times_or_as_set)
{
    const struct {
        uint64_t speed_bps;
        uint64_t set_ps;
        bool cut_through;
        uint64_t period_ps;
    } cases[] = {
        {8 * GBPS, 0, true, 262144 * PS_PER_NS},    {400 * GBPS, 0, true, 5242880},
        {400 * GBPS, 0, false, PS_PER_MS},          {GBPS, 0, false, 2097152 * PS_PER_NS},
        {GBPS, 7 * PS_PER_US, true, 7 * PS_PER_US}, {GBPS, 7 * PS_PER_US, false, 7 * PS_PER_US},
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        struct switch_params *params = peer_needs_credit();

        params->ports[HOST].enabled = false;
        params->ports[PEER].speed_bps = cases[i].speed_bps;
        params->ports[PEER].link.update_period_ps = cases[i].set_ps;
        CHECK_EQUAL(link_update_period_ps(&params->ports[PEER], cases[i].cut_through),
                    cases[i].period_ps);

        struct rig *rig = rig_start_as(params, cases[i].cut_through);

        for (uint8_t lane = 0; lane < LANES; lane++)
            rig_receive(rig, PEER, UPDATE(.operand = INIT, .lane = lane));
        rig_wait(rig, 3 * cases[i].period_ps);
        check_period(rig, PEER, cases[i].period_ps, NORMAL);
        rig_finish(rig);
    }
}

static void check_updates_under_load(struct rig *rig)
{
    uint64_t last_ps = rig->now_ps;

    driver_forget(&rig->driver);
    rig_receive_train(rig, HOST, PACKET(.to = PEER, .length = FULL_BYTES), 700);
    for (unsigned i = 0; i < update_count(rig, PEER, 3); i++) {
        uint64_t time_ps = update_on(rig, PEER, 3, i)->time_ps;

        CHECK(time_ps - last_ps <= PERIOD_PS + WIRE_PS(FULL_BYTES + 6 * LANES) + HOP_PS);
        last_ps = time_ps;
    }
    CHECK(update_count(rig, PEER, 3) >= 10);
    finish_empty(rig);
}

TEST(a_busy_link_repeats_the_updates_of_its_idle_lanes)
{
    check_updates_under_load(start_sound(params_infiniband(PORT_COUNT)));
    check_updates_under_load(start_unsound(params_infiniband(PORT_COUNT)));
}

TEST(a_sound_link_falls_silent_even_with_a_lane_starved_for_good)
{
    struct rig *rig = start_sound(peer_needs_credit());

    CHECK_EQUAL(run_until_silent(rig), 0);
    CHECK_EQUAL(rig->driver.transmitted, 0);
    receive_many(rig, HOST, PACKET(.to = PEER), 101);
    CHECK(run_until_silent(rig) <= 3 * PERIOD_PS);
    CHECK_EQUAL(rig_look(rig)->totals.queued, 1);
    rig_finish(rig);
}

TEST(a_link_with_bit_errors_or_no_answer_falls_silent_after_16_periods)
{
    struct switch_params *params = peer_needs_credit();

    params->ports[HOST].link.error_rate = 1;

    struct rig *rig = start_sound(params);

    run_until_silent(rig);
    rig_offer(rig, HOST, PACKET(.to = PEER));
    run_until_silent(rig);
    CHECK_NEAR(update_count(rig, HOST, 3), 16, 1);
    rig_set_link(rig, PEER, false);
    driver_forget(&rig->driver);
    rig_set_link(rig, PEER, true);
    run_until_silent(rig);
    CHECK_NEAR(update_count(rig, PEER, 3), 17, 1);
    shake_hands(rig, 0, 1);
    CHECK_TEXT(fate_of(rig, HOST, PACKET(.to = PEER)), "1");
    finish_empty(rig);
}

TEST(the_updates_that_a_stall_of_the_machine_missed_are_not_made_up)
{
    struct rig *rig = rig_start_as(peer_needs_credit(), false);

    rig_wait(rig, 10 * PS_PER_MS);
    driver_forget(&rig->driver);
    for (unsigned port = 0; port < PORT_COUNT; port++)
        pipeline_skip_stall(rig->pipeline, (uint16_t)port, rig->now_ps + PS_PER_S, PS_PER_MS);
    rig_wait(rig, PS_PER_S);
    CHECK(update_count(rig, PEER, 0) <= 2);
    check_period(rig, PEER, PS_PER_MS, INIT);
    rig_finish(rig);
}

TEST(an_update_that_finds_no_memory_is_sent_later)
{
    for (int sound = 0; sound <= 1; sound++) {
        struct rig *rig = (sound ? start_sound : start_unsound)(params_infiniband(PORT_COUNT));

        rig_wait(rig, SETTLE_PS);
        rig->driver.out_of_memory = true;
        rig_offer(rig, HOST, PACKET(.to = PEER));
        rig_wait(rig, 40 * PERIOD_PS);
        CHECK_EQUAL(data_count(rig, PEER), 1);
        CHECK_EQUAL(sent_count(rig, HOST), 0);
        rig_look(rig);
        rig->driver.out_of_memory = false;
        rig_wait(rig, 2 * PERIOD_PS);
        CHECK_EQUAL(last_update(rig, HOST, 0).fccl, BUFFER_BLOCKS + 1);
        finish_empty(rig);
    }
}
