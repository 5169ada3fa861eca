#include "pipeline/telemetry/telemetry.h"

#include "pipeline/infiniband/link.h"

static unsigned watch_count(const struct port *port)
{
    return port->link ? LANE_COUNT : QUEUE_COUNT;
}

static struct watch *watch_of(struct port *port, unsigned number)
{
    return port->link ? &port->link->lanes[number].watch : &port->queues[number].watch;
}

void telemetry_review(struct pipeline *pipeline)
{
    bool has_flows = pipeline->global->telemetry.flow_entries;

    pipeline->watches_arrivals = pipeline->watches_departures = has_flows;
    pipeline->watches_arrivals |= pipeline->tracer != NULL;
    for (uint32_t index = 0; index < pipeline->port_count; index++) {
        struct port *port = &pipeline->ports[index];

        pipeline->watches_arrivals |=
            (port->noise.rate && !port->link) || port->params->acls.ingress;
        for (unsigned number = 0; number < watch_count(port); number++)
            pipeline->watches_departures |= watch_of(port, number)->late_ps != UINT64_MAX;
    }
    if (!has_flows)
        flows_clear(&pipeline->flows);
}

void telemetry_note_state(struct pipeline *pipeline, struct port *port, bool up,
                          enum notice_kind cause)
{
    if (port->up == up || port->remote)
        return;
    port->counters.state_changes++;
    post_notice(pipeline, NULL,
                &(struct notice){.kind = up ? NOTICE_LINK_RETURNED : cause, .port = port->index});
}

void telemetry_free_port(struct port *port)
{
    for (unsigned number = 0; number < watch_count(port); number++)
        watch_free(watch_of(port, number));
}

void pipeline_clear_telemetry(struct pipeline *pipeline)
{
    for (uint32_t index = 0; index < pipeline->port_count; index++)
        telemetry_free_port(&pipeline->ports[index]);
    flows_clear(&pipeline->flows);
}

/* Counts them, and copies them too if there is somewhere to. */
static uint32_t list_histograms(const struct pipeline *pipeline, struct histograms_snapshot *copies)
{
    uint32_t count = 0;

    for (uint32_t index = 0; index < pipeline->port_count; index++) {
        struct port *port = &pipeline->ports[index];

        for (unsigned number = 0; number < watch_count(port); number++) {
            const struct queue_histograms *histograms = watch_of(port, number)->histograms;

            /* They are made when a packet is about to leave, which may be some time before. */
            if (!histograms || !histograms->occupancy_bytes.max)
                continue;
            if (copies)
                copies[count] =
                    (struct histograms_snapshot){port->index, (uint8_t)number, *histograms};
            count++;
        }
    }
    return count;
}

bool telemetry_copy(const struct pipeline *pipeline, unsigned parts, struct snapshot *snapshot)
{
    memcpy(snapshot->notices, pipeline->notices, sizeof(snapshot->notices));
    memcpy(snapshot->unrecorded_drops, pipeline->unrecorded_drops,
           sizeof(snapshot->unrecorded_drops));
    memcpy(snapshot->unrecorded_notices, pipeline->unrecorded_notices,
           sizeof(snapshot->unrecorded_notices));
    snapshot->unrecorded_flow_packets = pipeline->flows.unrecorded_packets;
    if (parts & SNAPSHOT_HISTOGRAMS) {
        snapshot->histograms =
            calloc(list_histograms(pipeline, NULL) + 1, sizeof(*snapshot->histograms));
        if (!snapshot->histograms)
            return false;
        snapshot->histogram_count = list_histograms(pipeline, snapshot->histograms);
    }
    return !(parts & SNAPSHOT_FLOWS) || flows_copy(&pipeline->flows, snapshot);
}

static int compare_queues(const void *left, const void *right)
{
    const struct histograms_snapshot *a = left, *b = right;

    return a->port != b->port ? a->port - b->port : a->queue - b->queue;
}

/* Only a port's owner has any. */
static bool merge_histograms(struct snapshot *whole, const struct snapshot *part)
{
    uint32_t count = whole->histogram_count + part->histogram_count;
    struct histograms_snapshot *all = reallocarray(whole->histograms, count + 1, sizeof(*all));

    if (!all)
        return false;
    memcpy(all + whole->histogram_count, part->histograms, part->histogram_count * sizeof(*all));
    qsort(all, count, sizeof(*all), compare_queues);
    whole->histograms = all;
    whole->histogram_count = count;
    return true;
}

bool telemetry_merge(struct snapshot *whole, const struct snapshot *part)
{
    return (!whole->histograms || merge_histograms(whole, part)) &&
           (!whole->flows || flows_merge(whole, part));
}
