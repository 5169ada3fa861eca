#include "pipeline/queue/agenda.h"

#include <stdlib.h>

#include "pipeline/base/bits.h"
#include "pipeline/base/time.h"

bool agenda_init(struct agenda *agenda, uint32_t port_count)
{
    *agenda = (struct agenda){
        .items = calloc(port_count + 1, sizeof(*agenda->items)),
        .places = calloc(port_count + 1, sizeof(*agenda->places)),
    };
    return agenda->items && agenda->places;
}

void agenda_free(struct agenda *agenda)
{
    free(agenda->items);
    free(agenda->places);
    *agenda = (struct agenda){0};
}

/* A total order, so that the heap's history has no say in a tie. */
static bool comes_first(struct agenda_item a, struct agenda_item b)
{
    return time_before(a.due_ps - (a.port < b.port), b.due_ps);
}

static void put(struct agenda *agenda, size_t index, struct agenda_item item)
{
    agenda->items[index] = item;
    agenda->places[item.port] = (uint16_t)(index + 1);
}

/* Puts the item at `index` or below. Nothing above there comes after it. */
HOT_INLINE void sink(struct agenda agenda, size_t index, struct agenda_item item)
{
    for (size_t child; (child = 2 * index + 1) < agenda.count; index = child) {
        struct agenda_item first = agenda.items[child];

        if (child + 1 < agenda.count && comes_first(agenda.items[child + 1], first))
            first = agenda.items[++child];
        if (!comes_first(first, item))
            break;
        put(&agenda, index, first);
    }
    put(&agenda, index, item);
}

NOT_INLINE void settle(struct agenda *agenda, size_t index, struct agenda_item item)
{
    const struct agenda_item *items = agenda->items;

    for (; index && comes_first(item, items[(index - 1) / 2]); index = (index - 1) / 2)
        put(agenda, index, items[(index - 1) / 2]);
    sink(*agenda, index, item);
}

void agenda_set(struct agenda *agenda, uint16_t port, uint64_t due_ps)
{
    struct agenda_item item = {due_ps, port};

    /* Mostly it is the first, which has just been served. */
    if (USUALLY(agenda->places[port] == 1))
        sink(*agenda, 0, item);
    else
        settle(agenda, agenda->places[port] ? agenda->places[port] - 1U : agenda->count++, item);
}

void agenda_remove(struct agenda *agenda, uint16_t port)
{
    uint32_t place = agenda->places[port];

    if (!place)
        return;
    agenda->places[port] = 0;
    if (place - 1 != --agenda->count)
        settle(agenda, place - 1, agenda->items[agenda->count]);
}

void agenda_hasten(struct agenda *agenda, uint16_t port, uint64_t due_ps)
{
    uint32_t place = agenda->places[port];

    if (!place || time_before(due_ps, agenda->items[place - 1].due_ps))
        agenda_set(agenda, port, due_ps);
}
