#include "pipeline/packet/edit.h"

void packet_trim_front(struct packet *packet, int bytes)
{
    packet->mbuf.data_off = (uint16_t)(packet->mbuf.data_off + bytes);
    packet->mbuf.data_len = (uint16_t)(packet->mbuf.data_len - bytes);
    packet->mbuf.pkt_len = (uint32_t)((int)packet->mbuf.pkt_len - bytes);
}

void packet_edit_tag(struct packet *packet, uint16_t tpid)
{
    const uint8_t *addresses = packet_data(packet);

    packet_trim_front(packet, (int)packet_length(packet) - (int)packet_edited_length(packet));

    uint8_t *frame = memmove(packet_data(packet), addresses, ETHERNET_TYPE_AT);

    if (packet->edits & EDIT_PUSH_TAG) {
        store_be16(frame + ETHERNET_TYPE_AT, tpid);
        store_be16(frame + ETHERNET_HEADER_BYTES, packet->out_tci);
    }
}
