/* The inside of the stage that runs a program. Only the pipeline's thread touches it. */
#pragma once

#include "pipeline/program/program.h"

/* A reason that some program has named. It lasts as long as the pipeline, so the books balance. */
struct own_drop {
    struct own_drop *next;
    uint64_t packets;
    char name[DROP_NAME_BYTES];
};

struct program_reason {
    enum drop_reason reason;
    struct own_drop *own; /* NULL if it is one of the switch's */
};

/* How to get back the frame that was received, for as long as its decision is being carried out. */
struct undo {
    const struct packet *rewritten; /* or NULL */
    struct packet *received;        /* if that is another packet; else NULL, and the rest is set */
    uint32_t head_bytes;
    uint32_t cut_bytes;
    uint8_t cut[MAX_PROGRAM_HEAD_BYTES];
};

struct program_stage {
    struct program program;
    bool is_installed; /* so that its reasons are the pipeline's */
    struct undo undo;
    struct program_reason reasons[];
};

/* As pipeline_receive. */
void program_receive(struct pipeline *pipeline, struct packet **packets, unsigned count,
                     const uint8_t *priorities);

/* For a packet that is being dropped: the frame to show for it. */
const struct packet *program_undo(struct program_stage *stage, struct packet *packet);

/* Frees the stage and the reasons. */
void program_destroy(struct pipeline *pipeline);
