/*
 * What passes between the dataplane and the control process of a managed InfiniBand switch, on a
 * socket of their own that keeps records apart. Neither waits for room, as VL15 may lose packets.
 */
#pragma once

#include <stdint.h>

#define MANAGEMENT_PACKET_BYTES 290 /* a MAD, with its headers and CRCs */

struct management_record {
    uint16_t port;
    uint8_t has_packet; /* that came by the port, or is to leave by it; else it tells of its link */
    uint8_t is_trained;
    uint32_t restarts; /* as in struct link_status */
    uint8_t packet[MANAGEMENT_PACKET_BYTES];
};
