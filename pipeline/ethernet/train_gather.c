/* Finds how many frames are like the first, and looks up their routes. */
#include "pipeline/ethernet/classify.h"
#include "pipeline/ethernet/martians.h"
#include "pipeline/ethernet/train.h"

/* Sixteen bytes that end with IPv4's protocol also hold what the frame's first sixteen do not. */
#define WINDOW_BEFORE_IP_BYTES 6

/* A TCP header, and as much as UDP with a BTH. */
#define TRANSPORT_BYTES (UDP_HEADER_BYTES + BTH_BYTES)

typedef uint8_t window_t __attribute__((vector_size(16)));
typedef uint64_t window_halves_t __attribute__((vector_size(16)));

/* The bits that must be as in the first frame. All have the source's group bit. */
static const uint8_t ROUTED_BITS[sizeof(window_t)] = {[0 ... 5] = 0xff, 1, [12 ... 15] = 0xff};
static const uint8_t BRIDGED_BITS[sizeof(window_t)] = {1, [6] = 1, [12 ... 15] = 0xff};

/* Tags, type, version, header length, DSCP, what makes a fragment, and protocol. */
static const uint8_t IPV4_BITS[sizeof(window_t)] = {
    [0 ... 6] = 0xff, 0xfc, [12] = 0x3f, 0xff, 0, 0xff};
static const uint8_t IPV6_BITS[sizeof(window_t)] = {[0 ... 6] = 0xff, 0xc0, [12] = 0xff};

struct likeness {
    window_t ethernet, ethernet_bits;
    window_t ip, ip_bits;
};

HOT_INLINE window_t load_window(const uint8_t *from)
{
    window_t window;

    memcpy(&window, from, sizeof(window));
    return window;
}

/* Behind fewer than two tags the windows overlap, and each leaves the other's bytes to it. */
HOT_INLINE struct likeness likeness_of(const uint8_t *data, size_t l3_offset, uint8_t family,
                                       bool routed)
{
    static const window_t places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uint8_t window_at = (uint8_t)(l3_offset - WINDOW_BEFORE_IP_BYTES);

    return (struct likeness){
        .ethernet = load_window(data),
        .ethernet_bits = load_window(routed ? ROUTED_BITS : BRIDGED_BITS) &
                         (window_t)(places < (uint8_t)l3_offset),
        .ip = load_window(data + window_at),
        .ip_bits = load_window(family == IP_V4 ? IPV4_BITS : IPV6_BITS) &
                   (window_t)(places + window_at >= ETHERNET_TYPE_AT),
    };
}

HOT_INLINE bool is_alike(const struct likeness *first, const uint8_t *data, const uint8_t *ip)
{
    window_halves_t different =
        (window_halves_t)(((load_window(data) ^ first->ethernet) & first->ethernet_bits) |
                          ((load_window(ip - WINDOW_BEFORE_IP_BYTES) ^ first->ip) &
                           first->ip_bits));

    return !(different[0] | different[1]);
}

/* For unicast addresses. A routed frame's destination is known to be the router's. */
HOT_INLINE bool macs_are_plain(const uint8_t *data, uint64_t router_mac, bool routed)
{
    uint64_t source = load_mac_number(data + ETHERNET_SOURCE_AT);
    uint64_t destination = routed ? router_mac : load_mac_number(data + ETHERNET_DESTINATION_AT);

    return source && source != destination &&
           (routed || (destination && destination != router_mac));
}

HOT_INLINE bool may_be_routed(const uint8_t *ip, uint8_t family)
{
    return family == IP_V4 ? ip[IPV4_TTL_AT] > 1 && !ipv4_may_be_martian(ip)
                           : ip[IPV6_HOP_LIMIT_AT] > 1 && !ipv6_may_be_martian(ip);
}

/* Compiled for each family, routed and bridged, and for a large IPv4 table. */
HOT_INLINE void couple(const struct plan *plan, struct train *train, struct packet **packets,
                       size_t most, uint8_t family, bool routed, bool prefetches)
{
    const struct packet *first = train->first.packet;
    size_t l3_offset = first->l3_offset;
    uint32_t header_bytes = family == IP_V4 ? IPV4_HEADER_BYTES : IPV6_HEADER_BYTES;
    uint32_t least_bytes = header_bytes + TRANSPORT_BYTES;

    if (train->first.headers.l4_offset != l3_offset + header_bytes ||
        first->mbuf.data_len < l3_offset + least_bytes)
        return;

    const struct likeness likeness = likeness_of(packet_data(first), l3_offset, family, routed);
    const struct lpm routes = plan->routes_v4;
    uint64_t router_mac = mac_to_number(&plan->params->global.mac);
    uint64_t arrival_ps = first->arrival_ps;
    uint16_t in_port = first->in_port;
    uint32_t mtu_bytes = plan->ports[in_port].mtu_bytes;
    uint32_t notes = first->classified;
    bool is_roce = load_be16(packet_data(first) + l3_offset + header_bytes + 2) == ROCE_UDP_PORT;
    size_t count = 0;
    uint64_t bytes = 0;

    for (; count < most; count++) {
        struct packet *packet = packets[count];
        const uint8_t *data = packet_data(packet), *ip = data + l3_offset;

        if (RARELY(packet->arrival_ps != arrival_ps || packet->in_port != in_port ||
                   packet->mbuf.data_len < l3_offset + least_bytes ||
                   !is_alike(&likeness, data, ip)))
            break;

        uint32_t ip_bytes = ip_packet_bytes(ip, family);
        uint32_t payload_bytes = packet_length(packet) - (uint32_t)l3_offset;

        if (RARELY(ip_bytes < least_bytes || ip_bytes > payload_bytes ||
                   payload_bytes > mtu_bytes ||
                   (family == IP_V4 && !checksum_holds(ipv4_fixed_header_sum(ip))) ||
                   (load_be16(ip + header_bytes + 2) == ROCE_UDP_PORT) != is_roce ||
                   !macs_are_plain(data, router_mac, routed) ||
                   (routed && !may_be_routed(ip, family))))
            break;
        packet->classified = notes;
        if (prefetches)
            lpm_prefetch_code_v4(&routes, ip + IPV4_DESTINATION_AT);
        train->data[count] = data;
        train->packets[count] = packet;
        bytes += payload_bytes;
    }
    train->count = count;
    train->bytes = bytes + count * l3_offset;
}

/* A large table is fetched a level at a time: its nodes here, and its codes while coupling. */
NOT_INLINE void prefetch_nodes(const struct lpm routes, struct packet **packets, size_t count)
{
    size_t destination_at = (size_t)packets[0]->l3_offset + IPV4_DESTINATION_AT;

    for (size_t i = 1; i < count; i++) {
        if (RARELY(packets[i]->mbuf.data_len < destination_at + sizeof(uint32_t)))
            return;

        const struct lpm_node *node =
            lpm_first_node_v4(&routes, packet_data(packets[i]) + destination_at);

        if (node)
            prefetch_bytes(node, sizeof(*node));
    }
}

/* A loop of its own, so short that the cache misses of many lookups overlap. */
HOT_INLINE void find_routes(const struct plan *plan, struct train *train, uint8_t family)
{
    const struct lpm routes = family == IP_V4 ? plan->routes_v4 : plan->routes_v6;
    size_t l3_offset = train->first.headers.l3_offset, count = train->count;

    for (size_t i = 0; i < count; i++) {
        const uint8_t *ip = train->data[i] + l3_offset;

        train->targets[i] = family == IP_V4 ? lpm_find_v4(&routes, ip + IPV4_DESTINATION_AT)
                                            : lpm_find_v6(&routes, ip + IPV6_DESTINATION_AT);
    }
}

HOT_INLINE void gather_family(const struct plan *plan, struct train *train, struct packet **packets,
                              size_t most, uint8_t family)
{
    if (train->first.stage == STAGE_ROUTE) {
        if (family == IP_V4 && RARELY(plan->routes_v4.codes)) {
            prefetch_nodes(plan->routes_v4, packets, most);
            couple(plan, train, packets, most, family, true, true);
        } else {
            couple(plan, train, packets, most, family, true, false);
        }
        find_routes(plan, train, family);
    } else if (train->first.stage == STAGE_BRIDGE &&
               !mac_is_multicast(frame_destination_mac(&train->first))) {
        couple(plan, train, packets, most, family, false, false);
    }
}

void train_gather(const struct plan *plan, struct packet **packets, unsigned count,
                  struct train *train)
{
    const struct headers *headers = &train->first.headers;

    train->count = 0;
    classify_burst(plan, packets, 1, &train->first);
    if (headers->fault || headers->flags & HEADER_FRAGMENT)
        return;
    packets[0]->group = plan->params->global.priorities[packets[0]->priority].group;
    if (headers->ip_family == IP_V4)
        gather_family(plan, train, packets, count, IP_V4);
    else if (headers->ip_family == IP_V6)
        gather_family(plan, train, packets, count, IP_V6);
}
