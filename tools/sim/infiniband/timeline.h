/* What is to happen at an adapter, in order: a queue that grows as needed. All zeros is empty. */
#pragma once

#include <stddef.h>

#include "pipeline/infiniband/credit.h"
#include "tools/sim/moment.h"

/* Either an update, or a data packet of which only the lane and the length matter. */
struct happening {
    moment_t when;
    struct credit_update update;
    uint32_t packet_bytes; /* 0 for an update */
    uint8_t lane;
};

struct timeline {
    struct happening *ring;
    size_t capacity; /* a power of two */
    size_t first;
    size_t count;
};

/* None may be earlier than the one before. False if memory runs out. */
bool timeline_add(struct timeline *timeline, const struct happening *happening);
void timeline_free(struct timeline *timeline);

static inline moment_t timeline_next(const struct timeline *timeline)
{
    return timeline->count ? timeline->ring[timeline->first].when : MOMENT_NEVER;
}

static inline struct happening timeline_take(struct timeline *timeline)
{
    struct happening first = timeline->ring[timeline->first];

    timeline->first = (timeline->first + 1) & (timeline->capacity - 1);
    timeline->count--;
    return first;
}
