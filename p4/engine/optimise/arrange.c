/* The order of a block's instructions, and the jumps between them. */
#include <stdlib.h>

#include "p4/engine/optimise/passes.h"

bool *find_targets(const struct p4_block *block)
{
    bool *is_target = calloc(block->count + 1, sizeof(*is_target));

    for (uint32_t i = 0; is_target && i < block->count; i++) {
        if (p4_is_jump(block->instructions[i].opcode))
            is_target[block->instructions[i].target] = true;
    }
    return is_target;
}

/* SWX has no "at most" or "at least", so only a number can be compared the other way round. */
static bool invert(struct p4_instruction *test)
{
    struct p4_operand *limit = &test->operands[1];

    if (test->opcode == P4_JMPEQ || test->opcode == P4_JMPNEQ) {
        test->opcode = test->opcode == P4_JMPEQ ? P4_JMPNEQ : P4_JMPEQ;
        return true;
    }
    if (limit->kind != P4_NUMBER ||
        limit->number == (test->opcode == P4_JMPLT ? 0 : p4_plan_mask(test->operands[0].bytes)))
        return false;
    limit->number = test->opcode == P4_JMPLT ? limit->number - 1 : limit->number + 1;
    test->opcode = test->opcode == P4_JMPLT ? P4_JMPGT : P4_JMPLT;
    return true;
}

static void shorten_jump(struct optimiser *optimiser, struct p4_block *block, const bool *is_target,
                         uint32_t at)
{
    struct p4_instruction *step = &block->instructions[at];

    if (step->target == at + 1) {
        remove_instruction(optimiser, step);
    } else if (step->opcode == P4_JMP && block->instructions[step->target].opcode == P4_RETURN) {
        step->opcode = P4_RETURN;
        optimiser->changed = true;
    } else if (step->opcode != P4_JMP && step->target == at + 2 && step[1].opcode == P4_JMP &&
               !is_target[at + 1] && invert(step)) {
        step->target = step[1].target;
        remove_instruction(optimiser, step + 1);
    }
}

static void renumber(struct p4_block *block, const uint32_t *numbers)
{
    for (uint32_t i = 0; i < block->count; i++) {
        if (p4_is_jump(block->instructions[i].opcode))
            block->instructions[i].target = numbers[block->instructions[i].target];
    }
}

static void close_up(struct optimiser *optimiser, struct p4_block *block, bool *reached,
                     uint32_t *numbers)
{
    uint32_t kept = 0;

    p4_block_reach(block, reached);
    for (uint32_t i = 0; i < block->count; i++) {
        numbers[i] = kept;
        if (reached[i] && block->instructions[i].opcode != P4_PREFETCH)
            block->instructions[kept++] = block->instructions[i];
    }
    optimiser->changed |= kept != block->count;
    block->count = kept;
    renumber(block, numbers);
}

bool tidy_block(struct optimiser *optimiser, struct p4_block *block)
{
    bool *flags = find_targets(block);
    uint32_t *numbers = calloc(block->count + 1, sizeof(*numbers));
    bool ok = flags && numbers;

    for (uint32_t at = 0; ok && at < block->count; at++) {
        if (p4_is_jump(block->instructions[at].opcode))
            shorten_jump(optimiser, block, flags, at);
    }
    if (ok)
        close_up(optimiser, block, flags, numbers);
    free(flags);
    free(numbers);
    return ok;
}

static bool begins_run(const struct p4_block *block, uint32_t at)
{
    return !at || !p4_falls_through(block->instructions[at - 1].opcode);
}

static bool is_drop(const struct p4_instruction *step)
{
    return step->opcode == P4_DROP || step->opcode == P4_DROP_AS;
}

/* A guess: a test that skips a drop, or the first case of a parser's select. */
static bool is_usually_taken(const struct p4_block *block, uint32_t at)
{
    const struct p4_instruction *test = &block->instructions[at];

    if (test->target <= at + 1 || is_drop(&block->instructions[test->target]))
        return false;
    if (is_drop(&block->instructions[test->target - 1]))
        return true;
    return test->opcode == P4_JMPEQ && p4_plan_is_comparison(test[1].opcode) &&
           p4_plan_same_field(&test->operands[0], &test[1].operands[0]);
}

/*
 * Copies from `at` to the end of its run, and on with any run that this usually jumps to and is not
 * placed. A jump that is taken must load where it leads before the next step can start.
 */
static void place_runs(const struct p4_block *from, uint32_t at, struct p4_block *to,
                       uint32_t *numbers)
{
    for (;;) {
        struct p4_instruction step = from->instructions[at];
        uint32_t next = at + 1;
        bool may_follow = p4_is_jump(step.opcode) && step.target != at &&
                          numbers[step.target] == P4_NONE && begins_run(from, step.target);

        numbers[at] = to->count;
        if (may_follow && step.opcode == P4_JMP) {
            at = step.target;
            continue;
        }
        if (may_follow && is_usually_taken(from, at) && invert(&step)) {
            next = step.target;
            step.target = at + 1;
        }
        to->instructions[to->count++] = step;
        at = next;
        if (!p4_falls_through(step.opcode))
            return;
    }
}

bool arrange_block(struct p4_block *block)
{
    struct p4_block arranged = {.instructions = calloc(block->count, sizeof(*block->instructions))};
    uint32_t *numbers = malloc(block->count * sizeof(*numbers));
    bool ok = arranged.instructions && numbers;

    if (ok) {
        struct p4_block old = *block;

        memset(numbers, 0xff, old.count * sizeof(*numbers));
        for (uint32_t at = 0; at < old.count; at++) {
            if (numbers[at] == P4_NONE)
                place_runs(&old, at, &arranged, numbers);
        }
        renumber(&arranged, numbers);
        *block = arranged;
        arranged = old;
    }
    free(arranged.instructions);
    free(numbers);
    return ok;
}
