/* A packet as a capture holds it. */
#pragma once

#include "tools/sim/capture/frame.h"

#define FCS_UNDECLARED (-1)

/* What comes before each frame in a pcap file, in the byte order of the file's header. */
struct record_header {
    uint32_t seconds;
    uint32_t fraction; /* microseconds or nanoseconds, as the file's magic number says */
    uint32_t stored_bytes;
    uint32_t frame_bytes;
};

/* For a nanosecond pcap. */
static inline struct record_header record_header_of(const struct capture_frame *frame)
{
    return (struct record_header){(uint32_t)(frame->time_ns / NS_PER_S),
                                  (uint32_t)(frame->time_ns % NS_PER_S), frame->stored_bytes,
                                  frame->frame_bytes};
}

/* From any kind of file, before it is checked. */
struct capture_record {
    int64_t seconds;
    int64_t fraction_ns;
    const uint8_t *data;
    uint32_t stored_bytes;
    uint32_t frame_bytes;
    int link_type;
    int fcs_bytes;      /* at the frame's end, or FCS_UNDECLARED */
    bool has_crc_error; /* as the NIC said */
};
