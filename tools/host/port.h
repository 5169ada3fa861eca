/* Frames between the NIC and the device, and the NIC's clock. */
#pragma once

#include "tools/host/host.h"

/* Opens the device, and makes the NIC. Close follows even if it fails. */
bool port_open(struct host *host, struct error *error);
void port_close(struct host *host);

/* As struct nic_driver's `allocate`. */
struct packet *port_allocate(void *context, uint32_t stored_bytes, uint32_t frame_bytes);

/* These take such a packet. The second first gives it the MAC of its next hop. */
void port_queue(struct host *host, struct packet *packet);
void port_route(struct host *host, struct packet *packet);

/* Moves both clocks on. */
void port_set_time(struct host *host, uint64_t real_ps);

/* These return whether there may be more to do at once. */
bool port_receive(struct host *host);
bool port_transmit(struct host *host);

/* Follows the device's link, and books its losses. */
void port_watch(struct host *host);

static inline bool port_is_backed_up(const struct host *host)
{
    return host->whole_count || host->waiting;
}
