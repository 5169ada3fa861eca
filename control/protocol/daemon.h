/* What sluice-control and sluice-dataplane share: options, lock, event loop, socket and signals. */
#pragma once

#include "control/protocol/paths.h"
#include "control/protocol/request.h"

struct event_base;
struct daemon;

enum daemon_role {
    DAEMON_CONTROL,
    DAEMON_DATAPLANE,
};

struct daemon_program {
    enum daemon_role role;
    const char *about; /* for --help */

    /* Runs with the lock held: sets up, calls daemon_serve, and clears up. */
    bool (*run)(struct daemon *daemon, struct error *error);
    void *context;
};

/* Returns the exit status. */
int daemon_main(const struct daemon_program *program, int argc, char **argv);

/* For a program that has read its own arguments. `socket` is as for switch_paths_resolve. */
bool daemon_run(const struct daemon_program *program, const char *socket, struct error *error);

const struct switch_paths *daemon_switch(const struct daemon *daemon);
void *daemon_context(const struct daemon *daemon);
/* The value of --config, or NULL. */
const char *daemon_first_config(const struct daemon *daemon);
struct event_base *daemon_events(const struct daemon *daemon);

/* Answers requests until SIGTERM or SIGINT, or a reply that stops the server. */
bool daemon_serve(struct daemon *daemon, struct request_table requests, struct error *error);

/* Writes a line with the time to standard error. */
__attribute__((format(printf, 1, 2))) void daemon_log(const char *format, ...);
