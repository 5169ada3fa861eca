#include "pipeline/telemetry/tally.h"

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#else
#define WIDE
#endif

#define MANTISSA_BITS 52
#define EXPONENT_BIAS UINT64_C(1023)

typedef uint64_t words_t __attribute__((vector_size(TALLY_LANES * sizeof(uint64_t))));
typedef double doubles_t __attribute__((vector_size(sizeof(words_t))));

void tally_portable(struct histogram *histogram, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        histogram_add(histogram, values[i]);
}

/* As histogram_bucket, for values within the buckets. AVX2 converts one by adding it to 2^52. */
WIDE HOT_INLINE words_t buckets_of(words_t values)
{
    const uint64_t two_to_the_52 = (EXPONENT_BIAS + MANTISSA_BITS) << MANTISSA_BITS;
    doubles_t below = (doubles_t)(values + (two_to_the_52 - 1)) - 0x1p52;

    return ((words_t)below >> (MANTISSA_BITS - HISTOGRAM_STEP_BITS)) -
           ((EXPONENT_BIAS + HISTOGRAM_FLOOR_LOG2) << HISTOGRAM_STEP_BITS);
}

/* A value outside the buckets, or a new maximum, is rare enough to send them all the other way. */
WIDE void tally_wide(struct histogram *histogram, const uint64_t *values, size_t count)
{
    const uint64_t least = (UINT64_C(1) << HISTOGRAM_FLOOR_LOG2) + 1;
    const uint64_t ceiling = UINT64_C(1) << HISTOGRAM_CEILING_LOG2;
    uint64_t most = histogram->max < ceiling ? histogram->max : ceiling;
    size_t steps = count / TALLY_LANES;
    words_t buckets[TALLY_MOST_VALUES / TALLY_LANES], sums = {0}, signs = {0};

    for (size_t step = 0; step < steps; step++) {
        words_t next;

        memcpy(&next, values + step * TALLY_LANES, sizeof(next));
        signs |= (next - least) | (most - next);
        sums += next;
        buckets[step] = buckets_of(next);
    }
    if (RARELY((signs[0] | signs[1] | signs[2] | signs[3]) >> 63))
        steps = 0;
    else
        histogram->sum += sums[0] + sums[1] + sums[2] + sums[3];
    for (size_t step = 0; step < steps; step++)
        for (size_t lane = 0; lane < TALLY_LANES; lane++)
            histogram->buckets[buckets[step][lane]]++;
    for (size_t i = steps * TALLY_LANES; i < count; i++)
        histogram_add(histogram, values[i]);
}
