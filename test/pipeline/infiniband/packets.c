#include "test/pipeline/infiniband/packets.h"

#include "pipeline/infiniband/crc.h"
#include "test/pipeline/infiniband/bitwise_crc.h"
#include "test/support/unit.h"

static void write_grh(uint8_t *grh, const struct packet_spec *spec)
{
    write_number(grh, 4, 0x61234567);
    write_number(grh + 4, 2, spec->length - 8 - 40 - 2);
    grh[6] = 0x1b;
    grh[7] = 9;
    write_number(grh + 8, 8, UINT64_C(0xfe80) << 48);
    write_number(grh + 16, 8, spec->from);
    write_number(grh + 24, 8, UINT64_C(0xfe80) << 48);
    write_number(grh + 32, 8, spec->to);
}

static void write_bth(uint8_t *bth, const struct packet_spec *spec)
{
    write_number(bth, 2, 0x0440);
    write_number(bth + 2, 2, spec->pkey ? spec->pkey : 0xffff);
    bth[4] = spec->fecn ? 0x80 : 0;
    write_number(bth + 5, 3, spec->queue_pair);
    bth[8] = spec->marked ? 0x40 : 0;
    write_number(bth + 9, 3, spec->sequence);
}

struct frame packet_build(struct packet_spec spec)
{
    struct frame frame;

    if (!spec.length)
        spec.length = ONE_BLOCK_BYTES + (spec.global ? 40 : 0);
    frame.length = spec.length;
    for (uint32_t at = 0; at < spec.length; at += 8)
        memcpy(frame.bytes + at, "\1\2\3\4\5\6\7\10", 8);
    frame.bytes[0] = (uint8_t)(spec.lane << 4);
    frame.bytes[1] = (uint8_t)(spec.level << 4 | (spec.raw ? 0 : spec.global ? 3 : 2));
    write_number(frame.bytes + 2, 2, spec.dlid ? spec.dlid : LID_OF(spec.to + 0U));
    write_number(frame.bytes + 4, 2, spec.length / 4);
    write_number(frame.bytes + 6, 2, LID_OF(spec.from));
    if (spec.global)
        write_grh(frame.bytes + 8, &spec);
    if (!spec.raw)
        write_bth(frame.bytes + (spec.global ? 48 : 8), &spec);
    infiniband_seal(frame.bytes, frame.length);
    return frame;
}

static void end_in_crc16(struct frame *frame)
{
    uint16_t crc = bitwise_crc16(frame->bytes, frame->length - 2);

    frame->bytes[frame->length - 2] = (uint8_t)crc;
    frame->bytes[frame->length - 1] = (uint8_t)(crc >> 8);
}

struct frame update_build(struct update update)
{
    struct frame frame;

    frame.length = 6;
    write_number(frame.bytes, 2, update.operand * 4096U + update.fctbs % 4096);
    write_number(frame.bytes + 2, 2, update.lane * 4096U + update.fccl % 4096);
    end_in_crc16(&frame);
    return frame;
}

struct frame sealed_with_byte(struct frame frame, uint32_t offset, uint8_t value)
{
    frame.bytes[offset] = value;
    infiniband_seal(frame.bytes, frame.length);
    return frame;
}

struct frame relayed_with_byte(struct frame frame, uint32_t offset, uint8_t value)
{
    frame.bytes[offset] = value;
    end_in_crc16(&frame);
    return frame;
}

struct update sent_update(const struct sent_frame *sent)
{
    const uint8_t *bytes = sent->bytes;

    REQUIRE(is_update(sent) && bitwise_crc16(bytes, 4) == (bytes[4] | bytes[5] << 8));
    return (struct update){.operand = bytes[0] >> 4,
                           .fctbs = read_number(bytes, 2) % 4096,
                           .lane = bytes[2] >> 4,
                           .fccl = read_number(bytes + 2, 2) % 4096};
}

unsigned sent_lane(const struct sent_frame *sent)
{
    return sent->bytes[is_update(sent) ? 2 : 0] >> 4;
}

bool sent_fecn(const struct sent_frame *sent)
{
    unsigned next_header = sent->bytes[1] & 3;

    return next_header >= 2 && sent->bytes[next_header == 3 ? 52 : 12] & 0x80;
}
