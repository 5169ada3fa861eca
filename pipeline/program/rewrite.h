/* Gives a frame the first bytes that a program has made for it. */
#pragma once

#include "pipeline/base/bits.h"
#include "pipeline/packet/edit.h"
#include "pipeline/program/stage.h"

/* What a chained frame keeps in its first segment, where the headers are read. */
#define LEAST_FIRST_SEGMENT_BYTES 256

HOT_INLINE uint32_t rewritten_length(const struct program_rewrite *rewrite,
                                     const struct packet *packet)
{
    return packet_length(packet) - rewrite->cut_bytes + rewrite->head_bytes;
}

HOT_INLINE bool rewrite_is_possible(const struct program_rewrite *rewrite,
                                    const struct packet *packet)
{
    return rewrite->head_bytes <= MAX_PROGRAM_HEAD_BYTES &&
           rewrite->cut_bytes <= packet_length(packet) &&
           rewritten_length(rewrite, packet) >= ETHERNET_HEADER_BYTES &&
           rewritten_length(rewrite, packet) <= MAX_FRAME_BYTES;
}

/* Whether the packet's first segment can take the change, and keep what packet.h promises. */
HOT_INLINE bool rewrite_fits(const struct program_rewrite *rewrite, const struct packet *packet)
{
    const struct rte_mbuf *first = &packet->mbuf;
    uint32_t head = rewrite->head_bytes, cut = rewrite->cut_bytes;

    if (RARELY(cut > first->data_len || cut > MAX_PROGRAM_HEAD_BYTES))
        return false;
    if (head >= cut)
        return head == cut || first->data_off >= PACKET_MIN_HEADROOM_BYTES + head - cut;
    return !first->next || first->data_len - cut + head >= LEAST_FIRST_SEGMENT_BYTES;
}

/* Touches nothing outside either range. For the usual headers, this costs less than a call. */
HOT_INLINE void copy_headers(uint8_t *to, const uint8_t *from, size_t bytes)
{
    if (USUALLY(bytes - 32 <= 32)) {
        memcpy(to, from, 32);
        memcpy(to + bytes - 32, from + bytes - 32, 32);
    } else if (bytes - 16 <= 16) {
        memcpy(to, from, 16);
        memcpy(to + bytes - 16, from + bytes - 16, 16);
    } else if (bytes) {
        memcpy(to, from, bytes);
    }
}

HOT_INLINE void rewrite_in_place(const struct program_rewrite *rewrite, struct packet *packet)
{
    if (rewrite->cut_bytes != rewrite->head_bytes)
        packet_trim_front(packet, (int)rewrite->cut_bytes - (int)rewrite->head_bytes);
    copy_headers(packet_data(packet), rewrite->head, rewrite->head_bytes);
}

/* A new packet, with the notes of the one that it is made from; or NULL. It is not booked. */
struct packet *rewrite_into_new(const struct pipeline_driver *driver,
                                const struct program_rewrite *rewrite, const struct packet *packet);

/* Notes where the frame's payload begins, and whether it has an IP header that can be marked. */
HOT_INLINE void note_headers(struct packet *packet)
{
    const uint8_t *frame = packet_data(packet);
    uint32_t stored_bytes = packet->mbuf.data_len, at = ETHERNET_HEADER_BYTES;
    uint16_t type = USUALLY(stored_bytes >= at) ? load_be16(frame + ETHERNET_TYPE_AT) : 0;

    while (RARELY(type == TYPE_8021Q || type == TYPE_8021AD) && at < FRAME_HEADER_MAX_BYTES &&
           at + TAG_BYTES <= stored_bytes) {
        type = load_be16(frame + at + 2);
        at += TAG_BYTES;
    }

    bool is_ip = type == TYPE_IPV4
                     ? at + IPV4_HEADER_BYTES <= stored_bytes && frame[at] >> 4 == IP_V4
                     : type == TYPE_IPV6 && at + IPV6_HEADER_BYTES <= stored_bytes &&
                           frame[at] >> 4 == IP_V6;

    packet->l3_offset = (uint8_t)at;
    packet->edits = is_ip ? EDIT_IS_IP : 0;
}
