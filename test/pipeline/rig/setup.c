#include "test/pipeline/rig/setup.h"

#include <stdio.h>
#include <stdlib.h>

#include "pipeline/base/random.h"
#include "test/support/unit.h"

/* Arrays are exactly as long as their counts, so that ASan sees an index one past the end. */
static void *grown(void *array, uint32_t count, size_t element_bytes)
{
    void *larger = realloc(array, (count + 1) * element_bytes);

    REQUIRE(larger);
    return larger;
}

#define APPEND(params, array, count, ...)                                                    \
    do {                                                                                     \
        (params)->array = grown((params)->array, (params)->count, sizeof(*(params)->array)); \
        (params)->array[(params)->count++] = (typeof(*(params)->array)){__VA_ARGS__};        \
    } while (0)

static struct global_params default_global(void)
{
    struct global_params global = {
        .name = "test",
        .mac = mac_of(ROUTER_MAC),
        .seed = 1,
        .hash_seed = 1,
        .latency_ps = LATENCY_PS,
        .buffer_bytes = 32 << 20,
        .cell_bytes = CELL,
        .descriptors = 1000000,
        .chip = {.pipeline_bytes = 19 * 1024, .tile_bytes_per_gbps = 15},
        .pool_count = 2,
        .pools = {{"ingress", 0, PPM_CERTAIN, SIDE_INGRESS, POOL_SHARE},
                  {"egress", 0, PPM_CERTAIN, SIDE_EGRESS, POOL_SHARE}},
        .mac_ageing_ps = 300 * PS_PER_S,
        .mac_table_entries = 1024,
        .neighbor_timeout_ps = 60 * PS_PER_S,
        .neighbor_table_entries = 1024,
        .icmp_per_s = 1000,
        .icmp_burst = 1000,
        .adaptive_thresholds_bytes = {10 * CELL, 100 * CELL, 1000 * CELL},
        .mark_bth_byte = 8,
        .mark_mask = 0x40,
        .flowlet_gap_ps = 100 * PS_PER_US,
        .flowlet_entries = 4096,
        .telemetry = EVERY_RECORD,
    };

    for (uint8_t dscp = 0; dscp < DSCP_COUNT; dscp++)
        global.priority_of_dscp[dscp] = dscp / 8;
    for (uint8_t priority = 0; priority < PRIORITY_COUNT; priority++) {
        global.priority_of_pcp[priority] = priority;
        global.priorities[priority].queue = priority;
    }
    return global;
}

void params_add_port(struct switch_params *params, unsigned host)
{
    APPEND(params, ports, port_count, .speed_bps = 100 * GBPS, .cable_mm = 5000, .mtu_bytes = 9216,
           .enabled = true, .lanes = 4, .learning = true, .tpid = 0x8100, .untagged_vlan = 1);

    struct port_params *port = &params->ports[params->port_count - 1];

    (void)snprintf(port->name, sizeof(port->name), "swp%u", host);
    for (unsigned i = 0; i < GROUP_COUNT; i++)
        port->groups[i] = (struct group_params){
            .headroom_bytes = BYTES_AUTO, .xoff_threshold_bytes = BYTES_AUTO, .pool = INGRESS_POOL};
    for (unsigned i = 0; i < QUEUE_COUNT; i++)
        port->queues[i] = (struct queue_params){.weight = 1, .pool = EGRESS_POOL};
}

unsigned host_on_port(const struct switch_params *params, uint16_t port)
{
    return (unsigned)strtoul(params->ports[port].name + strlen("swp"), NULL, 10);
}

struct switch_params *params_bridge(unsigned port_count)
{
    struct switch_params *params = calloc(1, sizeof(*params));

    REQUIRE(params);
    params->global = default_global();
    for (unsigned port = 0; port < port_count; port++)
        params_add_port(params, port);
    return params;
}

void params_route_port(struct switch_params *params, uint16_t port, unsigned host)
{
    params->ports[port].routed = true;
    params->ports[port].untagged_vlan = 0;
    for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
        struct ip_prefix own = {host_address(host, ipv6), ipv6 ? 64 : 24};

        own.address.bytes[ipv6 ? 15 : 3] = 1;
        APPEND(params, addresses, address_count, .prefix = own,
               .interface = interface_of_port(port));
        APPEND(params, neighbors, neighbor_count, .address = host_address(host, ipv6),
               mac_of(HOST_MAC(host)), interface_of_port(port));
    }
}

struct switch_params *params_router(unsigned port_count)
{
    struct switch_params *params = params_bridge(port_count);

    for (unsigned port = 0; port < port_count; port++)
        params_route_port(params, (uint16_t)port, port);
    return params;
}

void params_make_lossless(struct switch_params *params, uint8_t priority, struct quota_params quota)
{
    params->global.priorities[priority].pfc = true;
    params->global.priorities[priority].group = priority;
    params->global.pools[EGRESS_POOL].sizing = POOL_WHOLE_BUFFER;
    for (uint32_t port = 0; port < params->port_count; port++)
        params->ports[port].groups[priority].quota = quota;
}

struct switch_params *params_lossless_router(unsigned port_count, struct quota_params quota)
{
    struct switch_params *params = params_router(port_count);

    params_make_lossless(params, LOSSLESS, quota);
    return params;
}

static void *duplicate(const void *from, size_t bytes)
{
    if (!bytes)
        return NULL;

    void *copy = malloc(bytes);

    REQUIRE(copy);
    return memcpy(copy, from, bytes);
}

struct switch_params *params_copy(const struct switch_params *params)
{
    struct switch_params *copy = duplicate(params, sizeof(*params));

#define X(type, array, count) copy->array = duplicate(params->array, params->count * sizeof(type));
    SWITCH_PARAMS_ARRAYS(X)
#undef X
    return copy;
}

void params_set_pool_cells(struct switch_params *params, unsigned pool, uint64_t cells)
{
    params->global.pools[pool].sizing = POOL_BYTES;
    params->global.pools[pool].size_bytes = cells * params->global.cell_bytes;
}

uint8_t params_add_pool(struct switch_params *params, enum side side, uint64_t cells)
{
    uint8_t pool = (uint8_t)params->global.pool_count++;

    (void)snprintf(params->global.pools[pool].name, NAME_BYTES, "pool%u", pool);
    params->global.pools[pool].side = side;
    params_set_pool_cells(params, pool, cells);
    return pool;
}

void params_tag_vlan(struct switch_params *params, uint16_t port, uint16_t vlan)
{
    params->ports[port].tagged_vlans[vlan / 64] |= UINT64_C(1) << vlan % 64;
}

void params_add_vlan_interface(struct switch_params *params, uint16_t vlan)
{
    APPEND(params, vlan_interfaces, vlan_interface_count, .mtu_bytes = 9216, .vlan = vlan);
}

void params_add_address(struct switch_params *params, uint16_t interface, const char *prefix)
{
    APPEND(params, addresses, address_count, .prefix = prefix_of(prefix), interface);
}

void params_add_neighbor(struct switch_params *params, uint16_t interface, const char *address,
                         uint64_t mac)
{
    APPEND(params, neighbors, neighbor_count, .address = ip_of(address), mac_of(mac), interface);
}

void params_add_static_mac(struct switch_params *params, uint64_t mac, uint16_t vlan, uint16_t port)
{
    APPEND(params, static_macs, static_mac_count, mac_of(mac), vlan, port);
}

void params_add_blackhole(struct switch_params *params, const char *prefix)
{
    APPEND(params, routes, route_count, .ecmp = ECMP_BLACKHOLE, prefix_of(prefix));
}

void params_add_route(struct switch_params *params, const char *prefix, enum balance balance,
                      enum eligible eligible)
{
    APPEND(params, routes, route_count, .ecmp = params->ecmp_count, prefix_of(prefix));
    APPEND(params, ecmps, ecmp_count, params->path_count, 0, balance, eligible);
}

void params_add_path(struct switch_params *params, uint16_t interface, struct ip_address via,
                     uint8_t weight)
{
    APPEND(params, paths, path_count, via, weight, interface);
    params->ecmps[params->ecmp_count - 1].path_count++;
}

void params_add_path_to_host(struct switch_params *params, uint16_t host, uint8_t weight)
{
    bool ipv6 = params->routes[params->route_count - 1].prefix.address.family == IP_V6;

    params_add_path(params, interface_of_port(host), host_address(host, ipv6), weight);
}

void params_add_route_to_host(struct switch_params *params, const char *prefix, uint16_t host)
{
    params_add_route(params, prefix, BALANCE_HASH, ELIGIBLE_MARKED);
    params_add_path_to_host(params, host, 1);
}

uint16_t params_add_acl(struct switch_params *params, const char *name)
{
    APPEND(params, acls, acl_count, .first_match = params->acl_match_count,
           .first_rule = params->acl_rule_count);
    (void)snprintf(params->acls[params->acl_count - 1].name, ACL_NAME_BYTES, "%s", name);
    return (uint16_t)params->acl_count;
}

struct acl_match_params *params_add_match(struct switch_params *params)
{
    APPEND(params, acl_matches, acl_match_count, .last_ports = {UINT16_MAX, UINT16_MAX},
           .rule = params->acl_rule_count - 1);
    params->acls[params->acl_count - 1].match_count++;
    return &params->acl_matches[params->acl_match_count - 1];
}

struct acl_match_params *params_add_rule(struct switch_params *params, struct acl_rule_params rule)
{
    APPEND(params, acl_rules, acl_rule_count, rule.number, rule.mirror_port, rule.drops,
           rule.priority);
    params->acls[params->acl_count - 1].rule_count++;
    return params_add_match(params);
}

void match_dscp(struct acl_match_params *match, uint8_t dscp)
{
    match->value.flags = match->mask.flags = ACL_IP;
    match->value.tos = (uint8_t)(dscp << 2);
    match->mask.tos = 0xfc;
}
