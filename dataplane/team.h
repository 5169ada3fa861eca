/*
 * The workers of a live switch. The main thread calls these functions; each waits while the workers
 * stand still between two rounds, and one of them does the job.
 */
#pragma once

#include "control/events/log.h"
#include "control/view/timing.h"
#include "dataplane/capture.h"
#include "dataplane/clock.h"
#include "dataplane/device/device.h"
#include "dataplane/eal.h"
#include "dataplane/p4/change.h"
#include "dataplane/packet_pool.h"
#include "pipeline/snapshot.h"

struct team;

/* It has nothing to poll until the first commit, which the other functions need too. */
struct team *team_start(const struct eal_settings *eal, struct packet_pool *pool,
                        struct clock clock, struct error *error);

/* Releases every packet that it holds. Takes NULL. */
void team_stop(struct team *team);

/*
 * Changes to this plan and program, with a device for each of its ports, wholly or not at all. The
 * plan and the devices must last until the next commit that succeeds.
 */
bool team_commit(struct team *team, const struct plan *plan, const struct live_params *live,
                 uint64_t poll_gap_ps, struct device *const *devices, struct p4_change *program,
                 struct error *error);

/* To be called when a device's link_up or faults have changed. */
void team_follow_links(struct team *team);

/* Any may be NULL. Each must last until a call that lacks it. */
void team_set_captures(struct team *team, struct capture *const captures[MAX_CAPTURES]);

/* Where VL15 packets for the switch and news of its links go, until a call with -1. */
void team_set_management_socket(struct team *team, int fd);

/* Leaves in the log the events up to the same moment. */
struct snapshot *team_snapshot(struct team *team, unsigned parts);
void team_clear_watermarks(struct team *team);
void team_clear_telemetry(struct team *team);
void team_do(struct team *team, void (*job)(void *), void *argument);

/* The rest are no jobs. This one must be called often, as it empties the workers' rings. */
void team_collect_events(struct team *team);
struct wjh_log *team_log(const struct team *team);
struct sflow_samplers *team_samplers(const struct team *team);
/* As of the last snapshot. */
const struct timing_report *team_timing(const struct team *team);
unsigned team_owner(const struct team *team, uint16_t port);
const struct plan *team_plan(const struct team *team);
/* That of the port's worker, for a job to use. */
struct pipeline *team_pipeline_of(const struct team *team, uint16_t port);
