/*
 * The packets of a reduction, in a format of our own: an LRH, a BTH whose queue pair is the tree,
 * a reduction header, and a piece of a vector. Each crosses one link. docs/reduction.md draws them.
 */
#pragma once

#include "pipeline/infiniband/format.h"
#include "pipeline/packet/packet.h"
#include "pipeline/reduction/arithmetic.h"

#define REDUCTION_HEADER_BYTES 16
#define SEGMENT_DATA_AT (LRH_BYTES + BTH_BYTES + REDUCTION_HEADER_BYTES)
#define MAX_SEGMENT_BYTES MAX_INFINIBAND_MTU_BYTES
#define MAX_TREE_NUMBER 0xffffff
#define MAX_TREE_SLOTS 4096
#define EVERY_PLACE UINT32_MAX

/* BTH opcodes, from the range that is left to manufacturers. */
enum segment_kind {
    SEGMENT_CONTRIBUTION = 0xd0, /* towards the root */
    SEGMENT_RESULT,              /* from it; with no data where no receiver lies */
    SEGMENT_WAIT,                /* answers a repeat: some other host has yet to contribute */
};

/* What all contributions to one sum must agree on. A place numbers a host in its tree's order. */
struct segment_shape {
    uint32_t receiver; /* a place, or EVERY_PLACE */
    uint16_t bytes;
    uint8_t datatype; /* enum datatype */
    uint8_t op;       /* enum reduction_op */
};

struct segment {
    uint64_t sequence; /* from 0, through all collectives of the tree */
    struct segment_shape shape;
    uint32_t tree;
    uint8_t kind; /* enum segment_kind */
};

struct segment_route {
    uint16_t dlid;
    uint16_t slid;
    uint16_t pkey;
    uint8_t level;
    uint8_t lane;
};

static inline uint32_t segment_packet_bytes(uint32_t data_bytes)
{
    return SEGMENT_DATA_AT + (data_bytes + 3) / 4 * 4 + ICRC_BYTES + VCRC_BYTES;
}

static inline uint8_t *segment_data(const struct packet *packet)
{
    return packet_data(packet) + SEGMENT_DATA_AT;
}

/* Whether it has one of those opcodes. */
static inline bool packet_is_segment(const struct packet *packet)
{
    const uint8_t *lrh = packet_data(packet);

    return packet->mbuf.data_len >= LRH_BYTES + BTH_BYTES && lrh_next_header(lrh) == NEXT_BTH &&
           lrh[LRH_BYTES] >= SEGMENT_CONTRIBUTION && lrh[LRH_BYTES] <= SEGMENT_WAIT;
}

/* Of such a packet. False if it is malformed, or some of its bytes are not in its first buffer. */
bool segment_read(const struct packet *packet, struct segment *segment);

/* Writes the headers, the pad and the CRCs around data that is already in its place. */
void segment_seal(struct packet *packet, const struct segment *segment,
                  const struct segment_route *route);
