/*
 * The Extensible Record Format, in which InfiniBand is captured: a header of 16 bytes, any
 * extension headers, and the packet from its LRH through its VCRC.
 */
#pragma once

#include "pipeline/infiniband/format.h"

#define ERF_HEADER_BYTES 16
#define ERF_TYPE_AT 8
#define ERF_FLAGS_AT 9
#define ERF_RECORD_LENGTH_AT 10
#define ERF_LOSS_COUNTER_AT 12
#define ERF_WIRE_LENGTH_AT 14

#define ERF_TYPE_INFINIBAND 21
#define ERF_TYPE_INFINIBAND_LINK 25
#define ERF_FLAG_VARYING_LENGTH 0x04

/*
 * Wireshark first reads a flow-control packet as if it began with an LRH, and calls it malformed if
 * that runs off its end. The first length is usual. The second is for a packet whose FCTBS makes
 * that LRH announce a header after it.
 */
#define ERF_CREDIT_BYTES 8
#define ERF_LONG_CREDIT_BYTES (LRH_BYTES + GRH_BYTES)
#define ERF_MAX_PADDING_BYTES (ERF_LONG_CREDIT_BYTES - CREDIT_PACKET_BYTES)

/* A timestamp is little-endian. Its high half is seconds, and its low half a binary fraction. */
#define ERF_ONE_SECOND (UINT64_C(1) << 32)
#define ERF_NS_PER_S UINT64_C(1000000000)

static inline uint64_t erf_time_ns(const uint8_t header[ERF_HEADER_BYTES])
{
    uint64_t stamp = le64toh(load_raw64(header));

    return stamp / ERF_ONE_SECOND * ERF_NS_PER_S +
           (stamp % ERF_ONE_SECOND * ERF_NS_PER_S + ERF_ONE_SECOND / 2) / ERF_ONE_SECOND;
}

/*
 * Writes the header for a packet of up to 65,535 bytes, and returns how many zeros must follow its
 * stored bytes.
 */
static inline uint32_t erf_make_header(uint8_t header[ERF_HEADER_BYTES], uint64_t time_ns,
                                       const uint8_t *packet, uint32_t stored_bytes,
                                       uint32_t packet_bytes)
{
    bool is_credit = packet_bytes == CREDIT_PACKET_BYTES;
    uint32_t wire_bytes = is_credit ? ERF_CREDIT_BYTES : packet_bytes;

    if (is_credit && stored_bytes == packet_bytes && lrh_next_header(packet) >= NEXT_BTH)
        wire_bytes = ERF_LONG_CREDIT_BYTES;

    uint32_t padding_bytes = stored_bytes == packet_bytes ? wire_bytes - packet_bytes : 0;
    uint32_t record_bytes = ERF_HEADER_BYTES + stored_bytes + padding_bytes;
    /* Rounded up, so that a reader gets the same nanosecond whether it rounds or truncates. */
    uint64_t fraction = (time_ns % ERF_NS_PER_S * ERF_ONE_SECOND + ERF_NS_PER_S - 1) / ERF_NS_PER_S;
    uint64_t stamp = htole64(time_ns / ERF_NS_PER_S * ERF_ONE_SECOND + fraction);

    memcpy(header, &stamp, sizeof(stamp));
    header[ERF_TYPE_AT] = is_credit ? ERF_TYPE_INFINIBAND_LINK : ERF_TYPE_INFINIBAND;
    header[ERF_FLAGS_AT] = ERF_FLAG_VARYING_LENGTH;
    store_be16(header + ERF_RECORD_LENGTH_AT,
               record_bytes < UINT16_MAX ? (uint16_t)record_bytes : UINT16_MAX);
    store_be16(header + ERF_LOSS_COUNTER_AT, 0);
    store_be16(header + ERF_WIRE_LENGTH_AT, (uint16_t)wire_bytes);
    return padding_bytes;
}
