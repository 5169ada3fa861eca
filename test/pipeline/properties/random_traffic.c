#include "test/pipeline/properties/random_traffic.h"

#include <stdio.h>

#include "test/pipeline/rig/probes.h"

static uint32_t tag_of(unsigned host)
{
    return host >= FIRST_TRUNK_HOST ? C_TAG(1) : 0;
}

static const char *gateway_of(unsigned host, bool ipv6, char text[IP_TEXT_BYTES])
{
    (void)snprintf(text, IP_TEXT_BYTES, ipv6 ? "fd00:%u::1" : "10.0.%u.1",
                   host < FIRST_BRIDGED_HOST ? host : FIRST_BRIDGED_HOST);
    return text;
}

static struct frame random_data(struct random *random, unsigned host, unsigned victim,
                                uint32_t *flow)
{
    struct frame_spec spec = {.from = host, .tags = {tag_of(host)}, .ipv6 = one_in(random, 4)};
    unsigned priority = (unsigned)ONE_OF(random, 3, 3, 0, random_below(random, PRIORITY_COUNT));
    char far[IP_TEXT_BYTES];

    spec.to = one_in(random, 2) ? victim : random_below(random, HOST_COUNT + FAR_ROUTES);
    if (spec.to >= HOST_COUNT) {
        (void)snprintf(far, sizeof(far), spec.ipv6 ? "fd09:%u::1" : "10.9.%u.1",
                       spec.to - HOST_COUNT);
        spec.destination = far;
    }
    spec.bridged = host >= FIRST_BRIDGED_HOST && one_in(random, 2);
    spec.dscp = (uint8_t)(8 * priority);
    spec.ecn = (uint8_t)random_below(random, 4);
    spec.marked = one_in(random, 2);
    spec.ttl = one_in(random, 50) ? 1 : 64;
    spec.length = random_below(random, (uint32_t)ONE_OF(random, 100, 300, 1515, 1515, 9300));
    *flow = (host * (HOST_COUNT + FAR_ROUTES) + spec.to) * PRIORITY_COUNT + priority;
    *flow = *flow * 4 + spec.ipv6 * 2 + spec.bridged;

    /* Paths to a far host may share a port, and wait for their neighbors apart. */
    if (spec.destination)
        *flow = NO_FLOW;

    /* As if from beyond a neighbor, who can be notified. */
    if (spec.destination && one_in(random, 2))
        spec.source = spec.ipv6 ? "fd08::1" : "10.8.0.1";
    if (one_in(random, 8))
        return frame_probe(spec, WANTS_REPORTS, (uint8_t)random_below(random, 4));
    return frame_build(spec);
}

static struct frame random_discovery(struct random *random, unsigned host)
{
    bool ipv6 = one_in(random, 2);
    bool asks = one_in(random, 2);
    struct ip_address address = host_address(host, ipv6);
    char own[IP_TEXT_BYTES];
    char gateway[IP_TEXT_BYTES];

    ip_format(&address, own);
    gateway_of(host, ipv6, gateway);
    if (ipv6)
        return ND(.type = asks ? ND_ASKS : ND_ANSWERS, .flags = asks ? 0 : ND_SOLICITED,
                  .smac = HOST_MAC(host), .tag = tag_of(host), .source = own,
                  .destination = asks ? "ff02::1:ff00:1" : gateway, .target = asks ? gateway : own);
    return ARP(.operation = asks ? ARP_ASKS : ARP_ANSWERS, .dmac = asks ? 0 : ROUTER_MAC,
               .tag = tag_of(host), .sender_mac = HOST_MAC(host), .sender = own, .target = gateway);
}

static struct frame random_other(struct random *random, unsigned host)
{
    struct frame_spec spec = {.from = host, .tags = {tag_of(host)}};
    uint16_t quanta = (uint16_t)ONE_OF(random, 0, 1, 100, 3000, 0xffff);
    char gateway[IP_TEXT_BYTES];

    spec.length = random_below(random, 2000);
    switch (random_below(random, 9)) {
    case 0:
        return frame_pfc((uint8_t)random_below(random, 256), quanta);
    case 1:
        return frame_pause(quanta);
    case 2:
        spec.destination = gateway_of(host, one_in(random, 2), gateway);
        return frame_echo_request(spec);
    case 3:
    case 4:
        spec.dmac = BROADCAST_MAC;
        spec.dscp = (uint8_t)ONE_OF(random, 0, 24);
        spec.tags[0] = (uint32_t)ONE_OF(random, spec.tags[0], spec.tags[0], C_TAG(20), S_TAG(1));
        return frame_build(spec);
    case 5:
        return frame_notification(host, one_in(random, 2) ? "10.9.0.1" : "10.9.1.1",
                                  (uint8_t)(quanta % 5));
    default:
        return random_discovery(random, host);
    }
}

static void damage(struct random *random, struct frame *frame)
{
    if (one_in(random, 3))
        frame->length = random_below(random, frame->length < 100 ? frame->length : 100);
    for (unsigned left = random_below(random, 4); left > 0 && frame->length; left--) {
        uint32_t at = random_below(random, frame->length < 90 ? frame->length : 90);

        frame->bytes[at] = (uint8_t)ONE_OF(random, 0, 0xff, random_next(random));
    }
    if (frame->length > IP_AT + 60 && read_number(frame->bytes + 12, 2) == 0x0800 &&
        one_in(random, 2))
        *frame = frame_resummed(*frame);
}

struct frame random_frame(struct random *random, unsigned host, unsigned victim, uint32_t *flow)
{
    *flow = NO_FLOW;

    struct frame frame =
        one_in(random, 6) ? random_other(random, host) : random_data(random, host, victim, flow);

    if (one_in(random, 12)) {
        damage(random, &frame);
        *flow = NO_FLOW;
    }
    return frame;
}

struct frame random_likeness(struct random *random, const struct frame *model)
{
    struct frame frame = *model;
    uint32_t ip_at = IP_AT + (read_number(frame.bytes + 12, 2) == 0x8100 ? 4 : 0);
    uint8_t *ip = frame.bytes + ip_at;

    if (frame.length < 60 || !one_in(random, 5))
        return frame;

    uint8_t *byte = &frame.bytes[random_below(random, frame.length < 80 ? frame.length : 80)];

    switch (random_below(random, 8)) {
    case 0:
        frame.length -= random_below(random, one_in(random, 2) ? 3 : frame.length);
        break;
    case 1:
        write_number(frame.bytes + ONE_OF(random, 0, 6), 6,
                     ONE_OF(random, 0, ROUTER_MAC, HOST_MAC(random_below(random, HOST_COUNT))));
        break;
    case 2:
    case 3:
        *byte = (uint8_t)ONE_OF(random, 0, 1, 127, 0xff);
        break;
    default:
        *byte ^= 1U << random_below(random, 8);
    }
    if (ip[0] == 0x45 && !one_in(random, 8)) {
        write_number(ip + 10, 2, 0);
        write_number(ip + 10, 2, ipv4_header_checksum(ip));
    }
    return frame;
}
