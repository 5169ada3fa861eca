/* Pools, priority groups, queues and port quotas. */
#include "control/config/compiler.h"
#include "control/config/suggest.h"
#include "control/config/text.h"

static const char *const side_names[SIDE_COUNT] = {"ingress", "egress"};

static struct named_pool *find_pool(struct compiler *compiler, const char *name)
{
    for (unsigned index = 0; index < compiler->pool_count; index++)
        if (strcmp(compiler->pools[index].params.name, name) == 0)
            return &compiler->pools[index];
    return NULL;
}

static const struct section *pool_section(const struct compiler *compiler, const char *name)
{
    return store_find(compiler->config, SECTION_POOL, name);
}

static bool name_pools_of(struct compiler *compiler, const struct config *config)
{
    const struct section_list *list = &config->lists[SECTION_POOL];

    for (uint32_t index = 0; index < list->count; index++) {
        const struct section *section = list->items[index];
        struct pool_draft draft;

        if (find_pool(compiler, section->name))
            continue;
        if (!require_keys(compiler, section) ||
            !draft_start(compiler, SECTION_POOL, &draft, sizeof(draft)) ||
            !draft_apply_named(compiler, SECTION_POOL, section->name, &draft))
            return false;

        struct named_pool *pool = &compiler->pools[compiler->pool_count++];

        memcpy(draft.pool.name, section->name, strlen(section->name));
        memcpy(&pool->params, &draft.pool, sizeof(draft.pool));
        pool->index = -1;
    }
    return true;
}

static bool refuse_pool_name(struct compiler *compiler, const char *name, struct place place)
{
    struct guess guess = {.typed = name};

    error_format(compiler->error, STATUS_BAD_INPUT, "there is no pool %s", name);
    for (unsigned index = 0; index < compiler->pool_count; index++)
        guess_consider(&guess, compiler->pools[index].params.name);
    guess_append(&guess, compiler->error);
    error_append(compiler->error, "; expected ");
    for (unsigned index = 0; index < compiler->pool_count; index++)
        error_append(compiler->error, "%s%s", list_separator(index, compiler->pool_count),
                     compiler->pools[index].params.name);
    locate_error(compiler, place);
    return false;
}

/* Until number_pools has run, a group or queue holds an index into the compiler's pools. */
static bool choose_pool(struct compiler *compiler, enum section_kind kind, uint16_t port,
                        unsigned number, const char *name, uint8_t *index)
{
    const struct named_pool *pool = find_pool(compiler, name);
    enum side side = kind == SECTION_GROUP ? SIDE_INGRESS : SIDE_EGRESS;

    if (pool && pool->params.side == side) {
        *index = (uint8_t)(pool - compiler->pools);
        return true;
    }

    struct place place = place_of_class_key(compiler, kind, port, number, "pool");

    if (!pool)
        return refuse_pool_name(compiler, name, place);
    return REFUSE_AT(compiler, place_or(place, place_of_key(pool_section(compiler, name), "side")),
                     "%s %u needs an %s pool, but pool %s has side = %s", schema[kind].word, number,
                     side_names[side], name, side_names[!side]);
}

static bool check_ramp(struct compiler *compiler, uint16_t port, unsigned queue,
                       const struct ramp_params *ramp, const char *min_key, const char *max_key)
{
    if (ramp->min_bytes <= ramp->max_bytes)
        return true;

    struct place min = place_of_class_key(compiler, SECTION_QUEUE, port, queue, min_key);
    struct place max = place_of_class_key(compiler, SECTION_QUEUE, port, queue, max_key);

    return REFUSE_AT(
        compiler, place_later(min, max), "%s = %s (%s) is over %s = %s (%s) in queue %u of %s",
        min_key, SIZE(ramp->min_bytes), min.entry ? PLACE(compiler, min) : "the default", max_key,
        SIZE(ramp->max_bytes), max.entry ? PLACE(compiler, max) : "the default", queue,
        compiler->params->ports[port].name);
}

/* What all ports have, before their own keys. */
static bool draft_common(struct compiler *compiler, enum section_kind kind, const char *name,
                         void *draft, size_t size)
{
    return draft_start(compiler, kind, draft, size) &&
           draft_apply_named(compiler, kind, name, draft);
}

static bool compile_group(struct compiler *compiler, unsigned number)
{
    const char *name = CLASS_NAME(number);
    struct group_draft common;
    struct group_draft draft;

    if (!draft_common(compiler, SECTION_GROUP, name, &common, sizeof(common)))
        return false;
    for (uint16_t port = 0; port < (uint16_t)compiler->params->port_count; port++) {
        memcpy(&draft, &common, sizeof(draft));
        if (!draft_apply(compiler, find_port_override(compiler, SECTION_GROUP, port, name),
                         &draft) ||
            !choose_pool(compiler, SECTION_GROUP, port, number, draft.pool, &draft.group.pool))
            return false;
        memcpy(&compiler->params->ports[port].groups[number], &draft.group, sizeof(draft.group));
    }
    return true;
}

static bool compile_queue(struct compiler *compiler, unsigned number)
{
    const char *name = CLASS_NAME(number);
    struct queue_draft common;
    struct queue_draft draft;

    if (!draft_common(compiler, SECTION_QUEUE, name, &common, sizeof(common)))
        return false;
    for (uint16_t port = 0; port < (uint16_t)compiler->params->port_count; port++) {
        memcpy(&draft, &common, sizeof(draft));
        if (!draft_apply(compiler, find_port_override(compiler, SECTION_QUEUE, port, name),
                         &draft) ||
            !choose_pool(compiler, SECTION_QUEUE, port, number, draft.pool, &draft.queue.pool) ||
            !check_ramp(compiler, port, number, &draft.queue.ecn, "ecn_min", "ecn_max") ||
            !check_ramp(compiler, port, number, &draft.queue.wred, "wred_min", "wred_max"))
            return false;
        compiler_stretch(compiler, &draft.queue.watch.latency_ps);
        memcpy(&compiler->params->ports[port].queues[number], &draft.queue, sizeof(draft.queue));
    }
    return true;
}

static bool compile_port_quotas(struct compiler *compiler, unsigned pool)
{
    const char *name = compiler->params->global.pools[pool].name;
    struct port_pool_draft common;
    struct port_pool_draft draft;

    if (!draft_common(compiler, SECTION_PORT_POOL, name, &common, sizeof(common)))
        return false;
    for (uint16_t port = 0; port < (uint16_t)compiler->params->port_count; port++) {
        memcpy(&draft, &common, sizeof(draft));
        if (!draft_apply(compiler, find_port_override(compiler, SECTION_PORT_POOL, port, name),
                         &draft))
            return false;
        memcpy(&compiler->params->ports[port].pool_quotas[pool], &draft.quota, sizeof(draft.quota));
    }
    return true;
}

/* Sections are looked up by the names that exist, so one with any other name would be ignored. */
static bool check_section_names(struct compiler *compiler, enum section_kind kind)
{
    const struct section_list *list = &compiler->config->lists[kind];
    char name[NAME_BYTES];
    uint16_t port;

    for (uint32_t index = 0; index < list->count; index++) {
        struct place place = {list->items[index], NULL};
        const char *last_word = place.section->name;

        if (section_port(place.section, name)) {
            if (!compiler_find_port(compiler, name, place, &port))
                return false;
            last_word += strlen(name) + 1;
        }
        if (kind == SECTION_PORT_POOL && !find_pool(compiler, last_word))
            return refuse_pool_name(compiler, last_word, place);
    }
    return true;
}

static void mark_reached_pools(const struct switch_params *params, bool reached[])
{
    for (uint32_t port = 0; port < params->port_count; port++) {
        for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
            const struct priority_params *path = &params->global.priorities[priority];

            reached[params->ports[port].groups[path->group].pool] = true;
            reached[params->ports[port].queues[path->queue].pool] = true;
        }
    }
}

/* Only the pools that some priority reaches go into the parameters. */
static bool number_pools(struct compiler *compiler)
{
    struct global_params *global = &compiler->params->global;
    bool reached[COUNT_OF(compiler->pools)] = {false};

    mark_reached_pools(compiler->params, reached);
    for (unsigned index = 0; index < compiler->pool_count; index++) {
        struct named_pool *pool = &compiler->pools[index];
        struct place place = {pool_section(compiler, pool->params.name), NULL};

        if (!reached[index]) {
            if (place.section)
                warn_at(compiler, place, "pool %s has no effect, as no priority's %s has pool = %s",
                        pool->params.name,
                        pool->params.side == SIDE_INGRESS ? "priority group" : "queue",
                        pool->params.name);
            continue;
        }
        if (global->pool_count == MAX_POOLS)
            return REFUSE_AT(compiler, place,
                             "pool %s is one too many: at most %d may be in use, on both sides "
                             "together",
                             pool->params.name, MAX_POOLS);
        pool->index = (int)global->pool_count++;
        memcpy(&global->pools[pool->index], &pool->params, sizeof(pool->params));
    }
    return true;
}

/* A group or queue that no priority uses may have lost its pool. Any of its side will do. */
static void renumber(const struct compiler *compiler, uint8_t *index)
{
    const struct named_pool *pool = &compiler->pools[*index];

    if (pool->index >= 0) {
        *index = (uint8_t)pool->index;
        return;
    }
    for (*index = 0; compiler->params->global.pools[*index].side != pool->params.side;)
        ++*index;
}

static bool compile_classes(struct compiler *compiler)
{
    struct switch_params *params = compiler->params;

    for (unsigned number = 0; number < QUEUE_COUNT; number++)
        if (!compile_group(compiler, number) || !compile_queue(compiler, number))
            return false;
    if (!number_pools(compiler))
        return false;
    for (uint32_t port = 0; port < params->port_count; port++) {
        for (unsigned number = 0; number < QUEUE_COUNT; number++) {
            renumber(compiler, &params->ports[port].groups[number].pool);
            renumber(compiler, &params->ports[port].queues[number].pool);
        }
    }
    for (unsigned pool = 0; pool < params->global.pool_count; pool++)
        if (!compile_port_quotas(compiler, pool))
            return false;
    return true;
}

bool compile_buffer(struct compiler *compiler)
{
    return name_pools_of(compiler, compiler->preset) && name_pools_of(compiler, compiler->config) &&
           check_section_names(compiler, SECTION_GROUP) &&
           check_section_names(compiler, SECTION_QUEUE) &&
           check_section_names(compiler, SECTION_PORT_POOL) && compile_classes(compiler);
}
