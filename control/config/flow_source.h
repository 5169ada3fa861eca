/* What follows `flows:` in a port's device, such as "dst=10.128.0.0/14,count=4096". */
#pragma once

#include "pipeline/base/address.h"
#include "pipeline/base/error.h"

#define FLOW_SOURCE_LEAST_BYTES 60
#define FLOW_SOURCE_MOST_BYTES 2048

/* Flow n goes to first_destination + n * destination_step. Addresses are in host order. */
struct flow_source {
    uint32_t first_destination;
    uint32_t destination_step;
    uint32_t count;
    uint32_t source;
    struct mac destination_mac;
    uint16_t frame_bytes;
    uint8_t dscp;
};

bool flow_source_parse(const char *text, struct flow_source *flows, struct error *error);
