/* How long bytes take on a link. Fractions of a picosecond are carried, so nothing drifts. */
#pragma once

#include <stdint.h>

#include "pipeline/base/time.h"

#define ETHERNET_MIN_FRAME_BYTES 60 /* without FCS, like every frame length here */
#define ETHERNET_FCS_BYTES 4
#define ETHERNET_OVERHEAD_BYTES 24 /* FCS, preamble and gap */
#define PAUSE_QUANTUM_BYTES 64
#define CABLE_PS_PER_MM 5

/* One direction of one link, written by whoever sends on it. */
struct wire {
    uint64_t ps_per_byte;
    uint64_t remainder_per_byte; /* in picoseconds / speed_bps, like `carried` */
    uint64_t carried;
    uint64_t speed_bps;
};

static inline struct wire wire_make(uint64_t speed_bps)
{
    return (struct wire){
        .ps_per_byte = 8 * PS_PER_S / speed_bps,
        .remainder_per_byte = 8 * PS_PER_S % speed_bps,
        .speed_bps = speed_bps,
    };
}

static inline uint32_t ethernet_wire_bytes(uint32_t frame_bytes)
{
    return (frame_bytes < ETHERNET_MIN_FRAME_BYTES ? ETHERNET_MIN_FRAME_BYTES : frame_bytes) +
           ETHERNET_OVERHEAD_BYTES;
}

/* What its FCS guards, with that. */
static inline uint32_t ethernet_checked_bytes(uint32_t frame_bytes)
{
    return ethernet_wire_bytes(frame_bytes) - ETHERNET_OVERHEAD_BYTES + ETHERNET_FCS_BYTES;
}

/* The time that `bytes` take, rounded down. */
static inline uint64_t wire_time_ps(const struct wire *wire, uint32_t bytes)
{
    uint64_t time_ps = bytes * wire->ps_per_byte;

    if (__builtin_expect(wire->remainder_per_byte != 0, 0))
        time_ps +=
            (uint64_t)((unsigned __int128)bytes * wire->remainder_per_byte / wire->speed_bps);
    return time_ps;
}

/* The same for a frame that is sent (under 1 MiB): what rounding leaves goes to the next one. */
static inline uint64_t wire_send_ps(struct wire *wire, uint32_t bytes)
{
    uint64_t time_ps = bytes * wire->ps_per_byte;

    if (__builtin_expect(wire->remainder_per_byte != 0, 0)) {
        wire->carried += bytes * wire->remainder_per_byte;
        time_ps += wire->carried / wire->speed_bps;
        wire->carried %= wire->speed_bps;
    }
    return time_ps;
}
