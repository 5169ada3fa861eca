/*
 * Label switching, with the MPLS header of RFC 3032, which the fixed parser does not know.
 *
 * The first switch pushes a label onto IPv4, those in the middle swap it, and the last pops it and
 * hands the packet on to its fixed router. The label carries the priority, so that lossless traffic
 * stays lossless where no DSCP can be seen. To IP's TTL, the switches in the middle are no hops.
 */
#include <core.p4>
#include <dpdk/psa.p4>
#include <sluice.p4>

#include "include/headers.p4"
#include "include/psa_ingress_only.p4"

SLUICE_DROP_REASON(label_unknown);
SLUICE_DROP_REASON(label_expired);
SLUICE_DROP_REASON(label_not_last);
SLUICE_DROP_REASON(ttl_value_is_too_small);
SLUICE_DROP_REASON(unresolved_neigh);

const bit<16> TYPE_MPLS = 0x8847;
const bit<8> FIRST_LABEL_TTL = 255;

header label_h {
    bit<20> value;
    bit<3> priority;
    bit<1> is_last;
    bit<8> ttl;
}

/* Labels below the top one stay in the payload. */
struct headers_t {
    ethernet_h ethernet;
    label_h label;
    ipv4_h ipv4;
}

struct metadata_t {
    bit<32> label;
}

parser Parser(packet_in packet, out headers_t hdr, inout metadata_t meta,
              in psa_ingress_parser_input_metadata_t istd,
              in none_t resubmit, in none_t recirculate) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ethertype) {
            TYPE_MPLS: label;
            TYPE_IPV4: ipv4;
            default: accept;
        }
    }
    state label {
        packet.extract(hdr.label);
        meta.label = (bit<32>) hdr.label.value;
        transition accept;
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        transition accept;
    }
}

control Labels(inout headers_t hdr, inout metadata_t meta, in psa_ingress_input_metadata_t istd,
               inout psa_ingress_output_metadata_t ostd) {
    action ours() {}

    table router_macs {
        key = { hdr.ethernet.destination: exact; }
        actions = { ours; }
        size = 16;
    }

    action push(bit<20> value, PortId_t port) {
        if (hdr.ipv4.ttl <= 1) { sluice_drop(ttl_value_is_too_small); }
        IPV4_COUNT_HOP(hdr.ipv4);
        hdr.ethernet.ethertype = TYPE_MPLS;
        hdr.label.setValid();
        hdr.label.value = value;
        hdr.label.priority = (bit<3>) sluice_packet_priority();
        hdr.label.is_last = 1;
        hdr.label.ttl = FIRST_LABEL_TTL;
        send_to_port(ostd, port);
    }

    table prefixes {
        key = { hdr.ipv4.destination: lpm; }
        actions = { push; }
        size = 65536;
    }

    action swap(bit<20> value, PortId_t port) {
        hdr.label.value = value;
        hdr.label.ttl = hdr.label.ttl - 1;
        send_to_port(ostd, port);
    }
    /* Nothing in the frame says what a label carries, so the entry does. */
    action pop(bit<16> ethertype) {
        if (hdr.label.is_last == 0) { sluice_drop(label_not_last); }
        hdr.ethernet.ethertype = ethertype;
        hdr.label.setInvalid();
    }
    action unknown() { sluice_drop(label_unknown); }

    table labels {
        key = { meta.label: exact; }
        actions = { swap; pop; unknown; }
        default_action = unknown;
        size = 65536;
    }

    action address_to(bit<48> mac) {
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = mac;
    }
    action no_neighbor() { sluice_drop(unresolved_neigh); }

    table neighbors {
        key = { ostd.egress_port: exact; }
        actions = { address_to; no_neighbor; }
        default_action = no_neighbor;
        size = 512;
    }

    apply {
        send_to_port(ostd, SLUICE_PORT_FIXED); /* unless a table says otherwise */
        if (router_macs.apply().hit) {
            if (hdr.label.isValid()) {
                if (hdr.label.ttl <= 1) { sluice_drop(label_expired); }
                ostd.class_of_service = (ClassOfService_t) (bit<8>) hdr.label.priority;
                labels.apply();
            } else if (hdr.ipv4.isValid()) {
                prefixes.apply();
            }
        }
        if (ostd.egress_port != SLUICE_PORT_FIXED) {
            neighbors.apply();
        }
    }
}

control Deparser(packet_out packet, out none_t clone, out none_t resubmit, out none_t normal,
                 inout headers_t hdr, in metadata_t meta, in psa_ingress_output_metadata_t istd) {
    apply { packet.emit(hdr); }
}

PSA_INGRESS_ONLY(Parser(), Labels(), Deparser());
