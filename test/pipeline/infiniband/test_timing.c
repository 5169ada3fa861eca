#include "test/pipeline/infiniband/links.h"

#define SDR (8 * GBPS)
#define FDR UINT64_C(54545454545)
#define XDR (800 * GBPS)

static struct rig *start(uint64_t in_bps, uint64_t out_bps, bool cut_through)
{
    struct switch_params *params = params_infiniband(3);

    params_set_lanes(params, 0, LANES, 100000);
    params->ports[0].speed_bps = in_bps;
    params->ports[1].speed_bps = out_bps;

    struct rig *rig = rig_start_with(
        params, (struct rig_options){.cut_through = cut_through, .sound_links = true});

    rig_advance(rig, PS_PER_S);
    return rig;
}

static uint64_t delay_ps(uint64_t in_bps, uint64_t out_bps, bool cut_through, uint32_t length)
{
    struct rig *rig = start(in_bps, out_bps, cut_through);

    rig_receive(rig, 0, PACKET(.to = 1, .length = length));
    rig_drain(rig);

    uint64_t departure_ps = data_on(rig, 1, 0)->time_ps;

    rig_finish(rig);
    return departure_ps - PS_PER_S;
}

TEST(a_packet_cuts_through_to_an_equal_or_slower_port_after_the_latency)
{
    CHECK_EQUAL(delay_ps(100 * GBPS, 100 * GBPS, true, FULL_BYTES), HOP_PS);
    CHECK_EQUAL(delay_ps(FDR, FDR, true, 1002), HOP_PS);
    CHECK_EQUAL(delay_ps(XDR, SDR, true, FULL_BYTES), HOP_PS);
}

TEST(a_packet_leaves_a_faster_port_just_late_enough_not_to_run_dry)
{
    CHECK_EQUAL(delay_ps(SDR, XDR, true, FULL_BYTES), HOP_PS + FULL_BYTES * (1000 - 10));
    CHECK_EQUAL(delay_ps(SDR, XDR, true, 26), HOP_PS + 26 * (1000 - 10));
    CHECK_NEAR(delay_ps(FDR, XDR, true, FULL_BYTES), HOP_PS + FULL_BYTES * (8e12 / FDR - 10), 2);
}

TEST(a_stored_packet_leaves_the_latency_after_its_last_bit)
{
    CHECK_EQUAL(delay_ps(SDR, XDR, false, FULL_BYTES), HOP_PS);
    CHECK_EQUAL(delay_ps(XDR, SDR, false, FULL_BYTES), HOP_PS);
}

TEST(a_packet_still_arriving_from_a_slow_port_holds_up_no_other)
{
    struct rig *rig = start(SDR, 100 * GBPS, true);

    rig_receive(rig, 0, PACKET(.to = 1, .length = FULL_BYTES));
    rig_wait(rig, PS_PER_US);
    rig_receive(rig, 2, PACKET(.from = 2, .to = 1));
    rig_drain(rig);
    CHECK_EQUAL(data_on(rig, 1, 0)->time_ps, PS_PER_S + PS_PER_US + HOP_PS);
    CHECK_EQUAL(data_on(rig, 1, 1)->time_ps, PS_PER_S + HOP_PS + FULL_BYTES * (1000 - 80));
    finish_empty(rig);
}

TEST(packets_follow_each_other_with_no_gap_and_no_drift_at_any_rate)
{
    const uint64_t speeds_bps[] = {1009, 2 * GBPS, SDR, 32 * GBPS, FDR, 400 * GBPS, XDR};

    for (size_t i = 0; i < sizeof(speeds_bps) / sizeof(speeds_bps[0]); i++) {
        struct rig *rig = start(MAX_SPEED_BPS, speeds_bps[i], true);
        uint64_t wire_bytes = 0;
        unsigned packets = 0;

        for (unsigned n = 0; n < 3000; n++)
            rig_receive(rig, 0, PACKET(.to = 1, ON_LANE(n % LANES), .length = 26 + n % 97 * 4));
        rig_drain(rig);
        for (size_t n = 0; n < rig->driver.sent_count; n++) {
            const struct sent_frame *sent = &rig->driver.sent[n];

            if (sent->port != 1 || sent->time_ps < PS_PER_S + HOP_PS)
                continue;
            REQUIRE(sent->time_ps - PS_PER_S - HOP_PS - bytes_time_ps(wire_bytes, speeds_bps[i]) <=
                    1);
            wire_bytes += sent->length;
            packets += !is_update(sent);
        }
        CHECK_EQUAL(packets, 3000);
        rig_finish(rig);
    }
}

TEST(blocks_are_held_from_the_first_bit_in_to_the_last_bit_out)
{
    struct rig *rig = start(100 * GBPS, SDR, true);
    uint64_t freed_ps = PS_PER_S + HOP_PS + FULL_BYTES * 1000;

    rig_receive(rig, 0, PACKET(.to = 1, .lane = 2, .level = 1, .length = FULL_BYTES));
    CHECK_EQUAL(look_at_lane(rig, 0, 2)->used_blocks, 65);
    CHECK_EQUAL(look_at_lane(rig, 1, 1)->queued_blocks, 65);
    rig_advance(rig, freed_ps - 1);
    CHECK_EQUAL(look_at_lane(rig, 0, 2)->used_blocks, 65);
    rig_advance(rig, freed_ps);
    CHECK_EQUAL(look_at_lane(rig, 0, 2)->used_blocks, 0);
    CHECK_EQUAL(look_at_lane(rig, 0, 2)->peak_used_blocks, 65);
    finish_empty(rig);
}

TEST(a_full_device_holds_packets_and_their_blocks_until_it_has_room)
{
    struct rig *rig = start_sound(params_infiniband(2));

    rig->driver.full[1] = true;
    CHECK_TEXT(fate_of(rig, 0, PACKET(.to = 1)), "1");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.to = 1)), "");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.to = 1, .lane = 15)), "");
    CHECK_TEXT(fate_of(rig, 1, PACKET(.from = 1, .to = 0)), "0");
    CHECK_EQUAL(sent_count(rig, 1), 0);
    CHECK_EQUAL(look_at_lane(rig, 0, 0)->used_blocks, 1);

    uint64_t unblocked_ps = rig->now_ps;

    rig_unblock(rig, 1);
    rig_wait(rig, SETTLE_PS);
    CHECK_TEXT(lane_order(rig, 1, 2), "f0");
    CHECK_EQUAL(data_on(rig, 1, 0)->time_ps, unblocked_ps);
    CHECK_EQUAL(last_update(rig, 1, 0).fccl, BUFFER_BLOCKS + 1);
    finish_empty(rig);
}
