/*
 * Lets tools that run under libumad2sim send MADs from a fabric's hosts. It hears only processes of
 * its own user, and never waits for one. The event loop's thread owns it.
 */
#pragma once

#include "tools/sim/fabric/infiniband/subnets.h"

struct event_base;
struct umad_server;

struct umad_watcher {
    void *context;
    void (*heard)(void *context); /* after some MADs were passed, or a tool came or went */
};

/* The subnets and the topology must outlive it. */
struct umad_server *umad_server_open(struct event_base *events, struct subnets *subnets,
                                     const struct topology *topology, struct umad_watcher watcher,
                                     struct error *error);

/* Sends SIGTERM to the attached tools of `swctl ib exec`, which would otherwise wait for ever. */
void umad_server_close(struct umad_server *server);

/* The BASE of its sockets' names. */
const char *umad_server_name(const struct umad_server *server);

/* While it is paused, another thread may use the subnets, and tools wait. */
bool umad_server_pause(struct umad_server *server, bool is_paused);

struct umad_census {
    unsigned tool_count;
    unsigned manager_count;
    uint64_t manager_smps;   /* that managers have ever sent */
    uint64_t manager_cpu_ms; /* of those attached, as far as that can be seen */
};

struct umad_census umad_server_census(const struct umad_server *server);
