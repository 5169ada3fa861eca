/*
 * Reads which of an Ethernet switch's queues pauses hold, and what holds its own pauses, for a
 * driver that looks for deadlock among several. It changes nothing, and is not for a crew.
 */
#pragma once

#include "pipeline/pipeline.h"

/* Whether the switch is pausing any neighbor. */
bool stall_is_pausing(const struct pipeline *pipeline);

/* Bit n is set if queue n has packets, and a pause holds it. */
uint8_t stall_queues(const struct pipeline *pipeline, uint16_t port);

struct stall {
    uint64_t sent_packets;
    uint64_t queued_bytes;
    uint64_t pause_frames_received; /* by its port, of any priority */
    uint8_t priorities;             /* whose pauses hold it */
};

struct stall stall_of_queue(const struct pipeline *pipeline, uint16_t port, unsigned queue);

struct pauses_sent {
    uint64_t frames;  /* of any priority */
    uint64_t resumes; /* of these priorities */
};

struct pauses_sent stall_pauses_sent(const struct pipeline *pipeline, uint16_t port,
                                     uint8_t priorities);

/*
 * Writes for each port the priorities that it would go on pausing, were every queue to empty but
 * those in the ports' `stuck_queues`. False if memory runs out.
 */
bool stall_find_lasting_pauses(const struct pipeline *pipeline, const uint8_t *stuck_queues,
                               uint8_t *priorities);

/* Whether the queue has a packet that came by `in_port`, in the group of one of these priorities.
 */
bool stall_queue_holds(const struct pipeline *pipeline, uint16_t port, unsigned queue,
                       uint16_t in_port, uint8_t priorities);
