/*
 * InfiniBand packets as they are on the wire, from the local route header (LRH) through the VCRC.
 * A packet of exactly CREDIT_PACKET_BYTES is a flow-control packet, which has no LRH.
 */
#pragma once

#include <stdbool.h>

#include "pipeline/base/bits.h"
#include "pipeline/packet/formats.h"

#define LANE_COUNT 16
#define MAX_DATA_LANES 15
#define MANAGEMENT_LANE 15
#define SERVICE_LEVEL_COUNT 16
#define BLOCK_BYTES 64

#define LRH_BYTES 8
#define LRH_LANE_AT 0  /* the high four bits; the low ones are the link version, 0 */
#define LRH_LEVEL_AT 1 /* the high four bits; the low two are an enum next_header */
#define LRH_DLID_AT 2
#define LRH_WORDS_AT 4 /* eleven bits: four-byte words before the VCRC */
#define LRH_WORDS_MASK 0x7ff
#define LRH_SLID_AT 6

enum next_header {
    NEXT_RAW,
    NEXT_RAW_IPV6,
    NEXT_BTH,
    NEXT_GRH,
};

#define GRH_BYTES 40
#define GRH_VERSION 6
#define GRH_PAYLOAD_LENGTH_AT 4 /* from the BTH through the ICRC */

#define BTH_PKEY_AT 2
#define BTH_CONGESTION_AT 4
#define BTH_FECN 0x80
#define BTH_BECN 0x40

#define ICRC_BYTES 4
#define VCRC_BYTES 2
#define CREDIT_PACKET_BYTES 6

/* An MTU counts the payload. Headers and CRCs may add this much. */
#define INFINIBAND_OVERHEAD_BYTES 126
#define MIN_INFINIBAND_MTU_BYTES 256
#define MAX_INFINIBAND_MTU_BYTES 4096

#define FIRST_MULTICAST_LID 0xc000
#define PERMISSIVE_LID 0xffff

#define PKEY_FULL_MEMBER 0x8000
#define PKEY_PARTITION_MASK 0x7fff

/* A symbol time is that of one byte on one of a link's four wires. */
#define SYMBOL_BYTES 4

static inline uint32_t blocks_for(uint32_t packet_bytes)
{
    return (packet_bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

static inline unsigned lrh_lane(const uint8_t *lrh)
{
    return lrh[LRH_LANE_AT] >> 4;
}

static inline unsigned lrh_service_level(const uint8_t *lrh)
{
    return lrh[LRH_LEVEL_AT] >> 4;
}

static inline enum next_header lrh_next_header(const uint8_t *lrh)
{
    return lrh[LRH_LEVEL_AT] & 3;
}

static inline uint16_t lrh_dlid(const uint8_t *lrh)
{
    return load_be16(lrh + LRH_DLID_AT);
}

/* The length that the header claims for the whole packet. */
static inline uint32_t lrh_packet_bytes(const uint8_t *lrh)
{
    return (load_be16(lrh + LRH_WORDS_AT) & LRH_WORDS_MASK) * 4U + VCRC_BYTES;
}

/* Where the BTH starts, or 0 in a raw packet, which has neither that nor an ICRC. */
static inline unsigned lrh_bth_offset(const uint8_t *lrh)
{
    if (USUALLY(lrh_next_header(lrh) == NEXT_BTH))
        return LRH_BYTES;
    return lrh_next_header(lrh) == NEXT_GRH ? LRH_BYTES + GRH_BYTES : 0;
}

static inline bool lid_is_multicast(uint16_t lid)
{
    return lid >= FIRST_MULTICAST_LID && lid != PERMISSIVE_LID;
}
