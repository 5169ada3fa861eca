#include "pipeline/nic/source.h"

#include <stdlib.h>

#include "pipeline/nic/messages.h"
#include "pipeline/nic/port.h"
#include "pipeline/nic/probes.h"

/* RDMA has no message over 2 GiB, so a longer one goes as several. */
#define PIECE_PACKETS (1 << 18)

static bool answers_reads(const struct queue_pair *pair)
{
    return pair->params.operation == OPERATION_READ;
}

HOT_INLINE bool has_new_packet(const struct nic *nic, const struct queue_pair *pair)
{
    const struct source *source = &pair->source;

    return source->cursor && (answers_reads(pair) ||
                              source->next_psn - source->acked_psn < nic->params->window_packets);
}

HOT_INLINE void tell_channel(struct nic *nic, struct queue_pair *pair)
{
    bool is_busy = !STAILQ_EMPTY(&pair->messages) && !pair->patience.has_failed;
    bool is_ready = is_busy && (pair->source.repairs.count || has_new_packet(nic, pair));

    if (is_ready != pair->source.is_ready || is_busy != pair->source.is_busy)
        channel_note(nic, pair, is_ready, is_busy);
}

/* After a change that may have put another packet first, and so on another plane. */
static void review(struct nic *nic, struct queue_pair *pair)
{
    tell_channel(nic, pair);
    if (pair->source.channel->spread == SPREAD_IN_STRIPES)
        path_reconsider(nic, pair->source.channel->paths);
}

void source_post(struct nic *nic, struct queue_pair *pair, struct message *message)
{
    if (STAILQ_EMPTY(&pair->messages))
        patience_renew(nic, pair);
    STAILQ_INSERT_TAIL(&pair->messages, message, next);
    if (!pair->source.cursor)
        pair->source.cursor = message;
    tell_channel(nic, pair);
}

uint64_t source_next_psn(const struct queue_pair *pair)
{
    const struct source *source = &pair->source;

    return source->repairs.count ? psn_set_next(&source->repairs, source->repair_psn)
                                 : source->next_psn;
}

/* The packets that the wire shows as one message. Where order is free, each stands alone. */
struct piece {
    uint64_t first_psn;
    uint64_t end_psn;
};

HOT_INLINE struct piece piece_of(const struct nic *nic, const struct queue_pair *pair,
                                 const struct message *message, uint64_t psn)
{
    if (may_reorder(nic, &pair->params))
        return (struct piece){psn, psn + 1};

    uint64_t first_psn = psn - (psn - message->first_psn) % PIECE_PACKETS;

    return (struct piece){first_psn, lesser(first_psn + PIECE_PACKETS, message->end_psn)};
}

/* A message's last packet carries its tag as the immediate value, as NCCL's do. */
HOT_INLINE uint8_t opcode_of(const struct queue_pair *pair, const struct message *message,
                             struct piece piece, uint64_t psn)
{
    /* By whether it is its piece's first, and then whether it ends nothing, that, or all. */
    static const uint8_t opcodes[][2][3] = {
        [OPERATION_WRITE] = {{ROCE_WRITE_MIDDLE, ROCE_WRITE_LAST, ROCE_WRITE_LAST_IMMEDIATE},
                             {ROCE_WRITE_FIRST, ROCE_WRITE_ONLY, ROCE_WRITE_ONLY_IMMEDIATE}},
        [OPERATION_SEND] = {{ROCE_SEND_MIDDLE, ROCE_SEND_LAST, ROCE_SEND_LAST_IMMEDIATE},
                            {ROCE_SEND_FIRST, ROCE_SEND_ONLY, ROCE_SEND_ONLY_IMMEDIATE}},
        [OPERATION_READ] = {{ROCE_READ_MIDDLE, ROCE_READ_LAST, ROCE_READ_LAST},
                            {ROCE_READ_FIRST, ROCE_READ_ONLY, ROCE_READ_ONLY}},
    };

    return opcodes[pair->params.operation][psn == piece.first_psn]
                  [(psn + 1 == piece.end_psn) + (psn + 1 == message->end_psn)];
}

/* The longest that its rate limit can put between two packets. */
static uint64_t limited_gap_ps(const struct nic *nic, const struct queue_pair *pair)
{
    return (uint64_t)nic->params->payload_bytes * nic->plane_count * 8 * PS_PER_S /
           pair->params.limit_bps;
}

/* A slow source asks sooner, or it would time out between two requests. */
HOT_INLINE bool ack_is_due(const struct nic *nic, const struct queue_pair *pair, uint64_t psn)
{
    const struct nic_params *params = nic->params;

    return (uint32_t)(psn + 1) % params->ack_packets == 0 ||
           psn + 1 - pair->source.acked_psn == params->window_packets ||
           nic->now_ps - pair->patience.progress_ps > params->ack_timeout_ps / 4 ||
           (RARELY(pair->params.limit_bps) &&
            limited_gap_ps(nic, pair) > params->ack_timeout_ps / 4);
}

static struct packet *make_packet(struct nic *nic, struct queue_pair *pair, unsigned plane,
                                  const struct message *message, uint64_t psn, bool is_repair)
{
    struct piece piece = piece_of(nic, pair, message, psn);
    struct frame_head head = head_for(pair, opcode_of(pair, message, piece, psn), psn);
    const struct data_layout *layout = data_layout_of(head.opcode);

    head.tos = data_tos(nic, pair->params.dscp);
    head.is_marked = pair->source.channel->is_marked;
    head.asks_for_ack = !answers_reads(pair) &&
                        (is_repair || psn + 1 == message->end_psn || ack_is_due(nic, pair, psn));

    struct packet *packet = frame_make(nic, plane, &head, data_header_bytes(layout),
                                       message_bytes(nic, message, psn, psn + 1));

    if (RARELY(!packet))
        return NULL;

    uint8_t *body = frame_body(packet);

    if (layout->has_reth)
        reth_write(body, nic, pair, psn, message_bytes(nic, message, psn, piece.end_psn));
    if (layout->has_aeth)
        store_be32(body, (uint32_t)ROCE_SYNDROME_ACK << 24 | (message->tag & ROCE_NUMBER_MASK));
    if (layout->has_immediate)
        store_be32(body + (layout->has_reth ? ROCE_RETH_BYTES : 0), message->tag);
    return packet;
}

/* A read is forgotten once it is answered. Its cursor is always the first. */
static void take_up_first_read(struct queue_pair *pair)
{
    struct source *source = &pair->source;

    source->cursor = STAILQ_FIRST(&pair->messages);
    if (source->cursor)
        source->next_psn = source->cursor->first_psn;
}

static void step_on(struct nic *nic, struct queue_pair *pair)
{
    struct source *source = &pair->source;

    /* What waited for its first turn has not yet waited for an ACK. */
    if (source->high_psn == source->acked_psn && !answers_reads(pair))
        patience_renew(nic, pair);
    source->high_psn = greater(source->high_psn, ++source->next_psn);
    if (source->next_psn < source->cursor->end_psn)
        return;
    if (answers_reads(pair)) {
        messages_drop_first(&pair->messages);
        take_up_first_read(pair);
    } else {
        source->cursor = STAILQ_NEXT(source->cursor, next);
    }
}

struct packet *source_take_packet(struct nic *nic, struct queue_pair *pair, unsigned plane)
{
    struct source *source = &pair->source;
    bool is_repair = source->repairs.count;
    uint64_t psn = source_next_psn(pair);
    struct packet *packet = make_packet(
        nic, pair, plane, is_repair ? messages_find(&pair->messages, psn) : source->cursor, psn,
        is_repair);

    if (RARELY(!packet))
        return NULL;
    pair->counters.sent_packets++;
    pair->counters.resent_packets += psn < source->high_psn;
    if (RARELY(is_repair)) {
        psn_set_take(&source->repairs, psn);
        source->repair_psn = psn + 1;
    } else {
        step_on(nic, pair);
    }
    tell_channel(nic, pair);
    return packet;
}

static void go_back(struct queue_pair *pair)
{
    pair->source.next_psn = pair->source.acked_psn;
    pair->source.cursor = STAILQ_FIRST(&pair->messages);
}

static void repair(struct nic *nic, struct source *source, int64_t psn)
{
    if (psn < (int64_t)source->acked_psn || psn >= (int64_t)source->high_psn)
        return;
    source->repair_psn =
        source->repairs.count ? lesser(source->repair_psn, (uint64_t)psn) : (uint64_t)psn;
    nic->is_out_of_memory |= !psn_set_add(&source->repairs, (uint64_t)psn);
}

static void acknowledge(struct nic *nic, struct queue_pair *pair, uint64_t psn)
{
    struct source *source = &pair->source;

    if (psn <= source->acked_psn)
        return;
    source->acked_psn = psn;
    psn_set_raise(&source->repairs, psn);
    source->repair_psn = greater(source->repair_psn, psn);
    for (const struct message *first;
         (first = STAILQ_FIRST(&pair->messages)) && first->end_psn <= psn;) {
        if (nic->driver.acknowledged)
            nic->driver.acknowledged(nic->driver.context, pair->params.owner, first->tag,
                                     nic->now_ps);
        messages_drop_first(&pair->messages);
    }
    if (source->next_psn <= psn)
        go_back(pair);
    patience_renew(nic, pair);
}

static void hear_repair_list(struct nic *nic, struct queue_pair *pair, const struct heard *heard)
{
    int64_t first_psn =
        psn_near(pair, load_be32(heard->body + REPAIR_PSN_AT), pair->source.acked_psn);
    uint64_t bits = (lesser(heard->body_bytes, heard->stored_bytes) - REPAIR_BITS_AT) * 8;

    for (unsigned bit = 0; bit < lesser(bits, MAX_REPAIR_BITS); bit++)
        if (heard->body[REPAIR_BITS_AT + bit / 8] << bit % 8 & 0x80)
            repair(nic, &pair->source, first_psn + bit);
}

/* An ACK names the last packet that has come, and a NAK the first that has not. */
static bool hear_acknowledgement(struct nic *nic, struct queue_pair *pair,
                                 const struct heard *heard)
{
    struct source *source = &pair->source;

    if (answers_reads(pair) || !heard_has(heard, ROCE_AETH_BYTES))
        return false;

    bool is_nak = heard->body[0] == ROCE_SYNDROME_SEQUENCE_NAK;
    int64_t psn = psn_near(pair, heard->head.psn, source->acked_psn) + !is_nak;

    if ((!is_nak && heard->body[0] > ROCE_SYNDROME_ACK) || psn < 0 ||
        (uint64_t)psn > source->high_psn)
        return false;
    acknowledge(nic, pair, (uint64_t)psn);
    if (is_nak && heard_has(heard, REPAIR_BITS_AT))
        hear_repair_list(nic, pair, heard);
    else if (is_nak && (uint64_t)psn == source->acked_psn)
        go_back(pair);
    return true;
}

static void refuse_early_read(struct nic *nic, struct queue_pair *pair, unsigned plane)
{
    struct frame_head head = head_for(pair, ROCE_ACKNOWLEDGE, pair->end_psn);
    struct packet *nak = frame_make(nic, plane, &head, ROCE_AETH_BYTES, 0);

    if (nak)
        store_be32(frame_body(nak), (uint32_t)ROCE_SYNDROME_SEQUENCE_NAK << 24);
    port_queue_answer(nic, plane, nak, nic->now_ps + nic->params->latency_ps);
    pair->source.has_sent_nak = true;
}

/* A repair goes before the reads that wait, unless one of them is still to send its packets. */
static void queue_read(struct queue_pair *pair, struct message *read)
{
    if (pair->source.cursor)
        pair->source.cursor->first_psn = pair->source.next_psn;

    const struct message *later = messages_find(&pair->messages, read->first_psn);

    if (later && later->first_psn < read->end_psn) {
        free(read);
        return;
    }
    pair->end_psn = greater(pair->end_psn, read->end_psn);
    messages_insert(&pair->messages, read);
    take_up_first_read(pair);
}

static bool hear_read(struct nic *nic, struct queue_pair *pair, const struct heard *heard)
{
    struct source *source = &pair->source;

    if (!answers_reads(pair) || !heard_has(heard, ROCE_RETH_BYTES))
        return false;

    int64_t psn = psn_near(pair, heard->head.psn, pair->end_psn);
    uint32_t bytes = load_be32(heard->body + ROCE_RETH_LENGTH_AT);

    if (psn < 0 || !bytes || bytes / nic->params->payload_bytes > PIECE_PACKETS)
        return false;
    if (!repairs_selectively(nic) && (uint64_t)psn > pair->end_psn) {
        if (!source->has_sent_nak)
            refuse_early_read(nic, pair, heard->plane);
        return true;
    }

    if ((uint64_t)psn < source->high_psn)
        probes_suspect(nic, source->channel, true);

    /* Its tag is the message sequence number. */
    struct message *read = message_make(nic, (uint64_t)psn, bytes, ++source->read_count);

    if (!read)
        return true;
    if (repairs_selectively(nic)) {
        queue_read(pair, read);
        return true;
    }
    /* Whoever asks again for one read asks again for all that follow it. */
    if (read->first_psn < pair->end_psn && messages_find(&pair->messages, read->first_psn))
        messages_clear(&pair->messages);
    source->has_sent_nak = false;
    pair->end_psn = greater(pair->end_psn, read->end_psn);
    STAILQ_INSERT_TAIL(&pair->messages, read, next);
    if (read == STAILQ_FIRST(&pair->messages))
        take_up_first_read(pair);
    return true;
}

bool source_hear(struct nic *nic, struct queue_pair *pair, const struct heard *heard)
{
    if (heard->head.opcode == ROCE_CNP) {
        pair->counters.cnps++;
        nic->ports[heard->plane].counters.cnps_received++;
        path_hear_signal(nic, &pair->source.channel->paths[heard->plane],
                         &(struct congestion_signal){.kind = SIGNAL_CNP});
        return true;
    }

    bool is_of_use = heard->head.opcode == ROCE_ACKNOWLEDGE
                         ? hear_acknowledgement(nic, pair, heard)
                         : heard->head.opcode == ROCE_READ_REQUEST && hear_read(nic, pair, heard);

    review(nic, pair);
    return is_of_use;
}

void source_ring(struct nic *nic, struct timer *timer)
{
    struct queue_pair *pair = (struct queue_pair *)timer;
    struct source *source = &pair->source;

    if (STAILQ_EMPTY(&pair->messages) || pair->patience.has_failed)
        return;

    bool awaits_turn = source->high_psn == source->acked_psn;
    enum patience_verdict verdict =
        patience_judge(nic, pair,
                       (awaits_turn && !channel_is_cut_off(nic, source->channel)) ||
                           channel_awaits_failover(nic, source->channel));

    if (verdict != PATIENCE_WAIT && !awaits_turn)
        probes_suspect(nic, source->channel, false);
    if (verdict == PATIENCE_RETRY && !repairs_selectively(nic)) {
        go_back(pair);
    } else if (verdict == PATIENCE_RETRY || (verdict == PATIENCE_NUDGE && !source->is_ready)) {
        /* The sink answers the last with what it has, or finds the gaps before it. */
        repair(nic, source, (int64_t)source->high_psn - 1);
        if (verdict == PATIENCE_RETRY)
            repair(nic, source, (int64_t)source->acked_psn);
    }
    review(nic, pair);
}
