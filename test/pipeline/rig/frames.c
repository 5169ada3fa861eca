#include "test/pipeline/rig/frames.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "test/support/unit.h"

#define OR_DEFAULT(value, otherwise) ((value) ? (value) : (otherwise))

uint64_t read_number(const uint8_t *at, unsigned bytes)
{
    uint64_t value = 0;

    for (unsigned i = 0; i < bytes; i++)
        value = value << 8 | at[i];
    return value;
}

void write_number(uint8_t *at, unsigned bytes, uint64_t value)
{
    for (unsigned i = bytes; i-- > 0; value >>= 8)
        at[i] = (uint8_t)value;
}

struct mac mac_of(uint64_t number)
{
    struct mac mac;

    write_number(mac.bytes, MAC_BYTES, number);
    return mac;
}

struct ip_address ip_of(const char *text)
{
    struct ip_address address = {.family = strchr(text, ':') ? IP_V6 : IP_V4};

    REQUIRE(inet_pton(address.family == IP_V6 ? AF_INET6 : AF_INET, text, address.bytes) == 1);
    return address;
}

struct ip_prefix prefix_of(const char *text)
{
    const char *slash = strchr(text, '/');
    char address[IP_TEXT_BYTES] = {0};

    REQUIRE(slash && slash - text < IP_TEXT_BYTES);
    memcpy(address, text, (size_t)(slash - text));
    return (struct ip_prefix){ip_of(address), (uint8_t)strtoul(slash + 1, NULL, 10)};
}

struct ip_address host_address(unsigned host, bool ipv6)
{
    uint8_t high = (uint8_t)(host >> 8);
    uint8_t low = (uint8_t)host;

    return ipv6 ? (struct ip_address){{0xfd, 0, high, low, [15] = 2}, IP_V6}
                : (struct ip_address){{10, high, low, 2}, IP_V4};
}

/* RFC 1071. */
static uint32_t add_words(uint32_t sum, const uint8_t *bytes, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        sum += i % 2 ? bytes[i] : (uint32_t)bytes[i] << 8;
    return sum;
}

static uint16_t complement(uint32_t sum)
{
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)~sum;
}

uint16_t ipv4_header_checksum(const uint8_t *ip)
{
    return complement(add_words(0, ip, (ip[0] & 15) * 4));
}

uint16_t icmp_checksum(const uint8_t *ip)
{
    if (ip[0] >> 4 == 4) {
        uint32_t start = (ip[0] & 15) * 4;

        return complement(add_words(0, ip + start, (uint32_t)read_number(ip + 2, 2) - start));
    }

    uint32_t start = 40;

    for (uint8_t next = ip[6]; next != IPPROTO_ICMPV6; start += (ip[start + 1] + 1) * 8)
        next = ip[start];

    uint32_t bytes = (uint32_t)read_number(ip + 4, 2) + 40 - start;

    return complement(add_words(add_words(bytes + IPPROTO_ICMPV6, ip + 8, 32), ip + start, bytes));
}

static void put(struct frame *frame, unsigned bytes, uint64_t value)
{
    write_number(frame->bytes + frame->length, bytes, value);
    frame->length += bytes;
}

static void put_bytes(struct frame *frame, const uint8_t *bytes, uint32_t count)
{
    memcpy(frame->bytes + frame->length, bytes, count);
    frame->length += count;
}

static void put_repeated(struct frame *frame, uint8_t value, uint32_t count)
{
    memset(frame->bytes + frame->length, value, count);
    frame->length += count;
}

static void put_address(struct frame *frame, struct ip_address address)
{
    put_bytes(frame, address.bytes, address.family == IP_V4 ? 4 : 16);
}

/* Its period is a prime, so bytes that slip by a tag or a segment no longer match. */
static void put_pattern(struct frame *frame, uint32_t count)
{
    static uint8_t pattern[sizeof(frame->bytes)];

    if (!pattern[0])
        for (size_t i = 0; i < sizeof(pattern); i++)
            pattern[i] = (uint8_t)(i % 251 + 1);
    put_bytes(frame, pattern, count);
}

static void put_ethernet(struct frame *frame, const struct frame_spec *spec)
{
    bool to_host = spec->bridged || spec->forwarded;

    frame->length = 0;
    put(frame, 6, OR_DEFAULT(spec->dmac, to_host ? HOST_MAC(spec->to) : ROUTER_MAC));
    put(frame, 6, spec->forwarded ? ROUTER_MAC : OR_DEFAULT(spec->smac, HOST_MAC(spec->from)));
    for (unsigned i = 0; i < 3 && spec->tags[i]; i++)
        put(frame, 4, spec->tags[i]);
    put(frame, 2, OR_DEFAULT(spec->ethertype, spec->ipv6 ? 0x86dd : 0x0800));
}

static void put_addresses(struct frame *frame, const struct frame_spec *spec)
{
    put_address(frame, spec->source ? ip_of(spec->source) : host_address(spec->from, spec->ipv6));
    put_address(frame,
                spec->destination ? ip_of(spec->destination) : host_address(spec->to, spec->ipv6));
}

static bool is_fragment(const struct frame_spec *spec)
{
    return spec->more_fragments || spec->fragment_offset_bytes;
}

static void put_ipv4(struct frame *frame, const struct frame_spec *spec)
{
    bool dont_fragment = !spec->may_fragment && !is_fragment(spec);

    put(frame, 1, 0x45 + spec->option_bytes / 4);
    put(frame, 1, spec->dscp << 2 | spec->ecn);
    put(frame, 2, 0);
    put(frame, 2, spec->id);
    put(frame, 2,
        dont_fragment << 14 | spec->more_fragments << 13 | spec->fragment_offset_bytes / 8);
    put(frame, 1, spec->ttl);
    put(frame, 1, spec->protocol);
    put(frame, 2, 0);
    put_addresses(frame, spec);
    put_repeated(frame, 1, spec->option_bytes); /* no-operation options */
}

static void put_ipv6(struct frame *frame, const struct frame_spec *spec)
{
    put(frame, 4, UINT32_C(6) << 28 | spec->dscp << 22 | spec->ecn << 20 | spec->id);
    put(frame, 2, 0);

    uint8_t *next_header = frame->bytes + frame->length;

    put(frame, 2, spec->ttl & 0xff);
    put_addresses(frame, spec);
    for (unsigned i = 0; i < MAX_TEST_EXTENSIONS && spec->extensions[i].bytes; i++) {
        const struct extension_header *header = &spec->extensions[i];

        *next_header = header->type;
        next_header = frame->bytes + frame->length;
        put(frame, 2, header->type == IPPROTO_AH ? header->bytes / 4 - 2 : header->bytes / 8 - 1);
        put_repeated(frame, 0, header->bytes - 2);
    }
    if (is_fragment(spec)) {
        *next_header = IPPROTO_FRAGMENT;
        next_header = frame->bytes + frame->length;
        put(frame, 4, spec->fragment_offset_bytes | spec->more_fragments);
        put(frame, 4, 7);
    }
    *next_header = spec->protocol;
}

static void put_transport(struct frame *frame, const struct frame_spec *spec)
{
    uint16_t destination_port = OR_DEFAULT(spec->destination_port, 4791);

    if (spec->icmp) {
        put_bytes(frame, spec->icmp, spec->icmp_bytes);
        return;
    }
    if (spec->protocol != IPPROTO_UDP && spec->protocol != IPPROTO_TCP)
        return;
    put(frame, 2, OR_DEFAULT(spec->source_port, 49152));
    put(frame, 2, destination_port);
    if (spec->protocol == IPPROTO_TCP) {
        put(frame, 8, 0);
        put(frame, 8, UINT64_C(0x5010200000000000)); /* five words, ACK, a window */
        return;
    }
    put(frame, 4, 0);
    if (destination_port == 4791) {
        put(frame, 1, OR_DEFAULT(spec->opcode, 4)); /* SEND Only */
        put(frame, 4, 0x00ffff00);
        put(frame, 3, OR_DEFAULT(spec->queue_pair, 17));
        put(frame, 4, (spec->marked ? 0x40000000 : 0) | spec->psn);
        put_pattern(frame, 4);
    }
}

static void fill_in_lengths(struct frame *frame, const struct frame_spec *spec, uint32_t l3,
                            uint32_t l4)
{
    uint8_t *ip = frame->bytes + l3;

    if (spec->ipv6) {
        write_number(ip + 4, 2, frame->length - l3 - 40);
    } else {
        write_number(ip + 2, 2, frame->length - l3);
        write_number(ip + 10, 2, ipv4_header_checksum(ip));
    }
    if (spec->icmp)
        write_number(frame->bytes + l4 + 2, 2, icmp_checksum(ip));
    else if (spec->protocol == IPPROTO_UDP && !spec->fragment_offset_bytes)
        write_number(frame->bytes + l4 + 4, 2, frame->length - l4);
}

struct frame frame_build(struct frame_spec spec)
{
    struct frame frame;

    REQUIRE(spec.length + spec.padding <= sizeof(frame.bytes));
    spec.ipv6 |= (spec.source && strchr(spec.source, ':')) ||
                 (spec.destination && strchr(spec.destination, ':'));
    spec.ttl = OR_DEFAULT(spec.ttl, 64) - spec.forwarded;
    if (spec.icmp)
        spec.protocol = spec.ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP;
    spec.protocol = OR_DEFAULT(spec.protocol, IPPROTO_UDP);
    put_ethernet(&frame, &spec);

    uint32_t l3 = frame.length;

    (spec.ipv6 ? put_ipv6 : put_ipv4)(&frame, &spec);

    uint32_t l4 = frame.length;

    if (!spec.fragment_offset_bytes)
        put_transport(&frame, &spec);
    if (spec.length > frame.length)
        put_pattern(&frame, spec.length - frame.length);
    fill_in_lengths(&frame, &spec, l3, l4);
    put_repeated(&frame, 0, spec.padding);
    return frame;
}

struct frame frame_echo_request(struct frame_spec spec)
{
    bool ipv6 = spec.ipv6 || (spec.destination && strchr(spec.destination, ':'));
    const uint8_t header[] = {ipv6 ? 128 : 8, 0, 0, 0, 0x12, 0x34, 0, 1};

    spec.icmp = header;
    spec.icmp_bytes = sizeof(header);
    return frame_build(spec);
}

struct frame frame_arp(struct arp_spec spec)
{
    struct frame frame;

    put_ethernet(&frame, &(struct frame_spec){.smac = spec.sender_mac,
                                              .dmac = OR_DEFAULT(spec.dmac, BROADCAST_MAC),
                                              .tags = {spec.tag},
                                              .ethertype = 0x0806});
    put(&frame, 6, UINT64_C(0x000108000604));
    put(&frame, 2, spec.operation);
    put(&frame, 6, spec.sender_mac);
    put_address(&frame, ip_of(spec.sender));
    put(&frame, 6, spec.target_mac);
    put_address(&frame, ip_of(spec.target));
    return frame;
}

struct frame frame_nd(struct nd_spec spec)
{
    struct ip_address destination = ip_of(spec.destination);
    uint8_t message[32] = {spec.type, [4] = spec.flags, [24] = spec.type == ND_ASKS ? 1 : 2, 1};

    memcpy(message + 8, ip_of(spec.target).bytes, 16);
    write_number(message + 26, 6, spec.smac);
    if (!spec.dmac && destination.bytes[0] == 0xff)
        spec.dmac = UINT64_C(0x333300000000) | read_number(destination.bytes + 12, 4);
    return FRAME(.smac = spec.smac, .dmac = spec.dmac, .tags = {spec.tag}, .source = spec.source,
                 .destination = spec.destination, .ttl = OR_DEFAULT(spec.ttl, 255), .icmp = message,
                 .icmp_bytes = spec.without_mac_option ? 24 : 32);
}

static void put_mac_control(struct frame *frame, uint16_t opcode)
{
    put_ethernet(frame, &(struct frame_spec){.dmac = PAUSE_MAC, .ethertype = 0x8808});
    put(frame, 2, opcode);
}

struct frame frame_pfc(uint8_t priorities, uint16_t quanta)
{
    struct frame frame;

    put_mac_control(&frame, 0x0101);
    put(&frame, 2, priorities);
    for (unsigned priority = 0; priority < 8; priority++)
        put(&frame, 2, priorities >> priority & 1 ? quanta : 0);
    put_repeated(&frame, 0, 60 - frame.length);
    return frame;
}

struct frame frame_pause(uint16_t quanta)
{
    struct frame frame;

    put_mac_control(&frame, 0x0001);
    put(&frame, 2, quanta);
    put_repeated(&frame, 0, 60 - frame.length);
    return frame;
}

struct frame frame_from_hex(const char *hex)
{
    struct frame frame = {0};

    for (; hex[0] && hex[1]; hex += 2)
        put(&frame, 1, strtoul((char[]){hex[0], hex[1], 0}, NULL, 16));
    return frame;
}

struct frame frame_cut(struct frame frame, uint32_t length)
{
    REQUIRE(length <= frame.length);
    frame.length = length;
    return frame;
}

struct frame frame_with_byte(struct frame frame, uint32_t offset, uint8_t value)
{
    REQUIRE(offset < frame.length);
    frame.bytes[offset] = value;
    return frame;
}

struct frame frame_resummed(struct frame frame)
{
    write_number(frame.bytes + IP_AT + 10, 2, 0);
    write_number(frame.bytes + IP_AT + 10, 2, ipv4_header_checksum(frame.bytes + IP_AT));
    return frame;
}
