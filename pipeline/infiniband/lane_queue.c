#include "pipeline/infiniband/lane_queue.h"

#include "pipeline/infiniband/discard.h"
#include "pipeline/infiniband/infiniband.h"
#include "pipeline/infiniband/starvation.h"

#define STALL_LIFETIMES 8

/* A packet behind the first can run out of neither lifetime before the first has. */
void lane_queue_take_new_head(struct pipeline *pipeline, struct port *port,
                              const struct packet *packet)
{
    struct link *link = port->link;
    uint64_t due_ps = time_later(packet->departure_ps, port->wire_free_ps);

    if (link->shortest_life_ps) {
        uint64_t expiry_ps = packet->departure_ps + link->shortest_life_ps;

        link->alarm_ps = link_has_alarm(link) ? time_earlier(link->alarm_ps, expiry_ps) : expiry_ps;
        due_ps = time_earlier(due_ps, expiry_ps);
    }
    link->backlogged |= 1U << packet->out_lane;
    starvation_review(port, packet->out_lane, pipeline->now_ps);
    pipeline_wake_port(pipeline, port, due_ps);
}

void link_take_mailed(struct pipeline *pipeline, struct packet *packet)
{
    packet->departure_ps = time_later(packet->departure_ps, pipeline->now_ps);
    lane_queue_join(pipeline, &pipeline->ports[packet->out_port], packet);
}

static void drop_head(struct pipeline *pipeline, struct port *port, unsigned number,
                      enum drop_reason reason)
{
    struct lane *lane = &port->link->lanes[number];

    discard_admitted(pipeline, lane_queue_take(port, number), reason, port->index);
    lane->head_since_ps = time_later(lane->head_since_ps, pipeline->now_ps);
    starvation_review(port, number, pipeline->now_ps);
}

void lane_queue_drop_all(struct pipeline *pipeline, struct port *port, unsigned lanes,
                         enum drop_reason reason)
{
    while (port->link->backlogged & lanes)
        drop_head(pipeline, port, (unsigned)__builtin_ctz(port->link->backlogged & lanes), reason);
}

/* When the lane's first packet will have to go, and why; or DROP_NONE. */
static enum drop_reason find_expiry(const struct pipeline *pipeline, const struct port *port,
                                    const struct lane *lane, uint64_t *expiry_ps)
{
    uint64_t life_ps = pipeline->global->infiniband.lifetime_ps;
    uint64_t head_life_ps = port->params->link.head_lifetime_ps;

    if (!lane->line.head || !(life_ps || head_life_ps))
        return DROP_NONE;

    uint64_t ready_ps = lane->line.head->departure_ps;

    *expiry_ps = time_later(ready_ps, lane->head_since_ps) + head_life_ps;
    if (head_life_ps && !(life_ps && time_before(ready_ps + life_ps, *expiry_ps)))
        return DROP_HOQ_LIFETIME;
    *expiry_ps = ready_ps + life_ps;
    return DROP_SWITCH_LIFETIME;
}

static void count_head_drop(struct pipeline *pipeline, struct port *port, unsigned number)
{
    const struct link_params *params = &port->params->link;
    struct lane *lane = &port->link->lanes[number];

    if (!params->stall_drops || number == MANAGEMENT_LANE ||
        ++lane->head_drops < params->stall_drops)
        return;
    lane->head_drops = 0;
    lane->counters.stalls++;
    lane->stalled_until_ps = pipeline->now_ps + STALL_LIFETIMES * params->head_lifetime_ps;
    port->link->stalled |= 1U << number;
    lane_queue_drop_all(pipeline, port, 1U << number, DROP_VL_STALLED);
}

void lane_queue_expire(struct pipeline *pipeline, struct port *port)
{
    struct link *link = port->link;
    uint64_t now_ps = pipeline->now_ps;

    link->alarm_ps = now_ps + LONG_AGO_PS;
    FOR_EACH_BIT (number, link->backlogged) {
        enum drop_reason reason;
        uint64_t expiry_ps;

        while ((reason = find_expiry(pipeline, port, &link->lanes[number], &expiry_ps)) &&
               !time_before(now_ps, expiry_ps)) {
            drop_head(pipeline, port, number, reason);
            if (reason == DROP_HOQ_LIFETIME)
                count_head_drop(pipeline, port, number);
        }
        if (reason)
            link->alarm_ps = time_earlier(link->alarm_ps, expiry_ps);
    }
    FOR_EACH_BIT (number, link->stalled) {
        if (time_before(now_ps, link->lanes[number].stalled_until_ps))
            link->alarm_ps = time_earlier(link->alarm_ps, link->lanes[number].stalled_until_ps);
        else
            link->stalled &= ~(1U << number);
    }
    port->accounts_touched = true;
}
