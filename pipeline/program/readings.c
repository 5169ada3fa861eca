/* What a program may know of the switch. */
#include "pipeline/program/program.h"
#include "pipeline/state.h"

#define BPS_PER_MBPS 1000000

uint64_t program_queue_bytes(struct pipeline *pipeline, uint64_t port, uint64_t priority)
{
    if (port >= pipeline->port_count || priority >= PRIORITY_COUNT)
        return 0;

    const struct global_params *global = pipeline->global;
    const struct queue *queue = &pipeline->ports[port].queues[global->priorities[priority].queue];

    return (uint64_t)queue->account.own.used[CELLS] * global->cell_bytes;
}

uint64_t program_port_utilization(struct pipeline *pipeline, uint64_t port)
{
    return port < pipeline->port_count ? load_share(pipeline, &pipeline->ports[port]) : 0;
}

uint64_t program_port_tx_bytes(struct pipeline *pipeline, uint64_t port)
{
    return port < pipeline->port_count ? load_tx_bytes(pipeline, &pipeline->ports[port]) : 0;
}

uint64_t program_port_speed_mbps(struct pipeline *pipeline, uint64_t port)
{
    if (port >= pipeline->port_count || !pipeline->ports[port].up)
        return 0;
    return (pipeline->ports[port].params->speed_bps + BPS_PER_MBPS - 1) / BPS_PER_MBPS;
}

uint64_t program_arrival_ns(const struct pipeline *pipeline, const struct packet *packet)
{
    return pipeline->day_start_ns + (packet->arrival_ps - pipeline->day_start_ps) / PS_PER_NS;
}
