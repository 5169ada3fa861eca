#include "dataplane/p4/requests.h"

#include <stdlib.h>

#include "control/view/build.h"
#include "control/view/p4_state.h"
#include "dataplane/dataplane.h"
#include "p4/tables/value.h"

#define PAGE_ROWS 2048

/* What a request is about. */
struct target {
    struct p4_instance *instance;
    const struct p4_object *object;
    uint64_t now_ps;
};

static bool find_program(struct dataplane *dataplane, struct target *target, struct error *error)
{
    *target = (struct target){.instance = dataplane_program(dataplane)};
    if (!target->instance)
        return FAIL(error, STATUS_BAD_INPUT, P4_NO_PROGRAM);
    target->now_ps = dataplane_now_ps(dataplane);
    return true;
}

static bool find_object(struct dataplane *dataplane, const struct message *request, unsigned kinds,
                        struct target *target, struct error *error)
{
    if (find_program(dataplane, target, error))
        target->object = p4_catalog_find(target->instance->model.catalog, kinds,
                                         request_field(request, "name"), error);
    return target->object != NULL;
}

bool handle_p4_show(void *dataplane, const struct message *request, struct reply *reply,
                    struct error *error)
{
    struct target target;

    (void)request;
    if (!find_program(dataplane, &target, error))
        return false;

    struct p4_part spec = p4_bundle_spec(p4_bundle_of(dataplane_params(dataplane)));

    return reply_add_line(reply, p4_describe_program(target.instance, spec.path, target.now_ps),
                          error);
}

/* Rows on their way into the reply, a page at a time. */
struct pager {
    const struct p4_object *object;
    const char *rows_key;
    struct reply *reply;
    json_t *rows;
    struct error *error;
    bool has_failed;
};

static struct pager pager_open(const struct p4_object *object, const char *rows_key,
                               struct reply *reply, struct error *error)
{
    return (struct pager){object, rows_key, reply, json_array(), error, false};
}

static bool pager_close(struct pager *pager)
{
    if (pager->has_failed)
        return false;
    pager->has_failed = !reply_add_line(
        pager->reply, build_set(p4_describe_page(pager->object), pager->rows_key, pager->rows),
        pager->error);
    pager->rows = NULL;
    return !pager->has_failed;
}

static bool pager_add(struct pager *pager, json_t *row)
{
    if (json_array_size(pager->rows) == PAGE_ROWS && pager_close(pager))
        pager->rows = json_array();
    pager->rows = build_append(pager->rows, row);
    return pager->rows != NULL;
}

static bool add_entry(void *pager, const struct p4_entry_view *view)
{
    return pager_add(pager, p4_describe_entry(((struct pager *)pager)->object, view));
}

/* Returns false without memory. A learner's own entries come before its default. */
static bool visit_entries(const struct target *target, const struct p4_object *object,
                          p4_entry_visitor *visitor, void *context)
{
    if (object->kind == P4_OBJECT_LEARNER)
        return p4_learned_visit(target->instance->state, object, target->now_ps, 0, visitor,
                                context);
    return p4_entries_visit(p4_tables_entries(target->instance->tables, object), 0, visitor,
                            context);
}

bool handle_p4_dump(void *dataplane, const struct message *request, struct reply *reply,
                    struct error *error)
{
    struct target target;

    if (!find_object(dataplane, request, P4_OBJECT_ANY, &target, error))
        return false;

    struct pager pager = pager_open(target.object, "entries", reply, error);
    bool visited = visit_entries(&target, target.object, add_entry, &pager);

    return pager_close(&pager) && (visited || FAIL_NO_MEMORY(error));
}

/* The cells of a direct object, found by way of the entries that they belong to. */
struct direct_reading {
    const struct target *target;
    struct p4_range range;
    struct pager *pager;
};

static bool add_direct_cell(void *context, const struct p4_entry_view *view)
{
    const struct direct_reading *reading = context;
    uint32_t cell = view->is_default ? 0 : view->id;

    return cell < reading->range.first || cell > reading->range.last ||
           pager_add(reading->pager, p4_describe_cell(reading->target->instance,
                                                      reading->target->object, cell, view->key));
}

/* A whole array is shown without the cells that nothing has touched. */
static bool add_cells(const struct target *target, struct p4_range range, bool only_used,
                      struct reply *reply, struct error *error)
{
    const struct p4_object *object = target->object;
    struct pager pager = pager_open(object, "cells", reply, error);

    if (object->owner) {
        bool visited = visit_entries(target, object->owner, add_direct_cell,
                                     &(struct direct_reading){target, range, &pager});

        return pager_close(&pager) && (visited || FAIL_NO_MEMORY(error));
    }
    for (; range.first <= range.last; range.first++)
        if ((only_used && !p4_cells_next_used(target->instance->state, object, &range)) ||
            !pager_add(&pager, p4_describe_cell(target->instance, object, range.first, NULL)))
            break;
    return pager_close(&pager);
}

static bool find_cells(const struct target *target, const struct message *request,
                       struct p4_range *range, struct error *error)
{
    const char *cells = request_field(request, "cells");

    return p4_range_parse(target->instance->tables, target->object, *cells ? cells : NULL, range,
                          error);
}

bool handle_p4_read(void *dataplane, const struct message *request, struct reply *reply,
                    struct error *error)
{
    struct target target;
    struct p4_range range;

    return find_object(dataplane, request, P4_ARRAY_KINDS, &target, error) &&
           find_cells(&target, request, &range, error) &&
           add_cells(&target, range, !*request_field(request, "cells"), reply, error);
}

/* Done while the workers stand still, so that no packet's write comes between. */
struct writing {
    struct target target;
    struct p4_range range;
    bool resets;
    uint64_t value;
};

static void write_job(void *argument)
{
    const struct writing *writing = argument;
    struct p4_state *state = writing->target.instance->state;
    const struct p4_object *object = writing->target.object;

    if (object->kind == P4_OBJECT_LEARNER)
        p4_learned_clear(state, object);
    else if (writing->resets)
        p4_cells_reset(state, object, writing->range);
    else
        p4_cells_write(state, object, writing->range, writing->value);
}

static bool write_cells(struct dataplane *dataplane, struct writing *writing, struct reply *reply,
                        struct error *error)
{
    if (!reply_add_line(reply, p4_describe_page(writing->target.object), error))
        return false;
    dataplane_while_still(dataplane, write_job, writing);
    return true;
}

bool handle_p4_write(void *dataplane, const struct message *request, struct reply *reply,
                     struct error *error)
{
    struct writing writing = {0};

    if (!find_object(dataplane, request, P4_ARRAY_KINDS, &writing.target, error))
        return false;
    if (writing.target.object->kind == P4_OBJECT_METER)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is a meter, so it takes rates and not a value, as in: cir 100M cbs 3000",
                    writing.target.object->name);
    return find_cells(&writing.target, request, &writing.range, error) &&
           p4_cell_value_parse(request_field(request, "value"), &writing.value, error) &&
           write_cells(dataplane, &writing, reply, error);
}

bool handle_p4_reset(void *dataplane, const struct message *request, struct reply *reply,
                     struct error *error)
{
    struct writing writing = {.resets = true};

    if (!find_object(dataplane, request, P4_ARRAY_KINDS | P4_OBJECT_LEARNER, &writing.target,
                     error))
        return false;

    const struct p4_object *object = writing.target.object;

    if (object->kind == P4_OBJECT_LEARNER && *request_field(request, "cells"))
        return FAIL(error, STATUS_BAD_INPUT, "%s is a learner, which can only be reset as a whole",
                    object->name);
    return (object->kind == P4_OBJECT_LEARNER ||
            find_cells(&writing.target, request, &writing.range, error)) &&
           write_cells(dataplane, &writing, reply, error);
}
