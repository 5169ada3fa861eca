#include "test/pipeline/infiniband/links.h"

/* Port 0 sends, and FAR_LID is behind the next three. */
#define FAR_LID 0x100
#define UPLINKS (PORT_BIT(1) | PORT_BIT(2) | PORT_BIT(3))

static struct switch_params *with_uplinks(enum balance balance, enum eligible eligible)
{
    struct switch_params *params = params_infiniband(4);
    struct port_set_params *set = params_add_lid(params, FAR_LID, UPLINKS);

    set->balance = balance;
    set->eligible = eligible;
    params_set_lanes(params, 0, LANES, 100000);
    return params;
}

static struct switch_params *adaptive(void)
{
    return with_uplinks(BALANCE_ADAPTIVE, ELIGIBLE_ALL);
}

/* Behind whatever has just arrived. */
static uint16_t choice_for(struct rig *rig, uint16_t in_port, struct frame frame)
{
    rig_receive(rig, in_port, frame);

    uint32_t serial = rig->driver.last_serial;
    uint16_t port = NO_PORT;

    rig_wait(rig, 10 * SETTLE_PS);
    for (size_t i = 0; i < rig->driver.sent_count; i++)
        if (rig->driver.sent[i].serial == serial)
            port = rig->driver.sent[i].port;
    driver_forget(&rig->driver);
    return port;
}

static uint64_t choices_for(struct rig *rig, uint16_t in_port, struct frame frame)
{
    uint64_t ports = 0;

    for (unsigned i = 0; i < 60; i++) {
        uint16_t port = choice_for(rig, in_port, frame);

        REQUIRE(port != NO_PORT);
        ports |= PORT_BIT(port);
    }
    return ports;
}

TEST(the_port_with_the_shortest_queue_is_taken)
{
    struct rig *rig = start_sound(adaptive());

    for (unsigned round = 0; round < 30; round++) {
        uint16_t best = 1 + round % 3;

        for (uint16_t port = 1; port <= 3; port++)
            receive_many(rig, 0, PACKET(.to = port, .length = 1026), port == best ? 9 : 10);
        CHECK_EQUAL(choice_for(rig, 0, PACKET(.dlid = FAR_LID)), best);
    }
    finish_empty(rig);
}

TEST(a_wait_is_measured_in_time_and_not_in_bytes)
{
    struct switch_params *params = adaptive();

    params->ports[0].speed_bps = params->ports[2].speed_bps = 400 * GBPS;

    struct rig *rig = start_sound(params);

    for (unsigned round = 0; round < 20; round++) {
        bool fast_is_best = round % 2;

        for (uint16_t port = 1; port <= 3; port++)
            receive_many(rig, 0, PACKET(.to = port, .length = 1026),
                         port != 2      ? 10
                         : fast_is_best ? 36
                                        : 48);
        CHECK_EQUAL(choice_for(rig, 0, PACKET(.dlid = FAR_LID)) == 2, fast_is_best);
    }
    finish_empty(rig);
}

TEST(a_starved_lane_is_worse_than_any_queue_and_matters_only_to_its_own_packets)
{
    struct switch_params *params = adaptive();

    params_need_credit(params, 1, BUFFER_BLOCKS);
    params->ports[1].link.lane_of_level[2] = 3;

    struct rig *rig = start_sound(params);

    grant(rig, 1, 3, 0);
    CHECK_TEXT(fate_of(rig, 0, PACKET(.to = 1, .level = 2)), "");
    for (unsigned round = 0; round < 10; round++) {
        receive_many(rig, 0, PACKET(.to = 2, .level = 2, .length = FULL_BYTES), 100);
        receive_many(rig, 0, PACKET(.to = 3, .level = 2, .length = FULL_BYTES), 99);
        CHECK_EQUAL(choice_for(rig, 0, PACKET(.dlid = FAR_LID, .level = 2)), 3);
    }
    CHECK_EQUAL(choices_for(rig, 0, PACKET(.dlid = FAR_LID)), UPLINKS);
    grant(rig, 1, 3, 1);
    finish_empty(rig);
}

TEST(ties_favour_no_port)
{
    struct rig *rig = start_sound(adaptive());
    unsigned taken[4] = {0};

    for (unsigned i = 0; i < 6000; i++)
        taken[choice_for(rig, 0, PACKET(.dlid = FAR_LID)) % 4]++;

    /* The standard deviation is 37. */
    for (unsigned port = 1; port <= 3; port++)
        CHECK_NEAR(taken[port], 2000, 160);
    finish_empty(rig);
}

/* Mostly like the last, as in a real burst, and now and then whatever could outdate a choice. */
static struct frame next_in_burst(struct random *random, struct packet_spec *spec, uint16_t *port)
{
    switch (random_below(random, 16)) {
    case 0:
        spec->length = BYTES_OF_BLOCKS(1U << random_below(random, 4));
        break;
    case 1:
        spec->level = (uint8_t)random_below(random, 2);
        break;
    case 2:
        spec->dlid = FAR_LID + random_below(random, 2);
        break;
    case 3:
        *port = (uint16_t)random_below(random, 2);
        break;
    case 4:
        return PACKET(.to = 2 + random_below(random, 2), .level = spec->level);
    case 5:
        return PACKET(.dlid = GROUP_LID, .level = spec->level);
    case 6:
        return UPDATE(.operand = random_below(random, 30) ? NORMAL : INIT,
                      .lane = (uint8_t)random_below(random, 2), .fccl = random_below(random, 4096));
    }
    return packet_build(*spec);
}

static uint64_t digest_of_choices(uint64_t seed, unsigned burst_packets)
{
    struct switch_params *params = adaptive();
    struct random random = random_make(seed, 0);
    struct packet_spec spec = {.dlid = FAR_LID};
    struct packet *burst[BURST_PACKETS];
    uint16_t port = 0;
    uint64_t digest = 0;

    params_add_lid(params, FAR_LID + 1, PORT_BIT(1) | PORT_BIT(3));
    params_add_lid(params, GROUP_LID, PORT_BIT(2));
    params_need_credit(params, 1, 80);
    params->ports[2].speed_bps = seed % 2 ? 100 * GBPS : 200 * GBPS;
    params->ports[3].mtu_bytes = 256; /* so that it refuses some */
    params->global.latency_ps = seed % 4 < 2 ? HOP_PS : 0;

    struct rig *rig = start_sound(params);
    uint64_t time_ps = rig->now_ps;

    for (unsigned i = 0; i < 80 * BURST_PACKETS; i++) {
        struct frame frame = next_in_burst(&random, &spec, &port);

        /* By less than a packet, or for long enough that the queues are even again. */
        if (!random_below(&random, 6))
            time_ps += random_below(&random, random_below(&random, 2) ? 3000 : 6 * HOP_PS);
        burst[i % burst_packets] = driver_make_packet(&rig->driver, &frame, port, time_ps);
        if ((i + 1) % burst_packets == 0)
            rig_receive_packets(rig, burst, burst_packets);
    }
    rig_wait(rig, SETTLE_PS);
    CHECK(data_count(rig, 2) && data_count(rig, 3));
    for (size_t i = 0; i < rig->driver.sent_count; i++) {
        const struct sent_frame *sent = &rig->driver.sent[i];

        digest += hash_mix(sent->time_ps, (uint64_t)sent->length << 16 | sent->port);
    }
    rig_finish(rig);
    return digest;
}

TEST(packets_that_come_together_are_routed_as_if_they_came_one_by_one)
{
    for (uint64_t seed = 0; seed < 40; seed++)
        CHECK_EQUAL(digest_of_choices(seed, BURST_PACKETS), digest_of_choices(seed, 1));
}

TEST(load_is_shared_in_proportion_to_speed)
{
    struct switch_params *params = adaptive();

    params->ports[0].speed_bps = 800 * GBPS;
    params->ports[2].speed_bps = 200 * GBPS;
    params->ports[3].speed_bps = 400 * GBPS;

    struct rig *rig = start_sound(params);

    rig_receive_train(rig, 0, PACKET(.dlid = FAR_LID, .length = 1026), 2100);
    rig_drain(rig);
    CHECK_NEAR(data_count(rig, 1), 300, 5);
    CHECK_NEAR(data_count(rig, 2), 600, 5);
    CHECK_NEAR(data_count(rig, 3), 1200, 5);
    finish_empty(rig);
}

TEST(only_active_ports_other_than_the_ingress_are_taken)
{
    struct switch_params *params = adaptive();
    struct frame packet = PACKET(.dlid = FAR_LID);

    params->ports[3].link.state = LINK_ARMED;

    struct rig *rig = start_sound(params);

    CHECK_EQUAL(choices_for(rig, 0, packet), PORT_BIT(1) | PORT_BIT(2));
    CHECK_EQUAL(choices_for(rig, 1, packet), PORT_BIT(2));
    rig_set_link(rig, 2, false);
    CHECK_EQUAL(choices_for(rig, 0, packet), PORT_BIT(1));
    rig_set_link(rig, 1, false);
    rig_offer(rig, 0, packet);
    CHECK_EQUAL(rig->driver.dropped_count, 1);
    rig_set_link(rig, 2, true);
    CHECK_EQUAL(choices_for(rig, 0, packet), PORT_BIT(2));
    finish_empty(rig);
}

TEST(a_packet_that_is_not_eligible_takes_the_first_port_that_is_up)
{
    struct rig *rig = start_sound(with_uplinks(BALANCE_ADAPTIVE, ELIGIBLE_MARKED));

    for (int global = 0; global <= 1; global++) {
        CHECK_EQUAL(choices_for(rig, 0, PACKET(.dlid = FAR_LID, .global = global)), PORT_BIT(1));
        CHECK_EQUAL(choices_for(rig, 0, PACKET(.dlid = FAR_LID, .global = global, .marked = true)),
                    UPLINKS);
    }
    CHECK_EQUAL(
        choices_for(rig, 0, sealed_with_byte(PACKET(.dlid = FAR_LID, .raw = true), 8, 0xff)),
        PORT_BIT(1));
    rig_set_link(rig, 1, false);
    CHECK_EQUAL(choices_for(rig, 0, PACKET(.dlid = FAR_LID)), PORT_BIT(2));
    finish_empty(rig);
}

TEST(hashing_keeps_a_flow_on_one_port_and_spreads_flows_evenly)
{
    struct rig *rig = start_sound(with_uplinks(BALANCE_HASH, ELIGIBLE_ALL));
    unsigned taken[4] = {0};

    for (uint32_t flow = 0; flow < 1500; flow++) {
        struct packet_spec spec = {.dlid = FAR_LID, .from = flow % 5, .queue_pair = flow / 5};
        uint16_t port = choice_for(rig, 0, packet_build(spec));

        taken[port % 4]++;
        spec.sequence = flow;
        spec.fecn = true;
        spec.length = 130;
        receive_many(rig, 0, PACKET(.to = port), 3);
        CHECK_EQUAL(choice_for(rig, 0, packet_build(spec)), port);
    }

    /* The standard deviation is 18. */
    for (unsigned port = 1; port <= 3; port++)
        CHECK_NEAR(taken[port], 500, 80);
    finish_empty(rig);
}
