#include "pipeline/nic/sink.h"

#include "pipeline/nic/messages.h"
#include "pipeline/nic/port.h"

#define READ_PACKETS 256 /* that one request asks for, at most */

/* Then the source's own timer has to break the silence. */
#define MAX_UNANSWERED_ROUNDS 8

static bool reads(const struct queue_pair *pair)
{
    return pair->params.operation == OPERATION_READ;
}

/* Returns its body to be written, or NULL. */
static uint8_t *answer(struct nic *nic, const struct queue_pair *pair,
                       const struct frame_head *head, uint32_t body_bytes, uint64_t delay_ps)
{
    unsigned plane = port_for_answer(nic, pair->sink.plane);
    struct packet *packet =
        nic->ports[plane].up ? frame_make(nic, plane, head, body_bytes, 0) : NULL;

    port_queue_answer(nic, plane, packet, nic->now_ps + delay_ps);
    return packet ? frame_body(packet) : NULL;
}

static uint8_t *acknowledge(struct nic *nic, struct queue_pair *pair, uint8_t syndrome,
                            uint32_t body_bytes)
{
    struct sink *sink = &pair->sink;
    bool is_nak = syndrome == ROCE_SYNDROME_SEQUENCE_NAK;
    struct frame_head head = head_for(pair, ROCE_ACKNOWLEDGE, sink->expected_psn - !is_nak);

    /* Hashed, every one of them could meet the same dead link. */
    head.is_marked = nic->params->marks && may_reorder(nic, &pair->params);

    uint8_t *body = answer(nic, pair, &head, body_bytes, nic->params->latency_ps);

    sink->acked_psn = sink->expected_psn;
    pair->counters.naks += is_nak;
    if (body)
        store_be32(body, (uint32_t)syndrome << 24 | (sink->delivered_count & ROCE_NUMBER_MASK));
    return body;
}

static void notify_congestion(struct nic *nic, struct queue_pair *pair, unsigned plane)
{
    struct nic_port_counters *counters = &nic->ports[plane].counters;

    counters->marks_received++;
    if (nic->now_ps < pair->next_cnp_ps[plane])
        return;

    struct frame_head head = head_for(pair, ROCE_CNP, 0);

    head.psn = 0;
    head.tos = signal_tos(nic, pair->params.dscp) | ECN_CAPABLE;

    uint8_t *body = answer(nic, pair, &head, ROCE_CNP_BODY_BYTES, nic->params->latency_ps);

    if (body)
        memset(body, 0, ROCE_CNP_BODY_BYTES);
    pair->next_cnp_ps[plane] = nic->now_ps + nic->params->cnp_gap_ps;
    counters->cnps_sent++;
}

/* Asks for as much of this as one request can, and returns where that ends. */
static uint64_t request_read(struct nic *nic, struct queue_pair *pair, uint64_t psn,
                             uint64_t end_psn, uint64_t delay_ps)
{
    const struct message *read = messages_find(&pair->messages, psn);
    struct frame_head head = head_for(pair, ROCE_READ_REQUEST, psn);
    uint8_t *body = answer(nic, pair, &head, ROCE_RETH_BYTES, delay_ps);

    end_psn = lesser(lesser(end_psn, read->end_psn), psn + READ_PACKETS);
    if (body)
        reth_write(body, nic, pair, psn, message_bytes(nic, read, psn, end_psn));
    return end_psn;
}

/* It waits for room for a whole request, or else half the window. */
static void request_more(struct nic *nic, struct queue_pair *pair, uint64_t delay_ps)
{
    struct sink *sink = &pair->sink;
    uint64_t limit_psn = lesser(pair->end_psn, sink->expected_psn + nic->params->window_packets);
    uint64_t least_packets = lesser(READ_PACKETS, (nic->params->window_packets + 1) / 2);

    sink->asked_psn = greater(sink->asked_psn, sink->expected_psn);
    while (sink->asked_psn < limit_psn &&
           (limit_psn == pair->end_psn || limit_psn - sink->asked_psn >= least_packets))
        sink->asked_psn = request_read(nic, pair, sink->asked_psn, limit_psn, delay_ps);
}

static void read_again_from(struct nic *nic, struct queue_pair *pair, uint64_t psn)
{
    pair->counters.naks++;
    pair->sink.asked_psn = psn;
    request_more(nic, pair, nic->params->latency_ps);
}

void sink_post_read(struct nic *nic, struct queue_pair *pair, struct message *read)
{
    if (STAILQ_EMPTY(&pair->messages))
        patience_renew(nic, pair);
    STAILQ_INSERT_TAIL(&pair->messages, read, next);
    if (!pair->patience.has_failed)
        request_more(nic, pair, 0);
}

static uint64_t next_missing(const struct sink *sink, uint64_t psn)
{
    while (psn_set_has(&sink->placed, psn))
        psn++;
    return psn;
}

/* Asks for what is missing from `psn` on, and returns how far that went. */
static uint64_t ask_for_repair(struct nic *nic, struct queue_pair *pair, uint64_t psn)
{
    const struct sink *sink = &pair->sink;

    if (reads(pair)) {
        pair->counters.naks++;
        return request_read(nic, pair, psn, psn_set_next(&sink->placed, psn),
                            nic->params->latency_ps);
    }

    uint32_t bits = (uint32_t)lesser(sink->suspect_psn - psn, MAX_REPAIR_BITS);
    uint32_t bytes = (bits + 31) / 32 * 4;
    uint8_t *body = acknowledge(nic, pair, ROCE_SYNDROME_SEQUENCE_NAK, REPAIR_BITS_AT + bytes);

    if (!body)
        return psn + bits;
    store_be32(body + REPAIR_PSN_AT, head_for(pair, 0, psn).psn);
    memset(body + REPAIR_BITS_AT, 0, bytes);
    for (uint32_t bit = 0; bit < bits; bit++)
        if (!psn_set_has(&sink->placed, psn + bit))
            body[REPAIR_BITS_AT + bit / 8] |= 0x80 >> bit % 8;
    return psn + bits;
}

static bool has_gaps(const struct sink *sink)
{
    return sink->placed.count;
}

static void suspect_gaps(struct nic *nic, struct queue_pair *pair)
{
    pair->sink.suspect_psn = pair->sink.high_psn;
    pair->sink.suspect_ps = nic->now_ps + repair_delay_ps(nic, pair);
    timer_hasten(nic, &pair->timer, pair->sink.suspect_ps);
}

static void review_gaps(struct nic *nic, struct queue_pair *pair)
{
    struct sink *sink = &pair->sink;

    if (!has_gaps(sink) || sink->unanswered_rounds == MAX_UNANSWERED_ROUNDS)
        return;
    if (nic->now_ps < sink->suspect_ps) {
        timer_hasten(nic, &pair->timer, sink->suspect_ps);
        return;
    }
    /* The plane that was last heard on may be the one that died. */
    if (sink->unanswered_rounds++)
        sink->plane = (uint8_t)((sink->plane + 1U) % nic->plane_count);
    for (uint64_t psn = sink->expected_psn; psn < sink->suspect_psn;)
        psn = next_missing(sink, ask_for_repair(nic, pair, psn));
    suspect_gaps(nic, pair);
}

void sink_ring(struct nic *nic, struct timer *timer)
{
    struct queue_pair *pair = (struct queue_pair *)timer;
    struct sink *sink = &pair->sink;

    if (pair->patience.has_failed)
        return;
    review_gaps(nic, pair);
    if (!reads(pair) || STAILQ_EMPTY(&pair->messages))
        return;

    enum patience_verdict verdict = patience_judge(nic, pair, false);

    if (verdict == PATIENCE_WAIT)
        return;
    sink->plane = (uint8_t)((sink->plane + 1U) % nic->plane_count);
    if (repairs_selectively(nic))
        request_read(nic, pair, sink->asked_psn - 1, sink->asked_psn, 0);
    else
        read_again_from(nic, pair, sink->expected_psn);
}

/* Returns whether any was. */
static bool deliver_messages(struct nic *nic, struct queue_pair *pair)
{
    uint32_t delivered_count = pair->sink.delivered_count;

    for (const struct message *first;
         (first = STAILQ_FIRST(&pair->messages)) && first->end_psn <= pair->sink.expected_psn;) {
        nic->driver.delivered(nic->driver.context, pair->params.owner, first->tag, nic->now_ps);
        pair->sink.delivered_count++;
        messages_drop_first(&pair->messages);
    }
    return delivered_count != pair->sink.delivered_count;
}

static void note_placed(struct nic *nic, struct queue_pair *pair, uint64_t psn)
{
    struct sink *sink = &pair->sink;
    struct queue_pair_counters *counters = &pair->counters;

    counters->reordered_packets += psn < sink->high_psn;
    counters->max_reorder_packets =
        greater(counters->max_reorder_packets, psn - sink->expected_psn);
    sink->high_psn = greater(sink->high_psn, psn + 1);
    if (psn == sink->expected_psn) {
        do
            sink->expected_psn++;
        while (psn_set_take(&sink->placed, sink->expected_psn));
        /* It has no member under that, so there is nothing to remove. */
        sink->placed.floor = sink->expected_psn;
        sink->has_sent_nak = false;
    } else {
        nic->is_out_of_memory |= !psn_set_add(&sink->placed, psn);
    }
    if (has_gaps(sink) && sink->expected_psn >= sink->suspect_psn)
        suspect_gaps(nic, pair);
}

static void place(struct nic *nic, struct queue_pair *pair, const struct heard *heard, uint64_t psn)
{
    const struct data_layout *layout = data_layout_of(heard->head.opcode);
    uint32_t header_bytes = data_header_bytes(layout);
    struct sink *sink = &pair->sink;

    pair->counters.placed_packets++;
    pair->counters.placed_bytes += heard->body_bytes - header_bytes;
    if (nic->driver.placed)
        nic->driver.placed(nic->driver.context, pair->params.owner, heard->packet,
                           heard->body_bytes - header_bytes, nic->now_ps);
    if (layout->has_immediate) {
        struct message *ending =
            message_make(nic, psn, 1, load_be32(heard->body + header_bytes - ROCE_IMMEDIATE_BYTES));

        if (ending)
            messages_insert(&pair->messages, ending);
    }
    note_placed(nic, pair, psn);

    bool has_delivered = deliver_messages(nic, pair);

    if (reads(pair)) {
        patience_renew(nic, pair);
        request_more(nic, pair, nic->params->latency_ps);
        return;
    }
    if (heard->head.asks_for_ack)
        sink->requested_psn = greater(sink->requested_psn, psn + 1);
    /* A request that came early is answered once the packets before it are in. */
    if (has_delivered || sink->expected_psn - sink->acked_psn >= nic->params->ack_packets ||
        (sink->requested_psn > sink->acked_psn && sink->expected_psn >= sink->requested_psn) ||
        (heard->head.asks_for_ack && psn < sink->expected_psn))
        acknowledge(nic, pair, ROCE_SYNDROME_ACK, ROCE_AETH_BYTES);
}

/* It complains once, and then stays silent until the packet that it expects has come. */
static void discard_early(struct nic *nic, struct queue_pair *pair)
{
    pair->counters.discarded_packets++;
    if (pair->sink.has_sent_nak)
        return;
    pair->sink.has_sent_nak = true;
    if (reads(pair))
        read_again_from(nic, pair, pair->sink.expected_psn);
    else
        acknowledge(nic, pair, ROCE_SYNDROME_SEQUENCE_NAK, ROCE_AETH_BYTES);
}

static bool hear_refused_read(struct nic *nic, struct queue_pair *pair, const struct heard *heard,
                              int64_t psn)
{
    if (!reads(pair) || heard->head.opcode != ROCE_ACKNOWLEDGE ||
        !heard_has(heard, ROCE_AETH_BYTES) || heard->body[0] != ROCE_SYNDROME_SEQUENCE_NAK ||
        psn < (int64_t)pair->sink.expected_psn || psn >= (int64_t)pair->sink.asked_psn)
        return false;
    read_again_from(nic, pair, (uint64_t)psn);
    return true;
}

bool sink_hear(struct nic *nic, struct queue_pair *pair, const struct heard *heard)
{
    const struct data_layout *layout = data_layout_of(heard->head.opcode);
    struct sink *sink = &pair->sink;
    int64_t psn = psn_near(pair, heard->head.psn, sink->expected_psn);
    uint64_t limit_psn = reads(pair) ? pair->end_psn : sink->expected_psn + MAX_WINDOW_PACKETS;

    if (RARELY(!layout->is_data))
        return hear_refused_read(nic, pair, heard, psn);
    if (RARELY(layout->operation != pair->params.operation ||
               !heard_has(heard, data_header_bytes(layout)) || psn >= (int64_t)limit_psn ||
               heard->body_bytes - data_header_bytes(layout) > nic->params->payload_bytes))
        return false;
    sink->plane = (uint8_t)heard->plane;
    if (RARELY(sink->unanswered_rounds)) {
        sink->unanswered_rounds = 0;
        timer_hasten(nic, &pair->timer, greater(sink->suspect_ps, nic->now_ps));
    }
    if (heard_is_congested(heard))
        notify_congestion(nic, pair, heard->plane);
    if (RARELY(psn < (int64_t)sink->expected_psn || psn_set_has(&sink->placed, (uint64_t)psn))) {
        pair->counters.duplicate_packets++;
        if (heard->head.asks_for_ack && !reads(pair))
            acknowledge(nic, pair, ROCE_SYNDROME_ACK, ROCE_AETH_BYTES);
    } else if ((uint64_t)psn == sink->expected_psn || repairs_selectively(nic)) {
        place(nic, pair, heard, (uint64_t)psn);
    } else {
        discard_early(nic, pair);
    }
    return true;
}
