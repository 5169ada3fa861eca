/*
 * Both CRCs in one pass, by carry-less multiplication on x86.
 *
 * The packet is folded into a remainder of 16 bytes that is congruent to it modulo the product of
 * the two polynomials, and so modulo each. The CRCs differ in how they see the headers. That
 * difference is added at the start, as a multiple of the VCRC's polynomial.
 */
#pragma once

#include <immintrin.h>

#include "pipeline/infiniband/crc/constants.h"
#include "pipeline/infiniband/crc/sums.h"

#define NARROW __attribute__((target("sse4.1,pclmul")))

/* Which halves the instruction multiplies. */
#define FIRST_BY_FIRST 0x00
#define FIRST_BY_SECOND 0x10
#define SECOND_BY_SECOND 0x11

NARROW HOT_INLINE __m128i load(const void *from)
{
    return _mm_loadu_si128(from);
}

NARROW HOT_INLINE __m128i multiply(__m128i value, const struct multipliers *by)
{
    return _mm_clmulepi64_si128(value, load(by), FIRST_BY_FIRST) ^
           _mm_clmulepi64_si128(value, load(by), SECOND_BY_SECOND);
}

/* The first 16 bytes, with each CRC's starting value and the ICRC's variant bits. */
NARROW HOT_INLINE __m128i begin(const uint8_t *lrh)
{
    __m128i head = load(lrh);
    __m128i variant = _mm_set_epi64x(LOCAL_VARIANT_BITS_AT_8, LOCAL_VARIANT_BITS_AT_0);
    __m128i start = _mm_cvtsi32_si128(UINT16_MAX);

    if (RARELY(lrh_next_header(lrh) == NEXT_GRH)) {
        uint64_t bth_difference = ~load_raw64(lrh + 48) & GLOBAL_VARIANT_BITS_AT_48;

        variant = _mm_set_epi64x(GLOBAL_VARIANT_BITS_AT_8, GLOBAL_VARIANT_BITS_AT_0);
        start ^= _mm_clmulepi64_si128(_mm_cvtsi64_si128(bth_difference), load(&icrc_only_from_48),
                                      FIRST_BY_FIRST);
    }

    __m128i difference = _mm_andnot_si128(head, variant) ^ _mm_cvtsi32_si128(~UINT16_MAX);

    return head ^ start ^ multiply(difference, &icrc_only);
}
