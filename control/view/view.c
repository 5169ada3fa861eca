#include "control/view/view.h"

#include <stdlib.h>
#include <string.h>

#include "control/view/format.h"

static const struct view views[] = {
    {"ports", "Each port's link and counters", .needs_devices = true, .format = &ports_format},
    {"queues", "Egress queues: traffic, marks, drops and depth", .format = &queues_format},
    {"buffer", "Pools, priority groups and headroom, with watermarks", .format = &buffer_format},
    {"pfc", "Pauses sent and received, by priority", .needs_devices = true, .format = &pfc_format},
    {"routes", "Connected and static routes", .format = &routes_format},
    {"ecmp", "The load on each member of each ECMP group", SNAPSHOT_ECMP, .format = &ecmp_format},
    {"fdb", "The MAC table", SNAPSHOT_FDB, .format = &fdb_format},
    {"neighbors", "The ARP and ND table", SNAPSHOT_NEIGHBORS, .format = &neighbors_format},
    {"xdp", "What each xdp: port gave to the switch and left to Linux", .needs_xdp = true,
     .format = &xdp_format},
    {"drops", "Drops by reason, and the latest dropped frames", .needs_drops = true,
     .format = &drops_format},
};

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

json_t *view_report(const struct snapshot *snapshot, struct error *error)
{
    json_t *report =
        BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), MODE(snapshot->params),
                     SLOWDOWN(snapshot->params), VALUE("packets", packets_json(&snapshot->totals)),
                     VALUE("drops", drop_counts_json(snapshot)));

    if (!is_infiniband(&snapshot->params->global))
        report = build_merge(report, ethernet_report(snapshot));
    return or_no_memory(build_set(report, "ports", ports_json(snapshot, PORT_EVERYTHING)), error);
}

struct view_cursor *view_open(const struct view *view, const struct view_source *source,
                              struct error *error)
{
    struct view_cursor *cursor = malloc(sizeof(*cursor));

    if (cursor) {
        *cursor = (struct view_cursor){.view = view, .source = *source};
        if (!view->format->rows.key || view->format->rows.list(cursor))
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
        rows = build_append(rows, cursor->view->format->rows.take(cursor));
    json_decref(cursor->page_cache);
    return rows;
}

json_t *view_next_page(struct view_cursor *cursor, struct error *error)
{
    const struct view_format *format = cursor->view->format;
    json_t *page = json_object();

    if (!cursor->started) {
        page = build_set(page, "version", json_integer(VIEW_JSON_VERSION));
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
