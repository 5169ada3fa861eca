/* Watches one egress queue or lane: its histograms, and its congestion and latency thresholds. */
#pragma once

#include "pipeline/params.h"
#include "pipeline/telemetry/snapshot.h"

/* Only the pipeline's thread touches it. */
struct watch {
    struct queue_histograms *histograms; /* made when it first sends */
    uint64_t late_ps;                    /* UINT64_MAX when off */
    int32_t congested_cells;             /* INT32_MAX when off */
    bool is_congested;
    struct watch_counters counters;
};

struct pipeline;
struct port;
struct packet;

/* Keeps what has been counted. */
void watch_configure(struct watch *watch, const struct watch_params *params,
                     const struct global_params *global);
void watch_free(struct watch *watch);

/* NULL if they are off, or memory has run out. */
struct queue_histograms *watch_make_histograms(struct watch *watch,
                                               const struct global_params *global);

HOT_INLINE struct queue_histograms *watch_histograms(struct watch *watch,
                                                     const struct global_params *global)
{
    if (USUALLY(watch->histograms || !global->telemetry.histograms))
        return watch->histograms;
    return watch_make_histograms(watch, global);
}

HOT_INLINE void histograms_add(struct queue_histograms *histograms, uint64_t latency_ps,
                               uint64_t occupancy_bytes)
{
    histogram_add(&histograms->latency_ps, latency_ps);
    histogram_add(&histograms->occupancy_bytes, occupancy_bytes);
}

/* A packet at a queue, which holds `depth_cells` with it. */
struct sighting {
    struct port *port;
    struct watch *watch;
    const struct packet *packet;
    int32_t depth_cells;
    uint8_t queue;
};

/* For a packet that has joined a queue with a congestion threshold. */
void watch_arrival(struct pipeline *pipeline, const struct sighting *sighting);

/* For one that leaves now, before it is edited, while the pipeline `watches_departures`. */
void watch_departure(struct pipeline *pipeline, const struct sighting *sighting, bool is_marked);
