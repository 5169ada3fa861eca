/*
 * Congestion control. A controller sets the allowance of one path: the packets of one channel on
 * one plane. To add one, give it a state, a `struct controller` and a value of enum congestion.
 */
#pragma once

#include "pipeline/nic/params.h"
#include "pipeline/packet/signals.h"

/* Bytes here are those on the wire, with preambles and gaps. The controller writes it. */
struct allowance {
    uint64_t rate_bps;     /* above 0 */
    uint32_t window_bytes; /* of what no reply has covered; one packet may always go. 0 for none */
    uint32_t probe_bytes;  /* a probe follows each so many; 0 for none. A window needs probes. */
};

/* What a controller is told of its path. The NIC writes it. */
struct path_facts {
    const struct nic_params *params;
    uint64_t line_bps;
    uint64_t base_rtt_ps;  /* of a full packet and its answer, with every queue empty */
    uint32_t packet_bytes; /* of a full one */
    uint32_t sent_bytes;   /* so far, wrapping */
};

enum signal_kind {
    SIGNAL_CNP,
    SIGNAL_REPLY,
    SIGNAL_REPORT,
};

struct congestion_signal {
    enum signal_kind kind;

    /* Of the probe that a reply or a report is about. */
    uint64_t age_ps;
    uint32_t offset_bytes; /* sent_bytes when it left */

    /* A reply. */
    bool was_marked;
    unsigned hop_count; /* at most MAX_HOP_RECORDS */
    const uint8_t *hops;

    /* A report. */
    uint32_t queue_bytes;
    uint64_t speed_bps;
    unsigned load_permille;
};

/* The state starts as zeros. Times never go back. All but `start` may be NULL. */
struct controller {
    size_t state_bytes;
    bool is_per_destination; /* and not for each queue pair */
    uint8_t hop_room;        /* in its probes */
    bool (*wants_reports)(const struct nic_params *params);

    void (*start)(void *state, const struct path_facts *path, uint64_t now_ps,
                  struct allowance *allowance);
    void (*hear)(void *state, const struct path_facts *path, uint64_t now_ps,
                 const struct congestion_signal *signal, struct allowance *allowance);

    /*
     * Runs its timers up to now, and counts `bytes` as just sent, which may be 0. Returns how long
     * the rate is sure not to rise by a timer, or 0 if no timer will raise it.
     */
    uint64_t (*advance)(void *state, const struct path_facts *path, uint64_t now_ps, uint32_t bytes,
                        struct allowance *allowance);
};

extern const struct controller dcqcn_controller, hpcc_controller, rtt_ecn_controller,
    fecn_becn_controller;
