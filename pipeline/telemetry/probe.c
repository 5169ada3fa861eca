#include "pipeline/telemetry/probe.h"

#include <stdlib.h>

#include "pipeline/ethernet/ecmp.h"
#include "pipeline/infiniband/starvation.h"
#include "pipeline/queue/flow_control.h"

/* So many can be in a queue with none of them waiting for another. */
#define PASSING_PACKETS 2
/* Cells round small frames up by about this much. */
#define ROUNDING_FACTOR 3

/* The counters as last read, and the watermarks so far. */
struct memory {
    uint64_t sent_bytes;
    uint64_t sent_packets;
    uint64_t marks;
    uint64_t holding_ns;
    uint64_t held_ns;
    amount_t queue_peak;
    amount_t group_peak;
    amount_t headroom_peak;
};

struct port_memory {
    uint64_t signature;
    uint64_t rx_packets;
    uint64_t rx_bytes;
    uint64_t crossing_bytes; /* the most that the switch's latency alone can explain */
    uint32_t holds;
    bool was_in_use;
    struct memory of[SUBJECTS_PER_PORT];
};

struct probe {
    uint64_t cell_bytes;
    struct port_memory *ports;
    amount_t pool_peaks[MAX_POOLS];
    uint32_t *ecmps; /* those with a choice */
    uint32_t ecmp_count;
    uint64_t *path_bytes;
    struct reading *items;
    struct readings readings;
};

struct probe *probe_create(const struct switch_params *params)
{
    struct probe *probe = calloc(1, sizeof(*probe));
    size_t most = (size_t)probe_subject(params->port_count, 0) * PROBE_MEASURE_COUNT + MAX_POOLS +
                  params->path_count;

    if (!probe)
        return NULL;
    probe->cell_bytes = params->global.cell_bytes;
    probe->ports = calloc(params->port_count + 1, sizeof(*probe->ports));
    probe->ecmps = calloc((size_t)params->ecmp_count + 1, sizeof(*probe->ecmps));
    probe->path_bytes = calloc((size_t)params->path_count + 1, sizeof(*probe->path_bytes));
    probe->items = calloc(most, sizeof(*probe->items));
    if (!probe->ports || !probe->ecmps || !probe->path_bytes || !probe->items) {
        probe_free(probe);
        return NULL;
    }
    for (uint32_t port = 0; port < params->port_count; port++)
        probe->ports[port].crossing_bytes =
            (uint64_t)((unsigned __int128)params->ports[port].speed_bps *
                       params->global.latency_ps * ROUNDING_FACTOR / (8 * PS_PER_S));
    for (uint32_t index = 0; index < params->ecmp_count; index++)
        if (params->ecmps[index].path_count > 1)
            probe->ecmps[probe->ecmp_count++] = index;
    return probe;
}

void probe_free(struct probe *probe)
{
    if (!probe)
        return;
    free(probe->ports);
    free(probe->ecmps);
    free(probe->path_bytes);
    free(probe->items);
    free(probe);
}

static void add(struct probe *probe, enum measure measure, uint32_t subject, uint64_t value)
{
    probe->items[probe->readings.count++] = (struct reading){value, subject, measure};
}

static uint64_t add_rise(struct probe *probe, enum measure measure, uint32_t subject,
                         uint64_t counter, uint64_t *last)
{
    uint64_t rise = counter - *last;

    if (rise)
        add(probe, measure, subject, rise);
    *last = counter;
    return rise;
}

/* Returns the most that was held since the last reading, and starts the watermark afresh. */
static amount_t add_peak(struct probe *probe, enum measure measure, uint32_t subject, amount_t used,
                         amount_t *watermark, amount_t *highest)
{
    amount_t peak = amount_max(*watermark, used);

    if (!amount_any(peak))
        return peak;
    *highest = amount_max(*highest, peak);
    *watermark = used;
    add(probe, measure, subject, (uint64_t)peak[CELLS] * probe->cell_bytes);
    return peak;
}

static uint32_t add_blocks(struct probe *probe, enum measure measure, uint32_t subject,
                           uint32_t used, uint32_t *watermark, amount_t *highest)
{
    amount_t peak = {(int32_t)*watermark};

    *watermark = used;
    return (uint32_t)add_peak(probe, measure, subject, (amount_t){(int32_t)used}, &peak,
                              highest)[CELLS];
}

static void add_limit(struct probe *probe, enum measure measure, uint32_t subject,
                      const struct account *account)
{
    uint64_t cells = (uint64_t)account->own.reserve[CELLS] + account_limit(account)[CELLS];

    add(probe, measure, subject, cells * probe->cell_bytes);
}

static void add_sent(struct probe *probe, uint32_t subject, struct memory *memory, uint64_t packets,
                     uint64_t bytes, uint64_t marks)
{
    probe->readings.packets +=
        add_rise(probe, MEASURE_SENT_PACKETS, subject, packets, &memory->sent_packets);
    add_rise(probe, MEASURE_SENT_BYTES, subject, bytes, &memory->sent_bytes);
    add_rise(probe, MEASURE_MARKS, subject, marks, &memory->marks);
}

static void read_queue(struct probe *probe, struct port *port, unsigned number)
{
    struct port_memory *of_port = &probe->ports[port->index];
    struct memory *memory = &of_port->of[number];
    struct queue *queue = &port->queues[number];
    uint32_t subject = probe_subject(port->index, number);
    amount_t peak = add_peak(probe, MEASURE_QUEUE_PEAK, subject, queue->account.own.used,
                             &queue->account.own.peak, &memory->queue_peak);

    if (!amount_any(peak))
        return;
    add_limit(probe, MEASURE_QUEUE_LIMIT, subject, &queue->account);
    add_sent(probe, subject, memory, queue->counters.tx_packets, queue->counters.tx_bytes,
             queue->counters.ecn_marked);
    probe->readings.is_congested |= peak[DESCRIPTORS] > PASSING_PACKETS &&
                                    peak[CELLS] * probe->cell_bytes > of_port->crossing_bytes;
}

static void read_group(struct probe *probe, struct port *port, unsigned number)
{
    struct port_memory *of_port = &probe->ports[port->index];
    struct memory *memory = &of_port->of[number];
    struct group *group = &port->groups[number];
    uint32_t subject = probe_subject(port->index, number);

    if (!amount_any(add_peak(probe, MEASURE_GROUP_PEAK, subject, group->account.own.used,
                             &group->account.own.peak, &memory->group_peak)))
        return;
    add_limit(probe, MEASURE_GROUP_LIMIT, subject, &group->account);
    add_peak(probe, MEASURE_HEADROOM_PEAK, subject, group->headroom_used, &group->headroom_peak,
             &memory->headroom_peak);
    of_port->was_in_use |= amount_any(group->account.own.used);
}

static void read_pauses(struct probe *probe, const struct port *port, uint64_t now_ps)
{
    struct pause_clock holding = port->pausing.clock, held = port->paused.clock;

    pause_clock_wind(&holding, port->pausing.told, now_ps);
    pause_clock_wind(&held, port->paused.priorities, now_ps);
    FOR_EACH_BIT (priority, port->lossless) {
        struct memory *memory = &probe->ports[port->index].of[priority];
        uint32_t subject = probe_subject(port->index, priority);

        add_rise(probe, MEASURE_HOLDING_NS, subject, holding.total_ns[priority],
                 &memory->holding_ns);
        add_rise(probe, MEASURE_HELD_NS, subject, held.total_ns[priority], &memory->held_ns);
    }
}

static void read_lane(struct probe *probe, struct port *port, unsigned number, uint64_t now_ps)
{
    struct port_memory *of_port = &probe->ports[port->index];
    struct memory *memory = &of_port->of[number];
    struct lane *lane = &port->link->lanes[number];
    uint32_t subject = probe_subject(port->index, number);
    total_t starved_ps = lane->starved_ps + starvation_unwound_ps(port->link, number, now_ps);
    uint64_t peak_bytes =
        probe->cell_bytes * add_blocks(probe, MEASURE_QUEUE_PEAK, subject, lane->queued_blocks,
                                       &lane->peak_queued_blocks, &memory->queue_peak);

    if (number != MANAGEMENT_LANE) {
        add_blocks(probe, MEASURE_GROUP_PEAK, subject, lane->credit.used_blocks,
                   &lane->peak_used_blocks, &memory->group_peak);
        of_port->was_in_use |= lane->credit.used_blocks != 0;
    }
    add_sent(probe, subject, memory, lane->counters.tx_packets, lane->counters.tx_bytes,
             lane->counters.fecn_marked);
    add_rise(probe, MEASURE_HELD_NS, subject, (uint64_t)(starved_ps / PS_PER_NS), &memory->held_ns);
    probe->readings.is_congested |=
        peak_bytes > (uint64_t)PASSING_PACKETS * port->link->max_packet_bytes &&
        peak_bytes > of_port->crossing_bytes / ROUNDING_FACTOR * 2;
}

/* Returns whether anything can have happened there. */
static bool read_port(struct probe *probe, struct port *port, uint64_t now_ps)
{
    struct port_memory *memory = &probe->ports[port->index];
    const struct port_counters *counters = &port->counters;
    uint32_t holds =
        port->link ? port->link->starved : port->paused.priorities << 8 | port->pausing.told;
    bool is_in_use = holds || (port->link ? port->link->backlogged : port->backlogged);
    uint64_t signature = counters->rx_packets + counters->tx_packets + counters->tx_dropped +
                         port->paused.clock.since_ps;

    if (!is_in_use && !memory->was_in_use && signature == memory->signature)
        return false;
    probe->readings.holds_changed |= holds != memory->holds;
    probe->readings.packets += counters->rx_packets - memory->rx_packets;
    memory->signature = signature;
    memory->rx_packets = counters->rx_packets;
    memory->holds = holds;
    memory->was_in_use = is_in_use;
    add_rise(probe, MEASURE_RECEIVED_BYTES, probe_subject(port->index, 0), counters->rx_bytes,
             &memory->rx_bytes);
    if (port->link) {
        FOR_EACH_BIT (number, port->link->data_lanes | 1U << MANAGEMENT_LANE)
            read_lane(probe, port, number, now_ps);
        return true;
    }
    for (unsigned number = 0; number < QUEUE_COUNT; number++)
        read_queue(probe, port, number);
    for (unsigned number = 0; number < GROUP_COUNT; number++)
        read_group(probe, port, number);
    read_pauses(probe, port, now_ps);
    return true;
}

static void read_paths(struct probe *probe, const struct pipeline *pipeline)
{
    for (const uint32_t *index = probe->ecmps; index < probe->ecmps + probe->ecmp_count; index++) {
        const struct ecmp *ecmp = pipeline->ecmps[*index];

        for (unsigned member = 0; ecmp && member < ecmp->member_count; member++) {
            uint32_t path = pipeline->plan->params->ecmps[*index].first_path + member;

            add_rise(probe, MEASURE_PATH_BYTES, path, ecmp->members[member].bytes,
                     &probe->path_bytes[path]);
        }
    }
}

struct readings probe_read(struct probe *probe, struct pipeline *pipeline)
{
    bool any = false;

    probe->readings = (struct readings){.items = probe->items};
    for (uint32_t port = 0; port < pipeline->port_count; port++)
        any |= read_port(probe, &pipeline->ports[port], pipeline->now_ps);
    if (!any)
        return probe->readings;
    for (uint32_t pool = 0; pool < pipeline->global->pool_count; pool++)
        add_peak(probe, MEASURE_POOL_PEAK, pool, pipeline->pools[pool].used,
                 &pipeline->pools[pool].peak, &probe->pool_peaks[pool]);
    read_paths(probe, pipeline);
    return probe->readings;
}

static void give_back(amount_t *watermark, amount_t highest)
{
    *watermark = amount_max(*watermark, highest);
}

static void give_back_blocks(uint32_t *watermark, amount_t highest)
{
    if ((uint32_t)highest[CELLS] > *watermark)
        *watermark = (uint32_t)highest[CELLS];
}

void probe_finish(const struct probe *probe, struct pipeline *pipeline)
{
    for (uint32_t pool = 0; pool < pipeline->global->pool_count; pool++)
        give_back(&pipeline->pools[pool].peak, probe->pool_peaks[pool]);
    for (uint32_t index = 0; index < pipeline->port_count; index++) {
        struct port *port = &pipeline->ports[index];
        const struct memory *of = probe->ports[index].of;

        for (unsigned lane = 0; port->link && lane < LANE_COUNT; lane++) {
            give_back_blocks(&port->link->lanes[lane].peak_queued_blocks, of[lane].queue_peak);
            give_back_blocks(&port->link->lanes[lane].peak_used_blocks, of[lane].group_peak);
        }
        for (unsigned queue = 0; !port->link && queue < QUEUE_COUNT; queue++)
            give_back(&port->queues[queue].account.own.peak, of[queue].queue_peak);
        for (unsigned group = 0; !port->link && group < GROUP_COUNT; group++) {
            give_back(&port->groups[group].account.own.peak, of[group].group_peak);
            give_back(&port->groups[group].headroom_peak, of[group].headroom_peak);
        }
    }
}
