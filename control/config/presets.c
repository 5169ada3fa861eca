#include "control/config/presets.h"

#define GBPS UINT64_C(1000000000)
#define KIB 1024

const struct choice profile_choices[] = {
    {"spectrum", PROFILE_SPECTRUM},
    {"spectrum2", PROFILE_SPECTRUM2},
    {"spectrum3", PROFILE_SPECTRUM3},
    {"spectrum4", PROFILE_SPECTRUM4},
    {"spectrum5", PROFILE_SPECTRUM5},
    {"spectrum6", PROFILE_SPECTRUM6},
    {0},
};

const struct choice infiniband_profile_choices[] = {{"quantum2", PROFILE_QUANTUM2}, {0}};

/* clang-format off */

const struct profile profiles[] = {
    [PROFILE_SPECTRUM] = {
        .buffer_bytes = 13945824, .cell_bytes = 96, .descriptors = 81920,
        .latency_ps = 300 * PS_PER_NS, .lane_bps = 25 * GBPS,
        .chip = {.pipeline_bytes = 19 * KIB},
        .stand_ins = "the latency is Spectrum-2's."},
    [PROFILE_SPECTRUM2] = {
        .buffer_bytes = 34287552, .cell_bytes = 144, .descriptors = 136960,
        .latency_ps = 300 * PS_PER_NS, .lane_bps = 50 * GBPS,
        .chip = {.pipeline_bytes = 19 * KIB}},
    [PROFILE_SPECTRUM3] = {
        .buffer_bytes = 60817392, .cell_bytes = 144, .descriptors = 204800,
        .latency_ps = 600 * PS_PER_NS, .lane_bps = 50 * GBPS,
        .chip = {.pipeline_bytes = 19 * KIB},
        .stand_ins = "the latency is Spectrum-4's."},
    [PROFILE_SPECTRUM4] = {
        .buffer_bytes = 158229504, .cell_bytes = 192, .descriptors = 220000,
        .latency_ps = 600 * PS_PER_NS, .lane_bps = 100 * GBPS,
        .chip = {.pipeline_bytes = 19 * KIB, .tile_bytes_per_gbps = 15}},
    [PROFILE_SPECTRUM5] = {
        .buffer_bytes = 136209408, .cell_bytes = 192, .descriptors = 220000,
        .latency_ps = 600 * PS_PER_NS, .lane_bps = 100 * GBPS,
        .chip = {.pipeline_bytes = 19 * KIB, .tile_bytes_per_gbps = 15},
        .stand_ins = "the descriptors and the latency are Spectrum-4's."},
    [PROFILE_SPECTRUM6] = {
        .buffer_bytes = 226492416, .cell_bytes = 256, .descriptors = 220000,
        .latency_ps = 600 * PS_PER_NS, .lane_bps = 200 * GBPS,
        .chip = {.pipeline_bytes = 42 * KIB, .extra_headroom_bytes = 18 * KIB},
        .stand_ins = "the descriptors and the latency are Spectrum-4's."},
    [PROFILE_QUANTUM2] = {.cell_bytes = BLOCK_BYTES, .latency_ps = 130 * PS_PER_NS},
};

const struct choice qos_choices[] = {
    {"none", QOS_NONE},
    {"roce-lossless", QOS_ROCE_LOSSLESS},
    {"roce-lossy", QOS_ROCE_LOSSY},
    {0},
};

#define POOL(name, side, size) "[pool " name "]\nside = " side "\nsize = " size "\n"

#define ROCE_COMMON                       \
    "[priority 0-2,4-5,7]\nqueue = 0\n"   \
    "[queue 6]\nstrict = on\n"            \
    POOL("ingress", "ingress", "50%")     \
    POOL("egress", "egress", "50%")       \
    POOL("roce-ingress", "ingress", "50%")

const struct qos_preset qos_presets[] = {
    [QOS_NONE] = {
        POOL("ingress", "ingress", "rest")
        POOL("egress", "egress", "rest"),
        "Eight lossy queues of equal weight that share the whole buffer."},
    [QOS_ROCE_LOSSLESS] = {
        ROCE_COMMON
        POOL("roce-egress", "egress", "unlimited")
        "[priority 3]\ngroup = 3\npfc = on\n"
        "[priority-group 3]\npool = roce-ingress\nalpha = 1\n"
        "[queue 3]\npool = roce-egress\nalpha = inf\necn = on\n"
        "[queue 0]\necn = on\n",
        "After Cumulus Linux's lossless RoCE mode. RoCE data (DSCP 26) has priority 3, with PFC, "
        "ECN and pools of its own. Congestion notifications (DSCP 48) have priority 6 and go "
        "first. All else shares queue 0."},
    [QOS_ROCE_LOSSY] = {
        ROCE_COMMON
        POOL("roce-egress", "egress", "50%")
        "[priority 3]\ngroup = 3\n"
        "[priority-group 3]\npool = roce-ingress\n"
        "[queue 3]\npool = roce-egress\necn = on\n",
        "After Cumulus Linux's lossy RoCE mode: the same classes, with ECN for RoCE data and no "
        "PFC. The even split of the pools is an assumption."},
};

/* clang-format on */
