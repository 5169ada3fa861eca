/* Under random failures, the routes are held to searches that know nothing of twins or prefixes. */
#include "pipeline/base/random.h"
#include "test/tools/sim/fabric/site.h"

#define MOST_NODES 64
#define FAR 1000
#define ROUNDS 25

/* What a path may still do: anything; climb, cross once and descend; only descend. */
enum freedom {
    FREE,
    MAY_CLIMB,
    MAY_DESCEND,
    FREEDOM_COUNT,
};

static unsigned distances[FREEDOM_COUNT][MOST_NODES];

/* What is left after the link, or FREEDOM_COUNT if it may not be taken. */
static enum freedom after(enum freedom freedom, uint32_t end)
{
    const struct topology *topology = site.topology;
    int climb = topology->nodes[topology_peer_node(topology, end)].level -
                topology->nodes[topology->ends[end].node].level;

    if (freedom == MAY_DESCEND)
        return climb < 0 ? MAY_DESCEND : FREEDOM_COUNT;
    return freedom == FREE || climb > 0 ? freedom : MAY_DESCEND;
}

static void measure(uint32_t host)
{
    const struct topology *topology = site.topology;

    for (unsigned freedom = 0; freedom < FREEDOM_COUNT; freedom++)
        for (uint32_t node = 0; node < topology->node_count; node++)
            distances[freedom][node] = node == host ? 0 : FAR;
    for (bool is_shorter = true; is_shorter;) {
        is_shorter = false;
        for (uint32_t at = 0; at < topology->end_count * FREEDOM_COUNT; at++) {
            uint32_t end = at / FREEDOM_COUNT, node = topology->ends[end].node;
            enum freedom freedom = at % FREEDOM_COUNT, rest = after(freedom, end);

            if (!topology->ends[end].up || node < topology->host_count || rest == FREEDOM_COUNT)
                continue;

            unsigned distance = distances[rest][topology_peer_node(topology, end)] + 1;

            if (distance < distances[freedom][node]) {
                distances[freedom][node] = distance;
                is_shorter = true;
            }
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): at most `hops_left` deep. */
static void follow(uint32_t node, uint32_t host, enum freedom freedom, unsigned hops_left)
{
    if (node == host)
        return;
    REQUIRE(hops_left > 0 && node >= site.topology->host_count);

    struct site_route route = site_look_up(node, host);

    REQUIRE(route.count > 0);
    for (unsigned index = 0; index < route.count; index++) {
        uint32_t end = route.ends[index];

        REQUIRE(site.topology->ends[end].up && after(freedom, end) != FREEDOM_COUNT);
        follow(topology_peer_node(site.topology, end), host, after(freedom, end), hops_left - 1);
    }
}

static void check_route(uint32_t node, uint32_t host, enum freedom freedom)
{
    const struct topology *topology = site.topology;
    const struct node *from = &topology->nodes[node];
    unsigned distance = distances[freedom][node], next_hops = 0;

    if (distance == FAR) {
        if (distances[FREE][node] < FAR)
            follow(node, host, FREE, topology->plane_switch_count);
        else
            REQUIRE(site_look_up(node, host).count == 0);
        return;
    }
    follow(node, host, freedom, distance);
    for (uint32_t end = from->first_end; end < from->first_end + from->port_count; end++)
        next_hops +=
            topology->ends[end].up && after(freedom, end) != FREEDOM_COUNT &&
            distances[after(freedom, end)][topology_peer_node(topology, end)] + 1 == distance;
    REQUIRE(site_look_up(node, host).count == next_hops);
}

static void check_under_failures(const char *keys, const char *graph)
{
    site_route(keys, graph);

    const struct topology *topology = site.topology;
    struct random random = random_make(1, topology->end_count);

    REQUIRE(topology->node_count <= MOST_NODES);
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (uint32_t end = 0; end < topology->end_count; end++) {
            bool is_hit = random_below(&random, 2 * ROUNDS) < round;
            bool is_of_host = topology_peer_node(topology, end) < topology->host_count;

            site_set_end(end, is_hit && !is_of_host ? random_below(&random, 4) / 3 * GBPS
                                                    : topology->ends[end].built_speed_bps);
        }
        site_converge();
        for (uint32_t host = 0; host < topology->host_count; host++) {
            measure(host);
            for (uint32_t node = topology->host_count; node < topology->node_count; node++)
                check_route(node, host, graph ? FREE : MAY_CLIMB);
        }
    }
}

TEST(layered_routes_go_up_and_then_down_if_they_can_and_never_loop)
{
    check_under_failures("leaves=7\nspines=3\nhosts_per_leaf=2", NULL);
    check_under_failures("topology=rail\nrails=3\nleaves=6\nspines=2\nhosts_per_leaf=2\n"
                         "leaf_links=2",
                         NULL);
    check_under_failures("topology=fat-tree\npods=3\nleaves=3\nspines=2\ncores=4\n"
                         "hosts_per_leaf=1",
                         NULL);
    check_under_failures("topology=dragonfly-plus\npods=4\nleaves=3\nspines=2\nhosts_per_leaf=1",
                         NULL);
}

TEST(a_graph_has_all_of_its_shortest_paths_and_no_others)
{
    check_under_failures("", "a x\na y\nb x\nb y\nc x\nc y\nx y\ny d\nd e links=2\ne x\ne f\nf g\n"
                             "g d\nhost5 a\nhost1 b\nhost2 c\nhost3 d\nhost4 g\nhost0 a\nhost6 x");
}
