#include "tools/sim/replay/arrivals.h"

static bool is_before(const struct arrival *arrival, moment_t time, uint64_t lot)
{
    return arrival->time != time ? arrival->time < time : arrival->lot < lot;
}

static void move(struct arrivals *arrivals, unsigned from, unsigned to)
{
    arrivals->heap[to] = arrivals->heap[from];
    arrivals->places[arrivals->heap[to].port] = to;
}

/* Moves a gap in the heap up or down to where this time and lot belong, and returns that place. */
static unsigned move_gap(struct arrivals *arrivals, unsigned gap, moment_t time, uint64_t lot)
{
    const struct arrival *heap = arrivals->heap;

    for (; gap > 1 && !is_before(&heap[gap / 2], time, lot); gap /= 2)
        move(arrivals, gap / 2, gap);
    for (unsigned child; (child = 2 * gap) <= arrivals->count; gap = child) {
        if (child < arrivals->count &&
            is_before(&heap[child + 1], heap[child].time, heap[child].lot))
            child++;
        if (!is_before(&heap[child], time, lot))
            break;
        move(arrivals, child, gap);
    }
    return gap;
}

static void remove_at(struct arrivals *arrivals, unsigned place)
{
    unsigned last = arrivals->count--;
    const struct arrival *filler = &arrivals->heap[last];

    arrivals->places[arrivals->heap[place].port] = 0;
    if (place != last)
        move(arrivals, last, move_gap(arrivals, place, filler->time, filler->lot));
}

void arrivals_update(struct arrivals *arrivals, const struct arrival *arrival)
{
    unsigned place = arrivals->places[arrival->port];

    if (place)
        arrivals->holding_count -= arrivals->heap[place].holding;
    if (arrival->time != MOMENT_NEVER) {
        place = move_gap(arrivals, place ? place : ++arrivals->count, arrival->time, arrival->lot);
        arrivals->heap[place] = *arrival;
        arrivals->places[arrival->port] = place;
        arrivals->holding_count += arrival->holding;
    } else if (place) {
        remove_at(arrivals, place);
    }
}
