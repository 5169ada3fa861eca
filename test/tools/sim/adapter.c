/* At 8G a byte takes 1 ns. Both ends have 100 blocks for each of two lanes. */
#include "tools/sim/infiniband/adapter.h"

#include "test/support/unit.h"

#define BUFFER_BLOCKS 100
#define PERIOD_NS 1000

static struct port_params port;
static struct adapter adapter;

static void start(uint64_t drain_bps, uint64_t error_rate)
{
    port = (struct port_params){.speed_bps = 8000000000, .enabled = true};
    port.link = (struct link_params){.lane_count = 2,
                                     .needs_credit = true,
                                     .error_rate = error_rate,
                                     .update_period_ps = PERIOD_NS * PS_PER_NS};
    port.link.lanes[0] = port.link.lanes[1] =
        (struct lane_params){.buffer_bytes = BUFFER_BLOCKS * BLOCK_BYTES,
                             .far_buffer_bytes = BUFFER_BLOCKS * BLOCK_BYTES,
                             .far_drain_bps = drain_bps};
    adapter_start(&adapter, &port, true);
}

static void expect_packet(unsigned lane, uint32_t bytes, uint64_t first_bit_ns)
{
    REQUIRE(adapter_expect(&adapter, &(uint8_t){lane << 4}, 1, bytes, moment_of_ns(first_bit_ns)));
}

static void expect_limit(uint8_t lane, uint16_t fccl, uint64_t first_bit_ns)
{
    uint8_t bytes[CREDIT_PACKET_BYTES];

    credit_update_encode(&(struct credit_update){.lane = lane, .fccl = fccl}, bytes);
    REQUIRE(
        adapter_expect(&adapter, bytes, sizeof(bytes), sizeof(bytes), moment_of_ns(first_bit_ns)));
}

static void advance_to_event(uint64_t time_ns)
{
    REQUIRE(adapter_next_event(&adapter) == moment_of_ns(time_ns));
    REQUIRE(adapter_advance(&adapter, moment_of_ns(time_ns)));
}

static void check_update(unsigned lane, unsigned fctbs, unsigned fccl)
{
    struct credit_update update;

    REQUIRE(adapter_take_update(&adapter, &update));
    CHECK(!update.is_init);
    CHECK_EQUAL(update.lane, lane);
    CHECK_EQUAL(update.fctbs, fctbs);
    CHECK_EQUAL(update.fccl, fccl);
    CHECK(!adapter_take_update(&adapter, &update));
}

static void finish(void)
{
    CHECK(!adapter_take_update(&adapter, &(struct credit_update){0}));
    CHECK(adapter_next_event(&adapter) == MOMENT_NEVER);
    adapter_free(&adapter);
}

TEST(credit_is_for_one_lane_and_comes_with_an_updates_last_bit)
{
    start(DRAIN_AT_ONCE, 0);
    adapter_send(&adapter, 1, 4122, 0);
    CHECK(adapter.wire_free == moment_of_ns(4122));
    CHECK(adapter_may_send(&adapter, 1, 35 * BLOCK_BYTES));
    CHECK(!adapter_may_send(&adapter, 1, 35 * BLOCK_BYTES + 1));
    CHECK(adapter_may_send(&adapter, 0, 4122));
    expect_limit(1, 130, 5000);
    CHECK(!adapter_may_send(&adapter, 1, 4122));
    advance_to_event(5006);
    CHECK(adapter_may_send(&adapter, 1, 4122));
    finish();
}

TEST(a_packet_larger_than_the_buffer_overdraws_and_the_next_waits_for_the_repayment)
{
    start(DRAIN_AT_ONCE, 0);
    CHECK(adapter_may_send(&adapter, 0, UINT16_MAX));
    adapter_send(&adapter, 0, UINT16_MAX, 0);
    CHECK(!adapter_may_send(&adapter, 0, UINT16_MAX));
    CHECK(!adapter_may_send(&adapter, 0, 1));
    expect_limit(0, 1024 + BUFFER_BLOCKS, 70000);
    advance_to_event(70006);
    CHECK(adapter_may_send(&adapter, 0, UINT16_MAX));
    finish();
}

TEST(a_receiver_gives_credit_back_at_the_last_bit_and_none_for_management)
{
    start(DRAIN_AT_ONCE, 0);
    expect_packet(MANAGEMENT_LANE, 290, 0);
    expect_packet(1, 650, 1000);
    advance_to_event(1650);
    check_update(1, 0, BUFFER_BLOCKS + 11);
    finish();
}

TEST(a_slow_receiver_empties_each_lane_a_packet_at_a_time)
{
    start(1000000000, 0);
    expect_packet(0, 640, 0);
    expect_packet(0, 128, 640);
    expect_packet(1, 64, 768);
    advance_to_event(640);
    advance_to_event(768);
    advance_to_event(832);
    advance_to_event(832 + 8 * 64);
    check_update(1, 0, BUFFER_BLOCKS + 1);
    advance_to_event(640 + 8 * 640);
    check_update(0, 0, BUFFER_BLOCKS + 10);
    advance_to_event(640 + 8 * 768);
    check_update(0, 0, BUFFER_BLOCKS + 12);
    finish();
}

TEST(on_a_noisy_link_a_lane_repeats_its_count_for_a_while)
{
    start(DRAIN_AT_ONCE, 1);
    adapter_send(&adapter, 1, 130, moment_of_ns(500));
    for (uint64_t repeat = 1; repeat <= 32; repeat++) {
        advance_to_event(500 + repeat * PERIOD_NS);
        check_update(1, 3, BUFFER_BLOCKS);
    }
    finish();
}
