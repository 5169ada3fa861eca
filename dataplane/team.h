/*
 * The workers of a live switch. The main thread calls these functions; each waits while the workers
 * stand still between two rounds, and one of them does the job.
 */
#pragma once

#include "dataplane/clock.h"
#include "dataplane/device/device.h"
#include "dataplane/drop_log.h"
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

/* To be called when a device's link_up has changed. */
void team_follow_links(struct team *team);

struct snapshot *team_snapshot(struct team *team, unsigned parts);
size_t team_recent_drops(struct team *team, struct drop_sample drops[DROP_LOG_ENTRIES]);
void team_clear_watermarks(struct team *team);
void team_do(struct team *team, void (*job)(void *), void *argument);

/* These two are no jobs. The timing is as of the last snapshot. */
const struct timing_report *team_timing(const struct team *team);
unsigned team_owner(const struct team *team, uint16_t port);
