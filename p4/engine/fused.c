#include "p4/engine/fused.h"

/* A load as wide as the field never waits for a store to its neighbour. */
enum first {
    A_VARIABLE,
    A_BITS8,
    A_BITS16,
    A_BITS32,
    A_FIELD,
    FIRST_KINDS
};
enum second {
    B_VARIABLE,
    B_NUMBER,
    B_FIELD,
    B_ARGUMENT,
    SECOND_KINDS
};

HOT_INLINE int go_to(const struct fused_step *step, const uint8_t *arguments)
{
    return step->run(step, arguments);
}

HOT_INLINE uint64_t read_first(const struct fused_step *step, enum first kind)
{
    switch (kind) {
    case A_VARIABLE:
        return load_raw64(step->a);
    case A_BITS8:
        return *step->a;
    case A_BITS16:
        return load_be16(step->a);
    case A_BITS32:
        return load_be32(step->a);
    default:
        return load_be64(step->a) >> step->a_spare_bits;
    }
}

HOT_INLINE uint64_t read_second(const struct fused_step *step, const uint8_t *arguments,
                                enum second kind)
{
    switch (kind) {
    case B_VARIABLE:
        return load_raw64(step->b);
    case B_NUMBER:
        return step->number;
    case B_FIELD:
        return load_be64(step->b) >> step->b_spare_bits;
    default:
        return load_raw64(arguments + step->number) << step->b_spare_bits >> step->b_spare_bits;
    }
}

HOT_INLINE void write_first(const struct fused_step *step, enum first kind, uint64_t value)
{
    if (kind == A_BITS8) {
        *step->a = (uint8_t)value;
    } else if (kind == A_BITS16) {
        store_be16(step->a, (uint16_t)value);
    } else if (kind == A_BITS32) {
        store_be32(step->a, (uint32_t)value);
    } else {
        value = kind == A_VARIABLE
                    ? value & step->a_mask
                    : htobe64(value << step->a_spare_bits) | (load_raw64(step->a) & ~step->a_mask);
        memcpy(step->a, &value, sizeof(value));
    }
}

HOT_INLINE int operate(const struct fused_step *step, const uint8_t *arguments,
                       enum p4_opcode opcode, enum first first, enum second second)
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
    X(opcode, first, B_VARIABLE) X(opcode, first, B_NUMBER) X(opcode, first, B_FIELD) \
    X(opcode, first, B_ARGUMENT)
#define EACH_PAIR(X, opcode) \
    EACH_SECOND(X, opcode, A_VARIABLE) EACH_SECOND(X, opcode, A_BITS8) \
    EACH_SECOND(X, opcode, A_BITS16) EACH_SECOND(X, opcode, A_BITS32) EACH_SECOND(X, opcode, A_FIELD)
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
static fused_function *const operations[P4_JMPGT + 1][FIRST_KINDS][SECOND_KINDS] = {
    EACH_OPERATION(LIST)};

/* Of an IPv4 header without options. Like DPDK's ckadd, it never gives 0. */
static int checksum_20_bytes(const struct fused_step *step, const uint8_t *arguments)
{
    uint16_t checksum;

    memcpy(&checksum, step->a, sizeof(checksum));

    uint64_t sum = (uint16_t)~checksum;

    for (unsigned at = 0; at < 20; at += 4)
        sum += load_raw32(step->b + at);
    checksum = UINT16_MAX - sum % UINT16_MAX;
    memcpy(step->a, &checksum, sizeof(checksum));
    return go_to(step + 1, arguments);
}

fused_function *fused_operation(const struct p4_spec *spec,
                                const struct p4_instruction *instruction)
{
    const struct p4_operand *a = &instruction->operands[0];
    const struct p4_operand *b = &instruction->operands[1];
    enum first first = a->kind == P4_METADATA ? A_VARIABLE
                       : a->bytes == 1        ? A_BITS8
                       : a->bytes == 2        ? A_BITS16
                       : a->bytes == 4        ? A_BITS32
                                              : A_FIELD;
    enum second second = b->kind == P4_METADATA   ? B_VARIABLE
                         : b->kind == P4_NUMBER   ? B_NUMBER
                         : b->kind == P4_ARGUMENT ? B_ARGUMENT
                                                  : B_FIELD;

    if (instruction->opcode == P4_CKADD && b->kind == P4_HEADER) {
        const struct p4_struct *type = p4_header_type(spec, b->header);

        return type->bytes == 20 && !type->varbit_bytes ? checksum_20_bytes : NULL;
    }
    if (a->bytes > 8 || b->bytes > 8 || a->kind == P4_ARGUMENT)
        return NULL;
    return operations[instruction->opcode][first][second];
}

int fused_jump(const struct fused_step *step, const uint8_t *arguments)
{
    return go_to(step->target, arguments);
}

int fused_call(const struct fused_step *step, const uint8_t *arguments)
{
    step->site->run(step->site, NULL);
    return go_to(step->target, arguments);
}

/* The usual case of site_extract and site_lookahead. `number` is how far the parser moves. */
int fused_read_header(const struct fused_step *step, const uint8_t *arguments)
{
    if (!read_stored_header(step->site->engine, step->site->header, (uint32_t)step->number))
        return fused_call(step, arguments);
    return go_to(step + 1, arguments);
}

int fused_call_test(const struct fused_step *step, const uint8_t *arguments)
{
    step->site->run(step->site, NULL);
    return go_to(load_raw64(step->a) ? step->target : step + 1, arguments);
}

int fused_leave(const struct fused_step *step, const uint8_t *arguments __attribute__((unused)))
{
    memcpy(step->a, &step->number, sizeof(step->number));
    return 1;
}

int fused_call_last(const struct fused_step *step, const uint8_t *arguments)
{
    step->site->run(step->site, NULL);
    return fused_leave(step, arguments);
}

void fused_resolve(struct p4_engine *engine)
{
    for (uint32_t i = 0; i < engine->fused_count; i++) {
        struct fused_step *step = &engine->fused[i];

        step->a_spare_bits = step->places[0].spare_bits;
        step->b_spare_bits = step->places[1].spare_bits;
        step->a_mask = UINT64_MAX >> step->a_spare_bits;
        if (step->places[0].base)
            step->a = place_data(&step->places[0]);
        if (step->places[1].base == &engine->bases[BASE_ARGUMENTS])
            step->number = step->places[1].offset;
        else if (step->places[1].base)
            step->b = place_data(&step->places[1]);
    }
}

int site_fused(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;

    return go_to(site->first_step, site->engine->bases[BASE_ARGUMENTS]);
}
