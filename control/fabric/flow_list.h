/* The flows of a job with pattern = list, and the order in which they start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_LISTED_FLOWS 4194304 /* of all jobs together */
#define MAX_FLOW_SIGNALS 4
#define NO_SIGNAL UINT32_MAX
#define NO_FLOW UINT32_MAX

struct flow_spec {
    uint64_t size_bytes;
    uint64_t start_ps; /* from the start of the round; 0 if it waits for a signal */
    uint32_t number;   /* in its header */
    uint32_t source;
    uint32_t destination;
    uint32_t after; /* a signal, or NO_SIGNAL */
    uint32_t after_count;
    uint32_t signals[MAX_FLOW_SIGNALS];
    uint8_t signal_count;
    uint8_t dscp;
};

struct flow_list {
    struct flow_spec *items; /* in the order of the file */
    uint32_t count;
    uint32_t signal_count;

    /* Indices: of the flows that start by time, in that order; then of each signal's, by count. */
    uint32_t *order;
    uint32_t *first_waiter; /* in `order`, for each signal; and then the count */
};

/* All zeros at the start of a round. */
struct signal_state {
    uint32_t given;
    uint32_t released; /* of the flows that wait for it */
};

static inline uint32_t flow_list_timed_count(const struct flow_list *list)
{
    return list->first_waiter[0];
}

/* Another flow that the signal has now been given often enough for, or NO_FLOW. */
static inline uint32_t flow_list_release(const struct flow_list *list, uint32_t signal,
                                         struct signal_state *state)
{
    uint32_t next = list->first_waiter[signal] + state->released;

    if (next == list->first_waiter[signal + 1] ||
        list->items[list->order[next]].after_count > state->given)
        return NO_FLOW;
    state->released++;
    return list->order[next];
}
