/* The Internet checksum. Sums are of words in memory order, which RFC 1071 shows to be as good. */
#pragma once

#include "pipeline/base/bits.h"
#include "pipeline/packet/packet.h"

#define CHECKSUM_HOLDS 0xffff /* what a header folds to with a right checksum in it */

static inline uint16_t checksum_fold(uint64_t sum)
{
    uint32_t half = (uint32_t)((sum + (sum << 32 | sum >> 32)) >> 32);

    return (uint16_t)((half + (half << 16 | half >> 16)) >> 16);
}

/* Whether a sum that is not 0 folds to CHECKSUM_HOLDS. This takes only a multiplication. */
static inline bool checksum_holds(uint64_t sum)
{
    return sum % CHECKSUM_HOLDS == 0;
}

uint64_t checksum_add(uint64_t sum, const uint8_t *data, uint32_t bytes);

/* Follows the packet's segments. */
uint64_t checksum_add_packet(uint64_t sum, const struct packet *packet, uint32_t offset,
                             uint32_t bytes);

uint64_t checksum_ipv6_pseudo_header(const uint8_t *ip, uint8_t protocol, uint32_t payload_bytes);

/* `sum` must have been taken with the field at zero. */
static inline void checksum_store(uint8_t *field, uint64_t sum)
{
    uint16_t checksum = (uint16_t)~checksum_fold(sum);

    memcpy(field, &checksum, sizeof(checksum));
}

/* Mends a checksum after one 16-bit word has changed (RFC 1624, equation 3). */
static inline void checksum_replace(uint8_t *field, uint16_t old_word, uint16_t new_word)
{
    uint32_t sum = (uint32_t)(uint16_t)~load_be16(field) + (uint16_t)~old_word + new_word;

    store_be16(field, (uint16_t) ~((sum + (sum << 16 | sum >> 16)) >> 16));
}

/* What checksum_replace does for a word whose high byte has fallen by one, as a TTL does. */
static inline void checksum_count_down(uint8_t *field)
{
    uint16_t checksum;

    memcpy(&checksum, field, sizeof(checksum));

    uint32_t sum = (uint32_t)checksum + htobe16(0x100);

    checksum = (uint16_t)(sum + (sum >= UINT16_MAX));
    memcpy(field, &checksum, sizeof(checksum));
}
