/*
 * Reads which of a switch's queues lack credit, and whose buffers their packets fill, for a driver
 * that looks for credit loops among several. It changes nothing, and is not for a crew.
 */
#pragma once

#include "pipeline/infiniband/snapshot.h"
#include "pipeline/pipeline.h"

/* Bit n is set if the first packet of lane n cannot go. */
uint16_t holds_starved_lanes(const struct pipeline *pipeline, uint16_t port);

/* The first packet in a lane's queue, or NULL; `next` leads to the rest. */
const struct packet *holds_first_packet(const struct pipeline *pipeline, uint16_t port,
                                        unsigned lane);

/* As a snapshot has them, without the cost of one. */
struct link_counters holds_link_counters(const struct pipeline *pipeline, uint16_t port);

/* The size of a lane's receive buffer. */
uint32_t holds_buffer_blocks(const struct pipeline *pipeline, uint16_t port, unsigned lane);

/* For how long a packet may wait at the head of one of the port's queues; 0 for ever. */
uint64_t holds_lifetime_ps(const struct pipeline *pipeline, uint16_t port);
