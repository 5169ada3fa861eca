/* Joins ports in pairs, or one way. It is plain PNA, which needs nothing of Sluice's. */
#include <core.p4>
#include <dpdk/pna.p4>

header ethernet_h {
    bit<48> destination;
    bit<48> source;
    bit<16> ethertype;
}

struct headers_t { ethernet_h ethernet; }
struct metadata_t {}

parser Parser(packet_in packet, out headers_t hdr, inout metadata_t meta,
              in pna_main_parser_input_metadata_t istd) {
    state start {
        packet.extract(hdr.ethernet);
        transition accept;
    }
}

control NoPreControl(in headers_t hdr, inout metadata_t meta, in pna_pre_input_metadata_t istd,
                     inout pna_pre_output_metadata_t ostd) {
    apply {}
}

control PatchPanel(inout headers_t hdr, inout metadata_t meta, in pna_main_input_metadata_t istd,
                   inout pna_main_output_metadata_t ostd) {
    action send(PortId_t port) { send_to_port(port); }
    action drop() { drop_packet(); }

    table cords {
        key = { istd.input_port: exact; }
        actions = { send; drop; }
        default_action = drop;
        size = 512;
    }

    apply { cords.apply(); }
}

control Deparser(packet_out packet, in headers_t hdr, in metadata_t meta,
                 in pna_main_output_metadata_t ostd) {
    apply { packet.emit(hdr); }
}

PNA_NIC(Parser(), NoPreControl(), PatchPanel(), Deparser()) main;
