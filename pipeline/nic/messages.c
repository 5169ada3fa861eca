#include "pipeline/nic/messages.h"

#include <stdlib.h>

struct message *message_make(struct nic *nic, uint64_t first_psn, uint64_t bytes, uint32_t tag)
{
    struct message *message = malloc(sizeof(*message));
    uint64_t full_packets = (bytes - 1) / nic->params->payload_bytes;

    if (!message) {
        nic->is_out_of_memory = true;
        return NULL;
    }
    *message = (struct message){
        .first_psn = first_psn,
        .end_psn = first_psn + full_packets + 1,
        .last_bytes = (uint32_t)(bytes - full_packets * nic->params->payload_bytes),
        .tag = tag,
    };
    return message;
}

void messages_drop_first(struct messages *messages)
{
    struct message *first = STAILQ_FIRST(messages);

    STAILQ_REMOVE_HEAD(messages, next);
    free(first);
}

void messages_clear(struct messages *messages)
{
    while (!STAILQ_EMPTY(messages))
        messages_drop_first(messages);
}

struct message *messages_find(const struct messages *messages, uint64_t psn)
{
    struct message *message = STAILQ_FIRST(messages);

    while (message && message->end_psn <= psn)
        message = STAILQ_NEXT(message, next);
    return message;
}

void messages_insert(struct messages *messages, struct message *message)
{
    struct message *before = NULL, *other;

    STAILQ_FOREACH (other, messages, next) {
        if (other->end_psn > message->end_psn)
            break;
        before = other;
    }
    if (before)
        STAILQ_INSERT_AFTER(messages, before, message, next);
    else
        STAILQ_INSERT_HEAD(messages, message, next);
}

static void set_timer(struct nic *nic, struct queue_pair *pair)
{
    const struct patience *patience = &pair->patience;

    timer_hasten(nic, &pair->timer,
                 patience->progress_ps +
                     lesser(patience->nudge_after_ps, nic->params->ack_timeout_ps));
}

static void start_waiting(struct nic *nic, struct queue_pair *pair)
{
    pair->patience.progress_ps = nic->now_ps;
    pair->patience.nudge_after_ps =
        repairs_selectively(nic) ? 2 * repair_delay_ps(nic, pair) : NEVER_PS;
    set_timer(nic, pair);
}

void patience_renew(struct nic *nic, struct queue_pair *pair)
{
    pair->patience.retries = 0;
    start_waiting(nic, pair);
}

enum patience_verdict patience_judge(struct nic *nic, struct queue_pair *pair, bool is_excused)
{
    struct patience *patience = &pair->patience;
    uint64_t waited_ps = nic->now_ps - patience->progress_ps;

    if (waited_ps < nic->params->ack_timeout_ps) {
        bool nudges = waited_ps >= patience->nudge_after_ps;

        if (nudges)
            patience->nudge_after_ps = 2 * waited_ps;
        set_timer(nic, pair);
        return nudges ? PATIENCE_NUDGE : PATIENCE_WAIT;
    }
    pair->counters.timeouts += !is_excused;
    if (!is_excused && patience->retries++ == nic->params->retries) {
        patience->has_failed = true;
        nic->driver.failed(nic->driver.context, pair->params.owner, nic->now_ps);
        return PATIENCE_WAIT;
    }
    start_waiting(nic, pair);
    return PATIENCE_RETRY;
}
