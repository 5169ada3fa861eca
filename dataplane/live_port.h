/* A device as one of the pipeline's ports. Only the worker that owns a port touches it. */
#pragma once

#include <rte_common.h>

#include "dataplane/capture.h"
#include "dataplane/clock.h"
#include "dataplane/device/device.h"
#include "dataplane/encapsulation.h"
#include "dataplane/event_ring.h"
#include "dataplane/holdback.h"
#include "dataplane/pacer.h"
#include "dataplane/pause_watch.h"
#include "pipeline/drop/records.h"
#include "pipeline/pipeline.h"

#define PORT_BACKLOG_PACKETS (2 * BURST_PACKETS)

/* What the ports of one worker share. */
struct port_owner {
    struct pipeline *pipeline;
    uint64_t now_ps; /* the latest time that the pipeline has been given */
    const struct plan *plan;
    struct clock clock;
    uint32_t held_mbufs; /* in the ports' holdbacks */
    bool may_send_pause; /* the pipeline has just made a frame of that size */

    /* The pipeline never sees what a device refuses, so those records are sampled here. */
    struct sampler refusals;
    uint64_t last_refusal_ps;
    struct event_ring *events;

    bool is_managed;
    int management_fd; /* to the control process, if it is */
};

struct live_port {
    struct port_owner *owner;
    struct device *device;
    uint16_t index; /* in the pipeline */
    bool link_up;
    bool paced;
    bool is_infiniband;
    bool emptied; /* the last poll left nothing in the device */
    uint8_t tap_count;
    struct pacer pacer;
    struct device *host_tap; /* NULL without a host interface */
    uint64_t host_polled_ps;
    struct holdback holdback;
    struct pause_watch pauses;
    struct sflow_sampler *sampler; /* NULL unless sFlow samples packets */

    struct port_faults faults; /* as the pipeline has them */
    struct capture_tap taps[MAX_CAPTURES];

    /* InfiniBand. */
    struct encapsulation encapsulation;
    uint32_t last_updates[LANE_COUNT]; /* as received, less their CRCs */
    struct link_status told;           /* to the control process */
    uint64_t heard_ps; /* when told.heard_packets last rose, if the switch is managed */

    /* Refused by the device, and not yet booked, as a callback may not call the pipeline. */
    uint64_t refused_packets;
    uint64_t refused_bytes;

    /* What the pipeline has sent and a full device has yet to take, as frames. */
    unsigned backlog_count;
    struct packet *backlog[PORT_BACKLOG_PACKETS];
} __rte_cache_aligned;

/* For a new port, or one that is kept across a change. Its owner has the new plan. */
void live_port_configure(struct live_port *port, uint16_t index, bool paced);

/* Gives it a tap of each of these that names it. Any may be NULL. */
void live_port_set_captures(struct live_port *port, struct capture *const captures[MAX_CAPTURES],
                            unsigned worker);

/*
 * Passes a burst from the device to the pipeline, or several while they are full of small frames,
 * and returns how many packets. Updates of credit that only repeat the last are left out of that,
 * so that an idle link lets the worker sleep.
 */
unsigned live_port_poll(struct live_port *port, unsigned most_bursts);

/* As pipeline_driver's transmit. */
bool live_port_transmit(struct live_port *port, struct packet **packets, unsigned count);

/* Offers the backlog to the device again, and lets the pipeline go on once it is taken. */
void live_port_retry(struct live_port *port);

/* Counts the backlog as refused. The pipeline must then be told that the port is free. */
void live_port_discard_backlog(struct live_port *port);

/* Gives the pipeline all that is held back, room or no room. */
void live_port_flush(struct live_port *port);

/* In a job only: these read the main thread's fields of the device. */
void live_port_follow_faults(struct live_port *port, bool is_new_plan);
void live_port_follow_link(struct live_port *port); /* once the pipeline has been told */
void live_port_book_losses(struct live_port *port);
