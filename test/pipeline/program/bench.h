/*
 * A pipeline, or a crew, that runs a program written in C. It logs the whole of every frame that is
 * sent, dropped or punted, and ends the test if the books do not balance or a packet leaks.
 */
#pragma once

#include "pipeline/program/program.h"
#include "test/pipeline/rig/rig.h"

#define BENCH_LOG_FRAMES 4096

struct bench;

/* Starts from a decision to send the frame by port 1 as it is. */
typedef void script_function(struct bench *bench, struct pipeline *pipeline,
                             const struct packet *packet, struct program_decision *decision);

enum fate {
    FATE_SENT,
    FATE_DROPPED,
    FATE_PUNTED,
};

struct logged {
    enum fate fate;
    uint16_t port;
    uint8_t priority;
    uint64_t time_ps;
    const char *reason; /* "" unless it was dropped */
    uint32_t length;
    uint32_t stored_bytes;
    uint8_t *bytes;
};

struct bench {
    struct driver driver; /* only for its storage */
    struct plan *plan;
    struct crew *crew;
    unsigned worker_count;
    uint64_t now_ps;
    struct snapshot *snapshot;

    script_function *script;
    struct program_decision wanted; /* for scripts that tests share */
    uint8_t heads[BURST_PACKETS][MAX_PROGRAM_HEAD_BYTES];
    uint8_t *head; /* the one for the packet that the script has */
    uint64_t memory[8];
    unsigned seen;
    unsigned longest_run;
    unsigned releases;

    struct logged log[BENCH_LOG_FRAMES];
    unsigned log_count;
};

/* Takes `params`. Port n is worker n's, modulo their number. */
struct bench *bench_start(struct switch_params *params, unsigned worker_count);
void bench_finish(struct bench *bench);
void bench_commit(struct bench *bench, struct switch_params *params);

/* `reasons` ends with NULL, or is NULL. A NULL script removes the program. */
void bench_load(struct bench *bench, script_function *script, bool reads_switch,
                const char *const *reasons);

/* A script that decides as bench->wanted. */
void as_wanted(struct bench *bench, struct pipeline *pipeline, const struct packet *packet,
               struct program_decision *decision);

void bench_receive(struct bench *bench, uint16_t port, struct frame frame);
void bench_receive_packets(struct bench *bench, struct packet **packets, unsigned count);
void bench_wait(struct bench *bench, uint64_t duration_ps);
void bench_forget(struct bench *bench);

/* Forgets, receives one frame, waits, and returns the one thing that must have happened. */
const struct logged *bench_offer(struct bench *bench, uint16_t port, struct frame frame);

/* Good until the next call. */
const struct snapshot *bench_look(struct bench *bench);
uint64_t bench_own_drops(struct bench *bench, const char *name);
unsigned bench_count(const struct bench *bench, enum fate fate, uint16_t port);

/* The frame that is `frame` with its first `cut_bytes` replaced. */
struct frame frame_spliced(struct frame frame, uint32_t cut_bytes, const uint8_t *head,
                           uint32_t head_bytes);
bool logged_is(const struct logged *logged, struct frame frame);
