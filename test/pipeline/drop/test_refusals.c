/* A buffer drop says which quota had no room, what that held, and what it could. */
#include "test/pipeline/infiniband/links.h"

enum {
    IN,
    OUT,
    OTHER,
    PORT_COUNT
};

#define QUEUE 2
#define GROUP 5

static struct switch_params *router(void)
{
    struct switch_params *params = params_router(PORT_COUNT);

    params->global.priorities[QUEUE].group = GROUP;
    return params;
}

static void check_refusal(const struct rig *rig, struct refusal expected)
{
    REQUIRE(rig->driver.dropped_count == 1);

    const struct refusal *refusal = &rig->driver.dropped[0].record.refusal;

    CHECK_TEXT(refuser_name(refusal->quota), refuser_name(expected.quota));
    CHECK_EQUAL(refusal->used, expected.used);
    CHECK_EQUAL(refusal->limit, expected.limit);
    CHECK_EQUAL(refusal->port, expected.port);
    CHECK_EQUAL(refusal->number, expected.number);
    CHECK_EQUAL(refusal->pool, expected.pool);
    CHECK_EQUAL(refusal->counts_descriptors, expected.counts_descriptors);
}

/* Seven cells of another queue and group wait first, where that is asked for. */
static void fill(struct switch_params *params, unsigned frame_cells, bool with_others,
                 struct refusal expected)
{
    struct rig *rig = rig_start(params);

    rig_block(rig, OUT, OTHER);
    if (with_others)
        rig_offer(rig, IN, FRAME(.to = OUT, .length = 7 * CELL));
    for (unsigned i = 0; i < 1000 && !rig->driver.dropped_count; i++)
        rig_offer(rig, IN, FRAME(.to = OUT, .dscp = 8 * QUEUE, .length = frame_cells * CELL - 1));
    check_refusal(rig, expected);
    rig_finish(rig);
}

static struct refusal at_egress(enum refuser quota, uint64_t used_cells, uint64_t limit_cells)
{
    return (struct refusal){
        used_cells * CELL, limit_cells * CELL, OUT, quota, QUEUE, EGRESS_POOL, false};
}

static struct refusal at_ingress(enum refuser quota, uint64_t used_cells, uint64_t limit_cells)
{
    return (struct refusal){
        used_cells * CELL, limit_cells * CELL, IN, quota, GROUP, INGRESS_POOL, false};
}

static struct quota_params *quota_of(struct switch_params *params, enum refuser refuser)
{
    if (refuser == REFUSED_BY_QUEUE)
        return &params->ports[OUT].queues[QUEUE].quota;
    if (refuser == REFUSED_BY_GROUP)
        return &params->ports[IN].groups[GROUP].quota;
    return refuser == REFUSED_BY_EGRESS_PORT ? &params->ports[OUT].pool_quotas[EGRESS_POOL]
                                             : &params->ports[IN].pool_quotas[INGRESS_POOL];
}

static void check_quota(enum refuser refuser, struct quota_params quota, unsigned frame_cells,
                        uint64_t used_cells, uint64_t limit_cells)
{
    struct switch_params *params = router();
    bool is_egress = refuser <= REFUSED_BY_EGRESS_POOL;

    params_set_pool_cells(params, is_egress ? EGRESS_POOL : INGRESS_POOL, 107);
    *quota_of(params, refuser) = quota;
    fill(params, frame_cells, true,
         (is_egress ? at_egress : at_ingress)(refuser, used_cells, limit_cells));
}

TEST(a_queue_or_group_gives_its_own_occupancy_and_its_limit_of_the_moment)
{
    const enum refuser refusers[] = {REFUSED_BY_QUEUE, REFUSED_BY_GROUP};
    struct quota_params reserved = LIMIT_CELLS(10);

    reserved.reserve_bytes = 4 * CELL;
    for (unsigned i = 0; i < 2; i++) {
        check_quota(refusers[i], LIMIT_CELLS(10), 3, 9, 10);
        check_quota(refusers[i], LIMIT_CELLS(0), 3, 0, 0);
        check_quota(refusers[i], reserved, 3, 12, 14);

        /* The others leave 100 cells, and the limit is alpha times what is left of those. */
        check_quota(refusers[i], ALPHA(0), 1, 50, 50);
        check_quota(refusers[i], ALPHA(-1), 1, 34, (100 - 34) / 2);
        check_quota(refusers[i], ALPHA(2), 3, 81, UINT64_C(4) * (100 - 81));
    }
}

TEST(a_port_gives_what_all_of_its_queues_or_groups_hold)
{
    const enum refuser refusers[] = {REFUSED_BY_EGRESS_PORT, REFUSED_BY_INGRESS_PORT};

    for (unsigned i = 0; i < 2; i++) {
        check_quota(refusers[i], LIMIT_CELLS(20), 3, 7 + 12, 20);
        check_quota(refusers[i], ALPHA(0), 1, 54, 107 - 54);
    }
}

TEST(a_pool_gives_its_size_and_the_egress_is_named_if_both_sides_refuse)
{
    for (unsigned sides = 1; sides <= 3; sides++) {
        struct switch_params *params = router();

        if (sides & 1)
            params_set_pool_cells(params, EGRESS_POOL, 51);
        if (sides & 2)
            params_set_pool_cells(params, INGRESS_POOL, 50);
        fill(params, 3, true,
             sides & 1 ? at_egress(REFUSED_BY_EGRESS_POOL, 7 + 42, 51)
                       : at_ingress(REFUSED_BY_INGRESS_POOL, 7 + 42, 50));
    }
}

TEST(a_want_of_descriptors_is_told_in_descriptors)
{
    for (int dynamic = 0; dynamic <= 1; dynamic++) {
        struct switch_params *params = router();
        struct refusal expected =
            at_egress(dynamic ? REFUSED_BY_QUEUE : REFUSED_BY_EGRESS_POOL, 0, 0);

        params->global.descriptors = 40;
        if (dynamic)
            *quota_of(params, REFUSED_BY_QUEUE) = ALPHA(0);
        expected.used = expected.limit = dynamic ? 20 : 40;
        expected.counts_descriptors = true;
        fill(params, 2, false, expected);
    }
}

TEST(a_full_headroom_gives_what_it_alone_holds)
{
    struct switch_params *params = router();

    params_make_lossless(params, QUEUE, LIMIT_CELLS(5));
    params->ports[IN].groups[QUEUE].headroom_bytes = 10 * CELL;
    fill(params, 3, true,
         (struct refusal){9 * CELL, 10 * CELL, IN, REFUSED_BY_HEADROOM, QUEUE, 0, false});
}

TEST(wred_gives_the_depth_and_the_start_of_its_ramp)
{
    struct switch_params *params = router();

    params->ports[OUT].queues[QUEUE].wred = (struct ramp_params){5 * CELL, 10 * CELL, 0, true};
    fill(params, 3, true,
         (struct refusal){12 * CELL, 5 * CELL, OUT, REFUSED_BY_WRED, QUEUE, 0, false});
}

TEST(a_lane_gives_its_blocks_and_the_management_lane_its_packets)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params_set_lanes(params, IN, LANES, 100);

    struct rig *rig = start_sound(params);

    receive_many(rig, IN, PACKET(.to = OUT, ON_LANE(2), .length = BYTES_OF_BLOCKS(7)), 15);
    check_refusal(rig, (struct refusal){UINT64_C(64) * 98, 6400, IN, REFUSED_BY_LANE, 2, 0, false});
    rig_drain(rig);
    driver_forget(&rig->driver);
    receive_many(rig, IN, PACKET(.to = OUT, .lane = 15, .length = 290), 5);
    check_refusal(rig, (struct refusal){4, 4, IN, REFUSED_BY_LANE, 15, 0, true});
    finish_empty(rig);
}

TEST(a_drop_outside_the_buffer_names_no_quota)
{
    struct rig *rig = rig_start(router());

    rig_offer(rig, IN, FRAME(.destination = "10.77.0.1"));
    REQUIRE(rig->driver.dropped_count == 1);
    CHECK_EQUAL(rig->driver.dropped[0].record.refusal.quota, REFUSED_BY_NONE);
    rig_finish(rig);
}
