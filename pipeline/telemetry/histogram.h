/*
 * Counts whole numbers in buckets that each span 1/32 of a doubling, so a quantile is at most 3.2%
 * too high and never too low. All zeros is an empty one.
 */
#pragma once

#include "pipeline/base/bits.h"

#define HISTOGRAM_STEP_BITS 5

/* Buckets start here, in a histogram's own unit. What is lower shares the first. */
#define HISTOGRAM_FLOOR_LOG2 5
#define HISTOGRAM_CEILING_LOG2 45
#define HISTOGRAM_BUCKETS ((HISTOGRAM_CEILING_LOG2 - HISTOGRAM_FLOOR_LOG2) << HISTOGRAM_STEP_BITS)

struct histogram {
    uint64_t max;
    unsigned __int128 sum;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

/* A bucket holds the values above the last one's limit, up to and with its own. */
HOT_INLINE unsigned histogram_bucket(uint64_t value)
{
    enum {
        MANTISSA_BITS = 52,
        EXPONENT_BIAS = 1023
    };
    /* A double's exponent and the top of its mantissa are the bucket's number. */
    double below = (double)(int64_t)(value - 1);
    uint64_t bucket = (load_raw64(&below) >> (MANTISSA_BITS - HISTOGRAM_STEP_BITS)) -
                      ((EXPONENT_BIAS + HISTOGRAM_FLOOR_LOG2) << HISTOGRAM_STEP_BITS);

    if (RARELY(bucket >= HISTOGRAM_BUCKETS))
        return value >> HISTOGRAM_CEILING_LOG2 ? HISTOGRAM_BUCKETS - 1 : 0;
    return (unsigned)bucket;
}

HOT_INLINE void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->buckets[histogram_bucket(value)]++;
    histogram->sum += value;
    if (RARELY(value > histogram->max))
        histogram->max = value;
}

/* The last bucket also holds whatever is above its limit. Every power of two is some limit. */
uint64_t histogram_bucket_limit(unsigned bucket);

uint64_t histogram_count(const struct histogram *histogram);

/* A value that at least so many millionths of those counted do not pass; 0 if there are none. */
uint64_t histogram_quantile(const struct histogram *histogram, uint32_t ppm);

void histogram_merge(struct histogram *sum, const struct histogram *more);
