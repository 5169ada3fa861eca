#include "tools/sim/infiniband/timeline.h"

#include <stdlib.h>

#define FIRST_CAPACITY 8

static bool grow(struct timeline *timeline)
{
    size_t capacity = timeline->capacity ? 2 * timeline->capacity : FIRST_CAPACITY;
    struct happening *ring = reallocarray(timeline->ring, capacity, sizeof(*ring));

    if (!ring)
        return false;
    /* The ring was full, so those before the first are the ones that had wrapped. */
    memcpy(ring + timeline->capacity, ring, timeline->first * sizeof(*ring));
    timeline->ring = ring;
    timeline->capacity = capacity;
    return true;
}

bool timeline_add(struct timeline *timeline, const struct happening *happening)
{
    if (timeline->count == timeline->capacity && !grow(timeline))
        return false;
    timeline->ring[(timeline->first + timeline->count++) & (timeline->capacity - 1)] = *happening;
    return true;
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->ring);
    *timeline = (struct timeline){0};
}
