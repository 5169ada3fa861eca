/* CNPs at scripted times, on a line of 100G. Rates are compared in Gb/s. */
#include <math.h>

#include "pipeline/base/random.h"
#include "pipeline/nic/congestion.h"
#include "test/pipeline/rig/rig.h"

#define US PS_PER_US
#define CHECK_GBPS(actual, expected) CHECK_NEAR(actual, expected, 1e-4)

struct sender {
    struct nic_params params;
    struct path_facts path;
    struct allowance allowance;
    uint64_t steady_ps;
    uint64_t state[16];
};

static const struct dcqcn_params connectx = {
    .gain_ppm = 3906,
    .alpha_period_ps = US,
    .decrease_period_ps = 4 * US,
    .increase_period_ps = 300 * US,
    .fast_recovery_steps = 1,
    .additive_increase_ppm = 200,
    .hyper_increase_ppm = 2000,
    .min_rate_ppm = 2500,
};

/* With a gain of a half, and steps of 1G and 10G, every figure can be had in the head. */
static const struct dcqcn_params plain = {
    .gain_ppm = 500000,
    .alpha_period_ps = 4 * US,
    .decrease_period_ps = 4 * US,
    .increase_period_ps = 100 * US,
    .fast_recovery_steps = 1,
    .additive_increase_ppm = 10000,
    .hyper_increase_ppm = 100000,
    .min_rate_ppm = 10000,
};

static void start(struct sender *sender, struct dcqcn_params params)
{
    REQUIRE(dcqcn_controller.state_bytes <= sizeof(sender->state));
    *sender = (struct sender){.params.dcqcn = params};
    sender->path = (struct path_facts){&sender->params, 100 * GBPS, 8 * US, 4178, 0};
    dcqcn_controller.start(sender->state, &sender->path, 0, &sender->allowance);
}

static void cnp(struct sender *sender, uint64_t now_ps)
{
    dcqcn_controller.hear(sender->state, &sender->path, now_ps,
                          &(struct congestion_signal){.kind = SIGNAL_CNP}, &sender->allowance);
}

static double gbps_after(struct sender *sender, uint64_t now_ps, uint32_t bytes)
{
    sender->steady_ps =
        dcqcn_controller.advance(sender->state, &sender->path, now_ps, bytes, &sender->allowance);
    return (double)sender->allowance.rate_bps / 1e9;
}

static double gbps_at(struct sender *sender, uint64_t now_ps)
{
    return gbps_after(sender, now_ps, 0);
}

TEST(without_a_cnp_it_sends_at_the_line_rate_with_no_window)
{
    struct sender sender;

    start(&sender, connectx);
    dcqcn_controller.hear(sender.state, &sender.path, US,
                          &(struct congestion_signal){.kind = SIGNAL_REPLY, .was_marked = true},
                          &sender.allowance);
    CHECK_EQUAL(gbps_after(&sender, PS_PER_S, 1 << 30), 100);
    CHECK_EQUAL(sender.steady_ps, 0);
    CHECK(!sender.allowance.window_bytes && !sender.allowance.probe_bytes);
    sender.path.line_bps = 400 * GBPS;
    CHECK_EQUAL(gbps_at(&sender, PS_PER_S), 400);
}

TEST(a_cut_comes_at_the_end_of_its_period_by_the_alpha_of_that_moment)
{
    struct sender sender;
    double gain = 0.003906, kept = 1 - gain;
    double alpha = pow(kept, 4), first = 100 * (1 - alpha / 2);

    start(&sender, connectx);
    cnp(&sender, 10 * US);
    CHECK_GBPS(gbps_at(&sender, 14 * US - 1), 100);
    CHECK_EQUAL(sender.steady_ps, 300 * US + 1);
    CHECK_GBPS(gbps_at(&sender, 14 * US), first);
    CHECK_GBPS(first, 50.7766);

    /* Two in one period of alpha count once, at 20 us, and the timer's ticks stay at 4n + 10. */
    cnp(&sender, 19 * US + 100);
    cnp(&sender, 19 * US + 200);
    alpha = (alpha * pow(kept, 6) + gain) * pow(kept, 2);
    CHECK_GBPS(gbps_at(&sender, 22 * US - 1), first);
    CHECK_GBPS(gbps_at(&sender, 22 * US), first * (1 - alpha / 2));
    CHECK_GBPS(gbps_at(&sender, 322 * US - 1), first * (1 - alpha / 2));
    CHECK_EQUAL(sender.steady_ps, 1);
    CHECK_GBPS(gbps_at(&sender, 322 * US), (first * (1 - alpha / 2) + 100) / 2);
}

/* Alpha is 1/2 at the first cut and 3/4 at the second. */
static void cut_twice(struct sender *sender, struct dcqcn_params params)
{
    start(sender, params);
    cnp(sender, 0);
    CHECK_GBPS(gbps_at(sender, 4 * US), 75);
    cnp(sender, 5 * US);
    CHECK_GBPS(gbps_at(sender, 8 * US), 46.875);
}

TEST(it_recovers_fast_then_additively_then_by_hyper_steps_up_to_the_line)
{
    struct sender sender;
    struct dcqcn_params params = plain;

    /* The target goes 75, 76, 86, 96, 100. */
    static const double trace[] = {60.9375, 68.46875, 77.234375, 86.6171875, 93.30859375};

    params.clamps_target = true;
    cut_twice(&sender, params);
    for (unsigned step = 0; step < 5; step++) {
        CHECK_GBPS(gbps_at(&sender, (108 + 100 * step) * US), trace[step]);
        CHECK_EQUAL(sender.steady_ps, 100 * US);
    }
    gbps_at(&sender, PS_PER_DAY);
    CHECK_EQUAL(sender.allowance.rate_bps, 100 * GBPS);
    CHECK_EQUAL(sender.steady_ps, 0);
}

TEST(without_clamping_the_target_falls_only_once_the_rate_has_risen)
{
    struct sender sender;

    cut_twice(&sender, plain);
    CHECK_GBPS(gbps_at(&sender, 108 * US), 73.4375);

    /* Alpha has all but gone, so this CNP makes it 1/2. */
    cnp(&sender, 109 * US);
    CHECK_GBPS(gbps_at(&sender, 112 * US), 73.4375 * 0.75);
    CHECK_GBPS(gbps_at(&sender, 212 * US), 73.4375 * 0.875);
}

TEST(an_increase_that_is_due_with_a_cut_goes_first)
{
    struct sender sender;

    cut_twice(&sender, plain);
    cnp(&sender, 105 * US);
    CHECK_GBPS(gbps_at(&sender, 108 * US), 73.4375 * 0.75);
}

TEST(endless_cnps_hold_it_at_the_least_rate)
{
    struct sender sender;

    start(&sender, connectx);
    for (uint64_t now_ps = 0; now_ps < 1000 * US; now_ps += 4 * US)
        cnp(&sender, now_ps);
    CHECK_GBPS(gbps_at(&sender, 1000 * US), 0.25);
}

TEST(the_byte_counter_raises_it_too_and_hyper_increase_needs_both_counts)
{
    struct sender sender;
    struct dcqcn_params params = plain;

    params.clamps_target = true;
    params.increase_bytes = 1000;
    cut_twice(&sender, params);
    CHECK_GBPS(gbps_after(&sender, 9 * US, 999), 46.875);
    CHECK_GBPS(gbps_after(&sender, 9 * US, 1), 60.9375);        /* towards 75 */
    CHECK_GBPS(gbps_after(&sender, 9 * US, 2000), 72.734375);   /* 76, 77 */
    CHECK_GBPS(gbps_at(&sender, 208 * US), 77.18359375);        /* 78, 79 */
    CHECK_GBPS(gbps_after(&sender, 209 * US, 1000), 83.091797); /* 89 */
}

TEST(the_smallest_steps_cost_nothing_over_a_long_time)
{
    struct sender sender;
    struct dcqcn_params params = plain;

    params.clamps_target = true;
    params.increase_period_ps = 5 * US;
    params.additive_increase_ppm = params.hyper_increase_ppm = 1;
    cut_twice(&sender, params);

    /* One step of recovery and 100,000 of 0.0001G, with the rate a step behind the target. */
    CHECK_NEAR(gbps_at(&sender, (8 + 5 * 100001) * US), 84.9999, 1e-6);
    params.additive_increase_ppm = params.hyper_increase_ppm = 0;
    cut_twice(&sender, params);
    CHECK_GBPS(gbps_at(&sender, 50 * PS_PER_DAY), 75);
}

/* Every timer as an event, a microsecond at a time. */
struct model {
    double rate, target, alpha;
    unsigned age_us, rest_us, stage;
    bool has_heard, alpha_has_cnp, cut_has_cnp;
};

static void model_tick(struct model *model)
{
    if (!model->has_heard)
        return;
    model->alpha = model->alpha * (1 - 0.003906) + (model->alpha_has_cnp ? 0.003906 : 0);
    model->alpha_has_cnp = false;
    if (model->rest_us && --model->rest_us == 0) {
        model->target += model->stage == 0 ? 0 : model->stage == 1 ? 0.02 : 0.2;
        model->target = fmin(model->target, 100);
        model->rate = (model->rate + model->target) / 2;
        model->stage++;
        model->rest_us = 300;
    }
    if (++model->age_us % 4 || !model->cut_has_cnp)
        return;
    model->target = model->stage ? model->rate : model->target;
    model->rate = fmax(0.25, model->rate * (1 - model->alpha / 2));
    model->stage = 0;
    model->rest_us = 300;
    model->cut_has_cnp = false;
}

TEST(lazy_timers_give_what_real_ones_would_however_often_it_is_asked)
{
    struct random random = random_make(1, 0);
    struct model model = {.rate = 100, .target = 100, .alpha = 1};
    struct sender busy, lazy;
    uint64_t steady_until_ps = 0;
    double last_gbps = 100;

    start(&busy, connectx);
    start(&lazy, connectx);
    for (uint64_t now_ps = 0, cnp_ps = 7 * US; now_ps < 300000 * US; now_ps += US) {
        double gbps = gbps_at(&busy, now_ps);

        model_tick(&model);
        REQUIRE(fabs(gbps - model.rate) < 0.001);
        REQUIRE(gbps <= last_gbps || now_ps >= steady_until_ps);
        last_gbps = gbps;
        steady_until_ps = busy.steady_ps ? now_ps + busy.steady_ps : UINT64_MAX;
        if (now_ps != cnp_ps)
            continue;
        cnp(&busy, now_ps);
        cnp(&lazy, now_ps);
        CHECK_EQUAL(lazy.allowance.rate_bps, busy.allowance.rate_bps);
        steady_until_ps = now_ps + (gbps_at(&busy, now_ps), busy.steady_ps);
        model.alpha_has_cnp = model.has_heard;
        model.cut_has_cnp = model.has_heard = true;
        cnp_ps += US * (1 + random_below(&random, random_below(&random, 4) ? 12 : 9000));
    }
}
