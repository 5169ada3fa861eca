/* The linker sends the pipeline's allocations through here, and each test fails every one in turn.
 */
#include <limits.h>
#include <stdlib.h>

#include "test/pipeline/infiniband/links.h"

#define NEVER UINT_MAX

void *real_calloc(size_t count, size_t bytes) __asm__("__real_calloc");
void *real_reallocarray(void *old, size_t count, size_t bytes) __asm__("__real_reallocarray");
void *real_aligned_alloc(size_t alignment, size_t bytes) __asm__("__real_aligned_alloc");
void *failing_aligned_alloc(size_t alignment, size_t bytes) __asm__("__wrap_aligned_alloc");
void *failing_calloc(size_t count, size_t bytes) __asm__("__wrap_calloc");
void *failing_reallocarray(void *old, size_t count, size_t bytes) __asm__("__wrap_reallocarray");

static unsigned allocations_before_failure = NEVER;

static bool fails_now(void)
{
    return allocations_before_failure != NEVER && allocations_before_failure-- == 0;
}

void *failing_aligned_alloc(size_t alignment, size_t bytes)
{
    return fails_now() ? NULL : real_aligned_alloc(alignment, bytes);
}

void *failing_calloc(size_t count, size_t bytes)
{
    return fails_now() ? NULL : real_calloc(count, bytes);
}

void *failing_reallocarray(void *old, size_t count, size_t bytes)
{
    return fails_now() ? NULL : real_reallocarray(old, count, bytes);
}

/* Returns whether an allocation did fail. */
static bool stop_failing(void)
{
    bool failed = allocations_before_failure == NEVER;

    allocations_before_failure = NEVER;
    return failed;
}

/* `attempt` returns whether it got as far as the allocation that fails. */
static void fail_each_allocation(bool (*attempt)(unsigned successes))
{
    unsigned successes = 0;

    while (attempt(successes))
        successes++;
    CHECK(successes >= 3);
}

/* Ports 0 and 1 are routed, and the others bridged. */
static struct switch_params *some_of_everything(void)
{
    struct switch_params *params = params_bridge(5);

    params_route_port(params, 0, 0);
    params_route_port(params, 1, 1);
    params_add_static_mac(params, HOST_MAC(4), 1, 4);
    params_add_route(params, "10.9.0.0/16", BALANCE_FLOWLET, ELIGIBLE_ALL);
    params_add_path_to_host(params, 0, 1);
    params_add_path_to_host(params, 1, 1);
    return params;
}

static void use_every_table(struct rig *rig)
{
    rig_receive(rig, 0, FRAME(.destination = "10.9.0.1"));
    rig_receive(rig, 0, FRAME(.destination = "10.0.1.7"));
    for (unsigned host = 10; host < 50; host++)
        rig_receive(rig, 2, FRAME(.from = host, .dmac = BROADCAST_MAC));
}

static struct switch_params *some_of_infiniband(void)
{
    struct switch_params *params = params_infiniband(5);

    params_add_lid(params, 0x100, PORT_BIT(1) | PORT_BIT(2));
    params_add_lid(params, GROUP_LID, PORT_BIT(1) | PORT_BIT(2) | PORT_BIT(3));
    params_add_lane_map(params, (struct lane_map_params){.in_port = 0, .out_port = 1});
    return params;
}

/* What the tests that both modes share start from. */
static struct switch_params *(*make_params)(void);

static void fail_in_both_modes(bool (*attempt)(unsigned successes))
{
    make_params = some_of_everything;
    fail_each_allocation(attempt);
    make_params = some_of_infiniband;
    fail_each_allocation(attempt);
}

static bool build_and_create(unsigned successes)
{
    struct switch_params *params = make_params();
    struct driver driver = {0};
    struct pipeline_driver callbacks = driver_callbacks(&driver, true);
    struct error error = {0};

    allocations_before_failure = successes;

    struct plan *plan = plan_build(params, &error);
    struct pipeline *pipeline = plan ? pipeline_create(plan, &callbacks, &error) : NULL;
    bool failed = stop_failing();

    CHECK_EQUAL(pipeline == NULL, failed);
    CHECK_EQUAL(error.status, failed ? STATUS_SYSTEM : STATUS_OK);
    pipeline_destroy(pipeline);
    plan_free(plan);
    return failed;
}

TEST(starting_without_memory_is_the_systems_refusal)
{
    fail_in_both_modes(build_and_create);
}

static bool create_crew(unsigned successes)
{
    struct driver driver = {0};
    struct pipeline_driver callbacks = driver_callbacks(&driver, false);
    struct error error = {0};
    struct plan *plan = plan_build(make_params(), &error);

    REQUIRE(plan);
    allocations_before_failure = successes;

    struct crew *crew = crew_create(plan, (uint8_t[]){0, 1, 0, 1, 0},
                                    (struct pipeline_driver[]){callbacks, callbacks}, 2, &error);
    struct snapshot *snapshot =
        crew ? crew_snapshot(crew, SNAPSHOT_FDB | SNAPSHOT_NEIGHBORS) : NULL;
    bool failed = stop_failing();

    CHECK_EQUAL(snapshot == NULL, failed);
    CHECK_EQUAL(error.status, crew ? STATUS_OK : STATUS_SYSTEM);
    snapshot_free(snapshot);
    crew_destroy(crew);
    plan_free(plan);
    return failed;
}

TEST(a_crew_and_its_snapshot_are_whole_or_absent)
{
    fail_in_both_modes(create_crew);
}

static bool commit_without_port_4(unsigned successes)
{
    struct rig *rig = rig_start(some_of_everything());
    struct switch_params *params = some_of_everything();
    struct error error = {0};

    params->port_count--;
    params->static_macs[0].port = 3;

    struct plan *plan = plan_build(params, &error);

    REQUIRE(plan);
    use_every_table(rig);
    allocations_before_failure = successes;

    bool committed = pipeline_commit(rig->pipeline, plan, &error);
    bool failed = stop_failing();

    REQUIRE(committed != failed);
    if (failed) {
        CHECK_EQUAL(error.status, STATUS_SYSTEM);
        CHECK_NOTHING_HAPPENED(rig);
        rig_wait(rig, SETTLE_PS);
        CHECK_EQUAL(sent_count(rig, 4), 40);
        CHECK_EQUAL(rig_look(rig)->totals.queued, 1);
        CHECK_EQUAL(port_taken(rig, 3, FRAME(.from = 3, .to = 10, .bridged = true)), 2);
        CHECK_EQUAL(port_taken(rig, 3, FRAME(.from = 3, .to = 4, .bridged = true)), 4);
    }
    rig_finish(rig);
    plan_free(plan);
    return failed;
}

TEST(a_commit_without_memory_leaves_the_switch_as_it_was)
{
    fail_each_allocation(commit_without_port_4);
}

static bool commit_new_links(unsigned successes)
{
    struct rig *rig = start_sound(some_of_infiniband());
    struct error error = {0};
    struct plan *plan = plan_build(params_infiniband_for((uint16_t[]){5, 6, 7, 1, 0}, 5), &error);

    REQUIRE(plan);
    rig_receive(rig, 0, PACKET(.dlid = GROUP_LID));
    allocations_before_failure = successes;

    bool committed = pipeline_commit(rig->pipeline, plan, &error);
    bool failed = stop_failing();

    REQUIRE(committed != failed);
    if (failed) {
        CHECK_EQUAL(error.status, STATUS_SYSTEM);
        CHECK_NOTHING_HAPPENED(rig);
        CHECK_TEXT(fate_of(rig, 0, PACKET(.to = 4)), "1 2 3 4");
        CHECK_EQUAL(last_update(rig, 0, 0).fccl, BUFFER_BLOCKS + 2);
    }
    rig_finish(rig);
    plan_free(plan);
    return failed;
}

TEST(a_commit_without_memory_leaves_links_and_their_credit_as_they_were)
{
    fail_each_allocation(commit_new_links);
}

static bool forward(unsigned successes)
{
    struct rig *rig = rig_start(some_of_everything());

    allocations_before_failure = successes;
    use_every_table(rig);

    bool failed = stop_failing();

    rig_wait(rig, SETTLE_PS);

    const struct snapshot *snapshot = rig_look(rig);

    CHECK_EQUAL(snapshot->totals.dropped + snapshot->macs_not_learned > 0, failed);
    driver_forget(&rig->driver);
    use_every_table(rig);
    CHECK_TEXT(drop_names(rig), "");
    rig_drain(rig);
    rig_require_empty(rig);
    rig_finish(rig);
    return failed;
}

TEST(what_is_lost_for_want_of_memory_is_counted_and_the_next_frame_passes)
{
    fail_each_allocation(forward);
}

static bool take_snapshot(unsigned successes)
{
    struct rig *rig = rig_start(make_params());

    allocations_before_failure = successes;

    struct snapshot *snapshot =
        pipeline_snapshot(rig->pipeline, SNAPSHOT_FDB | SNAPSHOT_NEIGHBORS | SNAPSHOT_ECMP);
    bool failed = stop_failing();

    CHECK_EQUAL(snapshot == NULL, failed);
    snapshot_free(snapshot);
    rig_finish(rig);
    return failed;
}

TEST(a_snapshot_is_whole_or_absent)
{
    fail_in_both_modes(take_snapshot);
}
