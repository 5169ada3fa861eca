#include "test/pipeline/infiniband/network.h"

#include <stdio.h>
#include <stdlib.h>

#define DRAIN_STEP_BLOCKS 32
#define TELL_GAP_BYTES 1024
#define MAX_IDLE_PERIODS 2000

static const struct port_params *port_of(const struct network *network, const struct host *host)
{
    return &network->rig->params->ports[host->port];
}

static uint64_t period_of(const struct network *network, const struct host *host)
{
    return link_update_period_ps(port_of(network, host), network->rig->cut_through);
}

static void find_ports(struct network *network)
{
    const struct switch_params *params = network->rig->params;

    for (uint32_t port = 0; port < params->port_count; port++) {
        struct host *host = &network->hosts[host_on_port(params, (uint16_t)port)];
        const struct link_params *link = &params->ports[port].link;

        host->port = (uint16_t)port;
        for (unsigned lane = host->lane_count; lane < link->lane_count; lane++) {
            host->lanes[lane].size_blocks = link->lanes[lane].far_buffer_bytes / 64;
            host_lane_reset(&host->lanes[lane]);
            host->wire_blocks[lane] = 0;
            host->drain_ps[lane] = host->tell_ps[lane] = network->rig->now_ps;
        }
        host->lane_count = link->lane_count;
    }
}

struct network *network_start(struct rig *rig, bool sound_links, uint64_t seed)
{
    struct network *network = calloc(1, sizeof(*network));

    REQUIRE(network && rig->params->port_count <= MAX_HOSTS && !rig->driver.last_serial);
    network->rig = rig;
    network->random = random_make(seed, 1);
    network->host_count = rig->params->port_count;
    find_ports(network);
    for (struct host *host = network->hosts; host < network->hosts + network->host_count; host++) {
        host->wire_free_ps = host->repeat_ps = host->last_init_ps = rig->now_ps;
        for (unsigned lane = 0; sound_links && lane < host->lane_count; lane++)
            host_lane_start_full(&host->lanes[lane],
                                 port_of(network, host)->link.lanes[lane].buffer_bytes / 64);
    }
    return network;
}

void network_finish(struct network *network)
{
    rig_finish(network->rig);
    free(network->inputs);
    free(network);
}

struct frame input_frame(const struct input *input)
{
    return input->data.length ? packet_build(input->data) : update_build(input->update);
}

static bool is_lost(struct network *network, const struct host *host, bool is_data)
{
    uint32_t loss_ppm = is_data ? host->data_loss_ppm : host->update_loss_ppm;
    bool lost = random_below(&network->random, PPM_CERTAIN) < loss_ppm;

    *(is_data ? &network->lost_packets : &network->lost_updates) += lost;
    return lost;
}

static void check_data(struct network *network, struct host *host, const struct sent_frame *sent)
{
    REQUIRE(sent->serial && sent->serial <= network->input_count);

    struct input *input = &network->inputs[sent->serial - 1];
    struct packet_spec spec = input->data;
    uint32_t *last_serial = &host->last_serial[spec.from][spec.level][sent_lane(sent)];

    spec.lane = (uint8_t)sent_lane(sent);
    spec.fecn |= network->rig->params->global.infiniband.fecn_threshold && sent_fecn(sent);
    REQUIRE(CHECK_BYTES(sent, packet_build(spec)));
    REQUIRE(sent->serial > *last_serial && &network->hosts[spec.from] != host);
    REQUIRE(spec.dlid || &network->hosts[spec.to] == host);
    *last_serial = sent->serial;
    input->outcomes++;
    host->packets_from[spec.from]++;
}

static void take_from_switch(struct network *network, const struct sent_frame *sent)
{
    struct host *host = &network->hosts[host_on_port(network->rig->params, sent->port)];
    unsigned lane = sent_lane(sent);
    struct in_flight packet = {
        .arrival_ps = sent->time_ps + host->round_trip_ps +
                      bytes_time_ps(sent->length, port_of(network, host)->speed_bps),
        .update.lane = (uint8_t)lane,
    };

    REQUIRE(!host->unplugged && lane < host->lane_count && host->cable_count < CABLE_PACKETS);
    if (is_update(sent)) {
        packet.update = sent_update(sent);
        REQUIRE(CHECK_EQUAL(packet.update.fctbs, host->wire_blocks[lane] % 4096));
        if (packet.update.operand == INIT)
            host->last_init_ps = network->rig->now_ps;
    } else {
        check_data(network, host, sent);
        packet.blocks = blocks_of(sent->length);
        host->wire_blocks[lane] += packet.blocks;
    }
    if (is_lost(network, host, packet.blocks))
        return;
    host->cable[(host->cable_first + host->cable_count++) % CABLE_PACKETS] = packet;
    host->due_ps = time_earlier(host->due_ps, packet.arrival_ps);
}

static void collect(struct network *network)
{
    struct driver *driver = &network->rig->driver;

    for (size_t i = 0; i < driver->sent_count; i++)
        take_from_switch(network, &driver->sent[i]);
    for (size_t i = 0; i < driver->dropped_count; i++)
        network->inputs[driver->dropped[i].serial - 1].outcomes++;
    driver_forget(driver);
}

static void send_to_switch(struct network *network, struct host *host, struct input input)
{
    struct rig *rig = network->rig;
    uint32_t count = network->input_count;

    host->wire_free_ps = rig->now_ps + bytes_time_ps(input.data.length ? input.data.length : 6,
                                                     port_of(network, host)->speed_bps);
    if (is_lost(network, host, input.data.length))
        return;
    if (!(count & (count - 1))) {
        struct input *larger = reallocarray(network->inputs, 2 * count + 1, sizeof(input));

        REQUIRE(larger);
        network->inputs = larger;
    }
    input.time_ps = rig->now_ps;
    input.host = (uint16_t)(host - network->hosts);
    network->inputs[network->input_count++] = input;
    rig_receive(rig, host->port, input_frame(&input));
}

static bool has_packet_and_credit(struct network *network, struct host *host, unsigned lane)
{
    struct packet_spec *next = &host->next[lane];

    if (!host->packets_left[lane])
        return false;
    if (!next->length) {
        *next =
            (struct packet_spec){.from = (uint16_t)(host - network->hosts), .lane = (uint8_t)lane};
        network->choose(network, next);
    }
    return host_lane_credit(&host->lanes[lane]) >= blocks_of(next->length);
}

static void send_next(struct network *network, struct host *host)
{
    uint64_t now_ps = network->rig->now_ps;

    for (unsigned lane = 0; lane < host->lane_count; lane++) {
        if (!host->lanes[lane].wants_to_tell || time_before(now_ps, host->tell_ps[lane]))
            continue;

        struct update update = host_lane_tell(&host->lanes[lane], lane);

        if (update.operand == INIT)
            host->last_init_ps = now_ps;
        host->tell_ps[lane] =
            now_ps + bytes_time_ps(TELL_GAP_BYTES, port_of(network, host)->speed_bps);
        send_to_switch(network, host, (struct input){.update = update});
        return;
    }
    for (unsigned turn = 1; turn <= host->lane_count; turn++) {
        unsigned lane = (host->last_lane + turn) % host->lane_count;

        /* Until lane 0 is up at both ends, the switch's port may be in state init. */
        if (!host->lanes[0].has_normal || !has_packet_and_credit(network, host, lane))
            continue;
        host->last_lane = lane;
        host->packets_left[lane]--;
        host->lanes[lane].sent_blocks += blocks_of(host->next[lane].length);
        send_to_switch(network, host, (struct input){.data = host->next[lane]});
        host->next[lane].length = 0;
        return;
    }
}

static void read_cable(struct host *host, uint64_t now_ps)
{
    for (; host->cable_count; host->cable_count--, host->cable_first++) {
        const struct in_flight *packet = &host->cable[host->cable_first % CABLE_PACKETS];
        struct host_lane *lane = &host->lanes[packet->update.lane];

        if (time_before(now_ps, packet->arrival_ps)) {
            host->due_ps = time_earlier(host->due_ps, packet->arrival_ps);
            return;
        }
        if (packet->blocks)
            host_lane_receive(lane, packet->blocks);
        else
            host_lane_hear(lane, packet->update);
    }
}

static void drain(struct host *host, unsigned number, uint64_t now_ps)
{
    struct host_lane *lane = &host->lanes[number];
    uint32_t blocks = host->drain_ps_per_block[number] && lane->held_blocks > DRAIN_STEP_BLOCKS
                          ? DRAIN_STEP_BLOCKS
                          : lane->held_blocks;

    if (!blocks || host->stuck_lanes >> number & 1)
        return;
    if (!time_before(now_ps, host->drain_ps[number])) {
        host_lane_drain(lane, blocks);
        host->drain_ps[number] = now_ps + (uint64_t)blocks * host->drain_ps_per_block[number];
    }
    if (lane->held_blocks)
        host->due_ps = time_earlier(host->due_ps, host->drain_ps[number]);
}

static void serve(struct network *network, struct host *host)
{
    uint64_t now_ps = network->rig->now_ps;
    bool repeats = !time_before(now_ps, host->repeat_ps);

    if (repeats)
        host->repeat_ps = now_ps + period_of(network, host);
    host->due_ps = host->repeat_ps;
    if (host->unplugged)
        return;
    read_cable(host, now_ps);
    for (unsigned lane = 0; lane < host->lane_count; lane++) {
        host->lanes[lane].wants_to_tell |= repeats;
        drain(host, lane, now_ps);
    }
    if (!time_before(now_ps, host->wire_free_ps))
        send_next(network, host);
    if (time_before(now_ps, host->wire_free_ps)) {
        host->due_ps = time_earlier(host->due_ps, host->wire_free_ps);
        return;
    }
    for (unsigned lane = 0; lane < host->lane_count; lane++)
        if (host->lanes[lane].wants_to_tell)
            host->due_ps = time_earlier(host->due_ps, host->tell_ps[lane]);
}

/* In random order, so that the test favours no host either. */
static void serve_those_due(struct network *network)
{
    struct host *due[MAX_HOSTS];
    unsigned count = 0;

    for (unsigned i = 0; i < network->host_count; i++)
        if (!time_before(network->rig->now_ps, network->hosts[i].due_ps))
            due[count++] = &network->hosts[i];
    while (count) {
        unsigned chosen = random_below(&network->random, count);

        serve(network, due[chosen]);
        due[chosen] = due[--count];
    }
}

void network_run(struct network *network, uint64_t duration_ps)
{
    struct rig *rig = network->rig;
    uint64_t end_ps = rig->now_ps + duration_ps;

    for (unsigned i = 0; i < network->host_count; i++)
        network->hosts[i].due_ps = rig->now_ps;
    while (rig->now_ps != end_ps) {
        uint64_t due_ps = end_ps;

        serve_those_due(network);
        collect(network);
        due_ps = rig_next_event(rig, &due_ps) ? time_earlier(due_ps, end_ps) : end_ps;
        for (unsigned i = 0; i < network->host_count; i++)
            due_ps = time_earlier(due_ps, network->hosts[i].due_ps);
        rig_advance(rig, time_later(due_ps, rig->now_ps));
        collect(network);
    }
}

static uint64_t longest_period_ps(const struct network *network)
{
    uint64_t longest_ps = 0;

    for (unsigned i = 0; i < network->host_count; i++) {
        const struct host *host = &network->hosts[i];
        uint64_t period_ps = period_of(network, host) + host->round_trip_ps +
                             bytes_time_ps(2 * 4096, port_of(network, host)->speed_bps);

        longest_ps = period_ps > longest_ps ? period_ps : longest_ps;
    }
    return longest_ps;
}

static uint64_t work_left(const struct network *network)
{
    uint64_t left = network->rig->driver.live_packets;

    for (const struct host *host = network->hosts; host < network->hosts + network->host_count;
         host++)
        for (unsigned lane = 0; lane < host->lane_count; lane++)
            left += host->packets_left[lane] + host->lanes[lane].held_blocks;
    return left;
}

void network_drain(struct network *network)
{
    for (uint64_t left, before = 0, idle_periods = 0; (left = work_left(network)); before = left) {
        idle_periods = left == before ? idle_periods + 1 : 0;
        REQUIRE(idle_periods < MAX_IDLE_PERIODS);
        network_run(network, longest_period_ps(network));
    }
}

void network_commit(struct network *network, struct switch_params *params)
{
    rig_commit(network->rig, params);
    collect(network);
    find_ports(network);
}

void network_restart_host(struct network *network, unsigned number)
{
    struct host *host = &network->hosts[number];

    for (unsigned lane = 0; lane < host->lane_count; lane++)
        host_lane_reset(&host->lanes[lane]);
    host->last_init_ps = network->rig->now_ps;
}

void network_plug(struct network *network, unsigned number, bool plugged)
{
    struct host *host = &network->hosts[number];

    if (plugged != host->unplugged)
        return;
    rig_set_link(network->rig, host->port, plugged);
    network_restart_host(network, number);
    memset(host->wire_blocks, 0, sizeof(host->wire_blocks));
    host->cable_count = 0;
    host->unplugged = !plugged;
    collect(network);
}

static bool has_all_credit(const struct host_lane *lane, const struct lane_params *params,
                           const struct lane_snapshot *far_end)
{
    /* What was promised from a larger buffer stays promised until it is used. */
    return CHECK(host_lane_credit(lane) >= at_most_2048(params->buffer_bytes / 64)) &&
           CHECK_EQUAL(far_end->granted_blocks, host_lane_credit(lane)) &&
           CHECK_EQUAL(far_end->abr, lane->sent_blocks % 4096) &&
           CHECK_EQUAL(far_end->credit_blocks, at_most_2048(lane->size_blocks));
}

void network_require_all_credit(struct network *network)
{
    for (unsigned i = 0; i < network->host_count; i++) {
        network_plug(network, i, true);
        network->hosts[i].data_loss_ppm = network->hosts[i].update_loss_ppm = 0;
        network->hosts[i].stuck_lanes = 0;
    }
    for (unsigned round = 0; round < 2; round++) {
        network_drain(network);
        network_run(network, 4 * longest_period_ps(network));
    }
    rig_require_empty(network->rig);
    for (unsigned i = 0; i < network->host_count; i++) {
        const struct host *host = &network->hosts[i];
        const struct link_snapshot *link = look_at_link(network->rig, host->port);

        REQUIRE(link->state == LINK_ACTIVE);
        for (unsigned lane = 0; lane < host->lane_count; lane++)
            if (!has_all_credit(&host->lanes[lane], &port_of(network, host)->link.lanes[lane],
                                &link->lanes[lane]))
                printf("on lane %u of host %u\n", lane, i);
    }
}
