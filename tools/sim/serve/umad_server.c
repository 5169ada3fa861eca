/* Tools coming and going, and what the preload asks for its stand-in for sysfs. */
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

#include <event2/buffer.h>
#include <event2/event.h>

#include "control/protocol/daemon.h"
#include "tools/sim/serve/clock.h"
#include "tools/sim/serve/umad_tool.h"

#define FAREWELL_NS 2000000000
#define FAREWELL_POLL_MS 100
#define TAG_OF_TOOLS 0x8000 /* then a count of attachments, and the slot */

struct umad_server {
    struct subnets *subnets;
    const struct topology *topology;
    struct umad_watcher watcher;
    char name[sizeof("sluice-0123456789abcdef")];
    int control_fd;
    struct tool_bus bus; /* its epoll set lets one event stand for every socket */
    struct event *ready;
    struct event *tick;
    unsigned attachments;
};

static bool watch(const struct umad_server *server, int fd, struct tool *tool)
{
    return epoll_ctl(server->bus.epoll_fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){EPOLLIN, {.ptr = tool}}) == 0;
}

static const struct tool *find_manager_beside(const struct umad_server *server,
                                              const struct tool *tool)
{
    for (unsigned slot = 0; slot < MAX_TOOLS; slot++) {
        const struct tool *other = server->bus.tools[slot];

        if (other && other != tool && other->is_manager && other->subnet == tool->subnet &&
            other->host == tool->host)
            return other;
    }
    return NULL;
}

/* The port says IsSM for as long as any manager is on it. */
static void set_manager(const struct umad_server *server, struct tool *tool, bool is_manager)
{
    struct managed_node *node = subnet_node(tool->subnet, tool->host);
    const struct tool *other = find_manager_beside(server, tool);

    if (tool->is_manager == is_manager)
        return;
    tool->is_manager = is_manager;
    if (is_manager)
        tool->joins_builtin = other ? other->joins_builtin : node->has_manager;
    node_set_manager(node, is_manager || other || tool->joins_builtin);
    subnet_send_traps(tool->subnet);
}

static void free_tool(struct tool *tool)
{
    if (tool->fd >= 0)
        close(tool->fd);
    if (tool->pid_fd >= 0)
        close(tool->pid_fd);
    if (tool->backlog)
        evbuffer_free(tool->backlog);
    free(tool);
}

static void detach(struct umad_server *server, unsigned slot)
{
    struct tool *tool = server->bus.tools[slot];

    subnet_detach(tool->subnet, tool->host, &tool->client);
    set_manager(server, tool, false);
    free_tool(tool);
    server->bus.tools[slot] = NULL;
}

/* Moves `*text` past the word and the number after it. */
static bool take_number(const char **text, const char *word, unsigned long *number)
{
    size_t length = strlen(word);
    char *end;

    if (strncmp(*text, word, length) != 0 || !strchr("0123456789", (*text)[length]))
        return false;
    *number = strtoul(*text + length, &end, 10);
    length = (size_t)(end - *text) - length;
    *text = end;
    return length > 0;
}

/* The name is "host5" or "plane1-host5". An empty one means host 0. */
static bool place(const struct umad_server *server, struct tool *tool, const char *name)
{
    unsigned long plane = 0, host = 0;

    if (*name &&
        !(take_number(&name, take_number(&name, "plane", &plane) ? "-host" : "host", &host) &&
          !*name))
        return false;
    if (plane >= server->topology->plane_count || host >= server->topology->host_count)
        return false;
    tool->subnet = subnets_plane(server->subnets, (uint32_t)plane);
    tool->host = (uint32_t)host;
    return true;
}

static bool open_sockets(struct umad_server *server, struct tool *tool, unsigned slot,
                         uint32_t own_pid)
{
    struct socket_name ours = socket_name_make("%s:out%u", server->name, slot);
    struct socket_name theirs = socket_name_make("%s:in%u", server->name, own_pid);

    tool->fd = socket_open_named(&ours);
    tool->pid_fd = tool->pid ? pidfd_open(tool->pid, 0) : -1;
    tool->backlog = evbuffer_new();
    return tool->fd >= 0 && tool->backlog &&
           connect(tool->fd, (struct sockaddr *)&theirs.address, theirs.length) == 0 &&
           watch(server, tool->fd, tool) && (tool->pid_fd < 0 || watch(server, tool->pid_fd, tool));
}

static bool attach(struct umad_server *server, struct umad_control *message,
                   const struct sender *sender)
{
    unsigned slot = 0;

    while (slot < MAX_TOOLS && server->bus.tools[slot])
        slot++;

    struct tool *tool = slot < MAX_TOOLS ? malloc(sizeof(*tool)) : NULL;

    if (!tool) {
        daemon_log("refused a tool: at most %u can be attached at once", MAX_TOOLS);
        return false;
    }
    *tool = (struct tool){
        .bus = &server->bus,
        .control_name = sender->name,
        .fd = -1,
        .pid_fd = -1,
        .pid = sender->pid,
        .tag = (uint16_t)(TAG_OF_TOOLS | (server->attachments++ * MAX_TOOLS + slot)),
        .client = {tool, tool_receive},
    };
    message->connect.node[UMAD_NODE_NAME_BYTES - 1] = '\0';
    if (!place(server, tool, message->connect.node) ||
        !open_sockets(server, tool, slot, message->connect.pid)) {
        free_tool(tool);
        return false;
    }
    subnet_attach(tool->subnet, tool->host, &tool->client);
    server->bus.tools[slot] = tool;
    message->connect.pid = slot;
    return true;
}

/* Asks the tool's own node, as its driver would, which knows the M_Key. */
static bool read_attribute(const struct tool *tool, uint16_t attribute, uint8_t *data)
{
    struct managed_node *node = subnet_node(tool->subnet, tool->host);
    struct mad mad = {
        .smp = {.base_version = UMAD_BASE_VERSION,
                .mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
                .class_version = 1,
                .method = UMAD_METHOD_GET,
                .attr_id = htobe16(attribute),
                .mkey = htobe64(node->address.m_key)},
        .dlid = PERMISSIVE_LID,
    };
    bool is_answered = node_handle(node, 0, &mad) == MAD_FOR_CLIENT && !mad_status(&mad);

    memcpy(data, mad.smp.data, UMAD_LEN_SMP_DATA);
    return is_answered;
}

static bool is_from(const struct tool *tool, const struct sender *sender)
{
    return tool && tool->control_name.length == sender->name.length &&
           memcmp(&tool->control_name.address, &sender->name.address, sender->name.length) == 0;
}

static bool obey(struct umad_server *server, struct umad_control *message,
                 const struct sender *sender)
{
    if (message->type == UMAD_CONTROL_CONNECT) {
        /* A tool that has run exec has kept its pid, and lost its sockets. */
        for (unsigned slot = 0; slot < MAX_TOOLS; slot++)
            if (is_from(server->bus.tools[slot], sender))
                detach(server, slot);
        return attach(server, message, sender);
    }

    struct tool *tool = message->slot < MAX_TOOLS ? server->bus.tools[message->slot] : NULL;

    if (!is_from(tool, sender))
        return false;
    switch (message->type) {
    case UMAD_CONTROL_DISCONNECT:
        (void)tool_serve(tool);
        detach(server, message->slot);
        return true;
    case UMAD_CONTROL_VENDOR:
        memset(message->attribute, 0, sizeof(message->attribute));
        message->vendor.id = SLUICE_VENDOR_ID;
        return true;
    case UMAD_CONTROL_NODE_INFO:
        return read_attribute(tool, UMAD_SM_ATTR_NODE_INFO, message->attribute);
    case UMAD_CONTROL_PORT_INFO:
        return read_attribute(tool, UMAD_SM_ATTR_PORT_INFO, message->attribute);
    case UMAD_CONTROL_PKEYS:
        return read_attribute(tool, UMAD_SM_ATTR_PKEY_TABLE, message->attribute);
    case UMAD_CONTROL_SET_MANAGER:
        set_manager(server, tool, message->is_manager);
        return true;
    default:
        return false;
    }
}

static void serve_control(struct umad_server *server)
{
    struct umad_control message = {0};
    struct sender sender;
    ssize_t length = socket_receive(server->control_fd, &message, sizeof(message), &sender);

    if (length < 0)
        return;
    if (!sender.is_owner || length != sizeof(message) || message.magic != UMAD_CONTROL_MAGIC ||
        !obey(server, &message, &sender))
        message = (struct umad_control){.magic = UMAD_CONTROL_MAGIC, .type = UMAD_CONTROL_ERROR};
    /* A sender that has gone, or that has no name, needs no reply. */
    (void)sendto(server->control_fd, &message, sizeof(message), 0,
                 (struct sockaddr *)&sender.name.address, sender.name.length);
}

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
            detach(server, slot);
    if (has_control)
        serve_control(server);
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
        !watch(server, server->control_fd, NULL))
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
            detach(server, slot);
    }
    while (umad_server_census(server).tool_count && monotonic_ns() - start_ns < FAREWELL_NS)
        serve_sockets(server, FAREWELL_POLL_MS);
    for (unsigned slot = 0; slot < MAX_TOOLS; slot++)
        if (server->bus.tools[slot])
            detach(server, slot);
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
