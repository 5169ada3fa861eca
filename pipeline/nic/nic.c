/* Takes frames and work, and keeps everything that happens in order of time. */
#include "pipeline/nic/nic.h"

#include <stdlib.h>

#include "pipeline/nic/lanes.h"
#include "pipeline/nic/members.h"
#include "pipeline/nic/messages.h"
#include "pipeline/nic/port.h"
#include "pipeline/nic/probes.h"
#include "pipeline/nic/sink.h"
#include "pipeline/nic/source.h"

static const struct controller *const controllers[] = {
    [CONGESTION_DCQCN] = &dcqcn_controller,
    [CONGESTION_HPCC] = &hpcc_controller,
    [CONGESTION_RTT_ECN] = &rtt_ecn_controller,
    [CONGESTION_FECN_BECN] = &fecn_becn_controller,
};

/* One allocation holds the ports, and then their links. */
size_t nic_idle_bytes(const struct nic_params *params, unsigned plane_count)
{
    return sizeof(struct nic) + plane_count * sizeof(struct nic_port) +
           (params->mode == MODE_INFINIBAND ? plane_count * sizeof(struct nic_link) : 0);
}

size_t nic_connection_bytes(const struct nic_params *params, unsigned plane_count)
{
    enum {
        LISTINGS = 4,
        SLACK = 3
    }; /* tables and heaps are not full */
    const struct controller *controller = controllers[params->congestion];

    return 2 * sizeof(struct queue_pair) + sizeof(struct channel) + 2 * sizeof(struct message) +
           (size_t)SLACK * LISTINGS * (sizeof(struct listing) + sizeof(struct due_item)) +
           plane_count *
               (sizeof(struct path) + sizeof(struct pacer) + sizeof(uint64_t) +
                SLACK * sizeof(struct due_item) + (controller ? controller->state_bytes : 0));
}

struct nic *nic_create(const struct nic_params *params, uint32_t address,
                       const struct nic_port_params *ports, unsigned plane_count,
                       const struct nic_driver *driver)
{
    struct nic *nic = calloc(1, nic_idle_bytes(params, plane_count));

    if (!nic)
        return NULL;
    nic->params = params;
    nic->controller = controllers[params->congestion];
    nic->driver = *driver;
    nic->quiet_until_ps = NEVER_PS;
    nic->address = address;
    nic->plane_count = (uint8_t)plane_count;
    nic->first_plane = (uint8_t)(hash_mix(address, 0) % plane_count);
    nic->directory = table_make(sizeof(uint64_t), sizeof(struct listing));
    for (unsigned plane = 0; plane < plane_count; plane++) {
        struct nic_port *port = &nic->ports[plane];

        port->wire = wire_make(ports[plane].speed_bps);
        port->due_ps = NEVER_PS;
        port->up = true;
        if (params->mode == MODE_INFINIBAND) {
            port->link = (struct nic_link *)(nic->ports + plane_count) + plane;
            port->link->is_up = true;
            port->link->waits_from_ps = NEVER_PS;
        }
        memcpy(port->ethernet + ETHERNET_DESTINATION_AT, &ports[plane].gateway_mac, MAC_BYTES);
        memcpy(port->ethernet + ETHERNET_SOURCE_AT, &ports[plane].mac, MAC_BYTES);
        store_be16(port->ethernet + ETHERNET_TYPE_AT, TYPE_IPV4);
    }
    return nic;
}

/* The thing in a slot of the directory, if it is of this kind. */
static void *listed_at(const struct nic *nic, uint32_t slot, enum listing_kind kind)
{
    const struct listing *listing = table_at(&nic->directory, slot);

    return listing && listing->key >> LISTING_KIND_SHIFT == kind ? listing->listed : NULL;
}

static void free_queue_pair(struct queue_pair *pair)
{
    messages_clear(&pair->messages);
    psn_set_free(pair->params.is_source ? &pair->source.repairs : &pair->sink.placed);
    free(pair);
}

void nic_destroy(struct nic *nic)
{
    if (!nic)
        return;
    for (uint32_t slot = 0; slot < nic->directory.slot_count; slot++) {
        struct queue_pair *pair = listed_at(nic, slot, LISTING_QUEUE_PAIR);

        if (pair)
            free_queue_pair(pair);
        free(listed_at(nic, slot, LISTING_CHANNEL));
        member_free(listed_at(nic, slot, LISTING_MEMBER));
    }
    for (unsigned plane = 0; plane < nic->plane_count; plane++) {
        port_reset(nic, plane);
        for (unsigned priority = 0; priority < SERVICE_LEVEL_COUNT; priority++)
            due_free(&nic->ports[plane].classes[priority].turns);
    }
    table_free(&nic->directory);
    due_free(&nic->timers);
    free(nic);
}

/* Ends every call that changes something, so that quiet_until_ps is right between calls. */
HOT_INLINE void settle(struct nic *nic)
{
    uint64_t due_ps = due_first_ps(&nic->timers);

    FOR_EACH_BIT (plane, nic->stale_planes)
        nic->ports[plane].due_ps = port_next_start_ps(nic, &nic->ports[plane]);
    nic->stale_planes = 0;
    for (unsigned plane = 0; plane < nic->plane_count; plane++)
        due_ps = lesser(due_ps, nic->ports[plane].due_ps);
    nic->quiet_until_ps = due_ps;
}

void nic_settle(struct nic *nic)
{
    settle(nic);
}

static struct queue_pair *find_queue_pair(const struct nic *nic, uint32_t number)
{
    return nic_find(nic, listing_key(LISTING_QUEUE_PAIR, number));
}

bool nic_open(struct nic *nic, const struct queue_pair_params *params)
{
    struct queue_pair *pair =
        calloc(1, sizeof(*pair) + (params->is_source ? 0 : nic->plane_count * sizeof(uint64_t)));
    struct listing listing = {listing_key(LISTING_QUEUE_PAIR, params->number), pair};

    if (!pair)
        return false;
    pair->params = *params;
    pair->timer.rings = params->is_source ? source_ring : sink_ring;
    STAILQ_INIT(&pair->messages);
    if (!params->is_source)
        pair->sink.plane = (uint8_t)(params->number % nic->plane_count);
    if (table_add(&nic->directory, &listing) && (!params->is_source || channel_join(nic, pair)))
        return true;
    nic_unlist(nic, listing.key);
    free(pair);
    return false;
}

void nic_close(struct nic *nic, uint32_t number)
{
    struct queue_pair *pair = find_queue_pair(nic, number);

    if (!pair)
        return;
    if (pair->params.is_source)
        channel_leave(nic, pair);
    due_remove(&nic->timers, &pair->timer.ticket);
    nic_unlist(nic, listing_key(LISTING_QUEUE_PAIR, number));
    free_queue_pair(pair);
    settle(nic);
}

bool nic_post(struct nic *nic, uint32_t number, uint64_t bytes, uint32_t tag)
{
    struct queue_pair *pair = find_queue_pair(nic, number);

    if (!pair || pair->params.is_source == (pair->params.operation == OPERATION_READ))
        return false;

    struct message *message = message_make(nic, pair->end_psn, bytes, tag);

    if (!message)
        return false;
    pair->end_psn = message->end_psn;
    if (pair->params.is_source)
        source_post(nic, pair, message);
    else
        sink_post_read(nic, pair, message);
    settle(nic);
    return !nic->is_out_of_memory;
}

/* Of planes that fall free together, none is always the first. */
static void do_next(struct nic *nic)
{
    nic->now_ps = nic->quiet_until_ps;
    if (RARELY(due_first_ps(&nic->timers) <= nic->now_ps)) {
        struct timer *timer = (struct timer *)nic->timers.items[0].ticket;

        due_remove(&nic->timers, &timer->ticket);
        timer->rings(nic, timer);
        return;
    }

    unsigned plane;

    do {
        plane = nic->first_plane;
        nic->first_plane = plane + 1 < nic->plane_count ? (uint8_t)(plane + 1) : 0;
    } while (nic->ports[plane].due_ps > nic->now_ps);
    port_serve(nic, plane);
}

void nic_advance(struct nic *nic, uint64_t now_ps)
{
    while (nic->quiet_until_ps <= now_ps) {
        do_next(nic);
        settle(nic);
    }
    nic->now_ps = now_ps;
}

bool nic_next_event(const struct nic *nic, uint64_t *when_ps)
{
    *when_ps = nic->quiet_until_ps;
    return nic->quiet_until_ps != NEVER_PS;
}

static bool hear(struct nic *nic, const struct packet *packet)
{
    const struct nic_port *port = &nic->ports[packet->in_port];
    struct heard heard;

    if (port->link && lanes_hear(nic, packet))
        return true;
    if (RARELY(!port->up))
        return false;
    if (RARELY(!(port->link ? packet_hear(nic, packet, &heard) : frame_hear(nic, packet, &heard))))
        return !port->link && port_hear_pause(nic, packet);
    if (heard.head.opcode == ROCE_PROBE)
        return probes_answer(nic, &heard);
    if (heard.head.opcode == ROCE_PROBE_REPLY || heard.head.opcode == ROCE_QUEUE_REPORT)
        return probes_hear(nic, &heard);
    if (RARELY(heard.head.opcode == SEGMENT_RESULT || heard.head.opcode == SEGMENT_WAIT))
        return member_hear(nic, &heard);

    struct queue_pair *pair = find_queue_pair(nic, heard.head.queue_pair);

    if (RARELY(!pair || pair->params.peer_address != heard.head.peer_address ||
               pair->params.partition != heard.head.partition || pair->patience.has_failed))
        return false;
    return pair->params.is_source ? source_hear(nic, pair, &heard) : sink_hear(nic, pair, &heard);
}

void nic_receive(struct nic *nic, struct packet *packet)
{
    struct nic_port_counters *counters = &nic->ports[packet->in_port].counters;

    nic_advance(nic, packet->arrival_ps);
    counters->rx_packets++;
    counters->rx_bytes += packet_length(packet);
    counters->rx_ignored += !hear(nic, packet);
    nic->driver.release(nic->driver.context, packet);
    settle(nic);
}

static void review_channels(struct nic *nic)
{
    for (uint32_t slot = 0; slot < nic->directory.slot_count; slot++) {
        struct channel *channel = listed_at(nic, slot, LISTING_CHANNEL);

        if (channel)
            channel_review(nic, channel);
    }
    settle(nic);
}

/* Whether the port carries data. */
static void set_active(struct nic *nic, unsigned plane, bool up)
{
    port_touch(nic, plane);
    if (nic->ports[plane].up != up) {
        nic->ports[plane].up = up;
        port_reset(nic, plane);
        review_channels(nic);
    }
    settle(nic);
}

void nic_set_link(struct nic *nic, unsigned plane, bool up)
{
    struct nic_link *link = nic->ports[plane].link;

    if (!link) {
        set_active(nic, plane, up);
    } else if (link->is_up != up) {
        lanes_set_link(nic, link, up);
        set_active(nic, plane, false);
    }
}

void nic_configure_link(struct nic *nic, unsigned plane, const struct link_params *params,
                        const struct lid_book *book)
{
    struct nic_link *link = nic->ports[plane].link;
    bool is_new = !link->book;

    link->params = *params;
    link->book = book;
    link->lid = book->lid_of_address[nic->address];
    lanes_configure(nic, &nic->ports[plane]);
    if (is_new)
        lanes_start_full(link);
    set_active(nic, plane, link->is_up && params->state == LINK_ACTIVE);
}

void nic_set_speed(struct nic *nic, unsigned plane, uint64_t speed_bps)
{
    struct nic_port *port = &nic->ports[plane];

    /* The wait so far is counted at the speed that it had. */
    if (port->link)
        lanes_review(nic, port);
    port->wire = wire_make(speed_bps);
    if (port->link)
        lanes_configure(nic, port);
    port_touch(nic, plane);
    review_channels(nic);
}

bool nic_is_out_of_memory(const struct nic *nic)
{
    return nic->is_out_of_memory;
}

const struct queue_pair_counters *nic_queue_pair_counters(const struct nic *nic, uint32_t number)
{
    const struct queue_pair *pair = find_queue_pair(nic, number);

    return pair ? &pair->counters : NULL;
}

struct nic_port_counters nic_port_counters(const struct nic *nic, unsigned plane)
{
    struct nic_port_counters counters = nic->ports[plane].counters;

    counters.paused_ns = port_paused_ps(nic, &nic->ports[plane]) / PS_PER_NS;
    if (nic->ports[plane].link)
        counters.credit_wait_ns = lanes_wait(nic, &nic->ports[plane]).time_ps / PS_PER_NS;
    return counters;
}

struct link_counters nic_link_counters(const struct nic *nic, unsigned plane)
{
    struct link_counters counters = nic->ports[plane].link->counters;

    counters.unicast_xmit_packets = counters.xmit_packets;
    counters.unicast_rcv_packets = counters.rcv_packets;
    counters.xmit_wait_ticks = (uint64_t)lanes_wait(nic, &nic->ports[plane]).symbols;
    return counters;
}
