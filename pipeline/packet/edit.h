/*
 * Changes to a frame are noted when it is forwarded and made as it leaves, so that a frame dropped
 * at any stage is still as it was received.
 */
#pragma once

#include "pipeline/packet/checksum.h"
#include "pipeline/packet/formats.h"

enum packet_edit {
    EDIT_MACS = 1 << 0, /* from the router, to next_hop_mac */
    EDIT_TTL = 1 << 1,
    EDIT_POP_TAG = 1 << 2,
    EDIT_PUSH_TAG = 1 << 3, /* out_tci */
    EDIT_MARK = 1 << 4,
    EDIT_IS_IP = 1 << 5,   /* no change: there is a sound IP header at l3_offset */
    EDIT_RESIZED = 1 << 6, /* no change: a program has changed its length from received_bytes */
    EDIT_MARK_SETTLED = 1 << 7, /* no change: its own queue has no say in EDIT_MARK */
};

HOT_INLINE uint32_t packet_edited_length(const struct packet *packet)
{
    return packet_length(packet) + (packet->edits & EDIT_PUSH_TAG ? TAG_BYTES : 0) -
           (packet->edits & EDIT_POP_TAG ? TAG_BYTES : 0);
}

HOT_INLINE bool is_ipv4_header(const uint8_t *ip)
{
    return ip[0] >> 4 == IP_V4;
}

static inline uint8_t packet_ecn(const struct packet *packet)
{
    const uint8_t *ip = packet_data(packet) + packet->l3_offset;

    if (!(packet->edits & EDIT_IS_IP))
        return ECN_NOT_CAPABLE;
    return (is_ipv4_header(ip) ? ip[IPV4_TOS_AT] : ip[1] >> 4) & ECN_MASK;
}

/* ECT(0) or ECT(1). */
static inline bool packet_can_be_marked(const struct packet *packet)
{
    return packet_ecn(packet) != ECN_NOT_CAPABLE && packet_ecn(packet) != ECN_CONGESTED;
}

/* Returns whether the packet could take a mark and had none. The ICRC does not cover these bits. */
static inline bool packet_mark_congested(struct packet *packet)
{
    uint8_t *ip = packet_data(packet) + packet->l3_offset;
    uint8_t ecn = packet_ecn(packet);

    if (ecn == ECN_NOT_CAPABLE || ecn == ECN_CONGESTED)
        return false;
    if (is_ipv4_header(ip)) {
        checksum_replace(ip + IPV4_CHECKSUM_AT, ecn, ECN_CONGESTED);
        ip[IPV4_TOS_AT] |= ECN_CONGESTED;
    } else {
        ip[1] |= ECN_CONGESTED << 4;
    }
    return true;
}

void packet_edit_tag(struct packet *packet, uint16_t tpid);

HOT_INLINE void packet_edit(struct packet *packet, const struct mac *router_mac,
                            const uint16_t *tpid)
{
    uint8_t *frame = packet_data(packet);
    uint8_t *ip = frame + packet->l3_offset;
    uint8_t edits = packet->edits;

    if (USUALLY(edits & EDIT_MACS)) {
        memcpy(frame + ETHERNET_DESTINATION_AT, &packet->next_hop_mac, MAC_BYTES);
        memcpy(frame + ETHERNET_SOURCE_AT, router_mac, MAC_BYTES);
    }
    if (USUALLY(edits & EDIT_TTL)) {
        if (USUALLY(is_ipv4_header(ip))) {
            checksum_count_down(ip + IPV4_CHECKSUM_AT);
            ip[IPV4_TTL_AT]--;
        } else {
            ip[IPV6_HOP_LIMIT_AT]--;
        }
    }
    if (RARELY(edits & (EDIT_POP_TAG | EDIT_PUSH_TAG)))
        packet_edit_tag(packet, *tpid);
}

/* Takes bytes from the front of the frame; a negative number adds them, out of the headroom. */
void packet_trim_front(struct packet *packet, int bytes);
