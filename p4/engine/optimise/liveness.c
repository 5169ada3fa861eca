/* Goes backward through each block with the variables that something may yet read. */
#include <stdlib.h>

#include "p4/engine/optimise/passes.h"

static bool only_computes(enum p4_opcode opcode)
{
    return opcode == P4_MOV || p4_plan_is_arithmetic(opcode) || opcode == P4_HASH ||
           opcode == P4_READ_SWITCH;
}

/* Whether the low bits of the result come from the low bits of the field alone. */
static bool works_narrower(enum p4_opcode opcode)
{
    return opcode != P4_SHR;
}

/* Turns "mov t a; add t b; mov d t", after which t is not read, into "mov d a; add d b". */
static bool compute_in_place(struct p4_block *block, const bool *is_target, uint32_t move)
{
    struct p4_instruction *steps = block->instructions;
    const struct p4_operand to = steps[move].operands[0];
    const struct p4_operand *temporary = &steps[move].operands[1];

    if (to.bytes > temporary->bytes || temporary->bytes > 8)
        return false;
    for (uint32_t at = move; at > 0 && !is_target[at];) {
        const struct p4_instruction *step = &steps[--at];

        if (!only_computes(step->opcode) || !p4_plan_same_field(&step->operands[0], temporary))
            return false;
        if (!p4_plan_is_arithmetic(step->opcode)) {
            for (; at < move; at++) {
                steps[at].operands[0] = to;
                p4_plan_simplify(&steps[at]);
            }
            return true;
        }
        if (p4_plan_same_field(&step->operands[1], &to) ||
            p4_plan_same_field(&step->operands[1], temporary) ||
            (to.bytes < temporary->bytes && !works_narrower(step->opcode)))
            return false;
    }
    return false;
}

/* `live` is of after the instruction, and becomes of before it. */
static void step_back(struct optimiser *optimiser, struct p4_block *block, const bool *is_target,
                      uint32_t at, uint64_t *live)
{
    struct p4_instruction *step = &block->instructions[at];
    uint32_t written = p4_plan_destination(step);

    if (step->opcode == P4_MOV && step->operands[1].kind == P4_METADATA &&
        !set_has(live, step->operands[1].field) && compute_in_place(block, is_target, at)) {
        remove_instruction(optimiser, step);
        return;
    }
    if (written != P4_NONE && step->operands[written].kind == P4_METADATA) {
        uint32_t variable = step->operands[written].field;

        if (!set_has(live, variable) && only_computes(step->opcode)) {
            remove_instruction(optimiser, step);
            return;
        }
        live[variable / 64] &= ~(UINT64_C(1) << variable % 64);
    }
    p4_plan_visit_reads(optimiser->plan, step, set_add, live);
}

/* `on_return` has a set for each action: what may be read after any table that has it. */
static void pass_table(const struct optimiser *optimiser, uint32_t index, uint64_t *live,
                       uint64_t *on_return)
{
    const struct p4_table *table = &optimiser->plan->spec->tables[index];
    size_t words = optimiser->set_words;

    for (uint32_t i = 0; i < table->action_count; i++)
        set_join(on_return + table->actions[i].action * words, live, words);
    set_join(live, optimiser->tables[index].reads, words);
}

static bool sweep_block(struct optimiser *optimiser, uint32_t index, uint64_t *on_return)
{
    struct p4_block *block = &optimiser->plan->blocks[index];
    size_t words = optimiser->set_words;
    uint64_t *sets = calloc((block->count + 1) * words, sizeof(*sets)); /* before each */
    bool *is_target = find_targets(block);
    bool ok = sets && is_target;

    for (uint32_t at = block->count; ok && at--;) {
        const struct p4_instruction *step = &block->instructions[at];
        uint64_t *live = sets + at * words;

        if (p4_falls_through(step->opcode))
            set_join(live, live + words, words);
        if (step->opcode == P4_RETURN)
            set_join(live, on_return + index * words, words);
        else if (step->opcode == P4_TABLE)
            pass_table(optimiser, step->object, live, on_return);
        else if (p4_is_jump(step->opcode) && step->target > at)
            set_join(live, sets + step->target * words, words);
        else if (p4_is_jump(step->opcode))
            memset(live, 0xff, words * sizeof(*live));
        step_back(optimiser, block, is_target, at, live);
    }
    if (ok && block == p4_plan_apply(optimiser->plan)) {
        for (uint32_t variable = 0; variable < optimiser->plan->variable_count; variable++)
            optimiser->plan->is_written_first[variable] = !set_has(sets, variable);
    }
    free(sets);
    free(is_target);
    return ok;
}

bool remove_dead_values(struct optimiser *optimiser)
{
    uint32_t count = optimiser->plan->block_count;
    uint64_t *on_return = calloc(count * optimiser->set_words, sizeof(*on_return));
    bool ok = on_return;

    /* The apply block is the last, and so comes first. */
    while (ok && count--)
        ok = sweep_block(optimiser, count, on_return);
    free(on_return);
    return ok;
}
