/*
 * For a driver with more switches than the processor's cache holds. A frame's way through a switch
 * is a chain of some twenty reads, each of which would wait for memory in turn. This follows many
 * such chains side by side, one link at a time, so that they wait together. It changes no result.
 */
#pragma once

#include "pipeline/pipeline.h"

/* What is past this, in all the calls together, is left to be fetched when it is used. */
#define PREFETCH_PACKETS 128

/* What a switch is about to be given: these frames, with in_port set, and then the time. */
struct coming_call {
    const struct pipeline *pipeline;
    struct packet **packets;
    unsigned packet_count;
    uint64_t until_ps;
};

void pipelines_prefetch(const struct coming_call *calls, unsigned count);
