/*
 * At 8G a frame of 76 bytes holds the wire for 100 ns, a pause frame for 84 ns, and a quantum is
 * 64 ns. The cable takes 100 ns, so a pause acts 184 ns after it leaves the switch.
 */
#include "tools/sim/replay/sender.h"

#include "test/support/unit.h"
#include "test/tools/sim/scene.h"

#define CABLE_NS 100
#define PAUSE_DELAY_NS 184
#define LINK "[port swp0]\ncable = 20m\n[priority 3-4]\npfc = on\n"
#define END 99

static struct scene scene;
static struct track track;
static struct arena *arena;
static struct sender *sender;
static struct error error;

/* Every frame has timestamp 0. */
static void start(const char *config, bool obeys_pauses, const unsigned *priorities)
{
    scene_open(&scene, config);
    for (; *priorities != END; priorities++)
        scene_add(&scene, (struct scene_frame){.to = 1, .priority = *priorities, .bytes = 76});
    scene_finish(&scene);
    track = (struct track){.source = scene.sources[0]};
    arena = arena_create();
    sender =
        sender_create(&(struct feed){scene.plan, 0, obeys_pauses, &track, 1, scene.folder}, &error);
    REQUIRE(arena && sender);
}

static void finish(void)
{
    CHECK(!sender_offer(sender)->exists);
    sender_destroy(sender);
    arena_destroy(arena);
    scene_close(&scene);
}

static void hear(uint64_t acts_ns, const struct pause_request *request)
{
    REQUIRE(sender_hear(sender, request, moment_of_ns(acts_ns - PAUSE_DELAY_NS), 0, &error));
}

static void hear_pfc(uint64_t acts_ns, unsigned priority, uint16_t quanta)
{
    struct pause_request request = {.priorities = 1U << priority};

    request.quanta[priority] = quanta;
    hear(acts_ns, &request);
}

static void expect(uint32_t number, uint64_t start_ns)
{
    REQUIRE(sender_offer(sender)->exists);
    CHECK_EQUAL(sender_offer(sender)->arrival, moment_of_ns(start_ns + CABLE_NS));

    struct packet *packet = sender_take(sender, arena, &error);

    REQUIRE(packet);
    CHECK_EQUAL(scene_number_of(packet), number);
}

TEST(a_started_frame_completes_and_the_next_waits_for_the_pause_to_expire)
{
    start(LINK, true, (unsigned[]){3, 3, 3, 3, END});
    hear_pfc(201, 3, 10);
    expect(0, 0);
    expect(1, 100);
    expect(2, 200);
    CHECK(sender_offer(sender)->holding);
    expect(3, 201 + 640);
    finish();
}

TEST(a_pause_holds_a_frame_that_would_start_at_its_last_bit)
{
    start(LINK, true, (unsigned[]){3, 3, 3, END});
    hear_pfc(200, 3, 10);
    expect(0, 0);
    expect(1, 100);
    expect(2, 200 + 640);
    finish();
}

TEST(a_later_pause_replaces_the_timer_and_zero_resumes)
{
    start(LINK, true, (unsigned[]){3, 3, 3, 3, 3, END});
    hear_pfc(190, 3, 1000);
    expect(0, 0);
    expect(1, 100);
    hear_pfc(300, 3, 2);
    expect(2, 300 + 128);
    hear_pfc(500, 3, 2);
    hear_pfc(600, 3, 10);
    expect(3, 600 + 640);
    hear_pfc(1300, 3, PAUSE_MAX_QUANTA);
    hear_pfc(2000, 3, 0);
    expect(4, 2000);
    finish();
}

TEST(other_priorities_pass_a_paused_one_and_then_file_order_holds_again)
{
    start(LINK, true, (unsigned[]){0, 0, 3, 4, 3, 0, 4, 0, 3, 0, END});
    hear_pfc(190, 3, 4);
    expect(0, 0);
    expect(1, 100);
    expect(3, 200);
    expect(5, 300);
    hear_pfc(390, 4, 5);
    expect(7, 400);
    expect(2, 500);
    expect(4, 600);
    expect(8, 700);
    expect(6, 800);
    expect(9, 900);
    finish();
}

TEST(a_link_pause_holds_all_but_mac_control)
{
    start("[port swp0]\ncable = 20m\nflow_control = pause\n", true,
          (unsigned[]){0, 0, 5, 0, SCENE_MAC_CONTROL, 7, END});
    hear(190, &(struct pause_request){true, UINT8_MAX, {10, 10, 10, 10, 10, 10, 10, 10}});
    expect(0, 0);
    expect(1, 100);
    expect(4, 200);
    expect(2, 830);
    expect(3, 930);
    expect(5, 1030);
    finish();
}

TEST(a_sender_that_ignores_pauses_keeps_its_pace)
{
    start(LINK, false, (unsigned[]){3, 3, 3, END});
    hear_pfc(190, 3, 1000);
    CHECK(!sender_offer(sender)->pausable);
    expect(0, 0);
    expect(1, 100);
    expect(2, 200);
    finish();
}
