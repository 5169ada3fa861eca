#include <stdio.h>

#include "test/pipeline/rig/outcome.h"

/* Ports 0 to 4 are routed, and the rest bridged. */
enum {
    IN = 0,
    OUT = 1,
    NARROW = 2,
    DISABLED = 3,
    UNPLUGGED = 4,
    ACCESS = 5,
    NARROW_ACCESS = 6,
    TRUNK = 7, /* alone in VLAN 20 */
    PORT_COUNT,
};

#define DISCARDED_MAC UINT64_C(0x02dead000001)
#define REFUSED_DSCP 8
#define WRED_DSCP 16

static struct rig *start(void)
{
    struct switch_params *params = params_bridge(PORT_COUNT);

    for (unsigned port = IN; port <= UNPLUGGED; port++)
        params_route_port(params, (uint16_t)port, port);
    params_make_lossless(params, LOSSLESS, LIMIT_CELLS(0));
    params->global.icmp_per_s = 0;
    params->ports[IN].groups[LOSSLESS].headroom_bytes = 10 * CELL;
    params->ports[OUT].queues[REFUSED_DSCP / 8].quota = LIMIT_CELLS(0);
    params->ports[OUT].queues[WRED_DSCP / 8].wred = (struct ramp_params){.enabled = true};
    params->ports[NARROW].mtu_bytes = params->ports[NARROW_ACCESS].mtu_bytes = 1500;
    params->ports[DISABLED].enabled = false;
    params->ports[NARROW].host_interface = true;
    params->ports[TRUNK].untagged_vlan = 0;
    params_tag_vlan(params, TRUNK, 20);
    params_add_static_mac(params, DISCARDED_MAC, 1, NO_PORT);
    params_add_static_mac(params, HOST_MAC(ACCESS), 1, ACCESS);
    params_add_static_mac(params, HOST_MAC(NARROW_ACCESS), 1, NARROW_ACCESS);
    params_add_blackhole(params, "10.66.0.0/16");
    params_add_blackhole(params, "fd66::/16");
    params_add_route_to_host(params, "10.44.0.0/16", UNPLUGGED);

    struct rig *rig = rig_start(params);

    rig_set_link(rig, UNPLUGGED, false);
    return rig;
}

static bool fired[DROP_REASON_COUNT];

static void finish(struct rig *rig, enum drop_reason reason)
{
    const struct snapshot *snapshot = rig_look(rig);
    uint64_t port_drops = 0;

    for (unsigned port = 0; port < PORT_COUNT; port++)
        port_drops +=
            snapshot->ports[port].counters.rx_dropped + snapshot->ports[port].counters.tx_dropped;
    CHECK_EQUAL(snapshot->totals.dropped, 1);
    CHECK_EQUAL(port_drops, 1);
    fired[reason] |= CHECK_EQUAL(snapshot->drops[reason], 1);

    rig_offer(rig, IN, FRAME(.to = OUT));
    CHECK_ONLY_SENT(rig, OUT, FRAME(.to = OUT, .forwarded = true));
    rig_offer(rig, ACCESS, FRAME(.from = ACCESS, .to = NARROW_ACCESS, .bridged = true));
    CHECK_EQUAL(sent_ports(rig), PORT_BIT(NARROW_ACCESS));
    rig_require_empty(rig);
    rig_finish(rig);
}

/* The driver checks that the frame is shown as it was received. */
static void drops_on(uint16_t port, enum drop_reason reason, struct frame frame)
{
    struct rig *rig = start();

    rig_wait(rig, PS_PER_MS);
    rig_offer(rig, port, frame);
    if (CHECK_TEXT(drop_names(rig), drop_reason_info(reason)->name)) {
        CHECK_EQUAL(rig->driver.dropped[0].record.in_port, port);
        CHECK_EQUAL(rig->driver.dropped[0].record.wjh_id,
                    port == UNPLUGGED ? 10028 : drop_reason_info(reason)->wjh_id);
        CHECK_EQUAL(rig->driver.dropped[0].record.time_ps, PS_PER_MS);
    }
    CHECK_EQUAL(sent_ports(rig) & ~PORT_BIT(port), 0);
    CHECK_EQUAL(rig_look_at_port(rig, port)->counters.rx_packets, 1);
    finish(rig, reason);
}

static void drops(enum drop_reason reason, struct frame frame)
{
    drops_on(IN, reason, frame);
}

static void drop_broken_frames(void)
{
    drops_on(DISABLED, DROP_PORT_DOWN, FRAME(.from = DISABLED, .to = OUT));
    drops_on(UNPLUGGED, DROP_PORT_DOWN, frame_pfc(1, 1));
    drops(DROP_RUNT_FRAME, frame_cut(FRAME(.to = OUT), 13));
    drops(DROP_RUNT_FRAME, frame_cut(FRAME(.to = OUT), 0));
    drops_on(TRUNK, DROP_VLAN_PARSING, frame_cut(FRAME(.tags = {C_TAG(20)}), 17));
    drops(DROP_MAC_CONTROL_PARSING, frame_cut(frame_pfc(1, 1), 33));
    drops(DROP_MAC_CONTROL_PARSING, frame_with_byte(frame_pause(1), 15, 2));
    drops_on(ACCESS, DROP_MAC_CONTROL_PARSING, frame_with_byte(frame_pause(1), 5, 2));
    drops_on(NARROW, DROP_EXCEEDS_L2_MTU, FRAME(.from = NARROW, .to = OUT, .length = 1515));
    drops(DROP_EXCEEDS_L2_MTU, FRAME(.to = OUT, .length = MAX_FRAME_BYTES + 1));
}

static void drop_by_mac_and_vlan(void)
{
    const uint16_t ports[] = {IN, ACCESS};

    for (unsigned i = 0; i < 2; i++) {
        drops_on(ports[i], DROP_SOURCE_MAC_IS_MULTICAST, FRAME(.smac = 0x01005e000005));
        drops_on(ports[i], DROP_SOURCE_MAC_IS_MULTICAST,
                 FRAME(.smac = BROADCAST_MAC, .dmac = BROADCAST_MAC));
        drops_on(ports[i], DROP_SMAC_ZERO, FRAME(.smac = ZERO_MAC, .dmac = ZERO_MAC));
        drops_on(ports[i], DROP_DMAC_ZERO, FRAME(.dmac = ZERO_MAC));
        drops_on(ports[i], DROP_SMAC_EQUALS_DMAC, FRAME(.bridged = true));
        drops_on(ports[i], DROP_DMAC_RESERVED, FRAME(.dmac = 0x0180c2000000));
        drops_on(ports[i], DROP_DMAC_RESERVED, FRAME(.dmac = 0x0180c200000f));
        drops_on(ports[i], DROP_INGRESS_VLAN_FILTER, FRAME(.to = OUT, .tags = {C_TAG(20)}));
        drops_on(ports[i], DROP_INGRESS_VLAN_FILTER, FRAME(.to = OUT, .tags = {C_TAG(4095)}));
    }
    drops_on(TRUNK, DROP_VLAN_TAG_MISMATCH, FRAME(.dmac = BROADCAST_MAC));
    drops_on(TRUNK, DROP_VLAN_TAG_MISMATCH, FRAME(.dmac = BROADCAST_MAC, .tags = {C_TAG(0)}));
    drops_on(TRUNK, DROP_PORT_LIST_IS_EMPTY, FRAME(.dmac = BROADCAST_MAC, .tags = {C_TAG(20)}));
    drops_on(ACCESS, DROP_FDB_UC_DISCARD, FRAME(.dmac = DISCARDED_MAC));
    drops_on(ACCESS, DROP_PORT_LOOPBACK_FILTER, FRAME(.to = ACCESS, .bridged = true));
    drops_on(ACCESS, DROP_EXCEEDS_L2_MTU,
             FRAME(.to = NARROW_ACCESS, .bridged = true, .length = 1515));
    drops(DROP_DMAC_FILTER, FRAME(.to = OUT, .bridged = true));
}

static void drop_by_ip_address(void)
{
    static const struct {
        enum drop_reason reason;
        const char *source;
        const char *destination;
        uint64_t dmac;
    } cases[] = {
        {DROP_NON_ROUTABLE_PACKET, NULL, "224.0.0.1", 0x01005e000001},
        {DROP_NON_ROUTABLE_PACKET, NULL, "239.129.2.3", 0x01005e010203},
        {DROP_NON_ROUTABLE_PACKET, NULL, "255.255.255.255", BROADCAST_MAC},
        {DROP_NON_ROUTABLE_PACKET, NULL, "ff0e::102:304", 0x333301020304},
        {DROP_MC_DMAC_MISMATCH, NULL, "239.1.2.3", 0x01005e010204},
        {DROP_MC_DMAC_MISMATCH, NULL, "ff0e::102:304", 0x333300020304},
        {DROP_UC_DIP_OVER_MC_DMAC, NULL, "10.0.1.2", 0x01005e000102},
        {DROP_UC_DIP_OVER_MC_DMAC, NULL, "fd00:1::2", 0x333300000002},
        {DROP_IPV6_MC_DIP_RESERVED_SCOPE, NULL, "ff10::5", 0x333300000005},
        {DROP_IPV6_MC_DIP_INTERFACE_LOCAL_SCOPE, NULL, "ff01::5", 0x333300000005},
        {DROP_DIP_IS_LOOPBACK_ADDRESS, NULL, "127.255.0.1", 0},
        {DROP_DIP_IS_LOOPBACK_ADDRESS, NULL, "::1", 0},
        {DROP_DIP_LOCAL, NULL, "0.255.0.1", 0},
        {DROP_DIP_LOCAL, NULL, "::", 0},
        {DROP_DIP_LINK_LOCAL, NULL, "169.254.0.9", 0},
        {DROP_DIP_LINK_LOCAL, NULL, "febf::9", 0},
        {DROP_SIP_IS_MC, "239.255.0.1", NULL, 0},
        {DROP_SIP_IS_MC, "ff02::1", NULL, 0},
        {DROP_SIP_CLASS_E, "240.0.0.1", NULL, 0},
        {DROP_IPV4_SIP_IS_LIMITED_BC, "255.255.255.255", NULL, 0},
        {DROP_SIP_IS_LOOPBACK_ADDRESS, "127.0.0.1", NULL, 0},
        {DROP_SIP_IS_LOOPBACK_ADDRESS, "::1", NULL, 0},
        {DROP_SIP_UNSPECIFIED, "0.0.0.0", NULL, 0},
        {DROP_SIP_UNSPECIFIED, "::", NULL, 0},
        {DROP_SIP_LINK_LOCAL, "169.254.0.9", NULL, 0},
        {DROP_SIP_LINK_LOCAL, "fe80::9", NULL, 0},
        {DROP_SIP_EQUALS_DIP, "10.0.1.2", NULL, 0},
        {DROP_SIP_EQUALS_DIP, "fd00:1::2", NULL, 0},
        {DROP_IPV4_LPM_MISS, NULL, "10.77.0.1", 0},
        {DROP_IPV6_LPM_MISS, NULL, "fd77::1", 0},
        {DROP_BLACKHOLE_ROUTE, NULL, "10.66.0.1", 0},
        {DROP_BLACKHOLE_ROUTE, NULL, "fd66::1", 0},
        {DROP_L3_EGRESS_LINK_DOWN, NULL, "10.44.0.1", 0},
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
        drops(cases[i].reason, FRAME(.to = OUT, .source = cases[i].source,
                                     .destination = cases[i].destination, .dmac = cases[i].dmac));
}

static void drop_by_header(void)
{
    struct frame udp = FRAME(.to = OUT);
    struct frame tcp = FRAME(.to = OUT, .protocol = IPPROTO_TCP);
    struct frame extended = FRAME(.to = OUT, .ipv6 = true, .extensions = {{IPPROTO_DSTOPTS, 8}});
    struct frame arp = ARP(.operation = ARP_ASKS, .sender_mac = HOST_MAC(IN), .sender = "10.0.0.2",
                           .target = "10.0.0.1");
    struct frame echo = frame_echo_request((struct frame_spec){.destination = "10.0.0.1"});

    drops(DROP_NON_IP, FRAME(.ethertype = 0x88b5));
    drops(DROP_IP_HEADER_CORRUPTED, frame_with_byte(udp, IP_AT + 4, 1));
    drops(DROP_IP_HEADER_CORRUPTED, frame_cut(udp, udp.length - 1));
    drops(DROP_IP_HEADER_CORRUPTED,
          frame_with_byte(FRAME(.to = OUT, .option_bytes = 40), IP_AT + 59, 0));
    drops(DROP_IP_1_PARSING, frame_with_byte(extended, IP_AT + 41, 200));
    drops(DROP_UDP_PARSING, frame_resummed(frame_with_byte(udp, IP_AT + 3, 27)));
    drops(DROP_TCP_PARSING, frame_resummed(frame_with_byte(tcp, IP_AT + 3, 39)));
    drops(DROP_ARP_PARSING, frame_cut(arp, 41));
    drops(DROP_ARP_PARSING, frame_with_byte(arp, 15, 6));
    drops(DROP_ICMP_PARSING, frame_with_byte(echo, echo.length - 1, 2));
    drops(DROP_ICMP_RATE_LIMITED, echo);
    for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
        drops(DROP_TTL_VALUE_IS_TOO_SMALL, FRAME(.to = OUT, .ipv6 = ipv6, .ttl = 1));
        drops(DROP_TTL_VALUE_IS_TOO_SMALL, FRAME(.to = OUT, .ipv6 = ipv6, .ttl = ZERO_TTL));
        drops(DROP_MTU_VALUE_IS_TOO_SMALL, FRAME(.to = NARROW, .ipv6 = ipv6, .length = 1515));
    }
}

static void drop_in_the_buffer(void)
{
    drops(DROP_TAIL_DROP, FRAME(.to = OUT, .dscp = REFUSED_DSCP, .tags = {C_TAG(0)}));
    drops(DROP_HEADROOM_OVERFLOW, FRAME(.to = OUT, .dscp = LOSSLESS_DSCP, .length = 10 * CELL + 1));

    struct rig *rig = start();

    rig_block(rig, OUT, IN);
    rig_offer(rig, IN, FRAME(.to = OUT, .dscp = WRED_DSCP));
    rig_offer(rig, IN, FRAME(.to = OUT, .dscp = WRED_DSCP));
    rig_unblock(rig, OUT);
    rig_drain(rig);
    REQUIRE(rig->driver.dropped_count == 1);
    CHECK_EQUAL(rig->driver.dropped[0].record.out_port, OUT);
    CHECK_EQUAL(rig->driver.dropped[0].record.priority, WRED_DSCP / 8);
    CHECK_EQUAL(port_taken(rig, IN, FRAME(.to = OUT, .dscp = WRED_DSCP)), OUT);
    finish(rig, DROP_EARLY_DROP);
}

static void drop_after_waiting(void)
{
    struct rig *rig = start();

    rig_offer(rig, IN, FRAME(.destination = "10.0.1.77"));
    rig_drain(rig);
    finish(rig, DROP_UNRESOLVED_NEIGH);
}

static void drop_for_faults(void)
{
    struct rig *rig = start();

    pipeline_set_error_rate(rig->pipeline, IN, MAX_ERROR_RATE);
    rig_offer(rig, IN, FRAME(.to = OUT, .length = 1500));
    pipeline_set_error_rate(rig->pipeline, IN, 0);
    finish(rig, DROP_FCS_ERROR);

    rig = start();

    struct switch_params *params = params_copy(rig->params);

    params->ports[OUT].watchdog = (struct watchdog_params){PS_PER_MS, PS_PER_MS, WATCHDOG_DROP};
    rig_commit(rig, params);
    pipeline_set_pause_storm(rig->pipeline, OUT, 1 << LOSSLESS);
    rig_offer(rig, IN, FRAME(.to = OUT, .dscp = LOSSLESS_DSCP));
    rig_wait(rig, 2 * PS_PER_MS);
    pipeline_set_pause_storm(rig->pipeline, OUT, 0);
    rig_wait(rig, 2 * PS_PER_MS);
    rig_offer(rig, IN, FRAME(.to = OUT, .dscp = LOSSLESS_DSCP));
    CHECK_EQUAL(sent_count(rig, OUT), 1);
    finish(rig, DROP_PFC_WATCHDOG);
}

/* Changes the params so that the frames of drop_by_a_setting are dropped under this ID. */
static void impose(struct switch_params *params, unsigned wjh_id)
{
    uint16_t list = params_add_acl(params, "none shall pass");

    params_add_rule(params, DENY(1));
    params->ports[OUT].enabled = wjh_id != 10021;
    if (wjh_id == 206)
        params->static_macs[1].port = NO_PORT;
    if (wjh_id == 302)
        params_add_blackhole(params, "10.0.1.2/32");
    for (uint32_t i = 0; wjh_id == 304 && i < params->neighbor_count; i++)
        params->neighbors[i].mac = mac_of(0);
    params->vlan_interfaces[0].disabled = wjh_id == 320 || wjh_id == 321;
    params->global.drops_interface_loopback = wjh_id == 325;
    if (wjh_id == 326)
        params->ports[OUT].mtu_bytes = 100;
    if (wjh_id == 503)
        params->ports[OUT].queues[0].quota = LIMIT_CELLS(0);
    params->ports[IN].acls.ingress = wjh_id == 601 ? list : 0;
    params->ports[IN].router_acls.ingress = wjh_id == 602 ? list : 0;
    params->ports[OUT].router_acls.egress = wjh_id == 603 ? list : 0;
    params->ports[OUT].acls.egress = wjh_id == 604 ? list : 0;
}

/* The very same frame passes before the setting is made, and after it is taken back. */
static void drops_while(unsigned wjh_id, enum drop_reason reason, uint16_t from, uint16_t to)
{
    struct rig *rig = start();
    struct switch_params *sound = params_copy(rig->params);
    struct frame frame = FRAME(.from = from, .to = to, .source = "10.99.0.1", .length = 200,
                               .bridged = from >= ACCESS && to >= ACCESS);

    params_add_vlan_interface(sound, 1);
    params_add_address(sound, 1, "10.0.5.1/24");
    params_add_neighbor(sound, 1, "10.0.5.2", HOST_MAC(ACCESS));
    rig_commit(rig, params_copy(sound));
    CHECK_EQUAL(port_taken(rig, from, frame), to);

    struct switch_params *faulty = params_copy(sound);

    impose(faulty, wjh_id);
    rig_commit(rig, faulty);
    rig_offer(rig, from, frame);
    CHECK_EQUAL(sent_ports(rig), 0);
    if (CHECK_TEXT(drop_names(rig), drop_reason_info(reason)->name))
        CHECK_EQUAL(rig->driver.dropped[0].record.wjh_id, wjh_id);
    rig_commit(rig, sound);
    CHECK_EQUAL(port_taken(rig, from, frame), to);
    finish(rig, reason);
}

static void drop_by_a_setting(void)
{
    drops_while(10021, DROP_PORT_DOWN, OUT, IN);
    drops_while(206, DROP_FDB_UC_DISCARD, NARROW_ACCESS, ACCESS);
    drops_while(302, DROP_BLACKHOLE_ROUTE, IN, OUT);
    drops_while(304, DROP_BLACKHOLE_NEXTHOP, IN, OUT);
    drops_while(304, DROP_BLACKHOLE_NEXTHOP, IN, ACCESS);
    drops_while(320, DROP_IRIF_DISABLED, ACCESS, OUT);
    drops_while(321, DROP_ERIF_DISABLED, IN, ACCESS);
    drops_while(325, DROP_UC_LOOPBACK, IN, IN);
    drops_while(326, DROP_MTU_VALUE_IS_TOO_SMALL, IN, OUT);
    drops_while(503, DROP_TAIL_DROP, IN, OUT);
    drops_while(601, DROP_INGRESS_FLOW_ACTION_DROP, IN, OUT);
    drops_while(602, DROP_INGRESS_FLOW_ACTION_DROP, IN, OUT);
    drops_while(603, DROP_EGRESS_FLOW_ACTION_DROP, IN, OUT);
    drops_while(604, DROP_EGRESS_FLOW_ACTION_DROP, IN, OUT);
}

static void drop_on_the_way_to_linux(void)
{
    struct rig *rig = start();

    for (unsigned i = 0; i < 10000 && !rig->driver.dropped_count; i++)
        rig_receive(rig, NARROW, FRAME(.from = NARROW, .destination = "10.0.0.1"));

    uint64_t consumed = rig_look(rig)->totals.consumed;

    rig_wait(rig, PS_PER_MS);
    rig_receive(rig, NARROW, FRAME(.from = NARROW, .destination = "10.0.0.1"));
    CHECK_EQUAL(rig_look(rig)->totals.consumed, consumed + 1);
    finish(rig, DROP_CPU_RATE_LIMITED);
}

static void drop_in_the_machine(void)
{
    const enum drop_reason on_receiving[] = {DROP_HOST_RX_OVERFLOW, DROP_HOST_RX_ERROR,
                                             DROP_HOST_NO_MEMORY};
    struct rig *rig;

    for (unsigned i = 0; i < 3; i++) {
        rig = start();
        pipeline_count_rx_loss(rig->pipeline, IN, on_receiving[i], 1);
        CHECK_EQUAL(rig_look_at_port(rig, IN)->counters.rx_dropped, 1);
        finish(rig, on_receiving[i]);
    }

    rig = start();
    rig_offer(rig, IN, FRAME(.to = OUT, .length = 100));
    pipeline_count_tx_loss(rig->pipeline, OUT, DROP_HOST_TX_ERROR, 1, 100);
    rig->tx_loss = 1;
    CHECK_EQUAL(rig_look_at_port(rig, OUT)->counters.tx_packets, 0);
    CHECK_EQUAL(rig_look_at_port(rig, OUT)->counters.tx_bytes, 0);
    finish(rig, DROP_HOST_TX_ERROR);
}

TEST(every_reason_fires_and_leaves_the_switch_working)
{
    drop_broken_frames();
    drop_by_mac_and_vlan();
    drop_by_ip_address();
    drop_by_header();
    drop_in_the_buffer();
    drop_after_waiting();
    drop_for_faults();
    drop_by_a_setting();
    drop_on_the_way_to_linux();
    drop_in_the_machine();
    for (unsigned reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++) {
        const struct drop_reason_info *info = drop_reason_info(reason);
        bool has_own_test = info->group == DROP_GROUP_INFINIBAND || info->group == DROP_GROUP_P4;

        if (!CHECK(fired[reason] || has_own_test))
            printf("no case fires %s\n", info->name);
    }
}

/* Does what the reason's advice says. */
static void follow_advice(struct rig *rig, enum drop_reason reason)
{
    struct switch_params *params = params_copy(rig->params);

    if (reason == DROP_PORT_DOWN || reason == DROP_L3_EGRESS_LINK_DOWN)
        rig_set_link(rig, UNPLUGGED, true);
    else if (reason == DROP_EXCEEDS_L2_MTU)
        params->ports[NARROW].mtu_bytes = 9000;
    else if (reason == DROP_VLAN_TAG_MISMATCH)
        params->ports[TRUNK].untagged_vlan = 1;
    else if (reason == DROP_INGRESS_VLAN_FILTER || reason == DROP_PORT_LIST_IS_EMPTY)
        params_tag_vlan(params, ACCESS, 20);
    else if (reason == DROP_PORT_LOOPBACK_FILTER)
        params->static_macs[1].port = NARROW_ACCESS;
    else if (reason == DROP_DMAC_FILTER)
        params->global.mac = mac_of(HOST_MAC(OUT));
    else if (reason == DROP_UNRESOLVED_NEIGH)
        params_add_neighbor(params, interface_of_port(OUT), "10.0.1.77", HOST_MAC(77));
    else if (reason == DROP_IPV4_LPM_MISS || reason == DROP_IPV6_LPM_MISS)
        params_add_route_to_host(params, reason == DROP_IPV4_LPM_MISS ? "0.0.0.0/0" : "::/0", OUT);
    else if (reason == DROP_ICMP_RATE_LIMITED)
        params->global.icmp_per_s = params->global.icmp_burst = 10;
    else if (reason == DROP_HEADROOM_OVERFLOW)
        params->ports[IN].groups[LOSSLESS].headroom_bytes = BYTES_AUTO;
    rig_commit(rig, params);
}

static void passes_after_advice(enum drop_reason reason, uint16_t from, uint16_t to,
                                struct frame frame)
{
    struct rig *rig = start();

    rig_offer(rig, from, frame);
    rig_drain(rig);
    CHECK_TEXT(drop_names(rig), drop_reason_info(reason)->name);
    follow_advice(rig, reason);
    CHECK_EQUAL(port_taken(rig, from, frame), to);
    rig_finish(rig);
}

TEST(the_frame_that_was_dropped_passes_once_the_advice_is_followed)
{
    struct frame in_vlan_20 = FRAME(.dmac = BROADCAST_MAC, .tags = {C_TAG(20)});

    passes_after_advice(DROP_PORT_DOWN, UNPLUGGED, OUT, FRAME(.from = UNPLUGGED, .to = OUT));
    passes_after_advice(DROP_EXCEEDS_L2_MTU, NARROW, OUT,
                        FRAME(.from = NARROW, .to = OUT, .length = 1515));
    passes_after_advice(DROP_VLAN_TAG_MISMATCH, TRUNK, ACCESS,
                        FRAME(.to = ACCESS, .bridged = true));
    passes_after_advice(DROP_INGRESS_VLAN_FILTER, ACCESS, TRUNK, in_vlan_20);
    passes_after_advice(DROP_PORT_LIST_IS_EMPTY, TRUNK, ACCESS, in_vlan_20);
    passes_after_advice(DROP_PORT_LOOPBACK_FILTER, ACCESS, NARROW_ACCESS,
                        FRAME(.to = ACCESS, .bridged = true));
    passes_after_advice(DROP_DMAC_FILTER, IN, OUT, FRAME(.to = OUT, .bridged = true));
    passes_after_advice(DROP_UNRESOLVED_NEIGH, IN, OUT, FRAME(.destination = "10.0.1.77"));
    passes_after_advice(DROP_IPV4_LPM_MISS, IN, OUT, FRAME(.destination = "10.77.0.1"));
    passes_after_advice(DROP_IPV6_LPM_MISS, IN, OUT, FRAME(.destination = "fd77::1"));
    passes_after_advice(DROP_L3_EGRESS_LINK_DOWN, IN, UNPLUGGED, FRAME(.destination = "10.44.0.1"));
    passes_after_advice(DROP_ICMP_RATE_LIMITED, IN, IN,
                        frame_echo_request((struct frame_spec){.destination = "10.0.0.1"}));
    passes_after_advice(DROP_HEADROOM_OVERFLOW, IN, OUT,
                        FRAME(.to = OUT, .dscp = LOSSLESS_DSCP, .length = 10 * CELL + 1));
}

TEST(addresses_beside_the_forbidden_ones_are_routed)
{
    static const char *const addresses[] = {
        "1.0.0.0",         "126.255.255.255", "128.0.0.0", "169.253.255.255", "169.255.0.0",
        "223.255.255.255", "fe7f::1",         "fec0::1",   "2001:db8::1",     "7f00::1",
        "e000::1",         "f000::1",         "a9fe::1",
    };
    struct switch_params *params = params_router(2);

    params_add_route_to_host(params, "0.0.0.0/0", 1);
    params_add_route_to_host(params, "::/0", 1);

    struct rig *rig = rig_start(params);

    for (size_t i = 0; i < sizeof(addresses) / sizeof(addresses[0]); i++) {
        CHECK_EQUAL(port_taken(rig, 0, FRAME(.to = 1, .source = addresses[i])), 1);
        CHECK_EQUAL(port_taken(rig, 0, FRAME(.destination = addresses[i])), 1);
    }
    rig_finish(rig);
}

TEST(names_and_published_ids_are_unique)
{
    for (unsigned reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++) {
        const struct drop_reason_info *info = drop_reason_info(reason);

        CHECK_EQUAL(strncmp(info->name, "host_", 5) == 0, info->group == DROP_GROUP_HOST);
        CHECK_EQUAL(strspn(info->name, "abcdefghijklmnopqrstuvwxyz0123456789_"),
                    strlen(info->name));
        CHECK(strlen(info->advice) > 0 && strcmp(info->advice, info->description) != 0);
        CHECK(drop_group_name(info->group) && drop_severity_name(info->severity));
        for (unsigned other = DROP_NONE + 1; other < reason; other++) {
            CHECK(strcmp(info->name, drop_reason_info(other)->name) != 0);
            CHECK(!info->wjh_id || info->wjh_id != drop_reason_info(other)->wjh_id);
        }
    }
}
