/*
 * Permits or denies RoCEv2 packets by their queue pair and opcode, and counts them. What is
 * not denied is handed on, so the switch bridges and routes as it would without a program.
 *
 * It sees through two VLAN tags and IPv4 options, but not through IPv6 extension headers.
 */
#include <core.p4>
#include <dpdk/pna.p4>
#include <sluice.p4>

#include "include/headers.p4"
#include "include/pna_main_only.p4"

SLUICE_DROP_REASON(roce_denied);

const bit<16> ROCE_UDP_PORT = 4791;

/* The base transport header. */
header bth_h {
    bit<8> opcode;
    bit<8> flags;
    bit<16> partition_key;
    bit<8> congestion;
    bit<24> queue_pair; /* the destination's */
    bit<32> flags_sequence;
}

/* An operation has several opcodes, which no one mask covers. Rules name it by these numbers. */
const bit<8> OTHER = 0;
const bit<8> SEND = 1;
const bit<8> WRITE = 2;
const bit<8> READ = 3;
const bit<8> ATOMIC = 4;
const bit<8> ACKNOWLEDGE = 5;
const bit<8> CONGESTION_NOTICE = 6;

struct headers_t {
    ethernet_h ethernet;
    tag_h outer_tag;
    tag_h inner_tag;
    ipv4_h ipv4;
    ipv4_options_h ipv4_options;
    ipv6_h ipv6;
    udp_h udp;
    bth_h bth;
}

struct metadata_t {
    PortId_t port;
    bit<24> queue_pair;
    bit<8> opcode;
    bit<8> operation;
}

parser Parser(packet_in packet, out headers_t hdr, inout metadata_t meta,
              in pna_main_parser_input_metadata_t istd) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ethertype) {
            TYPE_IPV4: ipv4;
            TYPE_IPV6: ipv6;
            TYPE_8021Q: outer_tag;
            TYPE_8021AD: outer_tag;
            default: accept;
        }
    }
    state outer_tag {
        packet.extract(hdr.outer_tag);
        transition select(hdr.outer_tag.ethertype) {
            TYPE_IPV4: ipv4;
            TYPE_IPV6: ipv6;
            TYPE_8021Q: inner_tag;
            TYPE_8021AD: inner_tag;
            default: accept;
        }
    }
    state inner_tag {
        packet.extract(hdr.inner_tag);
        transition select(hdr.inner_tag.ethertype) {
            TYPE_IPV4: ipv4;
            TYPE_IPV6: ipv6;
            default: accept;
        }
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.protocol, hdr.ipv4.flags_offset & IPV4_OFFSET_MASK,
                          hdr.ipv4.version_words) {
            (PROTOCOL_UDP, 0, IPV4_NO_OPTIONS): udp;
            (PROTOCOL_UDP, 0, IPV4_NO_OPTIONS + 1 .. IPV4_MOST_OPTIONS): ipv4_options;
            default: accept;
        }
    }
    state ipv4_options {
        packet.extract(hdr.ipv4_options, (bit<32>) (hdr.ipv4.version_words - IPV4_NO_OPTIONS) << 5);
        transition udp;
    }
    state ipv6 {
        packet.extract(hdr.ipv6);
        transition select(hdr.ipv6.next_header) {
            PROTOCOL_UDP: udp;
            default: accept;
        }
    }
    state udp {
        packet.extract(hdr.udp);
        transition select(hdr.udp.destination_port) {
            ROCE_UDP_PORT: bth;
            default: accept;
        }
    }
    state bth {
        packet.extract(hdr.bth);
        meta.port = istd.input_port;
        meta.queue_pair = hdr.bth.queue_pair;
        meta.opcode = hdr.bth.opcode;
        transition accept;
    }
}

control RoceFilter(inout headers_t hdr, inout metadata_t meta, in pna_main_input_metadata_t istd,
                   inout pna_main_output_metadata_t ostd) {
    action is(bit<8> operation) { meta.operation = operation; }

    /* An opcode's top three bits are its transport, and the other five mean the same in each. */
    table operations {
        key = { hdr.bth.opcode: ternary; }
        actions = { is; }
        const default_action = is(OTHER);
        const entries = { /* the first that matches wins */
            0x81:          is(CONGESTION_NOTICE);
            0x80 &&& 0xe0: is(OTHER);
            0xc0 &&& 0xc0: is(OTHER);       /* manufacturers' own */
            0x00 &&& 0x1c: is(SEND);        /* 0x00 to 0x03 */
            0x04 &&& 0x1e: is(SEND);        /* 0x04, 0x05 */
            0x06 &&& 0x1e: is(WRITE);       /* 0x06, 0x07 */
            0x08 &&& 0x1c: is(WRITE);       /* 0x08 to 0x0b */
            0x0c &&& 0x1c: is(READ);        /* 0x0c to 0x0f: the request, and responses */
            0x10 &&& 0x1f: is(READ);
            0x11 &&& 0x1f: is(ACKNOWLEDGE);
            0x12 &&& 0x1e: is(ATOMIC);      /* its acknowledgement, and compare and swap */
            0x14 &&& 0x1f: is(ATOMIC);      /* fetch and add */
            0x16 &&& 0x1e: is(SEND);        /* with invalidate */
        }
        size = 16;
    }

    /* By operation. */
    Counter<bit<64>, bit<8>>(8, PNA_CounterType_t.PACKETS_AND_BYTES) permitted;
    Counter<bit<64>, bit<8>>(8, PNA_CounterType_t.PACKETS_AND_BYTES) denied;

    action permit() { permitted.count(meta.operation, sluice_packet_bytes()); }
    action deny() {
        denied.count(meta.operation, sluice_packet_bytes());
        sluice_drop(roce_denied);
    }

    table rules {
        key = {
            meta.port: ternary;
            meta.queue_pair: ternary;
            meta.opcode: ternary;
            meta.operation: ternary;
        }
        actions = { permit; deny; }
        default_action = permit;
        size = 4096;
    }

    apply {
        if (hdr.bth.isValid()) {
            operations.apply();
            rules.apply();
        }
        send_to_port(SLUICE_PORT_FIXED);
    }
}

control Deparser(packet_out packet, in headers_t hdr, in metadata_t meta,
                 in pna_main_output_metadata_t ostd) {
    apply { packet.emit(hdr); }
}

PNA_MAIN_ONLY(Parser(), RoceFilter(), Deparser());
