/* A line of 80G, so 10,000 bytes a microsecond, with a base round trip and a target of 10 us. */
#include <math.h>

#include "pipeline/nic/congestion.h"
#include "test/pipeline/rig/rig.h"

#define LINE_BPS UINT64_C(80000000000)
#define BYTES_PER_US 10000
#define BASE_US 10
#define PACKET_BYTES 4000
#define FIRST_WINDOW_BYTES (1.25 * BASE_US * BYTES_PER_US + PACKET_BYTES)
#define LARGEST_WINDOW_BYTES (3 * BASE_US * BYTES_PER_US + 2 * PACKET_BYTES)

struct sender {
    struct nic_params params;
    struct path_facts path;
    struct allowance allowance;
    uint64_t now_ps;
    uint64_t state[16];
};

static void start(struct sender *sender, uint32_t increase_ppm)
{
    *sender = (struct sender){.params.rtt_ecn = {.target_ps = 10 * PS_PER_US,
                                                 .increase_ppm = increase_ppm,
                                                 .max_decrease_ppm = 500000}};
    sender->path = (struct path_facts){.params = &sender->params,
                                       .line_bps = LINE_BPS,
                                       .base_rtt_ps = BASE_US * PS_PER_US,
                                       .packet_bytes = PACKET_BYTES};
    CHECK(rtt_ecn_controller.state_bytes <= sizeof(sender->state));
    rtt_ecn_controller.start(sender->state, &sender->path, 0, &sender->allowance);
}

static double hear(struct sender *sender, struct congestion_signal signal)
{
    signal.offset_bytes = sender->path.sent_bytes;
    rtt_ecn_controller.hear(sender->state, &sender->path, sender->now_ps, &signal,
                            &sender->allowance);
    return sender->allowance.window_bytes;
}

/* One reply covers a whole window. Returns the next. */
static double round_trip(struct sender *sender, double wait_us, bool is_marked)
{
    uint64_t age_ps = (uint64_t)((BASE_US + wait_us) * PS_PER_US);

    sender->now_ps += age_ps;
    sender->path.sent_bytes += sender->allowance.window_bytes + 1;
    return hear(sender, (struct congestion_signal){
                            .kind = SIGNAL_REPLY, .age_ps = age_ps, .was_marked = is_marked});
}

static double report(struct sender *sender, uint32_t queue_bytes, unsigned load_permille)
{
    sender->now_ps += PS_PER_US;
    return hear(sender, (struct congestion_signal){.kind = SIGNAL_REPORT,
                                                   .age_ps = PS_PER_US,
                                                   .queue_bytes = queue_bytes,
                                                   .speed_bps = LINE_BPS,
                                                   .load_permille = load_permille});
}

TEST(rtt_ecn_starts_at_the_line_rate_and_grows_to_a_bound)
{
    struct sender sender;

    start(&sender, 0);
    CHECK_EQUAL(sender.allowance.rate_bps, LINE_BPS);
    CHECK_EQUAL(sender.allowance.window_bytes, FIRST_WINDOW_BYTES);
    CHECK_NEAR(round_trip(&sender, 0, false), 1.5 * FIRST_WINDOW_BYTES, 1);
    for (int trip = 0; trip < 5; trip++)
        round_trip(&sender, 0, false);
    CHECK_EQUAL(sender.allowance.window_bytes, LARGEST_WINDOW_BYTES);
}

TEST(a_wait_cuts_the_window_only_with_a_mark_or_at_three_targets)
{
    static const struct {
        double wait_us;
        bool is_marked;
        double left;
    } cases[] = {
        {15, false, 1},
        {15, true, 1 - 0.8 * 5 / 25},
        {9, true, 1},
        {31, false, 1 - 0.8 * 0.5},
        {1000, true, 1 - 0.8 * 0.5},
    };

    for (size_t i = 0; i < RTE_DIM(cases); i++) {
        struct sender sender;

        start(&sender, 0);
        CHECK_NEAR(round_trip(&sender, cases[i].wait_us, cases[i].is_marked),
                   cases[i].left * FIRST_WINDOW_BYTES, 1);
    }
}

TEST(a_sudden_report_cuts_its_own_probes_quarter_of_the_window)
{
    struct sender sender;

    start(&sender, 0);
    CHECK_EQUAL(report(&sender, 15 * BYTES_PER_US, 1000), FIRST_WINDOW_BYTES);
    CHECK_NEAR(report(&sender, 25 * BYTES_PER_US, 1000), (1 - 0.25 * 15 / 35) * FIRST_WINDOW_BYTES,
               1);

    /* The same wait, at a port that is paused for half of the time. */
    start(&sender, 0);
    CHECK_NEAR(report(&sender, 25 * BYTES_PER_US / 2, 500),
               (1 - 0.25 * 15 / 35) * FIRST_WINDOW_BYTES, 1);
}

/* The reports come before the reply to their probe, which covers a whole window. */
static double round_trip_past_queues(struct sender *sender, double first_us, double second_us)
{
    sender->path.sent_bytes += sender->allowance.window_bytes + 1;
    report(sender, (uint32_t)(first_us * BYTES_PER_US), 1000);
    report(sender, (uint32_t)(second_us * BYTES_PER_US), 1000);
    return round_trip(sender, first_us + second_us, true);
}

TEST(only_the_longest_of_the_reported_queues_is_held_to_the_target)
{
    struct sender sender;

    start(&sender, 0);
    CHECK_EQUAL(round_trip_past_queues(&sender, 9, 8), FIRST_WINDOW_BYTES);

    double window_bytes = round_trip_past_queues(&sender, 10, 15);

    CHECK_NEAR(window_bytes, (1 - 0.8 * 5 / 35) * FIRST_WINDOW_BYTES, 1);

    /* With no reports, all of the wait may be in one queue. */
    CHECK_NEAR(round_trip(&sender, 25, true), (1 - 0.8 * 15 / 35) * window_bytes, 2);
}

TEST(senders_in_one_queue_come_to_equal_windows_that_keep_it_busy)
{
    struct sender senders[4];
    double wait_us = 0;

    for (size_t i = 0; i < RTE_DIM(senders); i++) {
        start(&senders[i], 100000);
        for (size_t cuts = 0; cuts < 3 * i; cuts++)
            round_trip(&senders[i], 100, true);
    }
    CHECK(senders[0].allowance.window_bytes > 4 * senders[3].allowance.window_bytes);
    for (int trip = 0; trip < 100; trip++) {
        double in_flight_bytes = 0;

        for (size_t i = 0; i < RTE_DIM(senders); i++)
            in_flight_bytes += round_trip(&senders[i], wait_us, wait_us > 3);
        wait_us = fmax(in_flight_bytes / BYTES_PER_US - BASE_US, 0);
    }
    CHECK(wait_us > 10 && wait_us < 20);
    CHECK_NEAR(senders[3].allowance.window_bytes, senders[0].allowance.window_bytes,
               0.01 * senders[0].allowance.window_bytes);
}
