#include "test/pipeline/properties/random_params.h"

#include <stdio.h>

#include "pipeline/buffer/layout.h"
#include "test/support/unit.h"

void params_fit_buffer(struct switch_params *params, uint32_t shared_cells,
                       uint32_t shared_descriptors)
{
    struct global_params *global = &params->global;
    struct buffer_layout layout;
    struct layout_fault fault;
    struct error error;

    global->buffer_bytes = MAX_BUFFER_BYTES;
    global->descriptors = shared_descriptors;
    REQUIRE(buffer_layout_compute(params, &layout, &fault, &error));

    amount_t aside = layout.headroom + layout.reserved;

    global->buffer_bytes =
        ((uint64_t)aside[CELLS] + shared_cells + cells_for(MAX_FRAME_BYTES, global->cell_bytes)) *
        global->cell_bytes;
}

static struct quota_params random_quota(struct random *random, bool reserves)
{
    struct quota_params quota = {0};

    quota.kind = (uint8_t)ONE_OF(random, QUOTA_UNLIMITED, QUOTA_UNLIMITED, QUOTA_UNLIMITED,
                                 QUOTA_DYNAMIC, QUOTA_DYNAMIC, QUOTA_STATIC);
    quota.alpha_log2 = (int8_t)((int)random_below(random, 11) - 4);
    quota.limit_bytes = random_below(random, 60000);
    quota.reserve_bytes = reserves && one_in(random, 4) ? random_below(random, 10000) : 0;
    return quota;
}

static struct ramp_params random_ramp(struct random *random, unsigned rarity)
{
    struct ramp_params ramp = {.min_bytes = random_below(random, 5000)};

    ramp.max_bytes = ramp.min_bytes + random_below(random, 30000);
    ramp.probability_ppm = random_below(random, PPM_CERTAIN + 1);
    ramp.enabled = one_in(random, rarity);
    return ramp;
}

static struct signal_params random_signals(struct random *random)
{
    struct signal_params signals = {0};

    if (one_in(random, 2))
        return signals;
    signals.report_threshold_bytes = ONE_OF(random, 0, 3000, BYTES_AUTO);
    signals.report_gap_ps = ONE_OF(random, 0, 10 * PS_PER_US);
    signals.notification_gap_ps = ONE_OF(random, 0, PS_PER_US);
    signals.notification_hold_ps = ONE_OF(random, PS_PER_US, PS_PER_MS);
    signals.notification_grade = (uint8_t)random_between(random, 1, ADAPTIVE_THRESHOLD_COUNT);
    signals.dscp = (uint8_t)random_below(random, DSCP_COUNT);
    signals.marks_after_adaptive = !one_in(random, 4);
    signals.sends_reports = !one_in(random, 4);
    signals.records_hops = !one_in(random, 4);
    signals.notifies = !one_in(random, 4);
    return signals;
}

static void choose_switch(struct random *random, struct global_params *global)
{
    global->seed = random_next(random);
    global->hash_seed = random_next(random);
    global->latency_ps = ONE_OF(random, 0, 1, LATENCY_PS, 3 * PS_PER_US);
    global->cell_bytes = (uint32_t)ONE_OF(random, 96, 144, 192, 256, 33, 1000);
    global->chip.pipeline_bytes = (uint32_t)ONE_OF(random, 0, 2000, 19456);
    global->mac_ageing_ps = ONE_OF(random, 0, 20 * PS_PER_US, PS_PER_S);
    global->mac_table_entries = (uint32_t)ONE_OF(random, 3, 1000);
    global->neighbor_timeout_ps = ONE_OF(random, 0, 20 * PS_PER_US, PS_PER_S);
    global->neighbor_table_entries = (uint32_t)ONE_OF(random, 20, 1000);
    global->icmp_per_s = (uint32_t)ONE_OF(random, 7, MAX_ICMP_PER_S);
    global->icmp_burst = random_between(random, 1, 20);
    global->flowlet_gap_ps = ONE_OF(random, 100 * PS_PER_NS, 10 * PS_PER_US);
    global->flowlet_entries = (uint32_t)ONE_OF(random, 1, 7, 512);
    global->signals = random_signals(random);
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
        global->priorities[priority].group = (uint8_t)random_below(random, GROUP_COUNT);
        global->priorities[priority].queue = (uint8_t)random_below(random, QUEUE_COUNT);
        global->priorities[priority].pfc = one_in(random, 2);
    }
}

/* Even pools are on the ingress side, and odd ones on the egress side. */
static void choose_pools(struct random *random, struct switch_params *params)
{
    params_add_pool(params, SIDE_INGRESS, 0);
    params_add_pool(params, SIDE_EGRESS, 0);
    for (unsigned pool = 0; pool < 4; pool++) {
        params->global.pools[pool].sizing = POOL_SHARE;
        params->global.pools[pool].share_ppm = random_between(random, 300000, 500000);
    }
    if (one_in(random, 2))
        params->global.pools[random_below(random, 4)].sizing = POOL_WHOLE_BUFFER;
}

static void choose_port(struct random *random, struct port_params *port, bool reserves)
{
    port->speed_bps = GBPS * ONE_OF(random, 3, 10, 25, 56, 100, 100, 100, 400);
    port->mtu_bytes = (uint32_t)ONE_OF(random, 1500, 9216, 9216, MAX_MTU_BYTES);
    port->enabled = !one_in(random, 30);
    port->flow_control = (uint8_t)ONE_OF(random, FLOW_CONTROL_PFC, FLOW_CONTROL_PFC,
                                         FLOW_CONTROL_PAUSE, FLOW_CONTROL_OFF);
    port->trust = (uint8_t)(one_in(random, 5) ? random_below(random, TRUST_NONE + 1) : TRUST_BOTH);
    port->host_interface = one_in(random, 5);
    port->learning = !one_in(random, 5);
    for (unsigned i = 0; i < 4; i++)
        port->pool_quotas[i] = random_quota(random, reserves);
    for (struct group_params *group = port->groups; group < port->groups + GROUP_COUNT; group++) {
        group->quota = random_quota(random, reserves);
        group->pool = (uint8_t)ONE_OF(random, 0, 2);
        if (one_in(random, 2)) {
            group->xoff_threshold_bytes = random_below(random, 5000);
            group->xon_threshold_bytes = ONE_OF(random, 0, group->xoff_threshold_bytes);
            group->headroom_bytes = ONE_OF(random, BYTES_AUTO, 7000, 30000);
        }
    }
    for (struct queue_params *queue = port->queues; queue < port->queues + QUEUE_COUNT; queue++) {
        queue->quota = random_quota(random, reserves);
        queue->pool = (uint8_t)ONE_OF(random, 1, 3);
        queue->ecn = random_ramp(random, 2);
        queue->wred = random_ramp(random, 5);
        queue->weight = (uint16_t)ONE_OF(random, 1, 2, 50, MAX_QUEUE_WEIGHT);
        queue->strict = one_in(random, 5);
        queue->ecn_at_enqueue = one_in(random, 3);
    }
}

static void add_host(struct random *random, struct switch_params *params, unsigned host)
{
    uint16_t port = (uint16_t)params->port_count;

    params_add_port(params, host);
    if (host < FIRST_BRIDGED_HOST && !one_in(random, 20)) {
        params_route_port(params, port, host);
        params->neighbor_count -= (uint32_t)ONE_OF(random, 0, 0, 0, 1, 2);
    } else if (host >= FIRST_TRUNK_HOST) {
        params->ports[port].untagged_vlan = 0;
        params_tag_vlan(params, port, 1);
        params_tag_vlan(params, port, 20);
    }
}

static bool groups_agree(const struct switch_params *params, const struct ecmp_params *a,
                         const struct ecmp_params *b)
{
    bool agree =
        a->balance == b->balance && a->eligible == b->eligible && a->path_count == b->path_count;

    for (unsigned i = 0; agree && i < a->path_count; i++) {
        const struct path_params *ours = &params->paths[a->first_path + i];
        const struct path_params *theirs = &params->paths[b->first_path + i];

        agree = ip_equal(&ours->via, &theirs->via) && ours->weight == theirs->weight;
    }
    return agree;
}

/* Routes that agree must share one group. */
static void share_last_group(struct switch_params *params)
{
    const struct ecmp_params *last = &params->ecmps[params->ecmp_count - 1];

    for (uint32_t index = 0; index + 1 < params->ecmp_count; index++)
        if (groups_agree(params, &params->ecmps[index], last)) {
            params->routes[params->route_count - 1].ecmp = index;
            params->path_count = last->first_path;
            params->ecmp_count--;
            return;
        }
}

static void add_far_route(struct random *random, struct switch_params *params, unsigned number,
                          bool ipv6)
{
    enum balance balance = random_below(random, BALANCE_ROUND_ROBIN + 1);
    uint32_t first_path = params->path_count;
    char prefix[IP_TEXT_BYTES];

    (void)snprintf(prefix, sizeof(prefix), ipv6 ? "fd09:%u::/32" : "10.9.%u.0/24", number);
    params_add_route(params, prefix, balance, random_below(random, ELIGIBLE_ALL + 1));
    for (uint32_t port = 0; port < params->port_count; port++) {
        unsigned host = host_on_port(params, (uint16_t)port);
        bool routed = params->ports[port].routed;

        if ((routed || host >= FIRST_BRIDGED_HOST) && one_in(random, 2))
            params_add_path(params, routed ? interface_of_port((uint16_t)port) : 1,
                            host_address(host, ipv6), (uint8_t)ONE_OF(random, 1, 1, 2, 255));
    }
    if (params->path_count == first_path)
        params_add_path(params, 1, host_address(FIRST_BRIDGED_HOST, ipv6), 1);
    share_last_group(params);
}

static void add_list(struct random *random, struct switch_params *params, bool at_egress)
{
    params_add_acl(params, at_egress ? "out" : "in");
    for (uint32_t number = 0; number < 3; number++) {
        struct acl_rule_params rule = one_in(random, 3) ? DENY(number) : PERMIT(number);

        if (one_in(random, 3))
            rule.mirror_port = (uint16_t)random_below(random, params->port_count);
        if (!at_egress && one_in(random, 2))
            rule.priority = (uint8_t)random_below(random, PRIORITY_COUNT);
        match_dscp(params_add_rule(params, rule), (uint8_t)(8 * random_below(random, 8)));
    }
}

static void choose_telemetry(struct random *random, struct switch_params *params)
{
    struct telemetry_params *telemetry = &params->global.telemetry;
    bool has_lists = one_in(random, 2), has_latency = one_in(random, 3);

    telemetry->histograms = one_in(random, 4);
    telemetry->flow_entries = (uint32_t)ONE_OF(random, 0, 0, 5, 100);
    telemetry->flow_idle_ps = PS_PER_DAY;
    telemetry->records_per_s = (uint32_t)ONE_OF(random, 100000, MAX_RECORDS_PER_S);
    telemetry->record_burst = (uint32_t)ONE_OF(random, 2, MAX_RECORD_BURST);
    add_list(random, params, false);
    add_list(random, params, true);
    for (struct port_params *port = params->ports; port < params->ports + params->port_count;
         port++) {
        uint16_t bound = has_lists ? (uint16_t)random_below(random, 16) : 0;

        port->acls = (struct acl_pair){bound & 1, bound & 2};
        port->router_acls = (struct acl_pair){bound >> 2 & 1, bound >> 2 & 2};
        port->link.error_rate = one_in(random, 20) ? ERROR_RATE_BITS / 100000 : 0;
        port->watchdog.detect_ps = ONE_OF(random, 0, 2 * PS_PER_US, 20 * PS_PER_US);
        port->watchdog.restore_ps = ONE_OF(random, PS_PER_US, 50 * PS_PER_US, PS_PER_MS);
        port->watchdog.action = (uint8_t)random_below(random, WATCHDOG_ALERT + 1);
        for (unsigned queue = 0; queue < QUEUE_COUNT; queue++) {
            port->queues[queue].watch.congestion_bytes = ONE_OF(random, 0, 0, 3000);
            port->queues[queue].watch.latency_ps = has_latency ? 2 * PS_PER_US : 0;
        }
    }
}

struct switch_params *random_params(struct random *random, bool reserves)
{
    struct switch_params *params = params_bridge(0);
    unsigned host = random_below(random, HOST_COUNT);
    unsigned stride = (unsigned)ONE_OF(random, 1, 3, 5, 7);

    choose_switch(random, &params->global);
    choose_pools(random, params);
    for (unsigned left = random_between(random, 5, HOST_COUNT); left > 0; left--) {
        add_host(random, params, host);
        choose_port(random, &params->ports[params->port_count - 1], reserves);
        host = (host + stride) % HOST_COUNT;
    }
    params_add_vlan_interface(params, 1);
    params_add_address(params, 1, "10.0.4.1/22");
    params_add_address(params, 1, "fd00:4::1/30");
    params_add_neighbor(params, 1, "10.0.5.2", HOST_MAC(5));
    for (unsigned route = 0; route < 2 * FAR_ROUTES; route++)
        add_far_route(random, params, route / 2, route % 2);
    choose_telemetry(random, params);

    uint32_t shared_cells = random_below(random, 200000) / params->global.cell_bytes;

    params_fit_buffer(params, shared_cells, (uint32_t)ONE_OF(random, 40, 100000));
    return params;
}
