/* Random InfiniBand switches, and traffic to suit them. */
#pragma once

#include "test/pipeline/infiniband/network.h"

#define SPRAYED_LID 0x100 /* behind every port */

/* What stays the same when a switch is configured anew. */
struct shape {
    unsigned host_count;
    uint32_t mtu_bytes;
    uint64_t latency_ps; /* lowering it would let new packets pass those in the switch */
    uint8_t lane_counts[MAX_HOSTS];
    bool bit_errors;
    bool discards; /* for lifetimes, partitions, MTUs and service levels */
};

struct shape random_shape(struct random *random);

/* Its ports need credit, and come in a random order. GROUP_LID has them all. */
struct switch_params *random_switch(struct random *random, const struct shape *shape);

/* A network's `choose`, for a `context` that is its shape. */
void choose_at_random(struct network *network, struct packet_spec *spec);

/* Of all that was sent, dropped and counted, with times from `start_ps`. */
uint64_t digest_outcome(struct rig *rig, uint64_t start_ps);
