/*
 * The usual headers. p4c-dpdk spends several instructions on each use of a field that is not whole
 * bytes, so such fields are joined here, and come with masks.
 */
#ifndef HEADERS_P4
#define HEADERS_P4

#define IPV4(a, b, c, d) ((a) << 24 | (b) << 16 | (c) << 8 | (d))

const bit<16> TYPE_IPV4 = 0x0800;
const bit<16> TYPE_ARP = 0x0806;
const bit<16> TYPE_8021Q = 0x8100;
const bit<16> TYPE_IPV6 = 0x86dd;
const bit<16> TYPE_8021AD = 0x88a8;

const bit<8> PROTOCOL_TCP = 6;
const bit<8> PROTOCOL_UDP = 17;

#define ETHERNET_BYTES 14
header ethernet_h {
    bit<48> destination;
    bit<48> source;
    bit<16> ethertype;
}
const bit<48> MAC_GROUP_BIT = 0x01_00_00_00_00_00;

#define TAG_BYTES 4
header tag_h {
    bit<16> pcp_dei_vlan;
    bit<16> ethertype;
}
const bit<16> TAG_VLAN_MASK = 0x0fff;
#define TAG_PCP_SHIFT 13

#define IPV4_BYTES 20
header ipv4_h {
    bit<8> version_words;
    bit<8> dscp_ecn;
    bit<16> total_bytes;
    bit<16> identification;
    bit<16> flags_offset;
    bit<8> ttl;
    bit<8> protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
}
const bit<8> IPV4_NO_OPTIONS = 0x45;
const bit<8> IPV4_MOST_OPTIONS = 0x4f;
const bit<8> IPV4_WORDS_MASK = 0x0f;
const bit<16> IPV4_DONT_FRAGMENT = 0x4000;
const bit<16> IPV4_FRAGMENT_MASK = 0x3fff; /* the offset, and "more fragments" */
const bit<16> IPV4_OFFSET_MASK = 0x1fff;

header ipv4_options_h {
    varbit<320> options;
}

#define IPV6_BYTES 40
header ipv6_h {
    bit<32> version_class_label;
    bit<16> payload_bytes;
    bit<8> next_header;
    bit<8> hop_limit;
    bit<128> source;
    bit<128> destination;
}

#define UDP_BYTES 8
header udp_h {
    bit<16> source_port;
    bit<16> destination_port;
    bit<16> total_bytes;
    bit<16> checksum;
}

#define TCP_BYTES 20

/* What InternetChecksum.get() gives here for a header whose checksum is right. */
const bit<16> CHECKSUM_HOLDS = 0xffff;

/* Adds to a checksum in ones' complement: when a word falls by n, its checksum rises by n. */
#define CHECKSUM_RAISE(checksum, n)  \
    if (checksum >= 0xffff - (n)) {  \
        checksum = checksum + 1;     \
    }                                \
    checksum = checksum + (n)

/* The TTL is the high byte of its word. */
#define IPV4_COUNT_HOP(ipv4)   \
    ipv4.ttl = ipv4.ttl - 1;   \
    CHECKSUM_RAISE(ipv4.checksum, 0x0100)

#endif
