/* What a snapshot holds of the telemetry. */
#pragma once

#include "pipeline/base/address.h"
#include "pipeline/telemetry/histogram.h"

#define FLOW_PATH_PORTS 8

/* Each packet adds to both as its first bit leaves. */
struct queue_histograms {
    struct histogram latency_ps;      /* since its arrival_ps */
    struct histogram occupancy_bytes; /* of its queue, with itself, in whole cells or blocks */
};

struct histograms_snapshot {
    uint16_t port;
    uint8_t queue; /* or lane */
    struct queue_histograms histograms;
};

struct watch_counters {
    uint64_t congestion_events;
    uint64_t late_packets;
};

enum flow_kind {
    FLOW_ETHERNET = 1, /* not IP: the addresses are MACs, and `protocol` is the EtherType */
    FLOW_IPV4,
    FLOW_IPV6,
    FLOW_INFINIBAND, /* the ports are LIDs */
};

/* Whole words with no padding, and zero wherever a packet has no such field. */
struct flow_key {
    uint8_t kind; /* enum flow_kind */
    uint8_t has_queue_pair;
    uint16_t protocol;
    uint32_t queue_pair; /* the destination's */
    uint16_t source_port;
    uint16_t destination_port;
    uint32_t unused;
    uint8_t source[16];
    uint8_t destination[16];
};

/* Packets count as they leave or are dropped, each copy of a flood apart. */
struct flow_record {
    struct flow_key key;
    uint64_t first_ns; /* from the start of the run */
    uint64_t last_ns;
    uint64_t sent_packets;
    uint64_t sent_bytes;
    uint64_t dropped_packets;
    uint64_t marked_packets;    /* by this switch, with ECN or FECN */
    uint64_t reordered_packets; /* that left after one that came in after them */
    uint64_t late_psn_packets; /* whose PSN is not past the highest yet: also resent, or upstream */
    uint64_t latency_sum_ns;
    uint64_t latency_max_ps;
    uint16_t in_port;    /* of the latest packet, or NO_PORT */
    uint8_t priority;    /* likewise; or the service level */
    uint8_t last_reason; /* enum drop_reason */
    uint8_t path_count;
    uint16_t path_ports[FLOW_PATH_PORTS]; /* the first few that it left by; NO_PORT if removed */
    uint64_t path_packets[FLOW_PATH_PORTS];
};
