/*
 * The inside of an engine, as its thread sees it while packets run.
 *
 * SWX interprets the program's moves, arithmetic, jumps and actions, on one of its threads, which
 * never yields. That thread receives a single "packet", the engine's own memory for headers, and
 * extracts every header from it once. So each header has a fixed place, and no instruction of
 * DPDK's ever has a pointer into a real packet. Variables are in the mailboxes of extern objects,
 * the banks. All else is a call to a site: a function here, with its operands. So is a long stretch
 * of plain instructions (fused.h).
 */
#pragma once

#include "p4/engine/plan.h"
#include "pipeline/base/bits.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a field is the low bytes of a load");

/* An instruction of DPDK's has 8 bits for an offset. */
#define BANK_BYTES 256
#define MAX_BANKS 180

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
};

/* Up to 8 bytes that a site gathers: masked, reversed if need be, and rotated into place. */
struct piece {
    uint8_t *const *base; /* NULL after the last */
    uint32_t from_offset;
    uint32_t to_offset;
    uint64_t mask;
    bool reverse;
    uint8_t rotation_bits;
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

    const struct fused_step *first_step;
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

    return (place->network_order ? be64toh(raw) : raw << place->spare_bits) >> place->spare_bits;
}

HOT_INLINE void place_write(const struct place *place, uint64_t value)
{
    uint64_t mask = UINT64_MAX >> place->spare_bits;
    uint64_t raw = place->network_order ? htobe64(value << place->spare_bits) : value & mask;

    raw |= load_raw64(place_data(place)) & ~mask;
    memcpy(place_data(place), &raw, sizeof(raw));
}

/* A short piece spills zeros, which the next one covers. */
HOT_INLINE void gather(const struct site *site)
{
    uint8_t *to = site->gathered;

    for (const struct piece *piece = site->pieces; piece->base; piece++) {
        uint64_t raw = load_raw64(*piece->base + piece->from_offset) & piece->mask;

        if (piece->reverse)
            raw = __builtin_bswap64(raw);
        raw = raw >> piece->rotation_bits % 64 | raw << -(unsigned)piece->rotation_bits % 64;
        memcpy(to + piece->to_offset, &raw, sizeof(raw));
    }
}

HOT_INLINE bool pass_has_ended(const struct p4_engine *engine)
{
    return RARELY(engine->controls[CONTROL_ENDED]);
}

/* Touches nothing outside either range. For a header, this costs less than a call. */
HOT_INLINE void copy_bytes(uint8_t *to, const uint8_t *from, size_t bytes)
{
    if (bytes - 8 <= 8) {
        memcpy(to, from, 8);
        memcpy(to + bytes - 8, from + bytes - 8, 8);
    } else if (bytes - 16 <= 16) {
        memcpy(to, from, 16);
        memcpy(to + bytes - 16, from + bytes - 16, 16);
    } else if (bytes - 4 <= 4) {
        memcpy(to, from, 4);
        memcpy(to + bytes - 4, from + bytes - 4, 4);
    } else {
        memcpy(to, from, bytes);
    }
}

/* False, with nothing done, unless all of the header is at `frame`. */
HOT_INLINE bool read_stored_header(struct p4_engine *engine, const struct header_slot *header,
                                   uint32_t advance_bytes)
{
    uint32_t at = engine->parsed_bytes;
    uint32_t bytes = header->bytes;

    if (RARELY(at + bytes > engine->frame_stored_bytes))
        return false;
    engine->parsed_bytes = at + advance_bytes;
    *header->valid = 1;
    copy_bytes(header->data, engine->frame + at, bytes);
    return true;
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
site_function site_move, site_compute, site_compare, site_hash, site_checksum;
