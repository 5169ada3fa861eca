#include <stdio.h>

#include "test/pipeline/infiniband/links.h"
#include "test/pipeline/rig/seeds.h"

enum {
    IN,
    OUT,
    PORT_COUNT
};

#define TABLE(...)                                                                   \
    ((struct arbitration_params){sizeof((struct arbitration_entry[]){__VA_ARGS__}) / \
                                     sizeof(struct arbitration_entry),               \
                                 {__VA_ARGS__}})
#define NO_TABLE ((struct arbitration_params){0})

static struct switch_params *with_tables(struct arbitration_params high,
                                         struct arbitration_params low, uint8_t high_limit)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params_set_lanes(params, IN, 15, 200000);
    params_set_lanes(params, OUT, 15, BUFFER_BLOCKS);
    params->ports[OUT].link.high = high;
    params->ports[OUT].link.low = low;
    params->ports[OUT].link.high_limit = high_limit;
    return params;
}

static void load(struct rig *rig, uint8_t lane, uint32_t length, unsigned count)
{
    receive_many(rig, IN, PACKET(.to = OUT, ON_LANE(lane), .length = length), count);
}

/* Once under way, the port sends lanes in this pattern, over and over. */
static void check_cycle(struct rig *rig, const char *cycle)
{
    char thrice[128];
    size_t length = strlen(cycle);

    REQUIRE(4 * length < sizeof(thrice));
    (void)snprintf(thrice, sizeof(thrice), "%s%s%s", cycle, cycle, cycle);
    rig_wait(rig, 10 * SETTLE_PS);
    CHECK_CONTAINS(lane_order(rig, OUT, (unsigned)(4 * length)), thrice);
    rig_finish(rig);
}

TEST(a_table_gives_each_entry_its_weight_in_blocks_in_turn)
{
    struct arbitration_params table = TABLE({0, 2}, {14, 8}, {3, 0}, {0, 4}, {3, 2});

    for (int high = 0; high <= 1; high++) {
        struct rig *rig =
            start_sound(high ? with_tables(table, NO_TABLE, 0) : with_tables(NO_TABLE, table, 0));

        load(rig, 0, BYTES_OF_BLOCKS(2), 50);
        load(rig, 3, BYTES_OF_BLOCKS(1), 50);
        load(rig, 14, BYTES_OF_BLOCKS(2), 50);
        check_cycle(rig, "0eeee0033");
    }
}

TEST(a_packet_may_overdraw_its_entrys_weight)
{
    struct rig *rig =
        start_sound(with_tables(NO_TABLE, TABLE({0, 1}, {1, 65}, {2, 66}, {3, 255}), 0));

    for (uint8_t lane = 0; lane < 4; lane++)
        load(rig, lane, FULL_BYTES, 20);
    check_cycle(rig, "01223333");
}

TEST(all_64_entries_of_a_table_count)
{
    struct arbitration_params table = {.count = 64};

    for (unsigned i = 0; i < 64; i++)
        table.entries[i] = (struct arbitration_entry){i == 63 ? 2 : i % 2, 1};

    struct rig *rig = start_sound(with_tables(NO_TABLE, table, 0));

    for (uint8_t lane = 0; lane < 3; lane++)
        load(rig, lane, ONE_BLOCK_BYTES, 1000);
    rig_wait(rig, HOP_PS + 640 * WIRE_PS(ONE_BLOCK_BYTES) - 1);
    CHECK_EQUAL(lane_data_count(rig, OUT, 0), 320);
    CHECK_EQUAL(lane_data_count(rig, OUT, 1), 310);
    CHECK_EQUAL(lane_data_count(rig, OUT, 2), 10);
    finish_empty(rig);
}

static void check_high_limit(uint8_t high_limit, const char *cycle)
{
    struct rig *rig = start_sound(with_tables(TABLE({1, 255}), TABLE({2, 1}), high_limit));

    load(rig, 2, 1026, 100);
    load(rig, 1, 1026, 100);
    check_cycle(rig, cycle);
}

TEST(the_low_table_has_a_turn_after_the_high_limit)
{
    check_high_limit(0, "12");
    check_high_limit(1, "11112");
    check_high_limit(2, "111111112");
}

TEST(without_a_high_limit_the_low_table_waits_for_the_high_to_empty)
{
    struct rig *rig = start_sound(with_tables(TABLE({1, 1}), TABLE({2, 255}), HIGH_LIMIT_NONE));

    load(rig, 2, FULL_BYTES, 2);
    load(rig, 1, FULL_BYTES, 300);
    rig_drain(rig);
    CHECK_EQUAL(sent_lane(data_on(rig, OUT, 300)), 2);
    CHECK_EQUAL(sent_lane(data_on(rig, OUT, 301)), 2);
    finish_empty(rig);
}

TEST(a_high_packet_waits_only_for_the_low_one_that_is_on_the_wire)
{
    struct rig *rig = start_sound(with_tables(TABLE({1, 4}), TABLE({2, 255}), 0));

    load(rig, 2, 1026, 20);
    rig_wait(rig, WIRE_PS(1026) * 5 / 2);
    load(rig, 1, 1026, 1);
    rig_drain(rig);
    CHECK_TEXT(lane_order(rig, OUT, 6), "222122");
    finish_empty(rig);
}

TEST(the_wire_never_idles_while_any_lane_has_a_packet_and_credit)
{
    for (uint8_t starved = 1; starved <= 3; starved++) {
        struct switch_params *params = with_tables(TABLE({1, 9}), TABLE({2, 200}, {3, 1}), 1);

        params_need_credit(params, OUT, 2000);

        struct rig *rig = start_sound(params);
        uint64_t ready_ps = rig->now_ps + HOP_PS;

        grant(rig, OUT, starved, 0);
        for (uint8_t lane = 1; lane <= 3; lane++)
            load(rig, lane, 510, 100);
        rig_wait(rig, SETTLE_PS);
        CHECK_EQUAL(lane_data_count(rig, OUT, starved), 0);
        CHECK_EQUAL(data_on(rig, OUT, 199)->time_ps, ready_ps + 199 * WIRE_PS(510));
        rig_finish(rig);
    }
}

TEST(a_lane_with_no_weight_in_either_table_is_never_served)
{
    struct rig *rig = start_sound(with_tables(TABLE({0, 1}, {1, 0}), TABLE({1, 0}), 0));

    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, ON_LANE(1))), "");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, ON_LANE(2))), "");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, ON_LANE(0))), "1");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, ON_LANE(15))), "1");
    rig_commit(rig, with_tables(NO_TABLE, NO_TABLE, 0));
    finish_empty(rig);
}

TEST(without_tables_lanes_share_the_bytes_equally_whatever_their_packets_sizes)
{
    const uint32_t lengths[] = {26, 66, 318, 1026, FULL_BYTES};
    struct rig *rig = start_sound(with_tables(NO_TABLE, NO_TABLE, 0));

    for (uint8_t i = 0; i < 5; i++)
        load(rig, 3 * i, lengths[i], 200000 / lengths[i]);
    rig_wait(rig, HOP_PS + WIRE_PS(5 * 150000));
    for (unsigned i = 0; i < 5; i++)
        CHECK_NEAR(lane_data_count(rig, OUT, 3 * i) * lengths[i], 150000, 2 * FULL_BYTES);
    rig_finish(rig);
}

TEST(a_lane_saves_up_no_share_while_it_is_idle_or_starved)
{
    for (int starved = 0; starved <= 1; starved++) {
        struct switch_params *params = with_tables(NO_TABLE, NO_TABLE, 0);

        params_need_credit(params, OUT, 2048);

        struct rig *rig = start_sound(params);

        grant(rig, OUT, 1, 0);
        load(rig, 0, 1022, 120);
        load(rig, 1, 1022, starved ? 60 : 0);
        rig_wait(rig, HOP_PS + 60 * WIRE_PS(1022));
        load(rig, 1, 1022, starved ? 0 : 60);
        grant(rig, OUT, 1, 2048);
        rig_wait(rig, HOP_PS);
        driver_forget(&rig->driver);
        rig_wait(rig, 40 * WIRE_PS(1022));
        CHECK_NEAR(lane_data_count(rig, OUT, 1), 20, 5);
        finish_empty(rig);
    }
}

TEST(no_lane_is_favoured_for_its_number)
{
    struct random random = random_make(1, 0);
    struct rig *rig = start_sound(with_tables(NO_TABLE, NO_TABLE, 0));
    unsigned firsts[15] = {0}, rounds[15] = {0};

    for (unsigned round = 0; round < 6000; round++) {
        uint8_t a = (uint8_t)random_below(&random, 15);
        uint8_t b = (uint8_t)((a + random_between(&random, 1, 14)) % 15);

        driver_forget(&rig->driver);
        load(rig, a, ONE_BLOCK_BYTES, 1);
        load(rig, b, ONE_BLOCK_BYTES, 1);
        rig_wait(rig, PS_PER_US);
        firsts[sent_lane(data_on(rig, OUT, 0))]++;
        rounds[a]++;
        rounds[b]++;
    }

    /* Of about 800 rounds each, so the standard deviation is 0.018. */
    for (unsigned lane = 0; lane < 15; lane++)
        CHECK_NEAR((double)firsts[lane] / rounds[lane], 0.5, 0.08);
    finish_empty(rig);
}

TEST(management_goes_before_flow_control_and_that_before_data_but_none_cuts_a_packet_short)
{
    struct rig *rig = start_sound(with_tables(TABLE({0, 255}), NO_TABLE, HIGH_LIMIT_NONE));
    uint64_t free_ps = rig->now_ps + HOP_PS + WIRE_PS(FULL_BYTES);

    load(rig, 0, FULL_BYTES, 2);
    rig_wait(rig, PS_PER_NS);
    rig_receive(rig, OUT, PACKET(.from = OUT, .to = IN));
    rig_wait(rig, 200 * PS_PER_NS);
    load(rig, 15, 290, 2);
    rig_drain(rig);
    CHECK_TEXT(lane_order(rig, OUT, 4), "0ff0");
    CHECK_EQUAL(data_on(rig, OUT, 1)->time_ps, free_ps);
    CHECK_EQUAL(update_on(rig, OUT, 0, 0)->time_ps, free_ps + WIRE_PS(2 * 290));
    CHECK_EQUAL(data_on(rig, OUT, 3)->time_ps, free_ps + WIRE_PS(2 * 290 + 6));
    finish_empty(rig);
}

TEST(management_packets_need_no_credit_and_earn_none)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params_need_credit(params, OUT, 100);

    struct rig *rig = start_sound(params);
    struct frame management = PACKET(.to = OUT, .lane = 15, .length = 290);

    for (unsigned lane = 0; lane < LANES; lane++)
        grant(rig, OUT, lane, 0);
    rig_offer(rig, IN, management);
    CHECK_ONLY_SENT(rig, OUT, management);
    for (unsigned lane = 0; lane < LANES; lane++)
        CHECK_EQUAL(look_at_lane(rig, OUT, lane)->fctbs + look_at_lane(rig, IN, lane)->abr, 0);
    rig_receive_train(rig, IN, PACKET(.to = OUT, .lane = 15, .length = 1026), 100);
    rig_drain(rig);
    CHECK_EQUAL(lane_data_count(rig, OUT, 15), 101);
    finish_empty(rig);
}
