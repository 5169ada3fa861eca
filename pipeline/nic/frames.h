/* Makes and reads the NIC's frames: untagged IPv4 and UDP, or an LRH; a BTH; and then a body. */
#pragma once

#include "pipeline/nic/state.h"

#define ECN_CAPABLE 2 /* ECT(0) */

struct frame_head {
    uint32_t peer_address;
    uint16_t source_port;
    uint16_t partition;
    uint8_t tos; /* in InfiniBand, with FECN as ECN_CONGESTED */
    uint8_t opcode;
    uint32_t queue_pair;
    uint32_t psn; /* as on the wire */
    bool asks_for_ack;
    bool is_marked; /* as free to be reordered */
};

/* A received frame. `body` can be read as far as the lesser of stored_bytes and body_bytes. */
struct heard {
    struct frame_head head;
    const struct packet *packet;
    const uint8_t *body;
    uint32_t body_bytes; /* without the pad and the ICRC */
    uint32_t stored_bytes;
    unsigned plane;
};

/* The caller writes `header_bytes` at frame_body. The payload is not stored. NULL without memory.
 */
struct packet *frame_make(struct nic *nic, unsigned plane, const struct frame_head *head,
                          uint32_t header_bytes, uint32_t payload_bytes);

static inline uint8_t *frame_body(const struct packet *packet)
{
    return packet_data(packet) + packet->l3_offset + BTH_BYTES;
}

/* False unless it is sound RoCEv2 for this NIC's port. */
bool frame_hear(const struct nic *nic, const struct packet *packet, struct heard *heard);

/* InfiniBand's part of those two. The first finishes a packet that has its BTH. */
void packet_write_route(const struct nic_link *link, const struct frame_head *head,
                        struct packet *packet);
bool packet_hear(const struct nic *nic, const struct packet *packet, struct heard *heard);

/* A port that is no full member of the partition can claim no more than to be a limited one. */
uint16_t pkey_for(const struct link_params *link, uint16_t partition);

#define PAD_MASK 3

static inline uint32_t bth_pad_bytes(const uint8_t *bth)
{
    return bth[ROCE_PAD_AT] >> ROCE_PAD_SHIFT & PAD_MASK;
}

static inline struct frame_head bth_read(const uint8_t *bth)
{
    return (struct frame_head){.opcode = bth[ROCE_OPCODE_AT],
                               .queue_pair = load_be32(bth + ROCE_QP_AT) & ROCE_NUMBER_MASK,
                               .psn = load_be32(bth + ROCE_PSN_AT) & ROCE_NUMBER_MASK,
                               .asks_for_ack = bth[ROCE_PSN_AT] & ROCE_ACK_REQUEST};
}

/* Of a CNP or a reply, about data of this DSCP. */
static inline uint8_t signal_tos(const struct nic *nic, uint8_t dscp)
{
    return (
        uint8_t)((nic->params->signal_dscp == SIGNALS_WITH_DATA ? dscp : nic->params->signal_dscp)
                 << 2);
}

static inline bool heard_has(const struct heard *heard, uint32_t bytes)
{
    return bytes <= heard->body_bytes && bytes <= heard->stored_bytes;
}

static inline bool heard_is_congested(const struct heard *heard)
{
    return (heard->head.tos & ECN_MASK) == ECN_CONGESTED;
}

static inline struct frame_head head_for(const struct queue_pair *pair, uint8_t opcode,
                                         uint64_t psn)
{
    return (struct frame_head){
        .peer_address = pair->params.peer_address,
        .source_port = pair->params.source_port,
        .partition = pair->params.partition,
        .tos = (uint8_t)(pair->params.dscp << 2),
        .opcode = opcode,
        .queue_pair = pair->params.number,
        .psn = (uint32_t)(pair->params.first_psn + psn) & ROCE_NUMBER_MASK,
    };
}

/* The number nearest to `near` that is this on the wire. It is negative if it lies before 0. */
static inline int64_t psn_near(const struct queue_pair *pair, uint32_t wire_psn, uint64_t near)
{
    enum {
        HALF = (ROCE_NUMBER_MASK + 1) / 2
    };
    uint32_t ahead = (wire_psn - pair->params.first_psn - (uint32_t)near + HALF) & ROCE_NUMBER_MASK;

    return (int64_t)near + ahead - HALF;
}

/* After the AETH of a selective NAK: a PSN, and a bit for it and each one after, set if missing. */
enum {
    REPAIR_PSN_AT = ROCE_AETH_BYTES,
    REPAIR_BITS_AT = REPAIR_PSN_AT + 4,
    MAX_REPAIR_BITS = 2048,
};

/* What follows the BTH of a packet of data. */
struct data_layout {
    bool is_data;
    uint8_t operation; /* enum operation */
    bool has_reth;
    bool has_aeth;
    bool has_immediate;
};

const struct data_layout *data_layout_of(uint8_t opcode);

static inline uint32_t data_header_bytes(const struct data_layout *layout)
{
    return layout->has_reth * ROCE_RETH_BYTES + layout->has_aeth * ROCE_AETH_BYTES +
           layout->has_immediate * ROCE_IMMEDIATE_BYTES;
}

/* Each packet number has its own place in the peer's memory. */
void reth_write(uint8_t *reth, const struct nic *nic, const struct queue_pair *pair, uint64_t psn,
                uint32_t bytes);
