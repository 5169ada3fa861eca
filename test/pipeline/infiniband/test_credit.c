#include "test/pipeline/infiniband/links.h"

enum {
    IN,
    OUT,
    OTHER,
    PORT_COUNT
};

/* Port IN sends only the updates that have news. */
static struct rig *start(uint32_t buffer_blocks, uint32_t far_blocks)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params_set_lanes(params, IN, LANES, buffer_blocks);
    params_need_credit(params, IN, BUFFER_BLOCKS);
    params_need_credit(params, OUT, far_blocks);
    params->ports[IN].link.update_period_ps = PS_PER_S;
    return start_sound(params);
}

/* The textbook example: 256 blocks hold three packets of 65, and FCCL 321 lets the fourth go. */
TEST(a_sender_waits_until_the_limit_covers_its_whole_packet)
{
    struct rig *rig = start(BUFFER_BLOCKS, 256);

    receive_many(rig, IN, PACKET(.to = OUT, ON_LANE(1), .length = FULL_BYTES), 4);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(data_count(rig, OUT), 3);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->fctbs, 195);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->credit_blocks, 61);
    CHECK(look_at_lane(rig, OUT, 1)->starved);
    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.lane = 1, .fccl = 259)), "");
    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.lane = 2, .fccl = 321)), "");

    uint64_t told_ps = rig->now_ps;

    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.lane = 1, .fccl = 321)), "1");
    CHECK_EQUAL(data_on(rig, OUT, 0)->time_ps, told_ps);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->credit_blocks, 61);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->fccl_received, 321);
    CHECK_EQUAL(rig_look(rig)->totals.consumed, 3);
    finish_empty(rig);
}

TEST(a_receiver_tells_its_limit_as_a_packets_last_bit_leaves)
{
    struct rig *rig = start(256, BUFFER_BLOCKS);

    grant(rig, OUT, 1, 0);
    rig_receive_train(rig, IN, PACKET(.to = OUT, ON_LANE(1), .length = FULL_BYTES), 3);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(look_at_lane(rig, IN, 1)->abr, 195);
    CHECK_EQUAL(look_at_lane(rig, IN, 1)->used_blocks, 195);
    CHECK_EQUAL(look_at_lane(rig, IN, 1)->granted_blocks, 61);
    CHECK_EQUAL(look_at_lane(rig, IN, 1)->fccl_sent, 256);
    rig_offer(rig, OUT, UPDATE(.lane = 1, .fccl = 65));
    REQUIRE(update_count(rig, IN, 1) == 1);
    CHECK_BYTES(update_on(rig, IN, 1, 0), UPDATE(.lane = 1, .fccl = 321));
    CHECK_EQUAL(update_on(rig, IN, 1, 0)->time_ps,
                data_on(rig, OUT, 0)->time_ps + WIRE_PS(FULL_BYTES) + TELL_PS);
    grant(rig, OUT, 1, 130);
    finish_empty(rig);
}

TEST(a_packet_costs_its_length_with_the_vcrc_rounded_up_to_blocks)
{
    const uint32_t cases[][2] = {{26, 1}, {62, 1}, {66, 2}, {126, 2}, {130, 3}, {4222, 66}};
    struct rig *rig = start(BUFFER_BLOCKS, BUFFER_BLOCKS);
    uint32_t total = 0;

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        total += cases[i][1];
        CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .length = cases[i][0])), "1");
        CHECK_EQUAL(last_update(rig, IN, 0).fccl, BUFFER_BLOCKS + total);
        CHECK_EQUAL(look_at_lane(rig, OUT, 0)->fctbs, total);
    }
    finish_empty(rig);
}

/* 65 and 4096 have no common factor, so a packet straddles the wrap at each of its blocks. */
TEST(both_counters_wrap_at_4096_from_every_position)
{
    struct rig *rig = start(100, BUFFER_BLOCKS);
    struct frame packet = PACKET(.to = OUT, ON_LANE(3), .length = FULL_BYTES);

    for (uint32_t sent = 0; sent < 65 * 4096; sent += 65) {
        driver_forget(&rig->driver);
        rig_receive(rig, OUT, UPDATE(.lane = 3, .fccl = sent + 64));
        rig_receive(rig, IN, packet);
        rig_wait(rig, PS_PER_US);
        REQUIRE(data_count(rig, OUT) == 0);
        rig_receive(rig, OUT, UPDATE(.lane = 3, .fccl = sent + 65));
        rig_wait(rig, PS_PER_US);
        REQUIRE(data_count(rig, OUT) == 1);
        REQUIRE(last_update(rig, IN, 3).fccl == (sent + 65 + 100) % 4096);
    }
    finish_empty(rig);
}

TEST(a_limit_more_than_2048_ahead_is_one_behind)
{
    struct rig *rig = start(BUFFER_BLOCKS, BUFFER_BLOCKS);

    grant(rig, OUT, 0, 0);
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT)), "");
    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.fccl = 4095)), "");
    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.fccl = 2050)), "");
    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.fccl = 2048)), "1");
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->credit_blocks, 2047);
    finish_empty(rig);
}

TEST(a_large_buffer_is_offered_2048_blocks_at_a_time_and_fills_to_its_last)
{
    struct rig *rig = start(5000, 5000);
    uint32_t limit = 2048, sent = 0;

    CHECK_EQUAL(look_at_lane(rig, IN, 0)->granted_blocks, 2048);
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->credit_blocks, 2048);
    grant(rig, OUT, 0, 0);
    for (; limit - sent >= 50; sent += 50) {
        CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .length = BYTES_OF_BLOCKS(50))), "");
        if (update_count(rig, IN, 0))
            limit += (last_update(rig, IN, 0).fccl - limit) % 4096;
        REQUIRE(limit <= sent + 50 + 2048);
    }
    CHECK_EQUAL(sent, 5000);
    CHECK_EQUAL(look_at_lane(rig, IN, 0)->used_blocks, 5000);
    rig_finish(rig);
}

static void check_spacing_of_updates(uint32_t buffer_blocks, uint64_t spacing_ps)
{
    struct rig *rig = start(buffer_blocks, BUFFER_BLOCKS);
    uint64_t first_ps = rig->now_ps + HOP_PS + WIRE_PS(ONE_BLOCK_BYTES) + TELL_PS;

    rig_receive_train(rig, IN, PACKET(.to = OUT), 1000);
    rig_wait(rig, SETTLE_PS);

    unsigned count = update_count(rig, IN, 0);

    CHECK_EQUAL(count, 1 + (999 * WIRE_PS(ONE_BLOCK_BYTES) + spacing_ps - 1) / spacing_ps);
    for (unsigned i = 0; i < count; i++)
        CHECK_EQUAL(update_on(rig, IN, 0, i)->time_ps, first_ps + i * spacing_ps);
    CHECK_EQUAL(last_update(rig, IN, 0).fccl, 1000 + buffer_blocks);
    finish_empty(rig);
}

TEST(updates_are_an_eighth_of_the_buffer_apart_and_at_most_4096_bytes)
{
    check_spacing_of_updates(128, WIRE_PS(1024));
    check_spacing_of_updates(400, WIRE_PS(3200));
    check_spacing_of_updates(2000, WIRE_PS(4096));
}

TEST(an_update_counts_what_has_been_sent_before_it_and_nothing_after)
{
    struct rig *rig = start(BUFFER_BLOCKS, BUFFER_BLOCKS);
    uint32_t blocks = 0;
    unsigned updates = 0;

    receive_many(rig, IN, PACKET(.to = OUT, .length = BYTES_OF_BLOCKS(20)), 50);
    rig_receive_train(rig, OUT, PACKET(.from = OUT, .to = OTHER, .length = 1026), 50);
    rig_drain(rig);
    for (size_t i = 0; i < rig->driver.sent_count; i++) {
        const struct sent_frame *sent = &rig->driver.sent[i];

        if (sent->port == OUT && !is_update(sent))
            blocks += 20;
        else if (sent->port == OUT && sent_lane(sent) == 0)
            updates += CHECK_EQUAL(sent_update(sent).fctbs, blocks);
    }
    CHECK(updates >= 10);
    finish_empty(rig);
}

TEST(the_next_update_heals_the_credit_of_a_lost_packet)
{
    struct rig *rig = start(256, BUFFER_BLOCKS);

    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, ON_LANE(2), .length = FULL_BYTES)), "1");
    rig_offer(rig, IN, UPDATE(.lane = 2, .fctbs = 195, .fccl = 100));
    CHECK_EQUAL(last_update(rig, IN, 2).fccl, 195 + 256);
    CHECK_EQUAL(look_at_lane(rig, IN, 2)->counters.healed_blocks, 130);
    CHECK_EQUAL(look_at_lane(rig, IN, 2)->granted_blocks, 256);
    CHECK_EQUAL(look_at_lane(rig, IN, 1)->abr, 0);
    finish_empty(rig);
}

TEST(a_starved_lane_holds_up_no_other_lane_and_no_other_port)
{
    struct rig *rig = start(BUFFER_BLOCKS, BUFFER_BLOCKS);

    grant(rig, OUT, 0, 0);
    receive_many(rig, IN, PACKET(.to = OUT), 100);

    uint64_t ready_ps = rig->now_ps + HOP_PS;

    receive_many(rig, IN, PACKET(.to = OUT, ON_LANE(1)), 100);
    rig_receive(rig, IN, PACKET(.to = OTHER));
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(data_count(rig, OUT), 100);
    CHECK_EQUAL(lane_data_count(rig, OUT, 1), 100);
    CHECK_EQUAL(data_on(rig, OUT, 99)->time_ps, ready_ps + 99 * WIRE_PS(ONE_BLOCK_BYTES));
    CHECK_EQUAL(data_on(rig, OTHER, 0)->time_ps, ready_ps);
    grant(rig, OUT, 0, 100);
    finish_empty(rig);
}

TEST(a_small_packet_does_not_pass_a_large_one_that_lacks_credit)
{
    struct rig *rig = start(BUFFER_BLOCKS, BUFFER_BLOCKS);

    grant(rig, OUT, 0, 64);
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .length = FULL_BYTES)), "");
    CHECK_TEXT(fate_of(rig, OTHER, PACKET(.to = OUT)), "");
    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.fccl = 66)), "1 1");
    CHECK_EQUAL(data_on(rig, OUT, 0)->length, FULL_BYTES);
    finish_empty(rig);
}

TEST(each_of_15_lanes_has_a_buffer_of_its_own_size)
{
    struct switch_params *params = params_infiniband(2);

    params_set_lanes(params, IN, 15, 0);
    params_set_lanes(params, OUT, 15, BUFFER_BLOCKS);
    for (unsigned lane = 0; lane < 15; lane++)
        params->ports[IN].link.lanes[lane].buffer_bytes = 64 * (70 + lane);

    struct rig *rig = start_sound(params);

    for (uint8_t lane = 0; lane < 15; lane++)
        receive_many(rig, IN, PACKET(.to = OUT, ON_LANE(lane)), 100);
    rig_wait(rig, SETTLE_PS);
    for (unsigned lane = 0; lane < 15; lane++) {
        CHECK_EQUAL(lane_data_count(rig, OUT, lane), 70 + lane);
        CHECK_EQUAL(look_at_lane(rig, IN, lane)->counters.overruns, 30 - lane);
        CHECK_EQUAL(last_update(rig, IN, lane).fccl, 100 + 70 + lane);
    }
    finish_empty(rig);
}

TEST(a_port_that_needs_no_credit_sends_whatever_it_is_told)
{
    struct rig *rig = start(20000, BUFFER_BLOCKS);

    rig_receive(rig, OTHER, UPDATE(.fccl = 0));
    receive_many(rig, IN, PACKET(.to = OTHER, .length = FULL_BYTES), 200);
    rig_drain(rig);
    CHECK_EQUAL(data_count(rig, OTHER), 200);
    CHECK_EQUAL(look_at_lane(rig, OTHER, 0)->starved_ns, 0);
    finish_empty(rig);
}

TEST(a_driver_that_gives_credit_by_call_has_its_packets_only_checked)
{
    struct switch_params *params = params_infiniband(2);

    params_need_credit(params, OUT, 66);

    struct rig *rig = rig_start_with(
        params,
        (struct rig_options){.cut_through = true, .sound_links = true, .credit_by_call = true});

    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .length = FULL_BYTES)), "1");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .length = FULL_BYTES)), "");
    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.fctbs = 7, .fccl = 130)), "");
    CHECK_TEXT(fate_of(rig, OUT, UPDATE(.operand = 7)), "link_header_error");
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->abr, 0);
    pipeline_hear_credit(rig->pipeline, OUT, &(struct credit_update){.fccl = 130});
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(data_count(rig, OUT), 1);
    CHECK_EQUAL(rig_look(rig)->totals.received, 4);
    finish_empty(rig);
}
