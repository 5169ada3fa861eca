/* The CRCs with PCLMULQDQ, 16 bytes a step. */
#include "pipeline/infiniband/crc/sums.h"

#ifdef __x86_64__

#include "pipeline/infiniband/crc/carryless.h"

#define STEP_BYTES 16

NARROW HOT_INLINE __m128i join_four(__m128i a, __m128i b, __m128i c, __m128i d)
{
    return multiply(a, &by_48_bytes) ^ multiply(b, &by_32_bytes) ^ multiply(c, &by_16_bytes) ^ d;
}

/* Appends the last `count` bytes of `last`, from 1 to 15. */
NARROW HOT_INLINE __m128i append_few(__m128i remainder, __m128i last, size_t count)
{
    /* A shuffle's index with its top bit set gives zero. */
    static const uint8_t indexes[2 * STEP_BYTES] = {0x80, 0x81, 0x82, 0x83, 0x84, 0x85, 0x86, 0x87,
                                                    0x88, 0x89, 0x8a, 0x8b, 0x8c, 0x8d, 0x8e, 0x8f,
                                                    0,    1,    2,    3,    4,    5,    6,    7,
                                                    8,    9,    10,   11,   12,   13,   14,   15};
    __m128i shuffle = load(indexes + count);
    __m128i pushed_out = _mm_shuffle_epi8(remainder, shuffle);
    __m128i kept = _mm_shuffle_epi8(remainder, shuffle ^ _mm_set1_epi8(INT8_MIN));

    return multiply(pushed_out, &by_16_bytes) ^ _mm_blendv_epi8(last, kept, shuffle);
}

/* Appends the bytes up to `end`. It may read any of the 16 before `end`. */
NARROW HOT_INLINE __m128i append(__m128i remainder, const uint8_t *bytes, const uint8_t *end)
{
    if (end - bytes >= 3 * STEP_BYTES) {
        /* Four chains, so that none waits for its own multiplications. */
        __m128i a = remainder, b = load(bytes), c = load(bytes + 16), d = load(bytes + 32);

        for (bytes += 3 * STEP_BYTES; end - bytes >= 4 * STEP_BYTES; bytes += 4 * STEP_BYTES) {
            a = multiply(a, &by_64_bytes) ^ load(bytes);
            b = multiply(b, &by_64_bytes) ^ load(bytes + 16);
            c = multiply(c, &by_64_bytes) ^ load(bytes + 32);
            d = multiply(d, &by_64_bytes) ^ load(bytes + 48);
        }
        remainder = join_four(a, b, c, d);
    }
    for (; end - bytes >= STEP_BYTES; bytes += STEP_BYTES)
        remainder = multiply(remainder, &by_16_bytes) ^ load(bytes);
    if (bytes == end)
        return remainder;
    return append_few(remainder, load(end - STEP_BYTES), (size_t)(end - bytes));
}

HOT_INLINE uint32_t bytes_to_begin(const uint8_t *lrh)
{
    return RARELY(lrh_next_header(lrh) == NEXT_GRH) ? GLOBAL_VARIANT_BYTES : LOCAL_VARIANT_BYTES;
}

/* The remainder times x^32, modulo the divisor. */
NARROW HOT_INLINE uint32_t reduce(__m128i remainder, const struct divisor *divisor)
{
    __m128i dividend = _mm_clmulepi64_si128(remainder, load(divisor), FIRST_BY_FIRST) ^
                       _mm_srli_si128(remainder, 8);
    __m128i quotient = _mm_clmulepi64_si128(dividend, load(divisor), FIRST_BY_SECOND);
    __m128i product =
        _mm_clmulepi64_si128(quotient, _mm_cvtsi64_si128(divisor->polynomial), FIRST_BY_FIRST);

    return (uint32_t)_mm_extract_epi32(dividend ^ product, 2);
}

NARROW HOT_INLINE struct crc_sums finish(__m128i remainder)
{
    return (struct crc_sums){.icrc = ~reduce(remainder, &icrc_divisor),
                             .vcrc = reduce(remainder, &vcrc_divisor) ^ UINT16_MAX};
}

NARROW HOT_INLINE __m128i append_segment(__m128i remainder, const uint8_t *bytes, uint32_t length)
{
    const uint8_t *end = bytes + length;

    if (RARELY(length < STEP_BYTES)) {
        uint8_t last[STEP_BYTES] = {0};

        memcpy(last + STEP_BYTES - length, bytes, length);
        return length ? append_few(remainder, load(last), length) : remainder;
    }
    return append(remainder, bytes, end);
}

NARROW NOT_INLINE struct crc_sums sum_chain(const struct rte_mbuf *segment, uint32_t length)
{
    const uint8_t *lrh = segment_data(segment);
    uint32_t step = segment->data_len < length ? segment->data_len : length;

    if (step < bytes_to_begin(lrh))
        return crc_sums_portable(segment, length);

    __m128i remainder = begin(lrh);

    for (uint32_t skipped = STEP_BYTES;; skipped = 0) {
        remainder = append_segment(remainder, segment_data(segment) + skipped, step - skipped);
        length -= step;
        if (!length)
            return finish(remainder);
        segment = segment->next;
        step = segment->data_len < length ? segment->data_len : length;
    }
}

NARROW struct crc_sums crc_sums_carryless(const struct rte_mbuf *first, uint32_t length)
{
    const uint8_t *lrh = segment_data(first);

    if (length > first->data_len || length < bytes_to_begin(lrh))
        return sum_chain(first, length);
    return finish(append(begin(lrh), lrh + STEP_BYTES, lrh + length));
}

#endif
