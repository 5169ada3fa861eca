#include "dataplane/event_ring.h"
#include "pipeline/base/time.h"
#include "test/support/unit.h"

#define NOW_UNIX_NS UINT64_C(1000000000000)

static struct port_params ports[] = {{.name = "swp1"}, {.name = "swp2"}};
static const struct switch_params params = {.ports = ports, .port_count = 2};

static void add(struct event_ring *ring, uint16_t port, uint64_t time_ps, uint64_t skipped)
{
    event_ring_add_drop(ring, &params, NULL,
                        &(struct drop_record){.time_ps = time_ps,
                                              .skipped = skipped,
                                              .reason = DROP_TAIL_DROP,
                                              .in_port = port,
                                              .out_port = NO_PORT});
}

TEST(the_workers_events_are_merged_by_time_across_the_wrap_of_the_clock)
{
    struct event_ring *rings[] = {event_ring_create(), event_ring_create()};
    struct wjh_log *log = wjh_log_create();
    static struct wjh_event drops[4];

    REQUIRE(rings[0] && rings[1] && log);
    add(rings[0], 0, -2 * PS_PER_US, 0);
    add(rings[0], 0, 3 * PS_PER_US, 0); /* after the clocks were read */
    add(rings[1], 1, -1 * PS_PER_US, 0);
    event_rings_drain(rings, 2, log, PS_PER_US, NOW_UNIX_NS);
    event_rings_drain(rings, 2, log, PS_PER_US, NOW_UNIX_NS);
    REQUIRE(wjh_log_latest_drops(log, drops, 4) == 3);
    CHECK_EQUAL(drops[0].unix_time_ns, NOW_UNIX_NS - 3000);
    CHECK_EQUAL(drops[1].unix_time_ns, NOW_UNIX_NS - 2000);
    CHECK_EQUAL(drops[2].unix_time_ns, NOW_UNIX_NS + 2000);
    CHECK_TEXT(drops[1].in_port, "swp2");
    CHECK_TEXT(drops[1].out_port, "");
    wjh_log_free(log);
    event_ring_free(rings[0]);
    event_ring_free(rings[1]);
}

TEST(what_a_full_ring_turns_away_is_counted_in_the_next_event)
{
    struct event_ring *ring = event_ring_create();
    struct wjh_log *log = wjh_log_create();
    static struct wjh_event last;

    REQUIRE(ring && log);
    for (unsigned each = 0; each < RING_EVENTS + 5; each++)
        add(ring, 0, each, 10);
    event_rings_drain(&ring, 1, log, 0, NOW_UNIX_NS);
    add(ring, 0, 0, 2);
    event_rings_drain(&ring, 1, log, 0, NOW_UNIX_NS);
    REQUIRE(wjh_log_latest_drops(log, &last, 1) == 1);
    CHECK_EQUAL(last.sequence, RING_EVENTS + 1);
    CHECK_EQUAL(last.skipped, 5 * (1 + 10) + 2);
    wjh_log_free(log);
    event_ring_free(ring);
}
