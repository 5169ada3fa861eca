#include "dataplane/trace_desk.h"

#include <stdlib.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "control/events/frame_filter.h"
#include "control/view/build.h"
#include "control/view/trace.h"
#include "dataplane/service.h"
#include "dataplane/team.h"
#include "p4/stage/stage.h"
#include "pipeline/trace/scratch.h"

struct errand {
    struct tracer *tracer;
    struct pipeline *pipeline;
    struct trace *copy;
};

static void attach_job(void *argument)
{
    struct errand *errand = argument;

    tracer_attach(errand->tracer, errand->pipeline);
}

static void detach_job(void *tracer)
{
    tracer_detach(tracer);
}

static void copy_job(void *argument)
{
    struct errand *errand = argument;

    *errand->copy = *tracer_trace(errand->tracer);
}

void trace_desk_clear(struct trace_desk *desk)
{
    if (desk->tracer)
        dataplane_while_still(desk->dataplane, detach_job, desk->tracer);
    tracer_free(desk->tracer);
    frame_filter_free(desk->filter);
    desk->tracer = NULL;
    desk->filter = NULL;
}

static bool find_port(const struct trace_desk *desk, const struct message *request, uint16_t *port,
                      struct trace_target *target, struct error *error)
{
    return service_need_running(desk->dataplane, error) &&
           trace_aim(target, dataplane_params(desk->dataplane), request_field(request, "port"),
                     port, error);
}

static bool read_number(const struct message *request, const char *name, uint64_t most,
                        uint64_t *value, struct error *error)
{
    const char *text = request_field(request, name);

    return (integer_parse(text, value, error) && *value >= 1 && *value <= most) ||
           REFUSE(error, "%s '%s': allowed are 1 to %ju", name, EXCERPT(text), (uintmax_t)most);
}

static bool handle_start(void *context, const struct message *request, struct reply *reply,
                         struct error *error)
{
    struct trace_desk *desk = context;
    struct trace_target target = {.fits = trace_filter_fits};
    uint16_t port;

    if (!find_port(desk, request, &port, &target, error) ||
        !read_number(request, "packet", UINT64_MAX, &target.skipped_packets, error) ||
        !read_number(request, "timeout_ps", MAX_DURATION_PS, &target.patience_ps, error))
        return false;

    struct frame_filter *filter =
        frame_filter_compile(request_field(request, "filter"),
                             is_infiniband(&dataplane_params(desk->dataplane)->global), error);

    if (!filter)
        return false;
    trace_desk_clear(desk);
    target.filter = desk->filter = filter;
    target.skipped_packets--;
    desk->tracer = tracer_create(&target);
    if (!desk->tracer)
        return FAIL_NO_MEMORY(error);
    dataplane_while_still(desk->dataplane, attach_job,
                          &(struct errand){desk->tracer,
                                           team_pipeline_of(dataplane_team(desk->dataplane), port),
                                           NULL});
    return reply_add_line(reply, BUILD_OBJECT(NUMBER("trace", ++desk->number)), error);
}

static bool handle_read(void *context, const struct message *request, struct reply *reply,
                        struct error *error)
{
    struct trace_desk *desk = context;
    uint64_t number;

    if (!read_number(request, "trace", UINT64_MAX, &number, error))
        return false;
    if (!desk->tracer || number != desk->number)
        return FAIL(error, STATUS_SYSTEM, "the trace was ended by another, or by a restart");

    struct errand errand = {desk->tracer, NULL, malloc(sizeof(struct trace))};

    if (!errand.copy)
        return FAIL_NO_MEMORY(error);
    if (strcmp(request_field(request, "action"), "stop") == 0)
        dataplane_while_still(desk->dataplane, detach_job, desk->tracer);
    dataplane_while_still(desk->dataplane, copy_job, &errand);

    bool added = reply_add_line(reply, trace_json(errand.copy), error);

    free(errand.copy);
    return added;
}

static bool imagine(struct dataplane *dataplane, struct tracer *tracer, uint16_t port,
                    struct payload frame, struct error *error)
{
    struct snapshot *snapshot =
        dataplane_snapshot(dataplane, SNAPSHOT_FDB | SNAPSHOT_NEIGHBORS, error);
    struct pipeline *scratch =
        snapshot ? scratch_create(team_plan(dataplane_team(dataplane)), snapshot, error) : NULL;
    struct p4_instance *program;
    bool traced = scratch && p4_stage_start(scratch, snapshot->params, &program, error) &&
                  scratch_trace(scratch, tracer, port, (const uint8_t *)frame.bytes,
                                (uint32_t)frame.length, false, error);

    pipeline_destroy(scratch);
    snapshot_free(snapshot);
    return traced;
}

static bool handle_imagine(void *context, const struct message *request, struct reply *reply,
                           struct error *error)
{
    struct trace_desk *desk = context;
    struct trace_target target = {0};
    uint16_t port;

    if (!find_port(desk, request, &port, &target, error))
        return false;
    if (!request->payload.length || request->payload.length > UINT16_MAX)
        return REFUSE(error, "the frame has %zu bytes; allowed are 1 to %d",
                      request->payload.length, UINT16_MAX);

    struct tracer *tracer = tracer_create(&target);
    bool done = tracer ? imagine(desk->dataplane, tracer, port, request->payload, error) &&
                             reply_add_line(reply, trace_json(tracer_trace(tracer)), error)
                       : FAIL_NO_MEMORY(error);

    tracer_free(tracer);
    return done;
}

static bool handle_switch(void *context, const struct message *request, struct reply *reply,
                          struct error *error)
{
    struct trace_desk *desk = context;
    char mac[MAC_TEXT_BYTES];

    (void)request;
    if (!service_need_running(desk->dataplane, error))
        return false;

    const struct global_params *global = &dataplane_params(desk->dataplane)->global;

    return reply_add_line(
        reply,
        BUILD_OBJECT(TEXT("mode", is_infiniband(global) ? "infiniband" : "ethernet"),
                     TEXT("mac", mac_format(&global->mac, mac))),
        error);
}

struct request_table trace_desk_requests(struct trace_desk *desk, const struct request_table *more)
{
    static const struct request_kind kinds[] = {
        {.name = "trace_switch", .handle = handle_switch},
        {.name = "trace_frame",
         .handle = handle_imagine,
         .fields = {"port"},
         .takes_payload = true},
        {.name = "trace_start",
         .handle = handle_start,
         .fields = {"port", "filter", "packet", "timeout_ps"}},
        {.name = "trace_read", .handle = handle_read, .fields = {"trace", "action"}},
        {0},
    };

    return (struct request_table){kinds, desk, more};
}
