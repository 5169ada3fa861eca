/* The sites that reach what outlives a packet. None does so once the pass has ended. */
#include "p4/engine/machine.h"

#define COLORS (P4_RED + 1)

HOT_INLINE uint64_t now_ps(const struct p4_engine *engine)
{
    return (*engine->packet)->arrival_ps;
}

/* SWX is always told of a hit, so that its own default action plays no part. */
int site_lookup(void *object, void *mailbox __attribute__((unused)),
                uint8_t **key __attribute__((unused)), uint64_t *action, uint8_t **arguments,
                size_t *entry_id, int *hit)
{
    const struct site *site = object;
    struct p4_engine *engine = site->engine;

    *hit = 1;
    *entry_id = 0;
    if (pass_has_ended(engine)) {
        *action = engine->spec->action_count; /* which only returns */
        *arguments = NULL;
        return 1;
    }
    gather(site);

    struct p4_match match = look_up_table(engine, site);

    *action = match.action;
    *arguments = engine->bases[BASE_ARGUMENTS];
    return 1;
}

int site_select(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    const struct p4_objects *objects = &site->engine->objects;

    if (pass_has_ended(site->engine))
        return 1;
    gather(site);
    place_write(&site->operands[0],
                objects->select(objects->context, site->object, place_read(&site->operands[1]),
                                site->gathered));
    return 1;
}

/* p4c gives a plain table actions that rearm, too. */
static bool can_learn(const struct p4_engine *engine)
{
    return !pass_has_ended(engine) && engine->spec->tables[engine->lookup->object].is_learner;
}

/* A number past the learner's timeouts stands for its last. */
static uint32_t read_timeout(const struct p4_engine *engine, const struct place *place)
{
    uint32_t count = engine->spec->tables[engine->lookup->object].timeout_count;

    if (!place->base)
        return P4_NONE;
    return place_read(place) < count ? (uint32_t)place_read(place) : count - 1;
}

int site_learn(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    const struct p4_engine *engine = site->engine;

    if (!can_learn(engine))
        return 1;
    gather(site);
    engine->objects.learn(engine->objects.context, engine->lookup->object, engine->lookup->gathered,
                          site->object, site->gathered, read_timeout(engine, &site->operands[0]),
                          now_ps(engine));
    return 1;
}

int site_rearm(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    const struct p4_engine *engine = site->engine;

    if (can_learn(engine))
        engine->objects.rearm(engine->objects.context, engine->lookup->object,
                              engine->lookup->gathered, read_timeout(engine, &site->operands[0]),
                              now_ps(engine));
    return 1;
}

int site_forget(void *object, void *mailbox __attribute__((unused)))
{
    const struct p4_engine *engine = ((const struct site *)object)->engine;

    if (can_learn(engine))
        engine->objects.forget(engine->objects.context, engine->lookup->object,
                               engine->lookup->gathered);
    return 1;
}

HOT_INLINE bool may_index(const struct site *site, uint64_t index)
{
    if (pass_has_ended(site->engine))
        return false;
    if (USUALLY(index < site->size))
        return true;
    __atomic_fetch_add(&site->engine->bad_indexes, 1, __ATOMIC_RELAXED);
    return false;
}

/* PNA numbers its colours red, green, yellow, and p4c leaves them so. */
int site_meter(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    const struct p4_objects *objects = &site->engine->objects;
    uint64_t index = place_read(&site->operands[0]);
    uint64_t bytes = place_read(&site->operands[1]);
    uint64_t color = place_read(&site->operands[2]);
    bool is_pna = site->engine->spec->architecture == P4_PNA;

    color = color >= COLORS ? P4_RED : is_pna ? (color + COLORS - 1) % COLORS : color;
    if (may_index(site, index))
        color = objects->meter(objects->context, site->object, (uint32_t)index,
                               bytes < UINT32_MAX ? (uint32_t)bytes : UINT32_MAX, color,
                               now_ps(site->engine));
    place_write(&site->operands[3], is_pna ? (color + 1) % COLORS : color);
    return 1;
}

/* The control plane reads and writes cells as packets run. */
int site_read_register(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    uint64_t index = place_read(&site->operands[1]);

    place_write(&site->operands[0], may_index(site, index)
                                        ? __atomic_load_n(&site->cells[index], __ATOMIC_RELAXED)
                                        : 0);
    return 1;
}

int site_write_register(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    uint64_t index = place_read(&site->operands[0]);

    if (may_index(site, index))
        __atomic_store_n(&site->cells[index], place_read(&site->operands[1]), __ATOMIC_RELAXED);
    return 1;
}

int site_add_to_register(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    uint64_t index = place_read(&site->operands[0]);
    uint64_t amount = place_read(&site->operands[1]);

    if (!may_index(site, index))
        return 1;

    uint64_t *cell = &site->cells[index];

    if (site->engine->objects.cells_are_shared)
        __atomic_fetch_add(cell, amount, __ATOMIC_RELAXED);
    else
        __atomic_store_n(cell, __atomic_load_n(cell, __ATOMIC_RELAXED) + amount, __ATOMIC_RELAXED);
    return 1;
}

int site_read_switch(void *object, void *mailbox __attribute__((unused)))
{
    const struct site *site = object;
    const struct p4_host *host = &site->engine->host;
    enum p4_reading reading = site->object;
    uint64_t index = reading >= P4_READ_QUEUE_BYTES ? place_read(&site->operands[1]) : 0;
    uint64_t port = reading == P4_READ_QUEUE_BYTES ? index / PRIORITY_COUNT : index;
    bool exists = reading < P4_READ_QUEUE_BYTES || port < host->port_count;

    place_write(&site->operands[0],
                exists ? host->read(host->context, reading, (uint32_t)index, *site->engine->packet)
                       : 0);
    return 1;
}
