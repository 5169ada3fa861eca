/* Grades begin at 10, 100 and 1000 cells. Host 0 stands for the switch before this one. */
#include "test/pipeline/signals/scene.h"

#define GAP_PS (100 * PS_PER_US)
#define HOLD_PS (10 * PS_PER_MS)
#define NOTIFIES                                           \
    ((struct signal_params){.notifies = true,              \
                            .notification_grade = 2,       \
                            .notification_gap_ps = GAP_PS, \
                            .notification_hold_ps = HOLD_PS})
#define PASSING(to, ...) FRAME(.source = "10.8.0.1", .destination = (to), .dscp = 26, __VA_ARGS__)
#define SPRAYED(to) PASSING(to, .marked = true)
#define BOTH (PORT_BIT(1) | PORT_BIT(2))

static unsigned notifications_for(struct rig *rig, struct frame frame)
{
    rig_offer(rig, 0, frame);
    return sent_count(rig, 0);
}

static uint64_t ports_used(struct rig *rig, struct frame frame)
{
    driver_forget(&rig->driver);
    for (unsigned i = 0; i < 20; i++) {
        rig_receive(rig, 0, frame);
        rig_wait(rig, PS_PER_US);
    }
    return sent_ports(rig) & BOTH;
}

static void tell(struct rig *rig, uint16_t port, const char *destination, uint8_t grade)
{
    rig_offer(rig, port, frame_notification(port, destination, grade));
    CHECK_NOTHING_HAPPENED(rig);
}

TEST(the_neighbor_is_told_once_no_member_is_under_the_grade)
{
    struct rig *rig = rig_start(scene_params(NOTIFIES));
    struct frame expected = frame_from_hex("020000010000020000000001"
                                           "080045c0004000004000011100000a000001e0000002"
                                           "12b712b7002c0000c300ffff0000000000000000"
                                           "020400000a09000100000000000000000000000000000000");

    scene_fill(rig, 1, 500);
    scene_fill(rig, 2, 99);
    CHECK_EQUAL(notifications_for(rig, SPRAYED(FAR)), 0);
    REQUIRE(notifications_for(rig, SPRAYED(FAR)) == 1);

    const struct sent_frame *sent = sent_on(rig, 0, 0);

    CHECK(icrc_is_right(sent->bytes + IP_AT));
    memcpy(expected.bytes + expected.length - 4, sent->bytes + sent->length - 4, 4);
    CHECK_BYTES(sent, frame_resummed(expected));
    CHECK_EQUAL(scene_counters(rig, 0)->notifications_sent, 1);
    rig_finish(rig);
}

TEST(it_is_told_once_in_a_gap_of_each_destination_and_only_of_packets_that_it_could_move)
{
    struct rig *rig = rig_start(scene_params(NOTIFIES));

    scene_fill(rig, 1, 100);
    scene_fill(rig, 2, 100);
    CHECK_EQUAL(notifications_for(rig, PASSING(FAR, .marked = false)), 0);
    CHECK_EQUAL(notifications_for(rig, FRAME(.destination = FAR, .dscp = 26, .marked = true)), 0);
    rig_wait(rig, GAP_PS);
    CHECK_EQUAL(notifications_for(rig, SPRAYED(FAR)), 1);
    CHECK_EQUAL(notifications_for(rig, SPRAYED("10.9.0.2")), 1);
    rig_wait(rig, GAP_PS - 3 * SETTLE_PS);
    CHECK_EQUAL(notifications_for(rig, SPRAYED(FAR)), 0);
    CHECK_EQUAL(notifications_for(rig, SPRAYED(FAR)), 1);
    rig_finish(rig);
}

TEST(a_notification_steers_one_destination_away_until_its_hold_ends)
{
    for (unsigned workers = 0; workers <= 3; workers += 3) {
        struct rig *rig =
            rig_start_crew(scene_params(NOTIFIES), false, (struct workers){.count = workers});
        uint64_t start_ps = rig->now_ps;

        tell(rig, 1, FAR, 2);
        tell(rig, 2, FAR6, 1);
        CHECK_EQUAL(rig_look(rig)->totals.consumed, 2);
        CHECK_EQUAL(scene_counters(rig, 1)->notifications_received, 1);
        CHECK_EQUAL(ports_used(rig, SPRAYED("10.9.0.2")), BOTH);
        CHECK_EQUAL(ports_used(rig, FRAME(.destination = FAR6, .marked = true)), PORT_BIT(1));
        rig_advance(rig, start_ps + HOLD_PS - 20 * PS_PER_US);
        CHECK_EQUAL(ports_used(rig, SPRAYED(FAR)), PORT_BIT(2));
        CHECK_EQUAL(ports_used(rig, SPRAYED(FAR)), BOTH);
        rig_finish(rig);
    }
}

TEST(a_hashed_flow_keeps_its_path_and_a_lone_live_member_its_packets)
{
    struct rig *rig = rig_start(scene_params(NOTIFIES));
    uint16_t port = port_taken(rig, 0, PASSING(FAR, .marked = false));

    tell(rig, port, FAR, 3);
    CHECK_EQUAL(ports_used(rig, PASSING(FAR, .marked = false)), PORT_BIT(port));
    rig_set_link(rig, 3 - port, false);
    CHECK_EQUAL(ports_used(rig, SPRAYED(FAR)), PORT_BIT(port));
    rig_finish(rig);
}

TEST(the_neighbors_grade_adds_to_the_queues_own)
{
    struct rig *rig = rig_start(scene_params(NOTIFIES));

    scene_fill(rig, 2, 10);
    tell(rig, 1, FAR, 2);
    CHECK_EQUAL(ports_used(rig, SPRAYED(FAR)), 0); /* all into the held queue */
    tell(rig, 2, FAR, 2);
    CHECK_EQUAL(ports_used(rig, SPRAYED(FAR)), PORT_BIT(1));
    CHECK_EQUAL(sent_count(rig, 1), 20);
    rig_finish(rig);
}

TEST(when_every_neighbor_has_told_the_switch_tells_the_one_before_it)
{
    struct rig *rig = rig_start(scene_params(NOTIFIES));

    tell(rig, 1, FAR, 3);
    CHECK_EQUAL(notifications_for(rig, SPRAYED(FAR)), 0);
    tell(rig, 2, FAR, 2);
    REQUIRE(notifications_for(rig, SPRAYED(FAR)) == 1);
    CHECK_EQUAL(sent_on(rig, 0, 0)->bytes[BODY_AT], 2);
    rig_finish(rig);
}

TEST(what_is_no_sound_notification_or_is_not_wanted_is_dropped_and_sways_nothing)
{
    struct rig *rig = rig_start(scene_params(NOTIFIES));
    struct frame sound = frame_notification(1, FAR, 2);
    const struct frame others[] = {
        frame_notification(1, FAR, 4),
        frame_with_byte(sound, BODY_AT + 1, 5),
        frame_resummed(frame_with_byte(sound, IP_AT + 3, 63)),
        frame_resummed(frame_with_byte(sound, IP_AT + 19, 1)),
    };

    for (unsigned i = 0; i < sizeof(others) / sizeof(others[0]); i++) {
        rig_offer(rig, 1, others[i]);
        CHECK_EQUAL(rig->driver.dropped_count, 1);
    }
    CHECK_EQUAL(ports_used(rig, SPRAYED(FAR)), BOTH);
    rig_commit(rig, scene_params((struct signal_params){0}));
    rig_offer(rig, 1, sound);
    CHECK_ONLY_DROPPED(rig, "mc_dmac_mismatch");
    CHECK_EQUAL(scene_counters(rig, 1)->notifications_received, 0);
    rig_finish(rig);
}

TEST(an_old_notification_does_not_come_back_when_the_clock_wraps)
{
    struct rig *rig = rig_start(scene_params(NOTIFIES));

    tell(rig, 1, FAR, 2);
    for (unsigned eighth = 1; eighth <= 8; eighth++)
        rig_advance(rig, (uint64_t)eighth << 61);
    tell(rig, 1, "10.9.0.2", 2);
    CHECK_EQUAL(ports_used(rig, SPRAYED(FAR)), BOTH);
    rig_finish(rig);
}
