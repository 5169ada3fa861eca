/*
 * What a switch shows of itself, as JSON made from a snapshot. Tables are printed from that JSON
 * (print.h), so the two never disagree. docs/swctl.md lists the fields, whose names never change.
 *
 * These functions only read their arguments, so any thread may call them.
 */
#pragma once

#include <stddef.h>

#include <jansson.h>

#include "control/view/devices.h"
#include "control/view/timing.h"
#include "pipeline/snapshot.h"

#define VIEW_JSON_VERSION 1

/*
 * The report of a replay. It holds all that the views of ports, their lanes, ecmp, telemetry and
 * access lists do, as far as the snapshot has those parts.
 */
#define VIEW_REPORT_PARTS (SNAPSHOT_ECMP | SNAPSHOT_HISTOGRAMS | SNAPSHOT_FLOWS | SNAPSHOT_ACLS)
json_t *view_report(const struct snapshot *snapshot, struct error *error);

struct wjh_event;

/* What a view is made from. All that it points to must outlive the cursor. */
struct view_source {
    const struct snapshot *snapshot;
    const struct timing_report *timing; /* NULL unless the switch is live */
    const struct wjh_event *drops;      /* oldest first; only for a view that needs_drops */
    size_t drop_count;
    const struct device_report *devices; /* as the ports, for a view that needs_devices; or NULL */
    const struct xdp_status *xdp_ports;  /* only for a view that needs_xdp */
    size_t xdp_port_count;
};

struct view_format;

/* One WHAT of `swctl show`. */
struct view {
    const char *name;
    const char *summary;
    unsigned snapshot_parts;
    bool needs_drops;
    bool needs_devices;
    bool needs_xdp;
    bool is_from_control; /* so that the dataplane cannot be asked for it directly */
    const struct view_format *format;
    const struct view_format *infiniband_format; /* NULL if it is the same */
};

/* Each returns NULL if there is no such view. */
const struct view *view_find(const char *name);
const struct view *view_at(size_t index);

/*
 * A view comes in one or more pages, so that a million routes are never all JSON at once. Every
 * page is an object. A view of several pages has one array, which each page continues.
 */
struct view_cursor;

struct view_cursor *view_open(const struct view *view, const struct view_source *source,
                              struct error *error);
/* True once the last page has been taken. */
bool view_at_end(const struct view_cursor *cursor);
/* A new reference. As compact text, a page of a switch with 32 ports is under 4 MiB. */
json_t *view_next_page(struct view_cursor *cursor, struct error *error);
void view_close(struct view_cursor *cursor);

/* The mode of the switch that a first page or a report is from. */
enum mode view_page_mode(const json_t *page);

/* How a configuration divides the buffer, for `swctl check`. */
json_t *view_design(const struct switch_params *params, struct error *error);
