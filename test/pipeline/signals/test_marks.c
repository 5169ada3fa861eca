#include "test/pipeline/signals/scene.h"

#define AFTER_ADAPTIVE ((struct signal_params){.marks_after_adaptive = true})
#define SPRAYED FRAME(.destination = FAR, .dscp = 26, .ecn = ECT_0, .marked = true)

/* Of `count` frames that find these depths, and then have 50 more queued behind them. */
static unsigned marks_of(struct rig *rig, unsigned first_cells, unsigned second_cells,
                         struct frame frame, unsigned count)
{
    unsigned marks = 0;

    scene_fill(rig, 1, first_cells);
    scene_fill(rig, 2, second_cells);
    rig_receive_train(rig, 0, frame, count);
    for (uint16_t port = 1; port <= 2; port++) {
        scene_fill(rig, port, 50);
        rig_unblock(rig, port);
    }
    rig_drain(rig);
    for (size_t i = 0; i < rig->driver.sent_count; i++)
        marks += sent_ecn(&rig->driver.sent[i]) == ECN_CE;
    CHECK_EQUAL(rig_look_at_port(rig, 1)->counters.ecn_marked +
                    rig_look_at_port(rig, 2)->counters.ecn_marked,
                marks);
    return marks;
}

static unsigned marks_with(struct switch_params *params, unsigned first_cells,
                           unsigned second_cells, struct frame frame)
{
    struct rig *rig = rig_start(params);
    unsigned marks = marks_of(rig, first_cells, second_cells, frame, 1);

    rig_finish(rig);
    return marks;
}

TEST(a_sprayed_packet_is_marked_by_the_shallowest_queue_as_it_is_queued)
{
    CHECK_EQUAL(marks_with(scene_params(AFTER_ADAPTIVE), 90, ECN_MIN_CELLS, SPRAYED), 0);
    CHECK_EQUAL(marks_with(scene_params(AFTER_ADAPTIVE), ECN_MIN_CELLS, 90, SPRAYED), 0);
    CHECK_EQUAL(marks_with(scene_params(AFTER_ADAPTIVE), 90, ECN_MIN_CELLS + 1, SPRAYED), 1);
    CHECK_EQUAL(marks_with(scene_params((struct signal_params){0}), 0, 0, SPRAYED), 1);
}

TEST(one_that_takes_a_deep_queue_of_the_same_grade_is_spared_and_counted)
{
    for (uint8_t at_enqueue = 0; at_enqueue <= 1; at_enqueue++) {
        struct switch_params *params = scene_params(AFTER_ADAPTIVE);

        params->ports[1].queues[3].ecn_at_enqueue = at_enqueue;

        struct rig *rig = rig_start(params);

        /* Both have grade 1, so they take turns. */
        CHECK_EQUAL(marks_of(rig, 50, 10, SPRAYED, 10), 0);
        CHECK_EQUAL(scene_counters(rig, 1)->ecn_spared, 5);
        CHECK_EQUAL(scene_counters(rig, 2)->ecn_spared, 0);
        rig_finish(rig);
    }
}

TEST(packets_that_had_no_choice_are_marked_by_their_own_queue_as_they_leave)
{
    struct switch_params *params = scene_params(AFTER_ADAPTIVE);

    CHECK_EQUAL(marks_with(params, 0, 0, FRAME(.destination = FAR, .dscp = 26, .ecn = ECT_0)), 1);
    params = scene_params(AFTER_ADAPTIVE);
    CHECK_EQUAL(marks_with(params, 0, 0, FRAME(.to = 1, .dscp = 26, .ecn = ECT_0, .marked = true)),
                1);
    params = scene_params(AFTER_ADAPTIVE);
    params->ecmps[0].balance = BALANCE_FLOWLET;
    CHECK_EQUAL(marks_with(params, 0, 0, SPRAYED), 1);
}

TEST(the_empty_queue_of_a_dead_member_spares_nothing)
{
    struct switch_params *params = scene_params(AFTER_ADAPTIVE);

    params_route_port(params, (params_add_port(params, 4), 4), 4);
    params_add_path_to_host(params, 4, 1);
    params->ports[4].enabled = false;
    CHECK_EQUAL(marks_with(params, 30, 30,
                           FRAME(.destination = FAR6, .dscp = 26, .ecn = ECT_1, .marked = true)),
                1);
}

TEST(a_slower_members_queue_counts_as_the_wait_in_it)
{
    for (unsigned cells = 5; cells <= 6; cells++) {
        struct switch_params *params = scene_params(AFTER_ADAPTIVE);

        params->ports[2].speed_bps = 25 * GBPS;
        CHECK_EQUAL(marks_with(params, 90, cells, SPRAYED), 4 * cells > ECN_MIN_CELLS);
    }
}

TEST(several_workers_mark_by_what_they_know_of_each_others_queues)
{
    for (unsigned cells = ECN_MIN_CELLS; cells <= ECN_MIN_CELLS + 1; cells++) {
        struct rig *rig =
            rig_start_crew(scene_params(AFTER_ADAPTIVE), false, (struct workers){.count = 3});

        CHECK_EQUAL(marks_of(rig, 90, cells, SPRAYED, 1), cells > ECN_MIN_CELLS);
        rig_finish(rig);
    }
}
