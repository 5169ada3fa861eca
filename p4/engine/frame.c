/* The life of a packet in the engine: it is read into headers, and they are emitted as a rewrite.
 */
#include "p4/engine/machine.h"

static uint32_t least(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static uint64_t rewritten_length(const struct packet *packet, const struct program_rewrite *rewrite)
{
    return (uint64_t)packet_length(packet) - rewrite->cut_bytes + rewrite->head_bytes;
}

/* The first cause stands. */
static void end_pass(struct p4_engine *engine, enum p4_verdict verdict)
{
    if (pass_has_ended(engine))
        return;
    engine->controls[CONTROL_ENDED] = 1;
    engine->outcome->verdict = verdict;
    engine->next_pass = NO_NEXT_PASS;
}

NOT_INLINE void shorten_varbits(struct p4_engine *engine)
{
    for (uint32_t i = 0; i < engine->spec->header_count; i++)
        engine->headers[i].bytes = engine->headers[i].fixed_bytes;
    engine->has_varbits = false;
}

NOT_INLINE void clear_later_banks(struct p4_engine *engine)
{
    for (const struct bank *bank = &engine->banks[1]; bank->cleared_bytes; bank++)
        memset(bank->data, 0, bank->cleared_bytes);
}

HOT_INLINE void begin_pass(struct p4_engine *engine)
{
    memset(engine->bases[BASE_HEADERS], 0, engine->header_bytes);
    engine->parsed_bytes = 0;
    engine->emit_count = 0;
    engine->mirror_slots = 0;
    engine->next_pass = NO_NEXT_PASS;
    if (RARELY(engine->has_varbits))
        shorten_varbits(engine);
}

HOT_INLINE void clear_variables(struct p4_engine *engine)
{
    memset(engine->controls, 0, engine->banks[0].cleared_bytes);
    if (RARELY(engine->banks[1].cleared_bytes))
        clear_later_banks(engine);
}

void p4_begin_packet(struct p4_engine *engine)
{
    const struct packet *packet = *engine->packet;

    clear_variables(engine);
    begin_pass(engine);
    engine->controls[CONTROL_RUNNING] = 1;
    engine->controls[CONTROL_IN_PORT] = packet->in_port;
    engine->controls[CONTROL_PACKET_BYTES] = packet_length(packet);
    engine->frame = packet_data(packet);
    engine->frame_stored_bytes = least(packet->mbuf.data_len, packet_length(packet));
    engine->input = (struct program_rewrite){0};
    *engine->outcome =
        (struct p4_outcome){.class_of_service = P4_NONE, .copies = engine->next_copy};
}

NOT_INLINE void begin_next_pass(struct p4_engine *engine)
{
    uint64_t *controls = engine->controls;
    uint64_t before[CONTROLS];

    memcpy(before, controls, sizeof(before));
    if (engine->spec->architecture == P4_PSA) {
        clear_variables(engine);
        memcpy(controls, before, sizeof(before));
        controls[CONTROL_CLASS_CHOSEN] = 0;
        controls[CONTROL_PACKET_PATH] = engine->next_pass;
        if (engine->next_pass == RECIRCULATE)
            controls[CONTROL_IN_PORT] = P4_PORT_RECIRCULATE;
        engine->outcome->class_of_service = P4_NONE;
    }
    for (uint32_t i = 0; i < engine->spec->header_count; i++)
        *engine->headers[i].valid = 0;
    controls[CONTROL_ENDED] = controls[CONTROL_ACTION] = controls[CONTROL_ENTRY_ID] = 0;
    controls[CONTROL_LOOPED] = 0;
    controls[CONTROL_PASS]++;
    if (engine->next_pass == RECIRCULATE) {
        engine->input = engine->outcome->rewrite;
        engine->frame = engine->input.head;
        engine->frame_stored_bytes = engine->input.head_bytes;
    }
    begin_pass(engine);
}

/* Bytes that the packet lacks are left alone. */
static void read_received(const struct packet *packet, uint32_t at, uint8_t *to, uint32_t bytes)
{
    for (const struct rte_mbuf *part = &packet->mbuf; part && bytes; part = part->next) {
        uint32_t skipped = least(at, part->data_len);
        uint32_t step = least(bytes, part->data_len - skipped);

        memcpy(to, (const uint8_t *)part->buf_addr + part->data_off + skipped, step);
        at -= skipped;
        to += step;
        bytes -= step;
    }
}

/* For bytes that are in a later segment, absent, or behind the head of an earlier pass. */
NOT_INLINE bool read_scattered(struct p4_engine *engine, uint8_t *to, uint32_t bytes)
{
    const struct program_rewrite *input = &engine->input;
    uint32_t at = engine->parsed_bytes;
    uint32_t of_head = at < input->head_bytes ? least(bytes, input->head_bytes - at) : 0;

    if ((uint64_t)at + bytes > rewritten_length(*engine->packet, input)) {
        end_pass(engine, P4_PACKET_TOO_SHORT);
        return false;
    }
    if (of_head)
        memcpy(to, input->head + at, of_head);
    memset(to + of_head, 0, bytes - of_head);
    read_received(*engine->packet, at + of_head - input->head_bytes + input->cut_bytes,
                  to + of_head, bytes - of_head);
    return true;
}

HOT_INLINE void read_header(struct p4_engine *engine, const struct header_slot *header,
                            bool advance)
{
    uint32_t bytes = header->bytes;

    /* The optimiser counts on the flag, and after a short packet nothing has any effect. */
    *header->valid = 1;
    if (USUALLY(engine->parsed_bytes + bytes <= engine->frame_stored_bytes))
        memcpy(header->data, engine->frame + engine->parsed_bytes, bytes);
    else if (!read_scattered(engine, header->data, bytes))
        return;
    if (advance)
        engine->parsed_bytes += bytes;
}

int site_extract(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;

    read_header(site->engine, site->header, true);
    return 1;
}

int site_lookahead(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;

    read_header(site->engine, site->header, false);
    return 1;
}

int site_extract_varbit(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    uint64_t bytes = place_read(&site->operands[1]);

    if (bytes > site->header->varbit_bytes) {
        end_pass(site->engine, P4_VARBIT_TOO_LONG);
        bytes = 0;
    }
    site->engine->has_varbits = true;
    site->header->bytes = site->header->fixed_bytes + (uint32_t)bytes;
    read_header(site->engine, site->header, true);
    return 1;
}

/* As in DPDK, a header is emitted if it is valid now, with the bytes that it has at the end. */
int site_emit(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    struct p4_engine *engine = site->engine;

    for (struct header_slot *const *emit = site->emits; *emit; emit++) {
        if (!*(*emit)->valid)
            continue;
        if (engine->emit_count == P4_MAX_EMITS)
            end_pass(engine, P4_OUTPUT_TOO_LONG);
        else
            engine->emitted[engine->emit_count++] = *emit;
    }
    return 1;
}

int site_mirror(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    uint32_t slot = place_read(&site->operands[0]) % P4_MIRROR_SLOTS;
    uint64_t session = place_read(&site->operands[1]);

    site->engine->mirror_slots |= 1U << slot;
    site->engine->mirror_sessions[slot] = session < P4_NONE ? (uint32_t)session : P4_NONE;
    return 1;
}

int site_recirculate(void *object, void *mailbox __attribute__((unused)))
{
    struct p4_engine *engine = ((const struct site *)object)->engine;

    if (!pass_has_ended(engine))
        engine->next_pass = RECIRCULATE;
    return 1;
}

/* What it spills past the header is covered by the next, or is no part of the head. */
HOT_INLINE bool append(uint8_t *head, size_t *head_bytes, const struct header_slot *header)
{
    const uint8_t *from = header->data;
    size_t bytes = header->bytes, at = 0;

    if (RARELY(*head_bytes + bytes > MAX_PROGRAM_HEAD_BYTES))
        return false;
    do {
        memcpy(head + *head_bytes + at, from + at, EMIT_BLOCK_BYTES);
        at += EMIT_BLOCK_BYTES;
    } while (RARELY(at < bytes));
    *head_bytes += bytes;
    return true;
}

/* Gives P4_SEND if what was emitted makes a frame. */
HOT_INLINE enum p4_verdict deparse(struct p4_engine *engine, const struct site *site,
                                   struct program_rewrite *rewrite)
{
    const struct program_rewrite *input = &engine->input;
    uint8_t *head = engine->next_head;
    size_t head_bytes = 0;

    for (uint32_t i = 0; RARELY(i < engine->emit_count); i++) {
        if (!append(head, &head_bytes, engine->emitted[i]))
            return P4_OUTPUT_TOO_LONG;
    }
    for (struct header_slot *const *emit = site->emits; *emit; emit++) {
        if (*(*emit)->valid && !append(head, &head_bytes, *emit))
            return P4_OUTPUT_TOO_LONG;
    }

    uint32_t at = engine->parsed_bytes;

    if (RARELY(at < input->head_bytes)) {
        uint32_t unparsed_bytes = input->head_bytes - at;

        if (head_bytes + unparsed_bytes > MAX_PROGRAM_HEAD_BYTES)
            return P4_OUTPUT_TOO_LONG;
        memcpy(head + head_bytes, input->head + at, unparsed_bytes);
        head_bytes += unparsed_bytes;
        at = input->head_bytes;
    }
    *rewrite = (struct program_rewrite){head, (uint32_t)head_bytes,
                                        at - input->head_bytes + input->cut_bytes};
    engine->next_head = head + head_bytes;

    uint64_t length = rewritten_length(*engine->packet, rewrite);

    if (USUALLY(length - P4_MIN_FRAME_BYTES <= P4_MAX_FRAME_BYTES - P4_MIN_FRAME_BYTES))
        return P4_SEND;
    return length < P4_MIN_FRAME_BYTES ? P4_OUTPUT_TOO_SHORT : P4_OUTPUT_TOO_LONG;
}

static uint64_t read_role(const struct p4_engine *engine, enum p4_role role)
{
    return engine->roles[role].base ? place_read(&engine->roles[role]) : 0;
}

static uint32_t saturate(uint64_t value)
{
    return value < P4_NONE ? (uint32_t)value : P4_NONE - 1;
}

static void add_copy(struct p4_engine *engine, uint32_t session,
                     const struct program_rewrite *rewrite)
{
    *engine->next_copy++ = (struct program_copy){session, *rewrite};
    engine->outcome->copy_count++;
}

/* A mirror is of the frame as it leaves; a clone, of the frame as the pass got it. */
static void add_copies(struct p4_engine *engine, const struct program_rewrite *leaving)
{
    if (read_role(engine, P4_ROLE_CLONE))
        add_copy(engine, saturate(read_role(engine, P4_ROLE_CLONE_SESSION)), &engine->input);
    FOR_EACH_BIT (slot, engine->mirror_slots)
        add_copy(engine, engine->mirror_sessions[slot], leaving);
}

static enum p4_verdict ask_for_pass(struct p4_engine *engine, enum next_pass next_pass)
{
    bool may = engine->controls[CONTROL_PASS] + 1 < P4_MAX_PASSES;

    engine->next_pass = may ? next_pass : NO_NEXT_PASS;
    return P4_TOO_MANY_PASSES; /* or the next pass will say */
}

/* In the order that PSA gives these. `verdict` is the deparser's. */
NOT_INLINE enum p4_verdict send_rarely(struct p4_engine *engine, enum p4_verdict verdict,
                                       uint64_t port)
{
    bool recirculates = engine->next_pass == RECIRCULATE;

    engine->next_pass = NO_NEXT_PASS;
    add_copies(engine, verdict == P4_SEND ? &engine->outcome->rewrite : &engine->input);
    if (engine->roles[P4_ROLE_CLASS].base &&
        (engine->controls[CONTROL_CLASS_CHOSEN] || !engine->spec->includes_sluice))
        engine->outcome->class_of_service = saturate(read_role(engine, P4_ROLE_CLASS));
    if (read_role(engine, P4_ROLE_RESUBMIT) && engine->spec->architecture == P4_PSA)
        return ask_for_pass(engine, RESUBMIT);
    if (verdict != P4_SEND)
        return verdict;
    if (read_role(engine, P4_ROLE_MULTICAST_GROUP))
        return P4_NO_MULTICAST;
    if (recirculates || (port == P4_PORT_RECIRCULATE && engine->spec->architecture == P4_PSA))
        return ask_for_pass(engine, RECIRCULATE);
    if (port < engine->host.port_count)
        return P4_SEND;
    return port == P4_PORT_FIXED ? P4_HAND_ON : port == P4_PORT_CPU ? P4_TO_CPU : P4_NO_SUCH_PORT;
}

NOT_INLINE void conclude_drop(struct p4_engine *engine, const struct site *site)
{
    bool is_named = site->opcode == P4_DROP_AS;

    engine->outcome->drop_name = is_named ? site->object : 0;
    add_copies(engine, &engine->input);
    end_pass(engine, is_named ? P4_DROPPED_AS : site->object);
}

HOT_INLINE void conclude(struct p4_engine *engine, const struct site *site)
{
    struct p4_outcome *outcome = engine->outcome;

    if (pass_has_ended(engine))
        return;
    if (site->opcode != P4_TX) {
        conclude_drop(engine, site);
        return;
    }

    enum p4_verdict verdict = deparse(engine, site, &outcome->rewrite);
    uint64_t port = place_read(&site->operands[0]);

    if (RARELY(engine->has_rare_endings || port >= engine->host.port_count))
        verdict = send_rarely(engine, verdict, port);
    outcome->verdict = verdict;
    outcome->port = (uint32_t)port;
}

int site_end_pass(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;

    conclude(site->engine, site);
    site->engine->controls[CONTROL_ENDED] = 1;
    return 1;
}

int site_go_on(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    struct p4_engine *engine = site->engine;

    conclude(engine, site);
    if (RARELY(engine->next_pass != NO_NEXT_PASS)) {
        begin_next_pass(engine);
    } else if (++engine->packet == engine->packets_end) {
        engine->controls[CONTROL_RUNNING] = 0;
    } else {
        engine->outcome++;
        p4_begin_packet(engine);
    }
    return 1;
}
