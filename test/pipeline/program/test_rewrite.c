/* A frame that a program has changed meets the buffer, the marker and the wire as what it now is.
 */
#include "test/pipeline/program/bench.h"
#include "test/pipeline/rig/seeds.h"

#define KEEP .priority = PROGRAM_KEEP_PRIORITY

static struct bench *rewriting(struct switch_params *params, const uint8_t *head,
                               uint32_t head_bytes, uint32_t cut_bytes)
{
    struct bench *bench = bench_start(params, 1);

    bench_load(bench, as_wanted, false, NULL);
    bench->wanted =
        (struct program_decision){.port = 1, KEEP, .rewrite = {head, head_bytes, cut_bytes}};
    return bench;
}

static void splices_exactly(struct random *random)
{
    uint8_t head[MAX_PROGRAM_HEAD_BYTES];
    struct frame frame =
        FRAME(.length = random_between(random, 60, one_in(random, 2) ? 200 : 6000));
    uint32_t most_cut = one_in(random, 4) || frame.length < 100 ? frame.length : 100;
    uint32_t cut = random_between(random, 0, most_cut);
    uint32_t head_bytes = one_in(random, 4) && cut >= 14 && cut <= sizeof(head)
                              ? cut
                              : random_between(random, 14, one_in(random, 4) ? sizeof(head) : 120);
    struct switch_params *params = params_router(2);
    bool is_refused = one_in(random, 2);

    for (uint32_t at = 0; at < head_bytes; at++)
        head[at] = (uint8_t)random_next(random);
    params->ports[1].enabled = !is_refused;

    struct bench *bench = rewriting(params, head, head_bytes, cut);
    uint32_t snap = one_in(random, 3) ? random_between(random, 14, frame.length) : frame.length;

    bench->driver.segment_bytes = (uint32_t)ONE_OF(random, 0, 64, 300, 2048);
    bench->driver.snap_bytes = snap;

    const struct logged *logged = bench_offer(bench, 0, frame);

    CHECK_TEXT(logged->reason, is_refused ? "port_down" : "");
    CHECK(logged_is(logged, is_refused ? frame : frame_spliced(frame, cut, head, head_bytes)));
    CHECK_EQUAL(logged->stored_bytes,
                is_refused ? snap : head_bytes + (snap > cut ? snap - cut : 0));
    bench_finish(bench);
}

TEST(any_rewrite_of_any_packet_is_sent_exactly_or_dropped_as_received)
{
    for_each_seed(600, splices_exactly);
}

TEST(the_mtu_and_the_cells_are_those_of_the_new_frame)
{
    struct frame tagged = FRAME(.tags = {C_TAG(5), C_TAG(6)});
    struct switch_params *params = params_router(2);

    params->ports[1].mtu_bytes = 2 * CELL - 14;

    /* Two tags are free, and 8 other bytes are not. */
    struct bench *bench = rewriting(params, tagged.bytes, 22, 14);
    struct frame full = FRAME(.length = 2 * CELL);

    bench_receive(bench, 0, full);
    CHECK_EQUAL(bench_look(bench)->ports[1].queues[0].quota.used[CELLS], 3);
    bench_wait(bench, SETTLE_PS);
    CHECK_EQUAL(bench_look(bench)->ports[1].counters.tx_bytes, 2 * CELL + 8);
    CHECK_EQUAL(bench_look(bench)->ports[0].counters.rx_bytes, 2 * CELL);
    bench->wanted.rewrite.head = full.bytes;
    CHECK_TEXT(bench_offer(bench, 0, full)->reason, "exceeds_l2_mtu");
    bench_finish(bench);
}

/* Of the third of three frames, which finds the second in its queue. */
static const struct logged *congested(struct bench *bench, struct frame frame)
{
    bench_forget(bench);
    for (unsigned i = 0; i < 3; i++)
        bench_receive(bench, 0, frame);
    bench_wait(bench, SETTLE_PS);
    REQUIRE(bench->log_count == 3);
    return &bench->log[2];
}

TEST(the_mark_goes_into_the_header_that_was_emitted_and_into_nothing_else)
{
    struct switch_params *params = params_router(2);

    params->global.latency_ps = 0;
    params->ports[1].queues[0].ecn = (struct ramp_params){0, 0, 1000000, true};
    params->ports[1].queues[0].ecn_at_enqueue = true;

    struct frame label = FRAME(.ethertype = 0x88b5, .ecn = ECT_0, .length = 100);

    for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
        struct frame_spec spec = {.ipv6 = ipv6, .tags = {C_TAG(5)}, .ecn = ECT_0, .length = 104};
        struct frame capable = frame_build(spec);
        struct bench *bench = rewriting(params_copy(params), capable.bytes, 104, 100);

        spec.ecn = ECN_CE;
        CHECK(logged_is(congested(bench, label), frame_build(spec)));
        bench->wanted.rewrite = (struct program_rewrite){label.bytes, 100, 104};
        CHECK(logged_is(congested(bench, capable), label));
        bench->wanted.rewrite = (struct program_rewrite){capable.bytes, 30, 104};
        CHECK(logged_is(congested(bench, capable), frame_cut(capable, 30)));
        CHECK_EQUAL(bench_look(bench)->ports[1].counters.ecn_marked, 1);
        bench_finish(bench);
    }
    switch_params_free(params);
}

TEST(cutting_through_waits_for_the_last_bit_of_the_frame_that_came_in)
{
    static const uint8_t head[500] = {0};

    for (uint32_t cut = 0; cut <= 1000; cut += 500) {
        struct switch_params *params = params_router(2);

        params->ports[0].speed_bps = 10 * GBPS;

        struct bench *bench = rewriting(params, head, 500, cut);

        CHECK_EQUAL(bench_offer(bench, 0, FRAME(.length = 1000))->time_ps,
                    frame_time_ps(1000, 10 * GBPS) - frame_time_ps(1500 - cut, 100 * GBPS) +
                        LATENCY_PS);
        bench_finish(bench);
    }
}

TEST(the_programs_class_decides_whether_a_full_buffer_pauses_or_drops)
{
    for (uint32_t priority = LOSSLESS - 1; priority <= LOSSLESS; priority++) {
        struct switch_params *params = params_lossless_router(2, LIMIT_CELLS(10));

        params->ports[1].speed_bps = GBPS;
        params->ports[1].queues[LOSSLESS - 1].quota = LIMIT_CELLS(10);

        struct bench *bench = rewriting(params, NULL, 0, 0);

        bench->wanted.priority = priority;
        for (unsigned i = 0; i < 300; i++)
            bench_receive(bench, 0, FRAME(.length = 100));
        bench_wait(bench, PS_PER_MS);

        const struct snapshot *snapshot = bench_look(bench);

        CHECK_EQUAL(snapshot->ports[0].priorities[LOSSLESS].counters.xoff_sent > 0,
                    priority == LOSSLESS);
        CHECK_EQUAL(snapshot->drops[DROP_TAIL_DROP], priority == LOSSLESS ? 0 : 290);
        CHECK_EQUAL(bench_count(bench, FATE_SENT, 1), priority == LOSSLESS ? 300 : 10);
        bench_finish(bench);
    }
}
