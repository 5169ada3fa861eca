/* Finds the headers of an Ethernet frame. It reads nothing past `stored_bytes`. */
#pragma once

#include <netinet/in.h>

#include "pipeline/base/address.h"
#include "pipeline/base/bits.h"
#include "pipeline/drop/reasons.h"
#include "pipeline/packet/checksum.h"
#include "pipeline/packet/formats.h"

enum header_flag {
    HEADER_FRAGMENT = 1 << 0,
    HEADER_LATER_FRAGMENT = 1 << 1, /* so what follows the IP headers is only data */
    HEADER_PORTS = 1 << 2,          /* a whole TCP or UDP header is at l4_offset */
    HEADER_BTH = 1 << 3,            /* RoCEv2: a whole BTH follows the UDP header */
};

/* Whatever is not in the frame is zero. */
struct headers {
    uint16_t ethertype; /* behind up to two tags */
    uint16_t outer_tpid;
    uint16_t outer_tci;
    uint16_t l4_offset;
    uint16_t ip_bytes; /* the IP packet's length by its header, which the frame does hold */
    uint8_t l3_offset;
    uint8_t ip_family; /* set if there is a sound IP header at l3_offset */
    uint8_t tos;       /* DSCP and ECN */
    uint8_t protocol;  /* behind any extension headers */
    uint8_t flags;     /* enum header_flag */
    uint8_t fault;     /* enum drop_reason; the fields before the fault are still set */
};

/*
 * `stored_bytes` can be read of a frame of `frame_bytes`. Transport headers that the frame has, but
 * that were not stored, are no fault: they only go unseen.
 */
void parse_frame(const uint8_t *frame, uint32_t stored_bytes, uint32_t frame_bytes,
                 struct headers *headers);

HOT_INLINE uint64_t ipv4_fixed_header_sum(const uint8_t *ip)
{
    return (uint64_t)load_raw32(ip) + load_raw32(ip + 4) + load_raw32(ip + 8) +
           load_raw32(ip + 12) + load_raw32(ip + 16);
}

/* By its header. */
HOT_INLINE uint32_t ip_packet_bytes(const uint8_t *ip, uint8_t family)
{
    return family == IP_V4 ? load_be16(ip + IPV4_LENGTH_AT)
                           : IPV6_HEADER_BYTES + (uint32_t)load_be16(ip + IPV6_LENGTH_AT);
}

HOT_INLINE uint8_t ip_tos(const uint8_t *ip, uint8_t family)
{
    return family == IP_V4 ? ip[IPV4_TOS_AT] : (uint8_t)(load_be16(ip) >> 4);
}

/* As mac_to_number, for an address in a frame, which has more bytes behind it. */
HOT_INLINE uint64_t load_mac_number(const uint8_t *from)
{
    return load_be64(from) >> 16;
}

/*
 * Gives parse_frame's answer for what most frames are: untagged, sound IPv4 with no options, not a
 * fragment, and long enough for TCP or RoCE. Returns false for any other.
 */
HOT_INLINE bool parse_plain_frame(const uint8_t *frame, uint32_t stored_bytes, uint32_t frame_bytes,
                                  struct headers *headers)
{
    enum {
        L4_AT = ETHERNET_HEADER_BYTES + IPV4_HEADER_BYTES,
        LEAST_IP_BYTES = IPV4_HEADER_BYTES + UDP_HEADER_BYTES + BTH_BYTES,
    };
    const uint8_t *ip = frame + ETHERNET_HEADER_BYTES;

    if (stored_bytes < ETHERNET_HEADER_BYTES + LEAST_IP_BYTES ||
        (load_raw32(frame + ETHERNET_TYPE_AT) & htobe32(0xffffff00)) !=
            htobe32(TYPE_IPV4 << 16 | IPV4_PLAIN_FIRST_BYTE << 8) ||
        load_be16(ip + IPV4_FRAGMENT_AT) & (IPV4_MORE_FRAGMENTS | IPV4_OFFSET_MASK))
        return false;

    uint32_t ip_bytes = load_be16(ip + IPV4_LENGTH_AT);
    uint8_t protocol = ip[IPV4_PROTOCOL_AT];
    uint8_t flags = protocol == IPPROTO_TCP ? HEADER_PORTS : 0;

    if (ip_bytes < LEAST_IP_BYTES || ETHERNET_HEADER_BYTES + ip_bytes > frame_bytes ||
        !checksum_holds(ipv4_fixed_header_sum(ip)))
        return false;
    if (protocol == IPPROTO_UDP)
        flags = load_be16(frame + L4_AT + 2) == ROCE_UDP_PORT ? HEADER_PORTS | HEADER_BTH
                                                              : HEADER_PORTS;
    *headers = (struct headers){
        .ethertype = TYPE_IPV4,
        .l4_offset = L4_AT,
        .ip_bytes = (uint16_t)ip_bytes,
        .l3_offset = ETHERNET_HEADER_BYTES,
        .ip_family = IP_V4,
        .tos = ip[IPV4_TOS_AT],
        .protocol = protocol,
        .flags = flags,
    };
    return true;
}

/* Whether even a bridge must drop it. */
static inline bool headers_broken_at_l2(const struct headers *headers)
{
    return headers->l3_offset == 0;
}

HOT_INLINE bool headers_are_mac_control(const struct headers *headers)
{
    return headers->ethertype == TYPE_MAC_CONTROL && !headers->outer_tpid;
}

/* These two need ip_family. */
static inline struct ip_address headers_source(const uint8_t *frame, const struct headers *headers)
{
    return ip_from_bytes(headers->ip_family,
                         frame + headers->l3_offset +
                             (headers->ip_family == IP_V4 ? IPV4_SOURCE_AT : IPV6_SOURCE_AT));
}

static inline struct ip_address headers_destination(const uint8_t *frame,
                                                    const struct headers *headers)
{
    return ip_from_bytes(
        headers->ip_family,
        frame + headers->l3_offset +
            (headers->ip_family == IP_V4 ? IPV4_DESTINATION_AT : IPV6_DESTINATION_AT));
}
