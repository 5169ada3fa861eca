#include <string.h>

#include <event2/event.h>

#include "control/daemon/requests.h"
#include "control/protocol/daemon.h"

#define WATCH_INTERVAL_MS 200
#define MAX_WATCH_INTERVAL_MS 12800

/* Gives a dataplane that has started again its configuration, without waiting for a request. */
struct watch {
    struct running *running;
    struct event *timer;
    unsigned interval_ms; /* doubles on failure, as each try at a hung one keeps clients waiting */
    struct error last_failure; /* which is logged only once */
};

static bool schedule(const struct watch *watch)
{
    const struct timeval interval = {watch->interval_ms / 1000, watch->interval_ms % 1000 * 1000L};

    return event_add(watch->timer, &interval) == 0;
}

static void on_watch(evutil_socket_t fd, short what, void *context)
{
    struct watch *watch = context;
    struct error error = {0};
    bool is_well = running_reconcile(watch->running, &error);

    (void)fd, (void)what;
    if (!is_well && strcmp(error.message, watch->last_failure.message) != 0)
        daemon_log("%s", error.message);
    watch->last_failure = error;
    if (is_well)
        watch->interval_ms = WATCH_INTERVAL_MS;
    else if (watch->interval_ms < MAX_WATCH_INTERVAL_MS)
        watch->interval_ms *= 2;
    if (!schedule(watch))
        daemon_log("cannot watch the dataplane any longer");
}

static bool run(struct daemon *daemon, struct error *error)
{
    const char *first_config = daemon_first_config(daemon);
    struct running running;
    struct watch watch = {.running = &running, .interval_ms = WATCH_INTERVAL_MS};

    if (!running_open(&running, daemon_switch(daemon), daemon_events(daemon), error) ||
        (first_config && !running_start(&running, first_config, error))) {
        running_close(&running);
        return false;
    }
    watch.timer = evtimer_new(daemon_events(daemon), on_watch, &watch);

    bool served = watch.timer && schedule(&watch)
                      ? daemon_serve(daemon, control_requests(&running), error)
                      : FAIL_NO_MEMORY(error);

    if (watch.timer)
        event_free(watch.timer);
    running_close(&running);
    return served;
}

int main(int argc, char **argv)
{
    static const struct daemon_program program = {
        .role = DAEMON_CONTROL,
        .about = "Answers swctl: checks each change, hands it to sluice-dataplane, and stores the\n"
                 "running configuration. It starts with the stored one, if there is one, and\n"
                 "otherwise with --config, or waits for `swctl apply CONF`.\n",
        .run = run,
    };

    return daemon_main(&program, argc, argv);
}
