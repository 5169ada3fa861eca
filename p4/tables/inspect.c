#include "p4/tables/inspect.h"

#include "p4/tables/kept.h"
#include "p4/tables/names.h"
#include "p4/tables/writer.h"

/* Of a learner, at one taking of its lock, so that no worker waits long. */
#define ENTRIES_AT_ONCE 64

bool p4_range_parse(const struct p4_tables *tables, const struct p4_object *object,
                    const char *text, struct p4_range *range, struct error *error)
{
    union p4_entry_buffer line = {.bytes = {0}};
    struct p4_splitter splitter = {0};
    struct p4_words words;

    text = text ? text : "*";

    bool is_read = p4_words_split(&splitter, text, strlen(text), &words, error) &&
                   p4_cell_key_read(object, &words, &line.entry, error) &&
                   p4_words_finish(&words, error);

    p4_splitter_free(&splitter);
    if (!is_read)
        return false;

    const struct p4_object *owner = object->owner;

    return p4_cells_of_line(object, &line.entry, owner ? p4_tables_entries(tables, owner) : NULL,
                            range) ||
           P4_REFUSE(error, "table %s has no entry '%s' with a cell of %s",
                     owner ? owner->name : "", P4_EXCERPT(text), object->name);
}

static uint64_t *cell_at(const struct p4_state *state, const struct p4_object *object,
                         uint32_t column, uint32_t cell)
{
    return &state->registers[object->columns[column].spec_index][cell];
}

void p4_cell_read(const struct p4_state *state, const struct p4_object *object, uint32_t cell,
                  uint64_t values[2])
{
    values[0] = values[1] = 0;
    for (uint32_t column = 0; column < object->column_count; column++)
        values[column] = __atomic_load_n(cell_at(state, object, column, cell), __ATOMIC_RELAXED);
}

/* Leaves alone what is right already, so that an untouched page stays without memory. */
static void store(uint64_t *cell, uint64_t value)
{
    if (__atomic_load_n(cell, __ATOMIC_RELAXED) != value)
        __atomic_store_n(cell, value, __ATOMIC_RELAXED);
}

void p4_cells_write(struct p4_state *state, const struct p4_object *object, struct p4_range range,
                    uint64_t value)
{
    for (uint32_t column = 0; column < object->column_count; column++)
        for (uint32_t cell = range.first; cell <= range.last; cell++)
            store(cell_at(state, object, column, cell), value);
}

static bool has_counted(const struct p4_locked_meter *locked)
{
    for (unsigned color = P4_GREEN; color <= P4_RED; color++)
        if (__atomic_load_n(&locked->meter.packets[color], __ATOMIC_RELAXED))
            return true;
    return false;
}

static void reset_meter(struct p4_locked_meter *locked)
{
    if (!has_counted(locked))
        return;
    rte_spinlock_lock(&locked->lock);
    locked->meter = (struct p4_meter){0};
    rte_spinlock_unlock(&locked->lock);
}

void p4_cells_reset(struct p4_state *state, const struct p4_object *object, struct p4_range range)
{
    const struct p4_array *arrays = state->catalog->spec->registers;

    for (uint32_t cell = range.first; cell <= range.last; cell++) {
        const struct p4_cell_setting *setting =
            p4_setting_at(state->tables->objects[object->index], cell);

        if (object->kind == P4_OBJECT_METER)
            reset_meter(&state->meters[object->spec_index][cell]);
        for (uint32_t column = 0; column < object->column_count; column++)
            store(cell_at(state, object, column, cell),
                  setting ? setting->value
                          : arrays[object->columns[column].spec_index].initial_value);
    }
}

void p4_direct_cells_reset(struct p4_state *state, uint32_t table, uint32_t id)
{
    const struct p4_catalog *catalog = state->catalog;

    for (uint32_t i = catalog->spec->table_count; i < catalog->object_count; i++) {
        const struct p4_object *object = &catalog->objects[i];

        if (object->owner == &catalog->objects[table] && id < object->size)
            p4_cells_reset(state, object, (struct p4_range){id, id});
    }
}

static bool is_used(const struct p4_state *state, const struct p4_object *object, uint32_t cell)
{
    uint64_t values[2];

    if (object->kind == P4_OBJECT_METER)
        return p4_setting_at(state->tables->objects[object->index], cell) ||
               has_counted(&state->meters[object->spec_index][cell]);
    p4_cell_read(state, object, cell, values);
    return values[0] || values[1];
}

bool p4_cells_next_used(const struct p4_state *state, const struct p4_object *object,
                        struct p4_range *range)
{
    while (range->first <= range->last && !is_used(state, object, range->first))
        range->first++;
    return range->first <= range->last;
}

void p4_meter_read(const struct p4_state *state, const struct p4_object *object, uint32_t cell,
                   struct p4_meter_reading *reading)
{
    const struct p4_cell_setting *setting =
        p4_setting_at(state->tables->objects[object->index], cell);
    struct p4_locked_meter *locked = &state->meters[object->spec_index][cell];

    *reading = (struct p4_meter_reading){.has_rates = setting != NULL};
    if (setting)
        reading->rates = setting->rates;
    if (!has_counted(locked))
        return;
    rte_spinlock_lock(&locked->lock);
    memcpy(reading->packets, locked->meter.packets, sizeof(reading->packets));
    memcpy(reading->bytes, locked->meter.bytes, sizeof(reading->bytes));
    rte_spinlock_unlock(&locked->lock);
}

static void expire_all(struct p4_locked_learner *locked, uint64_t now_ps)
{
    for (uint32_t count = ENTRIES_AT_ONCE; count == ENTRIES_AT_ONCE;) {
        rte_spinlock_lock(&locked->lock);
        p4_learner_set_time(&locked->learner, now_ps);
        count = p4_learner_expire(&locked->learner, ENTRIES_AT_ONCE);
        rte_spinlock_unlock(&locked->lock);
    }
}

void p4_lookup_counts_read(struct p4_state *state, const struct p4_object *object, uint64_t now_ps,
                           struct p4_lookup_counts *counts)
{
    *counts = (struct p4_lookup_counts){.entries = p4_tables_entries(state->tables, object)->count};
    for (uint32_t i = 0; i < state->worker_count; i++) {
        const struct p4_gate *gate = &state->workers[i]->gates[object->index];

        counts->misses += __atomic_load_n(&gate->counts[0], __ATOMIC_RELAXED);
        counts->hits += __atomic_load_n(&gate->counts[1], __ATOMIC_RELAXED);
    }
    if (object->kind != P4_OBJECT_LEARNER)
        return;

    struct p4_locked_learner *locked = state->learners[object->spec_index];

    expire_all(locked, now_ps);
    rte_spinlock_lock(&locked->lock);
    counts->learned = locked->learner.learned;
    counts->not_learned = locked->learner.not_learned;
    counts->forgotten = locked->learner.forgotten;
    counts->expired = locked->learner.expired;
    counts->entries = locked->learner.count;
    rte_spinlock_unlock(&locked->lock);
}

/* Copies out the next live entry from `entry->id` on. False if there is none. */
static bool copy_learned(struct p4_locked_learner *locked, struct p4_entry *entry,
                         uint64_t *left_ns)
{
    const struct p4_learner *learner = &locked->learner;

    for (;; entry->id++) {
        rte_spinlock_lock(&locked->lock);

        const struct p4_learned *learned =
            entry->id <= learner->highest_id ? p4_learned_at(learner, entry->id) : NULL;
        bool is_live = learned && learned->is_live && learned->expiry_ns > learner->clock_ns;

        if (is_live) {
            memcpy(entry->words, learned->words, learner->record_bytes - sizeof(*learned));
            entry->action = learned->action;
            *left_ns = learned->expiry_ns - learner->clock_ns;
        }
        rte_spinlock_unlock(&locked->lock);
        if (is_live || !learned)
            return is_live;
    }
}

bool p4_learned_visit(struct p4_state *state, const struct p4_object *learner, uint64_t now_ps,
                      size_t skip, p4_entry_visitor *visitor, void *context)
{
    struct p4_locked_learner *locked = state->learners[learner->spec_index];
    union p4_entry_buffer buffer = {.bytes = {0}};
    struct p4_entry *entry = &buffer.entry;
    struct p4_writer writer;
    bool goes_on = true;
    uint64_t left_ns;

    if (!p4_writer_open(&writer, learner))
        return false;
    expire_all(locked, now_ps);
    for (entry->id = 1; goes_on && copy_learned(locked, entry, &left_ns); entry->id++) {
        if (skip) {
            skip--;
            continue;
        }
        for (entry->choice = 0; learner->choices[entry->choice].action != entry->action;)
            entry->choice++;

        struct p4_entry_view *view = p4_writer_view(&writer, entry, P4_SHOW_ENTRY);

        view->expires_in_ms = left_ns / (PS_PER_MS / PS_PER_NS);
        goes_on = visitor(context, view);
    }
    p4_writer_close(&writer);
    return !goes_on ||
           p4_entries_visit(p4_tables_entries(state->tables, learner), skip, visitor, context);
}

void p4_learned_clear(struct p4_state *state, const struct p4_object *learner)
{
    struct p4_locked_learner *locked = state->learners[learner->spec_index];

    for (uint32_t id = 1, is_past_end = false; !is_past_end; id++) {
        rte_spinlock_lock(&locked->lock);
        is_past_end = id > locked->learner.highest_id;
        if (!is_past_end && p4_learned_at(&locked->learner, id)->is_live) {
            p4_learner_remove(&locked->learner, id);
            locked->learner.forgotten++;
        }
        rte_spinlock_unlock(&locked->lock);
    }
}
