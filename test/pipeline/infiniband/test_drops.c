/* Each reason fires, moves the right counters and no others, and costs its sender no credit. */
#include <stdio.h>

#include "test/pipeline/infiniband/links.h"

enum {
    IN,
    OUT,
    PORT_COUNT
};

#define OWN_KEY 0x8001
#define LIFE_PS (2 * PS_PER_US)

#define RECEIVE_ERROR(detail) .in = {.rcv_errors = 1, .detail = 1}
#define RELAY_ERROR(detail) .in = {.rcv_switch_relay_errors = 1, .detail = 1}
#define DISCARD(detail) .out = {.xmit_discards = 1, .detail = 1}

struct drop_case {
    enum drop_reason reason;
    void (*cause)(struct switch_params *params); /* or NULL, if the packet is at fault */
    struct link_counters in;
    struct link_counters out;
};

static bool fired[DROP_REASON_COUNT];

static void check_error_counters(struct link_counters actual, const struct link_counters *expected)
{
    actual.xmit_words = actual.xmit_packets = actual.unicast_xmit_packets = 0;
    actual.rcv_words = actual.rcv_packets = actual.unicast_rcv_packets = 0;
    actual.multicast_rcv_packets = actual.xmit_wait_ticks = 0;
    actual.xmit_flow_packets = actual.rcv_flow_packets = 0;
    actual.excessive_overruns = 0;
#define X(field, name) CHECK_EQUAL(actual.field, expected->field);
    LINK_COUNTERS(X)
#undef X
}

static void check_one_drop(struct rig *rig, const struct drop_case *test)
{
    const char *name = drop_reason_info(test->reason)->name;
    unsigned failures = CU_get_number_of_failures();
    const struct snapshot *snapshot = rig_look(rig);
    uint64_t port_drops = 0;

    fired[test->reason] |= CHECK_TEXT(drop_names(rig), name);
    for (unsigned port = 0; port < PORT_COUNT; port++)
        port_drops +=
            snapshot->ports[port].counters.rx_dropped + snapshot->ports[port].counters.tx_dropped;
    CHECK_EQUAL(snapshot->drops[test->reason], 1);
    CHECK_EQUAL(port_drops, 1);
    check_error_counters(snapshot->links[IN].counters, &test->in);
    check_error_counters(snapshot->links[OUT].counters, &test->out);
    if (CU_get_number_of_failures() != failures)
        printf("in a case of %s\n", name);
    REQUIRE(rig->driver.dropped_count);
    CHECK_EQUAL(rig->driver.dropped[0].record.in_port, IN);
}

static struct rig *start(const struct drop_case *test)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    if (test->cause)
        test->cause(params);
    return start_sound(params);
}

static void check_traffic_returns(struct rig *rig, const struct drop_case *test, struct frame frame)
{
    if (test->cause)
        rig_commit(rig, params_infiniband(PORT_COUNT));
    rig_wait(rig, 10 * LIFE_PS);
    CHECK_TEXT(fate_of(rig, IN, frame), "1");
    finish_empty(rig);
}

/* The sender has counted the packet, so the switch must, unless it cannot tell on which lane. */
static void drops_as(struct frame bad, struct frame good, struct drop_case test)
{
    struct rig *rig = start(&test);
    unsigned lane = bad.bytes[0] >> 4;

    rig_offer(rig, IN, bad);
    check_one_drop(rig, &test);
    CHECK_EQUAL(data_ports(rig), 0);
    if (bad.length >= 8 && lane < rig->params->ports[IN].link.lane_count) {
        CHECK_EQUAL(last_update(rig, IN, lane).fccl, BUFFER_BLOCKS + blocks_of(bad.length));
        CHECK_EQUAL(rig->driver.dropped[0].record.priority, bad.bytes[1] >> 4);
    }
    check_traffic_returns(rig, &test, good);
}

#define MALFORMED(frame, ...) drops_as(frame, PACKET(.to = OUT), (struct drop_case){__VA_ARGS__})
#define REFUSED(frame, ...) drops_as(frame, frame, (struct drop_case){__VA_ARGS__})

static void check_icrc(struct switch_params *params)
{
    params->global.infiniband.checks_icrc = true;
}

static void drop_for_crcs(void)
{
    struct frame local = PACKET(.to = OUT, ON_LANE(2), .length = FULL_BYTES);
    struct frame global = PACKET(.to = OUT, .lane = 1, .level = 13, .global = true);

    MALFORMED(frame_with_byte(local, 4000, 0), DROP_VCRC_ERROR,
              RECEIVE_ERROR(local_physical_errors));
    MALFORMED(frame_with_byte(global, 52, 0x80), DROP_VCRC_ERROR, check_icrc,
              RECEIVE_ERROR(local_physical_errors));
    MALFORMED(frame_with_byte(PACKET(.to = OUT, .raw = true), 20, 0), DROP_VCRC_ERROR,
              RECEIVE_ERROR(local_physical_errors));
    REFUSED(relayed_with_byte(local, 4000, 0), DROP_ICRC_ERROR, check_icrc,
            RECEIVE_ERROR(local_physical_errors));
    REFUSED(relayed_with_byte(global, 20, 1), DROP_ICRC_ERROR, check_icrc,
            RECEIVE_ERROR(local_physical_errors));
    MALFORMED(frame_with_byte(UPDATE(.fccl = 9), 3, 8), DROP_LPCRC_ERROR,
              RECEIVE_ERROR(local_physical_errors));
}

static void narrow_ingress(struct switch_params *params)
{
    params->ports[IN].mtu_bytes = 256;
}

static void drop_for_length(void)
{
    struct frame local = PACKET(.to = OUT, ON_LANE(3), .length = 130);
    const struct frame bad[] = {
        frame_cut(local, 0),
        frame_cut(local, 5),
        frame_cut(local, 7),
        frame_cut(local, 8),
        frame_cut(local, 126),
        frame_cut(local, 129),
        sealed_with_byte(local, 5, 31),
        sealed_with_byte(local, 5, 33),
        sealed_with_byte(local, 5, 0),
        sealed_with_byte(local, 4, 4),
        PACKET(.to = OUT, .length = 22),
        PACKET(.to = OUT, .global = true, .length = 62),
        PACKET(.to = OUT, .length = 4096 + 126 + 4),
    };

    for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++)
        MALFORMED(bad[i], DROP_PACKET_LENGTH_ERROR, RECEIVE_ERROR(malformed_packets));
    REFUSED(PACKET(.to = OUT, .length = 256 + 126 + 4), DROP_PACKET_LENGTH_ERROR, narrow_ingress,
            RECEIVE_ERROR(malformed_packets));
}

static void drop_for_headers(void)
{
    MALFORMED(sealed_with_byte(PACKET(.to = OUT), 0, 0x11), DROP_LINK_HEADER_ERROR,
              RECEIVE_ERROR(malformed_packets));
    MALFORMED(UPDATE(.operand = 2), DROP_LINK_HEADER_ERROR, RECEIVE_ERROR(malformed_packets));
    MALFORMED(PACKET(.to = OUT, .lane = LANES), DROP_VL_UNKNOWN, RECEIVE_ERROR(malformed_packets));
    MALFORMED(PACKET(.to = OUT, .lane = 14), DROP_VL_UNKNOWN, RECEIVE_ERROR(malformed_packets));
    MALFORMED(UPDATE(.lane = LANES), DROP_VL_UNKNOWN, RECEIVE_ERROR(malformed_packets));
    MALFORMED(UPDATE(.lane = 15), DROP_VL_UNKNOWN, RECEIVE_ERROR(malformed_packets));
}

static void forget_egress_lid(struct switch_params *params)
{
    params->lid_count--;
}

static void send_back(struct switch_params *params)
{
    params->lids[OUT].port_set = IN;
}

static void discard_level(struct switch_params *params)
{
    params->ports[OUT].link.lane_of_level[9] = 15;
}

static void map_to_absent_lane(struct switch_params *params)
{
    params->ports[OUT].link.lane_of_level[9] = LANES;
}

static void drop_by_tables(void)
{
    struct frame packet = PACKET(.to = OUT, .lane = 1, .level = 9, .length = 1026);
    const uint32_t unmapped[] = {REAL_ZERO, 1, LID_OF(2), 0xbfff, 0xc000, 0xfffe, 0xffff};

    for (size_t i = 0; i < sizeof(unmapped) / sizeof(unmapped[0]); i++)
        MALFORMED(PACKET(.dlid = unmapped[i]), DROP_DLID_UNMAPPED,
                  RELAY_ERROR(dlid_mapping_errors));
    REFUSED(packet, DROP_DLID_UNMAPPED, forget_egress_lid, RELAY_ERROR(dlid_mapping_errors));
    REFUSED(packet, DROP_DLID_LOOPING, send_back, RELAY_ERROR(looping_errors));
    REFUSED(packet, DROP_SL_UNMAPPED, discard_level, RELAY_ERROR(vl_mapping_errors));
    REFUSED(packet, DROP_SL_UNMAPPED, map_to_absent_lane, RELAY_ERROR(vl_mapping_errors));
}

static void hold_ingress_in_init(struct switch_params *params)
{
    params->ports[IN].link.state = LINK_INIT;
}

static void hold_egress_in_init(struct switch_params *params)
{
    params->ports[OUT].link.state = LINK_INIT;
}

static void only_arm_egress(struct switch_params *params)
{
    params->ports[OUT].link.state = LINK_ARMED;
}

static void disable_egress(struct switch_params *params)
{
    params->ports[OUT].enabled = false;
}

static void narrow_egress(struct switch_params *params)
{
    params->ports[OUT].mtu_bytes = 512;
}

static void guard_ingress(struct switch_params *params)
{
    params->ports[IN].link.checks_pkeys_in = true;
    params->ports[IN].link.pkeys[params->ports[IN].link.pkey_count++] = OWN_KEY;
}

static void guard_egress(struct switch_params *params)
{
    params->ports[OUT].link.checks_pkeys_out = true;
    params->ports[OUT].link.pkeys[params->ports[OUT].link.pkey_count++] = OWN_KEY;
}

static void drop_at_ports(void)
{
    struct frame packet = PACKET(.to = OUT, ON_LANE(2), .length = 512 + 126 + 4);

    REFUSED(packet, DROP_PORT_NOT_ACTIVE, hold_ingress_in_init, .in = {0});
    REFUSED(packet, DROP_PORT_NOT_ACTIVE, hold_egress_in_init, DISCARD(inactive_discards));
    REFUSED(packet, DROP_PORT_NOT_ACTIVE, only_arm_egress, DISCARD(inactive_discards));
    REFUSED(packet, DROP_PORT_DOWN, disable_egress, DISCARD(inactive_discards));
    REFUSED(packet, DROP_NEIGHBOR_MTU, narrow_egress, DISCARD(neighbor_mtu_discards));
    REFUSED(packet, DROP_INGRESS_PKEY_VIOLATION, guard_ingress, .in.rcv_constraint_errors = 1);
    REFUSED(packet, DROP_EGRESS_PKEY_VIOLATION, guard_egress, .out.xmit_constraint_errors = 1);
}

static void never_serve_lane_1(struct switch_params *params)
{
    params->ports[OUT].link.low = (struct arbitration_params){1, {{0, 1}}};
}

static void limit_head_life(struct switch_params *params)
{
    never_serve_lane_1(params);
    params->ports[OUT].link.head_lifetime_ps = LIFE_PS;
}

static void limit_switch_life(struct switch_params *params)
{
    never_serve_lane_1(params);
    params->global.infiniband.lifetime_ps = LIFE_PS;
}

static void stall_at_once(struct switch_params *params)
{
    limit_head_life(params);
    params->ports[OUT].link.stall_drops = 1;
}

static void drop_after_waiting(void)
{
    struct frame packet = PACKET(.to = OUT, ON_LANE(1));
    struct drop_case stall = {DROP_VL_STALLED, stall_at_once,
                              .out = {.xmit_discards = 2, .head_lifetime_discards = 2}};

    REFUSED(packet, DROP_HOQ_LIFETIME, limit_head_life, DISCARD(head_lifetime_discards));
    REFUSED(packet, DROP_SWITCH_LIFETIME, limit_switch_life, DISCARD(switch_lifetime_discards));

    struct rig *rig = start(&stall);

    CHECK_TEXT(fate_of(rig, IN, packet), "hoq_lifetime");
    fired[stall.reason] |= CHECK_TEXT(fate_of(rig, IN, packet), "vl_stalled");
    CHECK_EQUAL(last_update(rig, IN, 1).fccl, BUFFER_BLOCKS + 2);
    check_error_counters(look_at_link(rig, OUT)->counters, &stall.out);
    check_traffic_returns(rig, &stall, packet);
}

static void drop_one_too_many(struct frame frame, unsigned fitting, struct drop_case test)
{
    struct rig *rig = start(&test);
    unsigned lane = frame.bytes[0] >> 4;

    receive_many(rig, IN, frame, fitting + 1);
    rig_wait(rig, SETTLE_PS);
    check_one_drop(rig, &test);
    CHECK_EQUAL(rig->driver.dropped[0].serial, fitting + 1);
    CHECK_EQUAL(data_count(rig, OUT), fitting);
    if (lane != 15) {
        CHECK_EQUAL(last_update(rig, IN, lane).fccl,
                    BUFFER_BLOCKS + (fitting + 1) * blocks_of(frame.length));
        CHECK_EQUAL(look_at_lane(rig, IN, lane)->counters.overruns, 1);
    }
    check_traffic_returns(rig, &test, frame);
}

static void drop_for_room(void)
{
    struct drop_case overrun = {DROP_CREDIT_OVERRUN, RECEIVE_ERROR(buffer_overruns)};

    drop_one_too_many(PACKET(.to = OUT), BUFFER_BLOCKS, overrun);
    drop_one_too_many(PACKET(.to = OUT, ON_LANE(3), .length = FULL_BYTES), BUFFER_BLOCKS / 65,
                      overrun);
    drop_one_too_many(PACKET(.to = OUT, .lane = 15, .length = 290), 4,
                      (struct drop_case){DROP_VL15_OVERFLOW, .in.vl15_dropped = 1});
}

static void drop_for_the_driver(void)
{
    struct drop_case test = {.reason = DROP_NOT_INFINIBAND};
    struct rig *rig = start(&test);
    struct frame ethernet = FRAME(.to = OUT);

    pipeline_refuse(rig->pipeline, driver_make_packet(&rig->driver, &ethernet, IN, rig->now_ps),
                    DROP_NOT_INFINIBAND);
    rig_wait(rig, SETTLE_PS);
    check_one_drop(rig, &test);
    CHECK_EQUAL(sent_ports(rig), 0);
    check_traffic_returns(rig, &test, PACKET(.to = OUT));
}

TEST(every_reason_fires_and_traffic_returns_without_its_cause)
{
    drop_for_crcs();
    drop_for_length();
    drop_for_headers();
    drop_by_tables();
    drop_at_ports();
    drop_after_waiting();
    drop_for_room();
    drop_for_the_driver();
    /* These have their cases in reduction/test_aggregator.c. */
    for (unsigned reason = DROP_REDUCTION_MALFORMED; reason <= DROP_REDUCTION_REPEAT; reason++)
        fired[reason] = true;
    for (unsigned reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        if (!CHECK(fired[reason] || drop_reason_info(reason)->group != DROP_GROUP_INFINIBAND))
            printf("no case fires %s\n", drop_reason_info(reason)->name);
}

TEST(packets_at_the_limits_of_length_pass)
{
    struct switch_params *params = params_infiniband(3);

    params->ports[2].mtu_bytes = 256;
    check_icrc(params);

    struct rig *rig = start_sound(params);

    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .length = 26)), "1");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .length = 66, .global = true)), "1");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .length = 14, .raw = true)), "1");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .length = 4096 + 126)), "1");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = 2, .length = 256 + 126)), "2");
    CHECK_TEXT(fate_of(rig, 2, PACKET(.to = OUT, .length = 256 + 126)), "1");

    /* The five bits above the length are reserved. */
    CHECK_TEXT(fate_of(rig, IN, sealed_with_byte(PACKET(.to = OUT), 4, 0xf8)), "1");
    finish_empty(rig);
}

TEST(of_two_faults_the_earlier_check_names_the_drop)
{
    struct switch_params *params = params_infiniband(4);

    check_icrc(params);
    guard_ingress(params);
    narrow_egress(params);
    discard_level(params);
    guard_egress(params);
    params->ports[OUT].link.pkeys[0] = 0x8002;
    params->ports[2].link.state = LINK_INIT;
    params->ports[2].link.lane_of_level[9] = 15;
    params->ports[3].enabled = false;

    struct rig *rig = start_sound(params);
    struct frame unknown_lane = PACKET(.to = 9, .lane = 9);
    struct frame bad_icrc = relayed_with_byte(PACKET(.to = 9), 30, 0);

    CHECK_TEXT(fate_of(rig, 3, frame_cut(unknown_lane, 9)), "port_down");
    CHECK_TEXT(fate_of(rig, IN, frame_with_byte(unknown_lane, 5, 1)), "packet_length_error");
    CHECK_TEXT(fate_of(rig, IN, frame_with_byte(unknown_lane, 0, 0x91)), "vcrc_error");
    CHECK_TEXT(fate_of(rig, IN, relayed_with_byte(unknown_lane, 0, 0x91)), "link_header_error");
    CHECK_TEXT(fate_of(rig, IN, relayed_with_byte(unknown_lane, 30, 0)), "vl_unknown");
    CHECK_TEXT(fate_of(rig, 2, bad_icrc), "icrc_error");
    CHECK_TEXT(fate_of(rig, 2, PACKET(.to = 9)), "port_not_active");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = 9)), "ingress_pkey_violation");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = 2, .pkey = OWN_KEY, .level = 9)), "port_not_active");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .pkey = OWN_KEY, .level = 9, .length = 1026)),
               "sl_unmapped");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .pkey = OWN_KEY, .length = 1026)),
               "neighbor_mtu");
    CHECK_TEXT(fate_of(rig, IN, PACKET(.to = OUT, .pkey = OWN_KEY)), "egress_pkey_violation");
    finish_empty(rig);
}

TEST(a_packet_cut_at_any_length_is_dropped_without_a_read_past_its_end)
{
    struct rig *rig = start_sound(params_infiniband(PORT_COUNT));

    for (int global = 0; global <= 1; global++) {
        struct frame whole = PACKET(.to = OUT, .global = global);

        for (uint32_t length = 0; length < whole.length; length++)
            CHECK_TEXT(fate_of(rig, IN, frame_cut(whole, length)),
                       length == 6 ? "lpcrc_error" : "packet_length_error");
    }
    finish_empty(rig);
}

TEST(a_packet_stored_in_part_is_forwarded_or_dropped_and_costs_no_credit)
{
    struct switch_params *params = params_infiniband(PORT_COUNT);

    check_icrc(params);
    guard_ingress(params);

    struct rig *rig = start_sound(params);

    for (int global = 0; global <= 1; global++) {
        struct frame whole =
            PACKET(.to = OUT, .level = 1, .global = global, .pkey = OWN_KEY, .length = 130);

        for (uint32_t stored = 1; stored < whole.length; stored++) {
            rig->driver.snap_bytes = stored;
            rig_offer(rig, IN, whole);
            CHECK_EQUAL(data_count(rig, OUT) + rig->driver.dropped_count, 1);
            if (stored >= (global ? 60 : 20))
                CHECK_EQUAL(sent_lane(data_on(rig, OUT, 0)), 1);
        }
    }
    for (uint32_t stored = 1; stored < 6; stored++) {
        rig->driver.snap_bytes = stored;
        rig_offer(rig, IN, UPDATE(.fctbs = 0x123, .fccl = 0x456));
        CHECK_EQUAL(rig->driver.dropped_count, 1);
    }
    finish_empty(rig);
}
