/* ARP, as RFC 826 has it. */
#pragma once

#include "tools/host/host.h"

void neighbors_init(struct host *host);

/*
 * The MAC of the next hop towards an address, good until the next call; or NULL. It asks for one
 * that it lacks or has not heard from lately.
 */
const struct mac *neighbors_resolve(struct host *host, uint32_t address);

/* The same without asking. */
bool neighbors_know(const struct host *host, uint32_t address);

/* False unless it is ARP. */
bool neighbors_hear(struct host *host, const struct packet *packet);
