#include "dataplane/sflow_sampler.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "pipeline/base/random.h"

struct sflow_sampler {
    /* Set by jobs. */
    const struct global_params *global;
    uint16_t port;
    double log_of_miss; /* of the chance that a packet is passed over */

    /* The worker's. */
    uint64_t until_sample; /* packets, with the one that is sampled */
    uint32_t pool;
    uint32_t drops;
    struct random random;
    atomic_uint written;

    struct sflow_sample ring[SFLOW_RING_SAMPLES];

    /* The main thread's, and far from the next port's worker. */
    atomic_uint taken;
    uint32_t stale;
    char apart[RTE_CACHE_LINE_SIZE];
};

struct sflow_samplers {
    struct sflow_batch head;
    struct sflow_sampler ports[MAX_LIVE_PORTS];
};

struct sflow_samplers *sflow_samplers_create(uint64_t seed)
{
    struct sflow_samplers *samplers = calloc(1, sizeof(*samplers));

    if (samplers)
        samplers->head.epoch = seed;
    return samplers;
}

void sflow_samplers_free(struct sflow_samplers *samplers)
{
    free(samplers);
}

/* The geometric distribution, as if a die were thrown for each packet. */
static uint64_t draw_gap(struct sflow_sampler *sampler)
{
    double uniform = (double)((random_next(&sampler->random) >> 11) + 1) * 0x1p-53;

    return 1 + (uint64_t)(log(uniform) / sampler->log_of_miss);
}

static void start_sampler(struct sflow_sampler *sampler, const struct sflow_batch *head,
                          uint16_t port)
{
    sampler->port = port;
    sampler->log_of_miss = log1p(-1.0 / head->sample_rate);
    sampler->random = random_make(head->epoch, port);
    sampler->until_sample = draw_gap(sampler);
    sampler->pool = sampler->drops = sampler->stale = 0;
    atomic_store(&sampler->taken, atomic_load(&sampler->written));
}

void sflow_samplers_configure(struct sflow_samplers *samplers, const struct switch_params *params,
                              uint32_t sample_rate)
{
    struct sflow_batch *head = &samplers->head;
    bool is_new = sample_rate != head->sample_rate || params->port_count != head->port_count;

    for (uint32_t port = 0; port < params->port_count; port++) {
        is_new |= strcmp(head->port_names[port], params->ports[port].name) != 0;
        memcpy(head->port_names[port], params->ports[port].name, NAME_BYTES);
    }
    head->epoch += is_new;
    head->sample_rate = sample_rate;
    head->port_count = (uint16_t)params->port_count;
    head->is_infiniband = is_infiniband(&params->global);
    for (uint16_t port = 0; sample_rate && port < head->port_count; port++) {
        samplers->ports[port].global = &params->global;
        if (is_new)
            start_sampler(&samplers->ports[port], head, port);
    }
}

struct sflow_sampler *sflow_sampler_of(struct sflow_samplers *samplers, uint16_t port)
{
    return samplers->head.sample_rate ? &samplers->ports[port] : NULL;
}

NOT_INLINE void take_sample(struct sflow_sampler *sampler, const struct packet *packet)
{
    unsigned written = atomic_load_explicit(&sampler->written, memory_order_relaxed);
    struct sflow_sample *sample = &sampler->ring[written % SFLOW_RING_SAMPLES];

    sampler->until_sample = draw_gap(sampler);
    if (written - atomic_load_explicit(&sampler->taken, memory_order_acquire) ==
        SFLOW_RING_SAMPLES) {
        sampler->drops++;
        return;
    }

    uint64_t transit_ns = (packet->departure_ps - packet->arrival_ps) / PS_PER_NS;

    sample->departure_ps = packet->departure_ps;
    sample->pool = sampler->pool;
    sample->drops = sampler->drops;
    sample->frame_bytes = packet_length(packet);
    sample->transit_ns = transit_ns < UINT32_MAX ? (uint32_t)transit_ns : UINT32_MAX;
    sample->in_port = packet->in_port;
    sample->out_port = sampler->port;
    sample->queue = is_infiniband(sampler->global)
                        ? (uint8_t)lrh_lane(packet_data(packet))
                        : sampler->global->priorities[packet->priority % PRIORITY_COUNT].queue;
    sample->stored_bytes = (uint8_t)packet_read(packet, sample->bytes, SFLOW_HEADER_BYTES);
    atomic_store_explicit(&sampler->written, written + 1, memory_order_release);
}

void sflow_sample(struct sflow_sampler *sampler, struct packet *const *packets, unsigned count)
{
    bool has_credit_packets = is_infiniband(sampler->global);

    if (USUALLY(count < sampler->until_sample && !has_credit_packets)) {
        sampler->until_sample -= count;
        sampler->pool += count;
        return;
    }
    for (unsigned each = 0; each < count; each++) {
        if (has_credit_packets && packet_length(packets[each]) == CREDIT_PACKET_BYTES)
            continue;
        sampler->pool++;
        if (--sampler->until_sample == 0)
            take_sample(sampler, packets[each]);
    }
}

static char *empty_ring(struct sflow_sampler *sampler, unsigned count, uint64_t now_ps, char *next)
{
    unsigned taken = atomic_load(&sampler->taken);

    for (; count; count--) {
        struct sflow_sample sample = sampler->ring[taken++ % SFLOW_RING_SAMPLES];

        sample.drops += sampler->stale;
        if (time_before(sample.departure_ps + SFLOW_STALE_PS, now_ps))
            sampler->stale++;
        else
            next = mempcpy(next, &sample, sizeof(sample));
    }
    atomic_store(&sampler->taken, taken);
    return next;
}

bool sflow_samplers_collect(struct sflow_samplers *samplers, uint64_t now_ps, struct payload *batch)
{
    struct sflow_batch head = samplers->head;
    unsigned port_count = head.sample_rate ? head.port_count : 0;
    unsigned counts[MAX_LIVE_PORTS];
    size_t total = 0;

    for (unsigned port = 0; port < port_count; port++) {
        struct sflow_sampler *sampler = &samplers->ports[port];

        counts[port] = atomic_load(&sampler->written) - atomic_load(&sampler->taken);
        total += counts[port];
    }

    char *bytes = malloc(sizeof(head) + total * sizeof(struct sflow_sample));

    if (!bytes)
        return false;

    char *next = bytes + sizeof(head);

    for (unsigned port = 0; port < port_count; port++)
        next = empty_ring(&samplers->ports[port], counts[port], now_ps, next);
    *batch = (struct payload){bytes, (size_t)(next - bytes)};
    head.sample_count = (uint32_t)((batch->length - sizeof(head)) / sizeof(struct sflow_sample));
    memcpy(bytes, &head, sizeof(head));
    return true;
}
