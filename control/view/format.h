/* How each view is made and printed. Private to this folder. */
#pragma once

#include "control/config/config.h"
#include "control/view/build.h"
#include "control/view/table.h"
#include "control/view/view.h"

#define MAX_VIEW_TABLES 8 /* with the NULL that ends them */

/* A page takes rows until their weight, which is about one for each address, reaches this. */
#define PAGE_WEIGHT 4096

/* The part of a long view that comes in pages: a list of items, of which rows are made. */
struct view_rows {
    const char *key;

    /* Fills in the cursor's `items` and `item_count`. Fails only for want of memory. */
    bool (*list)(struct view_cursor *cursor);

    /* Makes a row of the item at `next`, and moves past all the items that the row stands for. */
    json_t *(*take)(struct view_cursor *cursor);
};

struct view_cursor {
    const struct view_format *format;
    struct view_source source;
    void *items; /* from malloc */
    size_t item_count;
    size_t next;
    size_t extra_weight; /* of the page, beyond one for each row */
    json_t *page_cache;  /* an object, for what the rows of one page share */
    bool started;
};

struct view_format {
    json_t *(*fields)(const struct view_source *source); /* of the first page; may be NULL */
    bool has_timing;       /* its fields, which include `ports`, get those of with_timing */
    struct view_rows rows; /* may be left out */
    const struct table_spec *tables[MAX_VIEW_TABLES];
    const char *if_slowed; /* a note under the tables of a view that has the field SLOWDOWN */
    void (*print)(const json_t *page, bool all, FILE *out); /* each page, if it is no table */
    const char *note; /* all there is to a view that is for the other mode */
};

static inline const struct view_format *view_format_in(const struct view *view, enum mode mode)
{
    return mode == MODE_INFINIBAND && view->infiniband_format ? view->infiniband_format
                                                              : view->format;
}

#define SLOWDOWN(params) NUMBER("slowdown", slowdown_of(&(params)->global))
#define MODE(params) TEXT("mode", mode_name((params)->global.mode))

extern const struct view_format ports_format, queues_format, pfc_format, buffer_format,
    routes_format, ecmp_format, fdb_format, neighbors_format, drops_format, design_format,
    xdp_format, latency_format, histograms_format, flows_format, watchdog_format, notices_format,
    acls_format;
extern const struct view_format infiniband_ports_format, credits_format, lane_queues_format,
    lane_buffers_format, counters_format, lids_format, infiniband_drops_format,
    infiniband_design_format, lane_latency_format, lane_histograms_format, subnet_format;

/* Parts that several views, or a view and the report, share. NULL means that memory ran out. */
enum port_part {
    PORT_COUNTERS = 1 << 0,
    PORT_QUEUES = 1 << 1,
    PORT_BUFFER = 1 << 2,
    PORT_PFC = 1 << 3,
    PORT_EVERYTHING = PORT_COUNTERS | PORT_QUEUES | PORT_BUFFER | PORT_PFC,
};

json_t *ports_json(const struct snapshot *snapshot, unsigned parts);
/* Adds to what ports_json made whether pause frames pass, and with `nics` each NIC's figures. */
json_t *with_devices(json_t *ports, const struct view_source *source, bool nics);
json_t *port_queues_json(const struct snapshot *snapshot, uint16_t port);
json_t *port_buffer_json(const struct snapshot *snapshot, uint16_t port);
json_t *port_pfc_json(const struct snapshot *snapshot, uint16_t port);
json_t *port_link_json(const struct snapshot *snapshot, uint16_t port);
json_t *port_lanes_json(const struct snapshot *snapshot, uint16_t port);
json_t *quota_json(const struct global_params *global, const struct quota_snapshot *quota);
json_t *headroom_json(const struct global_params *global, const struct headroom_layout *headroom);
/* `pools` is NULL for a switch that is not running. */
json_t *buffer_json(const struct global_params *global, const struct buffer_layout *layout,
                    const struct pool_snapshot *pools);
/* Adds a live switch's timing to a page that has `ports`. */
json_t *with_timing(json_t *page, const struct view_source *source);
json_t *packets_json(const struct packet_totals *totals);
json_t *drop_counts_json(const struct snapshot *snapshot);
json_t *used_ecmp_groups_json(const struct snapshot *snapshot);
json_t *notice_counts_json(const uint64_t counts[NOTICE_KIND_COUNT]);
json_t *acls_json(const struct snapshot *snapshot);
json_t *histograms_json(const struct snapshot *snapshot);
/* Each of these two gives several fields, to be merged into a page. */
json_t *quantiles_json(const struct snapshot *snapshot);
json_t *flows_json(const struct snapshot *snapshot);
const char *balance_name(enum balance balance);

extern const struct table_spec buffer_division_table, nics_table, nic_counters_table;
extern const struct table_spec workers_table, timing_warnings_table;

static inline uint64_t amount_bytes(const struct global_params *global, amount_t amount)
{
    return (uint64_t)amount[CELLS] * global->cell_bytes;
}

static inline json_t *nanoseconds_json(uint64_t ps)
{
    return json_real((double)ps / (double)PS_PER_NS);
}

/* NULL for NO_PORT. */
static inline const char *port_name(const struct switch_params *params, uint16_t port)
{
    return port < params->port_count ? params->ports[port].name : NULL;
}
