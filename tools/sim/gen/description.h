/*
 * A packet in words: its kind and then key=value pairs, as in "roce dst=10.0.2.2 dscp=26
 * size=4096".
 */
#pragma once

#include "pipeline/base/address.h"
#include "pipeline/base/error.h"

#define MAX_DESCRIBED_BYTES 16384

enum packet_kind {
    PACKET_ETHERNET,
    PACKET_IP,
    PACKET_UDP,
    PACKET_TCP,
    PACKET_ROCE,
    PACKET_PFC,
    PACKET_PAUSE,
    PACKET_INFINIBAND,
    PACKET_HEX,
    PACKET_KIND_COUNT,
};

#define NO_VLAN UINT64_MAX
#define OPCODE_AUTO UINT64_MAX

struct description {
    enum packet_kind kind;
    struct mac source_mac;
    struct mac destination_mac;
    struct ip_address source;
    struct ip_address destination;

    /* Each is in its field's range. */
    uint64_t vlan, pcp, ethertype;
    uint64_t dscp, ecn, ttl, protocol;
    uint64_t source_port, destination_port, tcp_flags;
    uint64_t opcode, queue_pair, psn, pkey, marked;
    uint64_t priorities, quanta;
    uint64_t slid, dlid, service_level, lane, grh;
    uint64_t payload_bytes;

    uint8_t bytes[MAX_DESCRIBED_BYTES]; /* payload_bytes of them, for PACKET_HEX */
};

/* `router` is the destination MAC unless the text gives one. An error shows where it is wrong. */
bool description_parse(struct description *description, const char *text, const struct mac *router,
                       struct error *error);

#define DESCRIPTION_HELP                                                                   \
    "A PACKET is its kind and then KEY=VALUE pairs:\n"                                     \
    "  ethernet    smac dmac vlan pcp size type\n"                                         \
    "  ip          smac dmac vlan pcp size src dst dscp ecn ttl protocol\n"                \
    "  udp, tcp    as ip, with sport and dport in place of protocol; tcp also has flags\n" \
    "  roce        as udp, and opcode qp psn pkey marked\n"                                \
    "  infiniband  slid dlid sl vl grh size opcode qp psn pkey marked\n"                   \
    "  pfc         smac priority quanta\n"                                                 \
    "  pause       smac quanta\n"                                                          \
    "  hex         followed by the whole frame in hexadecimal\n"
