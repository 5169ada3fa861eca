/* Loss, reordering and silence, under go-back-N and selective repair. */
#include "test/pipeline/nic/net.h"

#define PACKETS(count) ((uint64_t)(count)*MTU)

static struct net *start(enum transport transport)
{
    return net_start(net_params(transport, CONGESTION_NONE), 1);
}

TEST(go_back_n_sends_one_nak_and_everything_again_from_there)
{
    struct net *net = start(TRANSPORT_GO_BACK_N);
    struct flow *flow = net_flow(net, OPERATION_WRITE, PACKETS(10));

    NET_LOSE(net, {OP_DATA, 3, 1}, {OP_DATA, 6, 1});
    net_run(net);
    CHECK(flow_is_done(flow) && flow->delivered_ps < 2 * BASE_RTT_PS);
    CHECK_EQUAL(net_count(net, OP_NAK), 1);
    CHECK_EQUAL(net_nth(net, OP_NAK, 0)->psn, 3);
    CHECK_EQUAL(net_nth(net, OP_NAK, 0)->length, 62);
    CHECK_EQUAL(seen_word(net_nth(net, OP_NAK, 0), AT_BODY), 0x60000000);
    for (unsigned index = 0; index < 7; index++)
        CHECK_EQUAL(net_nth(net, OP_DATA, 10 + index)->psn, 3 + index);
    CHECK_EQUAL(at_source(flow)->sent_packets, 17);
    CHECK_EQUAL(at_source(flow)->resent_packets, 7);
    CHECK_EQUAL(at_sink(flow)->discarded_packets, 5);
    CHECK_EQUAL(at_sink(flow)->naks, 1);
    net_finish(net);
}

TEST(the_expected_packet_arms_the_nak_again)
{
    struct net *net = start(TRANSPORT_GO_BACK_N);
    struct flow *flow = net_flow(net, OPERATION_SEND, PACKETS(10));

    NET_LOSE(net, {OP_DATA, 3, 1}, {OP_DATA, 6, 2});
    net_run(net);
    CHECK(flow_is_done(flow) && at_source(flow)->timeouts == 0);
    CHECK_EQUAL(net_count(net, OP_NAK), 2);
    CHECK_EQUAL(net_nth(net, OP_NAK, 1)->psn, 6);
    net_finish(net);
}

TEST(a_lost_tail_nak_or_ack_costs_go_back_n_a_timeout)
{
    static const struct losses cases[] = {
        {{{OP_DATA, 4, 1}}}, {{{OP_DATA, 2, 1}, {OP_NAK, 2, 1}}}, {{{OP_ACK, 4, 1}}}};
    static const unsigned duplicates[] = {4, 2, 5};

    for (unsigned each = 0; each < RTE_DIM(cases); each++) {
        struct net *net = start(TRANSPORT_GO_BACK_N);
        struct flow *flow = net_flow(net, OPERATION_WRITE, PACKETS(5));
        struct losses losses = cases[each];

        net->script = lose_listed;
        net->context = &losses;
        net_run(net);
        CHECK(flow_is_done(flow));
        CHECK_EQUAL(net_nth(net, OP_DATA, 5)->at_ps, MS);
        CHECK_EQUAL(net_nth(net, OP_DATA, 5)->psn, 0);
        CHECK_EQUAL(at_source(flow)->timeouts, 1);
        CHECK_EQUAL(at_sink(flow)->duplicate_packets, duplicates[each]);
        net_finish(net);
    }
}

TEST(a_queue_pair_fails_once_after_its_retries_and_falls_silent)
{
    for (unsigned each = 0; each < 48; each++) {
        struct nic_params params = net_params(each % 2, each / 2 % 4);

        params.retries = each < 24 ? 0 : 3;

        struct net *net = net_start(params, 1);
        struct flow *flow = net_flow(net, each / 8 % 3, PACKETS(200));

        net->script = lose_all;
        net_run(net);
        CHECK_EQUAL(flow->failures, 1);
        CHECK_EQUAL(flow->failed_ps, (params.retries + 1) * MS);
        flow_post(flow, 1);
        net_run(net);
        CHECK(net->seen[net->seen_count - 1].at_ps <= flow->failed_ps);
        net_finish(net);
    }
}

TEST(progress_gives_the_retries_back)
{
    struct nic_params params = net_params(TRANSPORT_GO_BACK_N, CONGESTION_NONE);

    params.retries = 2;
    params.window_packets = 1;

    struct net *net = net_start(params, 1);
    struct flow *flow = net_flow(net, OPERATION_WRITE, PACKETS(3));

    NET_LOSE(net, {OP_DATA, 0, 2}, {OP_DATA, 1, 2}, {OP_DATA, 2, 2});
    net_run(net);
    CHECK(flow_is_done(flow));
    CHECK_EQUAL(at_source(flow)->timeouts, 6);
    net_finish(net);
}

TEST(a_source_too_slow_for_its_ack_period_does_not_time_out)
{
    struct net *net = start(TRANSPORT_GO_BACK_N);
    struct flow *flow = net_connect(net, 0, 1, (struct queue_pair_params){.limit_bps = GBPS / 20});

    flow_post(flow, PACKETS(40)); /* of which under six go in a timeout */
    net_run(net);
    CHECK(flow_is_done(flow));
    CHECK_EQUAL(at_source(flow)->sent_packets, 40);
    net_finish(net);
}

static struct fate delay_the_third(struct net *net, const struct seen *frame)
{
    (void)net;
    return (struct fate){.late_ps = seen_is(frame, OP_DATA) && frame->psn == 2 ? 20 * US : 0};
}

TEST(selective_repair_places_what_overtakes_and_holds_back_its_messages)
{
    for (unsigned operation = 0; operation < 3; operation++) {
        struct net *net = start(TRANSPORT_SELECTIVE);
        struct flow *flow = net_flow(net, operation, PACKETS(5));

        flow_post(flow, PACKETS(5));
        net->script = delay_the_third;
        net_run_until(net, 15 * US);
        CHECK_EQUAL(at_sink(flow)->placed_packets, 9);
        CHECK_EQUAL(flow->delivered, 0);
        net_run_until(net, 30 * US);
        CHECK(flow_is_done(flow));
        net_run(net);
        CHECK_EQUAL(net_count(net, OP_DATA), 10);
        CHECK_EQUAL(at_sink(flow)->naks, 0);
        CHECK_EQUAL(at_sink(flow)->reordered_packets, 1);
        CHECK_EQUAL(at_sink(flow)->max_reorder_packets, 7);
        net_finish(net);
    }
}

TEST(a_selective_nak_lists_what_is_missing_after_the_repair_delay)
{
    struct net *net = start(TRANSPORT_SELECTIVE);
    struct flow *flow = net_flow(net, OPERATION_WRITE, PACKETS(40));

    NET_LOSE(net, {OP_DATA, 3, 1}, {OP_DATA, 4, 1}, {OP_DATA, 6, 1});
    net_run(net);

    const struct seen *nak = net_nth(net, OP_NAK, 0);

    CHECK_EQUAL(nak->at_ps, net_nth(net, OP_DATA, 6)->at_ps + CABLE_PS + 50 * US + NIC_LATENCY_PS);
    CHECK_EQUAL(nak->psn, 3);
    CHECK_EQUAL(seen_word(nak, AT_BODY + 4), 3);
    CHECK_EQUAL(seen_word(nak, AT_BODY + 8) >> 30, 3);
    CHECK(flow_is_done(flow) && at_source(flow)->timeouts == 0);
    CHECK_EQUAL(at_sink(flow)->discarded_packets, 0);
    net_finish(net);
}

TEST(selective_repair_sends_only_what_was_lost)
{
    for (unsigned operation = 0; operation < 3; operation++) {
        struct net *net = start(TRANSPORT_SELECTIVE);
        struct flow *flow = net_flow(net, operation, PACKETS(5000));

        NET_LOSE(net, {OP_DATA, 3, 1}, {OP_DATA, 4, 2}, {OP_DATA, 700, 1}, {OP_DATA, 3000, 1});
        net_run(net);
        CHECK(flow_is_done(flow));
        CHECK_EQUAL(at_source(flow)->resent_packets, 5);
        CHECK_EQUAL(at_sink(flow)->duplicate_packets, 0);
        net_finish(net);
    }
}

TEST(selective_repair_finds_a_lost_tail_before_the_timeout)
{
    for (unsigned operation = 0; operation < 3; operation++) {
        struct net *net = start(TRANSPORT_SELECTIVE);
        struct flow *flow = net_flow(net, operation, PACKETS(10));

        NET_LOSE(net, {OP_DATA, 7, 1}, {OP_DATA, 8, 1}, {OP_DATA, 9, 1});
        net_run(net);
        CHECK(flow_is_done(flow) && flow->delivered_ps < 200 * US);
        CHECK_EQUAL(at_source(flow)->resent_packets, 3);
        net_finish(net);
    }
}

TEST(a_lost_response_is_read_again_from_there)
{
    struct net *net = start(TRANSPORT_GO_BACK_N);
    struct flow *flow = net_flow(net, OPERATION_READ, PACKETS(10) - 1);

    NET_LOSE(net, {OP_DATA, 4, 1});
    net_run(net);

    const struct seen *again = net_nth(net, OP_READ_REQUEST, 1);

    CHECK(flow_is_done(flow) && at_sink(flow)->timeouts == 0);
    CHECK_EQUAL(again->psn, 4);
    CHECK_EQUAL(seen_word(again, AT_BODY + 4), PACKETS(4));
    CHECK_EQUAL(seen_word(again, AT_BODY + 12), PACKETS(6) - 1);
    CHECK_EQUAL(net_nth(net, OP_DATA, 10)->opcode, 0x0d);
    net_finish(net);
}

TEST(a_read_request_after_a_lost_one_draws_one_nak)
{
    struct net *net = start(TRANSPORT_GO_BACK_N);
    struct flow *flow = net_flow(net, OPERATION_READ, PACKETS(2));

    flow_post(flow, 1);
    flow_post(flow, 1);
    NET_LOSE(net, {OP_READ_REQUEST, 0, 1});
    net_run(net);
    CHECK(flow_is_done(flow) && at_sink(flow)->timeouts == 0);
    CHECK_EQUAL(net_count(net, OP_NAK), 1);
    CHECK_EQUAL(net_nth(net, OP_NAK, 0)->psn, 0);
    net_finish(net);
}

TEST(a_stale_copy_of_any_frame_does_not_stop_later_messages)
{
    for (unsigned each = 0; each < 6; each++) {
        struct net *net = start(each / 3);
        struct flow *flow = net_flow(net, each % 3, PACKETS(2));

        flow_post(flow, PACKETS(2));
        net_run(net);
        for (unsigned index = 0, count = net->seen_count; index < count; index++) {
            struct seen copy = net->seen[index];

            copy.bytes[5] = !copy.host;
            net_inject(net, !copy.host, &copy);
            net_run(net);
            flow_post(flow, PACKETS(2));
            net_run_until(net, net->now_ps + 2 * BASE_RTT_PS);
            CHECK(flow_is_done(flow));
        }
        net_finish(net);
    }
}
