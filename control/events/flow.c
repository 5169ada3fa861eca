#include "control/events/flow.h"

#include "pipeline/packet/parser.h"

#define CREDIT_LANE_AT 2
#define BTH_QP_WORD_AT 4
#define BTH_PSN_WORD_AT 8
#define LOW_24_BITS 0xffffff

static void read_bth(const uint8_t *bth, struct event_headers *headers)
{
    headers->flow.parts |= PART_BTH;
    headers->flow.pkey = load_be16(bth + BTH_PKEY_AT);
    headers->flow.destination_qp = load_be32(bth + BTH_QP_WORD_AT) & LOW_24_BITS;
    headers->opcode = bth[0];
    headers->psn = load_be32(bth + BTH_PSN_WORD_AT) & LOW_24_BITS;
}

static void read_ethernet(const struct wjh_event *event, struct event_headers *headers)
{
    struct event_flow *flow = &headers->flow;
    const uint8_t *frame = event->bytes;
    struct headers found;

    if (event->stored_bytes < 2 * MAC_BYTES)
        return;
    if (!parse_plain_frame(frame, event->stored_bytes, event->frame_bytes, &found))
        parse_frame(frame, event->stored_bytes, event->frame_bytes, &found);
    flow->parts = PART_MACS | (found.outer_tpid ? PART_VLAN : 0) |
                  (headers_broken_at_l2(&found) ? 0 : PART_ETHERTYPE);
    memcpy(&flow->destination_mac, frame, MAC_BYTES);
    memcpy(&flow->source_mac, frame + MAC_BYTES, MAC_BYTES);
    flow->vlan = found.outer_tci & TAG_VLAN_MASK;
    flow->ethertype = found.ethertype;
    if (found.ip_family) {
        flow->parts |= PART_IP;
        flow->source_ip = headers_source(frame, &found);
        flow->destination_ip = headers_destination(frame, &found);
        flow->protocol = found.protocol;
    }
    if (found.flags & HEADER_PORTS) {
        flow->parts |= PART_PORTS;
        flow->source = load_be16(frame + found.l4_offset);
        flow->destination = load_be16(frame + found.l4_offset + 2);
    }
    if (found.flags & HEADER_BTH)
        read_bth(frame + found.l4_offset + UDP_HEADER_BYTES, headers);
}

static void read_infiniband(const struct wjh_event *event, struct event_headers *headers)
{
    struct event_flow *flow = &headers->flow;
    const uint8_t *packet = event->bytes;

    if (event->frame_bytes == CREDIT_PACKET_BYTES && event->stored_bytes == event->frame_bytes) {
        flow->parts = PART_CREDIT;
        flow->lane = packet[CREDIT_LANE_AT] >> 4;
    }
    if (event->stored_bytes < LRH_BYTES)
        return;
    flow->parts = PART_LRH;
    flow->source = load_be16(packet + LRH_SLID_AT);
    flow->destination = lrh_dlid(packet);
    flow->service_level = (uint8_t)lrh_service_level(packet);
    flow->lane = (uint8_t)lrh_lane(packet);

    unsigned bth_offset = lrh_bth_offset(packet);

    if (bth_offset && event->stored_bytes >= bth_offset + BTH_BYTES)
        read_bth(packet + bth_offset, headers);
}

void event_read_headers(const struct wjh_event *event, struct event_headers *headers)
{
    memset(headers, 0, sizeof(*headers));
    if (event->is_infiniband && event->cause != DROP_NOT_INFINIBAND)
        read_infiniband(event, headers);
    else
        read_ethernet(event, headers);
}
