/* Frames of one cell are queued on held port 1, so that each meets a depth that is known. */
#include <math.h>

#include "test/pipeline/rig/outcome.h"

static struct ramp_params ramp(unsigned min_cells, unsigned max_cells, unsigned percent)
{
    return (struct ramp_params){min_cells * CELL, max_cells * CELL, percent * 10000, true};
}

static struct switch_params *marking(struct ramp_params ecn)
{
    struct switch_params *params = params_router(2);

    params->global.latency_ps = 0; /* so that a frame counts from its arrival */
    params->ports[1].queues[3].ecn = ecn;
    return params;
}

static struct rig *pass_through_queue(struct switch_params *params, struct frame frame,
                                      unsigned count)
{
    struct rig *rig = rig_start(params);

    rig_block(rig, 1, 0);
    rig_receive_train(rig, 0, frame, count);
    rig_unblock(rig, 1);
    rig_drain(rig);
    return rig;
}

#define CAPABLE FRAME(.to = 1, .dscp = 26, .ecn = ECT_0)

static unsigned marks_between(const struct rig *rig, unsigned first, unsigned end)
{
    unsigned marks = 0;

    REQUIRE(end <= rig->driver.sent_count);
    for (unsigned i = first; i < end; i++)
        marks += sent_ecn(&rig->driver.sent[i]) == ECN_CE;
    return marks;
}

TEST(a_step_marks_exactly_the_frames_that_see_more_than_it)
{
    for (uint8_t at_enqueue = 0; at_enqueue <= 1; at_enqueue++) {
        struct switch_params *params = marking(ramp(10, 10, 100));

        params->ports[1].queues[3].ecn_at_enqueue = at_enqueue;

        struct rig *rig = pass_through_queue(params, CAPABLE, 30);

        for (unsigned i = 0; i < 30; i++)
            CHECK_EQUAL(marks_between(rig, i, i + 1), (at_enqueue ? i : 29 - i) > 10);
        CHECK_EQUAL(rig_look_at_port(rig, 1)->counters.ecn_marked, 19);
        CHECK_EQUAL(rig_look_at_port(rig, 1)->queues[3].counters.ecn_marked, 19);
        rig_finish(rig);
    }
}

TEST(a_queue_far_past_its_ramp_marks_until_it_is_back_at_it)
{
    struct rig *rig = rig_start(marking(ramp(100, 100, 100)));

    rig_block(rig, 1, 0);
    rig_receive_train(rig, 0, FRAME(.to = 1, .dscp = 26, .ecn = ECT_0, .length = 9000), 300);
    rig_receive_train(rig, 0, FRAME(.to = 1, .dscp = 26), 50);
    rig_receive_train(rig, 0, CAPABLE, 4000);
    rig_unblock(rig, 1);
    rig_wait(rig, PS_PER_MS);
    CHECK_EQUAL(marks_between(rig, 0, 300), 300);
    CHECK_EQUAL(marks_between(rig, 300, 350), 0);
    CHECK_EQUAL(marks_between(rig, 350, 4350 - 101), 4000 - 101);
    CHECK_EQUAL(marks_between(rig, 4350 - 101, 4350), 0);
    CHECK_EQUAL(rig_look_at_port(rig, 1)->counters.ecn_marked, 4300 - 101);
    CHECK_EQUAL(rig_look_at_port(rig, 1)->queues[3].counters.ecn_marked, 4300 - 101);
    rig_finish(rig);
}

/* Each frame keeps its 250 cells, which now count as a megabyte. Only the last leaves none. */
TEST(frames_queued_under_a_smaller_cell_are_marked_by_the_cells_that_they_hold)
{
    struct switch_params *params = marking(ramp(100, 100, 100));

    params->global.cell_bytes = MIN_CELL_BYTES;

    struct rig *rig = rig_start(params);

    rig_block(rig, 1, 0);
    rig_receive_train(rig, 0, FRAME(.to = 1, .dscp = 26, .ecn = ECT_0, .length = 8000), 50);
    params = params_copy(rig->params);
    params->global.cell_bytes = MAX_CELL_BYTES;
    rig_commit(rig, params);
    rig_unblock(rig, 1);
    rig_wait(rig, PS_PER_MS);
    CHECK_EQUAL(marks_between(rig, 0, 49), 49);
    CHECK_EQUAL(marks_between(rig, 49, 50), 0);
    rig_finish(rig);
}

TEST(a_threshold_between_two_cells_is_compared_in_bytes)
{
    struct rig *rig = pass_through_queue(
        marking((struct ramp_params){10 * CELL - 1, 10 * CELL - 1, 0, true}), CAPABLE, 30);

    CHECK_EQUAL(marks_between(rig, 0, 30), 20);
    rig_finish(rig);
}

TEST(marks_rise_in_a_line_to_the_probability_and_then_to_all)
{
    enum {
        MIN = 1000,
        QUARTER = 4000,
        MAX = MIN + 4 * QUARTER,
        COUNT = MAX + 500
    };
    struct rig *rig = pass_through_queue(marking(ramp(MIN, MAX, 40)), CAPABLE, COUNT);

    CHECK_EQUAL(marks_between(rig, COUNT - 1 - MIN, COUNT), 0);
    CHECK_EQUAL(marks_between(rig, 0, COUNT - 1 - MAX), COUNT - 1 - MAX);
    for (unsigned quarter = 0; quarter < 4; quarter++) {
        unsigned end = COUNT - 1 - MIN - quarter * QUARTER;
        double expected = QUARTER * 0.4 * (quarter + 0.5) / 4;

        CHECK_NEAR(marks_between(rig, end - QUARTER, end), expected, 4 * sqrt(expected));
    }
    rig_finish(rig);
}

TEST(the_seed_decides_which_frames_are_marked)
{
    uint64_t patterns[3] = {0};

    for (unsigned run = 0; run < 3; run++) {
        struct switch_params *params = marking(ramp(0, 64, 100));

        params->global.seed = run / 2;

        struct rig *rig = pass_through_queue(params, CAPABLE, 64);

        for (unsigned i = 0; i < 64; i++)
            patterns[run] |= (uint64_t)marks_between(rig, i, i + 1) << i;
        rig_finish(rig);
    }
    CHECK(patterns[0] == patterns[1] && patterns[1] != patterns[2]);
}

TEST(a_mark_changes_two_bits_and_the_checksum_of_capable_packets_only)
{
    for (int ipv6 = 0; ipv6 <= 1; ipv6++)
        for (uint8_t ecn = NOT_ECT; ecn <= ECN_CE; ecn++) {
            struct frame_spec spec = {.to = 1, .dscp = 31, .ecn = ecn, .ipv6 = ipv6, .id = 0xffff};
            struct rig *rig = pass_through_queue(marking(ramp(0, 0, 100)), frame_build(spec), 2);

            spec.forwarded = true;
            CHECK_BYTES(sent_on(rig, 1, 1), frame_build(spec));
            spec.ecn = ecn == NOT_ECT ? NOT_ECT : ECN_CE;
            CHECK_BYTES(sent_on(rig, 1, 0), frame_build(spec));
            rig_finish(rig);
        }
}

TEST(every_checksum_survives_a_mark)
{
    struct rig *rig = rig_start(marking(ramp(0, 0, 100)));

    rig_block(rig, 1, 0);
    for (unsigned id = 0; id <= UINT16_MAX + 1; id++)
        rig_receive(rig, 0, FRAME(.to = 1, .dscp = 26, .ecn = 1 + id % 2, .id = (uint16_t)id));
    rig_unblock(rig, 1);
    rig_drain(rig);
    REQUIRE(rig->driver.sent_count == UINT16_MAX + 2);
    for (unsigned id = 0; id <= UINT16_MAX; id++)
        REQUIRE(CHECK_BYTES(&rig->driver.sent[id], FRAME(.to = 1, .dscp = 26, .ecn = ECN_CE,
                                                         .id = (uint16_t)id, .forwarded = true)));
    rig_finish(rig);
}

TEST(a_bridge_marks_behind_a_tag_and_only_the_copy_that_queued)
{
    struct switch_params *params = params_bridge(3);

    for (uint16_t port = 1; port <= 2; port++) {
        params->ports[port].queues[0].ecn = ramp(0, 0, 100);
        params->ports[port].untagged_vlan = 0;
        params_tag_vlan(params, port, 1);
    }
    params->global.latency_ps = 0;

    struct rig *rig =
        pass_through_queue(params, FRAME(.to = 1, .bridged = true, .ecn = ECT_1, .length = 60), 2);

    CHECK_BYTES(sent_on(rig, 1, 0),
                FRAME(.to = 1, .bridged = true, .ecn = ECN_CE, .length = 64, .tags = {C_TAG(1)}));
    CHECK_BYTES(sent_on(rig, 2, 0),
                FRAME(.to = 1, .bridged = true, .ecn = ECT_1, .length = 64, .tags = {C_TAG(1)}));
    rig_finish(rig);
}

TEST(a_bridge_marks_nothing_that_is_not_ip)
{
    struct switch_params *params = params_bridge(2);
    struct frame frame = FRAME(.to = 1, .bridged = true, .ecn = ECT_0, .ethertype = 0x88b5);

    params->ports[1].queues[0].ecn = ramp(0, 0, 100);

    struct rig *rig = pass_through_queue(params, frame, 2);

    CHECK_BYTES(sent_on(rig, 1, 0), frame);
    rig_finish(rig);
}

TEST(another_queue_of_the_port_causes_no_marks)
{
    struct rig *rig = rig_start(marking(ramp(10, 10, 100)));

    rig_block(rig, 1, 0);
    rig_receive_train(rig, 0, FRAME(.to = 1, .ecn = ECT_0), 100);
    rig_receive_train(rig, 0, CAPABLE, 10);
    rig_unblock(rig, 1);
    rig_drain(rig);
    CHECK_EQUAL(marks_between(rig, 0, 110), 0);
    rig_finish(rig);
}

static unsigned kept_by_wred(bool with_ecn, bool lossless, uint8_t ecn)
{
    struct switch_params *params = marking(with_ecn ? ramp(10, 10, 100) : (struct ramp_params){0});

    params->ports[1].queues[3].wred = ramp(10, 10, 100);
    if (lossless)
        params_make_lossless(params, 3, ALPHA(0));

    struct rig *rig = pass_through_queue(params, FRAME(.to = 1, .dscp = 26, .ecn = ecn), 30);
    unsigned kept = sent_count(rig, 1);

    CHECK_EQUAL(dropped_count(rig, DROP_EARLY_DROP), 30 - kept);
    CHECK_EQUAL(rig_look_at_port(rig, 1)->queues[3].counters.wred_dropped, 30 - kept);
    rig_require_empty(rig);
    rig_finish(rig);
    return kept;
}

TEST(wred_spares_lossless_frames_and_those_that_can_be_marked)
{
    CHECK_EQUAL(kept_by_wred(false, false, NOT_ECT), 11);
    CHECK_EQUAL(kept_by_wred(false, false, ECT_0), 11);
    CHECK_EQUAL(kept_by_wred(true, false, NOT_ECT), 11);
    CHECK_EQUAL(kept_by_wred(true, false, ECT_0), 30);
    CHECK_EQUAL(kept_by_wred(true, false, ECN_CE), 30);
    CHECK_EQUAL(kept_by_wred(false, true, NOT_ECT), 30);
}

/* With a chance of depth / N, n arrivals leave N (1 - e^(-n / N)) in the queue. */
TEST(wred_drops_along_its_ramp)
{
    struct switch_params *params = params_router(2);

    params->ports[1].queues[3].wred = ramp(0, 10000, 100);

    struct rig *rig = pass_through_queue(params, CAPABLE, 10000);

    CHECK_NEAR(sent_count(rig, 1), 10000 * (1 - exp(-1)), 130);
    rig_finish(rig);
}

/* At 100G, 600 ns hold 89 of these frames, and none of them ever waits. */
TEST(frames_that_are_crossing_the_switch_are_no_congestion)
{
    for (unsigned rule = 0; rule < 3; rule++) {
        struct switch_params *params =
            marking(rule < 2 ? ramp(2, 2, 100) : (struct ramp_params){0});

        params->global.latency_ps = LATENCY_PS;
        params->ports[1].queues[3].ecn_at_enqueue = rule == 1;
        params->ports[1].queues[3].wred = rule == 2 ? ramp(2, 2, 100) : (struct ramp_params){0};

        struct rig *rig = rig_start(params);

        rig_receive_train(rig, 0, CAPABLE, 500);
        rig_drain(rig);
        CHECK(rig_look_at_port(rig, 1)->queues[3].quota.peak[CELLS] > 10);
        CHECK_EQUAL(marks_between(rig, 0, 500), 0);
        rig_finish(rig);
    }
}
