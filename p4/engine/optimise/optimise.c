#include <stdlib.h>

#include "p4/engine/optimise/passes.h"

#define MOST_ROUNDS 12

static void note_block(const struct p4_plan *plan, const struct p4_block *block,
                       struct effects *effects)
{
    for (uint32_t i = 0; i < block->count; i++) {
        const struct p4_instruction *step = &block->instructions[i];
        uint32_t written = p4_plan_destination(step);

        p4_plan_visit_reads(plan, step, set_add, effects->reads);
        if (written == P4_NONE)
            continue;
        if (step->operands[written].kind == P4_METADATA)
            set_add(effects->writes, step->operands[written].field);
        else
            effects->headers_written |= UINT64_C(1) << step->operands[written].header;
    }
}

/* `sets` has two for each table. */
static void find_effects(struct optimiser *optimiser, uint64_t *sets)
{
    const struct p4_spec *spec = optimiser->plan->spec;
    size_t words = optimiser->set_words;

    memset(sets, 0, 2 * words * spec->table_count * sizeof(*sets));
    for (uint32_t i = 0; i < spec->table_count; i++) {
        struct effects *effects = &optimiser->tables[i];

        *effects = (struct effects){sets + 2 * i * words, sets + (2 * i + 1) * words, 0};
        set_add(effects->writes, CONTROL_ENDED);
        set_add(effects->writes, CONTROL_ACTION);
        set_add(effects->writes, CONTROL_ENTRY_ID);
        for (uint32_t action = 0; action < spec->tables[i].action_count; action++)
            note_block(optimiser->plan,
                       &optimiser->plan->blocks[spec->tables[i].actions[action].action], effects);
    }
}

static bool run_round(struct optimiser *optimiser, uint64_t *sets)
{
    struct p4_plan *plan = optimiser->plan;

    find_effects(optimiser, sets);
    for (uint32_t i = 0; i < plan->block_count; i++) {
        if (!propagate_values(optimiser, &plan->blocks[i]) ||
            !tidy_block(optimiser, &plan->blocks[i]))
            return false;
    }
    find_effects(optimiser, sets);
    if (!remove_dead_values(optimiser))
        return false;
    for (uint32_t i = 0; i < plan->block_count; i++) {
        if (!tidy_block(optimiser, &plan->blocks[i]))
            return false;
    }
    return true;
}

bool p4_plan_optimise(struct p4_plan *plan, struct error *error)
{
    struct optimiser optimiser = {
        .plan = plan,
        .set_words = plan->variable_count / 64 + 1,
        .tables = calloc(plan->spec->table_count + 1, sizeof(*optimiser.tables)),
        .changed = true,
    };
    uint64_t *sets = calloc(2 * optimiser.set_words * (plan->spec->table_count + 1), sizeof(*sets));
    bool ok = optimiser.tables && sets;

    for (unsigned round = 0; ok && optimiser.changed && round < MOST_ROUNDS; round++) {
        optimiser.changed = false;
        ok = run_round(&optimiser, sets);
    }
    for (uint32_t i = 0; ok && i < plan->block_count; i++)
        ok = arrange_block(&plan->blocks[i]);
    plan->is_optimised = true;
    free(optimiser.tables);
    free(sets);
    return ok || FAIL_NO_MEMORY(error);
}
