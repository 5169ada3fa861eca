/* The umad server's life, and its part in the event loop. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/protocol/system_time.h"
#include "tools/sim/serve/umad_tool.h"

#define FAREWELL_NS 2000000000
#define FAREWELL_POLL_MS 100

static bool has_ended(const struct tool *tool)
{
    return poll(&(struct pollfd){.fd = tool->pid_fd, .events = POLLIN}, 1, 0) > 0;
}

static bool keep_ticking(struct umad_server *server)
{
    for (unsigned slot = 0; slot < MAX_TOOLS; slot++)
        if (server->bus.tools[slot] && server->bus.tools[slot]->request_count)
            return evtimer_pending(server->tick, NULL) ||
                   event_add(server->tick, &(struct timeval){.tv_usec = TOOL_TICK_US}) == 0;
    return true;
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    struct umad_server *server = context;

    (void)fd, (void)what;
    for (unsigned slot = 0; slot < MAX_TOOLS; slot++)
        if (server->bus.tools[slot])
            tool_tick(server->bus.tools[slot]);
    (void)keep_ticking(server); /* or else with the next MAD */
}

static void serve_sockets(struct umad_server *server, int patience_ms)
{
    struct epoll_event events[2 * MAX_TOOLS + 1];
    int count = epoll_wait(server->bus.epoll_fd, events, 2 * MAX_TOOLS + 1, patience_ms);
    bool has_control = false;

    for (int index = 0; index < count; index++) {
        struct tool *tool = events[index].data.ptr;

        has_control |= !tool;
        if (tool && !tool_serve(tool))
            tool->is_gone |= has_ended(tool);
    }
    /* Only now may a tool be freed. */
    for (unsigned slot = 0; slot < MAX_TOOLS; slot++)
        if (server->bus.tools[slot] && server->bus.tools[slot]->is_gone)
            umad_detach(server, slot);
    if (has_control)
        umad_serve_control(server);
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
    struct umad_server *server = context;

    (void)fd, (void)what;
    serve_sockets(server, 0);
    server->watcher.heard(server->watcher.context);
    (void)keep_ticking(server);
}

/* The name is drawn at random, so that nobody can take it first. */
static bool start_listening(struct umad_server *server, struct event_base *events)
{
    uint64_t number;

    if (getrandom(&number, sizeof(number), 0) != sizeof(number))
        return false;
    (void)snprintf(server->name, sizeof(server->name), "sluice-%016" PRIx64, number);

    struct socket_name name = socket_name_make("%s:ctl", server->name);

    server->control_fd = socket_open_named(&name);
    server->bus.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (server->control_fd < 0 || server->bus.epoll_fd < 0 ||
        !umad_watch(server, server->control_fd, NULL))
        return false;
    server->ready = event_new(events, server->bus.epoll_fd, EV_READ | EV_PERSIST, on_ready, server);
    server->tick = evtimer_new(events, on_tick, server);
    return server->ready && server->tick && umad_server_pause(server, false);
}

struct umad_server *umad_server_open(struct event_base *events, struct subnets *subnets,
                                     const struct topology *topology, struct umad_watcher watcher,
                                     struct error *error)
{
    struct umad_server *server = malloc(sizeof(*server));

    if (server)
        *server =
            (struct umad_server){subnets, topology, watcher, .control_fd = -1, .bus.epoll_fd = -1};
    if (server && start_listening(server, events))
        return server;
    error_format(error, STATUS_SYSTEM, "cannot make a socket for InfiniBand tools: %s",
                 strerror(errno));
    umad_server_close(server);
    return NULL;
}

/* Rather than being some other program, for which this fabric is only one of its concerns. */
static bool was_started_for_us(const struct umad_server *server, const struct tool *tool)
{
    char path[sizeof("/proc/-2147483648/environ")], *variable = NULL;
    bool is_ours = false;
    size_t room = 0;

    (void)snprintf(path, sizeof(path), "/proc/%d/environ", tool->pid);

    FILE *file = fopen(path, "re");

    while (file && !is_ours && getdelim(&variable, &room, '\0', file) > 0)
        is_ours = strncmp(variable, UMAD_NAME_VARIABLE "=", sizeof(UMAD_NAME_VARIABLE)) == 0 &&
                  strcmp(variable + sizeof(UMAD_NAME_VARIABLE), server->name) == 0;
    free(variable);
    if (file)
        (void)fclose(file);
    return is_ours;
}

/* A manager has MADs to finish before it leaves, and complains of each that fails. */
static void see_tools_off(struct umad_server *server)
{
    uint64_t start_ns = monotonic_ns();

    for (unsigned slot = 0; slot < MAX_TOOLS; slot++) {
        const struct tool *tool = server->bus.tools[slot];

        if (tool && (!was_started_for_us(server, tool) ||
                     pidfd_send_signal(tool->pid_fd, SIGTERM, NULL, 0) != 0))
            umad_detach(server, slot);
    }
    while (umad_server_census(server).tool_count && monotonic_ns() - start_ns < FAREWELL_NS)
        serve_sockets(server, FAREWELL_POLL_MS);
    for (unsigned slot = 0; slot < MAX_TOOLS; slot++)
        if (server->bus.tools[slot])
            umad_detach(server, slot);
}

void umad_server_close(struct umad_server *server)
{
    if (!server)
        return;
    if (server->ready)
        event_free(server->ready);
    if (server->tick)
        event_free(server->tick);
    see_tools_off(server);
    if (server->control_fd >= 0)
        close(server->control_fd);
    if (server->bus.epoll_fd >= 0)
        close(server->bus.epoll_fd);
    free(server);
}

const char *umad_server_name(const struct umad_server *server)
{
    return server->name;
}

bool umad_server_pause(struct umad_server *server, bool is_paused)
{
    if (is_paused)
        return event_del(server->ready) == 0 && event_del(server->tick) == 0;
    return event_add(server->ready, NULL) == 0 && keep_ticking(server);
}

static uint64_t cpu_ms(pid_t pid)
{
    struct timespec time;
    clockid_t clock;

    if (!pid || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return 0;
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

struct umad_census umad_server_census(const struct umad_server *server)
{
    struct umad_census census = {.manager_smps = server->bus.manager_smps};

    for (unsigned slot = 0; slot < MAX_TOOLS; slot++) {
        const struct tool *tool = server->bus.tools[slot];

        census.tool_count += tool != NULL;
        if (tool && tool->is_manager) {
            census.manager_count++;
            census.manager_cpu_ms += cpu_ms(tool->pid);
        }
    }
    return census;
}
