#include "test/pipeline/reduction/segments.h"

enum {
    PARENT = 3,
    STRANGER,
    SLOTS = 2,
};

#define FROM(port, ...) fate_of(rig, port, SEGMENT(__VA_ARGS__))
#define SENT(port) segment_of(data_on(rig, port, 0))

static void contribute_all(struct rig *rig, uint64_t sequence, uint32_t receiver)
{
    for (uint16_t child = 0; child < 3; child++)
        FROM(child, sequence, 10 + child, .receiver = receiver);
}

TEST(the_root_sends_every_child_the_sum_after_the_last_bit_of_the_last)
{
    struct rig *rig = start_aggregator(3, false, SLOTS);

    CHECK_TEXT(FROM(2, .value = 100), "");
    CHECK_TEXT(FROM(0, .value = -7), "");
    CHECK_EQUAL(rig_look(rig)->totals.queued, 2);
    CHECK_EQUAL(look_at_lane(rig, 0, LEVEL)->used_blocks, 0);

    uint64_t last_ps = rig->now_ps;

    CHECK_TEXT(FROM(1, .value = 2), "0 1 2");
    for (uint16_t child = 0; child < 3; child++) {
        const struct sent_frame *sent = data_on(rig, child, 0);

        CHECK_EQUAL(SENT(child).value, 95);
        CHECK_EQUAL(SENT(child).kind, SEGMENT_RESULT);
        CHECK_EQUAL(lrh_dlid(sent->bytes), LID_OF(child));
        CHECK_EQUAL(sent_lane(sent), LEVEL);
        CHECK_EQUAL(sent->time_ps, last_ps + WIRE_PS(46) + HOP_PS);
    }
    CHECK_EQUAL(rig_look(rig)->totals.consumed, 3);
    CHECK_EQUAL(aggregator_peak_open_slots(rig->pipeline, TREE), 1);
    finish_empty(rig);
}

/* 2^24 + 1 + 1 is 2^24 in float32, and 1 + 1 + 2^24 is not. */
TEST(the_order_of_arrival_does_not_change_a_sum_of_floats)
{
    static const uint16_t orders[][3] = {{0, 1, 2}, {1, 2, 0}, {2, 1, 0}, {2, 0, 1}};
    static const int32_t bits[] = {0x4b800000, 0x3f800000, 0x3f800000};
    struct rig *rig = start_aggregator(3, false, SLOTS);

    for (unsigned order = 0; order < 4; order++) {
        for (const uint16_t *child = orders[order]; child < orders[order] + 3; child++)
            FROM(*child, order, bits[*child], .datatype = DATATYPE_FLOAT32);
        CHECK_EQUAL(SENT(0).value, bits[0]);
    }
    finish_empty(rig);
}

TEST(a_switch_under_the_root_sends_its_sum_up_and_the_result_down)
{
    struct rig *rig = start_aggregator(3, true, SLOTS);

    contribute_all(rig, 0, 2);
    CHECK_EQUAL(data_ports(rig), PORT_BIT(PARENT));
    CHECK_EQUAL(SENT(PARENT).value, 33);
    CHECK_EQUAL(SENT(PARENT).kind, SEGMENT_CONTRIBUTION);
    CHECK_TEXT(FROM(PARENT, 0, 500, 2, .kind = SEGMENT_RESULT), "0 1 2");
    CHECK(SENT(0).is_empty && SENT(2).is_empty);
    CHECK_EQUAL(SENT(1).value, 500);
    finish_empty(rig);
}

TEST(a_repeat_is_answered_at_every_stage_and_never_added)
{
    struct rig *rig = start_aggregator(3, true, SLOTS);

    FROM(1, .value = 1);
    CHECK_TEXT(FROM(1, .value = 1), "reduction_repeat 1");
    CHECK_EQUAL(SENT(1).kind, SEGMENT_WAIT);
    FROM(0, .value = 20);
    FROM(2, .value = 300);
    CHECK_TEXT(FROM(1, .value = 1), "reduction_repeat");
    CHECK_TEXT(FROM(0, .value = 20), "reduction_repeat 3");
    CHECK_EQUAL(SENT(PARENT).value, 321);
    CHECK_TEXT(FROM(PARENT, .kind = SEGMENT_WAIT, .is_empty = true), "0 1 2");
    CHECK_TEXT(FROM(PARENT, .value = 4321, .kind = SEGMENT_RESULT), "0 1 2");
    CHECK_TEXT(FROM(PARENT, .value = 4321, .kind = SEGMENT_RESULT), "reduction_repeat");

    /* The slot is in use again, and still has the result for a child that lost it. */
    CHECK_TEXT(FROM(0, SLOTS, .value = 5), "");
    CHECK_TEXT(FROM(2, .value = 300), "reduction_repeat 2");
    CHECK_EQUAL(SENT(2).value, 4321);
    rig_finish(rig);
}

TEST(what_does_not_belong_is_dropped_under_its_name_and_spoils_no_sum)
{
    struct rig *rig = start_aggregator(3, true, SLOTS);

    FROM(0, .value = 1);
    CHECK_TEXT(FROM(1, .datatype = DATATYPE_COUNT), "reduction_malformed");
    CHECK_TEXT(FROM(1, .op = REDUCTION_OP_COUNT), "reduction_malformed");
    CHECK_TEXT(FROM(1, .datatype = DATATYPE_INT64), "reduction_malformed");
    CHECK_TEXT(fate_of(rig, 1, sealed_with_byte(PACKET(.dlid = SWITCH_LID, .length = 30), 8, 0xd0)),
               "reduction_malformed");
    CHECK_TEXT(FROM(1, .tree = TREE + 1), "reduction_no_tree");
    CHECK_TEXT(FROM(1, .pkey = 0x8001), "reduction_no_tree");
    CHECK_TEXT(FROM(1, .kind = SEGMENT_RESULT), "reduction_no_tree");
    CHECK_TEXT(FROM(STRANGER, .value = 9), "reduction_no_tree");
    CHECK_TEXT(FROM(PARENT, .value = 9), "reduction_no_tree");
    CHECK_TEXT(FROM(1, .sequence = SLOTS), "reduction_no_slot");
    CHECK_TEXT(FROM(PARENT, .kind = SEGMENT_RESULT), "reduction_no_slot");
    CHECK_TEXT(FROM(1, .op = REDUCTION_MAX), "reduction_mismatch");
    CHECK_TEXT(FROM(1, .receiver = 1), "reduction_mismatch");
    CHECK_TEXT(FROM(1, .is_empty = true), "reduction_mismatch");
    CHECK_TEXT(fate_of(rig, 1, PACKET(.dlid = SWITCH_LID)), "");
    FROM(1, .value = 2);
    FROM(2, .value = 4);
    CHECK_EQUAL(SENT(PARENT).value, 7);
    CHECK_TEXT(FROM(1, .sequence = SLOTS), "reduction_no_slot");
    finish_empty(rig);
}

TEST(a_tree_that_is_removed_drops_what_it_held)
{
    struct rig *rig = start_aggregator(3, false, SLOTS);

    FROM(0, .value = 1);
    FROM(0, 1, .value = 1);
    aggregator_remove_tree(rig->pipeline, TREE);
    CHECK_EQUAL(rig_look(rig)->drops[DROP_REDUCTION_NO_TREE], 2);
    CHECK_TEXT(FROM(1, .value = 1), "reduction_no_tree");
    finish_empty(rig);
}

TEST(a_tree_follows_its_ports_through_a_commit_and_goes_with_one)
{
    struct rig *rig = start_aggregator(2, false, SLOTS);

    FROM(0, .value = 1);
    for (uint16_t kept = 1; kept <= 2; kept++) {
        struct switch_params *params = params_infiniband_for((uint16_t[]){3, kept, 0}, 3);

        params->global.infiniband.lid = SWITCH_LID;
        rig_commit(rig, params);
        CHECK_TEXT(FROM(1, .value = 2), kept == 1 ? "1 2" : "reduction_no_tree");
    }
    finish_empty(rig);
}

TEST(a_result_for_which_there_is_no_memory_can_be_asked_for_again)
{
    struct rig *rig = start_aggregator(3, false, SLOTS);

    rig->driver.out_of_memory = true;
    contribute_all(rig, 0, 0);
    CHECK_EQUAL(data_ports(rig), 0);
    rig->driver.out_of_memory = false;
    FROM(1, .value = 11);
    CHECK_EQUAL(SENT(1).value, 33);
    finish_empty(rig);
}

TEST(trees_past_the_limits_are_refused)
{
    struct rig *rig = start_aggregator(3, false, SLOTS);
    struct aggregation_params tree = {TREE, 1, .parent.port = NO_PORT, .child_count = 1,
                                      .children = &(struct branch){0}};
    struct error error;

    CHECK(!aggregator_add_tree(rig->pipeline, &tree, &error));
    CHECK_CONTAINS(error.message, "taken");
    tree.tree++;
    tree.parent.port = 0;
    CHECK(!aggregator_add_tree(rig->pipeline, &tree, &error));
    CHECK_CONTAINS(error.message, "used twice");
    tree.parent.port = 1;
    while (aggregator_add_tree(rig->pipeline, &tree, &error))
        tree.tree++;
    CHECK_CONTAINS(error.message, "is on 64 trees");
    finish_empty(rig);
}
