/*
 * The packets that a host is to send, by lane. They are all in memory, so that a fault in the
 * capture is found before anything is sent, and no disk holds up the link. Only loading writes it.
 */
#pragma once

#include "pipeline/infiniband/format.h"
#include "tools/sim/capture/frame.h"
#include "tools/sim/capture/source.h"

struct script_packet {
    uint64_t number;  /* in the capture, from 1 */
    uint64_t time_ps; /* since the first packet; it never goes back */
    size_t offset;    /* in `bytes` */
    uint32_t length;
};

/* All zeros is an empty one. */
struct script {
    struct script_lane {
        struct script_packet *packets;
        size_t count;
        size_t room;
    } lanes[LANE_COUNT];
    uint8_t *bytes;
    size_t used_bytes;
    size_t room_bytes;

    uint64_t record_count; /* with the flow-control packets, which are left out */
    uint64_t packet_count;
    uint64_t first_ns;
    uint64_t last_ps;
    struct script_packet longest;
};

/* Takes a capture's next record. Free the script also after a failure. */
bool script_add(struct script *script, const struct capture_frame *frame, struct error *error);
bool script_load(struct script *script, struct source *source, struct error *error);
void script_free(struct script *script);

/* From the start of one round to that of the next, which leaves an average gap between them. */
static inline uint64_t script_period_ps(const struct script *script)
{
    return script->packet_count < 2
               ? 0
               : script->last_ps + script->last_ps / (script->packet_count - 1);
}
