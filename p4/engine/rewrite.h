/*
 * What a program made of a frame: new bytes in place of its first ones. The packet itself stays as
 * it was received until the rewrite is applied.
 */
#pragma once

#include "pipeline/packet/packet.h"

#define P4_MAX_HEAD_BYTES 2048

struct p4_rewrite {
    const uint8_t *head;
    uint32_t head_bytes;
    uint32_t cut_bytes; /* at most the frame's length */
};

static inline uint32_t p4_rewritten_length(const struct p4_rewrite *rewrite,
                                           const struct packet *packet)
{
    return packet_length(packet) - rewrite->cut_bytes + rewrite->head_bytes;
}

/* As p4_rewritten_length, less the bytes that are absent from a packet of headers only. */
uint32_t p4_rewritten_stored_bytes(const struct p4_rewrite *rewrite, const struct packet *packet);

/* Copies `bytes` of the rewritten frame from offset `at`. Bytes absent or past its end are zeros.
 */
void p4_rewrite_read(const struct p4_rewrite *rewrite, const struct packet *packet, uint32_t at,
                     void *to, uint32_t bytes);

/*
 * Rewrites the packet where it lies. False, with nothing changed, if that would leave less than
 * `headroom_bytes` before the frame or cut into a second segment: then read it into a new packet.
 */
bool p4_rewrite_apply(const struct p4_rewrite *rewrite, struct packet *packet,
                      uint32_t headroom_bytes);
