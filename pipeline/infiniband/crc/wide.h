/*
 * The main loop of wide.c. Its one instruction that few processors have is
 * a parameter, so that a test can run the rest on any.
 */
#pragma once

#include "pipeline/base/bits.h"
#include "pipeline/infiniband/crc/constants.h"

#define WIDE_BYTES 64

/* Four remainders of 16 bytes, side by side. */
typedef uint64_t wide_vector __attribute__((vector_size(WIDE_BYTES)));

/* Multiplies each of the four, and adds the 64 bytes at `addend`. */
typedef void wide_step(wide_vector *sum, const struct multipliers *by, const void *addend);

/* Appends all but the last length % WIDE_BYTES to the 64 bytes that stand for what came before. */
HOT_INLINE void fold_wide(wide_vector *sum, const uint8_t *bytes, uint32_t length, wide_step *step)
{
    const uint8_t *end = bytes + length;

    if (length >= 3 * WIDE_BYTES) {
        /* Four chains, so that none waits for its own multiplications. */
        wide_vector b, c, d;

        memcpy(&b, bytes, WIDE_BYTES);
        memcpy(&c, bytes + WIDE_BYTES, WIDE_BYTES);
        memcpy(&d, bytes + 2 * WIDE_BYTES, WIDE_BYTES);
        for (bytes += 3 * WIDE_BYTES; end - bytes >= 4 * WIDE_BYTES; bytes += 4 * WIDE_BYTES) {
            step(sum, &by_256_bytes, bytes);
            step(&b, &by_256_bytes, bytes + WIDE_BYTES);
            step(&c, &by_256_bytes, bytes + 2 * WIDE_BYTES);
            step(&d, &by_256_bytes, bytes + 3 * WIDE_BYTES);
        }
        step(&c, &by_64_bytes, &d);
        step(&b, &by_128_bytes, &c);
        step(sum, &by_192_bytes, &b);
    }
    for (; end - bytes >= WIDE_BYTES; bytes += WIDE_BYTES)
        step(sum, &by_64_bytes, bytes);
}
