#include "pipeline/crew/merge.h"

#include <stdlib.h>

#include "pipeline/telemetry/telemetry.h"

/* For structures that are nothing but 64-bit counters. */
static void add_counters(void *sum, const void *more, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t value = load_raw64((uint8_t *)sum + at) + load_raw64((const uint8_t *)more + at);

        memcpy((uint8_t *)sum + at, &value, sizeof(value));
    }
}

#define ADD_COUNTERS(sum, more) add_counters(&(sum), &(more), sizeof(sum))

/* The owner has the state. Any worker may have dropped packets on their way to the port. */
static void merge_port(struct port_snapshot *whole, const struct port_snapshot *part, bool owned)
{
    struct port_snapshot other = owned ? *whole : *part;

    if (owned)
        *whole = *part;
    ADD_COUNTERS(whole->counters, other.counters);
    ADD_COUNTERS(whole->signals, other.signals);
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        ADD_COUNTERS(whole->queues[queue].counters, other.queues[queue].counters);
}

static void merge_link(struct link_snapshot *whole, const struct link_snapshot *part, bool owned)
{
    struct link_counters other = owned ? whole->counters : part->counters;

    if (owned)
        *whole = *part;
    ADD_COUNTERS(whole->counters, other);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_mac_keys(const void *left, const void *right)
{
    const struct fdb_snapshot *a = left, *b = right;

    return a->vlan != b->vlan ? a->vlan - b->vlan : memcmp(&a->mac, &b->mac, sizeof(a->mac));
}

static int compare_macs(const void *left, const void *right)
{
    const struct fdb_snapshot *a = left, *b = right;
    int order = compare_mac_keys(a, b);

    return order ? order : compare_numbers(a->age_ps, b->age_ps);
}

static int compare_neighbor_keys(const void *left, const void *right)
{
    const struct neighbor_snapshot *a = left, *b = right;

    return a->interface != b->interface ? a->interface - b->interface : memcmp(&a->address, &b->address, sizeof(a->address));
}

static int compare_neighbors(const void *left, const void *right)
{
    const struct neighbor_snapshot *a = left, *b = right;
    int order = compare_neighbor_keys(a, b);

    return order ? order : compare_numbers(a->age_ps, b->age_ps);
}

struct list_kind {
    size_t entry_bytes;
    int (*compare_keys)(const void *, const void *);
    int (*compare)(const void *, const void *); /* by key, and then the newest first */
};

/* Returns the newest entry for each key in either list, in place of `list`; or NULL and leaves it.
 */
static void *unite(void *list, uint32_t *count, const void *more, uint32_t more_count,
                   struct list_kind kind)
{
    size_t total = (size_t)*count + more_count, bytes = kind.entry_bytes, kept = 0;
    uint8_t *entries = reallocarray(list, total + 1, bytes);

    if (!entries)
        return NULL;
    memcpy(entries + *count * bytes, more, more_count * bytes);
    qsort(entries, total, bytes, kind.compare);
    for (size_t index = 0; index < total; index++)
        if (kept == 0 ||
            kind.compare_keys(entries + (kept - 1) * bytes, entries + index * bytes) != 0)
            memmove(entries + kept++ * bytes, entries + index * bytes, bytes);
    *count = (uint32_t)kept;
    return entries;
}

static bool merge_tables(struct snapshot *whole, const struct snapshot *part)
{
    if (whole->fdb) {
        void *fdb = unite(whole->fdb, &whole->fdb_count, part->fdb, part->fdb_count,
                          (struct list_kind){sizeof(*part->fdb), compare_mac_keys, compare_macs});

        if (!fdb)
            return false;
        whole->fdb = fdb;
    }
    if (whole->neighbors) {
        void *neighbors = unite(
            whole->neighbors, &whole->neighbor_count, part->neighbors, part->neighbor_count,
            (struct list_kind){sizeof(*part->neighbors), compare_neighbor_keys, compare_neighbors});

        if (!neighbors)
            return false;
        whole->neighbors = neighbors;
    }
    return true;
}

static void merge_ecmps(struct snapshot *whole, const struct snapshot *part)
{
    for (uint32_t index = 0; index < whole->params->ecmp_count; index++)
        ADD_COUNTERS(whole->ecmps[index], part->ecmps[index]);
    for (uint32_t index = 0; index < whole->params->path_count; index++) {
        struct path_snapshot *path = &whole->paths[index];

        path->packets += part->paths[index].packets;
        path->bytes += part->paths[index].bytes;
        /* A worker that has had no packet for a next hop may not have asked for it. */
        if (path->state == PATH_UNRESOLVED) {
            path->state = part->paths[index].state;
            path->port = part->paths[index].port;
        }
    }
}

bool snapshot_merge(struct snapshot *whole, const struct snapshot *part, uint64_t own_ports)
{
    whole->time_ps = time_later(whole->time_ps, part->time_ps);
    ADD_COUNTERS(whole->totals, part->totals);
    ADD_COUNTERS(whole->drops, part->drops);
    ADD_COUNTERS(whole->notices, part->notices);
    ADD_COUNTERS(whole->unrecorded_drops, part->unrecorded_drops);
    ADD_COUNTERS(whole->unrecorded_notices, part->unrecorded_notices);
    whole->unrecorded_flow_packets += part->unrecorded_flow_packets;
    /* Every worker has had the same programs, and so has the same reasons in the same order. */
    for (uint32_t index = 0; index < whole->own_drop_count && index < part->own_drop_count; index++)
        whole->own_drops[index].packets += part->own_drops[index].packets;
    whole->icmp_errors_suppressed += part->icmp_errors_suppressed;
    whole->macs_not_learned += part->macs_not_learned;
    for (unsigned pool = 0; pool < MAX_POOLS; pool++)
        whole->pools[pool].peak = amount_max(whole->pools[pool].peak, part->pools[pool].peak);
    for (uint32_t port = 0; port < whole->params->port_count; port++)
        merge_port(&whole->ports[port], &part->ports[port], own_ports >> port & 1);
    for (uint32_t port = 0; whole->links && port < whole->params->port_count; port++)
        merge_link(&whole->links[port], &part->links[port], own_ports >> port & 1);
    for (uint32_t rule = 0; whole->acl_rules && rule < whole->params->acl_rule_count; rule++)
        ADD_COUNTERS(whole->acl_rules[rule], part->acl_rules[rule]);
    if (whole->ecmps)
        merge_ecmps(whole, part);
    return merge_tables(whole, part) && telemetry_merge(whole, part);
}
