/* The three balancers on four planes of 100G, of which one is slow, dies or comes back. */
#include "test/pipeline/nic/net.h"

#define PLANES 4
#define ODD_PLANE 2
#define PLENTY_BYTES (UINT64_C(200000) * MTU)

static struct net *start(enum plane_balance balance, enum congestion congestion)
{
    struct nic_params params = net_params(TRANSPORT_SELECTIVE, congestion);

    params.plane_balance = balance;
    params.payload_bytes = 4096;
    params.rtt_ecn.uses_reports = false; /* there is no switch */
    return net_start(params, PLANES);
}

static void check_rates(struct net *net, uint64_t from_ps, uint64_t to_ps, double odd_gbps,
                        double other_gbps, double slack_gbps)
{
    net_run_until(net, to_ps);
    for (unsigned plane = 0; plane < PLANES; plane++)
        CHECK_NEAR(net_gbps(net, plane, from_ps, to_ps), plane == ODD_PLANE ? odd_gbps : other_gbps,
                   slack_gbps);
}

static struct fate cut_odd_plane(struct net *net, const struct seen *frame)
{
    (void)net;
    return (struct fate){.drops = frame->plane == ODD_PLANE};
}

TEST(every_balancer_fills_sound_planes)
{
    for (unsigned each = 0; each < 6; each++) {
        struct net *net = start(each % 3, each < 3 ? CONGESTION_NONE : CONGESTION_RTT_ECN);
        struct flow *flow = net_flow(net, OPERATION_WRITE, PLENTY_BYTES);

        check_rates(net, 50 * US, 200 * US, 99, 99, 1.2);
        CHECK_EQUAL(at_source(flow)->resent_packets, 0);
        net_finish(net);
    }
}

TEST(every_balancer_fills_them_with_queue_pairs_that_share_a_destination)
{
    for (unsigned balance = 0; balance < 3; balance++) {
        struct net *net = start(balance, CONGESTION_RTT_ECN);

        for (unsigned count = 0; count < 3; count++)
            net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
        check_rates(net, 50 * US, 200 * US, 99, 99, 1.2);
        CHECK_NEAR(at_source(&net->flows[0])->sent_packets, at_source(&net->flows[2])->sent_packets,
                   PLANES);
        net_finish(net);
    }
}

TEST(a_slow_port_holds_back_the_others_unless_the_balancer_adapts)
{
    for (unsigned balance = 0; balance < 3; balance++) {
        struct net *net = start(balance, CONGESTION_NONE);

        net_set_speed(net, 0, ODD_PLANE, 50 * GBPS);
        net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
        check_rates(net, 50 * US, 200 * US, 50, balance == PLANES_ADAPTIVE ? 100 : 50, 1);
        net_finish(net);
    }
}

TEST(so_does_a_plane_that_is_slow_further_on)
{
    for (unsigned balance = 0; balance < 3; balance++) {
        struct net *net = start(balance, CONGESTION_RTT_ECN);

        net->narrow_bps[ODD_PLANE] = 50 * GBPS;
        net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
        if (balance == PLANES_ADAPTIVE)
            check_rates(net, 500 * US, MS, 50, 99, 2);
        else
            check_rates(net, 500 * US, MS, 46, 46, 6);
        CHECK(net->narrow_free_ps[ODD_PLANE] < MS + 3 * net->params.rtt_ecn.target_ps);
        net_finish(net);
    }
}

TEST(a_paused_plane_is_gone_round)
{
    struct net *net = start(PLANES_ADAPTIVE, CONGESTION_NONE);

    net_pause(net, 0, ODD_PLANE, 1 << DATA_PRIORITY, UINT16_MAX);
    net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
    check_rates(net, 0, 100 * US, 0, 100, 1);
    net_finish(net);
}

TEST(hardware_leaves_a_dead_link_at_once_and_takes_it_up_again)
{
    for (unsigned balance = 0; balance < 2; balance++) {
        struct net *net = start(balance, CONGESTION_NONE);

        net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
        net_run_until(net, 50 * US);
        nic_set_link(net->hosts[0].nic, ODD_PLANE, false);
        check_rates(net, 51 * US, 150 * US, 0, 100, 1);
        nic_set_link(net->hosts[0].nic, ODD_PLANE, true);
        check_rates(net, 151 * US, 250 * US, 100, 100, 1);
        net_finish(net);
    }
}

TEST(software_sends_into_a_dead_link_until_its_timeout)
{
    struct net *net = start(PLANES_SOFTWARE, CONGESTION_NONE);

    net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
    net->script = cut_odd_plane;
    nic_set_link(net->hosts[0].nic, ODD_PLANE, false);
    net_run_until(net, net->params.plane_timeout_ps);
    CHECK(net_gbps(net, ODD_PLANE, 150 * US, 200 * US) > 90);
    check_rates(net, 250 * US, 400 * US, 0, 100, 1.5);
    net_finish(net);
}

TEST(a_plane_that_dies_further_on_is_left_and_found_again_by_probes)
{
    for (unsigned each = 0; each < 6; each++) {
        struct net *net = start(each % 3, each < 3 ? CONGESTION_NONE : CONGESTION_RTT_ECN);
        struct flow *flow = net_flow(net, OPERATION_WRITE, UINT64_C(4096) * 15000);

        net_run_until(net, 50 * US);
        net->script = cut_odd_plane;
        check_rates(net, 500 * US, 700 * US, 0, 99, 2);
        net->script = NULL;
        check_rates(net, 900 * US, 1100 * US, 99, 99, 2);
        net_run(net);
        CHECK(flow_is_done(flow));
        net_finish(net);
    }
}

static struct fate cut_odd_plane_to_host_1(struct net *net, const struct seen *frame)
{
    return frame->bytes[AT_IP + 18] == 1 ? cut_odd_plane(net, frame) : (struct fate){0};
}

TEST(a_plane_is_dead_for_one_destination_only)
{
    struct net *net = start(PLANES_ADAPTIVE, CONGESTION_RTT_ECN);
    struct flow *spared = net_connect(net, 0, 2, (struct queue_pair_params){0});

    net->script = cut_odd_plane_to_host_1;
    net_flow(net, OPERATION_WRITE, PLENTY_BYTES);
    flow_post(spared, PLENTY_BYTES);
    check_rates(net, 300 * US, 500 * US, 99, 99, 2);
    for (const struct seen *frame = net->seen; frame < net->seen + net->seen_count; frame++)
        if (frame->at_ps > 300 * US && frame->plane == ODD_PLANE && seen_is(frame, OP_DATA))
            REQUIRE(frame->queue_pair == spared->params.number);
    net_finish(net);
}

TEST(a_send_keeps_to_one_plane)
{
    struct net *net = start(PLANES_ADAPTIVE, CONGESTION_NONE);
    struct flow *flow = net_flow(net, OPERATION_SEND, UINT64_C(4096) * 100);

    net_run(net);
    CHECK(flow_is_done(flow));
    for (unsigned index = 1; index < 100; index++)
        REQUIRE(net_nth(net, OP_DATA, index)->plane == net_nth(net, OP_DATA, 0)->plane);
    net_finish(net);
}

TEST(a_flow_of_any_kind_and_size_outlives_a_plane_that_was_dead_from_the_start)
{
    for (unsigned each = 0; each < 2 * 3 * 3 * 4 * 4 * 2; each++) {
        struct nic_params params = net_params(each % 2, each / 18 % 4);

        params.plane_balance = each / 2 % 3;

        struct net *net = net_start(params, PLANES);
        struct flow *flow = net_connect(
            net, 0, 1,
            (struct queue_pair_params){.number = 8 + each / 72 % 4, .operation = each / 6 % 3});

        net->script = cut_odd_plane;
        flow_post(flow, each < 288 ? 1 : 20 * MTU);
        net_run(net);
        CHECK_EQUAL(flow_is_done(flow) ? -1 : (int)each, -1);
        net_finish(net);
    }
}
