#include "tools/send/adapter.h"

#include "pipeline/infiniband/crc.h"

/* So much of the time for which the program was kept from its CPU is made up afterwards. */
#define MOST_CATCH_UP_PS (100 * PS_PER_MS)

/* Enough that two hosts keep a lane going over a link that loses every other frame. */
#define UNANSWERED_REPEATS 32

#define NO_LANE LANE_COUNT

void adapter_init(struct adapter *adapter, const struct send_options *options,
                  const struct script *script)
{
    *adapter = (struct adapter){
        .options = options, .script = script, .is_idle = true, .is_held = options->is_managed};
    if (options->speed_bps)
        adapter->wire = wire_make(options->speed_bps);
    for (unsigned lane = 0; lane < LANE_COUNT; lane++) {
        adapter->lanes[lane].credit.size_blocks = options->lane_buffer_bytes / BLOCK_BYTES;
        adapter->sending_lanes |= (unsigned)(script->lanes[lane].count > 0) << lane;
    }
}

const struct script_packet *adapter_head(const struct adapter *adapter, unsigned lane)
{
    if (!(adapter->sending_lanes >> lane & 1))
        return NULL;
    return &adapter->script->lanes[lane].packets[adapter->lanes[lane].next_packet];
}

static uint64_t block_time_ps(uint64_t drain_bps)
{
    return BLOCK_BYTES * 8 * PS_PER_S / drain_bps;
}

static bool drains_slowly(uint64_t drain_bps)
{
    return drain_bps != 0 && drain_bps != DRAIN_AT_ONCE;
}

static void drain(struct adapter_lane *lane, uint64_t drain_bps, uint64_t now_ps)
{
    uint64_t block_ps = block_time_ps(drain_bps);
    uint64_t blocks = (now_ps - lane->drained_ps) / block_ps;

    if (blocks >= lane->credit.used_blocks) {
        credit_release(&lane->credit, lane->credit.used_blocks);
        lane->drained_ps = now_ps;
    } else {
        credit_release(&lane->credit, (uint32_t)blocks);
        lane->drained_ps += blocks * block_ps;
    }
}

/*
 * A switch would drop updates for a lane that it lacks. So beyond lane 0, they are repeated only
 * for a while after the far end's own, or while a packet waits for credit.
 */
static void begin_period(struct adapter *adapter)
{
    for (unsigned index = 0; index < adapter->options->lane_count; index++) {
        struct adapter_lane *lane = &adapter->lanes[index];

        lane->owes_update |= index == 0 || lane->repeats_left > 0 || lane->is_starved;
        lane->repeats_left -= lane->repeats_left > 0;
    }
    adapter->next_period_ps = adapter->now_ps + UPDATE_PERIOD_PS;
}

void adapter_advance(struct adapter *adapter, uint64_t now_ps)
{
    uint64_t elapsed_ps = now_ps - adapter->now_ps;
    bool any_starved = false;

    adapter->now_ps = now_ps;
    if (adapter->is_held && !adapter->sent.packets)
        adapter->link_up_ps = now_ps;
    for (unsigned index = 0; index < adapter->options->lane_count; index++) {
        struct adapter_lane *lane = &adapter->lanes[index];

        if (lane->is_starved)
            lane->starved_ps += elapsed_ps;
        else
            lane->last_fed_ps = now_ps;
        any_starved |= lane->is_starved;
        if (drains_slowly(adapter->options->drain_bps[index]))
            drain(lane, adapter->options->drain_bps[index], now_ps);
    }
    if (any_starved && adapter->is_idle)
        adapter->starved_ps += elapsed_ps;
    adapter->wire_free_ps =
        time_later(adapter->wire_free_ps, adapter->is_idle ? now_ps : now_ps - MOST_CATCH_UP_PS);
    if (!time_before(now_ps, adapter->next_period_ps))
        begin_period(adapter);
}

static void count_packet(struct flow *flow, struct traffic *lane, uint32_t bytes, uint64_t now_ps)
{
    if (flow->packets++ == 0)
        flow->first_ps = now_ps;
    flow->last_ps = now_ps;
    flow->bytes += bytes;
    lane->packets++;
    lane->bytes += bytes;
}

static void note_ready(struct adapter *adapter, struct adapter_lane *lane, uint32_t before_blocks)
{
    uint32_t blocks = credit_available_blocks(&lane->credit);

    if (lane == adapter->lanes && !lane->has_been_ready)
        adapter->link_up_ps = adapter->now_ps;
    lane->is_ready = lane->has_been_ready = true;
    lane->most_credit_blocks = RTE_MAX(lane->most_credit_blocks, blocks);
    if (blocks != before_blocks)
        adapter->last_credit_ps = adapter->now_ps;
}

static void hear_update(struct adapter *adapter, const uint8_t *bytes)
{
    struct credit_update update;
    enum drop_reason fault = credit_update_decode(bytes, &update);

    adapter->received.updates++;
    if (fault != DROP_NONE) {
        adapter->errors[fault]++;
        return;
    }
    if (update.lane >= adapter->options->lane_count)
        return;

    struct adapter_lane *lane = &adapter->lanes[update.lane];
    uint32_t before_blocks = credit_available_blocks(&lane->credit);

    lane->repeats_left = UNANSWERED_REPEATS;
    lane->healed_blocks += credit_hear(&lane->credit, &update);
    if (update.is_init) {
        lane->is_ready = false;
        lane->most_credit_blocks = 0;
    } else if (lane->credit.heard_init) {
        note_ready(adapter, lane, before_blocks);
    }
}

static enum drop_reason find_damage(const struct packet *packet)
{
    const uint8_t *lrh = packet_data(packet);
    uint32_t length = packet_length(packet);

    if (length < LRH_BYTES + VCRC_BYTES || length != lrh_packet_bytes(lrh) ||
        (lrh_bth_offset(lrh) && length < lrh_bth_offset(lrh) + BTH_BYTES + ICRC_BYTES + VCRC_BYTES))
        return DROP_PACKET_LENGTH_ERROR;

    unsigned faults = packet_crc_faults(packet);

    if (faults & WRONG_VCRC)
        return DROP_VCRC_ERROR;
    return faults & WRONG_ICRC ? DROP_ICRC_ERROR : DROP_NONE;
}

static enum drop_reason admit(struct adapter *adapter, unsigned index, uint32_t blocks)
{
    struct credit *credit = &adapter->lanes[index].credit;

    if (index == MANAGEMENT_LANE)
        return DROP_NONE;
    if (index >= adapter->options->lane_count)
        return DROP_VL_UNKNOWN;
    if (!credit_admit(credit, blocks))
        return DROP_CREDIT_OVERRUN;
    if (adapter->options->drain_bps[index] == DRAIN_AT_ONCE)
        credit_release(credit, blocks);
    return DROP_NONE;
}

bool adapter_receive(struct adapter *adapter, const struct packet *packet)
{
    uint32_t length = packet_length(packet);
    unsigned lane = lrh_lane(packet_data(packet));

    if (length == CREDIT_PACKET_BYTES) {
        hear_update(adapter, packet_data(packet));
        return false;
    }

    enum drop_reason damage = find_damage(packet);
    enum drop_reason refusal = admit(adapter, lane, blocks_for(length));

    if (damage != DROP_NONE || refusal != DROP_NONE)
        adapter->errors[damage != DROP_NONE ? damage : refusal]++;
    count_packet(&adapter->received, &adapter->lanes[lane].received, length, adapter->now_ps);
    return true;
}

static bool next_update(struct adapter *adapter, struct outgoing *outgoing)
{
    for (unsigned index = 0; index < adapter->options->lane_count; index++) {
        struct adapter_lane *lane = &adapter->lanes[index];

        if (!lane->owes_update && !credit_has_news(&lane->credit))
            continue;

        struct credit_update update = credit_tell(&lane->credit, index);

        lane->owes_update = false;
        credit_update_encode(&update, outgoing->update);
        outgoing->data = outgoing->update;
        outgoing->length = CREDIT_PACKET_BYTES;
        adapter->sent.updates++;
        return true;
    }
    return false;
}

static uint64_t due_ps(const struct adapter *adapter, unsigned lane)
{
    if (!adapter->options->keeps_times)
        return adapter->now_ps;
    return adapter->link_up_ps + adapter->lanes[lane].round * script_period_ps(adapter->script) +
           adapter_head(adapter, lane)->time_ps;
}

static bool comes_before(const struct adapter *adapter, unsigned a, unsigned b)
{
    if (adapter->lanes[a].round != adapter->lanes[b].round)
        return adapter->lanes[a].round < adapter->lanes[b].round;
    return adapter_head(adapter, a)->number < adapter_head(adapter, b)->number;
}

/*
 * The lane of the earliest packet that can go, which keeps the capture's order until one is
 * starved. Notes which are.
 */
static unsigned choose_lane(struct adapter *adapter)
{
    unsigned best = NO_LANE;

    if (!adapter_link_has_been_up(adapter) || adapter->is_held)
        return NO_LANE;
    FOR_EACH_BIT (index, adapter->sending_lanes) {
        struct adapter_lane *lane = &adapter->lanes[index];
        bool is_due = !time_before(adapter->now_ps, due_ps(adapter, index));

        lane->is_starved = is_due && adapter->options->obeys_credit && index != MANAGEMENT_LANE &&
                           credit_available_blocks(&lane->credit) <
                               blocks_for(adapter_head(adapter, index)->length);
        if (is_due && !lane->is_starved && (best == NO_LANE || comes_before(adapter, index, best)))
            best = index;
    }
    return adapter->lanes[0].is_ready ? best : NO_LANE;
}

static void take_head(struct adapter *adapter, unsigned index, struct outgoing *outgoing)
{
    const struct script_packet *packet = adapter_head(adapter, index);
    struct adapter_lane *lane = &adapter->lanes[index];

    outgoing->data = adapter->script->bytes + packet->offset;
    outgoing->length = packet->length;
    credit_charge(&lane->credit, blocks_for(packet->length));
    count_packet(&adapter->sent, &lane->sent, packet->length, adapter->now_ps);
    lane->last_fed_ps = adapter->last_credit_ps = adapter->now_ps;
    if (adapter->options->speed_bps)
        adapter->wire_free_ps += wire_send_ps(&adapter->wire, packet->length);
    if (++lane->next_packet < adapter->script->lanes[index].count)
        return;
    lane->next_packet = 0;
    if (++lane->round == adapter->options->rounds)
        adapter->sending_lanes &= ~(1U << index);
}

bool adapter_next(struct adapter *adapter, struct outgoing *outgoing)
{
    if (next_update(adapter, outgoing))
        return true;

    unsigned lane = choose_lane(adapter);

    adapter->is_idle = lane == NO_LANE;
    if (adapter->is_idle || time_before(adapter->now_ps, adapter->wire_free_ps))
        return false;
    take_head(adapter, lane, outgoing);
    return true;
}

void adapter_unsend(struct adapter *adapter, const uint8_t *data, uint32_t length)
{
    struct traffic *lane = &adapter->lanes[lrh_lane(data)].sent;

    if (length == CREDIT_PACKET_BYTES) {
        adapter->sent.updates--;
        return;
    }
    adapter->sent.packets--;
    adapter->sent.bytes -= length;
    lane->packets--;
    lane->bytes -= length;
}

void adapter_reset_link(struct adapter *adapter)
{
    for (struct adapter_lane *lane = adapter->lanes; lane < adapter->lanes + LANE_COUNT; lane++) {
        credit_reset(&lane->credit);
        lane->is_ready = lane->is_starved = false;
        lane->most_credit_blocks = 0;
    }
    adapter->is_idle = true;
}

uint64_t adapter_next_event_ps(const struct adapter *adapter)
{
    uint64_t event_ps = adapter->next_period_ps;

    if (!adapter->is_idle)
        return time_earlier(event_ps, adapter->wire_free_ps);
    FOR_EACH_BIT (lane, adapter->lanes[0].is_ready ? adapter->sending_lanes : 0)
        if (time_before(adapter->now_ps, due_ps(adapter, lane)))
            event_ps = time_earlier(event_ps, due_ps(adapter, lane));

    /* Before the buffer runs dry, or the sender could not keep up with the drain. */
    for (unsigned index = 0; index < adapter->options->lane_count; index++) {
        const struct adapter_lane *lane = &adapter->lanes[index];
        uint64_t drain_bps = adapter->options->drain_bps[index];
        uint32_t blocks = lane->credit.used_blocks / 4 + 1;

        if (drains_slowly(drain_bps) && lane->credit.used_blocks &&
            block_time_ps(drain_bps) < UPDATE_PERIOD_PS)
            event_ps = time_earlier(event_ps, lane->drained_ps + blocks * block_time_ps(drain_bps));
    }
    return event_ps;
}

bool adapter_has_all_credit(const struct adapter *adapter)
{
    for (unsigned index = 0; index < adapter->options->lane_count; index++) {
        const struct adapter_lane *lane = &adapter->lanes[index];

        if (lane->sent.packets && credit_available_blocks(&lane->credit) < lane->most_credit_blocks)
            return false;
    }
    return true;
}
