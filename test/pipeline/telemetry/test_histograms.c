#include <stdlib.h>

#include "test/pipeline/infiniband/links.h"
#include "test/pipeline/rig/seeds.h"

#define MOST_VALUES 20000

static int compare_values(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

/* A quantile is the value of nearest rank, or at most a 32nd more. Sorts the values. */
static void check_holds(const struct histogram *histogram, uint64_t *values, uint64_t count)
{
    static const uint32_t quantiles_ppm[] = {1, 500000, 900000, 990000, 999000, 999900, 1000000};
    uint64_t sum = 0;

    qsort(values, count, sizeof(*values), compare_values);
    for (uint64_t i = 0; i < count; i++)
        sum += values[i];
    CHECK_EQUAL(histogram_count(histogram), count);
    CHECK_EQUAL(histogram->sum, sum);
    CHECK_EQUAL(histogram->max, values[count - 1]);
    for (unsigned i = 0; i < sizeof(quantiles_ppm) / sizeof(quantiles_ppm[0]); i++) {
        uint64_t exact = values[(count * quantiles_ppm[i] + 999999) / 1000000 - 1];
        uint64_t told = histogram_quantile(histogram, quantiles_ppm[i]);

        CHECK(told >= exact && told <= exact + exact / 32 && told <= histogram->max);
    }
}

static void matches_sorted_values(struct random *random)
{
    static uint64_t values[MOST_VALUES];
    struct histogram parts[2] = {0};
    uint32_t count = (uint32_t)ONE_OF(random, 1, 2, 100, 10000, 10001, MOST_VALUES);
    uint32_t least_shift = random_between(random, 20, 60);

    for (uint32_t i = 0; i < count; i++) {
        values[i] = 32 + (random_next(random) >> random_between(random, least_shift, 63));
        histogram_add(&parts[one_in(random, 3)], values[i]);
    }
    histogram_merge(&parts[0], &parts[1]);
    check_holds(&parts[0], values, count);
}

TEST(quantiles_are_those_of_the_sorted_values_or_a_32nd_more)
{
    for_each_seed(40, matches_sorted_values);
}

TEST(a_bucket_ends_with_its_limit_and_the_outer_ones_take_the_rest)
{
    struct histogram histogram = {0};

    for (unsigned bucket = 0; bucket + 1 < HISTOGRAM_BUCKETS; bucket++) {
        CHECK_EQUAL(histogram_bucket(histogram_bucket_limit(bucket)), bucket);
        CHECK_EQUAL(histogram_bucket(histogram_bucket_limit(bucket) + 1), bucket + 1);
    }
    CHECK_EQUAL(histogram_bucket(0) + histogram_bucket(1) + histogram_bucket(32), 0);
    CHECK_EQUAL(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
    CHECK_EQUAL(histogram_quantile(&histogram, 500000), 0);
    histogram_add(&histogram, 0);
    CHECK_EQUAL(histogram_quantile(&histogram, 500000), 0);
    histogram_add(&histogram, UINT64_MAX);
    histogram_add(&histogram, UINT64_MAX);
    CHECK_EQUAL(histogram_quantile(&histogram, 500000), UINT64_MAX);
    CHECK(histogram.sum == (unsigned __int128)UINT64_MAX * 2);
}

/* What a queue held as a frame left is worked out from the times at which all came and went. */
static void check_queue(struct rig *rig, const struct histograms_snapshot *told)
{
    static uint64_t latencies_ps[MOST_VALUES], occupancies[MOST_VALUES];
    static struct sent_frame own[MOST_VALUES];
    uint64_t count = 0, cell = rig->params->global.cell_bytes;

    for (size_t i = 0; i < rig->driver.sent_count; i++) {
        const struct sent_frame *sent = &rig->driver.sent[i];

        if (sent->port == told->port && sent->serial &&
            told->queue == (rig->driver.infiniband ? sent_lane(sent) : sent_dscp(sent) / 8U))
            own[count++] = *sent;
    }
    for (uint64_t i = 0; i < count; i++) {
        latencies_ps[i] = own[i].time_ps - own[i].arrival_ps;
        occupancies[i] = 0;
        for (uint64_t j = i; j < count && own[j].arrival_ps < own[i].time_ps; j++)
            occupancies[i] += (own[j].length + cell - 1) / cell * cell;
    }
    REQUIRE(count);
    check_holds(&told->histograms.latency_ps, latencies_ps, count);
    check_holds(&told->histograms.occupancy_bytes, occupancies, count);
}

static void matches_what_was_sent(struct random *random)
{
    bool infiniband = one_in(random, 2);
    struct switch_params *params = (infiniband ? params_infiniband : params_router)(4);
    unsigned queues = random_between(random, 1, 2);

    params->global.telemetry.histograms = true;
    params->ports[3].speed_bps = 25 * GBPS;
    for (uint16_t port = 0; infiniband && port < 2; port++)
        params_set_lanes(params, port, LANES, 100000);

    struct rig *rig = start_sound(params);

    for (unsigned i = 0; i < 1000; i++) {
        uint16_t from = (uint16_t)one_in(random, 8), to = (uint16_t)random_between(random, 2, 3);
        uint8_t queue = (uint8_t)(1 + random_below(random, queues));
        uint32_t length = 62 + 4 * random_below(random, 400);

        rig_receive_train(rig, from,
                          infiniband
                              ? PACKET(.from = from, .to = to, ON_LANE(queue), .length = length)
                              : FRAME(.from = from, .to = to, .dscp = 8 * queue, .length = length),
                          1);
        rig_wait(rig, one_in(random, 100) ? SETTLE_PS : 0);
    }
    rig_drain(rig);

    const struct snapshot *snapshot = rig_look(rig);

    REQUIRE(CHECK_EQUAL(snapshot->histogram_count, 2 * queues));
    for (unsigned i = 0; i < 2 * queues; i++) {
        CHECK_EQUAL(snapshot->histograms[i].port, 2 + i / queues);
        CHECK_EQUAL(snapshot->histograms[i].queue, 1 + i % queues);
        check_queue(rig, &snapshot->histograms[i]);
    }
    rig_finish(rig);
}

TEST(a_queue_or_lane_counts_the_latency_and_occupancy_of_each_packet_that_it_sends)
{
    for_each_seed(12, matches_what_was_sent);
}

TEST(histograms_outlast_a_commit_until_they_are_cleared_or_turned_off)
{
    for (unsigned workers = 0; workers <= 2; workers += 2) {
        struct switch_params *params = params_router(3);

        params->global.telemetry.histograms = true;

        struct rig *rig = rig_start_crew(params, true, (struct workers){.count = workers});

        for (unsigned round = 0; round < 3; round++) {
            rig_offer(rig, 0, FRAME(.to = 2));
            rig_offer(rig, 0, FRAME(.to = 1));
            rig_commit(rig, params_copy(rig->params));
        }

        const struct snapshot *snapshot = rig_look(rig);

        REQUIRE(snapshot->histogram_count == 2);
        for (unsigned i = 0; i < 2; i++) {
            CHECK_EQUAL(snapshot->histograms[i].port, 1 + i);
            CHECK_EQUAL(snapshot->histograms[i].histograms.latency_ps.sum, 3 * LATENCY_PS);
        }
        rig_clear_telemetry(rig);
        rig_offer(rig, 0, FRAME(.to = 1));
        REQUIRE(rig_look(rig)->histogram_count == 1);
        CHECK_EQUAL(histogram_count(&rig_look(rig)->histograms[0].histograms.latency_ps), 1);
        rig_commit(rig, params_router(3));
        rig_offer(rig, 0, FRAME(.to = 1));
        CHECK_EQUAL(rig_look(rig)->histogram_count, 0);
        rig_finish(rig);
    }
}
