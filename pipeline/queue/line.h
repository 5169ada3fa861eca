/* The packets of one egress queue, in the order in which they become ready to leave. */
#pragma once

#include "pipeline/base/bits.h"
#include "pipeline/base/time.h"
#include "pipeline/packet/packet.h"
#include "pipeline/params.h"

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
