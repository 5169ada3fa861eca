#include "pipeline/nic/due.h"

#include <stdlib.h>

static void put(struct due_heap *heap, uint32_t index, struct due_item item)
{
    heap->items[index] = item;
    item.ticket->place = index + 1;
}

/* It goes behind those that are due at the same moment, so that they take turns. */
static void settle(struct due_heap *heap, uint32_t index, struct due_item item)
{
    const struct due_item *items = heap->items;

    for (; index && item.due_ps < items[(index - 1) / 2].due_ps; index = (index - 1) / 2)
        put(heap, index, items[(index - 1) / 2]);
    for (uint32_t child; (child = 2 * index + 1) < heap->count; index = child) {
        child += child + 1 < heap->count && items[child + 1].due_ps < items[child].due_ps;
        if (items[child].due_ps > item.due_ps)
            break;
        put(heap, index, items[child]);
    }
    put(heap, index, item);
}

bool due_set(struct due_heap *heap, struct ticket *ticket, uint64_t due_ps)
{
    if (!ticket->place && heap->count == heap->room) {
        uint32_t room = heap->room * 2 + 2;
        struct due_item *items = reallocarray(heap->items, room, sizeof(*items));

        if (!items)
            return false;
        heap->items = items;
        heap->room = room;
    }
    settle(heap, ticket->place ? ticket->place - 1 : heap->count++,
           (struct due_item){due_ps, ticket});
    return true;
}

void due_remove(struct due_heap *heap, struct ticket *ticket)
{
    uint32_t place = ticket->place;

    if (!place)
        return;
    ticket->place = 0;
    if (place - 1 != --heap->count)
        settle(heap, place - 1, heap->items[heap->count]);
}

void due_free(struct due_heap *heap)
{
    free(heap->items);
    *heap = (struct due_heap){0};
}
