/* What `profile` and `qos` stand for. */
#pragma once

#include "control/config/values.h"

enum profile_id {
    PROFILE_SPECTRUM,
    PROFILE_SPECTRUM2,
    PROFILE_SPECTRUM3,
    PROFILE_SPECTRUM4,
    PROFILE_SPECTRUM5,
    PROFILE_SPECTRUM6,
    PROFILE_QUANTUM2,
    PROFILE_COUNT,
};

#define ETHERNET_PROFILE_COUNT PROFILE_QUANTUM2

struct profile {
    uint64_t buffer_bytes;
    uint32_t cell_bytes;
    uint32_t descriptors;
    uint64_t latency_ps;
    uint64_t lane_bps;
    struct chip_params chip;
    const char *stand_ins; /* which figures are not this chip's own, for the reference; or NULL */
};

enum qos_id {
    QOS_NONE,
    QOS_ROCE_LOSSLESS,
    QOS_ROCE_LOSSY,
    QOS_COUNT,
};

struct qos_preset {
    const char *text; /* INI that lies beneath the user's own; it names no port */
    const char *help;
};

/* Each is in the order of its enum. */
extern const struct choice profile_choices[ETHERNET_PROFILE_COUNT + 1];
extern const struct choice infiniband_profile_choices[PROFILE_COUNT - ETHERNET_PROFILE_COUNT + 1];
extern const struct profile profiles[PROFILE_COUNT];
extern const struct choice qos_choices[QOS_COUNT + 1];
extern const struct qos_preset qos_presets[QOS_COUNT];
