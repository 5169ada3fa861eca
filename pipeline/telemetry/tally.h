/* Adds many values to a histogram at once. */
#pragma once

#include <stdbool.h>

#include "pipeline/telemetry/histogram.h"

#define TALLY_MOST_VALUES 32
#define TALLY_LANES 4

/* These two give the same result. The second needs AVX2. */
void tally_portable(struct histogram *histogram, const uint64_t *values, size_t count);
void tally_wide(struct histogram *histogram, const uint64_t *values, size_t count);

static inline bool tally_has_wide(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2");
#else
    return false;
#endif
}

HOT_INLINE void tally(struct histogram *histogram, const uint64_t *values, size_t count)
{
    if (count == 1)
        histogram_add(histogram, values[0]);
    else if (count >= TALLY_LANES && tally_has_wide())
        tally_wide(histogram, values, count);
    else
        tally_portable(histogram, values, count);
}
