/*
 * A running fabric: a pipeline for each switch, a NIC for each host, the links between them, and
 * the timed events. It knows nothing of jobs. One thread owns it.
 */
#pragma once

#include "pipeline/snapshot.h"
#include "pipeline/telemetry/histogram.h"
#include "tools/sim/fabric/routing.h"

struct network;
struct connection;

/* What the connections of one job have done, closed ones too. The network writes it. */
struct traffic {
    struct queue_pair_counters counters; /* both ends' together; whole once the run has ended */
    struct histogram latency_ps;         /* of data packets, from first bit out to last bit in */
    uint64_t *series_bytes;              /* the payload placed in each network_interval_ps */
    uint32_t series_count;
};

/*
 * These come in order of time. They may connect, post, close, set alarms and stop, as of `now_ps`
 * or later. False ends the run with the error.
 */
struct network_client {
    void *context;
    bool (*delivered)(void *context, void *owner, uint32_t tag, uint64_t now_ps,
                      struct error *error);
    bool (*failed)(void *context, void *owner, uint64_t now_ps, struct error *error);
    bool (*alarm)(void *context, void *owner, uint64_t now_ps, struct error *error);
};

/* Shown each frame that crosses a tapped link, in order of time for each direction. */
struct network_tap {
    void *context;
    bool (*sees)(void *context, uint32_t from_end, const struct packet *packet,
                 struct error *error);
};

/*
 * Takes none of the three, which must outlive it. The routing may have served other networks
 * before. It refuses an event that names no link, and a fabric that would not fit in memory with
 * `extra_bytes`. There is a `struct traffic` for each job.
 */
struct network *network_create(const struct fabric_spec *spec, struct topology *topology,
                               struct routing *routing, uint64_t extra_bytes, struct error *error);
void network_free(struct network *network);

/* About what the whole process takes while the fabric is calm. */
uint64_t network_needed_bytes(const struct network *network);

/* The least of what the machine has free, and what a container and ulimit allow. */
uint64_t network_available_bytes(void);

enum mode network_mode(const struct network *network);

/* About what an open connection takes, for `extra_bytes`. */
uint64_t network_connection_bytes(const struct fabric_spec *spec);

/* Taps both directions. Every tapped link goes to the last `tap` given. */
void network_tap_link(struct network *network, uint32_t end, const struct network_tap *tap);

/* A queue pair from one host to another, with the job's operation and limit. */
struct connection *network_connect(struct network *network, uint32_t job, uint32_t source,
                                   uint32_t destination, uint8_t dscp, void *owner,
                                   struct error *error);

/*
 * The message can start the NIC's latency after `at_ps`. Those of one connection must be posted in
 * order of time, and are delivered in that order.
 */
bool network_post(struct network *network, struct connection *connection, uint64_t at_ps,
                  uint64_t bytes, uint32_t tag, struct error *error);

/* Both ends' counters together. */
struct queue_pair_counters network_connection_counters(const struct network *network,
                                                       const struct connection *connection);

/* Nothing more is heard of it. What is left open is closed with the network. */
void network_close(struct network *network, struct connection *connection);

bool network_set_alarm(struct network *network, uint64_t at_ps, void *owner, struct error *error);

/* From a callback: the run is over. */
void network_stop(struct network *network);

/* For how long a queue pair that makes no progress goes on trying. */
static inline uint64_t nic_patience_ps(const struct nic_params *params)
{
    return (params->retries + UINT64_C(1)) * params->ack_timeout_ps;
}

enum run_end {
    RUN_STOPPED,
    RUN_IDLE, /* nothing more would have happened */
    RUN_DEADLOCKED,
    RUN_OUT_OF_TIME,
};

/* A queue that the next one's switch pauses, or gives no credit. The last waits for the first. */
struct deadlock_step {
    uint32_t end;
    uint8_t queue;
    uint64_t queued_bytes;
};

/* sent = received + dropped + in_network, over the hosts' frames and the switches' own. */
struct network_outcome {
    enum run_end end;
    uint64_t end_ps;
    uint64_t packet_hops;
    uint64_t drops[DROP_REASON_COUNT]; /* by all switches and hosts, and on links */
    uint64_t sent_packets;
    uint64_t received_packets; /* by hosts, or consumed by switches */
    uint64_t dropped_packets;
    uint64_t in_network_packets;

    /* The first deadlock, if there was one. The run goes on where a watchdog or a lifetime may
     * break it. */
    const struct deadlock_step *cycle;
    uint32_t cycle_length;
    uint64_t deadlock_ps; /* when it was seen */
    uint64_t lifetime_ps; /* InfiniBand: the shortest of a packet at the head of its queues, or 0 */
};

/* Once. It fails for want of memory, on an interrupt, or with a callback. */
bool network_run(struct network *network, const struct network_client *client,
                 struct network_outcome *outcome, struct error *error);

/* After the run. */
const struct traffic *network_traffic(const struct network *network, uint32_t job);
uint64_t network_interval_ps(const struct network *network);
const struct routing *network_routing(const struct network *network);
struct nic_port_counters network_host_counters(const struct network *network, uint32_t host,
                                               unsigned plane);

/* InfiniBand. Of a host's port or a switch's. */
struct link_counters network_link_counters(const struct network *network, uint32_t end);

/* InfiniBand. That of a host or a switch in a plane, or 0. */
uint16_t network_lid(const struct network *network, uint32_t node, unsigned plane);

const struct pipeline *network_switch(const struct network *network, uint32_t node);

/* For how long frames held the link in the direction that leaves this end. */
uint64_t network_busy_ps(const struct network *network, uint32_t end);
