/* The NIC's InfiniBand packets: an LRH and a BTH, and then a body as in RoCE. */
#include "pipeline/infiniband/crc.h"
#include "pipeline/infiniband/tables.h"
#include "pipeline/nic/frames.h"
#include "pipeline/nic/lanes.h"

#define INFINIBAND_CNP 0x80

uint16_t pkey_for(const struct link_params *link, uint16_t partition)
{
    uint16_t full = partition | PKEY_FULL_MEMBER;

    for (unsigned index = 0; index < link->pkey_count; index++)
        if (link->pkeys[index] == full)
            return full;
    return link->pkey_count ? partition : full;
}

void packet_write_route(const struct nic_link *link, const struct frame_head *head,
                        struct packet *packet)
{
    uint8_t *lrh = packet_data(packet), *bth = lrh + LRH_BYTES;
    uint32_t words = (packet_length(packet) - VCRC_BYTES) / 4;

    store_be32(lrh, (uint32_t)((head->tos >> 2) << 4 | NEXT_BTH) << 16 |
                        link->book->lid_of_address[head->peer_address]);
    store_be32(lrh + LRH_WORDS_AT, words << 16 | link->lid);
    store_be16(bth + BTH_PKEY_AT, pkey_for(&link->params, head->partition));
    if (RARELY(head->opcode == ROCE_CNP))
        bth[ROCE_OPCODE_AT] = INFINIBAND_CNP;
}

static bool is_sound(const struct packet *packet)
{
    const uint8_t *lrh = packet_data(packet);

    return packet->mbuf.data_len >= LRH_BYTES + BTH_BYTES && lrh_next_header(lrh) == NEXT_BTH &&
           lrh_packet_bytes(lrh) == packet_length(packet) &&
           load_be16(lrh + LRH_SLID_AT) < FIRST_MULTICAST_LID;
}

bool packet_hear(const struct nic *nic, const struct packet *packet, struct heard *heard)
{
    struct nic_link *link = nic->ports[packet->in_port].link;
    const uint8_t *lrh = packet_data(packet), *bth = lrh + LRH_BYTES;

    if (RARELY(!is_sound(packet) || lrh_dlid(lrh) != link->lid))
        return false;

    uint16_t pkey = load_be16(bth + BTH_PKEY_AT);
    uint32_t other_bytes = nic_frame_bytes(nic->params, bth_pad_bytes(bth));

    if (RARELY(link->params.pkey_count && !pkey_may_leave(&link->params, pkey))) {
        link->counters.rcv_constraint_errors++;
        return false;
    }
    *heard = (struct heard){
        .head = bth_read(bth),
        .packet = packet,
        .body = bth + BTH_BYTES,
        .body_bytes = packet_length(packet) - other_bytes,
        .stored_bytes = packet->mbuf.data_len - LRH_BYTES - BTH_BYTES,
        .plane = packet->in_port,
    };
    heard->head.peer_address = link->book->address_of_lid[load_be16(lrh + LRH_SLID_AT)];
    heard->head.partition = pkey & PKEY_PARTITION_MASK;
    heard->head.tos = (uint8_t)(lrh_service_level(lrh) << 2 |
                                (bth[BTH_CONGESTION_AT] & BTH_FECN ? ECN_CONGESTED : 0));
    if (RARELY(heard->head.opcode == INFINIBAND_CNP))
        heard->head.opcode = ROCE_CNP;
    return packet_length(packet) >= other_bytes && heard->head.peer_address != NO_NIC_ADDRESS;
}

void nic_complete_packet(const struct packet *packet, uint8_t *bytes)
{
    uint32_t length = packet_length(packet), stored_bytes = packet_read(packet, bytes, length);

    if (stored_bytes == length)
        return;
    memset(bytes + stored_bytes, 0, length - stored_bytes);
    infiniband_seal(bytes, length);
}
