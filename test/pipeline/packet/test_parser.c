#include "pipeline/packet/parser.h"

#include <stdlib.h>

#include "test/pipeline/rig/frames.h"
#include "test/pipeline/rig/seeds.h"
#include "test/support/unit.h"

#define ROCE (HEADER_PORTS | HEADER_BTH)
#define EVERY_EXTENSION                                                     \
    {                                                                       \
        {IPPROTO_HOPOPTS, 8}, {IPPROTO_DSTOPTS, 16}, {IPPROTO_ROUTING, 24}, \
        {                                                                   \
            IPPROTO_AH, 24                                                  \
        }                                                                   \
    }

/* From a copy of exactly the stored bytes. */
static struct headers parse_stored(const struct frame *frame, uint32_t stored_bytes)
{
    uint8_t *bytes = malloc(stored_bytes + 1);
    struct headers headers;

    REQUIRE(bytes);
    memcpy(bytes + 1, frame->bytes, stored_bytes);
    memset(&headers, 0xa5, sizeof(headers));
    parse_frame(bytes + 1, stored_bytes, frame->length, &headers);
    free(bytes);
    return headers;
}

static struct headers parse(struct frame frame)
{
    return parse_stored(&frame, frame.length);
}

static void check_sound(struct frame frame, unsigned l3_offset, unsigned l4_offset,
                        uint8_t protocol, unsigned flags)
{
    struct headers headers = parse(frame);

    CHECK_EQUAL(headers.fault, DROP_NONE);
    CHECK_EQUAL(headers.l3_offset, l3_offset);
    CHECK_EQUAL(headers.ip_family, frame.bytes[l3_offset] >> 4);
    CHECK_EQUAL(headers.ip_bytes, frame.length - l3_offset);
    CHECK_EQUAL(headers.l4_offset, l4_offset);
    CHECK_EQUAL(headers.protocol, protocol);
    CHECK_EQUAL(headers.flags, flags);
}

TEST(transports_are_found_over_both_families)
{
    check_sound(FRAME(.to = 1), 14, 34, IPPROTO_UDP, ROCE);
    check_sound(FRAME(.ipv6 = true), 14, 54, IPPROTO_UDP, ROCE);
    check_sound(FRAME(.destination_port = 4790, .length = 99), 14, 34, IPPROTO_UDP, HEADER_PORTS);
    check_sound(FRAME(.source_port = 4791, .destination_port = 53, .length = 99), 14, 34,
                IPPROTO_UDP, HEADER_PORTS);
    check_sound(FRAME(.protocol = IPPROTO_TCP, .length = 99), 14, 34, IPPROTO_TCP, HEADER_PORTS);
    check_sound(FRAME(.protocol = IPPROTO_TCP, .ipv6 = true), 14, 54, IPPROTO_TCP, HEADER_PORTS);
    check_sound(FRAME(.protocol = IPPROTO_GRE, .length = 99), 14, 34, IPPROTO_GRE, 0);
    check_sound(FRAME(.protocol = IPPROTO_NONE, .ipv6 = true), 14, 54, IPPROTO_NONE, 0);
}

TEST(tos_and_addresses_are_read_from_both_families)
{
    for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
        struct frame frame =
            FRAME(.from = 4, .to = 5, .ipv6 = ipv6, .dscp = 45, .ecn = ECT_1, .id = 0xffff);
        struct headers headers = parse(frame);
        struct ip_address got[] = {headers_source(frame.bytes, &headers),
                                   headers_destination(frame.bytes, &headers)};
        struct ip_address wanted[] = {host_address(4, ipv6), host_address(5, ipv6)};

        CHECK_EQUAL(headers.ethertype, ipv6 ? 0x86dd : 0x0800);
        CHECK_EQUAL(headers.tos, 45 << 2 | ECT_1);
        CHECK(memcmp(got, wanted, sizeof(got)) == 0);
    }
}

TEST(ip_is_found_behind_two_tags_and_no_more)
{
    struct frame stacked = FRAME(.tags = {S_TAG(TCI_PCP(5) | TCI_DEI | 100), C_TAG(7)});
    struct headers too_deep = parse(FRAME(.tags = {S_TAG(1), C_TAG(2), C_TAG(3)}));

    check_sound(FRAME(.tags = {C_TAG(7)}), 18, 38, IPPROTO_UDP, ROCE);
    check_sound(FRAME(.tags = {C_TAG(7), C_TAG(8)}, .ipv6 = true), 22, 62, IPPROTO_UDP, ROCE);
    check_sound(stacked, 22, 42, IPPROTO_UDP, ROCE);
    CHECK_EQUAL(parse(stacked).outer_tpid, 0x88a8);
    CHECK_EQUAL(parse(stacked).outer_tci, 0xb064);
    CHECK_EQUAL(parse(FRAME(.to = 1)).outer_tpid, 0);
    CHECK_EQUAL(too_deep.ethertype, 0x8100);
    CHECK_EQUAL(too_deep.ip_family, 0);
    CHECK(!headers_broken_at_l2(&too_deep));
}

TEST(options_and_extension_headers_are_skipped)
{
    for (uint8_t bytes = 4; bytes <= 40; bytes += 4)
        check_sound(FRAME(.option_bytes = bytes), 14, 34 + bytes, IPPROTO_UDP, ROCE);
    check_sound(FRAME(.ipv6 = true, .extensions = EVERY_EXTENSION), 14, 54 + 72, IPPROTO_UDP, ROCE);
    check_sound(FRAME(.ipv6 = true, .extensions = {{IPPROTO_DSTOPTS, 2048}}), 14, 54 + 2048,
                IPPROTO_UDP, ROCE);
}

TEST(only_a_first_fragment_has_a_transport_header)
{
    for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
        struct headers first = parse(FRAME(.ipv6 = ipv6, .more_fragments = true, .length = 200));
        struct headers last = parse(FRAME(.ipv6 = ipv6, .fragment_offset_bytes = 8, .length = 63));
        struct headers tiny =
            parse(FRAME(.ipv6 = ipv6, .protocol = IPPROTO_TCP, .fragment_offset_bytes = 65528,
                        .length = ipv6 ? 63 : 35));

        CHECK_EQUAL(first.flags & (HEADER_FRAGMENT | HEADER_LATER_FRAGMENT), HEADER_FRAGMENT);
        CHECK_EQUAL(first.protocol, IPPROTO_UDP);
        CHECK_EQUAL(last.flags, HEADER_FRAGMENT | HEADER_LATER_FRAGMENT);
        CHECK_EQUAL(last.protocol, IPPROTO_UDP);
        CHECK_EQUAL(tiny.flags, HEADER_FRAGMENT | HEADER_LATER_FRAGMENT);
        CHECK_EQUAL(first.fault | last.fault | tiny.fault, DROP_NONE);
    }
}

TEST(other_ethertypes_are_no_fault)
{
    struct headers arp = parse(ARP(.operation = ARP_ASKS, .sender_mac = HOST_MAC(0),
                                   .tag = C_TAG(9), .sender = "10.0.0.2", .target = "10.0.0.1"));
    struct headers pfc = parse(frame_pfc(1, 1));

    CHECK_EQUAL(arp.ethertype, 0x0806);
    CHECK_EQUAL(arp.l3_offset, 18);
    CHECK_EQUAL(pfc.ethertype, 0x8808);
    CHECK_EQUAL(arp.fault | pfc.fault | arp.ip_family | pfc.ip_family, 0);
}

TEST(a_wrong_version_or_length_is_a_corrupt_header)
{
    struct frame v4 = FRAME(.length = 100);
    struct frame v6 = FRAME(.ipv6 = true, .length = 100);
    const struct frame corrupt[] = {
        frame_resummed(frame_with_byte(v4, IP_AT, 0x65)),
        frame_resummed(frame_with_byte(v4, IP_AT, 0x44)),
        frame_resummed(frame_with_byte(v4, IP_AT + 3, 19)),
        frame_resummed(frame_with_byte(v4, IP_AT + 3, 87)),
        frame_resummed(frame_with_byte(FRAME(.option_bytes = 8), IP_AT + 3, 27)),
        frame_with_byte(v6, IP_AT, 0x40),
        frame_with_byte(v6, IP_AT + 5, 47),
        frame_with_byte(frame_with_byte(v6, IP_AT + 4, 0xff), IP_AT + 5, 0xf0),
    };

    for (size_t i = 0; i < sizeof(corrupt) / sizeof(corrupt[0]); i++) {
        CHECK_EQUAL(parse(corrupt[i]).fault, DROP_IP_HEADER_CORRUPTED);
        CHECK_EQUAL(parse(corrupt[i]).ip_family, 0);
    }
}

/* A sender's padding follows each of these, and must not pass for the missing header. */
TEST(a_packet_that_ends_inside_a_header_is_named_for_it)
{
    struct frame udp = FRAME(.length = 100);
    struct frame tcp = FRAME(.protocol = IPPROTO_TCP, .length = 100);
    struct frame extended = FRAME(.ipv6 = true, .extensions = EVERY_EXTENSION);

    for (uint8_t bytes = 0; bytes <= 24; bytes++) {
        struct headers cut_udp = parse(frame_resummed(frame_with_byte(udp, IP_AT + 3, 20 + bytes)));
        struct headers cut_tcp = parse(frame_resummed(frame_with_byte(tcp, IP_AT + 3, 20 + bytes)));

        CHECK_EQUAL(cut_udp.fault, bytes < 8 ? DROP_UDP_PARSING : DROP_NONE);
        CHECK_EQUAL(cut_udp.flags, bytes < 8 ? 0 : bytes < 20 ? HEADER_PORTS : ROCE);
        CHECK_EQUAL(cut_tcp.fault, bytes < 20 ? DROP_TCP_PARSING : DROP_NONE);
        CHECK_EQUAL(cut_tcp.ip_bytes, 20 + bytes);
    }
    for (uint8_t bytes = 0; bytes < 72; bytes++)
        CHECK_EQUAL(parse(frame_with_byte(extended, IP_AT + 5, bytes)).fault, DROP_IP_1_PARSING);
}

TEST(every_cut_of_a_frame_is_named_for_the_header_that_it_breaks)
{
    for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
        struct frame whole = FRAME(.tags = {S_TAG(1), C_TAG(2)}, .ipv6 = ipv6, .option_bytes = 12,
                                   .extensions = EVERY_EXTENSION);

        for (uint32_t length = 0; length < whole.length; length++) {
            struct headers headers = parse(frame_cut(whole, length));

            CHECK_EQUAL(headers.fault, length < 14   ? DROP_RUNT_FRAME
                                       : length < 22 ? DROP_VLAN_PARSING
                                                     : DROP_IP_HEADER_CORRUPTED);
            CHECK_EQUAL(headers_broken_at_l2(&headers), length < 22);
        }
    }
}

TEST(transport_headers_that_were_not_stored_go_unseen)
{
    struct frame frame = FRAME(.length = 1000);

    for (uint32_t stored_bytes = 34; stored_bytes < 60; stored_bytes++) {
        struct headers headers = parse_stored(&frame, stored_bytes);

        CHECK_EQUAL(headers.fault, DROP_NONE);
        CHECK_EQUAL(headers.ip_bytes, 986);
        CHECK_EQUAL(headers.flags, stored_bytes < 42 ? 0 : stored_bytes < 54 ? HEADER_PORTS : ROCE);
    }
}

/* Whatever the parser vouches for, later stages read without looking. */
static void require_within(const struct headers *headers, uint32_t stored_bytes, uint32_t length)
{
    uint32_t transport_bytes = headers->flags & HEADER_BTH        ? 20
                               : headers->protocol == IPPROTO_TCP ? 20
                                                                  : 8;

    REQUIRE(headers->fault < DROP_REASON_COUNT && headers->l3_offset <= stored_bytes);
    if (!headers->ip_family) {
        REQUIRE(headers->flags == 0);
        return;
    }
    REQUIRE(headers->l3_offset + (headers->ip_family == IP_V4 ? 20U : 40U) <= stored_bytes);
    REQUIRE(headers->l3_offset + headers->ip_bytes <= length);
    REQUIRE(headers->l4_offset <= headers->l3_offset + headers->ip_bytes);
    if (headers->flags & ROCE) {
        REQUIRE(headers->l4_offset + transport_bytes <= stored_bytes);
        REQUIRE(headers->l4_offset + transport_bytes <= headers->l3_offset + headers->ip_bytes);
    }
}

static void stays_within_a_mutated_frame(struct random *random)
{
    struct frame_spec spec = {.ipv6 = one_in(random, 2), .extensions = EVERY_EXTENSION};

    spec.tags[0] = one_in(random, 2) ? S_TAG(1) : 0;
    spec.tags[1] = one_in(random, 2) ? C_TAG(2) : 0;
    spec.option_bytes = (uint8_t)ONE_OF(random, 0, 4, 40);
    spec.extensions[random_below(random, 5)].bytes = 0;
    spec.more_fragments = one_in(random, 4);
    spec.protocol = (uint8_t)ONE_OF(random, IPPROTO_UDP, IPPROTO_TCP);

    struct frame frame = frame_build(spec);

    for (unsigned left = random_below(random, 4); left > 0; left--)
        frame.bytes[random_between(random, 12, frame.length - 1)] =
            (uint8_t)ONE_OF(random, 0, 0xff, IPPROTO_FRAGMENT, random_below(random, 256));
    for (uint32_t stored_bytes = 0; stored_bytes <= frame.length; stored_bytes++) {
        struct headers headers = parse_stored(&frame, stored_bytes);

        require_within(&headers, stored_bytes, frame.length);
    }
}

TEST(nothing_is_read_or_promised_past_the_stored_bytes)
{
    for_each_seed(5000, stays_within_a_mutated_frame);
}

static void shortcut_agrees(struct random *random)
{
    struct frame_spec spec = {.protocol =
                                  (uint8_t)ONE_OF(random, IPPROTO_UDP, IPPROTO_TCP, IPPROTO_GRE)};

    spec.length = random_between(random, 54, 70);

    struct frame frame = frame_build(spec);
    struct headers quick;

    REQUIRE(parse_plain_frame(frame.bytes, frame.length, frame.length, &quick));
    for (unsigned left = random_below(random, 3); left > 0; left--) {
        uint32_t at = random_between(random, 12, 40);

        frame.bytes[at] ^= 1 << random_below(random, 8);
    }
    if (!one_in(random, 4))
        frame = frame_resummed(frame);
    for (uint32_t stored_bytes = 0; stored_bytes <= frame.length; stored_bytes++) {
        struct headers full = parse_stored(&frame, stored_bytes);

        if (parse_plain_frame(frame.bytes, stored_bytes, frame.length, &quick))
            REQUIRE(memcmp(&quick, &full, sizeof(full)) == 0);
    }
}

TEST(the_shortcut_for_plain_frames_agrees_with_the_parser)
{
    for_each_seed(20000, shortcut_agrees);
}

TEST(counting_down_mends_every_checksum_as_replacing_the_word_does)
{
    for (uint32_t checksum = 0; checksum <= UINT16_MAX; checksum++) {
        uint8_t quick[2], general[2];

        store_be16(quick, (uint16_t)checksum);
        store_be16(general, (uint16_t)checksum);
        checksum_count_down(quick);
        checksum_replace(general, 0x100, 0);
        REQUIRE(load_be16(quick) == load_be16(general));
    }
}
