/* Builds switch_params for tests. Host n of frames.h is on port n, which is named swpn. */
#pragma once

#include "pipeline/params.h"
#include "test/pipeline/rig/frames.h"

#define GBPS UINT64_C(1000000000)
#define MBPS UINT64_C(1000000)

#define CELL UINT64_C(192)
#define LATENCY_PS (600 * PS_PER_NS)
#define PS_PER_BYTE_AT_100G UINT64_C(80)
#define INGRESS_POOL 0
#define EGRESS_POOL 1
#define LOSSLESS 3 /* the priority, group and queue of params_make_lossless */
#define LOSSLESS_DSCP 26

#define ALPHA(log2) ((struct quota_params){.kind = QUOTA_DYNAMIC, .alpha_log2 = (log2)})
#define LIMIT_CELLS(cells) \
    ((struct quota_params){.kind = QUOTA_STATIC, .limit_bytes = CELL * (cells)})

#define EVERY_RECORD                                               \
    ((struct telemetry_params){.records_per_s = MAX_RECORDS_PER_S, \
                               .record_burst = MAX_RECORD_BURST})

/*
 * 100G ports, untagged in VLAN 1. DSCP d has priority and queue d / 8 and group 0. One pool a side
 * shares 32 MiB, no quota has a limit, and nothing is marked or paused.
 */
struct switch_params *params_bridge(unsigned port_count);

/* The same with routed ports, each with both of its host's subnets and static neighbors. */
struct switch_params *params_router(unsigned port_count);

/* A router whose priority LOSSLESS has PFC, automatic headroom and this ingress quota. */
struct switch_params *params_lossless_router(unsigned port_count, struct quota_params quota);

struct switch_params *params_copy(const struct switch_params *params);

/* Appends a bridged port named for `host`. */
void params_add_port(struct switch_params *params, unsigned host);
unsigned host_on_port(const struct switch_params *params, uint16_t port);
void params_route_port(struct switch_params *params, uint16_t port, unsigned host);

/* Gives the priority the group of its own number, and leaves all limits to the ingress side. */
void params_make_lossless(struct switch_params *params, uint8_t priority,
                          struct quota_params quota);

void params_set_pool_cells(struct switch_params *params, unsigned pool, uint64_t cells);
uint8_t params_add_pool(struct switch_params *params, enum side side, uint64_t cells);
void params_tag_vlan(struct switch_params *params, uint16_t port, uint16_t vlan);
void params_add_vlan_interface(struct switch_params *params, uint16_t vlan);
void params_add_address(struct switch_params *params, uint16_t interface, const char *prefix);
void params_add_neighbor(struct switch_params *params, uint16_t interface, const char *address,
                         uint64_t mac);
void params_add_static_mac(struct switch_params *params, uint64_t mac, uint16_t vlan,
                           uint16_t port);
void params_add_blackhole(struct switch_params *params, const char *prefix);

/* Adds a route with a new group, which params_add_path then fills. */
void params_add_route(struct switch_params *params, const char *prefix, enum balance balance,
                      enum eligible eligible);
void params_add_path(struct switch_params *params, uint16_t interface, struct ip_address via,
                     uint8_t weight);

/* A path through the host on a routed port, in the family of the last route. */
void params_add_path_to_host(struct switch_params *params, uint16_t host, uint8_t weight);
void params_add_route_to_host(struct switch_params *params, const char *prefix, uint16_t host);

#define PERMIT(n) ((struct acl_rule_params){(n), NO_PORT, false, ACL_KEEP_PRIORITY})
#define DENY(n) ((struct acl_rule_params){(n), NO_PORT, true, ACL_KEEP_PRIORITY})
#define SET_CLASS(n, priority) ((struct acl_rule_params){(n), NO_PORT, false, (priority)})
#define MIRROR(n, port) ((struct acl_rule_params){(n), (port), false, ACL_KEEP_PRIORITY})

/* Adds an empty list, and returns what an acl_pair calls it. */
uint16_t params_add_acl(struct switch_params *params, const char *name);

/* Adds a rule to the last list, and returns its one match, which fits every frame so far. */
struct acl_match_params *params_add_rule(struct switch_params *params, struct acl_rule_params rule);

/* One more match for the last rule. */
struct acl_match_params *params_add_match(struct switch_params *params);
void match_dscp(struct acl_match_params *match, uint8_t dscp);
