#include "test/p4/engine/bench.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "p4/engine/plan.h"

#define MOST_BYTES 4096

__attribute__((format(printf, 2, 3))) static void note(struct bench *bench, const char *format, ...)
{
    size_t at = strlen(bench->calls);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(bench->calls + at, sizeof(bench->calls) - at, format, arguments);
    va_end(arguments);
}

static void note_bytes(struct bench *bench, const uint8_t *bytes, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        note(bench, "%02x", bytes[i]);
}

/* With its padding. */
static void note_key(struct bench *bench, const char *what, const struct p4_key *layout,
                     const uint8_t *key)
{
    note(bench, "%s ", what);
    note_bytes(bench, key, (layout->bytes + 7) / 8 * 8);
}

static struct p4_match lookup(void *context, uint32_t index, const uint8_t *key, uint64_t now_ps)
{
    struct bench *bench = context;
    const struct p4_table *table = &bench->spec->tables[index];

    note_key(bench, "lookup", &table->key, key);
    note(bench, " at %" PRIu64 ";", now_ps);
    if (bench->entry.arguments)
        return bench->entry;
    return (struct p4_match){table->default_arguments, table->default_action, 0};
}

static void learn(void *context, uint32_t table, const uint8_t *key, uint32_t action,
                  const uint8_t *arguments, uint32_t timeout, uint64_t now_ps)
{
    struct bench *bench = context;

    note_key(bench, "learn", &bench->spec->tables[table].key, key);
    note(bench, " %s ", bench->spec->actions[action].name);
    note_bytes(bench, arguments, bench->spec->actions[action].argument_bytes);
    note(bench, " timeout %u at %" PRIu64 ";", timeout, now_ps);
}

static void rearm(void *context, uint32_t table, const uint8_t *key, uint32_t timeout,
                  uint64_t now_ps)
{
    struct bench *bench = context;

    note_key(bench, "rearm", &bench->spec->tables[table].key, key);
    note(bench, " timeout %d at %" PRIu64 ";", (int)timeout, now_ps);
}

static void forget(void *context, uint32_t table, const uint8_t *key)
{
    struct bench *bench = context;

    note_key(bench, "forget", &bench->spec->tables[table].key, key);
    note(bench, ";");
}

static uint32_t select_member(void *context, uint32_t selector, uint64_t group, const uint8_t *key)
{
    struct bench *bench = context;

    note_key(bench, "select", &bench->spec->selectors[selector].key, key);
    note(bench, ";");
    return (uint32_t)group + 1;
}

static enum p4_color meter(void *context, uint32_t array, uint32_t index, uint32_t bytes,
                           enum p4_color color, uint64_t now_ps)
{
    note(context, "meter %u[%u] %u bytes color %d at %" PRIu64 ";", array, index, bytes, color,
         now_ps);
    return P4_YELLOW;
}

static uint64_t *cells(void *context, uint32_t index)
{
    struct bench *bench = context;

    REQUIRE(index < BENCH_REGISTERS && bench->spec->registers[index].size <= BENCH_CELLS);
    return bench->cells[index];
}

static uint64_t read_switch(void *context __attribute__((unused)), enum p4_reading reading,
                            uint32_t index, const struct packet *packet)
{
    return reading == P4_READ_TIME_NS ? packet->arrival_ps / 1000 : 0x100 * reading + index;
}

static struct bench *create(const char *text, bool optimised)
{
    struct bench *bench = calloc(1, sizeof(*bench));
    struct p4_objects objects = {bench,         lookup, learn, rearm, forget,
                                 select_member, meter,  cells, false};
    struct p4_host host = {bench, BENCH_PORTS, read_switch};
    struct error error = {0};
    struct p4_plan plan;

    REQUIRE(bench);
    bench->spec = p4_spec_read("test.spec", text, strlen(text), &error);
    if (bench->spec && optimised) {
        bench->engine = p4_engine_create(bench->spec, &objects, &host, &error);
    } else if (bench->spec) {
        if (p4_plan_make(&plan, bench->spec, &error))
            bench->engine = p4_engine_from_plan(&plan, &objects, &host, &error);
        p4_plan_free(&plan);
    }
    CHECK_TEXT(error.message, "");
    REQUIRE(bench->engine);
    return bench;
}

struct bench *bench_create(const char *text)
{
    return create(text, true);
}

struct bench *bench_create_unoptimised(const char *text)
{
    return create(text, false);
}

void bench_free(struct bench *bench)
{
    packet_destroy(bench->packet);
    p4_engine_free(bench->engine);
    p4_spec_free(bench->spec);
    free(bench);
}

void to_hex(const uint8_t *bytes, size_t count, char *hex)
{
    *hex = '\0';
    for (size_t i = 0; i < count; i++)
        sprintf(hex + 2 * i, "%02x", bytes[i]);
}

const char *plain_hex(const char *hex)
{
    static char text[2 * MOST_BYTES + 1];
    size_t length = 0;

    for (; *hex && *hex != '|' && length < sizeof(text) - 1; hex++) {
        if (isxdigit((unsigned char)*hex))
            text[length++] = *hex;
    }
    text[length] = '\0';
    return text;
}

struct packet *packet_from_hex(const char *hex, uint32_t absent_bytes)
{
    struct packet *first = NULL;
    struct rte_mbuf *last = NULL;

    for (; hex; hex = strchr(hex, '|'), hex += hex != NULL) {
        const char *digits = plain_hex(hex);
        size_t bytes = strlen(digits) / 2;
        struct packet *part = aligned_alloc(_Alignof(struct packet), sizeof(*part));
        uint8_t *buffer = calloc(1, PACKET_MIN_HEADROOM_BYTES + bytes);

        REQUIRE(part && buffer);
        *part = (struct packet){.in_port = 1, .arrival_ps = 5000};
        packet_attach(part, buffer, bytes, first ? bytes : absent_bytes);
        for (size_t i = 0; i < bytes; i++)
            packet_data(part)[i] = strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
        first = first ? first : part;
        first->mbuf.pkt_len += bytes;
        if (last)
            last->next = &part->mbuf;
        last = &part->mbuf;
    }
    return first;
}

void packet_destroy(struct packet *packet)
{
    while (packet) {
        struct packet *next = (struct packet *)packet->mbuf.next;

        free(packet->mbuf.buf_addr);
        free(packet);
        packet = next;
    }
}

enum p4_verdict bench_send_packet(struct bench *bench, struct packet *packet)
{
    packet_destroy(bench->packet);
    bench->packet = packet;
    bench->calls[0] = '\0';
    p4_engine_run(bench->engine, &packet, 1, &bench->outcome);
    return bench->outcome.verdict;
}

enum p4_verdict bench_send(struct bench *bench, const char *hex)
{
    return bench_send_packet(bench, packet_from_hex(hex, 0));
}

const char *rewritten_hex(const struct packet *packet, const struct program_rewrite *rewrite)
{
    static char text[4 * MOST_BYTES + 1];
    uint8_t frame[MOST_BYTES] = {0};
    char *at = text;

    REQUIRE(packet_length(packet) <= MOST_BYTES && rewrite->cut_bytes <= packet_length(packet));
    packet_read(packet, frame, packet_length(packet));
    *at = '\0';
    for (uint32_t i = 0; i < rewrite->head_bytes; i++)
        at += sprintf(at, "%02x", rewrite->head[i]);
    for (uint32_t i = rewrite->cut_bytes; i < packet_length(packet); i++)
        at += sprintf(at, "%02x", frame[i]);
    return text;
}
