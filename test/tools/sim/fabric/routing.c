#include "pipeline/plan.h"
#include "test/tools/sim/fabric/site.h"

#define CLOS "leaves=3\nspines=3\nhosts_per_leaf=2\n"
#define TREE "topology=fat-tree\npods=3\nleaves=2\nspines=2\ncores=8\nhosts_per_leaf=1\n"
#define DRAGONFLY "topology=dragonfly-plus\npods=3\nleaves=2\nspines=2\nhosts_per_leaf=1\n"

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path is long. */
static unsigned count_paths(uint32_t node, uint32_t host)
{
    if (node == host)
        return 1;

    struct site_route route = site_look_up(node, host);
    unsigned count = 0;

    for (unsigned index = 0; index < route.count; index++)
        count += count_paths(topology_peer_node(site.topology, route.ends[index]), host);
    return count;
}

TEST(every_shortest_path_is_taken)
{
    site_route(CLOS "leaf_links=2", NULL);
    CHECK_EQUAL(count_paths(site_node("leaf0"), 1), 1);
    CHECK_EQUAL(count_paths(site_node("leaf0"), 5), 3 * 2 * 2);
    site_route(TREE, NULL);
    CHECK_EQUAL(count_paths(site_node("leaf0"), 1), 2);
    CHECK_EQUAL(count_paths(site_node("leaf0"), 5), 8);
    site_route(DRAGONFLY "core_links=3", NULL);
    CHECK_EQUAL(count_paths(site_node("leaf0"), 5), 2 * 3);
    site_route("", "host0 a\nhost1 c\na b\nb c\nc d\nd a\na e\ne f\nf c");
    CHECK_TEXT(site_next_hops("a", 1), "b d");
}

TEST(weights_follow_what_is_left_beyond_each_next_hop)
{
    site_route(CLOS, NULL);
    CHECK_TEXT(site_next_hops("leaf0", 2), "spine0 spine1 spine2");
    site_set_link("leaf1", "spine0", 100 * GBPS);
    site_set_link("leaf1", "spine2", 0);
    site_converge();
    CHECK_TEXT(site_next_hops("leaf0", 2), "spine0 spine1*4");
    CHECK_TEXT(site_next_hops("leaf0", 4), "spine0 spine1 spine2");
    CHECK_TEXT(site_next_hops("leaf1", 0), "spine0 spine1*4");

    /* The slower of two links in a row counts, and not their product. */
    site_set_link("leaf0", "spine0", 200 * GBPS);
    site_converge();
    CHECK_TEXT(site_next_hops("leaf0", 2), "spine0 spine1*4");
}

TEST(without_weights_only_dead_paths_are_left_out)
{
    site_route(CLOS "weighted=off", NULL);
    site_set_link("leaf1", "spine0", 100 * GBPS);
    site_set_link("leaf1", "spine2", 0);
    site_converge();
    CHECK_TEXT(site_next_hops("leaf0", 2), "spine0 spine1");
}

TEST(parallel_links_share_what_their_neighbor_is_good_for)
{
    site_route("leaves=2\nspines=2\nhosts_per_leaf=1\nleaf_links=2", NULL);
    site_set_link("leaf1", "spine0", 0);
    site_converge();
    CHECK_TEXT(site_next_hops("leaf0", 1), "spine0 spine0 spine1*2 spine1*2");
    CHECK_TEXT(site_next_hops("leaf1", 0), "spine0 spine1 spine1");
}

TEST(a_loss_in_a_wide_tier_shows_in_proportion)
{
    /* One of the four cores of spine0 no longer reaches pod 1. */
    site_route(TREE, NULL);
    site_set_link("spine2", "core0", 0);
    site_converge();
    CHECK_TEXT(site_next_hops("spine0", 2), "core1 core2 core3");
    CHECK_TEXT(site_next_hops("leaf0", 2), "spine0*3 spine1*4");
    CHECK_TEXT(site_next_hops("leaf0", 4), "spine0 spine1");

    /* The link that is left is as fast as each core's. */
    site_route(TREE "leaf_links=2", NULL);
    site_set_link("spine2", "leaf2", 0);
    site_converge();
    CHECK_TEXT(site_next_hops("leaf0", 2), "spine0 spine0 spine1*2 spine1*2");
}

TEST(links_that_were_built_slow_get_less_too)
{
    site_route("", "host0 a\nhost1 z\na b\na c\na d\nb z speed=300G\nc z\nd z speed=100G");
    CHECK_TEXT(site_next_hops("a", 1), "b*3 c*4 d");
    site_route("", "host0 a\nhost1 z\na z speed=123.456G\na z");
    CHECK_TEXT(site_next_hops("a", 1), "z*31 z*100");
    site_route("", "host0 a\nhost1 z\na z speed=1M\na z");
    CHECK_TEXT(site_next_hops("a", 1), "z z*255");
}

TEST(a_route_turns_up_again_only_where_there_is_no_other)
{
    site_route("leaves=3\nspines=2\nhosts_per_leaf=1", NULL);
    site_set_link("leaf2", "spine0", 0);
    site_converge();
    CHECK_TEXT(site_next_hops("leaf0", 2), "spine1");
    site_set_link("leaf0", "spine1", 0);
    site_converge();
    CHECK_TEXT(site_next_hops("leaf0", 2), "spine0");
    CHECK_TEXT(site_next_hops("spine0", 2), "leaf1");
    CHECK_TEXT(site_next_hops("leaf1", 2), "spine1");
}

TEST(what_is_cut_off_has_no_route_until_it_is_back)
{
    site_route(CLOS, NULL);
    for (unsigned spine = 0; spine < 3; spine++)
        site_set_end(site.topology->nodes[site_node("leaf1")].first_end + 2 + spine, 0);
    site_set_link("host4", "leaf2", 0);
    site_converge();
    CHECK_TEXT(site_next_hops("leaf0", 2), "");
    CHECK_TEXT(site_next_hops("spine0", 2), "");
    CHECK_TEXT(site_next_hops("leaf1", 0), "");
    CHECK_TEXT(site_next_hops("leaf1", 3), "host3");
    CHECK_TEXT(site_next_hops("leaf2", 4), "");
    CHECK_TEXT(site_next_hops("leaf2", 5), "host5");
    site_set_end(site.topology->nodes[4].first_end, 400 * GBPS);
    site_converge();
    CHECK_TEXT(site_next_hops("leaf2", 4), "host4");
}

static unsigned count_changed(void)
{
    unsigned count = 0;

    for (uint32_t node = site.topology->host_count; node < site.topology->node_count; node++)
        count += routing_has_changed(site.routing, node);
    return count;
}

TEST(only_switches_with_other_routes_have_changed)
{
    site_route(CLOS "planes=2", NULL);
    CHECK_EQUAL(count_changed(), 12);
    site_converge();
    CHECK_EQUAL(count_changed(), 0);
    site_set_link("plane1-leaf0", "plane1-spine0", 0);
    site_converge();
    CHECK_EQUAL(count_changed(), 3 + 1);
    CHECK(routing_has_changed(site.routing, site_node("plane1-spine0")));
}

TEST(a_new_speed_is_in_the_params_before_routes_follow)
{
    site_route(CLOS, NULL);
    site_set_link("leaf0", "spine1", 100 * GBPS);
    CHECK_EQUAL(plan_params(site_plan(site_node("leaf0")))->ports[3].speed_bps, 100 * GBPS);
    CHECK_EQUAL(plan_params(site_plan(site_node("spine1")))->ports[0].speed_bps, 100 * GBPS);
    CHECK_TEXT(site_next_hops("leaf0", 2), "spine0 spine1 spine2");
}

TEST(each_switch_has_its_own_identity_from_the_seed)
{
    site_route(CLOS "planes=2", NULL);
    for (uint32_t a = 6; a < 18; a++) {
        for (uint32_t b = 6; b < a; b++) {
            const struct switch_params *one = plan_params(site_plan(a));
            const struct switch_params *other = plan_params(site_plan(b));

            CHECK(strcmp(one->global.name, other->global.name) != 0);
            CHECK(!mac_equal(&one->global.mac, &other->global.mac));
            CHECK(one->global.seed != other->global.seed);
            CHECK(one->global.hash_seed != other->global.hash_seed);
            CHECK(!ip_equal(&one->addresses->prefix.address, &other->addresses->prefix.address));
        }
    }

    uint64_t hash_seed = plan_params(site_plan(6))->global.hash_seed;

    site_route(CLOS "planes=2\nseed=2", NULL);
    CHECK(plan_params(site_plan(6))->global.hash_seed != hash_seed);
}

/* 16,000 hosts. The other pods are two ranges, and so are the other leaves of a leaf's own. */
TEST(tables_grow_with_the_ports_and_not_with_the_fabric)
{
    site_route("topology=fat-tree\npods=40\nleaves=20\nspines=20\nhosts_per_leaf=20", NULL);

    const struct switch_params *leaf = plan_params(site_plan(site_node("leaf333")));
    const struct switch_params *spine = plan_params(site_plan(site_node("spine333")));
    const struct switch_params *core = plan_params(site_plan(site_node("core333")));

    CHECK_EQUAL(leaf->ecmp_count, 20 + 1);
    CHECK_EQUAL(spine->ecmp_count, 20 + 1);
    CHECK(leaf->route_count <= 20 + 2 * 11);
    CHECK(spine->route_count <= 20 + 2 * 11);
    CHECK_EQUAL(core->route_count, 40);
    CHECK_EQUAL(count_paths(site_node("leaf333"), 15999), 400);
}

TEST(a_route_with_too_many_next_hops_is_refused)
{
    struct error error;

    site_build("leaves=2\nspines=513\nhosts_per_leaf=1\nspeed=10G\n[switch]\nqos=none", NULL);
    site.routing = routing_create(site.spec, site.topology, NULL, &error);
    REQUIRE(site.routing);
    REQUIRE(!routing_converge(site.routing, &error));
    CHECK_CONTAINS(error.message, "would have a route with 513 next hops, and the limit is 512");
}

/* A frame of 976 bytes takes 1,000 on the wire: 20 ns at 400G. One of 76 takes a tenth of that. */
TEST(a_round_trip_adds_cables_latencies_and_steps_down_in_speed)
{
    site_route(TREE "cable=10m\n[switch]\nlatency=500ns", NULL);
    CHECK_EQUAL(routing_round_trip_ps(site.routing, 0, 1, 976, 76),
                (2 * (4 * 50 + 3 * 500) + 22) * PS_PER_NS);
    CHECK_EQUAL(routing_round_trip_ps(site.routing, 5, 0, 976, 76),
                (2 * (6 * 50 + 5 * 500) + 22) * PS_PER_NS);

    /* Slow, fast, fast, slow: the frame is gathered before the fast links, and then spun out. */
    site_route(CLOS "host_speed=100G\ncable=10m\n[switch]\nlatency=500ns", NULL);
    CHECK_EQUAL(routing_round_trip_ps(site.routing, 0, 1, 976, 76),
                (2 * (2 * 50 + 500) + 88) * PS_PER_NS);
    CHECK_EQUAL(routing_round_trip_ps(site.routing, 2, 0, 976, 76),
                (2 * (4 * 50 + 3 * 500) + 88 + 66) * PS_PER_NS);

    site_route("cable=10m\n[switch]\nlatency=500ns",
               "host0 a\nhost1 z\na b\nb z\na c cable=1km\nc z");
    CHECK_EQUAL(routing_round_trip_ps(site.routing, 0, 1, 976, 76),
                (2 * (3 * 50 + 5000 + 3 * 500) + 22) * PS_PER_NS);
}
