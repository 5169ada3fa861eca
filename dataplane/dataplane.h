/*
 * The live driver of one switch: the EAL, the devices, and the workers that poll them. A process
 * has one. Only the main thread calls these functions; those that need the pipeline wait for the
 * workers to run them between two rounds.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "control/config/config.h"
#include "control/config/live_params.h"
#include "control/events/fault.h"
#include "control/view/view.h"
#include "control/view/xdp.h"
#include "pipeline/snapshot.h"

struct event_base;
struct dataplane;
struct p4_instance;
struct team;

/* Starts nothing yet. Links are watched on `events`, which must outlive the dataplane. */
struct dataplane *dataplane_create(struct event_base *events, struct error *error);

/* Stops the workers, closes every device and removes what they made. Takes NULL. */
void dataplane_destroy(struct dataplane *dataplane);

/*
 * Changes the switch, wholly or not at all; the first call starts it, and returns once packets
 * flow. Takes `params`, also when it fails. Checks every value in both. `warnings` may be NULL.
 */
bool dataplane_apply(struct dataplane *dataplane, struct switch_params *params,
                     const struct live_params *live, const struct warning_sink *warnings,
                     struct error *error);

/* The P4 program that is running, until the next apply that succeeds; or NULL. */
struct p4_instance *dataplane_program(const struct dataplane *dataplane);

/* Whether an apply has succeeded. The functions below need that. */
bool dataplane_is_running(const struct dataplane *dataplane);

/* What is running. It lasts until the next apply that succeeds. */
const struct switch_params *dataplane_params(const struct dataplane *dataplane);

/* As pipeline_snapshot, with the devices' losses booked. Free it before the next apply. */
struct snapshot *dataplane_snapshot(struct dataplane *dataplane, unsigned parts,
                                    struct error *error);

/* As of the last snapshot, and until the next. */
const struct timing_report *dataplane_timing(const struct dataplane *dataplane);

/* For what concerns only the workers. */
struct team *dataplane_team(const struct dataplane *dataplane);

struct fault_list {
    const struct fault *faults; /* must last until the next call, as each apply reads them */
    size_t count;
    uint64_t time_ps; /* at which they are judged */
};

void dataplane_set_faults(struct dataplane *dataplane, struct fault_list faults);

/* Returns how many there are. What they point to lasts until the next snapshot or event. */
size_t dataplane_xdp_ports(struct dataplane *dataplane, struct xdp_status ports[MAX_LIVE_PORTS]);

/* On the workers' clock. */
uint64_t dataplane_now_ps(const struct dataplane *dataplane);

/* Has a short job done while every worker stands still, perhaps on one of their threads. */
void dataplane_while_still(struct dataplane *dataplane, void (*job)(void *), void *argument);

/* One for each port, as of the latest snapshot. The caller frees them. */
struct device_report *dataplane_report_devices(struct dataplane *dataplane, struct error *error);

/* Between two disabled ports, which may be the same. It can take a few seconds. */
bool dataplane_probe_pauses(struct dataplane *dataplane, const char *const ports[2],
                            const struct warning_sink *warnings, struct probe_report *report,
                            struct error *error);

/* What the dataplane chose, where the configuration left it to choose. */
struct dataplane_info {
    uint16_t cpus[MAX_WORKERS];
    uint16_t cpu_count;
    bool hugepages;
    uint64_t packet_memory_bytes;
    uint64_t uptime_s; /* since the first apply */
};

struct dataplane_info dataplane_describe(const struct dataplane *dataplane);
