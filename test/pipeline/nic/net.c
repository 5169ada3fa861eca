#include "test/pipeline/nic/net.h"

#include <stdlib.h>

#define MOST_FRAMES 400000

struct flight {
    struct flight *next;
    uint64_t arrival_ps;
    unsigned to;
    struct seen frame;
};

static struct packet *make_packet(struct net *net, uint32_t stored_bytes, uint32_t frame_bytes)
{
    /* No longer than it says, so that a sanitizer sees a read past its end. */
    uint8_t *buffer = malloc(PACKET_MIN_HEADROOM_BYTES + stored_bytes);
    struct packet *packet = aligned_alloc(_Alignof(struct packet), sizeof(*packet));

    REQUIRE(buffer && packet);
    memset(packet, 0, sizeof(*packet));
    memset(buffer, 0xee, PACKET_MIN_HEADROOM_BYTES + stored_bytes);
    packet_attach(packet, buffer, (uint16_t)stored_bytes, frame_bytes);
    net->live_packets++;
    return packet;
}

static struct packet *allocate(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    struct net *net = ((struct net_host *)context)->net;

    if (net->packets_left == 0)
        return NULL;
    net->packets_left--;
    return make_packet(net, stored_bytes, frame_bytes);
}

static void release(void *context, struct packet *packet)
{
    ((struct net_host *)context)->net->live_packets--;
    free(packet->mbuf.buf_addr);
    free(packet);
}

static struct mac port_mac(unsigned host, unsigned plane)
{
    return (struct mac){{2, 0, 0, 1, (uint8_t)plane, (uint8_t)host}};
}

static void fly(struct net *net, const struct seen *frame, uint64_t arrival_ps, bool marks)
{
    struct flight *flight = malloc(sizeof(*flight)), **link = &net->flights;

    REQUIRE(flight);
    *flight = (struct flight){NULL, arrival_ps, frame->bytes[AT_IP + 18], *frame};

    struct mac mac = port_mac(flight->to, frame->plane);
    uint8_t *ip = flight->frame.bytes + AT_IP;

    memcpy(flight->frame.bytes, &mac, sizeof(mac));
    if (marks && ip[1] & 3) {
        uint32_t sum = (uint16_t)~load_be16(ip + 10) + (uint32_t)(3 - (ip[1] & 3));

        ip[1] |= 3;
        store_be16(ip + 10, (uint16_t) ~(sum + (sum >> 16)));
    }
    while (*link && (*link)->arrival_ps <= arrival_ps)
        link = &(*link)->next;
    flight->next = *link;
    *link = flight;
}

static void carry(struct net *net, const struct seen *frame, uint64_t last_bit_ps)
{
    struct fate fate = net->script ? net->script(net, frame) : (struct fate){0};
    uint64_t *free_ps = &net->narrow_free_ps[frame->plane];

    if (fate.drops)
        return;
    if (frame->host == 0 && net->narrow_bps[frame->plane]) {
        fate.marks |= *free_ps > last_bit_ps + US;
        last_bit_ps = *free_ps = (*free_ps > last_bit_ps ? *free_ps : last_bit_ps) +
                                 frame_time_ps(frame->length, net->narrow_bps[frame->plane]);
    }
    fly(net, frame, last_bit_ps + CABLE_PS + fate.late_ps, fate.marks);
    if (fate.copy_after_ps)
        fly(net, frame, last_bit_ps + CABLE_PS + fate.late_ps + fate.copy_after_ps, false);
}

static void transmit(void *context, unsigned plane, struct packet *packet)
{
    struct net_host *host = context;
    struct net *net = host->net;

    REQUIRE(net->seen_count < MOST_FRAMES && packet->mbuf.data_len <= KEPT_BYTES);
    REQUIRE(packet->departure_ps == net->now_ps && net->now_ps >= host->free_ps[plane]);
    if (net->seen_count == net->seen_room) {
        net->seen_room = 2 * net->seen_room + 64;
        net->seen = reallocarray(net->seen, net->seen_room, sizeof(*net->seen));
        REQUIRE(net->seen);
    }

    struct seen *frame = &net->seen[net->seen_count++];

    *frame = (struct seen){.at_ps = net->now_ps,
                           .host = (unsigned)(host - net->hosts),
                           .plane = plane,
                           .length = packet_length(packet),
                           .stored = packet->mbuf.data_len};
    memcpy(frame->bytes, packet_data(packet), frame->stored);
    release(context, packet);
    frame->opcode = frame->bytes[AT_BTH];
    frame->asks = frame->bytes[AT_BTH + 8] & 0x80;
    frame->queue_pair = seen_word(frame, AT_BTH + 4) % PSN_COUNT;
    frame->psn = seen_word(frame, AT_BTH + 8) % PSN_COUNT;
    host->free_ps[plane] = net->now_ps + frame_time_ps(frame->length, host->speed_bps[plane]);
    carry(net, frame, host->free_ps[plane]);
}

static void placed(void *context, void *owner, const struct packet *packet, uint32_t payload_bytes,
                   uint64_t now_ps)
{
    struct flow *flow = owner;
    uint32_t index =
        (load_be32(packet_data(packet) + AT_BTH + 8) - flow->params.first_psn) % PSN_COUNT;

    REQUIRE(context == &flow->net->hosts[flow->sink] && now_ps == flow->net->now_ps);
    REQUIRE(index < flow->packets && payload_bytes && flow->unplaced_bytes[index] == payload_bytes);
    flow->unplaced_bytes[index] = 0;
    while (flow->placed_packets < flow->packets && !flow->unplaced_bytes[flow->placed_packets])
        flow->placed_packets++;
}

static void delivered(void *context, void *owner, uint32_t tag, uint64_t now_ps)
{
    struct flow *flow = owner;

    REQUIRE(context == &flow->net->hosts[flow->sink]);
    REQUIRE(flow->delivered < flow->posted && tag == TAG_OF(flow->delivered));
    REQUIRE(flow->placed_packets >= flow->end_packet[flow->delivered]);
    flow->delivered++;
    flow->delivered_ps = now_ps;
}

static void acknowledged(void *context, void *owner, uint32_t tag, uint64_t now_ps)
{
    struct flow *flow = owner;

    REQUIRE(context == &flow->net->hosts[flow->source] && now_ps == flow->net->now_ps);
    REQUIRE(flow->acknowledged < flow->delivered && tag == TAG_OF(flow->acknowledged));
    flow->acknowledged++;
}

static unsigned poster_of(const struct flow *flow)
{
    return flow->params.operation == OPERATION_READ ? flow->sink : flow->source;
}

static void failed(void *context, void *owner, uint64_t now_ps)
{
    struct flow *flow = owner;

    REQUIRE(context == &flow->net->hosts[poster_of(flow)] && flow->failures++ == 0);
    flow->failed_ps = now_ps;
}

struct nic_params net_params(enum transport transport, enum congestion congestion)
{
    return (struct nic_params){
        .payload_bytes = MTU,
        .transport = transport,
        .congestion = congestion,
        .marks = transport == TRANSPORT_SELECTIVE,
        .mark_bth_byte = 8,
        .mark_mask = 0x40,
        .signal_dscp = SIGNAL_DSCP,
        .priority_of_dscp = {[DATA_DSCP] = DATA_PRIORITY, [SIGNAL_DSCP] = SIGNAL_PRIORITY},
        .obeyed_priorities = 1 << DATA_PRIORITY,
        .latency_ps = NIC_LATENCY_PS,
        .ack_packets = 16,
        .window_packets = 32768,
        .ack_timeout_ps = MS,
        .retries = 7,
        .repair_delay_ps = 50 * US,
        .cnp_gap_ps = 4 * US,
        .plane_timeout_ps = 200 * US,
        .dcqcn = {3906, US, 4 * US, 30 * US, 0, 1, 5000, 20000, 2500, false},
        .hpcc = {950000, 5, 400, 2500},
        .rtt_ecn = {6 * US, 10000, 500000, true},
    };
}

struct nic_driver net_driver(struct net *net, unsigned host)
{
    return (struct nic_driver){.context = &net->hosts[host],
                               .allocate = allocate,
                               .release = release,
                               .transmit = transmit,
                               .placed = placed,
                               .delivered = delivered,
                               .acknowledged = acknowledged,
                               .failed = failed};
}

void net_replace_nic(struct net *net, unsigned index, const struct nic_driver *driver)
{
    struct net_host *host = &net->hosts[index];
    struct nic_port_params ports[MAX_PLANES];

    for (unsigned plane = 0; plane < net->planes; plane++) {
        ports[plane] = (struct nic_port_params){.mac = port_mac(index, plane),
                                                .gateway_mac = port_mac(0xff, plane),
                                                .speed_bps = LINE_BPS};
        host->speed_bps[plane] = LINE_BPS;
    }
    nic_destroy(host->nic);
    host->net = net;
    host->nic = nic_create(&net->params, NIC_ADDRESS(index), ports, net->planes, driver);
    REQUIRE(host->nic);
}

struct net *net_start(struct nic_params params, unsigned planes)
{
    struct net *net = calloc(1, sizeof(*net));

    REQUIRE(net);
    net->params = params;
    net->planes = planes;
    net->packets_left = -1;
    for (unsigned index = 0; index < NET_HOSTS; index++) {
        struct nic_driver driver = net_driver(net, index);

        net_replace_nic(net, index, &driver);
    }
    return net;
}

void net_finish(struct net *net)
{
    for (unsigned index = 0; index < NET_HOSTS; index++) {
        CHECK(net->packets_left == 0 || !nic_is_out_of_memory(net->hosts[index].nic));
        nic_destroy(net->hosts[index].nic);
    }
    CHECK_EQUAL(net->live_packets, 0);
    for (struct flight *flight; (flight = net->flights); free(flight))
        net->flights = flight->next;
    for (unsigned index = 0; index < net->flow_count; index++)
        free(net->flows[index].unplaced_bytes);
    free(net->seen);
    free(net);
}

struct flow *net_connect(struct net *net, unsigned source, unsigned sink,
                         struct queue_pair_params params)
{
    REQUIRE(net->flow_count < NET_FLOWS);

    struct flow *flow = &net->flows[net->flow_count];

    params.number = params.number ?: 0x123450 + net->flow_count;
    params.dscp = params.dscp ?: DATA_DSCP;
    params.source_port = (uint16_t)(50000 + net->flow_count++);
    params.base_rtt_ps = BASE_RTT_PS;
    params.owner = flow;
    params.peer_address = NIC_ADDRESS(source);
    REQUIRE(nic_open(net->hosts[sink].nic, &params));
    params.peer_address = NIC_ADDRESS(sink);
    params.is_source = true;
    REQUIRE(nic_open(net->hosts[source].nic, &params));
    *flow = (struct flow){.net = net, .params = params, .source = source, .sink = sink};
    return flow;
}

struct flow *net_flow(struct net *net, enum operation operation, uint64_t bytes)
{
    struct flow *flow = net_connect(net, 0, 1, (struct queue_pair_params){.operation = operation});

    flow_post(flow, bytes);
    return flow;
}

void flow_post(struct flow *flow, uint64_t bytes)
{
    uint32_t mtu = flow->net->params.payload_bytes;

    flow->unplaced_bytes =
        reallocarray(flow->unplaced_bytes, flow->packets + bytes / mtu + 1, sizeof(uint32_t));
    REQUIRE(flow->unplaced_bytes && flow->posted < FLOW_MESSAGES);
    for (uint64_t at = 0; at < bytes; at += mtu)
        flow->unplaced_bytes[flow->packets++] = bytes - at < mtu ? (uint32_t)(bytes - at) : mtu;
    flow->end_packet[flow->posted] = flow->packets;
    flow->posted_bytes += bytes;
    REQUIRE(nic_post(flow->net->hosts[poster_of(flow)].nic, flow->params.number, bytes,
                     TAG_OF(flow->posted++)));
}

bool flow_is_done(const struct flow *flow)
{
    return flow->delivered == flow->posted && !flow->failures &&
           at_sink(flow)->placed_bytes == flow->posted_bytes &&
           flow->acknowledged == (flow->params.operation == OPERATION_READ ? 0 : flow->posted);
}

const struct queue_pair_counters *at_source(const struct flow *flow)
{
    return nic_queue_pair_counters(flow->net->hosts[flow->source].nic, flow->params.number);
}

const struct queue_pair_counters *at_sink(const struct flow *flow)
{
    return nic_queue_pair_counters(flow->net->hosts[flow->sink].nic, flow->params.number);
}

void net_inject(struct net *net, unsigned host, const struct seen *frame)
{
    struct packet *packet = make_packet(net, frame->stored, frame->length);

    memcpy(packet_data(packet), frame->bytes, frame->stored);
    packet->in_port = (uint16_t)frame->plane;
    packet->arrival_ps = net->now_ps;
    nic_receive(net->hosts[host].nic, packet);
}

static uint64_t next_event_ps(const struct net *net)
{
    uint64_t next_ps = net->flights ? net->flights->arrival_ps : UINT64_MAX, when_ps;

    for (unsigned index = 0; index < NET_HOSTS; index++)
        if (nic_next_event(net->hosts[index].nic, &when_ps) && when_ps < next_ps)
            next_ps = when_ps;
    REQUIRE(next_ps >= net->now_ps);
    return next_ps;
}

/* A NIC with nothing due is left alone, unless `all`. */
static void advance_to(struct net *net, uint64_t now_ps, bool all)
{
    uint64_t when_ps;

    net->now_ps = now_ps;
    for (struct net_host *host = net->hosts; host < net->hosts + NET_HOSTS; host++)
        if (all || (nic_next_event(host->nic, &when_ps) && when_ps == now_ps))
            nic_advance(host->nic, now_ps);
}

static void run_events(struct net *net, uint64_t until_ps)
{
    for (uint64_t next_ps; (next_ps = next_event_ps(net)) <= until_ps;) {
        if (net->idle_step_ps)
            advance_to(net, net->now_ps + (next_ps - net->now_ps) % net->idle_step_ps, true);
        advance_to(net, next_ps, net->idle_step_ps);

        struct flight *flight = net->flights;

        if (!flight || flight->arrival_ps > next_ps)
            continue;
        net->flights = flight->next;
        if (flight->to < NET_HOSTS)
            net_inject(net, flight->to, &flight->frame);
        free(flight);
    }
}

void net_run_until(struct net *net, uint64_t until_ps)
{
    run_events(net, until_ps);
    advance_to(net, until_ps, true);
}

void net_run(struct net *net)
{
    run_events(net, net->now_ps + 60 * PS_PER_S);
    REQUIRE(next_event_ps(net) == UINT64_MAX);
    advance_to(net, net->now_ps, true);
}

void net_pause(struct net *net, unsigned host, unsigned plane, uint8_t priorities, uint16_t quanta)
{
    struct seen frame = {
        .plane = plane,
        .length = 60,
        .stored = 60,
        .bytes = {1, 0x80, 0xc2, 0, 0, 1, 2, 0, 0, 0, 0, 1, 0x88, 0x08, 1, 1, 0, priorities},
    };

    for (size_t priority = 0; priority < 8; priority++)
        store_be16(frame.bytes + 18 + 2 * priority, quanta);
    net_inject(net, host, &frame);
}

void net_set_speed(struct net *net, unsigned host, unsigned plane, uint64_t speed_bps)
{
    net->hosts[host].speed_bps[plane] = speed_bps;
    nic_set_speed(net->hosts[host].nic, plane, speed_bps);
}

static void count_nothing(void *context, void *owner, uint32_t tag, uint64_t now_ps)
{
    (void)context, (void)owner, (void)tag, (void)now_ps;
}

void net_make_gullible(struct net *net, unsigned host)
{
    struct nic_driver driver = net_driver(net, host);

    driver.placed = NULL;
    driver.delivered = driver.acknowledged = count_nothing;
    net_replace_nic(net, host, &driver);
}
