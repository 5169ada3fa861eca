/* Scripted replies, on a line of 100G with a base round trip of 10 us: a window of 125,000 bytes.
 */
#include "pipeline/nic/congestion.h"
#include "test/pipeline/rig/rig.h"

#define RTT_NS 10000
#define WINDOW_BYTES 125000
#define CHECK_GBPS(actual, expected) CHECK_NEAR(actual, expected, 1e-3)

struct hop {
    uint16_t port;
    uint32_t time_ns;
    uint32_t sent_bytes;
    uint32_t queue_bytes;
    uint64_t speed_bps;
};

struct sender {
    struct nic_params params;
    struct path_facts path;
    struct allowance allowance;
    uint64_t now_ps;
    struct hop hops[MAX_HOP_RECORDS];
    unsigned hop_count;
    uint64_t state[32];
};

/* For a probe that left `age_ns` ago, with `behind_bytes` sent since. */
static double hear(struct sender *sender, uint64_t age_ns, uint32_t behind_bytes)
{
    uint8_t records[MAX_HOP_RECORDS][HOP_RECORD_BYTES];

    for (unsigned i = 0; i < sender->hop_count; i++) {
        const struct hop *hop = &sender->hops[i];

        write_number(records[i] + HOP_TIME_AT, 4, hop->time_ns);
        write_number(records[i] + HOP_SENT_AT, 4, hop->sent_bytes);
        write_number(records[i] + HOP_QUEUE_AT, 2, hop->queue_bytes / HOP_QUEUE_UNIT_BYTES);
        write_number(records[i] + HOP_SPEED_AT, 2, speed_encode(hop->speed_bps));
        write_number(records[i] + HOP_PORT_AT, 2, hop->port);
    }
    hpcc_controller.hear(
        sender->state, &sender->path, sender->now_ps,
        &(struct congestion_signal){.kind = SIGNAL_REPLY,
                                    .age_ps = age_ns * PS_PER_NS,
                                    .offset_bytes = sender->path.sent_bytes - behind_bytes,
                                    .hop_count = sender->hop_count,
                                    .hops = records[0]},
        &sender->allowance);
    return (double)sender->allowance.rate_bps / 1e9;
}

/* Time passes in which hop 0 sends at this share of its speed, and the others at a tenth. */
static void pass(struct sender *sender, uint64_t span_ns, double busy)
{
    sender->now_ps += span_ns * PS_PER_NS;
    sender->path.sent_bytes += (uint32_t)(span_ns * 10);
    for (struct hop *hop = sender->hops; hop < sender->hops + MAX_HOP_RECORDS; hop++) {
        hop->time_ns += (uint32_t)span_ns;
        hop->sent_bytes += (uint32_t)(uint64_t)((hop == sender->hops ? busy : 0.1) *
                                                    (double)span_ns * (double)hop->speed_bps / 8e9 +
                                                0.5);
    }
}

/* Its probe left just after the last update, if that was a round trip ago. */
static double reply_after(struct sender *sender, uint64_t span_ns, double busy)
{
    pass(sender, span_ns, busy);
    return hear(sender, RTT_NS, RTT_NS * 10 - 1);
}

/* The additive step is 1G. Every counter is about to wrap. */
static void start(struct sender *sender, uint32_t max_stage, uint32_t queue_bytes)
{
    REQUIRE(hpcc_controller.state_bytes <= sizeof(sender->state));
    *sender = (struct sender){.params.hpcc = {950000, max_stage, 10000, 20000}, .hop_count = 3};
    sender->path = (struct path_facts){&sender->params, 100 * GBPS, RTT_NS * PS_PER_NS, 4178,
                                       UINT32_MAX - 150000};
    for (unsigned i = 0; i < MAX_HOP_RECORDS; i++)
        sender->hops[i] =
            (struct hop){(uint16_t)i, UINT32_MAX - 15000, UINT32_MAX - 150000, 0, 100 * GBPS};
    sender->hops[0].queue_bytes = queue_bytes;
    hpcc_controller.start(sender->state, &sender->path, 0, &sender->allowance);
    CHECK_EQUAL(sender->allowance.window_bytes, WINDOW_BYTES);
    CHECK_EQUAL(sender->allowance.probe_bytes, 4178);
    CHECK_GBPS(reply_after(sender, RTT_NS, 1), 100);
}

TEST(rate_and_window_are_scaled_by_what_the_fullest_hop_has_in_flight)
{
    struct sender sender;

    start(&sender, 5, 128000);
    sender.hops[0].queue_bytes = 256000; /* the lesser of the two counts: 1.024 windows */
    CHECK_GBPS(reply_after(&sender, RTT_NS, 1), 95 / 2.024 + 1);
    CHECK_NEAR(sender.allowance.window_bytes, WINDOW_BYTES * (0.95 / 2.024 + 0.01), 1);
    sender.hops[0].queue_bytes = 0;
    CHECK_GBPS(reply_after(&sender, RTT_NS, 1), (95 / 2.024 + 1) * 0.95 + 1);
}

TEST(a_hop_is_judged_by_its_own_speed)
{
    struct sender sender;

    start(&sender, 5, 128000);
    sender.hops[0].speed_bps = 400 * GBPS;
    CHECK_GBPS(reply_after(&sender, RTT_NS, 0.9), 95 / (0.9 + 0.256) + 1);
}

TEST(replies_within_a_round_trip_all_scale_the_same_reference)
{
    struct sender sender;

    /* Each moves the average halfway from 1 to 2.024. */
    start(&sender, 5, 128000);
    CHECK_GBPS(reply_after(&sender, RTT_NS / 2, 1), 95 / 1.512 + 1);
    CHECK_GBPS(reply_after(&sender, RTT_NS / 2, 1), 95 / 1.768 + 1);
    CHECK_GBPS(reply_after(&sender, RTT_NS / 2, 1), (95 / 1.768 + 1) * 0.95 / 1.896 + 1);
    CHECK_GBPS(reply_after(&sender, RTT_NS / 2, 1), (95 / 1.768 + 1) * 0.95 / 1.96 + 1);
}

TEST(under_the_target_it_adds_for_some_round_trips_and_then_multiplies)
{
    struct sender sender;
    double cut_gbps = 95 / 5.096 + 1;

    start(&sender, 2, 512000);
    CHECK_GBPS(reply_after(&sender, RTT_NS, 1), cut_gbps);
    sender.hops[0].queue_bytes = 0;
    CHECK_GBPS(reply_after(&sender, RTT_NS, 0.5), cut_gbps + 1);
    CHECK_GBPS(reply_after(&sender, RTT_NS, 0.5), cut_gbps + 2);
    CHECK_GBPS(reply_after(&sender, RTT_NS, 0.5), (cut_gbps + 2) * 1.9 + 1);
    CHECK_GBPS(reply_after(&sender, RTT_NS, 0.5), (cut_gbps + 2) * 1.9 + 2);
}

TEST(the_rate_stays_between_the_least_and_the_line)
{
    struct sender sender;

    start(&sender, 0, 30000000);
    CHECK_GBPS(reply_after(&sender, RTT_NS, 1), 2);
    sender.hops[0].queue_bytes = 0;
    CHECK_GBPS(reply_after(&sender, RTT_NS, 0), 2 * 9.5 + 1);
    CHECK_GBPS(reply_after(&sender, RTT_NS, 0), 100);
}

TEST(the_counters_of_two_ports_are_never_compared)
{
    struct sender sender;

    start(&sender, 5, 0);
    sender.hops[0].port = 77;
    CHECK_GBPS(reply_after(&sender, RTT_NS, 1.9), 100);

    /* Nor those of two that happen to have one tag, if they cannot be of one port. */
    CHECK_GBPS(reply_after(&sender, RTT_NS, 30), 100);
    CHECK_GBPS(reply_after(&sender, RTT_NS, 1), 96);
}

TEST(a_queue_on_each_of_two_paths_counts_as_a_busy_port)
{
    struct sender sender;

    start(&sender, 5, 128000);
    sender.hops[0].port = 77;
    CHECK_GBPS(reply_after(&sender, RTT_NS, 0), 95 / 2.024 + 1);
}

TEST(the_last_hop_is_still_followed_when_the_path_grows)
{
    struct sender sender;

    start(&sender, 5, 0);
    pass(&sender, RTT_NS, 0.1);
    sender.hops[4] = sender.hops[2];
    sender.hops[4].sent_bytes += WINDOW_BYTES * 9 / 10;
    sender.hops[2].port = 77;
    sender.hop_count = 5;
    CHECK_GBPS(hear(&sender, RTT_NS, 0), 96);
}

TEST(a_reply_that_is_stale_empty_or_senseless_changes_nothing)
{
    struct sender sender;

    start(&sender, 0, 128000);

    double gbps = reply_after(&sender, RTT_NS, 1);

    pass(&sender, 100, 1);
    CHECK_GBPS(hear(&sender, RTT_NS + 200, 0), gbps);
    sender.hop_count = 0;
    CHECK_GBPS(reply_after(&sender, RTT_NS, 1), gbps);
    sender.hop_count = MAX_HOP_RECORDS;
    memset(sender.hops, 0, sizeof(sender.hops));
    CHECK_GBPS(reply_after(&sender, RTT_NS, 1), gbps);
    CHECK_GBPS(reply_after(&sender, RTT_NS, 1), gbps);
}

TEST(counters_that_may_have_wrapped_in_a_long_rest_are_not_believed)
{
    struct sender sender;

    start(&sender, 0, 128000);

    double gbps = reply_after(&sender, RTT_NS, 1);

    sender.hops[0].queue_bytes = 0;
    CHECK_GBPS(reply_after(&sender, 350000000, 1), gbps);
}
