/*
 * The CPU's cycle counter as picoseconds. The main thread calibrates a clock once; after that any
 * thread may read it.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#include <rte_cycles.h>

#include "control/protocol/system_time.h"
#include "pipeline/base/time.h"

/* Leaves room for a counter as slow as 1 MHz. */
#define CLOCK_FRACTION_BITS 44

struct clock {
    uint64_t start_cycles;
    uint64_t ps_per_cycle; /* fixed point */
};

/* One moment on the cycle counter and on the kernel's clock. */
struct clock_mark {
    uint64_t cycles;
    uint64_t ns;
};

struct clock_mark clock_mark_now(void);

/* The clock that starts at `end`, and runs as the counter did between the two marks. */
struct clock clock_between(struct clock_mark start, struct clock_mark end);

/*
 * The clock that starts now, waiting if `start` is too recent to measure from. DPDK's own figure
 * may be rounded to 10 MHz, which would put every port's speed out by up to 0.2%.
 */
struct clock clock_calibrate(struct clock_mark start);

/* Every reading is scaled from the start, so rounding never adds up. */
static inline uint64_t clock_ps_at(const struct clock *clock, uint64_t cycles)
{
    return (uint64_t)((unsigned __int128)(cycles - clock->start_cycles) * clock->ps_per_cycle >>
                      CLOCK_FRACTION_BITS);
}

static inline uint64_t clock_now_ps(const struct clock *clock)
{
    return clock_ps_at(clock, rte_rdtsc());
}
