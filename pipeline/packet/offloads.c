#include "pipeline/packet/offloads.h"

#include <stdbool.h>
#include <stddef.h>

#include <rte_ip.h>
#include <rte_sctp.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "pipeline/base/bits.h"

#define IN_IPV4(field) offsetof(struct rte_ipv4_hdr, field)
#define IN_IPV6(field) offsetof(struct rte_ipv6_hdr, field)
#define IPV6_ADDRESS_BYTES 16
#define EXTENSION_UNIT_BYTES 8
#define MOST_TUNNEL_HEADER_BYTES 128

/* Offsets count from the start of the frame. */
struct datagram {
    uint32_t ip_at;
    uint32_t transport_at;
    uint32_t transport_bytes;
    uint32_t address_sum;
    uint8_t protocol;
    bool is_ipv6;
};

static uint32_t sum_words(const uint8_t *bytes, uint32_t count)
{
    uint32_t sum = count % 2 ? (uint32_t)bytes[count - 1] << 8 : 0;

    for (uint32_t at = 0; at + 1 < count; at += 2)
        sum += load_be16(bytes + at);
    return sum;
}

static uint16_t fold(uint32_t sum)
{
    sum = (sum & UINT16_MAX) + (sum >> 16);
    return (uint16_t)(sum + (sum >> 16));
}

static uint16_t pseudo_header_sum(const struct datagram *datagram)
{
    return fold(datagram->address_sum + datagram->protocol + datagram->transport_bytes);
}

/* BIG TCP's packets are too long for the field, and have 0 there. */
static bool states_length(const uint8_t *field, uint32_t bytes)
{
    return load_be16(field) == (bytes > UINT16_MAX ? 0 : bytes);
}

/* Linux finishes a checksum before it makes fragments, and pads nothing on a veth. */
static bool read_ipv4(const uint8_t *ip, uint32_t bytes, struct datagram *datagram)
{
    uint32_t header_bytes = (ip[0] & RTE_IPV4_HDR_IHL_MASK) * RTE_IPV4_IHL_MULTIPLIER;

    if (header_bytes < sizeof(struct rte_ipv4_hdr) || header_bytes > bytes ||
        !states_length(ip + IN_IPV4(total_length), bytes) ||
        load_be16(ip + IN_IPV4(fragment_offset)) &
            (RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK))
        return false;
    *datagram = (struct datagram){
        .transport_bytes = bytes - header_bytes,
        .address_sum = sum_words(ip + IN_IPV4(src_addr), 2 * sizeof(uint32_t)),
        .protocol = ip[IN_IPV4(next_proto_id)],
    };
    return true;
}

static bool read_ipv6(const uint8_t *ip, uint32_t bytes, struct datagram *datagram)
{
    uint32_t at = sizeof(struct rte_ipv6_hdr);

    if (bytes < at || !states_length(ip + IN_IPV6(payload_len), bytes - at))
        return false;

    const uint8_t *destination = ip + IN_IPV6(dst_addr);
    uint8_t protocol = ip[IN_IPV6(proto)];

    while (protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
           protocol == IPPROTO_DSTOPTS) {
        const uint8_t *header = ip + at;

        if (at + EXTENSION_UNIT_BYTES > bytes)
            return false;
        at += (header[1] + 1u) * EXTENSION_UNIT_BYTES;
        if (at > bytes)
            return false;
        /* With segments left, the sum has the last one, which a segment routing list has first. */
        if (protocol == IPPROTO_ROUTING && header[1] >= 2 && header[3] > 0)
            destination = header + EXTENSION_UNIT_BYTES;
        protocol = header[0];
    }
    *datagram = (struct datagram){
        .transport_bytes = bytes - at,
        .address_sum = sum_words(ip + IN_IPV6(src_addr), IPV6_ADDRESS_BYTES) +
                       sum_words(destination, IPV6_ADDRESS_BYTES),
        .protocol = protocol,
        .is_ipv6 = true,
    };
    return true;
}

/* Whether a whole IP packet starts at `at`, and ends with the frame. */
static bool read_ip(const uint8_t *frame, uint32_t bytes, uint32_t at, struct datagram *datagram)
{
    unsigned version = at < bytes ? frame[at] >> 4 : 0;

    if (!(version == 4 && read_ipv4(frame + at, bytes - at, datagram)) &&
        !(version == 6 && read_ipv6(frame + at, bytes - at, datagram)))
        return false;
    datagram->ip_at = at;
    datagram->transport_at = bytes - datagram->transport_bytes;
    return true;
}

/* The place of the checksum in the transport header, if it is unfinished; or 0. */
static uint16_t find_unfinished(const uint8_t *frame, const struct datagram *datagram)
{
    const uint8_t *transport = frame + datagram->transport_at;
    uint16_t at;

    if (datagram->protocol == IPPROTO_SCTP) { /* its CRC has no pseudo-header, and starts at 0 */
        at = offsetof(struct rte_sctp_hdr, cksum);
        return datagram->transport_bytes >= sizeof(struct rte_sctp_hdr) &&
                       load_be32(transport + at) == 0
                   ? at
                   : 0;
    }
    if (datagram->protocol == IPPROTO_TCP &&
        datagram->transport_bytes >= sizeof(struct rte_tcp_hdr))
        at = offsetof(struct rte_tcp_hdr, cksum);
    else if (datagram->protocol == IPPROTO_UDP &&
             datagram->transport_bytes >= sizeof(struct rte_udp_hdr))
        at = offsetof(struct rte_udp_hdr, dgram_cksum);
    else
        return 0;
    return load_be16(transport + at) == pseudo_header_sum(datagram) ? at : 0;
}

/* A tunnel's own checksum is made to be right once the one inside is finished, and not before. */
static bool has_right_udp_checksum(const uint8_t *frame, const struct datagram *datagram)
{
    const uint8_t *udp = frame + datagram->transport_at;

    return datagram->protocol == IPPROTO_UDP &&
           load_be16(udp + offsetof(struct rte_udp_hdr, dgram_cksum)) != 0 &&
           fold(pseudo_header_sum(datagram) + sum_words(udp, datagram->transport_bytes)) ==
               UINT16_MAX;
}

/* A tunnel may be on any UDP port, so its packet is found by its length. */
static bool find_inner(const uint8_t *frame, uint32_t bytes, const struct datagram *outer,
                       struct datagram *inner)
{
    uint32_t at = outer->transport_at;

    if (outer->protocol == IPPROTO_IPIP || outer->protocol == IPPROTO_IPV6)
        return read_ip(frame, bytes, at, inner);
    if (outer->protocol != IPPROTO_UDP && outer->protocol != IPPROTO_GRE)
        return false;
    at += outer->protocol == IPPROTO_UDP ? sizeof(struct rte_udp_hdr) : sizeof(uint32_t);
    for (uint32_t end = RTE_MIN(bytes, at + MOST_TUNNEL_HEADER_BYTES); at < end; at += 2)
        if (read_ip(frame, bytes, at, inner))
            return true;
    return false;
}

/* Where UDP's datagrams ended cannot be told, but TCP may be cut anywhere. */
static void plan_cut(const uint8_t *frame, uint32_t ip_at, const struct datagram *datagram,
                     uint32_t mtu_bytes, struct virtio_net_hdr *offloads)
{
    const uint8_t *tcp = frame + datagram->transport_at;
    uint32_t header_bytes =
        datagram->transport_at - ip_at + (tcp[offsetof(struct rte_tcp_hdr, data_off)] >> 4) * 4u;

    if (header_bytes >= mtu_bytes)
        return;
    offloads->gso_type = VIRTIO_NET_HDR_GSO_ECN |
                         (datagram->is_ipv6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4);
    offloads->gso_size = (uint16_t)(mtu_bytes - header_bytes);
}

struct virtio_net_hdr offloads_infer(const uint8_t *frame, uint32_t bytes, uint32_t mtu_bytes)
{
    struct virtio_net_hdr offloads = {0};
    struct datagram outer, inner;
    const struct datagram *datagram = &outer;
    uint32_t ip_at = offloads_find_ip(frame, bytes);

    if (ip_at == 0 || !read_ip(frame, bytes, ip_at, &outer))
        return offloads;

    /* The inside comes first: an uncut tunnel packet has both checksums unfinished. */
    if (find_inner(frame, bytes, &outer, &inner) && find_unfinished(frame, &inner) &&
        (find_unfinished(frame, &outer) ? bytes - ip_at > mtu_bytes
                                        : !has_right_udp_checksum(frame, &outer)))
        datagram = &inner;
    offloads.csum_offset = find_unfinished(frame, datagram);
    if (offloads.csum_offset == 0)
        return offloads;
    offloads.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
    offloads.csum_start = (uint16_t)datagram->transport_at;
    if (datagram->protocol == IPPROTO_TCP && bytes - ip_at > mtu_bytes)
        plan_cut(frame, ip_at, datagram, mtu_bytes, &offloads);
    return offloads;
}

/* Without a tunnel, the two are the same. */
static bool find_tcp(const uint8_t *frame, uint32_t bytes, struct datagram *outer,
                     struct datagram *inner)
{
    uint32_t ip_at = offloads_find_ip(frame, bytes);

    if (ip_at == 0 || !read_ip(frame, bytes, ip_at, outer))
        return false;
    if (!find_inner(frame, bytes, outer, inner))
        *inner = *outer;
    return inner->protocol == IPPROTO_TCP && inner->transport_bytes >= sizeof(struct rte_tcp_hdr);
}

bool offloads_find_tcp(const uint8_t *frame, uint32_t bytes, struct tcp_place *place)
{
    struct datagram outer, inner;

    if (!find_tcp(frame, bytes, &outer, &inner))
        return false;
    *place = (struct tcp_place){inner.ip_at, inner.transport_at};
    return true;
}

void offloads_unfinish_tcp(uint8_t *frame, uint32_t bytes)
{
    struct datagram outer, inner;

    if (!find_tcp(frame, bytes, &outer, &inner))
        return;

    uint8_t *tunnel_sum = frame + outer.transport_at + offsetof(struct rte_udp_hdr, dgram_cksum);

    store_be16(frame + inner.transport_at + offsetof(struct rte_tcp_hdr, cksum),
               pseudo_header_sum(&inner));
    if (outer.protocol == IPPROTO_UDP && load_be16(tunnel_sum) != 0)
        store_be16(tunnel_sum, pseudo_header_sum(&outer));
}
