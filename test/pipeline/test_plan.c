/* Params reach the dataplane over a socket, so plan_build can trust none of them. */
#include <stdio.h>

#include "test/pipeline/rig/outcome.h"
#include "test/pipeline/rig/seeds.h"

/* Something in every array. Ports 0 and 1 are routed, and 2 and 3 bridged. */
static struct switch_params *complete_params(void)
{
    struct switch_params *params = params_bridge(4);

    params_route_port(params, 0, 0);
    params_route_port(params, 1, 1);
    params_make_lossless(params, LOSSLESS, ALPHA(0));
    params->ports[1].queues[0].ecn = params->ports[1].queues[0].wred =
        (struct ramp_params){CELL, 2 * CELL, 1000, true};
    params_add_vlan_interface(params, 1);
    params_add_address(params, 1, "10.0.2.1/24");
    params_add_static_mac(params, HOST_MAC(2), 1, 2);
    params_add_route(params, "10.9.0.0/16", BALANCE_FLOWLET, ELIGIBLE_ALL);
    params_add_path_to_host(params, 1, 1);
    params_add_path(params, 1, ip_of("10.0.2.2"), 2);
    params_add_blackhole(params, "10.66.0.0/16");
    return params;
}

static void check_refused(struct switch_params *params, const char *change)
{
    struct error error = {0};
    struct plan *plan = plan_build(params, &error);

    if (!CHECK(!plan && error.status == STATUS_BAD_INPUT && error.message[0]))
        printf("not refused: %s\n", change);
    if (plan)
        plan_free(plan);
}

#define CHECK_REFUSED(field, value)                       \
    (params = complete_params(), params->field = (value), \
     check_refused(params, #field " = " #value))

TEST(switch_settings_out_of_range_are_refused)
{
    struct switch_params *params;

    CHECK_REFUSED(global.mac, mac_of(BROADCAST_MAC));
    CHECK_REFUSED(global.latency_ps, MAX_DURATION_PS + 1);
    CHECK_REFUSED(global.slowdown, MAX_SLOWDOWN + 1);
    CHECK_REFUSED(global.buffer_bytes, 0);
    CHECK_REFUSED(global.buffer_bytes, MAX_BUFFER_BYTES + 1);
    CHECK_REFUSED(global.cell_bytes, MIN_CELL_BYTES - 1);
    CHECK_REFUSED(global.cell_bytes, MAX_CELL_BYTES + 1);
    CHECK_REFUSED(global.descriptors, 0);
    CHECK_REFUSED(global.descriptors, MAX_DESCRIPTORS + 1);
    CHECK_REFUSED(global.pool_count, 1);
    CHECK_REFUSED(global.pool_count, MAX_POOLS + 1);
    CHECK_REFUSED(global.pools[0].side, SIDE_COUNT);
    CHECK_REFUSED(global.pools[0].sizing, POOL_WHOLE_BUFFER + 1);
    CHECK_REFUSED(global.pools[0].share_ppm, PPM_CERTAIN + 1);
    CHECK_REFUSED(global.priority_of_dscp[63], PRIORITY_COUNT);
    CHECK_REFUSED(global.priority_of_pcp[7], PRIORITY_COUNT);
    CHECK_REFUSED(global.priorities[7].group, GROUP_COUNT);
    CHECK_REFUSED(global.priorities[7].queue, QUEUE_COUNT);
    CHECK_REFUSED(global.mac_ageing_ps, MAX_DURATION_PS + 1);
    CHECK_REFUSED(global.mac_table_entries, MAX_TABLE_ENTRIES + 1);
    CHECK_REFUSED(global.neighbor_timeout_ps, MAX_DURATION_PS + 1);
    CHECK_REFUSED(global.neighbor_table_entries, MAX_TABLE_ENTRIES + 1);
    CHECK_REFUSED(global.icmp_per_s, MAX_ICMP_PER_S + 1);
    CHECK_REFUSED(global.adaptive_thresholds_bytes[2], 0);
    CHECK_REFUSED(global.mark_bth_byte, 12);
    CHECK_REFUSED(global.flowlet_gap_ps, MAX_DURATION_PS + 1);
    CHECK_REFUSED(global.flowlet_entries, 0);
    CHECK_REFUSED(global.flowlet_entries, MAX_FLOWLET_ENTRIES + 1);
}

TEST(port_settings_out_of_range_are_refused)
{
    struct switch_params *params;

    CHECK_REFUSED(ports[3].name[0], '\0');
    CHECK_REFUSED(ports[3].name[3], '0');
    CHECK_REFUSED(ports[3].name[1], '\xff');
    CHECK_REFUSED(global.pools[0].name[1], '\xff');
    CHECK_REFUSED(ports[3].speed_bps, MIN_SPEED_BPS - 1);
    CHECK_REFUSED(ports[3].speed_bps, MAX_SPEED_BPS + 1);
    CHECK_REFUSED(ports[3].host_delay_bytes, UINT64_MAX);
    CHECK_REFUSED(ports[3].cable_mm, UINT64_MAX);
    CHECK_REFUSED(ports[3].mtu_bytes, MIN_MTU_BYTES - 1);
    CHECK_REFUSED(ports[3].mtu_bytes, MAX_MTU_BYTES + 1);
    CHECK_REFUSED(ports[3].flow_control, FLOW_CONTROL_OFF + 1);
    CHECK_REFUSED(ports[3].trust, TRUST_NONE + 1);
    CHECK_REFUSED(ports[3].default_priority, PRIORITY_COUNT);
    CHECK_REFUSED(ports[3].tpid, 0x0800);
    CHECK_REFUSED(ports[3].untagged_vlan, MAX_VLAN + 1);
    CHECK_REFUSED(ports[3].tagged_vlans[63], UINT64_C(1) << 63);
    CHECK_REFUSED(ports[3].groups[7].pool, EGRESS_POOL);
    CHECK_REFUSED(ports[3].groups[7].quota, ALPHA(MAX_ALPHA_LOG2 + 1));
    CHECK_REFUSED(ports[3].groups[LOSSLESS].headroom_bytes, BYTES_AUTO - 1);
    CHECK_REFUSED(ports[3].groups[LOSSLESS].xoff_threshold_bytes, BYTES_AUTO - 1);
    CHECK_REFUSED(ports[3].groups[LOSSLESS].xon_threshold_bytes, UINT64_MAX);
    CHECK_REFUSED(ports[3].queues[7].pool, INGRESS_POOL);
    CHECK_REFUSED(ports[3].queues[7].pool, 2);
    CHECK_REFUSED(ports[3].queues[7].quota, ALPHA(MIN_ALPHA_LOG2 - 1));
    CHECK_REFUSED(ports[3].queues[7].quota.reserve_bytes, UINT64_MAX);
    CHECK_REFUSED(ports[3].queues[7].weight, 0);
    CHECK_REFUSED(ports[3].queues[7].weight, MAX_QUEUE_WEIGHT + 1);
    CHECK_REFUSED(ports[3].pool_quotas[1].kind, QUOTA_STATIC + 1);
    CHECK_REFUSED(ports[1].queues[0].ecn.max_bytes, CELL - 1);
    CHECK_REFUSED(ports[1].queues[0].wred.probability_ppm, PPM_CERTAIN + 1);

    params = complete_params();
    memset(params->ports[3].name, 'x', NAME_BYTES);
    check_refused(params, "a name without an end");
    check_refused(params_bridge(MAX_PORTS + 1), "one port too many");
}

TEST(tables_that_point_nowhere_are_refused)
{
    struct switch_params *params;

    CHECK_REFUSED(vlan_interfaces[0].vlan, MAX_VLAN + 1);
    CHECK_REFUSED(vlan_interfaces[0].mtu_bytes, 0);
    CHECK_REFUSED(addresses[0].interface, interface_of_port(4));
    CHECK_REFUSED(addresses[0].interface, interface_of_port(2));
    CHECK_REFUSED(addresses[0].interface, 2);
    CHECK_REFUSED(addresses[0].prefix.length, 33);
    CHECK_REFUSED(addresses[1].prefix.length, 129);
    CHECK_REFUSED(addresses[0].prefix.address.family, 5);
    CHECK_REFUSED(neighbors[0].interface, UINT16_MAX);
    CHECK_REFUSED(neighbors[0].address.family, 0);
    CHECK_REFUSED(static_macs[0].port, 4);
    CHECK_REFUSED(static_macs[0].vlan, VLAN_COUNT);
    CHECK_REFUSED(paths[1].weight, 0);
    CHECK_REFUSED(paths[1].interface, 0);
    CHECK_REFUSED(ecmps[0].path_count, 0);
    CHECK_REFUSED(ecmps[0].path_count, 3);
    CHECK_REFUSED(ecmps[0].first_path, UINT32_MAX);
    CHECK_REFUSED(ecmps[0].balance, BALANCE_ROUND_ROBIN + 1);
    CHECK_REFUSED(ecmps[0].eligible, ELIGIBLE_ALL + 1);
    CHECK_REFUSED(routes[0].ecmp, 1);
    CHECK_REFUSED(routes[0].ecmp, ECMP_ON_LINK + interface_of_port(4));
    CHECK_REFUSED(routes[0].prefix.length, 33);
}

static void corrupt(struct random *random, void *memory, size_t bytes)
{
    size_t at = random_below(random, (uint32_t)bytes);
    size_t run = ONE_OF(random, 1, 1, 1, 2, 4, 8);

    memset((uint8_t *)memory + at, (int)ONE_OF(random, 0, 1, 2, 0x80, 0xff, random_next(random)),
           run < bytes - at ? run : bytes - at);
}

static void exercise(struct rig *rig)
{
    const struct frame frames[] = {
        FRAME(.to = 1, .ecn = ECT_0),
        FRAME(.to = 1, .ipv6 = true, .dscp = LOSSLESS_DSCP),
        FRAME(.to = 1, .ttl = 1),
        FRAME(.to = 2),
        FRAME(.destination = "10.9.0.1", .marked = true),
        FRAME(.to = 2, .bridged = true),
        FRAME(.dmac = BROADCAST_MAC),
        frame_pfc(0xff, 1),
    };

    for (uint32_t port = 0; port < rig->params->port_count; port++)
        for (size_t i = 0; i < sizeof(frames) / sizeof(frames[0]); i++)
            rig_receive(rig, (uint16_t)port, frames[i]);
    rig_wait(rig, SETTLE_PS);
}

static void is_refused_or_runs(struct random *random)
{
    struct switch_params *params = complete_params();
    struct error error = {0};

    if (one_in(random, 2))
        corrupt(random, &params->global, sizeof(params->global));
    if (one_in(random, 4))
        corrupt(random, &params->ports[1], offsetof(struct port_params, tagged_vlans));
#define X(type, array, count)                                         \
    if (params->count && one_in(random, 5))                           \
        corrupt(random, params->array, params->count * sizeof(type)); \
    if (one_in(random, 50))                                           \
        params->count = random_below(random, params->count);
    SWITCH_PARAMS_ARRAYS(X)
#undef X

    struct plan *plan = plan_build(params_copy(params), &error);

    if (!plan) {
        CHECK(error.status == STATUS_BAD_INPUT && error.message[0]);
        switch_params_free(params);
        return;
    }
    plan_free(plan);

    struct rig *rig = rig_start(complete_params());

    exercise(rig);
    rig_commit(rig, params);
    exercise(rig);
    rig_finish(rig);
}

TEST(corrupted_params_are_refused_or_make_a_switch_that_keeps_its_books)
{
    for_each_seed(3000, is_refused_or_runs);
}
