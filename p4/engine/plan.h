/*
 * A spec's instructions, reduced to fewer kinds and made safe. Whatever DPDK would keep out of our
 * sight (which headers are valid, whether a table hit) becomes a variable beside the metadata, and
 * every loop is counted. A plan lives only while an engine is made.
 *
 * A P4_METADATA operand's `field` is a variable: the controls, a flag for each header that says it
 * is valid, and then the spec's metadata. The `object` of a P4_DROP is its verdict.
 * The `target` of an instruction that gathers fields is its list.
 */
#pragma once

#include "p4/engine/engine.h"
#include "pipeline/base/bits.h"

/* Each is of 64 bits. */
enum control {
    CONTROL_RUNNING, /* there is a packet */
    CONTROL_ENDED,   /* its pass has ended, and what remains of the program has no effect */
    CONTROL_IN_PORT,
    CONTROL_PACKET_BYTES,
    CONTROL_PASS,
    CONTROL_PACKET_PATH,
    CONTROL_LOOPED, /* in instructions */
    CONTROL_CLASS_CHOSEN,
    CONTROL_ACTION, /* these two are of the latest lookup */
    CONTROL_ENTRY_ID,
    CONTROL_SCRATCH, /* between two lines of a listing */
    CONTROLS,
};

/* A value that goes into a key, a hash or a learned entry. */
struct p4_plan_item {
    struct p4_operand from; /* may be narrower */
    uint32_t bytes;
    bool network_order;
};

struct p4_plan_list {
    struct p4_plan_item *items;
    uint32_t count;
    uint32_t users;
};

struct p4_plan {
    const struct p4_spec *spec;
    struct p4_block *blocks; /* the spec's actions, and then its apply block */
    uint32_t block_count;
    uint32_t variable_count;
    bool *is_written_first; /* of each variable: no path reads the value that it starts with */
    bool is_optimised;      /* else SWX runs every instruction that it can */

    struct p4_plan_list *lists; /* each table's key, each selector's, and then the rest */
    uint32_t list_count;
    uint32_t item_count;
    struct p4_operand roles[P4_ROLES];
};

bool p4_plan_make(struct p4_plan *plan, const struct p4_spec *spec, struct error *error);
void p4_plan_free(struct p4_plan *plan);

/* Removes and merges instructions, and changes no outcome. */
bool p4_plan_optimise(struct p4_plan *plan, struct error *error);

/* lists.c. The first adds the keys; the second gives an instruction that gathers its list. */
bool p4_plan_add_keys(struct p4_plan *plan, struct error *error);
bool p4_plan_attach_list(struct p4_plan *plan, const struct p4_action *action,
                         struct p4_instruction *instruction, struct error *error);

/*
 * Works out what the instruction's numbers decide, and leaves none that DPDK would cut or shift
 * wrongly. One that does nothing becomes a P4_PREFETCH.
 */
void p4_plan_simplify(struct p4_instruction *instruction);

struct p4_operand p4_plan_variable(const struct p4_plan *plan, uint32_t variable);

/* For an operand of the spec's. */
struct p4_operand p4_plan_operand(const struct p4_plan *plan, struct p4_operand operand);

/* Which operand an instruction writes, or P4_NONE. */
uint32_t p4_plan_destination(const struct p4_instruction *instruction);

/* Calls `visit` with each variable whose value the instruction reads; of a table, only its key. */
void p4_plan_visit_reads(const struct p4_plan *plan, const struct p4_instruction *instruction,
                         void (*visit)(void *context, uint32_t variable), void *context);

/* Sets used[variable] for each that an instruction, a key or a role names. */
void p4_plan_find_variables(const struct p4_plan *plan, bool *used);

static inline struct p4_block *p4_plan_apply(const struct p4_plan *plan)
{
    return &plan->blocks[plan->block_count - 1];
}

static inline uint32_t p4_plan_valid_flag(uint32_t header)
{
    return CONTROLS + header;
}

static inline uint32_t p4_plan_first_metadata(const struct p4_spec *spec)
{
    return CONTROLS + spec->header_count;
}

/* PSA starts each pass afresh. */
static inline bool p4_plan_carries_metadata(const struct p4_spec *spec)
{
    return spec->recirculates && spec->architecture != P4_PSA;
}

static inline struct p4_operand p4_plan_number(p4_number number)
{
    return (struct p4_operand){.kind = P4_NUMBER, .number = number};
}

static inline p4_number p4_plan_mask(uint32_t bytes)
{
    return bytes < sizeof(p4_number) ? ((p4_number)1 << bytes * 8) - 1 : ~(p4_number)0;
}

static inline bool p4_plan_is_arithmetic(enum p4_opcode opcode)
{
    return opcode >= P4_ADD && opcode <= P4_SHR;
}

static inline bool p4_plan_gathers(enum p4_opcode opcode)
{
    return opcode == P4_TABLE || opcode == P4_SELECT || opcode == P4_HASH || opcode == P4_LEARN;
}

static inline bool p4_plan_same_field(const struct p4_operand *a, const struct p4_operand *b)
{
    return a->kind == b->kind && a->header == b->header && a->field == b->field;
}

static inline bool p4_plan_is_comparison(enum p4_opcode opcode)
{
    return opcode >= P4_JMPEQ;
}

/* For arithmetic, before it is cut to its field; for a comparison, whether it jumps. */
HOT_INLINE p4_number p4_plan_compute(enum p4_opcode opcode, p4_number a, p4_number b)
{
    switch (opcode) {
    case P4_ADD:
        return a + b;
    case P4_SUB:
        return a - b;
    case P4_AND:
        return a & b;
    case P4_OR:
        return a | b;
    case P4_XOR:
        return a ^ b;
    case P4_SHL:
        return b < 8 * sizeof(a) ? a << b : 0;
    case P4_SHR:
        return b < 8 * sizeof(a) ? a >> b : 0;
    case P4_JMPEQ:
        return a == b;
    case P4_JMPNEQ:
        return a != b;
    case P4_JMPLT:
        return a < b;
    case P4_JMPGT:
        return a > b;
    default:
        return b;
    }
}

/* engine.c. As p4_engine_create. */
struct p4_engine *p4_engine_from_plan(const struct p4_plan *plan, const struct p4_objects *objects,
                                      const struct p4_host *host, struct error *error);
