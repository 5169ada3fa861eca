/* Hosts under two levels of switches, over links that lose and repeat packets at random. */
#include "pipeline/reduction/window.h"
#include "test/pipeline/reduction/segments.h"
#include "test/pipeline/rig/seeds.h"

#define MOST 3 /* leaves, and hosts on each */
#define TICK_PS (200 * PS_PER_NS)
#define MAX_TICKS 200000

struct scene {
    struct random *random;
    uint32_t leaf_count;
    uint32_t hosts_per_leaf;
    uint32_t slot_count;
    uint32_t loss_percent;
    struct rig *root;
    struct rig *leaves[MOST];
    struct window windows[MOST * MOST];
    uint32_t slowness[MOST * MOST];
    uint64_t awaited_results;
};

static int32_t value_of(uint32_t host, uint64_t sequence)
{
    return (int32_t)(hash_mix(host, sequence) % 100000);
}

static unsigned copies(struct scene *scene)
{
    return random_below(scene->random, 100) < scene->loss_percent ? 0
                                                                  : 1 + one_in(scene->random, 20);
}

static void carry(struct scene *scene, struct rig *to, uint32_t port, struct segment_spec segment)
{
    for (unsigned count = copies(scene); count; count--)
        rig_receive(to, (uint16_t)port, segment_build(segment));
}

static void hear(struct scene *scene, uint32_t host, struct segment_spec segment)
{
    int32_t sum = 0;

    if (segment.kind == SEGMENT_WAIT) {
        window_hear_wait(&scene->windows[host], scene->root->now_ps);
        return;
    }
    for (uint32_t each = 0; each < scene->leaf_count * scene->hosts_per_leaf; each++)
        sum += value_of(each, segment.sequence);
    REQUIRE(segment.kind == SEGMENT_RESULT && segment.value == sum);
    scene->awaited_results -=
        window_hear_result(&scene->windows[host], segment.sequence, scene->root->now_ps);
}

/* Passes on what a leaf has sent, or with `leaf` MOST, the root. */
static void serve(struct scene *scene, struct rig *rig, uint32_t leaf)
{
    for (size_t index = 0; index < rig->driver.sent_count; index++) {
        const struct sent_frame *sent = &rig->driver.sent[index];

        if (is_update(sent))
            continue;
        if (leaf == MOST)
            carry(scene, scene->leaves[sent->port], scene->hosts_per_leaf, segment_of(sent));
        else if (sent->port == scene->hosts_per_leaf)
            carry(scene, scene->root, leaf, segment_of(sent));
        else
            for (unsigned count = copies(scene); count; count--)
                hear(scene, leaf * scene->hosts_per_leaf + sent->port, segment_of(sent));
    }
    for (size_t index = 0; index < rig->driver.dropped_count; index++)
        REQUIRE(rig->driver.dropped[index].record.reason == DROP_REDUCTION_REPEAT);
    REQUIRE(aggregator_held_packets(rig->pipeline) <= (uint64_t)scene->slot_count * (MOST - 1));
    driver_forget(&rig->driver);
}

static void tick(struct scene *scene)
{
    uint64_t now_ps = scene->root->now_ps;

    for (uint32_t host = 0; host < scene->leaf_count * scene->hosts_per_leaf; host++) {
        struct window *window = &scene->windows[host];

        REQUIRE(window_ring(window, now_ps));
        if (window_ready_ps(window) > now_ps || !one_in(scene->random, scene->slowness[host]))
            continue;

        uint64_t sequence = window_take(window, now_ps);

        carry(scene, scene->leaves[host / scene->hosts_per_leaf], host % scene->hosts_per_leaf,
              (struct segment_spec){sequence, .value = value_of(host, sequence)});
    }
    rig_wait(scene->root, TICK_PS);
    for (uint32_t leaf = 0; leaf < scene->leaf_count; leaf++)
        rig_wait(scene->leaves[leaf], TICK_PS);
    for (uint32_t leaf = 0; leaf < scene->leaf_count; leaf++)
        serve(scene, scene->leaves[leaf], leaf);
    serve(scene, scene->root, MOST);
}

static void every_host_gets_every_sum_once(struct random *random)
{
    struct scene scene = {.random = random};

    scene.leaf_count = random_between(random, 1, MOST);
    scene.hosts_per_leaf = random_between(random, 1, MOST);
    scene.slot_count = random_between(random, 1, 9);
    scene.loss_percent = ONE_OF(random, 0, 2, 10, 30);
    scene.root = start_aggregator(scene.leaf_count, false, scene.slot_count);

    uint32_t host_count = scene.leaf_count * scene.hosts_per_leaf, ticks = 0;
    const struct window_params params = {scene.slot_count, TICK_PS, 8 * TICK_PS, 32 * TICK_PS,
                                         4000 * TICK_PS};

    for (uint32_t leaf = 0; leaf < scene.leaf_count; leaf++)
        scene.leaves[leaf] = start_aggregator(scene.hosts_per_leaf, true, scene.slot_count);
    for (uint32_t host = 0; host < host_count; host++) {
        REQUIRE(window_init(&scene.windows[host], &params));
        scene.slowness[host] = ONE_OF(random, 1, 1, 2, 20);
    }
    for (unsigned collective = 0; collective < 3; collective++) {
        uint32_t count = random_between(random, 1, 20);

        scene.awaited_results = (uint64_t)count * host_count;
        for (uint32_t host = 0; host < host_count; host++)
            window_post(&scene.windows[host], count, scene.root->now_ps);
        for (; scene.awaited_results; tick(&scene))
            REQUIRE(++ticks < MAX_TICKS);
    }
    for (uint32_t host = 0; host < host_count; host++) {
        CHECK(window_is_done(&scene.windows[host]));
        window_free(&scene.windows[host]);
    }
    for (uint32_t leaf = 0; leaf < scene.leaf_count; leaf++)
        finish_empty(scene.leaves[leaf]);
    finish_empty(scene.root);
}

TEST(loss_repeats_and_slow_hosts_neither_stop_a_tree_nor_change_a_sum)
{
    for_each_seed(60, every_host_gets_every_sum_once);
}
