/* Whether an open device can do what the configuration asks of its port. For the main thread. */
#pragma once

#include "control/config/config.h"
#include "dataplane/device/device.h"

/* All zeros asks nothing, and stands for what came before a new device. */
struct port_demand {
    uint32_t mtu_bytes;
    uint64_t speed_bps;
    bool lossless;
    enum probe_frame pause_kind;
    uint32_t promised_frames; /* by all of its credit; 0 in the Ethernet mode */
};

struct port_demand port_demand_of(const struct global_params *global,
                                  const struct port_params *port);

/* The most frames that credit for a lane's buffer lets a sender have on their way. */
static inline uint32_t frames_promised_by(uint32_t buffer_bytes)
{
    return RTE_MIN(buffer_bytes / BLOCK_BYTES, (uint32_t)MAX_CREDIT_BLOCKS);
}

/* A port in a change. Only what is newly asked of it is judged, so no other change is held up. */
struct port_fitness {
    const char *name;
    const struct device *device;
    struct port_demand before;
    struct port_demand now;
};

bool port_fitness_check(const struct port_fitness *port, struct error *error);
void port_fitness_warn(const struct port_fitness *port, const struct warning_sink *warnings);

/* How to give the device more room_frames, as the end of a sentence. */
const char *room_remedy(const struct device *device);

/* For a new device. */
void port_fitness_warn_of_node(const struct port_fitness *port, unsigned worker_cpu,
                               int worker_node, bool memory_is_local,
                               const struct warning_sink *warnings);
