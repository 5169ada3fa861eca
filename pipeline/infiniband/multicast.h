/*
 * A multicast packet is stored once. What waits in each queue is a stand-in: its notes, pointing at
 * the stored packet's bytes. The driver makes a real copy only as one leaves, and never sees a
 * stand-in. A queued packet is one if it has a flood.
 */
#pragma once

#include "pipeline/infiniband/link.h"

/* For a packet that holds its own flood. NULL without memory, which is booked as a drop. */
struct packet *multicast_make_stand_in(struct pipeline *pipeline, const struct packet *packet);

/* Frees the stand-in and returns a copy with its notes; or keeps it and returns NULL. */
struct packet *multicast_make_real(struct pipeline *pipeline, struct packet *stand_in);

/* Lets go of the flood. Returns whether that was the last hold, and the stored packet is gone. */
bool multicast_let_go(struct pipeline *pipeline, struct flood *flood);
