/* What both ends of a connection do alike: keep messages, and wait for progress. */
#pragma once

#include "pipeline/nic/state.h"

/* One of `bytes` whose first packet is that; not yet in a list. NULL if memory runs out. */
struct message *message_make(struct nic *nic, uint64_t first_psn, uint64_t bytes, uint32_t tag);
void messages_drop_first(struct messages *messages);
void messages_clear(struct messages *messages);

/* The first that ends after `psn`, or NULL. */
struct message *messages_find(const struct messages *messages, uint64_t psn);

/* In order of their ends. */
void messages_insert(struct messages *messages, struct message *message);

/* The payload of its packets from `psn` up to `end_psn`. */
static inline uint32_t message_bytes(const struct nic *nic, const struct message *message,
                                     uint64_t psn, uint64_t end_psn)
{
    uint32_t full_bytes = nic->params->payload_bytes;

    return (uint32_t)(end_psn - psn) * full_bytes -
           (end_psn == message->end_psn ? full_bytes - message->last_bytes : 0);
}

/* For how long a gap is left to close by itself. A repair needs a round trip. */
static inline uint64_t repair_delay_ps(const struct nic *nic, const struct queue_pair *pair)
{
    return greater(nic->params->repair_delay_ps, 2 * pair->params.base_rtt_ps);
}

void patience_renew(struct nic *nic, struct queue_pair *pair);

enum patience_verdict {
    PATIENCE_WAIT,
    PATIENCE_NUDGE, /* the last packet may be lost, which no gap would show */
    PATIENCE_RETRY,
};

/*
 * For a timer that rings while something is undone. A timeout `is_excused` counts for nothing. It
 * sets the timer again, or else fails the queue pair, and then answers PATIENCE_WAIT.
 */
enum patience_verdict patience_judge(struct nic *nic, struct queue_pair *pair, bool is_excused);
