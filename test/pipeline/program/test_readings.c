/* What a program reads of the switch, and that neither bursts nor workers change it. */
#include "test/pipeline/program/bench.h"
#include "test/pipeline/rig/seeds.h"

enum {
    QUEUE_BYTES,
    UTILIZATION,
    TX_BYTES,
    SPEED_MBPS,
    TIME_NS,
    ABSENT,
};

#define PROBE_PORT 2
#define KIB_FRAME FRAME(.dscp = 8, .length = 1000) /* 1 KiB on the wire, and 6 cells */
#define KIB_PS (1024 * PS_PER_BYTE_AT_100G)

/* Reads port 1. What comes from PROBE_PORT is only there to have it read. */
static void watch(struct bench *bench, struct pipeline *pipeline, const struct packet *packet,
                  struct program_decision *decision)
{
    uint64_t *read = bench->memory;

    read[QUEUE_BYTES] = program_queue_bytes(pipeline, 1, 1);
    read[UTILIZATION] = program_port_utilization(pipeline, 1);
    read[TX_BYTES] = program_port_tx_bytes(pipeline, 1);
    read[SPEED_MBPS] = program_port_speed_mbps(pipeline, 1);
    read[TIME_NS] = program_arrival_ns(pipeline, packet);
    read[ABSENT] = program_queue_bytes(pipeline, 3, 1) | program_queue_bytes(pipeline, 1, 9) |
                   program_port_utilization(pipeline, 65537) | program_port_tx_bytes(pipeline, 3) |
                   program_port_speed_mbps(pipeline, UINT64_MAX);
    if (packet->in_port == PROBE_PORT)
        decision->action = PROGRAM_DROP;
}

static struct bench *watching(unsigned worker_count)
{
    struct switch_params *params = params_router(3);

    params->global.latency_ps = 0;

    struct bench *bench = bench_start(params, worker_count);

    bench_load(bench, watch, true, NULL);
    return bench;
}

static const uint64_t *probe(struct bench *bench)
{
    bench_receive(bench, PROBE_PORT, KIB_FRAME);
    CHECK_EQUAL(bench->memory[ABSENT], 0);
    return bench->memory;
}

TEST(a_queue_is_read_as_it_is_when_the_packet_arrives)
{
    for (unsigned workers = 1; workers <= 2; workers++) {
        struct bench *bench = watching(workers);

        for (unsigned i = 0; i < 10; i++)
            bench_receive(bench, 0, KIB_FRAME);
        bench_wait(bench, 3 * KIB_PS + 1); /* so four have begun to leave */

        const uint64_t *read = probe(bench);

        CHECK_EQUAL(read[QUEUE_BYTES], 6 * 6 * CELL);
        CHECK_EQUAL(read[TX_BYTES], 4000);
        CHECK_EQUAL(read[SPEED_MBPS], 100000);
        CHECK_EQUAL(read[TIME_NS], 245);
        crew_set_link(bench->crew, 1, false);
        CHECK_EQUAL(probe(bench)[SPEED_MBPS], 0);
        bench_finish(bench);
    }
}

static void send_at_share(struct bench *bench, unsigned count, unsigned one_in_so_many)
{
    for (unsigned i = 0; i < count; i++) {
        bench_receive(bench, 0, KIB_FRAME);
        bench_wait(bench, one_in_so_many * KIB_PS);
    }
}

/* On a slot's edge the past is 128 of these frames' times, and it grows to 144 before the next. */
TEST(utilization_is_the_share_of_the_recent_past_that_was_spent_sending)
{
    for (unsigned workers = 1; workers <= 2; workers++) {
        struct bench *bench = watching(workers);

        CHECK_EQUAL(probe(bench)[UTILIZATION], 0);
        send_at_share(bench, 32, 1);
        CHECK_EQUAL(probe(bench)[UTILIZATION], 250);
        send_at_share(bench, 160, 1);
        CHECK_EQUAL(probe(bench)[UTILIZATION], 1000);
        bench_wait(bench, 64 * KIB_PS);
        CHECK_EQUAL(probe(bench)[UTILIZATION], 500);
        bench_wait(bench, 8 * KIB_PS);
        CHECK_EQUAL(probe(bench)[UTILIZATION], 471); /* 64 of 136 */
        bench_wait(bench, 56 * KIB_PS);
        CHECK_EQUAL(probe(bench)[UTILIZATION], 0);
        send_at_share(bench, 64, 8);
        CHECK_EQUAL(probe(bench)[UTILIZATION], 125);
        bench_finish(bench);
    }
}

TEST(a_frame_counts_only_as_far_as_it_has_left)
{
    struct bench *bench = watching(1);

    bench_receive(bench, 0, FRAME(.length = 8 * 1024 - 24));
    bench_wait(bench, 2 * KIB_PS);
    CHECK_EQUAL(probe(bench)[UTILIZATION], 15); /* 2 of 130 */
    bench_finish(bench);
}

TEST(a_commit_keeps_the_past_of_a_port_unless_its_speed_changes)
{
    struct bench *bench = watching(2);
    struct switch_params *params = params_copy(plan_params(bench->plan));

    send_at_share(bench, 128, 1);
    params->ports[0].speed_bps = 25 * GBPS;
    bench_commit(bench, params_copy(params));
    CHECK_EQUAL(probe(bench)[UTILIZATION], 1000);
    params->ports[1].speed_bps = 25 * GBPS;
    bench_commit(bench, params);
    CHECK_EQUAL(probe(bench)[UTILIZATION], 0);
    CHECK_EQUAL(probe(bench)[TX_BYTES], 128000);
    bench_finish(bench);
}

TEST(time_and_utilization_outlast_the_wrapping_of_the_clock)
{
    struct bench *bench = watching(2);

    send_at_share(bench, 128, 1);
    for (unsigned month = 1; month <= 16; month++) {
        bench_wait(bench, MAX_IDLE_PS);
        CHECK_EQUAL(probe(bench)[TIME_NS],
                    month * (MAX_IDLE_PS / PS_PER_NS) + 128 * KIB_PS / PS_PER_NS);
        CHECK_EQUAL(bench->memory[UTILIZATION], 0);
    }
    send_at_share(bench, 160, 1);
    CHECK_EQUAL(probe(bench)[UTILIZATION], 1000);
    bench_finish(bench);
}

/* Stamps each frame with a count of its own, and does with it whatever that count says. */
static void stir(struct bench *bench, struct pipeline *pipeline, const struct packet *packet,
                 struct program_decision *decision)
{
    static const struct program_copy copy = {2, {0}};
    uint64_t state = bench->memory[0] =
        hash_mix(bench->memory[0], program_arrival_ns(pipeline, packet) + packet->priority);

    memset(bench->head, 0, 80);
    packet_read(packet, bench->head, 14);
    write_number(bench->head + 14, 8, state);
    decision->action = state % 8 < 5 ? state % 8 : PROGRAM_SEND;
    decision->port = state / 8 % 4;
    decision->priority = state / 32 % 2 ? LOSSLESS : PROGRAM_KEEP_PRIORITY;
    if (state / 64 % 2)
        decision->rewrite = (struct program_rewrite){bench->head, 22 + state / 128 % 58, 40};
    decision->copies = &copy;
    decision->copy_count = state / 8192 % 8 == 0;
}

static void stir_by_readings(struct bench *bench, struct pipeline *pipeline,
                             const struct packet *packet, struct program_decision *decision)
{
    bench->memory[0] += program_queue_bytes(pipeline, 1, LOSSLESS) +
                        program_port_utilization(pipeline, 2) + program_port_tx_bytes(pipeline, 0);
    stir(bench, pipeline, packet, decision);
}

/* Ports are served one after another, so only the order within each port is fixed. */
static uint64_t digest_log(const struct bench *bench)
{
    uint64_t sum = 0;

    for (const struct logged *each = bench->log; each < bench->log + bench->log_count; each++) {
        uint64_t facts[] = {each->fate, each->port, each->priority, each->time_ps,
                            digest_bytes(0, each->reason, strlen(each->reason))};

        sum += digest_bytes(digest_bytes(0, facts, sizeof(facts)), each->bytes, each->stored_bytes);
    }
    return sum;
}

static uint64_t run_stirred(struct random random, unsigned burst_packets)
{
    struct switch_params *params = params_lossless_router(3, LIMIT_CELLS(20));
    bool reads_switch = one_in(&random, 2);

    params->ports[1].speed_bps = 10 * GBPS;
    params->ports[1].queues[0].quota = LIMIT_CELLS(30);

    struct bench *bench = bench_start(params, 1);
    struct packet *packets[BURST_PACKETS];
    uint64_t arrival_ps = 0;

    bench_load(bench, reads_switch ? stir_by_readings : stir, reads_switch,
               (const char *[]){"stirred", NULL});
    for (unsigned sent = 0; sent < 16 * BURST_PACKETS; sent++) {
        struct frame frame = one_in(&random, 20)
                                 ? frame_pfc(1 << LOSSLESS, 100)
                                 : FRAME(.to = 1, .length = random_between(&random, 60, 1500));

        arrival_ps += random_below(&random, 100 * PS_PER_NS);
        packets[sent % burst_packets] = driver_make_packet(
            &bench->driver, &frame, (uint16_t)random_below(&random, 3), arrival_ps);
        if ((sent + 1) % burst_packets == 0)
            bench_receive_packets(bench, packets, burst_packets);
    }
    bench_wait(bench, PS_PER_MS);
    CHECK(reads_switch || burst_packets == 1 ? bench->longest_run == 1 : bench->longest_run > 16);
    CHECK(bench_count(bench, FATE_SENT, 1) > 20 && bench_own_drops(bench, "stirred") > 20);

    uint64_t digest = digest_log(bench);

    bench_finish(bench);
    return digest;
}

static void same_in_bursts(struct random *random)
{
    CHECK_EQUAL(run_stirred(*random, BURST_PACKETS), run_stirred(*random, 1));
}

TEST(bursts_of_1_and_32_give_the_same_bytes_at_the_same_times)
{
    for_each_seed(30, same_in_bursts);
}
