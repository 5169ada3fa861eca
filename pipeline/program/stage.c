/* Shows frames to the program, and carries out what it decides. */
#include "pipeline/program/stage.h"

#include "pipeline/ethernet/classify.h"
#include "pipeline/ethernet/forward.h"
#include "pipeline/ingress.h"
#include "pipeline/program/rewrite.h"

/* Why a frame cannot go where the program says, if there is a reason. */
HOT_INLINE enum drop_reason judge(const struct pipeline *pipeline, const struct packet *packet,
                                  const struct program_decision *decision)
{
    if (RARELY(decision->action == PROGRAM_SEND && decision->port >= pipeline->port_count))
        return DROP_P4_BAD_PORT;
    if (RARELY(decision->action == PROGRAM_TO_HOST &&
               !(pipeline->ports[packet->in_port].params->host_interface && pipeline->driver.punt)))
        return DROP_P4_BAD_PORT;
    if (RARELY(decision->priority >= PRIORITY_COUNT && decision->priority != PROGRAM_KEEP_PRIORITY))
        return DROP_P4_BAD_CLASS;
    return USUALLY(rewrite_is_possible(&decision->rewrite, packet)) ? DROP_NONE
                                                                    : DROP_P4_BAD_LENGTH;
}

static void send_copy(struct pipeline *pipeline, const struct packet *packet,
                      const struct program_copy *wanted)
{
    static const struct program_rewrite unchanged = {0};
    bool is_possible = rewrite_is_possible(&wanted->rewrite, packet);
    struct packet *copy = book_generated(
        pipeline,
        rewrite_into_new(&pipeline->driver, is_possible ? &wanted->rewrite : &unchanged, packet));

    if (!copy)
        return;
    copy->arrival_ps = packet_last_bit_ps(pipeline, packet);
    copy->in_port = NO_PORT;
    note_headers(copy);
    if (wanted->port >= pipeline->port_count)
        drop_packet(pipeline, copy, DROP_P4_BAD_PORT, NO_PORT);
    else if (!is_possible)
        drop_packet(pipeline, copy, DROP_P4_BAD_LENGTH, NO_PORT);
    else
        admit_unicast(pipeline, copy, &pipeline->ports[wanted->port]);
}

NOT_INLINE void drop_as_decided(struct pipeline *pipeline, struct packet *packet,
                                const struct program_decision *decision)
{
    const struct program_stage *stage = pipeline->program_stage;
    struct program_reason why = {DROP_P4_DROP, NULL};
    uint32_t reason = decision->reason;

    if (decision->action == PROGRAM_DROP_OWN && reason < stage->program.reason_count)
        why = stage->reasons[reason];
    else if (decision->action == PROGRAM_DROP && reason > DROP_NONE && reason < DROP_REASON_COUNT)
        why.reason = reason;
    if (why.own)
        drop_packet_as(pipeline, packet, why.own);
    else
        drop_packet(pipeline, packet, why.reason, NO_PORT);
}

/* Returns the packet that holds the new frame, or NULL if there is no memory for one. */
HOT_INLINE struct packet *rewrite_frame(struct pipeline *pipeline, struct packet *packet,
                                        const struct program_rewrite *rewrite)
{
    struct undo *undo = &pipeline->program_stage->undo;

    if (USUALLY(rewrite_fits(rewrite, packet))) {
        undo->head_bytes = rewrite->head_bytes;
        undo->cut_bytes = rewrite->cut_bytes;
        copy_headers(undo->cut, packet_data(packet), rewrite->cut_bytes);
        rewrite_in_place(rewrite, packet);
        undo->rewritten = packet;
        return packet;
    }

    struct packet *made = rewrite_into_new(&pipeline->driver, rewrite, packet);

    undo->received = made ? packet : NULL;
    undo->rewritten = made;
    return made;
}

/* The fixed stages look at the frame afresh, but it keeps the priority that it has. */
NOT_INLINE void hand_on(struct pipeline *pipeline, struct packet *packet, bool to_host)
{
    uint8_t priority = packet->priority, resized = packet->edits & EDIT_RESIZED;
    struct frame frame;

    classify_burst(pipeline->plan, &packet, 1, &frame);
    packet->priority = priority;
    packet->edits |= resized;
    if (to_host)
        punt(pipeline, &frame);
    else
        forward_frame(pipeline, &frame);
}

HOT_INLINE void send_rewritten(struct pipeline *pipeline, struct packet *received,
                               const struct program_decision *decision)
{
    struct undo *undo = &pipeline->program_stage->undo;
    uint32_t received_bytes = packet_length(received);
    struct packet *packet = rewrite_frame(pipeline, received, &decision->rewrite);

    if (RARELY(!packet)) {
        drop_packet(pipeline, received, DROP_HOST_NO_MEMORY, NO_PORT);
        return;
    }
    note_headers(packet);
    if (packet_length(packet) != received_bytes) {
        packet->received_bytes = (uint16_t)received_bytes;
        packet->edits |= EDIT_RESIZED;
    }
    if (USUALLY(decision->action == PROGRAM_SEND))
        admit_unicast(pipeline, packet, &pipeline->ports[decision->port]);
    else
        hand_on(pipeline, packet, decision->action == PROGRAM_TO_HOST);
    undo->rewritten = NULL;
    if (RARELY(undo->received)) {
        pipeline->driver.release(pipeline->driver.context, undo->received);
        undo->received = NULL;
    }
}

HOT_INLINE void carry_out(struct pipeline *pipeline, struct packet *packet,
                          const struct program_decision *decision)
{
    if (decision->priority < PRIORITY_COUNT)
        packet->priority = (uint8_t)decision->priority;
    for (uint32_t copy = 0; RARELY(copy < decision->copy_count); copy++)
        send_copy(pipeline, packet, &decision->copies[copy]);
    if (RARELY(decision->action >= PROGRAM_DROP)) {
        drop_as_decided(pipeline, packet, decision);
        return;
    }

    enum drop_reason reason = judge(pipeline, packet, decision);

    if (RARELY(reason))
        drop_packet(pipeline, packet, reason, NO_PORT);
    else
        send_rewritten(pipeline, packet, decision);
}

NOT_INLINE void bypass(struct pipeline *pipeline, struct packet *packet)
{
    struct frame frame;

    classify_burst(pipeline->plan, &packet, 1, &frame);
    forward_frame(pipeline, &frame);
}

static void run_together(struct pipeline *pipeline, struct packet **packets, unsigned count,
                         const uint8_t *priorities)
{
    const struct program *program = &pipeline->program_stage->program;
    struct program_decision decisions[BURST_PACKETS];
    struct packet *shown[BURST_PACKETS];
    unsigned shown_count = 0, next = 0;
    uint32_t taken = classify_for_program(pipeline->plan, packets, count);

    impose_priorities(packets, count, priorities);
    for (unsigned i = 0; i < count; i++)
        if (USUALLY(taken >> i & 1 && pipeline->ports[packets[i]->in_port].up))
            shown[shown_count++] = packets[i];
    if (USUALLY(shown_count))
        program->run(program->context, pipeline, shown, shown_count, decisions);
    for (unsigned i = 0; i < count; i++) {
        struct packet *packet = packets[i];

        pipeline_catch_up(pipeline, packet->arrival_ps);
        count_received(pipeline, packet);
        if (USUALLY(next < shown_count && packet == shown[next]))
            carry_out(pipeline, packet, &decisions[next++]);
        else
            bypass(pipeline, packet);
    }
}

void program_receive(struct pipeline *pipeline, struct packet **packets, unsigned count,
                     const uint8_t *priorities)
{
    pipeline->totals.received += count;
    if (!pipeline->program_stage->program.reads_switch) {
        run_together(pipeline, packets, count, priorities);
        return;
    }
    for (unsigned i = 0; i < count; i++) {
        pipeline_catch_up(pipeline, packets[i]->arrival_ps);
        run_together(pipeline, &packets[i], 1, priorities ? &priorities[i] : NULL);
    }
}
