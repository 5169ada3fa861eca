/* An input's flows, written as one job with pattern = list. */
#pragma once

#include "control/import/importer.h"

#define TRAFFIC_JOB "flows"
#define TRAFFIC_DSCP 26

/* Signals are numbered from 1, and 0 is none. */
struct imported_flow {
    struct import_place place;
    uint64_t size_bytes; /* 0 for a flow without end */
    uint64_t start_ps;
    uint32_t number;
    uint32_t source;
    uint32_t destination;
    uint32_t after;
    uint32_t after_count;
    uint32_t signals[2];
    uint8_t dscp;
};

/* What a flow without end sends instead. */
#define ENDLESS_STAND_IN "2MB"

/* All zeros is no traffic. The owner frees `flows`. */
struct imported_traffic {
    struct imported_flow *flows;
    uint32_t count;
    uint32_t room;
    uint64_t last_start_ps;
};

bool traffic_add(struct imported_traffic *traffic, struct import *import,
                 const struct imported_flow *flow);

/* The key of [fabric] that lets the last flow start and end, if the default would not. */
bool traffic_write_time_limit(const struct imported_traffic *traffic, struct import *import);

/* Where there is no flow, an example job lets the fabric run. */
bool traffic_write(const struct imported_traffic *traffic, struct import *import);
