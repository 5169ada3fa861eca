#include "p4/tables/state.h"

#include <stdlib.h>

#include "p4/tables/kept.h"

#define CACHE_LINE_BYTES 64

/* The one writer needs no atomic addition for readers to see whole values. */
HOT_INLINE void count(struct p4_gate *gate, bool is_hit)
{
    /* Not an index: later loads would wait for a store whose address waits for the lookup. */
    if (is_hit)
        __atomic_store_n(&gate->counts[1], gate->counts[1] + 1, __ATOMIC_RELAXED);
    else
        __atomic_store_n(&gate->counts[0], gate->counts[0] + 1, __ATOMIC_RELAXED);
}

static struct p4_learner *lock_learner(struct p4_locked_learner *locked, uint64_t now_ps)
{
    rte_spinlock_lock(&locked->lock);
    p4_learner_set_time(&locked->learner, now_ps);
    return &locked->learner;
}

NOT_INLINE struct p4_match look_up_learned(struct p4_worker *worker, uint32_t table,
                                           const uint8_t *key, uint64_t now_ps)
{
    struct p4_gate *gate = &worker->gates[table];
    struct p4_learner *learner = lock_learner(gate->learner, now_ps);
    struct p4_match match = p4_match_of(&worker->state->tables->objects[table]->lookup, NULL);
    uint32_t id = p4_learner_find(learner, key);

    if (id) {
        const struct p4_learned *entry = p4_learned_at(learner, id);

        memcpy(worker->arguments, &entry->words[learner->key_words],
               learner->table->argument_bytes);
        match = (struct p4_match){worker->arguments, entry->action, id};
    }
    rte_spinlock_unlock(&gate->learner->lock);
    count(gate, id != 0);
    return match;
}

static struct p4_match look_up(void *context, uint32_t table, const uint8_t *key, uint64_t now_ps)
{
    struct p4_worker *worker = context;
    struct p4_gate *gate = &worker->gates[table];

    if (RARELY(!gate->lookup))
        return look_up_learned(worker, table, key, now_ps);

    struct p4_match match = gate->lookup->find(gate->lookup, key);

    count(gate, match.entry_id != 0);
    return match;
}

static void learn(void *context, uint32_t table, const uint8_t *key, uint32_t action,
                  const uint8_t *arguments, uint32_t timeout, uint64_t now_ps)
{
    struct p4_state *state = ((struct p4_worker *)context)->state;
    const struct p4_object *object = &state->catalog->objects[table];
    struct p4_locked_learner *locked = state->learners[table];
    bool is_offered = false;

    /* An action that several learners share may name one that this one does not have. */
    for (uint32_t i = 0; i < object->choice_count; i++)
        is_offered |= object->choices[i].action == action;
    if (!locked)
        return;

    struct p4_learner *learner = lock_learner(locked, now_ps);
    uint32_t new_id = 0;

    if (is_offered)
        new_id = p4_learner_learn(learner, key, action, arguments,
                                  state->catalog->spec->actions[action].argument_bytes, timeout);
    else
        learner->not_learned++;
    if (new_id && object->has_direct_cells)
        p4_direct_cells_reset(state, table, new_id);
    rte_spinlock_unlock(&locked->lock);
}

static void rearm(void *context, uint32_t table, const uint8_t *key, uint32_t timeout,
                  uint64_t now_ps)
{
    struct p4_locked_learner *locked = ((struct p4_worker *)context)->gates[table].learner;

    if (!locked)
        return;
    p4_learner_rearm(lock_learner(locked, now_ps), key, timeout);
    rte_spinlock_unlock(&locked->lock);
}

static void forget(void *context, uint32_t table, const uint8_t *key)
{
    struct p4_locked_learner *locked = ((struct p4_worker *)context)->gates[table].learner;

    if (!locked)
        return;
    rte_spinlock_lock(&locked->lock);
    p4_learner_forget(&locked->learner, key);
    rte_spinlock_unlock(&locked->lock);
}

static uint32_t select_member(void *context, uint32_t selector, uint64_t group, const uint8_t *key)
{
    struct p4_worker *worker = context;
    const struct p4_state *state = worker->state;
    uint32_t index = state->catalog->spec->table_count + selector, member = 0;
    uint64_t hash = p4_hash(hash_mix(state->seed, selector), key,
                            p4_words_of(state->catalog->objects[index].key_bytes));

    count(&worker->gates[index], p4_groups_pick(&state->tables->objects[index]->groups, group,
                                                hash_mix(hash, hash), &member));
    return member;
}

static enum p4_color mark(void *context, uint32_t meter, uint32_t index, uint32_t bytes,
                          enum p4_color color, uint64_t now_ps)
{
    const struct p4_state *state = ((struct p4_worker *)context)->state;
    const struct p4_spec *spec = state->catalog->spec;
    const struct p4_cell_setting *setting = p4_setting_at(
        state->tables->objects[spec->table_count + spec->selector_count + meter], index);
    struct p4_locked_meter *locked = &state->meters[meter][index];

    rte_spinlock_lock(&locked->lock);
    color = p4_meter_mark(&locked->meter, setting ? &setting->rates : NULL, bytes, color, now_ps);
    rte_spinlock_unlock(&locked->lock);
    return color;
}

static uint64_t *cells(void *context, uint32_t register_index)
{
    return ((struct p4_worker *)context)->state->registers[register_index];
}

struct p4_objects p4_state_objects(struct p4_state *state, uint32_t worker)
{
    return (struct p4_objects){
        .context = state->workers[worker],
        .lookup = look_up,
        .learn = learn,
        .rearm = rearm,
        .forget = forget,
        .select = select_member,
        .meter = mark,
        .cells = cells,
        .cells_are_shared = state->worker_count > 1,
    };
}

/* All of it comes from calloc, so that cells which nothing touches take no memory. */
static bool make_objects(struct p4_state *state)
{
    const struct p4_spec *spec = state->catalog->spec;

    state->learners = calloc(spec->table_count + 1, sizeof(void *));
    state->meters = calloc(spec->meter_count + 1, sizeof(void *));
    state->registers = calloc(spec->register_count + 1, sizeof(void *));
    if (!state->learners || !state->meters || !state->registers)
        return false;
    for (uint32_t i = 0; i < spec->table_count; i++) {
        if (!spec->tables[i].is_learner)
            continue;
        state->learners[i] = calloc(1, sizeof(struct p4_locked_learner));
        if (!state->learners[i] || !p4_learner_init(&state->learners[i]->learner, &spec->tables[i]))
            return false;
    }
    for (uint32_t i = 0; i < spec->meter_count; i++) {
        state->meters[i] = calloc(spec->meters[i].size, sizeof(struct p4_locked_meter));
        if (!state->meters[i])
            return false;
    }
    for (uint32_t i = 0; i < spec->register_count; i++) {
        const struct p4_array *array = &spec->registers[i];

        state->registers[i] = calloc(array->size, sizeof(uint64_t));
        if (!state->registers[i])
            return false;
        for (uint32_t cell = 0; array->initial_value && cell < array->size; cell++)
            state->registers[i][cell] = array->initial_value;
    }
    return true;
}

static bool make_workers(struct p4_state *state, uint32_t worker_count)
{
    const struct p4_spec *spec = state->catalog->spec;
    size_t bytes = sizeof(struct p4_worker) +
                   ((size_t)spec->table_count + spec->selector_count) * sizeof(struct p4_gate);

    bytes += -bytes % CACHE_LINE_BYTES;
    state->worker_count = 0;
    state->workers = calloc(worker_count + 1, sizeof(void *));
    while (state->workers && state->worker_count < worker_count) {
        struct p4_worker *worker = aligned_alloc(CACHE_LINE_BYTES, bytes);

        if (!worker)
            return false;
        memset(worker, 0, bytes);
        worker->state = state;
        for (uint32_t i = 0; i < spec->table_count; i++)
            worker->gates[i].learner = state->learners[i];
        state->workers[state->worker_count++] = worker;
    }
    return state->workers != NULL;
}

/* `old` is NULL at the start. A cell whose line has gone keeps its value. */
static void apply_lines(struct p4_state *state, const struct p4_object *object,
                        const struct p4_built *old)
{
    const struct p4_built *built = state->tables->objects[object->index];

    for (uint32_t cell = 0; built->line_of_cell && cell < object->size; cell++) {
        const struct p4_cell_setting *setting = p4_setting_at(built, cell);
        const struct p4_cell_setting *before = setting && old ? p4_setting_at(old, cell) : NULL;

        if (setting && (!before || before->value != setting->value))
            p4_cells_write(state, object, (struct p4_range){cell, cell}, setting->value);
    }
}

static void reset_new_entries(struct p4_state *state, const struct p4_object *table,
                              uint32_t old_generation)
{
    const struct p4_entries *set = p4_tables_entries(state->tables, table);

    for (uint32_t i = 0; i < set->count; i++)
        if ((int32_t)(p4_record(set, i)->birth - old_generation) > 0)
            p4_direct_cells_reset(state, table->index, p4_record(set, i)->id);
}

void p4_state_use(struct p4_state *state, const struct p4_tables *tables)
{
    const struct p4_tables *old = state->tables;

    state->tables = tables;
    for (uint32_t i = 0; i < state->catalog->object_count; i++) {
        const struct p4_object *object = &state->catalog->objects[i];

        if (old && old->objects[i] == tables->objects[i])
            continue;
        for (uint32_t w = 0; object->kind == P4_OBJECT_TABLE && w < state->worker_count; w++)
            state->workers[w]->gates[i].lookup = &tables->objects[i]->lookup;
        if (old && object->has_direct_cells)
            reset_new_entries(state, object, old->generation);
        if (object->column_count)
            apply_lines(state, object, old ? old->objects[i] : NULL);
    }
}

struct p4_state *p4_state_create(const struct p4_tables *tables, uint32_t worker_count,
                                 uint64_t seed, struct error *error)
{
    struct p4_state *state = calloc(1, sizeof(*state));

    if (state) {
        state->catalog = tables->catalog;
        state->seed = seed;
        if (make_objects(state) && make_workers(state, worker_count)) {
            p4_state_use(state, tables);
            return state;
        }
    }
    p4_state_free(state);
    error_format(error, STATUS_SYSTEM, "out of memory for the registers, meters and learners of %s",
                 tables->catalog->spec->file);
    return NULL;
}

void p4_state_free(struct p4_state *state)
{
    if (!state)
        return;

    const struct p4_spec *spec = state->catalog->spec;

    for (uint32_t i = 0; state->learners && i < spec->table_count; i++) {
        if (state->learners[i])
            p4_learner_free(&state->learners[i]->learner);
        free(state->learners[i]);
    }
    for (uint32_t i = 0; state->meters && i < spec->meter_count; i++)
        free(state->meters[i]);
    for (uint32_t i = 0; state->registers && i < spec->register_count; i++)
        free(state->registers[i]);
    for (uint32_t i = 0; i < state->worker_count; i++)
        free(state->workers[i]);
    free(state->learners);
    free(state->meters);
    free(state->registers);
    free(state->workers);
    free(state);
}
