/*
 * A copy of a pipeline's counters and tables at one moment. The pipeline's thread takes it; after
 * that any thread may read it, for as long as the plan lives.
 */
#pragma once

#include "pipeline/buffer/layout.h"
#include "pipeline/infiniband/snapshot.h"
#include "pipeline/pipeline.h"
#include "pipeline/telemetry/snapshot.h"

/* received + generated = sent + dropped + consumed + queued, always. */
struct packet_totals {
    uint64_t received;
    uint64_t generated; /* the switch's own frames, and the extra copies of a flood */
    uint64_t sent;
    uint64_t dropped;
    uint64_t consumed;
    uint64_t queued; /* in queues, or waiting for a neighbor's answer */
};

struct port_counters {
    uint64_t rx_packets;
    uint64_t rx_bytes;
    uint64_t tx_packets;
    uint64_t tx_bytes;
    uint64_t ecn_marked; /* or given FECN */
    uint64_t rx_dropped; /* before an egress port was chosen, or for want of headroom */
    uint64_t tx_dropped; /* on the way to this port */
    uint64_t pfc_sent;   /* pauses, refreshes and resumes */
    uint64_t pfc_received;
    uint64_t pause_sent; /* 802.3x */
    uint64_t pause_received;
    uint64_t bit_errors;
    uint64_t crc_errors;    /* packets that they damaged */
    uint64_t state_changes; /* up to down, or back */
};

/* Reports and notifications count on the port by which their cause came in, and they leave. */
struct signal_counters {
    uint64_t ecn_spared; /* packets whose queue was past ecn_min, while another member's was not */
    uint64_t reports_sent;
    uint64_t reports_suppressed;
    uint64_t hop_records;
    uint64_t notifications_sent;
    uint64_t notifications_received;
};

struct queue_counters {
    uint64_t tx_packets;
    uint64_t tx_bytes;
    uint64_t ecn_marked;
    uint64_t tail_dropped;
    uint64_t wred_dropped;
    uint64_t watchdog_dropped;
    uint64_t storms;
    uint64_t storms_ended;
};

struct group_counters {
    uint64_t admitted_packets;
    uint64_t headroom_dropped;
};

struct priority_counters {
    uint64_t xoff_sent; /* refreshes too */
    uint64_t xon_sent;
    uint64_t xoff_received; /* whether or not this priority obeys */
    uint64_t xon_received;
    uint64_t pausing_ns; /* how long we have held the peer */
    uint64_t paused_ns;  /* how long the peer has held us */
};

/* One of the four quotas. */
struct quota_snapshot {
    amount_t used; /* of a port: what its groups or queues hold above their own reserves */
    amount_t peak;
    amount_t reserve;
    amount_t limit; /* the most above the reserve, were the rest of the buffer to stay as it is */
};

struct group_snapshot {
    struct quota_snapshot quota; /* `used` includes the headroom */
    struct headroom_layout headroom;
    amount_t headroom_used;
    amount_t headroom_peak;
    struct group_counters counters;
};

struct queue_snapshot {
    struct quota_snapshot quota;
    struct queue_counters counters;
    struct watch_counters watch;
    bool in_storm;
    bool paused;
};

struct priority_snapshot {
    struct priority_counters counters;
    bool lossless;
    bool pausing;
    bool paused;
};

struct port_snapshot {
    bool link_up;
    struct port_counters counters;
    struct group_snapshot groups[GROUP_COUNT];
    struct queue_snapshot queues[QUEUE_COUNT];
    struct quota_snapshot pools[MAX_POOLS];
    struct priority_snapshot priorities[PRIORITY_COUNT];
    struct signal_counters signals;
};

struct pool_snapshot {
    amount_t used;
    amount_t peak;
};

struct fdb_snapshot {
    struct mac mac;
    uint16_t vlan;
    uint16_t port; /* NO_PORT discards */
    bool is_static;
    uint64_t age_ps;
};

enum neighbor_state {
    NEIGHBOR_STATIC,
    NEIGHBOR_INCOMPLETE, /* asked, with no answer yet */
    NEIGHBOR_REACHABLE,
    NEIGHBOR_STALE, /* still used, and asked again when it is */
    NEIGHBOR_FAILED,
};

struct neighbor_snapshot {
    struct ip_address address;
    struct mac mac; /* unless incomplete or failed */
    uint16_t interface;
    enum neighbor_state state;
    uint64_t age_ps;
    bool from_kernel;
};

enum path_state {
    PATH_UP,
    PATH_UNRESOLVED,
    PATH_DOWN,
};

struct path_snapshot {
    uint64_t packets;
    uint64_t bytes;
    uint16_t port; /* NO_PORT while it is not known */
    enum path_state state;
};

struct ecmp_snapshot {
    uint64_t not_eligible; /* packets hashed in a group that balances otherwise */
};

/* Under a reason that a program has named. These are not in drops[DROP_P4_DROP]. */
struct own_drop_snapshot {
    char name[DROP_NAME_BYTES];
    uint64_t packets;
};

struct acl_counters {
    uint64_t packets;
    uint64_t bytes;
};

enum snapshot_part {
    SNAPSHOT_FDB = 1 << 0,
    SNAPSHOT_NEIGHBORS = 1 << 1,
    SNAPSHOT_ECMP = 1 << 2,
    SNAPSHOT_HISTOGRAMS = 1 << 3,
    SNAPSHOT_FLOWS = 1 << 4,
    SNAPSHOT_ACLS = 1 << 5,
};

struct snapshot {
    const struct switch_params *params;
    uint64_t time_ps;
    struct packet_totals totals;
    uint64_t drops[DROP_REASON_COUNT];
    struct own_drop_snapshot *own_drops; /* of every program so far, also those that are 0 */
    uint32_t own_drop_count;
    uint64_t notices[NOTICE_KIND_COUNT];
    uint64_t unrecorded_drops[DROP_REASON_COUNT]; /* that sampling kept from the driver */
    uint64_t unrecorded_notices[NOTICE_KIND_COUNT];
    uint64_t unrecorded_flow_packets; /* for which the flow table had no room */
    uint64_t icmp_errors_suppressed;
    uint64_t macs_not_learned; /* because the table was full */
    struct buffer_layout layout;
    struct pool_snapshot pools[MAX_POOLS];
    struct port_snapshot *ports; /* as params->ports */
    struct link_snapshot *links; /* likewise, in the InfiniBand mode; else NULL */

    /* Only with their part asked for. The first two are in no order. */
    struct fdb_snapshot *fdb;
    uint32_t fdb_count;
    struct neighbor_snapshot *neighbors;
    uint32_t neighbor_count;
    struct ecmp_snapshot *ecmps;            /* as params->ecmps */
    struct path_snapshot *paths;            /* as params->paths */
    struct histograms_snapshot *histograms; /* of the queues that have sent, by port and queue */
    uint32_t histogram_count;
    struct flow_record *flows; /* in no order */
    uint32_t flow_count;
    struct acl_counters *acl_rules; /* as params->acl_rules */
};

/* `parts` is a sum of enum snapshot_part. NULL if memory runs out. */
struct snapshot *pipeline_snapshot(const struct pipeline *pipeline, unsigned parts);
void snapshot_free(struct snapshot *snapshot);
