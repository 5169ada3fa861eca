/*
 * p4c-dpdk compiles only the ingress half of a PSA program, but needs the other half declared.
 * PSA_INGRESS_ONLY(parser, control, deparser) is the program's `main`.
 */
#ifndef PSA_INGRESS_ONLY_P4
#define PSA_INGRESS_ONLY_P4

struct none_t {}

parser NoEgressParser(packet_in packet, out none_t hdr, inout none_t meta,
                      in psa_egress_parser_input_metadata_t istd,
                      in none_t normal, in none_t clone_i2e, in none_t clone_e2e) {
    state start { transition accept; }
}

control NoEgress(inout none_t hdr, inout none_t meta,
                 in psa_egress_input_metadata_t istd, inout psa_egress_output_metadata_t ostd) {
    apply {}
}

control NoEgressDeparser(packet_out packet, out none_t clone_e2e, out none_t recirculate,
                         inout none_t hdr, in none_t meta, in psa_egress_output_metadata_t istd,
                         in psa_egress_deparser_input_metadata_t edstd) {
    apply {}
}

#define PSA_INGRESS_ONLY(ingress_parser, ingress, ingress_deparser)                       \
    IngressPipeline(ingress_parser, ingress, ingress_deparser) ingress_pipeline;          \
    EgressPipeline(NoEgressParser(), NoEgress(), NoEgressDeparser()) egress_pipeline;     \
    PSA_Switch(ingress_pipeline, PacketReplicationEngine(), egress_pipeline,              \
               BufferingQueueingEngine()) main

#endif
