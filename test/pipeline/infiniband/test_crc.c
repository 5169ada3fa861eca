#include <stdio.h>
#include <stdlib.h>

#include "pipeline/base/random.h"
#include "pipeline/infiniband/crc.h"
#include "pipeline/infiniband/crc/sums.h"
#include "pipeline/infiniband/credit.h"
#include "test/pipeline/infiniband/bitwise_crc.h"
#include "test/support/unit.h"

#define MOST_BYTES (4096 + 126)
#define MOST_SEGMENTS 8

/* Captured from real adapters: an RC ACK, and a UD SEND with a GRH. */
static const char *const real_packets[] = {
    "0002000400070001"
    "1140ffff0087040800d40a55"
    "1f000001"
    "a8035550"
    "3081",

    "0003c00000210004"
    "6000000000541b00fe800000000000000002c9020024f636ff12401bffff000000000000ffffffff"
    "6440ffff00ffffff000020af"
    "00000b1b00000405"
    "08060000002008001404000180000405fe800000000000000002c9020024f6360a000122"
    "00000000000000000000000000000000000000000a00003a"
    "bd6bd6a8"
    "8883",
};

static uint32_t from_hex(const char *text, uint8_t *bytes)
{
    uint32_t length = 0;

    for (; *text; text += 2)
        bytes[length++] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
    return length;
}

/* Each segment ends where its allocation does, so that a sanitizer sees a read past it. */
struct chain {
    struct packet packet;
    struct rte_mbuf more[MOST_SEGMENTS - 1];
};

static void chain_make(struct chain *chain, const uint8_t *bytes, const uint32_t *ends,
                       unsigned count, unsigned misalignment)
{
    for (unsigned i = 0; i < count; i++) {
        struct rte_mbuf *segment = i ? &chain->more[i - 1] : &chain->packet.mbuf;
        uint32_t start = i ? ends[i - 1] : 0;
        uint32_t size = misalignment + ends[i] - start;

        *segment = (struct rte_mbuf){.buf_addr = malloc(size ? size : 1),
                                     .data_off = (uint16_t)misalignment,
                                     .data_len = (uint16_t)(ends[i] - start),
                                     .next = i + 1 < count ? &chain->more[i] : NULL};
        REQUIRE(segment->buf_addr);
        memcpy(segment_data(segment), bytes + start, segment->data_len);
    }
    chain->packet.mbuf.pkt_len = ends[count - 1];
}

static void chain_free(struct chain *chain)
{
    for (struct rte_mbuf *segment = &chain->packet.mbuf; segment; segment = segment->next)
        free(segment->buf_addr);
}

static unsigned faults_of(const uint8_t *bytes, uint32_t length)
{
    struct chain chain;

    chain_make(&chain, bytes, &length, 1, 0);

    unsigned faults = packet_crc_faults(&chain.packet);

    chain_free(&chain);
    return faults;
}

static void fill(uint8_t *bytes, uint32_t length, enum next_header next, struct random *random)
{
    for (uint32_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)random_below(random, 256);
    bytes[1] = (uint8_t)((bytes[1] & ~3) | next);
}

static struct crc_sums bitwise_sums(const uint8_t *bytes, uint32_t length)
{
    return (struct crc_sums){bitwise_icrc(bytes, length), bitwise_crc16(bytes, length)};
}

static void require_sums(const uint8_t *bytes, const uint32_t *ends, unsigned count,
                         unsigned misalignment, uint32_t length, struct crc_sums expected)
{
    struct chain chain;

    chain_make(&chain, bytes, ends, count, misalignment);

    struct crc_sums portable = crc_sums_portable(&chain.packet.mbuf, length);
    bool right = CHECK_EQUAL(portable.icrc, expected.icrc);

    right &= CHECK_EQUAL(portable.vcrc, expected.vcrc);
#ifdef __x86_64__
    if (processor_has_carryless()) {
        struct crc_sums carryless = crc_sums_carryless(&chain.packet.mbuf, length);

        right &= CHECK_EQUAL(carryless.icrc, expected.icrc);
        right &= CHECK_EQUAL(carryless.vcrc, expected.vcrc);
    }
    if (processor_has_wide()) {
        struct crc_sums wide = crc_sums_wide(&chain.packet.mbuf, length);

        right &= CHECK_EQUAL(wide.icrc, expected.icrc);
        right &= CHECK_EQUAL(wide.vcrc, expected.vcrc);
    }
#endif
    chain_free(&chain);
    if (!right)
        printf("    %u bytes in %u segments, the first of %u\n", length, count, ends[0]);
    REQUIRE(right);
}

TEST(the_crc16_has_its_check_value)
{
    CHECK_EQUAL(crc16_of((const uint8_t *)"123456789", 9), 0x0a3d);
    CHECK_EQUAL(bitwise_crc16((const uint8_t *)"123456789", 9), 0x0a3d);
}

TEST(a_flow_control_packet_ends_in_the_crc16_of_its_fields)
{
    uint8_t expected[CREDIT_PACKET_BYTES], bytes[CREDIT_PACKET_BYTES];

    from_hex("004111410534", expected);
    credit_update_encode(&(struct credit_update){.fctbs = 65, .lane = 1, .fccl = 321}, bytes);
    CHECK(memcmp(bytes, expected, sizeof(bytes)) == 0);
}

TEST(real_packets_are_right_and_are_sealed_as_they_were)
{
    for (unsigned i = 0; i < 2; i++) {
        uint8_t real[200], sealed[200] = {0};
        uint32_t length = from_hex(real_packets[i], real);

        CHECK_EQUAL(length, lrh_packet_bytes(real));
        CHECK_EQUAL(faults_of(real, length), 0);
        CHECK_EQUAL(bitwise_icrc(real, length - 6), le32toh(load_raw32(real + length - 6)));
        CHECK_EQUAL(bitwise_crc16(real, length - 2), real[length - 2] | real[length - 1] << 8);
        memcpy(sealed, real, length - 6);
        infiniband_seal(sealed, length);
        CHECK(memcmp(sealed, real, length) == 0);
    }
}

TEST(any_flipped_bit_spoils_the_vcrc_and_only_an_invariant_one_the_icrc)
{
    /* The lane and BTH byte 4; the LRH but for its next header, class, flow, hops and that byte. */
    static const unsigned variant_bits[] = {4 + 8, 62 + 8 + 20 + 8 + 8};

    for (unsigned i = 0; i < 2; i++) {
        uint8_t bytes[200];
        uint32_t length = from_hex(real_packets[i], bytes);
        uint32_t icrc = bitwise_icrc(bytes, length - 2);
        unsigned unnoticed = 0;

        for (unsigned bit = 0; bit < length * 8; bit++) {
            if (bit == 8 || bit == 9)
                continue;
            bytes[bit / 8] ^= 1 << bit % 8;

            bool varies = bitwise_icrc(bytes, length - 2) == icrc;

            CHECK_EQUAL(faults_of(bytes, length), varies ? WRONG_VCRC : WRONG_VCRC | WRONG_ICRC);
            unnoticed += varies;
            bytes[bit / 8] ^= 1 << bit % 8;
        }
        CHECK_EQUAL(unnoticed, variant_bits[i] + 16);
    }
}

TEST(every_method_agrees_at_every_length)
{
    struct random random = random_make(1, 0);
    uint8_t bytes[MOST_BYTES];

    for (uint32_t length = LRH_BYTES; length <= MOST_BYTES; length++) {
        for (enum next_header next = NEXT_BTH; next <= NEXT_GRH; next++) {
            fill(bytes, length, next, &random);
            require_sums(bytes, &length, 1, random_below(&random, 64), length,
                         bitwise_sums(bytes, length));
        }
    }
}

TEST(every_method_agrees_at_every_alignment)
{
    struct random random = random_make(2, 0);
    uint8_t bytes[600];

    for (uint32_t length = LRH_BYTES; length <= sizeof(bytes); length++) {
        fill(bytes, length, random_below(&random, 4), &random);

        struct crc_sums expected = bitwise_sums(bytes, length);

        for (unsigned misalignment = 0; misalignment < 64; misalignment++)
            require_sums(bytes, &length, 1, misalignment, length, expected);
    }
}

TEST(every_method_agrees_at_every_split_in_two)
{
    struct random random = random_make(3, 0);
    uint8_t bytes[340];

    for (uint32_t length = LRH_BYTES; length <= sizeof(bytes); length++) {
        fill(bytes, length, NEXT_BTH + length / 4 % 2, &random);

        struct crc_sums expected = bitwise_sums(bytes, length);

        for (uint32_t cut = LRH_BYTES; cut <= length; cut++)
            require_sums(bytes, (uint32_t[]){cut, length}, 2, 0, length, expected);
    }
}

TEST(every_method_agrees_on_part_of_a_random_chain)
{
    struct random random = random_make(4, 0);
    uint8_t bytes[MOST_SEGMENTS * 1024];

    for (unsigned round = 0; round < 3000; round++) {
        unsigned count = 1 + random_below(&random, MOST_SEGMENTS);
        uint32_t ends[MOST_SEGMENTS] = {LRH_BYTES + random_below(&random, 1000)};

        for (unsigned i = 1; i < count; i++)
            ends[i] = ends[i - 1] + random_below(&random, random_below(&random, 2) ? 20 : 1024);

        uint32_t length = LRH_BYTES + random_below(&random, ends[count - 1] - LRH_BYTES + 1);

        fill(bytes, ends[count - 1], random_below(&random, 4), &random);
        require_sums(bytes, ends, count, random_below(&random, 64), length,
                     bitwise_sums(bytes, length));
    }
}

TEST(a_vcrc_is_read_and_renewed_wherever_the_packet_is_split)
{
    uint8_t bytes[200], renewed[200];
    uint32_t length = from_hex(real_packets[1], bytes);

    bytes[0] |= 0x30;
    for (uint32_t cut = LRH_BYTES; cut <= length; cut++) {
        struct chain chain;

        chain_make(&chain, bytes, (uint32_t[]){cut, cut, length}, 3, 0);
        CHECK_EQUAL(packet_crc_faults(&chain.packet), WRONG_VCRC);
        packet_renew_vcrc(&chain.packet);
        CHECK_EQUAL(packet_crc_faults(&chain.packet), 0);
        CHECK_EQUAL(packet_read(&chain.packet, renewed, length), length);
        CHECK(memcmp(renewed, bytes, length - 2) == 0);
        CHECK_EQUAL(renewed[length - 2] | renewed[length - 1] << 8,
                    bitwise_crc16(bytes, length - 2));
        chain_free(&chain);
    }
}

TEST(a_packet_with_absent_bytes_counts_as_right_and_is_left_alone)
{
    uint8_t bytes[200];
    uint32_t length = from_hex(real_packets[0], bytes);

    bytes[3] ^= 1;
    for (uint32_t stored = LRH_BYTES; stored < length; stored++) {
        struct chain chain;

        chain_make(&chain, bytes, &stored, 1, 0);
        chain.packet.mbuf.pkt_len = length;
        CHECK_EQUAL(packet_crc_faults(&chain.packet), 0);
        packet_renew_vcrc(&chain.packet);
        CHECK(memcmp(packet_data(&chain.packet), bytes, stored) == 0);
        chain_free(&chain);
    }
}

TEST(a_raw_packet_has_only_a_vcrc)
{
    struct random random = random_make(5, 0);

    for (uint32_t length = LRH_BYTES + VCRC_BYTES; length < 100; length += 4) {
        uint8_t bytes[100], sealed[100];

        fill(bytes, length, length / 4 % 2 ? NEXT_RAW : NEXT_RAW_IPV6, &random);
        memcpy(sealed, bytes, length);
        infiniband_seal(sealed, length);
        CHECK(memcmp(sealed, bytes, length - 2) == 0);
        CHECK_EQUAL(sealed[length - 2] | sealed[length - 1] << 8, bitwise_crc16(bytes, length - 2));
        CHECK_EQUAL(faults_of(sealed, length), 0);
        sealed[3] ^= 1;
        CHECK_EQUAL(faults_of(sealed, length), WRONG_VCRC);
    }
}
