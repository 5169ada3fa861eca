#include "p4/engine/rewrite.h"

#include "pipeline/base/bits.h"

uint32_t p4_rewritten_stored_bytes(const struct p4_rewrite *rewrite, const struct packet *packet)
{
    uint32_t stored_bytes = 0;

    for (const struct rte_mbuf *part = &packet->mbuf; part; part = part->next)
        stored_bytes += part->data_len;
    if (stored_bytes > packet_length(packet))
        stored_bytes = packet_length(packet);
    return rewrite->head_bytes +
           (stored_bytes > rewrite->cut_bytes ? stored_bytes - rewrite->cut_bytes : 0);
}

static uint32_t least(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* Leaves alone the bytes that the packet lacks. */
static void read_received(const struct packet *packet, uint32_t at, uint8_t *to, uint32_t bytes)
{
    if (at >= packet_length(packet))
        return;
    bytes = least(bytes, packet_length(packet) - at);
    for (const struct rte_mbuf *part = &packet->mbuf; part && bytes; part = part->next) {
        if (at >= part->data_len) {
            at -= part->data_len;
            continue;
        }
        uint32_t step = least(bytes, part->data_len - at);

        memcpy(to, (const uint8_t *)part->buf_addr + part->data_off + at, step);
        to += step;
        bytes -= step;
        at = 0;
    }
}

void p4_rewrite_read(const struct p4_rewrite *rewrite, const struct packet *packet, uint32_t at,
                     void *to, uint32_t bytes)
{
    uint32_t of_head = at < rewrite->head_bytes ? least(bytes, rewrite->head_bytes - at) : 0;

    if (of_head)
        memcpy(to, rewrite->head + at, of_head);
    if (of_head == bytes)
        return;
    memset((uint8_t *)to + of_head, 0, bytes - of_head);
    read_received(packet, at + of_head - rewrite->head_bytes + rewrite->cut_bytes,
                  (uint8_t *)to + of_head, bytes - of_head);
}

bool p4_rewrite_apply(const struct p4_rewrite *rewrite, struct packet *packet,
                      uint32_t headroom_bytes)
{
    struct rte_mbuf *mbuf = &packet->mbuf;
    uint32_t cut_bytes = rewrite->cut_bytes;

    if (RARELY(cut_bytes > mbuf->data_len)) {
        if (mbuf->next)
            return false;
        cut_bytes = mbuf->data_len; /* the rest were absent */
    }
    if (RARELY(cut_bytes != rewrite->head_bytes)) {
        int32_t growth = (int32_t)rewrite->head_bytes - (int32_t)cut_bytes;

        if (mbuf->data_off - growth < (int32_t)headroom_bytes ||
            mbuf->data_off - growth > UINT16_MAX || mbuf->data_len + growth > UINT16_MAX ||
            (mbuf->next && mbuf->data_len + growth == 0))
            return false;
        mbuf->data_off -= growth;
        mbuf->data_len += growth;
    }
    mbuf->pkt_len = p4_rewritten_length(rewrite, packet);
    if (rewrite->head_bytes)
        memcpy(packet_data(packet), rewrite->head, rewrite->head_bytes);
    return true;
}
