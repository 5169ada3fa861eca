/*
 * Runs packets through a P4 program within DPDK's SWX pipeline. It needs no EAL, reads no clock,
 * and loads DPDK's library only when the first engine is made.
 *
 * Each packet runs to its end before the next begins, and starts from zeroed headers and metadata,
 * so the size of a burst changes no result. An engine never writes a packet. One thread at a time
 * may use it.
 */
#pragma once

#include "p4/engine/objects.h"
#include "pipeline/program/program.h"

#define P4_PORT_FIXED 0xfffffff0
#define P4_PORT_RECIRCULATE 0xfffffffa /* PSA's */
#define P4_PORT_CPU 0xfffffffd         /* PSA's */

#define P4_MAX_PASSES 16               /* of a packet through the program */
#define P4_MAX_LOOP_INSTRUCTIONS 65536 /* that the jumps backward of a pass span in all */
#define P4_MAX_EMITS 128               /* of valid headers, in a pass */
#define P4_MIRROR_SLOTS 8
#define P4_MIN_FRAME_BYTES 14
#define P4_MAX_FRAME_BYTES 65535

enum p4_verdict {
    P4_SEND,    /* to `port` */
    P4_HAND_ON, /* to the fixed stages */
    P4_TO_CPU,

    /* The program's own drops. */
    P4_DROPPED,
    P4_DROPPED_AS, /* `drop_name` */

    /* The program went wrong. */
    P4_NO_SUCH_PORT,
    P4_NO_MULTICAST,     /* a PSA multicast group, of which there are none */
    P4_PACKET_TOO_SHORT, /* for a header that it extracted or looked ahead at */
    P4_VARBIT_TOO_LONG,  /* for its field */
    P4_TOO_MANY_PASSES,
    P4_TOO_MANY_LOOPS,
    P4_OUTPUT_TOO_LONG,  /* P4_MAX_EMITS, MAX_PROGRAM_HEAD_BYTES or P4_MAX_FRAME_BYTES */
    P4_OUTPUT_TOO_SHORT, /* for an Ethernet header */
    P4_VERDICTS,
};

/* What it points to is the engine's, and lasts until the next run. */
struct p4_outcome {
    enum p4_verdict verdict;
    uint32_t port;
    uint32_t drop_name;        /* in the spec's drop_names */
    uint32_t class_of_service; /* as the program set it, be it over 7; P4_NONE if it chose none */
    struct program_rewrite rewrite;    /* for P4_SEND, P4_HAND_ON and P4_TO_CPU */
    const struct program_copy *copies; /* with any verdict; a session is a port */
    uint32_t copy_count;
};

/* The switch, as p4/sluice.p4 shows it to a program. */
struct p4_host {
    void *context;
    uint32_t port_count;

    /* P4_READ_TIME_NS and those after it. The port that `index` names exists. */
    uint64_t (*read)(void *context, enum p4_reading reading, uint32_t index,
                     const struct packet *packet);
};

struct p4_engine;

/* Copies `objects` and `host`. The spec must outlive the engine. */
struct p4_engine *p4_engine_create(const struct p4_spec *spec, const struct p4_objects *objects,
                                   const struct p4_host *host, struct error *error);
void p4_engine_free(struct p4_engine *engine);

/* Takes up to BURST_PACKETS, with `in_port` and `arrival_ps` set, and fills an outcome for each. */
void p4_engine_run(struct p4_engine *engine, struct packet *const *packets, uint32_t count,
                   struct p4_outcome *outcomes);

/* How often a register or a meter was indexed past its size. That reads 0 and writes nothing. */
uint64_t p4_engine_bad_indexes(const struct p4_engine *engine);
