/* Each segment must equal the frame that a host without offloads would build from scratch. */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "pipeline/base/random.h"
#include "pipeline/packet/segmenter.h"
#include "test/support/unit.h"

enum {
    FIN = 0x01,
    PSH = 0x08,
    ACK = 0x10,
    CWR = 0x80
};
enum tunnel {
    NO_TUNNEL,
    VXLAN,
    VXLAN_WITH_CHECKSUM,
    IP_IN_IP,
    TUNNEL_KINDS
};

#define MOST_BYTES 66000
#define FIRST_SEQUENCE 0xfffffc00u
#define FIRST_ID 0xfffe

struct shape {
    unsigned tags;
    enum tunnel tunnel;
    bool outer_v6;
    bool v6;
    bool options; /* of the inner IP header, and of TCP */
    bool tcp;
};

/* Which part of the stream a frame carries. */
struct piece {
    uint32_t start;
    uint32_t bytes;
    uint16_t id;
    uint8_t flags;
    bool offloaded; /* checksums are left as Linux leaves them */
};

/* A frame is built from its end, so that each header can sum what follows it. */
struct builder {
    uint8_t storage[MOST_BYTES];
    uint8_t *front;
    uint32_t bytes;
    uint32_t transport_bytes;
};

static const uint8_t addresses[32] = {0xfd, 1, 2, 3, 200, 201, 202, 203, [16] = 0xfd, [31] = 9};

static uint8_t *push(struct builder *builder, uint32_t bytes)
{
    builder->front -= bytes;
    builder->bytes += bytes;
    return memset(builder->front, 0, bytes);
}

static void put16(uint8_t *at, uint32_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

/* RFC 1071, a byte at a time. */
static uint16_t sum_of(const uint8_t *data, uint32_t bytes, uint64_t sum)
{
    for (uint32_t at = 0; at < bytes; at++)
        sum += at % 2 ? data[at] : data[at] * 256u;
    while (sum > 0xffff)
        sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)sum;
}

static void put_checksum(struct builder *builder, bool v6, uint8_t protocol, bool offloaded)
{
    uint16_t pseudo = sum_of(addresses, v6 ? 32 : 8, protocol + builder->bytes);
    uint16_t checksum = ~sum_of(builder->front, builder->bytes, pseudo);

    if (protocol == IPPROTO_UDP && checksum == 0)
        checksum = 0xffff;
    put16(builder->front + (protocol == IPPROTO_TCP ? 16 : 6), offloaded ? pseudo : checksum);
}

static void push_udp(struct builder *builder)
{
    uint8_t *udp = push(builder, 8);

    put16(udp + 2, 4789);
    put16(udp + 4, builder->bytes);
}

static void push_tcp(struct builder *builder, bool options, const struct piece *piece)
{
    uint8_t *tcp = push(builder, options ? 32 : 20);

    put16(tcp + 4, (FIRST_SEQUENCE + piece->start) >> 16);
    put16(tcp + 6, FIRST_SEQUENCE + piece->start);
    tcp[12] = options ? 0x80 : 0x50;
    tcp[13] = piece->flags;
}

static void push_ip(struct builder *builder, bool v6, bool options, uint8_t protocol, uint16_t id)
{
    if (v6 && options)
        push(builder, 8)[0] = protocol;

    uint32_t header_bytes = v6 ? 40 : options ? 28 : 20;
    uint8_t *ip = push(builder, header_bytes);

    if (v6) {
        ip[0] = 0x60;
        put16(ip + 4, builder->bytes - 40);
        ip[6] = options ? IPPROTO_DSTOPTS : protocol;
        memcpy(ip + 8, addresses, 32);
        return;
    }
    ip[0] = 0x40 | header_bytes / 4;
    put16(ip + 2, builder->bytes);
    put16(ip + 4, id);
    ip[9] = protocol;
    memcpy(ip + 12, addresses, 8);
    put16(ip + 10, ~sum_of(ip, header_bytes, 0));
}

static void push_ethernet(struct builder *builder, bool v6, unsigned tags)
{
    put16(push(builder, 2), v6 ? 0x86dd : 0x0800);
    for (unsigned tag = 0; tag < tags; tag++)
        put16(push(builder, 4), tag ? 0x88a8 : 0x8100);
    memset(push(builder, 12), 2, 12);
}

static void push_tunnel(struct builder *builder, const struct shape *shape,
                        const struct piece *piece)
{
    uint8_t protocol = shape->v6 ? IPPROTO_IPV6 : IPPROTO_IPIP;

    if (shape->tunnel != IP_IN_IP) {
        protocol = IPPROTO_UDP;
        push_ethernet(builder, shape->v6, 0);
        push(builder, 8)[0] = 0x08;
        push_udp(builder);
    }
    if (shape->tunnel == VXLAN_WITH_CHECKSUM)
        put_checksum(builder, shape->outer_v6, protocol, piece->offloaded);
    push_ip(builder, shape->outer_v6, false, protocol, piece->id);
}

static void build(struct builder *builder, const struct shape *shape, const struct piece *piece)
{
    uint8_t protocol = shape->tcp ? IPPROTO_TCP : IPPROTO_UDP;

    builder->front = builder->storage + MOST_BYTES;
    builder->bytes = 0;
    push(builder, piece->bytes);
    for (uint32_t at = 0; at < piece->bytes; at++)
        builder->front[at] = (uint8_t)hash_mix(piece->start + at, 1);
    if (shape->tcp)
        push_tcp(builder, shape->options, piece);
    else
        push_udp(builder);
    put_checksum(builder, shape->v6, protocol, piece->offloaded);
    builder->transport_bytes = builder->bytes;
    push_ip(builder, shape->v6, shape->options, protocol, piece->id);
    if (shape->tunnel)
        push_tunnel(builder, shape, piece);
    push_ethernet(builder, shape->tunnel ? shape->outer_v6 : shape->v6, shape->tags);
}

static struct builder given, expected;
static struct segmenter segmenter;

/* Builds `given`, and returns the header that Linux would hand over with it. */
static struct virtio_net_hdr offload(const struct shape *shape, uint32_t payload_bytes,
                                     uint16_t segment_bytes)
{
    uint8_t tcp_type = shape->v6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4;
    uint8_t type = shape->tcp ? tcp_type | VIRTIO_NET_HDR_GSO_ECN : VIRTIO_NET_HDR_GSO_UDP_L4;

    build(&given, shape, &(struct piece){0, payload_bytes, FIRST_ID, CWR | ACK | PSH | FIN, true});
    return (struct virtio_net_hdr){
        .flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
        .gso_type = segment_bytes ? type : VIRTIO_NET_HDR_GSO_NONE,
        .gso_size = segment_bytes,
        .csum_start = (uint16_t)(given.bytes - given.transport_bytes),
        .csum_offset = shape->tcp ? 16 : 6,
    };
}

static void check_segments(const struct shape *shape, uint32_t payload_bytes,
                           uint16_t segment_bytes)
{
    struct virtio_net_hdr offloads = offload(shape, payload_bytes, segment_bytes);
    struct piece piece = {.id = FIRST_ID};
    const uint8_t *frame;
    uint32_t bytes;

    REQUIRE(segmenter_start(&segmenter, &offloads, given.front, given.bytes));
    for (; piece.start < payload_bytes; piece.start += piece.bytes, piece.id++) {
        bool is_last = !segment_bytes || payload_bytes - piece.start <= segment_bytes;

        piece.bytes = is_last ? payload_bytes - piece.start : segment_bytes;
        piece.flags = ACK | (piece.start == 0 ? CWR : 0) | (is_last ? PSH | FIN : 0);
        build(&expected, shape, &piece);
        REQUIRE(segmenter_next(&segmenter, &frame, &bytes));
        REQUIRE(bytes == expected.bytes && memcmp(frame, expected.front, bytes) == 0);
    }
    CHECK(!segmenter_next(&segmenter, &frame, &bytes));
}

static struct shape random_shape(struct random *random)
{
    struct shape shape = {0};

    shape.tags = random_below(random, 3);
    shape.tunnel = random_below(random, TUNNEL_KINDS);
    shape.outer_v6 = random_below(random, 2);
    shape.v6 = random_below(random, 2);
    shape.options = random_below(random, 2) && !(shape.tunnel && shape.v6);
    shape.tcp = random_below(random, 2);
    return shape;
}

TEST(offloads_become_the_frames_that_a_host_would_have_sent)
{
    static const uint16_t sizes[][2] = {{65000, 1448}, {2896, 1448}, {2897, 1448},
                                        {900, 1448},   {50, 7},      {27001, 8999}};
    struct random random = random_make(1, 0);

    for (unsigned round = 0; round < 1200; round++) {
        struct shape shape = random_shape(&random);

        check_segments(&shape, sizes[round % 6][0], sizes[round % 6][1]);
    }
}

TEST(a_checksum_alone_is_completed)
{
    struct random random = random_make(2, 0);

    for (uint32_t payload_bytes = 1; payload_bytes < 300; payload_bytes++) {
        struct shape shape = random_shape(&random);

        shape.tunnel = NO_TUNNEL;
        check_segments(&shape, payload_bytes, 0);
    }
}

TEST(a_udp_checksum_of_zero_is_sent_as_ones)
{
    struct virtio_net_hdr offloads = offload(&(struct shape){0}, 2, 0);
    uint8_t *udp = given.front + offloads.csum_start;

    put16(udp + 8, ~sum_of(udp, 8, 0));
    REQUIRE(segmenter_start(&segmenter, &offloads, given.front, given.bytes));
    CHECK_EQUAL(udp[6] << 8 | udp[7], 0xffff);
}

/* RFC 3720, B.4, gives the CRC of 32 zero bytes. */
TEST(sctp_gets_its_crc)
{
    struct virtio_net_hdr offloads = {
        .flags = VIRTIO_NET_HDR_F_NEEDS_CSUM, .csum_start = 34, .csum_offset = 8};
    uint8_t frame[34 + 32] = {0};

    REQUIRE(segmenter_start(&segmenter, &offloads, frame, sizeof(frame)));
    CHECK(memcmp(frame + 42, "\xaa\x36\x91\x8a", 4) == 0);
}

TEST(an_offload_that_cannot_be_done_gives_no_frames)
{
    struct virtio_net_hdr good = offload(&(struct shape){.tcp = true}, 3000, 1000);
    struct virtio_net_hdr bad[] = {good, good, good, good, good, good};
    const uint8_t *frame;
    uint32_t bytes;

    bad[0].gso_size = 0;
    bad[1].gso_type = VIRTIO_NET_HDR_GSO_UDP;
    bad[2].gso_type = VIRTIO_NET_HDR_GSO_UDP_L4;
    bad[3].flags = 0;
    bad[4].csum_start = 14;
    bad[5].gso_type = VIRTIO_NET_HDR_GSO_NONE;
    bad[5].csum_start = (uint16_t)(given.bytes - 17);
    for (size_t index = 0; index < sizeof(bad) / sizeof(*bad); index++) {
        CHECK(!segmenter_start(&segmenter, &bad[index], given.front, given.bytes));
        CHECK(!segmenter_next(&segmenter, &frame, &bytes));
    }
}

/* Each frame has an allocation of its own size, so that the sanitizer sees any step outside. */
TEST(damaged_headers_never_lead_outside_the_frame)
{
    struct random random = random_make(3, 0);

    for (unsigned round = 0; round < 20000; round++) {
        struct shape shape = random_shape(&random);
        struct virtio_net_hdr offloads = offload(&shape, 60, 25);
        uint32_t length =
            given.bytes - random_below(&random, 2) * random_below(&random, given.bytes);
        uint8_t *copy = malloc(length);
        const uint8_t *frame;
        uint32_t bytes;

        REQUIRE(copy);
        memcpy(copy, given.front, length);
        for (unsigned hit = 0; hit < 4; hit++)
            copy[random_below(&random, length)] = (uint8_t)random_next(&random);
        if (round % 4 == 0)
            offloads.csum_start = (uint16_t)random_below(&random, length + 9);
        segmenter_start(&segmenter, &offloads, copy, length);
        while (segmenter_next(&segmenter, &frame, &bytes))
            CHECK(frame >= copy && frame + bytes <= copy + length);
        free(copy);
    }
}
