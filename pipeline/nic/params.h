/* All that defines a host's NIC, as plain numbers. Any number of NICs may share one, read-only. */
#pragma once

#include "pipeline/base/wire.h"
#include "pipeline/packet/roce.h"
#include "pipeline/params.h"

#define MAX_PLANES 16
#define MIN_PAYLOAD_BYTES 256
#define MAX_PAYLOAD_BYTES 4096
#define MAX_WINDOW_PACKETS (1 << 20)
#define MAX_RETRIES 7
#define SIGNALS_WITH_DATA UINT8_MAX
#define MAX_MESSAGE_BYTES (UINT64_C(1) << 44)

enum transport {
    TRANSPORT_GO_BACK_N,
    TRANSPORT_SELECTIVE, /* places what comes out of order, and repairs only what was lost */
};

enum congestion {
    CONGESTION_NONE,
    CONGESTION_DCQCN,
    CONGESTION_HPCC,
    CONGESTION_RTT_ECN,
    CONGESTION_FECN_BECN,
};

enum plane_balance {
    PLANES_ADAPTIVE,  /* a rate for each destination and plane; the emptiest plane that it allows */
    PLANES_OBLIVIOUS, /* in turn, under one rate */
    PLANES_SOFTWARE,  /* likewise, but a packet keeps its plane until a timeout gives that up */
};

struct dcqcn_params {
    uint32_t gain_ppm; /* g */
    uint64_t alpha_period_ps;
    uint64_t decrease_period_ps;
    uint64_t increase_period_ps;
    uint64_t increase_bytes; /* the byte counter; 0 for none */
    uint32_t fast_recovery_steps;
    uint32_t additive_increase_ppm; /* of the line rate, like the next two */
    uint32_t hyper_increase_ppm;
    uint32_t min_rate_ppm;
    uint8_t clamps_target;
};

struct hpcc_params {
    uint32_t utilisation_ppm; /* eta */
    uint32_t max_stage;
    uint32_t additive_increase_ppm; /* of the line rate, like the next */
    uint32_t min_rate_ppm;
};

struct rtt_ecn_params {
    uint64_t target_ps;        /* of queueing, over a whole path */
    uint32_t increase_ppm;     /* of the largest window, in each round trip */
    uint32_t max_decrease_ppm; /* of the window, in one round trip */
    uint8_t uses_reports;      /* from the switches */
};

enum cct_shape {
    CCT_LINEAR,
    CCT_QUADRATIC,
};

struct fecn_becn_params {
    uint32_t increase; /* of the index, for each BECN */
    uint32_t least;
    uint32_t limit; /* the table's last index, above 0 */
    uint64_t timer_ps;
    uint32_t max_delay_packets; /* the last entry; the first is 0 */
    uint8_t table;              /* enum cct_shape */
};

/* In InfiniBand, a service level stands wherever a DSCP is named, and is its own priority. */
struct nic_params {
    uint8_t mode;           /* enum mode */
    uint32_t payload_bytes; /* the path MTU */
    uint8_t transport;      /* enum transport */
    uint8_t congestion;     /* enum congestion */
    uint8_t plane_balance;  /* enum plane_balance */

    uint8_t marks; /* writes and read responses, as free to be reordered */
    uint8_t mark_bth_byte;
    uint8_t mark_mask;

    uint8_t signal_dscp; /* of CNPs and replies to probes; or SIGNALS_WITH_DATA */
    uint8_t priority_of_dscp[DSCP_COUNT];
    uint8_t obeyed_priorities; /* whose pauses it acts on */

    uint64_t latency_ps;       /* from a post, or a packet's last bit in, to the first bit out */
    uint32_t ack_packets;      /* a source asks for an ACK at least so often */
    uint32_t window_packets;   /* the most that a queue pair leaves unacknowledged */
    uint64_t ack_timeout_ps;   /* without progress, before it goes back */
    uint8_t retries;           /* of that, in a row, before the queue pair fails */
    uint64_t repair_delay_ps;  /* for which a gap counts as reordering and not as loss */
    uint64_t cnp_gap_ps;       /* the least between two CNPs of a queue pair on one plane */
    uint64_t plane_timeout_ps; /* without a reply, after which a plane is dead for a destination */

    struct dcqcn_params dcqcn;
    struct hpcc_params hpcc;
    struct rtt_ecn_params rtt_ecn;
    struct fecn_becn_params fecn_becn;
};

/* Of a frame with so much between its BTH and its ICRC. */
static inline uint32_t nic_frame_bytes(const struct nic_params *params, uint32_t body_bytes)
{
    return body_bytes + (params->mode == MODE_ETHERNET
                             ? ROCE_BODY_AT + ROCE_ICRC_BYTES
                             : LRH_BYTES + BTH_BYTES + ICRC_BYTES + VCRC_BYTES);
}

/* For how many bytes' time a frame holds a link. */
static inline uint32_t link_wire_bytes(enum mode mode, uint32_t frame_bytes)
{
    return mode == MODE_ETHERNET ? ethernet_wire_bytes(frame_bytes) : frame_bytes;
}
