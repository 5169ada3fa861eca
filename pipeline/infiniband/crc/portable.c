/* The CRCs from tables, a byte at a time, for any processor. */
#include "pipeline/infiniband/crc/sums.h"

/* A CRC is linear, so a byte's entry is the sum of the entries of its bits. */
#define ENTRY(byte, b0, b1, b2, b3, b4, b5, b6, b7)                                   \
    (((byte) >> 0 & 1) * (b0) ^ ((byte) >> 1 & 1) * (b1) ^ ((byte) >> 2 & 1) * (b2) ^ \
     ((byte) >> 3 & 1) * (b3) ^ ((byte) >> 4 & 1) * (b4) ^ ((byte) >> 5 & 1) * (b5) ^ \
     ((byte) >> 6 & 1) * (b6) ^ ((byte) >> 7 & 1) * (b7))

/* The last is the reflected polynomial, and each other is the next one after one more shift. */
#define ICRC_ENTRY(byte)                                                                      \
    ENTRY(byte, 0x77073096U, 0xee0e612cU, 0x076dc419U, 0x0edb8832U, 0x1db71064U, 0x3b6e20c8U, \
          0x76dc4190U, 0xedb88320U)
#define VCRC_ENTRY(byte) ENTRY(byte, 0x1ba1, 0x3742, 0x6e84, 0xdd08, 0x1a01, 0x3402, 0x6804, 0xd008)

#define FOUR(entry, at) entry(at), entry((at) + 1), entry((at) + 2), entry((at) + 3)
#define SIXTEEN(entry, at) \
    FOUR(entry, at), FOUR(entry, (at) + 4), FOUR(entry, (at) + 8), FOUR(entry, (at) + 12)
#define QUARTER(entry, at)                                                    \
    SIXTEEN(entry, at), SIXTEEN(entry, (at) + 16), SIXTEEN(entry, (at) + 32), \
        SIXTEEN(entry, (at) + 48)
#define TABLE(entry) QUARTER(entry, 0), QUARTER(entry, 64), QUARTER(entry, 128), QUARTER(entry, 192)

static const uint32_t icrc_table[256] = {TABLE(ICRC_ENTRY)};
static const uint16_t vcrc_table[256] = {TABLE(VCRC_ENTRY)};

static uint32_t icrc_step(uint32_t remainder, uint8_t byte)
{
    return remainder >> 8 ^ icrc_table[(uint8_t)remainder ^ byte];
}

static uint16_t vcrc_step(uint16_t remainder, uint8_t byte)
{
    return remainder >> 8 ^ vcrc_table[(uint8_t)remainder ^ byte];
}

uint16_t crc16_continue(uint16_t crc, const uint8_t *bytes, uint32_t length)
{
    uint16_t remainder = (uint16_t)~crc;

    for (uint32_t i = 0; i < length; i++)
        remainder = vcrc_step(remainder, bytes[i]);
    return (uint16_t)~remainder;
}

struct crc_sums crc_sums_portable(const struct rte_mbuf *first, uint32_t length)
{
    static const uint64_t local[GLOBAL_VARIANT_BYTES / 8] = {LOCAL_VARIANT_BITS_AT_0,
                                                             LOCAL_VARIANT_BITS_AT_8};
    static const uint64_t global[GLOBAL_VARIANT_BYTES / 8] = {
        GLOBAL_VARIANT_BITS_AT_0, GLOBAL_VARIANT_BITS_AT_8, [48 / 8] = GLOBAL_VARIANT_BITS_AT_48};
    const uint64_t *variant = lrh_next_header(segment_data(first)) == NEXT_GRH ? global : local;
    uint32_t icrc = UINT32_MAX;
    uint16_t vcrc = UINT16_MAX;
    uint32_t at = 0;

    for (const struct rte_mbuf *segment = first; at < length; segment = segment->next) {
        const uint8_t *bytes = segment_data(segment);
        uint32_t end = segment->data_len < length - at ? at + segment->data_len : length;

        for (; at < end; at++, bytes++) {
            uint8_t ones = at < GLOBAL_VARIANT_BYTES ? (uint8_t)(variant[at / 8] >> at % 8 * 8) : 0;

            icrc = icrc_step(icrc, *bytes | ones);
            vcrc = vcrc_step(vcrc, *bytes);
        }
    }
    return (struct crc_sums){.icrc = ~icrc, .vcrc = (uint16_t)~vcrc};
}
