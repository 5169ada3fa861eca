/* How packets enter and leave the books, other than by being received or sent. */
#pragma once

#include "pipeline/pipeline.h"

#define CONTROL_PRIORITY 7 /* of the switch's ARP and neighbor discovery */

/* `out_port` is the port that it was on its way to, or NO_PORT. */
void drop_packet(struct pipeline *pipeline, struct packet *packet, enum drop_reason reason,
                 uint16_t out_port);

struct own_drop;

/* Under a reason that a program has named. */
void drop_packet_as(struct pipeline *pipeline, struct packet *packet, struct own_drop *reason);

/* For a drop with more to say. Its fields are those of a drop_record, and may be 0. */
struct drop_cause {
    const struct packet
        *stored; /* if the packet only stands in for this one, and is not released */
    const char *own_name;
    const char *acl_name;
    uint32_t acl_rule;
    enum drop_reason reason;
    uint16_t wjh_id;
    uint16_t out_port;
};

void drop_packet_for(struct pipeline *pipeline, struct packet *packet,
                     const struct drop_cause *cause);

void consume_packet(struct pipeline *pipeline, struct packet *packet);

/* Returns `packet`, a new one. NULL is booked as a drop, for want of memory. */
struct packet *book_generated(struct pipeline *pipeline, struct packet *packet);

/*
 * A zeroed frame of the switch's own, padded to the minimum, that may leave from `ready_ps`. NULL
 * if the driver has none, which is booked as a drop.
 */
struct packet *generate_packet(struct pipeline *pipeline, uint32_t bytes, uint8_t priority,
                               uint64_t ready_ps);

/* The same, of just so many bytes, all of which the caller writes. */
struct packet *generate_bare_packet(struct pipeline *pipeline, uint32_t bytes, uint64_t ready_ps);

/* Books a received packet as consumed, and what the caller makes of it as the switch's own. */
void reuse_packet(struct pipeline *pipeline, struct packet *packet);

/* One more copy for a flood, or NULL as above. */
struct packet *replicate_packet(struct pipeline *pipeline, const struct packet *packet);
