/* What can be told from one instruction alone. */
#include "p4/engine/plan.h"

static void become(struct p4_instruction *instruction, enum p4_opcode opcode)
{
    *instruction = (struct p4_instruction){
        .opcode = opcode, .line = instruction->line, .target = instruction->target};
}

static void simplify_comparison(struct p4_instruction *instruction)
{
    struct p4_operand *a = &instruction->operands[0];
    struct p4_operand *b = &instruction->operands[1];

    if (a->kind == P4_NUMBER && b->kind != P4_NUMBER) {
        struct p4_operand number = *a;

        *a = *b;
        *b = number;
        if (instruction->opcode == P4_JMPLT || instruction->opcode == P4_JMPGT)
            instruction->opcode = instruction->opcode == P4_JMPLT ? P4_JMPGT : P4_JMPLT;
    }
    /* A field's `number` is 0, which compares with one too large for it as any value does. */
    if (b->kind == P4_NUMBER && (a->kind == P4_NUMBER || b->number > p4_plan_mask(a->bytes)))
        become(instruction,
               p4_plan_compute(instruction->opcode, a->number, b->number) ? P4_JMP : P4_PREFETCH);
}

static void simplify_assignment(struct p4_instruction *instruction)
{
    enum p4_opcode opcode = instruction->opcode;
    uint32_t bytes = instruction->operands[0].bytes;
    p4_number *number = &instruction->operands[1].number;

    if (opcode != P4_SHL && opcode != P4_SHR) {
        *number &= p4_plan_mask(bytes);
    } else if (*number >= bytes * 8) {
        opcode = P4_MOV;
        *number = 0;
    }
    instruction->opcode = opcode == P4_AND && !*number ? P4_MOV : opcode;
    if (opcode != P4_MOV && *number == (opcode == P4_AND ? p4_plan_mask(bytes) : 0))
        become(instruction, P4_PREFETCH);
}

void p4_plan_simplify(struct p4_instruction *instruction)
{
    if (p4_plan_is_comparison(instruction->opcode))
        simplify_comparison(instruction);
    else if ((instruction->opcode == P4_MOV || p4_plan_is_arithmetic(instruction->opcode)) &&
             instruction->operands[1].kind == P4_NUMBER)
        simplify_assignment(instruction);
}
