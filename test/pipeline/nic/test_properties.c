/* Random NICs and flows on a wire that does its worst. The net checks each placement itself. */
#include "test/pipeline/nic/net.h"
#include "test/pipeline/rig/seeds.h"

struct weather {
    struct random random;
    uint64_t until_ps;
    uint32_t loss_percent;
    uint32_t copy_percent;
    uint32_t late_percent;
    uint32_t latest_ps;
};

static struct fate blow(struct net *net, const struct seen *frame)
{
    struct weather *weather = net->context;
    struct random *random = &weather->random;
    struct fate fate = {0};

    if (frame->at_ps >= weather->until_ps)
        return fate;
    fate.drops = random_below(random, 100) < weather->loss_percent;
    fate.marks = one_in(random, 20);
    if (random_below(random, 100) < weather->late_percent)
        fate.late_ps = random_below(random, weather->latest_ps);
    if (random_below(random, 100) < weather->copy_percent)
        fate.copy_after_ps = random_between(random, 1, weather->latest_ps);
    return fate;
}

static struct net *draw_net(struct random *random)
{
    enum transport transport = random_below(random, 2);
    struct nic_params params = net_params(transport, random_below(random, 4));

    params.payload_bytes = 256U << random_below(random, 5);
    params.plane_balance = (uint8_t)random_below(random, 3);
    params.ack_packets = (uint32_t)ONE_OF(random, 1, 3, 16, 1000);
    params.window_packets = (uint32_t)ONE_OF(random, 1, 2, 7, 64, 300, 32768);
    params.repair_delay_ps = ONE_OF(random, 1, 20, 100) * US;
    params.latency_ps = ONE_OF(random, 0, NIC_LATENCY_PS);
    params.marks = one_in(random, 4) != params.marks;

    struct net *net = net_start(params, (unsigned)ONE_OF(random, 1, 1, 2, 3, 4));

    for (unsigned count = random_between(random, 1, 4); count; count--) {
        unsigned source = random_below(random, NET_HOSTS);
        struct queue_pair_params pair = {.operation = (uint8_t)random_below(random, 3)};

        pair.first_psn = (uint32_t)ONE_OF(random, 0, PSN_COUNT - 5, PSN_COUNT / 2 - 5);
        pair.limit_bps = ONE_OF(random, 0, 0, 10 * GBPS);
        net_connect(net, source, (source + random_between(random, 1, 2)) % NET_HOSTS, pair);
    }
    return net;
}

static void disturb(struct net *net, struct random *random)
{
    unsigned host = random_below(random, NET_HOSTS), plane = random_below(random, net->planes);
    struct flow *flow = &net->flows[random_below(random, net->flow_count)];
    uint32_t mtu = net->params.payload_bytes;

    if (one_in(random, 8))
        net_pause(net, host, plane, 0xff, (uint16_t)random_below(random, 30000));
    else if (one_in(random, 8))
        nic_set_link(net->hosts[host].nic, plane, one_in(random, 2));
    else if (one_in(random, 10))
        net_set_speed(net, host, plane, ONE_OF(random, 10, 56, 400) * GBPS);
    else
        flow_post(flow, ONE_OF(random, 1, mtu, mtu + 1, random_between(random, 1, 20 * mtu),
                               random_between(random, 1, one_in(random, 5) ? 600 * mtu : 50)));
}

/* The weather clears well before the retries could be used up. */
static struct net *run_storm(struct random random, uint64_t idle_step_ps)
{
    struct net *net = draw_net(&random);
    struct weather weather = {.random = random_make(random_next(&random), 0), .until_ps = 3 * MS};

    weather.loss_percent = (uint32_t)ONE_OF(&random, 0, 1, 10, 50, 100);
    weather.copy_percent = (uint32_t)ONE_OF(&random, 0, 5, 30);
    weather.late_percent = (uint32_t)ONE_OF(&random, 0, 5, 100);
    weather.latest_ps = (uint32_t)(ONE_OF(&random, 1, 30, 1500) * US);
    net->script = blow;
    net->context = &weather;
    net->idle_step_ps = idle_step_ps;
    for (unsigned step = 0; step < 24; step++) {
        disturb(net, &random);
        net_run_until(net, net->now_ps + ONE_OF(&random, 0, 1, 10, 100) * US);
    }
    for (unsigned each = 0; each < NET_HOSTS * net->planes; each++)
        nic_set_link(net->hosts[each % NET_HOSTS].nic, each / NET_HOSTS, true);
    net_run(net);
    net->script = NULL;
    net->context = NULL;
    return net;
}

static void all_arrives(struct random *random)
{
    struct net *net = run_storm(*random, 0);
    uint64_t sent_packets = 0;

    for (const struct flow *flow = net->flows; flow < net->flows + net->flow_count; flow++) {
        REQUIRE(flow_is_done(flow));
        CHECK_EQUAL(at_sink(flow)->placed_packets, flow->packets);
        if (flow->params.operation != OPERATION_READ)
            CHECK_EQUAL(at_source(flow)->sent_packets - at_source(flow)->resent_packets,
                        flow->packets);
        sent_packets += at_source(flow)->sent_packets;
    }
    CHECK_EQUAL(net_count(net, OP_DATA), sent_packets);
    CHECK_EQUAL(net->live_packets, 0);
    net_finish(net);
}

TEST(every_byte_is_placed_once_and_every_message_delivered_in_order)
{
    for_each_seed(300, all_arrives);
}

static void idle_calls_change_nothing(struct random *random)
{
    struct net *plain = run_storm(*random, 0), *pestered = run_storm(*random, 777777);

    REQUIRE(plain->seen_count == pestered->seen_count);
    for (unsigned index = 0; index < plain->seen_count; index++) {
        const struct seen *one = &plain->seen[index], *other = &pestered->seen[index];

        REQUIRE(one->at_ps == other->at_ps && one->plane == other->plane &&
                memcmp(one->bytes, other->bytes, KEPT_BYTES) == 0);
    }
    net_finish(plain);
    net_finish(pestered);
}

TEST(extra_calls_to_advance_change_no_frame)
{
    for_each_seed(60, idle_calls_change_nothing);
}

static void close_midway(struct random *random)
{
    struct net *net = draw_net(random);
    struct flow *closed = &net->flows[random_below(random, net->flow_count)];

    for (unsigned index = 0; index < net->flow_count; index++)
        flow_post(&net->flows[index], UINT64_C(100) * net->params.payload_bytes);
    net_run_until(net, random_below(random, 20 * US));
    nic_close(net->hosts[closed->source].nic, closed->params.number);
    nic_close(net->hosts[closed->sink].nic, closed->params.number);
    net_run(net);
    for (const struct flow *flow = net->flows; flow < net->flows + net->flow_count; flow++)
        CHECK(flow == closed ? !flow->failures : flow_is_done(flow));
    net_finish(net);
}

TEST(closing_a_busy_queue_pair_leaves_the_others_alone)
{
    for_each_seed(100, close_midway);
}
