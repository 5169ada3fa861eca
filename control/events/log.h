/*
 * What just happened: the latest events, and counts by reason and flow, in bounded memory. One
 * thread at a time may use a log.
 *
 * Each group of drops, and each family of notices, has a channel of its own, so that a storm
 * overwrites only its like. The flow that has been quiet for longest gives way to a new one, and is
 * added to its reason's row of other flows, so that the rows always add up to the events.
 */
#pragma once

#include "control/events/event.h"
#include "pipeline/snapshot.h"

#define CHANNEL_EVENTS 1024
#define EVENTS_FILE_NAME "events.json" /* among a replay's output */

struct wjh_log;

/* NULL if memory runs out. Nothing later needs any. */
struct wjh_log *wjh_log_create(void);
void wjh_log_free(struct wjh_log *log);

/* Gives the event the next sequence number. */
void wjh_log_add(struct wjh_log *log, struct wjh_event *event);

/* Forgets the events and flows. Sequence numbers and totals go on. */
void wjh_log_clear(struct wjh_log *log);
/* Of the last event that was cleared away; or 0. */
uint64_t wjh_log_cleared_sequence(const struct wjh_log *log);

/* Copies up to `most` of the latest drops, oldest first, and returns how many. */
size_t wjh_log_latest_drops(const struct wjh_log *log, struct wjh_event *drops, size_t most);

/* The rest return NULL if memory runs out. docs/wjh.md lists the fields. */

/* "events" past the sequence number `after`, "sequence", and how many of them are "overwritten". */
json_t *wjh_events_json(const struct wjh_log *log, uint64_t after);
/* An array, with the most frequent first. */
json_t *wjh_aggregates_json(const struct wjh_log *log);
/* An array of each reason's exact count, and how much of that has records. */
json_t *wjh_totals_json(const struct wjh_log *log, const struct snapshot *snapshot);
/* "version", "mode", "program_reasons", "links" and "totals", with which every whole page starts.
 */
json_t *wjh_head_json(const struct wjh_log *log, const struct snapshot *snapshot);
/* All of the above in one object, which is EVENTS_FILE_NAME. */
json_t *wjh_log_json(const struct wjh_log *log, const struct snapshot *snapshot);
