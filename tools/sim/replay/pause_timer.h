/*
 * When a sender may not start frames of one priority. It also holds the pauses and resumes that
 * the switch has sent and that are still on the cable. All zeros is a timer that never ran.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tools/sim/moment.h"

/* Replaces whatever was running at `from`. A resume has `until` equal to `from`. */
struct pause_span {
    moment_t from;
    moment_t until;
};

struct pause_timer {
    moment_t until;            /* of the last span that was settled */
    struct pause_span *coming; /* those from `first` to before `end`, in order */
    size_t first;
    size_t end;
    size_t capacity;
};

/* Spans come in order of `from`. False if memory runs out. */
bool pause_timer_add(struct pause_timer *timer, struct pause_span span);
void pause_timer_free(struct pause_timer *timer);

/* Promises that no frame will start before `moment`, so that what is older can be forgotten. */
static inline void pause_timer_settle(struct pause_timer *timer, moment_t moment)
{
    while (timer->first < timer->end && timer->coming[timer->first].from <= moment)
        timer->until = timer->coming[timer->first++].until;
}

/* Ends the pause that runs at `moment`, and loses those that are still on their way. */
static inline void pause_timer_cancel(struct pause_timer *timer, moment_t moment)
{
    pause_timer_settle(timer, moment);
    timer->first = timer->end;
    timer->until = moment_earlier(timer->until, moment);
}

/* The first moment, not before `ready`, at which a frame may start. */
static inline moment_t pause_timer_release(const struct pause_timer *timer, moment_t ready)
{
    moment_t start = moment_later(ready, timer->until);

    for (size_t at = timer->first; at < timer->end && timer->coming[at].from <= start; at++)
        start = moment_later(ready, timer->coming[at].until);
    return start;
}
