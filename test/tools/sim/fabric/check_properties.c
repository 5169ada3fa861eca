/* Random routes on random graphs, held to a search that lists every way of every pair. */
#include <stdlib.h>

#include "pipeline/base/random.h"
#include "test/tools/sim/fabric/site.h"
#include "tools/sim/fabric/check/check.h"

#define MOST_SWITCHES 6
#define MOST_HOSTS 6
#define MOST_ENDS 64
#define LIDS_PER_HOST 2
#define ADDRESSES (MOST_HOSTS * LIDS_PER_HOST)
#define ROUNDS 300

static struct {
    uint32_t ports[MOST_SWITCHES][ADDRESSES]; /* a bit for each */
    bool is_open[MOST_ENDS];
    struct route_table tables[MOST_SWITCHES];
    struct destination destinations[ADDRESSES];

    /* By the slow search: for two links in a row, a bit for each pair of hosts that takes them. */
    uint64_t users[MOST_ENDS][MOST_ENDS];
    uint32_t distances[MOST_ENDS][MOST_ENDS]; /* in the graph of those; 0 for none */
} world;

static struct error error;

static void draw_graph(struct random *random)
{
    unsigned switches = 2 + random_below(random, MOST_SWITCHES - 1);
    unsigned hosts = 2 + random_below(random, MOST_HOSTS - 1);
    char text[1024], *at = text;

    for (unsigned index = 1; index < switches; index++)
        at += sprintf(at, "s%u s%u\n", index, random_below(random, index));
    for (unsigned extra = random_below(random, 5); extra; extra--) {
        unsigned one = random_below(random, switches);

        at += sprintf(at, "s%u s%u\n", one,
                      (one + 1 + random_below(random, switches - 1)) % switches);
    }
    for (unsigned host = 0, leaf = 0; host < hosts; host++) {
        leaf = random_below(random, 3) ? random_below(random, switches) : leaf;
        at += sprintf(at, "host%u s%u\n", host, leaf);
    }
    site_route("balance = hash", text);
}

/* The fabric's own shortest paths, now and then with a port more or less. */
static void draw_table(struct random *random, uint32_t index, unsigned faults_in_100)
{
    const struct topology *topology = site.topology;
    const struct node *node = &topology->nodes[topology->host_count + index];

    for (uint32_t address = 0; address < topology->host_count * LIDS_PER_HOST; address++) {
        struct site_route route =
            site_look_up(topology->host_count + index, address / LIDS_PER_HOST);
        struct next_hop hops[MOST_ENDS];
        uint32_t *ports = &world.ports[index][address], count = 0;

        for (unsigned hop = 0; hop < route.count; hop++)
            *ports |= 1U << (route.ends[hop] - node->first_end);
        if (random_below(random, 100) < faults_in_100)
            *ports ^= 1U << random_below(random, node->port_count);
        FOR_EACH_BIT (port, *ports)
            hops[count++] = (struct next_hop){(uint16_t)port, 1};
        REQUIRE(route_table_add(&world.tables[index], address, hops, count, &error));
    }
}

static struct plane_routes draw_routes(struct random *random)
{
    const struct topology *topology = site.topology;
    struct plane_routes routes = {topology, 0, world.tables, world.is_open,
                                  .destinations = world.destinations};
    unsigned faults_in_100 = 4 * random_below(random, 4);

    for (uint32_t index = 0; index < topology->plane_switch_count; index++)
        draw_table(random, index, faults_in_100);
    for (uint32_t end = 0; end < topology->end_count; end++)
        world.is_open[end] = world.is_open[topology->ends[end].peer] =
            random_below(random, 200) >= faults_in_100;
    for (uint32_t address = 0; address < topology->host_count * LIDS_PER_HOST; address++)
        if (world.is_open[address / LIDS_PER_HOST])
            world.destinations[routes.destination_count++] =
                (struct destination){address, address / LIDS_PER_HOST};
    return routes;
}

/* Whether every way on from this link arrives. `taken` has a bit for each link of the way so far.
 */
static bool walk(uint32_t source, uint32_t address, uint32_t end, uint64_t taken)
{
    const struct topology *topology = site.topology;
    uint32_t node = topology_peer_node(topology, end), host = address / LIDS_PER_HOST;
    bool has_way = false, arrives = true;

    if (node < topology->host_count)
        return node == host;
    FOR_EACH_BIT (port, world.ports[node - topology->host_count][address]) {
        uint32_t next = topology->nodes[node].first_end + port;

        if (!world.is_open[next])
            continue;
        has_way = true;
        world.users[end][next] |= UINT64_C(1) << (source * MOST_HOSTS + host);
        arrives &= !(taken >> next & 1) && walk(source, address, next, taken | UINT64_C(1) << next);
    }
    return has_way && arrives;
}

static unsigned walk_all_pairs(void)
{
    unsigned hosts = site.topology->host_count, lost = 0;

    for (unsigned pair = 0; pair < hosts * hosts; pair++) {
        unsigned source = pair / hosts, host = pair % hosts;
        bool is_joined = world.is_open[source] && world.is_open[host], arrives = is_joined;

        for (unsigned lid = 0; source != host && is_joined && lid < LIDS_PER_HOST; lid++)
            arrives &= walk(source, host * LIDS_PER_HOST + lid, source, 0);
        lost += source != host && !arrives;
    }
    return lost;
}

/* By Floyd and Warshall. Returns how many sets of links can all wait for one another. */
static unsigned count_knots(void)
{
    unsigned ends = site.topology->end_count, count = 0;

    for (unsigned at = 0; at < ends * ends; at++)
        world.distances[at / ends][at % ends] = world.users[at / ends][at % ends] != 0;
    for (unsigned via = 0; via < ends; via++) {
        for (unsigned at = 0; at < ends * ends; at++) {
            uint32_t *known = &world.distances[at / ends][at % ends];
            uint32_t first = world.distances[at / ends][via],
                     rest = world.distances[via][at % ends];

            if (first && rest && (!*known || first + rest < *known))
                *known = first + rest;
        }
    }
    for (unsigned end = 0; end < ends; end++) {
        unsigned other = 0;

        while (other < end && !(world.distances[end][other] && world.distances[other][end]))
            other++;
        count += other == end && world.distances[end][end];
    }
    return count;
}

static uint32_t node_at(const json_t *row, const char *key)
{
    return site_node(json_string_value(json_object_get(row, key)));
}

static uint32_t end_at(const json_t *step)
{
    return site.topology->nodes[node_at(step, "node")].first_end +
           (uint32_t)json_integer_value(json_object_get(step, "port")) - 1;
}

static void check_loop(const json_t *steps)
{
    size_t count = json_array_size(steps), index;
    uint32_t first = end_at(json_array_get(steps, 0));
    const json_t *step;

    CHECK_EQUAL(count, world.distances[first][first]);
    json_array_foreach (steps, index, step) {
        uint64_t users =
            world.users[end_at(step)][end_at(json_array_get(steps, (index + 1) % count))];

        CHECK(users >> (node_at(step, "source") * MOST_HOSTS + node_at(step, "destination")) & 1);
    }
}

TEST(loops_and_lost_pairs_are_those_that_listing_every_way_finds)
{
    unsigned with_loops = 0, with_losses = 0;

    for (unsigned round = 0; round < ROUNDS; round++) {
        struct random random = random_make(8, round);
        json_t *loops = json_array(), *losses = json_array(), *row;
        json_int_t lost = 0;
        size_t index;

        memset(&world, 0, sizeof(world));
        draw_graph(&random);

        struct plane_routes routes = draw_routes(&random);

        REQUIRE(check_credit_loops(&routes, loops, &error) && check_reach(&routes, losses, &error));
        json_array_foreach (losses, index, row)
            lost += json_integer_value(json_object_get(row, "pair_count"));
        CHECK_EQUAL(lost, walk_all_pairs());
        CHECK_EQUAL(json_array_size(loops), count_knots());
        json_array_foreach (loops, index, row)
            check_loop(json_object_get(row, "steps"));
        with_loops += json_array_size(loops) != 0;
        with_losses += lost != 0;
        json_decref(loops);
        json_decref(losses);
        for (index = 0; index < MOST_SWITCHES; index++)
            route_table_free(&world.tables[index]);
    }
    CHECK(with_loops > ROUNDS / 10 && with_loops < ROUNDS * 9 / 10);
    CHECK(with_losses > ROUNDS / 10 && with_losses < ROUNDS * 9 / 10);
}
