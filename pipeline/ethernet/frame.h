/* A received frame and what the stateless stages found out about it. It lives for one burst. */
#pragma once

#include "pipeline/packet/edit.h"
#include "pipeline/packet/parser.h"
#include "pipeline/pipeline.h"

enum stage {
    STAGE_DROP,
    STAGE_MAC_CONTROL,
    STAGE_BRIDGE,
    STAGE_ROUTE,     /* plain unicast IP for the router, with `target` looked up */
    STAGE_EXCEPTION, /* anything else for the router */
};

struct frame {
    struct packet *packet;
    struct headers headers;
    uint32_t target;    /* from the route table */
    uint16_t interface; /* its VLAN, or its routed port's interface */
    uint8_t stage;      /* enum stage */
    uint8_t reason;     /* enum drop_reason, for STAGE_DROP */
};

/* What ARP or neighbor discovery made of a frame. The caller still has it. */
enum hearing {
    HEARD_NOTHING, /* it is some other protocol */
    HEARD_OTHERS,
    HEARD_OURS,
    HEARD_NONSENSE,
};

static inline const uint8_t *frame_l3(const struct frame *frame)
{
    return packet_data(frame->packet) + frame->headers.l3_offset;
}

static inline const struct mac *frame_destination_mac(const struct frame *frame)
{
    return (const struct mac *)(packet_data(frame->packet) + ETHERNET_DESTINATION_AT);
}

static inline const struct mac *frame_source_mac(const struct frame *frame)
{
    return (const struct mac *)(packet_data(frame->packet) + ETHERNET_SOURCE_AT);
}

static inline struct ip_address frame_source_ip(const struct frame *frame)
{
    return headers_source(packet_data(frame->packet), &frame->headers);
}

static inline struct ip_address frame_destination_ip(const struct frame *frame)
{
    return headers_destination(packet_data(frame->packet), &frame->headers);
}

/* The length of what follows the IP headers, for a frame with an l4_offset. */
static inline uint32_t frame_l4_bytes(const struct frame *frame)
{
    return (uint32_t)frame->headers.l3_offset + frame->headers.ip_bytes - frame->headers.l4_offset;
}

/* Whether a tag that is not the port's own stands between the router and the payload. */
static inline bool headers_are_tunnelled(const struct headers *headers, bool has_port_tag)
{
    return headers->l3_offset != ETHERNET_HEADER_BYTES + (has_port_tag ? TAG_BYTES : 0);
}

static inline bool frame_is_tunnelled(const struct frame *frame)
{
    return headers_are_tunnelled(&frame->headers, frame->packet->edits & EDIT_POP_TAG);
}

/* Whether it may leave its flow's path. */
HOT_INLINE bool frame_is_eligible(const struct global_params *global, enum eligible eligible,
                                  const struct frame *frame)
{
    if (eligible == ELIGIBLE_ALL)
        return true;
    if (!(frame->headers.flags & HEADER_BTH))
        return false;

    const uint8_t *bth = packet_data(frame->packet) + frame->headers.l4_offset + UDP_HEADER_BYTES;

    return eligible == ELIGIBLE_ROCE || bth[global->mark_bth_byte] & global->mark_mask;
}
