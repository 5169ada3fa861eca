/* Changes to a switch that holds packets. */
#include "test/pipeline/infiniband/links.h"

enum {
    IN,
    OUT,
    OTHER,
    PORT_COUNT
};

static struct switch_params *plain(void)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    params_need_credit(params, OUT, BUFFER_BLOCKS);
    params_add_lid(params, GROUP_LID, PORT_BIT(OUT) | PORT_BIT(OTHER));
    return params;
}

/* Ten packets from lane 2 of IN wait for credit on lane 3 of OUT. One is a multicast. */
static struct rig *start_loaded(void)
{
    struct rig *rig = start_sound(plain());

    grant(rig, OUT, 3, 0);
    receive_many(rig, IN, PACKET(.to = OUT, .lane = 2, .level = 3), 9);
    rig_receive(rig, IN, PACKET(.dlid = GROUP_LID, .lane = 2, .level = 3));
    rig_wait(rig, SETTLE_PS);
    driver_forget(&rig->driver);
    return rig;
}

static void commit(struct rig *rig, struct switch_params *params)
{
    rig_commit(rig, params);
    rig_wait(rig, SETTLE_PS);
}

TEST(queues_credits_and_counters_follow_their_ports_names)
{
    struct rig *rig = start_loaded();
    struct switch_params *params = params_infiniband_for((uint16_t[]){OUT, 7, OTHER, IN}, 4);

    params_need_credit(params, 0, BUFFER_BLOCKS);
    commit(rig, params);
    CHECK_EQUAL(look_at_lane(rig, 0, 3)->queued_packets, 10);
    CHECK_EQUAL(look_at_lane(rig, 0, 3)->starved_ns, (2 * SETTLE_PS - HOP_PS) / PS_PER_NS);
    CHECK_EQUAL(look_at_link(rig, 3)->counters.rcv_packets, 10);
    CHECK_TEXT(fate_of(rig, 0, UPDATE(.lane = 3, .fccl = 10)), "0 0 0 0 0 0 0 0 0 0");
    CHECK_EQUAL(last_update(rig, 3, 2).fccl, BUFFER_BLOCKS + 10);
    CHECK_TEXT(fate_of(rig, 1, PACKET(.to = IN)), "3");
    finish_empty(rig);
}

static void check_queue_is_dropped(struct switch_params *params, enum drop_reason reason)
{
    struct rig *rig = start_loaded();

    commit(rig, params);
    CHECK_EQUAL(dropped_count(rig, reason), 10);
    CHECK_EQUAL(last_update(rig, IN, 2).fccl, BUFFER_BLOCKS + 10);
    finish_empty(rig);
}

TEST(packets_for_a_port_or_lane_that_goes_are_dropped_and_their_credit_returned)
{
    struct switch_params *params = plain();

    params->ports[OUT].enabled = false;
    check_queue_is_dropped(params, DROP_PORT_DOWN);
    check_queue_is_dropped(params_infiniband_for((uint16_t[]){IN, OTHER}, 2), DROP_PORT_DOWN);

    params = plain();
    params->ports[OUT].link.state = LINK_ARMED;
    check_queue_is_dropped(params, DROP_PORT_NOT_ACTIVE);

    params = plain();
    params_set_lanes(params, OUT, 2, BUFFER_BLOCKS);
    check_queue_is_dropped(params, DROP_SL_UNMAPPED);
}

TEST(packets_from_a_port_or_lane_that_goes_still_leave)
{
    for (int port_goes = 0; port_goes <= 1; port_goes++) {
        struct rig *rig = start_loaded();
        struct switch_params *params =
            params_infiniband_for((uint16_t[]){port_goes ? 7 : IN, OUT}, 2);

        params_set_lanes(params, IN, port_goes ? LANES : 2, BUFFER_BLOCKS);
        params_need_credit(params, OUT, BUFFER_BLOCKS);
        commit(rig, params);
        rig_offer(rig, OUT, UPDATE(.lane = 3, .fccl = 10));
        CHECK_EQUAL(data_count(rig, OUT), 10);
        commit(rig, plain());
        CHECK_EQUAL(look_at_lane(rig, IN, 2)->granted_blocks, BUFFER_BLOCKS);
        finish_empty(rig);
    }
}

TEST(a_port_may_go_while_its_packet_is_on_another_ports_wire)
{
    for (uint16_t kept = IN; kept <= (uint16_t)OUT; kept++) {
        struct rig *rig = start_sound(plain());

        rig_receive(rig, IN, PACKET(.dlid = GROUP_LID, .length = FULL_BYTES));
        rig_wait(rig, HOP_PS + WIRE_PS(100));
        commit(rig, params_infiniband_for(&kept, 1));
        finish_empty(rig);
    }
}

TEST(a_buffer_that_grows_is_offered_at_once)
{
    struct rig *rig = start_loaded();
    struct switch_params *params = plain();

    params->ports[IN].link.lanes[2].buffer_bytes += 64 * 500;
    commit(rig, params);
    CHECK_EQUAL(last_update(rig, IN, 2).fccl, BUFFER_BLOCKS + 500);
    rig_finish(rig);
}

TEST(a_buffer_that_shrinks_keeps_its_promise_and_then_its_new_size)
{
    struct rig *rig = start_loaded();
    struct switch_params *params = plain();
    struct frame packet = PACKET(.to = OUT, .lane = 2, .level = 3);

    params->ports[IN].link.lanes[2].buffer_bytes = 64 * 100;
    commit(rig, params);
    receive_many(rig, IN, packet, BUFFER_BLOCKS - 10);
    CHECK_TEXT(drop_names(rig), "");
    CHECK_TEXT(fate_of(rig, IN, packet), "credit_overrun");
    grant(rig, OUT, 3, BUFFER_BLOCKS);
    rig_wait(rig, SETTLE_PS);
    CHECK_EQUAL(look_at_lane(rig, IN, 2)->granted_blocks, 100);
    finish_empty(rig);
}

TEST(a_lifetime_that_is_set_ends_a_wait_and_one_that_is_removed_does_not)
{
    struct rig *rig = start_loaded();
    struct switch_params *params = plain();

    params->ports[OUT].link.head_lifetime_ps = 3 * SETTLE_PS;
    commit(rig, params);
    commit(rig, plain());
    rig_wait(rig, 10 * SETTLE_PS);
    CHECK_TEXT(drop_names(rig), "");
    params = plain();
    params->global.infiniband.lifetime_ps = SETTLE_PS;
    commit(rig, params);
    CHECK_EQUAL(dropped_count(rig, DROP_SWITCH_LIFETIME), 10);
    finish_empty(rig);
}

TEST(flow_control_may_be_turned_off_and_on_again)
{
    struct rig *rig = start_loaded();

    commit(rig, params_infiniband(PORT_COUNT));
    CHECK_EQUAL(data_count(rig, OUT), 10);
    commit(rig, plain());
    CHECK_EQUAL(last_update(rig, OUT, 3).operand, INIT);
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT)), "port_not_active");
    rig_offer(rig, OUT, UPDATE(.operand = INIT));
    grant(rig, OUT, 0, 1);
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT)), "1");
    finish_empty(rig);
}

TEST(a_new_speed_keeps_the_ticks_waited_at_the_old)
{
    struct rig *rig = start_loaded();
    struct switch_params *params = plain();

    params->ports[OUT].speed_bps = 8 * GBPS;
    commit(rig, params);
    CHECK_NEAR(look_at_link(rig, OUT)->counters.xmit_wait_ticks,
               (SETTLE_PS - HOP_PS) / 320.0 + SETTLE_PS / 4000.0, 10);
    rig_finish(rig);
}

static uint64_t digest_of_busy_port(bool commits)
{
    struct switch_params *params = plain();
    struct link_params *link = &params->ports[OUT].link;
    uint64_t digest = 0;

    link->high = (struct arbitration_params){1, {{0, 10}}};
    link->low = (struct arbitration_params){2, {{1, 30}, {2, 7}}};
    link->high_limit = 1;
    params->global.infiniband.fecn_threshold = 15;
    params->global.infiniband.fecn_gap_packets = 1;
    params->ports[IN].link.error_rate = ERROR_RATE_BITS / 10000;

    struct rig *rig = start_sound(params);

    for (unsigned i = 0; i < 600; i++) {
        rig_receive(rig, IN, PACKET(.to = OUT, ON_LANE(i % 3), .length = 254));
        rig_wait(rig, WIRE_PS(100));
        if (commits)
            rig_commit(rig, params_copy(rig->params));
    }
    rig_drain(rig);
    for (const struct sent_frame *sent = rig->driver.sent;
         sent < rig->driver.sent + rig->driver.sent_count; sent++)
        if (!is_update(sent))
            digest = digest_bytes(digest + sent->time_ps, sent->bytes, sent->length);
    finish_empty(rig);
    return digest;
}

TEST(committing_the_same_params_again_changes_no_packet_of_data)
{
    CHECK_EQUAL(digest_of_busy_port(true), digest_of_busy_port(false));
}

TEST(the_mode_cannot_change)
{
    struct rig *rig = start_loaded();
    struct error error = {0};
    struct plan *ethernet = plan_build(params_bridge(PORT_COUNT), &error);

    REQUIRE(ethernet);
    CHECK(!pipeline_commit(rig->pipeline, ethernet, &error));
    CHECK_CONTAINS(error.message, "mode");
    plan_free(ethernet);
    grant(rig, OUT, 3, 10);
    finish_empty(rig);
}

static void check_refused(struct switch_params *params, const char *words)
{
    struct error error = {0};
    struct plan *plan = plan_build(params, &error);

    if (CHECK(!plan))
        CHECK_CONTAINS(error.message, words);
    plan_free(plan);
}

#define CHECK_REFUSED(change, words)            \
    do {                                        \
        struct switch_params *params = plain(); \
                                                \
        params->change;                         \
        check_refused(params, words);           \
    } while (0)

TEST(params_that_the_switch_could_not_run_are_refused)
{
    CHECK_REFUSED(ports[OUT].link.lanes[3].buffer_bytes = 64 * 65, "port 1");
    CHECK_REFUSED(ports[OUT].link.lanes[3].buffer_bytes += 1, "port 1");
    CHECK_REFUSED(ports[OUT].link.lanes[3].buffer_bytes = MAX_LANE_BUFFER_BYTES + 64, "port 1");
    CHECK_REFUSED(ports[OUT].link.lane_count = 0, "port 1");
    CHECK_REFUSED(ports[OUT].link.lane_count = 16, "port 1");
    CHECK_REFUSED(ports[OUT].link.state = LINK_DOWN, "port 1");
    CHECK_REFUSED(ports[OUT].link.state = LINK_ACTIVE + 1, "port 1");
    CHECK_REFUSED(ports[OUT].link.lane_of_level[5] = 16, "port 1");
    CHECK_REFUSED(ports[OUT].link.high.count = 65, "port 1");
    CHECK_REFUSED(ports[OUT].link.low = ((struct arbitration_params){1, {{15, 1}}}), "port 1");
    CHECK_REFUSED(ports[OUT].link.pkey_count = MAX_PORT_PKEYS + 1, "port 1");
    CHECK_REFUSED(ports[OUT].link.error_rate = MAX_ERROR_RATE + 1, "port 1");
    CHECK_REFUSED(ports[OUT].link.head_lifetime_ps = MAX_DURATION_PS + 1, "port 1");
    CHECK_REFUSED(ports[OUT].mtu_bytes = 8192, "port 1");
    CHECK_REFUSED(global.infiniband.fecn_threshold = 16, "fecn_threshold");
    CHECK_REFUSED(global.cell_bytes = 128, "cell_bytes");
    CHECK_REFUSED(set_members[0] = PORT_COUNT, "");
    CHECK_REFUSED(set_members[4] = OUT, "");
    CHECK_REFUSED(port_sets[3].member_count = 3, "");
    CHECK_REFUSED(port_sets[0].member_count = 0, "");
    CHECK_REFUSED(lids[0].port_set = 4, "");
    CHECK_REFUSED(lids[0].first_lid = 0, "");
    CHECK_REFUSED(lids[0].last_lid = LID_OF(1), "");
    CHECK_REFUSED(lids[2].last_lid = 0xc000, "");
    CHECK_REFUSED(lids[3].last_lid = 0xffff, "");
}
