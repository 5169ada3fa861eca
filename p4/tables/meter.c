#include "p4/tables/meter.h"

typedef unsigned __int128 amount;

/* Refills a bucket, and says whether it then holds `needed`. Its size may have been changed. */
static bool refill(amount *lack, uint64_t bytes_per_s, uint64_t burst_bytes, uint64_t elapsed_ps,
                   amount needed)
{
    amount size = (amount)burst_bytes * PS_PER_S, gained = (amount)bytes_per_s * elapsed_ps;

    if (*lack > size)
        *lack = size;
    *lack = *lack > gained ? *lack - gained : 0;
    return needed <= size - *lack;
}

static enum p4_color choose(struct p4_meter *meter, const struct p4_meter_rates *rates,
                            uint32_t bytes, enum p4_color color, uint64_t now_ps)
{
    /* Full buckets have no past, and a new meter's time is anything. */
    if (!meter->committed_lack && !meter->peak_lack)
        meter->filled_ps = now_ps;

    uint64_t elapsed_ps = p4_elapsed_ps(meter->filled_ps, now_ps);
    amount needed = (amount)bytes * PS_PER_S;
    bool within_committed = refill(&meter->committed_lack, rates->committed_bytes_per_s,
                                   rates->committed_burst_bytes, elapsed_ps, needed);
    bool within_peak = refill(&meter->peak_lack, rates->peak_bytes_per_s, rates->peak_burst_bytes,
                              elapsed_ps, needed);

    meter->filled_ps += elapsed_ps;
    if (color >= P4_RED || !within_peak)
        return P4_RED;
    meter->peak_lack += needed;
    if (color == P4_YELLOW || !within_committed)
        return P4_YELLOW;
    meter->committed_lack += needed;
    return P4_GREEN;
}

enum p4_color p4_meter_mark(struct p4_meter *meter, const struct p4_meter_rates *rates,
                            uint32_t bytes, enum p4_color color, uint64_t now_ps)
{
    color = rates ? choose(meter, rates, bytes, color, now_ps) : P4_GREEN;
    meter->packets[color]++;
    meter->bytes[color] += bytes;
    return color;
}
