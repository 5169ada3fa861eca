/*
 * A host leaves checksums to its NIC, and neither AF_XDP on a veth nor a capture says which.
 * The frame itself does: an unfinished checksum is exactly the sum of its pseudo-header.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <linux/virtio_net.h>

#include "pipeline/base/bits.h"
#include "pipeline/packet/formats.h"

/*
 * Describes for the segmenter what is left to do, which is nothing for a checksum that is right or
 * is simply wrong. An unfinished TCP packet longer than `mtu_bytes` is to be cut to that.
 */
struct virtio_net_hdr offloads_infer(const uint8_t *frame, uint32_t bytes, uint32_t mtu_bytes);

/* Where the IP header starts, behind any tags; or 0. */
static inline uint32_t offloads_find_ip(const uint8_t *frame, uint32_t bytes)
{
    for (uint32_t at = ETHERNET_TYPE_AT; at + 2 <= bytes; at += TAG_BYTES) {
        uint16_t type = load_be16(frame + at);

        if (USUALLY(type == TYPE_IPV4 || type == TYPE_IPV6))
            return at + 2;
        if (type != TYPE_8021Q && type != TYPE_8021AD)
            break;
    }
    return 0;
}

/* Offsets count from the start of the frame. */
struct tcp_place {
    uint32_t ip_at; /* the inner header, in a tunnel */
    uint32_t tcp_at;
};

/* Whether the frame ends with a whole TCP packet, also inside a tunnel. */
bool offloads_find_tcp(const uint8_t *frame, uint32_t bytes, struct tcp_place *place);

/* Sets that packet's checksums as a host leaves them for cutting, whatever they were. */
void offloads_unfinish_tcp(uint8_t *frame, uint32_t bytes);
