/* Where an engine keeps headers, variables and numbers. */
#include <stdio.h>
#include <stdlib.h>

#include "p4/engine/listing.h"

static uint32_t round_up(uint32_t bytes)
{
    return (bytes + SLOT_BYTES - 1) / SLOT_BYTES * SLOT_BYTES;
}

static void assign_slot(struct listing *listing, uint32_t variable)
{
    struct p4_engine *engine = listing->engine;
    uint32_t bytes = round_up(p4_plan_variable(listing->plan, variable).bytes);

    /* A wide one may run past the last offset that SWX can name. */
    if (!engine->bank_count || engine->banks[engine->bank_count - 1].bytes >= BANK_BYTES)
        engine->bank_count++;
    listing->slots[variable] =
        (struct slot){engine->bank_count, engine->banks[engine->bank_count - 1].bytes};
    listing->order[listing->used_count++] = variable;
    engine->banks[engine->bank_count - 1].bytes += bytes;
}

static bool assign_slots(struct listing *listing)
{
    const struct p4_plan *plan = listing->plan;
    struct p4_engine *engine = listing->engine;
    bool *used = calloc(plan->variable_count, sizeof(*used));

    if (!used)
        return false;
    p4_plan_find_variables(plan, used);
    for (uint32_t variable = 0; variable < plan->variable_count; variable++) {
        if (variable < p4_plan_first_metadata(plan->spec) ||
            (used[variable] && !plan->is_written_first[variable]))
            assign_slot(listing, variable);
    }
    for (struct bank *bank = engine->banks; bank->bytes; bank++)
        bank->cleared_bytes = bank->bytes;
    for (uint32_t variable = 0; variable < plan->variable_count; variable++) {
        if (used[variable] && !listing->slots[variable].bank_plus_one)
            assign_slot(listing, variable);
    }
    free(used);
    return true;
}

/* SWX finds each header right after the one before. */
static bool place_headers(struct listing *listing)
{
    struct p4_engine *engine = listing->engine;
    const struct p4_spec *spec = engine->spec;

    for (uint32_t i = 0; i < spec->header_count; i++)
        engine->header_bytes += p4_header_type(spec, i)->bytes;
    engine->bases[BASE_HEADERS] = calloc(1, engine->header_bytes + EMIT_BLOCK_BYTES);
    engine->headers = calloc(spec->header_count + 1, sizeof(*engine->headers));
    if (!engine->bases[BASE_HEADERS] || !engine->headers)
        return false;

    uint8_t *data = engine->bases[BASE_HEADERS];

    for (uint32_t i = 0; i < spec->header_count; i++) {
        const struct p4_struct *type = p4_header_type(spec, i);
        struct p4_operand valid = p4_plan_variable(listing->plan, p4_plan_valid_flag(i));

        engine->headers[i] = (struct header_slot){
            .data = data,
            .bytes = type->bytes - type->varbit_bytes,
            .fixed_bytes = type->bytes - type->varbit_bytes,
            .varbit_bytes = type->varbit_bytes,
            .valid_place = p4_layout_place(listing, &valid),
        };
        data += type->bytes;
    }
    return true;
}

bool p4_layout_make(struct listing *listing)
{
    _Static_assert((CONTROLS + P4_MAX_HEADERS + P4_MAX_FIELDS) * SLOT_BYTES +
                           P4_MAX_METADATA_BYTES <
                       MAX_BANKS * BANK_BYTES,
                   "every variable has a slot");
    listing->slots = calloc(listing->plan->variable_count, sizeof(*listing->slots));
    listing->order = calloc(listing->plan->variable_count, sizeof(*listing->order));
    return listing->slots && listing->order && assign_slots(listing) && place_headers(listing);
}

static struct place place_number(struct listing *listing, p4_number number)
{
    uint8_t **numbers = &listing->engine->bases[BASE_NUMBERS];
    uint8_t *grown = realloc(*numbers, listing->number_bytes + sizeof(number));
    uint64_t halves[2] = {htobe64((uint64_t)(number >> 64)), htobe64((uint64_t)number)};
    uint8_t bytes = halves[0] ? sizeof(number) : sizeof(uint64_t);

    if (!grown) {
        listing->out_of_memory = true;
        return (struct place){0};
    }
    *numbers = grown;
    memcpy(grown + listing->number_bytes, halves, sizeof(halves));
    listing->number_bytes += sizeof(number);
    return (struct place){numbers, listing->number_bytes - bytes, bytes, 0, true, false};
}

struct place p4_layout_place(struct listing *listing, const struct p4_operand *operand)
{
    struct p4_engine *engine = listing->engine;
    struct place place = {
        .offset = operand->offset,
        .bytes = operand->bytes,
        .spare_bits = operand->bytes < 8 ? 64 - 8 * operand->bytes : 0,
        .network_order = operand->kind == P4_HEADER_FIELD || operand->bytes > 8,
    };

    switch (operand->kind) {
    case P4_NUMBER:
        return place_number(listing, operand->number);
    case P4_METADATA:
        place.base = &engine->banks[listing->slots[operand->field].bank_plus_one - 1].data;
        place.offset = listing->slots[operand->field].offset;
        place.is_word = operand->bytes <= SLOT_BYTES;
        return place;
    case P4_HEADER_FIELD:
        place.base = &engine->bases[BASE_HEADERS];
        place.offset += engine->headers[operand->header].data - *place.base;
        return place;
    case P4_ARGUMENT:
        place.base = &engine->bases[BASE_ARGUMENTS];
        return place;
    default:
        return (struct place){0};
    }
}

void p4_layout_name(const struct listing *listing, const struct p4_operand *operand,
                    char name[SWX_NAME_BYTES])
{
    if (operand->kind == P4_METADATA)
        snprintf(name, SWX_NAME_BYTES, "e.b%u.v%u",
                 listing->slots[operand->field].bank_plus_one - 1U, operand->field);
    else if (operand->kind == P4_HEADER_FIELD)
        snprintf(name, SWX_NAME_BYTES, "h.h%u.f%u", operand->header, operand->field);
    else if (operand->kind == P4_HEADER)
        snprintf(name, SWX_NAME_BYTES, "h.h%u", operand->header);
    else if (operand->kind == P4_ARGUMENT)
        snprintf(name, SWX_NAME_BYTES, "t.f%u", operand->field);
    else
        snprintf(name, SWX_NAME_BYTES, "%#llx", (unsigned long long)operand->number);
}
