/*
 * The last guard before params are used as indexes and divisors. People get better messages from
 * the configuration compiler; these are for params that came some other way.
 */
#include "pipeline/acl/classifier.h"
#include "pipeline/base/random.h"
#include "pipeline/packet/formats.h"
#include "pipeline/params_rules.h"
#include "pipeline/plan.h"

static bool is_address(const struct ip_address *address)
{
    struct ip_address clean = ip_from_bytes(address->family, address->bytes);

    return (address->family == IP_V4 || address->family == IP_V6) && ip_equal(address, &clean);
}

static bool is_prefix(const struct ip_prefix *prefix)
{
    return is_address(&prefix->address) &&
           prefix->length <= 8 * ip_family_bytes(prefix->address.family);
}

static bool is_size_or_auto(uint64_t bytes)
{
    return bytes <= MAX_BUFFER_BYTES || bytes == BYTES_AUTO;
}

static bool is_pool_of(const struct global_params *global, uint8_t pool, enum side side)
{
    return pool < global->pool_count && global->pools[pool].side == side;
}

static bool check_pool(const struct pool_params *pool, struct error *error)
{
    return HOLDS(is_plain_name(pool->name, NAME_BYTES)) &&
           AT_MOST(pool->size_bytes, MAX_BUFFER_BYTES) && AT_MOST(pool->share_ppm, PPM_CERTAIN) &&
           AT_MOST(pool->side, SIDE_EGRESS) && AT_MOST(pool->sizing, POOL_WHOLE_BUFFER);
}

static bool check_quota(const struct quota_params *quota, struct error *error)
{
    return AT_MOST(quota->reserve_bytes, MAX_BUFFER_BYTES) &&
           AT_MOST(quota->limit_bytes, MAX_BUFFER_BYTES) && AT_MOST(quota->kind, QUOTA_STATIC) &&
           HOLDS(quota->alpha_log2 >= MIN_ALPHA_LOG2 && quota->alpha_log2 <= MAX_ALPHA_LOG2);
}

static bool check_ramp(const struct ramp_params *ramp, struct error *error)
{
    return !ramp->enabled || (AT_MOST(ramp->max_bytes, MAX_BUFFER_BYTES) &&
                              AT_MOST(ramp->min_bytes, ramp->max_bytes) &&
                              AT_MOST(ramp->probability_ppm, PPM_CERTAIN));
}

static bool check_group(const struct global_params *global, const struct group_params *group,
                        struct error *error)
{
    return check_quota(&group->quota, error) &&
           HOLDS(is_pool_of(global, group->pool, SIDE_INGRESS)) &&
           HOLDS(is_size_or_auto(group->headroom_bytes)) &&
           HOLDS(is_size_or_auto(group->xoff_threshold_bytes)) &&
           AT_MOST(group->xon_threshold_bytes, MAX_BUFFER_BYTES);
}

static bool check_queue(const struct global_params *global, const struct queue_params *queue,
                        struct error *error)
{
    return check_quota(&queue->quota, error) &&
           HOLDS(is_pool_of(global, queue->pool, SIDE_EGRESS)) && check_ramp(&queue->ecn, error) &&
           check_ramp(&queue->wred, error) && check_watch(&queue->watch, error) &&
           RANGE(queue->weight, queue->strict ? 0 : 1, MAX_QUEUE_WEIGHT);
}

static bool check_ethernet_port(const struct global_params *global, const struct port_params *port,
                                struct error *error)
{
    bool sound = AT_MOST(port->host_delay_bytes, MAX_BUFFER_BYTES) &&
                 RANGE(port->mtu_bytes, MIN_MTU_BYTES, MAX_MTU_BYTES) &&
                 AT_MOST(port->flow_control, FLOW_CONTROL_OFF) &&
                 AT_MOST(port->trust, TRUST_NONE) &&
                 AT_MOST(port->default_priority, PRIORITY_COUNT - 1) &&
                 HOLDS(port->tpid == TYPE_8021Q || port->tpid == TYPE_8021AD) &&
                 AT_MOST(port->untagged_vlan, MAX_VLAN) &&
                 AT_MOST(port->watchdog.detect_ps, MAX_DURATION_PS) &&
                 AT_MOST(port->watchdog.restore_ps, MAX_DURATION_PS) &&
                 AT_MOST(port->watchdog.action, WATCHDOG_ALERT) &&
                 HOLDS(!port_tags_vlan(port, 0) && !port_tags_vlan(port, MAX_VLAN + 1));

    for (unsigned group = 0; sound && group < GROUP_COUNT; group++)
        sound = check_group(global, &port->groups[group], error);
    for (unsigned queue = 0; sound && queue < QUEUE_COUNT; queue++)
        sound = check_queue(global, &port->queues[queue], error);
    for (unsigned pool = 0; sound && pool < global->pool_count; pool++)
        sound = check_quota(&port->pool_quotas[pool], error);
    return sound;
}

static bool check_port(const struct switch_params *params, uint32_t index, struct error *error)
{
    const struct global_params *global = &params->global;
    const struct port_params *port = &params->ports[index];

    return HOLDS(is_plain_name(port->name, NAME_BYTES)) &&
           HOLDS(switch_params_find_port(params, port->name) == index) &&
           RANGE(port->speed_bps, MIN_SPEED_BPS, MAX_SPEED_BPS / slowdown_of(global)) &&
           AT_MOST(port->cable_mm, MAX_CABLE_MM * slowdown_of(global)) &&
           AT_MOST(port->link.error_rate, MAX_ERROR_RATE) &&
           (is_infiniband(global) || check_ethernet_port(global, port, error));
}

static bool check_either_mode(const struct global_params *global, struct error *error)
{
    return HOLDS(global->name[0] && memchr(global->name, '\0', NAME_BYTES)) &&
           AT_MOST(global->mode, MODE_INFINIBAND) && HOLDS(!mac_is_multicast(&global->mac)) &&
           AT_MOST(global->slowdown, MAX_SLOWDOWN) &&
           AT_MOST(global->latency_ps, MAX_DURATION_PS) &&
           AT_MOST(global->mark_bth_byte, BTH_BYTES - 1) &&
           AT_MOST(global->telemetry.flow_entries, MAX_FLOW_ENTRIES) &&
           AT_MOST(global->telemetry.flow_idle_ps, MAX_DURATION_PS) &&
           AT_MOST(global->telemetry.records_per_s, MAX_RECORDS_PER_S) &&
           AT_MOST(global->telemetry.record_burst, MAX_RECORD_BURST);
}

static bool check_signals(const struct signal_params *signals, struct error *error)
{
    return HOLDS(is_size_or_auto(signals->report_threshold_bytes)) &&
           AT_MOST(signals->report_gap_ps, MAX_REPORT_GAP_PS) &&
           AT_MOST(signals->notification_gap_ps, MAX_DURATION_PS) &&
           AT_MOST(signals->notification_hold_ps, MAX_DURATION_PS) &&
           RANGE(signals->notification_grade, signals->notifies ? 1 : 0,
                 ADAPTIVE_THRESHOLD_COUNT) &&
           AT_MOST(signals->dscp, DSCP_COUNT - 1);
}

static bool check_ethernet_global(const struct global_params *global, struct error *error)
{
    bool sound = AT_MOST(global->buffer_bytes, MAX_BUFFER_BYTES) &&
                 RANGE(global->cell_bytes, MIN_CELL_BYTES, MAX_CELL_BYTES) &&
                 RANGE(global->descriptors, 1, MAX_DESCRIPTORS) &&
                 AT_MOST(global->pool_count, MAX_POOLS) &&
                 AT_MOST(global->mac_ageing_ps, MAX_DURATION_PS) &&
                 AT_MOST(global->mac_table_entries, MAX_TABLE_ENTRIES) &&
                 AT_MOST(global->neighbor_timeout_ps, MAX_DURATION_PS) &&
                 AT_MOST(global->neighbor_table_entries, MAX_TABLE_ENTRIES) &&
                 AT_MOST(global->icmp_per_s, MAX_ICMP_PER_S) &&
                 AT_MOST(global->icmp_burst, MAX_ICMP_PER_S) &&
                 AT_MOST(global->flowlet_gap_ps, MAX_DURATION_PS) &&
                 RANGE(global->flowlet_entries, 1, MAX_FLOWLET_ENTRIES) &&
                 check_signals(&global->signals, error);

    for (unsigned pool = 0; sound && pool < global->pool_count; pool++)
        sound = check_pool(&global->pools[pool], error);
    for (unsigned dscp = 0; sound && dscp < DSCP_COUNT; dscp++)
        sound = AT_MOST(global->priority_of_dscp[dscp], PRIORITY_COUNT - 1);
    for (unsigned index = 0; sound && index < PRIORITY_COUNT; index++)
        sound = AT_MOST(global->priority_of_pcp[index], PRIORITY_COUNT - 1) &&
                AT_MOST(global->priorities[index].group, GROUP_COUNT - 1) &&
                AT_MOST(global->priorities[index].queue, QUEUE_COUNT - 1);
    for (unsigned grade = 0; sound && grade < ADAPTIVE_THRESHOLD_COUNT; grade++)
        sound = RANGE(global->adaptive_thresholds_bytes[grade],
                      grade ? global->adaptive_thresholds_bytes[grade - 1] : 0, MAX_BUFFER_BYTES);
    return sound;
}

static bool is_interface(const struct switch_params *params, const bool routed_vlans[VLAN_COUNT],
                         uint16_t interface)
{
    if (!interface_is_port(interface))
        return routed_vlans[interface];
    return port_of_interface(interface) < params->port_count &&
           params->ports[port_of_interface(interface)].routed;
}

static bool check_interfaces(const struct switch_params *params, struct error *error)
{
    bool vlans[VLAN_COUNT] = {0};
    bool sound = true;

    for (uint32_t i = 0; sound && i < params->vlan_interface_count; i++) {
        sound = RANGE(params->vlan_interfaces[i].vlan, 1, MAX_VLAN) &&
                RANGE(params->vlan_interfaces[i].mtu_bytes, MIN_MTU_BYTES, MAX_MTU_BYTES);
        if (sound)
            vlans[params->vlan_interfaces[i].vlan] = true;
    }
    for (uint32_t i = 0; sound && i < params->address_count; i++)
        sound = HOLDS(is_prefix(&params->addresses[i].prefix)) &&
                HOLDS(params->addresses[i].interface == LOOPBACK_INTERFACE ||
                      is_interface(params, vlans, params->addresses[i].interface));
    for (uint32_t i = 0; sound && i < params->neighbor_count; i++)
        sound = HOLDS(is_address(&params->neighbors[i].address)) &&
                HOLDS(is_interface(params, vlans, params->neighbors[i].interface));
    for (uint32_t i = 0; sound && i < params->path_count; i++)
        sound = HOLDS(is_address(&params->paths[i].via)) &&
                RANGE(params->paths[i].weight, 1, MAX_PATH_WEIGHT) &&
                HOLDS(is_interface(params, vlans, params->paths[i].interface));
    for (uint32_t i = 0; sound && i < params->route_count; i++) {
        uint32_t ecmp = params->routes[i].ecmp;

        sound = HOLDS(ecmp_is_group(ecmp) || ecmp == ECMP_BLACKHOLE ||
                      is_interface(params, vlans, (uint16_t)(ecmp - ECMP_ON_LINK)));
    }
    return sound;
}

static bool check_tables(const struct switch_params *params, struct error *error)
{
    bool sound = true;

    for (uint32_t i = 0; sound && i < params->static_mac_count; i++) {
        const struct static_mac_params *entry = &params->static_macs[i];

        sound =
            RANGE(entry->vlan, 1, MAX_VLAN) &&
            HOLDS(entry->port == NO_PORT || entry->port < params->port_count) &&
            HOLDS(entry->port == NO_PORT || port_in_vlan(&params->ports[entry->port], entry->vlan));
    }
    for (uint32_t i = 0; sound && i < params->ecmp_count; i++) {
        const struct ecmp_params *ecmp = &params->ecmps[i];

        sound = RANGE(ecmp->path_count, 1, MAX_PATHS) &&
                AT_MOST((uint64_t)ecmp->first_path + ecmp->path_count, params->path_count) &&
                AT_MOST(ecmp->balance, BALANCE_ROUND_ROBIN) &&
                AT_MOST(ecmp->eligible, ELIGIBLE_ALL);
    }
    for (uint32_t i = 0; sound && i < params->route_count; i++) {
        const struct route_params *route = &params->routes[i];

        sound = HOLDS(is_prefix(&route->prefix)) &&
                HOLDS(!ecmp_is_group(route->ecmp) || route->ecmp < params->ecmp_count);
    }
    return sound;
}

bool params_check(const struct switch_params *params, struct error *error)
{
    const struct global_params *global = &params->global;

    if (!check_either_mode(global, error) ||
        !(is_infiniband(global) || check_ethernet_global(global, error)) ||
        !AT_MOST(params->port_count, MAX_PORTS) || !AT_MOST(params->address_count, MAX_ADDRESSES) ||
        !AT_MOST(params->route_count, MAX_ROUTES) || !AT_MOST(params->ecmp_count, MAX_ROUTES) ||
        !AT_MOST(params->neighbor_count, MAX_TABLE_ENTRIES) ||
        !AT_MOST(params->static_mac_count, MAX_TABLE_ENTRIES))
        return false;
    for (uint32_t port = 0; port < params->port_count; port++) {
        if (!check_port(params, port, error)) {
            error_prepend(error, "port %u: ", port);
            return false;
        }
    }
    if (!acl_params_check(params, error))
        return false;
    if (is_infiniband(global))
        return infiniband_params_check(params, error);
    return check_interfaces(params, error) && check_tables(params, error);
}
