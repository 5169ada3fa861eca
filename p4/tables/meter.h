/* RFC 2698's two rate, three colour marker, exact to the picosecond. Its caller does the locking.
 */
#pragma once

#include "p4/tables/inspect.h"
#include "pipeline/base/time.h"

/* Zeros are a meter with full buckets. */
struct p4_meter {
    /* What each bucket lacks, in bytes times PS_PER_S. */
    unsigned __int128 committed_lack, peak_lack;
    uint64_t filled_ps;
    uint64_t packets[3], bytes[3];
};

/*
 * Workers' packets come a little out of order. A step back of more than this is a step forward of
 * over half the clock's range.
 */
#define P4_MOST_DISORDER_PS PS_PER_DAY

static inline uint64_t p4_elapsed_ps(uint64_t then_ps, uint64_t now_ps)
{
    return then_ps - now_ps <= P4_MOST_DISORDER_PS ? 0 : now_ps - then_ps;
}

/* With NULL for `rates`, every packet is green. */
enum p4_color p4_meter_mark(struct p4_meter *meter, const struct p4_meter_rates *rates,
                            uint32_t bytes, enum p4_color color, uint64_t now_ps);
