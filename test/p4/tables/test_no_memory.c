/* The linker sends allocations through here, and the test fails every one in turn. */
#include <limits.h>

#include "test/p4/tables/fixture.h"

#define NEVER UINT_MAX

void *real_calloc(size_t count, size_t bytes) __asm__("__real_calloc");
void *real_realloc(void *old, size_t bytes) __asm__("__real_realloc");
void *failing_calloc(size_t count, size_t bytes) __asm__("__wrap_calloc");
void *failing_realloc(void *old, size_t bytes) __asm__("__wrap_realloc");

static unsigned allocations_before_failure = NEVER;

static bool fails_now(void)
{
    return allocations_before_failure != NEVER && allocations_before_failure-- == 0;
}

void *failing_calloc(size_t count, size_t bytes)
{
    return fails_now() ? NULL : real_calloc(count, bytes);
}

void *failing_realloc(void *old, size_t bytes)
{
    return fails_now() ? NULL : real_realloc(old, bytes);
}

static const char many_masks[] = "1/1 2 3 action drop\n2/2 2 3 action drop\n3/3 2 3 action drop\n"
                                 "4/4 2 3 action drop\n5/5 2 3 action drop\n6/6 2 3 action drop\n"
                                 "7/7 2 3 action drop\n8/8 2 3 action drop\n9/9 2 3 action drop";

static bool start_everything(const struct p4_spec *spec, struct error *error)
{
    struct p4_catalog *catalog = p4_catalog_create(spec, error);
    struct p4_tables *tables = NULL;

    if (catalog)
        tables = p4_tables_build(
            catalog,
            SOURCES(SOURCE("labels", "1 action drop"), SOURCE("routes", "1.2.3.4 action drop"),
                    SOURCE("vrf_routes", "1 1.2.3.4 action drop\n2 * action drop"),
                    SOURCE("acl", many_masks), SOURCE("paths", "group 1 member 1"),
                    SOURCE("flags", "0 value 1\n1 value 1\n2 value 1\n3 value 1\n4 value 1")),
            NULL, error);

    struct p4_state *state = tables ? p4_state_create(tables, 2, 1, error) : NULL;
    bool has_started = state != NULL;

    p4_state_free(state);
    p4_tables_free(tables);
    p4_catalog_free(catalog);
    return has_started;
}

TEST(every_failed_allocation_is_reported)
{
    const struct p4_spec *spec = sample()->spec;
    unsigned successes = 0;

    for (bool has_failed = true; has_failed; successes++) {
        struct error error = {0};

        allocations_before_failure = successes;

        bool has_started = start_everything(spec, &error);

        has_failed = allocations_before_failure == NEVER;
        allocations_before_failure = NEVER;
        CHECK_EQUAL(has_started, !has_failed);
        CHECK_EQUAL(error.status, has_failed ? STATUS_SYSTEM : STATUS_OK);
    }
    CHECK(successes > 100);
}
