/* Injected pause storms, and bit errors on Ethernet links. */
#include <math.h>

#include "test/pipeline/infiniband/links.h"

#define REFRESH_PS (PS_PER_BYTE_AT_100G * 64 * 32768)
#define LONGEST_PAUSE_PS (PS_PER_BYTE_AT_100G * 64 * 65535)
#define DATA FRAME(.to = 1, .dscp = LOSSLESS_DSCP)

TEST(an_injected_storm_holds_its_priorities_without_a_gap_and_its_last_pause_runs_out)
{
    for (unsigned variant = 0; variant < 4; variant++) {
        struct switch_params *params = params_lossless_router(2, ALPHA(0));
        bool whole_link = variant & 1;

        params_make_lossless(params, 4, ALPHA(0));
        params->ports[1].flow_control = whole_link ? FLOW_CONTROL_PAUSE : FLOW_CONTROL_PFC;

        struct rig *rig = rig_start_crew(params, true, (struct workers){.count = variant & 2});
        uint64_t end_ps = 59 * REFRESH_PS + LONGEST_PAUSE_PS;

        rig_set_pause_storm(rig, 1, 1 << LOSSLESS);
        rig_receive_train(rig, 0, DATA, 1);
        rig_receive(rig, 0, FRAME(.to = 1, .dscp = 32));
        rig_advance(rig, 10 * PS_PER_MS);
        CHECK_EQUAL(sent_count(rig, 1), !whole_link);
        driver_forget(&rig->driver);
        rig_set_pause_storm(rig, 1, 0);
        rig_drain(rig);
        CHECK_EQUAL(sent_on(rig, 1, 0)->time_ps, end_ps);

        const struct port_snapshot *port = rig_look_at_port(rig, 1);

        CHECK_EQUAL(whole_link ? port->counters.pause_received : port->counters.pfc_received, 60);
        CHECK_EQUAL(port->priorities[LOSSLESS].counters.xoff_received, 60);
        CHECK_EQUAL(port->priorities[LOSSLESS].counters.paused_ns, end_ps / PS_PER_NS);
        CHECK_EQUAL(port->counters.rx_packets, 0);
        rig_finish(rig);
    }
}

TEST(an_injected_storm_outlasts_a_commit_and_a_flap_and_is_unheard_on_a_dead_link)
{
    struct rig *rig = rig_start(params_lossless_router(2, ALPHA(0)));

    rig_set_pause_storm(rig, 1, 1 << LOSSLESS);
    rig_commit(rig, params_copy(rig->params));
    rig_wait(rig, REFRESH_PS);
    rig_set_link(rig, 1, false);
    rig_wait(rig, 10 * REFRESH_PS);
    CHECK_EQUAL(rig_look_at_port(rig, 1)->counters.pfc_received, 2);
    rig_set_link(rig, 1, true);
    rig_wait(rig, REFRESH_PS);
    rig_offer(rig, 0, DATA);
    CHECK_NOTHING_HAPPENED(rig);
    rig_finish(rig);
}

TEST(an_infiniband_port_has_no_pauses_to_storm_with)
{
    struct rig *rig = start_sound(params_infiniband(2));

    rig_set_pause_storm(rig, 1, 0xff);
    rig_offer(rig, 0, PACKET(.to = 1));
    CHECK_EQUAL(data_count(rig, 1), 1);
    finish_empty(rig);
}

/* Each count is held to four standard deviations of its binomial. */
static void check_errors(uint32_t frame_bytes, uint64_t one_in_bits, uint64_t own_one_in_bits)
{
    const unsigned frames = 20000;
    struct switch_params *params = params_router(2);

    params->ports[0].link.error_rate = own_one_in_bits ? ERROR_RATE_BITS / own_one_in_bits : 0;

    struct rig *rig = rig_start(params);
    uint64_t worst =
        own_one_in_bits && own_one_in_bits < one_in_bits ? own_one_in_bits : one_in_bits;
    double rate = 1.0 / (double)worst, bits = 8.0 * ((frame_bytes < 60 ? 60 : frame_bytes) + 4);
    double chance = 1 - pow(1 - rate, bits);
    struct frame_spec spec = {.to = 1, .destination_port = 9, .length = frame_bytes};

    rig_set_error_rate(rig, 0, ERROR_RATE_BITS / one_in_bits);
    rig_receive_train(rig, 0, frame_build(spec), frames);
    rig_drain(rig);

    struct port_counters counters = rig_look_at_port(rig, 0)->counters;

    CHECK_NEAR(counters.crc_errors, frames * chance, 4 * sqrt(frames * chance * (1 - chance)));
    CHECK_NEAR(counters.bit_errors, frames * bits * rate, 4 * sqrt(frames * bits * rate));
    CHECK_EQUAL(dropped_count(rig, DROP_FCS_ERROR), counters.crc_errors);
    CHECK_EQUAL(counters.rx_packets, frames);
    REQUIRE(CHECK_EQUAL(rig->driver.sent_count, frames - counters.crc_errors));
    spec.forwarded = true;

    struct frame intact = frame_build(spec);

    for (size_t i = 0; i < rig->driver.sent_count; i++)
        REQUIRE(memcmp(rig->driver.sent[i].bytes, intact.bytes, intact.length) == 0);
    rig_finish(rig);
}

TEST(bit_errors_follow_the_binomial_at_the_worse_of_the_ports_rate_and_the_injected_one)
{
    check_errors(42, 1000, 0);
    check_errors(64, 100000, 0);
    check_errors(1500, 10000, 0);
    check_errors(200, 10000, 100000);
    check_errors(200, 100000, 10000);
}

TEST(bit_errors_strike_one_direction_of_one_link_pauses_too_until_they_are_called_off)
{
    for (unsigned workers = 0; workers <= 2; workers += 2) {
        struct rig *rig = rig_start_crew(params_lossless_router(2, ALPHA(0)), true,
                                         (struct workers){.count = workers});
        struct frame pause = frame_pfc(1 << LOSSLESS, 0xffff);

        rig_set_error_rate(rig, 1, MAX_ERROR_RATE);
        rig_commit(rig, params_copy(rig->params));
        pause.length = 1500;
        memset(pause.bytes + 60, 0, 1440);
        rig_offer(rig, 1, pause);
        CHECK_ONLY_DROPPED(rig, "fcs_error");
        CHECK_EQUAL(port_taken(rig, 0, DATA), 1);
        rig_set_error_rate(rig, 1, 0);
        CHECK_EQUAL(port_taken(rig, 1, FRAME(.from = 1, .length = 1500)), 0);
        rig_finish(rig);
    }
}

TEST(bit_errors_can_be_injected_into_an_infiniband_link)
{
    struct rig *rig = start_sound(params_infiniband(2));

    rig_set_error_rate(rig, 0, MAX_ERROR_RATE);
    rig_offer(rig, 0, PACKET(.to = 1, .length = FULL_BYTES));
    CHECK_TEXT(drop_names(rig), "vcrc_error");
    CHECK_EQUAL(rig_look_at_port(rig, 0)->counters.crc_errors, 1);
    rig_set_error_rate(rig, 0, 0);
    rig_offer(rig, 0, PACKET(.to = 1, .length = FULL_BYTES));
    CHECK_EQUAL(data_count(rig, 1), 1);
    finish_empty(rig);
}
