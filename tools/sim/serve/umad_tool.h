/* The inside of the umad server: its sockets, and the tools that are attached. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "tools/sim/serve/umad_protocol.h"
#include "tools/sim/serve/umad_server.h"

#define MAX_TOOLS 128
#define MAX_OPEN_REQUESTS 16
#define TOOL_TICK_US 250000

struct socket_name {
    struct sockaddr_un address;
    socklen_t length;
};

struct sender {
    struct socket_name name;
    pid_t pid; /* 0 if it is in a PID namespace that we cannot see into */
    bool is_owner;
};

/* What all tools share. */
struct tool_bus {
    int epoll_fd;
    struct tool *tools[MAX_TOOLS]; /* by slot */
    uint64_t manager_smps;
    uint16_t passing_bytes; /* of the MAD that a tool is sending; else 0 */
};

/* An SMP that has reached another manager, which may never answer it. */
struct open_request {
    struct mad mad;
    unsigned age_ticks;
};

struct tool {
    struct tool_bus *bus;
    struct socket_name control_name;
    int fd;
    int pid_fd; /* or -1 */
    pid_t pid;
    uint16_t tag; /* the top of its transaction IDs, by which answers find it */
    struct subnet *subnet;
    uint32_t host;
    struct mad_client client;
    bool is_manager;
    bool joins_builtin; /* the host has a built-in manager too */
    bool has_sent;
    bool is_gone;
    struct evbuffer *backlog; /* datagrams for which its socket has had no room */
    struct open_request requests[MAX_OPEN_REQUESTS]; /* the oldest first */
    unsigned request_count;
};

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

/* Adds a descriptor to the epoll set. `tool` is NULL for the control socket. */
bool umad_watch(const struct umad_server *server, int fd, struct tool *tool);
void umad_serve_control(struct umad_server *server);
void umad_detach(struct umad_server *server, unsigned slot);

__attribute__((format(printf, 1, 2))) struct socket_name socket_name_make(const char *format, ...);

/* Never blocks, and tells who sent each datagram. -1 on failure. */
int socket_open_named(const struct socket_name *name);

/* The datagram's whole length, even if that is over `bytes`; -1 if there is none. */
ssize_t socket_receive(int fd, void *buffer, size_t bytes, struct sender *sender);

/* As a struct mad_client's. */
bool tool_receive(void *tool, const struct mad *mad);

/* Each TOOL_TICK_US while it has open requests. The preload has no timer of its own for them. */
void tool_tick(struct tool *tool);

/* Sends it what has waited, and passes on some of what it has sent, if there is any. */
bool tool_serve(struct tool *tool);
