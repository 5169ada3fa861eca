/*
 * In-band network telemetry: INT-MD of P4.org's INT 2.1, after the UDP header of IPv4 packets.
 *
 * The first switch starts telemetry on the UDP ports that it watches. Each switch adds a record of
 * the queue that the packet is about to join. The last one can take it all out again, which makes a
 * RoCE packet's ICRC right once more; or it leaves the records for the receiver.
 */
#include <core.p4>
#include <dpdk/pna.p4>
#include <sluice.p4>

#include "include/headers.p4"
#include "include/pna_main_only.p4"

SLUICE_DROP_REASON(ip_header_corrupted);
SLUICE_DROP_REASON(ttl_value_is_too_small);
SLUICE_DROP_REASON(mtu_value_is_too_small);
SLUICE_DROP_REASON(telemetry_parsing);
SLUICE_DROP_REASON(telemetry_probe);

/* INT has no port of its own yet. This one is for experiments (RFC 4727). */
const bit<16> INT_UDP_PORT = 1022;

/* The shim and the metadata header. */
#define INT_BYTES 16
header int_h {
    bit<8> kind;
    bit<8> words; /* of all but the shim's 4 bytes */
    bit<16> udp_port;
    bit<8> version_flags;
    bit<8> reserved;
    bit<8> hop_words;
    bit<8> hops_left;
    bit<16> instructions;
    bit<48> domain;
}
const bit<8> INT_MD_OVER_UDP = 0x14;
const bit<8> INT_EMPTY_WORDS = 3;
const bit<8> INT_VERSION_2 = 0x20;
const bit<8> INT_DISCARD = 0x08;
const bit<8> INT_HOPS_EXCEEDED = 0x04;
const bit<8> INT_MTU_EXCEEDED = 0x02;

#define HOP_WORDS 6
#define HOP_BYTES (4 * HOP_WORDS)
header hop_h {
    bit<32> node;
    bit<16> in_port;
    bit<16> out_port;
    bit<8> priority;
    bit<24> queue_bytes; /* or the most that fits */
    bit<64> arrival_ns;
    bit<32> utilization; /* of out_port, in thousandths */
}
const bit<16> HOP_INSTRUCTIONS = 0xd900; /* the bits that ask for these fields */
const bit<32> MOST_QUEUE_BYTES = 0xffffff;

#define MOST_HOPS 16
#define MOST_WORDS (INT_EMPTY_WORDS + MOST_HOPS * HOP_WORDS)
header earlier_hops_h {
    varbit<(8 * MOST_HOPS * HOP_BYTES)> records;
}

struct headers_t {
    ethernet_h ethernet;
    ipv4_h ipv4;
    udp_h udp;
    int_h telemetry;
    hop_h hop; /* the newest comes first */
    earlier_hops_h earlier_hops;
}

struct metadata_t {
    PortId_t port; /* PNA has no way to read back what was chosen */
    bit<16> mtu;
    bool is_last_hop;
}

parser Parser(packet_in packet, out headers_t hdr, inout metadata_t meta,
              in pna_main_parser_input_metadata_t istd) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ethertype) {
            TYPE_IPV4: ipv4;
            default: accept;
        }
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.version_words, hdr.ipv4.flags_offset & IPV4_FRAGMENT_MASK,
                          hdr.ipv4.protocol) {
            (IPV4_NO_OPTIONS, 0, PROTOCOL_UDP): udp;
            default: accept;
        }
    }
    state udp {
        packet.extract(hdr.udp);
        transition select(hdr.udp.destination_port) {
            INT_UDP_PORT: telemetry;
            default: accept;
        }
    }
    state telemetry {
        packet.extract(hdr.telemetry);
        transition select(hdr.telemetry.words) {
            INT_EMPTY_WORDS .. MOST_WORDS: earlier_hops;
            default: accept;
        }
    }
    state earlier_hops {
        packet.extract(hdr.earlier_hops, (bit<32>) (hdr.telemetry.words - INT_EMPTY_WORDS) << 5);
        transition accept;
    }
}

/* A UDP checksum of 0 says that there is none. */
#define RESIZE(hdr, change)                             \
    hdr.ipv4.total_bytes = hdr.ipv4.total_bytes change; \
    hdr.udp.total_bytes = hdr.udp.total_bytes change;   \
    hdr.udp.checksum = 0

#define CARRIED_BYTES(hdr) (((bit<16>) hdr.telemetry.words << 2) + 4)

/* Telemetry in another form can be neither added to nor taken out. */
control CheckTelemetry(in headers_t hdr) {
    apply {
        if (!hdr.earlier_hops.isValid()) { sluice_drop(telemetry_parsing); }
        if (hdr.telemetry.kind != INT_MD_OVER_UDP) { sluice_drop(telemetry_parsing); }
        if (hdr.telemetry.version_flags & 0xf0 != INT_VERSION_2) { sluice_drop(telemetry_parsing); }
        if (hdr.telemetry.hop_words != HOP_WORDS) { sluice_drop(telemetry_parsing); }
        if (hdr.telemetry.instructions != HOP_INSTRUCTIONS) { sluice_drop(telemetry_parsing); }
        if (hdr.ipv4.total_bytes < IPV4_BYTES + UDP_BYTES + CARRIED_BYTES(hdr)) {
            sluice_drop(telemetry_parsing);
        }
        if (hdr.udp.total_bytes < UDP_BYTES + CARRIED_BYTES(hdr)) {
            sluice_drop(telemetry_parsing);
        }
    }
}

control Telemetry(inout headers_t hdr, inout metadata_t meta, in pna_main_input_metadata_t istd,
                  inout pna_main_output_metadata_t ostd) {
    Register<bit<32>, bit<32>>(1) node_id;
    InternetChecksum() sum;

    action ours() {}

    table router_macs {
        key = { hdr.ethernet.destination: exact; }
        actions = { ours; }
        size = 16;
    }

    action forward(PortId_t port, bit<48> mac, bit<16> mtu) {
        sum.clear();
        sum.add(hdr.ipv4);
        if (sum.get() != CHECKSUM_HOLDS) { sluice_drop(ip_header_corrupted); }
        if (hdr.ipv4.ttl <= 1) { sluice_drop(ttl_value_is_too_small); }
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = mac;
        send_to_port(port);
        meta.port = port;
        meta.mtu = mtu;
    }
    /* To a receiver that knows nothing of telemetry. */
    action deliver(PortId_t port, bit<48> mac, bit<16> mtu) {
        forward(port, mac, mtu);
        meta.is_last_hop = true;
    }

    table routes {
        key = { hdr.ipv4.destination: lpm; }
        actions = { forward; deliver; NoAction; }
        size = 65536;
    }

    /* A packet that has no room for the header and one record goes without. */
    action watch(bit<8> hops) {
        if ((bit<32>) hdr.ipv4.total_bytes + (INT_BYTES + HOP_BYTES) <= (bit<32>) meta.mtu) {
            hdr.telemetry.setValid();
            hdr.telemetry.kind = INT_MD_OVER_UDP;
            hdr.telemetry.words = INT_EMPTY_WORDS;
            hdr.telemetry.udp_port = hdr.udp.destination_port;
            hdr.telemetry.version_flags = INT_VERSION_2;
            hdr.telemetry.reserved = 0;
            hdr.telemetry.hop_words = HOP_WORDS;
            hdr.telemetry.hops_left = hops;
            hdr.telemetry.instructions = HOP_INSTRUCTIONS;
            hdr.telemetry.domain = 0;
            hdr.udp.destination_port = INT_UDP_PORT;
            RESIZE(hdr, + INT_BYTES);
        }
    }

    table watched {
        key = { hdr.udp.destination_port: exact; }
        actions = { watch; NoAction; }
        size = 1024;
    }

    action add_hop() {
        bit<8> priority = sluice_packet_priority();
        bit<32> queue_bytes = sluice_queue_bytes(meta.port, priority);

        if (queue_bytes >= MOST_QUEUE_BYTES) { queue_bytes = MOST_QUEUE_BYTES; }
        hdr.hop.setValid();
        hdr.hop.node = node_id.read(0);
        hdr.hop.in_port = (bit<16>) (bit<32>) istd.input_port;
        hdr.hop.out_port = (bit<16>) (bit<32>) meta.port;
        hdr.hop.priority = priority;
        hdr.hop.queue_bytes = (bit<24>) queue_bytes;
        hdr.hop.arrival_ns = sluice_time_ns();
        hdr.hop.utilization = (bit<32>) sluice_port_utilization(meta.port);
        hdr.telemetry.words = hdr.telemetry.words + HOP_WORDS;
        hdr.telemetry.hops_left = hdr.telemetry.hops_left - 1;
        RESIZE(hdr, + HOP_BYTES);
    }

    action flag(bit<8> bits) {
        hdr.telemetry.version_flags = hdr.telemetry.version_flags | bits;
        hdr.udp.checksum = 0;
    }

    action take_out() {
        if (hdr.telemetry.version_flags & INT_DISCARD != 0) { sluice_drop(telemetry_probe); }
        RESIZE(hdr, - CARRIED_BYTES(hdr));
        hdr.udp.destination_port = hdr.telemetry.udp_port;
        hdr.telemetry.setInvalid();
        hdr.earlier_hops.setInvalid();
    }

    apply {
        send_to_port(SLUICE_PORT_FIXED); /* unless a route says otherwise */
        meta.port = SLUICE_PORT_FIXED;
        meta.is_last_hop = false;
        if (router_macs.apply().hit && hdr.ipv4.isValid()) {
            if (hdr.ipv4.version_words == IPV4_NO_OPTIONS) { routes.apply(); }
        }
        if (meta.port != SLUICE_PORT_FIXED) {
            if (hdr.telemetry.isValid()) {
                CheckTelemetry.apply(hdr);
            } else if (hdr.udp.isValid() && !meta.is_last_hop) {
                watched.apply();
            }

            if (hdr.telemetry.isValid()) {
                if (meta.is_last_hop) {
                    take_out();
                } else if (hdr.telemetry.hops_left == 0) {
                    flag(INT_HOPS_EXCEEDED);
                } else if (hdr.telemetry.words > MOST_WORDS - HOP_WORDS) {
                    flag(INT_HOPS_EXCEEDED);
                } else if ((bit<32>) hdr.ipv4.total_bytes + HOP_BYTES > (bit<32>) meta.mtu) {
                    flag(INT_MTU_EXCEEDED);
                } else {
                    add_hop();
                }
            }

            if (hdr.ipv4.total_bytes > meta.mtu) { sluice_drop(mtu_value_is_too_small); }
            hdr.ipv4.checksum = 0;
            sum.clear();
            sum.add(hdr.ipv4);
            hdr.ipv4.checksum = sum.get();
            if (hdr.ipv4.checksum == 0xffff) { hdr.ipv4.checksum = 0; } /* as RFC 1624 asks */
        }
    }
}

control Deparser(packet_out packet, in headers_t hdr, in metadata_t meta,
                 in pna_main_output_metadata_t ostd) {
    apply { packet.emit(hdr); }
}

PNA_MAIN_ONLY(Parser(), Telemetry(), Deparser());
