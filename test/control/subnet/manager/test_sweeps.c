/* What a lone master gives its nodes, and what it leaves alone the next time. */
#include "test/control/subnet/manager/rig.h"

enum {
    LEAVES = 4,
    SPINES = 4,
    SWITCHES = LEAVES + SPINES,
    PER_LEAF = 20,
    HOSTS = 80
};

static struct rig *leaf_spine(void)
{
    struct rig *rig = rig_create();

    rig_add_leaf_spine(rig, LEAVES, SPINES, PER_LEAF);
    return rig;
}

static void copy_tables(const struct rig *rig, uint8_t tables[SWITCHES][128])
{
    for (uint32_t at = 0; at < SWITCHES; at++)
        for (uint16_t lid = 0; lid < 128; lid++)
            tables[at][lid] = node_route(rig_node(rig, at), lid);
}

TEST(the_first_sweep_numbers_hosts_and_then_switches_and_activates_every_link)
{
    struct rig *rig = leaf_spine();
    struct rig_manager *manager = rig_start(rig, SWITCHES + 7, "");

    CHECK_EQUAL(rig_node(rig, 0)->ports[1].state, LINK_INIT);
    rig_run(rig, 0);
    CHECK_EQUAL(manager->sweep_count, 1);
    CHECK(manager->sweep.switches == SWITCHES && manager->sweep.adapters == HOSTS);
    CHECK_EQUAL(manager->sweep.links, HOSTS + LEAVES * SPINES);
    for (uint32_t at = 0; at < rig->count; at++) {
        CHECK_EQUAL(rig_lid(rig, at), at < SWITCHES ? HOSTS + 1 + at : at - SWITCHES + 1);
        CHECK_EQUAL(rig_node(rig, at)->address.manager_lid, 8);
        for (unsigned port = 1; port <= rig->used_ports[at]; port++)
            CHECK_EQUAL(rig_node(rig, at)->ports[port].state, LINK_ACTIVE);
    }
    rig_run(rig, 25 * PS_PER_S);
    CHECK_EQUAL(manager->sweep_count, 3);
    CHECK_TEXT(manager->sweep.cause, "timer");
    CHECK_EQUAL(manager->sweep.writes, 0);
    rig_free(rig);
}

TEST(a_failed_link_moves_only_the_routes_that_used_it_and_they_return_with_it)
{
    struct rig *rig = leaf_spine();
    struct rig_manager *manager = rig_start(rig, 3, "balance = hash");
    struct subnet_port cut = {0, 2};
    uint8_t before[SWITCHES][128], after[SWITCHES][128];
    bool used_it[SWITCHES][128] = {0};
    unsigned changed_blocks = 0, per_port[RIG_PORTS + 1] = {0};

    rig_run(rig, 0);
    copy_tables(rig, before);
    for (uint32_t pair = 0; pair < SWITCHES * rig->count; pair++) {
        unsigned uses[RIG_NODES][RIG_PORTS + 1] = {0};

        rig_hops(rig, pair % SWITCHES, pair / SWITCHES, uses);
        used_it[pair % SWITCHES][rig_lid(rig, pair / SWITCHES)] = uses[0][2] || uses[LEAVES + 1][1];
    }
    rig_set_link(rig, cut, false);
    rig_run(rig, 0);
    copy_tables(rig, after);
    CHECK_TEXT(manager->sweep.cause, "trap");
    for (uint32_t at = 0; at < SWITCHES; at++) {
        for (unsigned lid = 1; lid <= HOSTS; lid++)
            CHECK_EQUAL(before[at][lid] != after[at][lid], used_it[at][lid]);
        changed_blocks += (memcmp(before[at], after[at], 64) != 0) +
                          (memcmp(before[at] + 64, after[at] + 64, 64) != 0);
    }
    CHECK_EQUAL(manager->sweep.table_writes, changed_blocks);
    CHECK_EQUAL(manager->sweep.writes, changed_blocks + 2); /* two clear PortStateChange */
    for (unsigned lid = PER_LEAF + 1; lid <= HOSTS; lid++)
        per_port[after[0][lid]]++;
    CHECK_NEAR(per_port[1], 20, 1);
    CHECK_NEAR(per_port[3], 20, 1);
    CHECK_NEAR(per_port[4], 20, 1);

    rig_set_link(rig, cut, true);
    rig_run(rig, 0);
    copy_tables(rig, after);
    CHECK(memcmp(before, after, sizeof(before)) == 0);
    CHECK_EQUAL(rig_unreachable_pairs(rig), 0);
    rig_free(rig);
}

TEST(a_node_keeps_its_lid_while_it_is_away_and_when_it_restarts)
{
    struct rig *rig = rig_create();

    rig_add_leaf_spine(rig, 2, 1, 2);
    rig_start(rig, 0, "");
    rig_run(rig, 0);
    rig_set_link(rig, (struct subnet_port){4, 1}, false);
    rig_run(rig, 0);
    CHECK_EQUAL(node_route(rig_node(rig, 1), 2), NO_ROUTE);

    uint32_t newcomer = rig_add_host(rig, 1);

    rig_run(rig, 0);
    CHECK_EQUAL(rig_lid(rig, newcomer), 8);
    rig_node(rig, 4)->address = (struct node_address){0};
    rig_set_link(rig, (struct subnet_port){4, 1}, true);
    rig_run(rig, 0);
    CHECK_EQUAL(rig_lid(rig, 4), 2);
    CHECK_EQUAL(rig_unreachable_pairs(rig), 0);
    rig_free(rig);
}

TEST(lids_that_nodes_already_have_are_kept_unless_two_share_one)
{
    struct rig *rig = rig_create();

    rig_add_leaf_spine(rig, 2, 1, 2);
    rig_node(rig, 3)->address.lid = rig_node(rig, 5)->address.lid = 300;
    rig_node(rig, 2)->address.lid = 1;
    rig_start(rig, 0, "");
    rig_run(rig, 0);
    CHECK(rig_lid(rig, 3) == 300 && rig_lid(rig, 2) == 1);
    CHECK(rig_lid(rig, 4) == 2 && rig_lid(rig, 5) == 3);
    CHECK_EQUAL(rig_unreachable_pairs(rig), 0);
    rig_free(rig);
}

TEST(partitions_reach_adapters_and_the_ports_that_face_them)
{
    struct rig *rig = rig_create();

    rig_add_leaf_spine(rig, 2, 1, 2);

    struct rig_manager *manager = rig_start(rig, 6,
                                            "[partition a]\npkey = 0x10\nfull = 3\nlimited = 3-5\n"
                                            "[partition b]\npkey = 0x8020\nfull = host4, 0x61\n");
    static const uint16_t expected[4][4] = {
        {0x7fff, 0x8010}, {0x7fff, 0x0010, 0x8020}, {0x7fff, 0x0010, 0x8020}, {0xffff}};

    rig_run(rig, 0);
    for (uint32_t host = 0; host < 4; host++) {
        const struct managed_port *facing = &rig_node(rig, host / 2)->ports[2 + host % 2];

        CHECK(!memcmp(rig_node(rig, 3 + host)->ports[1].pkeys, expected[host], sizeof(*expected)));
        CHECK(!memcmp(facing->pkeys, expected[host], sizeof(*expected)));
        CHECK(facing->checks_pkeys_in && facing->checks_pkeys_out);
    }
    CHECK(!rig_node(rig, 0)->ports[1].checks_pkeys_in);
    rig_change(manager, "");
    rig_run(rig, 0);
    CHECK(rig_node(rig, 4)->ports[1].pkeys[0] == 0xffff && !rig_node(rig, 4)->ports[1].pkeys[1]);
    CHECK(!rig_node(rig, 0)->ports[2].checks_pkeys_in);
    rig_free(rig);
}

TEST(lanes_are_set_on_every_link_and_both_ends_get_what_both_can_do)
{
    struct rig *rig = rig_create();

    rig_add_leaf_spine(rig, 2, 1, 1);

    struct managed_port *small = &rig_node(rig, 2)->ports[1];

    small->lane_capacity = small->lane_count = 4;
    small->mtu_capacity_bytes = small->mtu_bytes = 1024;
    rig_start(rig, 0,
              "sl2vl = 0:1, 1:drop\nvlarb_high = 1:9\nvlarb_low = 0:3, 2-3:5\nhigh_limit = 7");
    rig_run(rig, 0);
    CHECK(rig_node(rig, 0)->ports[1].lane_count == 4 &&
          rig_node(rig, 0)->ports[1].mtu_bytes == 1024);
    for (uint32_t at = 0; at < rig->count; at++) {
        for (unsigned number = 1; number <= rig->used_ports[at]; number++) {
            const struct managed_port *port = &rig_node(rig, at)->ports[number];

            CHECK(port->lane_of_level[0] == 1 && port->lane_of_level[1] == MANAGEMENT_LANE);
            CHECK_EQUAL(port->lane_of_level[6], 6 % port->lane_count);
            CHECK(port->high.entries[0].lane == 1 && port->high.entries[0].weight_blocks == 9);
            CHECK(port->low.entries[2].lane == 3 && port->low.entries[2].weight_blocks == 5);
            CHECK(port->high_limit == 7 && !port->lane_maps);
        }
    }
    rig_free(rig);
}

TEST(a_subnet_that_loses_datagrams_ends_as_one_that_loses_none)
{
    for (unsigned loss = 5; loss <= 35; loss += 10) {
        struct rig *rig = rig_create();

        rig_add_leaf_spine(rig, 3, 3, 3);
        rig->loss_percent = loss;

        struct rig_manager *manager = rig_start(rig, 0, "timeout = 1ms\nsweep_interval = off");

        rig_run(rig, PS_PER_S);
        rig->loss_percent = 0;
        rig_run(rig, PS_PER_S);

        struct path_survey survey = rig_survey(rig);

        CHECK_EQUAL(manager->sweep.failures, 0);
        CHECK_EQUAL(rig_unreachable_pairs(rig), 0);
        CHECK(!survey.has_dead_end && !survey.has_long_path && survey.most_ports == 3);
        rig_free(rig);
    }
}

TEST(a_second_node_with_the_same_guid_is_left_out)
{
    struct rig *rig = rig_create();

    rig_add_leaf_spine(rig, 1, 0, 3);
    rig_node(rig, 3)->port_guid = rig_node(rig, 2)->port_guid;

    struct rig_manager *manager = rig_start(rig, 0, "");

    rig_run(rig, 0);
    CHECK(manager->sweep.adapters == 2 && manager->sweep.failures == 1);
    CHECK(rig_hops(rig, 1, 2, NULL) == 2 && rig_node(rig, 3)->ports[1].state == LINK_INIT);
    rig_free(rig);
}

TEST(directed_routes_end_after_63_links)
{
    struct rig *rig = rig_create();

    for (uint32_t index = 0; index < 70; index++)
        if (rig_add_switch(rig))
            rig_join(rig, index, index - 1);

    struct rig_manager *manager = rig_start(rig, 0, "");

    rig_run(rig, 0);
    CHECK(manager->sweep.switches == 64 && manager->sweep.failures);
    CHECK_EQUAL(rig_hops(rig, 63, 0, NULL), 63);
    rig_free(rig);
}

/* On a live link, an answer is whatever the far end cares to say. */
TEST(answers_that_make_no_sense_do_no_lasting_harm)
{
    for (uint64_t seed = 1; seed <= 40; seed++) {
        struct rig *rig = rig_create();

        rig_add_leaf_spine(rig, 3, 2, 2);
        rig->sent = seed << 32;
        rig->garble_percent = 3;

        struct rig_manager *manager =
            rig_start(rig, seed % rig->count, "timeout = 1ms\nsweep_interval = 10ms");

        rig_run(rig, 100 * PS_PER_MS);
        rig->garble_percent = 0;
        rig_run(rig, 100 * PS_PER_MS);
        CHECK(manager->sweep.switches == 5 && !manager->sweep.failures);
        CHECK_EQUAL(rig_unreachable_pairs(rig), 0);
        rig_free(rig);
    }
}

TEST(a_clock_that_is_put_back_moves_no_sweep)
{
    struct rig *rig = rig_create();
    uint64_t when_ps;

    rig_add_leaf_spine(rig, 1, 0, 1);

    struct rig_manager *manager = rig_start(rig, 0, "sweep_interval = 10s");

    rig_run(rig, 24 * PS_PER_S);
    manager_put_clock_back(manager->manager, 23 * PS_PER_S);
    CHECK(manager_next_event(manager->manager, &when_ps) && when_ps == 7 * PS_PER_S);
    rig_free(rig);
}
