#include "p4/stage/instance.h"

#include <stdlib.h>

#include "p4/stage/runner.h"

static bool block_changes_state(const struct p4_block *block)
{
    for (uint32_t index = 0; index < block->count; index++) {
        enum p4_opcode opcode = block->instructions[index].opcode;

        if (opcode == P4_REGWR || opcode == P4_LEARN || opcode == P4_FORGET)
            return true;
    }
    return false;
}

/* Adding to a counter and charging a meter are each one step, which the state makes safe. */
static bool needs_turns(const struct p4_spec *spec)
{
    for (uint32_t index = 0; index < spec->action_count; index++)
        if (block_changes_state(&spec->actions[index].block))
            return true;
    return block_changes_state(&spec->apply);
}

static bool keep_spec_text(struct p4_instance *instance, struct p4_bundle bundle,
                           struct error *error)
{
    struct p4_part spec = p4_bundle_spec(bundle);

    instance->spec_text = malloc(spec.text_bytes + 1);
    if (!instance->spec_text)
        return FAIL_NO_MEMORY(error);
    memcpy(instance->spec_text, spec.text, spec.text_bytes + 1);
    instance->spec_bytes = spec.text_bytes;
    return true;
}

static bool start(struct p4_instance *instance, struct p4_bundle bundle, uint64_t seed,
                  struct error *error)
{
    if (!p4_model_open(&instance->model, bundle, error) || !keep_spec_text(instance, bundle, error))
        return false;
    instance->takes_turns = instance->worker_count > 1 && needs_turns(instance->model.spec);
    instance->tables = p4_content_build_tables(&instance->model, bundle, NULL, error);
    if (instance->tables)
        instance->state = p4_state_create(instance->tables, instance->worker_count, seed, error);
    if (!instance->state)
        return false;
    for (unsigned worker = 0; worker < instance->worker_count; worker++) {
        struct p4_objects objects = p4_state_objects(instance->state, worker);

        instance->runners[worker] = p4_runner_create(
            instance->model.spec, &objects, instance->takes_turns ? &instance->turn : NULL, error);
        if (!instance->runners[worker])
            return false;
    }
    return true;
}

struct p4_instance *p4_instance_create(struct p4_bundle bundle, unsigned worker_count,
                                       uint64_t seed, struct error *error)
{
    struct p4_instance *instance =
        calloc(1, sizeof(*instance) + worker_count * sizeof(struct p4_runner *));

    if (!instance) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    instance->worker_count = worker_count;
    /* It spins briefly and then blocks, as the worker that holds it may have lost its CPU. */
    instance->turn = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    if (start(instance, bundle, seed, error))
        return instance;
    p4_instance_free(instance);
    return NULL;
}

void p4_instance_free(struct p4_instance *instance)
{
    if (!instance)
        return;
    for (unsigned worker = 0; worker < instance->worker_count; worker++)
        p4_runner_free(instance->runners[worker]);
    if (instance->state)
        p4_state_free(instance->state);
    if (instance->tables)
        p4_tables_free(instance->tables);
    p4_model_close(&instance->model);
    free(instance->spec_text);
    free(instance);
}

struct program p4_instance_program(struct p4_instance *instance, unsigned worker)
{
    const struct p4_spec *spec = instance->model.spec;

    return (struct program){
        .context = instance->runners[worker],
        .run = p4_runner_run,
        .reads_switch = spec->reads_switch,
        .reasons = spec->drop_names,
        .reason_count = spec->drop_name_count,
    };
}

uint64_t p4_instance_bad_indexes(const struct p4_instance *instance)
{
    uint64_t count = 0;

    for (unsigned worker = 0; worker < instance->worker_count; worker++)
        count += p4_runner_bad_indexes(instance->runners[worker]);
    return count;
}

bool p4_instance_runs(const struct p4_instance *instance, struct p4_bundle bundle)
{
    struct p4_part spec = p4_bundle_spec(bundle);

    return bundle.length && spec.text_bytes == instance->spec_bytes &&
           memcmp(spec.text, instance->spec_text, spec.text_bytes) == 0;
}

struct p4_tables *p4_instance_swap_tables(struct p4_instance *instance, struct p4_tables *tables)
{
    struct p4_tables *old = instance->tables;

    p4_state_use(instance->state, tables);
    instance->tables = tables;
    return old;
}
