/*
 * How busy a port has been: the exact share of the recent past in which it was sending. That past
 * is the present slot and the LOAD_SLOTS before it, where a slot is the time of LOAD_SLOT_BYTES at
 * the port's speed. So it is about 11 us at 100G, and stretches with a slowdown.
 *
 * A pipeline measures only while its program or its queue reports need it. Reading changes nothing.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define LOAD_SLOTS 8
#define LOAD_SLOT_BYTES 16384
#define LOAD_FULL 1000

/* The port's owner writes it. Nothing but 64-bit words, so that a board can hold it. */
struct load {
    uint64_t slot_ps;   /* 0 while it is not measured */
    uint64_t latest_ps; /* up to which the slots have been turned */
    uint64_t slot_end_ps;
    uint64_t busy_ps; /* ever, with the whole of the last frame */
    uint64_t busy_until_ps;
    uint64_t tx_bytes;
    uint64_t newest;                   /* of the next */
    uint64_t marks_ps[LOAD_SLOTS + 1]; /* a ring: how much it had been busy as each slot began */
};

/* Where a worker shows a port's load to the others. It has two sides, so that no reader waits. */
struct load_board {
    _Atomic uint64_t version; /* whose lowest bit is the side to read */
    _Atomic uint64_t sides[2][sizeof(struct load) / sizeof(uint64_t)];
};

struct packet;
struct pipeline;
struct port;

/* Starts or stops measuring every port. Each starts as idle, and again if its speed changes. */
void load_review(struct pipeline *pipeline);

/* For frames that the port has just sent and counted, if it is measured. */
void load_add_frames(struct pipeline *pipeline, struct port *port, struct packet *const *packets,
                     unsigned count);

void load_keep_times_near(struct pipeline *pipeline, struct port *port);

/* Now, of any worker's port: its share, from 0 to LOAD_FULL, and all the bytes that it has sent. */
unsigned load_share(const struct pipeline *pipeline, const struct port *port);
uint64_t load_tx_bytes(const struct pipeline *pipeline, const struct port *port);
