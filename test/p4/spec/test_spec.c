#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "p4/spec/spec.h"
#include "pipeline/base/random.h"
#include "test/support/unit.h"

static const char *const lines[] = {
    /* 1 */ "struct ip_t {",
    "\tbit<8> ttl",
    "\tbit<128> address",
    "\tvarbit<320> options",
    /* 5 */ "};oldname:ipv6_t",
    "header ip instanceof ip_t # a comment",
    "struct meta_t {",
    "\tbit<32> pna_main_input_metadata_input_port",
    "\tbit<16> port",
    /* 10 */ "}",
    "metadata instanceof meta_t // another",
    "struct send_t {",
    "\tbit<16> port",
    "\tbit<72> cookie",
    /* 15 */ "}",
    "action send args instanceof send_t {",
    "\tmov m.port t.port",
    "\tregadd hits 010 1",
    "\treturn",
    /* 20 */ "}",
    "table routes {",
    "\tkey {",
    "\t\th.ip.address lpm",
    "\t\tm.port exact",
    /* 25 */ "\t}",
    "\tactions {",
    "\t\tsend",
    "\t}",
    "\tdefault_action send args port 0x102 cookie 0xabc const",
    /* 30 */ "\tsize 0x400",
    "}",
    "regarray hits size 9 initval 7",
    "apply {",
    "\trx m.pna_main_input_metadata_input_port",
    /* 35 */ "\textract h.ip m.port",
    "\tjmpeq END h.ip.ttl 0",
    "\ttable routes",
    "\tEND :\temit h.ip",
    "\ttx m.port",
    /* 40 */ "}",
};

#define LINE_COUNT (sizeof(lines) / sizeof(lines[0]))

static struct error error;

/* With `replacement` for the line of that number, if it is not 0. */
static struct p4_spec *read_as(const char *start, const char *newline, unsigned number,
                               const char *replacement)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);

    REQUIRE(out);
    fputs(start, out);
    for (unsigned i = 0; i < LINE_COUNT; i++)
        fprintf(out, "%s%s", i ? newline : "", i + 1 == number ? replacement : lines[i]);
    REQUIRE(!fclose(out));
    error = (struct error){0};

    struct p4_spec *spec = p4_spec_read("x.spec", text, bytes, &error);

    free(text);
    return spec;
}

static void check_model(struct p4_spec *spec)
{
    CHECK_TEXT(error.message, "");
    REQUIRE(spec && spec->table_count == 1 && spec->apply.count == 6);

    const struct p4_table *table = &spec->tables[0];

    CHECK_EQUAL(spec->architecture, P4_PNA);
    CHECK_EQUAL(p4_header_type(spec, 0)->bytes, 57);
    CHECK_EQUAL(p4_header_type(spec, 0)->varbit_bytes, 40);
    CHECK_EQUAL(table->line, 21);
    CHECK_EQUAL(table->size, 1024);
    CHECK_EQUAL(table->key.bytes, 18);
    CHECK_EQUAL(table->key.fields[0].match, P4_LPM);
    CHECK_EQUAL(table->key.fields[1].offset, 16);
    CHECK(table->default_is_const);
    CHECK(!memcmp(table->default_arguments, "\x02\x01\0\0\0\0\0\0\0\x0a\xbc", 11));
    CHECK_EQUAL(spec->registers[0].initial_value, 7);
    CHECK(spec->registers[0].is_added_to && !spec->registers[0].is_read);
    CHECK_EQUAL(spec->actions[0].block.instructions[1].operands[0].number, 8);
    CHECK_EQUAL(spec->apply.instructions[2].target, 4);
    CHECK_EQUAL(spec->apply.instructions[4].line, 38);
    p4_spec_free(spec);
}

TEST(any_line_ending_and_a_byte_order_mark_give_the_same_model)
{
    check_model(read_as("", "\n", 0, NULL));
    check_model(read_as("\xef\xbb\xbf", "\r\n", 0, NULL));
    check_model(read_as("", "\r", 0, NULL));
    check_model(read_as("  ", " \t; caf\xc3\xa9\n", 0, NULL));
}

TEST(a_refusal_names_the_line_and_the_cause)
{
    static const struct {
        unsigned number;
        const char *line;
        const char *message;
    } cases[] = {
        {1, "#include <core.p4>\ncontrol c() {", ":2: \"control\" begins no statement"},
        {2, "bit<4> ttl", ":2: bit<4>: the width must be a multiple of 8"},
        {2, "bit<8 ttl", ":2: expected \"bit<N> NAME\""},
        {2, "bit<2040> ttl", ":6: struct ip_t has 271 bytes, but at most 255"},
        {2, "varbit<8> ttl", ":3: address comes after a varbit"},
        {3, "bit<8> ttl", ":3: field ttl is declared twice"},
        {3, "bit<8> caf\xc3\xa9", ":3: the byte 0xc3 is not allowed"},
        {6, "header ip instanceof ip", ":6: there is no struct ip"},
        {7, "struct ip_t {", ":7: struct ip_t is declared twice"},
        {11, "", ":40: the spec ends with no \"metadata\""},
        {11, "metadata instanceof ip_t", ":11: struct ip_t has a varbit"},
        {11, "}", ":11: this \"}\" closes nothing"},
        {17, "mov t.port 1", ":17: t.port: here mov takes a field of a header or of the metadata"},
        {17, "mov m.port t.prt", ":17: t.prt: action send has no such argument"},
        {17, "table routes", ":17: table is allowed only in the apply block"},
        {17, "forget", ":17: only a learner can learn or forget"},
        {17, "learn send m.port m.port", ":17: argument cookie of send has 72 bits"},
        {18, "regadd hit 0 1", ":18: there is no regarray hit"},
        {18, "regadd hits t.cookie 1", ":18: t.cookie is too wide: regadd takes at most 64"},
        {18, "regwr sluice_time_ns 0 1", ":18: sluice_time_ns can only be read"},
        {18, "regrd m.port sluice_drop_x 0", ":18: sluice_drop_x can only be written"},
        {18, "regwr sluice_drop_a<b 0 1", ":18: sluice_drop_a<b: a reason's name has letters"},
        {19, "mov m.port 1", ":19: a packet could run past the end"},
        {19, "L : jmp L", ":19: the action never returns"},
        {20, "", ":16: this \"{\" is never closed"},
        {23, "h.ip.address range", ":23: range: a field matches as exact, lpm or wildcard"},
        {23, "h.ip.options exact", ":23: h.ip.options: a varbit can only be"},
        {24, "m.port wildcard", ":24: beside an lpm field, the others must be exact"},
        {27, "send @tableonly", ":29: send is not among the actions that routes allows as"},
        {29, "default_action send args none", ":29: expected \"port VALUE\" as argument 1"},
        {29, "default_action send args port 65536 cookie 0", ":29: 65536: argument port is a"},
        {29, "", ":21: table routes lacks \"default_action"},
        {30, "size 0x1000001", ":30: 0x1000001: expected a number from 1 to 16777216"},
        {30, "size 1\nsize 2", ":31: \"size\" was given on line 30 already"},
        {32, "regarray hits size 0x2000001 initval 0", ":32: 0x2000001: expected a number"},
        {32, "regarray sluice_depth size 1 initval 0", ":32: sluice_depth is not in sluice.p4"},
        {32, "rss toeplitz", ":32: rss, the Toeplitz hash, is not supported"},
        {34, "mov m.port 0", ":34: rx must be the first"},
        {34, "RX : rx m.port\njmpeq RX m.port 1", ":35: a jump back to rx"},
        {35, "extract h.ip", ":35: h.ip has a varbit"},
        {36, "jmpeq NOWHERE h.ip.ttl 0", ":36: this block has no label NOWHERE"},
        {36, "jmpeq END h.ip.ttl", ":36: jmpeq takes 3 operands, not 2"},
        {36, "jmpeq END h.ip.ttl 09", ":36: 09: expected m.FIELD"},
        {36, "jmpeq END m.port 0x100000000000000000000000000000000", "up to 128 bits"},
        {37, "END : table routes", ":38: label END is defined twice"},
        {37, "movh m.port 1", ":37: there is no instruction \"movh\""},
        {37, "hash crc32 m.port h.ip.address h.ip.ttl", ":37: a hash runs from one field"},
        {37, "ckadd h.ip.ttl h.ip", ":37: a checksum is a field of 16 bits"},
        {39, "jmp END", ":39: the program never sends or drops"},
        {39, "jmpeq END m.port 1", ":39: a packet could run past the end"},
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        struct p4_spec *spec = read_as("", "\r\n", cases[i].number, cases[i].line);

        CHECK(!spec && error.status == STATUS_BAD_INPUT);
        CHECK_CONTAINS(error.message, "x.spec:");
        CHECK_CONTAINS(error.message, cases[i].message);
        p4_spec_free(spec);
    }
}

TEST(what_is_no_spec_is_refused)
{
    char *huge = calloc(1, P4_MAX_SPEC_BYTES + 1);

    REQUIRE(huge);
    CHECK(!p4_spec_read("x.spec", huge, P4_MAX_SPEC_BYTES + 1, &error));
    CHECK_CONTAINS(error.message, "at most 4 MiB");
    CHECK(!p4_spec_read("x.spec", "\xff\xfes\0t\0", 6, &error));
    CHECK_CONTAINS(error.message, "x.spec:1: a zero byte");
    CHECK(!p4_spec_read("x.spec", NULL, 0, &error));
    CHECK_CONTAINS(error.message, "x.spec:1: the spec ends with no");
    free(huge);
}

/* Puts `most` copies of a line, and then one more, in place of the apply block's tx. */
static void check_limit(const char *line, size_t most, const char *message)
{
    const size_t length = strlen(line);
    char *many = calloc(most + 2, length);

    REQUIRE(many);
    for (size_t count = 1; count <= most + 1; count++) {
        memcpy(many + (count - 1) * length, line, length + 1);
        if (count < most)
            continue;

        struct p4_spec *spec = read_as("", "\n", 39, many);

        CHECK_EQUAL(spec != NULL, count == most);
        p4_spec_free(spec);
    }
    CHECK_CONTAINS(error.message, message);
    free(many);
}

TEST(the_limits_on_instructions_are_exact)
{
    check_limit("drop\n", P4_MAX_INSTRUCTIONS - 8, ":33: with this block the spec has over 16384");
    check_limit("jmpeq END m.port 1\ndrop\n", P4_MAX_LOOPS, ":551: one jump backward too many");
}

/* Under a sanitizer, this also shows that no path of the reader leaks or overruns. */
TEST(a_spoiled_line_is_read_or_refused_with_a_place)
{
    for (uint64_t round = 0; round < 20000; round++) {
        uint64_t dice = hash_mix(round, 11);
        const char *from = lines[(dice >> 8) % LINE_COUNT];
        const char *other = lines[(dice >> 16) % LINE_COUNT];
        char line[256];

        snprintf(line, sizeof(line), "%.*s%s", (int)((dice >> 24) % (strlen(from) + 1)), from,
                 other + (dice >> 32) % (strlen(other) + 1));

        struct p4_spec *spec =
            read_as("", "\n", 1 + (dice & 1 ? dice >> 8 : dice >> 40) % LINE_COUNT, line);

        REQUIRE(spec || !strncmp(error.message, "x.spec:", 7));
        p4_spec_free(spec);
    }
}
