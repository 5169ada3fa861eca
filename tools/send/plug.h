/* The one device of a tool that plays a host, with the DPDK and the packet memory that it needs. */
#pragma once

#include "dataplane/device/device.h"
#include "dataplane/packet_pool.h"
#include "pipeline/drop/reasons.h"

/* Starts as zeros. One thread owns it. */
struct plug {
    int claim_fd; /* keeps other hosts off the interface */
    bool has_claim_fd;
    bool eal_started;
    bool has_had_carrier;
    struct packet_pool *pool;
    struct device *device;
};

/*
 * Starts DPDK, so a process can do it once. `promised_frames` is as for device_open. Close follows
 * even if it fails.
 */
bool plug_open(struct plug *plug, const struct device_params *params, uint32_t promised_frames,
               struct error *error);
void plug_close(struct plug *plug);

/* Updates the device's link_up, and adds its losses to `errors`. */
void plug_watch(struct plug *plug, uint64_t errors[DROP_REASON_COUNT]);

/* Sleeps until a frame comes, for at most so long, which is under a second. A full device naps. */
void plug_wait(const struct plug *plug, bool is_full, uint64_t most_ps);

/* What to do about a device that has never had a link. */
const char *plug_carrier_advice(const struct device_params *device);
