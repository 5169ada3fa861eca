/* Real time, which a fabric that is held open keeps between its runs. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MS 1000000

static inline uint64_t monotonic_ns(void)
{
    struct timespec now = {0};

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}
