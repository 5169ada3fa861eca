#include "test/pipeline/infiniband/links.h"

enum {
    IN,
    OUT,
    PORT_COUNT
};

static struct switch_params *marking_at(uint8_t threshold)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params_set_lanes(params, IN, LANES, 100000);
    params->global.infiniband.fecn_threshold = threshold;
    return params;
}

static unsigned marked_count(const struct rig *rig)
{
    unsigned count = 0;

    for (size_t i = 0; i < rig->driver.sent_count; i++)
        count += !is_update(&rig->driver.sent[i]) && sent_fecn(&rig->driver.sent[i]);
    return count;
}

static unsigned marks_in_burst(struct switch_params *params, struct frame frame, unsigned count)
{
    struct rig *rig = start_sound(params);

    receive_many(rig, IN, frame, count);
    rig_drain(rig);

    unsigned marks = marked_count(rig);

    CHECK_EQUAL(look_at_lane(rig, OUT, sent_lane(data_on(rig, OUT, 0)))->counters.fecn_marked,
                marks);
    CHECK_EQUAL(rig_look_at_port(rig, OUT)->counters.ecn_marked, marks);
    finish_empty(rig);
    return marks;
}

TEST(a_packet_is_marked_if_what_waits_behind_it_is_past_the_threshold)
{
    CHECK_EQUAL(marks_in_burst(marking_at(0), PACKET(.to = OUT), 1200), 0);
    for (uint8_t threshold = 1; threshold <= 15; threshold++)
        CHECK_EQUAL(marks_in_burst(marking_at(threshold), PACKET(.to = OUT), 1200),
                    1199 - (16 - threshold) * BUFFER_BLOCKS / 16);
}

TEST(a_mark_changes_one_bit_and_the_vcrc)
{
    for (int global = 0; global <= 1; global++) {
        struct rig *rig = start_sound(marking_at(15));
        uint32_t at = global ? 52 : 12;
        struct frame with_becn = sealed_with_byte(
            PACKET(.to = OUT, .level = 2, .global = global, .length = 1026), at, 0x40);
        struct frame relayed = relayed_with_byte(with_becn, 0, 0x20);

        rig->driver.segment_bytes = 205;
        receive_many(rig, IN, with_becn, 10);
        rig_drain(rig);
        CHECK_BYTES(data_on(rig, OUT, 0), relayed_with_byte(relayed, at, 0xc0));
        CHECK_BYTES(data_on(rig, OUT, 9), relayed);
        finish_empty(rig);
    }
}

TEST(small_raw_and_management_packets_are_not_marked)
{
    for (uint32_t length = 126; length <= 130; length += 4) {
        struct switch_params *params = marking_at(15);

        params->global.infiniband.fecn_min_packet_bytes = 130;
        CHECK_EQUAL(marks_in_burst(params, PACKET(.to = OUT, .length = length), 100) > 0,
                    length == 130);
    }

    struct switch_params *params = marking_at(15);

    params->ports[IN].link.management_packets = 200;
    CHECK_EQUAL(marks_in_burst(params, PACKET(.to = OUT, .lane = 15), 200), 0);

    struct rig *rig = start_sound(marking_at(15));

    receive_many(rig, IN, PACKET(.to = OUT, .raw = true), 200);
    rig_drain(rig);
    CHECK_BYTES(data_on(rig, OUT, 0), PACKET(.to = OUT, .raw = true));
    finish_empty(rig);
}

TEST(a_lane_is_not_marked_for_the_queue_of_another)
{
    struct rig *rig = start_sound(marking_at(15));

    receive_many(rig, IN, PACKET(.to = OUT), 1000);
    receive_many(rig, IN, PACKET(.to = OUT, ON_LANE(1)), 65);
    rig_drain(rig);
    CHECK_EQUAL(look_at_lane(rig, OUT, 0)->counters.fecn_marked, 999 - 64);
    CHECK_EQUAL(look_at_lane(rig, OUT, 1)->counters.fecn_marked, 0);
    finish_empty(rig);
}

TEST(the_marking_rate_is_the_mean_number_of_packets_between_marks)
{
    /* The standard deviations are 50 and 30. */
    const unsigned cases[][3] = {{1, 5000, 220}, {9, 1000, 130}};

    for (unsigned i = 0; i < 2; i++) {
        struct switch_params *params = marking_at(15);

        params->global.infiniband.fecn_gap_packets = (uint16_t)cases[i][0];
        CHECK_NEAR(marks_in_burst(params, PACKET(.to = OUT), 10000 + 65), cases[i][1], cases[i][2]);
    }
}

TEST(a_victim_marks_only_if_set_to_and_is_a_root_again_once_credit_flows)
{
    for (int marks_when_victim = 0; marks_when_victim <= 1; marks_when_victim++) {
        struct switch_params *params = marking_at(15);

        params_need_credit(params, OUT, 2048);
        params->ports[OUT].link.marks_when_victim = (uint8_t)marks_when_victim;

        struct rig *rig = start_sound(params);

        grant(rig, OUT, 0, 0);
        receive_many(rig, IN, PACKET(.to = OUT), 200);
        for (unsigned i = 0; i < 20; i++) {
            rig_wait(rig, PS_PER_US);
            grant(rig, OUT, 0, 10);
        }
        rig_wait(rig, SETTLE_PS);
        CHECK_EQUAL(marked_count(rig), marks_when_victim ? 199 - 64 : 0);
        driver_forget(&rig->driver);
        grant(rig, OUT, 0, 200);
        receive_many(rig, IN, PACKET(.to = OUT), 200);
        rig_drain(rig);
        CHECK_EQUAL(marked_count(rig), 199 - 64);
        finish_empty(rig);
    }
}

TEST(only_the_copy_for_the_congested_port_is_marked)
{
    for (uint16_t congested = 1; congested <= 2; congested++) {
        struct switch_params *params = params_infiniband(3);
        struct frame multicast = PACKET(.dlid = GROUP_LID);

        params->global.infiniband.fecn_threshold = 15;
        params_add_lid(params, GROUP_LID, PORT_BIT(1) | PORT_BIT(2));

        struct rig *rig = start_sound(params);

        rig_receive(rig, IN, multicast);
        receive_many(rig, IN, PACKET(.to = congested), 100);
        rig_drain(rig);
        CHECK_BYTES(data_on(rig, congested, 0), relayed_with_byte(multicast, 12, 0x80));
        CHECK_BYTES(data_on(rig, 3 - congested, 0), multicast);
        finish_empty(rig);
    }
}
