/* What each instruction of a plan reads and writes. */
#include "p4/engine/plan.h"

uint32_t plan_destination(const struct p4_instruction *instruction)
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

static void visit_fields(const struct visitor *visitor, struct p4_operand first, uint32_t count)
{
    for (uint32_t i = 0; first.kind == P4_METADATA && i < count; i++)
        visitor->visit(visitor->context, first.field + i);
}

static void visit_ending(const struct plan *plan, const struct visitor *visitor)
{
    const struct p4_spec *spec = plan->spec;
    static const enum p4_role outputs[] = {P4_ROLE_CLASS, P4_ROLE_RESUBMIT, P4_ROLE_CLONE,
                                           P4_ROLE_CLONE_SESSION, P4_ROLE_MULTICAST_GROUP};

    visitor->visit(visitor->context, CONTROL_CLASS_CHOSEN);
    visitor->visit(visitor->context, CONTROL_LOOPED);
    for (size_t i = 0; i < sizeof(outputs) / sizeof(outputs[0]); i++)
        visit_fields(visitor, plan->roles[outputs[i]], 1);
    for (uint32_t variable = plan_first_metadata(spec);
         plan_carries_metadata(spec) && variable < plan->variable_count; variable++)
        visitor->visit(visitor->context, variable);
}

void plan_visit_reads(const struct plan *plan, const struct p4_instruction *instruction,
                      void (*visit)(void *context, uint32_t variable), void *context)
{
    const struct visitor visitor = {visit, context};
    const struct p4_operand *operands = instruction->operands;
    const struct p4_spec *spec = plan->spec;
    uint32_t object = instruction->object;

    for (uint32_t i = 0; i < P4_MAX_OPERANDS; i++) {
        if (i != plan_destination(instruction) || plan_is_arithmetic(instruction->opcode))
            visit_fields(&visitor, operands[i], 1);
    }
    switch (instruction->opcode) {
    case P4_TX ... P4_DROP_AS:
        visit_ending(plan, &visitor);
        break;
    case P4_EMIT:
        visit(context, plan_valid_flag(operands[0].header));
        break;
    case P4_HASH:
        visit_fields(&visitor, operands[1], operands[2].field - operands[1].field + 1);
        break;
    case P4_LEARN:
        visit_fields(&visitor, operands[0], spec->actions[object].argument_count);
        break;
    case P4_TABLE:
        for (uint32_t i = 0; i < spec->tables[object].key.field_count; i++)
            visit_fields(&visitor, plan->keys[object][i], 1);
        break;
    case P4_SELECT:
        for (uint32_t i = 0; i < spec->selectors[object].key.field_count; i++)
            visit_fields(&visitor, plan_operand(plan, spec->selectors[object].key.fields[i].source),
                         1);
        break;
    default:
        break;
    }
}

static void mark(void *used, uint32_t variable)
{
    ((bool *)used)[variable] = true;
}

void plan_find_variables(const struct plan *plan, bool *used)
{
    const struct visitor visitor = {mark, used};

    for (unsigned role = 0; role < P4_ROLES; role++)
        visit_fields(&visitor, plan->roles[role], 1);
    for (uint32_t table = 0; table < plan->spec->table_count; table++)
        plan_visit_reads(plan, &(struct p4_instruction){.opcode = P4_TABLE, .object = table}, mark,
                         used);
    for (uint32_t block = 0; block < plan->block_count; block++) {
        for (uint32_t i = 0; i < plan->blocks[block].count; i++) {
            const struct p4_instruction *instruction = &plan->blocks[block].instructions[i];

            plan_visit_reads(plan, instruction, mark, used);
            if (plan_destination(instruction) != P4_NONE)
                visit_fields(&visitor, instruction->operands[plan_destination(instruction)], 1);
        }
    }
}
