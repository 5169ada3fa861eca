#include "tools/sim/capture/track.h"

#include "test/support/unit.h"

TEST(a_billion_loops_at_an_odd_speed_do_not_drift)
{
    /* Four frames over 10 ns repeat every 13 1/3 ns, and a third of the speed makes that 40. */
    const struct retiming timing = {.start_ns = 5,
                                    .period_ns = 10,
                                    .spare_ns = 10,
                                    .spare_divisor = 3,
                                    .speed_numerator = 1,
                                    .speed_denominator = 3};
    uint64_t time_ns;

    for (uint64_t loop = 1; loop <= 1000000000; loop *= 10) {
        REQUIRE(retiming_time(&timing, loop, 7, &time_ns));
        CHECK_EQUAL(time_ns, 5 + 40 * loop + 21);
    }
}

TEST(a_time_past_pcaps_last_is_refused_and_does_not_wrap)
{
    struct retiming timing = {.speed_numerator = 1, .speed_denominator = 1};
    uint64_t end_ns = (CAPTURE_MAX_SECONDS + UINT64_C(1)) * NS_PER_S;
    uint64_t time_ns;

    CHECK(retiming_time(&timing, 0, end_ns - 1, &time_ns));
    CHECK(!retiming_time(&timing, 0, end_ns, &time_ns));
    timing.period_ns = UINT64_C(1) << 60;
    timing.speed_denominator = UINT64_C(1) << 39;
    CHECK(!retiming_time(&timing, 1 << 29, 0, &time_ns));
}
