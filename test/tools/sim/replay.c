#include "tools/sim/replay/replay.h"

#include <stdio.h>

#include "pipeline/base/random.h"
#include "test/support/unit.h"
#include "test/tools/sim/scene.h"

#define SEEDS 12
#define FRAMES_PER_PORT 3000
#define SINK (SCENE_PORTS - 1)

static const char *const port_names[SCENE_PORTS] = {"swp0", "swp1", "swp2", "swp3", "swp4"};

/* Two lossless priorities, a link pause, and cables from none to hundreds of frames long. */
static void make_scene(struct scene *scene, uint64_t seed)
{
    static const unsigned cables_m[] = {0, 1, 30, 2000};
    static const unsigned priorities[] = {0, 3, 3, 3, 4, 4, 4};
    /* Multiples of a pause frame on the wire, so that frames often start just as one acts. */
    static const uint32_t sizes[] = {60, 60, 144, 480};
    struct random random = random_make(seed, 0);
    char config[1024];

    snprintf(config, sizeof(config),
             "[priority 3]\npfc = on\ngroup = 3\n[priority 4]\npfc = on\ngroup = 4\n"
             "[priority-group 0-7]\nlimit = 4KB\nxoff_threshold = 1KB\n[queue 0]\nlimit = 8KB\n"
             "[port swp0]\ncable = %um\n[port swp1]\ncable = %um\nspeed = 7G\n"
             "[port swp2]\ncable = %um\nflow_control = pause\n[port swp3]\nflow_control = off\n",
             cables_m[seed % 4], cables_m[random_below(&random, 4)],
             cables_m[random_below(&random, 4)]);
    scene_open(scene, config);
    for (uint16_t port = 0; port < SCENE_PORTS; port++) {
        uint64_t time_ns = 0;

        for (unsigned index = 0; index < FRAMES_PER_PORT; index++) {
            bool pauses = port == SINK && index % 100 == 0;

            time_ns += random_below(&random, 100) ? 0 : random_below(&random, 200) * 1000;
            scene_add(
                scene,
                (struct scene_frame){
                    .from = port,
                    .to = random_below(&random, 4) ? SINK : random_below(&random, SINK),
                    .time_ns = time_ns,
                    .priority = pauses ? SCENE_MAC_CONTROL : priorities[random_below(&random, 7)],
                    .bytes = sizes[random_below(&random, 4)],
                });
        }
    }
    scene_finish(scene);
}

static struct snapshot *replay_in_bursts_of(const struct scene *scene, unsigned burst_packets,
                                            const struct fault *faults, size_t fault_count)
{
    struct replay_input inputs[SCENE_PORTS];
    char folder[SCENE_PATH_BYTES];
    struct replay_result result;
    struct error error;

    for (uint16_t port = 0; port < SCENE_PORTS; port++)
        inputs[port] = (struct replay_input){.port = port, .source = scene->sources[port]};
    snprintf(folder, sizeof(folder), "%s/%u", scene->folder, burst_packets);
    REQUIRE(mkdir(folder, S_IRWXU) == 0);
    if (!replay_run(&(struct replay_params){.plan = scene->plan,
                                            .port_names = port_names,
                                            .inputs = inputs,
                                            .input_count = SCENE_PORTS,
                                            .obeys_flow_control = true,
                                            .burst_packets = burst_packets,
                                            .folder = folder,
                                            .faults = faults,
                                            .fault_count = fault_count},
                    &result, &error))
        unit_abandon(error.message, __FILE__, __LINE__);
    wjh_log_free(result.log);
    return result.snapshot;
}

static void check_same_file(const struct scene *scene, const char *name, const char *suffix)
{
    char paths[2][SCENE_PATH_BYTES];

    snprintf(paths[0], sizeof(paths[0]), "%s/1/%s%s", scene->folder, name, suffix);
    snprintf(paths[1], sizeof(paths[1]), "%s/%d/%s%s", scene->folder, BURST_PACKETS, name, suffix);

    FILE *single = fopen(paths[0], "re"), *full = fopen(paths[1], "re");
    int byte = 0, other = 0;

    while (single && full && byte == other && byte != EOF) {
        byte = getc(single);
        other = getc(full);
    }
    CHECK(byte == EOF && other == EOF);
    CHECK(single && fclose(single) == 0);
    CHECK(full && fclose(full) == 0);
}

TEST(bursts_of_one_and_full_bursts_give_the_same_bytes)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct scene scene;

        make_scene(&scene, seed);

        struct snapshot *single = replay_in_bursts_of(&scene, 1, NULL, 0);

        CHECK_EQUAL(single->totals.received, SCENE_PORTS * FRAMES_PER_PORT);
        CHECK_EQUAL(single->totals.queued, 0);
        CHECK_EQUAL(single->drops[DROP_HEADROOM_OVERFLOW], 0);
        CHECK(single->drops[DROP_TAIL_DROP] > 0);
        CHECK(single->ports[0].priorities[3].counters.xon_sent > 0);
        CHECK(single->ports[0].priorities[4].counters.xon_sent > 0);
        CHECK(single->ports[2].counters.pause_sent > 0);
        snapshot_free(single);
        snapshot_free(replay_in_bursts_of(&scene, BURST_PACKETS, NULL, 0));
        for (unsigned port = 0; port < SCENE_PORTS; port++)
            check_same_file(&scene, port_names[port], ".pcap");
        check_same_file(&scene, "drops", ".pcapng");
        scene_close(&scene);
    }
}

TEST(bursts_change_nothing_under_faults_either)
{
    static const char *const texts[] = {
        "link-flap swp0-1 at=20us for=7us every=53us count=40",
        "link-flap swp2 for=1ns every=101us count=20",
        "link-flap swp4 at=900us for=30us",
        "pause-storm swp4 priority=4 at=100us for=1us",
        "bit-errors swp1 rate=1e-4 at=300us for=400us",
    };
    enum {
        COUNT = sizeof(texts) / sizeof(texts[0])
    };
    struct fault faults[COUNT];
    struct error error;

    for (size_t index = 0; index < COUNT; index++)
        REQUIRE(fault_parse(&faults[index], texts[index], &error));
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct scene scene;

        make_scene(&scene, seed);

        struct snapshot *single = replay_in_bursts_of(&scene, 1, faults, COUNT);

        CHECK_EQUAL(single->totals.received, SCENE_PORTS * FRAMES_PER_PORT);
        CHECK_EQUAL(single->totals.queued, 0);
        CHECK(single->drops[DROP_PORT_DOWN] > 0);
        CHECK_EQUAL(single->ports[0].counters.state_changes, 80);
        snapshot_free(single);
        snapshot_free(replay_in_bursts_of(&scene, BURST_PACKETS, faults, COUNT));
        for (unsigned port = 0; port < SCENE_PORTS; port++)
            check_same_file(&scene, port_names[port], ".pcap");
        check_same_file(&scene, "drops", ".pcapng");
        scene_close(&scene);
    }
}
