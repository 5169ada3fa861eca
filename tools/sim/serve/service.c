/* When the jobs of a fabric that is held open start, and the thread on which they run. */
#include "tools/sim/serve/service.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/protocol/system_time.h"
#include "tools/sim/interrupt.h"

/* A manager is at rest once it has sent nothing for this long, and has hardly used the CPU. */
#define REST_US 250000
#define RESTING_CPU_MS 5
#define LEAST_MANAGER_PAUSE_US 1000

void service_run_managers(struct service *service)
{
    struct routing *routing = service->held.simulation.routing;
    uint64_t now_ns = monotonic_ns(), passed_ps = (now_ns - service->managed_ns) * PS_PER_NS;
    struct error error;

    if (service->is_running || service->held.is_prepared)
        return;
    service->managed_ns = now_ns;
    routing_restart_time(routing);
    routing_set_time(routing, passed_ps);
    if (routing_next_ps(routing) <= passed_ps && !routing_converge(routing, &error))
        daemon_log("%s", error.message);
    if (routing_next_ps(routing) == UINT64_MAX)
        return;

    uint64_t pause_us = (routing_next_ps(routing) - passed_ps) / PS_PER_US + LEAST_MANAGER_PAUSE_US;

    if (event_add(service->manager_timer, &(struct timeval){(time_t)(pause_us / 1000000),
                                                            (suseconds_t)(pause_us % 1000000)}) !=
        0)
        daemon_log("cannot keep the built-in managers' time any longer");
}

static void on_manager_timer(evutil_socket_t fd, short what, void *service)
{
    (void)fd, (void)what;
    service_run_managers(service);
}

static void *run(void *context)
{
    struct service *service = context;

    held_run(&service->held);
    if (eventfd_write(service->done_fd, 1) != 0)
        daemon_log("cannot tell that the run has ended");
    return NULL;
}

static void end_run(struct service *service)
{
    const struct error *verdict = &service->held.outcome.verdict;

    service->is_running = false;
    service->is_stirred = true; /* by its events */
    service->run_count++;
    daemon_log("run %u has ended: %s", service->run_count,
               verdict->status ? verdict->message : "every job finished");
    if (service->umad && !umad_server_pause(service->umad, false))
        daemon_log("cannot listen to the tools any longer");
    service->managed_ns = monotonic_ns();
    service_run_managers(service);
}

static void start_run(struct service *service)
{
    service->is_due = false;
    service->is_running = true;
    daemon_log("run %u is starting", service->run_count + 1);
    if ((!service->umad || umad_server_pause(service->umad, true)) &&
        pthread_create(&service->runner, NULL, run, service) == 0)
        return;
    error_format(&service->held.outcome.verdict, STATUS_SYSTEM,
                 "cannot start a thread for the jobs");
    end_run(service);
}

static void on_done(evutil_socket_t fd, short what, void *context)
{
    struct service *service = context;

    (void)what;
    if (eventfd_read(fd, &(eventfd_t){0}) != 0 || pthread_join(service->runner, NULL) != 0)
        return;
    end_run(service);
    service_review(service);
}

/* Only the first run waits for a subnet. After that, what is broken is there to be seen. */
static bool may_start(const struct service *service)
{
    return service->is_up || service->run_count || !service->held.spec->external_manager;
}

static void look(struct service *service)
{
    struct umad_census before = service->census;

    if (service->umad)
        service->census = umad_server_census(service->umad);
    service->is_up = service->held.is_prepared || held_is_up(&service->held);
    service->is_stirred |= service->census.manager_smps != before.manager_smps ||
                           service->census.manager_cpu_ms > before.manager_cpu_ms + RESTING_CPU_MS;
}

void service_review(struct service *service)
{
    if (service->is_running)
        return;
    look(service);
    if (!service->is_due || !may_start(service))
        return;
    if (!service->census.manager_count)
        start_run(service);
    else if (!evtimer_pending(service->rest_timer, NULL))
        event_active(service->rest_timer, EV_TIMEOUT, 0);
}

static void on_rest_timer(evutil_socket_t fd, short what, void *context)
{
    struct service *service = context;

    (void)fd, (void)what;
    if (!service->is_due || service->is_running)
        return;
    look(service);

    bool is_at_rest = !service->is_stirred || !service->census.manager_count;

    service->is_stirred = false;
    if (is_at_rest && may_start(service))
        start_run(service);
    else if (!is_at_rest && event_add(service->rest_timer, &(struct timeval){0, REST_US}) != 0)
        daemon_log("cannot wait for the manager any longer");
}

/* This is on the way of every MAD, so it leaves looking at the whole subnet to the timer. */
static void on_heard(void *context)
{
    struct service *service = context;

    service_run_managers(service);
    if (service->is_due && !evtimer_pending(service->rest_timer, NULL))
        event_active(service->rest_timer, EV_TIMEOUT, 0);
}

bool service_start(struct service *service, struct event_base *events, struct error *error)
{
    struct held_fabric *held = &service->held;

    service->started_s = time(NULL);
    service->is_due = held->spec->job_count;
    service->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    service->done = event_new(events, service->done_fd, EV_READ | EV_PERSIST, on_done, service);
    service->rest_timer = evtimer_new(events, on_rest_timer, service);
    service->manager_timer = evtimer_new(events, on_manager_timer, service);
    service->managed_ns = monotonic_ns();
    if (service->done_fd < 0 || !service->done || !service->rest_timer || !service->manager_timer ||
        event_add(service->done, NULL) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot make an event loop");
    if (held->subnets)
        service->umad = umad_server_open(events, held->subnets, held->simulation.topology,
                                         (struct umad_watcher){service, on_heard}, error);
    return !held->subnets || service->umad;
}

void service_stop(struct service *service)
{
    if (service->is_running) {
        interrupt_request();
        (void)pthread_join(service->runner, NULL);
    }
    umad_server_close(service->umad);
    if (service->rest_timer)
        event_free(service->rest_timer);
    if (service->manager_timer)
        event_free(service->manager_timer);
    if (service->done)
        event_free(service->done);
    if (service->done_fd >= 0)
        close(service->done_fd);
}
