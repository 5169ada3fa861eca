/* The steps that move, work out and test: one function for each opcode and kinds of operands. */
#include "p4/engine/fused.h"

/* A load as wide as the field never waits for a store to its neighbour. */
enum kind {
    VARIABLE,
    BITS8,
    BITS16,
    BITS32,
    BITS48,
    FIELD,
    NUMBER, /* these two are never the first operand */
    ARGUMENT,
    KINDS
};

HOT_INLINE uint64_t read_field(const uint8_t *field, enum kind kind, unsigned spare_bits)
{
    switch (kind) {
    case VARIABLE:
        return load_raw64(field);
    case BITS8:
        return *field;
    case BITS16:
        return load_be16(field);
    case BITS32:
        return load_be32(field);
    case BITS48:
        return (uint64_t)load_be32(field) << 16 | load_be16(field + 4);
    default:
        return load_be64(field) >> spare_bits;
    }
}

HOT_INLINE uint64_t read_first(const struct fused_step *step, enum kind kind)
{
    return read_field(step->a, kind, step->a_spare_bits);
}

HOT_INLINE uint64_t read_second(const struct fused_step *step, const uint8_t *arguments,
                                enum kind kind)
{
    if (kind == NUMBER)
        return step->number;
    if (kind == ARGUMENT)
        return load_raw64(arguments + step->number) & step->b_mask;
    return read_field(step->b, kind, step->b_spare_bits);
}

HOT_INLINE void write_first(const struct fused_step *step, enum kind kind, uint64_t value)
{
    uint8_t *field = step->a;

    if (kind == BITS8) {
        *field = (uint8_t)value;
    } else if (kind == BITS16) {
        store_be16(field, (uint16_t)value);
    } else if (kind == BITS32) {
        store_be32(field, (uint32_t)value);
    } else if (kind == BITS48) {
        store_be32(field, (uint32_t)(value >> 16));
        store_be16(field + 4, (uint16_t)value);
    } else {
        value = kind == VARIABLE
                    ? value & step->a_mask
                    : htobe64(value << step->a_spare_bits) | (load_raw64(field) & ~step->a_mask);
        memcpy(field, &value, sizeof(value));
    }
}

HOT_INLINE int operate(const struct fused_step *step, const uint8_t *arguments,
                       enum p4_opcode opcode, enum kind first, enum kind second)
{
    uint64_t result = (uint64_t)p4_plan_compute(opcode, read_first(step, first),
                                                read_second(step, arguments, second));

    if (!p4_is_jump(opcode))
        write_first(step, first, result);
    else if (result)
        return go_to(step->target, arguments);
    return go_to(step + 1, arguments);
}

/* clang-format off */
#define EACH_SECOND(X, opcode, first) \
    X(opcode, first, VARIABLE) X(opcode, first, BITS8) X(opcode, first, BITS16) \
    X(opcode, first, BITS32) X(opcode, first, BITS48) X(opcode, first, FIELD) \
    X(opcode, first, NUMBER) X(opcode, first, ARGUMENT)
#define EACH_PAIR(X, opcode) \
    EACH_SECOND(X, opcode, VARIABLE) EACH_SECOND(X, opcode, BITS8) EACH_SECOND(X, opcode, BITS16) \
    EACH_SECOND(X, opcode, BITS32) EACH_SECOND(X, opcode, BITS48) EACH_SECOND(X, opcode, FIELD)
#define EACH_OPERATION(X) \
    EACH_PAIR(X, P4_MOV) EACH_PAIR(X, P4_ADD) EACH_PAIR(X, P4_SUB) EACH_PAIR(X, P4_AND) \
    EACH_PAIR(X, P4_OR) EACH_PAIR(X, P4_XOR) EACH_PAIR(X, P4_SHL) EACH_PAIR(X, P4_SHR) \
    EACH_PAIR(X, P4_JMPEQ) EACH_PAIR(X, P4_JMPNEQ) EACH_PAIR(X, P4_JMPLT) EACH_PAIR(X, P4_JMPGT)
/* clang-format on */

#define DEFINE(opcode, first, second)                                     \
    static int opcode##_##first##_##second(const struct fused_step *step, \
                                           const uint8_t *arguments)      \
    {                                                                     \
        return operate(step, arguments, opcode, first, second);           \
    }
EACH_OPERATION(DEFINE)

#define LIST(opcode, first, second) [opcode][first][second] = opcode##_##first##_##second,
static fused_function *const operations[P4_JMPGT + 1][NUMBER][KINDS] = {EACH_OPERATION(LIST)};

/* Of an IPv4 header without options. Like DPDK's ckadd, it never gives 0. */
static int checksum_20_bytes(const struct fused_step *step, const uint8_t *arguments)
{
    uint16_t checksum;

    memcpy(&checksum, step->a, sizeof(checksum));

    /* Each load is within one of the two stores that read_header made. */
    uint64_t middle = load_raw64(step->b + 4), end = load_raw64(step->b + 12);
    uint64_t sum = (uint64_t)(uint16_t)~checksum + load_raw32(step->b);

    sum += __builtin_add_overflow(middle, end, &middle);
    sum += (middle >> 32) + (uint32_t)middle;
    checksum = UINT16_MAX - sum % UINT16_MAX;
    memcpy(step->a, &checksum, sizeof(checksum));
    return go_to(step + 1, arguments);
}

static enum kind kind_of(const struct p4_operand *operand)
{
    static const enum kind by_bytes[] = {FIELD, BITS8, BITS16, FIELD, BITS32, FIELD, BITS48};

    if (operand->kind == P4_HEADER_FIELD)
        return operand->bytes <= 6 ? by_bytes[operand->bytes] : FIELD;
    return operand->kind == P4_NUMBER ? NUMBER : operand->kind == P4_ARGUMENT ? ARGUMENT : VARIABLE;
}

fused_function *fused_operation(const struct p4_spec *spec,
                                const struct p4_instruction *instruction)
{
    const struct p4_operand *a = &instruction->operands[0];
    const struct p4_operand *b = &instruction->operands[1];

    if (instruction->opcode == P4_CKADD && b->kind == P4_HEADER) {
        const struct p4_struct *type = p4_header_type(spec, b->header);

        return type->bytes == 20 && !type->varbit_bytes ? checksum_20_bytes : NULL;
    }
    if (a->bytes > 8 || b->bytes > 8 || kind_of(a) >= NUMBER)
        return NULL;
    return operations[instruction->opcode][kind_of(a)][kind_of(b)];
}
