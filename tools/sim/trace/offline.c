/* Traces in virtual time: in an idle switch, or in the midst of a replay. */
#include <stdlib.h>
#include <unistd.h>

#include "control/events/frame_filter.h"
#include "control/view/trace.h"
#include "p4/stage/stage.h"
#include "pipeline/trace/scratch.h"
#include "tools/sim/files.h"
#include "tools/sim/gen/builder.h"
#include "tools/sim/replay/command.h"
#include "tools/sim/trace/request.h"

static json_t *finish(struct tracer *tracer, bool traced, struct error *error)
{
    json_t *json = traced ? trace_json(tracer_trace(tracer)) : NULL;

    if (traced && !json)
        (void)FAIL_NO_MEMORY(error);
    tracer_free(tracer);
    return json;
}

static json_t *trace_in_plan(const struct trace_request *request, const struct plan *plan,
                             struct error *error)
{
    const struct switch_params *params = plan_params(plan);
    struct trace_target target = {0};
    struct p4_instance *program;
    uint16_t port;

    if (!trace_aim(&target, params, request->port, &port, error))
        return NULL;

    struct built *built =
        trace_build(request, &params->global.mac, is_infiniband(&params->global), error);
    struct pipeline *scratch = built ? scratch_create(plan, NULL, error) : NULL;
    struct tracer *tracer = tracer_create(&target);
    bool traced = scratch && (tracer || FAIL_NO_MEMORY(error)) &&
                  p4_stage_start(scratch, params, &program, error) &&
                  scratch_trace(scratch, tracer, port, built->frame, built->bytes, true, error);

    pipeline_destroy(scratch);
    free(built);
    return finish(tracer, traced, error);
}

json_t *trace_in_configuration(const struct trace_request *request, struct error *error)
{
    struct plan *plan =
        replay_load_plan(request->config_path, request->settings, request->setting_count, error);
    json_t *json = plan ? trace_in_plan(request, plan, error) : NULL;

    plan_free(plan);
    return json;
}

struct hunt {
    const struct trace_request *request;
    struct frame_filter *filter;
    struct tracer *tracer;
};

static struct tracer *make_tracer(void *context, const struct switch_params *params,
                                  struct error *error)
{
    struct hunt *hunt = context;
    struct trace_target target = {.fits = trace_filter_fits,
                                  .skipped_packets = hunt->request->packet - 1};
    uint16_t port;

    if (!trace_aim(&target, params, hunt->request->port, &port, error))
        return NULL;
    target.filter = hunt->filter =
        frame_filter_compile(hunt->request->filter, is_infiniband(&params->global), error);
    hunt->tracer = hunt->filter ? tracer_create(&target) : NULL;
    if (hunt->filter && !hunt->tracer)
        (void)FAIL_NO_MEMORY(error);
    return hunt->tracer;
}

json_t *trace_in_replay(const struct trace_request *request, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    char *folder =
        file_join(temporary && *temporary ? temporary : "/tmp", "sluice-trace-XXXXXX", "");
    int count = request->replay_argument_count;
    char **arguments = calloc((size_t)count + 4, sizeof(*arguments));
    struct hunt hunt = {.request = request};
    bool traced = folder && arguments ? mkdtemp(folder) || file_failed(error, "make", folder)
                                      : FAIL_NO_MEMORY(error);

    if (traced) {
        arguments[0] = "replay";
        arguments[1] = "--out";
        arguments[2] = folder;
        memcpy(arguments + 3, request->replay_arguments, count * sizeof(*arguments));
        optind = 0;
        traced = replay_for_trace(count + 3, arguments, make_tracer, &hunt, error) && hunt.tracer;
        rmdir(folder);
    }
    frame_filter_free(hunt.filter);
    free(arguments);
    free(folder);
    return finish(hunt.tracer, traced, error);
}
