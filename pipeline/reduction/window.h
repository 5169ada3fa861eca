/*
 * A host's part in a tree: which segment it sends next, which it asks for again, and when it gives
 * up. It asks for a result by sending its contribution again. Its NIC's thread owns it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WINDOW_IDLE_PS UINT64_MAX

struct window_params {
    uint32_t slot_count;
    uint64_t latency_ps; /* from a result's last bit to the first bit of what it allows */

    /* With no new result it asks after the first, and then twice as late, up to the second. */
    uint64_t first_ask_ps;
    uint64_t last_ask_ps;
    uint64_t patience_ps; /* with no answer at all */
};

struct window_slot {
    uint64_t ready_ps; /* for its next segment, or for a repeat */
    bool is_awaited;
    bool is_owed; /* a repeat */
};

struct window {
    struct window_params params;
    uint64_t base;   /* the first segment without a result */
    uint64_t high;   /* one above the highest with one */
    uint64_t next;   /* the first that was never sent */
    uint64_t end;    /* of what was posted */
    uint64_t repeat; /* the first that is owed, or `next` */
    uint64_t posted_ps;
    uint64_t silent_since_ps;
    uint64_t asked_ps; /* or the latest progress */
    uint64_t ask_after_ps;
    struct window_slot *slots;
};

/* False if memory runs out. */
bool window_init(struct window *window, const struct window_params *params);
void window_free(struct window *window);

/* Adds segments, once all before them have their results. */
void window_post(struct window *window, uint64_t count, uint64_t ready_ps);

/* When it has a segment to send, or WINDOW_IDLE_PS. From then on window_take gives its number. */
uint64_t window_ready_ps(const struct window *window);
uint64_t window_take(struct window *window, uint64_t now_ps);

/* False if that result was not awaited. */
bool window_hear_result(struct window *window, uint64_t sequence, uint64_t now_ps);
void window_hear_wait(struct window *window, uint64_t now_ps);

/* When to call window_ring, or WINDOW_IDLE_PS. That returns false if the host gives up. */
uint64_t window_alarm_ps(const struct window *window);
bool window_ring(struct window *window, uint64_t now_ps);

static inline bool window_is_done(const struct window *window)
{
    return window->base == window->end;
}
