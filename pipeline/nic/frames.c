#include "pipeline/nic/frames.h"

#include "pipeline/packet/parser.h"

#define HOST_TTL 64
#define DEFAULT_PKEY 0xffff

static void write_ip_and_udp(uint8_t *ip, uint32_t source, const struct frame_head *head,
                             uint32_t ip_bytes)
{
    uint8_t *udp = ip + IPV4_HEADER_BYTES;
    uint32_t first = (uint32_t)IPV4_PLAIN_FIRST_BYTE << 24 | (uint32_t)head->tos << 16 | ip_bytes;
    uint32_t third = (uint32_t)HOST_TTL << 24 | IPPROTO_UDP << 16;
    uint64_t sum = (uint64_t)first + IPV4_DONT_FRAGMENT + third + source + head->peer_address;

    store_be32(ip, first);
    store_be32(ip + 4, IPV4_DONT_FRAGMENT);
    store_be32(ip + IPV4_TTL_AT, third | (uint16_t)~checksum_fold(sum));
    store_be32(ip + IPV4_SOURCE_AT, source);
    store_be32(ip + IPV4_DESTINATION_AT, head->peer_address);
    store_be32(udp, (uint32_t)head->source_port << 16 | ROCE_UDP_PORT);
    store_be32(udp + UDP_LENGTH_AT, (ip_bytes - IPV4_HEADER_BYTES) << 16);
}

/* The caller writes what comes before the BTH. Inlined, so that each mode's offsets are constants.
 */
HOT_INLINE struct packet *start_frame(struct nic *nic, const struct frame_head *head,
                                      uint32_t header_bytes, uint32_t payload_bytes,
                                      uint32_t bth_at, uint32_t crc_bytes)
{
    uint32_t pad_bytes = -payload_bytes & PAD_MASK;
    uint32_t stored_bytes = bth_at + BTH_BYTES + header_bytes;
    uint32_t frame_bytes = stored_bytes + payload_bytes + pad_bytes + crc_bytes;
    struct packet *packet = nic->driver.allocate(nic->driver.context, stored_bytes, frame_bytes);

    if (RARELY(!packet)) {
        nic->is_out_of_memory = true;
        return NULL;
    }

    uint8_t *bth = packet_data(packet) + bth_at;
    uint32_t becn = head->opcode == ROCE_CNP ? ROCE_BECN : 0;

    packet->l3_offset = (uint8_t)bth_at;
    store_be32(bth,
               (uint32_t)head->opcode << 24 | pad_bytes << (16 + ROCE_PAD_SHIFT) | DEFAULT_PKEY);
    store_be32(bth + ROCE_QP_AT, becn << 24 | head->queue_pair);
    store_be32(bth + ROCE_PSN_AT,
               (uint32_t)(head->asks_for_ack ? ROCE_ACK_REQUEST : 0) << 24 | head->psn);
    if (head->is_marked)
        bth[nic->params->mark_bth_byte] |= nic->params->mark_mask;
    return packet;
}

NOT_INLINE struct packet *make_infiniband(struct nic *nic, unsigned plane,
                                          const struct frame_head *head, uint32_t header_bytes,
                                          uint32_t payload_bytes)
{
    struct packet *packet =
        start_frame(nic, head, header_bytes, payload_bytes, LRH_BYTES, ICRC_BYTES + VCRC_BYTES);

    if (USUALLY(packet))
        packet_write_route(nic->ports[plane].link, head, packet);
    return packet;
}

struct packet *frame_make(struct nic *nic, unsigned plane, const struct frame_head *head,
                          uint32_t header_bytes, uint32_t payload_bytes)
{
    if (nic->params->mode == MODE_INFINIBAND)
        return make_infiniband(nic, plane, head, header_bytes, payload_bytes);

    struct packet *packet =
        start_frame(nic, head, header_bytes, payload_bytes, ROCE_BTH_AT, ROCE_ICRC_BYTES);

    if (RARELY(!packet))
        return NULL;
    memcpy(packet_data(packet), nic->ports[plane].ethernet, ETHERNET_HEADER_BYTES);
    write_ip_and_udp(packet_data(packet) + ETHERNET_HEADER_BYTES, nic->address, head,
                     packet_length(packet) - ETHERNET_HEADER_BYTES);
    return packet;
}

bool frame_hear(const struct nic *nic, const struct packet *packet, struct heard *heard)
{
    const uint8_t *frame = packet_data(packet), *ip = frame + ETHERNET_HEADER_BYTES;
    const uint8_t *bth = frame + ROCE_BTH_AT;
    const uint8_t *own_mac = nic->ports[packet->in_port].ethernet + ETHERNET_SOURCE_AT;
    struct headers headers;

    if (!parse_plain_frame(frame, packet->mbuf.data_len, packet_length(packet), &headers) ||
        !(headers.flags & HEADER_BTH) || load_be32(ip + IPV4_DESTINATION_AT) != nic->address ||
        memcmp(frame + ETHERNET_DESTINATION_AT, own_mac, MAC_BYTES) != 0)
        return false;

    uint32_t other_bytes =
        ROCE_BODY_AT - ETHERNET_HEADER_BYTES + ROCE_ICRC_BYTES + bth_pad_bytes(bth);

    *heard = (struct heard){
        .head = bth_read(bth),
        .packet = packet,
        .body = frame + ROCE_BODY_AT,
        .body_bytes = headers.ip_bytes - other_bytes,
        .stored_bytes = packet->mbuf.data_len - ROCE_BODY_AT,
        .plane = packet->in_port,
    };
    heard->head.peer_address = load_be32(ip + IPV4_SOURCE_AT);
    heard->head.source_port = load_be16(frame + ROCE_UDP_AT);
    heard->head.tos = headers.tos;
    return headers.ip_bytes >= other_bytes;
}

const struct data_layout *data_layout_of(uint8_t opcode)
{
    static const struct data_layout layouts[ROCE_ACKNOWLEDGE + 1] = {
        [ROCE_SEND_FIRST] = {true, OPERATION_SEND},
        [ROCE_SEND_MIDDLE] = {true, OPERATION_SEND},
        [ROCE_SEND_LAST] = {true, OPERATION_SEND},
        [ROCE_SEND_LAST_IMMEDIATE] = {true, OPERATION_SEND, .has_immediate = true},
        [ROCE_SEND_ONLY] = {true, OPERATION_SEND},
        [ROCE_SEND_ONLY_IMMEDIATE] = {true, OPERATION_SEND, .has_immediate = true},
        [ROCE_WRITE_FIRST] = {true, OPERATION_WRITE, .has_reth = true},
        [ROCE_WRITE_MIDDLE] = {true, OPERATION_WRITE},
        [ROCE_WRITE_LAST] = {true, OPERATION_WRITE},
        [ROCE_WRITE_LAST_IMMEDIATE] = {true, OPERATION_WRITE, .has_immediate = true},
        [ROCE_WRITE_ONLY] = {true, OPERATION_WRITE, .has_reth = true},
        [ROCE_WRITE_ONLY_IMMEDIATE] = {true, OPERATION_WRITE, .has_reth = true,
                                       .has_immediate = true},
        [ROCE_READ_FIRST] = {true, OPERATION_READ, .has_aeth = true},
        [ROCE_READ_MIDDLE] = {true, OPERATION_READ},
        [ROCE_READ_LAST] = {true, OPERATION_READ, .has_aeth = true},
        [ROCE_READ_ONLY] = {true, OPERATION_READ, .has_aeth = true},
    };

    return &layouts[opcode < ROCE_ACKNOWLEDGE ? opcode : ROCE_ACKNOWLEDGE];
}

void reth_write(uint8_t *reth, const struct nic *nic, const struct queue_pair *pair, uint64_t psn,
                uint32_t bytes)
{
    uint64_t address = htobe64(psn * nic->params->payload_bytes);

    memcpy(reth, &address, sizeof(address));
    store_be32(reth + ROCE_RETH_KEY_AT, pair->params.number);
    store_be32(reth + ROCE_RETH_LENGTH_AT, bytes);
}

void nic_complete_frame(const struct packet *packet, uint8_t *frame)
{
    uint32_t frame_bytes = packet_length(packet);
    uint32_t stored_bytes = packet_read(packet, frame, frame_bytes);
    struct headers headers;

    if (stored_bytes == frame_bytes)
        return;
    memset(frame + stored_bytes, 0, frame_bytes - stored_bytes);
    parse_frame(frame, frame_bytes, frame_bytes, &headers);

    uint32_t bth_at = headers.l4_offset + UDP_HEADER_BYTES - headers.l3_offset;

    if (headers.flags & HEADER_BTH && headers.ip_bytes >= bth_at + BTH_BYTES + ROCE_ICRC_BYTES)
        roce_seal(frame + headers.l3_offset, headers.ip_bytes, bth_at);
}
