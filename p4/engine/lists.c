/* The fields that lookups, hashes and learning gather. */
#include <stdlib.h>

#include "p4/engine/plan.h"

#define MOST_ITEMS 65536

static struct p4_plan_list *add_list(struct p4_plan *plan, uint32_t count, uint32_t line,
                                     struct error *error)
{
    plan->item_count += count;
    if (plan->item_count > MOST_ITEMS) {
        error_format(error, STATUS_BAD_INPUT,
                     "%s:%u: keys, hashes and learned arguments have over %u fields in all",
                     plan->spec->file, line, MOST_ITEMS);
        return NULL;
    }

    struct p4_plan_list *lists = reallocarray(plan->lists, plan->list_count + 1, sizeof(*lists));
    struct p4_plan_item *items = lists ? calloc(count + 1, sizeof(*items)) : NULL;

    plan->lists = lists ? lists : plan->lists;
    if (!items) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    lists[plan->list_count] = (struct p4_plan_list){.items = items, .count = count};
    return &lists[plan->list_count++];
}

static bool add_key(struct p4_plan *plan, const struct p4_key *key, uint32_t line,
                    struct error *error)
{
    struct p4_plan_list *list = add_list(plan, key->field_count, line, error);

    for (uint32_t i = 0; list && i < key->field_count; i++)
        list->items[i] = (struct p4_plan_item){p4_plan_operand(plan, key->fields[i].source),
                                               key->fields[i].bytes, true};
    return list;
}

bool p4_plan_add_keys(struct p4_plan *plan, struct error *error)
{
    const struct p4_spec *spec = plan->spec;

    for (uint32_t i = 0; i < spec->table_count; i++) {
        if (!add_key(plan, &spec->tables[i].key, spec->tables[i].line, error))
            return false;
    }
    for (uint32_t i = 0; i < spec->selector_count; i++) {
        if (!add_key(plan, &spec->selectors[i].key, spec->selectors[i].line, error))
            return false;
    }
    return true;
}

static struct p4_operand field_after(const struct p4_plan *plan, const struct p4_action *action,
                                     struct p4_operand field, uint32_t distance)
{
    field.field += distance;
    if (field.kind == P4_METADATA)
        return p4_plan_variable(plan, field.field);

    const struct p4_field *fields = action && field.kind == P4_ARGUMENT
                                        ? action->arguments
                                        : p4_header_type(plan->spec, field.header)->fields;

    field.offset = fields[field.field].offset;
    field.bytes = fields[field.field].bytes;
    return field;
}

/* DPDK takes these bytes as they lie in its memory, and a hash must give what DPDK's would. */
static bool add_range(struct p4_plan *plan, const struct p4_action *action,
                      struct p4_instruction *instruction, struct p4_operand first, uint32_t count,
                      struct error *error)
{
    struct p4_plan_list *list = add_list(plan, count, instruction->line, error);

    for (uint32_t i = 0; list && i < count; i++) {
        struct p4_operand field = field_after(plan, action, first, i);

        list->items[i] = (struct p4_plan_item){field, field.bytes, field.kind == P4_HEADER_FIELD};
    }
    instruction->target = plan->list_count - 1;
    return list;
}

bool p4_plan_attach_list(struct p4_plan *plan, const struct p4_action *action,
                         struct p4_instruction *instruction, struct error *error)
{
    struct p4_operand *operands = instruction->operands;

    if (instruction->opcode == P4_TABLE) {
        instruction->target = instruction->object;
    } else if (instruction->opcode == P4_SELECT) {
        instruction->target = plan->spec->table_count + instruction->object;
    } else if (instruction->opcode == P4_HASH) {
        if (!add_range(plan, action, instruction, operands[1],
                       operands[2].field - operands[1].field + 1, error))
            return false;
        operands[1] = operands[2] = (struct p4_operand){0};
    } else if (instruction->opcode == P4_LEARN) {
        uint32_t count = plan->spec->actions[instruction->object].argument_count;

        if (!add_range(plan, action, instruction, operands[0], count, error))
            return false;
        operands[0] = operands[count > 0]; /* the timeout */
        operands[1] = (struct p4_operand){0};
    } else {
        return true;
    }
    plan->lists[instruction->target].users++;
    return true;
}
