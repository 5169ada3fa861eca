#include "pipeline/port.h"

#include "pipeline/packet/signals.h"

#define DEBT_SCALE (UINT64_C(1) << 32)

void queue_settle_quiet(const struct port *port, struct queue *queue)
{
    if (port->egress_list || queue->discards || queue->watch.congested_cells != INT32_MAX)
        queue->quiet_on_arrival_cells = -1;
    else if (queue->wred.quiet_cells < queue->mark_on_arrival.quiet_cells)
        queue->quiet_on_arrival_cells = queue->wred.quiet_cells;
    else
        queue->quiet_on_arrival_cells = queue->mark_on_arrival.quiet_cells;
}

static void configure_queue(struct port *port, unsigned index, const struct global_params *global,
                            struct pool_account pools[MAX_POOLS])
{
    static const struct ramp_params off = {0};
    const struct queue_params *params = &port->params->queues[index];
    struct queue *queue = &port->queues[index];
    uint64_t debt_per_byte = params->strict ? 0 : DEBT_SCALE / params->weight;

    quota_configure(&queue->account.own, global, &params->quota);
    account_link(&queue->account, &port->pools[params->pool], &pools[params->pool]);
    queue->mark_on_arrival =
        ramp_make(params->ecn_at_enqueue ? &params->ecn : &off, global->cell_bytes);
    queue->mark_on_leaving =
        ramp_make(params->ecn_at_enqueue ? &off : &params->ecn, global->cell_bytes);
    queue->wred = ramp_make(&params->wred, global->cell_bytes);
    watch_configure(&queue->watch, &params->watch, global);
    queue_settle_quiet(port, queue);
    if (queue->debt_per_byte != debt_per_byte)
        queue->debt = 0;
    queue->debt_per_byte = debt_per_byte;
    port->strict |= (params->strict != 0) << index;
}

void port_configure(struct port *port, uint16_t index, const struct switch_params *params,
                    struct pool_account pools[MAX_POOLS])
{
    const struct global_params *global = &params->global;
    const struct port_params *own = &params->ports[index];

    port->params = own;
    port->index = index;
    port->mtu_bytes = (uint16_t)own->mtu_bytes;
    port->egress_list = own->acls.egress;
    port->up = port->link_up && own->enabled;
    port->lossless = port_lossless_priorities(global, own);
    if (port->wire.speed_bps != own->speed_bps)
        port->wire = wire_make(own->speed_bps);
    port_settle_noise(port);
    if (is_infiniband(global))
        return;

    for (unsigned pool = 0; pool < global->pool_count; pool++) {
        quota_configure(&port->pools[pool], global, &own->pool_quotas[pool]);
        port->pools[pool].peak = amount_max(port->pools[pool].peak, port->pools[pool].used);
        port->pools[pool].used = (amount_t){0, 0};
    }
    port->signals.speed_code = speed_encode(own->speed_bps);
    port->strict = 0;
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        configure_queue(port, queue, global, pools);
    for (unsigned number = 0; number < GROUP_COUNT; number++) {
        struct group *group = &port->groups[number];
        uint8_t pool = own->groups[number].pool;

        quota_configure(&group->account.own, global, &own->groups[number].quota);
        account_link(&group->account, &port->pools[pool], &pools[pool]);
        group->headroom = buffer_layout_headroom(global, own, number);
    }
}

void port_clear_watermarks(struct port *port)
{
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        port->queues[queue].account.own.peak = port->queues[queue].account.own.used;
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        port->groups[group].account.own.peak = port->groups[group].account.own.used;
        port->groups[group].headroom_peak = port->groups[group].headroom_used;
    }
    for (unsigned pool = 0; pool < MAX_POOLS; pool++)
        port->pools[pool].peak = port->pools[pool].used;
}

void port_settle_noise(struct port *port)
{
    uint64_t rate = port->params->link.error_rate;

    noise_set_rate(&port->noise,
                   rate > port->injected_error_rate ? rate : port->injected_error_rate);
}

bool port_is_struck(struct port *port, uint32_t bytes, struct packet *packet)
{
    uint32_t hits = noise_cross(&port->noise, bytes, packet);

    port->counters.bit_errors += hits;
    port->counters.crc_errors += hits != 0;
    return hits;
}
