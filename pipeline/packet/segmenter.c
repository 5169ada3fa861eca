#include "pipeline/packet/segmenter.h"

#include <stddef.h>
#include <string.h>

#include <rte_ether.h>
#include <rte_gre.h>
#include <rte_ip.h>
#include <rte_sctp.h>
#include <rte_tcp.h>
#include <rte_udp.h>

/* Not rte_hash_crc.h, which needs the EAL. This one needs the types from above. */
#include <rte_crc_sw.h>

#define IPV4_BYTES sizeof(struct rte_ipv4_hdr)
#define IPV4_MAX_BYTES 60
#define IPV6_BYTES sizeof(struct rte_ipv6_hdr)
#define IN_IPV4(field) offsetof(struct rte_ipv4_hdr, field)
#define IN_IPV6(field) offsetof(struct rte_ipv6_hdr, field)
#define IN_TCP(field) offsetof(struct rte_tcp_hdr, field)
#define IN_UDP(field) offsetof(struct rte_udp_hdr, field)
#define GRE_HAS_CHECKSUM 0x80

static uint16_t get16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

static void put16(uint8_t *at, uint32_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static void add32(uint8_t *at, uint32_t amount)
{
    uint32_t value = ((uint32_t)get16(at) << 16 | get16(at + 2)) + amount;

    put16(at, value >> 16);
    put16(at + 2, value);
}

static unsigned ip_version(const uint8_t *ip)
{
    return ip[0] >> 4;
}

static uint32_t ipv4_header_bytes(const uint8_t *ip)
{
    return (ip[0] & RTE_IPV4_HDR_IHL_MASK) * RTE_IPV4_IHL_MULTIPLIER;
}

/* The field holds the sum of the pseudo-header, and gets the checksum. */
static void complete_checksum(uint8_t *start, uint32_t bytes, size_t field_at)
{
    uint16_t checksum = (uint16_t)~rte_raw_cksum(start, bytes);

    if (checksum == 0 && field_at == IN_UDP(dgram_cksum))
        checksum = UINT16_MAX; /* to UDP, zero means none */
    memcpy(start + field_at, &checksum, sizeof(checksum));
}

static void complete_crc(uint8_t *start, uint32_t bytes, size_t field_at)
{
    uint32_t crc = UINT32_MAX;

    memset(start + field_at, 0, sizeof(crc));
    for (uint32_t at = 0; at < bytes; at++)
        crc = crc32c_1byte(start[at], crc);
    crc = rte_cpu_to_le_32(~crc);
    memcpy(start + field_at, &crc, sizeof(crc));
}

/* Linux asks for SCTP's CRC in the same way as for a sum; only the field's place tells. */
static bool finish_frame(const struct virtio_net_hdr *offloads, uint8_t *frame, uint32_t bytes)
{
    uint32_t start = offloads->csum_start, field_at = offloads->csum_offset;
    bool is_sctp = field_at == offsetof(struct rte_sctp_hdr, cksum);

    if (start + field_at + (is_sctp ? sizeof(uint32_t) : sizeof(uint16_t)) > bytes)
        return false;
    if (is_sctp)
        complete_crc(frame + start, bytes - start, field_at);
    else
        complete_checksum(frame + start, bytes - start, field_at);
    return true;
}

/* Each of these reads only before transport_at, which is inside the frame. */
static bool find_outer_ip(struct segmenter *segmenter)
{
    for (uint32_t at = 2 * RTE_ETHER_ADDR_LEN; at + 2 + IPV4_BYTES <= segmenter->transport_at;
         at += sizeof(struct rte_vlan_hdr)) {
        uint16_t type = get16(segmenter->frame + at);

        if (type != RTE_ETHER_TYPE_VLAN && type != RTE_ETHER_TYPE_QINQ) {
            unsigned version = ip_version(segmenter->frame + at + 2);

            segmenter->outer_ip_at = at + 2;
            return (type == RTE_ETHER_TYPE_IPV4 && version == 4) ||
                   (type == RTE_ETHER_TYPE_IPV6 && version == 6);
        }
    }
    return false;
}

/* Where the payload of the outer IP header starts, or 0. */
static uint32_t skip_outer_ip(const struct segmenter *segmenter, uint8_t *protocol)
{
    const uint8_t *ip = segmenter->frame + segmenter->outer_ip_at;
    uint32_t at = segmenter->outer_ip_at + IPV6_BYTES;

    if (ip_version(ip) == 4) {
        *protocol = ip[IN_IPV4(next_proto_id)];
        return ipv4_header_bytes(ip) < IPV4_BYTES ? 0
                                                  : segmenter->outer_ip_at + ipv4_header_bytes(ip);
    }
    *protocol = ip[IN_IPV6(proto)];
    while (*protocol == IPPROTO_HOPOPTS || *protocol == IPPROTO_ROUTING ||
           *protocol == IPPROTO_DSTOPTS) {
        if (at + 2 > segmenter->transport_at)
            return 0;
        *protocol = segmenter->frame[at];
        at += (segmenter->frame[at + 1] + 1u) * 8;
    }
    return at;
}

/*
 * A virtio header does not describe a tunnel. Whatever it is, the inner IP header ends where the
 * transport header starts, and its length is the rest of the frame.
 */
static bool find_inner_ip(struct segmenter *segmenter, uint32_t tunnel_at)
{
    uint32_t transport_bytes = segmenter->frame_bytes - segmenter->transport_at;

    for (uint32_t bytes = IPV4_BYTES;
         bytes <= IPV4_MAX_BYTES && tunnel_at + bytes <= segmenter->transport_at; bytes += 4) {
        const uint8_t *ip = segmenter->frame + segmenter->transport_at - bytes;

        if ((ip_version(ip) == 4 && ipv4_header_bytes(ip) == bytes &&
             get16(ip + IN_IPV4(total_length)) == bytes + transport_bytes) ||
            (ip_version(ip) == 6 && bytes == IPV6_BYTES &&
             get16(ip + IN_IPV6(payload_len)) == transport_bytes)) {
            segmenter->inner_ip_at = segmenter->transport_at - bytes;
            return true;
        }
    }
    return false;
}

static bool find_ip_headers(struct segmenter *segmenter)
{
    uint8_t protocol = 0;
    uint32_t at = find_outer_ip(segmenter) ? skip_outer_ip(segmenter, &protocol) : 0;

    segmenter->tunnel_udp_at = segmenter->inner_ip_at = 0;
    if (at == 0 || at > segmenter->transport_at)
        return false;
    if (at == segmenter->transport_at)
        return protocol == (segmenter->is_tcp ? IPPROTO_TCP : IPPROTO_UDP);
    switch (protocol) {
    case IPPROTO_UDP:
        segmenter->tunnel_udp_at = at;
        return find_inner_ip(segmenter, at + sizeof(struct rte_udp_hdr));
    case IPPROTO_GRE:
        return !(segmenter->frame[at] & GRE_HAS_CHECKSUM) && find_inner_ip(segmenter, at);
    case IPPROTO_IPIP:
    case IPPROTO_IPV6:
        return find_inner_ip(segmenter, at);
    default:
        return false;
    }
}

static bool plan_segments(struct segmenter *segmenter, const struct virtio_net_hdr *offloads)
{
    uint8_t type = offloads->gso_type & ~VIRTIO_NET_HDR_GSO_ECN;
    bool is_tcp = type == VIRTIO_NET_HDR_GSO_TCPV4 || type == VIRTIO_NET_HDR_GSO_TCPV6;
    uint32_t at = offloads->csum_start;
    uint32_t least_end = at + (is_tcp ? sizeof(struct rte_tcp_hdr) : sizeof(struct rte_udp_hdr));

    if ((!is_tcp && type != VIRTIO_NET_HDR_GSO_UDP_L4) || offloads->gso_size == 0 ||
        least_end > segmenter->frame_bytes)
        return false;
    segmenter->is_tcp = is_tcp;
    segmenter->cwr_once = offloads->gso_type & VIRTIO_NET_HDR_GSO_ECN;
    segmenter->transport_at = at;
    segmenter->header_bytes =
        is_tcp ? at + (segmenter->frame[at + IN_TCP(data_off)] >> 4) * 4u : least_end;
    if (segmenter->header_bytes < least_end || segmenter->header_bytes >= segmenter->frame_bytes ||
        segmenter->header_bytes > SEGMENTER_MAX_HEADER_BYTES || !find_ip_headers(segmenter))
        return false;
    memcpy(segmenter->headers, segmenter->frame, segmenter->header_bytes);
    segmenter->segment_bytes = offloads->gso_size;
    segmenter->segment_count =
        (segmenter->frame_bytes - segmenter->header_bytes - 1) / offloads->gso_size + 1;
    return true;
}

bool segmenter_start(struct segmenter *segmenter, const struct virtio_net_hdr *offloads,
                     uint8_t *frame, uint32_t bytes)
{
    bool needs_checksum = offloads->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM;

    segmenter->frame = frame;
    segmenter->frame_bytes = bytes;
    segmenter->next_segment = segmenter->segment_count = segmenter->segment_bytes = 0;
    if (offloads->gso_type != VIRTIO_NET_HDR_GSO_NONE)
        return needs_checksum && plan_segments(segmenter, offloads);
    if (needs_checksum && !finish_frame(offloads, frame, bytes))
        return false;
    segmenter->segment_count = 1;
    return true;
}

static void fix_ip(uint8_t *ip, uint32_t bytes, uint32_t segment)
{
    if (ip_version(ip) == 6) {
        put16(ip + IN_IPV6(payload_len), bytes - IPV6_BYTES);
        return;
    }
    put16(ip + IN_IPV4(total_length), bytes);
    put16(ip + IN_IPV4(packet_id), get16(ip + IN_IPV4(packet_id)) + segment);
    put16(ip + IN_IPV4(hdr_checksum), 0);
    complete_checksum(ip, ipv4_header_bytes(ip), IN_IPV4(hdr_checksum));
}

/*
 * The host's sum of the pseudo-header is for the whole packet, which is `cut_bytes` longer.
 * Adjusting it needs no addresses, so it is right under a routing header too.
 */
static void fix_checksum(uint8_t *start, uint32_t bytes, size_t field_at, uint32_t cut_bytes)
{
    uint32_t sum = get16(start + field_at) + (UINT16_MAX - cut_bytes % UINT16_MAX);

    put16(start + field_at, (sum & UINT16_MAX) + (sum >> 16));
    complete_checksum(start, bytes, field_at);
}

static void fix_udp(uint8_t *udp, uint32_t bytes, uint32_t cut_bytes)
{
    put16(udp + IN_UDP(dgram_len), bytes);
    if (get16(udp + IN_UDP(dgram_cksum)) != 0) /* a tunnel may have none */
        fix_checksum(udp, bytes, IN_UDP(dgram_cksum), cut_bytes);
}

static void fix_tcp(const struct segmenter *segmenter, uint8_t *tcp, uint32_t bytes,
                    uint32_t segment, uint32_t cut_bytes)
{
    add32(tcp + IN_TCP(sent_seq), segment * segmenter->segment_bytes);
    if (segment > 0 && segmenter->cwr_once)
        tcp[IN_TCP(tcp_flags)] &= ~RTE_TCP_CWR_FLAG;
    if (segment + 1 < segmenter->segment_count)
        tcp[IN_TCP(tcp_flags)] &= ~(RTE_TCP_FIN_FLAG | RTE_TCP_PSH_FLAG);
    fix_checksum(tcp, bytes, IN_TCP(cksum), cut_bytes);
}

/* The payload stays where it is, and the headers overwrite the end of the segment before. */
static uint32_t make_segment(const struct segmenter *segmenter, uint32_t segment, uint8_t *frame)
{
    uint32_t rest_bytes = segmenter->frame_bytes - segment * segmenter->segment_bytes;
    uint32_t bytes = RTE_MIN(rest_bytes, segmenter->header_bytes + segmenter->segment_bytes);
    uint32_t cut_bytes = segmenter->frame_bytes - bytes;
    uint32_t at = segmenter->transport_at;

    memcpy(frame, segmenter->headers, segmenter->header_bytes);
    if (segmenter->is_tcp)
        fix_tcp(segmenter, frame + at, bytes - at, segment, cut_bytes);
    else
        fix_udp(frame + at, bytes - at, cut_bytes);
    if (segmenter->inner_ip_at)
        fix_ip(frame + segmenter->inner_ip_at, bytes - segmenter->inner_ip_at, segment);
    if (segmenter->tunnel_udp_at)
        fix_udp(frame + segmenter->tunnel_udp_at, bytes - segmenter->tunnel_udp_at, cut_bytes);
    fix_ip(frame + segmenter->outer_ip_at, bytes - segmenter->outer_ip_at, segment);
    return bytes;
}

bool segmenter_next(struct segmenter *segmenter, const uint8_t **frame, uint32_t *bytes)
{
    if (segmenter->next_segment == segmenter->segment_count)
        return false;

    uint32_t segment = segmenter->next_segment++;
    uint8_t *start = segmenter->frame + (size_t)segment * segmenter->segment_bytes;

    *bytes =
        segmenter->segment_bytes ? make_segment(segmenter, segment, start) : segmenter->frame_bytes;
    *frame = start;
    return true;
}
