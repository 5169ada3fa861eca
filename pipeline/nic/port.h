/* A NIC's ports: what goes next on each, and the pauses that hold it back. */
#pragma once

#include "pipeline/nic/frames.h"

/* Says that the port may now be due at another time. */
static inline void port_touch(struct nic *nic, unsigned plane)
{
    nic->stale_planes |= 1U << plane;
}

/* When the port can next start a frame, or NEVER_PS. */
uint64_t port_next_start_ps(const struct nic *nic, struct nic_port *port);

/* Starts a frame, if the port has one. */
void port_serve(struct nic *nic, unsigned plane);

void port_set_turn(struct nic *nic, struct path *path, uint64_t due_ps);
void port_cancel_turn(struct nic *nic, struct path *path);

/* Queues what frame_make made, with no data, to leave from `ready_ps` on. Takes NULL too. */
void port_queue_answer(struct nic *nic, unsigned plane, struct packet *packet, uint64_t ready_ps);

/* That plane if its link is up, or else the next whose is. */
unsigned port_for_answer(const struct nic *nic, unsigned plane);

/* Returns whether it was a pause frame. */
bool port_hear_pause(struct nic *nic, const struct packet *packet);
uint64_t port_paused_ps(const struct nic *nic, const struct nic_port *port);

/* Forgets the answers that wait, and the pauses. */
void port_reset(struct nic *nic, unsigned plane);
