/*
 * How fast one lane can receive packets of the MTU, when each leaves at once by a port as fast. A
 * packet's credit is away from its first bit at the sender until the update that returns it.
 */
#pragma once

#include "pipeline/params.h"

/* The design's figures, whatever the slowdown. */
struct credit_loop {
    uint64_t round_trip_ps; /* the cable twice, the latency, the packet and the update */
    uint32_t packet_bytes;
    uint32_t packet_count; /* that the credit covers */
    uint64_t most_bps;     /* at most the port's speed */
    uint64_t needed_bytes; /* of credit, for that speed */
};

struct credit_loop credit_loop_compute(const struct global_params *global,
                                       const struct port_params *port, uint32_t buffer_bytes);
