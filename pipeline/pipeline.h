/*
 * One switch. It has no I/O, clock, thread or global state: a driver hands it bursts and the time,
 * takes bursts from it, and asks when it next has something to do.
 *
 * One thread at a time may call a pipeline, and never from inside one of its callbacks. Times given
 * to it never go back, and calls are at most MAX_IDLE_PS apart.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "pipeline/drop/notices.h"
#include "pipeline/infiniband/credit.h"
#include "pipeline/packet/packet.h"
#include "pipeline/params.h"

#define MAX_IDLE_PS (30 * PS_PER_DAY)
#define MAX_GENERATED_BYTES 1294 /* an ICMPv6 error */
#define MAX_HELD_PACKETS 512     /* outside the buffer, waiting for neighbors to answer */

/*
 * The read-only tables made from params. Building one is the slow part of a change, and touches no
 * pipeline, so any thread may do it. It must outlive its use by pipelines and snapshots.
 */
struct plan;

/* Whether every value is in its range and every index points at something. */
bool params_check(const struct switch_params *params, struct error *error);

/* Takes `params`, also when it fails. Checks every value in them. */
struct plan *plan_build(struct switch_params *params, struct error *error);
void plan_free(struct plan *plan);
const struct switch_params *plan_params(const struct plan *plan);

/* What frame_priority answers for MAC control frames, which no pause holds back. */
#define PRIORITY_MAC_CONTROL PRIORITY_COUNT

/* The priority that the switch gives this frame on this port, for a sender that obeys pauses. */
unsigned plan_frame_priority(const struct plan *plan, uint16_t port, const uint8_t *frame,
                             uint32_t stored_bytes, uint32_t frame_bytes);

struct pipeline_driver {
    void *context;

    /* Whether arrival_ps is a frame's first bit (virtual time) or its last (live). */
    bool cut_through;

    /*
     * InfiniBand. Whether links lose nothing but to their bit error rate. They then start
     * initialised, with full credit, and idle ones fall silent, so that a run can end.
     */
    bool sound_links;

    /* InfiniBand. Flow-control packets are only checked and counted: see pipeline_hear_credit. */
    bool credit_by_call;

    /* One segment with its lengths set to `bytes`, at most MAX_GENERATED_BYTES; or NULL. */
    struct packet *(*allocate)(void *context, uint32_t bytes);

    /*
     * Room for the first `stored_bytes` of a frame of `frame_bytes`, which is at most
     * MAX_FRAME_BYTES, with all of its lengths set; or NULL. Only a program needs it.
     */
    struct packet *(*allocate_frame)(void *context, uint32_t stored_bytes, uint32_t frame_bytes);

    /* A copy of the frame's bytes and lengths that shares nothing with it; or NULL. */
    struct packet *(*copy)(void *context, const struct packet *packet);

    void (*release)(void *context, struct packet *packet);

    /*
     * Takes up to BURST_PACKETS frames, with departure_ps set. One port's frames come in order;
     * those of different ports may not. Returning false says that the device is full: the frames
     * are taken all the same, and later ones wait in the buffer until pipeline_unblock_port.
     */
    bool (*transmit)(void *context, uint16_t port, struct packet **packets, unsigned count);

    /* Shows a dropped frame as it was received, before it is released. May be NULL. */
    void (*dropped)(void *context, const struct packet *packet, const struct drop_record *record);

    /* Whether `dropped` is shown only as many as telemetry_params allow. Notices always are. */
    bool samples_drops;

    /* `packet`, as it was received, is the one that the notice is about, or NULL. May be NULL. */
    void (*noticed)(void *context, const struct packet *packet, const struct notice *notice);

    /*
     * Copies a frame to a port's host interface, or a VL15 packet for the switch to its management
     * agent, and returns whether it could. May be NULL.
     */
    bool (*punt)(void *context, uint16_t port, const struct packet *packet);
};

struct pipeline;

/* Starts at time 0 with every link up. */
struct pipeline *pipeline_create(const struct plan *plan, const struct pipeline_driver *driver,
                                 struct error *error);

/* Releases the packets that are still queued. */
void pipeline_destroy(struct pipeline *pipeline);

/*
 * Changes to another plan, wholly or not at all, as of the last time given. Queued packets,
 * counters and what was learned are kept; ports are matched by name. Callbacks during the change
 * use the old port numbers, and transmit is not among them. The mode cannot change.
 */
bool pipeline_commit(struct pipeline *pipeline, const struct plan *plan, struct error *error);

/*
 * Takes up to BURST_PACKETS packets in order of arrival_ps, doing before each what is due by then.
 * How packets are cut into bursts never changes the result. Which of two simultaneous frames comes
 * first is the driver's choice, and it must favour no port.
 */
void pipeline_receive(struct pipeline *pipeline, struct packet **packets, unsigned count);

/* Takes a frame from a port's host interface, to leave by that port as it is. */
void pipeline_inject(struct pipeline *pipeline, uint16_t port, struct packet *packet);

/* Books a frame that the driver cannot make a packet of as received, and drops it. */
void pipeline_refuse(struct pipeline *pipeline, struct packet *packet, enum drop_reason reason);

/*
 * InfiniBand. As if a flow-control packet had come at the last time given, but with no packet to
 * count. It is as open to the link's bit errors.
 */
void pipeline_hear_credit(struct pipeline *pipeline, uint16_t port,
                          const struct credit_update *update);

/* InfiniBand. Sends a whole packet of the switch's own on VL15, of at most MAX_GENERATED_BYTES. */
void pipeline_send_management(struct pipeline *pipeline, uint16_t port, const uint8_t *packet,
                              uint32_t bytes);

struct link_status {
    uint64_t heard_packets; /* with those of flow control */
    uint32_t restarts;      /* rises when the link goes down, or its far end starts anew */
    bool is_trained;        /* it is up, and the far end has initialised it */
};

/* InfiniBand. */
struct link_status pipeline_link_status(const struct pipeline *pipeline, uint16_t port);

/* InfiniBand. How often each end of the port's link repeats its updates. */
uint64_t link_update_period_ps(const struct port_params *port, bool cut_through);

/* Does all that is due at or before `now_ps`. Extra calls never change the result. */
void pipeline_advance(struct pipeline *pipeline, uint64_t now_ps);

/*
 * When something is next due, or false if nothing will happen until a packet arrives. Nothing is
 * sent before that moment, though it may pass with nothing sent.
 */
bool pipeline_next_event(const struct pipeline *pipeline, uint64_t *when_ps);

/* These two take effect as of the last time given. A port that goes down drops its queues. */
void pipeline_set_link(struct pipeline *pipeline, uint16_t port, bool up);
void pipeline_unblock_port(struct pipeline *pipeline, uint16_t port);

/* Whether so many frames, of so many bytes in all, fit the headroom of each of these priorities. */
bool pipeline_has_headroom(const struct pipeline *pipeline, uint16_t port, uint8_t priorities,
                           unsigned count, uint32_t bytes);

/*
 * For a driver that is about to advance to `now_ps` after a stall, with pauses perhaps unread. A
 * lossless port then sends nothing for the time between, if that is more than `most_ps`, or if a
 * pause ran out in it. An InfiniBand port skips the periodic updates that it missed.
 */
void pipeline_skip_stall(struct pipeline *pipeline, uint16_t port, uint64_t now_ps,
                         uint64_t most_ps);

/* Books frames that the machine lost before the pipeline saw them, as received and dropped. */
void pipeline_count_rx_loss(struct pipeline *pipeline, uint16_t port, enum drop_reason reason,
                            uint64_t packets);

/* Books frames that transmit took and the device did not, as dropped and no longer as sent. */
void pipeline_count_tx_loss(struct pipeline *pipeline, uint16_t port, enum drop_reason reason,
                            uint64_t packets, uint64_t bytes);

/* Lowers every watermark to the present occupancy. */
void pipeline_clear_watermarks(struct pipeline *pipeline);

/* Empties the histograms and the flow table. */
void pipeline_clear_telemetry(struct pipeline *pipeline);

/*
 * Faults, from the last time given until they are called off with 0. In a storm it is as if the far
 * end kept sending the longest pauses of these priorities, which count as received pauses but as no
 * packets; the last one runs its course. An error rate applies if it is above the port's own.
 */
void pipeline_set_pause_storm(struct pipeline *pipeline, uint16_t port, uint8_t priorities);
void pipeline_set_error_rate(struct pipeline *pipeline, uint16_t port, uint64_t rate);
