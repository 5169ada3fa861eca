#include <stdlib.h>

#include "pipeline/base/random.h"
#include "test/tools/sim/fabric/site.h"

#define PAIR "host0 a\nhost1 b\n"

static void check_counts(uint32_t hosts, uint32_t switches, uint32_t links)
{
    const struct topology *topology = site.topology;

    CHECK_EQUAL(topology->host_count, hosts);
    CHECK_EQUAL(topology->node_count, hosts + switches);
    CHECK_EQUAL(topology->end_count, 2 * links);
    for (uint32_t end = 0; end < topology->end_count; end++) {
        const struct link_end *near = &topology->ends[end];
        const struct node *node = &topology->nodes[near->node];

        REQUIRE(near->peer != end && topology->ends[near->peer].peer == end);
        REQUIRE(end >= node->first_end && end < node->first_end + node->port_count);
    }
}

static const struct link_end *port_of(const char *label, unsigned port)
{
    return &site.topology->ends[site.topology->nodes[site_node(label)].first_end + port];
}

TEST(leaves_and_spines_with_parallel_links_and_mixed_speeds)
{
    site_build("leaves=3\nspines=2\nhosts_per_leaf=4\nleaf_links=2\nhost_speed=100G\n"
               "leaf_cable=30m",
               NULL);
    check_counts(12, 5, 12 + 3 * 2 * 2);
    CHECK_TEXT(site_neighbors("leaf1"), "host4 host5 host6 host7 spine0 spine0 spine1 spine1");
    CHECK_EQUAL(port_of("leaf1", 3)->speed_bps, 100 * GBPS);
    CHECK_EQUAL(port_of("leaf1", 3)->cable_mm, 5000);
    CHECK_EQUAL(port_of("leaf1", 4)->speed_bps, 400 * GBPS);
    CHECK_EQUAL(port_of("leaf1", 4)->cable_mm, 30000);
    CHECK_EQUAL(site.topology->nodes[6].address, 0x0a000103);
}

/* k^3 / 4 hosts, 5 k^2 / 4 switches of k ports, and three links for each host. */
TEST(a_k_ary_fat_tree)
{
    site_build("topology=fat-tree\npods=6\nleaves=3\nspines=3\nhosts_per_leaf=3", NULL);
    check_counts(54, 45, 162);
    for (uint32_t node = 54; node < 99; node++) {
        CHECK_EQUAL(site.topology->nodes[node].port_count, 6);
        CHECK_EQUAL(site.topology->nodes[node].level, 1 + (node - 54) / 18);
    }
    CHECK_TEXT(site_neighbors("spine4"), "leaf3 leaf4 leaf5 core3 core4 core5");
    CHECK_TEXT(site_neighbors("core8"), "spine2 spine5 spine8 spine11 spine14 spine17");
}

TEST(a_leaf_serves_one_rail)
{
    site_build("topology=rail\nrails=4\nleaves=8\nspines=1\nhosts_per_leaf=3", NULL);
    check_counts(24, 9, 24 + 8);
    CHECK_TEXT(site_neighbors("leaf1"), "host1 host5 host9 spine0");
    CHECK_TEXT(site_neighbors("leaf6"), "host14 host18 host22 spine0");
}

TEST(dragonfly_groups_are_joined_spine_to_spine)
{
    site_build("topology=dragonfly-plus\npods=4\nleaves=2\nspines=3\nhosts_per_leaf=1", NULL);
    check_counts(8, 20, 8 + 4 * 2 * 3 + 3 * (4 * 3 / 2));
    CHECK_TEXT(site_neighbors("spine4"), "leaf2 leaf3 spine1 spine7 spine10");
}

TEST(planes_are_copies_and_a_host_is_in_each)
{
    site_build("leaves=2\nspines=1\nhosts_per_leaf=2\nplanes=3", NULL);
    check_counts(4, 9, 3 * 6);
    CHECK_TEXT(site_neighbors("host3"), "plane0-leaf1 plane1-leaf1 plane2-leaf1");
    CHECK_TEXT(site_neighbors("plane2-spine0"), "plane2-leaf0 plane2-leaf1");
}

TEST(what_cannot_be_built_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"spines=0", "the fabric is disconnected: with spines = 0, nothing joins the 4"},
        {"topology=rail\nspines=0", "leaf-spine with planes = 4"},
        {"topology=rail\nrails=3", "leaves = 4 must be a multiple of rails = 3"},
        {"topology=fat-tree\ncores=12", "cores = 12 must be a multiple of spines = 8"},
        {"hosts_per_leaf=600\nspines=425", "each leaf would have 1025 ports (600 to hosts and 425"},
        {"leaves=513\nleaf_links=2", "each spine would have 1026 ports"},
        {"topology=fat-tree\npods=1025", "each core would have 1025 ports"},
        {"topology=dragonfly-plus\npods=1022", "(4 to leaves and 1021 to other groups)"},
        {"topology=fat-tree\npods=64\nleaves=512\nhosts_per_leaf=33", "1081344 hosts"},
        {"topology=fat-tree\npods=512\nplanes=16", "98816 switches in all its planes"},
        {"leaves=1024\nhosts_per_leaf=512\nplanes=5", "5242880 links in all its planes"},
    };

    for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++)
        CHECK_CONTAINS(site_refusal(cases[index][0], NULL), cases[index][1]);
    CHECK_CONTAINS(site_refusal("spines=0", NULL), "f.ini:");
    CHECK_TEXT(site_refusal("leaves=1\nspines=0\nhosts_per_leaf=1024", NULL), "accepted");
}

TEST(a_graph_gives_speeds_and_cables_or_takes_those_of_the_tier)
{
    site_build("host_speed=100G\nleaf_speed=200G\ncore_speed=800G\nplanes=2",
               "\xef\xbb\xbf# two sites\r\n"
               "west.1 west-gate links = 2\r\n"
               "west-gate,east-gate,cable=80km ; leased\r\n\r\n"
               "east\teast-gate\r\n"
               "east host0 Speed=25G\r\n"
               "host1 west.1");
    check_counts(2, 8, 2 * 6);
    CHECK_TEXT(site_neighbors("plane1-west.1"), "plane1-west-gate plane1-west-gate host1");
    CHECK_EQUAL(port_of("host0", 1)->speed_bps, 25 * GBPS);
    CHECK_EQUAL(port_of("host1", 0)->speed_bps, 100 * GBPS);
    CHECK_EQUAL(port_of("plane0-east", 0)->speed_bps, 200 * GBPS);
    CHECK_EQUAL(port_of("plane0-east-gate", 0)->speed_bps, 800 * GBPS);
    CHECK_EQUAL(port_of("plane0-east-gate", 0)->cable_mm, 80000000);
}

TEST(a_bad_graph_is_refused_at_its_line)
{
    static const char *const cases[][2] = {
        {"", "the graph has no host"},
        {PAIR, "disconnected: no way leads from host0 to b"},
        {PAIR "a b\nc d", "no way leads from host0 to c. It reaches 2 of the 4 switches"},
        {PAIR "host3 a", ":3: there is a host3, but no host2"},
        {PAIR "host1 a", ":3: host1 may have one link, and line 2 gave it that"},
        {"host0 a links=2", ":1: host0 may have one link"},
        {"host0 host1", ":1: host0 and host1 are both hosts"},
        {"host1048576 a", ":1: host1048576: the last host is host1048575"},
        {"host99999999999999999999999 a", "the last host is"},
        {"Host0 a", ":1: Host0 looks like a host"},
        {"host01 a", ":1: host01 looks like a host"},
        {PAIR "a a", ":3: a is joined to itself"},
        {PAIR "a", ":3: a: a line has two nodes"},
        {PAIR "a speed=1G", ":3: speed=1G is no node"},
        {PAIR "a <b>", ":3: <b> is no name for a switch"},
        {PAIR "a b23456789012345678901234", "is no name for a switch"},
        {PAIR "a b 100G", ":3: 100G: a line has two nodes, and then perhaps speed="},
        {PAIR "a b sped=1G", "(did you mean speed?)"},
        {PAIR "a b speed=fast", ":3: speed=fast: "},
        {PAIR "a b speed=0", ":3: speed=0: it must be from"},
        {PAIR "a b cable=1m cable=2m", ":3: cable is given twice"},
        {PAIR "a b links=1000\nb a links=24", ":4: b would have 1025 ports"},
    };

    for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++)
        CHECK_CONTAINS(site_refusal("", cases[index][0]), cases[index][1]);
}

/* As "leaf0>spine1 ...", or the refusal. */
static const char *chosen(struct link_choice choice, uint64_t seed)
{
    static struct error text;
    char from[NODE_LABEL_BYTES], to[NODE_LABEL_BYTES];
    uint32_t count;

    text.message[0] = '\0';
    choice.share_ppm = choice.share_ppm ? choice.share_ppm : PPM_CERTAIN;

    uint32_t *ends = topology_choose_links(site.topology, &choice, seed, &count, &text);

    for (uint32_t index = 0; ends && index < count; index++)
        error_append(
            &text, "%s%s>%s", index ? " " : "",
            topology_label(site.topology, site.topology->ends[ends[index]].node, from),
            topology_label(site.topology, topology_peer_node(site.topology, ends[index]), to));
    free(ends);
    return text.message;
}

#define CHOSEN(...) chosen((struct link_choice){__VA_ARGS__}, 1)

TEST(links_are_chosen_by_their_nodes_and_plane)
{
    site_build("leaves=2\nspines=1\nhosts_per_leaf=1\nplanes=2", NULL);
    CHECK_TEXT(CHOSEN(.first = "spine0", .second = "leaf1", .plane = 1),
               "plane1-spine0>plane1-leaf1");
    CHECK_TEXT(CHOSEN(.first = "leaf1"), "plane0-leaf1>host1 plane0-leaf1>plane0-spine0");
    CHECK_TEXT(CHOSEN(.first = "host1", .plane = ALL_PLANES),
               "host1>plane0-leaf1 host1>plane1-leaf1");
    CHECK_TEXT(CHOSEN(.plane = 1), "plane1-leaf0>host0 plane1-leaf1>host1 "
                                   "plane1-spine0>plane1-leaf0 plane1-spine0>plane1-leaf1");
    CHECK_CONTAINS(CHOSEN(.plane = 2), "no plane 2");
    CHECK_CONTAINS(CHOSEN(.first = "host2"), "no host2; its last host is host1");
    CHECK_CONTAINS(CHOSEN(.first = "leaf9"), "no node named leaf9; the last of that kind is leaf1");
    CHECK_CONTAINS(CHOSEN(.first = "leaf0", .second = "spien0"), "did you mean spine0?");
    CHECK_TEXT(CHOSEN(.first = "leaf0", .second = "leaf1"),
               "no link joins leaf0 and leaf1; leaf0 is joined to spine0");
    CHECK_CONTAINS(CHOSEN(.share_ppm = 100000), "10% of 2 links is none");
}

TEST(a_share_is_exact_even_and_only_of_links_between_switches)
{
    struct link_choice choice = {.share_ppm = 250000};
    unsigned draws[64] = {0};
    struct error error;
    uint32_t count;

    site_build("leaves=4\nspines=5\nhosts_per_leaf=2", NULL);
    for (uint64_t seed = 0; seed < 2000; seed++) {
        uint32_t *ends = topology_choose_links(site.topology, &choice, seed, &count, &error);

        REQUIRE(ends && count == 5);
        while (count--)
            draws[ends[count]]++;
        free(ends);
    }
    /* The spines' ends come last. The deviation is the root of 2000 x 1/4 x 3/4, about 19. */
    for (uint32_t end = 0; end < site.topology->end_count; end++)
        CHECK_NEAR(draws[end], end < 36 ? 0 : 500, end < 36 ? 0 : 80);
}
