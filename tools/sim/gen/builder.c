#include "tools/sim/gen/builder.h"

#include <netinet/in.h>

#include "pipeline/base/wire.h"
#include "pipeline/infiniband/crc.h"
#include "pipeline/infiniband/format.h"
#include "pipeline/packet/checksum.h"
#include "pipeline/packet/pause.h"
#include "pipeline/packet/roce.h"

#define ADAPTIVE_MARK 0x40
#define GRH_NEXT_HEADER 0x1b
#define OPCODE_UD_SEND 0x64
#define LAST_CONNECTED_OPCODE 0x3f
#define TCP_CHECKSUM_AT 16

/* By operation, in the reliable and unreliable connections. Those from 16 up begin with an RETH. */
static uint32_t extension_bytes(uint8_t opcode)
{
    static const uint8_t of_operation[32] = {0,  0, 0, 4, 0, 4, 16, 0,  0,  4, 16, 20,
                                             16, 4, 0, 4, 4, 4, 12, 28, 28, 0, 4,  4};

    if (opcode <= LAST_CONNECTED_OPCODE)
        return of_operation[opcode % 32];
    if (opcode == OPCODE_UD_SEND || opcode == OPCODE_UD_SEND + 1)
        return opcode == OPCODE_UD_SEND ? 8 : 12;
    return opcode == ROCE_CNP ? 16 : 0;
}

static uint8_t *grow(struct built *built, uint32_t bytes)
{
    built->bytes += bytes;
    return memset(built->frame + built->bytes - bytes, 0, bytes);
}

static void add_payload(const struct description *description, struct built *built)
{
    built->header_bytes = built->bytes;
    grow(built, (uint32_t)description->payload_bytes);
}

/* From the BTH through the place of the ICRC. */
static void add_transport(const struct description *description, uint32_t message_bytes,
                          struct built *built)
{
    uint8_t opcode =
        description->opcode == OPCODE_AUTO ? OPCODE_WRITE_MIDDLE : (uint8_t)description->opcode;
    uint32_t pad_bytes = -description->payload_bytes % 4, more_bytes = extension_bytes(opcode);
    uint8_t *bth = grow(built, BTH_BYTES + more_bytes);

    bth[0] = opcode;
    bth[1] = (uint8_t)(pad_bytes << 4);
    store_be16(bth + BTH_PKEY_AT, (uint16_t)description->pkey);
    store_be32(bth + 4, (uint32_t)description->queue_pair);
    store_be32(bth + 8, (uint32_t)description->psn);
    bth[8] = description->marked ? ADAPTIVE_MARK : 0;
    if (opcode == ROCE_CNP)
        bth[BTH_CONGESTION_AT] = BTH_BECN;
    else if (more_bytes == ROCE_RETH_BYTES || more_bytes == ROCE_RETH_BYTES + 4)
        store_be32(bth + BTH_BYTES + ROCE_RETH_LENGTH_AT, message_bytes);
    add_payload(description, built);
    grow(built, pad_bytes + ICRC_BYTES);
}

static void put_gid(uint8_t *gid, uint64_t lid)
{
    store_be16(gid, lid_is_multicast((uint16_t)lid) ? 0xff12 : 0xfe80);
    store_be16(gid + 14, (uint16_t)lid);
}

static void build_infiniband(const struct description *description, uint32_t message_bytes,
                             struct built *built)
{
    uint8_t *lrh = grow(built, LRH_BYTES + (description->grh ? GRH_BYTES : 0));
    uint8_t *grh = lrh + LRH_BYTES;

    add_transport(description, message_bytes, built);
    lrh[LRH_LANE_AT] = (uint8_t)(description->lane << 4);
    lrh[LRH_LEVEL_AT] =
        (uint8_t)(description->service_level << 4 | (description->grh ? NEXT_GRH : NEXT_BTH));
    store_be16(lrh + LRH_DLID_AT, (uint16_t)description->dlid);
    store_be16(lrh + LRH_WORDS_AT, (uint16_t)(built->bytes / 4));
    store_be16(lrh + LRH_SLID_AT, (uint16_t)description->slid);
    if (description->grh) {
        grh[0] = GRH_VERSION << 4;
        store_be16(grh + GRH_PAYLOAD_LENGTH_AT, (uint16_t)(built->bytes - LRH_BYTES - GRH_BYTES));
        grh[IPV6_NEXT_HEADER_AT] = GRH_NEXT_HEADER;
        grh[IPV6_HOP_LIMIT_AT] = (uint8_t)description->ttl;
        put_gid(grh + IPV6_SOURCE_AT, description->slid);
        put_gid(grh + IPV6_DESTINATION_AT, description->dlid);
    }
    grow(built, VCRC_BYTES);
    infiniband_seal(built->frame, built->bytes);
}

static void fill_ip(const struct description *description, uint8_t *ip, uint32_t bytes,
                    uint8_t protocol)
{
    uint8_t tos = (uint8_t)(description->dscp << 2 | description->ecn);

    if (description->source.family == IP_V6) {
        store_be32(ip, (uint32_t)IP_V6 << 28 | (uint32_t)tos << 20);
        store_be16(ip + IPV6_LENGTH_AT, (uint16_t)(bytes - IPV6_HEADER_BYTES));
        ip[IPV6_NEXT_HEADER_AT] = protocol;
        ip[IPV6_HOP_LIMIT_AT] = (uint8_t)description->ttl;
        memcpy(ip + IPV6_SOURCE_AT, description->source.bytes, 16);
        memcpy(ip + IPV6_DESTINATION_AT, description->destination.bytes, 16);
        return;
    }
    ip[0] = IPV4_PLAIN_FIRST_BYTE;
    ip[IPV4_TOS_AT] = tos;
    store_be16(ip + IPV4_LENGTH_AT, (uint16_t)bytes);
    store_be16(ip + IPV4_FRAGMENT_AT, IPV4_DONT_FRAGMENT);
    ip[IPV4_TTL_AT] = (uint8_t)description->ttl;
    ip[IPV4_PROTOCOL_AT] = protocol;
    memcpy(ip + IPV4_SOURCE_AT, description->source.bytes, 4);
    memcpy(ip + IPV4_DESTINATION_AT, description->destination.bytes, 4);
    checksum_store(ip + IPV4_CHECKSUM_AT, checksum_add(0, ip, IPV4_HEADER_BYTES));
}

static void seal_l4(const uint8_t *ip, uint8_t *l4, uint32_t bytes, uint8_t protocol)
{
    uint8_t *field = l4 + (protocol == IPPROTO_TCP ? TCP_CHECKSUM_AT : UDP_CHECKSUM_AT);
    uint64_t sum = ip[0] >> 4 == IP_V6
                       ? checksum_ipv6_pseudo_header(ip, protocol, bytes)
                       : checksum_add((uint64_t)htobe16(protocol) + htobe16((uint16_t)bytes),
                                      ip + IPV4_SOURCE_AT, 8);

    checksum_store(field, checksum_add(sum, l4, bytes));
    if (protocol == IPPROTO_UDP && !load_be16(field))
        store_be16(field, 0xffff);
}

static void add_ip(const struct description *description, uint32_t message_bytes,
                   struct built *built)
{
    enum packet_kind kind = description->kind;
    uint32_t header_bytes =
        description->source.family == IP_V6 ? IPV6_HEADER_BYTES : IPV4_HEADER_BYTES;
    uint8_t protocol = kind == PACKET_IP    ? (uint8_t)description->protocol
                       : kind == PACKET_TCP ? IPPROTO_TCP
                                            : IPPROTO_UDP;
    uint8_t *ip = grow(built, header_bytes);
    uint8_t *l4 = grow(built, kind == PACKET_IP    ? 0
                              : kind == PACKET_TCP ? TCP_HEADER_BYTES
                                                   : UDP_HEADER_BYTES);

    if (kind == PACKET_ROCE)
        add_transport(description, message_bytes, built);
    else
        add_payload(description, built);

    uint32_t l4_bytes = (uint32_t)(built->frame + built->bytes - l4);

    fill_ip(description, ip, header_bytes + l4_bytes, protocol);
    if (kind == PACKET_IP)
        return;
    store_be16(l4, (uint16_t)description->source_port);
    store_be16(l4 + 2, (uint16_t)description->destination_port);
    if (kind == PACKET_TCP)
        store_be32(l4 + 12,
                   (uint32_t)(TCP_HEADER_BYTES / 4 << 28 | description->tcp_flags << 16 | 0xffff));
    else
        store_be16(l4 + 4, (uint16_t)l4_bytes);
    /* RoCE leaves the UDP checksum at zero. */
    if (kind == PACKET_ROCE)
        roce_seal(ip, header_bytes + l4_bytes, header_bytes + UDP_HEADER_BYTES);
    else
        seal_l4(ip, l4, l4_bytes, protocol);
}

static void build_ethernet(const struct description *description, uint32_t message_bytes,
                           struct built *built)
{
    memcpy(grow(built, MAC_BYTES), &description->destination_mac, MAC_BYTES);
    memcpy(grow(built, MAC_BYTES), &description->source_mac, MAC_BYTES);
    if (description->vlan != NO_VLAN)
        store_be32(grow(built, TAG_BYTES),
                   (uint32_t)((uint64_t)TYPE_8021Q << 16 | description->pcp << TAG_PCP_SHIFT |
                              description->vlan));
    if (description->kind == PACKET_ETHERNET) {
        store_be16(grow(built, 2), (uint16_t)description->ethertype);
        add_payload(description, built);
    } else {
        store_be16(grow(built, 2), description->source.family == IP_V6 ? TYPE_IPV6 : TYPE_IPV4);
        add_ip(description, message_bytes, built);
    }
    if (built->bytes < ETHERNET_MIN_FRAME_BYTES)
        grow(built, ETHERNET_MIN_FRAME_BYTES - built->bytes);
}

static void build_pause(const struct description *description, struct built *built)
{
    bool whole_link = description->kind == PACKET_PAUSE;
    struct pause_request request = {
        whole_link, whole_link ? UINT8_MAX : (uint8_t)description->priorities, {0}};

    FOR_EACH_BIT (priority, request.priorities)
        request.quanta[priority] = (uint16_t)description->quanta;
    pause_encode(&request, &description->source_mac, grow(built, PAUSE_FRAME_BYTES));
    built->header_bytes = built->bytes;
}

void description_build(const struct description *description, uint32_t message_bytes,
                       struct built *built)
{
    built->bytes = 0;
    if (description->kind == PACKET_HEX) {
        built->header_bytes = built->bytes = (uint32_t)description->payload_bytes;
        memcpy(built->frame, description->bytes, built->bytes);
    } else if (description->kind == PACKET_INFINIBAND) {
        build_infiniband(description, message_bytes, built);
    } else if (description->kind == PACKET_PFC || description->kind == PACKET_PAUSE) {
        build_pause(description, built);
    } else {
        build_ethernet(description, message_bytes, built);
    }
}
