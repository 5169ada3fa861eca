/* What PSA, PNA and p4/sluice.p4 promise a program, and what the objects are asked. */
#include <rte_jhash.h>

#include "pipeline/base/bits.h"

#include "test/p4/engine/bench.h"

#define PSA(fields, body)                                                                 \
    "struct pair_t {\nbit<48> first\nbit<48> second\nbit<16> kind\n}\n"                   \
    "header a instanceof pair_t\nstruct meta_t {\n"                                       \
    "bit<32> psa_ingress_input_metadata_ingress_port\nbit<32> out\n" fields "}\n"         \
    "metadata instanceof meta_t\napply {\nrx m.psa_ingress_input_metadata_ingress_port\n" \
    "extract h.a\n" body "emit h.a\ntx m.out\n}\n"
#define IN "psa_ingress_input_metadata_"
#define OUT "psa_ingress_output_metadata_"
#define CLASS OUT "class_of_service"
#define SET_CLASS "jmpeq END h.a.kind 0x0a03\nmov m." CLASS " 5\nEND : "

TEST(a_stock_program_that_has_a_class_always_chooses_it)
{
    struct bench *bench = bench_create(PSA("bit<8> " CLASS "\n", SET_CLASS));

    CHECK_EQUAL(bench->spec->architecture, P4_PSA);
    CHECK_EQUAL(bench_send(bench, FRAME_B), P4_SEND);
    CHECK_EQUAL(bench->outcome.class_of_service, 5);
    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_EQUAL(bench->outcome.class_of_service, 0);
    bench_free(bench);

    bench = bench_create(PSA("", ""));
    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_EQUAL(bench->outcome.class_of_service, P4_NONE);
    bench_free(bench);
}

TEST(with_sluice_p4_only_writing_the_class_chooses_it)
{
    struct bench *bench = bench_create(
        "regarray sluice_time_ns size 1 initval 0\n" PSA("bit<8> " CLASS "\n", SET_CLASS));

    CHECK_EQUAL(bench_send(bench, FRAME_B), P4_SEND);
    CHECK_EQUAL(bench->outcome.class_of_service, 5);
    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_EQUAL(bench->outcome.class_of_service, P4_NONE);
    CHECK_EQUAL(bench->spec->register_count, 0);
    bench_free(bench);
}

TEST(psa_recirculates_the_edited_frame_with_fresh_metadata)
{
    struct bench *bench =
        bench_create(PSA("bit<32> " IN "packet_path\nbit<8> seen\n",
                         "add m.seen 1\nadd h.a.kind m.seen\nmov h.a.first m." IN "ingress_port\n"
                         "mov h.a.second m." IN
                         "packet_path\njmpneq END h.a.second 0\nmov m.out 0xfffffffa\nEND : "));

    CHECK_EQUAL(bench_send(bench, FRAME_A "ff"), P4_SEND);
    CHECK_FRAME(bench, "0000fffffffa 000000000006 0a05 ff");
    bench_free(bench);
}

TEST(psa_resubmits_the_frame_as_received)
{
    struct bench *bench =
        bench_create(PSA("bit<32> " IN "packet_path\nbit<8> " OUT "resubmit\n",
                         "add h.a.kind 1\nmov h.a.first m." IN "ingress_port\nmov h.a.second m." IN
                         "packet_path\njmpneq END h.a.second 0\nmov m." OUT "resubmit 1\nEND : "));

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_FRAME(bench, "000000000001 000000000005 0a04");
    bench_free(bench);
}

TEST(psa_clones_the_frame_as_received_and_has_no_multicast)
{
    struct bench *bench = bench_create(PSA(
        "bit<8> " OUT "clone\nbit<16> " OUT "clone_session_id\nbit<32> " OUT "multicast_group\n",
        "mov m." OUT "clone 1\nmov m." OUT "clone_session_id 3\nmov h.a.first 0\n"
        "jmpeq END h.a.kind 0x0a03\nmov m." OUT "multicast_group 9\nEND : "));

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    REQUIRE(bench->outcome.copy_count == 1);
    CHECK_EQUAL(bench->outcome.copies[0].port, 3);
    CHECK_TEXT(rewritten_hex(bench->packet, &bench->outcome.copies[0].rewrite), plain_hex(FRAME_A));
    CHECK_EQUAL(bench_send(bench, FRAME_B), P4_NO_MULTICAST);
    bench_free(bench);
}

TEST(recirculate_keeps_metadata_and_parses_what_was_emitted)
{
    struct bench *bench = bench_create(
        PROGRAM("extract h.a\nadd m.half 1\njmpgt SECOND m.half 1\n"
                "validate h.b\nmov h.b.kind 0xbbbb\nrecirculate\nemit h.b\nemit h.a\ntx 0\n"
                "SECOND : jmpv WRONG h.b\nlookahead h.wide\nmov h.a.first m.half\nemit h.a\ntx "
                "2\nWRONG : drop\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A FRAME_B FRAME_B FRAME_B), P4_SEND);
    CHECK_EQUAL(bench->outcome.port, 2);
    CHECK_FRAME(bench, "000000000002 000000000000 bbbb" FRAME_A FRAME_B FRAME_B FRAME_B);
    bench_free(bench);
}

TEST(a_mirror_is_of_the_frame_that_leaves_or_of_the_one_dropped)
{
    struct bench *bench = bench_create(PROGRAM("extract h.a\nmov h.a.first 7\n"
                                               "mirror 0 1\nmirror 1 2\nmirror 0 3\n"
                                               "jmpeq DROP h.a.kind 0x0b03\nemit h.a\ntx 0\n"
                                               "DROP : drop\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    REQUIRE(bench->outcome.copy_count == 2);
    CHECK_EQUAL(bench->outcome.copies[0].port, 3);
    CHECK_EQUAL(bench->outcome.copies[1].port, 2);
    CHECK_TEXT(rewritten_hex(bench->packet, &bench->outcome.copies[1].rewrite),
               "0000000000070a0a0a0a0a020a03");
    CHECK_EQUAL(bench_send(bench, FRAME_B), P4_DROPPED);
    REQUIRE(bench->outcome.copy_count == 2);
    CHECK_TEXT(rewritten_hex(bench->packet, &bench->outcome.copies[1].rewrite), plain_hex(FRAME_B));
    bench_free(bench);
}

TEST(a_named_drop_ends_the_program_even_in_an_action)
{
    struct bench *bench = bench_create(
        "regarray count size 1 initval 0\n"
        "action no args none {\nregwr sluice_drop_late 0 1\nregadd count 0 1\nreturn\n}\n"
        "table t {\nactions {\nno\n}\ndefault_action no args none\n}\n" PROGRAM(
            "extract h.a\njmpeq ON h.a.kind 0x0a03\nregwr sluice_drop_early 0 1\n"
            "ON : table t\nregadd count 0 1\nemit h.a\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_DROPPED_AS);
    CHECK_TEXT(bench->spec->drop_names[bench->outcome.drop_name], "late");
    CHECK_EQUAL(bench_send(bench, FRAME_B), P4_DROPPED_AS);
    CHECK_TEXT(bench->spec->drop_names[bench->outcome.drop_name], "early");
    CHECK_EQUAL(bench->cells[0][0], 0);
    bench_free(bench);
}

/* The bench's switch answers 0x100 times the reading, plus the index. */
TEST(the_packet_and_the_switch_can_be_read)
{
    struct bench *bench = bench_create(PROGRAM("extract h.a\nextract h.b\n"
                                               "regrd h.a.first sluice_packet_bytes 0\n"
                                               "regrd h.a.second sluice_time_ns 0\n"
                                               "regrd h.a.kind sluice_queue_bytes 31\n"
                                               "regrd h.b.first sluice_queue_bytes 32\n"
                                               "regrd h.b.second sluice_port_speed_mbps m.in\n"
                                               "regrd h.b.kind sluice_port_speed_mbps 4\n"
                                               "emit h.a\nemit h.b\ntx 0\n"));

    CHECK(bench->spec->reads_switch);
    CHECK_EQUAL(bench_send(bench, FRAME_A FRAME_B), P4_SEND);
    CHECK_FRAME(bench, "00000000001c 000000000005 031f 000000000000 000000000601 0000");
    bench_free(bench);

    bench = bench_create(
        PSA("bit<64> " IN "ingress_timestamp\n", "mov h.a.kind m." IN "ingress_timestamp\n"));
    CHECK(!bench->spec->reads_switch);
    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_FRAME(bench, "0a0a0a0a0a01 0a0a0a0a0a02 0005");
    bench_free(bench);
}

#define SET_ACTION                                                        \
    "struct set_t {\nbit<8> port\nbit<16> kind\n}\n"                      \
    "action set args instanceof set_t {\nmov m.out t.port\nmov h.a.kind " \
    "t.kind\nrearm\nreturn\n}\n"

TEST(a_key_is_packed_in_network_order)
{
    struct bench *bench = bench_create(
        SET_ACTION
        "table t {\nkey {\nm.half exact\nh.a.first lpm\nm.huge exact\nm.in exact\n}\n"
        "actions {\nset\n}\ndefault_action set args port 2 kind 0x1234\nsize 9\n}\n" PROGRAM(
            "extract h.a\nmov m.half 0xaabb\nmov m.huge h.a.kind\ntable t\n"
            "jmpnh END\nentryid m.long\nmov h.a.first m.long\nEND : emit h.a\ntx m.out\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_TEXT(bench->calls, "lookup aabb0a0a0a0a0a0100000000000000000000000000000a03"
                             "0000000100000000 at 5000;");
    CHECK_EQUAL(bench->outcome.port, 2);
    CHECK_FRAME(bench, "0a0a0a0a0a01 0a0a0a0a0a02 1234");
    bench->entry = (struct p4_match){(uint8_t[11]){3, 0x78, 0x56}, 0, 9};
    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_EQUAL(bench->outcome.port, 3);
    CHECK_FRAME(bench, "000000000009 0a0a0a0a0a02 5678");
    bench_free(bench);
}

TEST(a_learner_learns_the_key_that_it_looked_up)
{
    struct bench *bench = bench_create(
        SET_ACTION "action miss args none {\nmov m.byte 2\nmov m.half h.a.kind\nmov h.a.kind 0\n"
                   "mov m.long 7\nlearn set m.byte m.long\nrearm m.out\nforget\nreturn\n}\n"
                   "learner l {\nkey {\nh.a.kind\n}\nactions {\nset\nmiss\n}\n"
                   "default_action miss args none\nsize 9\ntimeout {\n10\n20\n}\n}\n" PROGRAM(
                       "extract h.a\ntable l\nemit h.a\ntx m.out\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_TEXT(bench->calls, "lookup 0a03000000000000 at 5000;"
                             "learn 0a03000000000000 set 02030a timeout 1 at 5000;"
                             "rearm 0a03000000000000 timeout 0 at 5000;forget 0a03000000000000;");
    bench->entry = (struct p4_match){(uint8_t[11]){0}, 0, 1};
    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_CONTAINS(bench->calls, "rearm 0a03000000000000 timeout -1 at 5000;");
    bench_free(bench);
}

TEST(selectors_and_meters_are_asked)
{
    struct bench *bench = bench_create(
        "metarray police size 2\nselector s {\ngroup_id m.in\nselector {\nh.a.kind\n}\n"
        "member_id m.out\nn_groups_max 4\nn_members_per_group_max 4\n}\n" PROGRAM(
            "extract h.a\ntable s\nmeter police m.in h.a.kind 9 h.a.first\n"
            "meter police 2 1 0 h.a.second\nemit h.a\ntx m.out\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_TEXT(bench->calls, "select 0a03000000000000;meter 0[1] 2563 bytes color 2 at 5000;");
    CHECK_EQUAL(bench->outcome.port, 2);
    CHECK_FRAME(bench, "000000000001 000000000000 0a03");
    CHECK_EQUAL(p4_engine_bad_indexes(bench->engine), 1);
    bench_free(bench);
}

/* The bench's meters always say yellow. */
TEST(meter_colours_are_numbered_as_p4c_does)
{
    struct bench *bench = bench_create("metarray m size 1\n" PSA(
        "", "mov m.out 1\nmeter m 0 64 0x1 h.a.first\nmeter m 0 64 m.out h.a.second\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_TEXT(bench->calls,
               "meter 0[0] 64 bytes color 0 at 5000;meter 0[0] 64 bytes color 1 at 5000;");
    CHECK_FRAME(bench, "000000000001 000000000001 0a03");
    bench_free(bench);

    bench = bench_create("struct s {\nbit<32> pna_main_input_metadata_input_port\nbit<8> color\n}\n"
                         "metadata instanceof s\nmetarray m size 1\n"
                         "apply {\nrx m.pna_main_input_metadata_input_port\n"
                         "meter m 0 64 0 m.color\nmeter m 0 64 1 m.color\ntx m.color\n}\n");
    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_TEXT(bench->calls,
               "meter 0[0] 64 bytes color 2 at 5000;meter 0[0] 64 bytes color 0 at 5000;");
    CHECK_EQUAL(bench->outcome.port, 2);
    bench_free(bench);
}

static uint64_t first_field(const struct bench *bench)
{
    return load_be64(bench->outcome.rewrite.head) >> 16;
}

/*
 * RFC 3720 gives 0x8a9136aa as the CRC of 32 zeros, and 0x62a8ab43 of 32 bytes of ones. Their
 * difference is free of its first and last inversions, which DPDK leaves out.
 */
TEST(hashes_are_dpdks)
{
    struct bench *bench = bench_create(
        "struct s {\nbit<64> a\nbit<64> b\nbit<128> c\n}\nheader s instanceof s\n" PROGRAM(
            "extract h.a\nlookahead h.s\nhash crc32 m.long h.s.a h.s.c\nmov h.a.first m.long\n"
            "emit h.a\ntx 0\n"));

    REQUIRE(bench_send(bench, FRAME_A "ffffffffffffffffffffffffffffffff"
                                      "ffffffffffffffffffffffffffffffff") == P4_SEND);
    CHECK_EQUAL(first_field(bench), 0x8a9136aa ^ 0x62a8ab43);
    bench_free(bench);

    bench = bench_create(PROGRAM("extract h.a\nmov m.byte 1\nmov m.half h.a.kind\n"
                                 "hash jhash m.out m.byte m.half\nmov h.a.first m.out\n"
                                 "emit h.a\ntx 0\n"));
    REQUIRE(bench_send(bench, FRAME_A) == P4_SEND);
    CHECK_EQUAL(first_field(bench), rte_jhash((uint32_t[]){0x0a0301}, 3, 0));
    bench_free(bench);
}

TEST(a_checksum_covers_a_varbit_of_any_length)
{
    struct bench *bench =
        bench_create(PROGRAM("extract h.a\nmov m.byte 3\nextract h.options m.byte\n"
                             "mov h.a.kind 0xffff\nckadd h.a.kind h.options\n"
                             "emit h.a\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A "f000 2001 05"), P4_SEND);
    CHECK_FRAME(bench, "0a0a0a0a0a01 0a0a0a0a0a02 eafd"); /* ~(0xf000 + 0x2001 + 0x0500) */
    bench_free(bench);
}

TEST(a_move_between_wide_fields_keeps_the_low_bytes)
{
    struct bench *bench = bench_create(PROGRAM("extract h.wide\nmov m.huge h.wide.blob\n"
                                               "mov h.wide.blob h.wide.address\n"
                                               "mov h.wide.address m.huge\nemit h.wide\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A FRAME_A FRAME_B FRAME_B), P4_SEND);
    CHECK_FRAME(bench,
                "0b03" FRAME_B "000000000000000000000000 000000000000000000000000" FRAME_A "0a0a");
    bench_free(bench);
}
