/* Finds where each header of a frame is, also of one that the switch would refuse. */
#include <netinet/in.h>

#include "pipeline/infiniband/format.h"
#include "tools/sim/gate/fields.h"

enum {
    ARP_BYTES = 28,
    PAUSE_OPCODE = 0x0001,
    PAUSE_BYTES = 4,
    PFC_OPCODE = 0x0101,
    PFC_BYTES = 20,
    TCP_WORDS_AT = 12,
    RETH_BYTES = 16,
    AETH_BYTES = 4,
    DETH_BYTES = 8,
    MOST_TAGS = 4,
};

struct cutter {
    const struct capture_frame *frame;
    struct layer *layers;
    size_t count;
    uint32_t at;
    uint32_t end; /* of the packet that is being cut, before any trailer */
};

static void cut(struct cutter *cutter, enum layer_kind kind, uint32_t bytes)
{
    if (bytes)
        cutter->layers[cutter->count++] = (struct layer){kind, cutter->at, bytes};
    cutter->at += bytes;
}

/* The next bytes, or NULL if they are not all there. */
static const uint8_t *look(const struct cutter *cutter, uint32_t bytes)
{
    return cutter->at + bytes <= cutter->end && cutter->at + bytes <= cutter->frame->stored_bytes
               ? cutter->frame->data + cutter->at
               : NULL;
}

/* The header, or NULL if it is not all stored. One that the frame has is cut all the same. */
static const uint8_t *take(struct cutter *cutter, enum layer_kind kind, uint32_t bytes)
{
    const uint8_t *header = look(cutter, bytes);

    if (cutter->at + bytes <= cutter->end)
        cut(cutter, kind, bytes);
    return header;
}

/* The low five bits of an opcode are the operation, and the rest the kind of transport. */
static void cut_transport(struct cutter *cutter)
{
    enum {
        WITH_RETH = 1 << 0x06 | 1 << 0x0a | 1 << 0x0b | 1 << 0x0c,
        WITH_AETH = 1 << 0x0d | 1 << 0x0f | 1 << 0x10 | 1 << 0x11 | 1 << 0x12,
        UNRELIABLE_CONNECTION = 1,
        UNRELIABLE_DATAGRAM = 3,
    };

    if (cutter->at + BTH_BYTES + ICRC_BYTES > cutter->end)
        return;
    cutter->end -= ICRC_BYTES;

    const uint8_t *bth = take(cutter, LAYER_BTH, BTH_BYTES);
    uint32_t operation = bth && bth[0] >> 5 <= UNRELIABLE_CONNECTION ? 1U << (bth[0] & 0x1f) : 0;

    if (bth && bth[0] >> 5 == UNRELIABLE_DATAGRAM)
        take(cutter, LAYER_DETH, DETH_BYTES);
    else if (operation & WITH_RETH)
        take(cutter, LAYER_RETH, RETH_BYTES);
    else if (operation & WITH_AETH)
        take(cutter, LAYER_AETH, AETH_BYTES);
    cut(cutter, LAYER_PAYLOAD, cutter->end - cutter->at);
    cut(cutter, LAYER_ICRC, ICRC_BYTES);
    cutter->end += ICRC_BYTES;
}

static void cut_protocol(struct cutter *cutter, unsigned protocol)
{
    const uint8_t *header;

    if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6) {
        take(cutter, LAYER_ICMP, ICMP_HEADER_BYTES);
    } else if (protocol == IPPROTO_TCP) {
        header = look(cutter, TCP_WORDS_AT + 1);

        uint32_t bytes = header ? (header[TCP_WORDS_AT] >> 4) * 4U : 0;

        take(cutter, LAYER_TCP, bytes > TCP_HEADER_BYTES ? bytes : TCP_HEADER_BYTES);
    } else if (protocol == IPPROTO_UDP) {
        header = take(cutter, LAYER_UDP, UDP_HEADER_BYTES);
        if (header && load_be16(header + 2) == ROCE_UDP_PORT)
            cut_transport(cutter);
    }
}

static void end_packet_after(struct cutter *cutter, uint32_t start, uint32_t bytes)
{
    if (start + bytes >= cutter->at && start + bytes < cutter->end)
        cutter->end = start + bytes;
}

static void cut_ipv4(struct cutter *cutter)
{
    uint32_t start = cutter->at;
    const uint8_t *ip = look(cutter, 1);
    uint32_t bytes = ip ? (ip[0] & 0xf) * 4U : 0;

    ip = take(cutter, LAYER_IPV4, bytes > IPV4_HEADER_BYTES ? bytes : IPV4_HEADER_BYTES);
    if (!ip)
        return;
    end_packet_after(cutter, start, load_be16(ip + IPV4_LENGTH_AT));
    if (!(load_be16(ip + IPV4_FRAGMENT_AT) & IPV4_OFFSET_MASK))
        cut_protocol(cutter, ip[IPV4_PROTOCOL_AT]);
}

static void cut_ipv6(struct cutter *cutter)
{
    const uint8_t *ip = take(cutter, LAYER_IPV6, IPV6_HEADER_BYTES);

    if (!ip)
        return;
    end_packet_after(cutter, cutter->at, load_be16(ip + IPV6_LENGTH_AT));

    unsigned protocol = ip[IPV6_NEXT_HEADER_AT];

    while (protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
           protocol == IPPROTO_DSTOPTS) {
        const uint8_t *extension = look(cutter, 2);
        uint32_t bytes = extension ? (extension[1] + 1) * 8U : 0;

        if (!extension || cutter->at + bytes > cutter->end)
            return;
        protocol = extension[0];
        cutter->layers[cutter->count - 1].bytes += bytes;
        cutter->at += bytes;
    }
    cut_protocol(cutter, protocol);
}

static void cut_last_header(struct cutter *cutter, enum layer_kind kind, uint32_t bytes)
{
    if (take(cutter, kind, bytes))
        cutter->end = cutter->at;
}

static void cut_ethernet(struct cutter *cutter)
{
    const uint8_t *header = take(cutter, LAYER_ETHERNET, ETHERNET_HEADER_BYTES);
    unsigned type = header ? load_be16(header + ETHERNET_TYPE_AT) : 0;

    for (unsigned tags = 0; tags < MOST_TAGS && (type == TYPE_8021Q || type == TYPE_8021AD);
         tags++) {
        header = take(cutter, LAYER_VLAN, TAG_BYTES);
        type = header ? load_be16(header + 2) : 0;
    }
    header = type == TYPE_MAC_CONTROL ? look(cutter, 2) : NULL;
    if (type == TYPE_IPV4)
        cut_ipv4(cutter);
    else if (type == TYPE_IPV6)
        cut_ipv6(cutter);
    else if (type == TYPE_ARP)
        cut_last_header(cutter, LAYER_ARP, ARP_BYTES);
    else if (header && load_be16(header) == PFC_OPCODE)
        cut_last_header(cutter, LAYER_PFC, PFC_BYTES);
    else if (header && load_be16(header) == PAUSE_OPCODE)
        cut_last_header(cutter, LAYER_PAUSE, PAUSE_BYTES);
    cut(cutter, LAYER_PAYLOAD, cutter->end - cutter->at);
    cut(cutter, LAYER_PADDING, cutter->frame->frame_bytes - cutter->at);
}

static void cut_infiniband(struct cutter *cutter)
{
    if (cutter->end < LRH_BYTES + VCRC_BYTES) {
        cut(cutter, cutter->end == CREDIT_PACKET_BYTES ? LAYER_FLOW_CONTROL : LAYER_PAYLOAD,
            cutter->end);
        return;
    }
    cutter->end -= VCRC_BYTES;

    const uint8_t *lrh = take(cutter, LAYER_LRH, LRH_BYTES);

    if (lrh && (lrh_next_header(lrh) == NEXT_BTH ||
                (lrh_next_header(lrh) == NEXT_GRH && take(cutter, LAYER_GRH, GRH_BYTES))))
        cut_transport(cutter);
    cut(cutter, LAYER_PAYLOAD, cutter->end - cutter->at);
    cut(cutter, LAYER_VCRC, VCRC_BYTES);
}

size_t frame_layers(const struct capture_frame *frame, enum capture_kind kind,
                    struct layer layers[MAX_LAYERS])
{
    struct cutter cutter = {frame, layers, .end = frame->frame_bytes};

    (kind == CAPTURE_INFINIBAND ? cut_infiniband : cut_ethernet)(&cutter);
    return cutter.count;
}
