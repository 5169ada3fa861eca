/* Hosts that obey their credits, in the cases whose throughput arithmetic gives. */
#include "test/pipeline/infiniband/network.h"

#define SINK 0
#define PACKET_BYTES 1022 /* 16 blocks */
#define RUN_PS (400 * PS_PER_US)
#define PACKETS_PER_RUN ((double)RUN_PS / WIRE_PS(PACKET_BYTES))
#define ENDLESS 1000000

static void choose_sink(struct network *network, struct packet_spec *spec)
{
    (void)network;
    spec->to = SINK;
    spec->level = spec->lane;
    spec->length = PACKET_BYTES;
}

static struct switch_params *with_hosts(unsigned count, uint32_t buffer_blocks)
{
    struct switch_params *params = params_infiniband(count);

    for (unsigned port = 0; port < count; port++) {
        params_set_lanes(params, (uint16_t)port, LANES, buffer_blocks);
        params_need_credit(params, (uint16_t)port, BUFFER_BLOCKS);
    }
    return params;
}

static struct network *start(struct switch_params *params, struct workers workers)
{
    struct rig_options options = {.cut_through = true, .sound_links = true, .workers = workers};
    struct network *network = network_start(rig_start_with(params, options), true, 1);

    network->choose = choose_sink;
    return network;
}

/* Counts from when the buffers have filled. */
static void measure(struct network *network)
{
    network_run(network, RUN_PS / 4);
    memset(network->hosts[SINK].packets_from, 0, sizeof(network->hosts[SINK].packets_from));
    network_run(network, RUN_PS);
}

static double share_of(const struct network *network, unsigned host)
{
    return (double)network->hosts[SINK].packets_from[host] / PACKETS_PER_RUN;
}

static void finish(struct network *network)
{
    for (unsigned i = 0; i < network->host_count; i++)
        memset(network->hosts[i].packets_left, 0, sizeof(network->hosts[i].packets_left));
    network_require_all_credit(network);
    CHECK_EQUAL(rig_look(network->rig)->totals.dropped, 0);
    network_finish(network);
}

TEST(an_incast_fills_the_wire_loses_nothing_and_favours_no_port_or_worker)
{
    for (unsigned workers = 0; workers <= 3; workers += 3) {
        struct network *network = start(
            with_hosts(8, 256), (struct workers){.count = workers, .longest_delay_ps = 50000});

        for (unsigned host = 1; host < 8; host++)
            network->hosts[host].packets_left[0] = ENDLESS;
        measure(network);
        for (unsigned host = 1; host < 8; host++)
            CHECK_NEAR(share_of(network, host), 1.0 / 7, 0.004);
        finish(network);
    }
}

TEST(a_long_cable_carries_one_buffer_in_each_round_trip)
{
    const uint32_t round_trip_ps = 10 * PS_PER_US;
    struct network *network = start(with_hosts(2, 320), (struct workers){0});

    network->hosts[1].round_trip_ps = round_trip_ps;
    network->hosts[1].packets_left[0] = ENDLESS;
    measure(network);

    /* A block also waits for the switch, and up to an eighth of the buffer for its update. */
    double least_ps = round_trip_ps + HOP_PS + WIRE_PS(PACKET_BYTES + 6);
    double most_ps = least_ps + WIRE_PS(320 * 64) / 8.0;

    CHECK(share_of(network, 1) <= 20 * WIRE_PS(PACKET_BYTES) / least_ps + 0.004);
    CHECK(share_of(network, 1) >= 20 * WIRE_PS(PACKET_BYTES) / most_ps - 0.004);
    finish(network);
}

TEST(a_slow_receiver_slows_its_own_lane_and_leaves_the_rest_of_the_wire_to_others)
{
    struct network *network = start(with_hosts(3, 256), (struct workers){0});

    network->hosts[SINK].drain_ps_per_block[1] = 4 * WIRE_PS(PACKET_BYTES) / 16;
    network->hosts[1].packets_left[1] = network->hosts[2].packets_left[2] = ENDLESS;
    measure(network);
    CHECK_NEAR(share_of(network, 1), 0.25, 0.005);
    CHECK_NEAR(share_of(network, 2), 0.75, 0.005);
    finish(network);
}

TEST(lanes_share_a_port_by_their_weights_however_many_hosts_use_each)
{
    struct switch_params *params = with_hosts(5, 512);

    params->ports[SINK].link.low = (struct arbitration_params){2, {{1, 192}, {2, 64}}};

    struct network *network = start(params, (struct workers){0});

    network->hosts[1].packets_left[1] = ENDLESS;
    for (unsigned host = 2; host < 5; host++)
        network->hosts[host].packets_left[2] = ENDLESS;
    measure(network);
    CHECK_NEAR(share_of(network, 1), 0.75, 0.005);
    for (unsigned host = 2; host < 5; host++)
        CHECK_NEAR(share_of(network, host), 0.25 / 3, 0.005);
    finish(network);
}
