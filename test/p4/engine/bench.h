/* An engine with the simplest objects and switch around it, and frames written in hexadecimal. */
#pragma once

#include "p4/engine/engine.h"
#include "test/support/unit.h"

#define BENCH_PORTS 4
#define BENCH_CELLS 16
#define BENCH_REGISTERS 4

/* Declares h.a and h.b of 14 bytes, h.wide, h.options with a varbit, and some metadata. */
#define DECLARATIONS                                                                           \
    "struct pair_t {\n bit<48> first\n bit<48> second\n bit<16> kind\n}\n"                     \
    "struct wide_t {\n bit<128> address\n bit<320> blob\n}\n"                                  \
    "struct options_t {\n bit<16> sum\n varbit<64> data\n}\n"                                  \
    "header a instanceof pair_t\nheader b instanceof pair_t\n"                                 \
    "header wide instanceof wide_t\nheader options instanceof options_t\n"                     \
    "struct meta_t {\n bit<32> in\n bit<32> out\n bit<8> byte\n bit<16> half\n bit<64> long\n" \
    " bit<128> huge\n}\nmetadata instanceof meta_t\n"
#define APPLY(body) "apply {\nrx m.in\n" body "}\n"
#define PROGRAM(body) DECLARATIONS APPLY(body)

#define FRAME_A "0a0a0a0a0a01 0a0a0a0a0a02 0a03 "
#define FRAME_B "0b0b0b0b0b01 0b0b0b0b0b02 0b03 "

struct bench {
    struct p4_spec *spec;
    struct p4_engine *engine;
    uint64_t cells[BENCH_REGISTERS][BENCH_CELLS];
    char calls[1024]; /* each call to the objects or the switch, in words */

    /* Every table has this one entry, whatever its key, once `entry.arguments` is set. */
    struct p4_match entry;

    struct packet *packet; /* the latest of bench_send, and what became of it */
    struct p4_outcome outcome;
};

/* Ends the test if the spec is refused. */
struct bench *bench_create(const char *text);
struct bench *bench_create_unoptimised(const char *text);
void bench_free(struct bench *bench);

/*
 * A "|" in the digits starts another segment. Each is allocated to the byte, so that a sanitizer
 * sees a read past it. `absent_bytes` are added to the frame's length.
 */
struct packet *packet_from_hex(const char *hex, uint32_t absent_bytes);
void packet_destroy(struct packet *packet);

/* From port 1, at 5,000 ps. */
enum p4_verdict bench_send(struct bench *bench, const char *hex);
enum p4_verdict bench_send_packet(struct bench *bench, struct packet *packet);

/* `hex` has room for two digits a byte, and the end of the string. */
void to_hex(const uint8_t *bytes, size_t count, char *hex);

/* These give digits with no spaces, which last until the next call of the same function. */
const char *rewritten_hex(const struct packet *packet, const struct program_rewrite *rewrite);
const char *plain_hex(const char *hex);

#define CHECK_FRAME(bench, hex) \
    CHECK_TEXT(rewritten_hex((bench)->packet, &(bench)->outcome.rewrite), plain_hex(hex))
