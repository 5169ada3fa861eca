/* Finds signals in received frames, and sends the switch's own. */
#pragma once

#include "pipeline/ethernet/frame.h"
#include "pipeline/packet/envelope.h"
#include "pipeline/packet/signals.h"

/* The body of a whole signal with this opcode, if so many bytes of it are there; or NULL. */
uint8_t *signal_find(const struct packet *packet, const struct headers *headers, uint8_t opcode,
                     uint32_t body_bytes);

/* The body of a probe that has all of the room that it claims, or NULL. */
uint8_t *probe_find(const struct packet *packet, const struct headers *headers);

/* An address of the switch that means something beyond the frame's link, or NULL. */
const struct ip_address *signal_own_address(const struct plan *plan, const struct frame *frame,
                                            const struct ip_address *peer);

struct signal {
    struct envelope envelope; /* but for its length and TOS */
    uint16_t source_port;
    uint8_t opcode;
    uint32_t queue_pair;
    const uint8_t *body;
    uint32_t body_bytes;
};

/* Sends it to the host or router that `cause` came from, so that it needs no route. */
void signal_send_back(struct pipeline *pipeline, const struct frame *cause, struct signal *signal);
