#include "dataplane/p4/change.h"

static bool prepare_program(struct p4_change *change, const struct switch_params *params,
                            struct error *error)
{
    change->instance =
        p4_instance_create(p4_bundle_of(params), change->worker_count, params->global.seed, error);
    if (!change->instance)
        return false;
    for (unsigned worker = 0; worker < change->worker_count; worker++) {
        struct program program = p4_instance_program(change->instance, worker);

        change->stages[worker] = program_stage_create(&program, error);
        if (!change->stages[worker])
            return false;
    }
    return true;
}

bool p4_change_prepare(struct p4_change *change, struct p4_instance **running,
                       const struct switch_params *params, unsigned worker_count,
                       struct error *error)
{
    struct p4_bundle bundle = p4_bundle_of(params);

    change->running = running;
    change->worker_count = worker_count;
    if (!p4_bundle_check(bundle, error))
        return false;
    if (*running && p4_instance_runs(*running, bundle)) {
        change->tables =
            p4_content_build_tables(&(*running)->model, bundle, (*running)->tables, error);
        return change->tables != NULL;
    }
    change->replaces = *running || bundle.length;
    return !bundle.length || prepare_program(change, params, error);
}

void p4_change_make(struct p4_change *change, struct crew *crew)
{
    struct p4_instance *old = *change->running;

    if (change->tables)
        change->tables = p4_instance_swap_tables(old, change->tables);
    if (!change->replaces)
        return;
    for (unsigned worker = 0; worker < change->worker_count; worker++) {
        pipeline_set_program(crew_pipeline(crew, worker), change->stages[worker]);
        change->stages[worker] = NULL;
    }
    *change->running = change->instance;
    change->instance = old;
}

void p4_change_close(struct p4_change *change)
{
    for (unsigned worker = 0; worker < change->worker_count; worker++)
        program_stage_free(change->stages[worker]);
    p4_instance_free(change->instance);
    if (change->tables)
        p4_tables_free(change->tables);
    *change = (struct p4_change){0};
}
