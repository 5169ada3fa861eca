#include "pipeline/infiniband/crc.h"

#include "pipeline/infiniband/crc/sums.h"

/* The CRC-32 of any bytes that end in their own. */
#define ICRC_RESIDUE 0x2144df1c

/* What GLOBAL_VARIANT_BYTES of ones leave in its register. */
#define REMAINDER_OF_ONES 0x27445404

HOT_INLINE struct crc_sums sum(const struct rte_mbuf *first, uint32_t length)
{
#ifdef __x86_64__
    if (processor_has_wide())
        return crc_sums_wide(first, length);
    if (USUALLY(processor_has_carryless()))
        return crc_sums_carryless(first, length);
#endif
    return crc_sums_portable(first, length);
}

uint16_t crc16_of(const uint8_t *bytes, uint32_t length)
{
    return crc16_continue(0, bytes, length);
}

/*
 * The sums mask a packet's first bytes, so they are given ones there. The remainder of those then
 * clears the register, as the first four of the eight ones would have.
 */
uint32_t crc32_behind_ones(const uint8_t *bytes, uint16_t length)
{
    uint8_t lead[GLOBAL_VARIANT_BYTES + LRH_BYTES];
    uint32_t remainder = htole32(REMAINDER_OF_ONES);
    struct rte_mbuf rest = {.buf_addr = (void *)bytes, .data_len = length};
    const struct rte_mbuf first = {.buf_addr = lead, .data_len = sizeof(lead), .next = &rest};

    memset(lead, UINT8_MAX, sizeof(lead));
    memcpy(lead + GLOBAL_VARIANT_BYTES, &remainder, sizeof(remainder));
    return sum(&first, (uint32_t)sizeof(lead) + length).icrc;
}

/* Returns whether its two bytes are there. */
HOT_INLINE bool find_vcrc(const struct packet *packet, uint8_t **low, uint8_t **high)
{
    const struct rte_mbuf *segment = &packet->mbuf;
    uint32_t high_at = packet_length(packet) - 1;
    uint8_t *last_passed = segment_data(segment);

    for (; RARELY(high_at >= segment->data_len); segment = segment->next) {
        high_at -= segment->data_len;
        if (!segment->next)
            return false;
        if (segment->data_len)
            last_passed = segment_data(segment) + segment->data_len - 1;
    }
    *high = segment_data(segment) + high_at;
    *low = USUALLY(high_at) ? *high - 1 : last_passed;
    return true;
}

unsigned packet_crc_faults(const struct packet *packet)
{
    uint8_t *low, *high;

    if (!find_vcrc(packet, &low, &high))
        return 0;

    uint32_t vcrc = (uint32_t)*high << 8 | *low;
    struct crc_sums sums = sum(&packet->mbuf, packet_length(packet) - VCRC_BYTES);
    unsigned faults = sums.vcrc == vcrc ? 0 : WRONG_VCRC;

    if (RARELY(sums.icrc != ICRC_RESIDUE) && lrh_bth_offset(packet_data(packet)))
        faults |= WRONG_ICRC;
    return faults;
}

void packet_renew_vcrc(struct packet *packet)
{
    uint8_t *low, *high;

    if (!find_vcrc(packet, &low, &high))
        return;

    uint32_t vcrc = sum(&packet->mbuf, packet_length(packet) - VCRC_BYTES).vcrc;

    *low = (uint8_t)vcrc;
    *high = (uint8_t)(vcrc >> 8);
}

void infiniband_seal(uint8_t *packet, uint32_t length)
{
    uint32_t icrc_bytes = lrh_bth_offset(packet) ? ICRC_BYTES : 0;
    uint32_t icrc_at = length - VCRC_BYTES - icrc_bytes;
    const struct rte_mbuf whole = {.buf_addr = packet, .data_len = (uint16_t)length};
    struct crc_sums sums = sum(&whole, icrc_at);
    uint32_t icrc = htole32(sums.icrc);

    memcpy(packet + icrc_at, &icrc, icrc_bytes);

    uint16_t vcrc = htole16(crc16_continue((uint16_t)sums.vcrc, packet + icrc_at, icrc_bytes));

    memcpy(packet + length - VCRC_BYTES, &vcrc, VCRC_BYTES);
}
