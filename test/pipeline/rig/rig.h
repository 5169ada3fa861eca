/*
 * One pipeline under test, with its driver and clock. Whatever a test is about, the rig ends it if
 * the books do not balance, a packet leaks, a drop shows a changed frame, or a frame leaves before
 * its wire is free or before the moment that pipeline_next_event gave.
 */
#pragma once

#include "pipeline/snapshot.h"
#include "test/pipeline/rig/driver.h"
#include "test/pipeline/rig/setup.h"
#include "test/pipeline/rig/workers.h"
#include "test/support/unit.h"

#define SETTLE_PS (10 * PS_PER_US)
#define PORT_BIT(port) (UINT64_C(1) << (port))

struct rig {
    struct driver driver;
    struct pipeline *pipeline; /* NULL if there is a crew */
    struct workers workers;
    struct plan *plan;
    const struct switch_params *params;
    struct snapshot *snapshot;
    bool cut_through;
    uint64_t now_ps;
    uint64_t tx_loss; /* what the test gave to pipeline_count_tx_loss */
    uint64_t last_departure_ps[MAX_PORTS];
    uint64_t wire_held_ps[MAX_PORTS];
};

/* The flags are those of struct pipeline_driver. */
struct rig_options {
    bool cut_through;
    bool sound_links;
    bool credit_by_call;
    bool samples_drops;
    bool allocates_frames;
    struct workers workers;
};

/* These take `params`. With a count of 0 workers, there is a plain pipeline. */
struct rig *rig_start(struct switch_params *params);
struct rig *rig_start_as(struct switch_params *params, bool cut_through);
struct rig *rig_start_crew(struct switch_params *params, bool cut_through, struct workers workers);
struct rig *rig_start_with(struct switch_params *params, struct rig_options options);
void rig_commit(struct rig *rig, struct switch_params *params);
void rig_finish(struct rig *rig);

bool rig_next_event(const struct rig *rig, uint64_t *when_ps);
void rig_advance(struct rig *rig, uint64_t to_ps);
void rig_wait(struct rig *rig, uint64_t duration_ps);

/* Runs until the switch holds no packet. */
void rig_drain(struct rig *rig);

void rig_receive_packets(struct rig *rig, struct packet **packets, unsigned count);

/* The frame arrives now, and no time passes. */
void rig_receive(struct rig *rig, uint16_t port, struct frame frame);

/* The same from the port's host interface. */
void rig_inject(struct rig *rig, uint16_t port, struct frame frame);

/* Frames arrive back to back from now, and the clock stops when the wire is free again. */
void rig_receive_train(struct rig *rig, uint16_t port, struct frame frame, unsigned count);

/* Forgets what was sent and dropped so far, receives one frame and waits SETTLE_PS. */
void rig_offer(struct rig *rig, uint16_t port, struct frame frame);

/*
 * Fills the device of `port`, which learns of it by sending one frame of priority 0 from host
 * `from`, and forgets what was sent.
 */
void rig_block(struct rig *rig, uint16_t port, uint16_t from);
void rig_unblock(struct rig *rig, uint16_t port);
void rig_set_link(struct rig *rig, uint16_t port, bool up);
void rig_set_pause_storm(struct rig *rig, uint16_t port, uint8_t priorities);
void rig_set_error_rate(struct rig *rig, uint16_t port, uint64_t rate);
void rig_clear_telemetry(struct rig *rig);

/* Every part of a snapshot, good until the next call. */
const struct snapshot *rig_look(struct rig *rig);
const struct port_snapshot *rig_look_at_port(struct rig *rig, uint16_t port);

/* No packet is held, and every account is at zero. */
void rig_require_empty(struct rig *rig);

/* How long a frame holds a wire, rounded down. */
uint64_t frame_time_ps(uint32_t frame_bytes, uint64_t speed_bps);
uint64_t bytes_time_ps(uint64_t bytes, uint64_t speed_bps);
