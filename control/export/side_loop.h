/*
 * An event loop on a thread of its own, so that an exporter and the control socket never wait for
 * each other. The main thread calls these functions, and may use `events` only before the start
 * and after the stop.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "pipeline/base/error.h"

struct side_loop {
    struct event_base *events;
    atomic_bool is_stopping; /* for long work on the thread to look at */

    const char *name;
    struct event *stop_event;
    int wake_fd;
    pthread_t thread;
    bool has_thread;
};

/* Does all that can fail. The loop must be closed, whatever the outcome. */
bool side_loop_open(struct side_loop *loop, const char *thread_name, struct error *error);
void side_loop_start(struct side_loop *loop);
/* Waits for the thread to end, whether or not it was started. */
void side_loop_stop(struct side_loop *loop);
/* After the stop, and once the owner has freed its events. */
void side_loop_close(struct side_loop *loop);

/* Sets a timer, and logs a failure. */
void timer_set_ms(struct event *timer, uint64_t ms);
