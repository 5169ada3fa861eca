#include "tools/sim/replay/program_report.h"

#include "control/view/build.h"
#include "control/view/p4_state.h"

struct gathering {
    const struct p4_instance *instance;
    const struct p4_object *object;
    json_t *cells;
    uint64_t left_out;
};

static bool add_cell(struct gathering *gathering, uint32_t cell, const char *key)
{
    if (json_array_size(gathering->cells) == MAX_REPORTED_CELLS)
        gathering->left_out++;
    else
        gathering->cells = build_append(
            gathering->cells, p4_describe_cell(gathering->instance, gathering->object, cell, key));
    return gathering->cells != NULL;
}

static bool add_cell_of_entry(void *context, const struct p4_entry_view *view)
{
    struct gathering *gathering = context;
    uint32_t cell = view->is_default ? 0 : view->id;

    return !p4_cells_next_used(gathering->instance->state, gathering->object,
                               &(struct p4_range){cell, cell}) ||
           add_cell(gathering, cell, view->key);
}

static bool gather(struct gathering *gathering, uint64_t now_ps)
{
    const struct p4_instance *instance = gathering->instance;
    const struct p4_object *object = gathering->object;
    const struct p4_object *owner = object->owner;

    if (owner && owner->kind == P4_OBJECT_LEARNER)
        return p4_learned_visit(instance->state, owner, now_ps, 0, add_cell_of_entry, gathering);
    if (owner)
        return p4_entries_visit(p4_tables_entries(instance->tables, owner), 0, add_cell_of_entry,
                                gathering);
    for (struct p4_range range = {0, object->size - 1};
         range.first < object->size && p4_cells_next_used(instance->state, object, &range);
         range.first++)
        if (!add_cell(gathering, range.first, NULL))
            return false;
    return true;
}

static bool add_cells(json_t *report, const struct p4_instance *instance,
                      const struct p4_object *object, uint64_t now_ps, bool is_example)
{
    const char *kinds = object->kind == P4_OBJECT_REGISTER  ? "registers"
                        : object->kind == P4_OBJECT_COUNTER ? "counters"
                                                            : "meters";
    json_t *json = json_object_get(json_object_get(report, kinds), object->name);
    struct gathering gathering = {instance, object, json_array(), 0};
    bool gathered =
        is_example && object->size ? add_cell(&gathering, 0, "") : gather(&gathering, now_ps);

    return json_object_update_new(
               json, BUILD_OBJECT(VALUE("cells", gathering.cells),
                                  NUMBER("cells_left_out", gathering.left_out))) == 0 &&
           gathered;
}

json_t *program_report(const struct p4_instance *instance, uint64_t now_ps, bool is_example)
{
    /* A report holds no path, and has a version of its own. */
    static const char *const live_only[] = {"version", "program", "workers_take_turns"};
    const struct p4_catalog *catalog = instance->model.catalog;
    json_t *report = p4_describe_program(instance, NULL, now_ps);

    for (size_t index = 0; report && index < sizeof(live_only) / sizeof(live_only[0]); index++)
        json_object_del(report, live_only[index]);
    for (uint32_t index = 0; report && index < catalog->object_count; index++) {
        const struct p4_object *object = &catalog->objects[index];

        if (object->kind & P4_ARRAY_KINDS &&
            !add_cells(report, instance, object, now_ps, is_example)) {
            json_decref(report);
            return NULL;
        }
    }
    return report;
}
