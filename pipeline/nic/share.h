/* A controller's rates as shares of the line rate, so that they follow a change of speed. */
#pragma once

#include <stdint.h>

#define SHARE_PPM_SHIFT 20
#define WHOLE_SHARE (UINT64_C(1000000) << SHARE_PPM_SHIFT)

static inline uint64_t share_of_ppm(uint32_t ppm)
{
    return (uint64_t)ppm << SHARE_PPM_SHIFT;
}

/* Never 0. */
static inline uint64_t share_rate_bps(uint64_t share, uint64_t line_bps)
{
    uint64_t rate_bps =
        (uint64_t)((unsigned __int128)line_bps * share >> SHARE_PPM_SHIFT) / 1000000;

    return rate_bps ? rate_bps : 1;
}
