#include "pipeline/snapshot.h"

#include <stdlib.h>

#include "pipeline/ethernet/ecmp.h"
#include "pipeline/infiniband/infiniband.h"
#include "pipeline/program/stage.h"
#include "pipeline/reduction/aggregator.h"
#include "pipeline/telemetry/telemetry.h"

static struct quota_snapshot copy_quota(const struct quota *quota, amount_t limit)
{
    return (struct quota_snapshot){quota->used, amount_max(quota->peak, quota->used),
                                   quota->reserve, limit};
}

static void copy_priorities(const struct pipeline *pipeline, const struct port *port,
                            struct port_snapshot *copy)
{
    struct pause_clock pausing = port->pausing.clock, paused = port->paused.clock;

    pause_clock_wind(&pausing, port->pausing.told, pipeline->now_ps);
    pause_clock_wind(&paused, port->paused.priorities, pipeline->now_ps);
    for (unsigned index = 0; index < PRIORITY_COUNT; index++) {
        struct priority_snapshot *priority = &copy->priorities[index];

        *priority = (struct priority_snapshot){
            .counters = port->priorities[index],
            .lossless = port->lossless >> index & 1,
            .pausing = port->pausing.told >> index & 1,
            .paused = port->paused.priorities >> index & 1,
        };
        priority->counters.pausing_ns = pausing.total_ns[index];
        priority->counters.paused_ns = paused.total_ns[index];
    }
}

/* Returns how many packets the port has queued. */
static uint64_t copy_port(const struct pipeline *pipeline, const struct port *port,
                          struct port_snapshot *copy)
{
    uint64_t queued = 0;

    copy->link_up = port->link_up;
    copy->counters = port->counters;
    copy->signals = port->signals.counters;
    if (port->link)
        return 0;
    for (unsigned index = 0; index < GROUP_COUNT; index++) {
        const struct group *group = &port->groups[index];

        copy->groups[index] = (struct group_snapshot){
            .quota = copy_quota(&group->account.own, account_limit(&group->account)),
            .headroom = group->headroom,
            .headroom_used = group->headroom_used,
            .headroom_peak = group->headroom_peak,
            .counters = group->counters,
        };
    }
    for (unsigned index = 0; index < QUEUE_COUNT; index++) {
        const struct queue *queue = &port->queues[index];

        copy->queues[index] = (struct queue_snapshot){
            .quota = copy_quota(&queue->account.own, account_limit(&queue->account)),
            .counters = queue->counters,
            .watch = queue->watch.counters,
            .in_storm = port->watchdog.stormed >> index & 1,
            .paused = port->paused.queues >> index & 1,
        };
        queued += (uint64_t)queue->account.own.used[DESCRIPTORS];
    }
    for (unsigned pool = 0; pool < pipeline->global->pool_count; pool++)
        copy->pools[pool] = copy_quota(
            &port->pools[pool], port_quota_limit(&port->pools[pool], &pipeline->pools[pool]));
    copy_priorities(pipeline, port, copy);
    return port->remote ? 0 : queued;
}

static bool copy_links(const struct pipeline *pipeline, struct snapshot *snapshot)
{
    snapshot->links = calloc(pipeline->port_count + 1, sizeof(*snapshot->links));
    for (uint32_t port = 0; snapshot->links && port < pipeline->port_count; port++)
        snapshot->totals.queued +=
            link_copy(&pipeline->ports[port], pipeline->now_ps, &snapshot->links[port]);
    return snapshot->links != NULL;
}

static bool copy_fdb(const struct pipeline *pipeline, struct snapshot *snapshot)
{
    const struct fdb *fdb = &pipeline->fdb;

    snapshot->fdb = calloc(fdb->table.count + 1, sizeof(*snapshot->fdb));
    for (uint32_t slot = 0; snapshot->fdb && slot < fdb->table.slot_count; slot++) {
        const struct fdb_entry *entry = table_at(&fdb->table, slot);

        if (entry && !fdb_entry_aged(fdb, entry, pipeline->now_ps))
            snapshot->fdb[snapshot->fdb_count++] = (struct fdb_snapshot){
                .mac = fdb_entry_mac(entry),
                .vlan = fdb_entry_vlan(entry),
                .port = entry->port,
                .is_static = entry->is_static,
                .age_ps = entry->is_static ? 0 : pipeline->now_ps - entry->seen_ps,
            };
    }
    return snapshot->fdb != NULL;
}

static bool copy_neighbors(const struct pipeline *pipeline, struct snapshot *snapshot)
{
    const struct table *table = &pipeline->neighbors.table;

    snapshot->neighbors = calloc(table->count + 1, sizeof(*snapshot->neighbors));
    for (uint32_t slot = 0; snapshot->neighbors && slot < table->slot_count; slot++) {
        const struct neighbor *entry = table_at(table, slot);

        if (entry)
            snapshot->neighbors[snapshot->neighbor_count++] = (struct neighbor_snapshot){
                .address = neighbor_address(&entry->key),
                .mac = entry->mac,
                .interface = neighbor_interface(&entry->key),
                .from_kernel = entry->from_kernel,
                .state = neighbor_state_at(entry, pipeline->global, pipeline->now_ps),
                .age_ps =
                    entry->state == NEIGHBOR_STATIC ? 0 : pipeline->now_ps - entry->updated_ps,
            };
    }
    return snapshot->neighbors != NULL;
}

static bool copy_ecmps(const struct pipeline *pipeline, struct snapshot *snapshot)
{
    const struct switch_params *params = snapshot->params;

    snapshot->ecmps = calloc(params->ecmp_count + 1, sizeof(*snapshot->ecmps));
    snapshot->paths = calloc((size_t)params->path_count + 1, sizeof(*snapshot->paths));
    if (!snapshot->ecmps || !snapshot->paths)
        return false;
    for (uint32_t index = 0; index < params->path_count; index++) {
        const struct path_params *path = &params->paths[index];
        uint64_t unused_ps = pipeline->now_ps;
        struct hop hop = hop_to_neighbor(pipeline, path->interface, &path->via, &unused_ps);

        snapshot->paths[index] = (struct path_snapshot){.port = hop.port, .state = hop.state};
    }
    for (uint32_t index = 0; index < params->ecmp_count; index++) {
        const struct ecmp *ecmp = pipeline->ecmps[index];
        struct path_snapshot *paths = &snapshot->paths[params->ecmps[index].first_path];

        if (!ecmp)
            continue;
        snapshot->ecmps[index].not_eligible = ecmp->not_eligible;
        for (unsigned member = 0; member < ecmp->member_count; member++) {
            paths[member].packets += ecmp->members[member].packets;
            paths[member].bytes += ecmp->members[member].bytes;
        }
    }
    return true;
}

static bool copy_acls(const struct pipeline *pipeline, struct snapshot *snapshot)
{
    size_t bytes = (snapshot->params->acl_rule_count + 1) * sizeof(*snapshot->acl_rules);

    snapshot->acl_rules = malloc(bytes);
    return snapshot->acl_rules && memcpy(snapshot->acl_rules, pipeline->acl_counters, bytes);
}

static bool copy_own_drops(const struct pipeline *pipeline, struct snapshot *snapshot)
{
    size_t count = 0;

    for (const struct own_drop *own = pipeline->own_drops; own; own = own->next)
        count++;
    if (!count)
        return true;
    snapshot->own_drops = calloc(count, sizeof(*snapshot->own_drops));
    for (const struct own_drop *own = pipeline->own_drops; snapshot->own_drops && own;
         own = own->next) {
        struct own_drop_snapshot *copy = &snapshot->own_drops[snapshot->own_drop_count++];

        memcpy(copy->name, own->name, sizeof(copy->name));
        copy->packets = own->packets;
    }
    return snapshot->own_drops != NULL;
}

struct snapshot *pipeline_snapshot(const struct pipeline *pipeline, unsigned parts)
{
    struct snapshot *snapshot = malloc(sizeof(*snapshot));

    if (!snapshot)
        return NULL;
    *snapshot = (struct snapshot){
        .params = pipeline->plan->params,
        .time_ps = pipeline->now_ps,
        .totals = pipeline->totals,
        .icmp_errors_suppressed = pipeline->icmp.errors_suppressed,
        .macs_not_learned = pipeline->fdb.not_learned,
        .layout = pipeline->plan->layout,
        .ports = calloc(pipeline->port_count + 1, sizeof(*snapshot->ports)),
    };
    snapshot->totals.queued = pipeline->neighbors.held_packets + aggregator_held_packets(pipeline);
    if (!snapshot->ports || !copy_own_drops(pipeline, snapshot) ||
        !telemetry_copy(pipeline, parts, snapshot) ||
        (is_infiniband(pipeline->global) && !copy_links(pipeline, snapshot)) ||
        (parts & SNAPSHOT_ACLS && !copy_acls(pipeline, snapshot)) ||
        (parts & SNAPSHOT_FDB && !copy_fdb(pipeline, snapshot)) ||
        (parts & SNAPSHOT_NEIGHBORS && !copy_neighbors(pipeline, snapshot)) ||
        (parts & SNAPSHOT_ECMP && !copy_ecmps(pipeline, snapshot))) {
        snapshot_free(snapshot);
        return NULL;
    }
    memcpy(snapshot->drops, pipeline->drops, sizeof(snapshot->drops));
    for (unsigned pool = 0; pool < pipeline->global->pool_count; pool++)
        snapshot->pools[pool] = (struct pool_snapshot){
            pipeline->pools[pool].used,
            amount_max(pipeline->pools[pool].peak, pipeline->pools[pool].used)};
    for (uint32_t port = 0; port < pipeline->port_count; port++)
        snapshot->totals.queued +=
            copy_port(pipeline, &pipeline->ports[port], &snapshot->ports[port]);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    free(snapshot->ports);
    free(snapshot->links);
    free(snapshot->own_drops);
    free(snapshot->histograms);
    free(snapshot->flows);
    free(snapshot->acl_rules);
    free(snapshot->fdb);
    free(snapshot->neighbors);
    free(snapshot->ecmps);
    free(snapshot->paths);
    free(snapshot);
}
