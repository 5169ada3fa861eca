/* swctl top. It asks the dataplane without waiting, so keys and signals work whatever that does. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "control/export/inquiry.h"
#include "control/protocol/client.h"
#include "tools/swctl/command.h"
#include "tools/swctl/top/frame.h"
#include "tools/swctl/top/terminal.h"

#define LEAST_INTERVAL_PS (PS_PER_S / 10)
#define MOST_INTERVAL_PS (3600 * PS_PER_S)
#define FIRST_INTERVAL_US 250000 /* on a terminal, which should not stay empty for long */

static const int caught_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP};
#define SIGNAL_COUNT (sizeof(caught_signals) / sizeof(*caught_signals))

struct top {
    const struct switch_paths *paths;
    struct timeval interval;
    uint64_t frames_left;
    bool is_plain;
    struct top_screen screen;
    struct terminal terminal;

    struct event_base *events;
    struct event *timer, *first_timer, *keys, *signals[SIGNAL_COUNT];
    struct inquiry inquiry;
    json_t *report; /* the latest, unless there has been a failure since */
    bool has_begun;
    struct top_frame frame;

    bool is_over;
    int fatal_signal;
    struct error *error; /* its status is STATUS_OK while all is well */
};

static void stop(struct top *top)
{
    top->is_over = true;
    (void)event_base_loopbreak(top->events);
}

static void draw(struct top *top)
{
    if (!top->is_plain) {
        terminal_take(&top->terminal);
        terminal_measure(&top->screen.width, &top->screen.height);
    }
    top_frame_draw(&top->frame, &top->screen, stdout);
    if (fflush(stdout) != 0) {
        error_format(top->error, STATUS_SYSTEM, "cannot write the output: %s", strerror(errno));
        stop(top);
    }
    if (top->is_plain && --top->frames_left == 0)
        stop(top);
}

static void show_failure(struct top *top, const struct error *failure)
{
    *top->error = *failure;
    client_advise(top->paths, top->error);
    if (!top->has_begun) {
        stop(top);
        return;
    }
    (void)snprintf(top->frame.summary, sizeof(top->frame.summary), "Waiting: %.200s",
                   failure->message);
    draw(top);
}

static bool is_same_dataplane(const json_t *a, const json_t *b)
{
    return json_equal(json_object_get(a, "dataplane_pid"), json_object_get(b, "dataplane_pid")) &&
           json_integer_value(json_object_get(a, "uptime_s")) <=
               json_integer_value(json_object_get(b, "uptime_s"));
}

static void on_report(void *context, struct payload reply, const struct error *failure)
{
    struct top *top = context;
    json_t *before = top->report;

    top->report = failure ? NULL : json_loadb(reply.bytes, reply.length, 0, NULL);
    top->error->status = STATUS_OK;
    top_frame_clear(&top->frame);
    if (!top->report) {
        show_failure(top, failure ? failure
                                  : &(struct error){STATUS_SYSTEM, "the dataplane sent bad JSON"});
    } else if (is_same_dataplane(before, top->report)) {
        if (top_frame_build(&top->frame, before, top->report))
            draw(top);
        else
            show_failure(top, &(struct error){STATUS_SYSTEM, "out of memory"});
    } else if (!top->is_plain) {
        (void)snprintf(top->frame.summary, sizeof(top->frame.summary), "Measuring");
        draw(top);
        /* Without it, the first frame only comes later. */
        (void)event_add(top->first_timer, &(struct timeval){.tv_usec = FIRST_INTERVAL_US});
    }
    top->has_begun = true;
    json_decref(before);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct top *top = context;

    (void)fd, (void)what;
    if (!inquiry_is_under_way(&top->inquiry))
        inquiry_start(&top->inquiry, &top->paths->dataplane, json_pack("{s:s}", "request", "top"));
}

static void on_key(evutil_socket_t fd, short what, void *context)
{
    struct top *top = context;
    char pressed;

    (void)what;
    if (read(fd, &pressed, 1) != 1) {
        (void)event_del(top->keys);
        return;
    }
#define X(identifier, name, key) \
    if (pressed == (key))        \
        top->screen.sort = SORT_##identifier;
    TOP_SORTS(X)
#undef X
    if (pressed == 'q')
        stop(top);
    else
        draw(top);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    struct top *top = context;

    (void)what;
    if (number == SIGTSTP) {
        terminal_restore(&top->terminal);
        (void)raise(SIGSTOP);
    }
    if (number == SIGTSTP || number == SIGWINCH) {
        draw(top);
        return;
    }
    top->fatal_signal = number == SIGINT ? 0 : number;
    stop(top);
}

static bool watch_terminal(struct top *top)
{
    top->first_timer = evtimer_new(top->events, on_timer, top);
    for (size_t index = 0; index < SIGNAL_COUNT; index++) {
        top->signals[index] = evsignal_new(top->events, caught_signals[index], on_signal, top);
        if (!top->signals[index] || event_add(top->signals[index], NULL) != 0)
            return false;
    }
    if (!isatty(STDIN_FILENO))
        return top->first_timer;
    top->keys = event_new(top->events, STDIN_FILENO, EV_READ | EV_PERSIST, on_key, top);
    return top->first_timer && top->keys && event_add(top->keys, NULL) == 0;
}

static bool run_loop(struct top *top)
{
    top->events = event_base_new();
    if (!top->events)
        return false;
    top->inquiry = (struct inquiry){.events = top->events, .done = on_report, .context = top};
    top->timer = event_new(top->events, -1, EV_PERSIST, on_timer, top);
    if (!top->timer || event_add(top->timer, &top->interval) != 0 ||
        (!top->is_plain && !watch_terminal(top)))
        return false;
    on_timer(-1, 0, top);
    return top->is_over || event_base_dispatch(top->events) == 0;
}

static void free_event(struct event *event)
{
    if (event)
        event_free(event);
}

static void clear_up(struct top *top)
{
    terminal_restore(&top->terminal);
    inquiry_cancel(&top->inquiry);
    for (size_t index = 0; index < SIGNAL_COUNT; index++)
        free_event(top->signals[index]);
    free_event(top->keys);
    free_event(top->first_timer);
    free_event(top->timer);
    if (top->events)
        event_base_free(top->events);
    top_frame_clear(&top->frame);
    json_decref(top->report);
}

static bool read_sort(const char *word, enum top_sort *sort, struct error *error)
{
    static const char *const names[] = {
#define X(identifier, name, key) name,
        TOP_SORTS(X)
#undef X
    };

    for (*sort = 0; *sort < SORT_COUNT; ++*sort)
        if (strcmp(word, names[*sort]) == 0)
            return true;
    return fail_unknown("column to sort by", word, names, SORT_COUNT, error);
}

static bool read_options(struct top *top, const char *const *options, struct error *error)
{
    const char *interval = options[OPTION_INTERVAL], *count = options[OPTION_LIMIT];
    uint64_t interval_ps = PS_PER_S;

    if (interval && (!duration_parse(interval, &interval_ps, error) ||
                     interval_ps < LEAST_INTERVAL_PS || interval_ps > MOST_INTERVAL_PS))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--interval is '%s', and must be a time from 100ms to 3600s",
                    EXCERPT(interval));
    if (count && (!integer_parse(count, &top->frames_left, error) || !top->frames_left))
        return FAIL(error, STATUS_BAD_INPUT, "--count is '%s', and must be a whole number from 1",
                    EXCERPT(count));
    top->interval.tv_sec = (time_t)(interval_ps / PS_PER_S);
    top->interval.tv_usec = (long)(interval_ps % PS_PER_S / PS_PER_US);
    top->is_plain = count || !terminal_is_there();
    return !options[OPTION_SORT] || read_sort(options[OPTION_SORT], &top->screen.sort, error);
}

bool run_top(const struct invocation *invocation, struct error *error)
{
    struct top top = {.paths = &invocation->paths, .frames_left = UINT64_MAX, .error = error};

    if (!read_options(&top, invocation->options, error) || !client_find_switch(top.paths, error))
        return false;
    error->status = STATUS_OK;

    bool ran = run_loop(&top);
    /* Someone who has watched a switch go away, and then quits, needs no telling. */
    bool was_watched = top.terminal.is_taken;

    clear_up(&top);
    if (top.fatal_signal)
        (void)raise(top.fatal_signal);
    if (!ran)
        return FAIL(error, STATUS_SYSTEM, "cannot run an event loop");
    return was_watched || error->status == STATUS_OK;
}
