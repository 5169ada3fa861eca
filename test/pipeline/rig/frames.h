/*
 * Builds and reads frames for tests, sharing no code with the pipeline. Host n has the MAC
 * HOST_MAC(n) and the addresses 10.0.n.2 and fd00:n::2 (n in hex); its router is .1 and ::1.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "pipeline/params.h"

#define ROUTER_MAC UINT64_C(0x020000000001)
#define ROUTER_LINK_LOCAL "fe80::ff:fe00:1"
#define HOST_MAC(n) (UINT64_C(0x020000010000) + (n))
#define BROADCAST_MAC UINT64_C(0xffffffffffff)
#define PAUSE_MAC UINT64_C(0x0180c2000001)

/* A field of 0 takes its default, so these stand for a real zero. */
#define ZERO_MAC (UINT64_C(1) << 48)
#define ZERO_TTL 256

#define C_TAG(tci) (UINT32_C(0x81000000) | (tci))
#define S_TAG(tci) (UINT32_C(0x88a80000) | (tci))
#define TCI_PCP(pcp) ((pcp) << 13)
#define TCI_DEI 0x1000

#define NOT_ECT 0
#define ECT_1 1
#define ECT_0 2
#define ECN_CE 3

#define ARP_ASKS 1
#define ARP_ANSWERS 2
#define ND_ASKS 135
#define ND_ANSWERS 136
#define ND_ROUTER 0x80
#define ND_SOLICITED 0x40
#define ND_OVERRIDE 0x20

#define IP_AT 14 /* in an untagged frame */
#define MAX_TEST_EXTENSIONS 12

struct frame {
    uint32_t length;
    uint8_t bytes[MAX_FRAME_BYTES + 64];
};

struct extension_header {
    uint8_t type;
    uint16_t bytes;
};

/* With nothing but `from` and `to`, a RoCE packet that one host sends to another's router. */
struct frame_spec {
    unsigned from;
    unsigned to;
    bool ipv6;      /* or say so with an address */
    bool bridged;   /* to the host's MAC */
    bool forwarded; /* as it should be once routed to host `to` */
    uint64_t smac;
    uint64_t dmac;
    uint32_t tags[3];
    uint16_t ethertype; /* in place of IP's, over the same bytes */

    const char *source;
    const char *destination;
    uint16_t ttl;
    uint8_t dscp;
    uint8_t ecn;
    uint16_t id;
    uint8_t option_bytes;
    struct extension_header extensions[MAX_TEST_EXTENSIONS];
    bool may_fragment;
    bool more_fragments;
    uint16_t fragment_offset_bytes;

    uint8_t protocol;
    uint16_t source_port;
    uint16_t destination_port;
    bool marked;
    uint8_t opcode;
    uint32_t queue_pair;
    uint32_t psn;
    const uint8_t *icmp; /* the start of an ICMP message, which gets its checksum */
    uint32_t icmp_bytes;

    uint32_t length;  /* of the frame, filled with a pattern; at least the headers' */
    uint32_t padding; /* zeros after that, which are not IP's */
};

struct arp_spec {
    uint16_t operation;
    uint64_t dmac; /* broadcast by default */
    uint32_t tag;
    uint64_t sender_mac;
    const char *sender;
    uint64_t target_mac;
    const char *target;
};

struct nd_spec {
    uint8_t type;
    uint8_t flags;
    uint64_t smac;
    uint64_t dmac; /* by default that of a multicast destination, else the router's */
    uint32_t tag;
    uint16_t ttl;
    const char *source;
    const char *destination;
    const char *target;
    bool without_mac_option;
};

#define FRAME(...) frame_build((struct frame_spec){__VA_ARGS__})
#define ARP(...) frame_arp((struct arp_spec){__VA_ARGS__})
#define ND(...) frame_nd((struct nd_spec){__VA_ARGS__})

struct frame frame_build(struct frame_spec spec);
struct frame frame_arp(struct arp_spec spec);
struct frame frame_nd(struct nd_spec spec);
struct frame frame_echo_request(struct frame_spec spec);
struct frame frame_pfc(uint8_t priorities, uint16_t quanta);
struct frame frame_pause(uint16_t quanta);
struct frame frame_from_hex(const char *hex);

/* These two mend no length or checksum. */
struct frame frame_cut(struct frame frame, uint32_t length);
struct frame frame_with_byte(struct frame frame, uint32_t offset, uint8_t value);

/* Makes the checksum of an untagged IPv4 header right again. */
struct frame frame_resummed(struct frame frame);

/* Big-endian, of up to eight bytes. */
uint64_t read_number(const uint8_t *at, unsigned bytes);
void write_number(uint8_t *at, unsigned bytes, uint64_t value);

/* Over the IPv4 header, or the ICMP message, of the packet at `ip`: 0 if its checksum is right. */
uint16_t ipv4_header_checksum(const uint8_t *ip);
uint16_t icmp_checksum(const uint8_t *ip);

struct mac mac_of(uint64_t number);
struct ip_address ip_of(const char *text);
struct ip_prefix prefix_of(const char *text);
struct ip_address host_address(unsigned host, bool ipv6);
