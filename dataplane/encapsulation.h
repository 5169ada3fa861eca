/*
 * InfiniBand packets and flow control inside Ethernet frames, one to a frame:
 *
 *    0  destination  03:53:4c:55:49:42, a local group address; receivers take any
 *    6  source       local and unicast, and another for each end of a link
 *   12  EtherType    0x88b5, IEEE 802's first local experimental one
 *   14  subtype      0x49, which tells it from other experiments
 *   15  version      1
 *   16  length       of the packet, big-endian; 6 is flow control
 *   18  the packet   LRH through VCRC, and then any padding
 */
#pragma once

#include <rte_mbuf.h>

#include "pipeline/infiniband/format.h"
#include "pipeline/packet/packet.h"

#define ENCAPSULATION_BYTES 18
#define ENCAPSULATION_SIGNATURE 0x88b54901 /* EtherType, subtype and version */
#define ENCAPSULATION_SIGNATURE_AT 12
#define ENCAPSULATION_LENGTH_AT 16

_Static_assert(ENCAPSULATION_BYTES <= PACKET_MIN_HEADROOM_BYTES, "any packet can be wrapped");

/* One end of a link: how each frame that it sends begins. */
struct encapsulation {
    uint8_t header[ENCAPSULATION_LENGTH_AT];
};

/* With a random source address, so that no two ends need to agree on theirs. */
struct encapsulation encapsulation_make(void);

/* The Ethernet MTU that carries every packet of this InfiniBand MTU. */
static inline uint32_t encapsulation_mtu_bytes(uint32_t mtu_bytes)
{
    return mtu_bytes + INFINIBAND_OVERHEAD_BYTES + ENCAPSULATION_BYTES - ETHERNET_HEADER_BYTES;
}

static inline void encapsulation_wrap(const struct encapsulation *end, struct packet *packet)
{
    uint32_t bytes = packet_length(packet);

    packet->mbuf.data_off -= ENCAPSULATION_BYTES;
    packet->mbuf.data_len += ENCAPSULATION_BYTES;
    packet->mbuf.pkt_len = bytes + ENCAPSULATION_BYTES;

    uint8_t *frame = packet_data(packet);

    memcpy(frame, end->header, sizeof(end->header));
    store_be16(frame + ENCAPSULATION_LENGTH_AT, (uint16_t)bytes);
}

/* Undoes encapsulation_wrap. */
static inline void encapsulation_strip(struct packet *packet)
{
    packet->mbuf.data_off += ENCAPSULATION_BYTES;
    packet->mbuf.data_len -= ENCAPSULATION_BYTES;
    packet->mbuf.pkt_len -= ENCAPSULATION_BYTES;
}

/* Shortens a chain to `bytes`, and frees the segments past that. */
void encapsulation_cut_chain(struct packet *packet, uint32_t bytes);

/* Leaves the frame as it is if it is of another kind, is cut short, or is this end's own. */
static inline bool encapsulation_unwrap(const struct encapsulation *end, struct packet *packet)
{
    const uint8_t *frame = packet_data(packet);

    if (RARELY(packet->mbuf.data_len <= ENCAPSULATION_BYTES ||
               load_be32(frame + ENCAPSULATION_SIGNATURE_AT) != ENCAPSULATION_SIGNATURE ||
               memcmp(frame + MAC_BYTES, end->header + MAC_BYTES, MAC_BYTES) == 0))
        return false;

    uint32_t bytes = load_be16(frame + ENCAPSULATION_LENGTH_AT);

    if (RARELY(bytes == 0 || bytes > packet_length(packet) - ENCAPSULATION_BYTES))
        return false;
    if (USUALLY(packet->mbuf.nb_segs == 1)) {
        packet->mbuf.data_off += ENCAPSULATION_BYTES;
        packet->mbuf.pkt_len = packet->mbuf.data_len = (uint16_t)bytes;
    } else {
        encapsulation_strip(packet);
        if (RARELY(bytes < packet_length(packet)))
            encapsulation_cut_chain(packet, bytes);
    }
    return true;
}
