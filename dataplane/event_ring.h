/*
 * Events on their way from one worker to the main thread's log. The worker never waits: an event
 * that finds no room is counted among those that the next of its cause skipped.
 */
#pragma once

#include "control/events/log.h"
#include "pipeline/crew/ring.h"

#define RING_EVENTS 2048

struct ring_event {
    uint64_t time_ps;
    struct wjh_event event;
};

struct event_ring {
    struct ring ring;
    uint64_t turned_away[EVENT_CAUSE_COUNT]; /* the worker's alone */
    struct ring_event slots[RING_EVENTS];
};

struct event_ring *event_ring_create(void);
void event_ring_free(struct event_ring *ring);

/* For the worker. */
void event_ring_add_drop(struct event_ring *ring, const struct switch_params *params,
                         const struct packet *packet, const struct drop_record *record);
void event_ring_add_notice(struct event_ring *ring, const struct switch_params *params,
                           const struct packet *packet, const struct notice *notice);

/* Moves their events to the log in order of time. The two times are the same moment. */
void event_rings_drain(struct event_ring *const *rings, unsigned ring_count, struct wjh_log *log,
                       uint64_t now_ps, uint64_t now_unix_ns);
