/* What a link tells of itself: to a snapshot, and to the other workers of a crew. */
#include "pipeline/infiniband/infiniband.h"
#include "pipeline/infiniband/starvation.h"

enum {
    CONDITION_STARVED = 1 << 0,
    CONDITION_STALLED = 1 << 1,
};

static void copy_credit(const struct lane *lane, struct lane_snapshot *copy)
{
    const struct credit *credit = &lane->credit;

    copy->buffer_blocks = credit->size_blocks;
    copy->used_blocks = credit->used_blocks;
    copy->peak_used_blocks = lane->peak_used_blocks;
    copy->granted_blocks = credit->promised_blocks;
    copy->abr = credit->abr;
    copy->fccl_sent = credit->told_fccl;
    copy->credit_blocks = credit_available_blocks(credit);
    copy->fctbs = credit->fctbs;
    copy->fccl_received = credit->fccl;
    copy->initialised = credit->heard_init;
}

uint64_t link_copy(const struct port *port, uint64_t now_ps, struct link_snapshot *copy)
{
    const struct link *link = port->link;
    uint64_t wait_ps = port->remote ? 0 : starvation_unwound_wait_ps(port, now_ps), queued = 0;

    copy->counters = link->counters;
    copy->counters.symbol_errors = port->counters.bit_errors;
    copy->counters.unicast_xmit_packets =
        link->counters.xmit_packets - link->counters.multicast_xmit_packets;
    if (port->remote)
        return 0;
    copy->state = link->state;
    copy->xmit_wait_ns = (uint64_t)((link->wait_ps + wait_ps) / PS_PER_NS);
    copy->counters.xmit_wait_ticks =
        (uint64_t)((link->wait_bps_ps + (total_t)wait_ps * port->wire.speed_bps) /
                   (8 * PS_PER_S * SYMBOL_BYTES));
    for (unsigned number = 0; number < LANE_COUNT; number++) {
        const struct lane *lane = &link->lanes[number];

        copy->lanes[number] = (struct lane_snapshot){
            .queued_packets = lane->queued_packets,
            .queued_blocks = lane->queued_blocks,
            .peak_queued_blocks = lane->peak_queued_blocks > lane->queued_blocks
                                      ? lane->peak_queued_blocks
                                      : lane->queued_blocks,
            .starved_ns =
                (uint64_t)((lane->starved_ps + starvation_unwound_ps(link, number, now_ps)) /
                           PS_PER_NS),
            .starved = link->starved >> number & 1 && !time_before(now_ps, lane->starved_since_ps),
            .stalled = link->stalled >> number & 1,
            .counters = lane->counters,
            .watch = lane->watch.counters,
        };
        if (link->data_lanes >> number & 1)
            copy_credit(lane, &copy->lanes[number]);
        queued += lane->queued_packets;
    }
    return queued;
}

void link_clear_watermarks(struct link *link)
{
    for (struct lane *lane = link->lanes; lane < link->lanes + LANE_COUNT; lane++) {
        lane->peak_used_blocks = lane->credit.used_blocks;
        lane->peak_queued_blocks = lane->queued_blocks;
    }
}

amount_t link_lane_depth(const struct link *link, unsigned lane)
{
    return (amount_t){(int32_t)link->lanes[lane].queued_blocks, 0};
}

amount_t link_lane_condition(const struct link *link, unsigned lane)
{
    return (amount_t){(link->starved >> lane & 1 ? CONDITION_STARVED : 0) |
                          (link->stalled >> lane & 1 ? CONDITION_STALLED : 0),
                      (int32_t)link->state};
}

static uint16_t with_lane(uint16_t lanes, unsigned lane, bool is_in)
{
    return (uint16_t)((lanes & ~(1U << lane)) | (unsigned)is_in << lane);
}

void link_set_lane(struct link *link, unsigned lane, amount_t depth, amount_t condition)
{
    link->lanes[lane].queued_blocks = (uint32_t)depth[CELLS];
    link->starved = with_lane(link->starved, lane, condition[0] & CONDITION_STARVED);
    link->stalled = with_lane(link->stalled, lane, condition[0] & CONDITION_STALLED);
    link->state = (enum link_state)condition[1];
}
