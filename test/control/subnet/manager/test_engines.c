/* The routing engines, held to their definitions. */
#include "test/control/subnet/manager/rig.h"

/* Connected, with parallel links, cables from a switch to itself, and switches without hosts. */
static struct rig *random_graph(uint64_t seed)
{
    struct rig *rig = rig_create();
    struct random random = random_make(seed, 0);
    unsigned switches = 1 + random_below(&random, 16);

    rig->guid_seed = seed;
    for (unsigned index = 0; index < switches; index++)
        if (rig_add_switch(rig))
            rig_join(rig, index, random_below(&random, index));
    for (unsigned extra = random_below(&random, 2 * switches); extra; extra--) {
        unsigned one = random_below(&random, switches);

        rig_join(rig, one, random_below(&random, switches));
    }
    for (unsigned index = 0; index < switches; index++)
        for (unsigned hosts = random_below(&random, 3); hosts; hosts--)
            rig_add_host(rig, index);
    return rig;
}

static struct rig_manager *route(struct rig *rig, uint32_t node, const char *text)
{
    struct rig_manager *manager = rig_start(rig, node, text);

    rig_run(rig, 0);
    CHECK_EQUAL(manager->sweep.failures, 0);
    return manager;
}

static bool is_sound(const struct rig *rig)
{
    struct path_survey survey = rig_survey(rig);

    return CHECK_EQUAL(rig_unreachable_pairs(rig), 0) && CHECK(!survey.has_dead_end) &&
           CHECK(!survey.has_credit_loop);
}

TEST(min_hop_is_minimal_on_random_graphs)
{
    uint32_t distances[RIG_NODES];
    unsigned loops = 0;

    for (uint64_t seed = 1; seed <= 150; seed++) {
        struct rig *rig = random_graph(seed);
        unsigned wrong = 0;

        route(rig, (uint32_t)seed % rig->count, "routing = min-hop");
        for (uint32_t to = 0; to < rig->count; to++) {
            rig_distances(rig, to, distances);
            for (uint32_t from = 0; from < rig->count; from++)
                wrong += rig_hops(rig, from, to, NULL) != distances[from];
        }

        struct path_survey survey = rig_survey(rig);

        CHECK(!wrong && !survey.has_long_path && !survey.has_dead_end);
        loops += survey.has_credit_loop;
        rig_free(rig);
    }
    CHECK(loops > 10); /* so the next test could fail */
}

TEST(the_other_engines_reach_everything_without_a_credit_loop)
{
    static const char *const settings[] = {"", "routing = up-down", "routing = fat-tree",
                                           "roots = switch0", "roots = switch1-3"};

    for (uint64_t seed = 1; seed <= 400; seed++) {
        struct rig *rig = random_graph(seed);

        route(rig, (uint32_t)seed % rig->count, settings[seed % 5]);
        is_sound(rig);
        rig_free(rig);
    }
}

/* Entries that are kept from one sweep to the next must keep the rule too. */
TEST(routes_stay_sound_as_links_fail_and_return)
{
    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct rig *rig = seed % 2 ? random_graph(seed) : rig_create();
        uint32_t distances[RIG_NODES];
        struct random random = random_make(seed, 1);

        if (!rig->count)
            rig_add_leaf_spine(rig, 5, 3, 2);
        route(rig, 0, "");
        for (unsigned step = 0; step < 8 && rig->count > 1; step++) {
            uint32_t node = random_below(&random, rig->count);
            struct subnet_port end = {node,
                                      (uint8_t)(1 + random_below(&random, rig->used_ports[node]))};
            bool is_whole = true;

            rig_set_link(rig, end, !rig_node(rig, node)->ports[end.port].has_carrier);
            rig_run(rig, 0);
            rig_distances(rig, 0, distances);
            for (uint32_t at = 0; at < rig->count; at++)
                is_whole = is_whole && distances[at] != NO_HOPS;
            if (!is_whole) {
                rig_set_link(rig, end, true);
                rig_run(rig, 0);
            }
            is_sound(rig);
        }
        rig_free(rig);
    }
}

struct tree_shape {
    unsigned pods, leaves, spines, links; /* of a pod; between a leaf and a spine */
};

/* With as many links up from each switch as down. The hosts come last, in order. */
static uint32_t add_full_tree(struct rig *rig, struct tree_shape shape)
{
    unsigned leaves = shape.pods * shape.leaves, spines = shape.pods * shape.spines;
    unsigned uplinks = shape.pods > 1 ? shape.leaves * shape.links : 0;

    for (unsigned index = 0; index < leaves + spines + shape.spines * uplinks; index++)
        rig_add_switch(rig);
    for (unsigned leaf = 0; leaf < leaves; leaf++)
        for (unsigned link = 0; link < shape.spines * shape.links; link++)
            rig_join(rig, leaf, leaves + leaf / shape.leaves * shape.spines + link / shape.links);
    for (unsigned spine = 0; spine < spines; spine++)
        for (unsigned link = 0; link < uplinks; link++)
            rig_join(rig, leaves + spine, leaves + spines + spine % shape.spines * uplinks + link);

    uint32_t first_host = rig->count;

    for (unsigned host = 0; host < leaves * shape.spines * shape.links; host++)
        rig_add_host(rig, host / (shape.spines * shape.links));
    return first_host;
}

static unsigned most_of(unsigned uses[RIG_NODES][RIG_PORTS + 1])
{
    unsigned most = 0;

    for (unsigned node = 0; node < RIG_NODES; node++)
        for (unsigned port = 1; port <= RIG_PORTS; port++)
            most = uses[node][port] > most ? uses[node][port] : most;
    return most;
}

static const struct tree_shape full_trees[] = {
    {1, 4, 4, 1}, {1, 7, 3, 1}, {1, 4, 2, 3}, {4, 2, 2, 1},
    {3, 3, 4, 1}, {4, 4, 4, 1}, {3, 2, 2, 2},
};

TEST(fat_tree_gives_every_shift_links_of_its_own)
{
    for (size_t index = 0; index < sizeof(full_trees) / sizeof(*full_trees); index++) {
        struct rig *rig = rig_create();
        uint32_t first = add_full_tree(rig, full_trees[index]), hosts = rig->count - first;

        CHECK_EQUAL(route(rig, first + 1, "")->sweep.engine, ENGINE_FAT_TREE);
        is_sound(rig);
        CHECK(!rig_survey(rig).has_long_path);
        for (uint32_t offset = 1; offset < hosts; offset++) {
            unsigned uses[RIG_NODES][RIG_PORTS + 1] = {0};

            for (uint32_t host = 0; host < hosts; host++)
                rig_hops(rig, first + host, first + (host + offset) % hosts, uses);
            CHECK_EQUAL(most_of(uses), 1);
        }
        rig_free(rig);
    }
}

/*
 * A host's own link carries a route to each other host, and in a full tree no link need do more.
 * Only fat-tree plans the ways down, so with three levels the others are held to half as much
 * again.
 */
TEST(every_engine_balances_all_pairs_on_a_full_tree_whatever_its_guids)
{
    static const char *const settings[] = {"routing = minhop", "routing = updn", "routing = ftree"};

    for (size_t index = 0; index < 3 * sizeof(full_trees) / sizeof(*full_trees); index++) {
        struct rig *rig = rig_create();
        unsigned uses[RIG_NODES][RIG_PORTS + 1] = {0};

        rig->guid_seed = index + 1;

        uint32_t first = add_full_tree(rig, full_trees[index / 3]);

        route(rig, 0, settings[index % 3]);
        for (uint32_t from = first; from < rig->count; from++)
            for (uint32_t to = first; to < rig->count; to++)
                rig_hops(rig, from, to, uses);

        unsigned least = rig->count - first - 1;
        bool is_exact = index % 3 == 2 || full_trees[index / 3].pods == 1;

        CHECK_NEAR(most_of(uses), least, is_exact ? 0 : least / 2);
        rig_free(rig);
    }
}

static struct rig *ring_of(unsigned count)
{
    struct rig *rig = rig_create();

    for (unsigned index = 0; index < count; index++)
        rig_add_switch(rig);
    for (unsigned index = 0; index < count; index++) {
        rig_join(rig, index, (index + 1) % count);
        rig_add_host(rig, index);
    }
    return rig;
}

TEST(a_ring_has_a_credit_loop_only_under_min_hop)
{
    struct rig *rig = ring_of(5);
    struct rig_manager *manager = route(rig, 0, "routing = min-hop");

    CHECK(rig_survey(rig).has_credit_loop);
    rig_change(manager, "");
    rig_run(rig, 0);
    CHECK(manager->sweep.engine == ENGINE_UP_DOWN && !manager->sweep.fallback);
    is_sound(rig);
    rig_change(manager, "routing = fat-tree");
    rig_run(rig, 0);
    CHECK_EQUAL(manager->sweep.engine, ENGINE_UP_DOWN);
    CHECK_CONTAINS(manager->sweep.fallback, "same level");
    rig_free(rig);
}

TEST(up_down_goes_round_by_its_root)
{
    struct rig *rig = ring_of(6);
    struct rig_manager *manager = route(rig, 0, "roots = switch2");

    /* Switch 5 is at the bottom, so nothing passes through it. Host 6 + n is on switch n. */
    CHECK_EQUAL(rig_hops(rig, 6 + 4, 6 + 0, NULL), 2 + 4);
    CHECK_EQUAL(rig_hops(rig, 6 + 1, 6 + 3, NULL), 2 + 2);
    rig_change(manager, "roots = switch0, switch3");
    rig_run(rig, 0);
    CHECK_CONTAINS(manager->sweep.fallback, "unconnected");
    is_sound(rig);
    rig_change(manager, "roots = absent");
    rig_run(rig, 0);
    CHECK_CONTAINS(manager->sweep.fallback, "none of the roots");
    rig_free(rig);
}

TEST(dragonfly_plus_keeps_every_shortest_path)
{
    enum {
        GROUPS = 5,
        WIDTH = 3,
        LEAVES = GROUPS * WIDTH
    };
    struct rig *rig = rig_create();

    rig->guid_seed = 3;
    for (unsigned index = 0; index < 2 * LEAVES; index++)
        rig_add_switch(rig);
    for (unsigned index = 0; index < LEAVES; index++) {
        for (unsigned spine = 0; spine < WIDTH; spine++)
            rig_join(rig, index, LEAVES + index / WIDTH * WIDTH + spine);
        for (unsigned other = index + WIDTH; other < LEAVES; other += WIDTH)
            rig_join(rig, LEAVES + index, LEAVES + other);
        rig_add_host(rig, index);
    }
    CHECK_EQUAL(route(rig, 0, "")->sweep.engine, ENGINE_UP_DOWN);
    is_sound(rig);
    CHECK(!rig_survey(rig).has_long_path);
    CHECK_EQUAL(rig_survey(rig).most_ports, WIDTH);
    rig_free(rig);
}

TEST(fat_tree_falls_back_when_two_leaves_share_no_spine)
{
    struct rig *rig = rig_create();

    rig_add_leaf_spine(rig, 3, 2, 2);

    struct rig_manager *manager = route(rig, 2, "routing = fat-tree");

    rig_set_link(rig, (struct subnet_port){0, 1}, false);
    rig_run(rig, 0);
    CHECK_EQUAL(manager->sweep.engine, ENGINE_FAT_TREE);
    rig_set_link(rig, (struct subnet_port){1, 2}, false);
    rig_run(rig, 0);
    CHECK_EQUAL(manager->sweep.engine, ENGINE_UP_DOWN);
    CHECK_CONTAINS(manager->sweep.fallback, "no switch above");
    is_sound(rig);
    rig_free(rig);
}

TEST(only_adaptive_balance_gives_groups)
{
    struct rig *rig = rig_create();

    rig_add_leaf_spine(rig, 3, 4, 2);

    struct rig_manager *manager = route(rig, 0, "");

    CHECK_EQUAL(rig_survey(rig).most_ports, 4);
    rig_change(manager, "balance = hash");
    rig_run(rig, 0);
    CHECK_EQUAL(rig_survey(rig).most_ports, 1);
    rig_free(rig);
}
