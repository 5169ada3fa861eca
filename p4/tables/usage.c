#include "p4/tables/usage.h"

/* The only table that offers the action, or P4_NONE. `is_offered` says whether any does. */
static uint32_t table_of_action(const struct p4_spec *spec, uint32_t action, bool *is_offered)
{
    uint32_t found = P4_NONE;

    *is_offered = false;
    for (uint32_t table = 0; table < spec->table_count; table++)
        for (uint32_t i = 0; i < spec->tables[table].action_count; i++) {
            if (spec->tables[table].actions[i].action != action || found == table)
                continue;
            if (*is_offered)
                return P4_NONE;
            *is_offered = true;
            found = table;
        }
    return found;
}

static void note_index(struct p4_usage *usage, uint32_t table)
{
    if (table == P4_NONE || (usage->owner != P4_NONE && usage->owner != table))
        usage->has_no_owner = true;
    usage->owner = usage->has_no_owner ? P4_NONE : table;
}

/* Follows the text, not the jumps: `entryid` comes just before the uses of what it gives. */
static void scan_block(const struct p4_block *block, uint32_t table, struct p4_usage *registers,
                       struct p4_usage *meters)
{
    uint32_t id_field = P4_NONE, id_table = P4_NONE;

    for (uint32_t i = 0; i < block->count; i++) {
        const struct p4_instruction *instruction = &block->instructions[i];
        const struct p4_operand *first = &instruction->operands[0];
        const struct p4_operand *second = &instruction->operands[1];
        const struct p4_operand *index = instruction->opcode == P4_REGRD ? second : first;
        bool is_id = index->kind == P4_METADATA && index->field == id_field;
        struct p4_usage *usage = NULL;

        switch (instruction->opcode) {
        case P4_TABLE:
            table = instruction->object;
            break;
        case P4_ENTRYID:
            id_field = first->field;
            id_table = table;
            break;
        case P4_MOV ... P4_SHR:
            id_field = is_id ? P4_NONE : id_field;
            break;
        case P4_REGADD:
            usage = &registers[instruction->object];
            usage->is_added_to = true;
            usage->adds_only_ones &= second->kind == P4_NUMBER && second->number == 1;
            break;
        case P4_REGRD:
        case P4_REGWR:
            usage = &registers[instruction->object];
            usage->is_read_or_written = true;
            break;
        case P4_METER:
            usage = &meters[instruction->object];
            break;
        default:
            break;
        }
        if (usage)
            note_index(usage, is_id ? id_table : P4_NONE);
    }
}

void p4_usage_find(const struct p4_spec *spec, struct p4_usage *registers, struct p4_usage *meters)
{
    const struct p4_usage unused = {.adds_only_ones = true, .owner = P4_NONE};

    for (uint32_t i = 0; i < spec->register_count; i++)
        registers[i] = unused;
    for (uint32_t i = 0; i < spec->meter_count; i++)
        meters[i] = unused;
    for (uint32_t action = 0; action < spec->action_count; action++) {
        bool is_offered;
        uint32_t table = table_of_action(spec, action, &is_offered);

        if (is_offered)
            scan_block(&spec->actions[action].block, table, registers, meters);
    }
    scan_block(&spec->apply, P4_NONE, registers, meters);
}
