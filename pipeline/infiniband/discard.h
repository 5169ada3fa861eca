/* Drops a packet, and books it under perfquery's counters as well as under its reason. */
#pragma once

#include "pipeline/infiniband/link.h"

/* For a packet that holds no part of a receive buffer. `out_port` may be NO_PORT. */
void discard(struct pipeline *pipeline, struct packet *packet, enum drop_reason reason,
             uint16_t out_port);

/* For one that does, or shares it with the other copies of a multicast. */
void discard_admitted(struct pipeline *pipeline, struct packet *packet, enum drop_reason reason,
                      uint16_t out_port);

/* Books a packet of the port's with a wrong CRC. */
void count_damage(struct link *link);
