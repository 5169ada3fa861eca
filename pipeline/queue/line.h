/* The packets of one egress queue, in the order in which they become ready to leave. */
#pragma once

#include "pipeline/base/bits.h"
#include "pipeline/base/time.h"
#include "pipeline/packet/packet.h"
#include "pipeline/params.h"

/* The packets of a longer line may have left the processor's cache by the time that they leave. */
#define LINE_CACHED_PACKETS 256
#define LINE_AHEAD_PACKETS 32

struct line {
    struct packet *head; /* in order of departure_ps */
    struct packet *tail;
    struct packet *last_counted; /* up to here the packets are known to be ready, or NULL */
    int32_t counted_cells;
};

/* A frame that is still coming in on a slow port must not hold up those that are ready. */
static inline void line_insert_before_tail(struct line *line, struct packet *packet)
{
    struct packet *later = line->tail;

    while (later != line->head && time_before(packet->departure_ps, later->previous->departure_ps))
        later = later->previous;
    packet->next = later;
    packet->previous = later->previous;
    if (later == line->head)
        line->head = packet;
    else
        later->previous->next = packet;
    later->previous = packet;
}

/* Returns whether the packet is now the first. */
HOT_INLINE bool line_join(struct line *line, struct packet *packet)
{
    struct packet *tail = line->tail;

    packet->next = NULL;
    packet->previous = tail;
    if (RARELY(!line->head)) {
        line->head = line->tail = packet;
        return true;
    }
    if (USUALLY(!time_before(packet->departure_ps, tail->departure_ps))) {
        tail->next = packet;
        line->tail = packet;
        return false;
    }
    line_insert_before_tail(line, packet);
    return line->head == packet;
}

/*
 * A list can be fetched from memory only one packet at a time. So in a long line, each packet notes
 * one that is some way behind it, in a field of the mbuf that only a receiving device uses.
 * Call this after every join that leaves more than LINE_CACHED_PACKETS. `herald` is the next
 * packet to get a note.
 */
HOT_INLINE void line_announce(const struct line *line, struct packet **herald, int32_t line_packets)
{
    if (RARELY(line_packets == LINE_CACHED_PACKETS + 1)) {
        *herald = line->tail;
        for (unsigned step = 0; step < LINE_AHEAD_PACKETS; step++)
            *herald = (*herald)->previous;
    }
    memcpy(&(*herald)->mbuf.hash, &line->tail, sizeof(uintptr_t));
    if (USUALLY((*herald)->next))
        *herald = (*herald)->next;
    __builtin_prefetch(&(*herald)->mbuf.hash, 1);
    __builtin_prefetch(&(*herald)->next);
}

/* For one that is leaving. With no such note it fetches from some other address, which is harmless.
 */
HOT_INLINE void line_fetch_ahead(const struct packet *packet)
{
    uintptr_t later = load_raw64(&packet->mbuf.hash);
    uintptr_t data_at = (uintptr_t)packet_data(packet) - (uintptr_t)packet;

    /* NOLINTBEGIN(performance-no-int-to-ptr) */
    for (size_t at = 0; at < sizeof(struct packet); at += RTE_CACHE_LINE_SIZE)
        __builtin_prefetch((const void *)(later + at));
    __builtin_prefetch((const void *)(later + data_at));
    /* NOLINTEND(performance-no-int-to-ptr) */
}

/* Takes `cells` of packets off the front, so that `head`, which may be NULL, is the first. */
HOT_INLINE void line_skip_to(struct line *line, struct packet *head, int32_t cells)
{
    line->head = head;
    line->counted_cells -= cells;
    if (line->counted_cells <= 0) {
        line->counted_cells = 0;
        line->last_counted = NULL;
    }
}

/*
 * The cells of the packets that could have left by now. The others are still crossing the switch,
 * and are no sign of congestion. Each packet is looked at once at most.
 */
static inline int32_t line_waiting_cells(struct line *line, uint64_t now_ps)
{
    for (struct packet *packet = line->last_counted ? line->last_counted->next : line->head;
         packet && !time_before(now_ps, packet->departure_ps); packet = packet->next) {
        line->counted_cells += packet->cells;
        line->last_counted = packet;
    }
    return line->counted_cells;
}

/* The same for a line known to hold `all_cells`, and some. Mostly they are all ready. */
HOT_INLINE int32_t line_waiting_cells_of(struct line *line, int32_t all_cells, uint64_t now_ps)
{
    if (time_before(now_ps, line->tail->departure_ps))
        return line_waiting_cells(line, now_ps);
    line->last_counted = line->tail;
    return line->counted_cells = all_cells;
}

/* A pause or a full device can hold a frame for any time. The oldest are at the head. */
static inline void line_keep_times_near(const struct line *line, uint64_t now_ps)
{
    for (struct packet *packet = line->head;
         packet && time_before(packet->departure_ps, now_ps - LONG_AGO_PS); packet = packet->next)
        time_keep_near(&packet->departure_ps, now_ps);
}

static inline void line_renumber(const struct line *line, const uint16_t *new_ports)
{
    for (struct packet *packet = line->head; packet; packet = packet->next)
        port_renumber(&packet->in_port, new_ports);
}
