/*
 * The payload with which the dataplane answers the request "sflow": a struct sflow_batch, and then
 * its samples. Both processes are of one build, so it is in the machine's own layout.
 */
#pragma once

#include "control/config/live_params.h"
#include "pipeline/params.h"

#define SFLOW_HEADER_BYTES 128

/* A packet as it left. The pool and the drops are its port's since the epoch began, and wrap. */
struct sflow_sample {
    uint64_t departure_ps;
    uint32_t pool;
    uint32_t drops;
    uint32_t frame_bytes;
    uint32_t transit_ns; /* this and the queue only if it came from a port */
    uint16_t in_port;    /* NO_PORT for the switch's own */
    uint16_t out_port;
    uint8_t queue; /* or lane */
    uint8_t stored_bytes;
    uint8_t bytes[SFLOW_HEADER_BYTES];
};

struct sflow_batch {
    uint64_t epoch; /* another in each dataplane, and when the rate or a port's number changes */
    uint32_t sample_count;
    uint32_t sample_rate;
    uint16_t port_count;
    uint8_t is_infiniband;
    char port_names[MAX_LIVE_PORTS][NAME_BYTES];
};
