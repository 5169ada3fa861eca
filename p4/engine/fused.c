/* The steps that read headers, look up tables, call sites and leave. */
#include "p4/engine/fused.h"

int fused_jump(const struct fused_step *step, const uint8_t *arguments)
{
    return go_to(step->target, arguments);
}

/* Not inlined, so that a step which rarely needs it saves no registers. */
__attribute__((noinline)) int fused_call(const struct fused_step *step, const uint8_t *arguments)
{
    step->site->run(step->site, NULL);
    return go_to(step->target, arguments);
}

/* Of a header of `part_bytes` to twice that. `number` is how far the parser moves. */
HOT_INLINE int read_header(const struct fused_step *step, const uint8_t *arguments,
                           size_t part_bytes)
{
    struct p4_engine *engine = step->engine;
    const struct header_slot *header = step->site->header;
    size_t at = engine->parsed_bytes, bytes = header->fixed_bytes;
    const uint8_t *from = engine->frame + at;
    uint8_t *to = header->data;

    if (RARELY(at + bytes > engine->frame_stored_bytes))
        return fused_call(step, arguments);
    engine->parsed_bytes = (uint32_t)(at + step->number);
    *header->valid = 1;
    memcpy(to, from, part_bytes);
    memcpy(to + bytes - part_bytes, from + bytes - part_bytes, part_bytes);
    return go_to(step + 1, arguments);
}

#define DEFINE_READ(bytes)                                                                  \
    static int read_header_##bytes(const struct fused_step *step, const uint8_t *arguments) \
    {                                                                                       \
        return read_header(step, arguments, bytes);                                         \
    }
DEFINE_READ(1)
DEFINE_READ(2)
DEFINE_READ(4)
DEFINE_READ(8)
DEFINE_READ(16)
DEFINE_READ(32)

/* Into a variable, by the index that is in another. */
static int read_register(const struct fused_step *step, const uint8_t *arguments)
{
    const struct site *site = step->site;
    uint64_t index = load_raw64(step->b);

    if (RARELY(index >= site->size || pass_has_ended(step->engine)))
        return fused_call(step, arguments);

    uint64_t value = __atomic_load_n(&site->cells[index], __ATOMIC_RELAXED) & step->a_mask;

    memcpy(step->a, &value, sizeof(value));
    return go_to(step + 1, arguments);
}

void fused_take_usual_case(struct fused_step *step)
{
    static fused_function *const reads[] = {read_header_1, read_header_2,  read_header_4,
                                            read_header_8, read_header_16, read_header_32};
    const struct site *site = step->site;

    if (site->run == site_extract || site->run == site_lookahead) {
        uint32_t bytes = site->header->fixed_bytes;

        if (site->header->varbit_bytes || !bytes || bytes >= 64)
            return;
        step->run = reads[31 - __builtin_clz(bytes)];
        step->number = site->opcode == P4_EXTRACT ? bytes : 0;
    } else if (site->opcode == P4_REGRD && site->operands[0].is_word && site->operands[1].is_word) {
        step->run = read_register;
        memcpy(step->places, site->operands, sizeof(step->places));
    }
}

/*
 * The action is called, not jumped to, so no build's stack holds more than two blocks' steps. Its
 * steps are found by a test that the processor can guess, so they need not wait for the lookup.
 */
int fused_table(const struct fused_step *step, const uint8_t *arguments __attribute__((unused)))
{
    struct p4_engine *engine = step->engine;
    struct site *site = step->site;

    if (!pass_has_ended(engine)) {
        gather(site);

        struct p4_match match = look_up_table(engine, site);

        if (RARELY(match.action != site->last_action)) {
            site->last_action = match.action;
            site->first_step = engine->fused_actions[match.action];
        }
        go_to(site->first_step, match.arguments);
    }
    return go_to(step + 1, NULL);
}

int fused_return(const struct fused_step *step __attribute__((unused)),
                 const uint8_t *arguments __attribute__((unused)))
{
    return 1;
}

int fused_end(const struct fused_step *step, const uint8_t *arguments __attribute__((unused)))
{
    return step->site->run(step->site, NULL);
}

int fused_call_test(const struct fused_step *step, const uint8_t *arguments)
{
    step->site->run(step->site, NULL);
    return go_to(load_raw64(step->a) ? step->target : step + 1, arguments);
}

int fused_leave(const struct fused_step *step, const uint8_t *arguments __attribute__((unused)))
{
    memcpy(step->a, &step->number, sizeof(step->number));
    return 1;
}

int fused_call_last(const struct fused_step *step, const uint8_t *arguments)
{
    step->site->run(step->site, NULL);
    return fused_leave(step, arguments);
}

void fused_resolve(struct p4_engine *engine)
{
    for (uint32_t i = 0; i < engine->fused_count; i++) {
        struct fused_step *step = &engine->fused[i];

        step->a_spare_bits = step->places[0].spare_bits;
        step->b_spare_bits = step->places[1].spare_bits;
        step->a_mask = UINT64_MAX >> step->a_spare_bits;
        step->b_mask = (uint64_t)p4_plan_mask(step->places[1].bytes);
        if (step->places[0].base)
            step->a = place_data(&step->places[0]);
        if (step->places[1].base == &engine->bases[BASE_ARGUMENTS])
            step->number = step->places[1].offset;
        else if (step->places[1].base)
            step->b = place_data(&step->places[1]);
    }
}

int site_fused(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;

    return go_to(site->first_step, site->engine->bases[BASE_ARGUMENTS]);
}

int site_fused_burst(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    const uint64_t *running = &site->engine->controls[CONTROL_RUNNING];

    while (*running)
        go_to(site->first_step, NULL);
    return 1;
}
