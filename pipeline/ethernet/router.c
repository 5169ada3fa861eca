#include "pipeline/ethernet/router.h"

#include "pipeline/acl/stage.h"
#include "pipeline/ethernet/discovery.h"
#include "pipeline/ethernet/ecmp.h"
#include "pipeline/ethernet/martians.h"
#include "pipeline/ethernet/punt.h"
#include "pipeline/signals/signals.h"

static void send_own(struct pipeline *pipeline, struct packet *packet, uint16_t from_interface);

static void refuse_with_icmp(struct pipeline *pipeline, const struct frame *frame,
                             enum icmp_error error, uint16_t mtu_bytes)
{
    struct packet *message = icmp_make_error(pipeline, frame, error, mtu_bytes);

    drop_packet(pipeline, frame->packet,
                error == ICMP_ERROR_TOO_BIG ? DROP_MTU_VALUE_IS_TOO_SMALL
                                            : DROP_TTL_VALUE_IS_TOO_SMALL,
                NO_PORT);
    if (message)
        send_own(pipeline, message, frame->interface);
}

/* Returns whether the packet reached a queue. */
HOT_INLINE bool send_by(struct pipeline *pipeline, const struct frame *frame, const struct hop *hop,
                        const struct ip_address *neighbor)
{
    if (USUALLY(hop->state == PATH_UP && frame->headers.ip_bytes <= hop->mtu_bytes))
        return hop_send(pipeline, hop, frame->packet);
    if (hop->state == PATH_DOWN)
        drop_packet(pipeline, frame->packet, hop_refusal(pipeline, hop), NO_PORT);
    else if (frame->headers.ip_bytes > hop->mtu_bytes)
        refuse_with_icmp(pipeline, frame, ICMP_ERROR_TOO_BIG, hop->mtu_bytes);
    else
        neighbors_hold(pipeline, hop->interface, neighbor, frame->packet);
    return false;
}

HOT_INLINE void send_by_member(struct pipeline *pipeline, const struct frame *frame,
                               struct member *member)
{
    uint32_t bytes = packet_length(frame->packet);

    if (USUALLY(send_by(pipeline, frame, &member->hop, member->via))) {
        member->packets++;
        member->bytes += bytes;
    }
}

void router_send_by_member(struct pipeline *pipeline, const struct frame *frame,
                           struct member *member)
{
    send_by_member(pipeline, frame, member);
}

HOT_INLINE void send_by_group(struct pipeline *pipeline, const struct frame *frame, uint32_t index,
                              bool signals)
{
    struct ecmp *ecmp = ecmp_get(pipeline, index);

    if (RARELY(!ecmp)) {
        drop_packet(pipeline, frame->packet, DROP_HOST_NO_MEMORY, NO_PORT);
        return;
    }
    if (RARELY(ecmp->has_narrows))
        ecmp_look_beyond(pipeline, ecmp);

    struct member *member =
        signals ? signals_choose(pipeline, ecmp, frame) : ecmp_choose(pipeline, ecmp, frame);

    send_by_member(pipeline, frame, member);
}

NOT_INLINE void resolve_and_send(struct pipeline *pipeline, const struct frame *frame,
                                 uint16_t interface)
{
    struct ip_address destination = frame_destination_ip(frame);
    uint64_t unused_ps = pipeline->now_ps;
    struct hop hop = hop_resolve(pipeline, interface, &destination, &unused_ps);

    send_by(pipeline, frame, &hop, &destination);
}

HOT_INLINE void send_on_link(struct pipeline *pipeline, const struct frame *frame,
                             uint16_t interface)
{
    uint8_t family = frame->headers.ip_family;
    const uint8_t *destination =
        frame_l3(frame) + (family == IP_V4 ? IPV4_DESTINATION_AT : IPV6_DESTINATION_AT);
    struct hop hop = hop_on(pipeline, interface);
    const struct neighbor *neighbor =
        hop.port == NO_PORT ? NULL
                            : neighbors_find_fresh(&pipeline->neighbors,
                                                   neighbor_key_of(interface, family, destination),
                                                   pipeline->global, pipeline->now_ps);

    if (USUALLY(neighbor && pipeline->ports[hop.port].up &&
                frame->headers.ip_bytes <= hop.mtu_bytes)) {
        hop.mac = neighbor->mac;
        hop_send(pipeline, &hop, frame->packet);
    } else {
        resolve_and_send(pipeline, frame, interface);
    }
}

NOT_INLINE void send_with_signals(struct pipeline *pipeline, const struct frame *frame)
{
    uint32_t index = target_index(frame->target);

    if (target_kind(frame->target) == TARGET_ECMP) {
        send_by_group(pipeline, frame, index, true);
        return;
    }
    if (RARELY(may_be_probe(frame->packet)) && report_is_wanted(pipeline, frame)) {
        struct ip_address destination = frame_destination_ip(frame);
        uint64_t unused_ps = pipeline->now_ps;

        report_on_port(
            pipeline, frame,
            interface_is_port((uint16_t)index)
                ? port_of_interface((uint16_t)index)
                : hop_to_neighbor(pipeline, (uint16_t)index, &destination, &unused_ps).port);
    }
    send_on_link(pipeline, frame, (uint16_t)index);
}

static enum drop_reason no_way_reason(const struct frame *frame)
{
    if (target_kind(frame->target) == TARGET_NONE)
        return frame->headers.ip_family == IP_V4 ? DROP_IPV4_LPM_MISS : DROP_IPV6_LPM_MISS;
    return target_kind(frame->target) == TARGET_BLACKHOLE ? DROP_BLACKHOLE_ROUTE
                                                          : DROP_NON_ROUTABLE_PACKET;
}

/* Routes a packet that the router made. A link-local destination is on the link it was heard on. */
static void send_own(struct pipeline *pipeline, struct packet *packet, uint16_t from_interface)
{
    struct frame frame = {.packet = packet, .interface = from_interface};

    parse_frame(packet_data(packet), packet->mbuf.data_len, packet_length(packet), &frame.headers);

    struct ip_address destination = frame_destination_ip(&frame);

    frame.target = ip_is_link_local(&destination) ? target_make(TARGET_CONNECTED, from_interface)
                                                  : plan_find_route(pipeline->plan, &destination);
    if (target_kind(frame.target) == TARGET_ECMP)
        send_by_group(pipeline, &frame, target_index(frame.target), false);
    else if (target_kind(frame.target) == TARGET_CONNECTED)
        send_on_link(pipeline, &frame, (uint16_t)target_index(frame.target));
    else
        drop_packet(pipeline, packet, no_way_reason(&frame), NO_PORT);
}

static void keep(struct pipeline *pipeline, const struct frame *frame)
{
    if (host_is_router(pipeline, frame))
        punt(pipeline, frame);
    else
        consume_packet(pipeline, frame->packet);
}

/* Takes the packet and returns true if it is ARP or neighbor discovery. */
static bool take_discovery(struct pipeline *pipeline, const struct frame *frame)
{
    enum hearing hearing = discovery_hear(pipeline, frame);

    if (hearing == HEARD_NONSENSE)
        drop_packet(pipeline, frame->packet,
                    frame->headers.ethertype == TYPE_ARP ? DROP_ARP_PARSING : DROP_ICMP_PARSING,
                    NO_PORT);
    else if (hearing != HEARD_NOTHING)
        keep(pipeline, frame);
    return hearing != HEARD_NOTHING;
}

static void deliver(struct pipeline *pipeline, const struct frame *frame)
{
    if (take_discovery(pipeline, frame))
        return;
    if (!icmp_is_echo_request(frame) || host_is_router(pipeline, frame)) {
        keep(pipeline, frame);
        return;
    }

    struct packet *reply = icmp_answer_echo(pipeline, frame);

    if (reply)
        send_own(pipeline, reply, frame->interface);
}

void router_forward(struct pipeline *pipeline, struct frame *frame)
{
    enum target_kind kind = target_kind(frame->target);

    if (RARELY(pipeline->plan->guards_routing) &&
        !acl_filter(pipeline, frame->packet,
                    (struct acl_site){ACL_INGRESS_ROUTER,
                                      pipeline->plan->interfaces[frame->interface].acls.ingress,
                                      NO_PORT}))
        return;

    if (RARELY(kind != TARGET_ECMP && kind != TARGET_CONNECTED)) {
        if (kind == TARGET_LOCAL)
            deliver(pipeline, frame);
        else
            drop_packet(pipeline, frame->packet, no_way_reason(frame), NO_PORT);
        return;
    }
    if (RARELY(
            frame_l3(frame)[frame->headers.ip_family == IP_V4 ? IPV4_TTL_AT : IPV6_HOP_LIMIT_AT] <=
            1)) {
        refuse_with_icmp(pipeline, frame, ICMP_ERROR_TIME_EXCEEDED, 0);
        return;
    }
    frame->packet->edits |= EDIT_TTL;
    if (RARELY(pipeline->plan->signals_on_routing))
        send_with_signals(pipeline, frame);
    else if (kind == TARGET_ECMP)
        send_by_group(pipeline, frame, target_index(frame->target), false);
    else
        send_on_link(pipeline, frame, (uint16_t)target_index(frame->target));
}

/* Sets the frame's target, or says why it can have none. */
static enum drop_reason judge_addresses(const struct plan *plan, struct frame *frame)
{
    struct ip_address source = frame_source_ip(frame), destination = frame_destination_ip(frame);
    enum drop_reason reason = martian_source(&source);

    if (reason)
        return reason;
    reason = martian_destination(&source, &destination, frame_destination_mac(frame));
    frame->target = plan_find_route(plan, &destination);

    /* Some of what cannot be forwarded is for the router itself. */
    bool ping_to_all = ip_equal(&destination, &IP_ALL_NODES) && icmp_is_echo_request(frame) &&
                       !ip_is_unspecified(&source) &&
                       plan_owns_address(plan, frame->interface, &plan->link_local);

    if ((reason == DROP_DIP_LINK_LOCAL &&
         plan_owns_address(plan, frame->interface, &destination)) ||
        (reason == DROP_SIP_LINK_LOCAL && target_kind(frame->target) == TARGET_LOCAL) ||
        (reason == DROP_NON_ROUTABLE_PACKET && ping_to_all)) {
        frame->target = target_make(TARGET_LOCAL, 0);
        return DROP_NONE;
    }
    if (reason == DROP_UC_DIP_OVER_MC_DMAC && target_kind(frame->target) == TARGET_BROADCAST)
        return DROP_NON_ROUTABLE_PACKET;
    return reason;
}

void router_take_exception(struct pipeline *pipeline, struct frame *frame)
{
    const struct headers *headers = &frame->headers;
    enum drop_reason reason = headers->fault;

    if (pipeline->global->signals.notifies && notifications_hear(pipeline, frame)) {
        consume_packet(pipeline, frame->packet);
        return;
    }
    /* Discovery that is sent to an address goes by way of `deliver`, if the address is ours. */
    if ((headers->ethertype == TYPE_ARP || mac_is_multicast(frame_destination_mac(frame))) &&
        take_discovery(pipeline, frame))
        return;
    if (frame_is_tunnelled(frame) ||
        (headers->ethertype != TYPE_IPV4 && headers->ethertype != TYPE_IPV6))
        reason = DROP_NON_IP;
    if (!reason)
        reason = judge_addresses(pipeline->plan, frame);
    /* Linux has groups and link-local addresses that the pipeline does not know of. */
    if ((reason == DROP_NON_ROUTABLE_PACKET || reason == DROP_DIP_LINK_LOCAL) &&
        host_is_router(pipeline, frame))
        deliver(pipeline, frame);
    else if (reason)
        drop_packet(pipeline, frame->packet, reason, NO_PORT);
    else
        router_forward(pipeline, frame);
}
