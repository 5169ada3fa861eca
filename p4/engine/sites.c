/* Gives each site what it needs at hand. */
#include <stdlib.h>

#include "p4/engine/listing.h"

static bool make_room_to_gather(struct listing *listing, struct site *site, uint32_t piece_count,
                                uint32_t bytes)
{
    site->pieces = calloc(piece_count + 1, sizeof(*site->pieces));
    site->gathered = calloc(1, bytes + 2 * P4_OVERREAD_BYTES);
    listing->out_of_memory |= !site->pieces || !site->gathered;
    return !listing->out_of_memory;
}

static void add_piece(struct listing *listing, struct site *site, struct p4_operand from,
                      uint32_t bytes)
{
    site->pieces[site->piece_count++] =
        (struct piece){layout_place(listing, &from), site->gathered_bytes, bytes};
    site->gathered_bytes += bytes;
}

void sites_add_tables(struct listing *listing)
{
    struct p4_engine *engine = listing->engine;

    for (uint32_t table = 0; table < engine->spec->table_count; table++) {
        const struct p4_key *key = &engine->spec->tables[table].key;
        struct site *site = &engine->sites[engine->site_count++];

        *site = (struct site){.engine = engine, .opcode = P4_TABLE, .object = table};
        if (!make_room_to_gather(listing, site, key->field_count, key->bytes))
            return;
        for (uint32_t i = 0; i < key->field_count; i++)
            add_piece(listing, site, listing->plan->keys[table][i], key->fields[i].bytes);
    }
}

static void add_selector_key(struct listing *listing, struct site *site)
{
    const struct p4_key *key = &listing->plan->spec->selectors[site->object].key;

    if (!make_room_to_gather(listing, site, key->field_count, key->bytes))
        return;
    for (uint32_t i = 0; i < key->field_count; i++)
        add_piece(listing, site, plan_operand(listing->plan, key->fields[i].source),
                  key->fields[i].bytes);
}

static struct p4_operand field_after(const struct plan *plan, const struct p4_action *action,
                                     struct p4_operand first, uint32_t distance)
{
    first.field += distance;
    if (first.kind == P4_METADATA)
        return plan_variable(plan, first.field);

    const struct p4_field *fields = first.kind == P4_ARGUMENT
                                        ? action->arguments
                                        : p4_header_type(plan->spec, first.header)->fields;

    first.offset = fields[first.field].offset;
    first.bytes = fields[first.field].bytes;
    return first;
}

static void add_range(struct listing *listing, struct site *site, const struct p4_action *action,
                      struct p4_operand first, uint32_t count)
{
    uint32_t bytes = 0;

    for (uint32_t i = 0; i < count; i++)
        bytes += field_after(listing->plan, action, first, i).bytes;
    if (!make_room_to_gather(listing, site, count, bytes))
        return;
    for (uint32_t i = 0; i < count; i++) {
        struct p4_operand field = field_after(listing->plan, action, first, i);

        add_piece(listing, site, field, field.bytes);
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

uint32_t sites_add(struct listing *listing, site_function *run, const struct p4_action *action,
                   const struct p4_instruction *step, uint32_t emit_count)
{
    struct p4_engine *engine = listing->engine;
    const struct p4_spec *spec = engine->spec;
    const struct p4_operand *operands = step->operands;
    struct site *site = &engine->sites[engine->site_count];

    *site =
        (struct site){.run = run, .engine = engine, .opcode = step->opcode, .object = step->object};
    for (unsigned i = 0; i < P4_MAX_OPERANDS; i++) {
        site->operands[i] = layout_place(listing, &operands[i]);
        if (operands[i].kind == P4_HEADER)
            site->header = &engine->headers[operands[i].header];
    }
    switch (step->opcode) {
    case P4_TX:
    case P4_EMIT:
        add_emits(listing, site, step - emit_count, emit_count + (step->opcode == P4_EMIT));
        break;
    case P4_SELECT:
        add_selector_key(listing, site);
        break;
    case P4_HASH:
        add_range(listing, site, action, operands[1], operands[2].field - operands[1].field + 1);
        break;
    case P4_LEARN:
        add_range(listing, site, action, operands[0], spec->actions[step->object].argument_count);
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
