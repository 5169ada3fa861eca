#include "tools/sim/infiniband/timeline.h"

#include "pipeline/base/random.h"
#include "test/support/unit.h"

TEST(a_timeline_keeps_its_order_as_it_wraps_and_grows)
{
    struct timeline timeline = {0};
    struct random random = random_make(1, 0);
    uint32_t added = 0;
    uint32_t taken = 0;

    for (unsigned round = 0; round < 5000 || taken < added; round++) {
        REQUIRE(timeline_next(&timeline) == (taken < added ? taken : MOMENT_NEVER));
        if (round < 5000 && random_below(&random, 100) < 55) {
            REQUIRE(
                timeline_add(&timeline, &(struct happening){.when = added, .packet_bytes = added}));
            added++;
        } else if (taken < added) {
            REQUIRE(timeline_take(&timeline).packet_bytes == taken++);
        }
    }
    CHECK(timeline.capacity >= 256 && timeline.capacity < added);
    timeline_free(&timeline);
}
