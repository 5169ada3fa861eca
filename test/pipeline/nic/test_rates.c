/* What holds a NIC back: pauses, limits and notifications of congestion. */
#include "test/pipeline/nic/net.h"

#define QUANTUM_PS UINT64_C(5120) /* 512 bits at 100G */
#define PLENTY_BYTES (UINT64_C(20000) * MTU)

static struct net *start(enum congestion congestion)
{
    return net_start(net_params(TRANSPORT_GO_BACK_N, congestion), 1);
}

static struct nic_port_counters port_of(const struct net *net, unsigned host)
{
    return nic_port_counters(net->hosts[host].nic, 0);
}

TEST(a_pause_holds_data_for_its_quanta)
{
    struct net *net = start(CONGESTION_NONE);

    net_flow(net, OPERATION_WRITE, UINT64_C(3) * MTU);
    net_run_until(net, 1000);
    net_pause(net, 0, 0, 1 << DATA_PRIORITY, 1000);
    net_run(net);
    CHECK_EQUAL(net_nth(net, OP_DATA, 1)->at_ps, 1000 + 1000 * QUANTUM_PS);
    CHECK_EQUAL(port_of(net, 0).paused_ns, QUANTUM_PS);
    CHECK_EQUAL(port_of(net, 0).pfc_received, 1);
    CHECK_EQUAL(port_of(net, 0).rx_ignored, 0);
    net_finish(net);
}

TEST(a_later_pause_replaces_the_one_before_and_zero_resumes)
{
    static const uint16_t quanta[] = {0, 100, 5000};

    for (unsigned each = 0; each < RTE_DIM(quanta); each++) {
        struct net *net = start(CONGESTION_NONE);

        net_pause(net, 0, 0, 1 << DATA_PRIORITY, 1000);
        net_flow(net, OPERATION_WRITE, 1);
        net_run_until(net, US);
        net_pause(net, 0, 0, 1 << DATA_PRIORITY, quanta[each]);
        net_run(net);
        CHECK_EQUAL(net->seen[0].at_ps, US + quanta[each] * QUANTUM_PS);
        CHECK_EQUAL(port_of(net, 0).paused_ns, net->seen[0].at_ps / 1000);
        net_finish(net);
    }
}

TEST(a_pause_holds_only_the_priorities_that_it_names_and_the_nic_obeys)
{
    struct net *net = start(CONGESTION_NONE);
    struct flow *lossy = net_connect(net, 0, 1, (struct queue_pair_params){.dscp = 1});

    net_pause(net, 0, 0, 0xff & ~(1 << DATA_PRIORITY), 10000);

    struct flow *lossless = net_flow(net, OPERATION_WRITE, 1);

    net_run_until(net, BASE_RTT_PS);
    CHECK(flow_is_done(lossless));
    net_pause(net, 0, 0, 0xff, 10000);
    flow_post(lossless, 1);
    flow_post(lossy, 1);
    net_run_until(net, 2 * BASE_RTT_PS);
    CHECK(flow_is_done(lossy) && !flow_is_done(lossless));
    net_finish(net);
}

static struct fate mark_while_told(struct net *net, const struct seen *frame)
{
    return (struct fate){.marks = net->context && seen_is(frame, OP_DATA)};
}

static void set_marking(struct net *net, bool marks)
{
    net->script = mark_while_told;
    net->context = marks ? net : NULL;
}

TEST(a_paused_sink_holds_its_acks_and_lets_its_cnps_go)
{
    struct net *net = start(CONGESTION_DCQCN);

    set_marking(net, true);
    net_pause(net, 1, 0, 1 << DATA_PRIORITY, 10000);
    net_flow(net, OPERATION_WRITE, 1);
    net_run(net);
    CHECK(net_nth(net, OP_CNP, 0)->at_ps < BASE_RTT_PS);
    CHECK_EQUAL(net_nth(net, OP_ACK, 0)->at_ps, 10000 * QUANTUM_PS);
    net_finish(net);
}

TEST(a_source_that_is_paused_before_it_has_sent_does_not_time_out)
{
    struct net *net = start(CONGESTION_NONE);
    struct flow *flow = net_flow(net, OPERATION_WRITE, 1);

    for (uint64_t at_ps = 0; at_ps < 20 * MS; net_run_until(net, at_ps += 300 * US))
        net_pause(net, 0, 0, 1 << DATA_PRIORITY, UINT16_MAX);
    net_run(net);
    CHECK(flow_is_done(flow) && net_count(net, OP_DATA) == 1);
    net_finish(net);
}

TEST(a_limit_spaces_packets_evenly)
{
    struct net *net = start(CONGESTION_NONE);

    flow_post(
        net_connect(net, 0, 1,
                    (struct queue_pair_params){.operation = OPERATION_SEND, .limit_bps = 8 * GBPS}),
        UINT64_C(50) * MTU);
    net_run(net);
    for (uint64_t index = 0; index < 50; index++)
        CHECK_NEAR(net_nth(net, OP_DATA, index)->at_ps, index * (BARE_BYTES + MTU + 24) * 1000, 0);
    net_finish(net);
}

TEST(a_limit_holds_over_all_planes_under_every_balancer)
{
    for (unsigned balance = 0; balance < 3; balance++) {
        struct nic_params params = net_params(TRANSPORT_SELECTIVE, CONGESTION_NONE);

        params.plane_balance = balance;

        struct net *net = net_start(params, 2);

        flow_post(net_connect(net, 0, 1, (struct queue_pair_params){.limit_bps = 30 * GBPS}),
                  PLENTY_BYTES);
        net_run_until(net, 200 * US);
        CHECK_NEAR(net_gbps(net, 0, 0, 200 * US) + net_gbps(net, 1, 0, 200 * US), 30, 0.2);
        net_finish(net);
    }
}

TEST(flows_share_a_port_equally_and_a_limited_one_keeps_its_rate)
{
    struct net *net = start(CONGESTION_NONE);
    struct flow *limited =
        net_connect(net, 0, 2, (struct queue_pair_params){.limit_bps = 20 * GBPS});
    struct flow *one = net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
    struct flow *other = net_flow(net, OPERATION_SEND, PLENTY_BYTES);

    flow_post(limited, PLENTY_BYTES);
    net_run_until(net, UINT64_C(1000) * 80 * (BARE_BYTES + MTU + 24));
    CHECK_NEAR(at_source(limited)->sent_packets, 200, 2);
    CHECK_NEAR(at_source(one)->sent_packets, 400, 2);
    CHECK_NEAR(at_source(other)->sent_packets, 400, 2);
    net_finish(net);
}

TEST(a_change_of_speed_holds_at_once)
{
    for (unsigned congestion = 0; congestion < 2; congestion++) {
        struct net *net = start(congestion);

        net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
        net_set_speed(net, 0, 0, 25 * GBPS);
        net_run_until(net, 50 * US);
        net_set_speed(net, 0, 0, 200 * GBPS);
        net_run_until(net, 100 * US);
        CHECK_NEAR(net_gbps(net, 0, 0, 50 * US), 25, 0.3);
        CHECK_NEAR(net_gbps(net, 0, 51 * US, 100 * US), 200, 0.3);
        net_finish(net);
    }
}

TEST(a_cnp_has_the_standard_form_and_keeps_its_gap)
{
    struct net *net = start(CONGESTION_DCQCN);
    struct flow *flow = net_connect(net, 0, 1, (struct queue_pair_params){.first_psn = 77});

    set_marking(net, true);
    flow_post(flow, UINT64_C(100) * MTU);
    net_run(net);

    const struct seen *cnp = net_nth(net, OP_CNP, 0);

    CHECK_EQUAL(net->seen[0].bytes[AT_IP + 1], DATA_DSCP << 2 | ECT_0);
    CHECK_EQUAL(cnp->length, 74);
    CHECK_EQUAL(cnp->bytes[AT_IP + 1], SIGNAL_DSCP << 2 | ECT_0);
    CHECK_EQUAL(seen_word(cnp, AT_BTH), 0x8100ffff);
    CHECK_EQUAL(seen_word(cnp, AT_BTH + 4), 0x40000000 | flow->params.number);
    for (unsigned at = AT_BTH + 8; at < 70; at += 4)
        CHECK_EQUAL(seen_word(cnp, at), 0);
    CHECK_EQUAL(net_count(net, OP_CNP), 3); /* 100 packets take 8.9 us */
    CHECK_NEAR(net_nth(net, OP_CNP, 1)->at_ps - cnp->at_ps, 4.05 * US, 0.05 * US);
    CHECK_EQUAL(at_source(flow)->cnps, 3);
    CHECK_EQUAL(port_of(net, 1).cnps_sent, 3);
    CHECK_EQUAL(port_of(net, 1).marks_received, 100);
    net_finish(net);
}

TEST(one_cnp_halves_the_rate_of_a_write_or_a_read_until_the_increase_timer)
{
    for (unsigned operation = 0; operation < 3; operation++) {
        struct net *net = start(CONGESTION_DCQCN);

        net_flow(net, operation, PLENTY_BYTES);
        net_run_until(net, 10 * US);
        set_marking(net, true);
        net_run_until(net, 11 * US);
        set_marking(net, false);
        net_run_until(net, 400 * US);
        CHECK_EQUAL(net_count(net, OP_CNP), 1);
        CHECK_NEAR(net_gbps(net, 0, 20 * US, 48 * US), 50, 1.5);
        CHECK_NEAR(net_gbps(net, 0, 50 * US, 78 * US), 75, 1.5);
        CHECK_NEAR(net_gbps(net, 0, 350 * US, 400 * US), 100, 0.5);
        net_finish(net);
    }
}

TEST(rtt_ecn_fills_a_narrow_link_and_keeps_its_queue_short)
{
    struct net *net = net_start(net_params(TRANSPORT_SELECTIVE, CONGESTION_RTT_ECN), 1);

    net->narrow_bps[0] = 40 * GBPS;
    net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
    net_run_until(net, MS);
    CHECK_NEAR(net_gbps(net, 0, 500 * US, MS), 39.5, 1);
    CHECK(net->narrow_free_ps[0] < MS + 2 * net->params.rtt_ecn.target_ps);
    net_finish(net);
}

TEST(a_reply_gives_back_the_probe_and_says_whether_it_was_marked)
{
    struct net *net = net_start(net_params(TRANSPORT_SELECTIVE, CONGESTION_RTT_ECN), 1);

    net->narrow_bps[0] = 10 * GBPS;
    net_flow(net, OPERATION_WRITE, UINT64_C(40) * MTU);
    net_run(net);

    const struct seen *probe = net_nth(net, OP_PROBE, 0), *reply = net_nth(net, OP_REPLY, 0);

    CHECK_EQUAL(net_count(net, OP_REPLY), net_count(net, OP_PROBE));
    CHECK_EQUAL(load_be64(probe->bytes + AT_BODY), probe->at_ps);
    CHECK_EQUAL(probe->bytes[AT_IP + 1], DATA_DSCP << 2 | ECT_0);
    CHECK_EQUAL(probe->bytes[AT_BODY + 12], 1);
    CHECK_EQUAL(reply->bytes[AT_IP + 1] >> 2, SIGNAL_DSCP);
    CHECK_EQUAL(reply->bytes[AT_BODY + 12], 2);
    CHECK(memcmp(probe->bytes + AT_BODY, reply->bytes + AT_BODY, 12) == 0);
    net_finish(net);
}
