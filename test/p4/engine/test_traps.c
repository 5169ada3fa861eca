/* Each way in which a program or a packet could harm DPDK's runtime, or another packet. */
#include <stdio.h>
#include <stdlib.h>

#include "p4/engine/plan.h"
#include "test/p4/engine/bench.h"

#define ZEROS "000000000000 000000000000 0000 "
#define COUNTER "regarray count size 4 initval 0\n"

TEST(a_port_out_of_range_is_named)
{
    struct bench *bench = bench_create(PROGRAM("extract h.a\nemit h.a\ntx h.a.first\n"));

    CHECK_EQUAL(bench_send(bench, "000000000003" FRAME_B), P4_SEND);
    CHECK_EQUAL(bench->outcome.port, 3);
    CHECK_EQUAL(bench_send(bench, "000000000004" FRAME_B), P4_NO_SUCH_PORT);
    CHECK_EQUAL(bench_send(bench, "000100000001" FRAME_B), P4_NO_SUCH_PORT);
    CHECK_EQUAL(bench_send(bench, "0000fffffffa" FRAME_B), P4_NO_SUCH_PORT); /* only PSA has it */
    CHECK_EQUAL(bench_send(bench, "0000fffffff0" FRAME_B), P4_HAND_ON);
    CHECK_EQUAL(bench_send(bench, "0000fffffffd" FRAME_B), P4_TO_CPU);
    bench_free(bench);
}

TEST(a_short_packet_ends_at_its_extract)
{
    struct bench *bench = bench_create(COUNTER PROGRAM(
        "extract h.a\nregadd count 0 1\nextract h.b\nregadd count 1 1\nemit h.b\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A FRAME_B), P4_SEND);
    CHECK_EQUAL(bench_send(bench, FRAME_A "0b0b0b0b0b01 0b0b0b0b0b02 0b"), P4_PACKET_TOO_SHORT);
    CHECK_EQUAL(bench_send(bench, ""), P4_PACKET_TOO_SHORT);
    CHECK_EQUAL(bench->cells[0][0], 2);
    CHECK_EQUAL(bench->cells[0][1], 1);
    bench_free(bench);
}

TEST(a_lookahead_checks_the_length_and_takes_nothing)
{
    struct bench *bench = bench_create(
        PROGRAM("extract h.a\nlookahead h.b\nmov h.a.kind h.b.kind\nemit h.a\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A FRAME_B), P4_SEND);
    CHECK_FRAME(bench, "0a0a0a0a0a01 0a0a0a0a0a02 0b03" FRAME_B);
    CHECK_EQUAL(bench_send(bench, FRAME_A "0b"), P4_PACKET_TOO_SHORT);
    bench_free(bench);
}

TEST(metadata_and_headers_start_as_zeros)
{
    struct bench *bench = bench_create(PROGRAM("extract h.a\n"
                                               "jmpneq SHOW h.a.kind 0x0b03\n"
                                               "extract h.b\nmov m.long h.a.first\ndrop\n"
                                               "SHOW : mov h.a.first m.long\n"
                                               "mov h.a.second h.b.second\n"
                                               "validate h.b\nemit h.a\nemit h.b\ntx 0\n"));

    for (int i = 0; i < 40; i++) {
        CHECK_EQUAL(bench_send(bench, FRAME_B FRAME_B), P4_DROPPED);
        CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
        CHECK_FRAME(bench, "000000000000 000000000000 0a03" ZEROS);
    }
    bench_free(bench);
}

TEST(the_packet_is_never_written)
{
    struct bench *bench = bench_create(
        PROGRAM("extract h.a\nmov h.a.first 1\nmov h.b.first 2\nvalidate h.b\nemit h.b\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A "ff"), P4_SEND);
    CHECK_FRAME(bench, "000000000002 000000000000 0000 ff");
    CHECK_TEXT(rewritten_hex(bench->packet, &(struct program_rewrite){0}), plain_hex(FRAME_A "ff"));
    bench_free(bench);
}

TEST(headers_are_read_across_segments_and_absent_bytes)
{
    struct bench *bench =
        bench_create(PROGRAM("extract h.a\nextract h.b\nemit h.b\nemit h.a\ntx 0\n"));

    CHECK_EQUAL(
        bench_send(bench, "0a0a0a|0a0a01 0a0a0a0a0a02 0a03 0b||0b0b0b0b01 0b0b0b0b0b02 0b03 ff"),
        P4_SEND);
    CHECK_FRAME(bench, FRAME_B FRAME_A "ff");
    CHECK_EQUAL(bench_send_packet(bench, packet_from_hex(FRAME_A "0b0b", 13)), P4_SEND);
    CHECK_FRAME(bench, "0b0b00000000 000000000000 0000" FRAME_A "00");
    CHECK_EQUAL(bench_send_packet(bench, packet_from_hex(FRAME_A "0b0b", 11)), P4_PACKET_TOO_SHORT);
    bench_free(bench);
}

TEST(a_varbit_stays_within_its_field_and_the_packet)
{
    struct bench *bench =
        bench_create(PROGRAM("extract h.a\nmov m.long h.a.first\nextract h.options m.long\nemit "
                             "h.options\nemit h.a\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, "000000000008 000000000000 0000 aaaa 0102030405060708 ff"),
                P4_SEND);
    CHECK_FRAME(bench, "aaaa 0102030405060708 000000000008 000000000000 0000 ff");
    CHECK_EQUAL(bench_send(bench, ZEROS "aaaa ff"), P4_SEND);
    CHECK_FRAME(bench, "aaaa" ZEROS "ff");
    CHECK_EQUAL(bench_send(bench, "000000000009" FRAME_A FRAME_B), P4_VARBIT_TOO_LONG);
    CHECK_EQUAL(bench_send(bench, "000100000001" FRAME_A FRAME_B), P4_VARBIT_TOO_LONG);
    CHECK_EQUAL(bench_send(bench, "000000000003 000000000000 0000 aaaa 0102"), P4_PACKET_TOO_SHORT);
    bench_free(bench);
}

TEST(a_varbit_keeps_no_length_from_an_earlier_packet)
{
    struct bench *bench = bench_create(PROGRAM("extract h.a\njmpeq MAKE h.a.kind 0x0a03\n"
                                               "mov m.byte 8\nextract h.options m.byte\n"
                                               "MAKE : validate h.options\n"
                                               "emit h.a\nemit h.options\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_B FRAME_B), P4_SEND);
    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_FRAME(bench, FRAME_A "0000");
    bench_free(bench);
}

TEST(recirculation_ends)
{
    struct bench *bench = bench_create(COUNTER PROGRAM("extract h.a\nregadd count 0 1\n"
                                                       "recircid m.byte\n"
                                                       "jmpeq DONE m.byte h.a.kind\nrecirculate\n"
                                                       "DONE : emit h.a\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, "000000000000 000000000000 000f"), P4_SEND);
    CHECK_EQUAL(bench->cells[0][0], P4_MAX_PASSES);
    CHECK_EQUAL(bench_send(bench, "000000000000 000000000000 0010"), P4_TOO_MANY_PASSES);
    CHECK_EQUAL(bench->cells[0][0], 2 * P4_MAX_PASSES);
    bench_free(bench);
}

TEST(a_loop_of_jumps_ends)
{
    struct bench *bench = bench_create(PROGRAM(
        "extract h.a\nAGAIN : add m.long 1\njmpneq AGAIN m.long h.a.first\nemit h.a\ntx 0\n"));

    /* The loop spans two instructions, and the last turn does not jump. */
    CHECK_EQUAL(bench_send(bench, "000000008001 000000000000 0000"), P4_SEND);
    CHECK_EQUAL(bench_send(bench, "000000008002 000000000000 0000"), P4_TOO_MANY_LOOPS);
    CHECK_EQUAL(bench_send(bench, ""), P4_PACKET_TOO_SHORT);
    bench_free(bench);
}

TEST(a_loop_in_an_action_ends)
{
    struct bench *bench = bench_create(
        COUNTER "action spin args none {\nSELF : jmpeq SELF m.in 1\nreturn\n}\n"
                "table t {\nactions {\nspin\n}\ndefault_action spin args none\n}\n" PROGRAM(
                    "table t\nregadd count 0 1\ntable t\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_TOO_MANY_LOOPS);
    CHECK_EQUAL(bench->cells[0][0], 0);
    CHECK_TEXT(bench->calls, "lookup  at 5000;");
    bench_free(bench);
}

static enum p4_verdict emit_many(const char *header, unsigned count, uint32_t absent_bytes)
{
    char text[2048];

    snprintf(
        text, sizeof(text),
        PROGRAM("validate h.%s\nAGAIN : emit h.%s\nadd m.half 1\njmplt AGAIN m.half %u\ntx 0\n"),
        header, header, count);

    struct bench *bench = bench_create(text);
    enum p4_verdict verdict = bench_send_packet(bench, packet_from_hex(FRAME_A, absent_bytes));

    bench_free(bench);
    return verdict;
}

TEST(emitting_has_limits)
{
    CHECK_EQUAL(emit_many("a", P4_MAX_EMITS, 0), P4_SEND);
    CHECK_EQUAL(emit_many("a", P4_MAX_EMITS + 1, 0), P4_OUTPUT_TOO_LONG);
    CHECK_EQUAL(emit_many("wide", MAX_PROGRAM_HEAD_BYTES / 56, 0), P4_SEND);
    CHECK_EQUAL(emit_many("wide", MAX_PROGRAM_HEAD_BYTES / 56 + 1, 0), P4_OUTPUT_TOO_LONG);
    CHECK_EQUAL(emit_many("a", 1, P4_MAX_FRAME_BYTES - 28), P4_SEND);
    CHECK_EQUAL(emit_many("a", 1, P4_MAX_FRAME_BYTES - 27), P4_OUTPUT_TOO_LONG);
}

TEST(less_than_an_ethernet_header_is_not_sent)
{
    struct bench *bench = bench_create(PROGRAM("extract h.a\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, FRAME_A FRAME_B), P4_SEND);
    CHECK_EQUAL(bench_send(bench, FRAME_A "0b0b0b0b0b01 0b0b0b0b0b02 0b"), P4_OUTPUT_TOO_SHORT);
    bench_free(bench);
}

TEST(an_index_past_a_register_does_not_wrap)
{
    struct bench *bench = bench_create(COUNTER PROGRAM("extract h.a\nregwr count h.a.first 7\n"
                                                       "regadd count h.a.first 1\n"
                                                       "regrd h.a.kind count h.a.first\n"
                                                       "emit h.a\ntx 0\n"));

    CHECK_EQUAL(bench_send(bench, "000000000003 000000000000 ffff"), P4_SEND);
    CHECK_FRAME(bench, "000000000003 000000000000 0008");
    CHECK_EQUAL(p4_engine_bad_indexes(bench->engine), 0);
    CHECK_EQUAL(bench_send(bench, "000000000004 000000000000 ffff"), P4_SEND);
    CHECK_FRAME(bench, "000000000004 000000000000 0000");
    CHECK_EQUAL(bench->cells[0][0] + bench->cells[0][4], 0);
    CHECK_EQUAL(p4_engine_bad_indexes(bench->engine), 3);
    bench_free(bench);
}

/* Odd packets take a far longer path, and each is numbered as it passes the register. */
static void check_order_of_burst(struct bench *(*create)(const char *text))
{
    struct bench *bench =
        create(COUNTER "action none args none {\nreturn\n}\n"
                       "table t {\nkey {\nh.a.kind exact\n}\nactions {\nnone\n}\n"
                       "default_action none args none\nsize 4\n}\n" PROGRAM(
                           "extract h.a\njmpeq COUNT h.a.kind 0x0a03\ntable t\ntable t\ntable t\n"
                           "COUNT : regrd h.a.kind count 0\nregadd count 0 1\nemit h.a\ntx 0\n"));
    struct packet *packets[BURST_PACKETS];
    struct p4_outcome outcomes[BURST_PACKETS];

    for (unsigned i = 0; i < BURST_PACKETS; i++)
        packets[i] = packet_from_hex(i % 2 ? FRAME_B : FRAME_A, 0);
    p4_engine_run(bench->engine, packets, BURST_PACKETS, outcomes);
    for (unsigned i = 0; i < BURST_PACKETS; i++) {
        REQUIRE(outcomes[i].verdict == P4_SEND && outcomes[i].rewrite.head_bytes == 14);
        CHECK_EQUAL(outcomes[i].rewrite.head[0], 0x0a + i % 2);
        CHECK_EQUAL(outcomes[i].rewrite.head[13], i);
        packet_destroy(packets[i]);
    }
    bench_free(bench);
}

TEST(a_burst_runs_in_order)
{
    check_order_of_burst(bench_create);
    check_order_of_burst(bench_create_unoptimised);
}

/* DPDK keeps an offset, and the number of an extern object, in 8 bits. */
TEST(much_metadata_and_many_calls_do_not_alias)
{
    enum {
        FIELDS = 1000
    };
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);

    REQUIRE(out);
    fputs(COUNTER "struct meta_t {\nbit<32> in\n", out);
    for (unsigned i = 0; i < FIELDS; i++)
        fprintf(out, "bit<32> f%u\n", i);
    fputs("}\nmetadata instanceof meta_t\napply {\nrx m.in\n", out);
    for (unsigned i = 0; i < FIELDS; i++)
        fprintf(out, "add m.f%u m.in\nadd m.f%u %u\n", i, i, i);
    for (unsigned i = 0; i < FIELDS; i++)
        fprintf(out, "regadd count %u m.f%u\n", i % 2, i);
    fputs("tx 0\n}\n", out);
    REQUIRE(!fclose(out));

    struct bench *bench = bench_create(text);

    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_EQUAL(bench_send(bench, FRAME_A), P4_SEND);
    CHECK_EQUAL(bench->cells[0][0], 2 * 500 * 500); /* 1 + 3 + ... + 999 */
    CHECK_EQUAL(bench->cells[0][1], 2 * 500 * 501);
    bench_free(bench);
    free(text);
}

/* The reader lets nothing through that DPDK refuses, so this spoils a spec after it. */
TEST(what_dpdk_refuses_has_its_line)
{
    const char *text = "struct s {\nbit<16> f\n}\nheader a instanceof s\nmetadata instanceof s\n"
                       "apply {\nrx m.f\nextract h.a\njmpeq END h.a.f 1\nckadd h.a.f h.a.f\n"
                       "END : emit h.a\ntx 0\n}\n";
    struct error error;
    struct p4_plan plan;
    struct p4_spec *spec = p4_spec_read("odd.spec", text, strlen(text), &error);

    REQUIRE(spec);
    spec->apply.instructions[3].operands[1] = spec->apply.instructions[0].operands[0];
    spec->apply.instructions[3].operands[1].kind = P4_NUMBER;
    REQUIRE(p4_plan_make(&plan, spec, &error));
    CHECK(!p4_engine_from_plan(&plan, &(struct p4_objects){0}, &(struct p4_host){0}, &error));
    p4_plan_free(&plan);
    CHECK_CONTAINS(error.message, "odd.spec:10: DPDK refuses");
    p4_spec_free(spec);
}
