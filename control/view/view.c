#include "control/view/view.h"

#include <stdlib.h>
#include <string.h>

#include "control/view/format.h"

#define NOTE(text) (&(const struct view_format){.note = (text)})
#define NO_ADDRESSES NOTE("An InfiniBand switch forwards by LID alone: see 'swctl show lids'.")

/* clang-format off */

static const struct view views[] = {
    {"ports", "Each port's link and counters", .needs_devices = true, .format = &ports_format,
     .infiniband_format = &infiniband_ports_format},
    {"queues", "Egress queues: traffic, marks, drops and depth", .format = &queues_format,
     .infiniband_format = &lane_queues_format},
    {"buffer", "Pools, priority groups and headroom, or lane buffers, with watermarks",
     .format = &buffer_format, .infiniband_format = &lane_buffers_format},
    {"pfc", "Pauses sent and received, by priority", .needs_devices = true, .format = &pfc_format,
     .infiniband_format = NOTE("InfiniBand has credits in place of pauses: see 'swctl show credits'.")},
    {"watchdog", "The PFC watchdog's settings, state and storms, by queue", .format = &watchdog_format,
     .infiniband_format = NOTE("InfiniBand has lifetimes in place of a watchdog: see the stalls in "
                               "'swctl show credits'.")},
    {"latency", "Each queue's or lane's latency and occupancy, from p50 to p99.99",
     SNAPSHOT_HISTOGRAMS, .format = &latency_format, .infiniband_format = &lane_latency_format},
    {"histograms", "The buckets behind those", SNAPSHOT_HISTOGRAMS, .format = &histograms_format,
     .infiniband_format = &lane_histograms_format},
    {"flows", "The busiest flows: path, latency, marks, reordering and drops", SNAPSHOT_FLOWS,
     .format = &flows_format},
    {"notices", "How often links changed, thresholds were passed and storms were found",
     .format = &notices_format},
    {"routes", "Connected and static routes; in InfiniBand, the same as lids",
     .format = &routes_format, .infiniband_format = &lids_format},
    {"ecmp", "The load on each member of each ECMP group", SNAPSHOT_ECMP, .format = &ecmp_format,
     .infiniband_format = NOTE("An InfiniBand switch spreads packets over the ports of a LID: see "
                               "'swctl show lids', and 'swctl show ports' for the load on each.")},
    {"fdb", "The MAC table", SNAPSHOT_FDB, .format = &fdb_format,
     .infiniband_format = NO_ADDRESSES},
    {"neighbors", "The ARP and ND table", SNAPSHOT_NEIGHBORS, .format = &neighbors_format,
     .infiniband_format = NO_ADDRESSES},
    {"acl", "Access lists: where they are bound, and each rule's hits", SNAPSHOT_ACLS,
     .format = &acls_format, .infiniband_format = NOTE("An InfiniBand switch has no access lists.")},
    {"credits", "InfiniBand: each lane's credits, occupancy and time spent starved",
     .format = NOTE("Ethernet has pauses in place of credits: see 'swctl show pfc'."),
     .infiniband_format = &credits_format},
    {"counters", "InfiniBand: each port's counters, as perfquery gives them",
     .format = NOTE("These are InfiniBand's counters. For an Ethernet switch, see 'swctl show ports'."),
     .infiniband_format = &counters_format},
    {"lids", "InfiniBand: the unicast and multicast forwarding tables",
     .format = NOTE("Ethernet has no LIDs: see 'swctl show routes' and 'swctl show fdb'."),
     .infiniband_format = &lids_format},
    {"subnet", "InfiniBand: the subnet manager, and the nodes that it has found",
     .is_from_control = true, .format = NOTE("Ethernet has no subnet manager."),
     .infiniband_format = &subnet_format},
    {"xdp", "What each xdp: port gave to the switch and left to Linux", .needs_xdp = true,
     .format = &xdp_format},
    {"drops", "Drops by reason, and the latest dropped frames", .needs_drops = true,
     .format = &drops_format, .infiniband_format = &infiniband_drops_format},
};

/* clang-format on */

const struct view *view_at(size_t index)
{
    return index < sizeof(views) / sizeof(*views) ? &views[index] : NULL;
}

const struct view *view_find(const char *name)
{
    const struct view *view;

    for (size_t index = 0; (view = view_at(index)); index++)
        if (strcmp(view->name, name) == 0)
            break;
    return view;
}

static json_t *or_no_memory(json_t *value, struct error *error)
{
    if (!value)
        FAIL_NO_MEMORY(error);
    return value;
}

static json_t *ethernet_report(const struct snapshot *snapshot)
{
    const struct global_params *global = &snapshot->params->global;

    return BUILD_OBJECT(COUNTER(snapshot, icmp_errors_suppressed),
                        COUNTER(snapshot, macs_not_learned),
                        VALUE("buffer", buffer_json(global, &snapshot->layout, snapshot->pools)),
                        VALUE("ecmp", used_ecmp_groups_json(snapshot)));
}

static json_t *with_telemetry(json_t *report, const struct snapshot *snapshot)
{
    const struct telemetry_params *params = &snapshot->params->global.telemetry;

    if (snapshot->params->acl_count && snapshot->acl_rules)
        report = build_set(report, "acls", acls_json(snapshot));
    if (params->histograms && snapshot->histograms)
        report = build_set(build_merge(report, quantiles_json(snapshot)), "histograms",
                           histograms_json(snapshot));
    if (params->flow_entries && snapshot->flows)
        report = build_merge(report, flows_json(snapshot));
    return report;
}

json_t *view_report(const struct snapshot *snapshot, struct error *error)
{
    json_t *report =
        BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), MODE(snapshot->params),
                     SLOWDOWN(snapshot->params), VALUE("packets", packets_json(&snapshot->totals)),
                     VALUE("drops", drop_counts_json(snapshot)),
                     VALUE("notices", notice_counts_json(snapshot->notices)));

    if (!is_infiniband(&snapshot->params->global))
        report = build_merge(report, ethernet_report(snapshot));
    report = build_set(report, "ports", ports_json(snapshot, PORT_EVERYTHING));
    return or_no_memory(with_telemetry(report, snapshot), error);
}

struct view_cursor *view_open(const struct view *view, const struct view_source *source,
                              struct error *error)
{
    struct view_cursor *cursor = malloc(sizeof(*cursor));

    if (cursor) {
        *cursor = (struct view_cursor){
            .format = view_format_in(view, source->snapshot->params->global.mode),
            .source = *source};
        if (!cursor->format->rows.key || cursor->format->rows.list(cursor))
            return cursor;
    }
    view_close(cursor);
    FAIL_NO_MEMORY(error);
    return NULL;
}

bool view_at_end(const struct view_cursor *cursor)
{
    return cursor->started && cursor->next == cursor->item_count;
}

static json_t *take_rows(struct view_cursor *cursor)
{
    json_t *rows = json_array();

    cursor->extra_weight = 0;
    cursor->page_cache = json_object();
    while (rows && cursor->next < cursor->item_count &&
           json_array_size(rows) + cursor->extra_weight < PAGE_WEIGHT)
        rows = build_append(rows, cursor->format->rows.take(cursor));
    json_decref(cursor->page_cache);
    return rows;
}

json_t *view_next_page(struct view_cursor *cursor, struct error *error)
{
    const struct view_format *format = cursor->format;
    json_t *page = json_object();

    if (!cursor->started) {
        page = build_merge(page, BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION),
                                              MODE(cursor->source.snapshot->params)));
        if (format->note)
            page = build_set(page, "note", build_text(format->note));
        if (format->fields)
            page = build_merge(page, format->fields(&cursor->source));
        if (format->has_timing)
            page = with_timing(page, &cursor->source);
    }
    cursor->started = true;
    if (format->rows.key)
        page = build_set(page, format->rows.key, take_rows(cursor));
    return or_no_memory(page, error);
}

void view_close(struct view_cursor *cursor)
{
    if (cursor)
        free(cursor->items);
    free(cursor);
}
