/* Queues of port 1 are loaded while it is held, and then released together. */
#include "test/pipeline/rig/outcome.h"

static struct rig *start_blocked(struct switch_params *params)
{
    struct rig *rig = rig_start(params);

    rig_block(rig, 1, 0);
    return rig;
}

static void load(struct rig *rig, uint8_t queue, uint32_t length, unsigned count)
{
    rig_receive_train(rig, 0, FRAME(.to = 1, .dscp = 8 * queue, .length = length), count);
}

static void release(struct rig *rig, uint64_t for_bytes)
{
    rig_wait(rig, SETTLE_PS);
    driver_forget(&rig->driver);
    rig_unblock(rig, 1);
    rig_wait(rig, for_bytes * PS_PER_BYTE_AT_100G);
}

static double bytes_sent(const struct rig *rig, unsigned queue)
{
    double bytes = 0;

    for (size_t i = 0; i < rig->driver.sent_count; i++)
        if (rig->driver.sent[i].port == 1 && sent_dscp(&rig->driver.sent[i]) / 8 == queue)
            bytes += rig->driver.sent[i].length;
    return bytes;
}

TEST(strict_queues_go_first_and_the_higher_number_before_the_lower)
{
    struct switch_params *params = params_router(2);

    params->ports[1].queues[0].strict = params->ports[1].queues[4].strict = true;
    params->ports[1].queues[7].weight = MAX_QUEUE_WEIGHT;

    struct rig *rig = start_blocked(params);
    const unsigned order[] = {4, 0, 7};

    load(rig, 7, 100, 50);
    load(rig, 0, 9000, 50);
    load(rig, 4, 9000, 50);
    release(rig, 1000000);
    for (unsigned i = 0; i < 150; i++)
        CHECK_EQUAL(sent_dscp(sent_on(rig, 1, i)) / 8, order[i / 50]);
    CHECK_EQUAL(rig_look_at_port(rig, 1)->queues[4].counters.tx_bytes, 50 * 9000);
    rig_finish(rig);
}

TEST(a_strict_frame_waits_only_for_the_frame_on_the_wire)
{
    struct switch_params *params = params_router(2);

    params->ports[1].queues[6].strict = true;

    struct rig *rig = start_blocked(params);

    load(rig, 0, 9000, 20);
    release(rig, 5 * UINT64_C(9024));
    load(rig, 6, 74, 1);
    rig_drain(rig);
    CHECK_EQUAL(sent_on(rig, 1, 6)->length, 74);
    rig_finish(rig);
}

TEST(a_strict_frame_that_is_not_ready_yet_leaves_the_wire_to_others)
{
    struct switch_params *params = params_router(3);

    params->ports[1].queues[6].strict = true;
    params->ports[2].speed_bps = GBPS;

    struct rig *rig = rig_start(params);

    rig_receive(rig, 2, FRAME(.from = 2, .to = 1, .dscp = 48, .length = 9000));
    rig_offer(rig, 0, FRAME(.to = 1));
    CHECK_EQUAL(sent_on(rig, 1, 0)->time_ps, LATENCY_PS);
    rig_finish(rig);
}

TEST(weights_share_bytes_whatever_the_frame_sizes)
{
    const uint16_t weights[QUEUE_COUNT] = {1, 1, 2, 3, 5, 8, 13, 17};
    const uint32_t lengths[QUEUE_COUNT] = {9000, 60, 4154, 61, 1500, 200, 9230, 333};
    struct switch_params *params = params_router(2);

    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        params->ports[1].queues[queue].weight = weights[queue];

    struct rig *rig = start_blocked(params);
    double total = 0;

    for (uint8_t queue = 0; queue < QUEUE_COUNT; queue++)
        load(rig, queue, lengths[queue], 150000 * weights[queue] / lengths[queue]);
    release(rig, 5000000);
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        total += bytes_sent(rig, queue);
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        CHECK_NEAR(bytes_sent(rig, queue), total * weights[queue] / 50, 2 * 9230);
    rig_finish(rig);
}

TEST(the_most_unequal_weights_starve_nobody)
{
    struct switch_params *params = params_router(2);

    params->ports[1].queues[1].weight = MAX_QUEUE_WEIGHT;

    struct rig *rig = start_blocked(params);

    load(rig, 0, 100, 500);
    load(rig, 1, 9000, 2000);
    release(rig, 1900 * UINT64_C(9024));
    CHECK_NEAR(bytes_sent(rig, 0), bytes_sent(rig, 1) / MAX_QUEUE_WEIGHT, 2000);
    rig_finish(rig);
}

static void check_all_end_together(struct rig *rig, uint16_t lossy_weight, uint16_t lossless_weight)
{
    struct switch_params *params = params_copy(rig->params);
    size_t last[7] = {0};

    for (unsigned queue = 0; queue < 7; queue++)
        params->ports[1].queues[queue].weight =
            queue == 3 || queue == 4 ? lossless_weight : lossy_weight;
    rig_commit(rig, params);
    rig_block(rig, 1, 0);
    for (uint8_t queue = 0; queue < 7; queue++)
        load(rig, queue, 1500, 10U * rig->params->ports[1].queues[queue].weight);
    release(rig, 2000000);
    for (size_t i = 0; i < rig->driver.sent_count; i++)
        last[sent_dscp(&rig->driver.sent[i]) / 8] = i;
    for (unsigned queue = 0; queue < 7; queue++)
        CHECK_NEAR(last[queue], 999, 80);
}

TEST(queues_loaded_in_proportion_to_their_weights_end_together_also_after_a_change)
{
    struct rig *rig = rig_start(params_router(2));

    check_all_end_together(rig, 14, 15);
    check_all_end_together(rig, 8, 30);
    rig_finish(rig);
}

static void check_even_for_a_while(struct rig *rig, unsigned queue, unsigned other)
{
    driver_forget(&rig->driver);
    rig_wait(rig, PS_PER_BYTE_AT_100G * 200 * 1024);
    CHECK_NEAR(bytes_sent(rig, queue), 100000, 10000);
    CHECK_NEAR(bytes_sent(rig, other), 100000, 10000);
}

TEST(a_queue_that_was_idle_has_saved_up_nothing)
{
    struct switch_params *params = params_router(2);

    params->ports[0].speed_bps = MAX_SPEED_BPS;

    struct rig *rig = start_blocked(params);

    load(rig, 0, 1000, 3000);
    release(rig, 2000000);
    load(rig, 1, 1000, 300);
    rig_wait(rig, LATENCY_PS);
    check_even_for_a_while(rig, 0, 1);
    rig_finish(rig);
}

TEST(a_queue_that_was_paused_has_saved_up_nothing)
{
    struct rig *rig = start_blocked(params_lossless_router(2, ALPHA(0)));

    load(rig, 0, 1000, 3000);
    load(rig, LOSSLESS, 1000, 3000);
    rig_receive(rig, 1, frame_pfc(1 << LOSSLESS, 0xffff));
    release(rig, 2000000);
    CHECK_EQUAL(bytes_sent(rig, LOSSLESS), 0);
    rig_receive(rig, 1, frame_pfc(1 << LOSSLESS, 0));
    check_even_for_a_while(rig, 0, LOSSLESS);
    rig_finish(rig);
}

/* It holds one frame at a time, so it is empty whenever it has just been served. */
TEST(a_queue_gains_nothing_by_running_empty)
{
    struct switch_params *params = params_router(3);

    params->global.latency_ps = 0;
    params->ports[1].queues[0].weight = 3;
    params->ports[1].queues[1].quota = LIMIT_CELLS(47);
    params->ports[2].speed_bps = 800 * GBPS;

    struct rig *rig = start_blocked(params);

    load(rig, 0, 500, 10000);
    release(rig, 0);
    rig_receive_train(rig, 2, FRAME(.from = 2, .to = 1, .dscp = 8, .length = 9000), 4000);
    CHECK_NEAR(bytes_sent(rig, 1), bytes_sent(rig, 0) / 3, 2 * 9000);
    rig_finish(rig);
}

TEST(new_weights_apply_at_once_to_frames_already_queued)
{
    struct switch_params *params = params_router(2);

    params->ports[1].queues[1].weight = 9;

    struct rig *rig = start_blocked(params);

    load(rig, 0, 1000, 3000);
    load(rig, 1, 1000, 3000);
    release(rig, 1000 * UINT64_C(1024));
    CHECK_NEAR(bytes_sent(rig, 1), 900000, 10000);
    params = params_copy(rig->params);
    params->ports[1].queues[1].weight = 1;
    rig_commit(rig, params);
    check_even_for_a_while(rig, 0, 1);
    rig_finish(rig);
}
