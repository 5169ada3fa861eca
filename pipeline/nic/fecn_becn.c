/*
 * InfiniBand's congestion control. Each BECN raises an index (CCTI), and a timer lowers it by one.
 * The index picks an entry of a table: how long the source stays silent after each packet.
 *
 * The timer is no event. It is worked out when it matters, so extra calls change nothing.
 */
#include "pipeline/nic/congestion.h"

struct fecn_becn {
    uint64_t tick_ps; /* the next, while the index is above its least */
    uint32_t index;
};

/* In times of the packet itself, like the link layer's own inter-packet delay. */
static double table_entry(const struct fecn_becn_params *params, uint32_t index)
{
    double share = (double)index / params->limit;

    return params->max_delay_packets * (params->table == CCT_QUADRATIC ? share * share : share);
}

static void allow(const struct fecn_becn *control, const struct path_facts *path,
                  struct allowance *allowance)
{
    uint64_t rate_bps = (uint64_t)((double)path->line_bps /
                                   (1 + table_entry(&path->params->fecn_becn, control->index)));

    allowance->rate_bps = rate_bps ? rate_bps : 1;
}

static uint64_t advance(void *state, const struct path_facts *path, uint64_t now_ps, uint32_t bytes,
                        struct allowance *allowance)
{
    const struct fecn_becn_params *params = &path->params->fecn_becn;
    struct fecn_becn *control = state;

    (void)bytes;
    if (control->index > params->least && now_ps >= control->tick_ps) {
        uint64_t ticks = (now_ps - control->tick_ps) / params->timer_ps + 1;

        control->tick_ps += ticks * params->timer_ps;
        control->index = ticks < control->index - params->least ? control->index - (uint32_t)ticks
                                                                : params->least;
    }
    allow(control, path, allowance);
    return control->index > params->least ? control->tick_ps - now_ps : 0;
}

static void start(void *state, const struct path_facts *path, uint64_t now_ps,
                  struct allowance *allowance)
{
    struct fecn_becn *control = state;

    (void)now_ps;
    control->index = path->params->fecn_becn.least;
    allow(control, path, allowance);
}

static void hear(void *state, const struct path_facts *path, uint64_t now_ps,
                 const struct congestion_signal *signal, struct allowance *allowance)
{
    const struct fecn_becn_params *params = &path->params->fecn_becn;
    struct fecn_becn *control = state;

    if (signal->kind != SIGNAL_CNP)
        return;
    advance(control, path, now_ps, 0, allowance);
    if (control->index == params->least)
        control->tick_ps = now_ps + params->timer_ps;
    control->index += params->increase;
    if (control->index > params->limit)
        control->index = params->limit;
    allow(control, path, allowance);
}

const struct controller fecn_becn_controller = {
    .state_bytes = sizeof(struct fecn_becn),
    .start = start,
    .hear = hear,
    .advance = advance,
};
