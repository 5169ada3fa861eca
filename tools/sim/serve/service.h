/*
 * The process that holds a fabric open. Its event loop answers swctl and the tools. Jobs run on a
 * second thread, which has the fabric to itself meanwhile.
 */
#pragma once

#include <pthread.h>
#include <time.h>

#include "control/protocol/daemon.h"
#include "tools/sim/serve/held.h"
#include "tools/sim/serve/umad_server.h"

struct service {
    struct held_fabric held;
    char *path;               /* of the fabric's file, absolute */
    const char *folder;       /* for the tools' files */
    struct umad_server *umad; /* NULL in Ethernet */
    time_t started_s;

    /* A run that is due starts when the subnet is up, and its managers are at rest. */
    bool is_due;
    struct event *rest_timer;
    bool is_stirred;           /* a link has changed, and a manager may be about to act */
    struct umad_census census; /* as last seen */
    bool is_up;                /* likewise */

    /* Between runs, the built-in managers keep real time. */
    struct event *manager_timer;
    uint64_t managed_ns; /* when they were last told it */

    bool is_running;
    pthread_t runner;
    int done_fd; /* which the runner writes as it ends */
    struct event *done;
    unsigned run_count; /* that have ended */
};

/* With `held` open, and `path` and `folder` set. Stop it also after a failure. */
bool service_start(struct service *service, struct event_base *events, struct error *error);
void service_stop(struct service *service);

/* Lets the built-in managers do what is due, and sets their timer. */
void service_run_managers(struct service *service);

/* Brings `census` and `is_up` up to date, and starts a run if one is due and may start. */
void service_review(struct service *service);

struct request_table service_requests(struct service *service);
