/*
 * flows: makes RoCEv2 frames for any number of destinations, and discards what it is sent. It keeps
 * nothing for a flow, so a million cost what one does: each frame is a copy of one pattern, with
 * the destination put in and its two checksums mended.
 */
#include <rte_memcpy.h>

#include "control/config/flow_source.h"
#include "dataplane/device/ethdev.h"
#include "dataplane/packet_pool.h"
#include "pipeline/base/random.h"
#include "pipeline/packet/checksum.h"
#include "pipeline/packet/roce.h"

#define ECN_CAPABLE 2
#define TTL 64
#define SOURCE_PORT 49152
#define QUEUE_PAIR 0x11
#define DEFAULT_PKEY 0xffff
#define ADAPTIVE_MARK 0x40
#define SHORT_FRAME_BYTES 64

_Static_assert(FLOW_SOURCE_MOST_BYTES <= PACKET_SEGMENT_BYTES, "a frame takes one mbuf");

struct flows {
    struct ethdev ethdev;
    struct flow_source source;
    struct random random; /* the worker's */

    /* Of the pattern, whose destination is 0.0.0.0. */
    uint64_t header_sum;
    uint32_t icrc_at;
    uint32_t icrc;
    /* A CRC is linear, so each byte of the destination has an effect of its own. */
    uint32_t icrc_effects[4][256];
    uint8_t pattern[FLOW_SOURCE_MOST_BYTES];
};

/* An RC SEND, with as many words of payload as fit. */
static void write_pattern(struct flows *flows)
{
    static const struct mac source_mac = {{2, 0, 0, 0, 1, 2}};
    const struct flow_source *source = &flows->source;
    uint8_t *frame = flows->pattern, *ip = frame + ETHERNET_HEADER_BYTES;
    uint8_t *udp = frame + ROCE_UDP_AT, *bth = frame + ROCE_BTH_AT;
    uint16_t ip_bytes = (source->frame_bytes - ETHERNET_HEADER_BYTES) / 4 * 4;

    memcpy(frame + ETHERNET_DESTINATION_AT, &source->destination_mac, MAC_BYTES);
    memcpy(frame + ETHERNET_SOURCE_AT, &source_mac, MAC_BYTES);
    store_be16(frame + ETHERNET_TYPE_AT, TYPE_IPV4);
    ip[0] = IPV4_PLAIN_FIRST_BYTE;
    ip[IPV4_TOS_AT] = (uint8_t)(source->dscp << 2 | ECN_CAPABLE);
    store_be16(ip + IPV4_LENGTH_AT, ip_bytes);
    store_be16(ip + IPV4_FRAGMENT_AT, IPV4_DONT_FRAGMENT);
    ip[IPV4_TTL_AT] = TTL;
    ip[IPV4_PROTOCOL_AT] = IPPROTO_UDP;
    store_be32(ip + IPV4_SOURCE_AT, source->source);
    store_be16(udp, SOURCE_PORT);
    store_be16(udp + 2, ROCE_UDP_PORT);
    store_be16(udp + UDP_LENGTH_AT, ip_bytes - IPV4_HEADER_BYTES);
    bth[ROCE_OPCODE_AT] = ROCE_SEND_ONLY;
    store_be16(bth + ROCE_PKEY_AT, DEFAULT_PKEY);
    store_be32(bth + ROCE_QP_AT, QUEUE_PAIR);
    bth[ROCE_PSN_AT] = ADAPTIVE_MARK;
    flows->header_sum = checksum_add(0, ip, IPV4_HEADER_BYTES);
    flows->icrc_at = ETHERNET_HEADER_BYTES + ip_bytes - ROCE_ICRC_BYTES;
}

static uint32_t icrc_for(struct flows *flows, uint32_t destination)
{
    uint8_t *ip = flows->pattern + ETHERNET_HEADER_BYTES;

    store_be32(ip + IPV4_DESTINATION_AT, destination);
    roce_seal(ip, load_be16(ip + IPV4_LENGTH_AT), ROCE_BTH_AT - ETHERNET_HEADER_BYTES);
    return load_raw32(flows->pattern + flows->icrc_at);
}

static bool flows_check(const struct device_params *params, uint64_t *held_mbufs,
                        struct error *error)
{
    struct flow_source source;

    *held_mbufs = 0;
    return flow_source_parse(params->target, &source, error);
}

static bool flows_open(struct device *device, struct error *error)
{
    struct flows *flows = (struct flows *)device;

    if (!flow_source_parse(device->params.target, &flows->source, error))
        return false;
    flows->random = random_make(flows->source.source, flows->source.first_destination);
    write_pattern(flows);
    flows->icrc = icrc_for(flows, 0);
    for (unsigned byte = 0; byte < 4; byte++)
        for (uint32_t value = 0; value < 256; value++)
            flows->icrc_effects[byte][value] = icrc_for(flows, value << 8 * byte) ^ flows->icrc;
    return ethdev_open_virtual(device, error, "net_null", "no-rx=1");
}

HOT_INLINE void write_frame(const struct flows *flows, uint8_t *frame, uint32_t destination)
{
    uint8_t *ip = frame + ETHERNET_HEADER_BYTES;
    uint32_t icrc = flows->icrc;

    if (USUALLY(flows->source.frame_bytes <= SHORT_FRAME_BYTES))
        memcpy(frame, flows->pattern, SHORT_FRAME_BYTES);
    else
        rte_memcpy(frame, flows->pattern, flows->source.frame_bytes);
    for (unsigned byte = 0; byte < 4; byte++)
        icrc ^= flows->icrc_effects[byte][destination >> 8 * byte & 0xff];
    store_be32(ip + IPV4_DESTINATION_AT, destination);
    checksum_store(ip + IPV4_CHECKSUM_AT, flows->header_sum + rte_cpu_to_be_32(destination));
    memcpy(frame + flows->icrc_at, &icrc, sizeof(icrc));
}

/* With too little memory it makes nothing, and so loses nothing. */
static unsigned flows_receive(struct device *device, struct packet **packets, unsigned most)
{
    struct flows *flows = (struct flows *)device;
    const struct flow_source source = flows->source;
    struct random random = flows->random;

    if (rte_pktmbuf_alloc_bulk(device->mempool, (struct rte_mbuf **)packets, most) != 0)
        return 0;
    for (unsigned each = 0; each < most; each++) {
        struct packet *packet = packets[each];
        uint32_t flow = random_below(&random, source.count);

        packet->mbuf.pkt_len = packet->mbuf.data_len = source.frame_bytes;
        write_frame(flows, packet_data(packet),
                    source.first_destination + flow * source.destination_step);
    }
    flows->random = random;
    return most;
}

const struct device_driver flows_driver = {
    .struct_bytes = sizeof(struct flows),
    .check = flows_check,
    .open = flows_open,
    .close = ethdev_close,
    .watch = ethdev_watch,
    .receive = flows_receive,
    .transmit = ethdev_transmit,
};
