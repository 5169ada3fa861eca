/*
 * NICs joined by a wire that a test scripts. It reads frames by the offsets of the RoCEv2 standard,
 * and shares no code with the NIC. Whatever a test is about, the net ends it if a packet leaks, two
 * frames overlap on a port, one leaves before the moment that nic_next_event gave, a packet is
 * placed twice, or a message is delivered or acknowledged early, twice or out of order.
 */
#pragma once

#include "pipeline/nic/nic.h"
#include "test/pipeline/rig/rig.h"

#define US PS_PER_US
#define MS PS_PER_MS

#define NET_HOSTS 3
#define NET_FLOWS 8
#define FLOW_MESSAGES 64
#define KEPT_BYTES 400
#define PSN_COUNT (1 << 24)
#define NIC_ADDRESS(host) (UINT32_C(0x0a000002) + ((host) << 8))
#define TAG_OF(message) (UINT32_C(0xabc00000) + (message))

/* What net_params and net_start give. */
#define MTU 1024
#define LINE_BPS (100 * GBPS)
#define CABLE_PS (2 * US)
#define NIC_LATENCY_PS (600 * PS_PER_NS)
#define BASE_RTT_PS (5 * US)
#define DATA_DSCP 26
#define DATA_PRIORITY 3
#define SIGNAL_DSCP 48
#define SIGNAL_PRIORITY 6

enum {
    AT_IP = 14,
    AT_UDP = 34,
    AT_BTH = 42,
    AT_BODY = 54,
    BARE_BYTES = AT_BODY + 4, /* with the ICRC */

    OP_READ_REQUEST = 0x0c,
    OP_ACK = 0x11,
    OP_CNP = 0x81,
    OP_PROBE = 0xc0,
    OP_REPLY = 0xc1,
    OP_REPORT = 0xc2,
    OP_DATA = 0x100, /* to net_count and net_nth, any opcode that has a payload */
    OP_NAK,
};

/* A frame as it left. */
struct seen {
    uint64_t at_ps;
    unsigned host;
    unsigned plane;
    uint32_t length;
    uint32_t stored;
    uint8_t opcode;
    bool asks;
    uint32_t queue_pair;
    uint32_t psn;
    uint8_t bytes[KEPT_BYTES];
};

/* All zeros lets a frame through. */
struct fate {
    bool drops;
    bool marks; /* if it is capable of ECN */
    uint64_t late_ps;
    uint64_t copy_after_ps; /* 0 for no copy */
};

struct flow {
    struct net *net;
    struct queue_pair_params params; /* the source's */
    unsigned source;
    unsigned sink;
    unsigned posted;
    unsigned delivered;
    unsigned acknowledged;
    unsigned failures;
    uint64_t end_packet[FLOW_MESSAGES];
    uint64_t packets;
    uint32_t *unplaced_bytes; /* of each packet */
    uint64_t placed_packets;  /* with none missing before them */
    uint64_t posted_bytes;
    uint64_t delivered_ps; /* the last */
    uint64_t failed_ps;
};

struct net {
    struct nic_params params;
    unsigned planes;
    uint64_t now_ps;
    struct fate (*script)(struct net *net, const struct seen *frame); /* or NULL */
    void *context;
    uint64_t idle_step_ps; /* if not 0, the NICs are also advanced so often */

    /* Host 0's frames on a plane queue for this rate, if it is not 0, and are marked above 1 us. */
    uint64_t narrow_bps[MAX_PLANES];
    uint64_t narrow_free_ps[MAX_PLANES];

    struct net_host {
        struct net *net;
        struct nic *nic;
        uint64_t speed_bps[MAX_PLANES];
        uint64_t free_ps[MAX_PLANES];
    } hosts[NET_HOSTS];
    struct flow flows[NET_FLOWS];
    unsigned flow_count;
    struct seen *seen;
    unsigned seen_count;
    unsigned seen_room;
    struct flight *flights;
    long live_packets;
    long packets_left; /* that can be allocated; negative for any number */
};

struct nic_params net_params(enum transport transport, enum congestion congestion);
struct net *net_start(struct nic_params params, unsigned planes);
void net_finish(struct net *net);

/* For a test that wants other callbacks than the net's. */
struct nic_driver net_driver(struct net *net, unsigned host);
void net_replace_nic(struct net *net, unsigned index, const struct nic_driver *driver);

/* A frame that passes for data may be placed, so this NIC's owner believes anything. */
void net_make_gullible(struct net *net, unsigned host);

/* Opens both ends, filling in what `params` has as 0, but for the first PSN. */
struct flow *net_connect(struct net *net, unsigned source, unsigned sink,
                         struct queue_pair_params params);

/* From host 0 to host 1, with one message posted. */
struct flow *net_flow(struct net *net, enum operation operation, uint64_t bytes);
void flow_post(struct flow *flow, uint64_t bytes);
bool flow_is_done(const struct flow *flow);
const struct queue_pair_counters *at_source(const struct flow *flow);
const struct queue_pair_counters *at_sink(const struct flow *flow);

void net_run_until(struct net *net, uint64_t until_ps);

/* Until nothing is left to happen, which must be within a minute of virtual time. */
void net_run(struct net *net);

/* The frame's last bit arrives now. */
void net_inject(struct net *net, unsigned host, const struct seen *frame);
void net_pause(struct net *net, unsigned host, unsigned plane, uint8_t priorities, uint16_t quanta);
void net_set_speed(struct net *net, unsigned host, unsigned plane, uint64_t speed_bps);

bool seen_is(const struct seen *frame, unsigned kind);
uint32_t seen_word(const struct seen *frame, unsigned at);
unsigned net_count(const struct net *net, unsigned kind);
const struct seen *net_nth(const struct net *net, unsigned kind, unsigned index);

/* Of the data that left by a plane from one moment to before another, with preambles and gaps. */
double net_gbps(const struct net *net, unsigned plane, uint64_t from_ps, uint64_t to_ps);

/* A script, whose context is a struct losses. */
struct loss {
    unsigned kind;
    uint32_t psn;
    unsigned times;
};

struct losses {
    struct loss items[6];
};

struct fate lose_listed(struct net *net, const struct seen *frame);
struct fate lose_all(struct net *net, const struct seen *frame);
#define NET_LOSE(net, ...) \
    ((net)->script = lose_listed, (net)->context = &(struct losses){{__VA_ARGS__}})
