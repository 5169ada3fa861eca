/* Each way to add many values gives the histogram that adding them one by one does. */
#include "pipeline/telemetry/tally.h"
#include "test/pipeline/rig/seeds.h"
#include "test/support/unit.h"

/* Often at the edge of a bucket, and now and then of any size. */
static uint64_t random_value(struct random *random, unsigned most_log2)
{
    uint64_t value = random_next(random) >> (64 - random_between(random, 1, most_log2));

    if (one_in(random, 200))
        return ONE_OF(random, 0, 32, 33, UINT64_C(1) << 45, (UINT64_C(1) << 45) + 1, UINT64_MAX);
    if (one_in(random, 4))
        return histogram_bucket_limit(histogram_bucket(value)) + random_below(random, 2);
    return value + 33;
}

static void same_as_one_by_one(struct random *random)
{
    struct histogram expected = {0}, portable = {0}, chosen = {0};
    unsigned most_log2 = random_between(random, 8, 46);

    for (unsigned round = 0; round < 200; round++) {
        uint64_t values[TALLY_MOST_VALUES];
        unsigned count = random_between(random, 0, TALLY_MOST_VALUES);

        for (unsigned i = 0; i < count; i++) {
            values[i] = random_value(random, most_log2);
            histogram_add(&expected, values[i]);
        }
        tally_portable(&portable, values, count);
        tally(&chosen, values, count);
        REQUIRE(portable.max == expected.max && portable.sum == expected.sum);
        REQUIRE(chosen.max == expected.max && chosen.sum == expected.sum);
    }
    CHECK(memcmp(portable.buckets, expected.buckets, sizeof(expected.buckets)) == 0);
    CHECK(memcmp(chosen.buckets, expected.buckets, sizeof(expected.buckets)) == 0);
}

TEST(values_added_together_count_as_they_would_one_by_one)
{
    for_each_seed(100, same_as_one_by_one);
}
