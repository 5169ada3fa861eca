#include "tools/sim/fabric/network/stations.h"

#include "p4/stage/stage.h"
#include "tools/sim/fabric/network/adapters.h"
#include "tools/sim/fabric/network/connections.h"

static struct packet *allocate_frame(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    struct network *network = ((struct station *)context)->network;
    struct packet *packet = arena_allocate(network->arena, (uint16_t)stored_bytes, frame_bytes);

    if (USUALLY(packet))
        packet_set_sent_ps(packet, NO_TIME_PS);
    else
        network_fail_for_memory(network);
    return packet;
}

static struct packet *allocate(void *context, uint32_t bytes)
{
    return allocate_frame(context, bytes, bytes);
}

static struct packet *copy(void *context, const struct packet *packet)
{
    struct packet *copied = allocate_frame(context, packet->mbuf.data_len, packet_length(packet));

    if (!copied)
        return NULL;
    memcpy(packet_data(copied), packet_data(packet), packet->mbuf.data_len);
    packet_set_sent_ps(copied, packet_sent_ps(packet));
    return copied;
}

static void release(void *context, struct packet *packet)
{
    arena_release(((struct station *)context)->network->arena, packet);
}

static bool lose(struct network *network, struct packet *packet, enum drop_reason reason)
{
    network->link_drops[reason]++;
    arena_release(network->arena, packet);
    return true;
}

void outlet_review(struct network *network, uint32_t end)
{
    struct outlet *outlet = &network->outlets[end];

    outlet->is_plain = network->topology->ends[end].up && !outlet->is_tapped &&
                       !network->histories[end].noise.rate;
}

NOT_INLINE bool is_lost_on_leaving(struct network *network, const struct outlet *outlet,
                                   struct packet *packet)
{
    uint32_t end = end_of_outlet(network, outlet);
    struct outlet_history *history = &network->histories[end];
    uint32_t bytes = packet_length(packet);
    bool is_ethernet = outlet->mode == MODE_ETHERNET;

    if (!network->topology->ends[end].up)
        return lose(network, packet, DROP_PORT_DOWN);
    if (outlet->is_tapped && !network->has_failed)
        network->has_failed = !network->tap.sees(network->tap.context, end, packet, network->error);
    if (!history->noise.rate)
        return false;

    uint32_t struck_bits =
        noise_cross(&history->noise, is_ethernet ? ethernet_checked_bytes(bytes) : bytes, NULL);

    if (!struck_bits)
        return false;
    history->struck_bits += struck_bits;
    history->struck_frames++;
    network->packet_hops++;
    network->outlets[end].busy_bytes += link_wire_bytes(outlet->mode, bytes);
    if (is_ethernet)
        return lose(network, packet, DROP_FCS_ERROR);
    return lose(network, packet, bytes == CREDIT_PACKET_BYTES ? DROP_LPCRC_ERROR : DROP_VCRC_ERROR);
}

bool link_has_lost(struct network *network, uint32_t node, struct packet *packet)
{
    uint32_t end = network->topology->nodes[node].first_end + packet->in_port;

    return packet->departure_ps < network->histories[end].up_since_ps &&
           lose(network, packet, DROP_PORT_DOWN);
}

/* A switch takes a frame at its first bit, and a host at its last. */
HOT_INLINE void cross_link(struct network *network, struct outlet *outlet, struct packet *packet)
{
    if (RARELY(!outlet->is_plain) && is_lost_on_leaving(network, outlet, packet))
        return;

    uint32_t wire_bytes = link_wire_bytes(outlet->mode, packet_length(packet));
    uint64_t arrival_ps = packet->departure_ps + outlet->delay_ps;

    if (outlet->peer_node < network->host_count)
        arrival_ps += wire_time_ps(&outlet->wire, wire_bytes);
    outlet->busy_bytes += wire_bytes;
    network->packet_hops++;
    network_schedule(network, (struct entry){arrival_ps, packet, outlet->peer_node,
                                             outlet->peer_port, ENTRY_FRAME});
}

static bool switch_transmit(void *context, uint16_t port, struct packet **packets, unsigned count)
{
    struct station *station = context;

    for (unsigned i = 0; i < count; i++)
        cross_link(station->network, &station->outlets[port], packets[i]);
    return true;
}

static void host_transmit(void *context, unsigned plane, struct packet *packet)
{
    struct station *station = context;

    packet_set_sent_ps(packet, packet->departure_ps);
    cross_link(station->network, &station->outlets[plane], packet);
}

static bool create_host(struct network *network, uint32_t node, struct error *error)
{
    const struct topology *topology = network->topology;
    struct station *station = &network->stations[node];
    struct nic_port_params ports[MAX_PLANES];
    struct nic_driver driver = {.context = station,
                                .allocate = allocate_frame,
                                .release = release,
                                .transmit = host_transmit,
                                .placed = connection_placed,
                                .delivered = connection_delivered,
                                .failed = connection_failed};

    for (unsigned plane = 0; plane < topology->nodes[node].port_count; plane++) {
        const struct outlet *outlet = &station->outlets[plane];

        ports[plane] = (struct nic_port_params){
            .mac = topology_mac(topology, node, plane),
            .gateway_mac = topology_mac(topology, outlet->peer_node, outlet->peer_port),
            .speed_bps = outlet->wire.speed_bps,
        };
    }
    station->nic = nic_create(&network->spec->nic, host_address(network, node), ports,
                              topology->nodes[node].port_count, &driver);
    return station->nic || FAIL_NO_MEMORY(error);
}

static struct plan *make_plan(struct network *network, uint32_t node, struct error *error)
{
    struct switch_params *params = routing_switch_params(network->routing, node, error);

    for (uint32_t port = 0; params && runs_infiniband(network) && port < params->port_count; port++)
        if (link_awaits_sweep(network, network->topology->nodes[node].first_end + port))
            params->ports[port].link.state = LINK_INIT;
    return params ? plan_build(params, error) : NULL;
}

static bool create_switch(struct network *network, uint32_t node, struct error *error)
{
    struct station *station = &network->stations[node];
    struct p4_instance *program;
    struct pipeline_driver driver = {.context = station,
                                     .cut_through = true,
                                     .sound_links = true,
                                     .allocate = allocate,
                                     .allocate_frame = allocate_frame,
                                     .copy = copy,
                                     .release = release,
                                     .transmit = switch_transmit};

    network->plans[node] = make_plan(network, node, error);
    if (!network->plans[node])
        return false;
    station->pipeline = network->switches[node] =
        pipeline_create(network->plans[node], &driver, error);
    return station->pipeline &&
           p4_stage_start(station->pipeline, plan_params(network->plans[node]), &program, error);
}

bool station_create(struct network *network, uint32_t node, struct error *error)
{
    network->stations[node] = (struct station){
        .network = network,
        .outlets = &network->outlets[network->topology->nodes[node].first_end],
        .port_count = network->topology->nodes[node].port_count,
        .wake_ps = NO_TIME_PS,
        .far_wake_ps = NO_TIME_PS,
    };
    return node < network->host_count ? create_host(network, node, error)
                                      : create_switch(network, node, error);
}

void station_destroy(struct network *network, uint32_t node)
{
    if (node < network->host_count) {
        nic_destroy(network->stations[node].nic);
        return;
    }
    pipeline_destroy(network->switches[node]);
    plan_free(network->plans[node]);
}

void station_follow_link(struct network *network, uint32_t end)
{
    const struct link_end *link = &network->topology->ends[end];
    struct station *station = &network->stations[link->node];
    uint16_t port = (uint16_t)(end - network->topology->nodes[link->node].first_end);

    network->histories[end].up_since_ps = link->up ? network->now_ps : NO_TIME_PS;
    station->has_had_link_down = true;
    if (link->node < network->host_count)
        nic_set_link(station->nic, port, link->up);
    else
        pipeline_set_link(station->pipeline, port, link->up);
}

bool station_replan(struct network *network, uint32_t node, struct error *error)
{
    struct plan *plan = make_plan(network, node, error);

    if (!plan)
        return false;
    station_advance(network, node, network->now_ps);
    if (!pipeline_commit(network->switches[node], plan, error)) {
        plan_free(plan);
        return false;
    }
    plan_free(network->plans[node]);
    network->plans[node] = plan;
    station_set_wake(network, node);
    return true;
}
