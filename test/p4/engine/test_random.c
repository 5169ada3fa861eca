/*
 * Random programs, optimised and fused, against the same programs as SWX runs them one instruction
 * at a time; and single instructions against arithmetic on bytes.
 */
#include <stdio.h>
#include <stdlib.h>

#include "pipeline/base/random.h"
#include "test/p4/engine/bench.h"

#define PROGRAMS 600
#define PACKETS 24
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PICK(array) ((array)[below(COUNT(array))])

#define MIXED                                                                                      \
    "struct mixed_t {\nbit<8> f1\nbit<16> f2\nbit<24> f3\nbit<32> f4\nbit<48> f6\nbit<48> g6\n}\n" \
    "struct big_t {\nbit<64> f8\nbit<128> f16\n}\n"                                                \
    "struct meta_t {\nbit<32> in\nbit<8> f1\nbit<8> g1\nbit<16> f2\nbit<24> f3\nbit<32> f4\n"      \
    "bit<32> g4\nbit<48> f6\nbit<64> f8\nbit<128> f16\n}\n"                                        \
    "header a instanceof mixed_t\nheader b instanceof mixed_t\nheader c instanceof big_t\n"        \
    "metadata instanceof meta_t\nregarray r size 16 initval 0\n"

static const char *const variables[] = {"m.f1", "m.g1", "m.f2", "m.f3",
                                        "m.f4", "m.g4", "m.f6", "m.f8"};
static const char *const fields[] = {"h.a.f1", "h.a.f2", "h.a.f3", "h.a.f4",
                                     "h.a.f6", "h.b.f1", "h.b.f2", "h.c.f8"};
static const char *const numbers[] = {"0",    "0",     "1",      "1",          "2",  "3",
                                      "8",    "0xf",   "0xff",   "0x100",      "63", "64",
                                      "0xf0", "0xfff", "0xffff", "0xffffffff", "-1"};
static const char *const headers[] = {"h.a", "h.b", "h.c"};
static const char *const operations[] = {"mov", "add", "sub", "and", "or", "xor", "shl", "shr"};
static const char *const tests[] = {"jmpeq", "jmpneq", "jmplt", "jmpgt"};

static uint64_t seed;

static unsigned below(size_t limit)
{
    return hash_mix(++seed, 7) % limit;
}

static const char *destination(void)
{
    return below(3) ? PICK(variables) : PICK(fields);
}

static const char *value(bool in_action)
{
    static const char *const arguments[] = {"t.f1", "t.f2", "t.f4", "t.f6"};

    if (in_action && !below(5))
        return PICK(arguments);
    return below(3) ? destination() : PICK(numbers);
}

/* As p4c writes an expression. */
static void write_temporary(FILE *out, bool in_action)
{
    const char *temporary = PICK(variables);

    fprintf(out, "mov %s %s\n", temporary, value(in_action));
    for (unsigned steps = below(3); steps--;)
        fprintf(out, "%s %s %s\n", PICK(operations), temporary, value(in_action));
    fprintf(out, "mov %s %s\n", destination(), temporary);
}

static void write_rare(FILE *out, bool in_action, unsigned target)
{
    static const char *const anywhere[] = {"drop",
                                           "tx m.f1",
                                           "ckadd h.b.f2 h.a",
                                           "ckadd h.b.f2 h.c",
                                           "ckadd h.a.f2 h.b.f3",
                                           "cksub h.a.f2 h.c.f8",
                                           "hash crc32 m.f4 m.f1 m.f3",
                                           "hash jhash m.f2 h.a.f2 h.a.f4",
                                           "mov m.f16 h.c.f16",
                                           "mov h.c.f16 m.f16",
                                           "add m.f16 m.f8",
                                           "mov m.f4 m.f16",
                                           "mirror m.f1 m.f2",
                                           "entryid m.g4",
                                           "recircid m.g1",
                                           "emit h.b"};
    static const char *const in_apply[] = {"extract h.b", "lookahead h.b", "extract h.a"};

    if (!below(6))
        fprintf(out, "%s L%u h.c.f16 m.f16\n", PICK(tests), target);
    else
        fprintf(out, "%s\n", in_action || below(4) ? PICK(anywhere) : PICK(in_apply));
}

static void write_instruction(FILE *out, bool in_action, unsigned target)
{
    unsigned kind = below(20);

    if (kind < 3)
        fprintf(out, "mov %s %s\n", destination(), value(in_action));
    else if (kind < 6)
        fprintf(out, "%s %s %s\n", PICK(operations), destination(), value(in_action));
    else if (kind < 9)
        write_temporary(out, in_action);
    else if (kind < 12)
        fprintf(out, "%s L%u %s %s\n", PICK(tests), target, value(in_action), value(in_action));
    else if (kind == 12 && !below(3)) /* as p4c writes a check */
        fprintf(out, "%s L%u %s %s\ndrop\n", PICK(tests), target, destination(), value(in_action));
    else if (kind == 12)
        fprintf(out, "jmp L%u\n", target);
    else if (kind == 13)
        fprintf(out, "%s L%u %s\n", below(2) ? "jmpv" : "jmpnv", target, PICK(headers));
    else if (kind == 14)
        fprintf(out, "%s %s\n", below(2) ? "validate" : "invalidate", PICK(headers));
    else if (kind == 15)
        fprintf(out, "regadd r %s %s\n", value(in_action), value(in_action));
    else if (kind < 18)
        write_rare(out, in_action, target);
    else if (in_action || kind == 18)
        fputs(in_action ? "regrd m.f2 r m.f1\n" : below(2) ? "table t\n" : "table u\n", out);
    else
        fprintf(out, below(2) ? "jmph L%u\n" : "jmpa L%u one\n", target);
}

/* Leaves the last label for the caller's next instruction. */
static void write_block(FILE *out, bool in_action, unsigned count)
{
    bool loops = !below(10);

    for (unsigned i = 0; i < count; i++) {
        unsigned target = i + 1 + below(count - i < 4 ? count - i : 4);

        fprintf(out, "L%u : ", i);
        if (loops && !below(8))
            fprintf(out, "add m.g1 0x40\njmpgt L%u m.g1 0x3f\n", below(i + 1));
        else
            write_instruction(out, in_action, target);
    }
    fprintf(out, "L%u : ", count);
}

static char *random_program(void)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);

    REQUIRE(out);
    fputs(MIXED "action one args instanceof mixed_t {\n", out);
    write_block(out, true, below(8));
    fputs("return\n}\naction two args instanceof mixed_t {\n", out);
    write_block(out, true, below(8));
    fputs("return\n}\n", out);
    for (const char *name = "tu"; *name; name++)
        fprintf(out,
                "table %c {\nkey {\nm.f2 exact\nm.f16 exact\n%s exact\n}\nactions {\none\ntwo\n}\n"
                "default_action two args f1 1 f2 2 f3 3 f4 0xf0f0 f6 0 g6 0\nsize 4\n}\n",
                *name, *name == 't' ? "m.f6" : "h.a.f3");
    fputs("apply {\nrx m.in\nextract h.a\nextract h.c\n", out);
    write_block(out, false, 4 + below(30));
    for (unsigned shown = below(4); shown--;)
        fprintf(out, "regadd r %u %s\n", shown, PICK(variables));
    if (!below(8))
        fputs("recircid m.in\njmpgt SEND m.in 1\nrecirculate\nSEND : ", out);
    fputs("emit h.a\nemit h.b\nemit h.c\ntx 2\n}\n", out);
    REQUIRE(!fclose(out));
    return text;
}

/* Mostly small numbers, so that fields are often equal. */
static void random_bytes(uint8_t *bytes, size_t count)
{
    unsigned density = 1 + below(8);

    for (size_t i = 0; i < count; i++)
        bytes[i] = below(density) ? 0 : below(2) ? below(4) : below(256);
}

static bool same_frame(const struct bench *a, const struct program_rewrite *of_a,
                       const struct bench *b, const struct program_rewrite *of_b)
{
    char *frame = strdup(rewritten_hex(a->packet, of_a));
    bool same = CHECK_TEXT(frame, rewritten_hex(b->packet, of_b));

    free(frame);
    return same;
}

static bool same_outcome(const struct bench *a, const struct bench *b)
{
    bool same = CHECK_EQUAL(a->outcome.verdict, b->outcome.verdict) &&
                CHECK_TEXT(a->calls, b->calls) &&
                CHECK(!memcmp(a->cells, b->cells, sizeof(a->cells))) &&
                CHECK_EQUAL(a->outcome.copy_count, b->outcome.copy_count);

    for (uint32_t i = 0; same && i < a->outcome.copy_count; i++)
        same = CHECK_EQUAL(a->outcome.copies[i].port, b->outcome.copies[i].port) &&
               same_frame(a, &a->outcome.copies[i].rewrite, b, &b->outcome.copies[i].rewrite);
    return same && (a->outcome.verdict != P4_SEND ||
                    (CHECK_EQUAL(a->outcome.port, b->outcome.port) &&
                     same_frame(a, &a->outcome.rewrite, b, &b->outcome.rewrite)));
}

TEST(optimising_changes_no_outcome)
{
    const char *programs = getenv("SLUICE_P4_PROGRAMS");
    unsigned long count = programs ? strtoul(programs, NULL, 10) : PROGRAMS;
    unsigned long sent = 0;
    bool same = true;

    for (unsigned long program = 0; same && program < count; program++) {
        seed = program << 32;

        char *text = random_program();
        struct bench *fast = bench_create(text);
        struct bench *plain = bench_create_unoptimised(text);

        for (unsigned i = 0; same && i < PACKETS; i++) {
            uint8_t bytes[100];
            char hex[2 * sizeof(bytes) + 1];

            random_bytes(bytes, sizeof(bytes));
            to_hex(bytes, below(8) ? sizeof(bytes) : below(sizeof(bytes)), hex);
            fast->entry = plain->entry = (struct p4_match){i % 3 ? bytes + 50 : NULL, i % 2, i + 1};
            sent += bench_send(fast, hex) == P4_SEND;
            bench_send(plain, hex);
            same = same_outcome(fast, plain);
        }
        if (!same)
            printf("program %lu:\n%s", program, text);
        bench_free(fast);
        bench_free(plain);
        free(text);
    }
    CHECK(sent > count * PACKETS / 2);
}

static p4_number expected(unsigned operation, p4_number a, p4_number b)
{
    p4_number results[] = {
        b,      a + b,  a - b,    a & b, a | b, a ^ b, b < 128 ? a << b : 0, b < 128 ? a >> b : 0,
        a == b, a != b, a<b, a> b};

    return results[operation];
}

static p4_number number_of(const uint8_t *bytes, unsigned count)
{
    p4_number number = 0;

    for (unsigned i = 0; i < count; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* The frame is a, b and a byte for a test's answer. An operand may go through the metadata. */
static void check_operation(unsigned operation, unsigned a_bytes, unsigned b_bytes, bool optimised)
{
    const char *a = below(2) ? "m.a" : "h.s.a";
    const char *b = below(2) ? "m.b" : "h.s.b";
    bool is_test = operation >= COUNT(operations);
    char text[1024];

    snprintf(text, sizeof(text),
             "struct s {\nbit<%u> a\nbit<%u> b\nbit<8> c\n}\nheader s instanceof s\n"
             "metadata instanceof s\napply {\nrx m.c\nextract h.s\nmov m.a h.s.a\nmov m.b h.s.b\n"
             "mov h.s.c 1\n%s %s %s %s\nmov h.s.c 0\nYES : mov h.s.a %s\nemit h.s\ntx 0\n}\n",
             a_bytes * 8, b_bytes * 8,
             is_test ? tests[operation - COUNT(operations)] : operations[operation],
             is_test ? "YES" : "", a, b, a);

    struct bench *bench = optimised ? bench_create(text) : bench_create_unoptimised(text);

    for (unsigned i = 0; i < PACKETS; i++) {
        uint8_t frame[40];
        char hex[2 * sizeof(frame) + 1];

        random_bytes(frame, sizeof(frame));
        to_hex(frame, sizeof(frame), hex);
        REQUIRE(bench_send(bench, hex) == P4_SEND);

        p4_number result =
            expected(operation, number_of(frame, a_bytes), number_of(frame + a_bytes, b_bytes));

        frame[a_bytes + b_bytes] = is_test && result;
        for (unsigned at = a_bytes; !is_test && at--; result >>= 8)
            frame[at] = (uint8_t)result;
        to_hex(frame, sizeof(frame), hex);
        if (!CHECK_FRAME(bench, hex))
            printf("%s", text);
    }
    bench_free(bench);
}

TEST(each_operation_agrees_with_arithmetic)
{
    static const unsigned widths[] = {1, 2, 3, 4, 6, 8, 10, 16};

    seed = 1;
    for (unsigned operation = 0; operation < COUNT(operations) + COUNT(tests); operation++) {
        for (unsigned i = 0; i < COUNT(widths) * COUNT(widths) * 2; i++)
            check_operation(operation, widths[i / 2 % COUNT(widths)], widths[i / 2 / COUNT(widths)],
                            i % 2);
    }
}
