/* Captures may be decades apart, which is more than the pipeline's 64 bits of time can span. */
#pragma once

#include "pipeline/base/time.h"

/* Picoseconds since 1970. */
typedef unsigned __int128 moment_t;

#define MOMENT_NEVER (~(moment_t)0)

static inline moment_t moment_of_ns(uint64_t time_ns)
{
    return (moment_t)time_ns * PS_PER_NS;
}

static inline moment_t moment_earlier(moment_t a, moment_t b)
{
    return a < b ? a : b;
}

static inline moment_t moment_later(moment_t a, moment_t b)
{
    return a < b ? b : a;
}
