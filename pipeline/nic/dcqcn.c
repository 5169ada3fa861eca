/*
 * DCQCN as a ConnectX runs it. The first CNP starts two timers: one averages into alpha whether a
 * CNP came in its period, and the other cuts the rate if one did. A cut restarts a third, which
 * raises the rate again. Of timers that are due together, the cut goes last.
 *
 * No timer is an event. Each is worked out when it matters, so extra calls change nothing.
 */
#include "pipeline/base/random.h"
#include "pipeline/nic/congestion.h"
#include "pipeline/nic/share.h"

#define ALPHA_BITS 31
#define ALPHA_ONE (UINT64_C(1) << ALPHA_BITS)

struct dcqcn {
    uint64_t rate; /* shares */
    uint64_t target;
    uint64_t alpha;
    uint64_t alpha_ps;    /* the tick that gave alpha */
    uint64_t check_ps;    /* a tick of the decrease timer: the next, if a cut is due */
    uint64_t increase_ps; /* the next, while the rate is under the line's */
    uint64_t counted_bytes;
    uint32_t timer_stage; /* increases since the last cut, counted up to the last kind */
    uint32_t byte_stage;
    bool has_heard;
    bool alpha_has_cnp;
    bool is_cut_due;
};

static uint64_t alpha_product(uint64_t a, uint64_t b)
{
    return a * b >> ALPHA_BITS;
}

static void tick_alpha(struct dcqcn *dcqcn, const struct dcqcn_params *params, uint64_t now_ps)
{
    uint64_t ticks = (now_ps - dcqcn->alpha_ps) / params->alpha_period_ps;
    uint64_t gain = ALPHA_ONE * params->gain_ppm / PPM_CERTAIN, decay = ALPHA_ONE - gain;

    dcqcn->alpha_ps += ticks * params->alpha_period_ps;
    if (ticks && dcqcn->alpha_has_cnp) {
        dcqcn->alpha = alpha_product(dcqcn->alpha, decay) + gain;
        dcqcn->alpha_has_cnp = false;
        ticks--;
    }
    for (; ticks; ticks /= 2, decay = alpha_product(decay, decay))
        if (ticks % 2)
            dcqcn->alpha = alpha_product(dcqcn->alpha, decay);
}

/* Fast recovery until either count has made its steps, and hyper increase once both are past. */
static uint64_t target_step(const struct dcqcn *dcqcn, const struct dcqcn_params *params)
{
    uint32_t steps = params->fast_recovery_steps;
    uint32_t byte_stage = params->increase_bytes ? dcqcn->byte_stage : dcqcn->timer_stage;

    if (dcqcn->timer_stage < steps && byte_stage < steps)
        return 0;
    return share_of_ppm(dcqcn->timer_stage > steps && byte_stage > steps
                            ? params->hyper_increase_ppm
                            : params->additive_increase_ppm);
}

static void increase(struct dcqcn *dcqcn, const struct dcqcn_params *params, uint32_t *stage,
                     uint64_t times)
{
    for (; times && dcqcn->rate < WHOLE_SHARE; times--) {
        uint64_t step = target_step(dcqcn, params), lag = dcqcn->target - dcqcn->rate;

        dcqcn->target = step < WHOLE_SHARE - dcqcn->target ? dcqcn->target + step : WHOLE_SHARE;
        dcqcn->rate = dcqcn->target - (dcqcn->target - dcqcn->rate) / 2;
        if (*stage <= params->fast_recovery_steps) {
            ++*stage;
        } else if (dcqcn->target - dcqcn->rate == lag) {
            /* Each further time moves both rates by the step, until the target meets the line. */
            uint64_t room = step ? (WHOLE_SHARE - dcqcn->target) / step : UINT64_MAX;
            uint64_t skipped = room < times - 1 ? room : times - 1;

            dcqcn->target += skipped * step;
            dcqcn->rate += skipped * step;
            times -= skipped;
        }
    }
}

static void tick_increase(struct dcqcn *dcqcn, const struct dcqcn_params *params, uint64_t now_ps)
{
    if (dcqcn->rate == WHOLE_SHARE || time_before(now_ps, dcqcn->increase_ps))
        return;

    uint64_t ticks = (now_ps - dcqcn->increase_ps) / params->increase_period_ps + 1;

    dcqcn->increase_ps += ticks * params->increase_period_ps;
    increase(dcqcn, params, &dcqcn->timer_stage, ticks);
}

static void cut(struct dcqcn *dcqcn, const struct dcqcn_params *params)
{
    uint64_t least = share_of_ppm(params->min_rate_ppm);

    tick_increase(dcqcn, params, dcqcn->check_ps);
    tick_alpha(dcqcn, params, dcqcn->check_ps);
    if (params->clamps_target || dcqcn->timer_stage || dcqcn->byte_stage)
        dcqcn->target = dcqcn->rate;
    dcqcn->rate -= (uint64_t)((unsigned __int128)dcqcn->rate * dcqcn->alpha >> (ALPHA_BITS + 1));
    if (dcqcn->rate < least)
        dcqcn->rate = least;
    dcqcn->timer_stage = dcqcn->byte_stage = 0;
    dcqcn->counted_bytes = 0;
    dcqcn->increase_ps = dcqcn->check_ps + params->increase_period_ps;
    dcqcn->is_cut_due = false;
}

static uint64_t dcqcn_advance(void *state, const struct path_facts *path, uint64_t now_ps,
                              uint32_t bytes, struct allowance *allowance)
{
    const struct dcqcn_params *params = &path->params->dcqcn;
    struct dcqcn *dcqcn = state;

    if (dcqcn->is_cut_due && !time_before(now_ps, dcqcn->check_ps))
        cut(dcqcn, params);
    tick_increase(dcqcn, params, now_ps);
    if (params->increase_bytes) {
        dcqcn->counted_bytes += bytes;
        increase(dcqcn, params, &dcqcn->byte_stage, dcqcn->counted_bytes / params->increase_bytes);
        dcqcn->counted_bytes %= params->increase_bytes;
    }
    allowance->rate_bps = share_rate_bps(dcqcn->rate, path->line_bps);

    bool is_rising = dcqcn->rate < WHOLE_SHARE;

    if (dcqcn->is_cut_due && (!is_rising || time_before(dcqcn->check_ps, dcqcn->increase_ps)))
        return dcqcn->check_ps + params->increase_period_ps - now_ps;
    return is_rising ? dcqcn->increase_ps - now_ps : 0;
}

static void dcqcn_start(void *state, const struct path_facts *path, uint64_t now_ps,
                        struct allowance *allowance)
{
    struct dcqcn *dcqcn = state;

    (void)now_ps;
    dcqcn->rate = dcqcn->target = WHOLE_SHARE;
    *allowance = (struct allowance){.rate_bps = path->line_bps};
}

static void dcqcn_hear(void *state, const struct path_facts *path, uint64_t now_ps,
                       const struct congestion_signal *signal, struct allowance *allowance)
{
    const struct dcqcn_params *params = &path->params->dcqcn;
    struct dcqcn *dcqcn = state;

    if (signal->kind != SIGNAL_CNP)
        return;
    dcqcn_advance(dcqcn, path, now_ps, 0, allowance);
    if (dcqcn->has_heard) {
        tick_alpha(dcqcn, params, now_ps);
        dcqcn->alpha_has_cnp = true;
    } else {
        dcqcn->has_heard = true;
        dcqcn->alpha = ALPHA_ONE;
        dcqcn->alpha_ps = dcqcn->check_ps = now_ps;
    }
    if (!dcqcn->is_cut_due)
        dcqcn->check_ps = now_ps + params->decrease_period_ps -
                          (now_ps - dcqcn->check_ps) % params->decrease_period_ps;
    dcqcn->is_cut_due = true;
}

const struct controller dcqcn_controller = {
    .state_bytes = sizeof(struct dcqcn),
    .start = dcqcn_start,
    .hear = dcqcn_hear,
    .advance = dcqcn_advance,
};
