/* Gives each site what it needs at hand. */
#include <stdlib.h>

#include "p4/engine/listing.h"

static site_function *const site_functions[P4_JMPGT + 1] = {
    [P4_MIRROR] = site_mirror,
    [P4_RECIRCULATE] = site_recirculate,
    [P4_EXTRACT] = site_extract,
    [P4_LOOKAHEAD] = site_lookahead,
    [P4_EMIT] = site_emit,
    [P4_MOV] = site_move,
    [P4_ADD... P4_SHR] = site_compute,
    [P4_CKADD... P4_CKSUB] = site_checksum,
    [P4_REGRD] = site_read_register,
    [P4_REGWR] = site_write_register,
    [P4_REGADD] = site_add_to_register,
    [P4_READ_SWITCH] = site_read_switch,
    [P4_METER] = site_meter,
    [P4_SELECT] = site_select,
    [P4_LEARN] = site_learn,
    [P4_REARM] = site_rearm,
    [P4_FORGET] = site_forget,
    [P4_JMPEQ... P4_JMPGT] = site_compare,
};

void sites_add_tables(struct listing *listing)
{
    struct p4_engine *engine = listing->engine;

    for (uint32_t table = 0; table < engine->spec->table_count; table++) {
        struct site *site = &engine->sites[engine->site_count++];

        *site = (struct site){
            .engine = engine, .opcode = P4_TABLE, .object = table, .last_action = P4_NONE};
        gather_prepare(listing, site, &listing->plan->lists[table]);
    }
}

static void add_emits(struct listing *listing, struct site *site,
                      const struct p4_instruction *first, uint32_t count)
{
    site->emits = calloc(count + 1, sizeof(struct header_slot *));
    listing->out_of_memory |= !site->emits;
    for (uint32_t i = 0; site->emits && i < count; i++)
        site->emits[i] = &listing->engine->headers[first[i].operands[0].header];
}

uint32_t sites_last_of_call(const struct p4_block *block, uint32_t first, const bool *is_target)
{
    const struct p4_instruction *steps = block->instructions;
    uint32_t last = first;

    while (steps[last].opcode == P4_EMIT && last + 1 < block->count &&
           last - first < P4_MAX_HEADERS && !(is_target && is_target[last + 1]) &&
           (steps[last + 1].opcode == P4_EMIT || steps[last + 1].opcode == P4_TX))
        last++;
    return last;
}

static site_function *function_for(const struct p4_instruction *step, bool in_apply)
{
    if (p4_ends_packet(step->opcode))
        return in_apply ? site_go_on : site_end_pass;
    if (step->opcode == P4_EXTRACT && step->operands[1].kind != P4_ABSENT)
        return site_extract_varbit;
    if (step->opcode == P4_HASH)
        return step->object == P4_CRC32 ? site_crc32 : site_jhash;
    return site_functions[step->opcode];
}

uint32_t sites_add(struct listing *listing, const struct p4_block *block, uint32_t first,
                   uint32_t last)
{
    struct p4_engine *engine = listing->engine;
    const struct p4_spec *spec = engine->spec;
    const struct p4_instruction *step = &block->instructions[last];
    const struct p4_operand *operands = step->operands;
    struct site *site = &engine->sites[engine->site_count];

    *site = (struct site){.run = function_for(step, block == p4_plan_apply(listing->plan)),
                          .engine = engine,
                          .opcode = step->opcode,
                          .object = step->object};
    for (unsigned i = 0; i < P4_MAX_OPERANDS; i++) {
        site->operands[i] = p4_layout_place(listing, &operands[i]);
        if (operands[i].kind == P4_HEADER)
            site->header = &engine->headers[operands[i].header];
    }
    if (p4_plan_gathers(step->opcode))
        gather_prepare(listing, site, &listing->plan->lists[step->target]);
    switch (step->opcode) {
    case P4_TX:
    case P4_EMIT:
        add_emits(listing, site, &block->instructions[first],
                  last - first + (step->opcode == P4_EMIT));
        break;
    case P4_REGRD ... P4_REGADD:
        site->cells = engine->objects.cells(engine->objects.context, step->object);
        site->size = spec->registers[step->object].size;
        break;
    case P4_METER:
        site->size = spec->meters[step->object].size;
        break;
    default:
        break;
    }
    return engine->site_count++;
}
