/* Moves a pipeline from one plan to the next. Creating one is a move from none. */
#include "pipeline/commit.h"

#include <stdlib.h>

#include "pipeline/acl/stage.h"
#include "pipeline/ethernet/ecmp.h"
#include "pipeline/infiniband/infiniband.h"
#include "pipeline/program/stage.h"
#include "pipeline/reduction/aggregator.h"
#include "pipeline/telemetry/telemetry.h"

/* All that a change needs memory for, got before anything is changed. */
struct change {
    const struct plan *plan;
    const uint8_t *owners;
    bool renumbers;                /* some port goes, or gets another number */
    uint16_t new_ports[MAX_PORTS]; /* by old number; NO_PORT if it goes */
    struct port *ports;
    struct agenda agenda;
    struct fdb fdb;
    struct table neighbors;
    struct ecmp **ecmps;
    struct table used_ecmps; /* of struct used_ecmp */
    struct acl_counters *acl_counters;
};

struct used_ecmp {
    uint64_t signature;
    struct ecmp **old;
};

static uint32_t ecmp_count_of(const struct pipeline *pipeline)
{
    return pipeline->plan ? pipeline->plan->params->ecmp_count : 0;
}

static bool index_used_ecmps(const struct pipeline *pipeline, struct table *table)
{
    *table = table_make(sizeof(uint64_t), sizeof(struct used_ecmp));
    for (uint32_t index = 0; pipeline->plan && index < ecmp_count_of(pipeline); index++) {
        struct used_ecmp used = {pipeline->plan->ecmp_signatures[index], &pipeline->ecmps[index]};

        if (*used.old && !table_find(table, &used.signature, sizeof(used.signature)) &&
            !table_add(table, &used))
            return false;
    }
    return true;
}

static bool create_links(const struct pipeline *pipeline, struct change *change)
{
    const struct switch_params *params = change->plan->params;
    bool is_kept[MAX_PORTS] = {0};

    if (!is_infiniband(&params->global))
        return true;
    for (uint32_t old = 0; old < pipeline->port_count; old++)
        if (change->new_ports[old] != NO_PORT)
            is_kept[change->new_ports[old]] = true;
    for (uint32_t port = 0; port < params->port_count; port++) {
        if (is_kept[port])
            continue;
        change->ports[port].link = link_create(pipeline->now_ps);
        if (!change->ports[port].link)
            return false;
    }
    return true;
}

static struct port *allocate_ports(uint32_t count)
{
    size_t bytes = (count ? count : 1) * sizeof(struct port);
    struct port *ports = aligned_alloc(_Alignof(struct port), bytes);

    return ports ? memset(ports, 0, bytes) : NULL;
}

static bool prepare(const struct pipeline *pipeline, struct change *change)
{
    const struct switch_params *params = change->plan->params;

    for (uint32_t port = 0; port < pipeline->port_count; port++)
        change->new_ports[port] =
            switch_params_find_port(params, pipeline->ports[port].params->name);
    change->ports = allocate_ports(params->port_count);
    change->ecmps = calloc(params->ecmp_count + 1, sizeof(struct ecmp *));
    change->acl_counters = acl_carry_counters(pipeline, params);
    return change->ports && change->ecmps && change->acl_counters &&
           agenda_init(&change->agenda, params->port_count) &&
           fdb_rebuild(&change->fdb, params, &pipeline->fdb, change->new_ports, pipeline->now_ps) &&
           neighbors_rebuild(&change->neighbors, pipeline, change->plan, change->new_ports) &&
           index_used_ecmps(pipeline, &change->used_ecmps) && create_links(pipeline, change);
}

void change_abandon(struct change *change)
{
    for (uint32_t port = 0; change->ports && port < change->plan->params->port_count; port++)
        free(change->ports[port].link);
    free(change->ports);
    free(change->ecmps);
    free(change->acl_counters);
    agenda_free(&change->agenda);
    table_free(&change->fdb.table);
    table_free(&change->neighbors);
    table_free(&change->used_ecmps);
    free(change);
}

bool change_check(const struct pipeline *pipeline, const struct plan *plan, struct error *error)
{
    return !pipeline->plan || pipeline->global->mode == plan->params->global.mode ||
           FAIL(error, STATUS_BAD_INPUT,
                "a running switch cannot change between Ethernet and InfiniBand: stop it, and "
                "start it with the new mode");
}

struct change *change_prepare(const struct pipeline *pipeline, const struct plan *plan,
                              const uint8_t *owners)
{
    struct change *change = calloc(1, sizeof(*change));

    if (!change)
        return NULL;
    change->plan = plan;
    change->owners = owners;
    if (prepare(pipeline, change))
        return change;
    change_abandon(change);
    return NULL;
}

static void free_ecmps(struct pipeline *pipeline)
{
    for (uint32_t index = 0; index < ecmp_count_of(pipeline); index++)
        ecmp_free(pipeline->ecmps[index]);
    free(pipeline->ecmps);
}

/* A group that has not changed keeps its counters and its flowlets. */
static void move_ecmps(struct pipeline *pipeline, struct change *change)
{
    const struct plan *plan = change->plan;

    for (uint32_t index = 0; change->used_ecmps.count && index < plan->params->ecmp_count;
         index++) {
        const struct used_ecmp *used =
            table_find(&change->used_ecmps, &plan->ecmp_signatures[index], sizeof(uint64_t));

        if (used && *used->old &&
            (*used->old)->member_count == plan->params->ecmps[index].path_count) {
            change->ecmps[index] = *used->old;
            *used->old = NULL;
        }
    }
    table_free(&change->used_ecmps);
    free_ecmps(pipeline);
    pipeline->ecmps = change->ecmps;
    pipeline->path_epoch++;
}

void change_close_ports(struct pipeline *pipeline, struct change *change)
{
    neighbors_switch_table(pipeline, &change->neighbors, change->new_ports);

    for (uint32_t old = 0; old < pipeline->port_count; old++) {
        uint16_t next = change->new_ports[old];

        change->renumbers |= next != old;
        telemetry_note_state(pipeline, &pipeline->ports[old],
                             next != NO_PORT && change->plan->params->ports[next].enabled &&
                                 pipeline->ports[old].link_up,
                             NOTICE_PORT_DISABLED);
        if (pipeline->ports[old].link)
            link_close(pipeline, &pipeline->ports[old],
                       next == NO_PORT ? NULL : &change->plan->params->ports[next]);
        else if (next == NO_PORT || !change->plan->params->ports[next].enabled)
            drop_queues(pipeline, &pipeline->ports[old], DROP_PORT_DOWN);
    }
}

static void renumber_queued_packets(struct pipeline *pipeline, const uint16_t *new_ports)
{
    for (struct port *port = pipeline->ports; port < pipeline->ports + pipeline->port_count;
         port++) {
        for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
            line_renumber(&port->queues[queue].line, new_ports);
        if (port->link)
            link_renumber(port->link, new_ports);
    }
    aggregator_renumber(pipeline, new_ports);
}

static void move_ports(struct pipeline *pipeline, struct change *change)
{
    const struct switch_params *params = change->plan->params;

    if (change->renumbers) {
        renumber_queued_packets(pipeline, change->new_ports);
        flows_renumber(&pipeline->flows, change->new_ports);
        notifications_forget(&pipeline->notifications);
    }
    for (uint32_t index = 0; index < params->port_count; index++) {
        change->ports[index].worker = change->owners ? change->owners[index] : 0;
        change->ports[index].remote = change->ports[index].worker != pipeline->worker;
        change->ports[index].link_up = true;
        change->ports[index].wire_free_ps = pipeline->now_ps;
        change->ports[index].punt_full_ps[0] = change->ports[index].punt_full_ps[1] =
            pipeline->now_ps;
        change->ports[index].signals.reports_full_ps = pipeline->now_ps;
        change->ports[index].random = random_make(params->global.seed, index);
        change->ports[index].noise.random = random_make(params->global.seed, MAX_PORTS + index);
    }
    pipeline->pausing_groups = 0;
    for (uint32_t old = 0; old < pipeline->port_count; old++) {
        if (change->new_ports[old] == NO_PORT) {
            telemetry_free_port(&pipeline->ports[old]);
            free(pipeline->ports[old].link);
            continue;
        }
        change->ports[change->new_ports[old]] = pipeline->ports[old];
        pipeline->pausing_groups +=
            (uint32_t)__builtin_popcount(pipeline->ports[old].pausing.groups);
    }
    free(pipeline->ports);
    agenda_free(&pipeline->agenda);
    pipeline->ports = change->ports;
    pipeline->port_count = params->port_count;
    pipeline->agenda = change->agenda;
}

static bool same_pools(const struct global_params *a, const struct global_params *b)
{
    for (unsigned pool = 0; pool < a->pool_count && pool < b->pool_count; pool++)
        if (strcmp(a->pools[pool].name, b->pools[pool].name) != 0)
            return false;
    return a->cell_bytes == b->cell_bytes;
}

/* A bucket keeps its debt as a time, which at a higher rate would be for more than it holds. */
static void cap_icmp_debt(const struct pipeline *pipeline, uint64_t *full_ps)
{
    const struct global_params *global = pipeline->global;

    if (global->icmp_per_s)
        *full_ps = time_earlier(*full_ps, pipeline->now_ps +
                                              global->icmp_burst * (PS_PER_S / global->icmp_per_s));
}

static void adopt_plan(struct pipeline *pipeline, const struct plan *plan)
{
    const struct global_params *global = &plan->params->global;
    bool watermarks_hold = pipeline->global && same_pools(pipeline->global, global);
    uint16_t frame_cells = (uint16_t)cells_for(MAX_FRAME_BYTES, global->cell_bytes);

    pipeline->plan = plan;
    pipeline->global = global;
    pipeline->cell_reciprocal = ((UINT64_C(1) << 32) + global->cell_bytes - 1) / global->cell_bytes;
    if (frame_cells > pipeline->most_packet_cells)
        pipeline->most_packet_cells = frame_cells;
    records_adopt_plan(pipeline);
    for (unsigned pool = 0; pool < MAX_POOLS; pool++) {
        pipeline->pools[pool].peak =
            amount_max(pipeline->pools[pool].peak, pipeline->pools[pool].used);
        pipeline->pools[pool].used = (amount_t){0, 0};
        pipeline->pools[pool].size = plan->layout.pools[pool];
    }
    for (uint32_t index = 0; index < pipeline->port_count; index++)
        port_configure(&pipeline->ports[index], (uint16_t)index, plan->params, pipeline->pools);
    if (!watermarks_hold)
        pipeline_clear_watermarks(pipeline);
    for (uint32_t index = 0; index < pipeline->port_count; index++) {
        struct port *port = &pipeline->ports[index];

        if (port->link) {
            link_review(pipeline, port);
            continue;
        }
        port->wire_free_ps = time_later(port->wire_free_ps, pipeline->now_ps);
        flow_control_review(pipeline, port);
        if (port->backlogged || flow_control_has_timer(port))
            pipeline_wake_port(pipeline, port, pipeline->now_ps);
    }
    for (unsigned bucket = 0; bucket < ICMP_BUCKET_COUNT; bucket++)
        cap_icmp_debt(pipeline, &pipeline->icmp.full_ps[bucket]);
    neighbors_adopt_plan(pipeline);
    load_review(pipeline);
    telemetry_review(pipeline);
}

void change_finish(struct pipeline *pipeline, struct change *change)
{
    table_free(&pipeline->fdb.table);
    pipeline->fdb = change->fdb;
    free(pipeline->acl_counters);
    pipeline->acl_counters = change->acl_counters;
    move_ecmps(pipeline, change);
    move_ports(pipeline, change);
    if (pipeline->post)
        mail_adopt_ports(pipeline);
    adopt_plan(pipeline, change->plan);
    free(change);
}

bool pipeline_commit(struct pipeline *pipeline, const struct plan *plan, struct error *error)
{
    if (!change_check(pipeline, plan, error))
        return false;

    struct change *change = change_prepare(pipeline, plan, NULL);

    if (!change)
        return FAIL_NO_MEMORY(error);
    change_close_ports(pipeline, change);
    change_finish(pipeline, change);
    return true;
}

struct pipeline *pipeline_create_empty(const struct pipeline_driver *driver, unsigned worker)
{
    struct pipeline *pipeline = calloc(1, sizeof(*pipeline));

    if (!pipeline)
        return NULL;
    pipeline->driver = *driver;
    pipeline->worker = worker;
    pipeline->daily_ps = PS_PER_DAY;
    TAILQ_INIT(&pipeline->neighbors.inquiries);
    return pipeline;
}

struct pipeline *pipeline_create(const struct plan *plan, const struct pipeline_driver *driver,
                                 struct error *error)
{
    struct pipeline *pipeline = pipeline_create_empty(driver, 0);

    if (pipeline ? pipeline_commit(pipeline, plan, error) : FAIL_NO_MEMORY(error))
        return pipeline;
    free(pipeline);
    return NULL;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    pipeline->driver.dropped = NULL;
    pipeline->driver.noticed = NULL;
    neighbors_destroy(pipeline);
    aggregator_destroy(pipeline);
    for (uint32_t port = 0; port < pipeline->port_count; port++) {
        drop_queues(pipeline, &pipeline->ports[port], DROP_PORT_DOWN);
        if (pipeline->ports[port].link)
            link_close(pipeline, &pipeline->ports[port], NULL);
    }
    pipeline_clear_telemetry(pipeline);
    for (uint32_t port = 0; port < pipeline->port_count; port++)
        free(pipeline->ports[port].link);
    free_ecmps(pipeline);
    notifications_forget(&pipeline->notifications);
    program_destroy(pipeline);
    free(pipeline->acl_counters);
    table_free(&pipeline->fdb.table);
    agenda_free(&pipeline->agenda);
    free(pipeline->ports);
    free(pipeline);
}
