#include "dataplane/clock.h"

#define MARK_TRIES 16
#define CALIBRATION_NS 50000000 /* marks are good to about 50 ns, so this gives 1 ppm */

/* The quickest of several tries is the one that nothing interrupted. */
struct clock_mark clock_mark_now(void)
{
    struct clock_mark best = {0};
    uint64_t best_cycles = UINT64_MAX;

    for (unsigned try = 0; try < MARK_TRIES; try++) {
        uint64_t before = rte_rdtsc_precise();
        uint64_t ns = system_time_ns(CLOCK_MONOTONIC_RAW);
        uint64_t cycles = rte_rdtsc_precise() - before;

        if (cycles < best_cycles) {
            best_cycles = cycles;
            best = (struct clock_mark){.cycles = before + cycles / 2, .ns = ns};
        }
    }
    return best;
}

struct clock clock_between(struct clock_mark start, struct clock_mark end)
{
    unsigned __int128 ps = (unsigned __int128)(end.ns - start.ns) * PS_PER_NS;

    return (struct clock){
        .start_cycles = end.cycles,
        .ps_per_cycle = (uint64_t)((ps << CLOCK_FRACTION_BITS) / (end.cycles - start.cycles)),
    };
}

struct clock clock_calibrate(struct clock_mark start)
{
    while (system_time_ns(CLOCK_MONOTONIC_RAW) - start.ns < CALIBRATION_NS)
        nanosleep(&(struct timespec){.tv_nsec = CALIBRATION_NS / 10}, NULL);
    return clock_between(start, clock_mark_now());
}
