/* The captures that enter one port, for the host behind it to send. */
#pragma once

#include <string.h>

#include "pipeline/pipeline.h"
#include "tools/sim/arena.h"
#include "tools/sim/capture/playlist.h"
#include "tools/sim/moment.h"

/* For the lots that settle ties between hosts; apart from the switch's own random numbers. */
#define LOT_STREAM_OF_PORT_0 UINT64_C(0x73656e6465720000)

/* What it points to must outlive the host. */
struct feed {
    const struct plan *plan;
    uint16_t port;
    bool obeys_flow_control;
    struct track *tracks; /* the host puts them in order */
    size_t track_count;
    const char *scratch_folder; /* for streams that have to be read twice */
};

/* The caller sets its arrival_ps. */
static inline struct packet *packet_of_frame(const struct capture_frame *frame, uint16_t in_port,
                                             struct arena *arena, struct error *error)
{
    /* Only a frame that is larger than any MTU, and so is dropped, can lose bytes here. */
    uint16_t stored_bytes = frame->stored_bytes < UINT16_MAX ? frame->stored_bytes : UINT16_MAX;
    struct packet *packet = arena_allocate(arena, stored_bytes, frame->frame_bytes);

    if (!packet) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    memcpy(packet_data(packet), frame->data, stored_bytes);
    packet->in_port = in_port;
    return packet;
}
