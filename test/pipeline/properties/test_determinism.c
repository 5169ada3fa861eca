/* How a scenario is delivered changes no byte, time or counter. */
#include "test/pipeline/properties/scenario.h"

static void check_same_as_plain(struct random *random, struct scenario varied)
{
    struct scenario plain = {.reserves = true, .commits = one_in(random, 2)};

    plain.commit_proof = varied.commit_proof;
    plain.trains = varied.trains;
    plain.timeless = varied.timeless;
    varied.reserves = plain.reserves;
    varied.commits = plain.commits;
    varied.rubbish = 0xff;
    CHECK_EQUAL(scenario_run(*random, &varied), scenario_run(*random, &plain));
}

static void same_in_bursts(struct random *random)
{
    check_same_as_plain(random, (struct scenario){.burst_packets = BURST_PACKETS});
}

TEST(bursts_of_1_and_32_give_the_same_result)
{
    for_each_seed(100, same_in_bursts);
}

static void same_in_trains(struct random *random)
{
    check_same_as_plain(random, (struct scenario){.burst_packets = BURST_PACKETS, .trains = true});
}

TEST(a_train_of_like_frames_fares_as_they_would_one_by_one)
{
    for_each_seed(120, same_in_trains);
}

static void same_by_every_rule(struct random *random)
{
    struct scenario fast = {.reserves = one_in(random, 2), .trains = true, .deep = true};

    fast.commits = one_in(random, 2);
    fast.start_ps = ONE_OF(random, 0, 0, (UINT64_C(1) << 63) - 20 * PS_PER_US, -20 * PS_PER_US);
    if (one_in(random, 3))
        fast.workers = (struct workers){.count = random_between(random, 2, MAX_TEST_WORKERS),
                                        .longest_delay_ps = 5 * PS_PER_US,
                                        .clocks_lag = true};

    struct scenario general = fast;

    fast.burst_packets = BURST_PACKETS;
    general.by_every_rule = true;
    CHECK_EQUAL(scenario_run(*random, &fast), scenario_run(*random, &general));
}

TEST(the_fast_paths_agree_with_the_general_ones_in_deep_queues_and_in_a_crew)
{
    for_each_seed(40, same_by_every_rule);
}

static void same_in_smaller_steps(struct random *random)
{
    check_same_as_plain(random, (struct scenario){.extra_advances = true, .trains = true});
}

TEST(runs_of_departures_may_be_cut_anywhere_even_under_pauses)
{
    for_each_seed(30, same_in_smaller_steps);
}

static void same_with_extra_advances(struct random *random)
{
    check_same_as_plain(random, (struct scenario){.extra_advances = true});
}

TEST(extra_advances_and_snapshots_change_nothing)
{
    for_each_seed(40, same_with_extra_advances);
}

static void same_with_idle_commits(struct random *random)
{
    check_same_as_plain(random, (struct scenario){.idle_commits = true, .commit_proof = true});
}

TEST(committing_the_same_params_again_changes_nothing)
{
    for_each_seed(40, same_with_idle_commits);
}

static void same_across_a_wrap(struct random *random)
{
    uint64_t wrap_ps = one_in(random, 2) ? UINT64_C(1) << 63 : 0;
    uint64_t lead_ps = random_below(random, 100 * PS_PER_US);

    check_same_as_plain(random, (struct scenario){.start_ps = wrap_ps - lead_ps, .timeless = true});
}

TEST(the_clock_may_pass_2_to_the_63_and_2_to_the_64)
{
    for_each_seed(60, same_across_a_wrap);
}

static void same_in_a_crew_of_one(struct random *random)
{
    check_same_as_plain(random, (struct scenario){.workers.count = 1});
}

TEST(a_crew_of_one_is_a_plain_pipeline)
{
    for_each_seed(30, same_in_a_crew_of_one);
}

TEST(the_digest_tells_two_scenarios_apart)
{
    struct scenario plain = {0};

    CHECK(scenario_run(random_make(1, 0), &plain) != scenario_run(random_make(2, 0), &plain));
}
