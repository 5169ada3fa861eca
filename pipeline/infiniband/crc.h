/* InfiniBand's CRCs. Each is stored with its low byte first. */
#pragma once

#include "pipeline/packet/packet.h"

/* The CRC-16 of a VCRC, and of a flow-control packet. */
uint16_t crc16_of(const uint8_t *bytes, uint32_t length);

/*
 * These take a packet of a sound length, whose headers through the BTH are in its first segment.
 * One with absent bytes cannot be checked, and counts as right. So does a raw packet's ICRC.
 */
bool packet_vcrc_is_right(const struct packet *packet);
bool packet_icrc_is_right(const struct packet *packet);
void packet_renew_vcrc(struct packet *packet);

/* Writes the ICRC, unless the packet is raw, and the VCRC into the end of a whole packet. */
void infiniband_seal(uint8_t *packet, uint32_t length);
