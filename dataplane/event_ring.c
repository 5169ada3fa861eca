#include "dataplane/event_ring.h"

#include <stdlib.h>

#include "control/config/live_params.h"
#include "pipeline/base/time.h"

struct event_ring *event_ring_create(void)
{
    struct event_ring *ring = aligned_alloc(_Alignof(struct event_ring), sizeof(*ring));

    return ring ? memset(ring, 0, sizeof(*ring)) : NULL;
}

void event_ring_free(struct event_ring *ring)
{
    free(ring);
}

static struct ring_event *claim(struct event_ring *ring, unsigned cause, uint64_t skipped)
{
    if (ring_has_room(&ring->ring, RING_EVENTS))
        return &ring->slots[ring->ring.written++ % RING_EVENTS];
    ring->turned_away[cause] += 1 + skipped;
    return NULL;
}

static void publish(struct event_ring *ring, struct ring_event *slot, uint64_t time_ps)
{
    slot->time_ps = time_ps;
    slot->event.skipped += ring->turned_away[slot->event.cause];
    ring->turned_away[slot->event.cause] = 0;
    ring_publish(&ring->ring);
}

void event_ring_add_drop(struct event_ring *ring, const struct switch_params *params,
                         const struct packet *packet, const struct drop_record *record)
{
    struct ring_event *slot = claim(ring, record->reason, record->skipped);

    if (!slot)
        return;
    event_of_drop(&slot->event, params, packet, record);
    publish(ring, slot, record->time_ps);
}

void event_ring_add_notice(struct event_ring *ring, const struct switch_params *params,
                           const struct packet *packet, const struct notice *notice)
{
    struct ring_event *slot = claim(ring, CAUSE_OF_NOTICE(notice->kind), notice->skipped);

    if (!slot)
        return;
    event_of_notice(&slot->event, params, packet, notice);
    publish(ring, slot, notice->time_ps);
}

void event_rings_drain(struct event_ring *const *rings, unsigned ring_count, struct wjh_log *log,
                       uint64_t now_ps, uint64_t now_unix_ns)
{
    uint32_t next[MAX_WORKERS], end[MAX_WORKERS];

    for (unsigned each = 0; each < ring_count; each++)
        ring_peek(&rings[each]->ring, &next[each], &end[each]);
    for (;;) {
        struct ring_event *earliest = NULL;
        unsigned found_in = 0;

        for (unsigned each = 0; each < ring_count; each++) {
            struct ring_event *slot = &rings[each]->slots[next[each] % RING_EVENTS];

            if (next[each] != end[each] &&
                (!earliest || time_before(slot->time_ps, earliest->time_ps))) {
                earliest = slot;
                found_in = each;
            }
        }
        if (!earliest)
            return;

        /* It may have come since the clocks were read. */
        int64_t age_ns = (int64_t)(now_ps - earliest->time_ps) / (int64_t)PS_PER_NS;

        earliest->event.unix_time_ns = now_unix_ns - (uint64_t)age_ns;
        wjh_log_add(log, &earliest->event);
        ring_take(&rings[found_in]->ring, ++next[found_in]);
    }
}
