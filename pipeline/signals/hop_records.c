/* Writes a record into each probe as it leaves. */
#include "pipeline/signals/frames.h"
#include "pipeline/signals/signals.h"

static void write_record(uint8_t *record, const struct pipeline *pipeline, const struct port *port,
                         struct queue *queue, uint64_t sent_bytes)
{
    const struct global_params *global = pipeline->global;
    uint64_t units = (uint64_t)line_waiting_cells(&queue->line, pipeline->now_ps) *
                     global->cell_bytes / HOP_QUEUE_UNIT_BYTES;

    store_be32(record + HOP_TIME_AT, (uint32_t)pipeline_now_ns(pipeline));
    store_be32(record + HOP_SENT_AT, (uint32_t)sent_bytes + port->signals.padding_bytes);
    store_be16(record + HOP_QUEUE_AT, units < UINT16_MAX ? (uint16_t)units : UINT16_MAX);
    store_be16(record + HOP_SPEED_AT, port->signals.speed_code);
    store_be16(record + HOP_PORT_AT,
               (uint16_t)(hash_mix(mac_to_number(&global->mac), 0) + port->index));
}

void hop_record_add(struct pipeline *pipeline, struct port *port, struct queue *queue,
                    struct packet *packet, uint64_t sent_bytes)
{
    uint8_t *frame = packet_data(packet);
    uint32_t stored_bytes = packet->mbuf.data_len;
    struct headers headers;

    if (packet_edited_length(packet) < ETHERNET_MIN_FRAME_BYTES)
        port->signals.padding_bytes += ETHERNET_MIN_FRAME_BYTES - packet_edited_length(packet);
    /* A mirror's copy stays as it is. So does a chain, whose ICRC could not be made right. */
    if (!(packet->edits & EDIT_IS_IP) || packet->mbuf.next)
        return;
    if (!parse_plain_frame(frame, stored_bytes, packet_length(packet), &headers))
        parse_frame(frame, stored_bytes, packet_length(packet), &headers);

    uint8_t *probe = probe_find(packet, &headers);

    if (!probe || probe[PROBE_HOP_COUNT_AT] == probe[PROBE_HOP_ROOM_AT])
        return;
    write_record(probe + PROBE_FIXED_BYTES + (size_t)probe[PROBE_HOP_COUNT_AT]++ * HOP_RECORD_BYTES,
                 pipeline, port, queue, sent_bytes);
    port->signals.counters.hop_records++;
    store_be16(frame + headers.l4_offset + UDP_CHECKSUM_AT, 0);
    if ((uint32_t)headers.l3_offset + headers.ip_bytes <= stored_bytes)
        roce_seal(frame + headers.l3_offset, headers.ip_bytes,
                  headers.l4_offset + UDP_HEADER_BYTES - headers.l3_offset);
}
