#include "tools/host/port.h"

#include <stdlib.h>

#include "tools/host/flows.h"
#include "tools/host/neighbors.h"
#include "tools/host/settings.h"

/* The most lateness that the NIC makes up for, before it has seen what came meanwhile. */
#define CATCH_UP_PS (2 * PS_PER_MS)
#define CATCH_UP_PACKETS 64

#define LONGEST_FRAME_BYTES (MAX_PAYLOAD_BYTES + 128)

struct packet *port_allocate(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    struct host *host = context;
    size_t bytes = sizeof(struct packet) + PACKET_MIN_HEADROOM_BYTES + stored_bytes;
    struct packet *packet =
        aligned_alloc(_Alignof(struct packet), RTE_ALIGN_CEIL(bytes, _Alignof(struct packet)));

    if (!packet) {
        host->is_out_of_memory = true;
        return NULL;
    }
    memset(packet, 0, sizeof(*packet));
    packet_attach(packet, packet + 1, (uint16_t)stored_bytes, frame_bytes);
    return packet;
}

static void release(void *context, struct packet *packet)
{
    (void)context;
    if (packet->mbuf.pool)
        packet_free(packet);
    else
        free(packet);
}

void port_queue(struct host *host, struct packet *packet)
{
    packet->next = NULL;
    *(host->waiting ? &host->last_waiting->next : &host->waiting) = packet;
    host->last_waiting = packet;
}

void port_route(struct host *host, struct packet *packet)
{
    uint8_t *frame = packet_data(packet);
    uint32_t address = load_be32(frame + ETHERNET_HEADER_BYTES + IPV4_DESTINATION_AT);
    const struct mac *mac = neighbors_resolve(host, address);

    if (mac) {
        memcpy(frame + ETHERNET_DESTINATION_AT, mac, MAC_BYTES);
        port_queue(host, packet);
        return;
    }
    host->errors[next_hop_to(host->options, address) ? DROP_UNRESOLVED_NEIGH
                                                     : DROP_IPV4_LPM_MISS]++;
    free(packet);
}

static void transmit(void *context, unsigned plane, struct packet *packet)
{
    (void)plane;
    port_route(context, packet);
}

static bool carries_packets(const struct host *host, struct error *error)
{
    const struct device *device = host->plug.device;
    uint32_t needed_bytes = settings_packet_bytes(&host->params);

    if (!device->mtu_bytes || device->mtu_bytes >= needed_bytes)
        return true;
    return FAIL(error, STATUS_BAD_INPUT,
                "its MTU is %u, and a payload of %u needs %u. Raise it at both ends of the link, "
                "or give every host a lower one, as in --set 'host mtu=1024'",
                device->mtu_bytes, host->params.payload_bytes, needed_bytes);
}

bool port_open(struct host *host, struct error *error)
{
    const struct host_options *options = host->options;
    struct nic_port_params port = {.mac = options->mac, .speed_bps = options->speed_bps};
    struct nic_driver driver = {
        .context = host, .allocate = port_allocate, .release = release, .transmit = transmit};
    char text[DEVICE_TEXT_BYTES];

    neighbors_init(host);
    if (!plug_open(&host->plug, &options->device, 0, error) || !carries_packets(host, error)) {
        error_prepend(error, "%s: ", device_format(&options->device, text));
        return false;
    }
    flows_add_callbacks(&driver);
    host->nic = nic_create(&host->params, options->address, &port, 1, &driver);
    return host->nic || FAIL_NO_MEMORY(error);
}

static struct packet *take_waiting(struct host *host)
{
    struct packet *packet = host->waiting;

    host->waiting = packet->next;
    return packet;
}

/* Returns how many frames that was. */
static uint64_t discard_backlog(struct host *host)
{
    uint64_t count = host->whole_count;

    while (host->whole_count)
        packet_free(host->whole[--host->whole_count]);
    for (; host->waiting; count++)
        free(take_waiting(host));
    return count;
}

void port_close(struct host *host)
{
    discard_backlog(host);
    nic_destroy(host->nic);
    table_free(&host->neighbors);
    plug_close(&host->plug);
}

/*
 * A NIC that is kept off its CPU, or whose device is full, loses the time. If it made all of it up,
 * it would send a burst before it had read the pauses that came meanwhile.
 */
void port_set_time(struct host *host, uint64_t real_ps)
{
    uint64_t slack_ps =
        RTE_MIN(CATCH_UP_PS, CATCH_UP_PACKETS * settings_packet_ps(host->options, &host->params));
    uint64_t was_ps = host_nic_ps(host), now_ps = real_ps - host->stalled_ps, due_ps;

    if (nic_next_event(host->nic, &due_ps))
        now_ps = RTE_MIN(now_ps, port_is_backed_up(host) ? was_ps : due_ps + slack_ps);
    host->real_ps = real_ps;
    host->stalled_ps = real_ps - now_ps;
}

static bool has_right_icrc(const struct packet *packet)
{
    uint8_t frame[LONGEST_FRAME_BYTES], *ip = frame + ETHERNET_HEADER_BYTES;
    uint32_t frame_bytes = packet_read(packet, frame, sizeof(frame));
    uint32_t ip_bytes = load_be16(ip + IPV4_LENGTH_AT);

    if (ETHERNET_HEADER_BYTES + ip_bytes > frame_bytes)
        return false; /* no sound frame is so long */

    uint32_t icrc = load_be32(ip + ip_bytes - ROCE_ICRC_BYTES);

    roce_seal(ip, ip_bytes, ROCE_BTH_AT - ETHERNET_HEADER_BYTES);
    return icrc == load_be32(ip + ip_bytes - ROCE_ICRC_BYTES);
}

/* Whether the frame is dealt with, and so not the NIC's. */
static bool intercept(struct host *host, const struct packet *packet)
{
    struct greeting greeting;
    struct heard heard;

    if (!frame_hear(host->nic, packet, &heard))
        return neighbors_hear(host, packet);
    if (!has_right_icrc(packet)) {
        host->bad_icrc_packets++;
        return true;
    }
    if (!greeting_read(&heard, &greeting))
        return false;
    (greeting.is_answer ? flows_hear : serve_hear)(host, &greeting);
    return true;
}

bool port_receive(struct host *host)
{
    struct device *device = host->plug.device;
    struct packet *packets[BURST_PACKETS];
    unsigned count = device->link_up ? device->driver->receive(device, packets, BURST_PACKETS) : 0;

    nic_advance(host->nic, host_nic_ps(host));
    for (unsigned each = 0; each < count; each++) {
        packets[each]->in_port = 0;
        packets[each]->arrival_ps = host_nic_ps(host);
        if (intercept(host, packets[each]))
            packet_free(packets[each]);
        else
            nic_receive(host->nic, packets[each]);
    }
    return count == BURST_PACKETS;
}

static void complete_frames(struct host *host)
{
    uint8_t frame[LONGEST_FRAME_BYTES];

    while (host->waiting && host->whole_count < BURST_PACKETS) {
        struct packet *start = take_waiting(host);

        nic_complete_frame(start, frame);

        struct packet *whole =
            packet_from_frame(host->plug.device->mempool, frame, packet_length(start));

        free(start);
        if (whole)
            host->whole[host->whole_count++] = whole;
        else
            host->errors[DROP_HOST_NO_MEMORY]++;
    }
}

bool port_transmit(struct host *host)
{
    struct device *device = host->plug.device;
    bool refused = false;

    if (!device->link_up)
        host->errors[DROP_PORT_DOWN] += discard_backlog(host);
    complete_frames(host);
    if (!host->whole_count)
        return false;

    unsigned gone = device->driver->transmit(device, host->whole, host->whole_count, &refused);

    if (refused) {
        host->errors[DROP_HOST_TX_ERROR]++;
        packet_free(host->whole[gone++]);
    }
    host->whole_count -= gone;
    memmove(host->whole, host->whole + gone, host->whole_count * sizeof(struct packet *));
    return gone && port_is_backed_up(host);
}

void port_watch(struct host *host)
{
    plug_watch(&host->plug, host->errors);
    nic_set_link(host->nic, 0, host->plug.device->link_up);
}
