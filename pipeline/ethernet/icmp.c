#include "pipeline/ethernet/icmp.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "pipeline/base/bucket.h"
#include "pipeline/crew/mail.h"
#include "pipeline/fate.h"
#include "pipeline/packet/icmp_format.h"
#include "pipeline/state.h"

#define ERROR_DSCP 48
#define MAX_IPV4_ERROR_BYTES 576  /* RFC 1812, 4.3.2.3 */
#define MAX_IPV6_ERROR_BYTES 1280 /* RFC 4443, 2.4 */
#define ERROR_MTU_AT 4

static bool take_token(struct pipeline *pipeline, enum icmp_bucket bucket)
{
    if (!bucket_take(&pipeline->icmp.full_ps[bucket], pipeline->now_ps,
                     pipeline->global->icmp_per_s, pipeline->global->icmp_burst))
        return false;
    if (pipeline->post)
        mail_icmp_token(pipeline, bucket);
    return true;
}

/* The router reassembles nothing, so a request in fragments is not one. */
bool icmp_is_echo_request(const struct frame *frame)
{
    return icmp_type_of(frame->packet, &frame->headers) ==
               (frame->headers.ip_family == IP_V4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST) &&
           !(frame->headers.flags & HEADER_FRAGMENT);
}

struct packet *icmp_answer_echo(struct pipeline *pipeline, const struct frame *frame)
{
    struct packet *packet = frame->packet;
    uint8_t family = frame->headers.ip_family;
    struct envelope envelope = {
        .source = frame_destination_ip(frame),
        .destination = frame_source_ip(frame),
        .message_bytes = frame_l4_bytes(frame),
        .tos = frame->headers.tos & ~ECN_MASK,
        .ttl = DEFAULT_TTL,
    };

    if (!icmp_is_sound(packet, &frame->headers)) {
        drop_packet(pipeline, packet, DROP_ICMP_PARSING, NO_PORT);
        return NULL;
    }
    if (!take_token(pipeline, ICMP_BUCKET_ECHO)) {
        drop_packet(pipeline, packet, DROP_ICMP_RATE_LIMITED, NO_PORT);
        return NULL;
    }
    if (ip_is_multicast(&envelope.source))
        envelope.source = pipeline->plan->link_local;
    reuse_packet(pipeline, packet);
    /* New headers go right before the message, in place of any tag, options and extensions. */
    packet_trim_front(packet, frame->headers.l4_offset - (int)message_offset(family));
    packet_data(packet)[message_offset(family)] =
        family == IP_V4 ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY;
    icmp_seal(packet, &envelope);
    return packet;
}

/* No error answers another, lest two routers keep each other busy (RFC 1812, 4.3.2.7). */
static bool deserves_error(const struct frame *frame, enum icmp_error error)
{
    int type = icmp_type_of(frame->packet, &frame->headers);

    /* A later fragment does not show whether it is part of an error. */
    if (frame->packet->in_port == NO_PORT || frame->headers.flags & HEADER_LATER_FRAGMENT)
        return false;
    if (frame->headers.ip_family == IP_V6)
        return type < 0 || type & ICMP6_INFOMSG_MASK;
    if (error == ICMP_ERROR_TOO_BIG &&
        !(load_be16(frame_l3(frame) + IPV4_FRAGMENT_AT) & IPV4_DONT_FRAGMENT))
        return false;
    return type < 0 || ICMP_INFOTYPE(type);
}

static const struct ip_address *error_source(const struct plan *plan, uint16_t interface,
                                             const struct ip_address *sender)
{
    const struct ip_address *own = plan_source_address(plan, interface, sender);

    for (uint32_t index = 0; index < plan->params->address_count; index++) {
        const struct ip_address *other = &plan->params->addresses[index].prefix.address;

        if (own && !ip_is_link_local(own))
            break;
        if (other->family == sender->family && !ip_is_link_local(other))
            own = other;
    }
    return own;
}

static uint32_t quoted_bytes_of(const struct pipeline *pipeline, const struct frame *frame)
{
    uint8_t family = frame->headers.ip_family;
    uint32_t most = family == IP_V4 ? MAX_IPV4_ERROR_BYTES : MAX_IPV6_ERROR_BYTES;
    uint32_t mtu_bytes = pipeline->plan->interfaces[frame->interface].mtu_bytes;
    uint32_t room = (most < mtu_bytes ? most : mtu_bytes) + ETHERNET_HEADER_BYTES -
                    message_offset(family) - ICMP_HEADER_BYTES;

    return frame->headers.ip_bytes < room ? frame->headers.ip_bytes : room;
}

static void write_error(uint8_t *icmp, const struct frame *frame, enum icmp_error error,
                        uint32_t quoted_bytes)
{
    bool v4 = frame->headers.ip_family == IP_V4;
    uint8_t *quote = icmp + ICMP_HEADER_BYTES;
    uint32_t skipped = frame->headers.l3_offset;

    /* The frame's own L2 header lands on ours, which is written later. Absent bytes stay zero. */
    packet_read(frame->packet, quote - skipped, skipped + quoted_bytes);
    memset(icmp, 0, ICMP_HEADER_BYTES);
    if (error == ICMP_ERROR_TIME_EXCEEDED) {
        icmp[0] = v4 ? ICMP_TIME_EXCEEDED : ICMP6_TIME_EXCEEDED;
    } else {
        icmp[0] = v4 ? ICMP_DEST_UNREACH : ICMP6_PACKET_TOO_BIG;
        icmp[1] = v4 ? ICMP_FRAG_NEEDED : 0;
    }
}

struct packet *icmp_make_error(struct pipeline *pipeline, const struct frame *frame,
                               enum icmp_error error, uint16_t mtu_bytes)
{
    struct ip_address sender = frame_source_ip(frame);
    enum target_kind way_back = target_kind(plan_find_route(pipeline->plan, &sender));

    if (!deserves_error(frame, error) || (way_back != TARGET_ECMP && way_back != TARGET_CONNECTED))
        return NULL;
    if (!take_token(pipeline, ICMP_BUCKET_ERROR)) {
        pipeline->icmp.errors_suppressed++;
        return NULL;
    }

    const struct ip_address *own = error_source(pipeline->plan, frame->interface, &sender);
    uint32_t quoted_bytes = quoted_bytes_of(pipeline, frame);
    uint32_t offset = message_offset(sender.family);
    struct packet *packet =
        own ? generate_packet(pipeline, offset + ICMP_HEADER_BYTES + quoted_bytes,
                              pipeline->global->priority_of_dscp[ERROR_DSCP],
                              packet_last_bit_ps(pipeline, frame->packet))
            : NULL;

    if (!packet)
        return NULL;
    write_error(packet_data(packet) + offset, frame, error, quoted_bytes);
    if (error == ICMP_ERROR_TOO_BIG)
        store_be32(packet_data(packet) + offset + ERROR_MTU_AT, mtu_bytes);
    icmp_seal(packet, &(struct envelope){*own, sender, ICMP_HEADER_BYTES + quoted_bytes,
                                         ERROR_DSCP << 2, DEFAULT_TTL});
    return packet;
}
