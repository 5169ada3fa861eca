#include "pipeline/telemetry/watch.h"

#include "pipeline/buffer/flood.h"
#include "pipeline/drop/records.h"
#include "pipeline/infiniband/format.h"
#include "pipeline/state.h"

void watch_configure(struct watch *watch, const struct watch_params *params,
                     const struct global_params *global)
{
    watch->late_ps = params->latency_ps ? params->latency_ps : UINT64_MAX;
    watch->congested_cells = params->congestion_bytes
                                 ? (int32_t)(params->congestion_bytes / global->cell_bytes)
                                 : INT32_MAX;
    watch->is_congested &= params->congestion_bytes != 0;
    if (!global->telemetry.histograms)
        watch_free(watch);
}

void watch_free(struct watch *watch)
{
    free(watch->histograms);
    watch->histograms = NULL;
}

struct queue_histograms *watch_make_histograms(struct watch *watch,
                                               const struct global_params *global)
{
    if (global->telemetry.histograms)
        watch->histograms = calloc(1, sizeof(*watch->histograms));
    return watch->histograms;
}

static void tell(struct pipeline *pipeline, const struct sighting *sighting, enum notice_kind kind,
                 uint64_t threshold)
{
    const struct packet *packet = sighting->packet;
    bool may_stand_in = sighting->port->link && packet->flood;

    post_notice(
        pipeline, may_stand_in ? packet->flood->stored : packet,
        &(struct notice){
            .kind = kind,
            .port = sighting->port->index,
            .in_port = packet->in_port,
            .queue = sighting->queue,
            .occupancy_bytes = (uint64_t)sighting->depth_cells * pipeline->global->cell_bytes,
            .duration_ps = kind == NOTICE_LATENCY ? pipeline->now_ps - packet->arrival_ps : 0,
            .threshold = threshold,
        });
}

/* One event lasts until a packet finds the queue no more than half as full as the threshold. */
void watch_arrival(struct pipeline *pipeline, const struct sighting *sighting)
{
    struct watch *watch = sighting->watch;

    if (sighting->depth_cells - sighting->packet->cells <= watch->congested_cells / 2)
        watch->is_congested = false;
    if (watch->is_congested || sighting->depth_cells <= watch->congested_cells)
        return;
    watch->is_congested = true;
    watch->counters.congestion_events++;
    tell(pipeline, sighting, NOTICE_CONGESTION,
         (uint64_t)watch->congested_cells * pipeline->global->cell_bytes);
}

/* An InfiniBand packet has had its mark by now, and is shown without it. */
static void flip_fecn(const struct sighting *sighting, bool is_marked)
{
    if (is_marked && sighting->port->link)
        packet_data(sighting->packet)[sighting->packet->l3_offset + BTH_CONGESTION_AT] ^= BTH_FECN;
}

void watch_departure(struct pipeline *pipeline, const struct sighting *sighting, bool is_marked)
{
    struct watch *watch = sighting->watch;

    if (pipeline->now_ps - sighting->packet->arrival_ps > watch->late_ps) {
        watch->counters.late_packets++;
        flip_fecn(sighting, is_marked);
        tell(pipeline, sighting, NOTICE_LATENCY, watch->late_ps);
        flip_fecn(sighting, is_marked);
    }
    if (pipeline->global->telemetry.flow_entries)
        flows_note_departure(pipeline, sighting->packet, sighting->port->index, is_marked);
}
