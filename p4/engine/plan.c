#include "p4/engine/plan.h"

#include <stdlib.h>

#define MOST_STEPS 5  /* that one instruction of the spec becomes, with the counting of its loop */
#define SPARE_STEPS 8 /* for what rx fills in, and the block's ways out */

/* Jumps name an instruction of the spec until the whole block is there. */
struct planner {
    struct p4_plan *plan;
    const struct p4_block *from;
    struct p4_block *to;
    uint32_t *starts; /* in `to`, of each instruction of `from` and then of its way out */
    uint32_t line;
};

struct p4_operand p4_plan_variable(const struct p4_plan *plan, uint32_t variable)
{
    const struct p4_spec *spec = plan->spec;
    struct p4_operand operand = {.kind = P4_METADATA, .field = variable, .bytes = 8};

    if (variable >= p4_plan_first_metadata(spec))
        operand.bytes =
            spec->structs[spec->metadata].fields[variable - p4_plan_first_metadata(spec)].bytes;
    return operand;
}

struct p4_operand p4_plan_operand(const struct p4_plan *plan, struct p4_operand operand)
{
    if (operand.kind != P4_METADATA)
        return operand;
    return p4_plan_variable(plan, p4_plan_first_metadata(plan->spec) + operand.field);
}

static struct p4_instruction *add(struct planner *planner, enum p4_opcode opcode,
                                  struct p4_operand a, struct p4_operand b)
{
    struct p4_instruction *step = &planner->to->instructions[planner->to->count++];

    *step = (struct p4_instruction){.opcode = opcode, .line = planner->line, .operands = {a, b}};
    return step;
}

static void add_drop(struct planner *planner, enum p4_verdict verdict)
{
    add(planner, P4_DROP, (struct p4_operand){0}, (struct p4_operand){0})->object = verdict;
}

static void add_test(struct planner *planner, enum p4_opcode opcode, uint32_t variable,
                     uint32_t number, uint32_t target)
{
    add(planner, opcode, p4_plan_variable(planner->plan, variable), p4_plan_number(number))
        ->target = target;
}

static void add_fill(struct planner *planner, struct p4_operand field, enum control control)
{
    if (field.kind != P4_ABSENT)
        add(planner, P4_MOV, field, p4_plan_variable(planner->plan, control));
}

static void add_reading(struct planner *planner, struct p4_operand field, enum p4_reading reading)
{
    if (field.kind != P4_ABSENT)
        add(planner, P4_READ_SWITCH, field, p4_plan_number(0))->object = reading;
}

static void add_rx(struct planner *planner, struct p4_operand port)
{
    const struct p4_operand *roles = planner->plan->roles;

    add_fill(planner, port, CONTROL_IN_PORT);
    add_fill(planner, roles[P4_ROLE_PARSER_PORT], CONTROL_IN_PORT);
    add_fill(planner, roles[P4_ROLE_PRE_PORT], CONTROL_IN_PORT);
    add_fill(planner, roles[P4_ROLE_PACKET_PATH], CONTROL_PACKET_PATH);
    add_fill(planner, roles[P4_ROLE_PARSER_PACKET_PATH], CONTROL_PACKET_PATH);
    add_reading(planner, roles[P4_ROLE_TIMESTAMP], P4_READ_TIME_NS);
    add_reading(planner, roles[P4_ROLE_INPUT_CLASS], P4_READ_PACKET_PRIORITY);
}

/* Gives false for an instruction that stays as it is. */
static bool add_reduced(struct planner *planner, const struct p4_instruction *step)
{
    enum p4_opcode opcode = step->opcode;
    uint32_t valid = p4_plan_valid_flag(step->operands[0].header);

    if (opcode == P4_RX)
        add_rx(planner, step->operands[0]);
    else if (opcode == P4_DROP)
        add_drop(planner, P4_DROPPED);
    else if (opcode == P4_RECIRCID)
        add_fill(planner, step->operands[0], CONTROL_PASS);
    else if (opcode == P4_ENTRYID)
        add_fill(planner, step->operands[0], CONTROL_ENTRY_ID);
    else if (opcode == P4_READ_SWITCH && step->object == P4_READ_PACKET_BYTES)
        add_fill(planner, step->operands[0], CONTROL_PACKET_BYTES);
    else if (opcode == P4_VALIDATE || opcode == P4_INVALIDATE)
        add(planner, P4_MOV, p4_plan_variable(planner->plan, valid),
            p4_plan_number(opcode == P4_VALIDATE));
    else if (opcode == P4_JMPV || opcode == P4_JMPNV)
        add_test(planner, opcode == P4_JMPV ? P4_JMPNEQ : P4_JMPEQ, valid, 0, step->target);
    else if (opcode == P4_JMPH || opcode == P4_JMPNH)
        add_test(planner, opcode == P4_JMPH ? P4_JMPNEQ : P4_JMPEQ, CONTROL_ENTRY_ID, 0,
                 step->target);
    else if (opcode == P4_JMPA || opcode == P4_JMPNA)
        add_test(planner, opcode == P4_JMPA ? P4_JMPEQ : P4_JMPNEQ, CONTROL_ACTION, step->object,
                 step->target);
    else
        return false;
    return true;
}

static void add_instruction(struct planner *planner, struct p4_instruction step)
{
    const struct p4_plan *plan = planner->plan;
    const struct p4_operand *class = &plan->roles[P4_ROLE_CLASS];

    if (step.opcode == P4_SELECT) {
        step.operands[0] = plan->spec->selectors[step.object].member;
        step.operands[1] = plan->spec->selectors[step.object].group;
    }
    for (unsigned i = 0; i < P4_MAX_OPERANDS; i++)
        step.operands[i] = p4_plan_operand(plan, step.operands[i]);
    /* p4c gives a colour-blind meter PSA's own number for green, and renumbers all else. */
    if (step.opcode == P4_METER && plan->spec->architecture == P4_PSA &&
        step.operands[2].number == 1)
        step.operands[2].number = P4_GREEN;
    if (step.opcode == P4_DROP_AS)
        step.operands[0] = step.operands[1] = (struct p4_operand){0};
    if (!add_reduced(planner, &step))
        planner->to->instructions[planner->to->count++] = step;

    uint32_t written = p4_plan_destination(&step);

    if (plan->spec->includes_sluice && class->kind != P4_ABSENT && written != P4_NONE &&
        step.operands[written].kind == P4_METADATA && step.operands[written].field == class->field)
        add(planner, P4_MOV, p4_plan_variable(plan, CONTROL_CLASS_CHOSEN), p4_plan_number(1));

    /* Once an action has ended the pass, what follows must leave the next its metadata. */
    if (step.opcode == P4_TABLE && p4_plan_carries_metadata(plan->spec))
        add_test(planner, P4_JMPNEQ, CONTROL_ENDED, 0, planner->from->count);
}

static uint32_t longest_action(const struct p4_spec *spec, const struct p4_table *table)
{
    uint32_t longest = 0;

    for (uint32_t i = 0; i < table->action_count; i++) {
        uint32_t count = spec->actions[table->actions[i].action].block.count;

        longest = count > longest ? count : longest;
    }
    return longest;
}

/* `totals` has room for every instruction and one more. It gets how many can run before each. */
static void add_up_lengths(const struct planner *planner, uint32_t *totals)
{
    const struct p4_spec *spec = planner->plan->spec;

    for (uint32_t i = 0; i < planner->from->count; i++) {
        const struct p4_instruction *step = &planner->from->instructions[i];

        totals[i + 1] =
            totals[i] + 1 +
            (step->opcode == P4_TABLE ? longest_action(spec, &spec->tables[step->object]) : 0);
    }
}

/* Each jump backward goes by way of a count, after the block's way out. */
static void resolve_jumps(struct planner *planner, const uint32_t *totals)
{
    uint32_t way_out = planner->starts[planner->from->count];

    for (uint32_t i = 0; i < planner->from->count; i++) {
        for (uint32_t at = planner->starts[i]; at < planner->starts[i + 1]; at++) {
            struct p4_instruction *step = &planner->to->instructions[at];
            uint32_t target = step->target;

            if (!p4_is_jump(step->opcode))
                continue;
            step->target = target > i ? planner->starts[target] : planner->to->count;
            if (target > i)
                continue;
            planner->line = step->line;
            add(planner, P4_ADD, p4_plan_variable(planner->plan, CONTROL_LOOPED),
                p4_plan_number(totals[i + 1] - totals[target]));
            add_test(planner, P4_JMPLT, CONTROL_LOOPED, P4_MAX_LOOP_INSTRUCTIONS + 1,
                     planner->starts[target]);
            add(planner, P4_JMP, (struct p4_operand){0}, (struct p4_operand){0})->target = way_out;
        }
    }
}

static bool p4_plan_block(struct p4_plan *plan, const struct p4_block *from, struct p4_block *to)
{
    struct planner planner = {.plan = plan, .from = from, .to = to};
    uint32_t *totals = calloc(from->count + 1, sizeof(*totals));

    planner.starts = calloc(from->count + 1, sizeof(*planner.starts));
    to->instructions = calloc(from->count * MOST_STEPS + SPARE_STEPS, sizeof(*to->instructions));

    bool ok = totals && planner.starts && to->instructions;

    if (ok) {
        for (uint32_t i = 0; i < from->count; i++) {
            planner.starts[i] = to->count;
            planner.line = from->instructions[i].line;
            add_instruction(&planner, from->instructions[i]);
        }
        planner.starts[from->count] = to->count;
        add_drop(&planner, P4_TOO_MANY_LOOPS); /* unless the pass has ended already */
        add_up_lengths(&planner, totals);
        resolve_jumps(&planner, totals);
        for (uint32_t i = 0; i < to->count; i++)
            p4_plan_simplify(&to->instructions[i]);
    }
    free(totals);
    free(planner.starts);
    return ok;
}

bool p4_plan_make(struct p4_plan *plan, const struct p4_spec *spec, struct error *error)
{
    *plan = (struct p4_plan){
        .spec = spec,
        .blocks = calloc(spec->action_count + 1, sizeof(*plan->blocks)),
        .block_count = spec->action_count + 1,
        .variable_count = p4_plan_first_metadata(spec) + spec->structs[spec->metadata].field_count,
    };
    plan->is_written_first = calloc(plan->variable_count, sizeof(*plan->is_written_first));
    if (!plan->blocks || !plan->is_written_first)
        return FAIL_NO_MEMORY(error);
    for (unsigned role = 0; role < P4_ROLES; role++)
        plan->roles[role] = p4_plan_operand(plan, spec->roles[role]);
    if (!p4_plan_add_keys(plan, error))
        return false;
    for (uint32_t i = 0; i < plan->block_count; i++) {
        const struct p4_action *action = i < spec->action_count ? &spec->actions[i] : NULL;
        struct p4_block *block = &plan->blocks[i];

        if (!p4_plan_block(plan, action ? &action->block : &spec->apply, block))
            return FAIL_NO_MEMORY(error);
        for (uint32_t at = 0; at < block->count; at++) {
            if (!p4_plan_attach_list(plan, action, &block->instructions[at], error))
                return false;
        }
    }
    return true;
}

void p4_plan_free(struct p4_plan *plan)
{
    for (uint32_t i = 0; plan->blocks && i < plan->block_count; i++)
        free(plan->blocks[i].instructions);
    for (uint32_t i = 0; i < plan->list_count; i++)
        free(plan->lists[i].items);
    free(plan->blocks);
    free(plan->lists);
    free(plan->is_written_first);
}
