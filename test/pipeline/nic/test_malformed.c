/* Frames that are not what they should be, and memory that runs out. */
#include "test/pipeline/nic/net.h"
#include "test/pipeline/rig/seeds.h"

/* As it would come to the other host. */
static struct seen routed(const struct seen *frame)
{
    struct seen copy = *frame;

    copy.bytes[5] = !frame->host;
    return copy;
}

static void mend_checksum(struct seen *frame)
{
    uint32_t sum = 0;

    store_be16(frame->bytes + AT_IP + 10, 0);
    for (unsigned at = AT_IP; at < AT_UDP; at += 2)
        sum += load_be16(frame->bytes + at);
    store_be16(frame->bytes + AT_IP + 10, (uint16_t) ~(sum % 0xffff));
}

static bool is_ignored(struct net *net, unsigned host, const struct seen *frame)
{
    uint64_t before = nic_port_counters(net->hosts[host].nic, 0).rx_ignored;

    net_inject(net, host, frame);
    return nic_port_counters(net->hosts[host].nic, 0).rx_ignored == before + 1;
}

TEST(data_that_is_not_for_this_queue_pair_or_is_cut_short_is_ignored)
{
    static const uint8_t changes[][2] = {
        {5, 9},           {12, 0x86},        {AT_IP, 0x55},  {AT_IP + 2, 9},  {AT_IP + 3, 40},
        {AT_IP + 3, 60},  {AT_IP + 6, 0x20}, {AT_IP + 9, 6}, {AT_IP + 14, 2}, {AT_IP + 18, 2},
        {AT_UDP + 3, 0},  {AT_BTH, 0x04},    {AT_BTH, 0x10}, {AT_BTH, 0x13},  {AT_BTH, 0x2b},
        {AT_BTH, OP_ACK}, {AT_BTH, OP_CNP},  {AT_BTH, 0xff}, {AT_BTH + 7, 0}, {AT_BTH + 9, 0x40},
    };
    struct net *net = net_start(net_params(TRANSPORT_SELECTIVE, CONGESTION_NONE), 1);
    struct flow *flow = net_flow(net, OPERATION_WRITE, 8);

    net->script = lose_all;
    net_run_until(net, US);

    struct seen sound = routed(&net->seen[0]);

    for (unsigned each = 0; each < RTE_DIM(changes); each++) {
        struct seen frame = sound;

        frame.bytes[changes[each][0]] = changes[each][1];
        mend_checksum(&frame);
        CHECK_EQUAL(is_ignored(net, 1, &frame) ? -1 : (int)each, -1);
    }
    for (struct seen frame = sound; frame.stored--;)
        CHECK(is_ignored(net, 1, &frame));
    net_run_until(net, 10 * US);
    CHECK(net->seen_count == 1 && flow->delivered == 0);
    CHECK(!is_ignored(net, 1, &sound) && flow->delivered == 1);
    net_finish(net);
}

TEST(a_payload_over_the_path_mtu_is_ignored)
{
    struct net *net = net_start(net_params(TRANSPORT_GO_BACK_N, CONGESTION_NONE), 1);

    net_flow(net, OPERATION_SEND, MTU);
    net->script = lose_all;
    net_run_until(net, US);

    struct seen frame = routed(&net->seen[0]);

    frame.length += 4;
    store_be16(frame.bytes + AT_IP + 2, (uint16_t)(frame.length - AT_IP));
    store_be16(frame.bytes + AT_UDP + 4, (uint16_t)(frame.length - AT_UDP));
    mend_checksum(&frame);
    CHECK(is_ignored(net, 1, &frame));
    net_finish(net);
}

TEST(an_ack_of_what_was_never_sent_or_of_an_unknown_kind_is_ignored)
{
    struct net *net = net_start(net_params(TRANSPORT_GO_BACK_N, CONGESTION_NONE), 1);
    struct flow *flow = net_flow(net, OPERATION_WRITE, 1);

    NET_LOSE(net, {OP_ACK, 0, 1});
    net_run_until(net, 10 * US);

    struct seen sound = routed(net_nth(net, OP_ACK, 0)), ahead = sound, not_ready = sound;

    ahead.bytes[AT_BTH + 11] = 1;
    not_ready.bytes[AT_BODY] = 0x21;
    CHECK(is_ignored(net, 0, &ahead) && is_ignored(net, 0, &not_ready) && !flow->acknowledged);
    CHECK(!is_ignored(net, 0, &sound) && flow_is_done(flow));
    net_finish(net);
}

static struct fate lose_and_mark_some(struct net *net, const struct seen *frame)
{
    (void)frame;
    return (struct fate){.drops = one_in(net->context, 10), .marks = one_in(net->context, 10)};
}

static void survive_garbling(struct random *random)
{
    struct net *net = net_start(net_params(random_below(random, 2), random_below(random, 4)),
                                random_between(random, 1, 2));

    net_make_gullible(net, 0);
    net_make_gullible(net, 1);
    net->script = lose_and_mark_some;
    net->context = random;
    for (unsigned operation = 0; operation < 3; operation++)
        net_flow(net, operation, UINT64_C(60) * MTU);
    for (unsigned each = 0; each < 300; each++) {
        net_run_until(net, net->now_ps + US / 2);

        struct seen frame = routed(&net->seen[random_below(random, net->seen_count)]);

        for (unsigned changes = random_between(random, 1, 3); changes; changes--)
            frame.bytes[random_between(random, AT_BTH, frame.stored - 1)] =
                (uint8_t)ONE_OF(random, 0, 1, 0xff, 0x60, OP_REPORT, OP_REPLY, random_next(random));
        if (one_in(random, 4))
            frame.stored = random_between(random, 0, frame.stored);
        net_inject(net, !frame.host, &frame);
    }
    net_run_until(net, MS);
    net_finish(net);
}

TEST(garbled_frames_break_nothing)
{
    for_each_seed(40, survive_garbling);
}

TEST(a_nic_without_packets_says_so_and_comes_to_rest)
{
    for (unsigned each = 0; each < 240; each++) {
        struct net *net = net_start(net_params(each % 2, each / 2 % 4), 1 + each / 8 % 2);

        net->packets_left = each / 16 * 3 + 2;
        net_flow(net, OPERATION_WRITE, UINT64_C(30) * MTU);
        net_flow(net, OPERATION_READ, UINT64_C(30) * MTU);
        net_run(net);
        CHECK(nic_is_out_of_memory(net->hosts[0].nic) || nic_is_out_of_memory(net->hosts[1].nic));
        net_finish(net);
    }
}
