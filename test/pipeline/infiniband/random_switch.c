#include "test/pipeline/infiniband/random_switch.h"

#include "test/pipeline/rig/seeds.h"

struct shape random_shape(struct random *random)
{
    struct shape shape = {.host_count = random_between(random, 2, 5),
                          .mtu_bytes = (uint32_t)ONE_OF(random, 256, 1024, 4096)};

    shape.latency_ps = ONE_OF(random, 0, HOP_PS, HOP_PS, PS_PER_US);
    for (unsigned host = 0; host < shape.host_count; host++)
        shape.lane_counts[host] = (uint8_t)(host ? ONE_OF(random, 1, 2, 4, 8, 15) : 15);
    return shape;
}

static uint32_t random_buffer_bytes(struct random *random, const struct shape *shape)
{
    uint32_t spare_blocks = (uint32_t)ONE_OF(random, 1, 10, 200, 200, 3000);

    return 64 * (blocks_of(shape->mtu_bytes + 126) + random_below(random, spare_blocks));
}

/* Every lane has a weight in one table or both, or there are no tables. */
static void choose_arbitration(struct random *random, struct link_params *link)
{
    if (one_in(random, 3))
        return;
    link->high_limit = (uint8_t)ONE_OF(random, 0, 1, 7, HIGH_LIMIT_NONE);
    for (unsigned i = 0; i < link->lane_count + 10U; i++) {
        struct arbitration_params *table = one_in(random, 3) ? &link->high : &link->low;
        bool is_extra = i >= link->lane_count;

        table->entries[table->count].lane =
            (uint8_t)(is_extra ? random_below(random, link->lane_count) : i);
        table->entries[table->count++].weight_blocks =
            (uint8_t)ONE_OF(random, !is_extra, 4, 64, 255);
    }
}

static void choose_discards(struct random *random, struct port_params *port)
{
    struct link_params *link = &port->link;

    link->head_lifetime_ps = ONE_OF(random, 0, 300, 2000, 20000) * PS_PER_NS;
    link->stall_drops = (uint8_t)ONE_OF(random, 0, 1, 7);
    link->checks_pkeys_in = one_in(random, 2);
    link->checks_pkeys_out = one_in(random, 2);
    link->pkeys[link->pkey_count++] = 0xffff;
    link->lane_of_level[random_below(random, 16)] = (uint8_t)random_below(random, 16);
    if (one_in(random, 4))
        port->mtu_bytes = 256;
}

static void choose_port(struct random *random, const struct shape *shape, struct port_params *port,
                        unsigned lane_count)
{
    struct link_params *link = &port->link;

    port->speed_bps = ONE_OF(random, 32 * GBPS, 54545454545, 100 * GBPS, 100 * GBPS, 400 * GBPS);
    port->mtu_bytes = shape->mtu_bytes;
    link->needs_credit = true;
    link->lane_count = (uint8_t)lane_count;
    link->update_period_ps = ONE_OF(random, 2, 5, 11) * PS_PER_US;
    link->marks_when_victim = one_in(random, 2);
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++) {
        link->lanes[lane].buffer_bytes = random_buffer_bytes(random, shape);
        link->lanes[lane].far_buffer_bytes = random_buffer_bytes(random, shape);
        link->lanes[lane].watch.congestion_bytes = lane % 2 ? 3000 : 0;
        link->lanes[lane].watch.latency_ps = shape->host_count % 2 ? 2 * PS_PER_US : 0;
    }
    for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++)
        link->lane_of_level[level] = (uint8_t)(level % lane_count);
    for (unsigned i = 0; i < 16; i++) {
        uint8_t *other = &link->lane_of_level[random_below(random, 16)];
        uint8_t lane = *other;

        *other = link->lane_of_level[i];
        link->lane_of_level[i] = lane;
    }
    choose_arbitration(random, link);
    if (shape->bit_errors)
        link->error_rate = ERROR_RATE_BITS / ONE_OF(random, 10000, 100000, 1000000);
    if (shape->discards)
        choose_discards(random, port);
}

struct switch_params *random_switch(struct random *random, const struct shape *shape)
{
    unsigned count = shape->host_count, first = random_below(random, count);
    uint16_t hosts[MAX_HOSTS] = {0};

    for (unsigned port = 0; port < count; port++)
        hosts[port] = (uint16_t)((first + port) % count);

    struct switch_params *params = params_infiniband_for(hosts, count);
    struct infiniband_params *global = &params->global.infiniband;

    params->global.seed = random_next(random);
    params->global.latency_ps = shape->latency_ps;
    params->global.telemetry.histograms = params->global.seed % 4 == 0;
    params->global.telemetry.flow_entries = params->global.seed % 3 == 0 ? 200 : 0;
    params->global.telemetry.flow_idle_ps = PS_PER_DAY;
    global->checks_icrc = one_in(random, 2);
    global->fecn_threshold = (uint8_t)ONE_OF(random, 0, 8, 15);
    global->fecn_gap_packets = (uint16_t)ONE_OF(random, 0, 3);
    global->lifetime_ps = shape->discards ? ONE_OF(random, 0, 3, 30) * PS_PER_US : 0;
    for (unsigned port = 0; port < count; port++)
        choose_port(random, shape, &params->ports[port], shape->lane_counts[hosts[port]]);
    params_add_lid(params, SPRAYED_LID, PORT_BIT(count) - 1)->balance =
        (uint8_t)ONE_OF(random, BALANCE_ADAPTIVE, BALANCE_ADAPTIVE, BALANCE_HASH);
    params_add_lid(params, GROUP_LID, PORT_BIT(count) - 1);
    return params;
}

void choose_at_random(struct network *network, struct packet_spec *spec)
{
    const struct shape *shape = network->context;
    struct random *random = &network->random;
    uint32_t most_words = (shape->mtu_bytes + 126) / 4;
    uint32_t words = random_between(random, 16, most_words);

    spec->length = 2 + 4 * (uint32_t)ONE_OF(random, 16, words, words, most_words);
    spec->to = (uint16_t)((spec->from + random_between(random, 1, shape->host_count - 1)) %
                          shape->host_count);
    spec->dlid = (uint32_t)ONE_OF(random, 0, 0, 0, 0, 0, SPRAYED_LID, SPRAYED_LID, GROUP_LID);
    spec->level = (uint8_t)random_below(random, 16);
    spec->global = one_in(random, 4);
    spec->fecn = one_in(random, 16);
    spec->queue_pair = random_below(random, 100);
    spec->sequence = network->input_count;
    if (shape->discards && one_in(random, 20))
        spec->pkey = 0x8001;
    if (shape->discards && one_in(random, 20))
        spec->dlid = 0x7777;
}

uint64_t digest_outcome(struct rig *rig, uint64_t start_ps)
{
    uint64_t of_port[MAX_HOSTS] = {0}, of_drops = 0;

    for (size_t i = 0; i < rig->driver.sent_count; i++) {
        const struct sent_frame *sent = &rig->driver.sent[i];

        of_port[sent->port] = digest_bytes(hash_mix(of_port[sent->port], sent->time_ps - start_ps),
                                           sent->bytes, sent->stored_bytes);
    }
    for (size_t i = 0; i < rig->driver.dropped_count; i++) {
        const struct dropped_frame *drop = &rig->driver.dropped[i];

        of_drops += digest_drop(drop, start_ps);
    }
    for (size_t i = 0; i < rig->driver.noticed_count; i++)
        of_drops += digest_notice(&rig->driver.noticed[i], start_ps);
    of_drops += digest_telemetry(rig_look(rig));
    for (uint32_t port = 0; port < rig->params->port_count; port++) {
        const struct link_snapshot *link = look_at_link(rig, (uint16_t)port);

        of_port[port] = digest_bytes(of_port[port], &link->counters, sizeof(link->counters));
        for (const struct lane_snapshot *lane = link->lanes; lane < link->lanes + LANE_COUNT;
             lane++)
            of_port[port] =
                hash_mix(hash_mix(of_port[port], lane->starved_ns),
                         (uint64_t)lane->peak_used_blocks << 32 | lane->peak_queued_blocks);
    }
    return digest_bytes(of_drops, of_port, sizeof(of_port));
}
