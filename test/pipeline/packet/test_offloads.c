/* A finished frame must equal the one that a host without offloads would have sent. */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "pipeline/base/random.h"
#include "pipeline/packet/offloads.h"
#include "pipeline/packet/segmenter.h"
#include "test/support/unit.h"

#define MTU_BYTES 1500

/* Made with scapy. Each checksum is right; `partial` is the sum of its pseudo-header. */
static const struct sample {
    const char *hex;
    uint16_t checksum_at;
    uint16_t partial;
} samples[] = {
    /* TCP */
    {"02000000000202000000000108004500002f00010000400666c60a0000010a00000200140050000000000000"
     "000050022000be4500007061796c6f6164",
     50, 0x1424},
    /* UDP after two tags and IPv4 options */
    {"02000000000202000000000188a800018100000108004600002700010000401163c10a0000010a0000020101"
     "010100070009000f2e8e7061796c6f6164",
     52, 0x1423},
    /* UDP after IPv6 options */
    {"02000000000202000000000186dd6000000000170040fd000000000000000000000000000001fd0000000000"
     "00000000000000000002110001040000000000070009000f488c7061796c6f6164",
     68, 0xfa24},
    /* TCP after a segment routing header */
    {"02000000000202000000000186dd6000000000432b40fd000000000000000000000000000001fd0000000000"
     "000000000000000000020604040101000000fd000000000000000000000000000009fd000000000000000000"
     "00000000000200140050000000000000000050022000d83c00007061796c6f6164",
     110, 0xfa2c},
    /* TCP in VXLAN with a checksum */
    {"02000000000202000000000108004500007500010000401166750a0000010a000002000512b50061db510c00"
     "00030000000002000000000202000000000186dd60000000001b0640fd000000000000000000000000000001"
     "fd00000000000000000000000000000200140050000000000000000050022000d84300007061796c6f6164",
     120, 0xfa25},
    /* UDP in VXLAN without one */
    {"02000000000202000000000108004500005500010000401166950a0000010a000002000512b5004100000c00"
     "00030000000002000000000202000000000108004500002300010000401166c70a0000010a00000200070009"
     "000f2e8e7061796c6f6164",
     90, 0x1423},
    /* TCP in GRE */
    {"02000000000202000000000108004500004700010000402f66850a0000010a000002000008004500002f0001"
     "0000400666c60a0000010a00000200140050000000000000000050022000be4500007061796c6f6164",
     74, 0x1424},
    /* TCP in IP in IPv6 */
    {"02000000000202000000000186dd60000000002f0440fd000000000000000000000000000001fd0000000000"
     "000000000000000000024500002f00010000400666c60a0000010a0000020014005000000000000000005002"
     "2000be4500007061796c6f6164",
     90, 0x1424},
    /* SCTP */
    {"02000000000202000000000108004500002000010000408466570a0000010a0000020001000200000000fd98"
     "8051",
     42, 0x0000},
};

#define SAMPLE_COUNT (sizeof(samples) / sizeof(*samples))
#define MOST_BYTES 256

static uint32_t decode(const struct sample *sample, uint8_t frame[MOST_BYTES])
{
    uint32_t bytes = 0;

    for (const char *at = sample->hex; *at; at += 2)
        frame[bytes++] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    return bytes;
}

static void unfinish(const struct sample *sample, uint8_t *frame, uint16_t value)
{
    if (sample->partial == 0) /* SCTP's is twice as long */
        memset(frame + sample->checksum_at, 0, sizeof(uint32_t));
    frame[sample->checksum_at] = (uint8_t)(value >> 8);
    frame[sample->checksum_at + 1] = (uint8_t)value;
}

TEST(unfinished_checksums_are_finished)
{
    for (const struct sample *sample = samples; sample < samples + SAMPLE_COUNT; sample++) {
        uint8_t right[MOST_BYTES], frame[MOST_BYTES];
        uint32_t bytes = decode(sample, right);
        struct segmenter segmenter;

        decode(sample, frame);
        unfinish(sample, frame, sample->partial);

        struct virtio_net_hdr offloads = offloads_infer(frame, bytes, MTU_BYTES);

        CHECK_EQUAL(offloads.csum_start + offloads.csum_offset, sample->checksum_at);
        CHECK(segmenter_start(&segmenter, &offloads, frame, bytes));
        CHECK(memcmp(frame, right, bytes) == 0);
    }
}

TEST(every_other_value_is_left_alone)
{
    for (const struct sample *sample = samples; sample < samples + SAMPLE_COUNT; sample++) {
        uint8_t frame[MOST_BYTES];
        uint32_t bytes = decode(sample, frame), touched = 0;

        for (uint32_t value = 0; value <= UINT16_MAX; value++) {
            unfinish(sample, frame, (uint16_t)value);
            touched += offloads_infer(frame, bytes, MTU_BYTES).flags != 0;
        }
        CHECK_EQUAL(touched, 1);
    }
}

TEST(a_fragment_is_left_alone)
{
    enum {
        FLAGS_AT = 14 + 6,
        MORE_FRAGMENTS = 0x20
    };
    uint8_t frame[MOST_BYTES];
    uint32_t bytes = decode(samples, frame);

    unfinish(samples, frame, samples->partial);
    frame[FLAGS_AT] |= MORE_FRAGMENTS;
    CHECK_EQUAL(offloads_infer(frame, bytes, MTU_BYTES).flags, 0);
}

TEST(only_tcp_is_cut_to_the_mtu)
{
    uint8_t frame[MOST_BYTES];
    uint32_t bytes = decode(&samples[0], frame);

    unfinish(&samples[0], frame, samples[0].partial);
    CHECK_EQUAL(offloads_infer(frame, bytes, bytes - 14).gso_type, VIRTIO_NET_HDR_GSO_NONE);
    CHECK_EQUAL(offloads_infer(frame, bytes, 43).gso_size, 3);
    CHECK_EQUAL(offloads_infer(frame, bytes, 40).gso_type, VIRTIO_NET_HDR_GSO_NONE);
    bytes = decode(&samples[1], frame);
    unfinish(&samples[1], frame, samples[1].partial);
    CHECK_EQUAL(offloads_infer(frame, bytes, 35).gso_type, VIRTIO_NET_HDR_GSO_NONE);
}

/* Each is in memory of its own size, so that AddressSanitizer sees a read past its end. */
TEST(a_damaged_frame_never_gives_a_place_outside_it)
{
    uint32_t outside = 0;

    for (uint64_t round = 0; round < 100000; round++) {
        uint64_t dice = hash_mix(round, 1);
        const struct sample *sample = &samples[round % SAMPLE_COUNT];
        uint8_t whole[MOST_BYTES];
        uint32_t bytes = decode(sample, whole);

        REQUIRE(bytes > 0);
        unfinish(sample, whole, sample->partial);
        whole[(uint16_t)dice % bytes] = (uint8_t)(dice >> 16);
        if (dice >> 24 & 1)
            bytes = 1 + (uint32_t)(dice >> 32) % bytes;

        uint8_t *frame = malloc(bytes);

        REQUIRE(frame);
        memcpy(frame, whole, bytes);

        struct virtio_net_hdr offloads = offloads_infer(frame, bytes, 68);

        outside += offloads.flags && offloads.csum_start + offloads.csum_offset + 2u > bytes;
        free(frame);
    }
    CHECK_EQUAL(outside, 0);
}
