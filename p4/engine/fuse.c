/* Chooses the stretches of a block to fuse, and gives the engine their steps. */
#include <stdlib.h>

#include "p4/engine/fused.h"
#include "p4/engine/listing.h"

/* A call, and the test of where it came out, cost what this many instructions do. */
#define FEWEST_FUSED_STEPS 2

bool fuse_is_possible(const struct p4_plan *plan, const struct p4_block *block)
{
    for (uint32_t i = 0; i < block->count; i++) {
        const struct p4_operand *first = &block->instructions[i].operands[0];

        if (first->kind == P4_METADATA && first->field == CONTROL_LOOPED)
            return false;
    }
    return plan->is_optimised && block->count <= MOST_FUSED_STEPS;
}

bool fuse_reach(const struct p4_block *block, uint32_t from, bool *reached)
{
    uint32_t pending[MOST_FUSED_STEPS] = {from};
    uint32_t pending_count = 1;
    uint32_t work = 0;

    memset(reached, 0, block->count * sizeof(*reached));
    reached[from] = true;
    while (pending_count) {
        uint32_t at = pending[--pending_count];
        const struct p4_instruction *step = &block->instructions[at];
        uint32_t next[2] = {p4_falls_through(step->opcode) ? at + 1 : at,
                            p4_is_jump(step->opcode) ? step->target : at};

        if (step->opcode == P4_TABLE)
            continue;
        work += p4_falls_through(step->opcode) && step->opcode != P4_EMIT;
        for (unsigned i = 0; i < 2; i++) {
            if (!reached[next[i]])
                pending[pending_count++] = next[i];
            reached[next[i]] = true;
        }
    }
    return work >= FEWEST_FUSED_STEPS;
}

static void make_operation(struct listing *listing, const struct p4_instruction *instruction,
                           struct fused_step *step)
{
    struct p4_operand b = instruction->operands[1];

    if (b.kind == P4_HEADER) /* its first field, then */
        b.kind = P4_HEADER_FIELD;
    step->places[0] = p4_layout_place(listing, &instruction->operands[0]);
    if (b.kind == P4_NUMBER)
        step->number = (uint64_t)b.number;
    else
        step->places[1] = p4_layout_place(listing, &b);
}

static void make_step(struct listing *listing, const struct p4_block *block, uint32_t at,
                      struct fused_step *steps)
{
    const struct p4_instruction *instruction = &block->instructions[at];
    struct p4_operand scratch = p4_plan_variable(listing->plan, CONTROL_SCRATCH);
    struct fused_step *step = &steps[at];
    enum p4_opcode opcode = instruction->opcode;
    bool is_all_fused = listing->engine->fused_actions;

    step->engine = listing->engine;
    step->target = p4_is_jump(opcode) ? steps + instruction->target : step + 1;
    step->run = fused_operation(listing->plan->spec, instruction);
    if (step->run) {
        make_operation(listing, instruction, step);
        return;
    }
    step->places[0] = p4_layout_place(listing, &scratch);
    step->number = opcode == P4_TABLE ? at : FUSED_END;
    if (opcode == P4_JMP || opcode == P4_PREFETCH) {
        step->run = fused_jump;
    } else if (opcode == P4_RETURN && is_all_fused) {
        step->run = fused_return;
    } else if (opcode == P4_TABLE && is_all_fused) {
        step->run = fused_table;
        step->site = &listing->engine->sites[instruction->object];
    } else if (opcode == P4_TABLE || opcode == P4_RETURN) {
        step->run = fused_leave;
    } else {
        uint32_t last = sites_last_of_call(block, at, NULL);

        step->site = &listing->engine->sites[sites_add(listing, block, at, last)];
        if (p4_ends_packet(block->instructions[last].opcode))
            step->run = is_all_fused ? fused_end : fused_call_last;
        else
            step->run = p4_is_jump(opcode) ? fused_call_test : fused_call;
        step->target += last - at;
        fused_take_usual_case(step);
    }
}

const struct fused_step *fuse_block(struct listing *listing, const struct p4_block *block)
{
    struct fused_step *steps = listing->engine->fused + listing->engine->fused_count;

    listing->engine->fused_count += block->count;
    for (uint32_t at = 0; at < block->count; at++)
        make_step(listing, block, at, steps);
    return steps;
}
