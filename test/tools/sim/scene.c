#include "test/tools/sim/scene.h"

#include <ftw.h>
#include <stdlib.h>

#include "control/config/config.h"
#include "pipeline/packet/pause.h"
#include "test/support/unit.h"

#define NUMBER_OFFSET 40

static struct error error;

static void require_success(bool succeeded)
{
    if (!succeeded)
        unit_abandon(error.message, __FILE__, __LINE__);
}

void scene_open(struct scene *scene, const char *more)
{
    char text[4096];
    int length = snprintf(text, sizeof(text), "[port swp0-%d]\nspeed = 8G\ntagged_vlans = 2\n%s\n",
                          SCENE_PORTS - 1, more);

    for (int port = 0; port < SCENE_PORTS; port++)
        length += snprintf(text + length, sizeof(text) - length,
                           "[fdb 02:00:00:00:01:0%d 2]\nport = swp%d\n", port, port);

    struct config *config = config_parse(text, length, "scene", ".", &error);

    require_success(config);

    struct switch_params *params = config_compile(config, NULL, NULL, &error);

    config_free(config);
    require_success(params);
    *scene = (struct scene){.plan = plan_build(params, &error), .folder = "/tmp/sluice-XXXXXX"};
    require_success(scene->plan);
    REQUIRE(mkdtemp(scene->folder));
}

void scene_add(struct scene *scene, struct scene_frame frame)
{
    uint8_t bytes[PAUSE_FRAME_BYTES] = {
        2, 0,    0,   0, 1, frame.to, 2, 0, 0, 0, 1, frame.from, 0x81, 0, frame.priority << 5,
        2, 0x88, 0xb5};
    struct capture_frame record = {frame.time_ns, bytes, sizeof(bytes), frame.bytes};
    struct capture_writer **writer = &scene->writers[frame.from];

    if (frame.priority == SCENE_MAC_CONTROL) {
        pause_encode(&(struct pause_request){.priorities = 1 << 3, .quanta[3] = frame.bytes},
                     &(struct mac){{2, 0, 0, 0, 1, frame.from}}, bytes);
        record.frame_bytes = sizeof(bytes);
    }
    memcpy(bytes + NUMBER_OFFSET, &scene->frame_count, sizeof(scene->frame_count));
    scene->frame_count++;
    if (!*writer) {
        char path[SCENE_PATH_BYTES];

        snprintf(path, sizeof(path), "%s/in%u", scene->folder, frame.from);
        memcpy(scene->paths[frame.from], path, sizeof(path));
        *writer = capture_writer_create(path, CAPTURE_ETHERNET, &error);
    }
    require_success(*writer && capture_writer_add(*writer, &record, &error));
}

void scene_finish(struct scene *scene)
{
    for (unsigned port = 0; port < SCENE_PORTS; port++) {
        if (!scene->writers[port])
            continue;
        require_success(capture_writer_flush(scene->writers[port], &error));
        scene->sources[port] = source_open(scene->paths[port], &error);
        require_success(scene->sources[port]);
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void scene_close(struct scene *scene)
{
    for (unsigned port = 0; port < SCENE_PORTS; port++) {
        capture_writer_free(scene->writers[port]);
        source_close(scene->sources[port]);
    }
    plan_free(scene->plan);
    CHECK_EQUAL(nftw(scene->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

uint32_t scene_number_of(const struct packet *packet)
{
    uint32_t number;

    memcpy(&number, packet_data(packet) + NUMBER_OFFSET, sizeof(number));
    return number;
}
