/* In a storm the counters stay exact, and the records say how many were left out. */
#include "test/pipeline/rig/outcome.h"

#define MISS FRAME(.destination = "10.77.0.1")

static struct switch_params *recording(uint32_t per_s, uint32_t burst)
{
    struct switch_params *params = params_router(2);

    params->global.telemetry.records_per_s = per_s;
    params->global.telemetry.record_burst = burst;
    return params;
}

static struct rig *start(uint32_t per_s, uint32_t burst, unsigned workers)
{
    return rig_start_with(recording(per_s, burst),
                          (struct rig_options){.samples_drops = true, .workers.count = workers});
}

static void miss(struct rig *rig, uint16_t port, unsigned count, uint64_t gap_ps)
{
    for (unsigned i = 0; i < count; i++) {
        rig_receive(rig, port, MISS);
        rig_wait(rig, gap_ps);
    }
}

TEST(a_burst_is_shown_then_the_rate_and_every_other_drop_is_counted_in_the_next_record)
{
    struct rig *rig = start(1000, 10, 0);
    uint32_t serial = 0;

    miss(rig, 0, 5000, 10 * PS_PER_US);
    REQUIRE(CHECK_EQUAL(rig->driver.dropped_count, 10 + 49));
    for (unsigned i = 0; i < 59; i++) {
        const struct dropped_frame *drop = &rig->driver.dropped[i];

        CHECK_EQUAL(drop->record.time_ps, i < 10 ? 10 * PS_PER_US * i : (i - 9) * PS_PER_MS);
        CHECK_EQUAL(drop->record.skipped, drop->serial - serial - 1);
        serial = drop->serial;
    }
    CHECK_EQUAL(rig_look(rig)->drops[DROP_IPV4_LPM_MISS], 5000);
    CHECK_EQUAL(rig_look(rig)->unrecorded_drops[DROP_IPV4_LPM_MISS], 5000 - 59);
    rig_finish(rig);
}

TEST(a_storm_of_one_reason_hides_no_other_and_no_notice)
{
    struct rig *rig = start(1, 1, 0);

    miss(rig, 0, 100, PS_PER_US);
    rig_offer(rig, 0, FRAME(.destination = "fd77::1"));
    REQUIRE(CHECK_TEXT(drop_names(rig), "ipv6_lpm_miss"));
    CHECK_EQUAL(rig->driver.dropped[0].record.skipped, 0);
    rig_set_link(rig, 1, false);
    CHECK_EQUAL(notice_count(rig, NOTICE_LINK_LOST), 1);
    rig_finish(rig);
}

TEST(a_rest_of_any_length_earns_one_burst_and_no_more)
{
    const uint64_t rests_ps[] = {PS_PER_S, (UINT64_C(1) << 63) + PS_PER_DAY, UINT64_MAX};

    for (unsigned i = 0; i < 3; i++) {
        struct rig *rig = start(100, 7, 0);

        miss(rig, 0, 20, 0);
        rig_wait(rig, rests_ps[i]);
        miss(rig, 0, 20, 0);
        REQUIRE(CHECK_EQUAL(rig->driver.dropped_count, 14));
        CHECK_EQUAL(rig->driver.dropped[7].record.skipped, 13);
        rig_finish(rig);
    }
}

TEST(a_rate_of_zero_shows_nothing_unless_the_driver_wants_every_drop)
{
    for (int samples = 0; samples <= 1; samples++) {
        struct rig *rig =
            rig_start_with(recording(0, 5), (struct rig_options){.samples_drops = samples});

        miss(rig, 0, 20, PS_PER_S);
        CHECK_EQUAL(rig->driver.dropped_count, samples ? 0 : 20);
        CHECK_EQUAL(rig_look(rig)->unrecorded_drops[DROP_IPV4_LPM_MISS], samples ? 20 : 0);
        rig_finish(rig);
    }
}

TEST(a_higher_rate_applies_at_once_however_long_the_old_one_would_have_taken)
{
    struct rig *rig = start(1, 100, 0);

    miss(rig, 0, 200, 0);
    rig_commit(rig, recording(1000, 100));
    driver_forget(&rig->driver);
    rig_wait(rig, PS_PER_MS);
    miss(rig, 0, 20, PS_PER_MS);
    CHECK_EQUAL(rig->driver.dropped_count, 20);
    rig_finish(rig);
}

TEST(so_does_a_higher_rate_of_icmp)
{
    struct switch_params *params = params_router(1);
    struct frame ping = frame_echo_request((struct frame_spec){.destination = "10.0.0.1"});

    params->global.icmp_per_s = 1;

    struct rig *rig = rig_start(params);

    rig_receive_train(rig, 0, ping, params->global.icmp_burst + 1);
    CHECK_TEXT(drop_names(rig), "icmp_rate_limited");
    rig_commit(rig, params_router(1));
    rig_wait(rig, PS_PER_MS);
    CHECK_EQUAL(port_taken(rig, 0, ping), 0);
    rig_finish(rig);
}

/* A frame waits for its neighbor, and the commit that names that one also lowers the MTU. */
TEST(a_commits_own_drops_are_sampled_by_the_burst_that_it_brings)
{
    struct rig *rig = start(1, 1, 0);
    struct switch_params *params = recording(1, 10);

    rig_receive(rig, 0, FRAME(.to = 1, .length = MAX_MTU_BYTES));
    rig_receive(rig, 0, FRAME(.destination = "10.0.1.9", .length = 3000));
    CHECK_TEXT(drop_names(rig), "exceeds_l2_mtu");
    params->ports[1].mtu_bytes = 1500;
    params_add_neighbor(params, interface_of_port(1), "10.0.1.9", HOST_MAC(9));
    rig_commit(rig, params);
    CHECK_TEXT(drop_names(rig), "exceeds_l2_mtu exceeds_l2_mtu");
    rig_finish(rig);
}

TEST(each_worker_has_a_burst_and_their_counts_add_up)
{
    struct rig *rig = start(1, 4, 2);

    miss(rig, 0, 30, PS_PER_US);
    miss(rig, 1, 50, PS_PER_US);
    CHECK_EQUAL(rig->driver.dropped_count, 8);
    CHECK_EQUAL(rig_look(rig)->drops[DROP_IPV4_LPM_MISS], 80);
    CHECK_EQUAL(rig_look(rig)->unrecorded_drops[DROP_IPV4_LPM_MISS], 72);
    rig_finish(rig);
}

TEST(notices_are_sampled_for_every_driver)
{
    struct rig *rig = rig_start(recording(1, 3));

    for (unsigned flap = 0; flap <= 10; flap++) {
        rig_wait(rig, flap == 10 ? PS_PER_S : 0);
        rig_set_link(rig, 1, false);
        rig_set_link(rig, 1, true);
    }
    CHECK_EQUAL(notice_count(rig, NOTICE_LINK_LOST), 4);
    CHECK_EQUAL(noticed_of(rig, NOTICE_LINK_LOST, 3)->notice.skipped, 7);
    CHECK_EQUAL(rig_look(rig)->notices[NOTICE_LINK_LOST], 11);
    CHECK_EQUAL(rig_look(rig)->unrecorded_notices[NOTICE_LINK_LOST], 7);
    rig_finish(rig);
}
