#include "pipeline/signals/frames.h"

#include "pipeline/ethernet/hop.h"

#define DEFAULT_PKEY 0xffff

uint8_t *signal_find(const struct packet *packet, const struct headers *headers, uint8_t opcode,
                     uint32_t body_bytes)
{
    uint32_t bth_at = headers->l4_offset + UDP_HEADER_BYTES, end = bth_at + BTH_BYTES + body_bytes;
    uint8_t *bth = packet_data(packet) + bth_at;

    if ((headers->flags & (HEADER_BTH | HEADER_FRAGMENT)) != HEADER_BTH || headers->fault ||
        bth[ROCE_OPCODE_AT] != opcode || end > packet->mbuf.data_len ||
        end + ROCE_ICRC_BYTES > (uint32_t)headers->l3_offset + headers->ip_bytes)
        return NULL;
    return bth + BTH_BYTES;
}

uint8_t *probe_find(const struct packet *packet, const struct headers *headers)
{
    const uint8_t *probe = signal_find(packet, headers, ROCE_PROBE, PROBE_FIXED_BYTES);

    if (!probe || probe[PROBE_HOP_ROOM_AT] > MAX_HOP_RECORDS ||
        probe[PROBE_HOP_COUNT_AT] > probe[PROBE_HOP_ROOM_AT])
        return NULL;
    return signal_find(packet, headers, ROCE_PROBE,
                       PROBE_FIXED_BYTES + probe[PROBE_HOP_ROOM_AT] * HOP_RECORD_BYTES);
}

const struct ip_address *signal_own_address(const struct plan *plan, const struct frame *frame,
                                            const struct ip_address *peer)
{
    const struct ip_address *own = plan_source_address(plan, frame->interface, peer);

    if (!own || ip_is_link_local(own))
        own = plan_source_address(plan, LOOPBACK_INTERFACE, peer);
    return own && !ip_is_link_local(own) ? own : NULL;
}

void signal_send_back(struct pipeline *pipeline, const struct frame *cause, struct signal *signal)
{
    const struct global_params *global = pipeline->global;
    struct envelope *envelope = &signal->envelope;
    uint32_t udp_at = message_offset(envelope->source.family);
    uint32_t udp_bytes = UDP_HEADER_BYTES + BTH_BYTES + signal->body_bytes + ROCE_ICRC_BYTES;
    struct packet *packet = generate_packet(pipeline, udp_at + udp_bytes,
                                            global->priority_of_dscp[global->signals.dscp],
                                            packet_last_bit_ps(pipeline, cause->packet));

    if (!packet)
        return;

    uint8_t *udp = packet_data(packet) + udp_at, *bth = udp + UDP_HEADER_BYTES;
    uint32_t ip_header_bytes = udp_at - ETHERNET_HEADER_BYTES;

    envelope->message_bytes = udp_bytes;
    envelope->tos = (uint8_t)(global->signals.dscp << 2);
    envelope_write(packet, envelope, IPPROTO_UDP);
    store_be32(udp, (uint32_t)signal->source_port << 16 | ROCE_UDP_PORT);
    store_be16(udp + UDP_LENGTH_AT, (uint16_t)udp_bytes);
    bth[ROCE_OPCODE_AT] = signal->opcode;
    store_be16(bth + ROCE_PKEY_AT, DEFAULT_PKEY);
    store_be32(bth + ROCE_QP_AT, signal->queue_pair);
    memcpy(bth + BTH_BYTES, signal->body, signal->body_bytes);
    roce_seal(udp - ip_header_bytes, ip_header_bytes + udp_bytes,
              ip_header_bytes + UDP_HEADER_BYTES);
    hop_send_to_mac(pipeline, cause->interface, frame_source_mac(cause), packet);
}
