/* Where a routed packet goes next: a neighbor's MAC, and the port that it is behind. */
#pragma once

#include "pipeline/buffer/admission.h"

struct hop {
    struct mac mac; /* once it is up */
    uint16_t interface;
    uint16_t port;      /* NO_PORT in a VLAN that has not learned the MAC, and so floods */
    uint16_t mtu_bytes; /* of the interface and the port */
    enum path_state state;
};

/* All that the interface alone says of a hop. */
HOT_INLINE struct hop hop_on(const struct pipeline *pipeline, uint16_t interface)
{
    return (struct hop){
        .interface = interface,
        .port = interface_is_port(interface) ? port_of_interface(interface) : NO_PORT,
        .mtu_bytes = pipeline->plan->interfaces[interface].mtu_bytes,
    };
}

/* The way to a MAC on an interface. Lowers `valid_until_ps` to when the answer could change. */
struct hop hop_to_mac(const struct pipeline *pipeline, uint16_t interface, const struct mac *mac,
                      uint64_t *valid_until_ps);

/* The way to a neighbor, as far as it is known. */
struct hop hop_to_neighbor(const struct pipeline *pipeline, uint16_t interface,
                           const struct ip_address *address, uint64_t *valid_until_ps);

/* The same, asking for a neighbor that is unknown or stale. */
struct hop hop_resolve(struct pipeline *pipeline, uint16_t interface,
                       const struct ip_address *address, uint64_t *valid_until_ps);

/* For a plan that guards routing, once the packet's edits are noted. False if it is dropped. */
bool hop_guard(struct pipeline *pipeline, const struct hop *hop, struct packet *packet);

/* Takes the packet, for a hop that is up. Returns false if it was dropped and not flooded. */
HOT_INLINE bool hop_send(struct pipeline *pipeline, const struct hop *hop, struct packet *packet)
{
    packet->edits |= EDIT_MACS;
    packet->next_hop_mac = hop->mac;
    if (RARELY(pipeline->plan->guards_routing) && !hop_guard(pipeline, hop, packet))
        return false;
    if (RARELY(hop->port == NO_PORT)) {
        admit_flood(pipeline, packet, hop->interface, NO_PORT);
        return true;
    }

    struct port *out = &pipeline->ports[hop->port];

    if (!interface_is_port(hop->interface))
        packet_choose_tag(packet, out, hop->interface);
    return admit_unicast(pipeline, packet, out);
}

/* Takes the packet, and sends it to a MAC or drops it. */
void hop_send_to_mac(struct pipeline *pipeline, uint16_t interface, const struct mac *mac,
                     struct packet *packet);

bool interface_is_up(const struct pipeline *pipeline, uint16_t interface);

/* Why a hop that is down takes no packet. */
enum drop_reason hop_refusal(const struct pipeline *pipeline, const struct hop *hop);
