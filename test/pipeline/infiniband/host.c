#include "test/pipeline/infiniband/host.h"

#include "test/support/unit.h"

/* The first total from `from` on that ends in these 12 bits. */
static uint64_t unwrapped(uint64_t from, uint32_t twelve_bits)
{
    return from + (twelve_bits - from) % 4096;
}

void host_lane_reset(struct host_lane *lane)
{
    *lane = (struct host_lane){.size_blocks = lane->size_blocks, .wants_to_tell = true};
}

void host_lane_start_full(struct host_lane *lane, uint32_t switch_blocks)
{
    *lane = (struct host_lane){
        .size_blocks = lane->size_blocks,
        .limit_blocks = at_most_2048(switch_blocks),
        .offered_blocks = at_most_2048(lane->size_blocks),
        .is_up = true,
        .has_normal = true,
    };
}

void host_lane_hear(struct host_lane *lane, struct update update)
{
    if (update.operand == INIT) {
        /* An offer that crossed this packet on the cable still stands. */
        lane->received_blocks = unwrapped(lane->received_blocks, update.fctbs);
        if (!lane->is_up)
            lane->offered_blocks = lane->received_blocks;
        lane->answers = !lane->has_normal;
        lane->is_up = lane->wants_to_tell = true;
        lane->has_normal = false;
        lane->limit_blocks = lane->sent_blocks;
        return;
    }
    if (!lane->is_up)
        return;

    uint64_t limit_blocks = unwrapped(lane->sent_blocks, update.fccl);
    uint64_t received_blocks = unwrapped(lane->received_blocks, update.fctbs);

    /* Credit, once given, is never taken back, and the switch counts no more than it was given. */
    REQUIRE(limit_blocks >= lane->limit_blocks && limit_blocks <= lane->sent_blocks + 2048);
    REQUIRE(received_blocks <= lane->offered_blocks);
    lane->wants_to_tell |= received_blocks != lane->received_blocks;
    lane->limit_blocks = limit_blocks;
    lane->received_blocks = received_blocks;
    lane->has_normal = true;
    lane->answers = false;
}

struct update host_lane_tell(struct host_lane *lane, unsigned number)
{
    uint64_t offered_blocks =
        lane->received_blocks + at_most_2048(lane->size_blocks - lane->held_blocks);
    bool is_init = !lane->is_up || lane->answers;

    lane->wants_to_tell = lane->answers;
    lane->answers = false;
    if (!is_init)
        lane->offered_blocks = offered_blocks;
    return (struct update){.operand = is_init ? INIT : NORMAL,
                           .lane = (uint8_t)number,
                           .fctbs = lane->sent_blocks % 4096,
                           .fccl = offered_blocks % 4096};
}

void host_lane_receive(struct host_lane *lane, uint32_t blocks)
{
    if (!lane->is_up)
        return;
    lane->received_blocks += blocks;
    lane->held_blocks += blocks;
    REQUIRE(lane->received_blocks <= lane->offered_blocks);
    REQUIRE(lane->held_blocks <= lane->size_blocks);
}

void host_lane_drain(struct host_lane *lane, uint32_t blocks)
{
    lane->held_blocks -= blocks < lane->held_blocks ? blocks : lane->held_blocks;
    lane->wants_to_tell = true;
}
