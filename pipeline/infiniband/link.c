/* A link's life: made, configured, brought up and down, and closed. */
#include "pipeline/infiniband/infiniband.h"
#include "pipeline/infiniband/lane_queue.h"
#include "pipeline/infiniband/starvation.h"
#include "pipeline/infiniband/transmit.h"
#include "pipeline/infiniband/updates.h"

#define ALL_LANES ((1U << LANE_COUNT) - 1)

#define FECN_STEPS (MAX_FECN_THRESHOLD + 1)

struct link *link_create(uint64_t now_ps)
{
    struct link *link = calloc(1, sizeof(*link));

    if (!link)
        return NULL;

    link->wait_wound_ps = link->runs.overrun_period_end_ps = link->alarm_ps = now_ps;
    link->repeat_ps = now_ps + LONG_AGO_PS;
    for (struct lane *lane = link->lanes; lane < link->lanes + LANE_COUNT; lane++)
        lane->update_ps = lane->head_since_ps = lane->starved_until_ps = now_ps;
    return link;
}

void link_close(struct pipeline *pipeline, struct port *port, const struct port_params *next)
{
    if (port->remote)
        return;
    /* The wait so far is counted at the speed that the port had. */
    starvation_wind_wait(port, pipeline->now_ps);
    if (!next || !next->enabled) {
        lane_queue_drop_all(pipeline, port, ALL_LANES, DROP_PORT_DOWN);
        transmit_finish(pipeline, port->link);
    } else if (next->link.state != LINK_ACTIVE) {
        lane_queue_drop_all(pipeline, port, port->link->data_lanes, DROP_PORT_NOT_ACTIVE);
    } else {
        lane_queue_drop_all(pipeline, port,
                            port->link->data_lanes & ALL_LANES << next->link.lane_count,
                            DROP_SL_UNMAPPED);
    }
}

static void configure_lane(struct lane *lane, const struct lane_params *params,
                           const struct wire *wire, unsigned fecn_threshold)
{
    lane->credit.size_blocks = params->buffer_bytes / BLOCK_BYTES;
    lane->update_gap_ps = wire_time_ps(wire, credit_update_gap_bytes(params->buffer_bytes));
    lane->congested_blocks =
        fecn_threshold ? lane->credit.size_blocks * (FECN_STEPS - fecn_threshold) / FECN_STEPS
                       : UINT32_MAX;
}

static void configure(const struct pipeline *pipeline, struct port *port)
{
    const struct infiniband_params *global = &pipeline->global->infiniband;
    const struct link_params *params = &port->params->link;
    struct link *link = port->link;
    uint64_t head_life_ps = params->head_lifetime_ps;

    link->data_lanes = (uint16_t)((1U << params->lane_count) - 1);
    link->served = arbiter_configure(&link->arbiter, params);
    link->max_packet_bytes = port->params->mtu_bytes + INFINIBAND_OVERHEAD_BYTES;
    link->block_ps = (double)(8 * PS_PER_S * BLOCK_BYTES) / (double)port->wire.speed_bps;
    link->period_ps = link_update_period_ps(port->params, pipeline->driver.cut_through);
    link->repeat_ps = time_earlier(link->repeat_ps, pipeline->now_ps + link->period_ps);
    link->shortest_life_ps =
        head_life_ps && (!global->lifetime_ps || head_life_ps < global->lifetime_ps)
            ? head_life_ps
            : global->lifetime_ps;
    link->alarm_ps = pipeline->now_ps;
    for (unsigned number = 0; number < LANE_COUNT; number++)
        watch_configure(&link->lanes[number].watch,
                        number < params->lane_count ? &params->lanes[number].watch
                                                    : &(struct watch_params){0},
                        pipeline->global);
    FOR_EACH_BIT (number, link->data_lanes) {
        struct lane *lane = &link->lanes[number];

        configure_lane(lane, &params->lanes[number], &port->wire, global->fecn_threshold);
        if (lane->update_gap_ps > link->period_ps)
            lane->update_gap_ps = link->period_ps;
        lane->update_ps = time_earlier(lane->update_ps, pipeline->now_ps + lane->update_gap_ps);
    }
    link->lanes[MANAGEMENT_LANE].congested_blocks = UINT32_MAX;
}

static void forget_lanes(struct link *link, unsigned lanes)
{
    FOR_EACH_BIT (number, lanes) {
        credit_reset(&link->lanes[number].credit);
        link->lanes[number].head_drops = 0;
    }
    link->stalled &= ~lanes;
    link->repeated &= ~lanes;
    if (lanes & 1)
        link->was_answered = false;
}

/* Has each lane call the far end if it is new, or tell of a buffer that has grown. */
static void start_lanes(struct pipeline *pipeline, struct port *port)
{
    const struct link_params *params = &port->params->link;
    struct link *link = port->link;
    bool starts_full = !link->needs_credit || (pipeline->driver.sound_links && !link->is_started);
    bool is_calling = false;

    FOR_EACH_BIT (number, link->data_lanes) {
        struct credit *credit = &link->lanes[number].credit;

        if (starts_full && !credit->heard_init) {
            credit_start_full(credit, params->lanes[number].far_buffer_bytes / BLOCK_BYTES);
            link->was_answered |= number == 0;
        }
        is_calling |= !credit->heard_init;
        link->repeated |= (unsigned)!credit->heard_init << number;
        if (link->repeated >> number & 1 || credit_has_news(credit))
            updates_owe(pipeline, port, number, pipeline->now_ps);
    }
    if (is_calling || !pipeline->driver.sound_links || (link->owed && port->noise.rate))
        updates_keep_repeating(pipeline, port);
}

void link_review(struct pipeline *pipeline, struct port *port)
{
    struct link *link = port->link;
    bool needs_credit = port->params->link.needs_credit;
    unsigned old_lanes = link->data_lanes;

    configure(pipeline, port);
    if (port->remote)
        return;
    if (!port->up) {
        link->counters.link_downs += link->lanes[0].credit.heard_init;
        link->repeats_left = 0;
        link_close(pipeline, port, NULL);
    }
    /* A port that has sent without credit must agree on its count again. */
    forget_lanes(link, !port->up || (needs_credit && !link->needs_credit)
                           ? old_lanes
                           : old_lanes & ~link->data_lanes);
    link->needs_credit = needs_credit;
    link->owed = 0;
    if (port->up)
        start_lanes(pipeline, port);
    link->is_started = true;
    updates_settle_state(port);
    FOR_EACH_BIT (number, link->backlogged)
        starvation_review(port, number, pipeline->now_ps);
    if (link->backlogged || link->stalled || link->leaving.amount || link->repeats_left)
        pipeline_wake_port(pipeline, port, pipeline->now_ps);
}

void link_renumber(struct link *link, const uint16_t *new_ports)
{
    if (link->leaving.amount)
        port_renumber(&link->leaving.in_port, new_ports);
    FOR_EACH_BIT (number, link->backlogged)
        line_renumber(&link->lanes[number].line, new_ports);
}

void link_keep_times_near(struct port *port, uint64_t now_ps)
{
    struct link *link = port->link;

    if (port->remote)
        return;
    starvation_wind_wait(port, now_ps);
    time_keep_near(&link->repeat_ps, now_ps);
    time_keep_near(&link->update_ps, now_ps);
    time_keep_near(&link->runs.overrun_period_end_ps, now_ps);
    for (unsigned number = 0; number < LANE_COUNT; number++) {
        struct lane *lane = &link->lanes[number];

        time_keep_near(&lane->update_ps, now_ps);
        time_keep_near(&lane->head_since_ps, now_ps);
        time_keep_near(&lane->starved_until_ps, now_ps);
        line_keep_times_near(&lane->line, now_ps);
        starvation_review(port, number, now_ps);
    }
}
