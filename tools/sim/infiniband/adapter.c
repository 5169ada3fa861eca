#include "tools/sim/infiniband/adapter.h"

#include "pipeline/pipeline.h"

/*
 * Nothing acknowledges an update, and a link must fall silent for a run to end. At the worst bit
 * error rate that can be set, 38% of updates are lost, and so many in a row once in 10^13 times.
 */
#define REPEATS_AFTER_CHANGE 32

static void start_lane(struct adapter_lane *lane, const struct lane_params *params)
{
    lane->credit.size_blocks = params->far_buffer_bytes / BLOCK_BYTES;
    credit_start_full(&lane->credit, params->buffer_bytes / BLOCK_BYTES);
    lane->window_blocks = credit_available_blocks(&lane->credit);
    lane->drain_bps = params->far_drain_bps;
    if (lane->drain_bps && lane->drain_bps != DRAIN_AT_ONCE)
        lane->drain = wire_make(lane->drain_bps);
}

void adapter_start(struct adapter *adapter, const struct port_params *port, bool obeys_credit)
{
    *adapter = (struct adapter){
        .wire = wire_make(port->speed_bps),
        .lane_count = port->link.lane_count,
        /* A port that is off gives no credit, and what is meant for it must still be counted. */
        .waits_for_credit = obeys_credit && port->enabled,
        .gives_credit = port->link.needs_credit,
        .is_noisy = port->link.error_rate != 0,
        .repeat_period_ps = link_update_period_ps(port, true),
        .next_repeat = MOMENT_NEVER,
    };
    for (unsigned lane = 0; lane < adapter->lane_count; lane++)
        start_lane(&adapter->lanes[lane], &port->link.lanes[lane]);
}

void adapter_free(struct adapter *adapter)
{
    timeline_free(&adapter->incoming);
    for (unsigned lane = 0; lane < adapter->lane_count; lane++)
        timeline_free(&adapter->lanes[lane].draining);
}

/* If the last packet or update of a lane is lost, only a repeat can make that good. */
static void repeat_for_a_while(struct adapter *adapter, unsigned lane, moment_t now)
{
    if (!adapter->is_noisy)
        return;
    adapter->lanes[lane].repeats_left = REPEATS_AFTER_CHANGE;
    if (adapter->next_repeat == MOMENT_NEVER)
        adapter->next_repeat = now + adapter->repeat_period_ps;
}

static void repeat(struct adapter *adapter, moment_t now)
{
    adapter->next_repeat = MOMENT_NEVER;
    for (unsigned lane = 0; lane < adapter->lane_count; lane++) {
        if (!adapter->lanes[lane].repeats_left)
            continue;
        adapter->lanes_to_tell |= 1U << lane;
        if (adapter->calling_lanes >> lane & 1)
            adapter->lanes[lane].credit.owes_init = adapter->lanes[lane].credit.owes_normal = true;
        if (--adapter->lanes[lane].repeats_left)
            adapter->next_repeat = now + adapter->repeat_period_ps;
    }
}

void adapter_set_noisy(struct adapter *adapter, bool is_noisy)
{
    adapter->is_noisy = is_noisy;
}

void adapter_set_link(struct adapter *adapter, bool up, moment_t now)
{
    /* The switch calls first, unless it needs no credit. Then it must be asked for its own. */
    bool calls = up && !adapter->gives_credit;

    adapter->is_down = !up;
    adapter->lanes_to_tell = 0;
    adapter->calling_lanes = calls ? (1U << adapter->lane_count) - 1 : 0;
    adapter->next_repeat = calls ? now : MOMENT_NEVER;
    while (adapter->incoming.count)
        timeline_take(&adapter->incoming);
    for (unsigned lane = 0; lane < adapter->lane_count; lane++) {
        credit_reset(&adapter->lanes[lane].credit);
        adapter->lanes[lane].credit.heard_init = calls;
        adapter->lanes[lane].repeats_left = calls ? REPEATS_AFTER_CHANGE : 0;
    }
}

unsigned adapter_lane_of(const struct adapter *adapter, const uint8_t *packet,
                         uint32_t stored_bytes, uint32_t packet_bytes)
{
    unsigned lane = stored_bytes ? lrh_lane(packet) : LANE_WITHOUT_CREDIT;

    return packet_bytes != CREDIT_PACKET_BYTES && lane < adapter->lane_count ? lane
                                                                             : LANE_WITHOUT_CREDIT;
}

bool adapter_may_send(const struct adapter *adapter, unsigned lane, uint32_t packet_bytes)
{
    if (lane == LANE_WITHOUT_CREDIT || !adapter->waits_for_credit || adapter->is_down)
        return true;

    uint32_t blocks = blocks_for(packet_bytes);

    /*
     * One that no credit could cover overdraws, for the switch to drop. It waits only until any
     * earlier overdraft is repaid, since twelve bits cannot tell a large debt from credit.
     */
    return credit_available_blocks(&adapter->lanes[lane].credit) >=
           (blocks <= adapter->lanes[lane].window_blocks ? blocks : 1);
}

void adapter_send(struct adapter *adapter, unsigned lane, uint32_t packet_bytes, moment_t now)
{
    adapter->wire_free = now + wire_send_ps(&adapter->wire, packet_bytes);
    if (lane == LANE_WITHOUT_CREDIT || adapter->is_down)
        return;
    credit_charge(&adapter->lanes[lane].credit, blocks_for(packet_bytes));
    repeat_for_a_while(adapter, lane, now);
}

bool adapter_expect(struct adapter *adapter, const uint8_t *packet, uint32_t stored_bytes,
                    uint32_t packet_bytes, moment_t first_bit)
{
    struct happening arrival = {.when = first_bit + wire_time_ps(&adapter->wire, packet_bytes)};

    if (packet_bytes == CREDIT_PACKET_BYTES) {
        if (stored_bytes < packet_bytes ||
            credit_update_decode(packet, &arrival.update) != DROP_NONE)
            return true;
        arrival.lane = arrival.update.lane;
    } else {
        if (!adapter->gives_credit)
            return true;
        arrival.lane = (uint8_t)adapter_lane_of(adapter, packet, stored_bytes, packet_bytes);
        arrival.packet_bytes = packet_bytes;
    }
    return arrival.lane >= adapter->lane_count || timeline_add(&adapter->incoming, &arrival);
}

moment_t adapter_next_event(const struct adapter *adapter)
{
    moment_t next = moment_earlier(timeline_next(&adapter->incoming), adapter->next_repeat);

    FOR_EACH_BIT (lane, adapter->draining_lanes)
        next = moment_earlier(next, timeline_next(&adapter->lanes[lane].draining));
    return next;
}

static void note_news(struct adapter *adapter, unsigned lane, moment_t now)
{
    if (!adapter->gives_credit || !credit_has_news(&adapter->lanes[lane].credit))
        return;
    adapter->lanes_to_tell |= 1U << lane;
    repeat_for_a_while(adapter, lane, now);
}

/* The host takes whole packets out of a lane's buffer, one after another. */
static bool admit(struct adapter *adapter, struct happening packet)
{
    struct adapter_lane *lane = &adapter->lanes[packet.lane];
    uint32_t blocks = blocks_for(packet.packet_bytes);

    if (lane->drain_bps == DRAIN_AT_ONCE) {
        credit_pass(&lane->credit, blocks);
        return true;
    }
    if (!credit_admit(&lane->credit, blocks) || !lane->drain_bps)
        return true;
    lane->drain_free = moment_later(lane->drain_free, packet.when) +
                       wire_send_ps(&lane->drain, packet.packet_bytes);
    packet.when = lane->drain_free;
    adapter->draining_lanes |= 1U << packet.lane;
    return timeline_add(&lane->draining, &packet);
}

static void drain(struct adapter *adapter, unsigned index, moment_t now)
{
    struct adapter_lane *lane = &adapter->lanes[index];

    while (timeline_next(&lane->draining) <= now) {
        credit_release(&lane->credit, blocks_for(timeline_take(&lane->draining).packet_bytes));
        note_news(adapter, index, now);
    }
    if (!lane->draining.count)
        adapter->draining_lanes &= ~(1U << index);
}

bool adapter_advance(struct adapter *adapter, moment_t now)
{
    while (timeline_next(&adapter->incoming) <= now) {
        struct happening arrival = timeline_take(&adapter->incoming);

        if (!arrival.packet_bytes) {
            credit_hear(&adapter->lanes[arrival.lane].credit, &arrival.update);
            adapter->calling_lanes &= ~(1U << arrival.lane);
        } else if (!admit(adapter, arrival)) {
            return false;
        }
        note_news(adapter, arrival.lane, now);
    }
    FOR_EACH_BIT (lane, adapter->draining_lanes)
        drain(adapter, lane, now);
    if (adapter->next_repeat <= now)
        repeat(adapter, now);
    return true;
}

bool adapter_take_update(struct adapter *adapter, struct credit_update *update)
{
    if (!adapter->lanes_to_tell)
        return false;

    unsigned lane = (unsigned)__builtin_ctz(adapter->lanes_to_tell);
    struct credit *credit = &adapter->lanes[lane].credit;

    *update = credit_tell(credit, lane);
    if (!credit_has_news(credit))
        adapter->lanes_to_tell &= ~(1U << lane);
    return true;
}
