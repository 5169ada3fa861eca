/*
 * The inside of an engine, as its thread sees it while packets run.
 *
 * The program runs on one of SWX's threads, which never yields. That thread receives a single
 * "packet", the engine's own memory for headers, and extracts every header from it once. So each
 * header has a fixed place, and no instruction of DPDK's ever has a pointer into a real packet.
 * Variables are in the mailboxes of extern objects, the banks. SWX interprets moves, arithmetic,
 * jumps and actions, unless they are fused (fused.h). All else is a call to a site: a function
 * here, with its operands.
 */
#pragma once

#include "p4/engine/plan.h"
#include "pipeline/base/bits.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a field is the low bytes of a load");

/* An instruction of DPDK's has 8 bits for an offset. */
#define BANK_BYTES 256
#define MAX_BANKS 180

/* A header is emitted in blocks of this size, so as many bytes follow the headers and the heads. */
#define EMIT_BLOCK_BYTES 32

enum base {
    BASE_ARGUMENTS,
    BASE_HEADERS,
    BASE_NUMBERS,
    BASES
};

struct bank {
    uint8_t *data;
    uint32_t bytes;
    uint32_t cleared_bytes; /* hold what could be read before it is written */
};

/* Where an operand is. P4_OVERREAD_BYTES follow it. */
struct place {
    uint8_t *const *base; /* NULL for an absent one */
    uint32_t offset;
    uint8_t bytes;
    uint8_t spare_bits; /* of 64 */
    bool network_order;
    bool is_word; /* a variable that has 8 bytes to itself, with zeros above its value */
};

struct piece;

/* Ends by calling the next piece's, if there is one, with the word as it now is. */
typedef void piece_function(const struct piece *piece, uint64_t word);

/* What one field adds to one word of what a site gathers: reversed if need be, rotated, masked. */
struct piece {
    piece_function *run;
    uint8_t *const *base;
    uint8_t *to;
    uint64_t mask;
    uint64_t kept_mask; /* of the word so far: all of it, or nothing if this begins another */
    uint32_t offset;
    uint32_t rotation_bits;
};

struct header_slot {
    uint8_t *data;
    uint64_t *valid;
    uint32_t bytes; /* with the varbit as it was last extracted */
    uint32_t fixed_bytes;
    uint32_t varbit_bytes; /* the most */
    struct place valid_place;
};

/* As SWX calls an extern object. Gives 1, since 0 would make the thread yield. */
typedef int site_function(void *site, void *mailbox);

struct site {
    site_function *run;
    struct p4_engine *engine;
    enum p4_opcode opcode;
    uint32_t object;
    struct place operands[P4_MAX_OPERANDS];

    struct header_slot *header;
    struct header_slot **emits; /* ends with NULL */

    struct piece *pieces;
    uint32_t gathered_bytes;
    uint8_t *gathered; /* zeros after what is gathered */

    const struct fused_step *first_step; /* of a stretch, or of a table's last action */
    uint32_t last_action;
    bool is_listed; /* SWX calls it, as an object of its own */

    uint64_t *cells;
    uint32_t size; /* of a register or a meter */
};

/* How a pass asks for another. The numbers are PSA's packet paths. */
enum next_pass {
    NO_NEXT_PASS = 0,
    RESUBMIT = 5,
    RECIRCULATE = 6
};

struct p4_engine {
    /* The pass. */
    uint64_t *controls; /* the start of the first bank */
    const uint8_t *frame;
    uint32_t frame_stored_bytes; /* that are at `frame` */
    uint32_t parsed_bytes;
    uint32_t emit_count;
    uint32_t mirror_slots; /* a bit for each that is in use */
    enum next_pass next_pass;
    bool has_varbits;             /* some header is longer than its fixed part */
    struct program_rewrite input; /* what earlier passes made of the frame */
    const struct site *lookup;    /* whose action runs */

    /* The run. */
    struct packet *const *packet;
    struct packet *const *packets_end;
    struct p4_outcome *outcome;
    uint8_t *next_head;
    struct program_copy *next_copy;

    /* Fixed once it is made. */
    const struct p4_spec *spec;
    struct p4_objects objects;
    struct p4_host host;
    struct rte_swx_pipeline *swx;
    struct place roles[P4_ROLES];
    bool has_rare_endings; /* passes, copies, multicast or a class */
    uint32_t header_bytes;
    uint32_t bank_count;
    struct bank banks[MAX_BANKS + 1];
    uint8_t *bases[BASES];
    struct header_slot *headers;
    struct site *sites; /* one for each table, and then the rest */
    uint32_t site_count;
    struct fused_step *fused;
    uint32_t fused_count;
    const struct fused_step **fused_actions; /* the first step of each; NULL unless all is fused */
    uint8_t *heads;
    struct program_copy *copies;

    const struct header_slot *emitted[P4_MAX_EMITS];
    uint32_t mirror_sessions[P4_MIRROR_SLOTS];
    uint64_t bad_indexes;
};

HOT_INLINE uint8_t *place_data(const struct place *place)
{
    return *place->base + place->offset;
}

/* Of at most 8 bytes. */
HOT_INLINE uint64_t place_read(const struct place *place)
{
    uint64_t raw = load_raw64(place_data(place));

    if (USUALLY(place->is_word))
        return raw;
    return (place->network_order ? be64toh(raw) : raw << place->spare_bits) >> place->spare_bits;
}

HOT_INLINE void place_write(const struct place *place, uint64_t value)
{
    uint64_t mask = UINT64_MAX >> place->spare_bits;
    uint64_t raw = value & mask;

    if (RARELY(!place->is_word)) {
        raw = place->network_order ? htobe64(value << place->spare_bits) : raw;
        raw |= load_raw64(place_data(place)) & ~mask;
    }
    memcpy(place_data(place), &raw, sizeof(raw));
}

HOT_INLINE void gather(const struct site *site)
{
    site->pieces->run(site->pieces, 0);
}

HOT_INLINE bool pass_has_ended(const struct p4_engine *engine)
{
    return RARELY(engine->controls[CONTROL_ENDED]);
}

/* For a pass that has not ended, once the key is gathered. The caller runs the action. */
HOT_INLINE struct p4_match look_up_table(struct p4_engine *engine, const struct site *site)
{
    engine->lookup = site;

    struct p4_match match = engine->objects.lookup(engine->objects.context, site->object,
                                                   site->gathered, (*engine->packet)->arrival_ps);
    uint64_t *controls = engine->controls;

    controls[CONTROL_ENTRY_ID] = match.entry_id;
    controls[CONTROL_ACTION] = match.action;
    engine->bases[BASE_ARGUMENTS] = (uint8_t *)match.arguments; /* none writes them */
    return match;
}

/* frame.c */
void p4_begin_packet(struct p4_engine *engine);
site_function site_extract, site_lookahead, site_extract_varbit, site_emit, site_mirror,
    site_recirculate;
site_function site_end_pass; /* in an action */
site_function site_go_on;    /* in the apply block: also begins the next pass or packet */

/* state.c */
int site_lookup(void *site, void *mailbox, uint8_t **key, uint64_t *action, uint8_t **arguments,
                size_t *entry_id, int *hit);
site_function site_select, site_learn, site_rearm, site_forget, site_meter, site_read_register,
    site_write_register, site_add_to_register, site_read_switch;

/* compute.c */
site_function site_move, site_compute, site_compare, site_crc32, site_jhash, site_checksum;
