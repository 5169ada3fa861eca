/*
 * The link layer of a host, for tests. It shares nothing with pipeline/infiniband/credit.h, and
 * counts in totals that never wrap. It ends the test if the switch sends past its credit.
 */
#pragma once

#include "test/pipeline/infiniband/packets.h"

struct host_lane {
    uint32_t size_blocks; /* the test's to set */

    uint64_t sent_blocks;
    uint64_t limit_blocks;    /* up to which the switch lets `sent_blocks` go */
    uint64_t received_blocks; /* with those that were lost, once an update has told of them */
    uint64_t offered_blocks;  /* the last limit given to the switch */
    uint32_t held_blocks;

    bool is_up;      /* it has heard an init packet */
    bool has_normal; /* and a normal one since the last of those */
    bool answers;    /* its next update is an init packet */
    bool wants_to_tell;
};

/* As after power on. */
void host_lane_reset(struct host_lane *lane);

/* As on a sound link. */
void host_lane_start_full(struct host_lane *lane, uint32_t switch_blocks);

void host_lane_hear(struct host_lane *lane, struct update update);
struct update host_lane_tell(struct host_lane *lane, unsigned number);
void host_lane_receive(struct host_lane *lane, uint32_t blocks);
void host_lane_drain(struct host_lane *lane, uint32_t blocks);

static inline uint64_t host_lane_credit(const struct host_lane *lane)
{
    return lane->limit_blocks - lane->sent_blocks;
}

static inline uint32_t at_most_2048(uint32_t blocks)
{
    return blocks < 2048 ? blocks : 2048;
}
