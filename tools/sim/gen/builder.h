/* Makes the bytes of a described packet, with every checksum and CRC right. */
#pragma once

#include "tools/sim/gen/description.h"

#define MAX_BUILT_BYTES MAX_DESCRIBED_BYTES

enum opcode {
    OPCODE_WRITE_FIRST = 0x06,
    OPCODE_WRITE_MIDDLE = 0x07,
    OPCODE_WRITE_LAST = 0x08,
    OPCODE_WRITE_ONLY = 0x0a,
};

struct built {
    uint32_t bytes;
    uint32_t header_bytes;
    uint8_t frame[MAX_BUILT_BYTES];
};

/*
 * The payload is zeros, as is any extension header but for the length in an RETH, which is
 * `message_bytes`. OPCODE_AUTO is a WRITE Middle.
 */
void description_build(const struct description *description, uint32_t message_bytes,
                       struct built *built);
