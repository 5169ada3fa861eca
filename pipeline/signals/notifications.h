/*
 * Routing notifications. A switch whose best queue for a packet is badly graded tells the switch
 * that the packet came from, which for a while adds that grade to its own, for that destination.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ecmp;
struct frame;
struct pipeline;

/* A pipeline's own. Each table has a fixed size, and is made when it is first needed. */
struct notifications {
    struct heard *heard;
    uint64_t last_heard_ps;
    uint64_t *told_ps;
};

/* As ecmp_choose, for a frame that the group routes adaptively. */
struct member *notifications_choose(struct pipeline *pipeline, struct ecmp *ecmp,
                                    const struct frame *frame);

/* Returns whether a frame for the router is a notification, which has then been heard. */
bool notifications_hear(struct pipeline *pipeline, const struct frame *frame);

/* What this worker or another has heard on a port. `destination` is a hash of the address. */
void notifications_note(struct pipeline *pipeline, uint16_t port, uint64_t destination,
                        unsigned grade);

void notifications_keep_times_near(struct notifications *notifications, uint64_t now_ps);
void notifications_forget(struct notifications *notifications);
