/* Learns from TCP's handshakes how large each connection's segments were on the wire. */
#pragma once

#include "pipeline/packet/offloads.h"
#include "tools/sim/capture/recall.h"

#define TCP_FLAGS_AT 13
#define TCP_SYN 0x02

/* As the ends announced them; 0 if one was not seen to, or named more than any wire carries. */
struct segment_sizes {
    uint16_t sender_bytes;
    uint16_t receiver_bytes;
};

/* Takes a SYN, with its fixed header in the first `stored_bytes`. */
bool handshakes_note(struct recall *handshakes, const uint8_t *frame, uint32_t stored_bytes,
                     const struct tcp_place *place, struct error *error);

struct segment_sizes handshakes_find(struct recall *handshakes, const uint8_t *frame,
                                     const struct tcp_place *place);
