/* A heap of things that are due, each of which knows its place in it. Its owner's thread uses it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NEVER_PS UINT64_MAX

/* Part of whatever is due. */
struct ticket {
    uint32_t place; /* plus one; 0 while it is in no heap */
};

struct due_item {
    uint64_t due_ps;
    struct ticket *ticket;
};

/* All zeros is an empty one. */
struct due_heap {
    struct due_item *items;
    uint32_t count;
    uint32_t room;
};

static inline uint64_t due_first_ps(const struct due_heap *heap)
{
    return heap->count ? heap->items[0].due_ps : NEVER_PS;
}

static inline uint64_t due_ps_of(const struct due_heap *heap, const struct ticket *ticket)
{
    return ticket->place ? heap->items[ticket->place - 1].due_ps : NEVER_PS;
}

/* Adds or moves it. False if memory runs out. */
bool due_set(struct due_heap *heap, struct ticket *ticket, uint64_t due_ps);
void due_remove(struct due_heap *heap, struct ticket *ticket);
void due_free(struct due_heap *heap);
