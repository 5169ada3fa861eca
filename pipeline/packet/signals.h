/*
 * Sluice's own congestion signals. Each is a RoCEv2 packet with one of our opcodes, and these are
 * the bodies that follow its BTH. Numbers are big-endian.
 *
 * A host sends a probe among its data, in the same queue. The other host turns it into a reply, and
 * sends that back at the priority of CNPs. A switch on the way may add a hop record, or send a
 * report straight back. The BTH's queue pair is the sender's to choose, and comes back unchanged.
 */
#pragma once

#include "pipeline/packet/roce.h"

enum {
    /* A probe, and its reply. */
    PROBE_SENT_AT = 0,   /* 8 bytes: when it left, by the sender's clock in picoseconds */
    PROBE_OFFSET_AT = 8, /* 4 bytes: what the sender had sent on this path by then, wrapping */
    PROBE_FLAGS_AT = 12, /* enum probe_flag */
    PROBE_HOP_ROOM_AT = 13,
    PROBE_HOP_COUNT_AT = 14,
    PROBE_FIXED_BYTES = 16, /* then room for the hop records, in the order of the hops */

    /* A hop record, written as the probe leaves. Its first two numbers wrap. */
    HOP_TIME_AT = 0,   /* 4 bytes: nanoseconds */
    HOP_SENT_AT = 4,   /* 4 bytes: all that the port has put on its wire, with preambles and gaps */
    HOP_QUEUE_AT = 8,  /* 2 bytes: what waits in the queue, in units of HOP_QUEUE_UNIT_BYTES */
    HOP_SPEED_AT = 10, /* 2 bytes: the port's, by speed_encode */
    HOP_PORT_AT = 12,  /* 2 bytes: a tag that tells it from other ports, of any switch */
    HOP_RECORD_BYTES = 14,
    HOP_QUEUE_UNIT_BYTES = 512,
    MAX_HOP_RECORDS = 8,

    /* A report has the probe's first PROBE_FIXED_BYTES, and then these. */
    REPORT_QUEUE_AT = 16, /* 4 bytes: the bytes that the probe found waiting, on the best path */
    REPORT_SPEED_AT = 20, /* 2 bytes: of that port, by speed_encode */
    REPORT_LOAD_AT = 22,  /* 2 bytes: its utilisation, in thousandths */
    REPORT_BYTES = 24,

    /* A routing notification, from a switch to its neighbor. */
    NOTIFICATION_GRADE_AT = 0, /* of the best way on: how many adaptive thresholds it has reached */
    NOTIFICATION_FAMILY_AT = 1,      /* 4 or 6 */
    NOTIFICATION_DESTINATION_AT = 4, /* 16 bytes, of which IPv4 takes the first four */
    NOTIFICATION_BYTES = 20,

    MAX_PROBE_FRAME_BYTES = 256, /* a switch looks at no longer one */
};

enum probe_flag {
    PROBE_WANTS_REPORTS = 1 << 0,
    PROBE_WAS_MARKED = 1 << 1, /* in a reply */
};

/* Four digits in the low 12 bits, if they are under 4096, and a power of ten above them. */
static inline uint16_t speed_encode(uint64_t speed_bps)
{
    unsigned exponent = 0;

    for (; speed_bps > 0xfff; speed_bps /= 10)
        exponent++;
    return (uint16_t)(exponent << 12 | speed_bps);
}

static inline uint64_t speed_decode(uint16_t code)
{
    uint64_t speed_bps = code & 0xfff;

    for (unsigned exponent = code >> 12; exponent; exponent--)
        speed_bps *= 10;
    return speed_bps;
}
