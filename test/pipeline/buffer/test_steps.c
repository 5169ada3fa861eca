/* Fills and drains a buffer behind stopped ports a frame at a time, as SONiC's QoS tests do. */
#include "test/pipeline/rig/outcome.h"

#define IN 0
#define SHARED_CELLS 30
#define HEADROOM_CELLS 20
#define XOFF_CELLS 5

static struct switch_params *lossless(void)
{
    struct switch_params *params = params_lossless_router(4, LIMIT_CELLS(SHARED_CELLS));

    params->ports[IN].groups[LOSSLESS].headroom_bytes = HEADROOM_CELLS * CELL;
    params->ports[IN].groups[LOSSLESS].xoff_threshold_bytes = XOFF_CELLS * CELL;
    return params;
}

static struct rig *start_stopped(struct switch_params *params)
{
    struct rig *rig = rig_start(params);

    for (uint16_t port = 1; port <= 3; port++)
        rig_block(rig, port, IN);
    pipeline_clear_watermarks(rig->pipeline);
    return rig;
}

static void add_cells(struct rig *rig, uint16_t port, uint8_t dscp, unsigned count)
{
    rig_receive_train(rig, IN, FRAME(.to = port, .dscp = dscp, .length = CELL), count);
    rig_wait(rig, SETTLE_PS);
}

static unsigned at_most(unsigned value, unsigned limit)
{
    return value < limit ? value : limit;
}

TEST(a_group_spread_over_three_ports_is_paused_until_it_is_back_within_its_share)
{
    struct rig *rig = start_stopped(lossless());

    add_cells(rig, 1, LOSSLESS_DSCP, 3);
    add_cells(rig, 2, LOSSLESS_DSCP, 4);
    add_cells(rig, 3, LOSSLESS_DSCP, SHARED_CELLS + XOFF_CELLS - 7);
    CHECK_EQUAL(sent_count(rig, IN), 0);
    add_cells(rig, 3, LOSSLESS_DSCP, 1);
    for (uint16_t port = 1; port <= 3; port++) {
        rig_unblock(rig, port);
        rig_wait(rig, PS_PER_MS);
        CHECK_EQUAL(sent_pause_quanta(last_sent_on(rig, IN), LOSSLESS), port == 1 ? 0xffff : 0);
    }
    CHECK_TEXT(drop_names(rig), "");
    rig_require_empty(rig);
    rig_finish(rig);
}

TEST(each_watermark_follows_the_fill_and_stops_at_its_limit)
{
    struct rig *rig = start_stopped(lossless());

    for (unsigned cells = 1; cells <= SHARED_CELLS + HEADROOM_CELLS + 3; cells++) {
        unsigned held = at_most(cells, SHARED_CELLS + HEADROOM_CELLS);
        unsigned shared = at_most(cells, SHARED_CELLS);

        add_cells(rig, 1, LOSSLESS_DSCP, 1);

        const struct snapshot *snapshot = rig_look(rig);

        CHECK_EQUAL(snapshot->ports[IN].groups[LOSSLESS].quota.peak[CELLS], held);
        CHECK_EQUAL(snapshot->ports[IN].groups[LOSSLESS].headroom_peak[CELLS], held - shared);
        CHECK_EQUAL(snapshot->ports[1].queues[LOSSLESS].quota.peak[CELLS], held);
        CHECK_EQUAL(snapshot->pools[INGRESS_POOL].peak[CELLS], shared);
        CHECK_EQUAL(snapshot->ports[IN].counters.rx_dropped, cells - held);
        CHECK_EQUAL(snapshot->ports[1].counters.tx_dropped, 0);
    }
    rig_finish(rig);
}

TEST(a_lossy_queue_drops_from_the_smaller_of_its_two_limits_and_pauses_nobody)
{
    for (unsigned egress_cells = 10; egress_cells <= 30; egress_cells += 20) {
        struct switch_params *params = lossless();

        params->ports[IN].groups[0].quota = LIMIT_CELLS(20);
        params->ports[1].queues[0].quota = LIMIT_CELLS(egress_cells);

        struct rig *rig = start_stopped(params);

        add_cells(rig, 1, 0, at_most(egress_cells, 20));
        CHECK_NOTHING_HAPPENED(rig);
        add_cells(rig, 1, 0, 1);
        CHECK_ONLY_DROPPED(rig, "tail_drop");
        rig_finish(rig);
    }
}

/* Port `SENDERS` is stopped. Each of the others has two lossless groups, just short of a pause. */
#define SENDERS 8
#define LONGEST_PAUSE_AT_400G_PS (65535 * 64 * PS_PER_BYTE_AT_100G / 4)

static void add_to_each_group(struct rig *rig, unsigned count)
{
    for (uint16_t port = 0; port < SENDERS; port++)
        for (uint8_t group = LOSSLESS; group <= LOSSLESS + 1; group++)
            rig_receive_train(rig, port,
                              FRAME(.from = port, .to = SENDERS, .dscp = 8 * group, .length = CELL),
                              count);
    rig_wait(rig, SETTLE_PS);
}

static struct rig *start_with_many_groups(void)
{
    struct switch_params *params = params_lossless_router(SENDERS + 1, LIMIT_CELLS(SHARED_CELLS));

    params_make_lossless(params, LOSSLESS + 1, LIMIT_CELLS(SHARED_CELLS));
    for (uint16_t port = 0; port < SENDERS; port++) {
        params->ports[port].speed_bps = 400 * GBPS;
        for (unsigned group = LOSSLESS; group <= LOSSLESS + 1; group++) {
            params->ports[port].groups[group].headroom_bytes = HEADROOM_CELLS * CELL;
            params->ports[port].groups[group].xoff_threshold_bytes = XOFF_CELLS * CELL;
        }
    }

    struct rig *rig = rig_start(params);

    rig_block(rig, SENDERS, IN);
    add_to_each_group(rig, SHARED_CELLS + XOFF_CELLS);
    CHECK_NOTHING_HAPPENED(rig);
    return rig;
}

TEST(many_paused_groups_lose_nothing_until_all_of_their_headroom_is_used)
{
    struct rig *rig = start_with_many_groups();

    add_to_each_group(rig, HEADROOM_CELLS - XOFF_CELLS);
    CHECK_EQUAL(sent_ports(rig), PORT_BIT(SENDERS) - 1);
    CHECK_TEXT(drop_names(rig), "");
    add_to_each_group(rig, 1);
    CHECK_EQUAL(dropped_count(rig, DROP_HEADROOM_OVERFLOW), 2 * SENDERS);
    for (uint16_t port = 0; port < SENDERS; port++)
        CHECK_EQUAL(rig_look_at_port(rig, port)->counters.rx_dropped, 2);
    rig_finish(rig);
}

static void check_held_until_now(const struct rig *rig, uint16_t port, unsigned priority)
{
    uint64_t last_ps = 0;

    for (unsigned index = 0; index < sent_count(rig, port); index++) {
        const struct sent_frame *sent = sent_on(rig, port, index);

        if (sent_pause_quanta(sent, priority) == NO_PAUSE)
            continue;
        CHECK_EQUAL(sent_pause_quanta(sent, priority), 0xffff);
        CHECK(!last_ps || sent->time_ps - last_ps < LONGEST_PAUSE_AT_400G_PS);
        last_ps = sent->time_ps;
    }
    CHECK(rig->now_ps - last_ps < LONGEST_PAUSE_AT_400G_PS);
}

TEST(eight_ports_at_400g_are_held_without_a_gap)
{
    struct rig *rig = start_with_many_groups();

    add_to_each_group(rig, 1);
    rig_wait(rig, PS_PER_MS);
    for (uint16_t port = 0; port < SENDERS; port++)
        for (unsigned priority = LOSSLESS; priority <= LOSSLESS + 1; priority++)
            check_held_until_now(rig, port, priority);
    rig_finish(rig);
}
