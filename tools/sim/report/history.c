#include "tools/sim/report/history.h"

#include <stdlib.h>

#define SLICES_AFTER_JOINING (MAX_SLICES * 3 / 4)
#define CALM_ALLOWANCE (MAX_SLICES / 4) /* that stay, however little room the others have */

uint64_t fold_values(enum fold fold, uint64_t a, uint64_t b)
{
    if (fold == FOLD_SUM)
        return a + b;
    return (a > b) == (fold == FOLD_MOST) ? a : b;
}

void history_init(struct history *history)
{
    history->step_ns = history->calm_step_ns = FINEST_STEP_NS;
    history->series = NULL;
    history->count = 0;
}

void history_release(struct history *history)
{
    for (struct series *next; history->series; history->series = next) {
        next = history->series->next;
        free(history->series);
    }
}

static void clear_from(struct series *series, size_t first)
{
    for (size_t index = first; index < MAX_SLICES; index++)
        series->values[index] = fold_nothing(series->fold);
}

struct series *history_add_series(struct history *history, enum fold fold)
{
    struct series *series = malloc(sizeof(*series));

    if (!series)
        return NULL;
    series->next = history->series;
    series->fold = fold;
    series->whole = fold_nothing(fold);
    clear_from(series, 0);
    history->series = series;
    return series;
}

static bool are_calm(const struct slice *first, const struct slice *second)
{
    return first->interest != INTEREST_CONGESTED && second->interest != INTEREST_CONGESTED;
}

static bool try_to_join(const struct history *history, struct slice *first,
                        const struct slice *second)
{
    uint64_t step_ns = are_calm(first, second) ? history->calm_step_ns : history->step_ns;
    bool are_idle = first->interest == INTEREST_IDLE && second->interest == INTEREST_IDLE;

    if (!are_idle && first->start_ns / step_ns != (second->end_ns - 1) / step_ns)
        return false;
    first->end_ns = second->end_ns;
    first->packets += second->packets;
    if (second->interest > first->interest)
        first->interest = second->interest;
    return true;
}

static void join_all(struct history *history)
{
    bool is_joined[MAX_SLICES] = {false}; /* to the one before */
    size_t before = history->count;

    history->count = 1;
    for (size_t index = 1; index < before; index++) {
        is_joined[index] =
            try_to_join(history, &history->slices[history->count - 1], &history->slices[index]);
        if (!is_joined[index])
            history->slices[history->count++] = history->slices[index];
    }
    for (struct series *series = history->series; series; series = series->next) {
        uint64_t *last = series->values;

        for (size_t index = 1; index < before; index++)
            if (is_joined[index])
                *last = fold_values(series->fold, *last, series->values[index]);
            else
                *++last = series->values[index];
        clear_from(series, history->count);
    }
}

/* Each round doubles a step, so a whole run has about a hundred at most. */
static void make_room(struct history *history)
{
    while (history->count > SLICES_AFTER_JOINING) {
        size_t calm_pairs = 0;

        for (size_t index = 1; index < history->count; index++)
            calm_pairs += are_calm(&history->slices[index - 1], &history->slices[index]);
        if (calm_pairs <= CALM_ALLOWANCE)
            history->step_ns *= 2;
        if (calm_pairs > CALM_ALLOWANCE || history->calm_step_ns < history->step_ns)
            history->calm_step_ns *= 2;
        join_all(history);
    }
}

void history_extend(struct history *history, uint64_t end_ns, enum interest interest,
                    uint64_t packets)
{
    const struct slice slice = {history_end_ns(history), end_ns, packets, interest};

    if (history->count == MAX_SLICES)
        make_room(history);
    if (!history->count || !try_to_join(history, &history->slices[history->count - 1], &slice))
        history->slices[history->count++] = slice;
}

void history_note(const struct history *history, struct series *series, uint64_t value)
{
    uint64_t *last = &series->values[history->count - 1];

    *last = fold_values(series->fold, *last, value);
    series->whole = fold_values(series->fold, series->whole, value);
}

uint64_t history_congested_ns(const struct history *history)
{
    uint64_t sum_ns = 0;

    for (size_t index = 0; index < history->count; index++)
        if (history->slices[index].interest == INTEREST_CONGESTED)
            sum_ns += history->slices[index].end_ns - history->slices[index].start_ns;
    return sum_ns;
}
