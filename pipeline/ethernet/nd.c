/* Neighbor solicitations and advertisements (RFC 4861). */
#include <netinet/icmp6.h>

#include "pipeline/ethernet/discovery.h"
#include "pipeline/ethernet/hop.h"
#include "pipeline/ethernet/punt.h"
#include "pipeline/packet/icmp_format.h"

enum {
    ND_FLAGS_AT = 4,
    ND_TARGET_AT = 8,
    ND_OPTIONS_AT = 24,
    ND_OPTION_UNIT_BYTES = 8,
    ND_MESSAGE_BYTES = ND_OPTIONS_AT + ND_OPTION_UNIT_BYTES,
    ND_HOP_LIMIT = 255, /* which shows that no router forwarded it */
    FLAG_ROUTER = 0x80,
    FLAG_SOLICITED = 0x40,
    FLAG_OVERRIDE = 0x20,
};

struct nd_message {
    struct ip_address source;
    struct ip_address destination;
    struct ip_address target;
    const struct mac *mac; /* from the link-layer address option, if any */
    uint8_t type;
    uint8_t flags;
};

static uint8_t address_option_of(uint8_t type)
{
    return type == ND_NEIGHBOR_SOLICIT ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR;
}

static void send_message(struct pipeline *pipeline, uint16_t interface,
                         const struct nd_message *message, const struct mac *to, uint64_t ready_ps)
{
    struct packet *packet = generate_packet(pipeline, message_offset(IP_V6) + ND_MESSAGE_BYTES,
                                            CONTROL_PRIORITY, ready_ps);
    struct mac group_mac = mac_of_multicast(&message->destination);

    if (!packet)
        return;

    uint8_t *icmp = packet_data(packet) + message_offset(IP_V6);

    icmp[0] = message->type;
    icmp[ND_FLAGS_AT] = message->flags;
    memcpy(icmp + ND_TARGET_AT, message->target.bytes, 16);
    icmp[ND_OPTIONS_AT] = address_option_of(message->type);
    icmp[ND_OPTIONS_AT + 1] = 1;
    memcpy(icmp + ND_OPTIONS_AT + 2, &pipeline->global->mac, MAC_BYTES);
    icmp_seal(packet, &(struct envelope){.source = message->source,
                                         .destination = message->destination,
                                         .message_bytes = ND_MESSAGE_BYTES,
                                         .ttl = ND_HOP_LIMIT});
    hop_send_to_mac(pipeline, interface, to ? to : &group_mac, packet);
}

static struct ip_address solicited_node_of(const struct ip_address *target)
{
    const uint8_t *ip = target->bytes;

    return (struct ip_address){{0xff, 0x02, [11] = 0x01, 0xff, ip[13], ip[14], ip[15]}, IP_V6};
}

void nd_ask(struct pipeline *pipeline, uint16_t interface, const struct ip_address *target,
            const struct mac *known)
{
    const struct ip_address *own = plan_source_address(pipeline->plan, interface, target);
    struct nd_message message = {
        .source = own ? *own : pipeline->plan->link_local,
        .destination = known ? *target : solicited_node_of(target),
        .target = *target,
        .type = ND_NEIGHBOR_SOLICIT,
    };

    send_message(pipeline, interface, &message, known, pipeline->now_ps);
}

static bool read_options(const uint8_t *icmp, uint32_t bytes, struct nd_message *message)
{
    for (uint32_t at = ND_OPTIONS_AT, length; at < bytes; at += length) {
        length = at + 2 <= bytes ? icmp[at + 1] * ND_OPTION_UNIT_BYTES : 0;
        if (length == 0 || at + length > bytes)
            return false;
        if (icmp[at] == address_option_of(message->type))
            message->mac = (const struct mac *)(icmp + at + 2);
    }
    return true;
}

/* The checks of sections 7.1.1 and 7.1.2, and of RFC 6980 against fragments. */
static bool read_message(const struct frame *frame, struct nd_message *message)
{
    const uint8_t *icmp = packet_data(frame->packet) + frame->headers.l4_offset;
    uint32_t bytes = frame_l4_bytes(frame);

    if (bytes < ND_OPTIONS_AT || frame->headers.l4_offset + bytes > frame->packet->mbuf.data_len ||
        frame->headers.flags & HEADER_FRAGMENT ||
        frame_l3(frame)[IPV6_HOP_LIMIT_AT] != ND_HOP_LIMIT || icmp[1] != 0 ||
        !icmp_is_sound(frame->packet, &frame->headers))
        return false;
    *message = (struct nd_message){
        .source = frame_source_ip(frame),
        .destination = frame_destination_ip(frame),
        .target = ip_from_bytes(IP_V6, icmp + ND_TARGET_AT),
        .type = icmp[0],
        .flags = icmp[ND_FLAGS_AT],
    };
    if (!read_options(icmp, bytes, message) || ip_is_multicast(&message->target) ||
        ip_is_multicast(&message->source))
        return false;
    if (message->type == ND_NEIGHBOR_ADVERT)
        return !(ip_is_multicast(&message->destination) && message->flags & FLAG_SOLICITED);

    struct ip_address solicited_node = solicited_node_of(&message->target);

    return !ip_is_unspecified(&message->source) ||
           (!message->mac && ip_equal(&message->destination, &solicited_node));
}

static void answer(struct pipeline *pipeline, const struct frame *frame,
                   const struct nd_message *asked)
{
    /* A host that has no address yet is checking that this one is free. */
    bool anonymous = ip_is_unspecified(&asked->source);
    const struct mac *asker =
        asked->mac && !mac_is_multicast(asked->mac) ? asked->mac : frame_source_mac(frame);
    struct nd_message message = {
        .source = asked->target,
        .destination = anonymous ? IP_ALL_NODES : asked->source,
        .target = asked->target,
        .type = ND_NEIGHBOR_ADVERT,
        .flags = FLAG_ROUTER | FLAG_OVERRIDE | (anonymous ? 0 : FLAG_SOLICITED),
    };

    if (asked->mac)
        neighbors_hear(pipeline,
                       &(struct neighbor_news){frame->interface, asked->source, *asked->mac,
                                               .adds = true, .confirms = true, .overrides = true});
    if (!host_is_router(pipeline, frame))
        send_message(pipeline, frame->interface, &message, anonymous ? NULL : asker,
                     packet_last_bit_ps(pipeline, frame->packet));
}

static void take_advertisement(struct pipeline *pipeline, uint16_t interface,
                               const struct nd_message *message)
{
    neighbors_hear(pipeline,
                   &(struct neighbor_news){interface, message->target,
                                           message->mac ? *message->mac : (struct mac){{0}},
                                           .confirms = message->flags & FLAG_SOLICITED,
                                           .overrides = message->flags & FLAG_OVERRIDE});
}

enum hearing nd_hear(struct pipeline *pipeline, const struct frame *frame)
{
    int type =
        frame->headers.ip_family == IP_V6 ? icmp_type_of(frame->packet, &frame->headers) : -1;
    struct nd_message message;

    if (type != ND_NEIGHBOR_SOLICIT && type != ND_NEIGHBOR_ADVERT)
        return HEARD_NOTHING;
    if (!read_message(frame, &message))
        return HEARD_NONSENSE;
    if (type == ND_NEIGHBOR_ADVERT) {
        take_advertisement(pipeline, frame->interface, &message);
        return HEARD_OTHERS;
    }
    if (!plan_owns_address(pipeline->plan, frame->interface, &message.target))
        return HEARD_OTHERS;
    answer(pipeline, frame, &message);
    return HEARD_OURS;
}
