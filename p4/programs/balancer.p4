/*
 * Sends IPv4 by the least loaded of four uplinks: the one with the shortest queue for the packet's
 * priority, and among equals the one that has lately sent least. Other traffic is handed on.
 *
 * A flow stays on its uplink until it pauses for `gap_ns`, so a gap longer than any queue's delay
 * keeps it in order. With a gap of 0, each packet chooses afresh.
 */
#include <core.p4>
#include <dpdk/psa.p4>
#include <sluice.p4>

#include "include/headers.p4"
#include "include/psa_ingress_only.p4"

SLUICE_DROP_REASON(ttl_value_is_too_small);
SLUICE_DROP_REASON(l3_egress_link_down);
SLUICE_DROP_REASON(unresolved_neigh);

#define FLOWLETS 4096 /* a power of two */

/* Lower is better. Utilization is below 2^10, so it only breaks ties between queues. */
typedef bit<64> cost_t;
const cost_t COST_STAYING = 0;
const cost_t COST_DOWN = 0xffff_ffff_ffff_ffff;
#define COST_OF(queue_bytes, utilization) (((cost_t) queue_bytes << 10) + (cost_t) utilization + 1)

struct headers_t {
    ethernet_h ethernet;
    ipv4_h ipv4;
}

struct metadata_t {
    bit<32> l4_ports;

    PortId_t uplink_a;
    PortId_t uplink_b;
    PortId_t uplink_c;
    PortId_t uplink_d;
    bit<64> gap_ns;

    PortId_t staying_on; /* the flow's uplink, unless it has paused */
    PortId_t port;       /* the best so far */
    cost_t cost;
}

parser Parser(packet_in packet, out headers_t hdr, inout metadata_t meta,
              in psa_ingress_parser_input_metadata_t istd,
              in none_t resubmit, in none_t recirculate) {
    state start {
        packet.extract(hdr.ethernet);
        meta.l4_ports = 0;
        transition select(hdr.ethernet.ethertype) {
            TYPE_IPV4: ipv4;
            default: accept;
        }
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.version_words, hdr.ipv4.flags_offset & IPV4_FRAGMENT_MASK,
                          hdr.ipv4.protocol) {
            (IPV4_NO_OPTIONS, 0, PROTOCOL_UDP): l4_ports;
            (IPV4_NO_OPTIONS, 0, PROTOCOL_TCP): l4_ports;
            default: accept;
        }
    }
    state l4_ports {
        meta.l4_ports = packet.lookahead<bit<32>>();
        transition accept;
    }
}

control Balancer(inout headers_t hdr, inout metadata_t meta, in psa_ingress_input_metadata_t istd,
                 inout psa_ingress_output_metadata_t ostd) {
    Hash<bit<32>>(PSA_HashAlgorithm_t.CRC32) flow_hash;

    /* Flows that share a cell move together. */
    Register<PortId_t, bit<32>>(FLOWLETS) flowlet_port;
    Register<bit<64>, bit<32>>(FLOWLETS) flowlet_end_ns;

    action ours() {}

    table router_macs {
        key = { hdr.ethernet.destination: exact; }
        actions = { ours; }
        size = 16;
    }

    /* For fewer than four uplinks, name one twice. */
    action balance(PortId_t a, PortId_t b, PortId_t c, PortId_t d, bit<64> gap_ns) {
        meta.uplink_a = a;
        meta.uplink_b = b;
        meta.uplink_c = c;
        meta.uplink_d = d;
        meta.gap_ns = gap_ns;
    }

    table routes {
        key = { hdr.ipv4.destination: lpm; }
        actions = { balance; NoAction; }
        size = 65536;
    }

    action consider(PortId_t port) {
        cost_t cost;

        if (sluice_port_speed_mbps(port) == 0) {
            cost = COST_DOWN;
        } else if (port == meta.staying_on) {
            cost = COST_STAYING;
        } else {
            cost = COST_OF(sluice_queue_bytes(port, sluice_packet_priority()),
                           sluice_port_utilization(port));
        }
        if (cost < meta.cost) {
            meta.cost = cost;
            meta.port = port;
        }
    }

    action choose_uplink() {
        bit<32> flowlet = flow_hash.get_hash(
            32w0, {hdr.ipv4.source, hdr.ipv4.destination, meta.l4_ports}, FLOWLETS);

        meta.staying_on = SLUICE_PORT_FIXED; /* which is no uplink */
        if (sluice_time_ns() < flowlet_end_ns.read(flowlet)) {
            meta.staying_on = flowlet_port.read(flowlet);
        }
        meta.cost = COST_DOWN;
        consider(meta.uplink_a);
        consider(meta.uplink_b);
        consider(meta.uplink_c);
        consider(meta.uplink_d);
        if (meta.cost == COST_DOWN) { sluice_drop(l3_egress_link_down); }
        flowlet_port.write(flowlet, meta.port);
        flowlet_end_ns.write(flowlet, sluice_time_ns() + meta.gap_ns);
    }

    action address_to(bit<48> mac) {
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = mac;
    }
    action no_neighbor() { sluice_drop(unresolved_neigh); }

    table neighbors {
        key = { meta.port: exact; }
        actions = { address_to; no_neighbor; }
        default_action = no_neighbor;
        size = 512;
    }

    apply {
        send_to_port(ostd, SLUICE_PORT_FIXED); /* unless a route says otherwise */
        if (router_macs.apply().hit && hdr.ipv4.isValid()) {
            switch (routes.apply().action_run) {
                balance: {
                    if (hdr.ipv4.ttl <= 1) { sluice_drop(ttl_value_is_too_small); }
                    IPV4_COUNT_HOP(hdr.ipv4);
                    choose_uplink();
                    neighbors.apply();
                    send_to_port(ostd, meta.port);
                }
            }
        }
    }
}

control Deparser(packet_out packet, out none_t clone, out none_t resubmit, out none_t normal,
                 inout headers_t hdr, in metadata_t meta, in psa_ingress_output_metadata_t istd) {
    apply { packet.emit(hdr); }
}

PSA_INGRESS_ONLY(Parser(), Balancer(), Deparser());
