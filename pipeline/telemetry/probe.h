/*
 * Reads a pipeline again and again, for a driver that draws it over time. A reading covers all the
 * time since the one before, and costs little for a port where nothing happened.
 *
 * It borrows the watermarks of queues, groups, lanes and pools, which are wrong in any snapshot
 * until probe_finish. The pipeline must be the switch's only worker, and must keep its plan.
 */
#pragma once

#include "pipeline/pipeline.h"

/* What is read of a queue, group, priority or lane has the subject probe_subject(port, number). */
enum measure {
    MEASURE_QUEUE_PEAK,  /* bytes, in whole cells or blocks; or of a lane that sends */
    MEASURE_QUEUE_LIMIT, /* its reserve and quota_snapshot.limit, as the reading is taken */
    MEASURE_GROUP_PEAK,  /* with its headroom; or of a lane's receive buffer */
    MEASURE_GROUP_LIMIT,
    MEASURE_HEADROOM_PEAK,
    MEASURE_SENT_BYTES,
    MEASURE_SENT_PACKETS,
    MEASURE_MARKS,
    MEASURE_HOLDING_NS, /* for which we paused the peer */
    MEASURE_HELD_NS,    /* for which it paused us, or a lane starved */

    MEASURE_RECEIVED_BYTES, /* of number 0 */
    MEASURE_POOL_PEAK,      /* the subject is the pool */
    MEASURE_PATH_BYTES,     /* the subject indexes params->paths; only in groups of two or more */
    PROBE_MEASURE_COUNT,
};

#define SUBJECTS_PER_PORT LANE_COUNT

static inline uint32_t probe_subject(uint32_t port, unsigned number)
{
    return port * SUBJECTS_PER_PORT + number;
}

/* Only a limit can be 0. It is read of what held something. */
struct reading {
    uint64_t value;
    uint32_t subject;
    enum measure measure;
};

struct readings {
    const struct reading *items; /* until the probe is next used */
    size_t count;
    uint64_t packets;   /* received, or sent from a queue */
    bool is_congested;  /* some queue held well more than what was only crossing the switch */
    bool holds_changed; /* other priorities are paused, or lanes starved, than before */
};

struct probe;

/* For a pipeline that has yet to be given anything. NULL if memory runs out. */
struct probe *probe_create(const struct switch_params *params);
void probe_free(struct probe *probe);

struct readings probe_read(struct probe *probe, struct pipeline *pipeline);

/* Gives the watermarks back. */
void probe_finish(const struct probe *probe, struct pipeline *pipeline);
