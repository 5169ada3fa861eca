#include "pipeline/packet/parser.h"

#define EXTENSION_MIN_BYTES 8
#define FRAGMENT_OFFSET_MASK 0xfff8
#define FRAGMENT_MORE 1

/* `readable_end` is where the stored bytes or the IP packet end, whichever comes first. */
HOT_INLINE void parse_transport(const uint8_t *frame, uint32_t at, uint32_t readable_end,
                                struct headers *headers)
{
    uint32_t ip_end = (uint32_t)headers->l3_offset + headers->ip_bytes;
    bool udp = headers->protocol == IPPROTO_UDP;

    headers->l4_offset = (uint16_t)at;
    if (!udp && headers->protocol != IPPROTO_TCP)
        return;

    uint32_t end = at + (udp ? UDP_HEADER_BYTES : TCP_HEADER_BYTES);

    if (RARELY(end > readable_end)) {
        if (end > ip_end)
            headers->fault = udp ? DROP_UDP_PARSING : DROP_TCP_PARSING;
        return;
    }
    headers->flags |= HEADER_PORTS;
    if (udp && load_be16(frame + at + 2) == ROCE_UDP_PORT && end + BTH_BYTES <= readable_end)
        headers->flags |= HEADER_BTH;
}

HOT_INLINE uint32_t readable_end_of(const struct headers *headers, uint32_t stored_bytes)
{
    uint32_t ip_end = (uint32_t)headers->l3_offset + headers->ip_bytes;

    return ip_end < stored_bytes ? ip_end : stored_bytes;
}

HOT_INLINE bool ipv4_header_holds(const uint8_t *ip, uint32_t stored_bytes, uint32_t frame_bytes)
{
    if (stored_bytes < IPV4_HEADER_BYTES)
        return false;

    uint32_t header_bytes = IPV4_HEADER_BYTES;
    uint32_t total_bytes = load_be16(ip + IPV4_LENGTH_AT);
    uint64_t sum = ipv4_fixed_header_sum(ip);

    if (RARELY(ip[0] != IPV4_PLAIN_FIRST_BYTE)) {
        header_bytes = (ip[0] & 0xfU) * 4;
        if (ip[0] >> 4 != IP_V4 || header_bytes < IPV4_HEADER_BYTES || header_bytes > stored_bytes)
            return false;
        sum = checksum_add(sum, ip + IPV4_HEADER_BYTES, header_bytes - IPV4_HEADER_BYTES);
    }
    return total_bytes >= header_bytes && total_bytes <= frame_bytes &&
           checksum_fold(sum) == CHECKSUM_HOLDS;
}

HOT_INLINE void parse_ipv4(const uint8_t *frame, uint32_t stored_bytes, uint32_t frame_bytes,
                           struct headers *headers)
{
    uint32_t at = headers->l3_offset;
    const uint8_t *ip = frame + at;

    if (RARELY(!ipv4_header_holds(ip, stored_bytes - at, frame_bytes - at))) {
        headers->fault = DROP_IP_HEADER_CORRUPTED;
        return;
    }
    headers->ip_family = IP_V4;
    headers->ip_bytes = load_be16(ip + IPV4_LENGTH_AT);
    headers->tos = ip[IPV4_TOS_AT];
    headers->protocol = ip[IPV4_PROTOCOL_AT];

    uint16_t fragment = load_be16(ip + IPV4_FRAGMENT_AT);

    if (RARELY(fragment & (IPV4_MORE_FRAGMENTS | IPV4_OFFSET_MASK))) {
        headers->flags |= HEADER_FRAGMENT;
        if (fragment & IPV4_OFFSET_MASK) {
            headers->flags |= HEADER_LATER_FRAGMENT;
            return;
        }
    }
    parse_transport(frame, at + (ip[0] & 0xfU) * 4, readable_end_of(headers, stored_bytes),
                    headers);
}

static bool is_extension(uint8_t protocol)
{
    return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
           protocol == IPPROTO_FRAGMENT || protocol == IPPROTO_AH || protocol == IPPROTO_DSTOPTS;
}

static uint32_t extension_bytes(uint8_t protocol, const uint8_t *extension)
{
    if (protocol == IPPROTO_FRAGMENT)
        return EXTENSION_MIN_BYTES;
    return protocol == IPPROTO_AH ? (extension[1] + 2U) * 4 : (extension[1] + 1U) * 8;
}

/* Returns where the transport header starts, or 0 if none can be seen. */
static uint32_t skip_extensions(const uint8_t *frame, uint32_t at, uint32_t readable_end,
                                struct headers *headers)
{
    uint32_t ip_end = (uint32_t)headers->l3_offset + headers->ip_bytes;

    while (is_extension(headers->protocol)) {
        const uint8_t *extension = frame + at;
        uint8_t kind = headers->protocol;
        bool readable = at + EXTENSION_MIN_BYTES <= readable_end;

        at += readable ? extension_bytes(kind, extension) : EXTENSION_MIN_BYTES;
        if (at > ip_end)
            headers->fault = DROP_IP_1_PARSING;
        if (at > ip_end || !readable)
            return 0;
        headers->protocol = extension[0];
        if (kind != IPPROTO_FRAGMENT)
            continue;

        uint16_t fragment = load_be16(extension + 2);

        if (fragment & (FRAGMENT_OFFSET_MASK | FRAGMENT_MORE))
            headers->flags |= HEADER_FRAGMENT;
        if (fragment & FRAGMENT_OFFSET_MASK) {
            headers->flags |= HEADER_LATER_FRAGMENT;
            return 0;
        }
    }
    return at <= UINT16_MAX ? at : 0;
}

HOT_INLINE void parse_ipv6(const uint8_t *frame, uint32_t stored_bytes, uint32_t frame_bytes,
                           struct headers *headers)
{
    const uint8_t *ip = frame + headers->l3_offset;
    uint32_t at = headers->l3_offset + IPV6_HEADER_BYTES;

    if (RARELY(at > stored_bytes || ip[0] >> 4 != IP_V6 ||
               at + load_be16(ip + IPV6_LENGTH_AT) > frame_bytes ||
               load_be16(ip + IPV6_LENGTH_AT) > UINT16_MAX - IPV6_HEADER_BYTES)) {
        headers->fault = DROP_IP_HEADER_CORRUPTED;
        return;
    }
    headers->ip_family = IP_V6;
    headers->ip_bytes = (uint16_t)ip_packet_bytes(ip, IP_V6);
    headers->tos = ip_tos(ip, IP_V6);
    headers->protocol = ip[IPV6_NEXT_HEADER_AT];

    uint32_t readable_end = readable_end_of(headers, stored_bytes);

    if (RARELY(headers->protocol != IPPROTO_UDP && headers->protocol != IPPROTO_TCP))
        at = skip_extensions(frame, at, readable_end, headers);
    if (at)
        parse_transport(frame, at, readable_end, headers);
}

HOT_INLINE bool is_tag(uint16_t ethertype)
{
    return ethertype == TYPE_8021Q || ethertype == TYPE_8021AD;
}

HOT_INLINE bool parse_ethernet(const uint8_t *frame, uint32_t stored_bytes, struct headers *headers)
{
    uint32_t at = ETHERNET_HEADER_BYTES;

    if (RARELY(stored_bytes < at)) {
        headers->fault = DROP_RUNT_FRAME;
        return false;
    }

    uint16_t ethertype = load_be16(frame + ETHERNET_TYPE_AT);

    for (unsigned tags = 0; RARELY(is_tag(ethertype)) && tags < MAX_TAGS; tags++) {
        if (at + TAG_BYTES > stored_bytes) {
            headers->fault = DROP_VLAN_PARSING;
            return false;
        }
        if (tags == 0) {
            headers->outer_tpid = ethertype;
            headers->outer_tci = load_be16(frame + at);
        }
        ethertype = load_be16(frame + at + 2);
        at += TAG_BYTES;
    }
    headers->ethertype = ethertype;
    headers->l3_offset = (uint8_t)at;
    return true;
}

void parse_frame(const uint8_t *frame, uint32_t stored_bytes, uint32_t frame_bytes,
                 struct headers *headers)
{
    *headers = (struct headers){0};
    if (RARELY(!parse_ethernet(frame, stored_bytes, headers)))
        return;
    if (headers->ethertype == TYPE_IPV4)
        parse_ipv4(frame, stored_bytes, frame_bytes, headers);
    else if (headers->ethertype == TYPE_IPV6)
        parse_ipv6(frame, stored_bytes, frame_bytes, headers);
}
