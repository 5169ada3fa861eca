#include "pipeline/ethernet/classify.h"

#include "pipeline/ethernet/martians.h"
#include "pipeline/plan.h"

#define RESERVED_MAC UINT64_C(0x0180c2000000)
#define GROUP_BIT (UINT64_C(1) << 40)

HOT_INLINE uint8_t priority_of(const struct global_params *global, const struct port_rules *port,
                               const struct headers *headers)
{
    enum priority_source source = priority_source(port, headers);

    if (USUALLY(source == PRIORITY_BY_DSCP))
        return global->priority_of_dscp[headers->tos >> 2];
    if (source == PRIORITY_BY_PCP)
        return global->priority_of_pcp[headers->outer_tci >> TAG_PCP_SHIFT];
    return port->default_priority;
}

unsigned plan_frame_priority(const struct plan *plan, uint16_t port, const uint8_t *frame,
                             uint32_t stored_bytes, uint32_t frame_bytes)
{
    struct headers headers;

    parse_frame(frame, stored_bytes, frame_bytes, &headers);
    return headers_are_mac_control(&headers)
               ? PRIORITY_MAC_CONTROL
               : priority_of(&plan->params->global, &plan->ports[port], &headers);
}

HOT_INLINE enum drop_reason check_macs(uint64_t destination, uint64_t source)
{
    if (RARELY(source & GROUP_BIT))
        return DROP_SOURCE_MAC_IS_MULTICAST;
    if (RARELY(source == 0))
        return DROP_SMAC_ZERO;
    if (RARELY(destination == 0))
        return DROP_DMAC_ZERO;
    if (RARELY(source == destination))
        return DROP_SMAC_EQUALS_DMAC;
    return RARELY(destination >> 4 == RESERVED_MAC >> 4) ? DROP_DMAC_RESERVED : DROP_NONE;
}

/* Returns the frame's interface, or 0 if the port does not carry it. */
HOT_INLINE uint16_t find_interface(const struct port_rules *port, const struct headers *headers,
                                   bool tagged)
{
    uint16_t vlan = tagged ? headers->outer_tci & TAG_VLAN_MASK : 0;

    if (USUALLY(!vlan))
        return port->untagged_interface;
    return port_in_vlan(port->params, vlan) ? vlan : 0;
}

HOT_INLINE enum stage look_up_route(const struct plan *plan, struct frame *frame, const uint8_t *ip,
                                    uint8_t family)
{
    if (family == IP_V4 && USUALLY(!ipv4_may_be_martian(ip)))
        frame->target = lpm_find_v4(&plan->routes_v4, ip + IPV4_DESTINATION_AT);
    else if (family == IP_V6 && USUALLY(!ipv6_may_be_martian(ip)))
        frame->target = lpm_find_v6(&plan->routes_v6, ip + IPV6_DESTINATION_AT);
    else
        return STAGE_EXCEPTION;
    return STAGE_ROUTE;
}

HOT_INLINE enum stage refuse(struct frame *frame, enum drop_reason reason)
{
    frame->reason = reason;
    return STAGE_DROP;
}

HOT_INLINE enum stage classify(const struct plan *plan, uint64_t router_mac, struct frame *frame,
                               struct packet *packet, const struct headers *headers)
{
    const struct port_rules *port = &plan->ports[packet->in_port];
    const uint8_t *data = packet_data(packet);
    uint32_t payload_bytes = packet_length(packet) - headers->l3_offset;
    bool tagged = headers->outer_tpid && headers->outer_tpid == port->tpid;

    packet->priority = priority_of(&plan->params->global, port, headers);
    packet->l3_offset = headers->l3_offset;
    packet->edits = (headers->ip_family ? EDIT_IS_IP : 0) | (tagged ? EDIT_POP_TAG : 0);
    if (RARELY(headers_broken_at_l2(headers)))
        return refuse(frame, headers->fault);
    if (RARELY(headers_are_mac_control(headers)))
        return STAGE_MAC_CONTROL;
    if (RARELY(payload_bytes > port->mtu_bytes))
        return refuse(frame, DROP_EXCEEDS_L2_MTU);

    uint64_t destination = load_mac_number(data + ETHERNET_DESTINATION_AT);
    uint64_t source = load_mac_number(data + ETHERNET_SOURCE_AT);
    enum drop_reason reason = check_macs(destination, source);
    uint16_t interface = find_interface(port, headers, tagged);

    frame->interface = interface;
    if (RARELY(reason))
        return refuse(frame, reason);
    if (RARELY(!interface))
        return refuse(frame, tagged && headers->outer_tci & TAG_VLAN_MASK ? DROP_INGRESS_VLAN_FILTER
                                                                          : DROP_VLAN_TAG_MISMATCH);
    if (USUALLY(destination == router_mac && plan->interfaces[interface].mtu_bytes)) {
        if (RARELY(headers->fault || headers_are_tunnelled(headers, tagged)))
            return STAGE_EXCEPTION;
        return look_up_route(plan, frame, data + headers->l3_offset, headers->ip_family);
    }
    if (RARELY(destination == router_mac && plan->interfaces[interface].disabled))
        return refuse(frame, DROP_IRIF_DISABLED);
    if (!interface_is_port(interface))
        return STAGE_BRIDGE;
    return destination & GROUP_BIT ? STAGE_EXCEPTION : refuse(frame, DROP_DMAC_FILTER);
}

void classify_burst(const struct plan *plan, struct packet **packets, unsigned count,
                    struct frame *frames)
{
    uint64_t router_mac = mac_to_number(&plan->params->global.mac);

    /* A NIC leaves the frames in memory, not in our cache. */
    for (unsigned i = 0; i < count; i++)
        __builtin_prefetch(packet_data(packets[i]));
    for (unsigned i = 0; i < count; i++) {
        struct packet *packet = packets[i];
        struct frame *frame = &frames[i];
        struct headers plain;

        /* `classify` is compiled twice, and most of its tests fall away from the first. */
        frame->packet = packet;
        if (USUALLY(parse_plain_frame(packet_data(packet), packet->mbuf.data_len,
                                      packet_length(packet), &plain))) {
            frame->headers = plain;
            frame->stage = classify(plan, router_mac, frame, packet, &plain);
        } else {
            parse_frame(packet_data(packet), packet->mbuf.data_len, packet_length(packet),
                        &frame->headers);
            frame->stage = classify(plan, router_mac, frame, packet, &frame->headers);
        }
    }
}

HOT_INLINE bool is_for_program(const struct plan *plan, struct packet *packet,
                               const struct headers *headers)
{
    const struct port_rules *port = &plan->ports[packet->in_port];
    uint32_t payload_at =
        headers_broken_at_l2(headers) ? ETHERNET_HEADER_BYTES : headers->l3_offset;

    packet->priority = priority_of(&plan->params->global, port, headers);
    packet->edits = 0;
    return headers->fault != DROP_RUNT_FRAME && !headers_are_mac_control(headers) &&
           packet_length(packet) - payload_at <= port->mtu_bytes;
}

uint32_t classify_for_program(const struct plan *plan, struct packet *const *packets,
                              unsigned count)
{
    uint32_t chosen = 0;

    for (unsigned i = 0; i < count; i++)
        __builtin_prefetch(packet_data(packets[i]));
    for (unsigned i = 0; i < count; i++) {
        struct packet *packet = packets[i];
        struct headers plain, other;

        if (USUALLY(parse_plain_frame(packet_data(packet), packet->mbuf.data_len,
                                      packet_length(packet), &plain))) {
            chosen |= (uint32_t)is_for_program(plan, packet, &plain) << i;
        } else {
            parse_frame(packet_data(packet), packet->mbuf.data_len, packet_length(packet), &other);
            chosen |= (uint32_t)is_for_program(plan, packet, &other) << i;
        }
    }
    return chosen;
}
