#include "pipeline/telemetry/histogram.h"

#include "pipeline/base/random.h"

#define STEPS (1U << HISTOGRAM_STEP_BITS)

uint64_t histogram_bucket_limit(unsigned bucket)
{
    return (uint64_t)(STEPS + bucket % STEPS + 1)
           << (bucket / STEPS + HISTOGRAM_FLOOR_LOG2 - HISTOGRAM_STEP_BITS);
}

uint64_t histogram_count(const struct histogram *histogram)
{
    uint64_t count = 0;

    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        count += histogram->buckets[bucket];
    return count;
}

uint64_t histogram_quantile(const struct histogram *histogram, uint32_t ppm)
{
    uint64_t rank =
        (uint64_t)(((unsigned __int128)histogram_count(histogram) * ppm + PPM_CERTAIN - 1) /
                   PPM_CERTAIN);
    uint64_t count = 0;

    for (unsigned bucket = 0; bucket + 1 < HISTOGRAM_BUCKETS; bucket++) {
        uint64_t limit = histogram_bucket_limit(bucket);

        count += histogram->buckets[bucket];
        if (count && count >= rank)
            return limit < histogram->max ? limit : histogram->max;
    }
    return histogram->max;
}

void histogram_merge(struct histogram *sum, const struct histogram *more)
{
    sum->max = more->max > sum->max ? more->max : sum->max;
    sum->sum += more->sum;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        sum->buckets[bucket] += more->buckets[bucket];
}
