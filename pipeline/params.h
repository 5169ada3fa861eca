/*
 * Everything that defines one switch, as plain numbers: no presets, text or defaults are left.
 * The configuration compiler writes it; once a plan has taken it, it never changes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pipeline/acl/params.h"
#include "pipeline/base/address.h"
#include "pipeline/base/error.h"
#include "pipeline/base/time.h"
#include "pipeline/infiniband/params.h"

#define NAME_BYTES 32 /* with the NUL */
#define PRIORITY_COUNT 8
#define GROUP_COUNT 8 /* ingress priority groups of a port */
#define QUEUE_COUNT 8
#define DSCP_COUNT 64
#define VLAN_COUNT 4096
#define ADAPTIVE_THRESHOLD_COUNT 3

#define MAX_PORTS 1024
#define MAX_POOLS 8
#define MAX_VLAN 4094
#define MAX_ADDRESSES 16384
#define MAX_ROUTES 4000000
#define MAX_TABLE_ENTRIES 4000000 /* of the MAC table, and of the neighbor table */
#define MAX_PATHS 512             /* next hops of one route */
#define MAX_PATH_WEIGHT 255
#define MAX_QUEUE_WEIGHT 1000
#define MIN_SPEED_BPS UINT64_C(1000)
#define MAX_SPEED_BPS UINT64_C(12800000000000)
#define MIN_MTU_BYTES 68
#define MAX_MTU_BYTES 16000
#define MAX_FRAME_BYTES (MAX_MTU_BYTES + FRAME_HEADER_MAX_BYTES)
#define FRAME_HEADER_MAX_BYTES 22 /* what an MTU does not count: Ethernet and two tags */
#define MAX_CABLE_MM UINT64_C(1000000000)
#define MIN_CELL_BYTES 32
#define MAX_CELL_BYTES 4096
#define MAX_BUFFER_BYTES (UINT64_C(16) << 30)
#define MAX_DESCRIPTORS 500000000
#define MIN_ALPHA_LOG2 (-7)
#define MAX_ALPHA_LOG2 6
#define MAX_DURATION_PS (10 * PS_PER_DAY) /* of any latency, gap or timeout */
#define MAX_SLOWDOWN 1000000
#define MAX_FLOWLET_ENTRIES (1 << 20)
#define MAX_ICMP_PER_S 1000000
#define REPORT_BURST 32
#define MAX_REPORT_GAP_PS (PS_PER_S * MAX_SLOWDOWN / 100) /* once it is stretched */

#define BYTES_AUTO UINT64_MAX
#define NO_PORT UINT16_MAX

/* A router interface is a VLAN's number, or a routed port's index above the VLANs. */
#define LOOPBACK_INTERFACE 0 /* only for addresses, which are then on no link */

static inline uint16_t interface_of_port(uint16_t port)
{
    return VLAN_COUNT + port;
}

static inline bool interface_is_port(uint16_t interface)
{
    return interface >= VLAN_COUNT;
}

static inline uint16_t port_of_interface(uint16_t interface)
{
    return interface - VLAN_COUNT;
}

/* `new_ports` gives each old port's new number, or NO_PORT. */
static inline void port_renumber(uint16_t *port, const uint16_t *new_ports)
{
    if (*port != NO_PORT)
        *port = new_ports[*port];
}

/* Fields marked "enum" are bytes, so that any value that arrives on a socket can be checked. */

enum side {
    SIDE_INGRESS,
    SIDE_EGRESS,
    SIDE_COUNT,
};

enum pool_sizing {
    POOL_BYTES,
    POOL_SHARE, /* share_ppm of the buffer less headroom and reserves */
    POOL_REST,  /* what the side's other pools leave of that, shared evenly among such pools */
    POOL_WHOLE_BUFFER, /* never the limit, and so left out when a side's pools are added up */
};

struct pool_params {
    char name[NAME_BYTES];
    uint64_t size_bytes;
    uint32_t share_ppm;
    uint8_t side;   /* enum side */
    uint8_t sizing; /* enum pool_sizing */
};

enum quota_kind {
    QUOTA_UNLIMITED, /* alpha = inf */
    QUOTA_DYNAMIC,   /* 2 ^ alpha_log2 times the free space */
    QUOTA_STATIC,    /* limit_bytes; alpha = 0 is a limit of 0 */
};

/* The maximum applies to what is held above the reserve. */
struct quota_params {
    uint64_t reserve_bytes;
    uint64_t limit_bytes;
    uint8_t kind; /* enum quota_kind */
    int8_t alpha_log2;
};

/* The three sizes matter only in a group that holds a lossless priority. */
struct group_params {
    struct quota_params quota;
    uint64_t headroom_bytes;       /* or BYTES_AUTO */
    uint64_t xoff_threshold_bytes; /* pause when the headroom holds more; or BYTES_AUTO */
    uint64_t xon_threshold_bytes;  /* resume when it holds no more than this */
    uint8_t pool;
};

/* Nothing at or under min, rising in a line to probability at max, and every packet above. */
struct ramp_params {
    uint64_t min_bytes;
    uint64_t max_bytes;
    uint32_t probability_ppm;
    uint8_t enabled;
};

struct queue_params {
    struct quota_params quota;
    struct ramp_params ecn;
    struct ramp_params wred; /* drops on arrival, sparing what `ecn` could mark instead */
    struct watch_params watch;
    uint16_t weight;
    uint8_t strict; /* before all weighted queues, the higher number first */
    uint8_t ecn_at_enqueue;
    uint8_t pool;
};

enum flow_control {
    FLOW_CONTROL_PFC,   /* on the priorities that have `pfc` */
    FLOW_CONTROL_PAUSE, /* 802.3x: every priority is lossless */
    FLOW_CONTROL_OFF,
};

enum watchdog_action {
    WATCHDOG_DROP,    /* what the queue holds, and what comes for it */
    WATCHDOG_FORWARD, /* whatever pauses say */
    WATCHDOG_ALERT,
};

struct watchdog_params {
    uint64_t detect_ps; /* 0 for no watchdog */
    uint64_t restore_ps;
    uint8_t action; /* enum watchdog_action */
};

enum trust {
    TRUST_BOTH, /* DSCP, else PCP, else default_priority */
    TRUST_DSCP,
    TRUST_PCP,
    TRUST_NONE,
};

struct port_params {
    char name[NAME_BYTES];
    uint64_t speed_bps;
    uint64_t design_speed_bps; /* before the slowdown, only to be shown; 0 if there is none */
    uint64_t cable_mm;
    uint64_t host_delay_bytes; /* what can arrive while frames wait in the machine's rings */
    uint32_t mtu_bytes;
    uint8_t enabled;
    uint8_t lanes;        /* eight lanes need more headroom */
    uint8_t flow_control; /* enum flow_control */
    uint8_t trust;        /* enum trust */
    uint8_t default_priority;
    uint8_t routed;
    uint8_t learning;
    uint8_t
        host_interface; /* Linux gets its link-local protocols, and if routed, all for the router */
    uint16_t tpid;      /* 0x8100 or 0x88a8; a frame with another outer tag counts as untagged */
    uint16_t untagged_vlan; /* 0 for none; a member, whatever tagged_vlans says */
    uint64_t tagged_vlans[VLAN_COUNT / 64];
    struct group_params groups[GROUP_COUNT];
    struct queue_params queues[QUEUE_COUNT];
    struct quota_params pool_quotas[MAX_POOLS]; /* for the whole port, in each pool */
    struct acl_pair acls;
    struct acl_pair router_acls; /* if it is routed */
    struct watchdog_params watchdog;
    struct link_params link;
};

struct priority_params {
    uint8_t group;
    uint8_t queue;
    uint8_t pfc;
};

/* A VLAN in which the router has an interface. */
struct vlan_interface_params {
    uint32_t mtu_bytes;
    uint16_t vlan;
    struct acl_pair acls;
    uint8_t disabled;
};

/* One of the router's own addresses; its subnet is reached directly. */
struct address_params {
    struct ip_prefix prefix;
    uint16_t interface;
    uint8_t from_kernel; /* here and below: Linux has it, and the configuration does not */
};

struct neighbor_params {
    struct ip_address address;
    struct mac mac; /* zero for a blackhole */
    uint16_t interface;
    uint8_t from_kernel;
    uint8_t is_hint; /* not static: only starts an entry that is missing, as a stale one */
};

struct static_mac_params {
    struct mac mac;
    uint16_t vlan;
    uint16_t port; /* NO_PORT discards */
};

struct path_params {
    struct ip_address via;
    uint8_t weight;
    uint16_t interface;
};

enum balance {
    BALANCE_HASH,
    BALANCE_ADAPTIVE,
    BALANCE_FLOWLET,
    BALANCE_ROUND_ROBIN,
};

/* Which packets may leave their flow's path. The others are hashed. */
enum eligible {
    ELIGIBLE_MARKED,
    ELIGIBLE_ROCE,
    ELIGIBLE_ALL,
};

/* The next hops of a route, one or more. Routes that agree share one group. */
struct ecmp_params {
    uint32_t first_path;
    uint16_t path_count;
    uint8_t balance;  /* enum balance */
    uint8_t eligible; /* enum eligible */
};

/* In place of a group's index: a blackhole, or ECMP_ON_LINK plus the interface of the hosts. */
#define ECMP_BLACKHOLE UINT32_MAX
#define ECMP_ON_LINK UINT32_C(0xffff0000)

static inline bool ecmp_is_group(uint32_t ecmp)
{
    return ecmp < ECMP_ON_LINK;
}

/* No two have the same prefix, and host bits are zero. An equal connected subnet wins. */
struct route_params {
    uint32_t ecmp;
    struct ip_prefix prefix;
    uint8_t from_kernel;
};

/* What a chip generation adds to the headroom sum. */
struct chip_params {
    uint32_t pipeline_bytes;
    uint32_t tile_bytes_per_gbps;
    uint32_t extra_headroom_bytes;
};

/* What the switch tells hosts and its neighbors of congestion. All zeros is nothing. */
struct signal_params {
    uint64_t report_threshold_bytes; /* or BYTES_AUTO, for the start of the queue's ECN ramp */
    uint64_t report_gap_ps;          /* on average, for the probes of one port */
    uint64_t notification_gap_ps;    /* for one port and destination */
    uint64_t notification_hold_ps;
    uint8_t notification_grade; /* from which a queue is worth telling of */
    uint8_t dscp;               /* of reports and notifications */
    uint8_t marks_after_adaptive;
    uint8_t sends_reports;
    uint8_t records_hops;
    uint8_t notifies; /* and heeds its neighbors' notifications */
};

/*
 * In the InfiniBand mode, cell_bytes is BLOCK_BYTES. Beside that and what is its own, it reads the
 * name, MAC, seeds, latency, slowdown, mark and telemetry; the rest is zero, and Ethernet's arrays
 * are empty.
 */
enum mode {
    MODE_ETHERNET,
    MODE_INFINIBAND,
};

/* The settings of which a switch has one. */
struct global_params {
    char name[NAME_BYTES];
    uint8_t mode; /* enum mode */
    struct mac mac;
    uint64_t seed;
    uint64_t hash_seed;
    uint64_t latency_ps;
    uint32_t slowdown; /* by which rates, cables and times here have been stretched; 0 means 1 */

    uint64_t buffer_bytes;
    uint32_t cell_bytes;
    uint32_t descriptors; /* of the shared buffer; headroom and reserves have their own */
    struct chip_params chip;
    uint32_t pool_count;
    struct pool_params pools[MAX_POOLS];

    uint8_t priority_of_dscp[DSCP_COUNT];
    uint8_t priority_of_pcp[PRIORITY_COUNT];
    struct priority_params priorities[PRIORITY_COUNT];

    uint64_t mac_ageing_ps; /* 0 for never */
    uint32_t mac_table_entries;
    uint64_t neighbor_timeout_ps; /* then it is asked again; 0 for never */
    uint32_t neighbor_table_entries;
    uint32_t icmp_per_s; /* of echo replies, and of errors; 0 sends none */
    uint32_t icmp_burst;
    uint8_t drops_interface_loopback; /* what would be routed back out of its own interface */

    uint64_t adaptive_thresholds_bytes[ADAPTIVE_THRESHOLD_COUNT]; /* not falling */
    uint8_t mark_bth_byte;                                        /* 0 to 11 */
    uint8_t mark_mask;
    uint64_t flowlet_gap_ps;
    uint32_t flowlet_entries; /* of each group */
    struct signal_params signals;

    struct telemetry_params telemetry;
    struct infiniband_params infiniband;
};

/* X(element type, array, count) for each array, so that copying, freeing and sending agree. */
#define SWITCH_PARAMS_ARRAYS(X)                                            \
    X(struct port_params, ports, port_count)                               \
    X(struct vlan_interface_params, vlan_interfaces, vlan_interface_count) \
    X(struct address_params, addresses, address_count)                     \
    X(struct neighbor_params, neighbors, neighbor_count)                   \
    X(struct static_mac_params, static_macs, static_mac_count)             \
    X(struct path_params, paths, path_count)                               \
    X(struct ecmp_params, ecmps, ecmp_count)                               \
    X(struct route_params, routes, route_count)                            \
    X(struct lid_params, lids, lid_count)                                  \
    X(struct port_set_params, port_sets, port_set_count)                   \
    X(uint16_t, set_members, set_member_count)                             \
    X(struct lane_map_params, lane_maps, lane_map_count)                   \
    X(struct acl_params, acls, acl_count)                                  \
    X(struct acl_rule_params, acl_rules, acl_rule_count)                   \
    X(struct acl_match_params, acl_matches, acl_match_count)               \
    X(uint8_t, program, program_bytes)

/* The structure and each of its arrays come from malloc. */
struct switch_params {
    struct global_params global;
#define X(type, array, count) \
    type *array;              \
    uint32_t count;
    SWITCH_PARAMS_ARRAYS(X)
#undef X
    bool borrows_ports; /* from other params, which outlive these and must not be written through
                           them */
};

void switch_params_free(struct switch_params *params);

/* The index of the port with this name, or NO_PORT. */
uint16_t switch_params_find_port(const struct switch_params *params, const char *name);

/* Whether Linux routes on some port, so that its tables concern the switch. */
bool switch_params_follow_kernel(const struct switch_params *params);

/* Writes a routed port's name, "lo", or "vlan" and a number, and returns `text`. */
const char *interface_format(const struct switch_params *params, uint16_t interface,
                             char text[NAME_BYTES]);

static inline bool is_infiniband(const struct global_params *global)
{
    return global->mode == MODE_INFINIBAND;
}

static inline uint32_t slowdown_of(const struct global_params *global)
{
    return global->slowdown ? global->slowdown : 1;
}

static inline bool port_tags_vlan(const struct port_params *port, uint16_t vlan)
{
    return port->tagged_vlans[vlan / 64] >> vlan % 64 & 1;
}

static inline bool port_in_vlan(const struct port_params *port, uint16_t vlan)
{
    return !port->routed && (port->untagged_vlan == vlan || port_tags_vlan(port, vlan));
}

/* Bit n is set if the port pauses its sender for priority n, and obeys pauses of it. */
uint8_t port_lossless_priorities(const struct global_params *global,
                                 const struct port_params *port);
