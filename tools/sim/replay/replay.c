#include "tools/sim/replay/replay.h"

#include <stdlib.h>

#include "p4/stage/stage.h"
#include "tools/sim/replay/program_report.h"
#include "tools/sim/replay/run.h"

static struct packet *allocate(void *context, uint32_t bytes)
{
    return arena_allocate(((struct run *)context)->arena, bytes, bytes);
}

static struct packet *allocate_frame(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    if (stored_bytes > UINT16_MAX)
        return NULL;
    return arena_allocate(((struct run *)context)->arena, (uint16_t)stored_bytes, frame_bytes);
}

static struct packet *copy(void *context, const struct packet *packet)
{
    return arena_copy(((struct run *)context)->arena, packet);
}

static void release(void *context, struct packet *packet)
{
    arena_release(((struct run *)context)->arena, packet);
}

static bool transmit(void *context, uint16_t port, struct packet **packets, unsigned count)
{
    struct run *run = context;
    unsigned active = count;

    /* A link may go on repeating its credits long after the traffic. */
    while (active && packet_length(packets[active - 1]) == CREDIT_PACKET_BYTES)
        active--;
    if (active)
        run_note_activity(run, packets[active - 1]->departure_ps);
    for (unsigned index = 0; index < count; index++) {
        struct packet *packet = packets[index];

        run->failed = run->failed ||
                      !recorder_sent(run->recorder, port, packet,
                                     run_timestamp_ns(run, packet->departure_ps), run->error) ||
                      !run->kind->hear(run, port, packet);
        arena_release(run->arena, packet);
    }
    return true;
}

static void dropped(void *context, const struct packet *packet, const struct drop_record *record)
{
    struct run *run = context;
    struct wjh_event event;

    if (run->failed)
        return;
    run_note_activity(run, record->time_ps);
    if (run->params->recording)
        recording_note_drop(run->params->recording, record);
    event_of_drop(&event, plan_params(run->params->plan), packet, record);
    event.unix_time_ns = run_timestamp_ns(run, record->time_ps);
    wjh_log_add(run->result.log, &event);
    run->failed = !recorder_dropped(run->recorder, &event, packet, run->error);
}

static void noticed(void *context, const struct packet *packet, const struct notice *notice)
{
    struct run *run = context;
    struct wjh_event event;

    if (run->failed)
        return;
    if (run->params->recording)
        recording_note_notice(run->params->recording, notice);
    event_of_notice(&event, plan_params(run->params->plan), packet, notice);
    event.unix_time_ns = run_timestamp_ns(run, notice->time_ps);
    wjh_log_add(run->result.log, &event);
}

static void note_start(struct replay_result *result, const struct playlist *playlist)
{
    /* A lane's cursor leaves its first frame only by sending it. */
    if (!playlist || !playlist->cursors[0].merge->frame)
        return;
    if (playlist->start_ns < result->start_ns)
        result->start_ns = playlist->start_ns;
    if (playlist->start_ns > result->latest_start_ns)
        result->latest_start_ns = playlist->start_ns;
}

static bool add_hosts(struct run *run)
{
    const struct replay_params *params = run->params;
    struct track *unused = run->tracks;

    run->result.start_ns = UINT64_MAX;
    for (uint16_t port = 0; port < plan_params(params->plan)->port_count; port++) {
        struct feed feed = {
            .plan = params->plan,
            .port = port,
            .obeys_flow_control = params->obeys_flow_control,
            .tracks = unused,
            .scratch_folder = params->folder,
        };

        for (size_t index = 0; index < params->input_count; index++)
            if (params->inputs[index].port == port)
                feed.tracks[feed.track_count++] =
                    (struct track){params->inputs[index].source, params->inputs[index].treatment,
                                   params->inputs[index].cleanup};
        unused += feed.track_count;
        if (!run->kind->add(run, &feed))
            return false;
        note_start(&run->result, run->playlists[port]);
    }
    return run->result.start_ns != UINT64_MAX ||
           FAIL(run->error, STATUS_BAD_INPUT, "%s: holds no packets: it ends before packet 1%s",
                source_name(params->inputs[0].source),
                params->input_count > 1 ? ", as do the other inputs" : "");
}

static bool start_switch(struct run *run)
{
    const struct plan *plan = run->params->plan;
    const struct pipeline_driver driver = {
        .context = run,
        .cut_through = true,
        .sound_links = true,
        .credit_by_call = true,
        .allocate = allocate,
        .allocate_frame = allocate_frame,
        .copy = copy,
        .release = release,
        .transmit = transmit,
        .dropped = dropped,
        .noticed = noticed,
    };

    run->arena = arena_create();
    run->result.log = wjh_log_create();
    if (!run->arena || !run->result.log)
        return FAIL_NO_MEMORY(run->error);
    run->pipeline = pipeline_create(plan, &driver, run->error);
    if (run->pipeline && run->params->tracer)
        tracer_attach(run->params->tracer, run->pipeline);
    return run->pipeline &&
           p4_stage_start(run->pipeline, plan_params(plan), &run->program, run->error);
}

static bool set_up(struct run *run)
{
    const struct replay_params *params = run->params;
    const struct switch_params *switch_params = plan_params(params->plan);
    bool infiniband = is_infiniband(&switch_params->global);

    run->progress = progress_start();
    run->kind = infiniband ? &infiniband_hosts : &ethernet_hosts;
    run->hosts = calloc(1, run->kind->state_bytes);
    run->tracks = calloc(params->input_count, sizeof(*run->tracks));
    if (!run->hosts || !run->tracks)
        return FAIL_NO_MEMORY(run->error);
    if (!add_hosts(run))
        return false;
    run->anchor_ns = run->result.start_ns;
    run->start = run->now = moment_of_ns(run->anchor_ns);
    run->next_fault = params->fault_count ? run->start : MOMENT_NEVER;
    run->recorder =
        recorder_create(params->folder, infiniband ? CAPTURE_INFINIBAND : CAPTURE_ETHERNET,
                        params->port_names, switch_params->port_count, run->error);
    return run->recorder && start_switch(run);
}

/* Results must not depend on the machine, so a want of memory is a failure and not a drop. */
static bool take_snapshot(struct run *run)
{
    run->result.snapshot = pipeline_snapshot(run->pipeline, run->params->snapshot_parts);
    return (run->result.snapshot && run->result.snapshot->drops[DROP_HOST_NO_MEMORY] == 0) ||
           FAIL_NO_MEMORY(run->error);
}

static bool report_program(struct run *run)
{
    if (!run->program)
        return true;
    run->result.program =
        program_report(run->program, run_pipeline_time_ps(run, run->now), !run->hosts);
    return run->result.program || FAIL_NO_MEMORY(run->error);
}

static void tear_down(struct run *run)
{
    progress_erase(&run->progress);
    run->failed = true; /* nothing more is recorded */
    if (run->params->tracer)
        tracer_detach(run->params->tracer);
    if (run->pipeline)
        pipeline_destroy(run->pipeline);
    recorder_free(run->recorder);
    if (run->hosts)
        run->kind->remove(run);
    free(run->hosts);
    free(run->tracks);
    arena_destroy(run->arena);
    free(run);
}

static bool play(struct run *run)
{
    struct recording *recording = run->params->recording;

    return set_up(run) && run->kind->drive(run) && recorder_finish(run->recorder, run->error) &&
           (!recording || recording_finish(recording, run->pipeline, run->error));
}

static bool run_switch(bool (*action)(struct run *run), const struct replay_params *params,
                       struct replay_result *result, struct error *error)
{
    struct run *run = calloc(1, sizeof(*run));

    if (!run)
        return FAIL_NO_MEMORY(error);
    run->params = params;
    run->error = error;

    bool done = action(run) && take_snapshot(run) && report_program(run);

    *result = run->result;
    tear_down(run);
    if (!done)
        replay_result_free(result);
    return done;
}

bool replay_run(const struct replay_params *params, struct replay_result *result,
                struct error *error)
{
    return run_switch(play, params, result, error);
}

bool replay_idle(const struct plan *plan, unsigned snapshot_parts, struct replay_result *result,
                 struct error *error)
{
    return run_switch(start_switch,
                      &(struct replay_params){.plan = plan, .snapshot_parts = snapshot_parts},
                      result, error);
}

void replay_result_free(struct replay_result *result)
{
    if (result->snapshot)
        snapshot_free(result->snapshot);
    wjh_log_free(result->log);
    free(result->senders);
    json_decref(result->program);
    *result = (struct replay_result){0};
}
