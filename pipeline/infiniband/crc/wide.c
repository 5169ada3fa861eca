/*
 * The CRCs with VPCLMULQDQ, 64 bytes a step. A multiplication costs the same at any width, so the
 * remainder stays 64 bytes wide from one segment to the next, and is narrowed once.
 */
#include "pipeline/infiniband/crc/sums.h"

#ifdef __x86_64__

#include "pipeline/infiniband/crc/carryless.h"
#include "pipeline/infiniband/crc/wide.h"

#define WIDE __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi,pclmul,vpclmulqdq")))
#define SUM_OF_THREE 0x96 /* as a truth table */

_Static_assert(GLOBAL_VARIANT_BYTES <= WIDE_BYTES, "the first step has all variant bits");

WIDE HOT_INLINE __m512i multiply_add(__m512i value, __m512i by, __m512i addend)
{
    return _mm512_ternarylogic_epi64(_mm512_clmulepi64_epi128(value, by, FIRST_BY_FIRST),
                                     _mm512_clmulepi64_epi128(value, by, SECOND_BY_SECOND), addend,
                                     SUM_OF_THREE);
}

WIDE HOT_INLINE void step_wide(wide_vector *sum, const struct multipliers *by, const void *addend)
{
    *sum = (wide_vector)multiply_add((__m512i)*sum, _mm512_broadcast_i32x4(load(by)),
                                     _mm512_loadu_si512(addend));
}

/* Appends the `count` bytes before `end`, from 1 to 63, and reads no others. */
WIDE HOT_INLINE __m512i append_few(__m512i sum, const uint8_t *end, unsigned count)
{
    const __m512i places = _mm512_set_epi64(
        0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
        0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    __mmask64 last = ~(UINT64_MAX >> count);
    __m512i rotated =
        _mm512_permutexvar_epi8(_mm512_add_epi8(places, _mm512_set1_epi8((char)count)), sum);

    return multiply_add(_mm512_maskz_mov_epi8(last, rotated),
                        _mm512_broadcast_i32x4(load(&by_64_bytes)),
                        _mm512_mask_loadu_epi8(rotated, last, end - WIDE_BYTES));
}

WIDE HOT_INLINE __m512i append(__m512i sum, const uint8_t *bytes, uint32_t length)
{
    wide_vector folded = (wide_vector)sum;

    fold_wide(&folded, bytes, length, step_wide);
    return length % WIDE_BYTES ? append_few((__m512i)folded, bytes + length, length % WIDE_BYTES)
                               : (__m512i)folded;
}

/* The remainder of 16 bytes, twice. */
WIDE HOT_INLINE __m256i narrow(__m512i sum)
{
    const __m512i to_end =
        _mm512_set_epi64(0, 0, by_16_bytes.second, by_16_bytes.first, by_32_bytes.second,
                         by_32_bytes.first, by_48_bytes.second, by_48_bytes.first);
    __m512i four = multiply_add(sum, to_end, _mm512_maskz_mov_epi64(0xc0, sum));
    __m256i two = _mm512_castsi512_si256(four) ^ _mm512_extracti64x4_epi64(four, 1);

    return two ^ _mm256_permute2x128_si256(two, two, 1);
}

/* Barrett's reduction by both divisors, side by side. */
WIDE HOT_INLINE struct crc_sums finish(__m256i remainders)
{
    const __m256i divisors = _mm256_set_epi64x(vcrc_divisor.reciprocal, vcrc_divisor.power,
                                               icrc_divisor.reciprocal, icrc_divisor.power);
    const __m256i polynomials =
        _mm256_set_epi64x(0, vcrc_divisor.polynomial, 0, icrc_divisor.polynomial);
    __m256i dividends = _mm256_clmulepi64_epi128(remainders, divisors, FIRST_BY_FIRST) ^
                        _mm256_srli_si256(remainders, 8);
    __m256i quotients = _mm256_clmulepi64_epi128(dividends, divisors, FIRST_BY_SECOND);
    __m256i rests = dividends ^ _mm256_clmulepi64_epi128(quotients, polynomials, FIRST_BY_FIRST);

    return (struct crc_sums){.icrc = ~(uint32_t)_mm256_extract_epi32(rests, 2),
                             .vcrc = (uint32_t)_mm256_extract_epi32(rests, 6) ^ UINT16_MAX};
}

WIDE struct crc_sums crc_sums_wide(const struct rte_mbuf *segment, uint32_t length)
{
    const uint8_t *bytes = segment_data(segment);
    uint32_t stored = segment->data_len;

    if (stored < WIDE_BYTES || length < WIDE_BYTES)
        return crc_sums_carryless(segment, length);

    __m512i sum = _mm512_inserti32x4(_mm512_loadu_si512(bytes), begin(bytes), 0);

    bytes += WIDE_BYTES;
    stored -= WIDE_BYTES;
    for (length -= WIDE_BYTES; length;) {
        uint32_t step = stored < length ? stored : length;

        sum = append(sum, bytes, step);
        length -= step;
        if (length) {
            segment = segment->next;
            bytes = segment_data(segment);
            stored = segment->data_len;
        }
    }
    return finish(narrow(sum));
}

#endif
