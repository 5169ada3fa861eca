#include "dataplane/team.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_launch.h>
#include <rte_lcore.h>

#include "dataplane/placement.h"
#include "dataplane/sflow_sampler.h"
#include "dataplane/worker.h"

/* Only jobs write it once the workers run, so the main thread may read it between them. */
struct team {
    struct meeting meeting;
    struct crew *crew;
    const struct plan *plan;
    struct sflow_samplers *samplers;
    unsigned port_count;
    uint8_t owners[MAX_LIVE_PORTS];
    struct live_port ports[MAX_LIVE_PORTS]; /* each its worker's */
    unsigned worker_count;
    struct timing_report timing; /* as of the last snapshot */
    struct worker_site sites[MAX_WORKERS];
    struct capture *captures[MAX_CAPTURES];
    struct event_ring *event_rings[MAX_WORKERS];
    struct wjh_log *log; /* the main thread's */
    struct worker workers[];
};

#define FOR_EACH_WORKER(each, team)                                                      \
    for (struct worker *each = (team)->workers; /* NOLINT(bugprone-macro-parentheses) */ \
         (each) < (team)->workers + (team)->worker_count; (each)++)

struct job {
    struct team *team;
    void (*run)(struct team *team, void *argument);
    void *argument;
};

static void wake_all(struct team *team)
{
    FOR_EACH_WORKER (worker, team)
        worker_wake(worker);
}

/* A job may leave any worker with something due. */
static void do_job(void *argument)
{
    const struct job *job = argument;

    FOR_EACH_WORKER (worker, job->team)
        if (worker->crew)
            worker_catch_up(worker);
    job->run(job->team, job->argument);
    FOR_EACH_WORKER (worker, job->team)
        worker_free_released(worker);
    wake_all(job->team);
}

static void run_job(struct team *team, void (*run)(struct team *team, void *argument),
                    void *argument)
{
    struct job job = {team, run, argument};

    meeting_call(&team->meeting, do_job, &job);
    wake_all(team);
    meeting_await(&team->meeting);
}

static void free_team(struct team *team)
{
    FOR_EACH_WORKER (worker, team)
        close(worker->wake_fd);
    for (unsigned index = 0; index < MAX_WORKERS; index++)
        event_ring_free(team->event_rings[index]);
    wjh_log_free(team->log);
    sflow_samplers_free(team->samplers);
    meeting_destroy(&team->meeting);
    free(team);
}

static bool add_worker(struct team *team, uint16_t cpu, struct packet_pool *pool,
                       struct clock clock)
{
    unsigned index = team->worker_count;
    struct worker *worker = &team->workers[index];

    worker->shared.events = team->event_rings[index] = event_ring_create();
    if (!worker->shared.events)
        return false;
    worker->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (worker->wake_fd < 0)
        return false;
    worker->index = index;
    worker->shared.clock = clock;
    worker->pool = pool;
    worker->meeting = &team->meeting;
    worker->all = team->workers;
    worker->ports = team->ports;
    team->sites[team->worker_count++] =
        (struct worker_site){cpu, (int)rte_lcore_to_socket_id(FIRST_WORKER_LCORE + index)};
    return true;
}

struct team *team_start(const struct eal_settings *eal, struct packet_pool *pool,
                        struct clock clock, struct error *error)
{
    size_t bytes = sizeof(struct team) + eal->worker_count * sizeof(struct worker);
    struct team *team = aligned_alloc(_Alignof(struct team), bytes);

    if (!team) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    memset(team, 0, bytes);
    meeting_init(&team->meeting, eal->worker_count);
    team->log = wjh_log_create();
    team->samplers = sflow_samplers_create(system_time_ns(CLOCK_REALTIME));
    while (team->worker_count < eal->worker_count) {
        if (!team->log || !team->samplers ||
            !add_worker(team, eal->worker_cpus[team->worker_count], pool, clock)) {
            error_format(error, STATUS_SYSTEM, "cannot start a worker: %s", strerror(errno));
            free_team(team);
            return NULL;
        }
    }

    /* It fails only for an lcore that is busy, and these have had nothing to do. */
    FOR_EACH_WORKER (worker, team)
        rte_eal_remote_launch(worker_run, worker, FIRST_WORKER_LCORE + worker->index);
    return team;
}

static void stop_job(struct team *team, void *argument)
{
    (void)argument;
    for (unsigned index = 0; index < team->port_count; index++)
        live_port_flush(&team->ports[index]);
    crew_destroy(team->crew);
    for (unsigned index = 0; index < team->port_count; index++)
        live_port_discard_backlog(&team->ports[index]);
    FOR_EACH_WORKER (worker, team) {
        worker->receiver_count = 0;
        worker->stopping = true;
    }
}

void team_stop(struct team *team)
{
    if (!team)
        return;
    run_job(team, stop_job, NULL);
    rte_eal_mp_wait_lcore();
    meeting_resume(&team->meeting); /* shows ThreadSanitizer that the workers have ended */
    free_team(team);
}

/* A link that is down by a fault is still polled, so that what comes is dropped at once. */
static void follow_links(struct team *team, bool is_new_plan)
{
    FOR_EACH_WORKER (worker, team)
        worker->receiver_count = 0;
    for (unsigned index = 0; index < team->port_count; index++) {
        struct worker *worker = &team->workers[team->owners[index]];
        struct live_port *port = &team->ports[index];

        live_port_follow_faults(port, is_new_plan);
        crew_set_link(team->crew, port->index, port->device->link_up && !port->faults.link_down);
        live_port_follow_link(port);
        if (port->link_up && (!port->device->driver->sends_only || port->host_tap))
            worker->receivers[worker->receiver_count++] = port;
    }
}

static void follow_links_job(struct team *team, void *argument)
{
    (void)argument;
    follow_links(team, false);
}

void team_follow_links(struct team *team)
{
    run_job(team, follow_links_job, NULL);
}

static void captures_job(struct team *team, void *argument)
{
    (void)argument;
    for (unsigned index = 0; index < team->port_count; index++)
        live_port_set_captures(&team->ports[index], team->captures, team->owners[index]);
}

void team_set_captures(struct team *team, struct capture *const captures[MAX_CAPTURES])
{
    memcpy(team->captures, captures, sizeof(team->captures));
    run_job(team, captures_job, NULL);
}

static void management_job(struct team *team, void *argument)
{
    FOR_EACH_WORKER (worker, team) {
        worker->shared.management_fd = *(const int *)argument;
        worker->shared.is_managed = worker->shared.management_fd >= 0;
    }
    for (unsigned index = 0; index < team->port_count; index++) {
        team->ports[index].told = (struct link_status){0};
        team->ports[index].heard_ps = team->ports[index].owner->now_ps;
    }
}

void team_set_management_socket(struct team *team, int fd)
{
    run_job(team, management_job, &fd);
}

struct commit {
    const struct plan *plan;
    const struct live_params *live;
    struct device *const *devices;
    struct p4_change *program;
    uint64_t poll_gap_ps;
    uint8_t owners[MAX_LIVE_PORTS];
    struct error *error;
    bool done;
};

/* The port's number after the change, if it keeps its name and its device; or NO_PORT. */
static uint16_t successor(const struct team *team, const struct live_port *port,
                          const struct commit *commit)
{
    const char *name = plan_params(team->plan)->ports[port->index].name;
    uint16_t index = switch_params_find_port(plan_params(commit->plan), name);

    return index != NO_PORT && commit->devices[index] == port->device ? index : NO_PORT;
}

static void book_losses(struct team *team)
{
    for (unsigned index = 0; index < team->port_count; index++)
        live_port_book_losses(&team->ports[index]);
}

/* Losses can be booked only while the pipeline still has the port. */
static void settle_leaving_ports(struct team *team, const struct commit *commit)
{
    for (unsigned index = 0; index < team->port_count; index++) {
        struct live_port *port = &team->ports[index];

        if (successor(team, port, commit) != NO_PORT)
            continue;
        live_port_flush(port);
        while (port->backlog_count) {
            live_port_discard_backlog(port);
            pipeline_unblock_port(port->owner->pipeline, port->index);
        }
    }
    book_losses(team);
}

static bool create_crew(struct team *team, const struct commit *commit)
{
    struct pipeline_driver drivers[MAX_WORKERS];

    FOR_EACH_WORKER (worker, team) {
        drivers[worker->index] = worker_driver(worker);
        worker->shared.plan = commit->plan;
    }
    team->crew =
        crew_create(commit->plan, commit->owners, drivers, team->worker_count, commit->error);
    if (!team->crew)
        return false;
    FOR_EACH_WORKER (worker, team) {
        worker->crew = team->crew;
        worker->has_company = team->worker_count > 1;
        worker->shared.pipeline = crew_pipeline(team->crew, worker->index);
        worker->gap_start_ps = worker->shared.now_ps = clock_now_ps(&worker->shared.clock);
    }

    /* The first round catches up, since InfiniBand ports send at once and have no devices yet. */
    for (uint16_t port = 0; port < plan_params(commit->plan)->port_count; port++) {
        const struct port_owner *owner = &team->workers[commit->owners[port]].shared;

        pipeline_skip_stall(owner->pipeline, port, owner->now_ps, 0);
    }
    return true;
}

static bool change_crew(struct team *team, const struct commit *commit)
{
    settle_leaving_ports(team, commit);
    return crew_commit(team->crew, commit->plan, commit->owners, commit->error);
}

static void change_ports(struct team *team, const struct commit *commit)
{
    const struct switch_params *params = plan_params(commit->plan);
    struct live_port ports[MAX_LIVE_PORTS];

    for (unsigned index = 0; index < params->port_count; index++)
        ports[index] = (struct live_port){.owner = &team->workers[commit->owners[index]].shared,
                                          .device = commit->devices[index]};
    for (unsigned old = 0; old < team->port_count; old++) {
        uint16_t index = switch_params_find_port(params, plan_params(team->plan)->ports[old].name);

        if (successor(team, &team->ports[old], commit) != NO_PORT)
            ports[index] = team->ports[old];
        else if (index != NO_PORT) /* counters outlast the device */
            ports[index].pauses.lapses = team->ports[old].pauses.lapses;
    }
    FOR_EACH_WORKER (worker, team) {
        worker->backlogged = worker->own_ports = 0;
        worker->shared.plan = commit->plan;
        worker->allowed_gap_ps = commit->poll_gap_ps;
        worker->may_sleep = commit->live->idle != IDLE_POLL;
    }
    team->port_count = params->port_count;
    sflow_samplers_configure(team->samplers, params, commit->live->sflow.sample_rate);
    for (unsigned index = 0; index < team->port_count; index++) {
        const struct device_params *device = &commit->live->devices[index];
        struct worker *worker = &team->workers[commit->owners[index]];

        team->owners[index] = commit->owners[index];
        team->ports[index] = ports[index];
        team->ports[index].sampler = sflow_sampler_of(team->samplers, index);
        live_port_configure(&team->ports[index], index, device->rx_pacing);
        worker->own_ports |= 1U << index;
        worker->backlogged |= (uint64_t)(ports[index].backlog_count != 0) << index;

        /* A NIC's ring can fill in less than a nap, and nothing holds its sender back. */
        if (device->kind == DEVICE_PCI && commit->live->idle == IDLE_AUTO)
            worker->may_sleep = false;
    }
}

static void commit_job(struct team *team, void *argument)
{
    struct commit *commit = argument;

    commit->done = team->crew ? change_crew(team, commit) : create_crew(team, commit);
    if (!commit->done)
        return;
    p4_change_make(commit->program, team->crew);
    change_ports(team, commit);
    team->plan = commit->plan;
    captures_job(team, NULL);
    follow_links(team, true);
}

static bool choose_owners(const struct team *team, struct commit *commit)
{
    const struct switch_params *params = plan_params(commit->plan);
    struct port_wish wishes[MAX_LIVE_PORTS];

    for (unsigned index = 0; index < params->port_count; index++) {
        const char *name = params->ports[index].name;
        uint16_t old =
            team->plan ? switch_params_find_port(plan_params(team->plan), name) : NO_PORT;

        wishes[index] = (struct port_wish){
            .name = name,
            .cpu = commit->live->devices[index].cpu,
            .numa_node = commit->devices[index]->numa_node,
            .worker = old == NO_PORT ? NO_WORKER : team->owners[old],
        };
    }
    return place_ports(wishes, params->port_count, team->sites, team->worker_count, commit->owners,
                       commit->error);
}

bool team_commit(struct team *team, const struct plan *plan, const struct live_params *live,
                 uint64_t poll_gap_ps, struct device *const *devices, struct p4_change *program,
                 struct error *error)
{
    struct commit commit = {.plan = plan,
                            .live = live,
                            .poll_gap_ps = poll_gap_ps,
                            .devices = devices,
                            .program = program,
                            .error = error};

    if (choose_owners(team, &commit))
        run_job(team, commit_job, &commit);
    return commit.done;
}

const struct plan *team_plan(const struct team *team)
{
    return team->plan;
}

struct pipeline *team_pipeline_of(const struct team *team, uint16_t port)
{
    return crew_pipeline(team->crew, team->owners[port]);
}

unsigned team_owner(const struct team *team, uint16_t port)
{
    return team->owners[port];
}

struct snapshot_request {
    unsigned parts;
    struct snapshot *snapshot;
};

static void report_timing(struct team *team)
{
    struct timing_report *timing = &team->timing;

    timing->poll_gap_ps = team->workers->allowed_gap_ps;
    timing->worker_count = team->worker_count;
    FOR_EACH_WORKER (worker, team)
        timing->workers[worker->index] =
            (struct worker_timing){team->sites[worker->index].cpu, worker->may_sleep,
                                   worker->longest_gap_ps, worker->long_gaps};
    for (unsigned index = 0; index < team->port_count; index++)
        timing->ports[index] =
            (struct port_timing){team->owners[index], team->ports[index].holdback.packet_count,
                                 team->ports[index].pauses.lapses};
}

const struct timing_report *team_timing(const struct team *team)
{
    return &team->timing;
}

void team_collect_events(struct team *team)
{
    event_rings_drain(team->event_rings, team->worker_count, team->log,
                      clock_now_ps(&team->workers->shared.clock), system_time_ns(CLOCK_REALTIME));
}

struct sflow_samplers *team_samplers(const struct team *team)
{
    return team->samplers;
}

struct wjh_log *team_log(const struct team *team)
{
    return team->log;
}

static void snapshot_job(struct team *team, void *argument)
{
    struct snapshot_request *request = argument;

    book_losses(team);
    report_timing(team);
    request->snapshot = crew_snapshot(team->crew, request->parts);
    team_collect_events(team);
}

struct snapshot *team_snapshot(struct team *team, unsigned parts)
{
    struct snapshot_request request = {.parts = parts};

    team_collect_events(team); /* so that the job has few left */
    run_job(team, snapshot_job, &request);
    return request.snapshot;
}

static void clear_watermarks_job(struct team *team, void *argument)
{
    (void)argument;
    crew_clear_watermarks(team->crew);
    FOR_EACH_WORKER (worker, team)
        worker->longest_gap_ps = 0;
}

void team_clear_watermarks(struct team *team)
{
    run_job(team, clear_watermarks_job, NULL);
}

static void clear_telemetry_job(struct team *team, void *argument)
{
    (void)argument;
    crew_clear_telemetry(team->crew);
}

void team_clear_telemetry(struct team *team)
{
    run_job(team, clear_telemetry_job, NULL);
}

struct errand {
    void (*job)(void *);
    void *argument;
};

static void errand_job(struct team *team, void *argument)
{
    const struct errand *errand = argument;

    (void)team;
    errand->job(errand->argument);
}

void team_do(struct team *team, void (*job)(void *), void *argument)
{
    run_job(team, errand_job, &(struct errand){job, argument});
}
