#include <math.h>
#include <stdlib.h>

#include "dataplane/sflow_sampler.h"
#include "test/support/unit.h"

#define BURST 32

static struct port_params ports[] = {{.name = "swp1"}, {.name = "swp2"}};
static const struct switch_params params = {.ports = ports, .port_count = 2};

struct batch {
    struct sflow_batch head;
    struct sflow_sample samples[SFLOW_RING_SAMPLES];
};

static struct sflow_samplers *start(uint32_t sample_rate)
{
    struct sflow_samplers *samplers = sflow_samplers_create(1);

    REQUIRE(samplers);
    sflow_samplers_configure(samplers, &params, sample_rate);
    return samplers;
}

/* A packet's `in_port` is its place in the burst. */
static void send_bursts(struct sflow_samplers *samplers, unsigned count)
{
    static uint8_t buffer[PACKET_MIN_HEADROOM_BYTES + 60];
    static struct packet packets[BURST];
    struct packet *burst[BURST];

    for (uint16_t each = 0; each < BURST; each++) {
        packet_attach(burst[each] = &packets[each], buffer, 60, 60);
        packets[each].in_port = each;
    }
    while (count--)
        sflow_sample(sflow_sampler_of(samplers, 1), burst, BURST);
}

static const struct batch *collect(struct sflow_samplers *samplers, uint64_t now_ps)
{
    static struct batch batch;
    struct payload payload;

    REQUIRE(sflow_samplers_collect(samplers, now_ps, &payload) && payload.length <= sizeof(batch));
    memcpy(&batch, payload.bytes, payload.length);
    free(payload.bytes);
    return &batch;
}

TEST(every_place_in_a_burst_has_the_same_chance)
{
    enum {
        RATE = 64,
        ROUNDS = 500,
        BURSTS = 256
    };
    const double expected = (double)ROUNDS * BURSTS / RATE;
    struct sflow_samplers *samplers = start(RATE);
    unsigned counts[BURST] = {0}, total = 0;

    for (unsigned round = 0; round < ROUNDS; round++) {
        send_bursts(samplers, BURSTS);

        const struct batch *batch = collect(samplers, 0);

        for (unsigned each = 0; each < batch->head.sample_count; each++, total++) {
            CHECK_EQUAL((batch->samples[each].pool - 1) % BURST, batch->samples[each].in_port);
            counts[batch->samples[each].in_port]++;
        }
    }
    for (unsigned place = 0; place < BURST; place++)
        CHECK_NEAR(counts[place], expected, 4 * sqrt(expected));
    CHECK_NEAR(total, BURST * expected, 3 * sqrt(BURST * expected));
    sflow_samplers_free(samplers);
}

TEST(samples_that_find_no_room_or_grow_stale_are_counted)
{
    struct sflow_samplers *samplers = start(1);

    send_bursts(samplers, SFLOW_RING_SAMPLES / BURST + 1);
    CHECK_EQUAL(collect(samplers, 0)->head.sample_count, SFLOW_RING_SAMPLES);
    send_bursts(samplers, 1);
    CHECK_EQUAL(collect(samplers, SFLOW_STALE_PS + 1)->head.sample_count, 0);
    send_bursts(samplers, 1);

    const struct sflow_sample *first = collect(samplers, 0)->samples;

    CHECK_EQUAL(first->drops, 2 * BURST);
    CHECK_EQUAL(first->pool, SFLOW_RING_SAMPLES + 2 * BURST + 1);
    sflow_samplers_free(samplers);
}

TEST(counts_start_again_only_when_their_meaning_changes)
{
    const struct switch_params swapped = {.ports = (struct port_params[]){ports[1], ports[0]},
                                          .port_count = 2};
    struct sflow_samplers *samplers = start(1);
    uint64_t epoch = collect(samplers, 0)->head.epoch;

    send_bursts(samplers, 1);
    sflow_samplers_configure(samplers, &params, 1);

    const struct batch *batch = collect(samplers, 0);

    CHECK(batch->head.epoch == epoch && batch->head.sample_count == BURST);
    send_bursts(samplers, 1);
    sflow_samplers_configure(samplers, &swapped, 1);
    batch = collect(samplers, 0);
    CHECK(batch->head.epoch != epoch && batch->head.sample_count == 0);
    sflow_samplers_configure(samplers, &params, 0);
    CHECK(!sflow_sampler_of(samplers, 1));
    sflow_samplers_free(samplers);
}
