/* The IP header of a message that the switch makes. */
#pragma once

#include "pipeline/base/address.h"
#include "pipeline/packet/formats.h"
#include "pipeline/packet/packet.h"

#define DEFAULT_TTL 64

struct envelope {
    struct ip_address source;
    struct ip_address destination;
    uint32_t message_bytes;
    uint8_t tos;
    uint8_t ttl;
};

/* Where the message starts in its frame. */
static inline uint32_t message_offset(uint8_t family)
{
    return ETHERNET_HEADER_BYTES + (family == IP_V4 ? IPV4_HEADER_BYTES : IPV6_HEADER_BYTES);
}

/* Writes the EtherType and the IP header, and forgets any edits. */
void envelope_write(struct packet *packet, const struct envelope *envelope, uint8_t protocol);
