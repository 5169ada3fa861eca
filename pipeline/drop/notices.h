/* The one table of what is worth telling, though no packet is lost by it. */
#pragma once

#include "pipeline/drop/reasons.h"

/* The columns are those of DROP_REASONS. */
/* clang-format off */
#define NOTICES(X) \
    X(PORT_DISABLED, "port_disabled", L1, 10021, NOTICE, "The port was disabled or removed", "Nothing, if that was meant") \
    X(LINK_LOST, "link_lost", L1, 10028, WARNING, "The port lost its link", "Check the cable or device, and that the far end is up") \
    X(LINK_RETURNED, "link_returned", L1, 0, NOTICE, "The port is up", "Nothing") \
    X(CONGESTION, "congestion_threshold", BUFFER, 505, NOTICE, "A queue passed its congestion threshold", "Find the flows that meet at this port, and spread or slow them") \
    X(LATENCY, "latency_threshold", BUFFER, 506, NOTICE, "A packet spent longer in the switch than its queue's latency threshold", "See whether the queue was deep, paused, or outweighed by others") \
    X(STORM_DETECTED, "pfc_storm_detected", BUFFER, 0, ERROR, "The watchdog found a queue held by pauses for its whole detection time", "Find out why the far end does not drain: a stuck host, or a deadlock") \
    X(STORM_ENDED, "pfc_storm_ended", BUFFER, 0, NOTICE, "No pause came for the watchdog's restoration time, so the queue works as before", "Nothing")
/* clang-format on */

enum notice_kind {
#define X(identifier, ...) NOTICE_##identifier,
    NOTICES(X)
#undef X
    NOTICE_KIND_COUNT,
};

/* Fields that a kind has no use for are 0. */
struct notice {
    uint64_t time_ps;
    uint64_t skipped; /* of this kind, left out since the last one that was shown */
    enum notice_kind kind;
    uint16_t port;
    uint16_t in_port; /* of the packet; NO_PORT without one */
    uint8_t queue;    /* or lane */
    uint64_t occupancy_bytes;
    uint64_t duration_ps; /* the packet's latency; or how long the queue was held, or the storm */
    uint64_t threshold;   /* in bytes for congestion, else in picoseconds */
};

const struct drop_reason_info *notice_info(enum notice_kind kind);
