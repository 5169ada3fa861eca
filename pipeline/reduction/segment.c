#include "pipeline/reduction/segment.h"

#include "pipeline/infiniband/crc.h"
#include "pipeline/packet/roce.h"

/* In the reduction header. */
enum {
    SEQUENCE_AT = 0,
    RECEIVER_AT = 8,
    DATATYPE_AT = 12,
    OP_AT = 13,
};

bool segment_read(const struct packet *packet, struct segment *segment)
{
    const uint8_t *bth = packet_data(packet) + LRH_BYTES, *header = bth + BTH_BYTES;
    uint32_t other_bytes = segment_packet_bytes(0) + (bth[ROCE_PAD_AT] >> ROCE_PAD_SHIFT & 3);
    uint32_t bytes = packet_length(packet);

    if (packet->mbuf.data_len != bytes || bytes < other_bytes ||
        bytes - other_bytes > MAX_SEGMENT_BYTES)
        return false;
    *segment = (struct segment){
        .sequence = load_be64(header + SEQUENCE_AT),
        .shape = {load_be32(header + RECEIVER_AT), (uint16_t)(bytes - other_bytes),
                  header[DATATYPE_AT], header[OP_AT]},
        .tree = load_be32(bth + ROCE_QP_AT) & ROCE_NUMBER_MASK,
        .kind = bth[ROCE_OPCODE_AT],
    };
    return segment->shape.datatype < DATATYPE_COUNT && segment->shape.op < REDUCTION_OP_COUNT &&
           segment->shape.bytes % datatype_bytes(segment->shape.datatype) == 0;
}

void segment_seal(struct packet *packet, const struct segment *segment,
                  const struct segment_route *route)
{
    uint8_t *lrh = packet_data(packet), *bth = lrh + LRH_BYTES, *header = bth + BTH_BYTES;
    uint32_t pad_bytes = -(uint32_t)segment->shape.bytes & 3;

    memset(lrh, 0, SEGMENT_DATA_AT);
    lrh[LRH_LANE_AT] = (uint8_t)(route->lane << 4);
    lrh[LRH_LEVEL_AT] = (uint8_t)(route->level << 4 | NEXT_BTH);
    store_be16(lrh + LRH_DLID_AT, route->dlid);
    store_be16(lrh + LRH_WORDS_AT, (uint16_t)(packet_length(packet) / 4));
    store_be16(lrh + LRH_SLID_AT, route->slid);
    bth[ROCE_OPCODE_AT] = segment->kind;
    bth[ROCE_PAD_AT] = (uint8_t)(pad_bytes << ROCE_PAD_SHIFT);
    store_be16(bth + BTH_PKEY_AT, route->pkey);
    store_be32(bth + ROCE_QP_AT, segment->tree);
    store_be32(bth + ROCE_PSN_AT, segment->sequence & ROCE_NUMBER_MASK);
    store_be32(header + SEQUENCE_AT, (uint32_t)(segment->sequence >> 32));
    store_be32(header + SEQUENCE_AT + 4, (uint32_t)segment->sequence);
    store_be32(header + RECEIVER_AT, segment->shape.receiver);
    header[DATATYPE_AT] = segment->shape.datatype;
    header[OP_AT] = segment->shape.op;
    memset(segment_data(packet) + segment->shape.bytes, 0, pad_bytes);
    infiniband_seal(lrh, packet_length(packet));
}
