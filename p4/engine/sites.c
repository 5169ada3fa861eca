/* Gives each site what it needs at hand. */
#include <stdlib.h>

#include "p4/engine/listing.h"

static void add_pieces(struct listing *listing, struct site *site, const struct p4_plan_list *list)
{
    site->pieces = calloc(list->count + 1, sizeof(*site->pieces));
    for (uint32_t i = 0; site->pieces && i < list->count; i++) {
        const struct p4_plan_item *item = &list->items[i];

        site->pieces[site->piece_count++] =
            (struct piece){p4_layout_place(listing, &item->from), site->gathered_bytes, item->bytes,
                           item->bytes < 8 ? 64 - 8 * item->bytes : 0, item->network_order};
        site->gathered_bytes += item->bytes;
    }
    site->gathered = calloc(1, site->gathered_bytes + 2 * P4_OVERREAD_BYTES);
    listing->out_of_memory |= !site->pieces || !site->gathered;
}

void sites_add_tables(struct listing *listing)
{
    struct p4_engine *engine = listing->engine;

    for (uint32_t table = 0; table < engine->spec->table_count; table++) {
        struct site *site = &engine->sites[engine->site_count++];

        *site = (struct site){.engine = engine, .opcode = P4_TABLE, .object = table};
        add_pieces(listing, site, &listing->plan->lists[table]);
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

uint32_t sites_add(struct listing *listing, site_function *run, const struct p4_instruction *step,
                   uint32_t emit_count)
{
    struct p4_engine *engine = listing->engine;
    const struct p4_spec *spec = engine->spec;
    const struct p4_operand *operands = step->operands;
    struct site *site = &engine->sites[engine->site_count];

    *site =
        (struct site){.run = run, .engine = engine, .opcode = step->opcode, .object = step->object};
    for (unsigned i = 0; i < P4_MAX_OPERANDS; i++) {
        site->operands[i] = p4_layout_place(listing, &operands[i]);
        if (operands[i].kind == P4_HEADER)
            site->header = &engine->headers[operands[i].header];
    }
    if (p4_plan_gathers(step->opcode))
        add_pieces(listing, site, &listing->plan->lists[step->target]);
    switch (step->opcode) {
    case P4_TX:
    case P4_EMIT:
        add_emits(listing, site, step - emit_count, emit_count + (step->opcode == P4_EMIT));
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
