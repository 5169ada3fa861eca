/* Headers, keys and hashes of every width and alignment, against the bytes of the frame. */
#include <stdio.h>
#include <stdlib.h>

#include "pipeline/base/random.h"
#include "test/p4/engine/bench.h"

#define LAYOUTS 200
#define MOST_FIELDS 6
#define MOST_FIELD_BYTES 19
#define FRAME_BYTES (MOST_FIELDS * MOST_FIELD_BYTES)

static void fill(struct random *random, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)random_next(random);
}

/* The header is the frame's last bytes, and leaves as its first. */
TEST(a_header_of_any_size_is_read_and_emitted_whole)
{
    struct random random = random_make(1, 0);

    for (unsigned bytes = 1; bytes <= 100; bytes++) {
        uint8_t frame[14 + 100], swapped[sizeof(frame)];
        char text[512], hex[2 * sizeof(frame) + 1];

        snprintf(text, sizeof(text),
                 "struct a {\nbit<112> f\n}\nstruct b {\nbit<%u> f\n}\nstruct m {\nbit<8> in\n}\n"
                 "header a instanceof a\nheader b instanceof b\nmetadata instanceof m\n" APPLY(
                     "extract h.a\nextract h.b\nemit h.b\nemit h.a\ntx 0\n"),
                 8 * bytes);

        struct bench *bench = bench_create(text);

        fill(&random, frame, sizeof(frame));
        to_hex(frame, 14 + bytes - 1, hex);
        CHECK_EQUAL(bench_send(bench, hex), P4_PACKET_TOO_SHORT);
        to_hex(frame, 14 + bytes, hex);
        REQUIRE(bench_send(bench, hex) == P4_SEND);
        memcpy(swapped, frame + 14, bytes);
        memcpy(swapped + bytes, frame, 14);
        to_hex(swapped, 14 + bytes, hex);
        CHECK_FRAME(bench, hex);
        bench_free(bench);
    }
}

/* The usual IPv4 header, then one whose sum carries out of every word. */
TEST(a_checksum_of_20_bytes_keeps_its_carries)
{
    struct bench *bench = bench_create(
        "struct ip {\nbit<160> f\n}\nstruct sum {\nbit<16> f\n}\nstruct m {\nbit<8> in\n}\n"
        "header ip instanceof ip\nheader sum instanceof sum\nmetadata instanceof m\n" APPLY(
            "extract h.sum\nextract h.ip\nckadd h.sum.f h.ip\nemit h.sum\nemit h.ip\ntx 0\n"));

    /* The words add up to 0x2479c, which folds to 0x479e. */
    REQUIRE(bench_send(bench, "0000 45000073 00004000 40110000 c0a80001 c0a800c7") == P4_SEND);
    CHECK_FRAME(bench, "b861 45000073 00004000 40110000 c0a80001 c0a800c7");
    REQUIRE(bench_send(bench, "0000 ffffffff ffffffff ffffffff ffffffff fffffff0") == P4_SEND);
    CHECK_FRAME(bench, "000f ffffffff ffffffff ffffffff ffffffff fffffff0");
    bench_free(bench);
}

/* RFC 3720's polynomial, a bit at a time, with no inversion. */
static uint32_t crc_of(const uint8_t *bytes, size_t count)
{
    uint32_t crc = 0;

    for (size_t bit = 0; bit < 8 * count; bit++)
        crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0x82f63b78 : 0);
    return crc;
}

/* Copies the header to the metadata, looks up a mix of the two, and hashes each. */
static char *gathering_program(struct random *random, const unsigned *widths, unsigned count)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);

    REQUIRE(out);
    for (const char *name = "hm"; *name; name++) {
        fprintf(out, "struct %c {\n", *name);
        for (unsigned i = 0; i < count; i++)
            fprintf(out, "bit<%u> f%u\n", 8 * widths[i], i);
        fputs(*name == 'm' ? "bit<32> in\n}\n" : "}\n", out);
    }
    fputs("header a instanceof h\nmetadata instanceof m\nregarray r size 2 initval 0\n"
          "action none args none {\nreturn\n}\ntable t {\nkey {\n",
          out);
    for (unsigned i = 0; i < count; i++)
        fprintf(out, "%s.f%u exact\n", random_below(random, 2) ? "m" : "h.a", i);
    fputs("}\nactions {\nnone\n}\ndefault_action none args none\nsize 4\n}\n"
          "apply {\nrx m.in\nextract h.a\n",
          out);
    for (unsigned i = 0; i < count; i++)
        fprintf(out, "mov m.f%u h.a.f%u\n", i, i);
    fprintf(out,
            "table t\nhash crc32 m.in h.a.f0 h.a.f%u\nregwr r 0 m.in\n"
            "hash crc32 m.in m.f0 m.f%u\nregwr r 1 m.in\ndrop\n}\n",
            count - 1, count - 1);
    REQUIRE(!fclose(out));
    return text;
}

static void check_gathering(struct bench *bench, struct random *random, const unsigned *widths,
                            unsigned count)
{
    uint8_t frame[FRAME_BYTES], key[FRAME_BYTES + 8] = {0}, in_host_order[FRAME_BYTES];
    char hex[2 * sizeof(key) + 1], calls[sizeof(hex) + 32];
    unsigned total = 0;

    fill(random, frame, sizeof(frame));
    for (unsigned i = 0; i < count; total += widths[i++]) {
        for (unsigned at = 0; at < widths[i]; at++)
            in_host_order[total + at] = frame[total + (widths[i] > 8 ? at : widths[i] - 1 - at)];
    }
    to_hex(frame, sizeof(frame), hex);
    CHECK_EQUAL(bench_send(bench, hex), P4_DROPPED);
    memcpy(key, frame, total);
    to_hex(key, (total + 7) / 8 * 8, hex);
    snprintf(calls, sizeof(calls), "lookup %s at 5000;", hex);
    CHECK_TEXT(bench->calls, calls);
    CHECK_EQUAL(bench->cells[0][0], crc_of(frame, total));
    CHECK_EQUAL(bench->cells[0][1], crc_of(in_host_order, total));
}

TEST(keys_and_hashes_take_exactly_their_fields)
{
    for (unsigned layout = 0; layout < LAYOUTS; layout++) {
        struct random random = random_make(2, layout);
        unsigned widths[MOST_FIELDS], count = 1 + random_below(&random, MOST_FIELDS);

        for (unsigned i = 0; i < count; i++)
            widths[i] = 1 + random_below(&random, random_below(&random, 3) ? 8 : MOST_FIELD_BYTES);

        char *text = gathering_program(&random, widths, count);
        struct bench *bench = layout % 2 ? bench_create(text) : bench_create_unoptimised(text);

        /* The second packet shows whether anything of the first is left. */
        check_gathering(bench, &random, widths, count);
        check_gathering(bench, &random, widths, count);
        bench_free(bench);
        free(text);
    }
}
