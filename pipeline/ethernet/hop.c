#include "pipeline/ethernet/hop.h"

#include "pipeline/acl/stage.h"

bool interface_is_up(const struct pipeline *pipeline, uint16_t interface)
{
    if (interface_is_port(interface))
        return pipeline->ports[port_of_interface(interface)].up;
    if (pipeline->plan->interfaces[interface].disabled)
        return false;
    for (uint32_t port = 0; port < pipeline->port_count; port++)
        if (pipeline->ports[port].up && port_in_vlan(pipeline->ports[port].params, interface))
            return true;
    return false;
}

struct hop hop_to_mac(const struct pipeline *pipeline, uint16_t interface, const struct mac *mac,
                      uint64_t *valid_until_ps)
{
    const struct fdb *fdb = &pipeline->fdb;
    const struct fdb_entry *entry =
        interface_is_port(interface) ? NULL : fdb_find(fdb, interface, mac, pipeline->now_ps);
    struct hop hop = hop_on(pipeline, interface);

    hop.mac = *mac;
    if (!entry || pipeline->plan->interfaces[interface].disabled) {
        hop.state = interface_is_up(pipeline, interface) ? PATH_UP : PATH_DOWN;
        return hop;
    }
    if (!entry->is_static && fdb->ageing_ps)
        *valid_until_ps = time_earlier(*valid_until_ps, entry->seen_ps + fdb->ageing_ps);
    hop.port = entry->port;
    hop.state = entry->port != NO_PORT && pipeline->ports[entry->port].up ? PATH_UP : PATH_DOWN;
    if (hop.state == PATH_UP && pipeline->ports[hop.port].mtu_bytes < hop.mtu_bytes)
        hop.mtu_bytes = pipeline->ports[hop.port].mtu_bytes;
    return hop;
}

static struct hop hop_through(const struct pipeline *pipeline, uint16_t interface,
                              const struct neighbor *neighbor, uint64_t *valid_until_ps)
{
    if (neighbor && neighbor_has_mac(neighbor))
        return hop_to_mac(pipeline, interface, &neighbor->mac, valid_until_ps);

    struct hop hop = hop_on(pipeline, interface);

    hop.state = interface_is_up(pipeline, interface) ? PATH_UNRESOLVED : PATH_DOWN;
    return hop;
}

struct hop hop_to_neighbor(const struct pipeline *pipeline, uint16_t interface,
                           const struct ip_address *address, uint64_t *valid_until_ps)
{
    return hop_through(pipeline, interface,
                       neighbors_find(&pipeline->neighbors, interface, address), valid_until_ps);
}

struct hop hop_resolve(struct pipeline *pipeline, uint16_t interface,
                       const struct ip_address *address, uint64_t *valid_until_ps)
{
    return hop_through(pipeline, interface,
                       neighbors_need(pipeline, interface, address, valid_until_ps),
                       valid_until_ps);
}

void hop_send_to_mac(struct pipeline *pipeline, uint16_t interface, const struct mac *mac,
                     struct packet *packet)
{
    uint64_t unused_ps = pipeline->now_ps;
    struct hop hop = hop_to_mac(pipeline, interface, mac, &unused_ps);

    if (hop.state == PATH_UP)
        hop_send(pipeline, &hop, packet);
    else
        drop_packet(pipeline, packet, hop_refusal(pipeline, &hop), NO_PORT);
}

enum drop_reason hop_refusal(const struct pipeline *pipeline, const struct hop *hop)
{
    if (pipeline->plan->interfaces[hop->interface].disabled)
        return DROP_ERIF_DISABLED;
    return hop->port == NO_PORT && interface_is_up(pipeline, hop->interface)
               ? DROP_FDB_UC_DISCARD
               : DROP_L3_EGRESS_LINK_DOWN;
}

static uint16_t ingress_interface(const struct pipeline *pipeline, const struct packet *packet)
{
    uint16_t vlan = packet->edits & EDIT_POP_TAG
                        ? load_be16(packet_data(packet) + ETHERNET_HEADER_BYTES) & TAG_VLAN_MASK
                        : 0;

    return vlan ? vlan : pipeline->plan->ports[packet->in_port].untagged_interface;
}

bool hop_guard(struct pipeline *pipeline, const struct hop *hop, struct packet *packet)
{
    if (!mac_to_number(&hop->mac)) {
        drop_packet(pipeline, packet, DROP_BLACKHOLE_NEXTHOP, NO_PORT);
        return false;
    }
    if (pipeline->global->drops_interface_loopback && packet->in_port != NO_PORT &&
        ingress_interface(pipeline, packet) == hop->interface) {
        drop_packet(pipeline, packet, DROP_UC_LOOPBACK, NO_PORT);
        return false;
    }
    return acl_filter(pipeline, packet,
                      (struct acl_site){ACL_EGRESS_ROUTER,
                                        pipeline->plan->interfaces[hop->interface].acls.egress,
                                        hop->port});
}
