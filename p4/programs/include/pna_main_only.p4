/*
 * PNA_MAIN_ONLY(parser, control, deparser) is the `main` of a PNA program that has no pre-control,
 * and whose structs are named headers_t and metadata_t.
 */
#ifndef PNA_MAIN_ONLY_P4
#define PNA_MAIN_ONLY_P4

#define PNA_MAIN_ONLY(main_parser, main_control, main_deparser)                                 \
    control NoPreControl(in headers_t hdr, inout metadata_t meta,                               \
                         in pna_pre_input_metadata_t istd, inout pna_pre_output_metadata_t ostd) { \
        apply {}                                                                                \
    }                                                                                           \
    PNA_NIC(main_parser, NoPreControl(), main_control, main_deparser) main

#endif
