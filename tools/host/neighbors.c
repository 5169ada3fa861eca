#include "tools/host/neighbors.h"

#include <netinet/if_ether.h>

#include "pipeline/base/wire.h"
#include "tools/host/port.h"

#define MAX_NEIGHBORS (2 * MAX_SERVED_FLOWS)
#define REFRESH_PS (5 * PS_PER_S)

struct neighbor {
    uint64_t address;
    uint64_t ask_ps; /* not before this */
    struct mac mac;
    bool is_known;
};

struct arp_frame {
    struct ether_header ethernet;
    struct ether_arp arp;
} __attribute__((packed));

static struct arphdr arp_header(uint16_t operation)
{
    return (struct arphdr){htobe16(ARPHRD_ETHER), htobe16(ETHERTYPE_IP), MAC_BYTES,
                           sizeof(uint32_t), htobe16(operation)};
}

void neighbors_init(struct host *host)
{
    host->neighbors = table_make(sizeof(uint64_t), sizeof(struct neighbor));
}

/* A reply to that MAC, or with none a request to all. */
static void send_arp(struct host *host, uint32_t target, const struct mac *mac)
{
    struct packet *packet = port_allocate(host, ETHERNET_MIN_FRAME_BYTES, ETHERNET_MIN_FRAME_BYTES);
    struct arp_frame frame = {.ethernet.ether_type = htobe16(ETHERTYPE_ARP),
                              .arp.ea_hdr = arp_header(mac ? ARPOP_REPLY : ARPOP_REQUEST)};

    if (!packet)
        return;
    memset(frame.ethernet.ether_dhost, UINT8_MAX, MAC_BYTES);
    if (mac) {
        memcpy(frame.ethernet.ether_dhost, mac, MAC_BYTES);
        memcpy(frame.arp.arp_tha, mac, MAC_BYTES);
    }
    memcpy(frame.ethernet.ether_shost, &host->options->mac, MAC_BYTES);
    memcpy(frame.arp.arp_sha, &host->options->mac, MAC_BYTES);
    store_be32(frame.arp.arp_spa, host->options->address);
    store_be32(frame.arp.arp_tpa, target);
    memset(packet_data(packet), 0, ETHERNET_MIN_FRAME_BYTES);
    memcpy(packet_data(packet), &frame, sizeof(frame));
    port_queue(host, packet);
}

static struct neighbor *find(const struct host *host, uint64_t address)
{
    return address ? table_find(&host->neighbors, &address, sizeof(address)) : NULL;
}

static struct neighbor *find_or_add(struct host *host, uint32_t address)
{
    struct neighbor *neighbor = find(host, address);

    if (neighbor || !address || host->neighbors.count == MAX_NEIGHBORS)
        return neighbor;
    neighbor = table_add(&host->neighbors, &(struct neighbor){.address = address});
    host->is_out_of_memory |= !neighbor;
    return neighbor;
}

const struct mac *neighbors_resolve(struct host *host, uint32_t address)
{
    struct neighbor *neighbor = find_or_add(host, next_hop_to(host->options, address));

    if (!neighbor)
        return NULL;
    if (host->real_ps >= neighbor->ask_ps && host->plug.device->link_up) {
        neighbor->ask_ps = host->real_ps + ASK_AGAIN_PS;
        send_arp(host, (uint32_t)neighbor->address, NULL);
    }
    return neighbor->is_known ? &neighbor->mac : NULL;
}

bool neighbors_know(const struct host *host, uint32_t address)
{
    const struct neighbor *neighbor = find(host, next_hop_to(host->options, address));

    return neighbor && neighbor->is_known;
}

bool neighbors_hear(struct host *host, const struct packet *packet)
{
    struct arphdr request = arp_header(ARPOP_REQUEST), reply = arp_header(ARPOP_REPLY);
    struct arp_frame frame;
    struct mac mac;

    if (packet_read(packet, &frame, sizeof(frame)) < sizeof(frame) ||
        frame.ethernet.ether_type != htobe16(ETHERTYPE_ARP))
        return false;
    memcpy(&mac, frame.arp.arp_sha, MAC_BYTES);

    bool asks = memcmp(&frame.arp, &request, sizeof(request)) == 0;
    bool is_ours = load_be32(frame.arp.arp_tpa) == host->options->address;
    uint32_t sender = load_be32(frame.arp.arp_spa);

    if ((!asks && memcmp(&frame.arp, &reply, sizeof(reply)) != 0) || mac_is_multicast(&mac))
        return false;

    struct neighbor *neighbor = is_ours ? find_or_add(host, sender) : find(host, sender);

    if (neighbor)
        *neighbor = (struct neighbor){sender, host->real_ps + REFRESH_PS, mac, true};
    if (asks && is_ours)
        send_arp(host, sender, &mac);
    return true;
}
