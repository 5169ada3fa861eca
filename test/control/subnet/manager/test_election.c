/* Several managers in one subnet. */
#include "test/control/subnet/manager/rig.h"

#define MS PS_PER_MS

/* Leaves 0 to 2, spines 3 and 4, and hosts 5 to 10. */
static struct rig *small_subnet(void)
{
    struct rig *rig = rig_create();

    rig_add_leaf_spine(rig, 3, 2, 2);
    return rig;
}

static void check_master(const struct rig *rig, const struct rig_manager *master)
{
    for (const struct rig_manager *one = rig->managers; one < rig->managers + rig->manager_count;
         one++)
        if (one->manager)
            CHECK_EQUAL(manager_state(one->manager),
                        one == master ? MANAGER_MASTER : MANAGER_STANDBY);
    for (uint32_t at = 0; at < rig->count; at++)
        CHECK_EQUAL(rig_node(rig, at)->address.manager_lid, rig_lid(rig, master->node));
    CHECK_EQUAL(rig_unreachable_pairs(rig), 0);
}

TEST(priority_decides_and_then_the_lower_guid)
{
    struct rig *rig = small_subnet();
    struct rig_manager *last = rig_start(rig, 0, "priority = 1");
    struct rig_manager *second = rig_start(rig, 9, "priority = 7");
    struct rig_manager *first = rig_start(rig, 4, "priority = 7");

    rig_run(rig, 60 * PS_PER_S);
    check_master(rig, first);
    CHECK(!second->sweep_count && !last->sweep_count);
    rig_stop(first);
    rig_run(rig, 10 * PS_PER_S);
    check_master(rig, second);
    CHECK(!last->sweep_count);
    rig_free(rig);
}

TEST(a_standby_takes_over_after_its_retries_and_keeps_the_lids)
{
    struct rig *rig = small_subnet();
    struct rig_manager *master = rig_start(rig, 0, "priority = 2");
    struct rig_manager *standby = rig_start(rig, 10, "poll_interval = 10ms\npoll_retries = 2");

    rig_node(rig, 7)->address.lid = 99;
    rig_run(rig, 25 * MS);
    rig_stop(master);
    rig_set_link(rig, (struct subnet_port){1, 1}, false);
    rig_run(rig, 24 * MS);
    CHECK(rig_unreachable_pairs(rig) > 0);
    rig_run(rig, 1 * MS);
    /* The polls at 30 and 40 ms had no answer. */
    CHECK_EQUAL(standby->master_since_ps, 50 * MS);
    CHECK_TEXT(standby->sweep.cause, "takeover");
    check_master(rig, standby);
    CHECK(rig_lid(rig, 6) == 2 && rig_lid(rig, 7) == 99 && rig_lid(rig, 8) == 3);
    rig_free(rig);
}

TEST(a_better_manager_that_comes_later_is_handed_the_subnet)
{
    struct rig *rig = small_subnet();
    struct rig_manager *early = rig_start(rig, 0, "priority = 2");

    rig_run(rig, MS);
    rig_start(rig, 1, "priority = 1");
    rig_run(rig, MS);
    check_master(rig, early);

    struct rig_manager *late = rig_start(rig, 8, "priority = 3");

    rig_run(rig, 0);
    check_master(rig, late);
    CHECK_TEXT(late->sweep.cause, "handover");
    rig_change(late, "priority = 0");
    rig_run(rig, 10 * PS_PER_S);
    check_master(rig, early);
    rig_change(late, "priority = 9");
    rig_run(rig, 0);
    check_master(rig, late);
    rig_free(rig);
}

TEST(a_standby_whose_path_to_the_master_fails_finds_another)
{
    struct rig *rig = small_subnet();
    struct rig_manager *master = rig_start(rig, 0, "priority = 2");
    struct rig_manager *standby = rig_start(rig, 2, "");

    rig_run(rig, MS);
    rig_set_link(rig, (struct subnet_port){2, 1}, false);
    rig_run(rig, 20 * PS_PER_S);
    check_master(rig, master);
    CHECK(!standby->sweep_count);
    rig_free(rig);
}

/* Each half numbered its own nodes from 1. */
TEST(two_subnets_that_are_joined_end_with_one_master_and_no_lid_twice)
{
    for (unsigned better = 0; better < 2; better++) {
        struct rig *rig = small_subnet();
        struct subnet_port cuts[] = {{2, 1}, {2, 2}};

        rig_set_link(rig, cuts[0], false);
        rig_set_link(rig, cuts[1], false);
        rig_start(rig, 5, better ? "" : "priority = 1");
        rig_start(rig, 2, better ? "priority = 1" : "");
        rig_run(rig, MS);
        CHECK(rig_lid(rig, 5) == 1 && rig_lid(rig, 9) == 1);
        rig_set_link(rig, cuts[0], true);
        rig_set_link(rig, cuts[1], true);
        rig_run(rig, 0);
        check_master(rig, &rig->managers[better]);
        rig_free(rig);
    }
}

/* Returns whether the managers sent so many datagrams. */
static bool raise_link_during_sweep(bool is_handover, uint64_t datagrams_before)
{
    struct rig *rig = small_subnet();

    rig->late_link = (struct subnet_port){5, 1};
    rig_set_link(rig, rig->late_link, false);
    if (is_handover) {
        rig_start(rig, 0, "priority = 1\nsweep_interval = off");
        rig_run(rig, MS);
    }

    struct rig_manager *master = rig_start(rig, 2, "priority = 7\nsweep_interval = off");

    rig->late_link_at = rig->sent + datagrams_before;
    rig_run(rig, 500 * MS);

    bool has_risen = !rig->late_link_at;

    if (has_risen)
        check_master(rig, master);
    rig_free(rig);
    return has_risen;
}

TEST(a_link_that_comes_up_at_any_point_of_a_first_sweep_or_a_handover_is_found)
{
    for (unsigned is_handover = 0; is_handover < 2; is_handover++) {
        uint64_t datagrams = 1;

        while (raise_link_during_sweep(is_handover, datagrams))
            datagrams += 7;
        CHECK(datagrams > 2 * 5 * RIG_PORTS);
    }
}
