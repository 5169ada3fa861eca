#include <math.h>

#include "test/pipeline/rig/outcome.h"

#define MEMBERS 4
#define FAR "10.9.0.1"
#define FLOW(number, ...) FRAME(.destination = FAR, .source_port = 1000 + (number), __VA_ARGS__)

static const uint8_t equal[MEMBERS] = {1, 1, 1, 1};
static const uint8_t unequal[MEMBERS] = {1, 2, 3, 4};

/* Port 0 feeds ports 1 to MEMBERS, as far as they have a weight. */
static struct switch_params *spreader(enum balance balance, enum eligible eligible,
                                      const uint8_t weights[MEMBERS])
{
    static const char *const prefixes[] = {"10.9.0.0/16", "fd09::/16"};
    struct switch_params *params = params_router(1 + MEMBERS);

    for (unsigned family = 0; family < 2; family++) {
        params_add_route(params, prefixes[family], balance, eligible);
        for (uint16_t member = 0; member < MEMBERS && weights[member]; member++)
            params_add_path_to_host(params, member + 1, weights[member]);
    }
    return params;
}

/* Within four standard deviations of the binomial. */
static void check_share(uint64_t got, unsigned total, double share)
{
    CHECK_NEAR(got, total * share, 4 * sqrt(total * share * (1 - share)));
}

static void check_weights(struct rig *rig, unsigned total)
{
    for (unsigned member = 0; member < MEMBERS; member++)
        check_share(rig_look(rig)->paths[member].packets, total, unequal[member] / 10.0);
}

static uint64_t ports_used(struct rig *rig, struct frame frame, unsigned count)
{
    uint64_t ports = 0;

    while (count--)
        ports |= PORT_BIT(port_taken(rig, 0, frame));
    return ports;
}

static unsigned port_count_used(struct rig *rig, struct frame frame)
{
    return (unsigned)__builtin_popcountll(ports_used(rig, frame, 100));
}

TEST(flows_are_hashed_in_proportion_to_weight)
{
    struct rig *rig = rig_start(spreader(BALANCE_HASH, ELIGIBLE_MARKED, unequal));

    for (uint16_t flow = 0; flow < 4000; flow++) {
        uint16_t port = port_taken(rig, 0, FLOW(flow, .length = 100));

        REQUIRE(read_number(rig->driver.sent[0].bytes, 6) == HOST_MAC(port));
    }
    check_weights(rig, 4000);
    for (uint16_t member = 0; member < MEMBERS; member++) {
        const struct snapshot *snapshot = rig_look(rig);

        CHECK_EQUAL(snapshot->paths[member].port, member + 1);
        CHECK_EQUAL(snapshot->paths[member].state, PATH_UP);
        CHECK_EQUAL(snapshot->paths[member].bytes, snapshot->ports[member + 1].counters.tx_bytes);
    }
    CHECK_EQUAL(rig_look(rig)->ecmps[0].not_eligible, 0);
    rig_finish(rig);
}

static void check_byte_spreads(struct rig *rig, struct frame frame, uint32_t offset)
{
    uint64_t ports = 0;

    for (uint8_t value = 20; value < 120; value++) {
        frame.bytes[offset] = value;
        ports |= ports_used(rig, frame.bytes[IP_AT] == 0x45 ? frame_resummed(frame) : frame, 1);
    }
    CHECK_EQUAL(ports, 0x1e);
}

TEST(every_byte_of_addresses_protocol_and_ports_feeds_the_hash)
{
    struct switch_params *params = spreader(BALANCE_HASH, ELIGIBLE_MARKED, equal);

    params->routes[0].prefix = prefix_of("0.0.0.0/0");
    params->routes[1].prefix = prefix_of("::/0");

    struct rig *rig = rig_start(params);

    check_byte_spreads(rig, FRAME(.destination = FAR, .length = 100), IP_AT + 9);
    for (uint32_t offset = 12; offset < 24; offset++)
        check_byte_spreads(rig, FRAME(.destination = FAR), IP_AT + offset);
    for (uint32_t offset = 8; offset < 44; offset++)
        check_byte_spreads(rig, FRAME(.destination = "fd09::1", .protocol = IPPROTO_TCP),
                           IP_AT + offset);
    rig_finish(rig);
}

TEST(nothing_else_moves_a_flow)
{
    struct rig *rig = rig_start(spreader(BALANCE_HASH, ELIGIBLE_ALL, equal));

    for (uint16_t flow = 0; flow < 50; flow++) {
        uint16_t port = port_taken(rig, 0, FLOW(flow));

        CHECK_EQUAL(port_taken(rig, 0,
                               FLOW(flow, .ttl = 9, .id = 5, .ecn = ECN_CE, .dscp = 9,
                                    .length = 999, .marked = true, .smac = HOST_MAC(9),
                                    .option_bytes = 8, .tags = {C_TAG(0)})),
                    port);
    }
    rig_finish(rig);
}

TEST(the_fragments_of_a_packet_stay_together)
{
    struct rig *rig = rig_start(spreader(BALANCE_HASH, ELIGIBLE_MARKED, equal));

    for (unsigned host = 100; host < 200; host++) {
        struct frame_spec spec = {
            .from = host, .destination = host % 2 ? FAR : "fd09::1", .length = 200};

        spec.more_fragments = true;

        uint16_t port = port_taken(rig, 0, frame_build(spec));

        spec.more_fragments = false;
        spec.fragment_offset_bytes = 168;
        CHECK_EQUAL(port_taken(rig, 0, frame_build(spec)), port);
    }
    rig_finish(rig);
}

static struct rig *start_tier(uint64_t hash_seed)
{
    struct switch_params *params =
        spreader(BALANCE_HASH, ELIGIBLE_MARKED, (uint8_t[MEMBERS]){1, 1});

    params->global.hash_seed = hash_seed;
    return rig_start(params);
}

TEST(two_tiers_with_different_seeds_use_all_four_paths)
{
    const uint64_t seeds[][2] = {{0, 1}, {1, 2}, {2, 3}, {7, 7 + (UINT64_C(1) << 32)}};

    for (unsigned pair = 0; pair < 4; pair++) {
        struct rig *leaf = start_tier(seeds[pair][0]);
        struct rig *spine = start_tier(seeds[pair][1]);
        unsigned flows[4] = {0};

        for (uint16_t flow = 0; flow < 4096; flow++)
            flows[2 * (port_taken(leaf, 0, FLOW(flow)) - 1) + port_taken(spine, 0, FLOW(flow)) -
                  1]++;
        for (unsigned path = 0; path < 4; path++)
            CHECK_NEAR(flows[path], 1024, 0.03 * 4096);
        rig_finish(leaf);
        rig_finish(spine);
    }
}

TEST(only_the_flows_of_a_dead_member_move_and_they_spread_by_weight)
{
    struct rig *rig = rig_start(spreader(BALANCE_HASH, ELIGIBLE_MARKED, unequal));
    uint16_t before[3000];
    unsigned moved_to[1 + MEMBERS] = {0};
    unsigned moved = 0;

    for (uint16_t flow = 0; flow < 3000; flow++)
        before[flow] = port_taken(rig, 0, FLOW(flow));
    rig_set_link(rig, 4, false);
    CHECK_EQUAL(rig_look(rig)->paths[3].state, PATH_DOWN);
    for (uint16_t flow = 0; flow < 3000; flow++) {
        uint16_t port = port_taken(rig, 0, FLOW(flow));

        REQUIRE((port == before[flow]) == (before[flow] != 4));
        moved_to[port] += before[flow] == 4;
        moved += before[flow] == 4;
    }
    for (unsigned port = 1; port < 4; port++)
        check_share(moved_to[port], moved, port / 6.0);
    rig_set_link(rig, 4, true);
    for (uint16_t flow = 0; flow < 3000; flow++)
        REQUIRE(port_taken(rig, 0, FLOW(flow)) == before[flow]);
    rig_finish(rig);
}

TEST(a_flow_that_has_moved_stays_put_when_yet_another_member_dies)
{
    struct rig *rig = rig_start(spreader(BALANCE_HASH, ELIGIBLE_MARKED, equal));
    uint16_t before[500];

    rig_set_link(rig, 1, false);
    for (uint16_t flow = 0; flow < 500; flow++)
        before[flow] = port_taken(rig, 0, FLOW(flow));
    rig_set_link(rig, 2, false);
    for (uint16_t flow = 0; flow < 500; flow++)
        REQUIRE((port_taken(rig, 0, FLOW(flow)) == before[flow]) == (before[flow] != 2));
    rig_finish(rig);
}

TEST(every_balance_skips_dead_members_until_none_is_left)
{
    for (enum balance balance = BALANCE_HASH; balance <= BALANCE_ROUND_ROBIN; balance++) {
        struct rig *rig = rig_start(spreader(balance, ELIGIBLE_ALL, unequal));

        for (uint16_t dead = MEMBERS; dead > 1; dead--) {
            rig_set_link(rig, dead, false);
            for (uint16_t flow = 0; flow < 100; flow++)
                REQUIRE(port_taken(rig, 0, FLOW(flow % 5)) < dead);
        }
        rig_set_link(rig, 1, false);
        rig_offer(rig, 0, FLOW(0));
        CHECK_ONLY_DROPPED(rig, "l3_egress_link_down");
        rig_finish(rig);
    }
}

TEST(an_unresolved_member_is_asked_for_and_joins_when_it_answers)
{
    for (enum balance balance = BALANCE_HASH; balance <= BALANCE_ROUND_ROBIN; balance++) {
        struct switch_params *params = spreader(balance, ELIGIBLE_ALL, equal);

        params->paths[3].via = ip_of("10.0.4.7");

        struct rig *rig = rig_start(params);

        for (uint16_t flow = 0; flow < 100; flow++)
            rig_receive_train(rig, 0, FLOW(flow), 1);
        rig_wait(rig, SETTLE_PS);
        CHECK_EQUAL(rig->driver.sent_count, 101);
        CHECK_EQUAL(read_number(sent_on(rig, 4, 0)->bytes + 12, 2), 0x0806);
        CHECK_EQUAL(rig_look(rig)->paths[3].state, PATH_UNRESOLVED);

        rig_offer(rig, 4,
                  ARP(.operation = ARP_ANSWERS, .dmac = ROUTER_MAC, .sender_mac = HOST_MAC(7),
                      .sender = "10.0.4.7", .target_mac = ROUTER_MAC, .target = "10.0.4.1"));
        for (uint16_t flow = 100; flow < 500; flow++)
            rig_offer(rig, 0, FLOW(flow));
        check_share(rig_look(rig)->paths[3].packets, 400, 0.25);
        rig_finish(rig);
    }
}

TEST(with_no_member_up_a_packet_waits_for_one_that_may_yet_answer)
{
    struct switch_params *params = spreader(BALANCE_HASH, ELIGIBLE_ALL, (uint8_t[MEMBERS]){1, 1});

    params->paths[1].via = ip_of("10.0.2.7");

    struct rig *rig = rig_start(params);

    rig_set_link(rig, 1, false);
    for (uint16_t flow = 0; flow < 10; flow++)
        rig_offer(rig, 0, FLOW(flow));
    CHECK_EQUAL(rig_look(rig)->totals.queued, 10);
    rig_finish(rig);
}

TEST(a_member_in_a_vlan_follows_its_mac_from_port_to_port)
{
    struct switch_params *params = params_bridge(3);

    params_route_port(params, 0, 0);
    params_add_vlan_interface(params, 1);
    params_add_address(params, 1, "10.0.7.1/24");
    params_add_neighbor(params, 1, "10.0.7.2", HOST_MAC(7));
    params_add_route(params, "10.9.0.0/16", BALANCE_ADAPTIVE, ELIGIBLE_ALL);
    params_add_path(params, 1, ip_of("10.0.7.2"), 1);

    struct rig *rig = rig_start(params);

    for (uint16_t port = 1; port <= 2; port++) {
        rig_offer(rig, port, FRAME(.from = 7, .dmac = BROADCAST_MAC));
        CHECK_EQUAL(port_taken(rig, 0, FLOW(0)), port);
        CHECK_EQUAL(rig_look(rig)->paths[0].port, port);
    }
    rig_wait(rig, 301 * PS_PER_S);
    rig_offer(rig, 0, FLOW(0));
    CHECK_EQUAL(sent_ports(rig), PORT_BIT(1) | PORT_BIT(2));
    rig_finish(rig);
}

TEST(the_widest_group_uses_every_member)
{
    for (enum balance balance = BALANCE_HASH; balance <= BALANCE_ROUND_ROBIN; balance++) {
        struct switch_params *params = params_router(1 + MAX_PATHS);

        params->global.neighbor_table_entries = 2 * MAX_PORTS;
        params_add_route(params, "10.9.0.0/16", balance, ELIGIBLE_ALL);
        for (uint16_t port = 1; port <= MAX_PATHS; port++)
            params_add_path_to_host(params, port, MAX_PATH_WEIGHT);

        struct rig *rig = rig_start(params);

        for (uint16_t flow = 0; flow < 20 * MAX_PATHS; flow++) {
            rig_offer(rig, 0, FLOW(flow));
            rig_wait(rig, PS_PER_MS);
        }

        const struct snapshot *snapshot = rig_look(rig);

        for (unsigned member = 0; member < MAX_PATHS; member++)
            CHECK(snapshot->paths[member].packets > 0 && snapshot->paths[member].packets < 50);
        rig_finish(rig);
    }
}

TEST(round_robin_follows_the_weights_exactly_in_every_round)
{
    struct rig *rig = rig_start(spreader(BALANCE_ROUND_ROBIN, ELIGIBLE_ALL, unequal));

    for (unsigned round = 0; round < 20; round++) {
        if (round == 10)
            rig_set_link(rig, 4, false);
        driver_forget(&rig->driver);
        rig_receive_train(rig, 0, FLOW(0), round < 10 ? 10 : 6);
        rig_drain(rig);
        for (uint16_t port = 1; port < MEMBERS; port++)
            CHECK_EQUAL(sent_count(rig, port), port);
    }
    rig_finish(rig);
}

TEST(packets_that_are_not_eligible_are_hashed_and_counted)
{
    const struct frame frames[] = {FLOW(0, .marked = true), FLOW(0),
                                   FLOW(0, .protocol = IPPROTO_TCP, .length = 100)};

    for (enum balance balance = BALANCE_ADAPTIVE; balance <= BALANCE_ROUND_ROBIN; balance++)
        for (enum eligible eligible = ELIGIBLE_MARKED; eligible <= ELIGIBLE_ALL; eligible++) {
            struct switch_params *params = spreader(balance, eligible, equal);

            params->global.flowlet_gap_ps = SETTLE_PS / 2;

            struct rig *rig = rig_start(params);

            for (unsigned kind = 0; kind < 3; kind++)
                CHECK_EQUAL(port_count_used(rig, frames[kind]), kind <= eligible ? MEMBERS : 1);
            CHECK_EQUAL(rig_look(rig)->ecmps[0].not_eligible, 100 * (2 - eligible));
            rig_finish(rig);
        }
}

TEST(the_place_of_the_mark_is_a_setting)
{
    struct switch_params *params = spreader(BALANCE_ADAPTIVE, ELIGIBLE_MARKED, equal);

    params->global.mark_bth_byte = 11;
    params->global.mark_mask = 0x02;

    struct rig *rig = rig_start(params);

    CHECK_EQUAL(port_count_used(rig, frame_with_byte(FLOW(0, .marked = true), 53, 0xfd)), 1);
    CHECK_EQUAL(port_count_used(rig, frame_with_byte(FLOW(0), 53, 0x02)), MEMBERS);
    CHECK_EQUAL(port_count_used(rig, frame_with_byte(FRAME(.destination = "fd09::1"), 73, 0x02)),
                MEMBERS);
    rig_finish(rig);
}

TEST(adaptive_ties_are_spread_by_weight)
{
    struct rig *rig = rig_start(spreader(BALANCE_ADAPTIVE, ELIGIBLE_MARKED, unequal));

    ports_used(rig, FLOW(0, .marked = true), 4000);
    check_weights(rig, 4000);
    rig_finish(rig);
}

static void preload(struct rig *rig, uint16_t port, uint8_t dscp, unsigned cells)
{
    rig_block(rig, port, 0);
    rig_receive_train(rig, 0, FRAME(.to = port, .dscp = dscp), cells);
}

static uint64_t load_of(struct rig *rig, uint16_t port)
{
    return rig_look(rig)->paths[port - 1].packets;
}

/* The thresholds are at 10, 100 and 1000 cells. */
TEST(adaptive_fills_every_member_to_one_threshold_before_any_passes_it)
{
    const unsigned preloaded[MEMBERS] = {0, 9, 10, 150};
    const unsigned steps[] = {10, 100, 1000};
    struct rig *rig = rig_start(spreader(BALANCE_ADAPTIVE, ELIGIBLE_MARKED, equal));
    unsigned depth[MEMBERS];

    for (uint16_t member = 0; member < MEMBERS; member++) {
        depth[member] = preloaded[member];
        preload(rig, member + 1, 26, preloaded[member]);
    }
    for (unsigned step = 0; step < 3; step++) {
        for (unsigned member = 0; member < MEMBERS; member++)
            for (; depth[member] < steps[step]; depth[member]++)
                rig_receive_train(rig, 0, FLOW(0, .marked = true, .dscp = 26), 1);
        for (uint16_t member = 0; member < MEMBERS; member++)
            CHECK_EQUAL(preloaded[member] + load_of(rig, member + 1), depth[member]);
    }
    rig_finish(rig);
}

TEST(what_a_crowded_member_would_have_had_is_spread_by_weight)
{
    struct rig *rig = rig_start(spreader(BALANCE_ADAPTIVE, ELIGIBLE_MARKED, unequal));

    preload(rig, 4, 0, 10);
    ports_used(rig, FLOW(0, .marked = true), 3000);
    for (uint16_t port = 1; port < 4; port++)
        check_share(load_of(rig, port), 3000, port / 6.0);
    rig_finish(rig);
}

TEST(adaptive_looks_at_the_packets_own_queue_only)
{
    struct switch_params *params = spreader(BALANCE_ADAPTIVE, ELIGIBLE_MARKED, equal);

    params->global.priorities[5].queue = 3;

    struct rig *rig = rig_start(params);

    preload(rig, 1, 26, 2000);
    for (unsigned i = 0; i < 200; i++)
        rig_offer(rig, 0, FLOW(0, .marked = true, .dscp = i % 2 ? 26 : 40));
    CHECK_EQUAL(load_of(rig, 1), 0);
    for (unsigned i = 0; i < 200; i++)
        rig_offer(rig, 0, FLOW(0, .marked = true));
    CHECK_EQUAL(load_of(rig, 1), 10);
    rig_finish(rig);
}

TEST(one_adaptive_flow_fills_unequal_links)
{
    const unsigned gbps[MEMBERS] = {200, 100, 60, 40};
    struct switch_params *params = spreader(BALANCE_ADAPTIVE, ELIGIBLE_MARKED, equal);

    params->ports[0].speed_bps = 400 * GBPS;
    for (unsigned member = 0; member < MEMBERS; member++)
        params->ports[member + 1].speed_bps = gbps[member] * GBPS;

    struct rig *rig = rig_start(params);

    rig_receive_train(rig, 0, FLOW(0, .marked = true, .length = 1000), 20000);
    for (uint16_t member = 0; member < MEMBERS; member++)
        CHECK_NEAR(sent_count(rig, member + 1), 20000 * gbps[member] / 400.0, 200);
    rig_finish(rig);
}

/* Port 1's own queue stays empty at 100G, but its weight says that its way carries 25G. */
TEST(overload_does_not_spill_onto_a_member_whose_way_narrows)
{
    struct switch_params *params =
        spreader(BALANCE_ADAPTIVE, ELIGIBLE_MARKED, (uint8_t[MEMBERS]){1, 4});

    params->ports[0].speed_bps = 150 * GBPS;
    params->ports[1].speed_bps = params->ports[2].speed_bps = 100 * GBPS;

    struct rig *rig = rig_start(params);

    rig_receive_train(rig, 0, FLOW(0, .marked = true, .length = 1000), 5000);
    rig_drain(rig);
    CHECK_NEAR(sent_count(rig, 1), 5000 / 5.0, 50);
    CHECK_NEAR(sent_count(rig, 2), 5000 * 4 / 5.0, 50);
    rig_finish(rig);
}

/* 48 KB would take 384 us at 1G, and the whole flow needs only 42. */
TEST(a_slow_member_is_given_no_longer_a_wait_than_a_fast_one)
{
    struct switch_params *params = spreader(BALANCE_ADAPTIVE, ELIGIBLE_MARKED, equal);

    params->ports[0].speed_bps = 200 * GBPS;
    params->ports[MEMBERS].speed_bps = GBPS;

    struct rig *rig = rig_start(params);
    uint64_t slow_frame_ps = frame_time_ps(1000, GBPS);

    rig_receive_train(rig, 0, FLOW(0, .marked = true, .length = 1000), 1000);
    rig_wait(rig, 2 * slow_frame_ps);
    CHECK(sent_count(rig, MEMBERS) > 0);
    CHECK_EQUAL(rig_look(rig)->totals.sent, 1000);
    rig_finish(rig);
}

TEST(a_flowlet_keeps_its_path_until_the_flow_rests_for_longer_than_the_gap)
{
    struct rig *rig = rig_start(spreader(BALANCE_FLOWLET, ELIGIBLE_ALL, equal));
    uint64_t rest_ps = rig->params->global.flowlet_gap_ps - SETTLE_PS;

    for (unsigned over_ps = 0; over_ps <= 1; over_ps++) {
        uint64_t ports = 0;

        for (unsigned i = 0; i < 100; i++) {
            ports |= ports_used(rig, FLOW(0), 1);
            rig_wait(rig, rest_ps + over_ps);
        }
        CHECK_EQUAL(__builtin_popcountll(ports), over_ps ? MEMBERS : 1);
    }
    rig_finish(rig);
}

TEST(a_flowlet_stays_in_a_queue_that_grows_and_the_next_one_avoids_it)
{
    struct rig *rig = rig_start(spreader(BALANCE_FLOWLET, ELIGIBLE_ALL, equal));
    uint16_t port = port_taken(rig, 0, FLOW(0));

    preload(rig, port, 0, 0);
    rig_receive_train(rig, 0, FLOW(0), 500);
    CHECK_EQUAL(load_of(rig, port), 501);
    for (unsigned i = 0; i < 50; i++) {
        rig_wait(rig, PS_PER_MS);
        CHECK(port_taken(rig, 0, FLOW(0)) != port);
    }
    rig_finish(rig);
}
