#include "test/pipeline/rig/probes.h"

#include <string.h>

struct frame frame_signal(struct frame_spec spec, const uint8_t *body, uint32_t body_bytes)
{
    /* A first try shows the family. */
    spec.length = 200;

    struct frame frame = frame_build(spec);
    uint32_t ip_at = IP_AT + (spec.tags[0] ? 4 : 0);
    uint32_t body_at = ip_at + (frame.bytes[ip_at] >> 4 == 6 ? 40 : 20 + spec.option_bytes) + 20;

    spec.length = body_at + body_bytes + 4;
    frame = frame_build(spec);
    memcpy(frame.bytes + body_at, body, body_bytes);
    memset(frame.bytes + body_at + body_bytes, 0, 4);
    return frame;
}

struct frame frame_probe(struct frame_spec spec, uint8_t flags, uint8_t room)
{
    uint8_t body[16 + UINT8_MAX * 14] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, flags, room};

    spec.opcode = 0xc0;
    return frame_signal(spec, body, 16 + room * 14U);
}

struct frame frame_notification(unsigned host, const char *destination, uint8_t grade)
{
    struct ip_address address = ip_of(destination);
    uint8_t body[20] = {grade, address.family};

    memcpy(body + 4, address.bytes, 16);
    return frame_signal(
        (struct frame_spec){
            .from = host, .destination = "224.0.0.2", .ttl = 1, .dscp = 48, .opcode = 0xc3},
        body, sizeof(body));
}

bool icrc_is_right(const uint8_t *ip)
{
    bool v6 = ip[0] >> 4 == 6;
    uint32_t bytes = (uint32_t)(v6 ? 40 + read_number(ip + 4, 2) : read_number(ip + 2, 2));
    uint8_t covered[8 + MAX_FRAME_BYTES], *copy = covered + 8, *udp = copy + (v6 ? 40 : 20);
    uint32_t crc = UINT32_MAX;

    memset(covered, 0xff, 8);
    memcpy(copy, ip, bytes);
    if (v6) {
        copy[0] |= 0x0f;
        copy[1] = copy[2] = copy[3] = copy[7] = 0xff;
    } else {
        copy[1] = copy[8] = copy[10] = copy[11] = 0xff;
    }
    udp[6] = udp[7] = udp[8 + 4] = 0xff;
    for (const uint8_t *byte = covered; byte < copy + bytes - 4; byte++) {
        crc ^= *byte;
        for (unsigned bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return read_number(ip + bytes - 4, 4) == __builtin_bswap32(~crc);
}
