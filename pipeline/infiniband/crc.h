/* InfiniBand's CRCs. Each is stored with its low byte first. */
#pragma once

#include "pipeline/packet/packet.h"

enum crc_fault {
    WRONG_VCRC = 1,
    WRONG_ICRC = 2,
};

/* The CRC-16 of a VCRC, and of a flow-control packet. For a few bytes: it goes one at a time. */
uint16_t crc16_of(const uint8_t *bytes, uint32_t length);

/* RoCE's ICRC: the CRC-32 of eight bytes of ones, which stand for an LRH, and then of these. */
uint32_t crc32_behind_ones(const uint8_t *bytes, uint16_t length);

/*
 * These take a packet that is long enough for its headers and CRCs, with its LRH in its first
 * segment. One with absent bytes cannot be checked, and counts as right. So does a raw packet's
 * ICRC. The faults are a set of enum crc_fault; one pass over the bytes finds both.
 */
unsigned packet_crc_faults(const struct packet *packet);
void packet_renew_vcrc(struct packet *packet);

/* Writes the ICRC, unless the packet is raw, and the VCRC into the end of a whole packet. */
void infiniband_seal(uint8_t *packet, uint32_t length);
