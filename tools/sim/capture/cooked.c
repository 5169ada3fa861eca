#include "tools/sim/capture/cooked.h"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/in.h>

#include <pcap/pcap.h>
#include <pcap/sll.h>

#include "control/config/hash_index.h"
#include "pipeline/packet/formats.h"

#define SAME_FRAME_NS 10000000 /* it may wait in a queue between two interfaces */
#define LLC_SPANNING_TREE 0x42

enum {
    ARP_OPERATION_AT = 6,
    ARP_SENDER_IP_AT = 14,
    ARP_TARGET_MAC_AT = 18,
    ARP_BYTES = 28,
};

/* For the two ends of a link without MACs, such as a tunnel; and for one who has not yet sent. */
static const struct mac own_stand_in = {{0x02, 0x00, 0x00, 0xfe, 0x00, 0x01}};
static const struct mac peer_stand_in = {{0x02, 0x00, 0x00, 0xfe, 0x00, 0x02}};
static const struct mac unknown_station = {{0x02, 0x00, 0x00, 0xfe, 0x00, 0x00}};
static const struct mac broadcast = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

/* Either version's header, and what follows it. */
struct view {
    uint32_t interface; /* 0 in version 1 */
    uint16_t direction; /* LINUX_SLL_HOST and so on */
    uint16_t hardware;
    uint16_t protocol;
    struct mac source;

    /* Behind any tags. */
    uint16_t type;
    const uint8_t *body;
    uint32_t body_bytes; /* that are stored */
};

static void read_header(struct view *view, int link_type, const uint8_t *data)
{
    if (link_type == DLT_LINUX_SLL) {
        struct sll_header header;

        memcpy(&header, data, sizeof(header));
        *view = (struct view){.direction = ntohs(header.sll_pkttype),
                              .hardware = ntohs(header.sll_hatype),
                              .protocol = ntohs(header.sll_protocol)};
        memcpy(&view->source, header.sll_addr, MAC_BYTES);
    } else {
        struct sll2_header header;

        memcpy(&header, data, sizeof(header));
        *view = (struct view){.interface = ntohl(header.sll2_if_index),
                              .direction = header.sll2_pkttype,
                              .hardware = ntohs(header.sll2_hatype),
                              .protocol = ntohs(header.sll2_protocol)};
        memcpy(&view->source, header.sll2_addr, MAC_BYTES);
    }
    if (view->hardware != ARPHRD_ETHER)
        view->source = view->direction == LINUX_SLL_OUTGOING ? own_stand_in : peer_stand_in;
}

static void find_body(struct view *view, const struct capture_frame *frame, uint32_t at)
{
    view->type = view->protocol;
    for (; (view->type == TYPE_8021Q || view->type == TYPE_8021AD) &&
           at + TAG_BYTES <= frame->stored_bytes;
         at += TAG_BYTES)
        view->type = load_be16(frame->data + at + sizeof(uint16_t));
    view->body = frame->data + at;
    view->body_bytes = frame->stored_bytes - at;
}

/* Such a frame had its length in place of a type. */
static bool is_802_3(uint16_t protocol)
{
    return protocol == LINUX_SLL_P_802_2 || protocol == LINUX_SLL_P_802_3;
}

static bool fits_ethernet(const struct view *view)
{
    return view->hardware == ARPHRD_ETHER || view->type == TYPE_IPV4 || view->type == TYPE_IPV6;
}

static bool read_ip(const struct view *view, bool of_source, struct ip_address *address)
{
    if (view->type == TYPE_IPV4 && view->body_bytes >= IPV4_HEADER_BYTES)
        *address =
            ip_from_bytes(IP_V4, view->body + (of_source ? IPV4_SOURCE_AT : IPV4_DESTINATION_AT));
    else if (view->type == TYPE_IPV6 && view->body_bytes >= IPV6_HEADER_BYTES)
        *address =
            ip_from_bytes(IP_V6, view->body + (of_source ? IPV6_SOURCE_AT : IPV6_DESTINATION_AT));
    else if (view->type == TYPE_ARP && view->body_bytes >= ARP_BYTES && of_source)
        *address = ip_from_bytes(IP_V4, view->body + ARP_SENDER_IP_AT);
    else
        return false;
    return true;
}

/* A host that routes sends from its own MAC what came from another's, so the two are kept apart. */
static uint64_t station_key(const struct ip_address *address, bool is_sent_by_host)
{
    return hash_bytes(is_sent_by_host, address, sizeof(*address));
}

static bool learn(struct cooked *cooked, const struct view *view, struct error *error)
{
    struct ip_address address;

    if (!read_ip(view, true, &address))
        return true;

    struct recalled *station = recall_add(
        &cooked->stations, station_key(&address, view->direction == LINUX_SLL_OUTGOING), error);

    if (station)
        memcpy(&station->value, &view->source, MAC_BYTES);
    return station != NULL;
}

/* The last byte of the reserved address that a link's own protocol uses, or -1. */
static int reserved_group(const struct view *view)
{
    if (view->type == LINUX_SLL_P_802_2)
        return view->body_bytes && view->body[0] == LLC_SPANNING_TREE ? 0x00 : -1;
    return view->type == TYPE_MAC_CONTROL ? 0x01
           : view->type == ETH_P_SLOW     ? 0x02
           : view->type == ETH_P_PAE      ? 0x03
           : view->type == ETH_P_LLDP     ? 0x0e
                                          : -1;
}

static struct mac destination_of(struct cooked *cooked, const struct view *view,
                                 const struct cleanup_rules *rules)
{
    struct ip_address address;
    struct mac mac = unknown_station;
    bool is_ip = read_ip(view, false, &address);
    bool is_arp = view->type == TYPE_ARP && view->body_bytes >= ARP_BYTES;
    bool is_reply = is_arp && load_be16(view->body + ARP_OPERATION_AT) == ARPOP_REPLY;

    if (view->direction == LINUX_SLL_BROADCAST)
        return broadcast;
    if (reserved_group(view) >= 0)
        return (struct mac){{0x01, 0x80, 0xc2, 0x00, 0x00, (uint8_t)reserved_group(view)}};
    if (is_ip && ip_is_multicast(&address))
        return mac_of_multicast(&address);
    if (view->direction == LINUX_SLL_MULTICAST ||
        (is_arp && !is_reply && view->direction == LINUX_SLL_OUTGOING) ||
        (is_ip && address.family == IP_V4 && load_be32(address.bytes) == INADDR_BROADCAST))
        return broadcast;
    if (rules->is_routed)
        return rules->router;

    const struct recalled *station =
        is_ip ? recall_find(&cooked->stations,
                            station_key(&address, view->direction == LINUX_SLL_HOST))
              : NULL;

    if (is_reply)
        memcpy(&mac, view->body + ARP_TARGET_MAC_AT, MAC_BYTES);
    else if (station)
        memcpy(&mac, &station->value, MAC_BYTES);
    return mac;
}

static bool leave_out(struct capture_frame *frame, struct capture_changes *changes, enum change why)
{
    changes_note(changes, why);
    frame->frame_bytes = 0;
    return true;
}

bool cooked_unwrap(struct cooked *cooked, int link_type, const struct cleanup_rules *rules,
                   struct capture_frame *frame, struct capture_changes *changes,
                   struct error *error)
{
    uint32_t header_bytes = link_type == DLT_LINUX_SLL ? SLL_HDR_LEN : SLL2_HDR_LEN;
    struct view view;

    if (frame->stored_bytes < header_bytes)
        return FAIL(error, STATUS_BAD_INPUT, "it ends after %u of its cooked header's %u bytes",
                    frame->stored_bytes, header_bytes);
    read_header(&view, link_type, frame->data);
    find_body(&view, frame, header_bytes);
    if (view.hardware == ARPHRD_LOOPBACK)
        return leave_out(frame, changes, CHANGE_LOOPBACK);
    if (!fits_ethernet(&view))
        return leave_out(frame, changes, CHANGE_OTHER_LINK);
    cooked->place = 1 + 2 * (uint64_t)view.interface + (view.direction == LINUX_SLL_OUTGOING);
    cooked->names_interface = link_type == DLT_LINUX_SLL2;

    uint32_t stored_bytes = frame->stored_bytes - header_bytes;
    uint32_t payload_bytes = frame->frame_bytes - header_bytes;
    struct mac destination = destination_of(cooked, &view, rules);

    if (!learn(cooked, &view, error) ||
        !frame_room_reserve(&cooked->room, ETHERNET_HEADER_BYTES + stored_bytes, error))
        return false;

    uint8_t *made = cooked->room.bytes;

    memcpy(made + ETHERNET_DESTINATION_AT, &destination, MAC_BYTES);
    memcpy(made + ETHERNET_SOURCE_AT, &view.source, MAC_BYTES);
    store_be16(made + ETHERNET_TYPE_AT,
               is_802_3(view.protocol) ? (uint16_t)payload_bytes : view.protocol);
    memcpy(made + ETHERNET_HEADER_BYTES, frame->data + header_bytes, stored_bytes);
    *frame = (struct capture_frame){frame->time_ns, made, ETHERNET_HEADER_BYTES + stored_bytes,
                                    ETHERNET_HEADER_BYTES + payload_bytes};
    changes_note(changes, CHANGE_COOKED);
    return true;
}

/*
 * The same bytes soon after at another place are the same frame. Version 1 names no interface, so
 * there only a bridge's copy can be told from a sender's repeat. Tags come and go on the way.
 */
bool cooked_leave_out_copy(struct cooked *cooked, struct capture_frame *frame,
                           struct capture_changes *changes, struct error *error)
{
    struct view view = {.protocol = load_be16(frame->data + ETHERNET_TYPE_AT)};

    find_body(&view, frame, ETHERNET_HEADER_BYTES);

    uint64_t hash = hash_bytes(view.type, frame->data + ETHERNET_SOURCE_AT, MAC_BYTES) +
                    (frame->frame_bytes - frame->stored_bytes);
    struct recalled *seen =
        recall_add(&cooked->frames, hash_bytes(hash, view.body, view.body_bytes), error);

    if (!seen)
        return false;

    bool is_recent =
        seen->value && llabs((int64_t)(frame->time_ns - seen->time_ns)) <= SAME_FRAME_NS;

    if (is_recent && seen->value != cooked->place)
        return leave_out(frame, changes, CHANGE_DUPLICATE);
    if (is_recent && !cooked->names_interface)
        changes_note(changes, CHANGE_REPEATED);
    seen->value = cooked->place;
    seen->time_ns = frame->time_ns;
    return true;
}

void cooked_free(struct cooked *cooked)
{
    free(cooked->room.bytes);
    recall_free(&cooked->stations);
    recall_free(&cooked->frames);
}
