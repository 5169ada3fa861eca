#include "pipeline/infiniband/updates.h"

#include "pipeline/fate.h"
#include "pipeline/infiniband/starvation.h"

/* A live port is mostly far slower than its speed, and each update is a frame for its device. */
#define LEAST_LIVE_PERIOD_PS PS_PER_MS

/* At a bit error rate of 1e-3, all of so many are lost once in 1e21 times. */
#define IDLE_REPEATS 16

uint64_t link_update_period_ps(const struct port_params *port, bool cut_through)
{
    struct wire wire = wire_make(port->speed_bps);
    uint64_t period_ps = wire_time_ps(&wire, CREDIT_PERIOD_SYMBOLS * SYMBOL_BYTES);

    if (port->link.update_period_ps)
        return port->link.update_period_ps;
    return cut_through || period_ps > LEAST_LIVE_PERIOD_PS ? period_ps : LEAST_LIVE_PERIOD_PS;
}

void updates_keep_repeating(struct pipeline *pipeline, struct port *port)
{
    struct link *link = port->link;

    if (!link->repeats_left) {
        link->repeat_ps = pipeline->now_ps + link->period_ps;
        pipeline_wake_port(pipeline, port, link->repeat_ps);
    }
    link->repeats_left = IDLE_REPEATS;
}

static bool may_need_repeats(const struct port *port)
{
    const struct link *link = port->link;

    FOR_EACH_BIT (number, link->data_lanes)
        if (!link->lanes[number].credit.heard_init)
            return true;
    return port->noise.rate;
}

void updates_repeat(struct pipeline *pipeline, struct port *port)
{
    struct link *link = port->link;
    uint64_t now_ps = pipeline->now_ps;

    /* With no timer, a whole period has gone by with no traffic: the link was idle. */
    if (now_ps - link->repeat_ps >= link->period_ps) {
        link->repeat_ps = now_ps + link->period_ps;
        return;
    }
    link->repeat_ps += link->period_ps;
    link->repeated = link->data_lanes;
    FOR_EACH_BIT (number, link->data_lanes)
        updates_owe(pipeline, port, number, now_ps);
    if (link->repeats_left && pipeline->driver.sound_links)
        link->repeats_left = may_need_repeats(port) ? link->repeats_left - 1 : 0;
}

static void find_next_update(struct link *link)
{
    if (!link->owed)
        return;
    link->update_ps = link->lanes[__builtin_ctz(link->owed)].update_ps;
    FOR_EACH_BIT (number, link->owed & (link->owed - 1))
        link->update_ps = time_earlier(link->update_ps, link->lanes[number].update_ps);
}

/* The lane that has waited longest with something to tell, or LANE_COUNT. */
static unsigned choose_lane(struct link *link, uint64_t now_ps)
{
    unsigned chosen = LANE_COUNT;

    FOR_EACH_BIT (number, link->owed) {
        const struct lane *lane = &link->lanes[number];

        if (time_before(now_ps, lane->update_ps))
            continue;
        if (!(link->repeated >> number & 1) && !credit_has_news(&lane->credit))
            link->owed &= ~(1U << number);
        else if (chosen == LANE_COUNT ||
                 time_before(lane->update_ps, link->lanes[chosen].update_ps))
            chosen = number;
    }
    return chosen;
}

static struct packet *tell(struct pipeline *pipeline, struct port *port, unsigned number)
{
    struct link *link = port->link;
    struct lane *lane = &link->lanes[number];
    uint64_t now_ps = pipeline->now_ps;
    struct packet *packet = generate_bare_packet(pipeline, CREDIT_PACKET_BYTES, now_ps);

    if (RARELY(!packet)) {
        starvation_wind_wait(port, now_ps);
        port->wire_free_ps = now_ps + ALLOCATION_RETRY_PS;
        return NULL;
    }

    struct credit_update update = credit_tell(&lane->credit, number);

    credit_update_encode(&update, packet_data(packet));
    link->counters.xmit_flow_packets++;
    link->repeated &= ~(1U << number);
    /* An answer's normal packet follows it at once. */
    if (USUALLY(!lane->credit.owes_normal)) {
        link->owed &= ~(1U << number);
        lane->update_ps = now_ps + lane->update_gap_ps;
    }
    return packet;
}

struct packet *updates_take_packet(struct pipeline *pipeline, struct port *port)
{
    unsigned number = choose_lane(port->link, pipeline->now_ps);
    struct packet *packet = number == LANE_COUNT ? NULL : tell(pipeline, port, number);

    find_next_update(port->link);
    return packet;
}

void updates_settle_state(struct port *port)
{
    struct link *link = port->link;

    if (!port->up)
        link->state = LINK_DOWN;
    else
        link->state = link->lanes[0].credit.heard_init ? port->params->link.state : LINK_INIT;
    port->accounts_touched = true;
}

/* A far end that calls again and again, once it has been answered, has started anew. */
static void count_recovery(struct link *link, bool is_init)
{
    if (!is_init) {
        link->calls_heard = 0;
        link->was_answered = link->lanes[0].credit.heard_init;
    } else if (link->was_answered && ++link->calls_heard == 2) {
        link->counters.link_error_recoveries++;
        link->was_answered = false;
    }
}

void updates_hear(struct pipeline *pipeline, struct port *port, const struct credit_update *update)
{
    struct link *link = port->link;
    struct lane *lane = &link->lanes[update->lane];
    uint64_t now_ps = pipeline->now_ps;
    bool was_starved = link->starved >> update->lane & 1;

    lane->counters.healed_blocks += credit_hear(&lane->credit, update);
    if (update->lane == 0)
        count_recovery(link, update->is_init);
    if (RARELY(update->is_init))
        updates_settle_state(port);
    if (credit_has_news(&lane->credit)) {
        updates_owe(pipeline, port, update->lane, now_ps);
        updates_note_traffic(pipeline, port);
    }
    starvation_review(port, update->lane, now_ps);
    if (was_starved && !(link->starved >> update->lane & 1))
        link_wake(pipeline, port, now_ps);
}
