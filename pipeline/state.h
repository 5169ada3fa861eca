/* The inside of a pipeline. Only the pipeline's thread touches it. */
#pragma once

#include "pipeline/buffer/flood.h"
#include "pipeline/drop/records.h"
#include "pipeline/ethernet/fdb.h"
#include "pipeline/ethernet/icmp.h"
#include "pipeline/ethernet/neighbors.h"
#include "pipeline/packet/edit.h"
#include "pipeline/plan.h"
#include "pipeline/port.h"
#include "pipeline/queue/agenda.h"
#include "pipeline/signals/notifications.h"
#include "pipeline/telemetry/flows.h"

struct pipeline {
    const struct plan *plan;
    const struct global_params *global;
    struct port *ports;
    uint32_t port_count;
    uint64_t cell_reciprocal; /* 2^32 / cell_bytes, rounded up */
    struct pipeline_driver driver;
    unsigned worker;
    struct post_office *post; /* NULL unless it is one of several workers */

    uint64_t now_ps;
    uint64_t quiet_until_ps; /* nothing is due before this */
    uint64_t daily_ps;       /* when old moments are next kept from wrapping */
    uint64_t day_start_ps; /* about when they last were, and the same by a clock that never wraps */
    uint64_t day_start_ns;
    struct agenda agenda;
    uint32_t pausing_groups; /* on all ports */

    struct pool_account pools[MAX_POOLS];

    struct fdb fdb;
    struct neighbors neighbors;
    struct icmp_limits icmp;
    struct ecmp **ecmps; /* as params->ecmps, each made when it is first used */
    uint64_t path_epoch; /* rises whenever a next hop may have moved, died or been found */

    struct program_stage *program_stage; /* or NULL */
    struct tracer *tracer;               /* that waits for its packet, or NULL */
    bool measures_load;
    bool watches_arrivals;   /* for flows, an ingress list, a tracer, or Ethernet's bit errors */
    bool watches_departures; /* for flows or a latency threshold; they then go in order of time */
    uint8_t next_ordinal;
    uint16_t most_packet_cells; /* by any plan so far, as a queued packet keeps its count */

    struct packet_totals totals; /* but for `queued`, which is counted when asked for */
    uint64_t drops[DROP_REASON_COUNT];
    struct own_drop *own_drops; /* a list */
    uint64_t notices[NOTICE_KIND_COUNT];
    uint64_t unrecorded_drops[DROP_REASON_COUNT];
    uint64_t unrecorded_notices[NOTICE_KIND_COUNT];
    struct records records;
    struct flows flows;
    struct acl_counters *acl_counters; /* as params->acl_rules */
    struct notifications notifications;
    struct aggregator *aggregator; /* NULL until it is first on an aggregation tree */
};

/* Says that something will be due then. */
HOT_INLINE void pipeline_expect(struct pipeline *pipeline, uint64_t due_ps)
{
    pipeline->quiet_until_ps = time_earlier(pipeline->quiet_until_ps, due_ps);
}

HOT_INLINE void pipeline_wake_port(struct pipeline *pipeline, const struct port *port,
                                   uint64_t due_ps)
{
    agenda_hasten(&pipeline->agenda, port->index, due_ps);
    pipeline_expect(pipeline, due_ps);
}

/* From the start of the run. Unlike now_ps, it never wraps. */
static inline uint64_t pipeline_now_ns(const struct pipeline *pipeline)
{
    return pipeline->day_start_ns + (pipeline->now_ps - pipeline->day_start_ps) / PS_PER_NS;
}

/* When the whole of a received frame is in, so that it can be acted on. */
static inline uint64_t packet_last_bit_ps(const struct pipeline *pipeline,
                                          const struct packet *packet)
{
    if (!pipeline->driver.cut_through || packet->in_port == NO_PORT)
        return packet->arrival_ps;

    uint32_t bytes = packet->edits & EDIT_RESIZED ? packet->received_bytes : packet_length(packet);

    return packet->arrival_ps +
           wire_time_ps(&pipeline->ports[packet->in_port].wire,
                        is_infiniband(pipeline->global) ? bytes : ethernet_wire_bytes(bytes));
}

/* Does all that is due by then, and finds when something next is. */
void pipeline_run_until(struct pipeline *pipeline, uint64_t now_ps);

/* As pipeline_advance. */
HOT_INLINE void pipeline_catch_up(struct pipeline *pipeline, uint64_t now_ps)
{
    if (time_before(now_ps, pipeline->quiet_until_ps))
        pipeline->now_ps = now_ps;
    else
        pipeline_run_until(pipeline, now_ps);
}
