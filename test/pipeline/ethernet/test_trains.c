/* Whole bursts, as a live port brings them, in states that random switches seldom reach. */
#include <stdio.h>
#include <stdlib.h>

#include "test/pipeline/rig/outcome.h"
#include "test/pipeline/rig/seeds.h"

/* Frames for a connected subnet go alone, so these are behind hosts 1 and 2. */
#define BEYOND_1 "10.8.1.1"
#define BEYOND_2 "10.8.2.1"

static struct switch_params *lossless_routes(unsigned quota_cells)
{
    struct switch_params *params = params_lossless_router(3, LIMIT_CELLS(quota_cells));

    params_add_route_to_host(params, BEYOND_1 "/32", 1);
    params_add_route_to_host(params, BEYOND_2 "/32", 2);
    return params;
}

static void receive_burst(struct rig *rig, struct frame frame, unsigned count)
{
    struct packet *packets[BURST_PACKETS];

    for (unsigned i = 0; i < count; i++)
        packets[i] = driver_make_packet(&rig->driver, &frame, 0, rig->now_ps);
    rig_receive_packets(rig, packets, count);
}

static void fills_the_headroom(struct random *random)
{
    unsigned frame_cells = random_between(random, 1, 3);
    unsigned shared = random_between(random, 1, 70), headroom = random_between(random, 40, 150);
    unsigned bursts = 8, offered = bursts * BURST_PACKETS;
    struct switch_params *params = lossless_routes(shared * frame_cells);

    params->ports[0].groups[LOSSLESS].headroom_bytes = headroom * frame_cells * CELL;
    params->ports[0].groups[LOSSLESS].xoff_threshold_bytes = 10 * CELL;

    struct rig *rig = rig_start_as(params, false);

    while (bursts--)
        receive_burst(
            rig,
            FRAME(.destination = BEYOND_1, .dscp = LOSSLESS_DSCP, .length = frame_cells * CELL),
            BURST_PACKETS);

    const struct group_snapshot *group = &rig_look_at_port(rig, 0)->groups[LOSSLESS];

    CHECK_EQUAL(group->headroom_peak[CELLS], headroom * frame_cells);
    CHECK_EQUAL(group->quota.used[CELLS], (shared + headroom) * frame_cells);
    CHECK_EQUAL(group->counters.admitted_packets, shared + headroom);
    CHECK_EQUAL(rig_look(rig)->pools[EGRESS_POOL].used[CELLS], shared * frame_cells);
    CHECK_EQUAL(dropped_count(rig, DROP_HEADROOM_OVERFLOW), offered - shared - headroom);
    rig_drain(rig);
    CHECK_EQUAL(sent_count(rig, 1), shared + headroom);
    rig_require_empty(rig);
    rig_finish(rig);
}

TEST(trains_fill_the_quota_and_then_the_headroom_to_the_frame)
{
    for_each_seed(30, fills_the_headroom);
}

#define QUOTA_CELLS 10

/* Priority 0 is lossy and shares the group. Port 2's queue has a reserve of five frames. */
static struct rig *start_pausing(void)
{
    struct switch_params *params = lossless_routes(QUOTA_CELLS);

    params->global.priorities[0].group = LOSSLESS;
    params->ports[0].groups[LOSSLESS].headroom_bytes = 200 * CELL;
    params->ports[0].groups[LOSSLESS].xoff_threshold_bytes = 10 * CELL;
    params->ports[2].queues[LOSSLESS].quota.reserve_bytes = 5 * CELL;

    struct rig *rig = rig_start_as(params, false);

    receive_burst(rig, FRAME(.destination = BEYOND_1, .dscp = LOSSLESS_DSCP), BURST_PACKETS);
    REQUIRE(rig_look_at_port(rig, 0)->groups[LOSSLESS].headroom_used[CELLS] ==
            BURST_PACKETS - QUOTA_CELLS);
    return rig;
}

TEST(a_lossy_train_gets_none_of_its_groups_headroom)
{
    struct rig *rig = start_pausing();

    receive_burst(rig, FRAME(.destination = BEYOND_1), BURST_PACKETS);
    CHECK_EQUAL(dropped_count(rig, DROP_TAIL_DROP), BURST_PACKETS);
    rig_finish(rig);
}

TEST(a_train_uses_its_queues_reserve_before_the_headroom)
{
    struct rig *rig = start_pausing();

    receive_burst(rig, FRAME(.destination = BEYOND_2, .dscp = LOSSLESS_DSCP), BURST_PACKETS);
    CHECK_EQUAL(rig_look_at_port(rig, 0)->groups[LOSSLESS].headroom_used[CELLS],
                2 * BURST_PACKETS - QUOTA_CELLS - 5);
    rig_finish(rig);
}

/* The grades change at 10 and at 100 cells. */
TEST(a_train_keeps_to_the_better_of_two_busy_members)
{
    struct switch_params *params = params_router(3);

    params_add_route(params, "10.9.0.0/16", BALANCE_ADAPTIVE, ELIGIBLE_ALL);
    params_add_path_to_host(params, 1, 1);
    params_add_path_to_host(params, 2, 1);

    struct rig *rig = rig_start_as(params, false);

    receive_burst(rig, FRAME(.to = 1, .length = 5 * CELL), 20);
    receive_burst(rig, FRAME(.to = 2), 20);
    receive_burst(rig, FRAME(.destination = "10.9.0.1"), BURST_PACKETS);
    rig_drain(rig);
    CHECK_EQUAL(sent_count(rig, 1), 20);
    CHECK_EQUAL(sent_count(rig, 2), 20 + BURST_PACKETS);
    rig_finish(rig);
}

#define MANY_ROUTES 20000

/* 16.0.0.0/24 goes by host 1, the next by host 2, and so on in turn. */
static struct rig *start_with_many_routes(void)
{
    struct switch_params *params = params_router(3);

    params_add_route_to_host(params, "16.0.0.0/24", 1);
    params_add_route_to_host(params, "16.0.1.0/24", 2);
    params->routes = reallocarray(params->routes, MANY_ROUTES, sizeof(*params->routes));
    REQUIRE(params->routes);
    for (params->route_count = 2; params->route_count < MANY_ROUTES; params->route_count++) {
        struct route_params *route = &params->routes[params->route_count];

        *route = route[-2];
        write_number(route->prefix.address.bytes + 1, 2, params->route_count);
    }
    return rig_start_as(params, false);
}

TEST(each_frame_of_a_train_finds_its_own_route_in_a_large_table)
{
    struct rig *rig = start_with_many_routes();
    struct packet *packets[BURST_PACKETS];
    char destination[IP_TEXT_BYTES];

    for (unsigned i = 0; i < BURST_PACKETS; i++) {
        unsigned route = i * 701; /* the last three are past the table */

        (void)snprintf(destination, sizeof(destination), "16.%u.%u.9", route / 256, route % 256);

        struct frame frame = FRAME(.destination = destination);

        packets[i] = driver_make_packet(&rig->driver, &frame, 0, rig->now_ps);
    }
    rig_receive_packets(rig, packets, BURST_PACKETS);
    rig_drain(rig);
    CHECK_EQUAL(dropped_count(rig, DROP_IPV4_LPM_MISS), 3);
    CHECK_EQUAL(rig->driver.sent_count, BURST_PACKETS - 3);
    for (size_t i = 0; i < rig->driver.sent_count; i++)
        CHECK_EQUAL(rig->driver.sent[i].port, 1 + rig->driver.sent[i].bytes[IP_AT + 18] % 2);
    rig_finish(rig);
}
