/* Goes forward through a block with what is known of its fields on every path so far. */
#include <stdlib.h>

#include "p4/engine/optimise/passes.h"

#define MOST_FACTS 32 /* the oldest is forgotten */

struct fact {
    struct p4_operand field;
    struct p4_operand value; /* that it equals, if any */
    uint64_t possible_bits;
};

struct facts {
    struct fact items[MOST_FACTS];
    uint32_t count;
};

struct walk {
    struct optimiser *optimiser;
    struct p4_block *block;
    struct facts **arriving; /* by jumps, at each instruction */
    bool out_of_memory;
};

static const struct fact *find_fact(const struct facts *facts, const struct p4_operand *field)
{
    for (uint32_t i = 0; i < facts->count; i++) {
        if (p4_plan_same_field(&facts->items[i].field, field))
            return &facts->items[i];
    }
    return NULL;
}

/* Means nothing for an operand of over 64 bits. */
static uint64_t possible_bits(const struct facts *facts, const struct p4_operand *operand)
{
    const struct fact *fact = find_fact(facts, operand);

    if (operand->kind == P4_NUMBER)
        return (uint64_t)operand->number;
    return fact ? fact->possible_bits : (uint64_t)p4_plan_mask(operand->bytes);
}

static void add_fact(struct facts *facts, struct fact fact)
{
    const struct fact *old = find_fact(facts, &fact.field);

    if (old || facts->count == MOST_FACTS) {
        size_t at = old ? old - facts->items : 0;

        memmove(&facts->items[at], &facts->items[at + 1], (--facts->count - at) * sizeof(fact));
    }
    facts->items[facts->count++] = fact;
}

static void add_number(struct facts *facts, struct p4_operand field, p4_number number)
{
    if (field.bytes <= 8)
        add_fact(facts, (struct fact){field, p4_plan_number(number), (uint64_t)number});
}

/* What an instruction overwrites: a field, a whole header, or all that a table's actions can. */
struct change {
    struct p4_operand field;
    uint64_t headers;
    const uint64_t *variables;
};

static bool is_changed(const struct change *change, const struct p4_operand *operand)
{
    if (operand->kind == P4_HEADER_FIELD && change->headers >> operand->header & 1)
        return true;
    if (operand->kind == P4_METADATA && change->variables &&
        set_has(change->variables, operand->field))
        return true;
    return operand->kind != P4_ABSENT && p4_plan_same_field(operand, &change->field);
}

static void forget(struct facts *facts, struct change change)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < facts->count; i++) {
        struct fact fact = facts->items[i];

        if (is_changed(&change, &fact.value))
            fact.value = (struct p4_operand){0};
        if (!is_changed(&change, &fact.field))
            facts->items[kept++] = fact;
    }
    facts->count = kept;
}

static void keep_common(struct facts *facts, const struct facts *other)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < facts->count; i++) {
        struct fact fact = facts->items[i];
        const struct fact *match = find_fact(other, &fact.field);

        if (!match)
            continue;
        if (!p4_plan_same_field(&fact.value, &match->value) ||
            fact.value.number != match->value.number)
            fact.value = (struct p4_operand){0};
        fact.possible_bits |= match->possible_bits;
        facts->items[kept++] = fact;
    }
    facts->count = kept;
}

static bool substitute(const struct facts *facts, struct p4_operand *operand)
{
    const struct fact *fact = find_fact(facts, operand);

    if (!fact || fact->value.kind == P4_ABSENT)
        return false;
    *operand = fact->value;
    return true;
}

static void substitute_all(struct walk *walk, const struct facts *facts,
                           struct p4_instruction *step)
{
    struct optimiser *optimiser = walk->optimiser;

    if (step->opcode == P4_CKADD || step->opcode == P4_CKSUB) /* which add bytes, not values */
        return;
    for (uint32_t i = 0; i < P4_MAX_OPERANDS; i++) {
        if (i != p4_plan_destination(step))
            optimiser->changed |= substitute(facts, &step->operands[i]);
    }
    if (!p4_plan_gathers(step->opcode))
        return;

    struct p4_plan_list *list = &optimiser->plan->lists[step->target];

    for (uint32_t i = 0; list->users == 1 && i < list->count; i++)
        optimiser->changed |= substitute(facts, &list->items[i].from);
}

/* For an operation on a field of at most 64 bits. */
static void fold(const struct facts *facts, struct p4_instruction *step)
{
    struct p4_operand *source = &step->operands[1];
    struct p4_operand known = step->operands[0];
    uint64_t bits = possible_bits(facts, &known);

    substitute(facts, &known);
    if (step->opcode == P4_MOV) {
        if (p4_plan_same_field(source, &step->operands[0]) ||
            (p4_plan_same_field(source, &known) && source->number == known.number))
            *step = (struct p4_instruction){.opcode = P4_PREFETCH, .line = step->line};
    } else if (source->kind == P4_NUMBER && (known.kind == P4_NUMBER || !bits)) {
        source->number = p4_plan_compute(step->opcode, known.number, source->number);
        step->opcode = P4_MOV;
    } else if (source->kind == P4_NUMBER && step->opcode == P4_AND && !(bits & ~source->number)) {
        *step = (struct p4_instruction){.opcode = P4_PREFETCH, .line = step->line};
    } else if (!bits && (step->opcode == P4_OR || step->opcode == P4_ADD)) {
        step->opcode = P4_MOV;
    }
}

static struct fact fact_after(const struct facts *facts, const struct p4_instruction *step)
{
    const struct p4_operand *field = &step->operands[p4_plan_destination(step)];
    const struct p4_operand *source = &step->operands[1];
    uint64_t mask = (uint64_t)p4_plan_mask(field->bytes);
    uint64_t ours = possible_bits(facts, field);
    uint64_t theirs = possible_bits(facts, source);
    struct fact fact = {.field = *field, .possible_bits = mask};

    if (field->bytes > 8 || source->bytes > 8) {
        if (step->opcode == P4_MOV && field->kind == P4_METADATA && field->bytes == source->bytes &&
            !p4_plan_same_field(field, source))
            fact.value = *source;
    } else if (step->opcode == P4_MOV) {
        fact.possible_bits &= theirs;
        if (!(theirs & ~mask) && (field->kind == P4_METADATA || source->kind == P4_NUMBER))
            fact.value = *source;
    } else if (step->opcode == P4_AND || step->opcode == P4_OR || step->opcode == P4_XOR) {
        fact.possible_bits &= step->opcode == P4_AND ? ours & theirs : ours | theirs;
    } else if ((step->opcode == P4_SHL || step->opcode == P4_SHR) && source->kind == P4_NUMBER) {
        fact.possible_bits &= (uint64_t)p4_plan_compute(step->opcode, ours, source->number);
    }
    return fact;
}

static void learn_from(struct walk *walk, struct facts *facts, const struct p4_instruction *step)
{
    if (p4_plan_destination(step) != P4_NONE) {
        struct fact fact = fact_after(facts, step);

        forget(facts, (struct change){.field = fact.field});
        if (fact.value.kind != P4_ABSENT ||
            fact.possible_bits != (uint64_t)p4_plan_mask(fact.field.bytes))
            add_fact(facts, fact);
    } else if (step->opcode == P4_EXTRACT || step->opcode == P4_LOOKAHEAD) {
        uint32_t header = step->operands[0].header;
        struct p4_operand valid =
            p4_plan_variable(walk->optimiser->plan, p4_plan_valid_flag(header));

        forget(facts, (struct change){.field = valid, .headers = UINT64_C(1) << header});
        add_number(facts, valid, 1);
    } else if (step->opcode == P4_TABLE) {
        const struct effects *effects = &walk->optimiser->tables[step->object];

        forget(facts,
               (struct change){.headers = effects->headers_written, .variables = effects->writes});
    }
}

/* Where a packet that comes to `target` with these facts first does anything, going forward. */
static uint32_t skip_decided(const struct walk *walk, const struct facts *facts, uint32_t target)
{
    for (unsigned hops = 0; hops < MOST_FACTS; hops++) {
        struct p4_instruction step = walk->block->instructions[target];

        if (p4_plan_is_comparison(step.opcode)) {
            substitute(facts, &step.operands[0]);
            substitute(facts, &step.operands[1]);
            p4_plan_simplify(&step);
        }
        if (step.opcode == P4_PREFETCH && target + 1 < walk->block->count)
            target++;
        else if (step.opcode == P4_JMP && step.target > target)
            target = step.target;
        else
            break;
    }
    return target;
}

static void follow_jump(struct walk *walk, struct facts *facts, uint32_t at)
{
    struct p4_instruction *step = &walk->block->instructions[at];
    bool against_number = step->operands[1].kind == P4_NUMBER;
    struct facts taken = *facts;

    if (against_number && (step->opcode == P4_JMPEQ || step->opcode == P4_JMPNEQ))
        add_number(step->opcode == P4_JMPEQ ? &taken : facts, step->operands[0],
                   step->operands[1].number);
    if (step->target <= at)
        return;

    uint32_t target = skip_decided(walk, &taken, step->target);
    struct facts **arriving = &walk->arriving[target];

    walk->optimiser->changed |= target != step->target;
    step->target = target;
    if (*arriving)
        keep_common(*arriving, &taken);
    else if ((*arriving = malloc(sizeof(taken))))
        **arriving = taken;
    else
        walk->out_of_memory = true;
}

static void visit(struct walk *walk, struct facts *facts, uint32_t at)
{
    struct p4_instruction *step = &walk->block->instructions[at];
    enum p4_opcode opcode = step->opcode;

    substitute_all(walk, facts, step);
    p4_plan_simplify(step);
    if ((step->opcode == P4_MOV || p4_plan_is_arithmetic(step->opcode)) &&
        step->operands[0].bytes <= 8) {
        fold(facts, step);
        p4_plan_simplify(step);
    }
    walk->optimiser->changed |= step->opcode != opcode;
    if (p4_is_jump(step->opcode))
        follow_jump(walk, facts, at);
    else
        learn_from(walk, facts, step);
}

bool propagate_values(struct optimiser *optimiser, struct p4_block *block)
{
    struct walk walk = {optimiser, block, calloc(block->count, sizeof(struct facts *)), false};
    bool *begins_loop = calloc(block->count, sizeof(*begins_loop));
    struct facts facts = {.count = 0};
    bool reached = true;

    walk.out_of_memory = !walk.arriving || !begins_loop;
    for (uint32_t at = 0; !walk.out_of_memory && at < block->count; at++) {
        if (p4_is_jump(block->instructions[at].opcode) && block->instructions[at].target <= at)
            begins_loop[block->instructions[at].target] = true;
    }
    for (uint32_t at = 0; !walk.out_of_memory && at < block->count; at++) {
        if (begins_loop[at])
            facts.count = 0;
        else if (walk.arriving[at] && reached)
            keep_common(&facts, walk.arriving[at]);
        else if (walk.arriving[at])
            facts = *walk.arriving[at];
        reached |= begins_loop[at] || walk.arriving[at];
        if (reached)
            visit(&walk, &facts, at);
        reached &= p4_falls_through(block->instructions[at].opcode);
    }
    for (uint32_t at = 0; walk.arriving && at < block->count; at++)
        free(walk.arriving[at]);
    free(walk.arriving);
    free(begins_loop);
    return !walk.out_of_memory;
}
