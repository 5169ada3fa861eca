#include "dataplane/encapsulation.h"

#include <stdlib.h>

#define MAC_IS_GROUP 1
#define MAC_IS_LOCAL 2

struct encapsulation encapsulation_make(void)
{
    struct encapsulation end = {{MAC_IS_GROUP | MAC_IS_LOCAL, 'S', 'L', 'U', 'I', 'B'}};
    uint8_t *source = end.header + MAC_BYTES;

    arc4random_buf(source, MAC_BYTES);
    source[0] = (source[0] & ~MAC_IS_GROUP) | MAC_IS_LOCAL;
    store_be32(end.header + ENCAPSULATION_SIGNATURE_AT, ENCAPSULATION_SIGNATURE);
    return end;
}

void encapsulation_cut_chain(struct packet *packet, uint32_t bytes)
{
    struct rte_mbuf *last = &packet->mbuf;

    packet->mbuf.pkt_len = bytes;
    packet->mbuf.nb_segs = 1;
    for (; bytes > last->data_len; last = last->next) {
        bytes -= last->data_len;
        packet->mbuf.nb_segs++;
    }
    last->data_len = (uint16_t)bytes;
    rte_pktmbuf_free(last->next);
    last->next = NULL;
}
