/*
 * A program that decides, ahead of the fixed stages, what becomes of each frame. The pipeline knows
 * nothing of how it is written or run.
 *
 * A program sees every frame that a port receives, other than MAC control frames and those that the
 * port itself refuses: runts, frames over its MTU, and any while it is down. It never changes,
 * keeps or frees a packet. It answers with a decision, which the pipeline checks and carries out.
 */
#pragma once

#include "pipeline/pipeline.h"

#define MAX_PROGRAM_HEAD_BYTES 2048
#define MAX_PROGRAM_REASONS 1024

enum program_action {
    PROGRAM_SEND,     /* by `port` */
    PROGRAM_HAND_ON,  /* to the fixed stages, as if the port had received it so */
    PROGRAM_TO_HOST,  /* the host interface of the port that received it */
    PROGRAM_DROP,     /* under `reason`, an enum drop_reason */
    PROGRAM_DROP_OWN, /* under `reason`, an index into the program's own */
};

#define PROGRAM_KEEP_PRIORITY UINT32_MAX

/* The first `cut_bytes` of a frame give way to `head`. With both lengths 0 it stays as it is. */
struct program_rewrite {
    const uint8_t *head;
    uint32_t head_bytes; /* at most MAX_PROGRAM_HEAD_BYTES */
    uint32_t cut_bytes;  /* at most the frame's length */
};

/* A mirror. It is a frame of the switch's own, so no ingress account is charged for it. */
struct program_copy {
    uint32_t port;
    struct program_rewrite rewrite; /* of the frame as it was received */
};

/*
 * What becomes of one frame. Ports and the priority may be any number. What it points to is the
 * program's, and lasts until its next run.
 */
struct program_decision {
    enum program_action action;
    uint32_t port;
    uint32_t reason;
    uint32_t priority; /* or PROGRAM_KEEP_PRIORITY, for the one that it was classified with */
    struct program_rewrite rewrite;    /* unless it is dropped */
    const struct program_copy *copies; /* even if it is */
    uint32_t copy_count;
};

/* Only its pipeline's thread calls it. */
struct program {
    void *context;

    /*
     * Decides on up to BURST_PACKETS packets, in order, each as if it had come alone. Each has its
     * in_port, arrival_ps and priority; a program's only clock is arrival_ps.
     */
    void (*run)(void *context, struct pipeline *pipeline, struct packet *const *packets,
                unsigned count, struct program_decision *decisions);

    /* Called when the pipeline is destroyed or given another program. May be NULL. */
    void (*release)(void *owned);
    void *owned;

    /* Whether `run` calls the functions below. It then gets one packet at a time. */
    bool reads_switch;

    /* The pipeline copies them. One that is named like a reason of the switch's counts as that. */
    const char *const *reasons;
    unsigned reason_count;
};

/* For `run`: the switch as the packet arrives. A port or priority that does not exist reads as 0.
 */

/* In the queue that this priority joins: its cells times the cell size, as thresholds count. */
uint64_t program_queue_bytes(struct pipeline *pipeline, uint64_t port, uint64_t priority);
/* For how many thousandths of the recent past the port was sending (queue/load.h). */
uint64_t program_port_utilization(struct pipeline *pipeline, uint64_t port);
uint64_t program_port_tx_bytes(struct pipeline *pipeline, uint64_t port);
/* Rounded up, so that only a port that is down has 0. */
uint64_t program_port_speed_mbps(struct pipeline *pipeline, uint64_t port);

/* Nanoseconds from the start of the run to the packet's arrival. Unlike arrival_ps, never wraps. */
uint64_t program_arrival_ns(const struct pipeline *pipeline, const struct packet *packet);

/* Whether a program may give a reason this name. */
bool program_check_reason(const char *name, struct error *error);

/* A program that is ready to take its place in one pipeline. */
struct program_stage;

/* Checks and copies `program`. It touches no pipeline, so any thread may do it. */
struct program_stage *program_stage_create(const struct program *program, struct error *error);

/* For one that no pipeline has taken. Releases its program. Takes NULL. */
void program_stage_free(struct program_stage *stage);

/*
 * Takes the stage, or NULL for none, in place of the last. Queues and drop counts are kept. Only
 * for the Ethernet mode, and a driver that has allocate_frame.
 */
void pipeline_set_program(struct pipeline *pipeline, struct program_stage *stage);
