#include "dataplane/live_port.h"

#include "dataplane/host_io.h"
#include "dataplane/packet_pool.h"
#include "dataplane/sflow_sampler.h"

/* More than any device's ring holds, so that only one that is still being fed is cut short. */
#define MOST_DRAINED_BURSTS 4096

/* Less than a burst of full frames, so that further bursts make no queue deeper than that would. */
#define SMALL_POLL_BYTES 12000

void live_port_configure(struct live_port *port, uint16_t index, bool paced)
{
    const struct switch_params *all = plan_params(port->owner->plan);
    const struct port_params *params = &all->ports[index];
    bool infiniband = is_infiniband(&all->global);
    uint32_t overhead_bytes = infiniband ? INFINIBAND_OVERHEAD_BYTES : FRAME_HEADER_MAX_BYTES;
    struct pacer pacer =
        pacer_make(params->speed_bps, params->mtu_bytes + overhead_bytes, port->owner->now_ps);

    if (infiniband && !port->is_infiniband)
        port->encapsulation = encapsulation_make();
    port->is_infiniband = infiniband;
    if (port->paced && port->pacer.wire.speed_bps == params->speed_bps)
        pacer.free_at_ps = port->pacer.free_at_ps;
    port->index = index;
    port->paced = paced;
    port->pacer = pacer;
    port->holdback.guarded = infiniband ? 0 : holdback_priorities(&all->global, params);
}

void live_port_set_captures(struct live_port *port, struct capture *const captures[MAX_CAPTURES],
                            unsigned worker)
{
    const char *name = plan_params(port->owner->plan)->ports[port->index].name;

    port->tap_count = 0;
    for (unsigned each = 0; each < MAX_CAPTURES; each++)
        if (captures[each] &&
            capture_make_tap(captures[each], name, worker, &port->taps[port->tap_count]))
            port->tap_count++;
}

NOT_INLINE void copy_to_taps(const struct live_port *port, enum pcapng_direction direction,
                             struct packet *const *packets, unsigned count)
{
    for (unsigned each = 0; each < port->tap_count; each++)
        capture_copy(&port->taps[each], direction, packets, count, port->owner->now_ps);
}

static struct intake intake_of(const struct live_port *port)
{
    struct port_owner *owner = port->owner;

    return (struct intake){owner->pipeline, owner->plan, owner->now_ps, &owner->held_mbufs,
                           port->index};
}

void live_port_flush(struct live_port *port)
{
    struct intake intake = intake_of(port);

    holdback_flush(&port->holdback, &intake);
}

static void pass_on(struct live_port *port, struct packet **packets, unsigned count, uint32_t bytes)
{
    struct pipeline *pipeline = port->owner->pipeline;
    struct holdback *holdback = &port->holdback;

    if (USUALLY(!holdback->holding &&
                pipeline_has_headroom(pipeline, port->index, holdback->guarded, count, bytes))) {
        pipeline_receive(pipeline, packets, count);
        return;
    }

    struct intake intake = intake_of(port);

    holdback_receive(holdback, &intake, packets, count);
}

/* What one call took from the device. */
struct haul {
    unsigned count;
    unsigned repeated_updates;
    uint32_t wire_bytes;
};

static struct haul take_ethernet(struct live_port *port, struct packet **packets, unsigned count)
{
    uint64_t now_ps = port->owner->now_ps;
    uint16_t index = port->index;
    uint32_t bytes = 0;

    for (unsigned each = 0; each < count; each++) {
        packets[each]->arrival_ps = now_ps;
        packets[each]->in_port = index;
        bytes += ethernet_wire_bytes(packet_length(packets[each]));
    }
    if (RARELY(port->tap_count))
        copy_to_taps(port, PCAPNG_INBOUND, packets, count);
    pass_on(port, packets, count, bytes);
    return (struct haul){.count = count, .wire_bytes = bytes};
}

static bool repeats_update(struct live_port *port, const struct packet *update)
{
    uint32_t said = load_be32(packet_data(update));
    uint32_t *last = &port->last_updates[(said >> 12) % LANE_COUNT];
    bool repeats = *last == said;

    *last = said;
    return repeats;
}

NOT_INLINE struct haul take_infiniband(struct live_port *port, struct packet **packets,
                                       unsigned count)
{
    const struct encapsulation end = port->encapsulation;
    struct haul haul = {.count = count};
    uint64_t now_ps = port->owner->now_ps;
    uint16_t index = port->index;
    unsigned kept = 0;

    for (unsigned each = 0; each < count; each++) {
        struct packet *packet = packets[each];
        bool is_ours = encapsulation_unwrap(&end, packet);
        uint32_t bytes = packet_length(packet);

        packet->arrival_ps = now_ps;
        packet->in_port = index;
        haul.wire_bytes += bytes;
        if (RARELY(!is_ours)) {
            pipeline_refuse(port->owner->pipeline, packet, DROP_NOT_INFINIBAND);
            continue;
        }
        if (RARELY(bytes == CREDIT_PACKET_BYTES))
            haul.repeated_updates += repeats_update(port, packet);
        packets[kept++] = packet;
    }
    if (RARELY(port->tap_count))
        copy_to_taps(port, PCAPNG_INBOUND, packets, kept);
    if (kept)
        pipeline_receive(port->owner->pipeline, packets, kept);
    return haul;
}

HOT_INLINE struct haul receive(struct live_port *port, unsigned most)
{
    struct packet *packets[BURST_PACKETS];
    unsigned count = port->device->driver->receive(port->device, packets, most);

    if (count == 0)
        return (struct haul){0};
    return port->is_infiniband ? take_infiniband(port, packets, count)
                               : take_ethernet(port, packets, count);
}

static struct haul poll_once(struct live_port *port)
{
    uint64_t now_ps = port->owner->now_ps;
    unsigned most = port->paced ? pacer_allowance(&port->pacer, now_ps) : BURST_PACKETS;

    if (most == 0)
        return (struct haul){0};

    struct haul haul = receive(port, most);

    port->emptied = haul.count < most;
    if (port->emptied && !port->holdback.holding)
        port->holdback.excused_ps = 0;
    if (port->paced)
        pacer_charge(&port->pacer, now_ps, haul.wire_bytes, port->emptied);
    return haul;
}

unsigned live_port_poll(struct live_port *port, unsigned most_bursts)
{
    unsigned count = 0, bytes = 0;
    struct haul haul;

    if (RARELY(port->holdback.holding)) {
        struct intake intake = intake_of(port);

        holdback_release(&port->holdback, &intake);
    }
    port->emptied = false;
    host_io_poll(port);
    do {
        haul = poll_once(port);
        count += haul.count - haul.repeated_updates;
        bytes += haul.wire_bytes;
    } while (haul.count == BURST_PACKETS && bytes < SMALL_POLL_BYTES && --most_bursts);
    return count;
}

static void record_refusal(const struct live_port *port, const struct packet *packet)
{
    struct port_owner *owner = port->owner;
    const struct switch_params *params = plan_params(owner->plan);
    struct drop_record record = {
        .time_ps = owner->now_ps,
        .reason = DROP_HOST_TX_ERROR,
        .in_port = NO_PORT, /* its number may be from before a change */
        .out_port = port->index,
        .priority = packet->priority % (port->is_infiniband ? SERVICE_LEVEL_COUNT : PRIORITY_COUNT),
    };

    if (owner->now_ps - owner->last_refusal_ps > PS_PER_DAY) /* so that neither wraps */
        owner->refusals.full_ps = owner->refusals.closed_ps = owner->now_ps;
    owner->last_refusal_ps = owner->now_ps;
    if (sampler_admits(&owner->refusals, &params->global.telemetry, owner->now_ps, &record.skipped))
        event_ring_add_drop(owner->events, params, packet, &record);
}

static void refuse(struct live_port *port, struct packet *packet)
{
    if (port->is_infiniband)
        encapsulation_strip(packet);
    record_refusal(port, packet);
    port->refused_packets++;
    port->refused_bytes += packet_length(packet);
    packet_free(packet);
}

/* Returns how many packets are gone, sent or refused. The device is too full for the rest. */
static unsigned offer(struct live_port *port, struct packet **packets, unsigned count)
{
    unsigned gone = 0;

    while (gone < count) {
        unsigned offered = RTE_MIN(count - gone, (unsigned)BURST_PACKETS), taken = 0;
        bool refused = !port->link_up;

        if (!refused)
            taken = port->device->driver->transmit(port->device, packets + gone, offered, &refused);
        gone += taken;
        if (refused)
            refuse(port, packets[gone++]);
        else if (taken < offered)
            break;
    }
    return gone;
}

static bool read_own_pause(const struct packet *packet, struct pause_request *request)
{
    return packet->in_port == NO_PORT &&
           pause_decode(packet_data(packet), packet->mbuf.data_len, request);
}

/* As offer, and notes when the device really takes each pause frame. */
static unsigned offer_with_pauses(struct live_port *port, struct packet **packets, unsigned count)
{
    unsigned gone = 0;

    for (unsigned each = 0; each < count; each++) {
        struct pause_request request;

        if (!read_own_pause(packets[each], &request))
            continue;
        gone += offer(port, packets + gone, each + 1 - gone);
        if (gone <= each)
            return gone;
        pause_watch_sent(&port->pauses, &request, &port->pacer.wire,
                         clock_now_ps(&port->owner->clock));
    }
    return gone + offer(port, packets + gone, count - gone);
}

NOT_INLINE void wrap(const struct live_port *port, struct packet **packets, unsigned count)
{
    const struct encapsulation end = port->encapsulation;

    for (unsigned each = 0; each < count; each++)
        encapsulation_wrap(&end, packets[each]);
}

bool live_port_transmit(struct live_port *port, struct packet **packets, unsigned count)
{
    unsigned each = 0;

    if (RARELY(port->tap_count))
        copy_to_taps(port, PCAPNG_OUTBOUND, packets, count);
    if (RARELY(port->sampler))
        sflow_sample(port->sampler, packets, count);
    if (port->is_infiniband)
        wrap(port, packets, count);
    if (port->backlog_count == 0)
        each = RARELY(port->owner->may_send_pause) ? offer_with_pauses(port, packets, count)
                                                   : offer(port, packets, count);
    port->owner->may_send_pause = false;
    for (; each < count; each++) {
        if (port->backlog_count < PORT_BACKLOG_PACKETS)
            port->backlog[port->backlog_count++] = packets[each];
        else
            refuse(port, packets[each]);
    }
    return port->backlog_count == 0;
}

void live_port_retry(struct live_port *port)
{
    unsigned gone = offer_with_pauses(port, port->backlog, port->backlog_count);

    port->backlog_count -= gone;
    memmove(port->backlog, port->backlog + gone, port->backlog_count * sizeof(struct packet *));
    if (port->backlog_count == 0)
        pipeline_unblock_port(port->owner->pipeline, port->index);
}

void live_port_discard_backlog(struct live_port *port)
{
    for (unsigned each = 0; each < port->backlog_count; each++)
        refuse(port, port->backlog[each]);
    port->backlog_count = 0;
}

/* What the device still holds would otherwise arrive when the link is back, however late. */
static void drain(struct live_port *port)
{
    /* A socket answers the first time with only the news that its link is down. */
    for (unsigned burst = 0; burst < MOST_DRAINED_BURSTS; burst++)
        if (receive(port, BURST_PACKETS).count == 0 && burst > 0)
            break;
}

void live_port_follow_faults(struct live_port *port, bool is_new_plan)
{
    const struct port_faults *wanted = &port->device->faults;

    if (is_new_plan || wanted->storm_priorities != port->faults.storm_priorities)
        pipeline_set_pause_storm(port->owner->pipeline, port->index, wanted->storm_priorities);
    if (is_new_plan || wanted->error_rate != port->faults.error_rate)
        pipeline_set_error_rate(port->owner->pipeline, port->index, wanted->error_rate);
    port->faults = *wanted;
}

void live_port_follow_link(struct live_port *port)
{
    struct pipeline *pipeline = port->owner->pipeline;
    bool was_up = port->link_up;

    port->link_up = port->device->link_up;
    port->host_tap = port->device->host_tap;
    if (port->link_up && !was_up)
        port->pacer.free_at_ps = port->owner->now_ps;
    if (!port->link_up && was_up) {
        live_port_discard_backlog(port);
        pipeline_unblock_port(pipeline, port->index);
        drain(port);
        live_port_flush(port);
        port->pauses.running = 0;
    }
}

static void book_rx_losses(struct live_port *port, struct rx_losses *losses)
{
    struct pipeline *pipeline = port->owner->pipeline;

    pipeline_count_rx_loss(pipeline, port->index, DROP_HOST_RX_OVERFLOW, losses->overflow);
    pipeline_count_rx_loss(pipeline, port->index, DROP_HOST_RX_ERROR, losses->errors);
    pipeline_count_rx_loss(pipeline, port->index, DROP_HOST_NO_MEMORY, losses->no_memory);
    *losses = (struct rx_losses){0};
}

void live_port_book_losses(struct live_port *port)
{
    struct tx_losses *sent = &port->device->sent_losses;

    book_rx_losses(port, &port->device->polled_losses);
    book_rx_losses(port, &port->device->watched_losses);
    pipeline_count_tx_loss(port->owner->pipeline, port->index, DROP_HOST_TX_ERROR,
                           port->refused_packets, port->refused_bytes);
    port->refused_packets = port->refused_bytes = 0;
    if (port->is_infiniband)
        sent->bytes -= sent->packets * ENCAPSULATION_BYTES;
    pipeline_count_tx_loss(port->owner->pipeline, port->index, DROP_HOST_TX_ERROR, sent->packets,
                           sent->bytes);
    *sent = (struct tx_losses){0};
}
