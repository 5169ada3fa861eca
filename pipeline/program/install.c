/* Puts a program in a pipeline, and takes it out. */
#include <stdlib.h>

#include "pipeline/program/stage.h"
#include "pipeline/state.h"

#define HOST_PREFIX "host_"

bool program_check_reason(const char *name, struct error *error)
{
    if (!*name || strlen(name) >= DROP_NAME_BYTES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the drop reason '%.100s' has %zu bytes, and may have 1 to %d", name,
                    strlen(name), DROP_NAME_BYTES - 1);
    if (strncmp(name, HOST_PREFIX, strlen(HOST_PREFIX)) == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the drop reason '%s' begins with " HOST_PREFIX
                    ", which is kept for loss in the machine",
                    name);
    return true;
}

static bool make_reason(const char *name, struct program_reason *made, struct error *error)
{
    if (!program_check_reason(name, error))
        return false;
    for (enum drop_reason reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++) {
        if (strcmp(drop_reason_info(reason)->name, name) == 0) {
            *made = (struct program_reason){reason, NULL};
            return true;
        }
    }
    *made = (struct program_reason){DROP_P4_DROP, calloc(1, sizeof(struct own_drop))};
    if (!made->own)
        return FAIL_NO_MEMORY(error);
    memcpy(made->own->name, name, strlen(name) + 1);
    return true;
}

static void free_stage(struct program_stage *stage)
{
    for (unsigned index = 0; !stage->is_installed && index < stage->program.reason_count; index++)
        free(stage->reasons[index].own);
    free(stage);
}

struct program_stage *program_stage_create(const struct program *program, struct error *error)
{
    if (program->reason_count > MAX_PROGRAM_REASONS) {
        error_format(error, STATUS_BAD_INPUT, "the program has %u drop reasons; the limit is %d",
                     program->reason_count, MAX_PROGRAM_REASONS);
        return NULL;
    }

    struct program_stage *stage =
        calloc(1, sizeof(*stage) + program->reason_count * sizeof(*stage->reasons));

    if (!stage) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    stage->program = *program;
    stage->program.reasons = NULL;
    for (unsigned index = 0; index < program->reason_count; index++) {
        if (!make_reason(program->reasons[index], &stage->reasons[index], error)) {
            free_stage(stage);
            return NULL;
        }
    }
    return stage;
}

void program_stage_free(struct program_stage *stage)
{
    if (!stage)
        return;
    if (stage->program.release)
        stage->program.release(stage->program.owned);
    free_stage(stage);
}

/* Takes `wanted`. A name that an earlier program had goes on from its count. */
static struct own_drop *adopt_reason(struct pipeline *pipeline, struct own_drop *wanted)
{
    struct own_drop **own = &pipeline->own_drops;

    while (*own && strcmp((*own)->name, wanted->name) != 0)
        own = &(*own)->next;
    if (*own)
        free(wanted);
    else
        *own = wanted;
    return *own;
}

void pipeline_set_program(struct pipeline *pipeline, struct program_stage *stage)
{
    program_stage_free(pipeline->program_stage);
    pipeline->program_stage = stage;
    load_review(pipeline);
    if (!stage)
        return;
    stage->is_installed = true;
    for (unsigned index = 0; index < stage->program.reason_count; index++)
        if (stage->reasons[index].own)
            stage->reasons[index].own = adopt_reason(pipeline, stage->reasons[index].own);
}

void program_destroy(struct pipeline *pipeline)
{
    program_stage_free(pipeline->program_stage);
    pipeline->program_stage = NULL;
    while (pipeline->own_drops) {
        struct own_drop *own = pipeline->own_drops;

        pipeline->own_drops = own->next;
        free(own);
    }
}
