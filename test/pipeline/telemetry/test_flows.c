#include "test/pipeline/infiniband/links.h"
#include "test/pipeline/rig/seeds.h"

#define FAR "10.9.0.1"

static struct switch_params *with_flows(struct switch_params *params, uint32_t entries)
{
    params->global.telemetry.flow_entries = entries;
    params->global.telemetry.flow_idle_ps = 10 * PS_PER_S;
    return params;
}

static struct flow_record only_flow(struct rig *rig)
{
    REQUIRE(CHECK_EQUAL(rig_look(rig)->flow_count, 1));
    return rig->snapshot->flows[0];
}

static void check_key(struct rig *rig, struct frame frame, struct flow_key key, const char *source,
                      const char *destination)
{
    struct frame addresses[] = {frame_from_hex(source), frame_from_hex(destination)};

    memcpy(key.source, addresses[0].bytes, addresses[0].length);
    memcpy(key.destination, addresses[1].bytes, addresses[1].length);
    rig_clear_telemetry(rig);
    rig_offer(rig, 0, frame);

    struct flow_record flow = only_flow(rig);

    CHECK(memcmp(&flow.key, &key, sizeof(key)) == 0);
}

TEST(a_flow_is_named_by_the_headers_that_its_packets_have)
{
    struct rig *rig = rig_start(with_flows(params_router(2), 10));

    check_key(rig, FRAME(.to = 1, .source_port = 7, .queue_pair = 0xabcdef),
              (struct flow_key){FLOW_IPV4, true, 17, 0xabcdef, 7, .destination_port = 4791},
              "0a000002", "0a000102");
    check_key(rig,
              FRAME(.to = 1, .ipv6 = true, .protocol = 6, .source_port = 7, .destination_port = 80),
              (struct flow_key){FLOW_IPV6, false, 6, 0, 7, .destination_port = 80},
              "fd000000000000000000000000000002", "fd000001000000000000000000000002");
    check_key(rig, FRAME(.to = 1, .fragment_offset_bytes = 8, .length = 100),
              (struct flow_key){FLOW_IPV4, .protocol = 17}, "0a000002", "0a000102");
    check_key(rig, FRAME(.ethertype = 0x88b5), (struct flow_key){FLOW_ETHERNET, .protocol = 0x88b5},
              "020000010000", "020000000001");
    rig_finish(rig);

    rig = start_sound(with_flows(params_infiniband(2), 10));
    for (int global = 0; global <= 1; global++)
        check_key(rig, PACKET(.to = 1, .queue_pair = 0xabcdef, .fecn = true, .global = global),
                  (struct flow_key){FLOW_INFINIBAND, true, 0, 0xabcdef, LID_OF(0),
                                    .destination_port = LID_OF(1)},
                  "", "");
    finish_empty(rig);
}

TEST(a_record_adds_up_what_was_sent_marked_and_dropped_by_any_worker)
{
    for (unsigned workers = 0; workers <= 2; workers += 2) {
        struct switch_params *params = with_flows(params_router(2), 10);
        uint64_t each_ps = (CELL + 24) * PS_PER_BYTE_AT_100G;

        params->ports[1].queues[2].quota = LIMIT_CELLS(10);
        params->ports[1].queues[2].ecn = (struct ramp_params){3 * CELL, 3 * CELL, 0, true};

        struct rig *rig = rig_start_crew(params, true, (struct workers){.count = workers});

        rig_wait(rig, PS_PER_MS);
        receive_many(rig, 0, FRAME(.to = 1, .dscp = 16, .ecn = ECT_0, .length = CELL), 14);
        rig_drain(rig);

        struct flow_record flow = only_flow(rig);
        unsigned marks = 0;

        for (unsigned i = 0; i < 10; i++)
            marks += sent_ecn(sent_on(rig, 1, i)) == ECN_CE;
        CHECK(flow.sent_packets == 10 && flow.sent_bytes == 10 * CELL);
        CHECK(flow.dropped_packets == 4 && flow.last_reason == DROP_TAIL_DROP);
        CHECK(marks > 0 && marks < 10 && flow.marked_packets == marks);
        CHECK(flow.in_port == 0 && flow.priority == 2 && flow.reordered_packets == 0);
        CHECK(flow.path_count == 1 && flow.path_ports[0] == 1 && flow.path_packets[0] == 10);
        CHECK_EQUAL(flow.latency_max_ps, LATENCY_PS + 9 * each_ps);
        CHECK_NEAR(flow.latency_sum_ns, (double)(10 * LATENCY_PS + 45 * each_ps) / PS_PER_NS, 5);
        CHECK_EQUAL(flow.first_ns, 1000000);
        CHECK_EQUAL(flow.last_ns, (PS_PER_MS + flow.latency_max_ps) / PS_PER_NS);
        rig_finish(rig);
    }
}

static struct switch_params *sprayer(unsigned paths)
{
    struct switch_params *params = with_flows(params_router(1 + paths), 10);

    params_add_route(params, "10.9.0.0/16", BALANCE_ROUND_ROBIN, ELIGIBLE_ALL);
    for (unsigned port = 1; port <= paths; port++)
        params_add_path_to_host(params, (uint16_t)port, 1);
    return params;
}

/* Those that left strictly after a later one, and those that left at the same moment as one. */
static void count_overtaken(const struct rig *rig, unsigned *surely, unsigned *perhaps)
{
    const struct sent_frame *all = rig->driver.sent, *end = all + rig->driver.sent_count;

    for (const struct sent_frame *sent = all; sent < end; sent++) {
        bool after = false, with = false;

        for (const struct sent_frame *other = all; other < end; other++) {
            after |= other->serial > sent->serial && other->time_ps < sent->time_ps;
            with |= other->serial > sent->serial && other->time_ps == sent->time_ps;
        }
        *surely += after;
        *perhaps += with && !after;
    }
}

static void counts_reordering(struct random *random)
{
    bool infiniband = one_in(random, 3), in_bursts = one_in(random, 2);
    struct switch_params *params = infiniband ? with_flows(params_infiniband(4), 10) : sprayer(3);
    unsigned surely = 0, perhaps = 0;

    if (infiniband)
        params_add_lid(params, 0x99, 14);
    for (unsigned port = 1; port <= 3; port++)
        params->ports[port].speed_bps = GBPS * (7 + 19 * port);

    struct rig *rig = start_sound(params);

    for (uint32_t i = 0; i < 600; i++) {
        uint32_t length = 62 + 4 * random_below(random, 300), psn = (0xffff00 + i) & 0xffffff;

        rig_receive(rig, 0,
                    infiniband ? PACKET(.dlid = 0x99, .sequence = psn, .length = length)
                               : FRAME(.destination = FAR, .psn = psn, .length = length));
        if (!in_bursts || i % BURST_PACKETS == 0)
            rig_wait(rig, WIRE_PS(length + 24) * (in_bursts ? BURST_PACKETS : 1) + 1000);
        if (in_bursts && i % BURST_PACKETS == 0)
            rig_wait(rig, PS_PER_US);
    }
    rig_drain(rig);
    for (size_t i = 0; i < rig->driver.sent_count; i++)
        if (!rig->driver.sent[i].serial)
            rig->driver.sent[i].time_ps = 0;
    count_overtaken(rig, &surely, &perhaps);

    struct flow_record flow = only_flow(rig);

    CHECK(surely > 0);
    CHECK_NEAR(flow.reordered_packets, surely + perhaps / 2.0, perhaps / 2.0);
    CHECK_EQUAL(flow.late_psn_packets, flow.reordered_packets);
    REQUIRE(flow.path_count == 3);
    for (unsigned i = 0; i < 3; i++)
        CHECK_EQUAL(flow.path_packets[i],
                    (infiniband ? data_count : sent_count)(rig, flow.path_ports[i]));
    rig_finish(rig);
}

TEST(reordering_is_what_an_observer_of_all_ports_would_count)
{
    for_each_seed(15, counts_reordering);
}

TEST(an_elephant_is_spread_over_the_links_that_live_and_its_reordering_is_reported)
{
    struct switch_params *params = sprayer(4);
    unsigned surely = 0, perhaps = 0;

    params->ecmps[0].balance = BALANCE_ADAPTIVE;
    params->ports[0].speed_bps = 400 * GBPS;

    struct rig *rig = rig_start(params);

    for (unsigned i = 0; i < 800; i++) {
        rig_receive_train(rig, 0, FRAME(.destination = FAR, .psn = i, .length = i % 3 ? 4200 : 100),
                          1);
        if (i != 399)
            continue;
        rig_drain(rig);
        for (uint16_t port = 1; port <= 4; port++)
            CHECK_NEAR(sent_count(rig, port), 100, 12);
        rig_set_link(rig, 4, false);
    }
    rig_drain(rig);
    count_overtaken(rig, &surely, &perhaps);
    CHECK(rig->driver.sent_count == 800 && last_sent_on(rig, 4)->serial <= 400 && surely > 0);
    CHECK_NEAR(only_flow(rig).reordered_packets, surely + perhaps / 2.0, perhaps / 2.0);
    rig_finish(rig);
}

static uint64_t late_psns(uint8_t opcode, const uint32_t *psns, unsigned count)
{
    struct rig *rig = rig_start(with_flows(params_router(2), 10));

    for (unsigned i = 0; i < count; i++)
        rig_offer(rig, 0, FRAME(.to = 1, .opcode = opcode, .psn = psns[i], .marked = i % 2));

    struct flow_record flow = only_flow(rig);

    CHECK_EQUAL(flow.reordered_packets, 0);
    rig_finish(rig);
    return flow.late_psn_packets;
}

TEST(a_psn_is_late_only_in_a_connected_request_and_not_by_wrapping)
{
    const uint32_t psns[] = {0xfffffe, 0xffffff, 0, 5, 3, 4, 5, 6, 0xffffff, 7};

    CHECK_EQUAL(late_psns(0x04, psns, 10), 4); /* RC SEND */
    CHECK_EQUAL(late_psns(0x2a, psns, 10), 4); /* UC RDMA WRITE */
    CHECK_EQUAL(late_psns(0x14, psns, 10), 4); /* RC FETCH AND ADD */
    CHECK_EQUAL(late_psns(0x0d, psns, 10), 0); /* a read's response */
    CHECK_EQUAL(late_psns(0x11, psns, 10), 0); /* an ACK */
    CHECK_EQUAL(late_psns(0x64, psns, 10), 0); /* UD SEND */
    CHECK_EQUAL(late_psns(0x81, psns, 10), 0); /* a CNP */
}

TEST(a_path_keeps_its_first_ports_and_follows_them_through_a_commit)
{
    struct rig *rig = rig_start(sprayer(FLOW_PATH_PORTS + 2));
    struct switch_params *next = with_flows(params_bridge(0), 10);

    for (unsigned i = 0; i < 3 * (FLOW_PATH_PORTS + 2); i++)
        rig_offer(rig, 0, FRAME(.destination = FAR));

    struct flow_record before = only_flow(rig);

    params_add_port(next, before.path_ports[2]);
    params_add_port(next, 0);
    rig_commit(rig, next);

    struct flow_record after = only_flow(rig);

    CHECK(after.path_count == FLOW_PATH_PORTS && after.sent_packets == 30 && after.in_port == 1);
    for (unsigned i = 0; i < FLOW_PATH_PORTS; i++)
        CHECK(after.path_ports[i] == (i == 2 ? 0 : NO_PORT) && after.path_packets[i] == 3);
    rig_commit(rig, params_router(2));
    rig_offer(rig, 0, FRAME(.to = 1));
    CHECK_EQUAL(rig_look(rig)->flow_count, 0);
    rig_finish(rig);
}

TEST(each_copy_of_a_flood_counts_and_none_is_out_of_order)
{
    for (int infiniband = 0; infiniband <= 1; infiniband++) {
        struct switch_params *params =
            with_flows((infiniband ? params_infiniband : params_bridge)(3), 10);

        params->ports[2].speed_bps = 10 * GBPS;
        if (infiniband)
            params_add_lid(params, GROUP_LID, 7);

        struct rig *rig = start_sound(params);

        rig_receive_train(
            rig, 0, infiniband ? PACKET(.dlid = GROUP_LID) : FRAME(.dmac = BROADCAST_MAC), 20);
        rig_drain(rig);

        struct flow_record flow = only_flow(rig);

        CHECK(flow.sent_packets == 40 && flow.path_count == 2 && flow.path_packets[0] == 20);
        CHECK_EQUAL(flow.reordered_packets + flow.late_psn_packets, 0);
        rig_finish(rig);
    }
}

TEST(a_full_table_counts_what_it_turns_away_until_idle_flows_give_way)
{
    struct rig *rig = rig_start(with_flows(params_router(2), 3));

    for (uint16_t port = 1; port <= 5; port++)
        rig_receive_train(rig, 0, FRAME(.to = 1, .source_port = port), port);
    rig_wait(rig, 6 * PS_PER_S);
    rig_offer(rig, 0, FRAME(.to = 1, .source_port = 2));
    rig_offer(rig, 0, FRAME(.to = 1, .source_port = 6));
    CHECK_EQUAL(rig_look(rig)->flow_count, 3);
    CHECK_EQUAL(rig_look(rig)->unrecorded_flow_packets, 4 + 5 + 1);
    rig_wait(rig, 6 * PS_PER_S);
    rig_offer(rig, 0, FRAME(.to = 1, .source_port = 6));

    const struct snapshot *snapshot = rig_look(rig);

    REQUIRE(snapshot->flow_count == 2);
    for (const struct flow_record *flow = snapshot->flows; flow < snapshot->flows + 2; flow++)
        CHECK_EQUAL(flow->key.source_port, flow->sent_packets == 3 ? 2 : 6);
    rig_finish(rig);
}

TEST(a_flow_that_rests_for_months_keeps_true_times_and_is_not_out_of_order)
{
    for (uint64_t days = 100; days <= 220; days += 20) {
        struct rig *rig = rig_start(with_flows(params_router(2), 3));

        rig_offer(rig, 0, FRAME(.to = 1));
        for (uint64_t day = 0; day < days; day += 20)
            rig_wait(rig, 20 * PS_PER_DAY);
        rig_offer(rig, 0, FRAME(.to = 1));
        CHECK_EQUAL(only_flow(rig).last_ns - only_flow(rig).first_ns,
                    days * (PS_PER_DAY / PS_PER_NS) + SETTLE_PS / PS_PER_NS);
        CHECK_EQUAL(only_flow(rig).reordered_packets, 0);
        rig_finish(rig);
    }
}

TEST(bit_errors_and_the_switchs_own_frames_make_no_flows)
{
    for (int infiniband = 0; infiniband <= 1; infiniband++) {
        struct rig *rig =
            start_sound(with_flows((infiniband ? params_infiniband : params_router)(2), 1000));

        rig_set_error_rate(rig, 0, ERROR_RATE_BITS / 500);
        rig_receive_train(rig, 0, infiniband ? PACKET(.to = 1) : FRAME(.to = 1, .ttl = 1), 200);
        rig_drain(rig);
        CHECK(rig_look_at_port(rig, 0)->counters.crc_errors > 50);
        CHECK_EQUAL(rig_look(rig)->flow_count, 1);
        rig_finish(rig);
    }
}

TEST(the_paths_of_several_workers_make_one_record)
{
    struct rig *rig = rig_start_crew(sprayer(3), true, (struct workers){.count = 3});

    for (unsigned i = 0; i < 30; i++)
        rig_offer(rig, 0, FRAME(.destination = FAR, .source_port = 1 + i / 15));

    const struct snapshot *snapshot = rig_look(rig);

    REQUIRE(snapshot->flow_count == 2);
    for (const struct flow_record *flow = snapshot->flows; flow < snapshot->flows + 2; flow++) {
        CHECK(flow->sent_packets == 15 && flow->path_count == 3 && flow->path_packets[2] == 5);
        CHECK_EQUAL(flow->last_ns - flow->first_ns, 14 * SETTLE_PS / PS_PER_NS);
    }
    rig_finish(rig);
}
