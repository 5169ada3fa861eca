#include "pipeline/packet/envelope.h"

#include "pipeline/packet/edit.h"

static void write_ipv4_header(uint8_t *ip, const struct envelope *envelope, uint8_t protocol)
{
    memset(ip, 0, IPV4_HEADER_BYTES);
    ip[0] = IPV4_PLAIN_FIRST_BYTE;
    ip[IPV4_TOS_AT] = envelope->tos;
    store_be16(ip + IPV4_LENGTH_AT, (uint16_t)(IPV4_HEADER_BYTES + envelope->message_bytes));
    /* A packet that is never fragmented needs no identification (RFC 6864). */
    store_be16(ip + IPV4_FRAGMENT_AT, IPV4_DONT_FRAGMENT);
    ip[IPV4_TTL_AT] = envelope->ttl;
    ip[IPV4_PROTOCOL_AT] = protocol;
    memcpy(ip + IPV4_SOURCE_AT, envelope->source.bytes, 4);
    memcpy(ip + IPV4_DESTINATION_AT, envelope->destination.bytes, 4);
    checksum_store(ip + IPV4_CHECKSUM_AT, checksum_add(0, ip, IPV4_HEADER_BYTES));
}

static void write_ipv6_header(uint8_t *ip, const struct envelope *envelope, uint8_t protocol)
{
    store_be32(ip, (uint32_t)IP_V6 << 28 | (uint32_t)envelope->tos << 20);
    store_be16(ip + IPV6_LENGTH_AT, (uint16_t)envelope->message_bytes);
    ip[IPV6_NEXT_HEADER_AT] = protocol;
    ip[IPV6_HOP_LIMIT_AT] = envelope->ttl;
    memcpy(ip + IPV6_SOURCE_AT, envelope->source.bytes, 16);
    memcpy(ip + IPV6_DESTINATION_AT, envelope->destination.bytes, 16);
}

void envelope_write(struct packet *packet, const struct envelope *envelope, uint8_t protocol)
{
    uint8_t *frame = packet_data(packet);
    bool v4 = envelope->source.family == IP_V4;

    store_be16(frame + ETHERNET_TYPE_AT, v4 ? TYPE_IPV4 : TYPE_IPV6);
    (v4 ? write_ipv4_header : write_ipv6_header)(frame + ETHERNET_HEADER_BYTES, envelope, protocol);
    packet->l3_offset = ETHERNET_HEADER_BYTES;
    packet->edits = EDIT_IS_IP;
}
