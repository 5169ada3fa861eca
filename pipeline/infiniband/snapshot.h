/* What a snapshot holds of a port in the InfiniBand mode. */
#pragma once

#include "pipeline/infiniband/params.h"
#include "pipeline/telemetry/snapshot.h"

/*
 * X(field, its name in perfquery). All have 64 bits, like the extended counters. Flow-control
 * packets count only in the two that name them.
 */
#define LINK_COUNTERS(X)                                         \
    X(symbol_errors, "SymbolErrorCounter")                       \
    X(link_error_recoveries, "LinkErrorRecoveryCounter")         \
    X(link_downs, "LinkDownedCounter")                           \
    X(rcv_errors, "PortRcvErrors")                               \
    X(rcv_remote_physical_errors, "PortRcvRemotePhysicalErrors") \
    X(rcv_switch_relay_errors, "PortRcvSwitchRelayErrors")       \
    X(xmit_discards, "PortXmitDiscards")                         \
    X(xmit_constraint_errors, "PortXmitConstraintErrors")        \
    X(rcv_constraint_errors, "PortRcvConstraintErrors")          \
    X(local_link_integrity_errors, "LocalLinkIntegrityErrors")   \
    X(excessive_overruns, "ExcessiveBufferOverrunErrors")        \
    X(vl15_dropped, "VL15Dropped")                               \
    X(xmit_words, "PortXmitData")                                \
    X(rcv_words, "PortRcvData")                                  \
    X(xmit_packets, "PortXmitPkts")                              \
    X(rcv_packets, "PortRcvPkts")                                \
    X(xmit_wait_ticks, "PortXmitWait")                           \
    X(unicast_xmit_packets, "PortUnicastXmitPkts")               \
    X(unicast_rcv_packets, "PortUnicastRcvPkts")                 \
    X(multicast_xmit_packets, "PortMulticastXmitPkts")           \
    X(multicast_rcv_packets, "PortMulticastRcvPkts")             \
    X(local_physical_errors, "PortLocalPhysicalErrors")          \
    X(malformed_packets, "PortMalformedPktErrors")               \
    X(buffer_overruns, "PortBufferOverrunErrors")                \
    X(dlid_mapping_errors, "PortDLIDMappingErrors")              \
    X(vl_mapping_errors, "PortVLMappingErrors")                  \
    X(looping_errors, "PortLoopingErrors")                       \
    X(inactive_discards, "PortInactiveDiscards")                 \
    X(neighbor_mtu_discards, "PortNeighborMTUDiscards")          \
    X(switch_lifetime_discards, "PortSwLifetimeLimitDiscards")   \
    X(head_lifetime_discards, "PortSwHOQLifetimeLimitDiscards")  \
    X(xmit_flow_packets, "PortXmitFlowPkts")                     \
    X(rcv_flow_packets, "PortRcvFlowPkts")

struct link_counters {
#define X(field, name) uint64_t field;
    LINK_COUNTERS(X)
#undef X
};

struct lane_counters {
    uint64_t rx_packets; /* that the buffer took */
    uint64_t tx_packets;
    uint64_t tx_bytes;
    uint64_t overruns;
    uint64_t healed_blocks; /* sent by the far end and lost, and given back on its next update */
    uint64_t fecn_marked;
    uint64_t stalls;
};

/* VL15 has only `queued` and the counters. */
struct lane_snapshot {
    /* Receiving. */
    uint32_t buffer_blocks;
    uint32_t used_blocks;
    uint32_t peak_used_blocks;
    uint32_t granted_blocks; /* that the far end may still send */
    uint16_t abr;
    uint16_t fccl_sent;

    /* Sending. */
    uint32_t credit_blocks;
    uint32_t queued_packets;
    uint32_t queued_blocks;
    uint32_t peak_queued_blocks;
    uint16_t fctbs;
    uint16_t fccl_received;
    uint64_t starved_ns; /* with a packet ready, and too little credit for it */
    bool initialised;
    bool starved;
    bool stalled;

    struct lane_counters counters;
    struct watch_counters watch;
};

struct link_snapshot {
    enum link_state state;
    uint64_t xmit_wait_ns; /* PortXmitWait, whose tick is a symbol time */
    struct link_counters counters;
    struct lane_snapshot lanes[LANE_COUNT];
};
