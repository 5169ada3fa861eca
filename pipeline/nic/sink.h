/* The end that data reaches: it places packets, says what it lacks, and asks for reads. */
#pragma once

#include "pipeline/nic/frames.h"

void sink_post_read(struct nic *nic, struct queue_pair *pair, struct message *read);
void sink_ring(struct nic *nic, struct timer *timer);

/* Data, or a NAK of a read request. Returns whether it was of use. */
bool sink_hear(struct nic *nic, struct queue_pair *pair, const struct heard *heard);
