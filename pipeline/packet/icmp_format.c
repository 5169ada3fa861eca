#include "pipeline/packet/icmp_format.h"

#include <netinet/in.h>

#include "pipeline/packet/edit.h"

static uint8_t protocol_of(uint8_t family)
{
    return family == IP_V4 ? IPPROTO_ICMP : IPPROTO_ICMPV6;
}

static uint32_t message_bytes_of(const struct headers *headers)
{
    return (uint32_t)headers->l3_offset + headers->ip_bytes - headers->l4_offset;
}

static uint64_t sum_message(const struct packet *packet, uint32_t ip_offset, uint32_t offset,
                            uint32_t bytes)
{
    const uint8_t *ip = packet_data(packet) + ip_offset;
    uint64_t sum = is_ipv4_header(ip) ? 0 : checksum_ipv6_pseudo_header(ip, IPPROTO_ICMPV6, bytes);

    return checksum_add_packet(sum, packet, offset, bytes);
}

int icmp_type_of(const struct packet *packet, const struct headers *headers)
{
    if (!headers->l4_offset || headers->protocol != protocol_of(headers->ip_family) ||
        headers->l4_offset >= packet->mbuf.data_len || message_bytes_of(headers) == 0)
        return -1;
    return packet_data(packet)[headers->l4_offset];
}

bool icmp_is_sound(const struct packet *packet, const struct headers *headers)
{
    uint32_t bytes = message_bytes_of(headers);

    return bytes >= ICMP_HEADER_BYTES &&
           headers->l4_offset + ICMP_HEADER_BYTES <= packet->mbuf.data_len &&
           checksum_fold(sum_message(packet, headers->l3_offset, headers->l4_offset, bytes)) ==
               CHECKSUM_HOLDS;
}

void icmp_seal(struct packet *packet, const struct envelope *envelope)
{
    uint8_t *frame = packet_data(packet);
    uint8_t family = envelope->source.family;
    uint8_t *checksum = frame + message_offset(family) + ICMP_CHECKSUM_AT;

    envelope_write(packet, envelope, protocol_of(family));
    store_be16(checksum, 0);
    checksum_store(checksum, sum_message(packet, ETHERNET_HEADER_BYTES, message_offset(family),
                                         envelope->message_bytes));
}
