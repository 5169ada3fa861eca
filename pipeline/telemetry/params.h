/* The parts of switch_params that say what is watched and recorded. All zeros is nothing. */
#pragma once

#include <stdint.h>

#define MAX_FLOW_ENTRIES 4000000
#define MAX_RECORDS_PER_S 10000000
#define MAX_RECORD_BURST 100000

/* Of one queue or lane. */
struct watch_params {
    uint64_t congestion_bytes;
    uint64_t latency_ps;
};

struct telemetry_params {
    uint8_t histograms;
    uint32_t flow_entries; /* of each worker */
    uint64_t flow_idle_ps; /* after which a flow gives way to a new one, if the table is full */

    /* For each drop reason and each kind of notice, and each worker. */
    uint32_t records_per_s;
    uint32_t record_burst;
};
