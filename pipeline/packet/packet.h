/*
 * A packet is an mbuf with the pipeline's notes in its private area. The driver owns the storage:
 * a mempool when live, plain memory in virtual time. Whoever holds a packet may write it.
 *
 * `pkt_len` is the frame's length without FCS. Its bytes may be chained, or fewer than `pkt_len`
 * (a capture of headers only); absent bytes count as zeros. Headers are read from the first
 * segment alone, which has PACKET_MIN_HEADROOM_BYTES free before it and is shared with no other.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <rte_mbuf_core.h>

#include "pipeline/base/address.h"

#define PACKET_MIN_HEADROOM_BYTES 32
#define BURST_PACKETS 32

struct packet {
    struct rte_mbuf mbuf;

    /* The driver sets these two. */
    uint64_t arrival_ps; /* of the first bit when cutting through, else of the last */
    uint16_t in_port;    /* NO_PORT on the switch's own frames */

    /*
     * The rest is the pipeline's. In the InfiniBand mode cells are blocks, the priority is the
     * service level, the group is the lane that it came on, and l3_offset is that of the BTH or 0.
     */
    uint16_t cells;
    union {
        struct {
            uint8_t priority;
            uint8_t group;
            uint8_t l3_offset;
            uint8_t edits; /* enum packet_edit */
        };
        uint32_t classified; /* all four, to copy them */
    };
    uint64_t departure_ps; /* the earliest while queued; once sent, when the first bit left */
    struct packet *next;
    struct packet *previous;
    struct mac next_hop_mac;
    uint16_t out_tci;
    struct flood *flood;     /* that this is a copy in, or NULL */
    uint16_t received_bytes; /* with EDIT_RESIZED */
    uint8_t out_lane;
    uint8_t ordinal; /* of its arrival, while flows are recorded */

    /* On the way from one worker to another. */
    uint16_t out_port;
    bool in_pool; /* at egress */
};

/* A mempool's priv_size. */
#define PACKET_PRIVATE_BYTES (sizeof(struct packet) - sizeof(struct rte_mbuf))

static inline uint8_t *packet_data(const struct packet *packet)
{
    return (uint8_t *)packet->mbuf.buf_addr + packet->mbuf.data_off;
}

static inline uint32_t packet_length(const struct packet *packet)
{
    return packet->mbuf.pkt_len;
}

/*
 * Sets up a packet that comes from no mempool. `buffer` has PACKET_MIN_HEADROOM_BYTES and then
 * `stored_bytes` of a frame of `frame_bytes`.
 */
static inline void packet_attach(struct packet *packet, void *buffer, uint16_t stored_bytes,
                                 uint32_t frame_bytes)
{
    packet->mbuf.buf_addr = buffer;
    packet->mbuf.data_off = PACKET_MIN_HEADROOM_BYTES;
    packet->mbuf.data_len = stored_bytes;
    packet->mbuf.pkt_len = frame_bytes;
    packet->mbuf.nb_segs = 1;
    packet->mbuf.next = NULL;
}

/* Copies up to `bytes` from the start of the frame, and returns how many there were. */
static inline uint32_t packet_read(const struct packet *packet, void *to, uint32_t bytes)
{
    uint32_t copied = 0;

    for (const struct rte_mbuf *part = &packet->mbuf; part && copied < bytes; part = part->next) {
        uint32_t step = part->data_len < bytes - copied ? part->data_len : bytes - copied;

        memcpy((uint8_t *)to + copied, (const uint8_t *)part->buf_addr + part->data_off, step);
        copied += step;
    }
    return copied;
}
