/* The end that data leaves: it cuts messages into packets, and sends again what was lost. */
#pragma once

#include "pipeline/nic/frames.h"

void source_post(struct nic *nic, struct queue_pair *pair, struct message *message);
void source_ring(struct nic *nic, struct timer *timer);

/* These two are for a source that is ready. The packet is NULL if memory runs out. */
uint64_t source_next_psn(const struct queue_pair *pair);
struct packet *source_take_packet(struct nic *nic, struct queue_pair *pair, unsigned plane);

/* An ACK, a NAK, a CNP or a read request. Returns whether it was of use. */
bool source_hear(struct nic *nic, struct queue_pair *pair, const struct heard *heard);
