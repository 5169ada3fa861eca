/* One record of a capture. Its bytes belong to whoever filled it in. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "pipeline/base/error.h"

#ifndef NS_PER_S /* DPDK has it too */
#define NS_PER_S UINT64_C(1000000000)
#endif
#define CAPTURE_MAX_SECONDS UINT32_MAX /* in February 2106; pcap can hold no later time */

/* An InfiniBand frame is a bare packet, LRH through VCRC, or the six bytes of flow control. */
enum capture_kind {
    CAPTURE_ETHERNET,
    CAPTURE_INFINIBAND,
};

struct capture_frame {
    uint64_t time_ns; /* since 1970 */
    const uint8_t *data;
    uint32_t stored_bytes;
    uint32_t frame_bytes;
};

/* Room for a frame that is changed. All zeros is empty, and the owner frees `bytes`. */
struct frame_room {
    uint8_t *bytes;
    uint32_t size_bytes;
};

static inline bool frame_room_reserve(struct frame_room *room, uint32_t bytes, struct error *error)
{
    if (room->bytes && bytes <= room->size_bytes)
        return true;

    uint8_t *larger = realloc(room->bytes, bytes);

    if (!larger)
        return FAIL_NO_MEMORY(error);
    *room = (struct frame_room){larger, bytes};
    return true;
}
