#include "control/export/side_loop.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/protocol/daemon.h"

static void on_stop(evutil_socket_t fd, short what, void *events)
{
    (void)fd, (void)what;
    (void)event_base_loopbreak(events);
}

static void *run(void *context)
{
    struct side_loop *loop = context;
    eventfd_t wakes;

    (void)pthread_setname_np(pthread_self(), loop->name);
    while (eventfd_read(loop->wake_fd, &wakes) != 0 && errno == EINTR)
        continue;
    if (!atomic_load(&loop->is_stopping) && event_base_dispatch(loop->events) != 0)
        daemon_log("the event loop of %s failed", loop->name);
    return NULL;
}

/* Signals are the main thread's, whose waits they must end. */
static int make_thread(struct side_loop *loop)
{
    sigset_t all, usual;

    sigfillset(&all);

    int cause = pthread_sigmask(SIG_SETMASK, &all, &usual);

    if (cause)
        return cause;
    cause = pthread_create(&loop->thread, NULL, run, loop);
    (void)pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return cause;
}

bool side_loop_open(struct side_loop *loop, const char *thread_name, struct error *error)
{
    *loop = (struct side_loop){.name = thread_name, .wake_fd = eventfd(0, EFD_CLOEXEC)};
    if (loop->wake_fd >= 0)
        loop->events = event_base_new();
    if (loop->events)
        loop->stop_event = event_new(loop->events, loop->wake_fd, EV_READ, on_stop, loop->events);
    if (!loop->stop_event || event_add(loop->stop_event, NULL) != 0)
        return FAIL(error, STATUS_SYSTEM, "cannot make an event loop: %s", strerror(errno));

    int cause = make_thread(loop);

    loop->has_thread = cause == 0;
    return loop->has_thread ||
           FAIL(error, STATUS_SYSTEM, "cannot start a thread: %s", strerror(cause));
}

void side_loop_start(struct side_loop *loop)
{
    atomic_store(&loop->is_stopping, false); /* publishes what has been set up */
    (void)eventfd_write(loop->wake_fd, 1);   /* fails only if 2^64 are waiting */
}

void side_loop_stop(struct side_loop *loop)
{
    if (!loop->has_thread)
        return;
    atomic_store(&loop->is_stopping, true);
    (void)eventfd_write(loop->wake_fd, 1);
    (void)pthread_join(loop->thread, NULL);
    loop->has_thread = false;
}

void side_loop_close(struct side_loop *loop)
{
    if (loop->stop_event)
        event_free(loop->stop_event);
    if (loop->events)
        event_base_free(loop->events);
    if (loop->wake_fd >= 0)
        close(loop->wake_fd);
}

void timer_set_ms(struct event *timer, uint64_t ms)
{
    if (event_add(timer, &(struct timeval){(time_t)(ms / 1000), (long)(ms % 1000) * 1000}) != 0)
        daemon_log("cannot set a timer");
}
