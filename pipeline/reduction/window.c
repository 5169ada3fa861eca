#include "pipeline/reduction/window.h"

#include <stdlib.h>

#include "pipeline/base/time.h"

static struct window_slot *slot_of(const struct window *window, uint64_t sequence)
{
    return &window->slots[sequence % window->params.slot_count];
}

bool window_init(struct window *window, const struct window_params *params)
{
    *window = (struct window){*params, .slots = calloc(params->slot_count, sizeof(*window->slots))};
    return window->slots;
}

void window_free(struct window *window)
{
    free(window->slots);
}

static void note_progress(struct window *window, uint64_t now_ps)
{
    window->silent_since_ps = window->asked_ps = now_ps;
    window->ask_after_ps = time_earlier(window->params.first_ask_ps, window->params.last_ask_ps);
}

void window_post(struct window *window, uint64_t count, uint64_t ready_ps)
{
    window->end += count;
    window->posted_ps = ready_ps;
    note_progress(window, ready_ps);
}

static void find_repeat(struct window *window)
{
    while (window->repeat < window->next && !slot_of(window, window->repeat)->is_owed)
        window->repeat++;
}

uint64_t window_ready_ps(const struct window *window)
{
    if (window->repeat == window->end || window->repeat == window->base + window->params.slot_count)
        return WINDOW_IDLE_PS;
    return time_later(slot_of(window, window->repeat)->ready_ps, window->posted_ps);
}

uint64_t window_take(struct window *window, uint64_t now_ps)
{
    uint64_t sequence = window->repeat;

    *slot_of(window, sequence) = (struct window_slot){.is_awaited = true};
    if (sequence == window->next) {
        window->next++;
        note_progress(window, now_ps);
    }
    find_repeat(window);
    return sequence;
}

static void owe(struct window *window, uint64_t first, uint64_t end, uint64_t ready_ps)
{
    for (uint64_t sequence = first; sequence < end; sequence++) {
        struct window_slot *slot = slot_of(window, sequence);

        if (!slot->is_awaited || slot->is_owed)
            continue;
        slot->is_owed = true;
        slot->ready_ps = ready_ps;
        window->repeat = sequence < window->repeat ? sequence : window->repeat;
    }
}

bool window_hear_result(struct window *window, uint64_t sequence, uint64_t now_ps)
{
    uint64_t ready_ps = now_ps + window->params.latency_ps;

    if (sequence < window->base || sequence >= window->next ||
        !slot_of(window, sequence)->is_awaited)
        return false;
    *slot_of(window, sequence) = (struct window_slot){.ready_ps = ready_ps};
    /* A tree keeps its segments in order, so one that was passed over is lost. */
    owe(window, window->high, sequence, ready_ps);
    if (sequence >= window->high)
        window->high = sequence + 1;
    while (window->base < window->next && !slot_of(window, window->base)->is_awaited)
        window->base++;
    find_repeat(window);
    note_progress(window, now_ps);
    return true;
}

void window_hear_wait(struct window *window, uint64_t now_ps)
{
    window->silent_since_ps = time_later(window->silent_since_ps, now_ps);
}

uint64_t window_alarm_ps(const struct window *window)
{
    if (window_is_done(window))
        return WINDOW_IDLE_PS;
    return time_earlier(window->asked_ps + window->ask_after_ps,
                        window->silent_since_ps + window->params.patience_ps);
}

/* Of those that may only be late it asks for two: the last one's result shows up any gap. */
bool window_ring(struct window *window, uint64_t now_ps)
{
    if (now_ps < window_alarm_ps(window))
        return true;
    if (now_ps >= window->silent_since_ps + window->params.patience_ps)
        return false;
    window->asked_ps = now_ps;
    window->ask_after_ps = time_earlier(2 * window->ask_after_ps, window->params.last_ask_ps);
    if (window->base < window->next) {
        owe(window, window->base, window->high > window->base ? window->high : window->base + 1,
            now_ps);
        owe(window, window->next - 1, window->next, now_ps);
    }
    return true;
}
