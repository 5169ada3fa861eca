/* A fabric's NIC on a live device, and all that it needs there. One thread owns it. */
#pragma once

#include "pipeline/base/table.h"
#include "tools/host/options.h"
#include "tools/send/plug.h"

/* After which an ARP request or a greeting is sent again. */
#define ASK_AGAIN_PS (100 * PS_PER_MS)

enum flow_state {
    FLOW_MEASURING,
    FLOW_OPENING,
    FLOW_RUNNING,
    FLOW_CLOSING,
    FLOW_CLOSED,
};

/* A queue pair that this host opened, or one that it serves. Its times are real. */
struct flow {
    struct host *host;
    struct queue_pair_params params;
    struct queue_pair_counters counters; /* once the NIC has closed it */
    uint8_t state;                       /* enum flow_state */
    bool is_in_nic;
    bool has_run;
    bool has_failed;
    bool is_complete; /* as the end that opened it says */
    struct flow_refusal {
        uint8_t verdict; /* enum verdict, which is 0 for none */
        uint8_t transport;
        uint32_t payload_bytes;
    } refusal;
    uint8_t greetings; /* echoes heard while measuring; requests sent while closing */
    uint64_t greet_ps; /* when the next is due */
    uint64_t posted_messages;
    uint64_t messages;
    uint64_t bytes; /* that the sink is known to have */
    uint64_t start_ps;
    uint64_t end_ps; /* of the last progress */
};

struct host {
    const struct host_options *options;
    struct nic_params params;
    struct nic *nic;
    struct plug plug;
    struct table neighbors;
    struct random random;

    uint64_t real_ps;    /* since the start */
    uint64_t stalled_ps; /* by which the NIC's clock is behind that */

    /* Frames that the device has yet to take: first whole ones, and then those of headers only. */
    unsigned whole_count;
    struct packet *whole[BURST_PACKETS];
    struct packet *waiting;
    struct packet *last_waiting;

    struct flow *own;
    unsigned own_count;
    struct flow *served; /* has room for MAX_SERVED_FLOWS */
    unsigned served_count;
    unsigned ended_served_count;

    uint64_t bad_icrc_packets;
    uint64_t errors[DROP_REASON_COUNT];
    bool is_out_of_memory;
};

static inline uint64_t host_nic_ps(const struct host *host)
{
    return host->real_ps - host->stalled_ps;
}
