/* Subnet management datagrams as they are on a link: unreliable sends to queue pair 0, on VL15. */
#pragma once

#include "control/subnet/mad.h"

#define DETH_BYTES 8
#define MAD_PACKET_BYTES (LRH_BYTES + BTH_BYTES + DETH_BYTES + MAD_BYTES + ICRC_BYTES + VCRC_BYTES)

void mad_to_packet(const struct mad *mad, uint8_t packet[MAD_PACKET_BYTES]);

/* False if it is a packet of another kind. The caller has checked its CRCs. */
bool mad_from_packet(struct mad *mad, const uint8_t packet[MAD_PACKET_BYTES]);

/* For a node that is given none. It differs from machine to machine, and by `name`. */
uint64_t guid_make_up(const char *name);
