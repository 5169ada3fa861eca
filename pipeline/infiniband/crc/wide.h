/*
 * The main loop of carryless.c at 64 bytes a step. Its one instruction that few processors have is
 * a parameter, so that a test can run the rest on any.
 */
#pragma once

#include "pipeline/base/bits.h"
#include "pipeline/infiniband/crc/constants.h"

#define WIDE_BYTES 64
#define MIN_WIDE_RUN_BYTES (4 * WIDE_BYTES)

/* Four remainders of 16 bytes, side by side. */
typedef uint64_t wide_vector __attribute__((vector_size(WIDE_BYTES)));

/* Multiplies each of the four, and adds the 64 bytes at `addend`. */
typedef void wide_step(wide_vector *sum, const struct multipliers *by, const void *addend);

/*
 * Folds whole steps of a run of at least MIN_WIDE_RUN_BYTES into 64 bytes that are congruent to
 * them, with `sum` added to the first.
 */
HOT_INLINE void fold_wide(wide_vector *sum, const uint8_t *bytes, uint32_t length, wide_step *step)
{
    wide_vector a, b, c, d;
    uint32_t at = MIN_WIDE_RUN_BYTES;

    memcpy(&a, bytes, WIDE_BYTES);
    memcpy(&b, bytes + WIDE_BYTES, WIDE_BYTES);
    memcpy(&c, bytes + 2 * WIDE_BYTES, WIDE_BYTES);
    memcpy(&d, bytes + 3 * WIDE_BYTES, WIDE_BYTES);
    a ^= *sum;
    for (; length - at >= 4 * WIDE_BYTES; at += 4 * WIDE_BYTES) {
        step(&a, &by_256_bytes, bytes + at);
        step(&b, &by_256_bytes, bytes + at + WIDE_BYTES);
        step(&c, &by_256_bytes, bytes + at + 2 * WIDE_BYTES);
        step(&d, &by_256_bytes, bytes + at + 3 * WIDE_BYTES);
    }
    step(&c, &by_64_bytes, &d);
    step(&b, &by_128_bytes, &c);
    step(&a, &by_192_bytes, &b);
    for (; length - at >= WIDE_BYTES; at += WIDE_BYTES)
        step(&a, &by_64_bytes, bytes + at);
    *sum = a;
}
