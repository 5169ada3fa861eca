#include "tools/sim/recorder.h"

#include <stdlib.h>

#include "control/view/drop_capture.h"
#include "tools/sim/capture/writer.h"
#include "tools/sim/files.h"
#include "tools/sim/output_folder.h"

#define DROPS_BUFFER_BYTES (128 << 10)

struct recorder {
    struct drop_capture drops;
    char *drops_path;
    char drops_buffer[DROPS_BUFFER_BYTES];
    struct capture_writer *ports[];
};

static bool start_drops(struct recorder *recorder, const char *folder, struct error *error)
{
    recorder->drops_path = file_join(folder, DROPS_FILE_NAME, "");
    if (!recorder->drops_path)
        return FAIL_NO_MEMORY(error);
    recorder->drops.file = fopen(recorder->drops_path, "wxe");
    if (recorder->drops.file &&
        setvbuf(recorder->drops.file, recorder->drops_buffer, _IOFBF, DROPS_BUFFER_BYTES) == 0 &&
        drop_capture_start(&recorder->drops))
        return true;
    return file_failed(error, "write", recorder->drops_path);
}

static bool start_ports(struct recorder *recorder, const char *folder, enum capture_kind kind,
                        struct error *error)
{
    for (uint16_t port = 0; port < recorder->drops.port_count; port++) {
        char *path = file_join(folder, recorder->drops.port_names[port], PORT_FILE_SUFFIX);

        if (!path)
            return FAIL_NO_MEMORY(error);
        recorder->ports[port] = capture_writer_create(path, kind, error);
        free(path);
        if (!recorder->ports[port])
            return false;
    }
    return true;
}

struct recorder *recorder_create(const char *folder, enum capture_kind kind,
                                 const char *const *port_names, uint16_t port_count,
                                 struct error *error)
{
    struct recorder *recorder =
        calloc(1, sizeof(*recorder) + port_count * sizeof(struct capture_writer *));

    if (!recorder) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    recorder->drops = (struct drop_capture){.port_names = port_names,
                                            .port_count = port_count,
                                            .is_infiniband = kind == CAPTURE_INFINIBAND};
    if (start_drops(recorder, folder, error) && start_ports(recorder, folder, kind, error))
        return recorder;
    recorder_free(recorder);
    return NULL;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    for (uint16_t port = 0; port < recorder->drops.port_count; port++)
        capture_writer_free(recorder->ports[port]);
    if (recorder->drops.file)
        (void)fclose(recorder->drops.file);
    free(recorder->drops_path);
    free(recorder);
}

bool recorder_sent(struct recorder *recorder, uint16_t port, const struct packet *packet,
                   uint64_t time_ns, struct error *error)
{
    const struct capture_frame frame = {time_ns, packet_data(packet), packet->mbuf.data_len,
                                        packet_length(packet)};

    return capture_writer_add(recorder->ports[port], &frame, error);
}

bool recorder_dropped(struct recorder *recorder, const struct wjh_event *event,
                      const struct packet *packet, struct error *error)
{
    const struct dropped_frame frame = {event->unix_time_ns, packet_data(packet),
                                        packet->mbuf.data_len, packet_length(packet)};

    return drop_capture_add_event(&recorder->drops, event, &frame) ||
           file_failed(error, "write", recorder->drops_path);
}

bool recorder_finish(struct recorder *recorder, struct error *error)
{
    FILE *drops = recorder->drops.file;

    for (uint16_t port = 0; port < recorder->drops.port_count; port++)
        if (!capture_writer_flush(recorder->ports[port], error))
            return false;
    recorder->drops.file = NULL;
    return fclose(drops) == 0 || file_failed(error, "write", recorder->drops_path);
}
