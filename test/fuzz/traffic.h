/* Packets as the parts of an input. Each has a byte of flags and a byte of waiting before it. */
#pragma once

#include "test/fuzz/fuzz.h"
#include "test/pipeline/rig/rig.h"

enum traffic_flags {
    TRAFFIC_PORT_MASK = 7,
    TRAFFIC_MENDED = 8,        /* checksums are made right, as no fuzzer would guess them */
    TRAFFIC_HEADERS_ONLY = 16, /* the frame is longer than what is stored */
    TRAFFIC_CHAINED = 32,
};

/* Gives them to the switch, and to all that describes a frame. Returns whether any was sent. */
bool traffic_play(struct rig *rig, struct bytes input);

/* Makes the report and every view. */
void look_at_everything(struct rig *rig);

void seed_write_packet(uint8_t port, struct frame frame);

/* Frames of most kinds that a router or a bridge takes, by their number; false past the last. */
bool seed_write_ethernet(unsigned number);
