/* What each instruction of a plan reads and writes. */
#include "p4/engine/plan.h"

uint32_t p4_plan_destination(const struct p4_instruction *instruction)
{
    switch (instruction->opcode) {
    case P4_MOV ... P4_REGRD:
    case P4_READ_SWITCH:
    case P4_SELECT:
        return 0;
    case P4_METER:
        return 3;
    default:
        return P4_NONE;
    }
}

struct visitor {
    void (*visit)(void *context, uint32_t variable);
    void *context;
};

static void visit_operand(const struct visitor *visitor, const struct p4_operand *operand)
{
    if (operand->kind == P4_METADATA)
        visitor->visit(visitor->context, operand->field);
}

static void visit_list(const struct visitor *visitor, const struct p4_plan_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        visit_operand(visitor, &list->items[i].from);
}

static void visit_ending(const struct p4_plan *plan, const struct visitor *visitor)
{
    const struct p4_spec *spec = plan->spec;
    static const enum p4_role outputs[] = {P4_ROLE_CLASS, P4_ROLE_RESUBMIT, P4_ROLE_CLONE,
                                           P4_ROLE_CLONE_SESSION, P4_ROLE_MULTICAST_GROUP};

    visitor->visit(visitor->context, CONTROL_CLASS_CHOSEN);
    for (size_t i = 0; i < sizeof(outputs) / sizeof(outputs[0]); i++)
        visit_operand(visitor, &plan->roles[outputs[i]]);
    for (uint32_t variable = p4_plan_first_metadata(spec);
         p4_plan_carries_metadata(spec) && variable < plan->variable_count; variable++)
        visitor->visit(visitor->context, variable);
}

void p4_plan_visit_reads(const struct p4_plan *plan, const struct p4_instruction *instruction,
                         void (*visit)(void *context, uint32_t variable), void *context)
{
    const struct visitor visitor = {visit, context};
    const struct p4_operand *operands = instruction->operands;

    for (uint32_t i = 0; i < P4_MAX_OPERANDS; i++) {
        if (i != p4_plan_destination(instruction) || p4_plan_is_arithmetic(instruction->opcode))
            visit_operand(&visitor, &operands[i]);
    }
    if (p4_ends_packet(instruction->opcode))
        visit_ending(plan, &visitor);
    if (instruction->opcode == P4_EMIT)
        visit(context, p4_plan_valid_flag(operands[0].header));
    if (p4_plan_gathers(instruction->opcode))
        visit_list(&visitor, &plan->lists[instruction->target]);
}

static void mark(void *used, uint32_t variable)
{
    ((bool *)used)[variable] = true;
}

void p4_plan_find_variables(const struct p4_plan *plan, bool *used)
{
    const struct visitor visitor = {mark, used};

    for (unsigned role = 0; role < P4_ROLES; role++)
        visit_operand(&visitor, &plan->roles[role]);
    for (uint32_t table = 0; table < plan->spec->table_count; table++)
        visit_list(&visitor, &plan->lists[table]);
    for (uint32_t block = 0; block < plan->block_count; block++) {
        for (uint32_t i = 0; i < plan->blocks[block].count; i++) {
            const struct p4_instruction *instruction = &plan->blocks[block].instructions[i];

            p4_plan_visit_reads(plan, instruction, mark, used);
            if (p4_plan_destination(instruction) != P4_NONE)
                visit_operand(&visitor, &instruction->operands[p4_plan_destination(instruction)]);
        }
    }
}
