#include <math.h>

#include "test/pipeline/infiniband/links.h"

enum {
    NOISY,
    CLEAN,
    PORT_COUNT
};

static struct rig *start(double error_rate, uint64_t seed)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params->global.seed = seed;
    params->ports[NOISY].link.error_rate = (uint64_t)llround(error_rate * 1e18);
    return start_sound(params);
}

static double chance_of_hit(double error_rate, uint32_t bytes)
{
    return 1 - pow(1 - error_rate, 8.0 * bytes);
}

#define CHECK_BINOMIAL(count, trials, chance) \
    CHECK_NEAR(count, (trials) * (chance), 4.5 * sqrt((trials) * (chance) * (1 - (chance))))

TEST(packets_are_hit_as_often_as_the_binomial_says)
{
    const struct {
        double error_rate;
        uint32_t length;
    } cases[] = {{1e-2, 26},   {1e-3, 62},         {1e-5, 62},
                 {1e-4, 1026}, {1e-6, FULL_BYTES}, {1e-2, 1026}};

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        struct rig *rig = start(cases[i].error_rate, i);

        rig_receive_train(rig, NOISY, PACKET(.to = CLEAN, .length = cases[i].length), 10000);
        rig_drain(rig);

        unsigned hit = dropped_count(rig, DROP_VCRC_ERROR);

        CHECK_BINOMIAL(hit, 10000, chance_of_hit(cases[i].error_rate, cases[i].length));
        CHECK_EQUAL(data_count(rig, CLEAN), 10000 - hit);
        CHECK_EQUAL(look_at_link(rig, NOISY)->counters.rcv_errors, hit);
        CHECK(look_at_link(rig, NOISY)->counters.symbol_errors >= hit);
        finish_empty(rig);
    }
}

TEST(one_hit_says_nothing_about_the_next_packet)
{
    struct rig *rig = start(5e-4, 1);
    unsigned pairs = 0;

    rig_receive_train(rig, NOISY, PACKET(.to = CLEAN), 20000);
    for (size_t i = 1; i < rig->driver.dropped_count; i++)
        pairs += rig->driver.dropped[i].serial == rig->driver.dropped[i - 1].serial + 1;
    CHECK_BINOMIAL(pairs, (double)rig->driver.dropped_count, chance_of_hit(5e-4, ONE_BLOCK_BYTES));
    finish_empty(rig);
}

TEST(updates_are_hit_too_whether_they_come_as_packets_or_by_call)
{
    struct rig *rig = start(1e-2, 1);
    unsigned lost = 0;

    rig_receive_train(rig, NOISY, UPDATE(.fccl = 1), 10000);
    CHECK_BINOMIAL(dropped_count(rig, DROP_LPCRC_ERROR), 10000, chance_of_hit(1e-2, 6));
    for (uint16_t fctbs = 1; fctbs <= 2000; fctbs++) {
        pipeline_hear_credit(rig->pipeline, NOISY, &(struct credit_update){.fctbs = fctbs});
        lost += look_at_lane(rig, NOISY, 0)->abr != fctbs;
    }
    CHECK_BINOMIAL(lost, 2000, chance_of_hit(1e-2, 6));
    finish_empty(rig);
}

TEST(a_link_loses_nothing_that_it_sends_and_next_to_nothing_at_a_real_rate)
{
    struct rig *rig = start(1e-2, 1);

    rig_receive_train(rig, CLEAN, PACKET(.to = NOISY), 1000);
    rig_drain(rig);
    CHECK_EQUAL(data_count(rig, NOISY), 1000);
    finish_empty(rig);
    for (int power = -18; power <= -12; power++) {
        rig = start(pow(10, power), 1);
        rig_receive_train(rig, NOISY, PACKET(.to = CLEAN), 1000);
        CHECK_TEXT(drop_names(rig), "");
        finish_empty(rig);
    }
}

TEST(the_credit_of_a_packet_that_was_hit_comes_back_with_its_senders_next_update)
{
    struct rig *rig = start(1e-3, 1);

    CHECK_TEXT(fate_of(rig, NOISY, PACKET(.to = CLEAN, .length = FULL_BYTES)), "vcrc_error");
    CHECK(rig->driver.dropped_count && rig->driver.dropped[0].changed);
    CHECK_EQUAL(look_at_lane(rig, NOISY, 0)->fccl_sent, BUFFER_BLOCKS);
    rig_receive_train(rig, NOISY, UPDATE(.fctbs = 65), 10);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(last_update(rig, NOISY, 0).fccl, BUFFER_BLOCKS + 65);
    CHECK_EQUAL(look_at_lane(rig, NOISY, 0)->counters.healed_blocks, 65);
    finish_empty(rig);
}

static uint64_t pattern_of_hits(uint64_t seed, uint16_t port, bool other_is_busy)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);
    uint64_t pattern = 0;

    params->global.seed = seed;
    params->ports[0].link.error_rate = params->ports[1].link.error_rate = ERROR_RATE_BITS / 1000;

    struct rig *rig = start_sound(params);

    for (unsigned i = 0; i < 64; i++) {
        rig_offer(rig, port, PACKET(.to = !port));
        pattern = pattern << 1 | rig->driver.dropped_count;
        if (other_is_busy)
            rig_offer(rig, !port, PACKET(.to = port));
    }
    finish_empty(rig);
    return pattern;
}

TEST(the_seed_and_the_port_decide_which_packets_are_hit)
{
    CHECK(pattern_of_hits(1, 0, false) == pattern_of_hits(1, 0, false));
    CHECK(pattern_of_hits(1, 0, false) != pattern_of_hits(2, 0, false));
    CHECK(pattern_of_hits(1, 0, true) != pattern_of_hits(1, 1, true));
}
