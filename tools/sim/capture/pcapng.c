#include "tools/sim/capture/pcapng.h"

#include "pipeline/base/bits.h"

#define TYPE_AT 0
#define LENGTH_AT 4
#define BYTE_ORDER_AT 8
#define BYTE_ORDER_MAGIC 0x1a2b3c4d
#define TYPE_INTERFACE 1
#define SNAP_LENGTH_END 16 /* it follows the head */

static uint32_t field_at(const struct pcapng_place *place, unsigned at)
{
    return place->is_big_endian ? load_be32(place->head + at)
                                : le32toh(load_raw32(place->head + at));
}

void pcapng_lift_snap_lengths(struct pcapng_place *place, uint8_t *bytes, size_t count)
{
    for (size_t at = 0; at < count;) {
        if (place->offset < sizeof(place->head)) {
            place->head[place->offset++] = bytes[at++];
            continue;
        }
        if (field_at(place, TYPE_AT) == PCAPNG_MAGIC)
            place->is_big_endian = load_be32(place->head + BYTE_ORDER_AT) == BYTE_ORDER_MAGIC;

        uint32_t block_bytes = field_at(place, LENGTH_AT);

        if (place->offset >= block_bytes) {
            place->offset = 0;
        } else if (field_at(place, TYPE_AT) == TYPE_INTERFACE && place->offset < SNAP_LENGTH_END) {
            bytes[at++] = 0;
            place->offset++;
        } else {
            size_t step =
                block_bytes - place->offset < count - at ? block_bytes - place->offset : count - at;

            at += step;
            place->offset += step;
        }
    }
}
