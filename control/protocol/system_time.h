/* The kernel's clocks, for the processes. The pipeline reads none, and is told the time. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t system_time_ns(clockid_t which)
{
    struct timespec now = {0};

    (void)clock_gettime(which, &now); /* it fails only for a clock that does not exist */
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t monotonic_ns(void)
{
    return system_time_ns(CLOCK_MONOTONIC);
}

static inline uint64_t monotonic_us(void)
{
    return monotonic_ns() / 1000;
}

static inline uint64_t monotonic_ms(void)
{
    return monotonic_us() / 1000;
}
