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

#define MAX_PROGRAM_HEAD_BYTES 1024
#define MAX_PROGRAM_REASONS 256
#define PROGRAM_REASON_NAME_BYTES 64 /* with the NUL */

enum program_action {
    PROGRAM_SEND,     /* by `port` */
    PROGRAM_HAND_ON,  /* to the fixed stages, as if the port had received it so */
    PROGRAM_DROP,     /* under `reason`, an enum drop_reason */
    PROGRAM_DROP_OWN, /* under `reason`, an index into the program's own */
};

#define PROGRAM_KEEP_PRIORITY UINT64_MAX

/* What becomes of one frame. Its port and priority may be any number. */
struct program_decision {
    /*
     * Unless it is dropped, its first `replaced_bytes` give way to the `head_bytes` at `head`,
     * which is the program's memory and lasts until its next run. With both 0 it stays as it is.
     */
    const uint8_t *head;
    uint16_t head_bytes;     /* at most MAX_PROGRAM_HEAD_BYTES */
    uint16_t replaced_bytes; /* likewise, and at most the frame's length */
    uint16_t reason;
    uint8_t action; /* enum program_action */

    /* A copy also leaves by `copy_port`: of what is sent or handed on, or else as received. */
    bool copies;
    uint32_t copy_port;

    uint64_t port;
    uint64_t priority; /* or PROGRAM_KEEP_PRIORITY, for the one that it was classified with */
};

/* One thread at a time calls a pipeline's program. Several pipelines may share `context`. */
struct program {
    void *context;

    /*
     * Decides on up to BURST_PACKETS packets, in order, each as if it had come alone. Each has its
     * in_port, arrival_ps and priority; a program's only clock is arrival_ps.
     */
    void (*run)(void *context, struct pipeline *pipeline, struct packet *const *packets,
                unsigned count, struct program_decision *decisions);

    /* Called when the pipeline is destroyed or given another program. May be NULL. */
    void (*release)(void *context);

    /* Whether `run` calls the functions below. It then gets one packet at a time. */
    bool reads_switch;

    /* The pipeline copies them. One that is named like a reason of the switch's counts as that. */
    const char *const *reasons;
    unsigned reason_count;
};

/* For `run`: the switch as the packet arrives. A port or priority that does not exist reads as 0. */

/* In the queue that this priority joins: its cells times the cell size, as thresholds count. */
uint64_t program_queue_bytes(struct pipeline *pipeline, uint64_t port, uint64_t priority);
/* For how many thousandths of the recent past the port was sending (pipeline/program/load.h). */
uint64_t program_port_utilization(struct pipeline *pipeline, uint64_t port);
uint64_t program_port_tx_bytes(struct pipeline *pipeline, uint64_t port);
/* Rounded up, so that only a port that is down has 0. */
uint64_t program_port_speed_mbps(struct pipeline *pipeline, uint64_t port);

/* Nanoseconds from the start of the run to the packet's arrival. Unlike arrival_ps, never wraps. */
uint64_t program_arrival_ns(const struct pipeline *pipeline, const struct packet *packet);

/*
 * For a driver. The first step checks the program and gets the memory that it needs, and changes
 * nothing that shows. The second takes a program that has been prepared last, or NULL for none.
 * Queued packets and drop counts are kept.
 */
bool pipeline_prepare_program(struct pipeline *pipeline, const struct program *program,
                              struct error *error);
void pipeline_set_program(struct pipeline *pipeline, const struct program *program);
