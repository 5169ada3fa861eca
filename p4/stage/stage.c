#include "p4/stage/stage.h"

#include "p4/stage/instance.h"

static void release(void *instance)
{
    p4_instance_free(instance);
}

bool p4_stage_start(struct pipeline *pipeline, const struct switch_params *params,
                    struct p4_instance **started, struct error *error)
{
    *started = NULL;
    if (!params->program_bytes)
        return true;

    struct p4_instance *instance =
        p4_instance_create(p4_bundle_of(params), 1, params->global.seed, error);

    if (!instance)
        return false;

    struct program program = p4_instance_program(instance, 0);

    program.release = release;
    program.owned = instance;

    struct program_stage *stage = program_stage_create(&program, error);

    if (!stage) {
        p4_instance_free(instance);
        return false;
    }
    pipeline_set_program(pipeline, stage);
    *started = instance;
    return true;
}
