/*
 * Passes over nearly every frame that offloaded_take would neither change nor learn from. Each
 * frame of a replay comes here, so it looks at few bytes, and is inlined for the usual headers.
 */
#pragma once

#include <netinet/in.h>

#include "pipeline/packet/checksum.h"
#include "tools/sim/capture/frame.h"
#include "tools/sim/capture/handshakes.h"

#define TCP_CHECKSUM_AT 16

struct ip_layout {
    uint32_t at;
    uint32_t header_bytes;
    bool is_ipv6;
};

HOT_INLINE bool holds_pseudo_header_sum(const uint8_t *ip, struct ip_layout layout,
                                        uint8_t protocol, uint32_t field_at)
{
    uint32_t bytes = layout.is_ipv6 ? load_be16(ip + IPV6_LENGTH_AT)
                                    : load_be16(ip + IPV4_LENGTH_AT) - layout.header_bytes;
    uint32_t end = layout.is_ipv6 ? IPV6_HEADER_BYTES : IPV4_HEADER_BYTES;
    uint64_t sum =
        htobe32(protocol + bytes + UINT16_MAX - load_be16(ip + layout.header_bytes + field_at));

    for (uint32_t at = layout.is_ipv6 ? IPV6_SOURCE_AT : IPV4_SOURCE_AT; at < end; at += 4)
        sum += load_raw32(ip + at);
    return checksum_holds(sum);
}

/* VXLAN, its GPE, Geneve, and VXLAN as Linux has it by default. */
HOT_INLINE bool is_tunnel_port(uint16_t port)
{
    return port == 4789 || port == 4790 || port == 6081 || port == 8472;
}

/* Eight bytes after the IP header are stored. */
HOT_INLINE bool is_suspect_packet(const struct capture_frame *frame, struct ip_layout layout,
                                  uint32_t mtu_bytes)
{
    const uint8_t *ip = frame->data + layout.at, *transport = ip + layout.header_bytes;
    uint8_t protocol = ip[layout.is_ipv6 ? IPV6_NEXT_HEADER_AT : IPV4_PROTOCOL_AT];

    if (USUALLY(protocol == IPPROTO_UDP)) {
        uint16_t port = load_be16(transport + sizeof(uint16_t));

        if (port == ROCE_UDP_PORT && !load_be16(transport + UDP_CHECKSUM_AT))
            return false;
        return is_tunnel_port(port) || frame->frame_bytes - layout.at > mtu_bytes ||
               holds_pseudo_header_sum(ip, layout, IPPROTO_UDP, UDP_CHECKSUM_AT);
    }
    if (protocol == IPPROTO_TCP)
        return frame->stored_bytes >= layout.at + layout.header_bytes + TCP_HEADER_BYTES &&
               (transport[TCP_FLAGS_AT] & TCP_SYN || frame->frame_bytes - layout.at > mtu_bytes ||
                !load_be16(ip + (layout.is_ipv6 ? IPV6_LENGTH_AT : IPV4_LENGTH_AT)) ||
                holds_pseudo_header_sum(ip, layout, IPPROTO_TCP, TCP_CHECKSUM_AT));
    return protocol == IPPROTO_SCTP || protocol == IPPROTO_GRE || protocol == IPPROTO_IPIP ||
           protocol == IPPROTO_IPV6 || protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
           protocol == IPPROTO_DSTOPTS;
}

/* No packet with a finished checksum that is within `mtu_bytes` is to be cut. */
HOT_INLINE bool is_suspect_frame(const struct capture_frame *frame, uint32_t mtu_bytes)
{
    uint32_t at = offloads_find_ip(frame->data, frame->stored_bytes);

    if (!at || frame->stored_bytes < at + IPV4_HEADER_BYTES + UDP_HEADER_BYTES)
        return false;
    if (USUALLY(frame->data[at] == IPV4_PLAIN_FIRST_BYTE))
        return is_suspect_packet(frame, (struct ip_layout){at, IPV4_HEADER_BYTES, false},
                                 mtu_bytes);
    if (frame->data[at] >> 4 == IP_V6)
        return frame->stored_bytes >= at + IPV6_HEADER_BYTES + UDP_HEADER_BYTES &&
               is_suspect_packet(frame, (struct ip_layout){at, IPV6_HEADER_BYTES, true}, mtu_bytes);

    uint32_t header_bytes = (frame->data[at] & 0xf) * 4U;

    return header_bytes > IPV4_HEADER_BYTES &&
           frame->stored_bytes >= at + header_bytes + UDP_HEADER_BYTES;
}
