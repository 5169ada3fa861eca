/* What comes before each frame in a pcap file, in the byte order of the file's header. */
#pragma once

#include <stdint.h>

struct record_header {
    uint32_t seconds;
    uint32_t fraction; /* microseconds or nanoseconds, as the file's magic number says */
    uint32_t stored_bytes;
    uint32_t frame_bytes;
};
