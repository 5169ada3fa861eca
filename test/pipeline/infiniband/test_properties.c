/* Random switches, traffic and faults, with hosts that obey their credits. */
#include <stdio.h>

#include "test/pipeline/infiniband/random_switch.h"
#include "test/pipeline/rig/seeds.h"

#define REASON_BIT(reason) ((unsigned __int128)1 << (reason))
#define DAMAGE (REASON_BIT(DROP_VCRC_ERROR) | REASON_BIT(DROP_LPCRC_ERROR))
#define ROUNDS 12

struct trial {
    struct shape shape;
    struct rig_options options;
    uint64_t start_ps; /* only for sound links, which can wait that long in silence */
    bool wraps;        /* the counters of one of the first host's lanes */
    bool loses;
    bool commits;
    bool flaps;
    bool restarts;
};

/* What has happened in all of a test's trials, so that it can tell that they tried something. */
static struct coverage {
    uint64_t lost_packets;
    uint64_t lost_updates;
    uint64_t starved_ns[MAX_DATA_LANES];
    uint64_t healed_blocks[MAX_DATA_LANES];
    uint64_t wraps[MAX_DATA_LANES];
} coverage;

static struct trial random_trial(struct random *random)
{
    struct trial trial = {.shape = random_shape(random)};

    trial.options.cut_through = !one_in(random, 4);
    trial.options.sound_links = one_in(random, 2);
    return trial;
}

static struct rig *start_rig(struct random *random, const struct trial *trial)
{
    struct rig *rig = rig_start_with(random_switch(random, &trial->shape), trial->options);

    rig_wait(rig, trial->start_ps);
    driver_forget(&rig->driver);
    return rig;
}

static void shake_up_host(struct random *random, const struct trial *trial, struct host *host)
{
    host->stuck_lanes = (uint16_t)(one_in(random, 4) ? random_next(random) : 0);
    for (unsigned lane = 0; lane < host->lane_count; lane++) {
        host->packets_left[lane] += random_below(random, 1 + 60 / host->lane_count);
        host->drain_ps_per_block[lane] = (uint32_t)ONE_OF(random, 0, 0, 2000, 30000);
    }
    if (trial->loses) {
        host->data_loss_ppm = (uint32_t)ONE_OF(random, 0, 10000, 200000, PPM_CERTAIN);
        host->update_loss_ppm = (uint32_t)ONE_OF(random, 0, 10000, 500000, PPM_CERTAIN);
    }
}

/* A host that restarts in mid-handshake could take the answer to its former self for its own. */
static bool has_settled(const struct network *network, const struct host *host)
{
    for (unsigned lane = 0; lane < host->lane_count; lane++)
        if (!host->lanes[lane].has_normal)
            return false;
    return network->rig->now_ps - host->last_init_ps > 5 * PS_PER_US;
}

static void shake_up(struct random *random, const struct trial *trial, struct network *network)
{
    for (unsigned i = 0; i < network->host_count; i++) {
        shake_up_host(random, trial, &network->hosts[i]);
        if (trial->flaps)
            network_plug(network, i, !one_in(random, 6));
        if (trial->restarts && one_in(random, 4) && has_settled(network, &network->hosts[i]))
            network_restart_host(network, i);
    }
    if (trial->commits)
        network_commit(network, random_switch(random, &trial->shape));
}

static void note_coverage(struct network *network)
{
    const struct host *host = &network->hosts[0];
    const struct link_snapshot *link = look_at_link(network->rig, host->port);

    coverage.lost_packets += network->lost_packets;
    coverage.lost_updates += network->lost_updates;
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++) {
        coverage.starved_ns[lane] += link->lanes[lane].starved_ns;
        coverage.healed_blocks[lane] += link->lanes[lane].counters.healed_blocks;
        coverage.wraps[lane] += host->lanes[lane].sent_blocks / 4096;
    }
}

static struct network *run(struct random *random, const struct trial *trial)
{
    struct rig *rig = start_rig(random, trial);
    struct network *network = network_start(rig, trial->options.sound_links, random_next(random));

    network->choose = choose_at_random;
    network->context = &trial->shape;
    rig->driver.segment_bytes = (uint32_t)ONE_OF(random, 0, 0, 2048, 333);
    for (unsigned i = 0; i < network->host_count; i++)
        network->hosts[i].round_trip_ps = (uint32_t)ONE_OF(random, 0, 50000, 1000000);
    if (trial->wraps)
        network->hosts[0].packets_left[random_below(random, 15)] =
            4096 * 128 / trial->shape.mtu_bytes;
    for (unsigned round = 0; round < ROUNDS; round++) {
        shake_up(random, trial, network);
        network_run(network, random_between(random, 1, 10 * PS_PER_US));
        rig_look(rig);
    }
    network_require_all_credit(network);
    note_coverage(network);
    return network;
}

static void check_drops(struct network *network, unsigned __int128 allowed)
{
    const struct snapshot *snapshot = rig_look(network->rig);

    _Static_assert(DROP_REASON_COUNT <= 128, "a bit for each reason");
    for (unsigned reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        if (!(allowed & REASON_BIT(reason)) && !CHECK_EQUAL(snapshot->drops[reason], 0))
            printf("for %s\n", drop_reason_info(reason)->name);
}

/* Each packet left once, or as often as its group has other members, or was dropped by name. */
static void check_outcomes(const struct network *network, bool whole_groups)
{
    for (const struct input *input = network->inputs;
         input < network->inputs + network->input_count; input++) {
        unsigned most = input->data.dlid == GROUP_LID ? network->host_count - 1 : 1;

        REQUIRE(input->outcomes <= most);
        REQUIRE(!input->data.length || input->outcomes >= (whole_groups ? most : 1));
    }
}

static void check_trial(struct random *random, const struct trial *trial)
{
    struct network *network = run(random, trial);
    unsigned __int128 allowed = trial->shape.bit_errors ? DAMAGE : 0;

    /* A link that is not sound starts in state init. */
    if (!trial->options.sound_links || trial->flaps)
        allowed |= REASON_BIT(DROP_PORT_NOT_ACTIVE) | REASON_BIT(DROP_PORT_DOWN) |
                   REASON_BIT(DROP_PORT_LIST_IS_EMPTY);
    if (trial->shape.discards)
        allowed |= ~(DAMAGE | REASON_BIT(DROP_CREDIT_OVERRUN) | REASON_BIT(DROP_ICRC_ERROR));
    check_drops(network, allowed);
    check_outcomes(network, !allowed);
    if (!trial->commits) {
        const struct snapshot *snapshot = rig_look(network->rig);

        for (unsigned port = 0; port < network->host_count; port++)
            for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++) {
                const struct lane_snapshot *seen = &snapshot->links[port].lanes[lane];

                REQUIRE(seen->peak_used_blocks <= seen->buffer_blocks);
                REQUIRE(seen->granted_blocks == at_most_2048(seen->buffer_blocks));
            }
    }
    network_finish(network);
}

static void loses_nothing(struct random *random)
{
    struct trial trial = random_trial(random);

    trial.options.sound_links = true;
    check_trial(random, &trial);
}

TEST(nothing_is_lost_under_any_load_while_senders_keep_to_their_credits)
{
    coverage = (struct coverage){0};
    for_each_seed(40, loses_nothing);
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++) {
        CHECK(coverage.starved_ns[lane] > 0);
        CHECK_EQUAL(coverage.healed_blocks[lane], 0);
    }
}

static struct trial lossy_trial(struct random *random)
{
    struct trial trial = random_trial(random);

    trial.loses = !trial.options.sound_links;
    trial.shape.bit_errors = !trial.loses || one_in(random, 4);
    return trial;
}

static void conserves_credit(struct random *random)
{
    struct trial trial = lossy_trial(random);

    trial.wraps = true;
    check_trial(random, &trial);
}

TEST(all_credit_comes_back_on_every_lane_after_random_loss_both_ways)
{
    coverage = (struct coverage){0};
    for_each_seed(100, conserves_credit);
    CHECK(coverage.lost_packets > 0 && coverage.lost_updates > 0);
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++)
        CHECK(coverage.healed_blocks[lane] && coverage.starved_ns[lane] && coverage.wraps[lane]);
}

static void commits_lose_nothing(struct random *random)
{
    struct trial trial = random_trial(random);

    trial.options.sound_links = trial.commits = true;
    check_trial(random, &trial);
}

TEST(commits_under_load_lose_no_packet_and_no_credit)
{
    for_each_seed(25, commits_lose_nothing);
}

static struct trial troubled_trial(struct random *random)
{
    struct trial trial = lossy_trial(random);

    trial.shape.discards = one_in(random, 2);
    trial.commits = one_in(random, 2);
    trial.flaps = one_in(random, 2);
    trial.restarts = one_in(random, 2);
    return trial;
}

static void survives_trouble(struct random *random)
{
    struct trial trial = troubled_trial(random);

    check_trial(random, &trial);
}

TEST(all_credit_comes_back_after_discards_commits_flaps_and_restarts)
{
    for_each_seed(80, survives_trouble);
}

static void holds_in_a_crew(struct random *random)
{
    struct trial trial = troubled_trial(random);

    if (one_in(random, 3))
        trial = (struct trial){trial.shape, .options.sound_links = true, .commits = trial.commits};
    trial.options.workers.count = random_between(random, 2, MAX_TEST_WORKERS);
    trial.options.workers.longest_delay_ps = (uint32_t)ONE_OF(random, 100, 2000) * PS_PER_NS;
    trial.options.workers.clocks_lag = one_in(random, 2);
    trial.options.workers.random = random_make(random_next(random), 0);
    check_trial(random, &trial);
}

TEST(the_same_holds_with_several_workers)
{
    for_each_seed(60, holds_in_a_crew);
}

/* How a recorded trial is given to the switch again. */
struct delivery {
    uint64_t start_ps;
    unsigned burst_packets;
    unsigned workers;
    bool extra_advances;
};

static uint64_t replay(struct random random, struct trial trial, const struct network *recorded,
                       struct delivery delivery)
{
    trial.start_ps = delivery.start_ps;
    trial.options.workers.count = delivery.workers;

    struct rig *rig = start_rig(&random, &trial);
    struct packet *burst[BURST_PACKETS];
    unsigned count = 0;

    rig->driver.rubbish = (uint8_t)delivery.burst_packets;
    for (uint32_t i = 0; i < recorded->input_count; i++) {
        const struct input *input = &recorded->inputs[i];
        struct frame frame = input_frame(input);
        uint64_t time_ps = delivery.start_ps + input->time_ps;

        if (delivery.extra_advances)
            rig_wait(rig, random_below(&random, (uint32_t)(time_ps - rig->now_ps + 1)));
        if (delivery.extra_advances && one_in(&random, 50))
            rig_look(rig);
        burst[count++] =
            driver_make_packet(&rig->driver, &frame, recorded->hosts[input->host].port, time_ps);
        if (count >= delivery.burst_packets || i + 1 == recorded->input_count) {
            rig_receive_packets(rig, burst, count);
            count = 0;
        }
    }
    rig_wait(rig, 100 * PS_PER_US);

    uint64_t digest = digest_outcome(rig, delivery.start_ps);

    rig_finish(rig);
    return digest;
}

static void check_same(struct random *random, struct trial trial, struct delivery a,
                       struct delivery b)
{
    trial.shape.discards = one_in(random, 2);

    struct random at_start = *random;
    struct network *recorded = run(random, &trial);

    CHECK_EQUAL(replay(at_start, trial, recorded, a), replay(at_start, trial, recorded, b));
    network_finish(recorded);
}

#define CHECK_SAME_AS_PLAIN(random, ...) \
    check_same(random, lossy_trial(random), (struct delivery){0}, (struct delivery){__VA_ARGS__})

static void same_in_bursts(struct random *random)
{
    CHECK_SAME_AS_PLAIN(random, .burst_packets = BURST_PACKETS);
}

TEST(bursts_of_1_and_32_give_the_same_bytes_times_and_counters)
{
    for_each_seed(20, same_in_bursts);
}

static void same_with_extra_advances(struct random *random)
{
    CHECK_SAME_AS_PLAIN(random, .extra_advances = true);
}

TEST(extra_advances_and_snapshots_change_nothing)
{
    for_each_seed(15, same_with_extra_advances);
}

static void same_in_a_crew_of_one(struct random *random)
{
    CHECK_SAME_AS_PLAIN(random, .workers = 1);
}

TEST(a_crew_of_one_is_a_plain_pipeline)
{
    for_each_seed(8, same_in_a_crew_of_one);
}

static void same_across_a_wrap(struct random *random)
{
    struct trial trial = random_trial(random);
    uint64_t wrap_ps = one_in(random, 2) ? UINT64_C(1) << 63 : 0;
    uint64_t lead_ps = random_below(random, 60 * PS_PER_US);

    trial.options.sound_links = true;
    trial.shape.bit_errors = one_in(random, 2);
    check_same(random, trial, (struct delivery){.start_ps = PS_PER_S},
               (struct delivery){.start_ps = wrap_ps - lead_ps});
}

TEST(the_clock_may_pass_2_to_the_63_and_2_to_the_64)
{
    for_each_seed(20, same_across_a_wrap);
}

static void differs_with_another_switch(struct random *random)
{
    struct trial trial = lossy_trial(random);
    struct random at_start = *random;
    struct network *recorded = run(random, &trial);
    struct delivery plain = {0};
    uint64_t digest = replay(at_start, trial, recorded, plain);

    trial.options.sound_links = !trial.options.sound_links;
    CHECK(replay(at_start, trial, recorded, plain) != digest);
    network_finish(recorded);
}

TEST(the_digest_tells_two_switches_apart)
{
    for_each_seed(2, differs_with_another_switch);
}
