/*
 * Every section and key, in one table that parsing, checking, writing and the reference all read.
 *
 * A section's keys fill in a draft, from which the compiler makes the parameters. To add a key, add
 * a field and a row. To add a section, add its kind, draft and rows, and a step to the compiler.
 */
#pragma once

#include "control/config/names.h"
#include "control/config/values_acl.h"
#include "control/config/values_infiniband.h"
#include "control/subnet/manager/params.h"

#define MAX_NAMED_POOLS 32 /* of which MAX_POOLS may be in use */
#define MAX_LANE_MAPS 65536
#define MAX_P4_TABLES 65536

/* In the order in which they are written. */
enum section_kind {
    SECTION_SWITCH,
    SECTION_DATAPLANE,
    SECTION_TELEMETRY,
    SECTION_HTTP,
    SECTION_SFLOW,
    SECTION_PORT,
    SECTION_PRIORITY,
    SECTION_POOL,
    SECTION_GROUP,
    SECTION_QUEUE,
    SECTION_PORT_POOL,
    SECTION_WATCHDOG,
    SECTION_VLAN,
    SECTION_FDB,
    SECTION_NEIGHBOR,
    SECTION_ROUTE,
    SECTION_KERNEL_ROUTES,
    SECTION_ACL,
    SECTION_LANE,
    SECTION_LANE_MAP,
    SECTION_LID,
    SECTION_MANAGER,
    SECTION_PARTITION,
    SECTION_P4,
    SECTION_P4_TABLE,
    SECTION_P4_ENTRY,

    /* Only a fabric's file has the rest. Their drafts are in schema_fabric.h. */
    SECTION_FABRIC,
    SECTION_HOST,
    SECTION_DCQCN,
    SECTION_HPCC,
    SECTION_RTT_ECN,
    SECTION_FECN_BECN,
    SECTION_EVERY_PORT,
    SECTION_JOB,
    SECTION_FLOW,
    SECTION_LINK,
    SECTION_EVENT,
    SECTION_SWEEP,
    SECTION_VARIANT,
    SECTION_RESULT,
    SECTION_KIND_COUNT,
};

#define SWITCH_SECTION_COUNT SECTION_FABRIC

struct section_schema {
    const char *word;  /* or two, where the first is another kind's */
    const char *usage; /* the header's form */
    const char *example;
    const struct name_syntax *syntax;
    const struct key *keys; /* applied and written in this order */
    size_t key_count;
    uint32_t max_count;
    bool needs_no_key; /* it means something with none */
    bool has_one_key;  /* so that each of its keys replaces the others */
    struct mode_limit limit;
    const char *help;
};

extern const struct section_schema schema[SECTION_KIND_COUNT];

struct switch_draft {
    struct global_params global;
    uint8_t profile; /* enum profile_id */
    uint8_t qos;     /* enum qos_id */
    uint8_t managed;
    uint64_t guid;
};

struct dataplane_draft {
    uint64_t cpus[(MAX_CPU + 1) / 64];
    uint64_t poll_gap_ps;
    uint8_t hugepages;
    uint8_t idle;
};

struct http_draft {
    struct http_params http;
    uint8_t enabled;
};

struct sflow_draft {
    struct sflow_params sflow;
    uint64_t counter_interval_ps;
    uint8_t enabled;
};

enum pkey_check {
    PKEY_CHECK_IN = 1 << 0,
    PKEY_CHECK_OUT = 1 << 1,
};

/* The lists that are bound to a port or to a router interface; empty for none. */
struct acl_names {
    char ingress[NAME_BYTES];
    char egress[NAME_BYTES];
};

struct port_draft {
    struct port_params port; /* its speed may be an enum named_speed, and its state LINK_DOWN */
    struct device_params device;
    struct address_list addresses;
    struct acl_names acls;
    struct acl_names router_acls;
    struct pkey_list pkeys;
    struct level_map level_map;
    uint32_t lane_buffer_bytes;
    uint8_t width;
    uint8_t pkey_checks; /* a sum of enum pkey_check */
};

struct priority_draft {
    struct priority_params priority;
    uint64_t dscps;
    uint64_t pcps;
};

struct pool_draft {
    struct pool_params pool;
};

struct group_draft {
    struct group_params group;
    char pool[NAME_BYTES];
};

struct queue_draft {
    struct queue_params queue;
    char pool[NAME_BYTES];
};

struct port_pool_draft {
    struct quota_params quota;
};

struct watchdog_draft {
    struct watchdog_params watchdog;
    uint8_t enabled;
};

struct vlan_draft {
    uint32_t mtu_bytes;
    uint8_t enabled;
    struct acl_names router_acls;
    struct address_list addresses;
};

struct fdb_draft {
    char port[NAME_BYTES]; /* empty to discard */
};

struct neighbor_draft {
    struct mac mac; /* zero for a blackhole */
};

struct route_draft {
    struct hop_list hops; /* none for a blackhole */
    struct number_list weights;
    uint8_t balance;
    uint8_t eligible;
};

/* A list has only drops_by_default, and a rule has all the rest. */
struct acl_draft {
    struct range_list ethertypes, protocols, opcodes, queue_pairs, vlans, pcps, dscps, ecn_codes,
        ttls, source_ports, destination_ports;
    struct address_list sources, destinations;
    struct mac_list source_macs, destination_macs;
    struct tcp_flags tcp_flags;
    uint8_t tagged;   /* enum condition */
    uint8_t fragment; /* enum condition */
    uint8_t drops;
    uint8_t priority;
    char mirror_port[NAME_BYTES];
    uint8_t drops_by_default;
};

struct lid_draft {
    struct port_list ports;
    uint8_t balance;
    uint8_t eligible;
};

struct manager_draft {
    struct manager_params manager;
    uint8_t enabled;
};

struct file_draft {
    char path[PATH_BYTES];
};

/* Room for trying out a value of any section. */
union any_draft {
    struct switch_draft a_switch;
    struct dataplane_draft dataplane;
    struct http_draft http;
    struct sflow_draft sflow;
    struct port_draft port;
    struct priority_draft priority;
    struct pool_draft pool;
    struct group_draft group;
    struct queue_draft queue;
    struct port_pool_draft port_pool;
    struct watchdog_draft watchdog;
    struct telemetry_params telemetry;
    struct vlan_draft vlan;
    struct fdb_draft fdb;
    struct neighbor_draft neighbor;
    struct route_draft route;
    struct kernel_route_params kernel_routes;
    struct acl_draft acl;
    struct lane_params lane;
    struct level_map lane_map;
    struct lid_draft lid;
    struct manager_draft manager;
    struct partition_params partition;
    struct file_draft file;
};
