/* Stands between a pipeline and its driver, to see what becomes of a packet and its copies. */
#pragma once

#include "pipeline/trace/steps.h"

struct follower {
    struct trace *trace;
    struct pipeline *pipeline;     /* NULL unless it is following */
    struct pipeline_driver driver; /* the real one */
    bool is_receiving;             /* so whatever is copied or dropped is the packet's doing */
    enum drop_reason ingress_drop; /* if it was dropped before it had an egress port */
    uint64_t arrival_ps;
    struct head head; /* as it was received */

    unsigned packet_count;
    const struct packet *packets[TRACE_OUTCOMES];

    /* The queues that they are known to wait in. */
    unsigned wait_count;
    struct trace_outcome waits[TRACE_OUTCOMES];
};

void follower_start(struct follower *follower, struct pipeline *pipeline,
                    const struct packet *packet, struct trace *trace);
void follower_note_wait(struct follower *follower, const struct port *port, unsigned queue);

/* Gives the driver back, and ends the trace. What still waits is an outcome too. */
void follower_stop(struct follower *follower);

void trace_conclude(struct trace *trace, const struct trace_outcome *outcome);
